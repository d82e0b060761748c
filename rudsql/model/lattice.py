"""The roll-up lattice (RUD paper, section 4)."""

from collections.abc import Iterable, Iterator
from functools import cache
from math import prod

from rudsql.model.bits import image, members, union
from rudsql.model.levels import Level, by_attribute, with_nesting

Genscheme = int
"""A bit for each level of the genscheme and for each level above those."""

TOP: Genscheme = 0


class RollupLattice:
    """All genschemes over some levels, from the empty one (`TOP`) down to `bottom`.

    Held as up-closed bit sets, they turn the paper's operators into bit operations.
    """

    def __init__(self, levels: Iterable[Level]) -> None:
        self.levels: list[Level] = []  # a level's bit is its position; coarser levels come first
        self.above: list[int] = []
        self.below: list[int] = []
        self.attributes: dict[str, int] = {}
        for attribute, family in by_attribute(with_nesting(levels)).items():
            first = len(self.levels)
            family = sorted(family, key=lambda level: sum(map(level.rolls_up_to, family)))
            bits = {level: 1 << position for position, level in enumerate(family, first)}
            self.levels += family
            self.above += [union(bits[up] for up in family if level.rolls_up_to(up)) for level in family]
            self.below += [union(bits[low] for low in family if low.rolls_up_to(level)) for level in family]
            self.attributes[attribute] = union(bits.values())
        self.bottom: Genscheme = (1 << len(self.levels)) - 1
        self.singles = [1 << at | above for at, above in enumerate(self.above)]  # each level as a genscheme
        self._families = [self.attributes[level.attribute] for level in self.levels]
        self._positions = {level: position for position, level in enumerate(self.levels)}

    def genscheme(self, levels: Iterable[Level]) -> Genscheme:
        return union(self.singles[self._positions[level]] for level in levels)

    def finest(self, genscheme: Genscheme) -> int:
        """The bits of the levels that the paper writes down: those with none below them."""
        return genscheme & ~image(genscheme, self.above)

    def levels_of(self, genscheme: Genscheme) -> list[Level]:
        return [self.levels[position] for position in members(self.finest(genscheme))]

    def span(self, genscheme: Genscheme) -> Genscheme:
        """All levels of the genscheme's attributes."""
        return image(genscheme, self._families)

    def attributes_of(self, genscheme: Genscheme) -> list[int]:
        """For each attribute of the genscheme, all its levels."""
        attributes = []
        while genscheme:
            attributes.append(self._families[genscheme.bit_length() - 1])
            genscheme &= ~attributes[-1]
        return attributes

    def attribute_count(self, genscheme: Genscheme) -> int:
        return len(self.attributes_of(genscheme))

    @staticmethod
    def specializes(specific: Genscheme, general: Genscheme) -> bool:
        """The paper's order: whether rows that agree on `specific` always agree on `general`."""
        return specific & general == general

    @staticmethod
    def meet(first: Genscheme, second: Genscheme) -> Genscheme:
        return first | second

    @staticmethod
    def join(first: Genscheme, second: Genscheme) -> Genscheme:
        return first & second

    @staticmethod
    def stratum(genscheme: Genscheme) -> int:
        return genscheme.bit_count() + 1

    def generalizations(self, genscheme: Genscheme) -> list[Genscheme]:
        """The direct generalizations: each drops one finest level."""
        return [genscheme ^ (1 << position) for position in members(self.finest(genscheme))]

    def specializations(self, genscheme: Genscheme) -> list[Genscheme]:
        """The direct specializations: each adds a level whose parents are all there."""
        absent = members(self.bottom & ~genscheme)
        return [genscheme | 1 << position for position in absent if not self.above[position] & ~genscheme]

    def next_stratum(
        self, stratum: Iterable[Genscheme], allowed: int, max_attributes: int | None = None
    ) -> Iterator[Genscheme]:
        """Each genscheme within `allowed` whose direct generalizations all lie in `stratum`, once.

        In the spanning tree (section 6.1), a genscheme's parent is itself less its highest bit.
        """
        known = dict.fromkeys(stratum)
        siblings: dict[Genscheme, int] = {}
        for genscheme in filter(None, known):
            last = 1 << genscheme.bit_length() - 1
            siblings[genscheme ^ last] = siblings.get(genscheme ^ last, 0) | last
        for genscheme in known:
            options = allowed
            if height := genscheme.bit_length():
                # Unless the new level is below the last one, dropping the last one gives a sibling.
                options &= siblings[genscheme ^ 1 << height - 1] >> height << height | self.below[height - 1]
            if max_attributes is not None and self.attribute_count(genscheme) >= max_attributes:
                options &= self.span(genscheme)
            if not options:
                continue
            finest = [1 << position for position in members(self.finest(genscheme))]
            for position in members(options):
                above, child = self.above[position], genscheme | 1 << position
                if above & ~genscheme:
                    continue
                for bit in finest:
                    if not bit & above and child ^ bit not in known:
                        break
                else:
                    yield child

    def strata(self) -> Iterator[list[Genscheme]]:
        stratum = [TOP]
        while stratum:
            yield stratum
            stratum = list(self.next_stratum(stratum, self.bottom))

    def size(self, allowed: int | None = None, max_attributes: int | None = None) -> int:
        """The number of genschemes, found without listing them."""

        @cache
        def up_sets(undecided: int) -> int:
            if not undecided:
                return 1
            position = undecided.bit_length() - 1
            rest = undecided ^ 1 << position
            if not self.above[position] & rest:
                return 2 * up_sets(rest)
            return up_sets(rest) + up_sets(rest & ~self.above[position])

        allowed = self.bottom if allowed is None else allowed
        choices = [up_sets(bits & allowed) for bits in self.attributes.values()]
        if max_attributes is None:
            return prod(choices)
        with_attributes = [1] + [0] * min(max_attributes, len(choices))
        for count in choices:
            for used in reversed(range(1, len(with_attributes))):
                with_attributes[used] += with_attributes[used - 1] * (count - 1)
        return sum(with_attributes)
