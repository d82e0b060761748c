"""Counts the cells of a cube for the border search. Those sure to fail a constraint stay in the engine."""

from collections.abc import Sequence
from operator import itemgetter, xor

from rudsql.cuboids.aggregates import shared_bits
from rudsql.cuboids.cell_codebook import CellCodebook
from rudsql.cuboids.coded import CodedTable
from rudsql.cuboids.cube import Cube, Question
from rudsql.cuboids.cut import Cut
from rudsql.cuboids.layout import Words
from rudsql.cuboids.plan import Cuboid
from rudsql.cuboids.regrouping import Regrouping
from rudsql.cuboids.steps import Steps
from rudsql.cuboids.tallies import Tallies
from rudsql.engines.base import Row
from rudsql.engines.dialect import Dialect, numbered, qualified, subquery
from rudsql.errors import too_many_candidates
from rudsql.model.cells import Key, Mask
from rudsql.model.columns import Sql
from rudsql.model.constraints import Totals

Counted = tuple[Key, Key, Totals]
"""A cell, its closure (all values that its rows share) and its tallies."""


class CellCounts(Question[Mask]):
    """A cell's closure is the fields in which the bits set in all of its rows are those set in any."""

    def __init__(self, codebook: CellCodebook, tallies: Tallies, max_cells: int) -> None:
        self.space, self.tallies, self.counted, self._max_cells = codebook.space, tallies, 0, max_cells
        self.words = Words(codebook.layout, codebook.layout.everything)
        possible = codebook.layout.possible_cells(self.words.mask)
        self.cut = Cut(codebook, min(max_cells, possible) + 1, later=0, in_parts=False)
        self._cube = Cube(self.cut)

    def of_cuboids(self, masks: Sequence[Mask]) -> list[Counted]:
        """The cells that may pass. A value that was left without a code leaves its field clear."""
        return [
            cell
            for mask, answer in self._cube.ask(self, masks)
            for cell in self.read(*answer)
            if self.space.mask_of(cell[0]) == mask
        ]

    def cuboid(self, request: Mask) -> int:
        return request

    def regrouping(self, table: CodedTable, tree: Cuboid) -> Regrouping:
        aggregates = [*self.tallies.aggregates, *shared_bits(self.words.packed(table.engine.dialect))]
        return Regrouping(table, tree, aggregates, reads=self.words.mask)

    def select(self, steps: Steps, requests: Sequence[Mask]) -> Sql:
        rows = subquery(steps.sql("borders/requested.sql"))
        return self.passing(steps.dialect, rows, qualified("cells", [Sql("request"), *steps.words.names]))

    def passing(self, dialect: Dialect, rows: Sql, keys: Sequence[Sql], *, closures: bool = True) -> Sql:
        """The cells of `keys` that may pass, as `read` takes them."""
        named = dict(zip(numbered("cell", len(keys)), keys, strict=True))
        bits = shared_bits(self.words.names) if closures else []
        return self.tallies.passing(dialect, rows, named, self._max_cells - self.counted + 1, bits)

    def read(self, rows: Sequence[Row], words: Words) -> list[Counted]:
        """From rows of a key's words, its `shared_bits` and its tallies."""
        self.admit(len(rows))
        self.counted += len(rows)
        start, count = len(words.names), len(self.words.names)
        in_all, in_any = self.words.joined(rows, start), self.words.joined(rows, start + count)
        differing = self.space.masks_of(map(xor, in_all, in_any))
        closures = [common & ~fields for common, fields in zip(in_all, differing, strict=True)]
        totals = map(itemgetter(slice(start + 2 * count, None)), rows)
        return list(zip(words.joined(rows), closures, totals, strict=True))

    def admit(self, cells: int) -> None:
        if self.counted + cells > self._max_cells:
            raise too_many_candidates(self._max_cells)
