"""Counts cells on a warehouse's own table, with one scan for each rank. SELECT rights are enough."""

import random
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations

from rudsql.counting.cube.counter import CellCounter, Counted, Value
from rudsql.counting.plan import Costs, Cuboid, Planner
from rudsql.counting.root import SAMPLE_ROWS
from rudsql.engines.dialect import aliased, numbered, qualified, subquery
from rudsql.model.cells import Key, Mask
from rudsql.model.columns import Kind, Sql
from rudsql.model.levels import Level, with_nesting

_LEVELS_TOGETHER = 40
_WORDS_TOGETHER = 3000  # of the masks in one statement, whose length some engines limit
_COSTS = Costs(statement=0, scan=1, leaves=_WORDS_TOGETHER, forecast_above=0)  # all trees share a statement
_NODE = Sql("cells.node")


class Rescanning(CellCounter):
    """A wave is the cuboids of one rank whose direct generalizations all have a cell to extend.

    Mapping tables travel in the statement as VALUES, and shared cuboids are subqueries of it.
    """

    _encoded_rows = Sql()

    def specialize(self, kept: Sequence[Key]) -> list[Counted] | None:
        if not (masks := self._next_rank(set(self.space.by_mask(kept)))):
            return None
        step, wave = max(1, _WORDS_TOGETHER // len(self._words)), []
        for start in range(0, len(masks), step):
            tree = Cuboid(0, 0, list(self._planner.plan(masks[start : start + step])))
            rows, leaves = self.table.engine.rows(self._cuboids(tree)), tree.leaves()
            cells = zip(rows, self._read([row[1:] for row in rows]), strict=True)
            # A value that was left without a code leaves its field clear.
            wave += [cell for row, cell in cells if self.space.mask_of(cell[0]) == leaves[row[0]].mask]
        return wave

    @cached_property
    def _planner(self) -> Planner:
        """Its sample is drawn from each level's own counts, so no row of the table is fetched."""
        fields, rows, draw = self.space.fields, int(self.tallies.of_table[0]), random.Random(0).choices
        columns = []
        for field in fields:
            counts = [value.rows for value in self._found[field.level]]
            columns.append(draw([0, *field.codes()], [max(rows - sum(counts), 0), *counts], k=SAMPLE_ROWS))
        sample = list(map(sum, zip(*columns, strict=True)))
        masks, sizes = [field.mask for field in fields], [len(field.values) + 1 for field in fields]
        return Planner(masks, sizes, sample, rows, _COSTS)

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

    def _cuboids(self, tree: Cuboid) -> Sql:
        """Regroups the rows once for each depth of the tree. A cell's node is the number of its leaf."""
        dialect, words = self.dialect, self._words
        selectors = numbered("keep", len(words))
        picked = [
            dialect.spell("masked", x=word, mask=selector)
            for word, selector in zip(qualified("cells", words), qualified("steps", selectors), strict=True)
        ]
        rows, parent, bits, nodes = self._encoded_rows, Sql("0"), words * 2, [tree]
        while True:
            steps = [(at, child) for at, node in enumerate(nodes) for child in node.children or [node]]
            rows = self._fanned_out(
                rows,
                parent,
                selectors,
                [[at, *self._split([child.mask])[0]] for at, child in steps],
                aliased([*picked, *qualified("cells", bits)], [*words, *self._bit_names]),
            )
            parent, bits, nodes = _NODE, self._bit_names, [child for _, child in steps]
            if not any(node.children for node in nodes):
                return self._passing([_NODE, *qualified("cells", words)], rows, self._shared_bits)
            rows = subquery(self._merge(rows, self._shared_bits, by=[Sql("node")]))

    def _fanned_out(
        self, rows: Sql, parent: Sql, selectors: list[Sql], steps: list[list[int]], items: Sequence[Sql]
    ) -> Sql:
        """Each of `steps` is a parent's number, and then its `selectors`."""
        names = [Sql("child"), Sql("parent"), *selectors]
        listed = self.dialect.integers(names, [[child, *step] for child, step in enumerate(steps)])
        columns = [*items, *aliased(qualified("cells", self.tallies.names), self.tallies.names)]
        return subquery(
            self.dialect.sql("borders/fan_out.sql", columns=columns, rows=rows, steps=listed, parent=parent)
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
                "CASE WHEN steps.child IN ($steps) THEN $value END",
                steps=[step for step, values in enumerate(needs) if slot in values],
                value=name,
            )
            for slot, name in zip(slots, qualified("cells", names), strict=True)
        ]
        kept = numbered("kept", len(slots))
        rows = self._fanned_out(
            self._source_rows(with_nesting(levels), aliased(slots, names)),
            Sql("0"),
            [],
            [[0]] * len(levels),
            aliased(picked, kept),
        )
        found: list[list[Value]] = [[] for _ in levels]
        for step, *row in self.table.engine.rows(self._passing([_NODE, *qualified("cells", kept)], rows)):
            shown, *keys = (row[slots.index(value)] for value in needs[step])
            found[step].append(Value(int(row[len(slots)]), shown, tuple(keys)))
        return [
            sorted(values, key=lambda value: [(key is None, key) for key in value.keys]) for values in found
        ]

    def _key(self, level: Level) -> Sql:
        """The engine's own text of a value, which survives the trip to Python and back whatever its type."""
        dialect, value, kind = self.dialect, self._shown(level), self._kinds[level]
        if kind is Kind.ZONED:
            value = dialect.spell("zoned_as_time", x=value, zone=dialect.literal("UTC"))
        text = dialect.spell("text", x=value if kind is Kind.TEXT else dialect.spell("as_text", x=value))
        if kind is Kind.DECIMAL:  # 1.50 is 1.5
            return dialect.sql("CASE WHEN $x LIKE '%.%' THEN RTRIM(RTRIM($x, '0'), '.') ELSE $x END", x=text)
        return text

    def _mapping(self, level: Level, values: Sequence[Value]) -> Sql:
        dialect, keys = self.dialect, numbered("key", len(values[0].keys))
        rows = [
            dialect.render([dialect.literal(text) for text in (str(code), *value.keys)])
            for code, value in enumerate(values, 1)
        ]
        return dialect.sql(
            "(SELECT CAST(listed_code AS BIGINT) AS code, $keys FROM $rows AS inlined)",
            keys=keys,
            rows=dialect.listed([Sql("listed_code"), *keys], rows),
        )

    def _prepare(self, encoded: Sql) -> None:
        self._encoded_rows = subquery(self._merge(subquery(encoded)))
