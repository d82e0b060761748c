"""Counts cells on a warehouse's own table, with one scan for each rank. SELECT rights are enough."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import combinations

from rudsql.counting.cube.counter import CellCounter, Counted, Value
from rudsql.engines.dialect import aliased, numbered, qualified, subquery
from rudsql.model.cells import Key, Mask
from rudsql.model.columns import Kind, Sql
from rudsql.model.levels import Level, with_nesting

_LEVELS_TOGETHER = 40
_WORDS_TOGETHER = 4000  # of the masks in one statement, whose length some engines limit
_AS_LITERALS = (Kind.INTEGER, Kind.DECIMAL, Kind.TEXT)


class Rescanning(CellCounter):
    """A wave is the cuboids of one rank whose direct generalizations all have a cell to extend.

    Mapping tables travel in the statement as VALUES.
    """

    _encoded_rows = Sql()

    def specialize(self, kept: Sequence[Key]) -> list[Counted] | None:
        if not (masks := self._next_rank(set(self.space.by_mask(kept)))):
            return None
        step, wave = max(1, _WORDS_TOGETHER // len(self._words)), []
        for batch in (masks[start : start + step] for start in range(0, len(masks), step)):
            rows = self.table.engine.rows(self._cuboids(batch))
            cells = zip(rows, self._read([row[1:] for row in rows]), strict=True)
            # A value that was left without a code leaves its field clear.
            wave += [cell for row, cell in cells if self.space.mask_of(cell[0]) == batch[row[0]]]
        return wave

    def _next_rank(self, alive: set[Mask]) -> list[Mask]:
        """The paper's Semi-Product, on cuboids."""
        if alive == {0}:
            return [field.mask for field in self.space.fields]
        siblings: dict[Mask, list[Mask]] = {}
        for mask in sorted(alive):
            siblings.setdefault(mask ^ self.space.fields_in(mask)[-1].mask, []).append(mask)
        masks: list[Mask] = []
        for x, y in (pair for family in siblings.values() for pair in combinations(family, 2)):
            if all((x | y) ^ field.mask in alive for field in self.space.fields_in(x & y)):
                masks.append(x | y)
                self._admit(len(masks))
        return masks

    def _cuboids(self, masks: Sequence[Mask]) -> Sql:
        dialect, words = self.dialect, self._words
        selectors, kept = numbered("keep", len(words)), numbered("kept", len(words))
        picked = [
            dialect.sql("$word & $mask", word=word, mask=selector)
            for word, selector in zip(qualified("cells", words), qualified("steps", selectors), strict=True)
        ]
        steps = [[number, *self._split(mask)] for number, mask in enumerate(masks)]
        rows = self._fanned_out(
            self._encoded_rows,
            dialect.integers([Sql("step"), *selectors], steps),
            [*aliased(picked, kept), *aliased(qualified("cells", words), words)],
        )
        return self._passing(qualified("cells", [Sql("step"), *kept]), rows, self._shared_bits(words, words))

    def _fanned_out(self, rows: Sql, steps: Sql, items: Sequence[Sql]) -> Sql:
        parts = aliased(qualified("cells", self.tallies.names), self.tallies.names)
        return subquery(
            self.dialect.sql("borders/fan_out.sql", columns=[*items, *parts], rows=rows, steps=steps)
        )

    def _values(self) -> list[list[Value]]:
        found: list[list[Value]] = []
        for start in range(0, len(self.levels), _LEVELS_TOGETHER):
            found += self._values_of(self.levels[start : start + _LEVELS_TOGETHER])
            self._admit(sum(map(len, found)))
        return found

    def _values_of(self, levels: Sequence[Level]) -> list[list[Value]]:
        """In one scan. Each level's rows have NULL in the slots of the others."""
        dialect = self.dialect
        needs = [[self._shown(level), *map(self._key, with_nesting([level]))] for level in levels]
        slots = list(dict.fromkeys(value for values in needs for value in values))
        names = numbered("slot", len(slots))
        picked = [
            dialect.sql(
                "CASE WHEN steps.step IN ($steps) THEN $value END",
                steps=[step for step, values in enumerate(needs) if slot in values],
                value=name,
            )
            for slot, name in zip(slots, qualified("cells", names), strict=True)
        ]
        kept = numbered("kept", len(slots))
        rows = self._fanned_out(
            self._source_rows(with_nesting(levels), aliased(slots, names)),
            dialect.integers([Sql("step")], [[step] for step in range(len(levels))]),
            aliased(picked, kept),
        )
        found: list[list[Value]] = [[] for _ in levels]
        for step, *row in self.table.engine.rows(
            self._passing(qualified("cells", [Sql("step"), *kept]), rows)
        ):
            shown, *keys = (row[slots.index(value)] for value in needs[step])
            found[step].append(Value(int(row[len(slots)]), shown, tuple(keys)))
        return [
            sorted(values, key=lambda value: [(key is None, key) for key in value.keys]) for values in found
        ]

    def _key(self, level: Level) -> Sql:
        """Values that might not survive the trip to Python and back are matched by the engine's own text."""
        dialect, value, kind = self.dialect, self._shown(level), self._kinds[level]
        if kind in _AS_LITERALS:
            return value
        if kind is Kind.ZONED:
            value = dialect.spell("zoned_as_time", x=value, zone=dialect.literal("UTC"))
        return dialect.spell("text", x=dialect.spell("as_text", x=value))

    def _mapping(self, level: Level, values: Sequence[Value]) -> Sql:
        dialect, columns = (
            self.dialect,
            [range(1, len(values) + 1), *zip(*(value.keys for value in values), strict=True)],
        )
        texts = numbered("text", len(columns))
        typed = [
            dialect.sql(f"CAST($x AS {type_})", x=text) if (type_ := _number_type(column)) else text
            for text, column in zip(texts, columns, strict=True)
        ]
        rows = [
            dialect.render([dialect.literal(_text(each)) for each in row])
            for row in zip(*columns, strict=True)
        ]
        return dialect.sql(
            "(SELECT $columns FROM $rows AS inlined)",
            columns=aliased(typed, [Sql("code"), *numbered("key", len(columns) - 1)]),
            rows=dialect.listed(texts, rows),
        )

    def _prepare(self, encoded: Sql) -> None:
        self._encoded_rows = subquery(self._merge(subquery(encoded)))


def _text(key: object) -> str | None:
    return None if key is None else f"{key:f}" if isinstance(key, Decimal) else str(key)


def _number_type(keys: Sequence[object]) -> str | None:
    """A type that holds the keys, unless they are text."""
    if not (numbers := [key for key in keys if isinstance(key, int | Decimal)]):
        return None
    if all(isinstance(number, int) and abs(number) < 2**63 for number in numbers):
        return "BIGINT"
    return f"DECIMAL(38, {max(len(f'{Decimal(number):f}'.partition('.')[2]) for number in numbers)})"
