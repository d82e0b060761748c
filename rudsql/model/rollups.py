"""The ways in which a level gets its values, and the built-in ones among them."""

import re
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from rudsql.errors import RudsqlError, unknown
from rudsql.model.columns import NUMBERS, TIMES, Column, Kind, Relation

# Each calendar unit, fine to coarse, with the units that it rolls up to directly.
CALENDAR: dict[str, tuple[str, ...]] = {
    "minute": ("hour",),
    "hour": ("3h", "hour_of_day"),
    "3h": ("6h",),
    "6h": ("day",),
    "day": ("week", "month", "weekday"),
    "week": (),
    "month": ("quarter", "month_of_year"),
    "quarter": ("year",),
    "year": (),
    "hour_of_day": (),
    "weekday": (),
    "month_of_year": (),
}
_WIDTH = re.compile(r"(?:[0-9]{1,18}(?:\.[0-9]{0,15})?|\.[0-9]{1,15})(?:[eE][-+]?(?:0?[0-9]|1[0-5]))?")
_PREFIX = re.compile(r"prefix_([1-9][0-9]{0,5})")


@dataclass(frozen=True)
class Stored:
    """A column of the source, as it is."""

    column: Column


@dataclass(frozen=True)
class Calendar:
    column: Column
    unit: str


@dataclass(frozen=True)
class Bin:
    column: Column
    width: Decimal


@dataclass(frozen=True)
class Sign:
    column: Column


@dataclass(frozen=True)
class Prefix:
    column: Column
    length: int


@dataclass(frozen=True)
class Defined:
    """The user's SQL over one column."""

    column: Column
    sql: str


@dataclass(frozen=True)
class Lookup:
    """A table with one row for each value of an attribute."""

    name: str
    relation: Relation
    key: Column
    by_text: bool = False  # ARX files hold every key as text


@dataclass(frozen=True)
class LookedUp:
    column: Column
    lookup: Lookup
    value: Column


BuiltIn = Calendar | Bin | Sign | Prefix
Rollup = Stored | BuiltIn | Defined | LookedUp


def built_in(column: Column, name: str, other_names: tuple[str, ...] = ()) -> tuple[str, BuiltIn]:
    """The built-in level `name` of a column, with the name in its usual spelling."""
    known: list[str] = []
    if column.kind in TIMES or column.kind is Kind.TEXT:  # text may hold ISO dates
        if name in CALENDAR:
            return name, Calendar(column, name)
        known += CALENDAR
    if column.kind is Kind.TEXT:
        if prefix := _PREFIX.fullmatch(name):
            return name, Prefix(column, int(prefix[1]))
        known.insert(0, "prefix_3")
    if column.kind in NUMBERS:
        if name == "sign":
            return name, Sign(column)
        if _WIDTH.fullmatch(name) and (width := Decimal(name).normalize()):
            return f"{width:f}", Bin(column, width)
        known += ["sign", "a width above 0, such as 10 or 0.5"]
    if _WIDTH.fullmatch(name) and column.kind not in NUMBERS:
        raise RudsqlError(f"{column.name}:{name} needs a number, but {column.name!r} is {column.type}.")
    raise unknown("level", name, [*other_names, *known], f"of {column.name!r} ({column.type})")


def rolls_up(fine: Rollup, coarse: Rollup) -> bool:
    """Whether `coarse` is a function of `fine` whatever the data, and not the same level."""
    if fine.column != coarse.column or fine == coarse:
        return False
    match fine, coarse:
        case Stored(), _:
            return True
        case Calendar(), Calendar():
            return _unit_rolls_up(fine.unit, coarse.unit)
        case Bin(), Bin():
            return (Fraction(coarse.width) / Fraction(fine.width)).denominator == 1
        case Prefix(), Prefix():
            return coarse.length < fine.length
    return False


def _unit_rolls_up(fine: str, coarse: str) -> bool:
    return any(parent == coarse or _unit_rolls_up(parent, coarse) for parent in CALENDAR[fine])
