"""Counts cells in the embedded engine, one level at a time, on ever narrower scratch tables."""

from collections.abc import Sequence
from typing import NamedTuple

from rudsql.counting.cube.counter import CellCounter, Counted, Value
from rudsql.counting.cube.tallies import Tallies
from rudsql.counting.root import WORD_BITS
from rudsql.counting.table import Table
from rudsql.engines.dialect import aliased, all_of, numbered, qualified, subquery
from rudsql.engines.embedded import Embedded
from rudsql.model.cells import Key
from rudsql.model.columns import Kind, Sql
from rudsql.model.levels import Level, with_nesting

_BRANCH_ABOVE = 1_000_000  # rows; the two halves of a larger projection are searched apart


class Projection(NamedTuple):
    """For each of some cells over the fields before `position`: its rows, grouped by the fields from there on."""

    table: Sql
    rows: int
    position: int


class Branch(NamedTuple):
    """A projection that is yet to be made from the one before it."""

    source: Projection
    unbound: bool  # whether it has the source's own cells, in which the field is ALL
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
        if self._last:
            self._branch(self._last, kept)
            self._last = self._project(self._waiting.pop()) if self._waiting else None
        elif kept:
            self._last = self._encoded_rows
        return self._last and self._count(self._last)

    def _branch(self, source: Projection, kept: Sequence[Key]) -> None:
        if source.position + 1 == len(self.space.fields):
            self._engine.drop(source.table)
        elif kept and source.rows > _BRANCH_ABOVE:  # the more general half is taken first
            self._waiting += [Branch(source, False, kept), Branch(source, True, ())]
        else:
            self._waiting.append(Branch(source, True, kept))

    def _count(self, projection: Projection) -> list[Counted]:
        dialect, field = self.dialect, self.space.fields[projection.position]
        word = field.shift // WORD_BITS
        rows = dialect.sql(
            "(SELECT * FROM $rows WHERE $word & $field <> 0)",
            rows=self._rows(projection),
            word=self._words[word],
            field=self._split(field.mask)[word],
        )
        bits = self._shared_bits(*self._halves())
        return self._read(self._engine.rows(self._passing(self._prefix(projection), rows, bits)))

    def _project(self, branch: Branch) -> Projection:
        dialect, source, words = self.dialect, branch.source, self._words
        halves = []
        if branch.unbound:
            cleared = aliased(self._masked(~self.space.fields[source.position].mask), words)
            shape = "SELECT * REPLACE ($cleared) FROM $rows AS cells"
            halves.append(dialect.sql(shape, cleared=cleared, rows=self._rows(source)))
        if branch.bound:
            keys = qualified("kept", words)
            halves.append(
                dialect.sql(
                    "borders/rows_of_cells.sql",
                    rows=self._rows(source),
                    kept=dialect.integers(words, [self._split(key) for key in branch.bound]),
                    matches=all_of(
                        Sql(f"{x} = {y}") for x, y in zip(self._prefix(source), keys, strict=True)
                    ),
                )
            )
        keys = qualified("cells", words)
        select = dialect.sql(
            "borders/merge.sql",
            columns=[*keys, *self._shared_bits(*self._halves()), *self.tallies.merged],
            rows=subquery(Sql("\nUNION ALL\n".join(halves))),
            keys=[*keys, *self.tallies.unmerged],
        )
        projection = Projection(*self._engine.create("projection", select), source.position + 1)
        if not self._waiting or self._waiting[-1].source is not source:
            self._engine.drop(source.table)
        return projection

    def _rows(self, projection: Projection) -> Sql:
        if projection.position:
            return projection.table
        bits = aliased(self._words * 2, self._bit_names)
        return self.dialect.sql("(SELECT *, $bits FROM $table)", bits=bits, table=projection.table)

    def _halves(self) -> tuple[list[Sql], list[Sql]]:
        names = self._bit_names
        return names[: len(names) // 2], names[len(names) // 2 :]

    def _prefix(self, projection: Projection) -> list[Sql]:
        """The words of a row's cell, with the next field."""
        return self._masked((1 << self.space.fields[projection.position].mask.bit_length()) - 1)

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
        self._encoded_rows = Projection(*self._engine.create("encoded", encoded), position=0)
