"""What every planner of rules shares: its goals, and counting within the limits."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

from rudsql.cuboids import costs
from rudsql.cuboids.rules import Candidate, RuleCounts
from rudsql.errors import LimitReached, too_many_candidates
from rudsql.model.lattice import Genscheme
from rudsql.model.measures import Measures, pairs_among

MAX_CANDIDATES = 1_000_000
_BATCH = 50_000  # what a timeout can lose


class Goal(NamedTuple):
    """A right side, and what may stand on its left."""

    target: Genscheme
    allowed: Genscheme
    min_support: Fraction

    def min_pairs(self, rows: int) -> int:
        return -(-pairs_among(rows) * self.min_support.numerator // self.min_support.denominator)


class Found(NamedTuple):
    lhs: Genscheme
    rhs: Genscheme
    measures: Measures


class SearchState:
    """Counts candidates until a limit is met, and remembers what was cut."""

    def __init__(self, counts: RuleCounts, max_candidates: int = MAX_CANDIDATES) -> None:
        self.counts, self.lattice = counts, counts.lattice
        self.max_candidates = max_candidates
        self.counted = 0
        self.stopped: str | None = None  # why
        self.cut_by: set[str] = set()  # the settings that kept candidates out
        self.alone: list[Found] = []  # the candidates with one level on the left, or none
        self._single = {0, *self.lattice.singles}

    def refutes(self, goal: Goal, lhs: Genscheme) -> bool:
        """Whether a bound that was counted ahead shows that a candidate and all below it lack support."""
        bound = self.counts.known_bound((lhs, goal.target))
        if bound is None or bound[0] >= goal.min_pairs(bound[1]):
            return False
        self.counted += 1
        self.cut_by.add("min_support")
        return True

    def count(
        self, candidates: Iterable[Candidate], known: Callable[[Candidate], Measures | None] = lambda _: None
    ) -> list[Found]:
        """The measures of the candidates, or of the first few if `stopped` is set on return."""
        found: list[Found] = []
        pending = iter(candidates)
        while not self.stopped and (batch := list(islice(pending, _BATCH))):
            if len(batch) > (room := max(self.max_candidates - self.counted, 0)):
                del batch[room:]
                self.stopped = str(too_many_candidates(self.max_candidates))
            try:
                given = list(map(known, batch))
                new = iter(
                    self.counts.count([each for each, own in zip(batch, given, strict=True) if not own])
                )
                measured = [own or next(new) for own in given]
            except LimitReached as limit:
                self.stopped = str(limit)
            else:
                self.counted += len(batch)
                self.counts.engine.reserve(self.counted * costs.LISTING_SECONDS)
                found += [
                    Found(*candidate, measures) for candidate, measures in zip(batch, measured, strict=True)
                ]
        self.alone += [each for each in found if each.lhs in self._single]
        return found
