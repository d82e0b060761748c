"""Counts cells in the embedded engine, one level at a time, on ever narrower scratch tables."""

from collections.abc import Sequence
from typing import NamedTuple

from rudsql.counting.cube.counter import CellCounter, Counted, Value
from rudsql.counting.cube.tallies import Tallies
from rudsql.counting.encoded import WORD_BITS
from rudsql.counting.table import Table
from rudsql.engines.dialect import aliased, all_of, numbered, qualified, subquery
from rudsql.engines.embedded import Embedded
from rudsql.model.cells import Key, Mask
from rudsql.model.columns import Kind, Sql
from rudsql.model.levels import Level, with_nesting

_LARGE = 1_000_000  # rows; the halves of a larger projection are searched apart, and not always stored
_WORTH_MERGING = 0.4  # the share of rows that may remain: a merged row costs as much as twenty counted ones


class Projection(NamedTuple):
    """The rows of some cells over the fields before `position`, as a view of a scratch table."""

    table: Sql
    stored_rows: int
    rows: int
    position: int
    cleared: Mask = 0  # fields that are ALL in these cells, though the table has values there
    condition: Sql = all_of([])


class Branch(NamedTuple):
    """A projection that is yet to be made: the source's cells with its field as ALL, and the `bound` ones.

    A branch of a large source has only one of these halves.
    """

    source: Projection
    bound: Sequence[Key]


class Projecting(CellCounter):
    """A wave is the cells of a projection, each with a value of its next field."""

    def __init__(
        self, engine: Embedded, table: Table, levels: Sequence[Level], tallies: Tallies, max_cells: int
    ) -> None:
        super().__init__(table, levels, tallies, max_cells)
        self._engine = engine
        self._mappings: dict[Level, Sql] = {}
        self._encoded_rows: Projection | None = None
        self._last: Projection | None = None
        self._waiting: list[Branch] = []

    def specialize(self, kept: Sequence[Key]) -> list[Counted] | None:
        if source := self._last:
            self._waiting += self._branches(source, kept)
            branch = self._waiting.pop() if self._waiting else None
            self._last = branch and self._project(branch)
            needed = {each.table for each in (self._last, *(each.source for each in self._waiting)) if each}
            self._engine.drop(*{source.table, branch.source.table if branch else source.table} - needed)
        elif kept:
            self._last = self._encoded_rows
        return self._last and self._count(self._last)

    def _branches(self, source: Projection, kept: Sequence[Key]) -> list[Branch]:
        if source.position + 1 == len(self.space.fields):
            return []
        if kept and source.rows > _LARGE:  # the more general half is taken first
            return [Branch(source, kept), Branch(source, ())]
        return [Branch(source, kept)]

    def _count(self, projection: Projection) -> list[Counted]:
        field = self.space.fields[projection.position]
        rows = self.dialect.sql(
            "(SELECT * FROM $rows AS cells WHERE $field <> 0)",
            rows=self._rows(projection),
            field=self._masked(field.mask)[field.shift // WORD_BITS],
        )
        return self._read(self._engine.rows(self._passing(self._prefix(projection), rows, self._shared_bits)))

    def _project(self, branch: Branch) -> Projection:
        source, position = branch.source, branch.source.position + 1
        unbound = source._replace(cleared=source.cleared | self.space.fields[source.position].mask)
        bound = source._replace(condition=self._is_in(source, branch.bound)) if branch.bound else None
        if source.rows > _LARGE:
            view = bound or unbound
            extent = self.dialect.sql("borders/extent.sql", rows=self._rows(view), keys=self._merge_keys)
            rows, distinct = self._engine.row(extent)
            if distinct <= _WORTH_MERGING * rows:
                return self._stored(self._merged(view), position)
            if rows < source.stored_rows / 3:
                return self._stored(self._rows(view), position)
            return view._replace(rows=rows, position=position)
        halves = [subquery(self._merged(unbound)), *([self._rows(bound)] if bound else [])]
        return self._stored(Sql("\nUNION ALL\n".join(halves)), position)

    def _is_in(self, source: Projection, cells: Sequence[Key]) -> Sql:
        listed = self.dialect.integers(self._words, [self._split(key) for key in cells])
        return self.dialect.sql("($keys) IN $listed", keys=self._prefix(source), listed=listed)

    def _merged(self, projection: Projection) -> Sql:
        return self._merge(self._rows(projection), self._shared_bits)

    def _stored(self, select: Sql, position: int) -> Projection:
        table, rows = self._engine.create("projection", select)
        return Projection(table, rows, rows, position)

    def _rows(self, projection: Projection) -> Sql:
        is_encoded = self._encoded_rows and projection.table == self._encoded_rows.table
        bits = aliased(
            qualified("cells", self._words * 2 if is_encoded else self._bit_names), self._bit_names
        )
        return self.dialect.sql(
            "(SELECT $columns FROM $table AS cells WHERE $condition)",
            columns=[*aliased(self._masked(~projection.cleared), self._words), *bits, *self.tallies.names],
            table=projection.table,
            condition=projection.condition,
        )

    def _prefix(self, projection: Projection) -> list[Sql]:
        """The words of a row's cell, with the next field."""
        end = self.space.fields[projection.position].mask.bit_length()
        return self._masked((1 << end) - 1 & ~projection.cleared)

    def _masked(self, mask: int) -> list[Sql]:
        pairs = zip(qualified("cells", self._words), self._split(mask), strict=True)
        return [self.dialect.sql("($word & $mask)", word=word, mask=part) for word, part in pairs]

    def _values(self) -> list[list[Value]]:
        created = self._engine.create_each("mapping", [self._ranked(level) for level in self.levels])
        self._admit(sum(rows for _, rows in created))
        self._mappings = {level: table for level, (table, _) in zip(self.levels, created, strict=True)}
        return [self._fetched(level) for level in self.levels]

    def _ranked(self, level: Level) -> Sql:
        levels = with_nesting([level])
        keys = numbered("key", len(levels))
        rows = self._source_rows(levels, aliased(map(self._key, levels), keys))
        passing = self._passing(qualified("cells", keys), rows)
        return self.dialect.sql("borders/codes.sql", keys=keys, values=subquery(passing))

    def _fetched(self, level: Level) -> list[Value]:
        levels = with_nesting([level])
        statement = self.dialect.sql(
            "SELECT total0, $keys FROM $mapping ORDER BY code",
            keys=numbered("key", len(levels)),
            mapping=self._mappings[level],
        )
        if any(self._kinds[each] in (Kind.ZONED, Kind.NESTED) for each in levels):  # else they need pytz
            rows = [tuple(row.values()) for row in self._engine.arrow(statement).to_pylist()]
        else:
            rows = self._engine.rows(statement)
        return [Value(row[0], row[1], row[1:]) for row in rows]

    def _mapping(self, level: Level, values: Sequence[Value]) -> Sql:
        return self._mappings[level]

    def _prepare(self, encoded: Sql) -> None:
        if self.tallies.of_table[0] > _LARGE:  # rows that will merge then lie together, and in the cache
            encoded = self.dialect.sql("$encoded\nORDER BY $words", encoded=encoded, words=self._words[::-1])
        self._encoded_rows = self._stored(encoded, position=0)
