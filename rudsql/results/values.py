"""Values of the user's data, as JSON and as text for people."""

import math
import re
from datetime import date, time
from decimal import Decimal
from typing import Any, Self

from rudsql.model.columns import ENDLESS, ExactTime
from rudsql.model.levels import Level
from rudsql.model.rollups import Calendar

_RESERVED = {"ALL", "NULL", "*"}
ESCAPE = re.compile(r"\\(?:[\\nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})")
# The wide space, and joiners where they shape a script or an emoji.
_PART_OF_WRITING = re.compile(r"\u3000|(?<=\S)[\u200c\u200d](?=[^\x00-\u058f])")


class Shown(str):
    """The text of a table's cell, which a page sorts by `value`. None sorts last.

    Plain text sorts as text, or as a number if it is one, such as 12,345.
    """

    value: Any

    def __new__(cls, text: str, value: Any = None) -> Self:
        cell = super().__new__(cls, text)
        cell.value = value
        return cell


def plain(value: Any) -> Any:
    """A value that JSON can hold. NaN and the infinities become text, to stay apart from null.

    >>> plain([Decimal("2.50"), float("nan"), date(2013, 1, 1)])
    [2.5, 'NaN', '2013-01-01']
    """
    match value:
        case ExactTime():
            return re.sub(r" (?=\d)", "T", value)
        case None | str() | int():
            return value
        case float():
            return value + 0.0 if math.isfinite(value) else str(Decimal(value))
        case Decimal() if value.is_finite():
            return (
                int(value)
                if value == int(value)
                else float(value)
                if Decimal(repr(float(value))) == value
                else str(value)
            )
        case date() | time():
            return value.isoformat()
        case list() | tuple():
            return [plain(item) for item in value]
        case dict():
            return {str(key): plain(item) for key, item in value.items()}
        case bytes():
            return value.hex()
    return str(value)


def level_value(level: Level, value: Any) -> Any:
    """A level's value as the user knows it: the number of a bin is whole, whatever type held it."""
    if isinstance(level.rollup, Calendar) and value in (ENDLESS, -ENDLESS):
        return "infinity" if value > 0 else "-infinity"
    return int(value) if level.bounds(value) and abs(value) < 2**63 else value


def shown(value: Any, level: Level | None = None) -> Shown:
    """A value for a table. Text is quoted where it could pass for something else.

    >>> print(*map(shown, [None, "NULL", "", "ALL", "a b", 2.5]))
    NULL 'NULL' '' 'ALL' a b 2.5
    """
    return Shown(_written(value, level), value)


def _written(value: Any, level: Level | None) -> str:
    if value is None:
        return "NULL"
    if level and (bounds := level.bounds(value)):
        return "[{:f}, {:f})".format(*(bound.normalize() + 0 for bound in bounds))
    if isinstance(value, str) and (
        value in _RESERVED or not value or value != value.strip() or value.startswith("'")
    ):
        return "'" + value.replace("'", "''") + "'"
    return str(level_value(level, value) if level else value)


def printable(text: str) -> str:
    r"""Text with what a terminal would obey, or a reader could not see, spelled out.

    >>> print(printable("\x1b[31mred"), printable("a\u200cb\u00a0c"))
    \x1b[31mred a\u200cb\xa0c
    """
    if text.isprintable():
        return text
    return "".join(
        char
        if char.isprintable() or _PART_OF_WRITING.match(text, at)
        else char.encode("unicode_escape").decode()
        for at, char in enumerate(text)
    )


def unambiguous(text: str) -> str:
    r"""`printable` for a cell, whose backslashes are doubled if one could pass for an escape.

    >>> print(*map(unambiguous, ["a\nb", r"a\nb", r"C:\data"]))
    a\nb a\\nb C:\data
    """
    is_doubtful = "\\" in text and ESCAPE.search(printable(text))
    return printable(text.replace("\\", "\\\\") if is_doubtful else text)


def share(value: float | None) -> Shown:
    """A share in few characters, never rounded to 0 or 1.

    >>> [share(value) for value in (0, 0.00008, 0.54336, 0.9997, 0.999999, 1, None)]
    ['0', '8.0e-5', '0.543', '0.9997', '>0.9999', '1', '-']
    """
    if value is None:
        text = "-"
    elif value in (0, 1):
        text = f"{value:.0f}"
    elif value < 0.001:
        text = f"{value:.1e}".replace("e-0", "e-")
    elif value < 0.9995:
        text = f"{value:.3f}"
    else:
        text = f"{value:.4f}" if value < 0.99995 else ">0.9999"
    return Shown(text, value)


def percent(value: float) -> Shown:
    return Shown(f"{math.floor(round(value * 100, 9))}%" if value >= 0.01 or not value else "<1%", value)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
