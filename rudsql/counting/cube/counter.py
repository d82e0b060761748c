"""What the border search asks of an engine, and the encoding of rows as keys that all engines share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import repeat
from operator import itemgetter
from typing import Any, NamedTuple

from rudsql.counting.cube.tallies import Tallies
from rudsql.counting.encoded import WORD_BITS
from rudsql.counting.table import Table
from rudsql.engines.base import Row
from rudsql.engines.dialect import aliased, all_of, left_join, numbered, qualified, subquery
from rudsql.errors import LimitReached
from rudsql.model.bits import union
from rudsql.model.cells import CellSpace, Field, Key
from rudsql.model.columns import FLOATS, Kind, Sql
from rudsql.model.constraints import Totals
from rudsql.model.levels import Level, with_nesting

Counted = tuple[Key, Key, Totals]
"""A cell, its closure (all values that its rows share) and its tallies."""


class Value(NamedTuple):
    """A value of a level that may be in a solution."""

    rows: int
    shown: Any
    keys: Row  # what the source is matched on: its own, then its parents' if it is nested


class CellCounter(ABC):
    """Counts cells in waves. A cell comes in the same wave as its generalizations, or in a later one.

    Levels are counted as if they were unrelated columns. Cells that are sure to fail an
    antimonotone constraint stay in the engine.
    """

    def __init__(self, table: Table, levels: Sequence[Level], tallies: Tallies, max_cells: int) -> None:
        self.table, self.dialect, self.levels, self.tallies = table, table.dialect, levels, tallies
        self.space = CellSpace()
        self.counted = 0
        self._found: dict[Level, list[Value]] = {}
        self._max_cells = max_cells
        self._words: list[Sql] = []  # a key is cut into these, and no field straddles two
        described = table.engine.describe(table.select(levels)) if levels else []
        self._kinds = {level: column.kind for level, column in zip(levels, described, strict=True)}

    def start(self) -> Key:
        """Lays out `space` and readies the rows. Returns the closure of the apex."""
        self.table.engine.report("Mapping levels")
        found = {level: values for level, values in zip(self.levels, self._values(), strict=True) if values}
        self._found = found
        # Fine levels first: their cells have few rows to carry through the later ones.
        order = sorted(found, key=lambda level: sum(value.rows**2 for value in found[level]))
        fields, end = [], 0
        for level in order:
            bits = len(found[level]).bit_length()
            if end % WORD_BITS + bits > WORD_BITS:
                end += -end % WORD_BITS
            values = [value.shown for value in found[level]]
            fields.append(Field(level, (1 << bits) - 1 << end, end, values))
            end += bits
        self._words = numbered("word", -(-end // WORD_BITS))
        self.space = CellSpace(fields, self.levels)
        if fields:
            self.table.engine.report("Encoding rows")
            self._prepare(self._encoded())
        return union(
            1 << field.shift for field in fields if found[field.level][0].rows == self.tallies.of_table[0]
        )

    @abstractmethod
    def specialize(self, kept: Sequence[Key]) -> list[Counted] | None:
        """The next wave, given the cells of the last one that are worth extending; None after the last."""

    @abstractmethod
    def _values(self) -> list[list[Value]]:
        """For each level, the values that may pass, in the order of their codes."""

    @abstractmethod
    def _mapping(self, level: Level, values: Sequence[Value]) -> Sql:
        """A table of the values' keys as key0, key1, ..., and their `code`."""

    @abstractmethod
    def _prepare(self, encoded: Sql) -> None:
        """Takes the SELECT of each row's words and parts."""

    def _key(self, level: Level) -> Sql:
        return self._shown(level)

    def _shown(self, level: Level) -> Sql:
        value = self.table.value(level)
        if self._kinds[level] is Kind.SINGLE:
            value = self.dialect.spell("single_as_double", x=value)
        if self._kinds[level] in FLOATS:  # -0.0 is 0
            return self.dialect.sql("CASE WHEN $x = 0 THEN ABS($x) ELSE $x END", x=subquery(value))
        return value

    def _source_rows(self, levels: Iterable[Level], items: Sequence[Sql]) -> Sql:
        """A subquery of `items`, which may read `levels`, and each row's parts of the tallies."""
        shape = "(SELECT $items FROM $source)"
        return self.dialect.sql(shape, items=[*items, *self.tallies.parts], source=self.table.source(levels))

    def _encoded(self) -> Sql:
        dialect, source = self.dialect, self.table.source(with_nesting(self._found))
        words: list[list[Sql]] = [[] for _ in self._words]
        for number, field in enumerate(self.space.fields):
            level, values, alias = field.level, self._found[field.level], f"mapping{number}"
            keys = [subquery(self._key(each)) for each in with_nesting([level])]
            pairs = zip(keys, qualified(alias, numbered("key", len(keys))), strict=True)
            code = dialect.sql("COALESCE($code, 0)", code=Sql(f"{alias}.code"))
            # Null-safe joins are slow, so one plain key does without.
            if len(keys) > 1 or self._kinds[level] is Kind.NESTED:
                matches = all_of(dialect.spell("same", x=x, y=y) for x, y in pairs)
            else:
                matches = all_of(dialect.sql("$x = $y", x=x, y=y) for x, y in pairs)
                for null in (at for at, value in enumerate(values, 1) if value.keys[0] is None):
                    shape = "CASE WHEN $key IS NULL THEN $null ELSE $code END"
                    code = dialect.sql(shape, key=keys[0], null=null, code=code)
            if any(key is not None for value in values for key in value.keys):
                source = left_join(source, self._mapping(level, values), alias, matches)
            else:
                code = dialect.sql(
                    "CASE WHEN $nulls THEN 1 ELSE 0 END", nulls=all_of(Sql(f"{key} IS NULL") for key in keys)
                )
            word, shift = divmod(field.shift, WORD_BITS)
            words[word].append(dialect.sql("CAST($code AS BIGINT) * $unit", code=code, unit=1 << shift))
        packed = aliased((Sql(" + ".join(codes)) for codes in words), self._words)
        return dialect.sql("borders/keys.sql", words=packed, parts=self.tallies.parts, source=source)

    def _split(self, keys: Sequence[int]) -> list[tuple[int, ...]]:
        """The words of each key."""
        word, shifts = (1 << WORD_BITS) - 1, range(0, WORD_BITS * len(self._words), WORD_BITS)
        return list(zip(*[[key >> shift & word for key in keys] for shift in shifts], strict=True))

    def _passing(self, keys: Sequence[Sql], rows: Sql, more: Sequence[Sql] = ()) -> Sql:
        """Groups rows by `keys`, and selects those, then `more`, then the tallies."""
        return self.dialect.sql(
            "borders/cells.sql",
            columns=[*aliased(keys, numbered("key", len(keys))), *more, *self.tallies.totals],
            rows=rows,
            keys=keys,
            may_pass=self.tallies.may_pass,
            most=min(self._max_cells - self.counted + 1, 2**31 - 1),
        )

    def _merge(self, rows: Sql, more: Sequence[Sql] = (), by: Sequence[Sql] = ()) -> Sql:
        """Rows with equal words, and equal columns `by`, as one: those, then `more`, then the parts."""
        names = [*by, *self._words]
        return self.dialect.sql(
            "borders/merge.sql",
            columns=[*aliased(qualified("cells", names), names), *more, *self.tallies.merged],
            rows=rows,
            keys=[*qualified("cells", by), *self._merge_keys],
        )

    @property
    def _merge_keys(self) -> list[Sql]:
        return [*qualified("cells", self._words), *self.tallies.unmerged]

    @property
    def _shared_bits(self) -> list[Sql]:
        """The bits that are set in all rows of a cell, then those set in any. They agree on its closure."""
        shapes = ["BIT_AND($x)"] * len(self._words) + ["BIT_OR($x)"] * len(self._words)
        pairs = zip(shapes, qualified("cells", self._bit_names), strict=True)
        bits = [self.dialect.sql(shape, x=x) for shape, x in pairs]
        return aliased(bits, self._bit_names)

    @property
    def _bit_names(self) -> list[Sql]:
        return [*numbered("in_all", len(self._words)), *numbered("in_any", len(self._words))]

    def _read(self, rows: Sequence[Row]) -> list[Counted]:
        """From rows of a key's words, their `_shared_bits` and the tallies."""
        self._admit(len(rows))
        self.counted += len(rows)
        words, mask_of = len(self._words), self.space.mask_of
        keys, in_all, in_any = (_joined(rows, range(at * words, (at + 1) * words)) for at in range(3))
        closures = [common & ~mask_of(common ^ some) for common, some in zip(in_all, in_any, strict=True)]
        return list(zip(keys, closures, map(itemgetter(slice(3 * words, None)), rows), strict=True))

    def _admit(self, cells: int) -> None:
        if self.counted + cells > self._max_cells:
            raise LimitReached(f"Stopped at --max-candidates {self._max_cells:,}.")


def _joined(rows: Sequence[Row], columns: range) -> Iterable[int]:
    bits: Iterable[int] = map(itemgetter(columns[0]), rows)
    for word, column in enumerate(columns[1:], 1):
        shifted = map(int.__lshift__, map(itemgetter(column), rows), repeat(WORD_BITS * word))
        bits = map(int.__or__, bits, shifted)
    return bits
