"""Chooses levels for a column from what it holds."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import islice, takewhile
from math import floor, log10
from typing import NamedTuple

from rudsql.model.rollups import CALENDAR

_IDENTIFIERS = ("id", "key", "code", "zip", "zipcode", "postcode", "no", "nr", "number", "sku", "phone")
_FEW_NUMBERS = 12  # need no bins
_MANY_FRACTIONS = 32  # are too many to mean anything one by one
_FINEST_WIDTH = 0.2  # of a standard deviation, at most
_MIN_SHRINK = 0.9  # a calendar level must have fewer values than this share of a finer one's


class Choice(NamedTuple):
    levels: tuple[str, ...] = ()
    own_value: bool = True


def is_identifier(name: str, values: int, distinct: int, fractions: int, span: float) -> bool:
    """Whole numbers that are named like identifiers, or that number the rows.

    >>> [is_identifier(name, 500, 90, 0, 9000) for name in ("shop_id", "orderID", "Zip Code", "paid", "grid")]
    [True, True, True, False, False]
    """
    numbers_rows = distinct == values and span < 2 * values and "year" not in name.lower()
    return not fractions and (numbers_rows or is_named_as_identifier(name))


def is_named_as_identifier(name: str) -> bool:
    *_, last = ["", *re.findall("[A-Z]?[a-z]+|[A-Z]+", name)]
    return last.lower() in _IDENTIFIERS


def number_levels(distinct: int, fractions: int, span: float, deviation: float) -> Choice:
    """Up to three round widths, each a multiple of the last.

    >>> number_levels(distinct=173, fractions=9000, span=89.1, deviation=17.8)
    Choice(levels=('1', '5', '10'), own_value=False)
    """
    if distinct <= _FEW_NUMBERS or deviation < 1e-12 or deviation > 1e15:
        return Choice()
    own_value = not fractions or distinct <= _MANY_FRACTIONS
    widths = takewhile(lambda width: width <= span / 2, _round_widths(deviation * _FINEST_WIDTH))
    useful = (width for width in widths if fractions or width > 1)
    levels = tuple(f"{width:f}" for width in islice(useful, 2 if own_value else 3))
    return Choice(levels, own_value or not levels)


def calendar_levels(distinct: int, values: Mapping[str, int]) -> Choice:
    """The units that split the span and are coarser than what is there already, by their number of values."""
    finest_above: dict[str, int] = dict.fromkeys(CALENDAR, distinct)
    chosen = []
    for unit, parents in CALENDAR.items():
        if is_useful := 1 < values[unit] <= _MIN_SHRINK * finest_above[unit]:
            chosen.append(unit)
        for parent in parents:
            finest_above[parent] = values[unit] if is_useful else finest_above[unit]
    return Choice(tuple(chosen))


def _round_widths(at_most: float) -> Iterator[Decimal]:
    """1, 5, 10, 50, ..., from the largest one that is `at_most` or less."""
    power = Decimal(10) ** floor(log10(at_most))
    if 5 * power > at_most:
        yield power
    while True:
        yield (5 * power).normalize()
        power = (10 * power).normalize()
        yield power
