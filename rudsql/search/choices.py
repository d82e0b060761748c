"""The ways in which exploring may use each attribute: at one level, or at two that cut across each other."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations, islice

from rudsql.cuboids.rules import RuleCounts
from rudsql.model.bits import is_strict_part, members, union
from rudsql.model.lattice import TOP, Genscheme
from rudsql.model.measures import Measures
from rudsql.search.state import Goal

_CUTS_ACROSS = 1.5  # times the groups of either level: a month and a weekday do, a month and a week do not
_MOST_COMPARED = 20_000  # pairs of choices that may be equivalent


class Choices:
    """Of two choices with the same groups only one is offered, so `day` is, and `week, weekday` is not."""

    def __init__(self, counts: RuleCounts, goals: Sequence[Goal]) -> None:
        self._targets, allowed = {goal.target for goal in goals}, union(goal.allowed for goal in goals)
        self._counts, self._lattice = counts, counts.lattice
        self.levels = [self._lattice.singles[position] for position in members(allowed)]
        self.alone = self._counts.alone(self.levels)  # each choice, with no right side
        self.stands_for: dict[Genscheme, Genscheme] = {}  # a level, and its equal in another attribute
        self._useful = [
            each for each in self.levels if self.alone[each].groups > 1 and self.alone[each].pairs
        ]
        self._find_equivalents()
        self._add_crossed_levels()
        self._next_coarser = cache(self._nearest_above)
        self._by_attribute: dict[int, list[Genscheme]] = {}
        for choice in self._useful:
            self._by_attribute.setdefault(self._lattice.span(choice), []).append(choice)

    def for_goal(self, goal: Goal) -> list[Genscheme]:
        return [each for each in self._useful if not each & ~goal.allowed and self._suits(each, goal.target)]

    def of(self, attribute: int) -> list[Genscheme]:
        return self._by_attribute.get(attribute, [])

    def allow(self, lhs: Genscheme, target: Genscheme) -> bool:
        used = (lhs & attribute for attribute in self._lattice.attributes_of(lhs))
        return all(each in self.of(self._lattice.span(each)) and self._suits(each, target) for each in used)

    def _suits(self, choice: Genscheme, target: Genscheme) -> bool:
        """A level that another stands for appears in one rule, which says so."""
        if target in self.stands_for:
            return choice == self.stands_for[target]
        return choice not in self.stands_for or (
            self.stands_for[choice] == target and choice not in self._targets
        )

    def parents(self, lhs: Genscheme) -> Iterator[Genscheme]:
        """The left side with one attribute dropped, or at its next coarser choice."""
        for attribute in self._lattice.attributes_of(lhs):
            yield from (lhs & ~attribute | each for each in (TOP, *self._next_coarser(lhs & attribute)))

    def _nearest_above(self, choice: Genscheme) -> list[Genscheme]:
        coarser = [each for each in self.of(self._lattice.span(choice)) if is_strict_part(each, choice)]
        return [each for each in coarser if not any(is_strict_part(each, other) for other in coarser)]

    def _shape(self, measures: Measures) -> tuple[int, int, int]:
        return measures.covered_rows, measures.groups, measures.pairs

    def _is_in_a_rollup(self, level: Genscheme) -> bool:
        return self._lattice.levels_of(level)[0].name is not None

    def _find_equivalents(self) -> None:
        """A column stands for a roll-up, and the first in the table for the rest."""
        alike: dict[tuple[int, int, int], list[Genscheme]] = {}
        for level in sorted(self._useful, key=self._is_in_a_rollup):
            alike.setdefault(self._shape(self.alone[level]), []).append(level)
        suspects = list(
            islice((pair for each in alike.values() for pair in combinations(each, 2)), _MOST_COMPARED)
        )
        together = self._counts.alone([first | second for first, second in suspects])
        for first, second in suspects:
            is_equal = self._shape(together[first | second]) == self._shape(self.alone[first])
            if not is_equal or {first, second} & self.stands_for.keys() or {first, second} - {*self._useful}:
                continue
            if self._lattice.span(first) == self._lattice.span(second):
                self._useful.remove(second)
            else:
                self.stands_for[second] = first

    def _add_crossed_levels(self) -> None:
        lattice, alone = self._lattice, self.alone
        pairs = {
            first | second: (first, second)
            for attribute in lattice.attributes.values()
            for first, second in combinations([each for each in self._useful if each & attribute], 2)
            if first | second not in (first, second)
        }
        for both, measures in self._counts.alone(list(pairs)).items():
            cuts_across = measures.groups >= _CUTS_ACROSS * max(alone[each].groups for each in pairs[both])
            finer = (alone[each] for each in self.levels if not both & ~each)
            if cuts_across and measures.pairs and self._shape(measures) not in map(self._shape, finer):
                self._useful.append(both)
                alone[both] = measures
