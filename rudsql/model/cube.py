"""The cube lattice (cube paper, section 2), as plain values."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import product
from math import prod
from typing import Self


class Symbol(Enum):
    """What a cell may hold besides values of the data, None among them."""

    ALL = "ALL"
    EMPTY = "EMPTY"

    def __repr__(self) -> str:
        return self.name


ALL, EMPTY = Symbol.ALL, Symbol.EMPTY


@dataclass(frozen=True, init=False)
class Cell:
    """A value or `ALL` for each dimension. `EMPTY` in any of them makes it the empty tuple.

    >>> Cell("a1", "b1", "c1") + Cell("a1", "b2", "c1")
    Cell('a1', ALL, 'c1')
    >>> Cell("a1", ALL) * Cell("a2", ALL)
    Cell(EMPTY, EMPTY)
    """

    values: tuple[Hashable, ...]

    def __init__(self, *values: Hashable) -> None:
        object.__setattr__(self, "values", (EMPTY,) * len(values) if EMPTY in values else values)

    def __repr__(self) -> str:
        return f"Cell({', '.join(map(repr, self.values))})"

    @property
    def is_empty(self) -> bool:
        return EMPTY in self.values

    @property
    def rank(self) -> int:
        """The number of steps down from the cell that is `ALL` throughout."""
        return len(self._bound) + self.is_empty

    def generalizes(self, other: "Cell") -> bool:
        """The paper's order. Each cell generalizes itself and the empty tuple."""
        return self + other == self

    def __add__(self, other: "Cell") -> "Cell":
        """Sum: the most specific cell that generalizes both."""
        if self.is_empty or other.is_empty:
            return other if self.is_empty else self
        return Cell(*(x if x == y else ALL for x, y in zip(self.values, other.values, strict=True)))

    def __mul__(self, other: "Cell") -> "Cell":
        """Product: the most general cell that specializes both."""
        pairs = zip(self.values, other.values, strict=True)
        return Cell(*(y if x is ALL else x if y is ALL or x == y else EMPTY for x, y in pairs))

    def semi_product(self, other: "Cell") -> "Cell":
        """The Product if the two bind the same dimensions but for the last, and `other`'s last is later."""
        ours, theirs = self._bound, other._bound
        if ours and ours[:-1] == theirs[:-1] and ours < theirs:
            return self * other
        return Cell(*[EMPTY] * len(self.values))

    @property
    def _bound(self) -> list[int]:
        return [position for position, value in enumerate(self.values) if value is not ALL]


class CubeLattice:
    """Every cell over the values of some dimensions, and the empty tuple.

    >>> lattice = CubeLattice.of_rows([("a1", "b1"), ("a1", "b2"), ("a2", "b1")])
    >>> lattice.size, lattice.level_sizes()
    (10, [1, 4, 4, 1])
    """

    def __init__(self, domains: Iterable[Iterable[Hashable]]) -> None:
        self.domains = [tuple(dict.fromkeys(domain)) for domain in domains]
        self.apex = Cell(*[ALL] * len(self.domains))
        self.empty = Cell(*[EMPTY] * len(self.domains))

    @classmethod
    def of_rows(cls, rows: Iterable[Sequence[Hashable]]) -> Self:
        return cls(zip(*rows, strict=True))

    @property
    def size(self) -> int:
        return prod(len(domain) + 1 for domain in self.domains) + 1

    def level_sizes(self) -> list[int]:
        """The number of cells of each rank (Proposition 2.2), found without listing them."""
        sizes = [1]
        for domain in self.domains:
            sizes = [free + bound * len(domain) for free, bound in zip([*sizes, 0], [0, *sizes], strict=True)]
        return [*sizes, 1]

    def __iter__(self) -> Iterator[Cell]:
        for values in product(*((ALL, *domain) for domain in self.domains)):
            yield Cell(*values)
        yield self.empty
