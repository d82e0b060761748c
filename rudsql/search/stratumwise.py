"""RUDMINE: the stratumwise search along a spanning tree (RUD paper, 6.1)."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from math import ceil
from typing import Literal

from rudsql.errors import LimitReached
from rudsql.model.lattice import TOP, Genscheme
from rudsql.model.measures import MU_PLUS_DIGITS, WORTHWHILE_GAIN, Measures, pairs_among
from rudsql.search.closures import Closures
from rudsql.search.forecast import count_ahead
from rudsql.search.state import Found, Goal, SearchState

Keep = Literal["all", "minimal", "improving"]


@dataclass(frozen=True)
class Thresholds:
    min_confidence: Fraction = Fraction(0)
    min_mu_plus: Fraction = Fraction(0)
    max_attributes: int | None = None
    keep: Keep = "all"


def walk(
    state: SearchState,
    goals: Sequence[Goal],
    max_attributes: int | None,
    visit: Callable[[Goal, Found], bool],
) -> None:
    """Visits each candidate after all its generalizations, if `visit` returned true for each of them."""
    lattice = state.lattice
    by_target = {goal.target: goal for goal in goals}
    stratum, closures = state.count((TOP, target) for target in by_target), Closures(state)
    while stratum:
        extended: dict[Genscheme, list[Genscheme]] = {target: [] for target in by_target}
        for found in stratum:
            if visit(by_target[found.rhs], found):
                extended[found.rhs].append(found.lhs)
        if max_attributes is not None and any(
            lattice.attribute_count(lhs) == max_attributes and by_target[target].allowed & ~lattice.span(lhs)
            for target, genschemes in extended.items()
            for lhs in genschemes
        ):
            state.cut_by.add("max_attributes")
        stratum = closures.next_stratum(
            stratum,
            (
                (lhs, target)
                for target, genschemes in extended.items()
                for lhs in lattice.next_stratum(genschemes, by_target[target].allowed, max_attributes)
                if not state.refutes(by_target[target], lhs)
            ),
        )


@dataclass
class Rudmine:
    """Finds every genscheme that passes the thresholds."""

    state: SearchState
    thresholds: Thresholds
    passed: list[Found] = field(default_factory=list)
    best_miss: tuple[Found, str] | None = None  # with the setting that it failed
    _best_miss_rank: tuple[bool, float] = (False, -1.0)
    _best_above: dict[tuple[Genscheme, Genscheme], float] = field(default_factory=dict)

    def run(self, goals: Sequence[Goal]) -> None:
        thresholds = self.thresholds
        by_target = {goal.target: goal for goal in goals}
        # A sample cannot foresee what `keep` prunes. Under a timeout, whole strata must come first.
        if thresholds.keep == "all" and not self.state.counts.engine.options.timeout:
            with suppress(LimitReached):  # the search will meet it too, with what is known by then
                count_ahead(self.state, goals, thresholds.min_confidence, thresholds.max_attributes)

        @cache
        def least(target: Genscheme, rows: int) -> tuple[int, int]:
            """The pairs, and the agreeing pairs, that any rule needs in order to pass."""
            goal = by_target[target]
            return goal.min_pairs(rows), ceil(
                goal.min_support * thresholds.min_confidence * pairs_among(rows)
            )

        def visit(goal: Goal, found: Found) -> bool:
            measures = found.measures
            min_pairs, min_agreeing = least(goal.target, measures.rows)
            failed = "min_support" if measures.pairs < min_pairs else self._failed(measures)
            has_room = True
            if thresholds.keep == "improving":
                improves, has_room = self._improves(found)
                failed = failed or (None if improves else "keep")
            if failed:
                self._note_miss(found, failed)
            else:
                self.passed.append(found)
                has_room &= thresholds.keep != "minimal"
            return has_room and measures.pairs_bound >= min_pairs and measures.agreeing_bound >= min_agreeing

        walk(self.state, goals, thresholds.max_attributes, visit)

    def _failed(self, measures: Measures) -> str | None:
        if not measures.reaches_confidence(self.thresholds.min_confidence):
            return "min_confidence"
        if self.thresholds.min_mu_plus and measures.mu_plus < round(
            float(self.thresholds.min_mu_plus), MU_PLUS_DIGITS
        ):
            return "min_mu_plus"
        return None

    def _improves(self, found: Found) -> tuple[bool, bool]:
        """Whether a rule beats all its generalizations, and whether a specialization still could."""
        above = self.state.lattice.generalizations(found.lhs)
        to_beat = max((self._best_above[lhs, found.rhs] for lhs in above), default=-1.0)
        best = self._best_above[found.lhs, found.rhs] = max(to_beat, found.measures.mu_plus)
        return is_worthwhile(found.measures.mu_plus, to_beat), is_worthwhile(1.0, best)

    def _note_miss(self, found: Found, failed: str) -> None:
        if failed == "min_support":
            self.state.cut_by.add(failed)
        if not self.passed and found.measures.pairs:
            score = found.measures.mu_plus if self.thresholds.min_mu_plus else found.measures.confidence
            if (rank := (failed != "min_support", score)) > self._best_miss_rank:
                self.best_miss, self._best_miss_rank = (found, failed), rank


def is_worthwhile(mu_plus: float, simpler: float) -> bool:
    return round(mu_plus - simpler, MU_PLUS_DIGITS) >= WORTHWHILE_GAIN
