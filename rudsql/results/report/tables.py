"""Readies a view for the page's script, which sorts by the ranks found here and never reads a figure."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from rich.cells import cell_len

from rudsql.results.values import Shown, plain, unambiguous
from rudsql.results.views import View

MAX_ROWS = 50_000  # of one table; more makes a page too large to open
ENDS = 100  # rows that a longer table keeps from each end of each column's order
_NUMBER = re.compile(r"([+-]?[\d,]*\.?\d+(?:e[+-]?\d+)?)[%x]?")
_DIGITS = re.compile(r"([0-9]+(?:\.[0-9]+)?)")
Key = tuple[int, Any]


class Row(NamedTuple):
    number: int  # in the view, from 0
    cells: Sequence[str]
    ranks: str  # one for each cell; empty for a cell with no value


def rows(view: View) -> list[Row]:
    columns = [_ranks(cells) for cells in zip(*view.rows, strict=True)]
    kept = {*range(min(len(view.rows), MAX_ROWS)), *([] if view.choice is None else [view.choice])}
    for ranks in columns if len(view.rows) > MAX_ROWS else ():
        ordered = sorted((rank, number) for number, rank in enumerate(ranks) if rank)
        kept |= {number for _, number in ordered[:ENDS] + ordered[-ENDS:]}
    return [
        Row(number, view.rows[number], ",".join(str(ranks[number] or "") for ranks in columns))
        for number in sorted(kept)
    ]


def widths(view: View) -> list[int]:
    """The characters that each column wants, so that it stays put from one page of rows to the next."""
    return [max(cell_len(unambiguous(cell)) for cell in cells) for cells in zip(*view.rows, strict=True)]


def _ranks(cells: Sequence[str]) -> list[int]:
    """From 1, and 0 for no value.

    >>> _ranks(["1,000", "-", "20"]), _ranks(["x:10", "x:0.1", "x:0.02"])
    ([2, 0, 1], [3, 2, 1])
    """
    keys = [_key(cell.value if isinstance(cell, Shown) else _read(cell)) for cell in cells]
    ranks: dict[Key | None, int] = {
        key: rank for rank, key in enumerate(sorted({key for key in keys if key}), 1)
    }
    return [ranks.get(key, 0) for key in keys]


def _read(text: str) -> Decimal | str | None:
    if found := _NUMBER.fullmatch(text):
        return Decimal(found[1].replace(",", ""))
    return None if text in ("", "-") else text


def _key(value: Any) -> Key | None:
    """Any two keys compare. Times go as ISO text, as those that Python cannot hold are text already."""
    match value:
        case None:
            return None
        case int() | float() | Decimal():
            return (0, value) if value == value else None
        case "-infinity":
            return 0, float(value)
        case timedelta():
            return 0, value.total_seconds()
        case datetime() if value.utcoffset():
            return _key(value.astimezone(UTC))
        case list() | tuple():
            return 2, tuple(_key(each) or (3, 0) for each in value)
    parts = _DIGITS.split(str(plain(value)).casefold())
    return 1, tuple(Decimal(part) if at % 2 else part for at, part in enumerate(parts))
