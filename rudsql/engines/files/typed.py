"""Parquet and JSON, whose values come with types."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from rudsql.engines.dialect import subquery
from rudsql.engines.files.calls import call
from rudsql.engines.files.conversions import TEXT, Conversion
from rudsql.engines.files.loading import Cells, load, replacing
from rudsql.engines.files.paths import Files, hidden_compression
from rudsql.engines.files.reading import Reading
from rudsql.engines.files.survey import time_formats
from rudsql.errors import EngineError, RudsqlError
from rudsql.model.columns import TIMES, Column, Kind, Relation, Sql

if TYPE_CHECKING:
    from rudsql.engines.embedded import Embedded

_UNTYPED_JSON = ("JSON", '"NULL"')  # of mixed values, and of none


def read_parquet(engine: "Embedded", files: Files, reading: Reading) -> Relation:
    """In place: each scan reads only the columns that it needs."""
    dialect = engine.dialect

    def relation(*, partitioned: bool | None) -> Relation:
        union = True if len(files.paths) > 1 else None
        options = {"union_by_name": union, "hive_partitioning": partitioned}
        return engine.relation(call(dialect, "read_parquet", files.argument(dialect), **options))

    # A folder named year=1999 supplies a column that the files lack, but must not overwrite one.
    keys = {
        part.partition("=")[0].lower() for path in files.paths for part in path.parent.parts if "=" in part
    }
    found = relation(partitioned=False if keys else None)
    if keys and files.name != str(files.paths[0]) and keys.isdisjoint(map(str.lower, found.columns)):
        found = relation(partitioned=None)
    casts = {
        name: _cast(engine, column, reading)
        for name, column in found.columns.items()
        if name in reading.types and reading.types[name].type != column.type
    }
    return engine.relation(subquery(replacing(dialect, found.sql, casts))) if casts else found


def read_json(engine: "Embedded", files: Files, reading: Reading) -> Relation:
    """What DuckDB would guess or round (dates, long numbers, mixed values) is read as text and surveyed."""
    dialect = engine.dialect

    def rows(**options: object) -> Sql:
        return call(
            dialect,
            "read_json",
            files.argument(dialect),
            compression=hidden_compression(files.paths[0]),
            hive_partitioning=False if any("=" in str(path) for path in files.paths) else None,
            **options,
        )

    def typed(types: Mapping[str, str]) -> Sql:
        return rows(columns={name: column.type for name, column in columns.items()} | dict(types))

    try:
        whole = rows(
            records=True,
            sample_size=-1,
            map_inference_threshold=-1,
            field_appearance_threshold=0,
            union_by_name=True,
        )
        columns = engine.relation(whole).columns
    except EngineError as error:
        raise RudsqlError(
            f"Cannot read {files.name}: {error}\nEach line must hold one whole JSON object."
        ) from error
    _check_keys(files, columns)
    guessed = [
        name
        for name, column in columns.items()
        if column.kind in (*TIMES, Kind.DOUBLE) or column.type in _UNTYPED_JSON or name in reading.types
    ]
    text = typed(dict.fromkeys(guessed, TEXT))

    def printed(types: Mapping[str, str]) -> Sql:
        casts = {
            name: Conversion(type_, dialect.identifier(name)).value(dialect)
            for name, type_ in types.items()
            if type_ != TEXT
        }
        return subquery(replacing(dialect, text, casts)) if casts else text

    cells = Cells(files.name, text, list(columns), guessed, printed, has_empty_rows=False)
    return load(engine, cells, replace(reading, decimal=None, thousands=None))


def _cast(engine: "Embedded", column: Column, reading: Reading) -> Sql:
    dialect, declared = engine.dialect, reading.types[column.name]
    value = dialect.identifier(column.name)
    if declared.kind in TIMES and column.kind not in TIMES and reading.date_format:
        formats = dialect.literal(time_formats(reading.date_format))
        value = dialect.sql("STRPTIME(CAST($x AS VARCHAR), $formats)", x=value, formats=formats)
    return dialect.sql("CAST($x AS $type)", x=value, type=Sql(declared.type))


def _check_keys(files: Files, columns: Mapping[str, Column]) -> None:
    """Beside a key `a`, DuckDB renames a key `A` to `A_1`, by which name it cannot be read."""
    spellings = {name.lower(): name for name in columns}
    for name in columns:
        key = name.removesuffix("_1")
        if spellings.get(key.lower(), key) != key:
            raise RudsqlError(
                f"{files.name} has the keys {spellings[key.lower()]!r} and {key!r}. Rename one."
            )
