"""What the columns hold, as far as the choice of levels needs to know."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from rudsql.engines.base import Row
from rudsql.engines.dialect import not_null
from rudsql.model.automatic import Choice, calendar_levels, is_identifier, number_levels
from rudsql.model.columns import ENDLESS, NUMBERS, TIMES, Column, Kind, Sql
from rudsql.model.levels import Level
from rudsql.model.rollups import CALENDAR, Calendar
from rudsql.queries.table import Table

_COLUMNS_TOGETHER = 25


def rows_with(table: Table, sides: Sequence[Sequence[Level]]) -> list[int]:
    """For each list of levels, how many rows have a value at all of them."""
    shape = "COUNT(CASE WHEN $known THEN 1 END)"
    counts = [table.dialect.sql(shape, known=not_null(map(table.value, side))) for side in sides]
    return list(map(int, table.totals(counts, [level for side in sides for level in side])))


def spans(table: Table, columns: Sequence[Column]) -> dict[Column, int]:
    """For each column of whole numbers or of dates, how many values fit in its range."""
    columns = [each for each in columns if each.kind in (*NUMBERS, Kind.DATE) and not each.has_fractions]
    ends = [table.dialect.sql(f"{end}($x)", x=table.raw(each)) for each in columns for end in ("MIN", "MAX")]
    found = table.totals(ends) if ends else ()
    numbers = iter(each.toordinal() if isinstance(each, date) else each for each in found)
    return {
        column: int(high) - int(low) + 1
        for column, low, high in zip(columns, numbers, numbers, strict=True)
        if isinstance(low, int | Decimal) and isinstance(high, int | Decimal)
    }


def automatic_levels(table: Table, columns: Sequence[Column]) -> dict[str, Choice]:
    table.engine.report("Choosing levels")
    choices = {column.name: Choice() for column in columns}
    numbers = [column for column in columns if column.kind in NUMBERS]
    for column, (known, distinct, fractions, span, deviation) in _figures(table, numbers):
        if not is_identifier(column.name, known, distinct, fractions, float(span or 0)):
            choices[column.name] = number_levels(distinct, fractions, float(span or 0), float(deviation or 0))

    texts = [column for column in columns if column.kind is Kind.TEXT]
    times = [column for column in columns if column.kind in TIMES]
    times += [column for column, (known, iso) in _figures(table, texts) if known == iso > 0]
    for column, [(distinct, *values)] in zip(
        times, table.engine.each(_calendar(table, each) for each in times), strict=True
    ):
        choices[column.name] = calendar_levels(int(distinct or 0), dict(zip(CALENDAR, values, strict=True)))
    return choices


def _figures(table: Table, columns: Sequence[Column]) -> list[tuple[Column, Row]]:
    """The aggregates of many columns of one kind, in few scans."""
    batches = [
        columns[start : start + _COLUMNS_TOGETHER] for start in range(0, len(columns), _COLUMNS_TOGETHER)
    ]
    statements = (
        table.dialect.sql(
            "SELECT $all FROM $source",
            all=[_aggregates(table, each) for each in batch],
            source=table.source(),
        )
        for batch in batches
    )
    found = []
    for batch, [row] in zip(batches, table.engine.each(statements), strict=True):
        width = len(row) // len(batch)
        found += [(column, row[number * width : (number + 1) * width]) for number, column in enumerate(batch)]
    return found


def _aggregates(table: Table, column: Column) -> list[Sql]:
    dialect = table.dialect
    if column.kind is Kind.TEXT:
        iso = dialect.spell("is_iso_time", x=table.raw(column))
        return [
            dialect.sql("COUNT($x)", x=table.raw(column)),
            dialect.sql("COUNT(CASE WHEN $iso THEN 1 END)", iso=iso),
        ]
    x = dialect.sql("CASE WHEN ABS($x) < 1e100 THEN $x END", x=table.double(column))
    return [
        dialect.sql("COUNT($x)", x=table.raw(column)),
        dialect.sql("COUNT(DISTINCT $x)", x=table.raw(column)),
        dialect.sql("COUNT(CASE WHEN $x <> $whole THEN 1 END)", x=x, whole=dialect.spell("float_floor", x=x)),
        dialect.sql("MAX($x) - MIN($x)", x=x),
        dialect.sql("STDDEV_POP($x)", x=x),
    ]


def _calendar(table: Table, column: Column) -> Sql:
    minutes = Column("minute", Kind.TIMESTAMP, "TIMESTAMP")
    return table.dialect.sql(
        "queries/calendar_values.sql",
        counts=[
            table.dialect.sql("COUNT(DISTINCT $x)", x=table.value(Calendar(minutes, unit)))
            for unit in CALENDAR
        ],
        is_finite=table.dialect.sql(
            "ABS($year) < $endless", year=table.value(Calendar(column, "year")), endless=ENDLESS
        ),
        minute=table.value(Calendar(column, "minute")),
        name=table.dialect.identifier(minutes.name),
        column=table.raw(column),
        original=table.dialect.identifier(column.name),
        source=table.source(),
    )
