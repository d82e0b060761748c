"""The result of `reduce`."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log
from typing import TYPE_CHECKING, Any, NamedTuple

from rudsql.errors import LimitReached, RudsqlError
from rudsql.model.measures import Rule
from rudsql.model.notation import flag
from rudsql.results.headings import CONFIDENCE, GROUPS, NO_ATTRIBUTE, Heading
from rudsql.results.result import Result, abridged
from rudsql.results.rules import rules_table
from rudsql.results.values import Shown, counted, share
from rudsql.results.views import Page, View

if TYPE_CHECKING:
    import pyarrow as pa

LIMITS = "--max-rmse, --min-confidence or --max-rows"
_SHOWN = 24  # roll-ups in a table for people
_SMALLER = Heading("smaller", "Rows of the source for each group")
_RMSE = Heading("RMSE", "The root of the mean squared distance of values from their group's mean")
_LOSS = Heading(
    "loss", "The mean over the targets of what is hidden, as a share of what the first roll-up hides"
)
_SPREAD = Heading("spread", "The widest range of values within a group")


class Hidden(NamedTuple):
    """What a roll-up hides of one target."""

    target: str
    confidence: float
    rmse: float | None  # of a number, around its group's mean
    spread: float | None  # the widest range of that number within a group

    def __str__(self) -> str:
        rmse = "" if self.rmse is None else f"RMSE {amount(self.rmse)} and "
        return f"{rmse}confidence {share(self.confidence)}"


class Reduction(Rule, frozen=True):
    """A roll-up, as the rule that it determines all the targets."""

    targets: tuple[Hidden, ...]
    loss: float  # what the front is by
    sql: str | None  # the query for the aggregate table, if this is the choice

    @property
    def reduction(self) -> float:
        return self.rows / self.groups

    @property
    def rmse(self) -> float | None:
        """Of the only target. Several have theirs in `targets`."""
        return self.targets[0].rmse if len(self.targets) == 1 else None

    @property
    def spread(self) -> float | None:
        return self.targets[0].spread if len(self.targets) == 1 else None

    def to_dict(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in ("reduction", "rmse", "spread", "loss", "sql")}
        targets = [_present(each._asdict()) for each in self.targets]
        return super().to_dict() | _present(fields) | {"targets": targets}


@dataclass(kw_only=True, repr=False)
class ReduceResult(Result):
    settings: dict[str, Any]
    front: list[Reduction]  # fewest groups first
    choice: Reduction | None
    tried: list[tuple[int, float]]  # each candidate's groups and loss
    numbers: dict[str, str]  # the column of each numeric target
    noise: list[str]  # attributes that were left out, as they tell no more than chance explains
    not_finite: int  # values of `numbers` that RMSE, spread and the aggregate table's figures leave out

    @property
    def has_several(self) -> bool:
        return len(self.settings["targets"]) > 1

    def records(self) -> list[dict[str, Any]]:
        return [each.to_dict() for each in self.front]

    def to_arrow(self) -> "pa.Table":
        import pyarrow as pa

        if not self.has_several:
            more = ["reduction", *(["rmse", "spread"] if self.numbers else [])]
            return rules_table(self.front, **dict.fromkeys(more, "double"))
        table = rules_table(self.front, reduction="double", loss="double")
        for place, target in enumerate(self.settings["targets"]):
            for name in ("confidence", "rmse", "spread") if target in self.numbers else ("confidence",):
                figures = [getattr(each.targets[place], name) for each in self.front]
                table = table.append_column(f"{name}({target})", pa.array(figures, pa.float64()))
        return table

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "settings": self.settings,
            "not_finite": self.not_finite,
            "noise": self.noise,
            "front": self.records(),
            "choice": self.choice and self.choice.to_dict(),
        }

    def render(self, format: str) -> bytes:
        """Also takes `sql`, for the choice's query alone."""
        if format != "sql":
            return super().render(format)
        if self.choice:
            return f"{self.choice.sql};\n".encode()
        if self.stopped:
            raise LimitReached(f"{self.stopped} There is no choice whose query could be saved.")
        raise RudsqlError(
            self.why_no_choice() if self._limits() else f"A query needs a choice: give {LIMITS}."
        )

    def views(self, most: int | None = _SHOWN) -> list[View]:
        """A front of over `most` roll-ups is thinned."""
        if not self.rows:
            return [View("Nothing to reduce: the table has no rows.")]
        shown = _thinned(self.front, most) if most else self.front
        notes = (
            [f"{len(self.front) - len(shown):,} more lie between these; --format and --output give them all."]
            if len(shown) < len(self.front)
            else []
        )
        if self.choice and self.choice not in shown:
            shown = sorted([*shown, self.choice], key=lambda each: each.groups)
        headers = ["", "roll-up", GROUPS, _SMALLER, *self._headers()]
        title = f"What rolling up {counted(self.rows, 'row')} hides of {self.settings['target']}"
        views = [View(title, headers, list(map(self._row, shown)), 2, [*notes, *self._notes()])]
        if choice := self.choice:
            title = (
                f"Choice: {side(choice)}, in {counted(choice.groups, 'row')}. This query builds the table:"
            )
            views.append(View(title, sql=f"{choice.sql};"))
        elif self._limits():
            views.append(View(self.why_no_choice()))
        return views

    def page(self) -> Page:
        from rudsql.results.report import charts

        figures = {"rows": f"{self.rows:,}", "roll-ups on the front": f"{len(self.front):,}"}
        if choice := self.choice:
            figures["rows in the choice"] = f"{choice.groups:,}"
            figures |= (
                {"its loss": share(choice.loss)}
                if self.has_several
                else {"its confidence": share(choice.confidence)}
            )
            figures |= {} if choice.rmse is None else {"its RMSE": amount(choice.rmse)}
        title = f"What rolling up hides of {self.settings['target']}"
        front, *verdict = self.views(most=None)
        if not self.front:
            return Page(title, figures, [front, *verdict])
        chosen = self.front.index(choice) if choice in self.front else None
        rows = [row[1:] for row in front.rows]  # a page has its own mark for the choice
        table = View("The front", front.headers[1:], rows, notes=front.notes, choice=chosen)
        loss = f"RMSE of {self._units()}" if self.numbers else "1 - confidence"
        loss = "mean loss" if self.has_several else loss
        points = [(each.groups, each.loss) for each in self.front]
        chart = charts.pareto(self.tried, points, list(map(side, self.front)), chosen, loss)
        return Page(title, figures, [chart, table, *verdict])

    def why_no_choice(self) -> str:
        if not self.front:
            return "No roll-up was measured."
        within = [each for each in self.front if each.groups <= (self.settings["max_rows"] or self.rows)]
        best = within[-1] if within else self.front[0]
        figures = [f"{each} for {each.target}" if self.has_several else str(each) for each in best.targets]
        return (
            f"No roll-up that was tried meets {' and '.join(self._limits())}. The nearest is {side(best)}, "
            f"with {'; '.join(figures) if within else counted(best.groups, 'row')}."
        )

    def _headers(self) -> list[str]:
        if self.has_several:
            return [_LOSS, *map(self._heading, self.settings["targets"])]
        return [CONFIDENCE, *([_RMSE, _SPREAD] if self.numbers else [])]

    def _heading(self, target: str) -> Heading:
        name = self.numbers.get(target, target)
        return Heading(name, f"The {'RMSE' if target in self.numbers else 'confidence'} of {name}")

    def _row(self, each: Reduction) -> list[str]:
        if self.has_several:
            figures = [
                share(own.confidence) if own.rmse is None else amount(own.rmse) for own in each.targets
            ]
        else:
            figures = [amount(figure) for figure in (each.rmse, each.spread) if figure is not None]
        return [
            "*" if each == self.choice else "",
            side(each),
            f"{each.groups:,}",
            Shown(f"{each.reduction:,.{0 if each.reduction >= 100 else 1}f}x", each.reduction),
            share(each.loss if self.has_several else each.confidence),
            *figures,
        ]

    def _limits(self) -> list[str]:
        return [
            f"{flag(name)} {target and f'{target}='}{value:.12g}"
            for name in ("max_rmse", "min_confidence", "max_rows")
            if (given := self.settings[name]) is not None
            for target, value in (given if isinstance(given, dict) else {"": given}).items()
        ]

    def _units(self) -> str:
        return ", ".join(self.numbers.values())

    def _notes(self) -> list[str]:
        notes = [f"{self.stopped} The front is incomplete."] if self.stopped else []
        if self.has_several:
            others = ", ".join(each for each in self.settings["targets"] if each not in self.numbers)
            shown = {"RMSE": self._units(), "confidence": others}
            figures = " and ".join(f"the {figure} of {names}" for figure, names in shown.items() if names)
            notes.append(f"Shown: {figures}. Loss is their mean share of what the first roll-up hides.")
        elif self.numbers:
            notes.append(f"RMSE and spread (the widest range in a group) are in units of {self._units()}.")
        if self.not_finite:
            notes.append(f"They leave out {counted(self.not_finite, 'NaN or infinite value')}.")
        if required := self.settings["require"]:
            notes.append(f"Each keeps or refines {', '.join(required)}.")
        if self.noise:
            beyond = " on top of that" if required else ""
            notes.append(f"Left out, as no better than chance{beyond}: {abridged(self.noise)}.")
        if not self._limits():
            notes.append(
                f"Pick one with {'--max-rmse, ' * bool(self.numbers)}--min-confidence or --max-rows."
            )
        tried = counted(self.stats.candidates, "roll-up")
        if self.settings["search"] == "guided":
            notes.append(f"Guided search of {tried}; --exhaustive tries all, and --columns narrows them.")
        return [*notes, *self.reading_notes()]


def _present(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def side(rule: Rule) -> str:
    return ", ".join(rule.lhs) or NO_ATTRIBUTE


def amount(value: float) -> Shown:
    """Three digits of a figure in the user's units.

    >>> [amount(value) for value in (0, 0.012345, 2.1, 17.79, 12345.6, 3e20)]
    ['0', '0.0123', '2.10', '17.8', '12,346', '3.00e+20']
    """
    return Shown(f"{value:,.0f}" if 99.95 <= value < 1e12 or not value else f"{value:#.3g}", value)


def _thinned(front: Sequence[Reduction], most: int) -> Sequence[Reduction]:
    """The best roll-up in each of `most` even steps of size, on a log scale."""
    if len(front) <= most:
        return front
    step = log(front[-1].groups) / (most - 1)
    return list({round(log(each.groups) / step): each for each in front}.values())
