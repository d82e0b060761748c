"""The rows that all cuboids are grouped from, with each level as a field of bits.

A genscheme is then a mask, and a cuboid is a GROUP BY on masked keys.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from rudsql.counting.plan import Costs
from rudsql.engines.base import Engine
from rudsql.engines.dialect import aliased, numbered
from rudsql.engines.embedded import Embedded
from rudsql.model.bits import union
from rudsql.model.columns import Sql

WORD_BITS = 63
WORD = (1 << WORD_BITS) - 1
SAMPLE_ROWS = 4096
MEASURE = Sql("measure")


@dataclass
class Layout:
    """Where each level of a lattice lies in a key. No field straddles two words."""

    masks: list[int]  # for each level: its field and its NULL flag
    null_flags: list[int]  # for each level: the bit that is set where it is NULL, if it ever is
    usable: int  # the levels that were kept
    fields: list[int] = field(default_factory=list)
    _end: int = 0

    @classmethod
    def empty(cls, levels: int) -> "Layout":
        return cls([0] * levels, [0] * levels, (1 << levels) - 1)

    @cached_property
    def any_flag(self) -> int:
        return union(self.null_flags)

    @property
    def words(self) -> int:
        return max(1, -(-self._end // WORD_BITS))

    def reserve(self, bits: int) -> None:
        """Starts a new word unless `bits` more fit in this one."""
        if self._end % WORD_BITS + bits > WORD_BITS:
            self._end += -self._end % WORD_BITS

    def add_field(self, largest: int) -> int:
        """The mask of a new field for the codes 0 to `largest`."""
        bits = largest.bit_length()
        self.reserve(bits)
        mask = (1 << bits) - 1 << self._end
        self._end += bits
        if mask:
            self.fields.append(mask)
        return mask


def offset(mask: int) -> int:
    """The position of a field's lowest bit."""
    return (mask & -mask).bit_length() - 1


class Root(ABC):
    """Keys come in slots, one column each. A selector says what part of a slot a mask keeps."""

    pick: ClassVar[str]  # the part of $key that $selector keeps
    is_clear: ClassVar[str]  # whether none of the NULL flags that $selector keeps is set
    engine: Engine
    layout: Layout
    costs: Costs
    rows: int
    weight: Sql = Sql("1")  # how many rows a row stands for

    @abstractmethod
    def slots(self, mask: int) -> list[int]:
        """The slots that hold some of `mask`; one at least."""

    @abstractmethod
    def selectors(self, mask: int, slots: Sequence[int]) -> list[int]: ...

    @abstractmethod
    def select(self, mask: int, slots: Sequence[int]) -> Sql:
        """A subquery of the masked slots as key0, key1, ..., with `weight` as part, and any `MEASURE`."""

    @property
    @abstractmethod
    def sample(self) -> list[int]:
        """The keys of some rows. They steer the plan, never an answer."""


class Packed(Root):
    """A scratch table of 63-bit words in the embedded engine."""

    pick = "$key & $selector"
    is_clear = "$key & $selector = 0"
    engine: Embedded
    costs = Costs(statement=400_000, scan=0.5, leaves=4000, rehearse_above=32 * SAMPLE_ROWS)

    def __init__(
        self, engine: Embedded, layout: Layout, table: Sql, rows: int, *, measured: bool = False
    ) -> None:
        self.engine, self.layout, self.table, self.rows = engine, layout, table, rows
        self._carried = [MEASURE] if measured else []

    @classmethod
    def of_keys(cls, engine: Embedded, layout: Layout, keys: Iterable[int]) -> "Packed":
        words = range(layout.words)
        rows = [[key >> WORD_BITS * word & WORD for word in words] for key in keys]
        listed = engine.dialect.integers(numbered("word", layout.words), rows)
        return cls(
            engine, layout, *engine.create("sample", engine.dialect.sql("FROM $listed", listed=listed))
        )

    def slots(self, mask: int) -> list[int]:
        return [word for word in range(self.layout.words) if mask >> WORD_BITS * word & WORD] or [0]

    def selectors(self, mask: int, slots: Sequence[int]) -> list[int]:
        return [mask >> WORD_BITS * word & WORD for word in slots]

    def select(self, mask: int, slots: Sequence[int]) -> Sql:
        dialect, words = self.engine.dialect, numbered("word", self.layout.words)
        kept = zip(slots, self.selectors(mask, slots), strict=True)
        keys = [dialect.sql(self.pick, key=words[slot], selector=selector) for slot, selector in kept]
        items = [*aliased([*keys, self.weight], [*numbered("key", len(keys)), Sql("part")]), *self._carried]
        return dialect.sql("(SELECT $items FROM $table)", items=items, table=self.table)

    @cached_property
    def sample(self) -> list[int]:
        statement = self.engine.dialect.sql(
            "SELECT $words FROM $table WHERE hash(rowid) % $rows < $wanted",
            words=numbered("word", self.layout.words),
            table=self.table,
            rows=max(self.rows, 1),
            wanted=SAMPLE_ROWS,
        )
        shifts = range(0, WORD_BITS * self.layout.words, WORD_BITS)
        return [sum(map(int.__lshift__, words, shifts)) for words in self.engine.rows(statement)]
