"""Machine formats, and files that appear whole or not at all."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import IO, TYPE_CHECKING, Any

import msgspec

from rudsql import inputs
from rudsql.errors import RudsqlError, unknown
from rudsql.model.options import FilePath
from rudsql.results.values import plain

if TYPE_CHECKING:
    import pyarrow as pa

FORMATS = ("table", "json", "jsonl", "csv")
TABLE_SUFFIXES = (".json", ".jsonl", ".csv", ".tsv", ".parquet")
_FORMULA = r"^[=+\-@\t\r]"  # what makes a spreadsheet run a cell
_NUMBER = r"^-?(\d+\.?\d*([eE][-+]?\d+)?)?$"  # or a lone dash: nothing to run


def check_destination(
    path: FilePath, option: str, taken: Iterable[FilePath], suffixes: Sequence[str]
) -> None:
    """Refuses, before any work is done, a file that could not be written, or is `taken` by another output."""
    path = Path(path)
    if suffixes and path.suffix.lower() not in suffixes:
        raise unknown("suffix", path.suffix, suffixes, f"for {option}")
    if not path.parent.is_dir():
        raise RudsqlError(f"{option} cannot write {path}: no such folder.")
    if path.exists() and not path.is_file():
        raise RudsqlError(f"{option} cannot write {path}: it is a folder, a pipe or a device.")
    inputs.Inputs({*map(Path, taken)}).protect(path, option)


def check_folder(path: FilePath, option: str) -> None:
    """The same, for a folder that may not be there yet."""
    if Path(path).exists() and not Path(path).is_dir():
        raise RudsqlError(f"{option} takes a folder, and {path} is none.")
    if not Path(path).absolute().parent.is_dir():
        raise RudsqlError(f"{option} cannot make {path}: no such folder.")


@contextmanager
def replacing(path: FilePath) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole, and never that of the run's inputs."""
    check_destination(path, "rudsql", (), ())
    inputs.current().protect(path, "rudsql")
    target = Path(path).resolve()
    partial = target.with_name(f".{target.name[:100]}.{token_hex(4)}.part")
    try:
        with partial.open("xb") as file:
            if target.exists():
                partial.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise RudsqlError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        partial.unlink(missing_ok=True)


def write_text(text: str, path: FilePath) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def table_bytes(table: "pa.Table", format: str) -> bytes:
    buffer = io.BytesIO()
    _write_table(table, format, buffer)
    return buffer.getvalue()


def json_bytes(document: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(document), indent=2) + b"\n"


def jsonl_bytes(records: Iterable[Any]) -> bytes:
    return msgspec.json.Encoder().encode_lines(records)


def _write_table(table: "pa.Table", format: str, file: IO[bytes]) -> None:
    match format:
        case "parquet":
            from pyarrow import parquet

            parquet.write_table(table, file)
        case "csv" | "tsv":
            from pyarrow import csv

            csv.write_csv(
                _for_spreadsheets(table), file, csv.WriteOptions(delimiter="," if format == "csv" else "\t")
            )
        case "jsonl":
            for batch in table.to_batches(max_chunksize=65_536):
                file.write(jsonl_bytes(plain(batch.to_pylist())))
        case "json":
            file.write(json_bytes(plain(table.to_pylist())))
        case _:
            raise unknown("format", format, [*FORMATS, "tsv", "parquet"])


def _for_spreadsheets(table: "pa.Table") -> "pa.Table":
    """Flat columns, with an apostrophe before text that would be run as a formula."""
    import pyarrow as pa
    from pyarrow import compute

    def as_text(values: Any) -> Any:
        guarded = compute.replace_substring_regex(values, _FORMULA, r"'\0")
        return compute.if_else(compute.match_substring_regex(values, _NUMBER), values, guarded)

    columns = []
    for column in table.columns:
        kind = column.type
        if pa.types.is_list(kind) and pa.types.is_string(kind.value_type):
            column = compute.binary_join(column, ", ")
        elif pa.types.is_nested(kind) or pa.types.is_binary(kind) or pa.types.is_interval(kind):
            encoded = [
                None if value is None else msgspec.json.encode(plain(value)) for value in column.to_pylist()
            ]
            column = pa.array(encoded, pa.string())
        elif pa.types.is_dictionary(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
            column = column.cast(pa.string())
        columns.append(as_text(column) if pa.types.is_string(column.type) else column)
    return pa.table(columns, names=as_text(pa.array(table.column_names, pa.string())).to_pylist())
