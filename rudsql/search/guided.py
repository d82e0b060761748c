"""Grows the best sets of attributes one attribute at a time, within a budget that the table's size sets."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest
from itertools import combinations, filterfalse, islice, product
from math import prod, sqrt

from rudsql.cuboids import costs
from rudsql.cuboids.pair_sample import PairSample
from rudsql.cuboids.rules import Candidate
from rudsql.model.lattice import TOP, Genscheme
from rudsql.search.board import Board
from rudsql.search.listing import listed
from rudsql.search.state import Found
from rudsql.search.stratumwise import is_worthwhile

_DEVIATIONS = 4  # by which a sample of pairs must favour a candidate
_UNLUCKY_PAIRS = 16  # that a rule with very few may lack by chance


class Guide:
    """A sample of pairs of rows screens more candidates than can be counted, also those with weak parts."""

    def __init__(self, board: Board, top: int, breadth: int) -> None:
        self._board, self._lattice, self._choices, self._top = board, board.lattice, board.choices, top
        counts, targets = board.state.counts, len(board.goals)
        budget = min(costs.GUIDED_CELLS // max(counts.rows, 1), costs.GUIDED_CANDIDATES)
        self._quota = min(max(budget // targets, costs.FEWEST_GUIDED), breadth)  # for each target and size
        self._leaders = max(2, min(top // targets, self._quota // 8))  # whose levels are tuned
        self._offered = {target: self._choices.for_goal(goal) for target, goal in board.goals.items()}
        self._pairs: PairSample | None = None
        self.untried: list[str] = []

    def count_singles(self) -> None:
        board, offered = self._board, self._offered
        board.count((TOP, target) for target in offered)
        if sum(map(len, offered.values())) <= costs.CHEAP_CANDIDATES:
            board.count((choice, target) for target, choices in offered.items() for choice in choices)
        else:
            self.untried.append("single attributes that look weak on a sample")
            board.count(self._screened([(TOP, choice) for choice in self._all_choices()], list(offered)))

    def grow(self, max_attributes: int | None) -> None:
        size = 1
        while size != max_attributes and not self._board.state.stopped:
            size += 1
            self._board.state.counts.engine.report(f"Trying {size} attributes")
            if not self._count_until_supported(self._extensions(size)):
                return
            for _ in range(costs.TUNING_ROUNDS):
                bases = self._by_target(size) if size != max_attributes else {}  # for the next size
                leaders = [rule for rules in bases.values() for rule in rules[: self._leaders]]
                self._count_until_supported(
                    variations(self._board, [*listed(self._board, 2 * self._top), *leaders])
                )
        self._board.state.cut_by.add("max_attributes")

    def _all_choices(self) -> list[Genscheme]:
        return sorted({choice for choices in self._offered.values() for choice in choices})

    def _by_target(self, size: int, *, plausible: bool = False) -> dict[Genscheme, list[Found]]:
        """The best rules of a size: those that may be earned first."""
        found: dict[Genscheme, list[Found]] = {target: [] for target in self._offered}
        rules = self._board.best(plausible=plausible).values()
        for rule in sorted(rules, key=self._board.may_be_earned, reverse=True):
            if self._lattice.attribute_count(rule.lhs) == size:
                found[rule.rhs].append(rule)
        return found

    def _extensions(self, size: int) -> Iterator[Candidate]:
        """Of the rules that leave room for a better one."""
        span = self._lattice.span
        singles, bases = (
            {
                target: [each.lhs for each in rules if is_worthwhile(1, each.measures.mu_plus)]
                for target, rules in found.items()
            }
            for found in (self._by_target(1), self._by_target(size - 1))
        )
        if len(singles) > self._top // 2:  # each target gets a line or two, so one near-exact rule settles it
            settled = {
                rhs
                for _, rhs, measures in self._board.best(plausible=True).values()
                if not is_worthwhile(1, measures.mu_plus)
            }
            bases = {target: [] if target in settled else sides for target, sides in bases.items()}
        if size == 2:
            yield from self._pairs_of_choices([target for target in bases if bases[target]])
        for target, offered in self._offered.items():
            if size > 2:
                pairs = [(base, choice) for base in bases[target][: self._leaders] for choice in offered]
                yield from self._screened([pair for pair in pairs if not span(pair[0]) & pair[1]], [target])
            ranked = sorted(
                product(
                    enumerate(bases[target][: self._quota], 1), enumerate(singles[target][: self._quota], 1)
                ),
                key=lambda pair: pair[0][0] * pair[1][0],
            )
            joined = dict.fromkeys(base | other for (_, base), (_, other) in ranked if not span(base) & other)
            yield from ((lhs, target) for lhs in islice(joined, self._quota))

    def _pairs_of_choices(self, targets: Sequence[Genscheme]) -> list[Candidate]:
        """All of them if the budget allows, or else those that a sample favours."""
        choices, span = self._all_choices(), self._lattice.span
        if len(choices) ** 2 // 2 * len(targets) > costs.SCREENED_CANDIDATES:
            coarsest = {span(choice): choice for choice in reversed(choices)}
            choices = list(coarsest.values())
        if len(choices) ** 2 // 2 * len(targets) > costs.SCREENED_CANDIDATES:
            self.untried.append("pairs of attributes that both look weak")
            return []
        pairs = [(first, second) for first, second in combinations(choices, 2) if not span(first) & second]
        if len(pairs) > self._quota:
            return self._screened(pairs, targets)
        offered = {target: set(self._offered[target]) for target in targets}
        return [(x | y, target) for target in targets for x, y in pairs if {x, y} <= offered[target]]

    def _screened(
        self, pairs: Sequence[tuple[Genscheme, Genscheme]], targets: Sequence[Genscheme]
    ) -> list[Candidate]:
        """For each target, the pairs of parts whose confidence most exceeds that of either part."""
        counts = self._board.state.counts
        if not pairs or len(counts.cube.table.sample) < 2:
            return []
        sample = self._pairs = self._pairs or PairSample(
            counts.cube.table.sample, counts.codebook.masks, costs.SCREENED_PAIRS
        )

        def agreeing(side: Genscheme) -> int:
            return sample.agreeing(side, sample.both_without(counts.side(side)[1]))

        parts = {part: agreeing(part) for part in {part for pair in pairs for part in pair}}
        scores: dict[Genscheme, list[tuple[float, Genscheme]]] = {target: [] for target in targets}
        for target in targets:
            counts.engine.check_time()
            known, same = sample.both_without(counts.side(target)[1]), agreeing(target)
            offered, is_whole = {TOP, *self._offered[target]}, known == sample.everything
            alone = {
                part: (bits & same).bit_count() / ((bits & known).bit_count() or 1)
                for part, bits in parts.items()
            }
            for first, second in pairs:
                if second not in offered or first & ~self._board.goals[target].allowed:
                    continue
                both, usual = parts[first] & parts[second], max(alone[first], alone[second] if first else 0)
                hits = (both & same).bit_count()
                if hits > _DEVIATIONS and usual < 1:
                    tries = (both if is_whole else both & known).bit_count()
                    surplus = hits - tries * usual - _DEVIATIONS * sqrt(tries * usual * (1 - usual) + 1)
                    if surplus > 0:
                        scores[target].append((usual + surplus / tries, first | second))
        return [(lhs, target) for target in targets for _, lhs in nlargest(self._quota // 4, scores[target])]

    def _count_until_supported(self, candidates: Iterable[Candidate]) -> bool:
        """Where a set of attributes is too fine at these levels, goes on to coarser ones."""
        board = self._board
        first = counted = board.count(candidates)
        for _ in range(costs.TUNING_ROUNDS):
            too_fine = sorted(filterfalse(board.is_supported, counted), key=board.rank, reverse=True)
            coarser = (
                each for found in too_fine for each in self._coarsened(found) if each not in board.seen
            )
            counted = board.count(islice(coarser, self._quota * len(board.goals) // 4))
        return bool(first)

    def _coarsened(self, found: Found) -> Iterator[Candidate]:
        """Its nearest generalizations on the same attributes that may have support.

        Those that lack it cost the most to count. A level multiplies the pairs by about its own support.
        """
        choices, attributes_of = self._choices, self._lattice.attributes_of
        attributes, measures = attributes_of(found.lhs), found.measures

        def support(lhs: Genscheme) -> float:
            return prod(choices.alone[lhs & each].support for each in attributes)

        needed = self._board.goals[found.rhs].min_pairs(measures.rows)
        least = support(found.lhs) * needed / (measures.pairs + _UNLUCKY_PAIRS)
        sides = [found.lhs]
        while sides:
            parents = (each for lhs in sides for each in choices.parents(lhs))
            sides = [each for each in dict.fromkeys(parents) if attributes_of(each) == attributes]
            yield from ((each, found.rhs) for each in sides if support(each) >= least)
            sides = [each for each in sides if support(each) < least]


def variations(board: Board, rules: Iterable[Found]) -> Iterator[Candidate]:
    """Each rule with one attribute dropped, or at another level."""
    for lhs, target, _ in rules:
        for attribute in board.lattice.attributes_of(lhs):
            varied = (lhs & ~attribute | each for each in (TOP, *board.choices.of(attribute)))
            yield from ((each, target) for each in varied if board.choices.allow(each, target))
