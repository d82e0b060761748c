"""Orders a table's dependencies: which columns are one, which lie above which, and what is an accident."""

from collections.abc import Mapping
from math import log

from rudsql.cuboids.rules import Candidate
from rudsql.model.automatic import is_named_as_identifier
from rudsql.model.chance import is_no_accident
from rudsql.model.lattice import Genscheme
from rudsql.model.measures import Measures
from rudsql.search.dependencies import Dependencies

_CLEAR = 0.85  # in mu+. A weaker rule counts only from a level that has one so clear, and so names some thing
_COARSER = 0.75  # the share of a finer level's values that a level of a hierarchy has, at most
_UNLIKELY = -log(0.05)  # enough for such a level, as few columns could be one
ALIKE = 1.25  # within this factor, two rules have the same violations or the same rows


def distinct_levels(found: Dependencies) -> list[Genscheme]:
    """Of the roll-ups of a column that have the same groups, the column itself or else the coarsest."""
    alone = found.alone

    def has_twin(level: Genscheme) -> bool:
        twins = (each for each in found.levels if each != level and alone[each].groups == alone[level].groups)
        return any(each & level == (level if each in found.columns else each) for each in twins)

    return [level for level in found.levels if level in found.columns or not has_twin(level)]


class Outline:
    """Levels that determine each other form a class, and one of them stands for it."""

    def __init__(self, found: Dependencies, rules: Mapping[Candidate, Measures]) -> None:
        self._found, self._alone, self._lattice = found, found.alone, found.lattice
        rules = {rule: measures for rule, measures in rules.items() if found.beats_chance(measures)}
        proven = {lhs for (lhs, _), measures in rules.items() if measures.mu_plus >= _CLEAR}
        self._rules = {(lhs, rhs): measures for (lhs, rhs), measures in rules.items() if lhs in proven}
        self.stands_for: dict[Genscheme, Genscheme] = {}
        for level in sorted({lhs for lhs, _ in self._rules}, key=self._unfitness):
            if level not in self.stands_for:
                equals = (each for each in found.columns if self._is_equal(level, each))
                self.stands_for = dict.fromkeys([level, *equals], level) | self.stands_for
        self._leaders = [each for each in found.levels if self.stands_for.get(each, each) == each]
        self.real = {
            (lhs, rhs): measures
            for (lhs, rhs), measures in self._rules.items()
            if self.stands_for[lhs] == lhs
            and (self.stands_for.get(rhs) == lhs or not self._is_accident(lhs, rhs))
        }
        """From the level that stands for each class."""

    def each_once(self) -> dict[Candidate, Measures]:
        """Both ways within each class, and between classes the rules that no others imply."""
        kept = {
            (lhs, rhs): measures
            for (lhs, rhs), measures in self.real.items()
            if (leader := self.stands_for.get(rhs, rhs)) in (lhs, rhs) or leader not in self._found.columns
        }
        for rule in list(kept):
            if self.stands_for.get(rule[1]) != rule[0] and self._is_implied(rule, kept):
                del kept[rule]
        back = [(member, leader) for member, leader in self.stands_for.items() if member != leader]
        return kept | {rule: self._rules[rule] for rule in back if rule in self._rules}

    def _unfitness(self, level: Genscheme) -> tuple[bool, float, bool, bool, Genscheme]:
        """To stand for its class: a roll-up first, then a column with few NULLs that looks like a key."""
        [own] = self._lattice.levels_of(level)
        coverage, column = round(self._alone[level].coverage, 1), own.rollup.column
        return (
            own.name is None,
            -coverage,
            not is_named_as_identifier(column.name),
            self._found.has_fractions(level),
            level,
        )

    def _is_equal(self, level: Genscheme, column: Genscheme) -> bool:
        if not (measures := self._rules.get((level, column))):
            return False
        if level in self._found.columns:
            return (column, level) in self._rules
        return measures.holds and self._alone[level].groups == measures.groups == self._alone[column].groups

    def _groups_under(self, fine: Genscheme, coarse: Genscheme) -> int | None:
        """Those of `fine` in the rows that have both, if it determines `coarse`."""
        if self._lattice.specializes(fine, coarse):
            return self._alone[fine].groups
        return self._rules[fine, coarse].groups if (fine, coarse) in self._rules else None

    def _is_accident(self, lhs: Genscheme, rhs: Genscheme) -> bool:
        """Where a finer level determines both sides, its values are the evidence, not their many rows."""
        measures = self._rules[lhs, rhs]
        for finer in self._leaders:
            exact = self._rules.get((finer, rhs))
            if exact and exact.holds and not measures.holds and self._lattice.specializes(finer, lhs):
                return True  # as a week nearly tells what a day does
            groups = [self._groups_under(finer, side) or 0 for side in (lhs, rhs)]
            if finer in (lhs, self.stands_for.get(rhs, rhs)) or not (values := min(groups)):
                continue
            surprise = (values - measures.groups) * -log(measures.baseline or 0.5) * measures.mu_plus
            is_coarser = measures.groups <= _COARSER * values and measures.holds
            if not (surprise >= _UNLIKELY if is_coarser else is_no_accident(surprise, self._found.tried)):
                return True
        return False

    def _is_implied(self, rule: Candidate, kept: Mapping[Candidate, Measures]) -> bool:
        """By a rule from a coarser level that is about as exact, on about as many rows."""
        (lhs, rhs), measures = rule, kept[rule]
        determined = [lhs, *(column for level, column in self.real if level == lhs)]
        return any(
            other.violating_rows <= ALIKE * measures.violating_rows
            and other.covered_rows * ALIKE >= measures.covered_rows
            and any(self._lattice.specializes(each, coarser) for each in determined)
            for coarser in self._leaders
            if coarser != lhs and (other := kept.get((coarser, rhs)))
        )
