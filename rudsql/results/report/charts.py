"""The plots of rules and of a front. Places are percentages, so a plot fits any width, text unscaled."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import ceil, floor, log10
from typing import NamedTuple

from rudsql.model.measures import Rule
from rudsql.results.report.markup import rendered
from rudsql.results.values import share
from rudsql.results.views import Chart, Point

_ALL_NUMBERED, _BEST_NUMBERED = 50, 10  # so many rules all carry their number; of more, only the best do
_NAMED = 12  # roll-ups, where there is room
_MARGIN = 4  # percent, around the data


class Label(NamedTuple):
    row: int  # in the table below
    text: str
    kind: str  # a class of page.css


class Axes:
    """A logarithmic x and a linear y, around some points."""

    def __init__(self, points: Iterable[Point]) -> None:
        xs, ys = zip(*points, strict=True)
        left, right = log10(min(xs)), log10(max(xs))
        widening = max(0, 1 - (right - left)) / 2
        self._x = left, right = left - widening, right + widening
        self.x_ticks = [
            (
                self._across(x),
                f"{x:,.0f}" if x >= 1 else f"{x:g}" if x >= 0.001 else f"{x:.0e}".replace("e-0", "e-"),
            )
            for power in range(floor(left), ceil(right) + 1, ceil((right - left) / 5))
            for x in [digit * 10.0**power for digit in ((1, 2, 5) if right - left < 2 else (1,))]
            if 0 <= self._across(x) <= 100
        ]
        span = max(max(ys) - min(ys), max(ys) / 100) or 1
        unit = 10.0 ** floor(log10(span / 5))
        step = next(unit * digit for digit in (1, 2, 5, 10) if span / (unit * digit) <= 6)
        last = max(1, ceil(max(ys) / step - 0.1))  # the margin has room for a little more
        first = min(last - 1, floor(min(ys) / step))
        self._y = first * step, last * step
        self.y_ticks = [(self._down(n * step), f"{n * step:,.7g}") for n in range(first, last + 1)]

    def place(self, point: Point) -> Point:
        return self._across(point[0]), self._down(point[1])

    def dots(self, points: Iterable[Point]) -> str:
        """A path of strokes with no length, whose round ends stay round when it is stretched."""
        return "".join(dict.fromkeys("M{} {}h.001".format(*self.place(point)) for point in points))

    def line(self, *points: Point) -> str:
        return "M" + "L".join("{} {}".format(*self.place(point)) for point in points)

    def _across(self, x: float) -> float:
        return _percent(log10(x), *self._x)

    def _down(self, y: float) -> float:
        return _percent(y, *reversed(self._y))


def rules(listed: Sequence[Rule], baseline: float | None) -> Chart:
    """With no one `baseline`, each rule stands on its own."""
    points = {row: (rule.support, rule.confidence) for row, rule in enumerate(listed) if rule.pairs}
    numbered = list(points)[: _ALL_NUMBERED if len(points) <= _ALL_NUMBERED else _BEST_NUMBERED]
    caption = "Higher is more reliable, and further right applies to more pairs of rows."
    if baseline is None:
        bases = {row: (x, listed[row].baseline) for row, (x, _) in points.items()}
        axes = Axes([*points.values(), *bases.values()])
        stems = "".join(axes.line(points[row], bases[row]) for row in numbered)
        paths = [("stem", stems, ""), ("dots base", axes.dots(bases.values()), "its baseline")]
    else:
        axes, paths = Axes(points.values()), []
        if 0 <= (height := axes.place((1, baseline))[1]) <= 100:
            paths = [("baseline", f"M0 {height}H100", f"baseline {share(baseline)}")]
        elif height > 100:  # to take it in would squeeze the rules together
            caption += f" The baseline, {share(baseline)}, lies below this range."
    places = {row: axes.place(point) for row, point in points.items()}
    markup = rendered(
        "chart.html",
        axes=axes,
        titles=("support", "confidence"),
        paths=[*paths, ("dots" if len(points) <= 500 else "dots dense", axes.dots(points.values()), "rule")],
        labels=[Label(row, f"{row + 1}", "number") for row in numbered],
        places=places,
    )
    return Chart("Confidence against support", caption, markup, places)


def pareto(
    tried: Sequence[Point], front: Sequence[Point], names: Sequence[str], choice: int | None, loss: str
) -> Chart:
    """A point is a roll-up's rows and what it hides. `names` and `choice` go by the place in `front`."""
    axes = Axes([*tried, *front, (front[0][0], 0)])
    steps = [corner for (_, y), after in pairwise(front) for corner in ((after[0], y), after)]
    paths = [
        ("dots tried", axes.dots(tried), "tried"),
        ("front", axes.line(front[0], *steps), ""),
        ("dots", axes.dots(front), "front"),
    ]
    caption = "Each roll-up on the line hides less than every smaller one."
    by_gain = sorted(range(1, len(front)), key=lambda row: front[row][1] - front[row - 1][1])
    labels = [Label(row, names[row], "name") for row in by_gain[:_NAMED] if row != choice]
    if choice is not None:
        paths.append(("dots chosen", axes.dots([front[choice]]), ""))
        labels.insert(0, Label(choice, "choice", "chosen"))
        caption += f" The choice is {names[choice]}."
    places = dict(enumerate(map(axes.place, front)))
    markup = rendered(
        "chart.html", axes=axes, titles=("rows kept", loss), paths=paths, labels=labels, places=places
    )
    return Chart("Rows kept against variation hidden", caption, markup, places)


def _percent(value: float, start: float, end: float) -> float:
    return round(_MARGIN + (100 - 2 * _MARGIN) * (value - start) / (end - start), 1)
