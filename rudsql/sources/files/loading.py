"""Turns a file's cells into a typed table: read once as text, survey every value, convert in place."""

from collections.abc import Mapping, Sequence
from typing import Any

import duckdb

from rudsql import inputs
from rudsql.engines.dialect import aliased, qualified
from rudsql.engines.embedded import Embedded
from rudsql.errors import EngineError
from rudsql.model.columns import NUMBERS, Kind, Relation, Sql, twin
from rudsql.sources.files.calls import TEXT, cast, identifier, replacing, sql
from rudsql.sources.files.conversions import Conversion
from rudsql.sources.files.inference import Typing
from rudsql.sources.files.reading import Reading
from rudsql.sources.files.stray_rows import check_rows
from rudsql.sources.files.survey import Cells, Shape, Survey, survey

_LARGE_BYTES = 200_000_000
_FEW_ROWS = 100_000  # a table this small is copied sooner than altered column by column


def load(engine: Embedded, cells: Cells, reading: Reading) -> Relation:
    table, rows, finished = _read(engine, cells, reading)
    columns = survey(engine, table, [name for name in cells.untyped if name not in finished], reading)
    typing = Typing(engine, table, cells, columns, reading)
    unused = [each.name for each in columns if each.name in cells.unnamed and not each.values]
    conversions = {name: each for name, each in typing.conversions.items() if name not in unused}
    check_rows(engine, table, cells, columns, conversions, reading)
    _note(cells, conversions, reading)

    if (bare := sorted(typing.bare_words)) and cells.reread:
        texts = [identifier(name) for name, each in conversions.items() if each.type == TEXT]
        shape = "(SELECT kept.* REPLACE ($texts) FROM $table AS kept POSITIONAL JOIN $rows AS again)"
        texts, again = aliased(qualified("again", texts), texts), cells.reread({}, bare, False)
        table = _replaced(engine, table, sql(shape, texts=texts, table=table, rows=again))
    values = {name: each.value for name, each in conversions.items() if each.value != identifier(name)}
    if unused or (values and (rows or 0) <= _FEW_ROWS):
        twins = [twin(name) for name in unused if reading.keeps_text]
        table = _replaced(engine, table, replacing(table, values, [*unused, *twins]))
    else:
        for name, value in values.items():
            holes = {"name": identifier(name), "type": Sql(conversions[name].type), "value": value}
            engine.rows(sql("ALTER TABLE $table ALTER $name TYPE $type USING $value", table=table, **holes))

    printed = cells.printed
    if cells.reread:  # it takes the types of the columns that need no more than a cast
        plain = {name: each.type for name, each in conversions.items() if each.prepared == identifier(name)}
        printed = cells.reread(finished | plain, bare, True)
        values = {name: value for name, value in values.items() if name not in plain}
    printed = replacing(printed, values, unused)
    if filled := _unless_empty(engine, table, cells, columns, unused):
        shape = "(SELECT * FROM $rows WHERE $filled)"
        table = _replaced(engine, table, sql(shape, rows=table, filled=filled))
        printed = sql(shape, rows=printed, filled=filled)
    return engine.relation(table, printed).flawed({**typing.flaws, **cells.flaws})


def _read(engine: Embedded, cells: Cells, reading: Reading) -> tuple[Sql, int | None, dict[str, str]]:
    """The table, its rows, and the declared columns that got their types as they were read."""
    source, is_large = cells.rows, cells.size > min(_LARGE_BYTES, engine.capabilities.memory_bytes / 4)
    if reading.keeps_text and cells.untyped:
        twins = aliased(map(identifier, cells.untyped), (identifier(twin(name)) for name in cells.untyped))
        source = sql("(SELECT *, $twins FROM $rows)", rows=source, twins=twins)
    declared = reading.declared(cells.untyped) if cells.reread and not reading.null else {}
    finished = {name: TEXT for name, column in declared.items() if column.type == TEXT}
    is_plain = (reading.decimal or cells.decimal) == "." and not reading.hints
    numbers = {name: column for name, column in declared.items() if column.kind in NUMBERS and is_plain}
    # CAST would round a fraction, so it gets something that it refuses.
    whole = "CASE WHEN CONTAINS($x, '.') THEN '?' ELSE $x END"
    casts = {
        name: cast(sql(whole if column.kind is Kind.INTEGER else "$x", x=identifier(name)), column.type)
        for name, column in numbers.items()
    }
    try:
        table, rows = engine.keep("file", sql("FROM $rows", rows=replacing(source, casts)), is_large=is_large)
        return table, rows, finished | {name: column.type for name, column in numbers.items()}
    except EngineError as error:  # the survey will find the value, and mend or name it
        if not (casts and isinstance(error.__cause__, duckdb.ConversionException)):
            raise
    return *engine.keep("file", sql("FROM $rows", rows=source), is_large=is_large), finished


def _replaced(engine: Embedded, table: Sql, rows: Sql) -> Sql:
    copy, _ = engine.keep("file", sql("FROM $rows", rows=rows))
    engine.drop(table)
    return copy


def _unless_empty(
    engine: Embedded, table: Sql, cells: Cells, columns: Sequence[Survey], unused: Sequence[str]
) -> Sql | None:
    """The condition that leaves out rows with no value at all, if there are any."""
    names = [identifier(name) for name in cells.names if name not in unused]
    has_gaps = all(each.of(Shape.ABSENT, Shape.NULL) for each in columns if each.name in cells.names)
    if not (cells.is_grid and has_gaps and len(names) > 1):
        return None
    filled = sql("CONCAT($names) <> ''", names=names)
    first = next(each for each in engine.describe(table) if identifier(each.name) == names[0])
    is_empty = "COALESCE($first, '') = ''" if first.kind is Kind.TEXT else "$first IS NULL"
    shape = f"SELECT 1 FROM $rows WHERE {is_empty} AND NOT $filled LIMIT 1"
    return filled if engine.rows(sql(shape, rows=table, first=names[0], filled=filled)) else None


def _note(cells: Cells, conversions: Mapping[str, Conversion], reading: Reading) -> None:
    """What was inferred, less what is usual and what the user gave."""

    def news(found: Mapping[str, Any]) -> dict[str, Any]:
        told = {name: value for name, value in found.items() if value or name == "quote"}
        return {name: told[name] for name in told if name == "null" or getattr(reading, name, None) is None}

    columns = {name: found for name, each in conversions.items() if (found := news(each.inferred))}
    inputs.note_inferred(reading.role, news({**cells.inferred, "columns": columns}))
