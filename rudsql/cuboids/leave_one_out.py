"""How well a rule guesses each row's target from the other rows of its class."""

from collections.abc import Sequence

from rudsql.cuboids.layout import Histogram
from rudsql.cuboids.rules import Candidate, RuleCounts
from rudsql.cuboids.steps import Steps
from rudsql.cuboids.sums import OfHistograms
from rudsql.engines.dialect import aliased
from rudsql.model.columns import Sql
from rudsql.model.measures import Score


class _Guesses(OfHistograms):
    def select(self, steps: Steps, requests: Sequence[Histogram]) -> Sql:
        return steps.sql(
            "rules/leave_one_out.sql",
            keys=steps.words.names,
            left=aliased(steps.masked("keep", [each.left for each in requests]), steps.words.names),
            is_covered=steps.has_none("cover", [each.left_flags | each.right_flags for each in requests]),
        )


def leave_one_out(counts: RuleCounts, candidates: Sequence[Candidate]) -> list[Score]:
    rows = counts.cube.one_row_each(_Guesses(), list(map(counts.histogram, candidates)))
    return [Score(int(row[0]), int(row[1]) / 2) if row else Score() for row in rows]
