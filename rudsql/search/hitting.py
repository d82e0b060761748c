"""Minimal hitting sets of difference sets: the left sides that no known pair of rows refutes.

A difference set has the levels on which some rows disagree. A left side is held as its finest levels.
"""

from collections.abc import Iterable, Sequence

from rudsql.model.bits import image, members
from rudsql.model.lattice import RollupLattice


class Differences:
    """The difference sets so far. For each level, `implied` has those above it that agree where it does."""

    def __init__(self, lattice: RollupLattice, implied: Sequence[int]) -> None:
        self.lattice, self.implied = lattice, implied
        self.sets: list[int] = []
        self.hit_by = [0] * len(lattice.levels)  # for each level: a bit for each set that has it
        self.needs = list(self.hit_by)  # the same, of the sets that have no level that it implies

    def extend(self, sets: Sequence[int]) -> None:
        width = len(self.hit_by)
        digits = [format(each, f"0{width}b") for each in reversed(sets)]
        for position, column in enumerate(reversed(list(zip(*digits, strict=True))) if width else ()):
            self.hit_by[position] |= int("".join(column), 2) << len(self.sets)
        self.sets += sets
        self.needs = [
            hit & ~image(above, self.hit_by) for hit, above in zip(self.hit_by, self.implied, strict=True)
        ]


class HittingSets:
    """For one target. A set that misses a difference gives way to its minimal extensions."""

    def __init__(self, differences: Differences, allowed: int, max_attributes: int | None) -> None:
        self._differences, self._allowed, self._max_attributes = differences, allowed, max_attributes
        self.violating = 0  # a bit for each difference set of rows that disagree on the target
        self.open = {0}  # the sets that were not yet tried on all rows
        self.closed: set[int] = set()  # those that held there
        self.is_cut = False  # by `max_attributes`

    def mend(self, stale: Iterable[int], most: int) -> list[int] | None:
        """Brings some open sets up to date, and gives what they became; None if that is over `most`."""
        hit_by, waiting, mended = self._differences.hit_by, list(stale), []
        seen = set(waiting)
        self.open -= seen
        while waiting:
            levels = waiting.pop()
            if missed := self.violating & ~image(levels, hit_by):
                children = {*self._extensions(levels, missed & -missed)} - seen
                waiting += children
                seen |= children if any(self._differences.implied) else set()
            elif levels not in self.closed:
                mended.append(levels)
            if len(mended) > most:
                return None
        self.open.update(mended)
        return mended

    def close(self, levels: int) -> None:
        self.open.remove(levels)
        self.closed.add(levels)

    def _extensions(self, levels: int, missed: int) -> Iterable[int]:
        """Those that are minimal for the difference sets up to the one `missed`."""
        differences, lattice = self._differences, self._differences.lattice
        once = twice = 0
        for position in (positions := members(levels)):
            twice |= once & differences.hit_by[position]
            once |= differences.hit_by[position]
        alone = self.violating & missed - 1 & ~twice
        critical = [(1 << position, alone & differences.needs[position]) for position in positions]
        options = differences.sets[missed.bit_length() - 1] & self._allowed
        if self._max_attributes is not None and lattice.attribute_count(levels) >= self._max_attributes:
            self.is_cut |= bool(options & ~lattice.span(levels))
            options &= lattice.span(levels)
        for position in members(options):
            hit, implied = differences.hit_by[position], differences.implied[position]
            if not differences.needs[position] & missed:
                continue
            if levels & (lattice.above[position] ^ implied | lattice.below[position]):
                continue
            for bit, sets in critical:
                if sets & hit == sets and not bit & implied:
                    break
            else:
                yield levels & ~implied | 1 << position
