"""What a left side gains over a coarser one, group by group of the coarser."""

from collections.abc import Sequence
from typing import NamedTuple

from rudsql.cuboids.cube import Question
from rudsql.cuboids.neighbours import positions, with_windows
from rudsql.cuboids.rules import Candidate, RuleCounts
from rudsql.cuboids.steps import Steps
from rudsql.engines.dialect import aliased, all_of, numbered
from rudsql.model.chance import Gain
from rudsql.model.columns import Sql
from rudsql.model.lattice import Genscheme


class _Split(NamedTuple):
    parent: int
    left: int
    right: int
    flags: int  # that leave a row out


class _Gains(Question[_Split]):
    def cuboid(self, request: _Split) -> int:
        return request.left | request.right

    def select(self, steps: Steps, requests: Sequence[_Split]) -> Sql:
        holes = {}
        for side in ("parent", "left", "right"):
            holes[side] = numbered(f"{side}_key", len(steps.words.names))
            words = steps.masked(f"{side}_mask", [getattr(each, side) for each in requests])
            holes[f"{side}_of_cell"] = aliased(words, holes[side])
        near = steps.words.layout.neighbours_in(requests[0].right)  # a target with a width is the only one

        def windows(cells: str, side: str) -> Sql:
            return with_windows(steps.dialect, Sql(cells), holes[side]) if near else Sql(cells)

        return steps.sql(
            "rules/gain.sql",
            is_covered=steps.has_none("cover", [each.flags for each in requests]),
            same_parent=all_of(Sql(f"whole.{name} = split.{name}") for name in holes["parent"]),
            fine=windows("histograms", "left"),
            coarse=windows("coarser", "parent"),
            window=Sql("n_window" if near else "n_gh"),
            **positions(steps, near),
            **holes,
        )


def gains(counts: RuleCounts, pairs: Sequence[tuple[Candidate, Genscheme]]) -> list[Gain]:
    """Of each candidate over a generalization of its left side."""
    splits = []
    for candidate, parent in pairs:
        left, left_flags, right, right_flags, _ = counts.histogram(candidate)
        parent_mask = counts.side(parent)[0]
        splits.append(_Split(parent_mask, left, right, left_flags | right_flags))
    return [Gain(*map(float, row)) for row in counts.cube.one_row_each(_Gains(), splits)]
