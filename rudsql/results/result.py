"""What all results have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from rudsql import inputs
from rudsql.model.columns import Column
from rudsql.model.options import FilePath, Inferred, Stats
from rudsql.passwords import scrubbing_errors
from rudsql.results import files
from rudsql.results.inferred import inferred_note
from rudsql.results.views import Page, View, as_html

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(kw_only=True, repr=False)
class Result(ABC):
    rows: int
    stats: Stats
    columns: Mapping[str, Column]  # as they were read
    stopped: str | None = None  # the limit that ended the search early
    files_read: inputs.Inputs = field(default_factory=inputs.current, compare=False)
    inferred: Mapping[str, Inferred] = field(default_factory=lambda: inputs.current().inferred)
    scope: Mapping[str, str] = field(default_factory=dict, compare=False)  # its page states these options

    @property
    def complete(self) -> bool:
        return self.stopped is None

    @property
    def exit_code(self) -> int:
        return 0 if self.complete else 3

    @abstractmethod
    def records(self) -> list[dict[str, Any]]:
        """The main list, as JSON Lines has it."""

    def to_arrow(self) -> "pa.Table":
        """The main list, as CSV and Parquet have it."""
        import pyarrow as pa

        return pa.Table.from_pylist(self.records())

    @abstractmethod
    def views(self) -> list[View]: ...

    def page(self) -> Page:
        first, *others = self.views()
        return Page(first.title, {"rows": f"{self.rows:,}"}, [first._replace(title=""), *others])

    def to_dict(self) -> dict[str, Any]:
        types = {name: column.type for name, column in self.columns.items()}
        read = {"types": types, "inferred": dict(self.inferred)}
        return {"rows": self.rows, "complete": self.complete, "stats": asdict(self.stats), **read}

    def render(self, format: str) -> bytes:
        """The result in one of `files.FORMATS`."""
        match format:
            case "json":
                return files.json_bytes(self.to_dict())
            case "jsonl":
                return files.jsonl_bytes(self.records())
            case "table":
                return str(self).encode()
        return files.table_bytes(self.to_arrow(), format)

    def dump(self, format: str, file: IO[bytes]) -> None:
        """Writes what `render` gives. A result that may not fit in memory does so in parts."""
        file.write(self.render(format))

    def write(self, path: FilePath) -> None:
        """Saves the result in the format of the path's suffix, whole or not at all."""
        with scrubbing_errors(path), inputs.guarding(self.files_read):
            self._write(path)

    def _write(self, path: FilePath) -> None:
        suffix = Path(path).suffix.lower().removeprefix(".")
        with files.replacing(path) as file:
            self.dump("table" if suffix == "txt" else suffix, file)

    def write_report(self, path: FilePath) -> None:
        """Saves a self-contained HTML page."""
        from rudsql.results.report import write_report

        with scrubbing_errors(path), inputs.guarding(self.files_read):
            write_report(self.page(), self.scope, self.stopped, path)

    def reading_notes(self) -> list[str]:
        return [self._types_note(), *([inferred_note(self.inferred)] if self.inferred else [])]

    def _types_note(self) -> str:
        by_type: dict[str, list[str]] = {}
        for name, column in self.columns.items():
            by_type.setdefault(column.type.replace("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ"), []).append(
                name
            )
        return (
            "Types: " + "; ".join(f"{type_} {abridged(names, 12)}" for type_, names in by_type.items()) + "."
        )

    def __str__(self) -> str:
        from rudsql.results.terminal import as_text

        return as_text(self.views())

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self.records()):,} records from {self.rows:,} rows>"

    def _repr_html_(self) -> str:
        return "".join(map(as_html, self.views()))


def abridged(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
