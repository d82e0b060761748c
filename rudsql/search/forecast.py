"""Guesses from a sample which candidates a search will reach, so that scans are shared across strata."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice

from rudsql.cuboids import costs
from rudsql.cuboids.pair_sample import PairSample
from rudsql.cuboids.rules import RuleCounts
from rudsql.model.lattice import TOP, Genscheme
from rudsql.search.state import Goal, SearchState

_PAIRS_AT_THRESHOLD = 600  # for a relative error of 4%
_MAX_PAIRS = 500_000
_FEWEST_AT_THRESHOLD = 25
_MAX_CANDIDATES = 100_000


def count_ahead(
    state: SearchState, goals: Sequence[Goal], min_confidence: Fraction, max_attributes: int | None
) -> None:
    """A wrong guess costs time only: the search counts what is missing when it gets there."""
    counts, table = state.counts, state.counts.cube.table
    support = float(min((goal.min_support for goal in goals), default=0))
    least = costs.FORECAST_ROWS if table.engine.capabilities.is_embedded else 2 * costs.SAMPLE_ROWS
    if table.size < least or support * _MAX_PAIRS < _FEWEST_AT_THRESHOLD or len(table.sample) < 2:
        return
    sample = PairSample(
        table.sample, counts.codebook.masks, min(int(_PAIRS_AT_THRESHOLD / support), _MAX_PAIRS)
    )
    guesses = (
        ((lhs, goal.target), is_doomed)
        for goal in goals
        for lhs, is_doomed in _reached(counts, sample, goal, float(min_confidence), max_attributes)
    )
    reached = dict(islice(guesses, min(state.max_candidates, _MAX_CANDIDATES)))
    counts.prefetch(
        measured=[candidate for candidate, is_doomed in reached.items() if not is_doomed],
        bounded=[candidate for candidate, is_doomed in reached.items() if is_doomed],
    )


def _reached(
    counts: RuleCounts, sample: PairSample, goal: Goal, min_confidence: float, max_attributes: int | None
) -> Iterator[tuple[Genscheme, bool]]:
    """Each genscheme, and whether it is so far below the support threshold that a bound will do."""
    lattice, support = counts.lattice, float(goal.min_support)
    flags = counts.side(goal.target)[1]
    counted = sample.both_without(flags)
    on_target, total = sample.agreeing(goal.target, counted), counted.bit_count()

    def below(share: float, errors: float) -> float:
        return total * (share - errors * sample.error(share))

    doomed, extended, joint = below(support, 1.5), below(support, 0.7), below(support * min_confidence, 0.7)
    stratum: Iterator[Genscheme] = iter([TOP])
    while True:
        kept = []
        for lhs in stratum:
            agreeing = sample.agreeing(lhs, counted)
            pairs = agreeing.bit_count()
            yield lhs, pairs < doomed and lattice.attribute_count(lhs) > 1
            if pairs >= extended and (joint <= 0 or (agreeing & on_target).bit_count() >= joint):
                kept.append(lhs)
        if not kept:
            return
        stratum = lattice.next_stratum(kept, goal.allowed, max_attributes)
