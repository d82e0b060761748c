"""What the report shows of each kind of result."""

from collections.abc import Sequence
from functools import singledispatch
from typing import NamedTuple

from rudsql.model.measures import Rule
from rudsql.model.notation import parse_level
from rudsql.output.borders import Borders
from rudsql.output.checks import CheckResult
from rudsql.output.report import charts
from rudsql.output.result import Result, View
from rudsql.output.rules import MineResult
from rudsql.output.uses.reductions import ReduceResult, amount
from rudsql.output.values import share

_ATTRIBUTES_SHOWN = 48  # for each target
_OWN = "own value"
_GLOSSARY = {
    "conf.": "Confidence: of the pairs of rows that agree on the left, the share that agree on the right too",
    "base": "Baseline: the confidence with nothing on the left",
    "mu+": "How much of the way from chance (0) to an exact rule (1) this one goes",
    "support": "The share of all pairs of rows that agree on the left",
    "groups": "How many different values the left side has",
    "cover": "The share of rows with no NULL on the left",
    "smaller": "Rows for each group",
    "RMSE": "The root of the mean squared distance of values from their group's mean",
    "spread": "The widest range of values within a group",
}


class Chart(NamedTuple):
    title: str
    caption: str
    svg: str


class Page(NamedTuple):
    title: str
    figures: dict[str, str]  # the headline ones, by label
    views: Sequence[View]
    chart: Chart | None = None
    levels: dict[str, dict[str, list[tuple[str, Rule]]]] = {}  # noqa: RUF012  target, attribute, level
    has_verdicts: bool = False  # whether the first table opens with pass or FAIL

    @property
    def glossary(self) -> dict[str, str]:
        return _GLOSSARY


@singledispatch
def page_of(result: Result) -> Page:
    first, *others = result.views()
    return Page(first.title, {"rows": f"{result.rows:,}"}, [first._replace(title=""), *others])


@page_of.register
def _(result: Borders) -> Page:
    lists = {"most general": result.general, "most specific": result.specific, "listed": result.cells}
    figures = {label: f"{len(cells):,}" for label, cells in lists.items() if cells is not None}
    title = f"Cells where {' and '.join(result.constraints)}"
    return Page(title, {"rows": f"{result.rows:,}", **figures}, result.views())


@page_of.register
def _(result: CheckResult) -> Page:
    failed = sum(not check.passed for check in result.checks)
    figures = {"rows": result.rows, "passed": len(result.checks) - failed, "failed": failed}
    first, *offenders = result.views()
    return Page(
        f"{failed:,} of {len(result.checks):,} rules failed" if failed else "Every rule passed",
        {label: f"{number:,}" for label, number in figures.items()},
        [first._replace(title="Rules"), *offenders],
        has_verdicts=True,
    )


@page_of.register
def _(result: MineResult) -> Page:
    target = ", ".join(result.settings["target"] or ())
    figures = {"rows": f"{result.rows:,}", "rules": f"{len(result.rules):,}"}
    baseline = next((rule.confidence for rule in result.alone if target and not rule.lhs), None)
    (view,), chart = result.views(), None
    if paired := [rule.confidence for rule in result.rules if rule.pairs]:
        figures["highest confidence"] = share(max(paired))
        caption = "Higher is more reliable, and further right applies to more pairs of rows."
        chart = Chart("Confidence against support", caption, charts.rules(result.rules, baseline))
    if baseline is not None:
        figures["baseline"] = share(baseline)
    if view.rows:
        rows = [[str(number), *row] for number, row in enumerate(view.rows, 1)]
        view = view._replace(title="Rules", headers=["#", *view.headers], rows=rows, text_columns=2)
    return Page(f"What determines {target or 'what'}", figures, [view], chart, _levels(result))


@page_of.register
def _(result: ReduceResult) -> Page:
    figures = {"rows": f"{result.rows:,}", "roll-ups on the front": f"{len(result.front):,}"}
    if choice := result.choice:
        figures |= {"rows in the choice": f"{choice.groups:,}", "its confidence": share(choice.confidence)}
        figures |= {} if choice.rmse is None else {"its RMSE": amount(choice.rmse)}
    views, chart = result.views(most=None), None
    if result.front:
        views[0] = views[0]._replace(title="The front")
        caption = "Each roll-up on the line hides less than every smaller one. Grey ones were tried too."
        chart = Chart("Rows kept against variation hidden", caption, charts.pareto(result))
    return Page(f"What rolling up hides of {result.settings['target']}", figures, views, chart)


def _levels(result: MineResult) -> dict[str, dict[str, list[tuple[str, Rule]]]]:
    """For each target, the attributes that tell most about it, each with its levels from fine to coarse."""
    by_target: dict[str, dict[str, list[tuple[str, Rule]]]] = {}
    for rule in sorted(result.alone, key=lambda rule: -rule.mu_plus):
        if rule.lhs and rule.pairs and rule.groups > 1:
            attribute, level = parse_level(rule.lhs[0], result.columns)
            attributes = by_target.setdefault(", ".join(rule.rhs), {})
            if attribute in attributes or len(attributes) < _ATTRIBUTES_SHOWN:
                attributes.setdefault(attribute, []).append((level or _OWN, rule))
    for attributes in by_target.values():
        for levels in attributes.values():
            levels.sort(key=lambda level: (-level[1].groups, level[0] != _OWN))
    return by_target
