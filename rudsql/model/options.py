"""The options that every command takes: as keywords, and once they are checked."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self, TypedDict, get_args
from zoneinfo import available_timezones

from rudsql.errors import RudsqlError, unknown
from rudsql.inputs import FilePath as FilePath
from rudsql.model.notation import flag

Names = str | Sequence[str]  # one name, a comma-separated list, or several of either
Hierarchies = FilePath | Mapping[str, Any]
Nulls = Literal["distinct", "equal"]
Formulas = Literal["stop", "keep", "quote"]
MAX_FETCH = 10_000_000
SOURCE = "source"


class Progress(NamedTuple):
    """What a command tells its `progress` callback."""

    stage: str
    done: int = 0
    total: int | None = None


@dataclass
class Stats:
    """What a command cost."""

    candidates: int = 0
    queries: int = 0
    source_scans: int = 0
    rows_fetched: int = 0
    seconds: float = 0.0


class InferredColumn(TypedDict, total=False):
    date_format: str
    decimal: Literal[".", ","]
    thousands: str
    null: list[str]


class Inferred(TypedDict, total=False):
    """What the reader worked out about a file. It settles what a later batch would leave in doubt."""

    sheet: str
    skip: int
    unit_rows: int
    encoding: str
    quote: str
    escape: str
    columns: dict[str, InferredColumn]


class ReadOptions(TypedDict, total=False):
    """How to read a file. A rules file stores these as they were given."""

    delimiter: str | None
    quote: str | None
    escape: str | None
    skip: int | None
    no_header: bool | None
    encoding: str | None
    null: Names | None
    decimal: str | None
    thousands: str | None
    date_format: str | None
    type: Mapping[str, str] | Sequence[str] | None
    sheet: str | None
    missing_columns: Literal["stop", "null"] | None
    inferred: dict[str, Inferred] | None  # by the name of a lookup's file, or by SOURCE


class Keywords(ReadOptions, total=False):
    """Which rows to use, how to run, and where to save the result."""

    table: Names | None
    query: str | None
    where: str | None
    dialect: str | None
    time_zone: str | None
    threads: int | None
    memory_limit: str | None
    timeout: float | None
    max_fetch: int | None
    dry_run: bool
    output: FilePath | None
    report: FilePath | None
    formulas: Formulas | None
    progress: Callable[[Progress], object] | None


@dataclass(frozen=True)
class Options:
    """`Keywords`, checked and with their defaults. All code below the commands reads these."""

    table: str | None = None
    query: str | None = None
    where: str | None = None
    dialect: str | None = None
    time_zone: str = "UTC"
    threads: int | None = None
    memory_limit: str | None = None
    timeout: float | None = None
    max_fetch: int = MAX_FETCH
    dry_run: bool = False
    output: FilePath | None = None
    report: FilePath | None = None
    formulas: Formulas = "stop"
    progress: Callable[[Progress], object] | None = None
    read: ReadOptions = field(default_factory=ReadOptions)

    @classmethod
    def of(cls, keywords: Keywords) -> Self:
        given: dict[str, Any] = {name: value for name, value in keywords.items() if value is not None}
        if isinstance(given.get("table"), list | tuple):  # only `profile` takes several
            given["table"] = ", ".join(given["table"])
        read: Any = {name: given.pop(name) for name in ReadOptions.__annotations__ if name in given}
        read = {name: value for name, value in read.items() if value is not False}
        if "type" in read:
            read["type"] = declared_types(read)
        return cls(**given, read=read)

    def __post_init__(self) -> None:
        if self.table and self.query:
            raise RudsqlError("Give --table or --query, not both.")
        if self.time_zone != "UTC" and self.time_zone not in available_timezones():
            raise unknown("time zone", self.time_zone, sorted(available_timezones()))
        one_of("formulas", self.formulas, Formulas)


def one_of(option: str, value: str, choices: Any) -> None:
    """`choices` is a Literal."""
    if value not in get_args(choices):
        raise unknown("value", value, get_args(choices), f"for {flag(option)}")


def null_is_value(nulls: str) -> bool:
    one_of("nulls", nulls, Nulls)
    return nulls == "equal"


def declared_types(options: ReadOptions) -> dict[str, str]:
    """
    >>> declared_types({"type": ["a=b=TEXT", "price=DECIMAL(9, 2)"]})
    {'a=b': 'TEXT', 'price': 'DECIMAL(9, 2)'}
    """
    given = options.get("type") or {}
    if isinstance(given, Mapping):
        return dict(given)
    types = {}
    for text in [given] if isinstance(given, str) else given:
        name, _, type_ = text.rpartition("=")
        if not name:
            raise RudsqlError(f"--type takes COLUMN=TYPE, such as zip=VARCHAR, not {text!r}.")
        types[name] = type_
    return types
