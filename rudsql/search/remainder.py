"""The rows that no segment has explained yet, and their cells."""

from collections.abc import Iterator
from itertools import accumulate, combinations
from math import prod

from rudsql.cuboids import costs
from rudsql.cuboids.sides import SideCounts
from rudsql.model.bits import union
from rudsql.model.cells import APEX, Key, Mask
from rudsql.model.changes import Sides
from rudsql.model.rollups import Stored
from rudsql.search.comparable import Comparable


class Remainder:
    """It holds the cells of each level, and of the smallest pairs of levels. Others are counted on demand."""

    def __init__(self, counts: SideCounts, comparable: Comparable) -> None:
        self._counts, self.space, self.check_time = counts, counts.space, counts.engine.check_time
        self.whole, self.fields = comparable.whole, comparable.fields
        pairs = [x.mask | y.mask for x, y in combinations(self.fields, 2)]
        pairs = [mask for mask in pairs if len(self.space.written(mask)) > 1]
        pairs.sort(key=lambda mask: self.possible_cells(mask) * costs.ROLL_UP_CELLS ** self.roll_ups(mask))
        sizes = accumulate(map(self.possible_cells, pairs))
        held = counts.of_cuboids(
            mask for mask, size in zip(pairs, sizes, strict=True) if size <= costs.HELD_CELLS
        )
        self._clashes, self._taken_levels = comparable.clashes(held), 0
        self.held = {field.mask: comparable.singles[field.mask] for field in self.fields}
        self.held |= {mask: held[mask] for mask in pairs if mask in held and self._is_allowed(mask)}
        self._taken: list[Key] = []
        self._children: dict[Key, dict[Key, Sides]] = {}

    def possible_cells(self, mask: Mask) -> int:
        return prod(len(field.values) for field in self.space.fields_in(mask))

    def roll_ups(self, key: Key) -> int:
        """How many of a cell's values are not those of a column."""
        fields = self.space.written(self.space.mask_of(key))
        return sum(not isinstance(field.level.rollup, Stored) for field in fields)

    def cells(self) -> Iterator[tuple[Key, Sides]]:
        """Those that are held."""
        return (cell for cells in self.held.values() for cell in cells.items())

    def take(self, key: Key) -> None:
        """Removes the rows of a cell. Only they are counted again."""
        self._taken_levels |= self.space.mask_of(key)
        self.held = {mask: cells for mask, cells in self.held.items() if self._is_allowed(mask)}
        taken = self._counts.of_cuboids([0, *self.held], key, self._taken)
        self.whole = self.whole.minus(taken.pop(0)[APEX])
        for mask, cells in taken.items():
            held = self.held[mask]
            for each, sides in cells.items():
                held[each] = held[each].minus(sides)
                if not held[each].rows:
                    del held[each]
        self._taken.append(key)
        self._children.clear()

    def sides(self, key: Key) -> Sides:
        if not key:
            return self.whole
        if (mask := self.space.mask_of(key)) in self.held:
            return self.held[mask][key]
        known = next((cells[key] for cells in self._children.values() if key in cells), None)
        return known or self._counts.of_cuboids([0], key, self._taken)[0][APEX]

    def children(self, key: Key) -> dict[Key, Sides]:
        """The cells that have one more value."""
        if key not in self._children:
            mask = self.space.mask_of(key)
            most = max([costs.DRILLED_VALUES, *(len(each.values) for each in self.space.fields_in(mask))])
            masks = [each.mask for each in self.fields if not each.mask & mask and len(each.values) <= most]
            masks = [each for each in masks if self._is_allowed(mask | each)]
            unheld = [each for each in masks if mask | each not in self.held]
            cuboids = self._counts.of_cuboids(unheld, key, self._taken)
            self._children[key] = {
                each | key: sides
                for field in masks
                for each, sides in (cuboids[field] if field in cuboids else self.held[mask | field]).items()
                if not each & mask or each & mask == key
            }
        return self._children[key]

    def shared(self, key: Key) -> list[Key]:
        """The further values that all rows of a cell have."""
        rows = self.sides(key).rows
        return [child ^ key for child, sides in self.children(key).items() if sides.rows == rows]

    def with_implied(self, key: Key) -> Key:
        """With the values of the levels above its own, which a nested level needs for its name."""
        return key | union(self.shared(key)) & self.space.implied(self.space.mask_of(key))

    def parents(self, key: Key) -> Iterator[Key]:
        """The cells that lack one value, or have a coarser one for it: a country for a city."""
        rows, shared = self.sides(key).rows, self.shared(key)
        for field in self.space.fields_in(self.space.mask_of(key)):
            parent = key & ~field.mask
            if parent:
                yield parent
            # A value that all rows of a cell have by accident is no level above it.
            own = key & field.mask
            for value in shared:
                is_above = self.sides(own).rows < self.sides(value).rows < self.whole.rows
                if is_above and value in self.shared(own) and rows < self.sides(parent | value).rows:
                    yield parent | value

    def _is_allowed(self, mask: Mask) -> bool:
        """Attributes that clash meet neither in a cell, nor in one and the segments taken from it."""
        return not any(pair <= self.space.attributes(mask | self._taken_levels) for pair in self._clashes)
