"""Counts cells on both sides of a change. The side is one more field of the key."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from rudsql.cuboids import costs
from rudsql.cuboids.aggregates import names
from rudsql.cuboids.cell_codebook import CellCodebook
from rudsql.cuboids.coded import CodedTable
from rudsql.cuboids.cube import Cube, Question
from rudsql.cuboids.cut import Cut
from rudsql.cuboids.plan import Cuboid
from rudsql.cuboids.regrouping import Regrouping
from rudsql.cuboids.steps import Steps
from rudsql.cuboids.tallies import Tallies
from rudsql.engines.dialect import all_of, qualified
from rudsql.model.bits import union
from rudsql.model.cells import APEX, Key, Mask
from rudsql.model.changes import Sides, Sums
from rudsql.model.columns import Sql
from rudsql.model.constraints import Constraint, Operation, Tallied, Term, value_of
from rudsql.model.levels import Level

BEFORE, AFTER = 1, 2  # the bits of a row's side
_NONE = Sums()
Cuboids = dict[Mask, dict[Key, Sides]]


class _Rows(NamedTuple):
    within: Key
    without: Sequence[Key]


class SideCounts(Question[Mask]):
    """`moments` has the position of the tally behind each of `Sums`."""

    def __init__(
        self, tallies: Tallies, moments: Sequence[int], levels: Sequence[Level], side: Level, max_cells: int
    ) -> None:
        rows, y, x, yy, *_ = moments
        tallies.pruning = [_is_common(tallies, [rows, yy])]
        codebook = CellCodebook([*levels, side], tallies, max_cells, whole=side)
        self.space, self.engine, self.counted = codebook.space, codebook.engine, 0
        self.fields = [field for field in self.space.fields if field.level != side]
        [self._side] = (field for field in self.space.fields if field.level == side)
        self.aggregates, self._layout = tallies.aggregates, codebook.layout
        self._moments = [(position, tallies.profiles[position].scale) for position in moments]
        self.is_signed = (tallies.profiles[y].slope is None, tallies.profiles[x].slope is None)
        self._cube = Cube(Cut(codebook, costs.HELD_CELLS, later=0, in_parts=False))
        self._rows = _Rows(APEX, ())

    def of_cuboids(self, masks: Iterable[Mask], within: Key = APEX, without: Sequence[Key] = ()) -> Cuboids:
        """Over the rows of one cell, less those of some others. Values that have no code make no cell."""
        self._rows, side, found = _Rows(within, without), self._side, Cuboids()
        for mask, (rows, words) in self._cube.ask(self, masks):
            cells, start = found.setdefault(mask, {}), len(words.names)
            self.counted += len(rows)
            for key, row in zip(words.joined(rows), rows, strict=True):
                if self.space.mask_of(key) == mask | side.mask:
                    sums = Sums(*[float(row[start + at] or 0) / scale for at, scale in self._moments])
                    bits = int(side.values[((key & side.mask) >> side.shift) - 1])
                    sides = Sides(sums if bits & BEFORE else _NONE, sums if bits & AFTER else _NONE)
                    key &= mask
                    cells[key] = cells[key].plus(sides) if key in cells else sides
        return found

    def cuboid(self, request: Mask) -> int:
        return request | self._side.mask

    def regrouping(self, table: CodedTable, tree: Cuboid) -> Regrouping:
        dialect, (within, without) = table.engine.dialect, self._rows
        conditions = [dialect.sql("NOT ($is_in)", is_in=self._is_in(key)) for key in without]
        where, reads = (
            all_of([self._is_in(within), *conditions]),
            self.space.mask_of(union([within, *without])),
        )
        return Regrouping(table, tree, self.aggregates, where=where, reads=reads)

    def select(self, steps: Steps, requests: Sequence[Mask]) -> Sql:
        columns = qualified("cells", [*steps.words.names, *names(self.aggregates)])
        return steps.sql("explain/cells.sql", columns=columns)

    def _is_in(self, key: Key) -> Sql:
        fields = self.space.fields
        return all_of(
            Sql(f"field{number} = {(key & fields[number].mask) >> fields[number].shift}")
            for number in self._layout.within(key)
        )


def _is_common(tallies: Tallies, positions: Iterable[int]) -> Constraint:
    """A value needs a share of some of these tallies, so that identifiers stay in the engine."""
    share: Term = Fraction(0)
    for at in dict.fromkeys(positions):
        if total := value_of(Tallied(at), tallies.of_table, tallies.profiles):
            share = Operation("+", share, Operation("/", Tallied(at), Fraction(total)))
    return Constraint("is common", share, ">=", Fraction(1, costs.RAREST_VALUE))
