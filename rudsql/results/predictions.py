"""The result of `predict`."""

import io
import json
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any, Protocol

from rudsql.errors import RudsqlError
from rudsql.model.measures import Rule
from rudsql.model.options import FilePath
from rudsql.results.headings import GROUPS, Heading
from rudsql.results.reductions import side
from rudsql.results.result import Result
from rudsql.results.values import counted, share
from rudsql.results.views import View

if TYPE_CHECKING:
    import pyarrow as pa

ROW_SUFFIXES = (".parquet", ".csv", ".tsv", ".jsonl", ".json")
SUMMARY_FORMATS = ("table", "json")  # formats that print the rules, not the rows
_HEADERS = (
    Heading(
        "first rule with a class", "A gap is filled by the first of these that has seen the row's values"
    ),
    GROUPS,
    Heading("fills", "The gaps that this rule fills"),
    Heading("held out", "Rows with a known value that were kept back, and that this rule guessed"),
    Heading("accuracy", "The share of those guesses that were right"),
)


class Rows(Protocol):
    def to_arrow(self) -> "pa.Table": ...
    def dump(self, format: str, file: IO[bytes]) -> None: ...
    def write(self, path: FilePath) -> None: ...


class Predictor(Rule, frozen=True):
    """A rule of the chain. Its measures are those of the rows that it was chosen on."""

    filled: int
    held_out_rows: int  # that no earlier rule could guess
    correct_rows: int  # of those

    @property
    def accuracy(self) -> float | None:
        return _ratio(self.correct_rows, self.held_out_rows)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            name: getattr(self, name) for name in ("filled", "held_out_rows", "accuracy")
        }


@dataclass(kw_only=True, repr=False)
class PredictResult(Result):
    """Its main list is the filled rows. `to_dict()` has the rules and their accuracy."""

    target: str
    rules: list[Predictor]  # in the order that they are tried
    baseline_correct: int  # held-out rows that have the commonest value
    filled_rows: Rows | None

    @property
    def filled(self) -> int:
        return sum(rule.filled for rule in self.rules)

    @property
    def held_out_rows(self) -> int:
        return sum(rule.held_out_rows for rule in self.rules)

    @property
    def accuracy(self) -> float | None:
        return _ratio(sum(rule.correct_rows for rule in self.rules), self.held_out_rows)

    @property
    def baseline_accuracy(self) -> float | None:
        return _ratio(self.baseline_correct, self.held_out_rows)

    def records(self) -> list[dict[str, Any]]:
        return list(map(json.loads, self.render("jsonl").splitlines()))

    def to_arrow(self) -> "pa.Table":
        return self._rows().to_arrow()

    def to_dict(self) -> dict[str, Any]:
        figures = ("target", "filled", "held_out_rows", "accuracy", "baseline_accuracy")
        rules = [rule.to_dict() for rule in self.rules]
        return super().to_dict() | {name: getattr(self, name) for name in figures} | {"rules": rules}

    def render(self, format: str) -> bytes:
        if format in SUMMARY_FORMATS:
            return super().render(format)
        self.dump(format, buffer := io.BytesIO())
        return buffer.getvalue()

    def dump(self, format: str, file: IO[bytes]) -> None:
        if format in SUMMARY_FORMATS:
            super().dump(format, file)
        else:
            self._rows().dump(format, file)

    def _write(self, path: FilePath) -> None:
        """Saves the filled rows."""
        self._rows().write(path)

    def views(self) -> list[View]:
        rows = [
            [
                side(rule),
                f"{rule.groups:,}",
                f"{rule.filled:,}",
                f"{rule.held_out_rows:,}",
                share(rule.accuracy),
            ]
            for rule in self.rules
        ]
        notes = [
            f"Accuracy {share(self.accuracy)} on {counted(self.held_out_rows, 'held-out row')}; "
            f"the commonest value alone gets {share(self.baseline_accuracy)}."
            if self.held_out_rows
            else "Too few rows have a value to hold any out, so the accuracy is unknown.",
            *([f"{self.stopped} A better rule may exist."] if self.stopped else []),
            *self.reading_notes(),
        ]
        title = f"{counted(self.filled, 'gap')} in {self.target}, in {counted(self.rows, 'row')}"
        return [
            View(
                title,
                _HEADERS,
                rows,
                notes=notes,
            )
        ]

    def _rows(self) -> Rows:
        if self.filled_rows is None:
            raise RudsqlError(
                "The filled rows stayed in the warehouse. Ask for them with --output or --fetch."
            )
        return self.filled_rows

    def __repr__(self) -> str:
        return f"<PredictResult: {counted(self.filled, 'gap')} filled in {counted(self.rows, 'row')}>"


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
