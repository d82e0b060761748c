"""Columns and tables, described apart from any engine."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple


class Sql(str):
    """SQL text that a `Dialect` made from templates and syntax trees, so it is safe to nest."""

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


class Column(NamedTuple):
    name: str
    kind: Kind
    type: str  # as its engine spells it


@dataclass(frozen=True, eq=False)
class Relation:
    """Something that can follow FROM."""

    sql: Sql
    standalone: Sql  # the same rows with no scratch table, for SQL that users run themselves
    columns: dict[str, Column]
