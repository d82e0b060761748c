"""How well a rule guesses each row's target from the other rows of its class."""

from collections.abc import Sequence

from rudsql.cuboids.rules import Candidate, RuleCounts
from rudsql.cuboids.steps import Steps
from rudsql.cuboids.sums import Histogram, OfHistograms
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
    histograms = list(map(counts.histogram, candidates))
    found = {
        histogram: Score(int(rows[0][0]), int(rows[0][1]) / 2) if rows else Score()
        for histogram, rows in counts.cube.ask(_Guesses(), histograms)
    }
    return [found[histogram] for histogram in histograms]
