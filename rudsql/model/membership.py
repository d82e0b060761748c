"""Decides from a condensed representation whether a cell is a solution."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rudsql.model.bits import union
from rudsql.model.cells import CellSpace, Field, Key


@dataclass(frozen=True)
class Membership:
    """A cell passes if, in one of the `bounds`, a lower cell generalizes it and it generalizes an upper one.

    A convex space has one pair of bounds: its borders.
    """

    space: CellSpace
    bounds: Sequence[tuple[Sequence[Key], Sequence[Key]]]
    max_attributes: int | None
    first_empty: Sequence[Key] | None  # where empty cells pass, so do all specializations of these

    def __call__(self, cell: Mapping[str, Any] | None) -> bool:
        if cell is None:
            return self.first_empty is not None
        space = self.space
        fields = [field for field in space.fields if field.level.label in cell]
        mask = union(field.mask for field in fields)
        cap = self.max_attributes
        if len(fields) < len(cell) or (cap is not None and len(space.attributes(mask)) > cap):
            return False
        # A value of a nested level has a code under each of its parents.
        codes = {field.mask: _codes(field, cell[field.level.label]) for field in fields}
        if not all(codes.values()):
            return False
        if self.first_empty and self._is_below(sum(map(min, codes.values())), self.first_empty):
            return True
        return any(
            self._is_below(key, lower)
            for lower, upper in self.bounds
            for key in {
                specific & space.implied(mask)
                for specific in upper
                if all(specific & field in each for field, each in codes.items())
            }
        )

    def _is_below(self, key: Key, cells: Sequence[Key]) -> bool:
        return any(key & self.space.mask_of(general) == general for general in cells)


def _codes(field: Field, value: Any) -> set[Key]:
    pairs = zip(field.codes(), field.values, strict=True)
    return {key for key, known in pairs if known == value or (known != known and value != value)}
