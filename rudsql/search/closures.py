"""Spares the counting of a candidate that has the groups of a generalization.

If a level splits no group of G, it splits no group of any specialization of G either.
"""

from collections.abc import Iterable, Sequence

from rudsql.cuboids.rules import Candidate
from rudsql.model.bits import members, union
from rudsql.model.lattice import Genscheme
from rudsql.search.state import Found, SearchState


class Closures:
    def __init__(self, state: SearchState) -> None:
        self._state, self._lattice = state, state.lattice
        self._idle: dict[Candidate, int] = {}  # the levels known to split none of its groups

    def next_stratum(self, last: Sequence[Found], candidates: Iterable[Candidate]) -> list[Found]:
        """The measures of some candidates, whose direct generalizations are all in the `last` stratum."""
        known = {(lhs, rhs): measures for lhs, rhs, measures in last}
        found = self._state.count(
            candidates, lambda each: known.get(self._twin(each)) if self._idle else None
        )
        learnt = dict(self._idle)
        for lhs, rhs, measures in found:
            for level in self._finest(lhs):
                if known[lhs ^ level, rhs].pairs_bound == measures.pairs_bound:
                    learnt[lhs ^ level, rhs] = learnt.get((lhs ^ level, rhs), 0) | level
        self._idle = {
            (lhs, rhs): idle
            for lhs, rhs, _ in (found if learnt else ())
            if (idle := union(learnt.get((lhs ^ level, rhs), 0) for level in self._finest(lhs)) & ~lhs)
        }
        return found

    def _finest(self, lhs: Genscheme) -> list[int]:
        return [1 << position for position in members(self._lattice.finest(lhs))]

    def _twin(self, candidate: Candidate) -> Candidate:
        """A generalization with the same groups and the same rows, or else the candidate."""
        (lhs, rhs), histogram = candidate, self._state.counts.histogram
        for level in self._finest(lhs):
            coarser = lhs ^ level, rhs
            if (
                self._idle.get(coarser, 0) & level
                and histogram(coarser).left_flags == histogram(candidate).left_flags
            ):
                return coarser
        return candidate
