"""Finds the free cells that pass the antimonotone constraints, generalizations first.

A cell is free if each generalization of it covers more rows. Every other cell has the rows, and so
the tallies, of a free one, and lies between that one and its closure.
"""

from collections.abc import Sequence
from enum import Enum, auto
from functools import cache
from operator import itemgetter

from rudsql.counting.cube.counter import CellCounter, Counted
from rudsql.errors import LimitReached
from rudsql.model.cells import APEX, Key, Mask
from rudsql.model.constraints import Constraint, Totals


class Verdict(Enum):
    PRUNED = auto()  # it fails, and so does each specialization
    FAILS = auto()
    PASSES = auto()


class FreeCells:
    def __init__(
        self, counter: CellCounter, constraints: Sequence[Constraint], max_attributes: int | None
    ) -> None:
        self.counter, self.max_attributes = counter, max_attributes
        self.stopped: str | None = None  # why
        self.rows: dict[Key, int] = {}  # of each free cell that was not pruned
        self.closures: dict[Key, Key] = {}
        self.passing: dict[Key, Totals] = {}
        self._others = [each for each in constraints if each not in counter.tallies.pruning]
        self.verdict = cache(self._verdict)  # many cells have the same tallies
        self._shape = cache(self._shape_of)

    def search(self) -> None:
        counter, totals = self.counter, self.counter.tallies.of_table
        if not totals[0] or self.verdict(totals) is Verdict.PRUNED:
            return
        self._keep([(APEX, APEX, totals)])
        try:
            self.closures[APEX] = counter.start()
            kept = [APEX] if self.max_attributes != 0 else []
            while (wave := counter.specialize(kept)) is not None:
                kept = self._keep(wave)
                counter.table.engine.report(f"Counted {counter.counted:,} cells")
        except LimitReached as limit:
            self.stopped = str(limit)

    def _keep(self, wave: list[Counted]) -> list[Key]:
        """Notes the free cells of a wave, and returns those that may have a free specialization."""
        rows, closures, passing, verdict = self.rows, self.closures, self.passing, self.verdict
        mask_of, shape, kept = self.counter.space.mask_of, self._shape, []
        wave.sort(key=itemgetter(0))  # a generalization has the smaller key
        for key, closure, totals in wave:
            parents, is_allowed, may_grow = shape(mask_of(key))
            count = totals[0]
            for parent in parents:
                if rows.get(key & parent, 0) <= count:
                    break
            else:
                if is_allowed and (outcome := verdict(totals)) is not Verdict.PRUNED:
                    rows[key], closures[key] = count, closure
                    if outcome is Verdict.PASSES:
                        passing[key] = totals
                    if may_grow and count > 1:
                        kept.append(key)
        return kept

    def _shape_of(self, mask: Mask) -> tuple[list[Mask], bool, bool]:
        """A cuboid's direct generalizations, and whether it and some specialization are within the cap."""
        space = self.counter.space
        parents = [mask ^ field.mask for field in space.fields_in(mask)]
        if self.max_attributes is None:
            return parents, True, True
        attributes, implied = space.attributes(mask), space.implied(mask)
        has_more_levels = any(
            field.level.attribute in attributes and not field.mask & implied for field in space.fields
        )
        room = self.max_attributes - len(attributes)
        return parents, room >= 0, room > 0 or has_more_levels

    def _verdict(self, totals: Totals) -> Verdict:
        tallies = self.counter.tallies
        if not all(each.holds(totals, tallies.profiles) for each in tallies.pruning):
            return Verdict.PRUNED
        passes = all(each.holds(totals, tallies.profiles) for each in self._others)
        return Verdict.PASSES if passes else Verdict.FAILS
