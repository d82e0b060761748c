"""Constraints on a cell: comparisons of arithmetic on its tallies, worked out in exact fractions."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal, NamedTuple, TypeAlias

from rudsql.errors import RudsqlError
from rudsql.model.columns import Sql

Function = Literal["count", "distinct", "sum", "min", "max"]
Trend = Literal["antimonotone", "monotone", "neither"]
Number: TypeAlias = int | Fraction | float  # a float is NaN or an infinity
Totals: TypeAlias = tuple[Any, ...]  # a cell's value of each tally, as the engine gave it

_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda x, y: x / y if isinstance(x, float) else Fraction(x) / y,
}
_ON_MOMENTS = {("+", True, False), ("+", False, True), ("-", True, False), ("-", True, True)}
_COMPARISONS = {">=": operator.ge, ">": operator.gt, "<>": operator.ne}


class Tally(NamedTuple):
    """An aggregate that the engine works out for each cell. A filter is a CASE in its argument."""

    function: Function
    argument: Sql | None = None


ROWS = Tally("count")  # always the first tally


class Profile(NamedTuple):
    """What the whole table says about a tally."""

    total: Any
    slope: int | None  # as a cell loses rows it can only fall (-1) or rise (1), or it may do either
    is_whole: bool = True
    scale: int = 1  # the engine's figure is so many times the true one
    is_time: bool = False


_REAL = Profile(None, None, is_whole=False)


class Moment(Fraction):
    """A date or a time of the clock, as a number of days."""

    @staticmethod
    def of(value: date) -> "Moment":
        elapsed = (value if isinstance(value, datetime) else datetime.combine(value, time())) - datetime.min
        return Moment(elapsed // timedelta.resolution, timedelta(days=1) // timedelta.resolution)


@dataclass(frozen=True)
class Tallied:
    position: int
    of_table: bool = False  # over all rows rather than the cell's


@dataclass(frozen=True)
class Operation:
    symbol: str
    left: "Term"
    right: "Term"


Term: TypeAlias = Fraction | Tallied | Operation


class Linear(NamedTuple):
    """A constant plus a multiple of each of some tallies."""

    constant: Fraction
    factors: dict[int, Fraction]

    def plus(self, other: "Linear") -> "Linear":
        positions = self.factors | other.factors
        factors = {at: self.factors.get(at, Fraction(0)) + other.factors.get(at, 0) for at in positions}
        return Linear(self.constant + other.constant, factors)

    def times(self, factor: Fraction) -> "Linear":
        return Linear(self.constant * factor, {at: each * factor for at, each in self.factors.items()})


class Constraint(NamedTuple):
    """`greater >= lesser`, or the like. BETWEEN and `=` make two of these."""

    text: str
    greater: Term
    comparison: str
    lesser: Term
    known_trend: Trend | None = None  # where its terms alone do not show it

    def holds(self, totals: Totals, profiles: Sequence[Profile]) -> bool:
        left, right = (value_of(side, totals, profiles) for side in (self.greater, self.lesser))
        if left is None or right is None:
            return False
        return bool(_COMPARISONS[self.comparison](in_order(left), in_order(right)))

    def check_types(self, profiles: Sequence[Profile]) -> None:
        if is_moment(self.greater, profiles) != is_moment(self.lesser, profiles):
            raise RudsqlError(
                f"{self.text} compares a date or time with a number. Write a date as '2024-03-31'."
            )

    def margin(self, profiles: Sequence[Profile]) -> Linear | None:
        """By how much the greater side leads, if that is linear in the tallies."""
        return _linear(Operation("-", self.greater, self.lesser), profiles)

    def trend(self, profiles: Sequence[Profile]) -> Trend:
        """Antimonotone if a cell that fails has no specialization that passes (Definition 3.1)."""
        if self.known_trend:
            return self.known_trend
        if self.comparison == "<>" or (margin := self.margin(profiles)) is None:
            return "neither"
        slopes = {
            (slope := profiles[position].slope) and (slope if factor > 0 else -slope)
            for position, factor in margin.factors.items()
            if factor
        }
        return "antimonotone" if slopes <= {-1} else "monotone" if slopes == {1} else "neither"


def value_of(term: Term, totals: Totals, profiles: Sequence[Profile]) -> Number | None:
    """None for the extreme of no values, and for a division by zero."""
    match term:
        case Tallied(position, of_table):
            profile = profiles[position]
            return _exact(profile.total if of_table else totals[position], profile)
        case Operation(symbol, left, right):
            x, y = value_of(left, totals, profiles), value_of(right, totals, profiles)
            if x is None or y is None or (symbol == "/" and not y):
                return None
            if isinstance(x, float) or isinstance(y, float):
                x, y = as_float(x), as_float(y)
                return _exact(_ARITHMETIC[symbol](x, y), _REAL) if y or symbol != "/" else None
            return _ARITHMETIC[symbol](x, y)  # type: ignore[no-any-return]
    return term


def is_moment(term: Term, profiles: Sequence[Profile]) -> bool:
    """Whether it is a date or time rather than a number. Two of those differ by a number of days."""
    match term:
        case Tallied(position):
            return profiles[position].is_time
        case Operation(symbol, left, right):
            x, y = is_moment(left, profiles), is_moment(right, profiles)
            if (x or y) and (symbol, x, y) not in _ON_MOMENTS:
                raise RudsqlError("Dates and times can only be subtracted, or moved by a number of days.")
            return x != y
    return isinstance(term, Moment)


def in_order(number: Number) -> tuple[bool, Number]:
    """A sort key under which NaN is the greatest number and equals itself, as in SQL."""
    return (True, 0) if number != number else (False, number)


def as_float(number: Number) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def _exact(figure: Any, profile: Profile) -> Number | None:
    """A float counts as the decimal that it is written as."""
    if figure is None or profile.is_whole:
        return None if figure is None else int(figure)
    if profile.is_time:
        return Moment.of(figure)
    written = Decimal(str(figure))
    return Fraction(written) / profile.scale if written.is_finite() else float(written)


def _linear(term: Term, profiles: Sequence[Profile]) -> Linear | None:
    match term:
        case Tallied(position, of_table=True):
            return Linear(Fraction(profiles[position].total), {})
        case Tallied(position):
            return Linear(Fraction(0), {position: Fraction(1, profiles[position].scale)})
        case Operation(symbol, left, right):
            x, y = _linear(left, profiles), _linear(right, profiles)
            if x is None or y is None:
                return None
            if symbol in "+-":
                return x.plus(y if symbol == "+" else y.times(Fraction(-1)))
            if symbol == "*" and not (x.factors and y.factors):
                return y.times(x.constant) if y.factors else x.times(y.constant)
            return x.times(1 / y.constant) if symbol == "/" and y.constant and not y.factors else None
    return Linear(term, {})
