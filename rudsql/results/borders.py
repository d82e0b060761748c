"""The result of `borders`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rudsql.errors import RudsqlError, unknown
from rudsql.model.constraints import Trend
from rudsql.model.cube import ALL
from rudsql.model.documents import RuleSpec
from rudsql.model.levels import Level
from rudsql.model.notation import unused_name
from rudsql.model.options import FilePath
from rudsql.results import files
from rudsql.results.headings import Heading
from rudsql.results.result import Result, abridged
from rudsql.results.rules_file import Meaning, is_rules_file
from rudsql.results.solutions import Solution as Solution
from rudsql.results.values import Shown, counted, plain, shown
from rudsql.results.views import Page, View

if TYPE_CHECKING:
    import pyarrow as pa

_MAX_LEVEL_COLUMNS = 5  # a table of more names each cell's values in one column
_MAX_HEADING = 20
_EMPTY_TUPLE = "EMPTY"
_TRENDS = {"antimonotone": "Antimonotone", "monotone": "Monotone", "neither": "Neither, so no pruning"}
_COUNT = Heading("count", "The rows in the cell")
NO_RULES = "Only the cells of --holds can be saved as rules. Give --holds RULE, or another suffix."


class Conditional(NamedTuple):
    """The rule of `holds`, once for each most general cell."""

    rules: list[str]
    attributes: set[str]
    meaning: Meaning


@dataclass(kw_only=True, repr=False)
class Borders(Result):
    settings: dict[str, Any]
    constraints: dict[str, Trend]
    general: list[Solution]
    specific: list[Solution] | None  # None if the search was stopped
    cells: list[Solution] | None  # what `show` asked for
    levels: list[Level]
    measures: list[str]
    left_out: list[str]
    membership: Callable[[Mapping[str, Any] | None], bool]
    conditional: Conditional | None = None

    @property
    def convex(self) -> bool:
        """Whether every cell between the borders is sure to pass."""
        return "neither" not in self.constraints.values()

    def contains(self, cell: Mapping[str, Any] | None) -> bool:
        """Whether a cell is a solution, with no query. It is written like `Solution.cell`."""
        if not self.complete:
            raise RudsqlError(f"The borders are incomplete, so they cannot say. {self.stopped}")
        labels = [level.label for level in self.levels]
        for label in cell or ():
            if label not in labels:
                raise unknown("dimension", label, labels)
        return self.membership(cell and {label: value for label, value in cell.items() if value is not ALL})

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "convex": self.convex,
            "settings": self.settings,
            "constraints": self.constraints,
            "left_out": self.left_out,
            **{name: [each.to_dict() for each in solutions] for name, solutions in self._lists().items()},
        }

    def records(self) -> list[dict[str, Any]]:
        return [{"border": name} | solution.to_dict() for name, solution in self._main_list()]

    def to_arrow(self) -> "pa.Table":
        """A column for each level, in which ALL is null too: `levels` lists those that a cell binds."""
        return self._table(lambda level, cell: cell.get(level.label) if cell else None)

    def render(self, format: str) -> bytes:
        """CSV has no types, so it spells out ALL and NULL as the table does."""
        if format in ("csv", "tsv"):
            return files.table_bytes(self._table(_as_text), format)
        return super().render(format)

    def _write(self, path: FilePath) -> None:
        """Also takes `.yaml`, for a rules file that `check` reads."""
        if not is_rules_file(path):
            return super()._write(path)
        if not self.conditional:
            raise RudsqlError(NO_RULES)
        rules, attributes, meaning = self.conditional
        guards = [RuleSpec(rule, min_coverage=0) for rule in rules]  # a batch may have no row in a cell
        return files.write_text(meaning.with_guards(guards, attributes, self.stopped, Path(path)), path)

    def views(self) -> list[View]:
        if self.cells is not None:
            lists = {"closed cell" if self.settings["show"] == "closed" else "cell": self.cells}
        elif self.general == self.specific:
            lists = {"most general and most specific cell": self.general}
        else:
            lists = {f"most {name} cell": solutions for name, solutions in self._lists().items()}
        if any(lists.values()):
            views = [self._view(counted(len(each), noun), each) for noun, each in lists.items()]
        else:
            found = "passes" if self.complete else "was found to pass"
            views = [View(f"No cell {found} in {counted(self.rows, 'row')}.")]
        return [*views[:-1], views[-1]._replace(notes=self._notes())]

    def page(self) -> Page:
        lists = {"most general": self.general, "most specific": self.specific, "listed": self.cells}
        figures = {label: f"{len(cells):,}" for label, cells in lists.items() if cells is not None}
        title = f"Cells where {' and '.join(self.constraints)}"
        return Page(title, {"rows": f"{self.rows:,}", **figures}, self.views())

    def _lists(self) -> dict[str, list[Solution]]:
        lists = {"general": self.general, "specific": self.specific, "cells": self.cells}
        return {name: solutions for name, solutions in lists.items() if solutions is not None}

    def _main_list(self) -> list[tuple[str, Solution]]:
        lists = self._lists() if self.cells is None else {self.settings["show"]: self.cells}
        return [(name, solution) for name, solutions in lists.items() for solution in solutions]

    def _table(self, value: Callable[[Level, dict[str, Any] | None], Any]) -> "pa.Table":
        import pyarrow as pa

        listed = self._main_list()
        cells = [solution.cell for _, solution in listed]
        columns = {level.label: _array([value(level, cell) for cell in cells]) for level in self.levels}
        added = {
            "border": pa.array([name for name, _ in listed], pa.string()),
            "levels": pa.array(
                [None if cell is None else list(cell) for cell in cells], pa.list_(pa.string())
            ),
            "count": pa.array([solution.count for _, solution in listed], pa.int64()),
            **{name: _array([solution.values[name] for _, solution in listed]) for name in self._figures()},
        }
        for name, column in added.items():
            columns[unused_name(name, columns)] = column
        return pa.table(columns)

    def _figures(self) -> dict[str, str]:
        """The measures beside the count, each with a heading that leaves room for the cells."""
        names = [name for name in self.measures if name != "count(*)"]
        long = [name for name in names if len(name) > _MAX_HEADING]
        return {name: Heading(f"[{long.index(name) + 1}]", name) if name in long else name for name in names}

    def _view(self, title: str, solutions: list[Solution]) -> View:
        levels, figures = self.levels, self._figures()
        if len(levels) > _MAX_LEVEL_COLUMNS:
            used = {label for solution in solutions for label in solution.cell or ()}
            levels = [level for level in levels if level.label in used]
        is_grid = 0 < len(levels) <= _MAX_LEVEL_COLUMNS
        headers, write = ([level.label for level in levels], _in_columns) if is_grid else (["cell"], _in_line)
        rows = [
            [*write(levels, each.cell), f"{each.count:,}", *(_figure(each.values[name]) for name in figures)]
            for each in solutions
        ]
        return View(title, [*headers, _COUNT, *figures.values()], rows, text_columns=len(headers))

    def _notes(self) -> list[str]:
        notes = [f"{heading} {name}" for name, heading in self._figures().items() if heading != name]
        for trend, heading in _TRENDS.items():
            if texts := [text for text, each in self.constraints.items() if each == trend]:
                notes.append(f"{heading}: {'; '.join(texts)}.")
        if not self.convex:
            notes.append("Not convex: a cell between the borders may fail. --show all lists those that pass.")
        if self.left_out:
            notes.append(
                f"Left out: {abridged(self.left_out)} (lists, structs or blobs; --dimensions takes them in)."
            )
        if self.stopped:
            notes.append(f"{self.stopped} The result is incomplete.")
        work = f"{counted(self.stats.candidates, 'cell')} of {counted(self.rows, 'row')}"
        cost = f"Counted {work} in {self.stats.seconds:.1f} s."
        return [*notes, cost, *self.reading_notes()]


def _as_text(level: Level, cell: dict[str, Any] | None) -> str:
    if cell is None:
        return _EMPTY_TUPLE
    if level.label not in cell:
        return Shown("ALL")
    value = cell[level.label]
    return f"'{value}'" if isinstance(value, str) and value == _EMPTY_TUPLE else shown(value, level)


def _in_columns(levels: list[Level], cell: dict[str, Any] | None) -> list[str]:
    """A level that follows from a finer one is left blank."""
    bound = [level for level in levels if level.label in (cell or ())]
    return [
        "" if level not in bound and any(each.rolls_up_to(level) for each in bound) else _as_text(level, cell)
        for level in levels
    ]


def _in_line(levels: list[Level], cell: dict[str, Any] | None) -> list[str]:
    if not cell:
        return [_EMPTY_TUPLE if cell is None else "ALL"]
    return [", ".join(f"{level.label}={_as_text(level, cell)}" for level in levels if level.label in cell)]


def _figure(value: Any) -> str:
    if isinstance(value, float):
        return Shown(f"{value:,.2f}" if 100 <= abs(value) < 1e15 else f"{value:.5g}", value)
    return f"{value:,}" if isinstance(value, int) else shown(value)


def _array(values: list[Any]) -> "pa.Array":
    """Values in their own type, or as text where Arrow has none that holds them all."""
    import pyarrow as pa

    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):
        return pa.array([None if value is None else str(plain(value)) for value in values], pa.string())
