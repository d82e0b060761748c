"""How numbers vary within the groups of a roll-up, and what a finer one gains on that."""

from collections.abc import Sequence
from typing import NamedTuple

from rudsql.cuboids import costs
from rudsql.cuboids.aggregates import Aggregate, Merge, names
from rudsql.cuboids.coded import CodedTable
from rudsql.cuboids.cube import Question
from rudsql.cuboids.plan import Cuboid
from rudsql.cuboids.regrouping import Regrouping
from rudsql.cuboids.rules import RuleCounts
from rudsql.engines.dialect import aliased, numbered
from rudsql.model.chance import Gain
from rudsql.model.columns import Sql
from rudsql.model.lattice import Genscheme

_FIGURES = (
    "SUM($known)",
    "SUM(CASE WHEN $lowest < $highest THEN GREATEST($squares - $total * $total / $known, 0) ELSE 0 END)",
    "MAX($highest - $lowest)",
)


class Spread(NamedTuple):
    values: int  # that are not NULL
    squared_error: float  # around each group's mean
    largest: float  # of the groups' ranges


def moments(value: Sql, number: int = 0) -> list[Aggregate]:
    """What a codebook must carry for each of its numbers."""
    suffix = number or ""
    return [
        Aggregate(Sql(f"known{suffix}"), Merge.COUNT, value, "CASE WHEN $x IS NULL THEN 0 ELSE 1 END"),
        Aggregate(Sql(f"total{suffix}"), Merge.SUM, value),
        Aggregate(Sql(f"squares{suffix}"), Merge.SUM, value, "$x * $x"),
        Aggregate(Sql(f"lowest{suffix}"), Merge.MIN, value),
        Aggregate(Sql(f"highest{suffix}"), Merge.MAX, value),
    ]


def _regrouping(table: CodedTable, tree: Cuboid, aggregates: Sequence[Aggregate]) -> Regrouping:
    # Arrays are sized for one count in each place. With all moments there, the largest would take 500 MB.
    if bits := costs.array_bits(table.engine.capabilities, table.size):
        table.engine.count_in_arrays(bits - len(aggregates).bit_length())
    return Regrouping(table, tree, aggregates)


class _Spreads(Question[int]):
    def __init__(self, numbers: int) -> None:
        self._moments = [moments(Sql(), number) for number in range(numbers)]

    def cuboid(self, request: int) -> int:
        return request

    def statement(self, table: CodedTable, tree: Cuboid, requests: Sequence[int]) -> Sql:
        regrouping = _regrouping(table, tree, [each for own in self._moments for each in own])
        steps, dialect = regrouping.steps(dict(enumerate(requests))), regrouping.dialect
        holes = [dict(zip(names(moments(Sql())), names(own), strict=True)) for own in self._moments]
        figures = [dialect.sql(shape, **own) for own in holes for shape in _FIGURES]
        return dialect.sql(
            "rules/spread.sql",
            figures=aliased(figures, numbered("figure", len(figures))),
            cells=regrouping.cells(),
            steps=steps.table(),
        )


class _Split(NamedTuple):
    left: int
    parent: int


class _Gains(Question[_Split]):
    def __init__(self, number: int) -> None:
        self._moments = moments(Sql(), number)

    def cuboid(self, request: _Split) -> int:
        return request.left

    def statement(self, table: CodedTable, tree: Cuboid, requests: Sequence[_Split]) -> Sql:
        regrouping = _regrouping(table, tree, self._moments)
        steps = regrouping.steps(dict(enumerate(each.left for each in requests)))
        words = steps.masked("parent_mask", [each.parent for each in requests])
        parent = numbered("parent_key", len(words))
        return regrouping.dialect.sql(
            "rules/gain_of_number.sql",
            cells=regrouping.cells(),
            steps=steps.table(),
            parent=parent,
            parent_of_cell=aliased(words, parent),
            moments=aliased(names(self._moments), names(moments(Sql()))),
            known=self._moments[0].name,
        )


def spreads(
    counts: RuleCounts, genschemes: Sequence[Genscheme], numbers: int
) -> list[tuple[int, list[Spread]]]:
    """For each genscheme, its groups and the spread of each number."""
    masks, found = [counts.codebook.side(genscheme)[0] for genscheme in genschemes], {}
    for mask, [(groups, *figures)] in counts.cube.ask(_Spreads(numbers), masks):
        each = iter(float(figure or 0) for figure in figures)
        found[mask] = int(groups), [Spread(int(n), *rest) for n, *rest in zip(each, each, each, strict=True)]
    return [found[mask] for mask in masks]


def number_gains(counts: RuleCounts, pairs: Sequence[tuple[Genscheme, Genscheme]], number: int) -> list[Gain]:
    """Of each genscheme over a generalization of it."""
    splits = [_Split(*(counts.codebook.side(each)[0] for each in pair)) for pair in pairs]
    found = {
        split: Gain(*map(float, rows[0])) if rows else Gain(0, 0, 0)
        for split, rows in counts.cube.ask(_Gains(number), splits)
    }
    return [found[split] for split in splits]
