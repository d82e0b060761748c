"""Reads files into the embedded engine: with the values that they were saved with, or not at all."""

from dataclasses import replace
from pathlib import Path

from rudsql.engines.base import Engine
from rudsql.engines.embedded import Embedded, embedded
from rudsql.errors import EngineError, RudsqlError, missing_extra, unknown
from rudsql.model.columns import TIMES, Relation, spelled
from rudsql.model.notation import flag
from rudsql.model.options import SOURCE, ReadOptions, declared_types
from rudsql.sources.files.delimited import read_csv
from rudsql.sources.files.json_lines import read_json
from rudsql.sources.files.lakes import read_lake
from rudsql.sources.files.parquet import read_parquet
from rudsql.sources.files.paths import Files, Format, find_files
from rudsql.sources.files.reading import Reading


def _read_workbook(engine: Embedded, files: Files, reading: Reading) -> Relation:
    try:
        from rudsql.sources.files.workbook import read_workbook
    except ImportError as error:
        raise missing_extra("Reading a workbook", "xlsx") from error
    return read_workbook(engine, files, reading)


_LAYOUT = {"delimiter", "encoding", "quote", "escape"}
_VALUES = {"type", "null", "date_format", "decimal", "thousands", "inferred"}
_READERS = {
    Format.CSV: (read_csv, {*_LAYOUT, *_VALUES, "skip", "no_header"}),
    Format.PARQUET: (read_parquet, {"type"}),
    Format.JSON: (read_json, {*_VALUES, "encoding"}),
    Format.WORKBOOK: (_read_workbook, {*_VALUES, "skip", "no_header", "sheet"}),
    Format.DELTA: (read_lake, {"type"}),
    Format.ICEBERG: (read_lake, {"type"}),
}


class FileReader:
    """Reads all files of a run, and so knows which of the reader options met one."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._columns: list[list[str]] = []
        self._options: set[str] = set()

    def source(self, place: str | Path, *, keeps_text: bool = False, role: str = SOURCE) -> Relation:
        """What a command works on. It takes every reader option of its format."""
        engine = embedded(self._engine)
        files, reading = find_files(engine, place), Reading.of(engine, role)
        self._options |= _READERS[files.format][1]
        return self._read(files, replace(reading, keeps_text=keeps_text))

    def lookup(self, path: Path, *, arx: bool = False) -> Relation:
        """An ARX file has no header and no types: its columns are `value`, `level_1`, `level_2`, ..."""
        engine = embedded(self._engine)
        files, reading = find_files(engine, path), Reading.of(engine, path.name).for_lookup()
        if arx:
            files = replace(files, format=Format.CSV)
            reading = Reading(path.name, reading.hints, skip=0, no_header=True, is_arx=True)
        self._options |= _LAYOUT if arx else _READERS[files.format][1] - {"no_header"}
        return self._read(files, reading)

    def check_options(self, asked: ReadOptions) -> None:
        """Once all files are read, each option must have met a file, and each `type` its column."""
        for option in ReadOptions.__annotations__:
            if asked.get(option) not in (None, [], (), {}) and option not in self._options:
                formats = [format for format, (_, options) in _READERS.items() if option in options]
                files = f"{' or '.join(formats)} files" if formats else "a glob or folder of files"
                fix = "CAST the column in --query" if option == "type" else "Leave it out"
                raise RudsqlError(f"{flag(option)} is for {files}, and this run reads none. {fix}.")
        for name in declared_types(asked):
            if not any(spelled(name, names) in names for names in self._columns):
                raise unknown("column", name, sorted(set().union(*self._columns)), "in --type")

    def _read(self, files: Files, reading: Reading) -> Relation:
        try:
            relation = _READERS[files.format][0](embedded(self._engine), files, reading)
        except (EngineError, OSError) as error:
            raise RudsqlError(f"Cannot read {files.name}: {error}") from error
        self._columns.append([] if reading.is_arx else list(relation.columns))
        if any(column.kind in TIMES for column in reading.declared(relation.columns).values()):
            self._options.add("date_format")
        if files.is_many:
            self._options.add("missing_columns")
        stem = Path(files.name).name.partition(".")[0]
        return replace(relation, name=stem if stem.strip("-") and not {*stem} & {*"*?["} else "source")
