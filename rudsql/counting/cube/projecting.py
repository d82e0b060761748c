"""Counts cells in the embedded engine, one level at a time, on ever narrower scratch tables."""

from bisect import bisect_left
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

_LARGE = 1_000_000  # words in all rows; the halves of a larger projection are searched apart, as views
_SMALL = 20_000  # rows; to merge so few costs less than to ask whether it pays
_WORTH_MERGING = 0.4  # the share of rows that may remain: a merged row costs as much as twenty counted ones
_WORTH_COPYING = 0.3  # the share of its table that a view may be


class Projection(NamedTuple):
    """The rows of some cells over the fields before `position`, as a view of a scratch table."""

    table: Sql
    stored_rows: int
    position: int
    weight: int  # the sum of the cells' counts
    share: float = 1  # of the stored rows, roughly
    cleared: Mask = 0  # fields that are ALL in these cells, though the table has values there
    condition: Sql = all_of([])

    @property
    def rows(self) -> float:
        return self.stored_rows * self.share


class Projecting(CellCounter):
    """A wave is the cells of a projection, each with a value of its next field.

    The next projection has two halves: the same cells with that field as ALL, and the cells that were kept.
    """

    def __init__(
        self, engine: Embedded, table: Table, levels: Sequence[Level], tallies: Tallies, max_cells: int
    ) -> None:
        super().__init__(table, levels, tallies, max_cells)
        self._engine = engine
        self._mappings: dict[Level, Sql] = {}
        self._root = Projection(Sql(), 0, 0, 0)
        self._first_to_merge = 0
        self._waiting: list[Projection] = []  # views, the most general last
        self._last: Projection | None = None
        self._wave: list[Counted] = []

    def specialize(self, kept: Sequence[Key]) -> list[Counted] | None:
        if self._last:
            self._last = self._next(self._last, kept)
        elif kept and self.space.fields:
            self._last = self._root
        if not self._last:
            return None
        self._wave = self._count(self._last)
        return self._wave

    def _count(self, projection: Projection) -> list[Counted]:
        field, keys = self.space.fields[projection.position], self._prefix(projection)
        rows = self.dialect.sql(
            "(SELECT * FROM $rows AS cells WHERE $field <> 0)",
            rows=self._rows(projection),
            field=self._masked(field.mask)[field.shift // WORD_BITS],
        )
        # The closures of wide keys are costly, and a wave with no cells is often followed by another.
        if len(self._words) > 2 and not self._wave:
            any_cell = self.dialect.sql("FROM ($cells) LIMIT 1", cells=self._passing(keys, rows))
            if not self._engine.rows(any_cell):
                return []
        return self._read(self._engine.rows(self._passing(keys, rows, self._shared_bits)))

    def _next(self, source: Projection, kept: Sequence[Key]) -> Projection | None:
        halves = self._halves(source, kept) if source.position + 1 < len(self.space.fields) else []
        used = {source.table}
        following: Projection | None
        if halves and source.rows * len(self._words) <= _LARGE:
            following = self._joined(*halves)
        else:
            self._waiting += reversed(halves)
            view = self._waiting.pop() if self._waiting else None
            following = view and self._settled(view, may_merge=bool(halves))
            used |= {view.table} if view else set()
        self._engine.drop(*used - {each.table for each in (following, *self._waiting) if each})
        return following

    def _halves(self, source: Projection, kept: Sequence[Key]) -> list[Projection]:
        moved = source._replace(position=source.position + 1)
        unbound = moved._replace(cleared=source.cleared | self.space.fields[source.position].mask)
        if not kept:
            return [unbound]
        counts = {key: totals[0] for key, _, totals in self._wave}
        if (weight := sum(map(counts.__getitem__, kept))) == source.weight:
            return [unbound, moved]
        share = source.share * weight / source.weight
        return [unbound, moved._replace(weight=weight, share=share, condition=self._is_in(source, kept))]

    def _joined(self, unbound: Projection, *bound: Projection) -> Projection:
        """Only the half that lost a field has rows to merge."""
        may_merge = unbound.position >= self._first_to_merge
        selects = [
            subquery(self._merged(unbound)) if may_merge else self._rows(unbound),
            *map(self._rows, bound),
        ]
        weight = sum(half.weight for half in (unbound, *bound))
        return self._stored(Sql("\nUNION ALL\n".join(selects)), unbound.position, weight)

    def _settled(self, view: Projection, *, may_merge: bool) -> Projection:
        if may_merge and view.position >= self._first_to_merge and self._remaining(view) <= _WORTH_MERGING:
            return self._stored(self._merged(view), view.position, view.weight)
        if view.share <= _WORTH_COPYING:
            return self._stored(self._rows(view), view.position, view.weight)
        return view

    def _first_position_to_merge(self) -> int:
        """Before it, the remaining fields alone tell nearly all rows apart."""

        def has_repeats(position: int) -> bool:
            earlier = (1 << self.space.fields[position].shift) - 1
            return self._remaining(self._root._replace(cleared=earlier)) < _WORTH_MERGING * 2

        return (
            bisect_left(range(len(self.space.fields)), True, key=has_repeats)
            if self._root.rows > _SMALL
            else 0
        )

    def _remaining(self, view: Projection) -> float:
        extent = self.dialect.sql("borders/extent.sql", rows=self._rows(view), keys=self._merge_keys)
        return float(self._engine.row(extent)[0] / view.rows)

    def _is_in(self, source: Projection, cells: Sequence[Key]) -> Sql:
        listed = self.dialect.integers(self._words, self._split(cells))
        return self.dialect.sql("($keys) IN $listed", keys=self._prefix(source), listed=listed)

    def _merged(self, projection: Projection) -> Sql:
        return self._merge(self._rows(projection), self._shared_bits)

    def _stored(self, select: Sql, position: int, weight: int) -> Projection:
        return Projection(*self._engine.create("projection", select), position, weight)

    def _rows(self, projection: Projection) -> Sql:
        is_encoded = projection.table == self._root.table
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
        pairs = zip(qualified("cells", self._words), self._split([mask])[0], strict=True)
        return [Sql(f"({word} & {part})" if part else "0::BIGINT") for word, part in pairs]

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
        shown = [row[1] for row in rows]
        if self._kinds[level] in (Kind.TIMESTAMP, Kind.ZONED) and len({repr(row[1:]) for row in rows}) < len(
            rows
        ):
            shape = "SELECT CAST(key0 AS TEXT) FROM $mapping ORDER BY code"  # Python drops nanoseconds
            shown = [
                text for (text,) in self._engine.rows(self.dialect.sql(shape, mapping=self._mappings[level]))
            ]
        return [Value(row[0], value, row[1:]) for row, value in zip(rows, shown, strict=True)]

    def _mapping(self, level: Level, values: Sequence[Value]) -> Sql:
        return self._mappings[level]

    def _prepare(self, encoded: Sql) -> None:
        if self.tallies.of_table[0] > _LARGE:  # rows that will merge then lie together, and in the cache
            encoded = self.dialect.sql("$encoded\nORDER BY $words", encoded=encoded, words=self._words[::-1])
        self._root = self._stored(encoded, 0, self.tallies.of_table[0])
        self._first_to_merge = self._first_position_to_merge()
