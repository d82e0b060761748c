"""Columns and tables, described apart from any engine."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple, Self

from rudsql.errors import RudsqlError, unknown


class Sql(str):
    """SQL text that a `Dialect` made from templates and syntax trees, so it is safe to nest."""

    __slots__ = ()


class ExactTime(str):
    """A time that Python cannot hold, such as one with nanoseconds, as its engine writes it."""

    __slots__ = ()


class Kind(Enum):
    """What a column holds, as far as it decides which levels the column can have."""

    INTEGER = auto()
    DECIMAL = auto()
    SINGLE = auto()
    DOUBLE = auto()
    TEXT = auto()
    DATE = auto()
    TIMESTAMP = auto()
    ZONED = auto()
    OTHER = auto()  # comparable, with no built-in levels: booleans, times of day, UUIDs
    NESTED = auto()  # lists, structs, maps and blobs


FLOATS = frozenset({Kind.SINGLE, Kind.DOUBLE})
NUMBERS = FLOATS | {Kind.INTEGER, Kind.DECIMAL}
TIMES = frozenset({Kind.DATE, Kind.TIMESTAMP, Kind.ZONED})
ENDLESS = 2**31 - 1  # with its sign, the year, weekday and so on of an infinite date


class Flaw(NamedTuple):
    """Why counts on a column would be wrong. It stops only a run that uses the column."""

    message: str
    alters_values: bool = True  # so they cannot be handed back in rows either


class Column(NamedTuple):
    name: str
    kind: Kind
    type: str  # as its engine spells it
    flaw: Flaw | None = None
    has_twin: bool = False

    @property
    def holds_intervals(self) -> bool:
        """Also inside a list or struct."""
        return bool(re.search(r"(?i)\binterval($|[][,)])", self.type))

    def check(self) -> None:
        if self.flaw:
            raise RudsqlError(self.flaw.message)


def spelled(name: str, names: Collection[str]) -> str:
    """The one of `names` that `name` is in another case, or else `name`.

    >>> spelled("price", ["PRICE", "tax"]), spelled("id", ["Id", "ID"])
    ('PRICE', 'id')
    """
    if name in names:
        return name
    fitting = [each for each in names if _folded(each) == _folded(name)]
    return fitting[0] if len(fitting) == 1 else name


def column_named(name: str, columns: Mapping[str, Column], place: str = "") -> Column:
    """The column that a user means by `name`, in any case."""
    if (name := spelled(name, columns)) not in columns:
        raise unknown("column", name, columns, place)
    return columns[name]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def family(kind: Kind) -> frozenset[Kind]:
    """The kinds whose values can be compared with those of `kind`."""
    return NUMBERS if kind in NUMBERS else TIMES if kind in TIMES else frozenset({kind})


def plain_name(text: str) -> str:
    """For a table or a file."""
    return re.sub(r"\W+", "_", text).strip("_")


def twin(name: str) -> str:
    """The name of the hidden column that holds a column's cells as its file wrote them."""
    return f"{name} (as written, for rudsql)"


@dataclass(frozen=True, eq=False)
class Relation:
    """Something that can follow FROM."""

    sql: Sql
    standalone: Sql  # the same rows with no scratch table, for SQL that users run themselves
    columns: dict[str, Column]
    name: str = field(default="source", kw_only=True)  # of its table, or of the one that its file would be

    @property
    def short_name(self) -> str:
        """With no schema, and fit to begin another name."""
        return plain_name(self.name.rpartition(".")[2]) or "source"

    def only(self, columns: Iterable[Column]) -> Sql:
        """The same rows, for a statement that reads only these columns."""
        return self.sql

    @property
    def flaws(self) -> dict[str, Flaw]:
        return {name: column.flaw for name, column in self.columns.items() if column.flaw}

    def check(self, mentioned: Iterable[str]) -> None:
        """A flaw also stops the user's own SQL, if that reads the column."""
        names = {*map(str.casefold, mentioned)}
        for name, column in self.columns.items():
            if name.casefold() in names:
                column.check()

    def flawed(self, flaws: Mapping[str, Flaw]) -> Self:
        columns = {
            name: column._replace(flaw=flaws.get(name, column.flaw)) for name, column in self.columns.items()
        }
        return replace(self, columns=columns)
