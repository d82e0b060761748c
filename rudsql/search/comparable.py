"""Keeps out the levels that only tell the sides apart. That January vanished in February is no news."""

from functools import reduce

from rudsql.cuboids.sides import Cuboids, SideCounts
from rudsql.model.cells import APEX, Field, Key
from rudsql.model.changes import Sides

_ONE_SIDED = 0.1  # of a side's rows may lie in cells that the other side lacks


class Comparable:
    """An attribute is a clock if one of its levels tells the sides apart. Its weekdays may still compare."""

    def __init__(self, counts: SideCounts, *, are_named: bool) -> None:
        self._space = counts.space
        self.singles = counts.of_cuboids([0, *(field.mask for field in counts.fields)])
        self.whole = self.singles[0][APEX]
        self._clocks = {each.level.attribute for each in counts.fields if self._tells_sides_apart(each)}
        self.fields = list(filter(self._compares, counts.fields)) or (counts.fields if are_named else [])

    def clashes(self, pairs: Cuboids) -> set[frozenset[str]]:
        """Attributes that tell the sides apart together, as a weekday and a day of the month do."""
        attributes = self._space.attributes
        return {
            attributes(mask)
            for mask, cells in pairs.items()
            if len(attributes(mask)) > 1
            and attributes(mask) & self._clocks
            and min(self._one_sided(cells)) > _ONE_SIDED
        }

    def _tells_sides_apart(self, field: Field) -> bool:
        """Nearly all rows of one side, and most of the other, have values of their own."""
        least, most = sorted(self._one_sided(cells := self.singles[field.mask]))
        return (least > 1 / 2 and most > 1 - _ONE_SIDED) or not any(map(_is_shared, cells.values()))

    def _compares(self, field: Field) -> bool:
        cells = self.singles[field.mask]
        if self._tells_sides_apart(field) or any(each.rows == self.whole.rows for each in cells.values()):
            return False
        return field.level.attribute not in self._clocks or max(self._one_sided(cells)) <= _ONE_SIDED

    def _one_sided(self, cells: dict[Key, Sides]) -> list[float]:
        alone = reduce(Sides.plus, (each for each in cells.values() if not _is_shared(each)), Sides())
        return [own.rows / (all_.rows or 1) for own, all_ in zip(alone, self.whole, strict=True)]


def _is_shared(cell: Sides) -> bool:
    return bool(cell.before.rows and cell.after.rows)
