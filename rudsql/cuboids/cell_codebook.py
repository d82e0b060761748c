"""The codebook of a cube lattice: a mapping table for each level, of the values that may be in a solution.

Levels are coded as if they were unrelated columns. Code 0 stands for ALL, and for every other value.
"""

from collections.abc import Sequence

from rudsql.cuboids.codebook import Codebook, MappingTable
from rudsql.cuboids.layout import offset
from rudsql.cuboids.preview import stop_if_dry
from rudsql.cuboids.tallies import Tallies
from rudsql.engines.dialect import aliased, numbered, qualified, subquery
from rudsql.errors import too_many_candidates
from rudsql.model.cells import APEX, CellSpace, Field
from rudsql.model.columns import Sql
from rudsql.model.levels import Level, with_nesting
from rudsql.queries.validation import validate_edges


class CellCodebook(Codebook):
    """Each value of the level `whole` gets a code, whatever the constraints say."""

    def __init__(
        self, levels: Sequence[Level], tallies: Tallies, max_cells: int, whole: Level | None = None
    ) -> None:
        stop_if_dry(tallies.table, levels, len(levels), max_cells, are_small=False)
        super().__init__(tallies.table, levels, tallies.aggregates[1:])
        validate_edges(self.table, levels, null_is_value=True)
        self.rows, self._tallies, self._max_cells = int(tallies.of_table[0]), tallies, max_cells
        kept = self.engine.keep_each("mapping", (self._codes(each, prunes=each != whole) for each in levels))
        self._admit(sum(size or 0 for _, size in kept))
        tables, found = {}, {}
        for level, (mapping, size) in zip(levels, kept, strict=True):
            shape = "SELECT $value AS decoded, total0 FROM $mapping AS mapped ORDER BY code0"
            value = self.shown(level, Sql("level0"))
            if size != 0 and (
                values := self.engine.values(self.dialect.sql(shape, value=value, mapping=mapping))
            ):
                tables[level], found[level] = mapping, values
                self._admit(sum(map(len, found.values())))

        fields, self.apex_closure = [], APEX
        # Fine levels first: their cells have few rows to carry through the later ones.
        for level in sorted(found, key=lambda level: sum(rows**2 for _, rows in found[level])):
            keys, shown = with_nesting([level]), [value for value, _ in found[level]]
            null = [shown.index(None) + 1] if None in shown else [0] if len(keys) > 1 else None
            numbers = {0: len(self.layout.fields)}
            self.mappings.append(MappingTable(keys, keys, tables[level], numbers, null, is_partial=True))
            mask = self.layout.add_field(len(shown))
            fields.append(Field(level, mask, offset(mask), shown))
            if found[level][0][1] == self.rows:
                self.apex_closure |= 1 << offset(mask)
        self.space = CellSpace(fields, levels)

    def _codes(self, level: Level, *, prunes: bool) -> Sql:
        dialect, levels = self.dialect, with_nesting([level])
        names = numbered("level", len(levels))
        rows = dialect.sql(
            "(SELECT $columns FROM $rows AS scanned)",
            columns=[*names, *aliased(self.parts.values(), self.parts)],
            rows=self.table.select(levels, self.arguments),
        )
        keys = dict(zip(names, qualified("cells", names), strict=True))
        passing = self._tallies.passing(dialect, rows, keys, self._max_cells + 1, prunes=prunes)
        return dialect.sql("borders/codes.sql", levels=names, values=subquery(passing))

    def _admit(self, values: int) -> None:
        if values > self._max_cells:
            raise too_many_candidates(self._max_cells)
