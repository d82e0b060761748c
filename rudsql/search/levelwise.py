"""Finds the free cells that pass the antimonotone constraints, generalizations first.

A cell is free if each generalization of it covers more rows. Every other cell has the rows, and so
the tallies, of a free one, and lies between that one and its closure.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations, repeat
from typing import NamedTuple, TypeVar

from rudsql.cuboids import costs
from rudsql.cuboids.cell_codebook import CellCodebook
from rudsql.cuboids.cells import CellCounts, Counted
from rudsql.cuboids.projecting import Projecting
from rudsql.cuboids.tallies import Tallies
from rudsql.errors import LimitReached
from rudsql.model.cells import APEX, CellSpace, Key, Mask
from rudsql.model.constraints import Constraint, Totals
from rudsql.model.levels import Level

T = TypeVar("T")
_ALWAYS_LISTED = 100
Waves = Callable[[Sequence[Counted]], list[Counted] | None]
"""The next cells, given those of the last wave that are worth extending; None after the last.

Each cell comes after its generalizations.
"""


class Verdict(NamedTuple):
    is_alive: bool  # if not, each specialization fails too
    passes: bool


class FreeCells:
    """If all constraints prune, G is the apex, so unless one `wants_all`, a cell for each closure will do.

    That with the least key is sure to be reached, as its generalizations have the least keys of theirs.
    """

    def __init__(self, tallies: Tallies, constraints: Sequence[Constraint], cap: int | None) -> None:
        self.tallies, self.max_attributes = tallies, cap
        self.space, self.counted = CellSpace(), 0
        self.stopped: str | None = None  # why
        self.closures: dict[Key, Key] = {}  # of each free cell that was not pruned
        self.passing: list[Counted] = []
        self.closed: list[Counted] = []  # of those that pass, one for each closure
        self._least: dict[Key, Key] = {}  # for each closure
        self._others = [each for each in constraints if each not in tallies.pruning]
        self._wants_all = bool(self._others) or cap is not None
        self.verdict = cache(self._verdict)  # many cells have the same tallies

    def search(self, levels: Sequence[Level], max_cells: int, *, wants_all: bool) -> None:
        totals = self.tallies.of_table
        self._wants_all |= wants_all
        if not totals[0] or not self.verdict(totals).is_alive:
            return
        try:
            codebook = CellCodebook(levels, self.tallies, max_cells)
            self.space = codebook.space
            if not (kept := self._keep([(APEX, codebook.apex_closure, totals)])) or not self.space.fields:
                return
            counts = CellCounts(codebook, self.tallies, max_cells)
            waves = _waves(counts)
            while (wave := waves(kept)) is not None:
                kept, self.counted = self._keep(wave), counts.counted
                codebook.engine.reserve(2 * len(self.passing) * costs.LISTING_SECONDS)
                codebook.engine.report(f"Counted {self.counted:,} cells")
        except LimitReached as limit:
            self.stopped = str(limit)
            self._keep([] if self.closures else [(APEX, APEX, totals)])

    def in_time(self, items: Iterable[T]) -> Iterator[T]:
        """For the work on what was found: as many of `items` as `timeout` leaves time to list."""
        engine = self.tallies.table.engine
        engine.reserve(len(self.passing) * costs.LISTING_SECONDS)
        try:
            for number, item in enumerate(items):
                if number >= _ALWAYS_LISTED:
                    engine.check_time()
                yield item
        except LimitReached as limit:
            self.stopped = self.stopped or str(limit)

    def _keep(self, wave: list[Counted]) -> list[Counted]:
        """Notes the free cells of a wave, and returns those that may have a free specialization."""
        closures, least, wants_all, kept = self.closures, self._least, self._wants_all, []
        rooms: Iterable[int] = repeat(1, len(wave))
        if self.max_attributes is not None:
            rooms = map(cache(self._room), self.space.masks_of(key for key, _, _ in wave))
        for cell, room in zip(wave, rooms, strict=True):
            key, closure, totals = cell
            is_first = closure not in least  # then no generalization has its rows
            is_wanted = is_first or (self._is_free(key, closure) if wants_all else key < least[closure])
            if room < 0 or not is_wanted:
                continue
            is_alive, passes = self.verdict(totals)
            if is_alive:
                closures[key], least[closure] = closure, key
                if passes:
                    self.passing.append(cell)
                if passes and is_first:
                    self.closed.append(cell)
                if room and totals[0] > 1:
                    kept.append(cell)
        return kept

    def _is_free(self, key: Key, closure: Key) -> bool:
        return all(self.closures.get(parent, closure) != closure for parent in self.space.parents(key))

    def _room(self, mask: Mask) -> int:
        """Below 0 if a cuboid is past the cap, and above 0 if some specialization of it is within."""
        space = self.space
        attributes, implied = space.attributes(mask), space.implied(mask)
        has_more_levels = any(
            field.level.attribute in attributes and not field.mask & implied for field in space.fields
        )
        return (self.max_attributes or 0) - len(attributes) or has_more_levels

    def _verdict(self, totals: Totals) -> Verdict:
        tallies = self.tallies
        is_alive = all(each.holds(totals, tallies.profiles) for each in tallies.pruning)
        return Verdict(
            is_alive, is_alive and all(each.holds(totals, tallies.profiles) for each in self._others)
        )


def _waves(counts: CellCounts) -> Waves:
    """One level at a time where all rows are at hand. In a warehouse, one rank of cuboids at a time."""
    if table := counts.cut.finest:
        return Projecting(counts, table).specialize

    def by_rank(kept: Sequence[Counted]) -> list[Counted] | None:
        masks = _next_rank(counts, set(counts.space.masks_of(key for key, _, _ in kept)))
        return counts.of_cuboids(masks) if masks else None

    return by_rank


def _next_rank(counts: CellCounts, alive: set[Mask]) -> list[Mask]:
    """The cuboids whose direct generalizations all have a cell to extend: the paper's Semi-Product."""
    space = counts.space
    if alive == {0}:
        return [field.mask for field in space.fields]
    siblings: dict[Mask, list[Mask]] = {}
    for mask in sorted(alive):
        siblings.setdefault(mask ^ space.fields_in(mask)[-1].mask, []).append(mask)
    masks: list[Mask] = []
    for x, y in (pair for family in siblings.values() for pair in combinations(family, 2)):
        if all((x | y) ^ field.mask in alive for field in space.fields_in(x & y)):
            masks.append(x | y)
            counts.admit(len(masks))
    return masks
