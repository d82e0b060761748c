"""Counts cells in the embedded engine, one level at a time, on ever narrower scratch tables.

A cuboid's cells are counted only among the rows of the cells that were kept, so it reaches deep lattices.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from rudsql.cuboids import costs
from rudsql.cuboids.aggregates import merged, names, shared_bits, unmerged
from rudsql.cuboids.cells import CellCounts, Counted
from rudsql.cuboids.coded import CodedTable
from rudsql.engines.dialect import aliased, all_of, numbered, qualified, subquery, union_all
from rudsql.model.bits import union
from rudsql.model.cells import Key, Mask
from rudsql.model.columns import Sql


class Projection(NamedTuple):
    """The rows of some cells over the fields before `position`, as a view of a scratch table."""

    table: Sql
    stored_rows: int
    position: int
    weight: int  # the sum of the cells' counts
    share: float = 1  # of the stored rows, roughly
    cleared: Mask = 0  # fields that are ALL in these cells, though the table has values there
    cells: Sql | None = None  # their rows, if the table has those of other cells too

    @property
    def rows(self) -> float:
        return self.stored_rows * self.share


class Projecting:
    """A wave is the cells of a projection, each with a value of its next field.

    The next projection has two halves: the same cells with that field as ALL, and the cells that were kept.
    """

    def __init__(self, counts: CellCounts, table: CodedTable) -> None:
        self._counts, self._fields, self._words = counts, counts.space.fields, counts.words
        self._engine, self._dialect = table.engine, table.engine.dialect
        self._tallies, self._bits = counts.tallies.aggregates, shared_bits(counts.words.names)
        self._engine.report("Encoding rows")
        rows = table.select(self._words, self._tallies)
        if table.size > costs.LARGE_PROJECTION:  # rows that will merge then lie together, and in the cache
            rows = self._dialect.sql("FROM $rows ORDER BY $words", rows=rows, words=self._words.names[::-1])
        self._whole = self._stored(rows, 0, table.rows)
        self._first_to_merge = self._first_position_to_merge()
        self._waiting: list[Projection] = []  # views, the most general last
        self._last: Projection | None = None
        self._found_cells = False

    def specialize(self, kept: Sequence[Counted]) -> list[Counted] | None:
        self._last = self._next(self._last, kept) if self._last else self._whole
        if not self._last:
            return None
        wave = self._count(self._last)
        self._found_cells = bool(wave)
        return wave

    def _count(self, projection: Projection) -> list[Counted]:
        counts, dialect = self._counts, self._dialect
        keys = self._masked(~self._later(projection) & ~projection.cleared)
        field = self._fields[projection.position].mask
        [code] = (
            word for word, part in zip(self._masked(field), self._words.split(field), strict=True) if part
        )
        rows = dialect.sql(
            "(SELECT * FROM $rows AS cells WHERE $code <> 0)", rows=self._rows(projection), code=code
        )
        # The closures of wide keys are costly, and a wave with no cells is often followed by another.
        if len(keys) > 2 and not self._found_cells:
            any_cell = dialect.sql(
                "FROM ($cells) LIMIT 1", cells=counts.passing(dialect, rows, keys, closures=False)
            )
            if not self._engine.rows(any_cell):
                return []
        order = numbered("cell", len(keys))[::-1]  # a generalization has the smaller key
        cells = dialect.sql("$cells ORDER BY $order", cells=counts.passing(dialect, rows, keys), order=order)
        return counts.read(self._engine.rows(cells), self._words)

    def _next(self, source: Projection, kept: Sequence[Counted]) -> Projection | None:
        fields_left = len(self._fields) - source.position - 1
        halves = self._halves(source, kept) if fields_left else []
        used = {source.table}
        following: Projection | None
        if fields_left > 1 and source.rows * len(self._words.names) <= costs.LARGE_PROJECTION:
            following = self._joined(*halves)
        else:
            self._waiting += reversed(halves)
            view = self._waiting.pop() if self._waiting else None
            following = view and self._settled(view, may_merge=bool(halves))
            used |= {view.table} if view else set()
        self._engine.drop(*used - {each.table for each in (following, *self._waiting) if each})
        return following

    def _halves(self, source: Projection, kept: Sequence[Counted]) -> list[Projection]:
        moved = source._replace(position=source.position + 1)
        unbound = moved._replace(cleared=source.cleared | self._fields[source.position].mask)
        if not kept:
            return [unbound]
        weight, later = sum(totals[0] for _, _, totals in kept), self._later(source)
        cells = [key | closure & later for key, closure, _ in kept]
        if weight == source.weight and not union(cells) & later:
            return [unbound, moved]
        share = source.share * weight / source.weight
        return [unbound, moved._replace(weight=weight, share=share, cells=self._rows_of(source, cells))]

    def _joined(self, unbound: Projection, *bound: Projection) -> Projection:
        """Only the half that lost a field has rows to merge."""
        may_merge = unbound.position >= self._first_to_merge
        halves = [
            subquery(self._merged(unbound)) if may_merge else self._rows(unbound),
            *map(self._rows, bound),
        ]
        return self._stored(
            union_all(halves), unbound.position, sum(half.weight for half in (unbound, *bound))
        )

    def _settled(self, view: Projection, *, may_merge: bool) -> Projection:
        if view.position + 1 == len(self._fields):  # it is read only once
            return view
        if (
            may_merge
            and view.position >= self._first_to_merge
            and self._remaining(view) <= costs.WORTH_MERGING
        ):
            return self._stored(self._merged(view), view.position, view.weight)
        if view.share <= costs.WORTH_COPYING:
            return self._stored(self._rows(view), view.position, view.weight)
        return view

    def _first_position_to_merge(self) -> int:
        """Before it, the remaining fields alone tell nearly all rows apart."""

        def has_repeats(position: int) -> bool:
            earlier = (1 << self._fields[position].shift) - 1
            return self._remaining(self._whole._replace(cleared=earlier)) < costs.WORTH_MERGING * 2

        is_small = self._whole.rows <= costs.SMALL_PROJECTION
        return 0 if is_small else bisect_left(range(len(self._fields)), True, key=has_repeats)

    def _remaining(self, view: Projection) -> float:
        keys = [*self._words.names, *unmerged(self._tallies)]
        extent = self._dialect.sql("borders/extent.sql", rows=self._rows(view), keys=keys)
        return float(self._engine.row(extent)[0] / view.rows)

    def _rows_of(self, source: Projection, cells: Sequence[Key]) -> Sql:
        """Each of `cells` comes with the later values of its closure."""
        words, later = self._words, self._later(source)
        own = ~later & ~source.cleared
        pairs = zip(self._masked(own), self._masked(own, "kept"), words.split(own), strict=True)
        shared = zip(qualified("cells", words.names), self._masked(later, "kept"), strict=True)
        return self._dialect.sql(
            "borders/kept.sql",
            keys=aliased((Sql(f"{word} & ~{values}") for word, values in shared), words.names),
            parts=self._parts(source._replace(cells=None)),
            table=source.table,
            kept=self._dialect.integers(words.names, words.split_each(cells)),
            matches=all_of(Sql(f"{ours} = {theirs}") for ours, theirs, part in pairs if part),
        )

    def _merged(self, projection: Projection) -> Sql:
        return merged(self._dialect, self._rows(projection), self._words.names, [*self._bits, *self._tallies])

    def _stored(self, select: Sql, position: int, weight: int) -> Projection:
        table, rows = self._engine.keep("projection", select)
        return Projection(table, rows or 0, position, weight)

    def _rows(self, projection: Projection) -> Sql:
        return self._dialect.sql(
            "(SELECT $columns FROM $table AS cells)",
            columns=[
                *aliased(self._masked(~projection.cleared), self._words.names),
                *self._parts(projection),
            ],
            table=subquery(projection.cells) if projection.cells else projection.table,
        )

    def _parts(self, projection: Projection) -> list[Sql]:
        """A row of the whole table is its own closure."""
        is_whole = projection.table == self._whole.table and not projection.cells
        bits = qualified("cells", (each.argument if is_whole else each.name for each in self._bits))
        return [*aliased(bits, names(self._bits)), *names(self._tallies)]

    def _later(self, projection: Projection) -> Mask:
        """The fields after the next."""
        return -1 << self._fields[projection.position].mask.bit_length()

    def _masked(self, mask: int, table: str = "cells") -> list[Sql]:
        pairs = zip(qualified(table, self._words.names), self._words.split(mask), strict=True)
        return [Sql(f"({word} & {part})" if part else "(0::BIGINT)") for word, part in pairs]
