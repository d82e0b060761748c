"""A table's grain: its smallest keys that are no accident, or else the columns that come nearest."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import combinations
from math import comb, inf, prod

from rudsql.errors import LimitReached
from rudsql.model.automatic import is_named_as_identifier
from rudsql.model.bits import union
from rudsql.model.chance import is_no_accident
from rudsql.model.lattice import TOP, Genscheme
from rudsql.model.measures import pairs_among
from rudsql.search.dependencies import Dependencies
from rudsql.search.exact import ExactSearch
from rudsql.search.state import Found, Goal, SearchState

MAX_KEY_COLUMNS = 4
_MOST_REPEATED = 0.1  # the share of the rows, for a near miss
_FEWER_THAN_CHANCE = 0.1  # the share of the pairs to expect that a near miss may have
_FEW_ROWS = 100  # in which no key can be told from chance
_MOST_SETS = 20_000  # of one size: 200 columns in pairs, 50 in threes and 27 in fours
_MOST_WEIGHED = 12  # keys of one size


class Grain:
    def __init__(self, found: Dependencies) -> None:
        self._found, self._lattice, self._rows = found, found.lattice, found.counts.rows
        self._measures = dict(found.alone)
        self._columns = list(filter(self._may_be_part, found.columns))

    def run(self) -> list[Found]:
        """Keys of one size, or one near miss, or nothing."""
        if self._rows < 2:
            return []
        singles = [each for each in self._columns if not self._found.has_fractions(each)]
        near = self._near_keys(singles)
        for size in range(2, MAX_KEY_COLUMNS + 1):
            if any(map(self._is_key, near)) or len(self._columns) < size:
                break
            exact = sorted(self._determining_all(size), key=self._pairs_by_chance, reverse=True)[
                :_MOST_WEIGHED
            ]
            # A few repeated rows may be told apart by some more column, which is then no part of the grain.
            near += self._near_keys([*exact, *(part for each in exact for part in self._parts(each))])
        if not any(map(self._is_key, near)):
            near += self._near_keys(self._promising_pairs())
        near.sort(key=lambda lhs: (-self._measures[lhs].groups, self._lattice.attribute_count(lhs), lhs))
        best = list(dict.fromkeys(filter(self._is_key, near))) or near[:1]
        return [Found(lhs, TOP, self._measures[lhs].as_key()) for lhs in best]

    def _may_be_part(self, level: Genscheme) -> bool:
        """It has no NULL. Fractions may be the steps of a grid, but many of them are a measure."""
        alone = self._measures[level]
        is_measure = self._found.has_fractions(level) and alone.groups**2 > 4 * self._rows
        return alone.covered_rows == self._rows and alone.groups > 1 and not is_measure

    def _is_key(self, lhs: Genscheme) -> bool:
        return self._measures[lhs].groups == self._rows

    def _parts(self, lhs: Genscheme) -> dict[Genscheme, Genscheme]:
        """It less each of its columns, with that column."""
        columns = [each for each in self._columns if each & lhs]
        return {lhs & ~column: column for column in columns} if len(columns) > 1 else {}

    def _pairs_by_chance(self, lhs: Genscheme) -> float:
        """If its columns were independent."""
        return pairs_among(self._rows) * prod(
            self._measures[each].support for each in self._columns if each & lhs
        )

    def _determining_all(self, size: int) -> list[Genscheme]:
        """The keys of so many columns, but for rows that repeat all columns that a key may have."""
        if not (columns := union(self._likeliest(size))):
            return []
        state = SearchState(self._found.counts)
        exact = ExactSearch(state, [Goal(columns, columns, Fraction(0))], size).run()
        if state.stopped:
            raise LimitReached(state.stopped)
        self._found.tried += state.counted
        sides = (each.lhs for each in exact if self._lattice.attribute_count(each.lhs) == size)
        return [union(column for column in self._columns if column & lhs) for lhs in sides]

    def _likeliest(self, size: int) -> list[Genscheme]:
        """The columns with values enough for a key of so many. Of a wide table, only the likeliest."""
        values = {each: self._measures[each].groups for each in self._columns}
        others = prod(sorted(values.values(), reverse=True)[: size - 1])
        columns = [
            each for each in self._columns if values[each] * others >= (1 - _MOST_REPEATED) * self._rows
        ]
        columns.sort(
            key=lambda each: (is_named_as_identifier(self._found.column(each).name), values[each]),
            reverse=True,
        )
        while comb(len(columns), size) > _MOST_SETS:
            columns.pop()
        return sorted(columns)

    def _promising_pairs(self) -> list[Genscheme]:
        alone, least = self._measures, (1 - _MOST_REPEATED) * self._rows
        pairs = [
            x | y
            for x, y in combinations(self._likeliest(2), 2)
            if alone[x].groups * alone[y].groups >= least
        ]
        if sample := self._found.sample:
            thinning = (sample.rows / self._rows) ** 2
            pairs = [
                lhs
                for lhs, measures in sample.alone(pairs).items()
                if measures.pairs
                <= 2 * thinning * min(self._pairs_by_chance(lhs), self._rows) * _MOST_REPEATED + 5
            ]
        return pairs

    def _near_keys(self, sides: Iterable[Genscheme]) -> list[Genscheme]:
        measures, sides = self._measures, list(dict.fromkeys(sides))
        measures |= self._found.counts.alone(sides)
        sides = [lhs for lhs in sides if measures[lhs].groups >= (1 - _MOST_REPEATED) * self._rows]
        measures |= self._found.counts.alone(part for lhs in sides for part in self._parts(lhs))
        return list(filter(self._beats_chance, sides))

    def _beats_chance(self, lhs: Genscheme) -> bool:
        """Far fewer rows repeat it than would if any one of its columns were shuffled."""
        measures, parts = self._measures, self._parts(lhs)
        if self._rows < _FEW_ROWS and self._is_key(lhs):
            return not any(map(self._is_key, parts))
        expected = min(
            (measures[rest].pairs * measures[each].support for rest, each in parts.items()), default=inf
        )
        if (
            not parts
            and (column := self._found.column(lhs)) in self._found.spans
            and not is_named_as_identifier(column.name)
        ):
            expected = pairs_among(self._rows) / self._found.spans[column]
        tried = len(self._columns) ** max(len(parts), 1)
        return measures[lhs].pairs <= _FEWER_THAN_CHANCE * expected and is_no_accident(expected, tried)
