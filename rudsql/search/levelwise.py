"""Finds the free cells that pass the antimonotone constraints, generalizations first.

A cell is free if each generalization of it covers more rows. Every other cell has the rows, and so
the tallies, of a free one, and lies between that one and its closure.
"""

from collections.abc import Sequence
from functools import cache
from operator import itemgetter
from typing import NamedTuple

from rudsql.counting.cube.counter import CellCounter, Counted
from rudsql.errors import LimitReached
from rudsql.model.cells import APEX, Key, Mask
from rudsql.model.constraints import Constraint, Totals


class Verdict(NamedTuple):
    is_alive: bool  # if not, each specialization fails too
    passes: bool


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

    def search(self) -> None:
        counter, totals = self.counter, self.counter.tallies.of_table
        if not totals[0] or not self.verdict(totals).is_alive:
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
        rows, space, kept = self.rows, self.counter.space, []
        counted = dict(zip(map(itemgetter(0), wave), wave, strict=True))
        for mask, keys in sorted(space.by_mask(counted).items()):  # a generalization has the smaller mask
            is_allowed, may_grow = self._room(mask)
            parents = [mask ^ field.mask for field in space.fields_in(mask)]
            for key, closure, totals in map(counted.__getitem__, keys if is_allowed else ()):
                count = totals[0]
                for parent in parents:
                    if rows.get(key & parent, 0) <= count:
                        break
                else:
                    is_alive, passes = self.verdict(totals)
                    if is_alive:
                        rows[key], self.closures[key] = count, closure
                    if passes:
                        self.passing[key] = totals
                    if is_alive and may_grow and count > 1:
                        kept.append(key)
        return kept

    def _room(self, mask: Mask) -> tuple[bool, bool]:
        """Whether a cuboid is within the cap, and whether some specialization of it is."""
        if self.max_attributes is None:
            return True, True
        space = self.counter.space
        attributes, implied = space.attributes(mask), space.implied(mask)
        has_more_levels = any(
            field.level.attribute in attributes and not field.mask & implied for field in space.fields
        )
        room = self.max_attributes - len(attributes)
        return room >= 0, room > 0 or has_more_levels

    def _verdict(self, totals: Totals) -> Verdict:
        tallies = self.counter.tallies
        is_alive = all(each.holds(totals, tallies.profiles) for each in tallies.pruning)
        return Verdict(
            is_alive, is_alive and all(each.holds(totals, tallies.profiles) for each in self._others)
        )
