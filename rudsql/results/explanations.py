"""The result of `explain`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from itertools import accumulate
from math import floor, log10
from typing import TYPE_CHECKING, Any

from msgspec import Struct, structs

from rudsql.model.changes import Part, Sides, parts_of_ratio, parts_of_total
from rudsql.model.levels import Level
from rudsql.results.headings import Heading
from rudsql.results.result import Result, abridged
from rudsql.results.values import Shown, counted, level_value, plain, shown, unambiguous
from rudsql.results.views import Chart, Page, View

if TYPE_CHECKING:
    import pyarrow as pa

_MEANINGS = {
    "before": "The metric on the segment's own rows, before",
    "after": "The metric on the segment's own rows, after",
    "contribution": "Its part of the whole change",
    "rate": "The part of that from its own value",
    "mix": "The part of that from its weight",
    "rows_before": "Less those of the segments above it",
    "rows_after": "Less those of the segments above it",
}
_PARTS = Part._fields


class Segment(Struct, frozen=True):
    """The rows of a cell that no earlier segment has. A ratio is None on a side where it has no rows."""

    cell: dict[str, Any]
    before: float | None
    after: float | None
    contribution: float
    rate: float | None  # only a ratio has these two
    mix: float | None
    rows_before: int
    rows_after: int

    def to_dict(self) -> dict[str, Any]:
        return {name: plain(value) for name, value in structs.asdict(self).items()}


def shared_out(
    whole: Sides, found: Sequence[tuple[dict[Level, Any], Sides]], *, is_ratio: bool
) -> list[Segment]:
    """The segments, then the rest, then the whole."""

    def segment(cell: dict[Level, Any], sides: Sides, part: Part) -> Segment:
        before, after = (side.ratio if is_ratio else _whole_if(side.y) for side in sides)
        values = {level.label: level_value(level, value) for level, value in cell.items()}
        part = part if is_ratio else Part(_whole_if(part.contribution))
        return Segment(values, before, after, *part, int(sides.before.rows), int(sides.after.rows))

    rest, parts = whole, parts_of_ratio if is_ratio else parts_of_total
    for _, sides in found:
        rest = rest.minus(sides)
    listed = zip([*found, ({}, rest)], parts(whole, [sides for _, sides in found]), strict=True)
    return [*(segment(*each, part) for each, part in listed), segment({}, whole, *parts(whole, []))]


@dataclass(kw_only=True, repr=False)
class Explanation(Result):
    settings: dict[str, Any]
    segments: list[Segment]
    remainder: Segment  # the rows of no segment
    total: Segment  # all rows
    levels: list[Level]
    left_out: list[str]

    @property
    def before(self) -> float:
        return self.total.before or 0

    @property
    def after(self) -> float:
        return self.total.after or 0

    @property
    def change(self) -> float:
        return self.total.contribution

    @property
    def rest(self) -> float:
        """The part of `change` that no segment has."""
        return self.remainder.contribution

    def to_dict(self) -> dict[str, Any]:
        names = ("before", "after", "change", "rest", "settings", "left_out")
        return (
            super().to_dict() | {name: getattr(self, name) for name in names} | {"segments": self.records()}
        )

    def records(self) -> list[dict[str, Any]]:
        return [each.to_dict() for each in self.segments]

    def to_arrow(self) -> "pa.Table":
        import pyarrow as pa

        columns = {"segment": pa.array(map(self._name, self.segments), pa.string())}
        for name in _MEANINGS:
            values = [getattr(each, name) for each in self.segments]
            is_count = name.startswith("rows")
            columns[name] = (
                pa.array(values, pa.int64())
                if is_count
                else pa.array([each if each is None else float(each) for each in values], pa.float64())
            )
        return pa.table(columns)

    def views(self) -> list[View]:
        return [self._view(self._title(), list(_MEANINGS)[:-2])]

    def page(self) -> Page:
        figures = {name: self._figure(name, getattr(self, name)) for name in ("before", "after", "change")}
        view = self._view(counted(len(self.segments), "segment"), list(_MEANINGS))
        title = f"Why {self.settings['metric']} changed"
        return Page(
            title,
            {**figures, "rows": f"{self.rows:,}"},
            [self._waterfall(), view] if self.segments else [view],
        )

    def _figure(self, name: str, value: float | None) -> Shown:
        """Values line up with one another, and so do parts of the change."""
        if value is None or name.startswith("rows"):
            return Shown("-" if value is None else f"{value:,}", value)
        alike, sign = [self.before, self.after], ""
        if name in ("change", *_PARTS):
            alike, sign = [self.change, *(each.contribution for each in self.segments)], "+" if value else ""
        return Shown(f"{value:{sign}z,.{_decimals(alike)}f}", value)

    def _title(self) -> str:
        before, after, change = (
            self._figure(name, getattr(self, name)) for name in ("before", "after", "change")
        )
        return f"{self.settings['metric']} went from {before} to {after} ({change})"

    def _name(self, segment: Segment) -> str:
        levels = {level.label: level for level in self.levels}
        values = (f"{label}={shown(value, levels[label])}" for label, value in segment.cell.items())
        return ", ".join(values) or "the rest"

    def _view(self, title: str, names: Sequence[str]) -> View:
        names = [
            name
            for name in names
            if name not in _PARTS
            or getattr(self.segments[0] if self.segments else self.total, name) is not None
        ]
        rows = [
            [self._name(each), *(self._figure(name, getattr(each, name)) for name in names)]
            for each in ([*self.segments, self.remainder] if self.segments else [])
        ]
        headers = [Heading(name.replace("_", " "), _MEANINGS[name]) for name in names]
        return View(title, ["segment", *headers], rows, notes=self._notes())

    def _notes(self) -> list[str]:
        if self.stopped:
            notes = [f"{self.stopped} The result is incomplete."]
        elif not self.settings["dimensions"]:
            notes = ["No dimension is left to split the rows by. Name some with --dimensions."]
        elif len(self.segments) == self.settings["top"]:
            notes = ["There may be more segments: raise --top."]
        else:
            what = "the rest" if self.segments else "it"
            notes = [f"Chance, or a change that is the same everywhere, explains {what}."]
            notes[:0] = [] if self.segments else ["No segment stands out."]
        if self.left_out:
            notes.append(f"Left out, as the sides share too few values: {abridged(self.left_out)}.")
        sides = f"{counted(self.total.rows_before, 'row')} before and {self.total.rows_after:,} after"
        work = f"Compared {sides}, for up to {counted(self.settings['top'], 'segment')},"
        return [*notes, f"{work} in {self.stats.seconds:.1f} s.", *self.reading_notes()]

    def _waterfall(self) -> Chart:
        steps = [*self.segments, self.remainder]
        ends = list(accumulate((each.contribution for each in steps), initial=0.0))
        low, span = min(ends), max(ends) - min(ends) or 1

        def bar(name: str, start: float, step: float, colour: str) -> str:
            left, width = (min(start, start + step) - low) / span, abs(step) / span
            style = f"margin-left:{left:.1%};width:{width:.1%};background:var({colour})"
            return (
                f"<span>{escape(unambiguous(name))}</span>"
                f'<span class="step" style="{style}"></span>'
                f'<span class="amount">{self._figure("change", step)}</span>'
            )

        bars = [
            bar(self._name(each), start, each.contribution, "--blue" if each.contribution > 0 else "--orange")
            for each, start in zip(steps, ends, strict=False)
        ]
        markup = f'<div class="waterfall">{"".join(bars)}{bar("in all", 0, self.change, "--faint")}</div>'
        return Chart("How the change adds up", "Each bar starts where the one above it ends.", markup)


def _whole_if(number: float) -> float:
    return int(number) if number == int(number) and abs(number) < 2**53 else number


def _decimals(values: Iterable[float]) -> int:
    """Enough for four digits of the largest."""
    known = [abs(value) for value in values if value]
    return 0 if all(isinstance(each, int) for each in known) else max(0, 3 - floor(log10(max(known))))
