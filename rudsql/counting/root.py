"""The rows that all cuboids are grouped from, with each level as a field of bits.

A genscheme is then a mask, and a cuboid is a GROUP BY on masked keys.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

from rudsql.counting.plan import Costs
from rudsql.engines.base import Engine
from rudsql.model.bits import union
from rudsql.model.columns import Sql

SAMPLE_ROWS = 4096
MEASURE = Sql("measure")


@dataclass
class Layout:
    """Where each level of a lattice lies in a key."""

    masks: list[int]  # for each level: its field and its NULL flag
    null_flags: list[int]  # for each level: the bit that is set where it is NULL, if it ever is
    usable: int  # the levels that were kept
    fields: list[int] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)  # for each field: how many codes it has

    @classmethod
    def empty(cls, levels: int) -> "Layout":
        return cls([0] * levels, [0] * levels, (1 << levels) - 1)

    @cached_property
    def any_flag(self) -> int:
        return union(self.null_flags)

    def add_field(self, largest: int) -> int:
        """The mask of a new field for the codes 0 to `largest`. A single code needs no field."""
        if not largest:
            return 0
        end = self.fields[-1].bit_length() if self.fields else 0
        self.fields.append((1 << largest.bit_length()) - 1 << end)
        self.sizes.append(largest + 1)
        return self.fields[-1]


def offset(mask: int) -> int:
    """The position of a field's lowest bit."""
    return (mask & -mask).bit_length() - 1


class Root(ABC):
    """A statement holds its keys in slots, one column each. A selector says what a mask keeps of a slot."""

    pick: ClassVar[str]  # the part of $key that $selector keeps
    is_clear: ClassVar[str]  # whether none of the NULL flags that $selector keeps is set
    shares_cells: ClassVar[bool] = False  # whether a CTE that is read twice is worked out once
    engine: Engine
    layout: Layout
    costs: Costs
    rows: int
    weight: Sql = Sql("1")  # how many rows a row stands for

    @abstractmethod
    def slots(self, mask: int) -> list[Any]:
        """Slots for the fields of `mask`; one at least."""

    @abstractmethod
    def selectors(self, mask: int, slots: Sequence[Any]) -> list[int]: ...

    @abstractmethod
    def select(self, mask: int, slots: Sequence[Any]) -> Sql:
        """A subquery of the masked slots as key0, key1, ..., with `weight` as part, and any `MEASURE`."""

    def dense_cells(self, mask: int, slots: Sequence[Any]) -> Sql | None:
        """What cuboid.sql gives, by a faster way, where there is one."""
        return None

    @property
    @abstractmethod
    def sample(self) -> list[int]:
        """The keys of some rows. They steer the plan, never an answer."""
