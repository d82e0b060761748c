"""Every minimal exact rule or key, by difference sets and hitting sets (HyFD; FDHits; HPIValid).

The minimal left sides that no known rows refute are tried in the engine, and each failure gives new
difference sets. That runs on ever larger samples, and last on all rows.
"""

from collections.abc import Iterable, Sequence
from math import log

from rudsql.cuboids import costs
from rudsql.cuboids.coded import CodedTable
from rudsql.cuboids.cube import Cube
from rudsql.cuboids.differences import Difference, among_neighbours, verdicts
from rudsql.cuboids.rules import Candidate
from rudsql.errors import LimitReached, too_many_candidates
from rudsql.model.bits import image, is_strict_part, members, union
from rudsql.model.lattice import TOP, Genscheme
from rudsql.search.hitting import Differences, HittingSets
from rudsql.search.state import Found, Goal, SearchState

Passed = dict[Genscheme, set[int]]


class ExactSearch:
    """A goal whose target is `TOP` asks for keys."""

    def __init__(self, state: SearchState, goals: Sequence[Goal], max_attributes: int | None) -> None:
        self._state, self._lattice = state, state.lattice
        flags = state.counts.codebook.null_flags
        # Where a parent may be NULL and its child not, rows can agree on the child alone.
        regular = union(
            attribute
            for attribute in self._lattice.attributes.values()
            if all(not image(self._lattice.above[at], flags) & ~flags[at] for at in members(attribute))
        )
        self._is_monotone = regular == self._lattice.bottom
        self._differences = Differences(self._lattice, [above & regular for above in self._lattice.above])
        self._sets = {
            goal.target: HittingSets(self._differences, goal.allowed, max_attributes) for goal in goals
        }
        self._sides = list(map(state.counts.side, self._lattice.singles))
        self._known: set[Difference] = set()
        # For each level: the logarithm of how many pairs there are to one that agrees.
        self._telling: list[float] = []
        self._found: list[Found] = []

    def run(self) -> list[Found]:
        counts = self._state.counts
        try:
            self._telling = [
                log(max(counts.rows**2 / (2 * each.pairs_bound + counts.rows or 1), 1))
                for each in counts.alone(self._lattice.singles).values()
            ]
            self._learn(among_neighbours(counts))
            sizes = [counts.rows // costs.SAMPLE_GROWTH**step for step in range(6, 0, -1)]
            for sample in filter(
                None, (counts.thinned(size) for size in sizes if size > costs.SMALLEST_TRIAL)
            ):
                self._settle(sample.cube, TOP, sample.rows, {target: set() for target in self._sets})
            self._settle(counts.cube, TOP, counts.rows, None)
        except LimitReached as limit:
            self._state.stopped = str(limit)
        if any(each.is_cut for each in self._sets.values()):
            self._state.cut_by.add("max_attributes")
        return self._found if self._is_monotone else self._most_general()

    def _settle(self, cube: Cube, shared: Genscheme, peers: float, passed: Passed | None) -> None:
        """Tries all open left sides that contain `shared`, in which a row has about so many `peers`.

        On a sample, those that hold stay open, and are noted in `passed`.
        """
        counts, table = self._state.counts, cube.table
        while pending := self._open(shared, passed):
            finer, sides = self._narrowing(table, shared, peers, {lhs for lhs, _ in pending})
            if finer:
                narrowed = table.with_peers(counts.side(finer)[0])
                self._settle(
                    Cube(narrowed), finer, 1 - log(1 - min(narrowed.rows / table.rows, 0.999)), passed
                )
                table.engine.drop(narrowed.relation(narrowed.mask))
                continue
            tried = [(lhs, target) for lhs, target in pending if lhs in sides]
            judged = list(zip(tried, verdicts(counts, cube, tried), strict=True))
            self._learn(difference for _, verdict in judged for difference in verdict.differences)
            held = [
                (candidate, pairs, surplus) for candidate, (broken, pairs, surplus) in judged if not broken
            ]
            if passed:
                for (lhs, target), _, _ in held:
                    passed[target].add(self._lattice.finest(lhs))
                continue
            for ((lhs, target), _, _), measures in zip(held, counts.holding(held), strict=True):
                self._sets[target].close(self._lattice.finest(lhs))
                self._found.append(Found(lhs, target, measures if target else measures.as_key()))
            self._state.counted += len(tried)
            counts.engine.reserve(len(self._found) * costs.LISTING_SECONDS)
            counts.engine.report(f"Found {len(self._found):,} rules")

    def _open(self, shared: Genscheme, passed: Passed | None) -> list[Candidate]:
        singles, pending = self._lattice.singles, list[Candidate]()
        below = [1 << at | self._lattice.below[at] for at in members(self._lattice.finest(shared))]
        for target, sets in self._sets.items():
            self._state.counts.engine.check_time()
            stale: Iterable[int] = sets.open - passed[target] if passed else sets.open
            for levels in below:
                stale = [each for each in stale if each & levels]
            room = (
                self._state.max_candidates
                - len(self._found)
                - sum(len(each.open) for each in self._sets.values())
            )
            if (mended := sets.mend(stale := list(stale), room + len(stale))) is None:
                raise too_many_candidates(self._state.max_candidates)
            pending += [(image(levels, singles), target) for levels in mended]
        return pending

    def _narrowing(
        self, table: CodedTable, shared: Genscheme, peers: float, sides: set[Genscheme]
    ) -> tuple[Genscheme, set[Genscheme]]:
        """A part of many left sides in which few rows have a peer; or `TOP`, and the sides to try now."""
        size = table.size
        if not table.engine.capabilities.is_embedded or size * len(sides) < costs.WORTH_NARROWING:
            return TOP, sides
        needed = log(peers / costs.FEW_PEERS) + self._tells(shared)
        if short := {lhs for lhs in sides if self._tells(lhs) < needed}:
            return TOP, short
        finer, served = shared, list(sides)
        while self._tells(finer) < needed:
            gains = [0.0] * len(self._sides)
            for position in members(union(served) & ~finer):
                gain = self._tells(finer | self._lattice.singles[position]) - self._tells(finer)
                gains[position] = (gain + 1e-6) * sum(lhs >> position & 1 for lhs in served) ** 2
            finer |= self._lattice.singles[gains.index(max(gains))]
            served = [lhs for lhs in served if not finer & ~lhs]
        return (
            (finer, set())
            if finer != shared and size * len(served) >= costs.WORTH_NARROWING
            else (TOP, sides)
        )

    def _tells(self, genscheme: Genscheme) -> float:
        """As if its levels were independent."""
        return sum(map(self._telling.__getitem__, members(self._lattice.finest(genscheme))))

    def _learn(self, differences: Iterable[Difference]) -> None:
        new = {*differences} - self._known
        self._known |= new
        found = [
            (
                sum(
                    1 << at
                    for at, (mask, flag) in enumerate(self._sides)
                    if each.differing & mask or each.nulls & flag
                ),
                each,
            )
            for each in new
        ]
        found.sort(key=lambda pair: (pair[0].bit_count(), pair))  # small sets first, as they imply the larger
        for target, sets in self._sets.items():
            mask, flags = self._state.counts.side(target)
            digits = [
                "01"[bool(each.differing & mask or not target) and not each.nulls & flags]
                for _, each in found
            ]
            sets.violating |= int("0" + "".join(reversed(digits)), 2) << len(self._differences.sets)
        self._differences.extend([levels for levels, _ in found])

    def _most_general(self) -> list[Found]:
        """Of a stopped search, only those that no open left side may generalize."""
        sides = {
            target: [image(levels, self._lattice.singles) for levels in sets.open]
            for target, sets in self._sets.items()
        }
        for lhs, target, _ in self._found:
            sides[target].append(lhs)
        return [
            each
            for each in self._found
            if not any(is_strict_part(other, each.lhs) for other in sides[each.rhs])
        ]
