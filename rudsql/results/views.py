"""What a result shows to people, apart from where it is shown."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import NamedTuple

from rudsql.model.measures import Rule
from rudsql.results.values import unambiguous

_NOTEBOOK_ROWS = 100
Point = tuple[float, float]


class View(NamedTuple):
    """A table for people, with a line above it and notes below. A terminal and a notebook both show these."""

    title: str
    headers: Sequence[str] = ()  # a `Heading` has a meaning too
    rows: Sequence[Sequence[str]] = ()  # a `Shown` has a value to sort by too
    text_columns: int = 1  # those after them hold figures
    notes: Sequence[str] = ()
    sql: str = ""  # shown as it is, to be copied
    choice: int | None = None  # the row that a page marks, and opens at


class Chart(NamedTuple):
    """A drawing for a page. It takes its colours from the variables of `page.css`, and must fit a phone."""

    title: str
    caption: str
    markup: str  # SVG or HTML, in which the user's text is escaped already
    places: Mapping[int, Point] = {}  # of the rows of the next view, if it plots them


class Page(NamedTuple):
    title: str
    figures: dict[str, str]  # the headline ones, by label
    views: Sequence[View | Chart]  # in their order on the page
    levels: dict[str, dict[str, list[tuple[str, Rule]]]] = {}  # noqa: RUF012  target, attribute, level
    has_verdicts: bool = False  # whether the first table opens with pass or FAIL
    scope: Mapping[str, str] = {}  # what bears on the result beyond the options given


def as_html(view: View) -> str:
    """For a notebook."""

    def row(tag: str, cells: Sequence[str]) -> str:
        sides = ["left" if number < view.text_columns else "right" for number in range(len(cells))]
        return (
            "<tr>"
            + "".join(
                f'<{tag} style="text-align:{side}">{escape(unambiguous(cell))}</{tag}>'
                for side, cell in zip(sides, cells, strict=True)
            )
            + "</tr>"
        )

    table = row("th", view.headers) + "".join(row("td", cells) for cells in view.rows[:_NOTEBOOK_ROWS])
    hidden = len(view.rows) - _NOTEBOOK_ROWS
    notes = [f"{hidden:,} more rows are in to_arrow().", *view.notes] if hidden > 0 else view.notes
    return (
        f"<p><b>{escape(view.title)}</b></p>"
        + (f"<table>{table}</table>" if view.rows else "")
        + (f"<pre>{escape(view.sql)}</pre>" if view.sql else "")
        + "".join(f"<p>{escape(note)}</p>" for note in notes)
    )
