"""Finds the header among the first rows of a CSV file or a sheet."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from statistics import mode
from typing import NamedTuple

from rudsql.errors import RudsqlError
from rudsql.model.columns import Flaw
from rudsql.model.notation import unused_name
from rudsql.sources.files.calls import TEXT
from rudsql.sources.files.reading import Reading, typed_as
from rudsql.sources.files.survey import MISSING

TOP_ROWS = 200
Row = Sequence[str]
_VALUE = re.compile(rf"[-+(]?[.,]?\d[-+\d\s.,:/'()eETZ]*|(?i:{MISSING})")
_NOTE = re.compile("^# |:$")
_UNIT = re.compile(r"[(\[].*[)\]]|[-%$€£¥]|°[CF]?|([kcmµ]?[gmlsWV]h?|h|min|pcs|h?Pa|EUR|USD)(/\w{1,3})?")


class Header(NamedTuple):
    skip: int  # the rows above it
    start: int  # the first row of data
    names: list[str]
    unnamed: list[str]  # names that were made up for an empty cell
    flaws: dict[str, Flaw]

    def inferred(self, reading: Reading) -> dict[str, int]:
        return {"skip": self.skip * (reading.skip is None), "unit_rows": max(0, self.start - self.skip - 1)}


def is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell.strip()))


def find_header(file: str, top: Sequence[Row], reading: Reading) -> Header:
    """Titles and notes fill few cells. They are passed over, and so is a row of units below the names."""
    rows = {at: [cell.strip() for cell in row] for at, row in enumerate(top) if at >= (reading.skip or 0)}
    if not (rows := {at: row for at, row in rows.items() if any(row)}):
        raise RudsqlError(f"{file} has no header and no rows{' below --skip' * bool(reading.skip)}.")
    at = _place(rows, reading) if reading.skip is None else min(rows)
    if reading.no_header:
        names = [f"level_{n}" if reading.is_arx else f"column{n}" for n in range(len(rows[at]))]
        return Header(at, at, ["value" if reading.is_arx else names[0], *names[1:]], [], {})
    has_units = reading.skip is None and _are_units(
        rows.get(at + 1, ()), [rows[n] for n in rows if n > at + 1]
    )
    return Header(at, at + 1 + has_units, *_names(file, rows[at], reading))


def _place(rows: dict[int, list[str]], reading: Reading) -> int:
    usual = mode([len(row) for row in rows.values() if len(row) > 1] or [1])
    # The first column may be an index, which has no name.
    filled = {at: sum(map(bool, row[1:])) + any(row[:2]) for at, row in rows.items()}
    width = max(filled[at] for at in rows if len(rows[at]) == usual)
    if reading.no_header:
        return next(at for at in rows if len(rows[at]) > 1 or usual == 1)
    prose = [at for at, row in rows.items() if len(row) != usual and re.search("^#|: ", row[0])]
    first = next(at for at in rows if 2 * filled[at] > width and at not in prose)
    for at, below in pairwise(rows):
        is_full = filled[at] >= width and len(rows[at]) == len(rows[below])
        if is_full and not any(map(is_value, rows[at])) and any(map(is_value, rows[below])):
            # Names above values are the header, unless the table has begun further up.
            above = [n for n in rows if first <= n < at]
            are_notes = all(len(rows[n]) < len(rows[at]) or _NOTE.search(rows[n][0]) for n in above)
            are_groups = above == [first] and filled[first] < width
            return at if are_notes or are_groups or at == reading.hints.get("skip") else first
    return first


def _are_units(row: Row, below: Sequence[Row]) -> bool:
    """Two or more of them, each above numbers, and nothing else."""
    units = {place: cell for place, cell in enumerate(row) if cell}
    under = [cell for each in below for place, cell in enumerate(each) if cell and place in units]
    are_units = all(_UNIT.fullmatch(cell) and not is_value(cell) for cell in units.values())
    are_several = len(units) > 1 and {*units.values()} != {"-"}  # dashes alone may be a row of gaps
    return are_units and are_several and len(below) > 2 and all(map(is_value, under or [""]))


def _names(file: str, row: Row, reading: Reading) -> tuple[list[str], list[str], dict[str, Flaw]]:
    """Only the first column may lack a name, as an index does, and no two may share one."""
    written, names, doubts = [unicodedata.normalize("NFC", cell) for cell in row], list[str](), {}
    seen: dict[str, str] = {}
    for place, cell in enumerate(written):
        is_taken = not cell or cell.lower() in seen
        names.append(name := unused_name(cell or f"column{place}", [*written, *names]) if is_taken else cell)
        if cell and is_taken:
            other = seen[cell.lower()]
            doubts[other] = doubts[name] = f"two columns are named {other!r} and {cell!r}. Rename one"
        elif not cell and place and not reading.declared([name]):
            doubts[name] = f"column {place + 1} has values but no name. Accept it with {typed_as(name, TEXT)}"
        seen.setdefault(cell.lower(), cell)
    fix = "If the header is further down, pass over the lines above it with --skip N."
    flaws = {name: Flaw(f"In {file}, {doubt}\n{fix}", alters_values=False) for name, doubt in doubts.items()}
    return names, [name for name, cell in zip(names, written, strict=True) if not cell], flaws
