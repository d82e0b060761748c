"""Exploring: the best rules by mu+ that have earned every part, with no threshold to prune on."""

from collections.abc import Sequence
from itertools import islice

from rudsql.cuboids import costs
from rudsql.errors import LimitReached
from rudsql.model.bits import is_strict_part
from rudsql.model.lattice import TOP, Genscheme
from rudsql.search.board import Board
from rudsql.search.choices import Choices
from rudsql.search.guided import Guide, variations
from rudsql.search.listing import listed
from rudsql.search.state import Found, Goal, SearchState
from rudsql.search.stratumwise import walk

_TEST_ROUNDS = 20


class Exploration:
    """If it is guided, it extends up to `breadth` sets of each size for each target."""

    def __init__(
        self,
        state: SearchState,
        goals: Sequence[Goal],
        max_attributes: int | None,
        top: int,
        breadth: int = costs.MOST_GUIDED,
    ) -> None:
        self._state, self._goals = state, {goal.target: goal for goal in goals}
        self._max_attributes, self._top, self._breadth = max_attributes, top, breadth
        self.board: Board | None = None
        self.is_guided = False
        self.untried: list[str] = []  # beside what any guided search leaves out

    def run(self, *, exhaustive: bool) -> list[Found]:
        state, goals = self._state, list(self._goals.values())
        size = sum(state.lattice.size(goal.allowed, self._max_attributes) for goal in goals)
        is_small = self._max_attributes == 0 or (self._max_attributes == 1 and len(goals) == 1)
        self.is_guided = not (exhaustive or costs.is_cheap(size, state.counts.rows) or is_small)
        try:
            choices = Choices(state.counts, goals)
            self.board = board = Board(state, self._goals, choices)
            if self.is_guided:
                self._guide(board)
            else:
                walk(state, goals, self._max_attributes, self._visit)
            _test(board, self._top)
        except LimitReached as limit:
            state.stopped = str(limit)
        return list(filter(self.board.is_surely_earned, listed(self.board, self._top))) if self.board else []

    @property
    def best_miss(self) -> Found | None:
        best = self.board.best(plausible=False).values() if self.board else ()
        return next((found for found in best if not found.measures.holds), None)

    @property
    def equivalents(self) -> dict[Genscheme, Genscheme]:
        """Each level that was left out, with the one that stands for it. Its coarser levels go unsaid."""
        equal = self.board.choices.stands_for if self.board else {}
        return {
            level: other
            for level, other in equal.items()
            if not any(is_strict_part(level, each) for each in equal)
        }

    def _visit(self, goal: Goal, found: Found) -> bool:
        assert self.board
        self.board.add(found)
        return found.measures.pairs_bound >= goal.min_pairs(found.measures.rows)

    def _guide(self, board: Board) -> None:
        """On a large table the sets grow on a sample, and only those that lead there are counted in full."""
        state, first = self._state, next(iter(self._goals.values()))
        baselines = board.count((TOP, target) for target in self._goals)
        # The levels alone tell what is constant, empty or too fine.
        board.count((level, first.target) for level in board.choices.levels if not level & ~first.allowed)
        # A sample needs rows enough for the target's rarer classes too.
        mixed = max((1 - found.measures.baseline for found in baselines), default=0)
        rows = costs.sampled_rows(state.counts.rows)
        sample = (
            state.counts.thinned(max(rows, int(costs.SAMPLED_PAIRS / mixed)))
            if mixed and not state.stopped
            else None
        )
        trial = board
        if sample:
            room = state.max_candidates - state.counted
            trial = Board(SearchState(sample, room), self._goals, board.choices)
        guide = Guide(trial, self._top, self._breadth)
        self.untried = guide.untried
        guide.count_singles()
        guide.grow(self._max_attributes)
        if not sample:
            return
        leads, board.sample = listed(trial, 2 * self._top), sample
        state.counted += trial.state.counted
        state.cut_by |= trial.state.cut_by
        board.count((lhs, rhs) for lhs, rhs, _ in leads)
        room = costs.GUIDED_CELLS // state.counts.rows
        for _ in range(costs.TUNING_ROUNDS):
            _test(board, self._top)  # so that the rules which move up are tuned too
            varied = (
                each for each in variations(board, listed(board, 2 * self._top)) if each not in board.seen
            )
            room -= len(board.count(islice(varied, room)))
        state.stopped = state.stopped or trial.state.stopped


def _test(board: Board, top: int) -> None:
    """Tests the rules that would be listed, and then those that take the place of any that fail."""
    for _ in range(_TEST_ROUNDS):
        if not (doubtful := [found for found in listed(board, top) if not board.is_surely_earned(found)]):
            return
        board.test(doubtful)
