"""How numbers vary within the groups of a roll-up, and what a finer one gains on that."""

from collections.abc import Sequence
from typing import NamedTuple

from rudsql.cuboids.aggregates import Aggregate, Merge, names
from rudsql.cuboids.cube import Question
from rudsql.cuboids.rules import RuleCounts
from rudsql.cuboids.steps import Steps
from rudsql.engines.dialect import aliased, numbered
from rudsql.model.chance import Gain
from rudsql.model.columns import Sql
from rudsql.model.lattice import Genscheme

_MOMENTS = [Sql(name) for name in ("known", "total", "squares", "lowest", "highest")]
_FIGURES = (
    "SUM($known)",
    "SUM(CASE WHEN $lowest < $highest THEN GREATEST($squares - $total * $total / $known, 0) ELSE 0 END)",
    "MAX($highest - $lowest)",
)


class Spread(NamedTuple):
    values: int  # that are not NULL
    squared_error: float  # around each group's mean
    largest: float  # of the groups' ranges


def moments(value: Sql, number: int) -> list[Aggregate]:
    """What a codebook must carry for each of its numbers."""
    return [
        Aggregate(Sql(f"known{number}"), Merge.COUNT, value, "CASE WHEN $x IS NULL THEN 0 ELSE 1 END"),
        Aggregate(Sql(f"total{number}"), Merge.SUM, value),
        Aggregate(Sql(f"squares{number}"), Merge.SUM, value, "$x * $x"),
        Aggregate(Sql(f"lowest{number}"), Merge.MIN, value),
        Aggregate(Sql(f"highest{number}"), Merge.MAX, value),
    ]


class _Spreads(Question[int]):
    def __init__(self, numbers: int) -> None:
        self._moments = [moments(Sql(), number) for number in range(numbers)]
        self.aggregates = [each for own in self._moments for each in own]

    def cuboid(self, request: int) -> int:
        return request

    def select(self, steps: Steps, requests: Sequence[int]) -> Sql:
        holes = [dict(zip(_MOMENTS, names(own), strict=True)) for own in self._moments]
        figures = [steps.dialect.sql(shape, **own) for own in holes for shape in _FIGURES]
        return steps.sql("rules/spread.sql", figures=aliased(figures, numbered("figure", len(figures))))


class _Split(NamedTuple):
    left: int
    parent: int


class _Gains(Question[_Split]):
    def __init__(self, number: int) -> None:
        self.aggregates = moments(Sql(), number)

    def cuboid(self, request: _Split) -> int:
        return request.left

    def select(self, steps: Steps, requests: Sequence[_Split]) -> Sql:
        words = steps.masked("parent_mask", [each.parent for each in requests])
        parent = numbered("parent_key", len(words))
        return steps.sql(
            "rules/gain_of_number.sql",
            parent=parent,
            parent_of_cell=aliased(words, parent),
            moments=aliased(names(self.aggregates), _MOMENTS),
            known=self.aggregates[0].name,
        )


def spreads(
    counts: RuleCounts, genschemes: Sequence[Genscheme], numbers: int
) -> list[tuple[int, list[Spread]]]:
    """For each genscheme, its groups and the spread of each number."""
    masks, found = [counts.side(genscheme)[0] for genscheme in genschemes], []
    for groups, *figures in counts.cube.one_row_each(_Spreads(numbers), masks):
        each = iter(float(figure or 0) for figure in figures)
        found.append(
            (int(groups), [Spread(int(n), *rest) for n, *rest in zip(each, each, each, strict=True)])
        )
    return found


def number_gains(counts: RuleCounts, pairs: Sequence[tuple[Genscheme, Genscheme]], number: int) -> list[Gain]:
    """Of each genscheme over a generalization of it."""
    splits = [_Split(*(counts.side(each)[0] for each in pair)) for pair in pairs]
    return [Gain(*map(float, row)) for row in counts.cube.one_row_each(_Gains(number), splits)]
