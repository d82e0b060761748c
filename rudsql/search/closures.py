"""Spares the counting of a candidate that has the groups of a generalization.

If a level splits no group of G, it splits no group of any specialization of G either.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import repeat

from rudsql.cuboids.rules import Candidate
from rudsql.model.bits import union
from rudsql.model.lattice import Genscheme
from rudsql.model.measures import Measures
from rudsql.search.state import Found, SearchState


class Closures:
    def __init__(self, state: SearchState) -> None:
        self._state = state
        # By right and left side: the levels known to split none of its groups.
        self._idle: dict[Genscheme, dict[Genscheme, int]] = defaultdict(dict)

    def next_stratum(self, last: Sequence[Found], candidates: Iterable[Candidate]) -> list[Found]:
        """The measures of some candidates, whose direct generalizations are all in the `last` stratum."""
        known, idle = {(lhs, rhs): measures for lhs, rhs, measures in last}, self._idle
        parents, side = cache(self._state.lattice.generalizations), self._state.counts.side

        def of_twin(candidate: Candidate) -> Measures | None:
            """A generalization with the same groups and the same rows."""
            lhs, rhs = candidate
            for parent in parents(lhs) if (levels := idle[rhs]) else ():
                if levels.get(parent, 0) & lhs and side(parent)[1] == side(lhs)[1]:
                    return known[parent, rhs]
            return None

        found, self._idle = self._state.count(candidates, of_twin), defaultdict(dict)
        bounds = {measures.pairs_bound for measures in known.values()}
        for lhs, rhs, measures in found:
            for parent in parents(lhs) if measures.pairs_bound in bounds else ():
                if known[parent, rhs].pairs_bound == measures.pairs_bound:
                    idle[rhs][parent] = idle[rhs].get(parent, 0) | lhs ^ parent
        for lhs, rhs, _ in found:
            if idle[rhs] and (levels := union(map(idle[rhs].get, parents(lhs), repeat(0))) & ~lhs):
                self._idle[rhs][lhs] = levels
        return found
