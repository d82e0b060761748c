"""Checks against the data that every roll-up is a function."""

from collections.abc import Iterable, Mapping, Sequence

from rudsql.engines.base import Row
from rudsql.engines.dialect import not_null
from rudsql.errors import RudsqlError
from rudsql.model.columns import Column, Sql, family
from rudsql.model.levels import Level, declared_edges
from rudsql.model.rollups import LookedUp, Lookup
from rudsql.queries.table import Table

_OFFENDERS_SHOWN = 3


def validate(table: Table, levels: Sequence[Level], *, null_is_value: bool) -> None:
    validate_lookups(table, levels)
    validate_edges(table, levels, null_is_value=null_is_value)


def validate_lookups(table: Table, levels: Sequence[Level]) -> None:
    looked_up = [level.rollup for level in levels if isinstance(level.rollup, LookedUp)]
    for column, lookup in dict.fromkeys((rollup.column, rollup.lookup) for rollup in looked_up):
        _validate_lookup(table, column, lookup)


def validate_edges(
    table: Table, levels: Sequence[Level], *, null_is_value: bool, values: Mapping[str, Table] = {}
) -> None:
    """For some attributes, `values` has a table of the distinct ones, which spares a scan."""

    def statement(fine: Level, coarse: Level) -> Sql:
        return _offenders(values.get(fine.attribute, table), fine, coarse, null_is_value)

    edges = declared_edges(levels)
    found = table.engine.each(statement(*edge) for edge in edges)
    for (fine, coarse), offenders in zip(edges, list(found), strict=True):
        if offenders:
            is_reversed = fine.name and not table.engine.rows(statement(coarse, fine))
            fix = (
                f"It holds the other way round, so list {coarse.name} before {fine.name} in the chain."
                if is_reversed
                else f"Add `nested: true` to {fine.attribute!r} to tell such values apart by their parents."
            )
            examples = "; ".join(map(_describe, offenders))
            raise RudsqlError(f"{fine.label} does not roll up to {coarse.label}: {examples}.\n{fix}")


def _offenders(table: Table, fine: Level, coarse: Level, null_is_value: bool) -> Sql:
    rows = table.select([fine, coarse], [Sql(f"{table.weight or 1} AS weight")])
    _, parent, _ = table.engine.describe(rows)
    return table.dialect.sql(
        "queries/two_parents.sql",
        parent=table.dialect.as_text(Sql("level1"), parent),
        rows=rows,
        counted=not_null([] if null_is_value else [Sql("level0")]),
        shown=_OFFENDERS_SHOWN,
    )


def _describe(offender: Row) -> str:
    value, parents, known_parents, first, last = offender
    examples = [first, last if known_parents > 1 else None]
    return f"{_listed([value])} has {parents} parents ({_listed(examples)}{', ...' if parents > 2 else ''})"


def _validate_lookup(table: Table, column: Column, lookup: Lookup) -> None:
    keys = table.over(lookup.relation)

    def commonest(rows: Table, key: Column, min_rows: int) -> list[Row]:
        holes = {"rows": rows.select([Level.own(key)]), "min_rows": min_rows, "shown": _OFFENDERS_SHOWN}
        return table.engine.rows(table.dialect.sql("queries/commonest_values.sql", **holes))  # type: ignore[arg-type]

    if not lookup.by_text and family(column.kind) != family(lookup.key.kind):
        ours, theirs = (
            _listed(row[0] for row in commonest(*side, 1)) for side in ((table, column), (keys, lookup.key))
        )
        raise RudsqlError(
            f"{column.name!r} is {column.type} ({ours}), but the key {lookup.key.name!r} of {lookup.name} is "
            f"{lookup.key.type} ({theirs}).\nGive both one type, for files with --type COLUMN=TYPE."
        )
    if repeated := commonest(keys, lookup.key, 2):
        examples = ", ".join(f"{_listed([key])} ({rows} rows)" for key, rows in repeated)
        raise RudsqlError(
            f"The key {lookup.key.name!r} repeats in {lookup.name}: {examples}.\nKeep one row for each key."
        )


def _listed(values: Iterable[object]) -> str:
    return ", ".join(
        "NULL" if value is None else repr(value) if isinstance(value, str) else str(value) for value in values
    )
