"""Cells as integers: each level has a field of bits for the code of its value, and code 0 is ALL."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from rudsql.model.bits import members, union
from rudsql.model.constraints import Totals
from rudsql.model.levels import Level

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
        self._by_length = [*fields[:1], *(field for field in fields for _ in range(field.mask.bit_count()))]
        everything = union(field.mask for field in fields)
        self.without_last = [everything ^ field.mask for field in self._by_length]  # by a key's bit length
        self._tops = union(1 << field.mask.bit_length() - 1 for field in fields)
        self._lower = everything ^ self._tops
        widest = max((field.mask.bit_count() for field in fields), default=1)
        self._spreads = [  # the bits that have another of their field so far above them
            (1 << power, union(field.mask & field.mask >> (1 << power) for field in fields))
            for power in range((widest - 1).bit_length())
        ]
        self._above = {
            field.mask: union(other.mask for other in fields if field.level.rolls_up_to(other.level))
            for field in fields
        }
        self._levels, self._places = levels, {field.mask: levels.index(field.level) for field in fields}
        self.is_flat = not any(self._above.values())
        for name in ("implied", "attributes"):
            setattr(self, name, cache(getattr(self, name)))

    def __reduce__(self) -> tuple[Any, ...]:
        return CellSpace, (self.fields, self._levels)  # the caches cannot be pickled

    def mask_of(self, bits: int) -> Mask:
        return self.masks_of([bits])[0]

    def masks_of(self, keys: Iterable[int]) -> list[Mask]:
        """The fields in which some bit is set. An addition carries into their top bits, which then spread."""
        tops, lower = self._tops, self._lower
        masks = [((key & lower) + lower | key) & tops for key in keys]
        for distance, within in self._spreads:
            masks = [mask | mask >> distance & within for mask in masks]
        return masks

    def fields_in(self, bits: int) -> list[Field]:
        """Those of a mask or a key."""
        fields, by_length, without_last = [], self._by_length, self.without_last
        while length := bits.bit_length():
            fields.append(by_length[length])
            bits &= without_last[length]
        return fields[::-1]

    def parents(self, key: Key) -> Iterator[Key]:
        """The direct generalizations of a cell."""
        rest, without_last = key, self.without_last
        while rest:
            others = without_last[rest.bit_length()]
            yield key & others
            rest &= others

    def implied(self, mask: Mask) -> Mask:
        """The fields, and those of all levels above them."""
        return mask | union(self._above[field.mask] for field in self.fields_in(mask))

    def attributes(self, mask: Mask) -> frozenset[str]:
        return frozenset(field.level.attribute for field in self.fields_in(mask))

    def written(self, mask: Mask) -> list[Field]:
        """The fields that it takes to name a cell, in the user's order."""
        fields = self.fields_in(mask)
        if not self.is_flat:
            above = union(self._above[field.mask] for field in fields)
            nesting = {level for field in fields if not field.mask & above for level in field.level.within}
            fields = [field for field in fields if not field.mask & above or field.level in nesting]
        return sorted(fields, key=lambda field: self._places[field.mask])

    def values(self, key: Key) -> dict[Level, Any]:
        """Those that it takes to name a cell."""
        fields = self.written(key)
        return {level: values[((key & mask) >> shift) - 1] for level, mask, shift, values in fields}

    def by_mask(self, keys: Collection[Key]) -> dict[Mask, list[Key]]:
        cuboids = defaultdict(list)
        for mask, key in zip(self.masks_of(keys), keys, strict=True):
            cuboids[mask].append(key)
        return cuboids

    def most_general(self, keys: Mapping[Key, object], paced: Pace = iter) -> list[Key]:
        """The paper's min: the cells that no other one generalizes."""
        orphans = [key for key in keys if keys.keys().isdisjoint(self.parents(key))]
        cuboids, kept = self.by_mask(orphans), _Cuboids(self)
        for mask in paced(sorted(cuboids, key=int.bit_count)):
            cells = cuboids[mask]
            for coarser, general in kept.within(mask):
                cells = [key for key in cells if key & coarser not in general]
            kept.add(mask, set(cells))
        return kept.keys()

    def most_specific(self, keys: Collection[Key], paced: Pace = iter) -> list[Key]:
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

    def around(self, mask: Mask) -> Iterator[tuple[Mask, set[Key]]]:
        matching = (1 << len(self._cuboids)) - 1
        for field in self._space.fields_in(mask):
            matching &= self._with_field[field.mask]
        while length := matching.bit_length():
            yield self._cuboids[length - 1]
            matching ^= 1 << length - 1
