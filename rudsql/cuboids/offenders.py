"""The groups that break a rule worst. They are picked as codes, and only those few are decoded."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from rudsql.cuboids.layout import Histogram, Neighbours
from rudsql.cuboids.neighbours import class_keys, histograms
from rudsql.cuboids.rules import RuleCounts
from rudsql.cuboids.steps import Steps
from rudsql.cuboids.sums import OfHistograms
from rudsql.engines.base import Row
from rudsql.engines.dialect import all_of
from rudsql.model.columns import Sql
from rudsql.model.kinds import RuleKind, Sides, counted_levels, kind_of
from rudsql.model.levels import Level, with_nesting
from rudsql.model.measures import Example, Offenders

Cell = tuple[int, Row]  # a key, and its row of `rules/offenders.sql`
_VALUES_SHOWN = 5  # of each group
_HELD = {RuleKind.KEY: "1", RuleKind.REFERENCE: "n_gh * has_target"}


class _Worst(OfHistograms):
    """For rules of one kind."""

    def __init__(self, kind: RuleKind, near: Neighbours | None, groups: int) -> None:
        self._held, self._groups = Sql(_HELD.get(kind, "n_window" if near else "n_gh")), groups
        self._counted = Sql("covered = 1" if kind is RuleKind.REFERENCE else "covered = 1 AND has_target = 1")

    def select(self, steps: Steps, requests: Sequence[Histogram]) -> Sql:
        keys, group = steps.words.names, class_keys(steps)
        return steps.dialect.sql(
            "rules/offenders.sql",
            cells=histograms(steps, requests),
            held=self._held,
            counted=self._counted,
            group=group[::-1],
            same_group=all_of(Sql(f"histograms.{name} = worst.{name}") for name in group),
            keys=keys,
            key_order=keys[::-1],
            groups=self._groups,
            values=_VALUES_SHOWN,
        )


def most_rows(rules: Sequence[Sides], groups: int) -> int:
    """A bound on the rows that `offenders` fetches."""
    levels = sum(1 + len(with_nesting([*lhs, *rhs])) for lhs, rhs in rules)
    return levels * max(groups, 1) * _VALUES_SHOWN


def offenders(counts: RuleCounts, rules: Sequence[Sides], shown: Sequence[int]) -> list[Offenders]:
    """For each broken rule, how many groups break it, and as many of the worst as `shown` has for it."""
    lattice, codebook = counts.lattice, counts.codebook
    found = _worst_cells(counts, rules, max([1, *shown]))
    cells = [[cell for cell in each if cell[1][0] <= most] for each, most in zip(found, shown, strict=True)]
    # The right side of a key or a reference has no value to show.
    rules = [(lhs, [] if kind_of(rhs) in _HELD else rhs) for lhs, rhs in rules]
    wanted: dict[Level, set[int]] = {}
    masks = {level: counts.side(lattice.genscheme([level]))[0] for level in lattice.levels}
    for (lhs, rhs), of_rule in zip(rules, cells, strict=True):
        for level in with_nesting([*lhs, *rhs]) if of_rule else ():
            wanted.setdefault(level, set()).update(key & masks[level] for key, _ in of_rule)
    values = {level: codebook.values(level, masks[level], keys) for level, keys in wanted.items()}

    def decoded(key: int, side: Sequence[Level]) -> dict[Level, Any]:
        return {level: values[level][key & masks[level]] for level in with_nesting(side)}

    results = []
    for (lhs, rhs), [(_, first), *_], of_rule in zip(rules, found, cells, strict=True):
        examples = []
        for _, alike in groupby(of_rule, key=lambda cell: cell[1][0]):
            (key, (_, _, _, rows_in_group, strays, *_)), *_ = of_group = list(alike)
            commonest = [(decoded(key, rhs), int(row[5])) for key, row in of_group if rhs]
            examples.append(Example(decoded(key, lhs), int(rows_in_group), int(strays), commonest))
        results.append(Offenders(int(first[2]), examples))
    return results


def _worst_cells(counts: RuleCounts, rules: Sequence[Sides], groups: int) -> list[list[Cell]]:
    genscheme, layout = counts.lattice.genscheme, counts.codebook.layout
    wanted = [counts.histogram((genscheme(lhs), genscheme(counted_levels(rhs)))) for lhs, rhs in rules]
    kinds = [kind_of(rhs) for _, rhs in rules]
    alike: dict[tuple[RuleKind, Neighbours | None], list[Histogram]] = {}
    for kind, histogram in zip(kinds, wanted, strict=True):
        alike.setdefault((kind, layout.neighbours_in(histogram.right)), []).append(histogram)
    found = {}
    for (kind, near), requests in alike.items():
        for histogram, (rows, words) in counts.cube.ask(_Worst(kind, near, groups), requests):
            rows.sort()
            found[kind, histogram] = list(zip(words.joined(rows, 6), rows, strict=True))
    return [found[each] for each in zip(kinds, wanted, strict=True)]
