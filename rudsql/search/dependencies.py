"""The rules with one column on the right that hold, or nearly, in a table that nobody has described."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property

from rudsql.cuboids import costs
from rudsql.cuboids.pair_sample import PairSample
from rudsql.cuboids.rules import Candidate, RuleCounts
from rudsql.errors import too_many_candidates
from rudsql.model.chance import Gain
from rudsql.model.columns import NUMBERS, Column
from rudsql.model.lattice import Genscheme
from rudsql.model.measures import Measures
from rudsql.queries.profile import spans
from rudsql.search.state import MAX_CANDIDATES

_LEAST_MU_PLUS = 1 / 3  # under it, the few violations only show that the right side is nearly constant
_MANY_MISSES = 200  # pairs, of which one wrong row may be in dozens
_SAMPLE_SLACK = 2.5  # in a sampled group of two, a wrong value in either row is a violation


class Dependencies:
    """`columns` has each column's own value, and `levels` its roll-ups too."""

    def __init__(self, counts: RuleCounts, columns: Sequence[Genscheme]) -> None:
        self.counts, self.lattice, self.columns = counts, counts.lattice, columns
        self.levels = self.lattice.singles
        self.alone = counts.alone(self.levels)
        self.tried = len(self.levels)
        self.sample = counts.thinned(costs.sampled_rows(counts.rows))

    def column(self, level: Genscheme) -> Column:
        return self.lattice.levels_of(level)[0].rollup.column

    @cached_property
    def spans(self) -> dict[Column, int]:
        """Of the columns of dates or of whole numbers, which a file may well write as 1.0, 2.0, ..."""
        return spans(self.counts.codebook.table, list(map(self.column, self.columns)))

    def has_fractions(self, level: Genscheme) -> bool:
        return (column := self.column(level)).kind in NUMBERS and column not in self.spans

    def is_telling(self, level: Genscheme) -> bool:
        """Everything determines a constant, and a column of nearly unique values determines everything."""
        alone = self.alone[level]
        return alone.groups > 1 and 2 * alone.pairs >= alone.covered_rows

    def of_levels(
        self, levels: Iterable[Genscheme], share: float = 0, *, null_targets: bool = False
    ) -> dict[Candidate, Measures]:
        """From each of some levels to each other column."""
        alone, least_groups = self.alone, 1 if null_targets else 2
        candidates = [
            (level, column)
            for level in filter(self.is_telling, levels)
            for column in self.columns
            if not level & self.lattice.span(column)
            and alone[column].groups >= least_groups
            and self._has_room(alone[level], alone[column], share)
        ]
        return self.holding(candidates, share, null_targets=null_targets)

    def holding(
        self, candidates: Sequence[Candidate], share: float, *, null_targets: bool = False
    ) -> dict[Candidate, Measures]:
        """Those that at most a `share` of the rows violate. Samples refute most of the others."""
        self.tried += len(candidates)
        if self.tried > MAX_CANDIDATES:
            raise too_many_candidates(MAX_CANDIDATES)
        if candidates and self.counts.rows * len(candidates) > costs.UNPLANNED_CELLS:
            candidates = self._screened(candidates, share)
        if self.sample:
            found = zip(candidates, self.sample.count(candidates, null_targets=null_targets), strict=True)
            candidates = [candidate for candidate, measures in found if _may_hold(measures, share)]
        found = zip(candidates, self.counts.count(candidates, null_targets=null_targets), strict=True)
        return {
            candidate: measures
            for candidate, measures in found
            if measures.baseline < 1 and measures.g3 <= share and measures.mu_plus >= _LEAST_MU_PLUS
        }

    def beats_chance(self, measures: Measures) -> bool:
        return Gain.over_nothing(measures).is_earned(self.tried)

    def _screened(self, candidates: Sequence[Candidate], share: float) -> Sequence[Candidate]:
        """Less those that pairs of sampled rows refute, which takes no statement."""
        keys, codebook = self.counts.cube.table.sample, self.counts.codebook
        if len(keys) < 2:
            return candidates
        pairs = PairSample(keys, codebook.masks, costs.SCREENED_PAIRS)
        known = cache(lambda side: pairs.both_without(self.counts.side(side)[1]))
        agreeing = cache(lambda side: pairs.agreeing(side, known(side)))
        usual = cache(lambda rhs: 1 - agreeing(rhs).bit_count() / (known(rhs).bit_count() or 1))

        def may_hold(lhs: Genscheme, rhs: Genscheme) -> bool:
            tries = (agreeing(lhs) & known(rhs)).bit_count()
            misses = tries - (agreeing(lhs) & agreeing(rhs)).bit_count()
            is_like_chance = misses > _MANY_MISSES and misses > (1 - _LEAST_MU_PLUS / 3) * usual(rhs) * tries
            return not misses or (share > 0 and not (is_like_chance and misses > 4 * share * tries))

        return [candidate for candidate in candidates if may_hold(*candidate)]

    def _has_room(self, left: Measures, right: Measures, share: float) -> bool:
        """Each value on the right needs a group of its own, a violation, or a row that is not covered."""
        return right.groups <= left.groups + share * left.covered_rows + left.rows - left.covered_rows


def _may_hold(sampled: Measures, share: float) -> bool:
    trials, violating = sampled.covered_rows - sampled.groups, sampled.violating_rows
    if not share or violating <= 10:  # too few to estimate from
        return bool(share) or not violating
    return violating <= _SAMPLE_SLACK * share * trials + 10 and sampled.mu_plus >= _LEAST_MU_PLUS / 3
