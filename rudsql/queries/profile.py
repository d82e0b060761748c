"""What the columns hold, as far as the choice of levels needs to know."""

from collections.abc import Callable, Sequence
from datetime import date

from rudsql.engines.base import Row
from rudsql.engines.dialect import not_null
from rudsql.model.automatic import Choice, calendar_levels, is_identifier, number_levels
from rudsql.model.columns import ENDLESS, NUMBERS, TIMES, Column, Kind, Sql
from rudsql.model.levels import Level
from rudsql.model.rollups import CALENDAR, Calendar
from rudsql.queries.table import Table

_COLUMNS_TOGETHER = 25
_FIRST_ROWS = 1000


def rows_with(table: Table, sides: Sequence[Sequence[Level]]) -> list[int]:
    """For each list of levels, how many rows have a value at all of them."""
    shape = "COUNT(CASE WHEN $known THEN 1 END)"
    counts = [table.dialect.sql(shape, known=not_null(map(table.value, side))) for side in sides]
    return list(map(int, table.totals(counts, [level for side in sides for level in side])))


def spans(table: Table, columns: Sequence[Column]) -> dict[Column, int]:
    """For each column of dates, or of numbers that are all whole, how many values fit in its range."""
    numbers, dates = ([each for each in columns if each.kind in kinds] for kinds in (NUMBERS, [Kind.DATE]))
    found = {
        column: int(span) + 1
        for column, (fractions, span) in _figures(table, numbers, _extent)
        if span is not None and not fractions
    }
    return found | {
        column: (last - first).days + 1
        for column, (first, last) in _figures(table, dates, _ends)
        if isinstance(first, date) and isinstance(last, date)
    }


def automatic_levels(table: Table, columns: Sequence[Column]) -> dict[str, Choice]:
    table.engine.report("Choosing levels")
    choices = {column.name: Choice() for column in columns}
    numbers = [column for column in columns if column.kind in NUMBERS]
    for column, (known, distinct, fractions, span, deviation) in _figures(table, numbers, _of_numbers):
        if not is_identifier(column.name, known, distinct, fractions, float(span or 0)):
            choices[column.name] = number_levels(distinct, fractions, float(span or 0), float(deviation or 0))

    texts = [column for column in columns if column.kind is Kind.TEXT]
    # The first rows show of most text that it holds no times.
    texts = [
        column for column, (known, iso) in _figures(table.head(_FIRST_ROWS), texts, _of_texts) if known == iso
    ]
    times = [column for column in columns if column.kind in TIMES]
    times += [column for column, (known, iso) in _figures(table, texts, _of_texts) if known == iso > 0]
    for column, [(distinct, *values)] in zip(
        times, table.engine.each(_calendar(table, each) for each in times), strict=True
    ):
        choices[column.name] = calendar_levels(int(distinct or 0), dict(zip(CALENDAR, values, strict=True)))
    return choices


def _figures(
    table: Table, columns: Sequence[Column], aggregates: Callable[[Table, Column], list[Sql]]
) -> list[tuple[Column, Row]]:
    """The aggregates of many columns of one kind, in few scans."""
    batches = [
        columns[start : start + _COLUMNS_TOGETHER] for start in range(0, len(columns), _COLUMNS_TOGETHER)
    ]
    statements = (
        table.dialect.sql(
            "SELECT $all FROM $source",
            all=[aggregates(table, each) for each in batch],
            source=table.source(),
        )
        for batch in batches
    )
    found = []
    for batch, [row] in zip(batches, table.engine.each(statements), strict=True):
        width = len(row) // len(batch)
        found += [(column, row[number * width : (number + 1) * width]) for number, column in enumerate(batch)]
    return found


def _of_texts(table: Table, column: Column) -> list[Sql]:
    iso = table.dialect.spell("is_iso_time", x=(x := table.raw(column)))
    return [
        table.dialect.sql(shape, x=x, iso=iso) for shape in ("COUNT($x)", "COUNT(CASE WHEN $iso THEN 1 END)")
    ]


def _of_numbers(table: Table, column: Column) -> list[Sql]:
    counts = [table.dialect.sql(shape, x=table.raw(column)) for shape in ("COUNT($x)", "COUNT(DISTINCT $x)")]
    return [*counts, *_extent(table, column), table.dialect.sql("STDDEV_POP($x)", x=_moderate(table, column))]


def _extent(table: Table, column: Column) -> list[Sql]:
    """How many numbers have a fraction, and how far apart the ends are."""
    x = _moderate(table, column)
    shapes = ("COUNT(CASE WHEN $x <> $whole THEN 1 END)", "MAX($x) - MIN($x)")
    return [table.dialect.sql(shape, x=x, whole=table.dialect.spell("float_floor", x=x)) for shape in shapes]


def _ends(table: Table, column: Column) -> list[Sql]:
    return [table.dialect.sql(shape, x=table.raw(column)) for shape in ("MIN($x)", "MAX($x)")]


def _moderate(table: Table, column: Column) -> Sql:
    return table.dialect.sql("CASE WHEN ABS($x) < 1e100 THEN $x END", x=table.double(column))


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
