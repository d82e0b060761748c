"""The measures of candidate rules."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby
from typing import Self

from rudsql.cuboids.aggregates import Aggregate
from rudsql.cuboids.cube import Cube
from rudsql.cuboids.cut import Cut
from rudsql.cuboids.layout import Histogram
from rudsql.cuboids.preview import stop_if_dry
from rudsql.cuboids.rule_codebook import RuleCodebook
from rudsql.cuboids.sums import Sums
from rudsql.engines.base import Row
from rudsql.errors import table_changed
from rudsql.model.lattice import TOP, Genscheme, RollupLattice
from rudsql.model.measures import Measures
from rudsql.queries.table import Table

Candidate = tuple[Genscheme, Genscheme]  # a left and a right side
_NO_ROWS = (0, 0, 0, 0, 0, 0)
_ROWS_PER_CANDIDATE = 4  # at most: for the covered rows and the others, of its own sums and of its baseline


class RuleCounts:
    def __init__(self, codebook: RuleCodebook, cube: Cube, *, fragments: bool = False) -> None:
        self.codebook, self.lattice, self.engine = codebook, codebook.lattice, codebook.engine
        self.side = cache(codebook.side)
        self.cube, self.rows, self._question = cube, cube.rows, Sums(cube.rows, fragments=fragments)
        self._sums: dict[Histogram, list[Row]] = {}  # for the rows not covered, then for those covered
        self._rows_with_target: dict[int, int] = {0: cube.rows}
        self._bounds: dict[Candidate, Histogram] = {}

    @classmethod
    def of(
        cls,
        table: Table,
        lattice: RollupLattice,
        candidates: int,
        *,
        null_is_value: bool,
        later: int = 0,
        aggregates: Sequence[Aggregate] = (),
        min_pairs: int = 0,
        keep: Genscheme = 0,
        fragments: bool = False,
    ) -> Self:
        """For a search of so many `candidates` at most, after which up to `later` rows are fetched."""
        most_sums = _ROWS_PER_CANDIDATE * candidates
        stop_if_dry(table, lattice.levels, len(lattice.attributes), most_sums)
        codebook = RuleCodebook(
            table, lattice, aggregates, null_is_value=null_is_value, min_pairs=min_pairs, keep=keep
        )
        return cls(codebook, Cube(Cut(codebook, most_sums, later)), fragments=fragments)

    def histogram(self, candidate: Candidate) -> Histogram:
        return Histogram(*self.side(candidate[0]), *self.side(candidate[1]))

    def count(
        self, candidates: Sequence[Candidate], *, null_targets: bool = False, null_keys: bool = False
    ) -> list[Measures]:
        """`null_targets` makes NULL a value on the right side in any case, and `null_keys` on the left."""
        histograms = list(map(self.histogram, candidates))
        if null_targets:
            histograms = [each._replace(right_flags=0) for each in histograms]
        if null_keys:
            histograms = [each._replace(left_flags=0) for each in histograms]
        baselines = list(map(_baseline, histograms))
        self._ask({*histograms, *baselines})
        return list(map(self._measures, histograms, baselines))

    def alone(self, sides: Iterable[Genscheme]) -> dict[Genscheme, Measures]:
        """The measures of left sides with nothing on the right."""
        sides = list(sides)
        return dict(zip(sides, self.count([(each, TOP) for each in sides]), strict=True))

    def holding(self, rules: Sequence[tuple[Candidate, int, int]]) -> list[Measures]:
        """The measures of rules that hold, each from its pairs, and from its rows less its groups."""
        baselines = [_baseline(self.histogram(candidate)) for candidate, _, _ in rules]
        self._ask(baselines)
        found = []
        for (_, pairs, surplus), baseline in zip(rules, baselines, strict=True):
            (apart, *_), (rows, _, _, target_squares, _, _) = self._sums[baseline]
            alike = (target_squares - rows) // 2
            found.append(
                Measures(rows + apart, rows, rows - surplus, pairs, pairs, alike, rows, 0.0, pairs, pairs)
            )
        return found

    def prefetch(self, measured: Iterable[Candidate], bounded: Iterable[Candidate]) -> None:
        """Counts in one plan what `count` and `known_bound` will be asked."""
        histograms = set(map(self.histogram, measured))
        self._bounds = {candidate: _bound(self.histogram(candidate)) for candidate in bounded}
        self._ask({*histograms, *map(_baseline, histograms), *self._bounds.values()})

    def known_bound(self, candidate: Candidate) -> tuple[int, int] | None:
        """A candidate's `pairs_bound` and `rows`, if only they were counted."""
        if candidate not in self._bounds or not (sums := self._sums.get(self._bounds[candidate])):
            return None
        rows, _, squares, *_ = sums[1]
        return (squares - rows) // 2, rows

    def thinned(self, rows: int) -> "RuleCounts | None":
        """The counts of a sample of about so many rows, where that is much cheaper."""
        if self.rows < 3 * rows or not self.cube.table.engine.capabilities.is_embedded:
            return None
        return RuleCounts(self.codebook, Cube(self.cube.table.thinned(rows)))

    def _ask(self, histograms: Iterable[Histogram]) -> None:
        batches = [[each for each in histograms if each not in self._sums]]
        if self._question.fragments:  # each right side has fragments of its own
            by_right = groupby(sorted(batches[0], key=lambda each: each.right), lambda each: each.right)
            batches = [list(batch) for _, batch in by_right]
        for histogram, (rows, _) in (
            answer for batch in batches for answer in self.cube.ask(self._question, batch)
        ):
            sums: list[Row] = [_NO_ROWS, _NO_ROWS]
            for row in rows:
                sums[row[0]] = tuple(map(int, row[1:]))
            counted = sums[0][0] + sums[1][0]
            if self._rows_with_target.setdefault(histogram.right_flags, counted) != counted:
                raise table_changed()
            self._sums[histogram] = sums

    def _measures(self, histogram: Histogram, baseline: Histogram) -> Measures:
        apart, (rows, groups, squares, joint_squares, majority, impurity) = self._sums[histogram]
        baseline_rows, _, _, target_squares, _, _ = self._sums[baseline][1]
        if baseline_rows != rows or target_squares < joint_squares:
            raise table_changed()
        pairs, agreeing = (squares - rows) // 2, (joint_squares - rows) // 2
        return Measures(
            rows + apart[0],
            rows,
            groups,
            pairs,
            agreeing,
            (target_squares - rows) // 2,
            majority,
            impurity / self._question.scale,
            pairs + (apart[2] - apart[0]) // 2,
            agreeing + (apart[3] - apart[0]) // 2,
        )


def _baseline(histogram: Histogram) -> Histogram:
    """That of the target among the rows that a histogram covers."""
    _, left_flags, right, right_flags, _ = histogram
    return Histogram(left_flags, left_flags, right, right_flags)


def _bound(histogram: Histogram) -> Histogram:
    """That of the left side alone, with NULL as a value, among the rows with a target."""
    return Histogram(histogram.left, 0, histogram.right_flags, histogram.right_flags, is_bound=True)
