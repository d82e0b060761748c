"""Chooses the rules that fill gaps: the best one, and those to fall back on where a class is empty."""

from collections.abc import Sequence
from math import inf, sqrt

from rudsql.cuboids import costs
from rudsql.cuboids.leave_one_out import leave_one_out
from rudsql.cuboids.rules import RuleCounts
from rudsql.model.lattice import TOP
from rudsql.model.measures import Score
from rudsql.search.exploring import Exploration
from rudsql.search.state import Found, Goal, SearchState

_SHORTLIST = 8  # of the best rules, and of the best attributes alone
_ANY_REACH = 3  # after so many rules, each must leave under half as many rows unguessed as any before it
_DEVIATIONS = 2


def shortlist(state: SearchState, goal: Goal, max_attributes: int | None, *, exhaustive: bool) -> list[Found]:
    """The best rules by mu+, each also with an attribute less, and the best attributes alone."""
    lattice = state.lattice
    exploration = Exploration(state, [goal], max_attributes, _SHORTLIST, costs.GUIDED_FOR_CHAIN)
    best, board = exploration.run(exhaustive=exhaustive), exploration.board
    plausible = board.best(plausible=True).values() if board else ()
    alone = [found for found in plausible if lattice.attribute_count(found.lhs) == 1]
    listed = {found.lhs: found for found in [*best, *alone[:_SHORTLIST]]}
    parts = {found.lhs & ~bits for found in best for bits in lattice.attributes.values()}
    return [*listed.values(), *state.count((lhs, goal.target) for lhs in sorted(parts - {TOP, *listed}))]


def chain(counts: RuleCounts, rules: Sequence[Found]) -> list[Found]:
    """The rules in the order to try them, the most accurate first. The empty left side ends the chain.

    mu+ would not do for this. It asks if one peer agrees, so it overrates rules with small classes.
    """
    scores = leave_one_out(counts, [(found.lhs, found.rhs) for found in rules])
    ranked = sorted(
        zip(rules, scores, strict=True),
        key=lambda pair: (-_least_accuracy(pair[1]), pair[0].lhs.bit_count(), pair[0].lhs),
    )
    kept: list[Found] = []
    fewest_missed = inf
    for found, (guessed, _) in ranked:
        # Where a rule has no class for a row, its specializations hardly ever have.
        if any(found.lhs & earlier.lhs == earlier.lhs for earlier in kept):
            continue
        missed = found.measures.rows - guessed
        if len(kept) < _ANY_REACH or missed < fewest_missed / 2 or found.lhs == TOP:
            kept.append(found)
            fewest_missed = min(fewest_missed, missed)
    return kept


def _least_accuracy(score: Score) -> float:
    """The lower end of Wilson's interval, so that a few lucky guesses do not win."""
    guessed, correct = score
    if not guessed:
        return 0.0
    margin = _DEVIATIONS * sqrt(correct * (guessed - correct) / guessed + _DEVIATIONS**2 / 4)
    return (correct + _DEVIATIONS**2 / 2 - margin) / (guessed + _DEVIATIONS**2)
