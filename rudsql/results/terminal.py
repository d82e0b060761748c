"""Lays views out as text that fits the terminal."""

import io
import shutil
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table

from rudsql.results.values import printable, unambiguous
from rudsql.results.views import View

MAX_ROWS = 1000  # more is for a file


def as_text(views: Sequence[View]) -> str:
    buffer = io.StringIO()
    width = shutil.get_terminal_size((80, 24)).columns
    console = Console(
        file=buffer,
        width=width,
        markup=False,
        emoji=False,
        highlight=False,
        color_system=None,
        force_jupyter=False,
    )
    for number, view in enumerate(views):
        if number:
            console.print()
        if view.title:
            console.print(printable(view.title))
        notes = list(view.notes)
        if view.rows:
            console.print()
            console.print(_table(view))
            if (hidden := len(view.rows) - MAX_ROWS) > 0:
                notes.insert(0, f"{hidden:,} more rows are not shown. --format and --output give them all.")
        if view.sql:
            buffer.write("\n" + "\n".join(map(printable, view.sql.splitlines())) + "\n")
        if notes and (view.rows or view.sql):
            console.print()
        for note in notes:
            console.print(printable(note))
    return "".join(line.rstrip() + "\n" for line in buffer.getvalue().splitlines())


def _table(view: View) -> Table:
    columns = [
        Column(unambiguous(header), overflow="fold")
        if number < view.text_columns
        else Column(unambiguous(header), justify="right", no_wrap=True)
        for number, header in enumerate(view.headers)
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for row in view.rows[:MAX_ROWS]:
        table.add_row(*map(unambiguous, row))
    return table
