"""Reads files into the embedded engine: as their clean twins would read, or not at all."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from rudsql.engines.base import Engine
from rudsql.engines.files.delimited import read_arx, read_csv
from rudsql.engines.files.paths import Files, Format, find_files, is_data_file
from rudsql.engines.files.reading import Reading, Unsettled, declared_types
from rudsql.engines.files.typed import read_json, read_parquet
from rudsql.engines.files.workbook import read_workbook
from rudsql.errors import EngineError, RudsqlError, unknown
from rudsql.model.columns import Relation

if TYPE_CHECKING:
    from rudsql.engines.embedded import Embedded

__all__ = ["check_declared_types", "columns_read", "is_data_file", "read_file", "read_source"]

_READERS: dict[Format, Callable[["Embedded", Files, Reading], Relation]] = {
    Format.CSV: read_csv,
    Format.PARQUET: read_parquet,
    Format.JSON: read_json,
    Format.WORKBOOK: read_workbook,
}
_COLUMNS_READ: WeakKeyDictionary[Engine, set[str]] = WeakKeyDictionary()


def read_source(engine: "Embedded", path: Path) -> Relation:
    """The file or glob that a job works on. Every reader option applies to it."""
    return _read(engine, find_files(engine, path), Reading.of(engine))


def read_file(engine: "Embedded", path: Path, *, arx: bool = False) -> Relation:
    """A lookup, which may be saved otherwise than the source: it takes a layout option only if it needs it.

    An ARX file has no header: its columns are `value`, `level_1`, `level_2`, ...
    """
    files, given = find_files(engine, path), Reading.of(engine)
    reading = given.without_layout()
    while True:
        try:
            return _read(engine, files, reading, arx=arx)
        except Unsettled as doubt:
            if (better := reading.taking(doubt.options, given)) == reading:
                raise
            reading = better


def check_declared_types(engine: Engine) -> None:
    """Once all of a job's files are read, each `type` must have met its column."""
    known = columns_read(engine)
    for name in declared_types(engine.options):
        if not known:
            raise RudsqlError("--type is for the columns of files. Elsewhere, CAST the column in --query.")
        if name not in known:
            raise unknown("column", name, sorted(known), "in --type")


def columns_read(engine: Engine) -> set[str]:
    """The names of the columns of all files that an engine has read."""
    return _COLUMNS_READ.setdefault(engine, set())


def _read(engine: "Embedded", files: Files, reading: Reading, *, arx: bool = False) -> Relation:
    try:
        if arx:
            return read_arx(engine, files, reading)
        relation = _READERS[files.format](engine, files, reading)
    except EngineError as error:
        raise RudsqlError(f"Cannot read {files.name}: {error}") from error
    columns_read(engine).update(relation.columns)
    return relation
