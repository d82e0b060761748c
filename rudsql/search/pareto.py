"""The roll-ups that hide least of some targets for the number of rows that they keep."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import combinations, islice
from math import inf, log2, sqrt
from statistics import fmean
from typing import NamedTuple

from rudsql.cuboids import costs
from rudsql.cuboids.gains import gains
from rudsql.cuboids.rules import RuleCounts
from rudsql.cuboids.spreads import Spread, number_gains, spreads
from rudsql.errors import LimitReached, too_many_candidates
from rudsql.model.bits import image, members, union
from rudsql.model.chance import Gain
from rudsql.model.lattice import TOP, Genscheme
from rudsql.model.measures import Measures

_PAIRED_ATTRIBUTES = 24  # the best so many are tried in pairs, in case they tell little alone
_TESTED_ROWS = 100  # in fewer, little can be told from chance, so all columns take part
_BATCH = 5_000  # what a timeout can lose
_DIGITS = 10  # later ones depend on the order of a sum
_COMPARED_DIGITS = 7


@dataclass
class Point:
    """A roll-up that was tried. Its `measures` are counted only once they matter."""

    lhs: Genscheme
    levels: int  # that its name lists
    groups: int = 0
    loss: float = inf
    # By right side:
    rmse: dict[Genscheme, float] = field(default_factory=dict)
    spread: dict[Genscheme, float] = field(default_factory=dict)
    measures: dict[Genscheme, Measures] = field(default_factory=dict)


class Target(NamedTuple):
    """What to keep, and how well."""

    rhs: Genscheme
    number: int | None  # among those that the codebook carries
    max_rmse: float | None = None
    min_confidence: Fraction | None = None

    @property
    def is_limited(self) -> bool:
        return self.max_rmse is not None or self.min_confidence is not None

    def allows(self, point: Point) -> bool:
        return (self.max_rmse is None or point.rmse[self.rhs] <= self.max_rmse) and (
            self.min_confidence is None or point.measures[self.rhs].reaches_confidence(self.min_confidence)
        )

    def loss(self, point: Point) -> float:
        if self.number is None:
            return self.disagreement(point)
        return _rounded(point.rmse[self.rhs], _COMPARED_DIGITS)

    def disagreement(self, point: Point) -> float:
        return 1 - point.measures[self.rhs].confidence


def front(points: Iterable[Point], loss: Callable[[Point], float] = lambda point: point.loss) -> list[Point]:
    """The points that lose less than all smaller ones, smallest first."""
    kept: list[Point] = []
    for point in sorted(points, key=lambda point: (point.groups, loss(point), *_tie(point))):
        if not kept or loss(point) < loss(kept[-1]):
            kept.append(point)
    return kept


@dataclass
class ParetoSearch:
    """Tries every roll-up where that is cheap, and otherwise the neighbours of the front until it settles."""

    counts: RuleCounts
    targets: Sequence[Target]
    allowed: Genscheme
    required: Genscheme  # is added to every candidate
    max_rows: int | None
    max_attributes: int | None
    max_candidates: int

    def __post_init__(self) -> None:
        self._lattice = self.counts.lattice
        self.rhs = union(each.rhs for each in self.targets)
        self._numbers = [each.rhs for each in self.targets if each.number is not None]
        self._limited = [each for each in self.targets if each.is_limited]
        self.points: dict[Genscheme, Point] = {}
        self._synonyms: dict[Genscheme, Genscheme] = {}  # within one attribute
        self._spreads: dict[Genscheme, tuple[int, list[Spread]]] = {}
        self.is_guided, self.tried = False, 0
        self.noise = self._earning = TOP  # attributes that did not beat chance, and those that did
        self.stopped: str | None = None

    def run(self, *, exhaustive: bool) -> None:
        cheap = costs.is_cheap(self._size(self.max_attributes), self.counts.rows)
        self.is_guided = not (exhaustive or cheap or self.max_attributes in (0, 1))
        try:
            while True:
                if self.is_guided:
                    self._guide()
                else:
                    self._walk(self.max_attributes, at_once=cheap)
                if not self._drop_noise():
                    break
        except LimitReached as limit:
            self.stopped = str(limit)
        with suppress(LimitReached):  # only after a stop
            self._measure(self._listed(), self._right_sides)

    def measured(self) -> list[Point]:
        """The points with all their figures. The front and the choice are among them."""
        return [point for point in self.points.values() if len(point.measures) == len(self._right_sides)]

    def choose(self, points: Iterable[Point]) -> Point | None:
        """The smallest roll-up that is good enough. With only `max_rows`, the best that fits."""
        if not self._limited and not self.max_rows:
            return None
        allowed = [
            point
            for point in points
            if point.groups <= (self.max_rows or inf) and all(each.allows(point) for each in self._limited)
        ]
        allowed.sort(key=lambda point: (point.groups, point.loss, *_tie(point)))
        return min(allowed, key=lambda point: 0 if self._limited else point.loss, default=None)

    @property
    def _right_sides(self) -> set[Genscheme]:
        return {self.rhs, *(each.rhs for each in self.targets)}

    @property
    def _free(self) -> int:
        return self.allowed & ~self.required

    def _size(self, max_attributes: int | None) -> int:
        return self._lattice.size(self._free, max_attributes)

    def _listed(self) -> list[Point]:
        points = self.points.values()
        return [*front(points), *filter(None, [self.choose(points)])]

    def _drop_noise(self) -> bool:
        """Any column lowers the loss a little. Those that never do so by more than chance are left out."""
        lattice, listed = self._lattice, [point.lhs for point in self._listed()]
        doubtful = lattice.span(union(listed) & self._free) & ~self.required & ~self._earning
        if self.counts.rows < _TESTED_ROWS or not doubtful:
            return False
        # The cheap tests first: each level alone, then each attribute within the roll-ups that have it.
        singles = [lattice.singles[each] | self.required for each in members(doubtful & self.allowed)]
        for sides in (singles, listed):
            for target in self.targets:
                tests = [
                    (lhs, lhs & ~attribute | self.required)
                    for lhs in sides
                    for attribute in lattice.attributes_of(lhs & self._free & ~self._earning)
                ]
                for (lhs, parent), gain in zip(tests, self._gains(target, tests), strict=True):
                    rivals = self._size(lattice.attribute_count(lhs & self._free)) * len(self.targets)
                    if gain.is_earned(rivals):
                        self._earning |= lattice.span(lhs ^ parent)
        noise = doubtful & ~self._earning
        self.noise, self.allowed = self.noise | noise, self.allowed & ~noise
        self.points = {lhs: point for lhs, point in self.points.items() if not lhs & noise}
        self._measure_early()
        return bool(noise)

    def _gains(self, target: Target, tests: Sequence[tuple[Genscheme, Genscheme]]) -> list[Gain]:
        if target.number is not None:
            return number_gains(self.counts, tests, target.number)
        return gains(self.counts, [((lhs, target.rhs), parent) for lhs, parent in tests])

    def _walk(self, max_attributes: int | None, *, at_once: bool) -> None:
        """`at_once` prunes nothing, so that all strata share their scans."""
        within = image(self._free, self._lattice.singles)
        stratum, waiting = [TOP], list[Genscheme]()
        while stratum:
            if at_once:
                waiting += stratum
            else:
                self._try(stratum)
                enough = min(map(self._groups_if_exact, self.points.values()), default=inf)
                tried = {lhs: self.points.get(lhs | self.required) for lhs in stratum}
                stratum = [lhs for lhs, point in tried.items() if point and point.groups < enough]
            stratum = list(self._lattice.next_stratum(stratum, within, max_attributes))
        self._try(waiting)

    def _groups_if_exact(self, point: Point) -> float:
        measures = point.measures.get(self.rhs)
        return point.groups if point.loss == 0 and measures and measures.holds else inf

    def _guide(self) -> None:
        self._walk(1, at_once=True)
        self._find_synonyms()
        self._try(first | second for first, second in combinations(self._entries(), 2))
        self._settle()
        if self._limited and not self.choose(self.points.values()):
            self._try([self.allowed])  # if anything is good enough, this is; smaller ones lie around it
            self._settle()
        self._try(lhs for point in front(self.points.values()) for lhs in self._plainer(point.lhs))

    def _find_synonyms(self) -> None:
        """A finer level with no more groups has the same ones, as `day` has those of `week, weekday`."""
        alone: dict[tuple[int, int], list[Genscheme]] = {}
        for point in self.points.values():
            if len(attributes := self._lattice.attributes_of(part := point.lhs & self._free)) == 1:
                alone.setdefault((attributes[0], point.groups), []).append(part)
        for parts in alone.values():
            finest = max(parts, key=int.bit_count)
            self._synonyms |= {part: finest for part in parts if self._lattice.specializes(finest, part)}

    def _alike(self, lhs: Genscheme) -> Genscheme:
        """The roll-up that is counted for all with these groups."""
        parts = (lhs & self._free & bits for bits in self._lattice.attributes_of(lhs))
        return lhs | union(self._synonyms.get(part, TOP) for part in parts)

    def _settle(self) -> None:
        while self._try(lhs for point in self._leaders() for lhs in self._neighbours(point.lhs)):
            pass

    def _entries(self) -> list[Genscheme]:
        """The best level of each attribute among those that reduce the table, best first."""
        rows, best = self.counts.rows, dict[int, Genscheme]()
        for point in sorted(self.points.values(), key=lambda point: (point.loss, point.groups, point.lhs)):
            if 1 < point.groups <= rows / 2:
                best.setdefault(self._lattice.span(point.lhs & self._free), point.lhs)
        return list(best.values())[:_PAIRED_ATTRIBUTES]

    def _leaders(self) -> list[Point]:
        """The best point of each power of two in size, and those on both sides of the user's limits."""
        points, rows = self.points.values(), self.counts.rows
        choice = self.choose(points)
        leaders = [choice] if choice else []
        fronts = [front(points)]
        for target in self._limited:  # the best for all targets may be poor for one
            fronts.append(front(points, target.loss))
            fronts += [] if target.min_confidence is None else [front(points, target.disagreement)]
        for each in fronts:
            leaders += {int(log2(point.groups)): point for point in each if point.groups <= rows / 2}.values()
            leaders += [point for point in each if choice and point.groups < choice.groups][-2:]
        return leaders

    def _neighbours(self, lhs: Genscheme) -> Iterator[Genscheme]:
        """The roll-up with one attribute added, dropped, or at another level."""
        for bits in self._lattice.attributes.values():
            yield lhs & ~bits
            for position in members(bits & self.allowed):
                yield lhs & ~bits | self._lattice.singles[position]

    def _plainer(self, lhs: Genscheme) -> Iterator[Genscheme]:
        """The neighbours that list fewer levels. One of them may have the very same groups."""
        finest = self._lattice.finest
        return (each for each in self._neighbours(lhs) if finest(each).bit_count() < finest(lhs).bit_count())

    def _try(self, candidates: Iterable[Genscheme]) -> bool:
        """Whether any of them was new."""
        most, count = self.max_attributes, self._lattice.attribute_count
        new = [
            lhs
            for lhs in dict.fromkeys(each | self.required for each in candidates)
            if lhs not in self.points and (most is None or count(lhs) <= most)
        ]
        room = self.max_candidates - self.tried
        pending = iter(new[:room])
        while batch := list(islice(pending, _BATCH)):
            self.counts.engine.report("Trying roll-ups", len(self.points))
            self._add(batch)
        if len(new) > room:
            raise too_many_candidates(self.max_candidates)
        return bool(new)

    def _add(self, batch: list[Genscheme]) -> None:
        added = [Point(lhs, self._lattice.finest(lhs).bit_count()) for lhs in batch]
        if self._numbers:
            alike = list(map(self._alike, batch))
            new = [lhs for lhs in dict.fromkeys(alike) if lhs not in self._spreads]
            self._spreads.update(zip(new, spreads(self.counts, new, len(self._numbers)), strict=True))
            for point, lhs in zip(added, alike, strict=True):
                point.groups, of_numbers = self._spreads[lhs]
                for rhs, spread in zip(self._numbers, of_numbers, strict=True):
                    point.rmse[rhs], point.spread[rhs] = _rmse(spread), _rounded(spread.largest)
        by_confidence = [
            each for each in self.targets if each.number is None or each.min_confidence is not None
        ]
        self._measure(added, {each.rhs for each in by_confidence})
        self.tried += len(added)
        self.points |= {point.lhs: point for point in added}
        for point in added:
            point.loss = self._loss(point)
        self._measure_early()

    def _measure_early(self) -> None:
        """Most points leave the front again, so their measures wait, unless a limit may cut them off."""
        engine = self.counts.engine
        can_wait = engine.capabilities.is_embedded and not engine.options.timeout
        # A point that hides nothing may end the walk.
        self._measure([each for each in self._listed() if not (can_wait and each.loss)], self._right_sides)

    def _loss(self, point: Point) -> float:
        """Several targets have no unit in common, so each counts as a share of its loss at the top."""
        if len(self.targets) == 1:
            return self.targets[0].loss(point)
        top = self.points[self.required]
        return _rounded(fmean(each.loss(point) / (each.loss(top) or 1) for each in self.targets))

    def _measure(self, points: list[Point], right_sides: set[Genscheme]) -> None:
        wanted = [(point, rhs) for point in points for rhs in right_sides - point.measures.keys()]
        counted = self.counts.count([(self._alike(point.lhs), rhs) for point, rhs in wanted])
        for (point, rhs), measures in zip(wanted, counted, strict=True):
            point.measures[rhs], point.groups = measures, measures.groups


def _rmse(spread: Spread) -> float:
    # The widest group alone has this much error, so rounding in the sums cannot pass for none.
    error = max(spread.squared_error, spread.largest**2 / 2)
    return _rounded(sqrt(error / spread.values)) if spread.values else 0.0


def _rounded(figure: float, digits: int = _DIGITS) -> float:
    return float(f"{figure:.{digits}g}")


def _tie(point: Point) -> tuple[int, int, int]:
    """`day` wins over `week, weekday`, and then the more general roll-up."""
    return point.levels, point.lhs.bit_count(), point.lhs
