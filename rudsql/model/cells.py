"""Cells as integers: each level has a field of bits for the code of its value, and code 0 is ALL."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from rudsql.model.bits import members, union
from rudsql.model.constraints import Totals
from rudsql.model.levels import Level, finest, with_nesting

Key = int
Mask = int
"""All bits of the fields that a cell binds. It stands for the cell's cuboid."""

Cells = dict[Key | None, Totals]
"""Cells with their tallies. None is the empty tuple."""

Pace = Callable[[list[Mask]], Iterable[Mask]]
"""Passes on cuboids, and may stop early. What was found by then is true."""

APEX: Key = 0


class Field(NamedTuple):
    level: Level
    mask: Mask
    shift: int
    values: Sequence[Any]  # code 1 is the first

    def codes(self) -> range:
        """The cells that bind this field alone."""
        return range(1 << self.shift, len(self.values) + 1 << self.shift, 1 << self.shift)


class CellSpace:
    """A cell generalizes another if it is the other with some fields cleared.

    With hierarchies that holds once each cell has the coarser levels that it implies: see `implied`.
    """

    def __init__(self, fields: Sequence[Field] = (), levels: Sequence[Level] = ()) -> None:
        self.fields = list(fields)  # in the order of their bits
        self._by_top_bit = {field.mask.bit_length() - 1: field for field in fields}
        self._tops = union(1 << bit for bit in self._by_top_bit)
        self._lower = union(field.mask for field in fields) ^ self._tops
        self._above = {
            field.mask: union(other.mask for other in fields if field.level.rolls_up_to(other.level))
            for field in fields
        }
        self._places = {level: place for place, level in enumerate(levels)}
        self.is_flat = not any(self._above.values())
        for name in ("fields_in", "implied", "attributes", "_widened"):
            setattr(self, name, cache(getattr(self, name)))

    def __reduce__(self) -> tuple[Any, ...]:
        return CellSpace, (self.fields, list(self._places))  # the caches cannot be pickled

    def mask_of(self, bits: int) -> Mask:
        """The fields in which some bit is set. One addition carries into the top bit of each."""
        return self._widened(((bits & self._lower) + self._lower | bits) & self._tops)

    def fields_in(self, mask: Mask) -> list[Field]:
        return [self._by_top_bit[bit] for bit in members(mask & self._tops)]

    def implied(self, mask: Mask) -> Mask:
        """The fields, and those of all levels above them."""
        return mask | union(self._above[field.mask] for field in self.fields_in(mask))

    def attributes(self, mask: Mask) -> frozenset[str]:
        return frozenset(field.level.attribute for field in self.fields_in(mask))

    def written(self, mask: Mask) -> list[Field]:
        """The fields that it takes to name a cell, in the user's order."""
        fields = {field.level: field for field in self.fields_in(mask)}
        named = [level for level in with_nesting(finest(fields)) if level in fields]
        return [fields[level] for level in sorted(named, key=self._places.__getitem__)]

    def values(self, key: Key) -> dict[Level, Any]:
        """Those that it takes to name a cell."""
        fields = self.written(self.mask_of(key))
        return {level: values[((key & mask) >> shift) - 1] for level, mask, shift, values in fields}

    def by_mask(self, keys: Iterable[Key]) -> dict[Mask, list[Key]]:
        cuboids, tops, lower = defaultdict(list), self._tops, self._lower
        for key in keys:
            cuboids[((key & lower) + lower | key) & tops].append(key)
        return {self._widened(top_bits): cells for top_bits, cells in cuboids.items()}

    def most_general(self, keys: Iterable[Key], paced: Pace = iter) -> list[Key]:
        """The paper's min: the cells that no other one generalizes."""
        cuboids, kept = self.by_mask(keys), _Cuboids(self)
        for mask in paced(sorted(cuboids, key=int.bit_count)):
            cells = cuboids[mask]
            for coarser, general in kept.within(mask):
                cells = [key for key in cells if key & coarser not in general]
            kept.add(mask, set(cells))
        return kept.keys()

    def most_specific(self, keys: Iterable[Key], paced: Pace = iter) -> list[Key]:
        """The paper's max: the cells that generalize no other one."""
        cuboids, kept = self.by_mask(keys), _Cuboids(self)
        for mask in paced(sorted(cuboids, key=int.bit_count, reverse=True)):
            cells = set(cuboids[mask])
            for _, specific in kept.around(mask):
                cells.difference_update(map(mask.__and__, specific))
                if not cells:
                    break
            kept.add(mask, cells)
        return kept.keys()

    def _widened(self, top_bits: int) -> Mask:
        return union(self._by_top_bit[bit].mask for bit in members(top_bits))


class _Cuboids:
    """Cells by cuboid, with an index that finds the coarser or finer cuboids of a mask."""

    def __init__(self, space: CellSpace) -> None:
        self._space = space
        self._cuboids: list[tuple[Mask, set[Key]]] = []
        self._with_field = {field.mask: 0 for field in space.fields}  # a bit for each cuboid

    def add(self, mask: Mask, cells: set[Key]) -> None:
        if cells:
            for field in self._space.fields_in(mask):
                self._with_field[field.mask] |= 1 << len(self._cuboids)
            self._cuboids.append((mask, cells))

    def keys(self) -> list[Key]:
        return [key for _, cells in self._cuboids for key in cells]

    def within(self, mask: Mask) -> list[tuple[Mask, set[Key]]]:
        beyond = union(cuboids for field, cuboids in self._with_field.items() if not field & mask)
        return [self._cuboids[at] for at in members((1 << len(self._cuboids)) - 1 ^ beyond)]

    def around(self, mask: Mask) -> list[tuple[Mask, set[Key]]]:
        matching = (1 << len(self._cuboids)) - 1
        for field in self._space.fields_in(mask):
            matching &= self._with_field[field.mask]
        return [self._cuboids[at] for at in members(matching)]
