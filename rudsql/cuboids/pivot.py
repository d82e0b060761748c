"""Counts the classes of a small right side in the bits of a weight, so that they add no cells.

That saves the second GROUP BY, from cells to classes, and so a third to a half of the time.
"""

from collections.abc import Sequence
from typing import NamedTuple

from rudsql.cuboids import costs
from rudsql.cuboids.aggregates import WEIGHT, Aggregate, names
from rudsql.cuboids.coded import CodedTable
from rudsql.cuboids.layout import WORD_BITS, Words, total
from rudsql.cuboids.steps import Steps
from rudsql.engines.dialect import Dialect, aliased, all_of, numbered, subquery
from rudsql.model.columns import Sql


class Lane(NamedTuple):
    """Where the count of one class lies. It has room for all the rows of that class, so it never spills."""

    key: int
    weight: int
    shift: int
    bits: int


class Pivot(NamedTuple):
    dialect: Dialect
    right: int
    right_flags: int
    lanes: Sequence[Lane]

    @classmethod
    def of(cls, table: CodedTable, right: int, right_flags: int) -> "Pivot | None":
        """None where the right side has too many classes, or they would have to be fetched."""
        if right.bit_count() > costs.PIVOT_BITS or not table.engine.capabilities.is_embedded:
            return None
        words = Words(table.layout, right)
        classes = table.engine.rows(table.cuboid(words, [WEIGHT]))
        lanes, weight, shift = [], 0, 0
        for key, (_, rows) in sorted(zip(words.joined(classes), classes, strict=True)):
            if not key & right_flags:
                if shift + rows.bit_length() > WORD_BITS:
                    weight, shift = weight + 1, 0
                lanes.append(Lane(key, weight, shift, rows.bit_length()))
                shift += rows.bit_length()
        pays = lanes and weight < costs.PIVOT_WEIGHTS
        return cls(table.engine.dialect, right, right_flags, lanes) if pays else None

    @property
    def weights(self) -> list[Aggregate]:
        return [WEIGHT._replace(name=name) for name in numbered("lanes", self.lanes[-1].weight + 1)]

    def cells(self, cells: Sql, words: Words) -> Sql:
        """The cells that have a target, each with its weight moved into the lane of its class."""

        def has(mask: int, key: int) -> Sql:
            parts = zip(words.names, words.split(mask), words.split(key), strict=True)
            return all_of(Sql(f"{word} & {bits} = {code}") for word, bits, code in parts if bits)

        cases = [""] * len(self.weights)
        for lane in self.lanes:
            cases[lane.weight] += f"WHEN {has(self.right, lane.key)} THEN {1 << lane.shift} "
        moved = [Sql(f"weight * CASE {each}ELSE 0 END::BIGINT") for each in cases]
        weights, has_target = aliased(moved, names(self.weights)), has(self.right_flags, 0)
        return subquery(
            self.dialect.sql(
                "rules/pivot.sql", keys=words.names, weights=weights, cells=cells, has_target=has_target
            )
        )

    def classes(self, steps: Steps, is_covered: Sql, count_type: Sql) -> Sql:
        counts = numbered("n", len(self.lanes))
        unpacked = [
            Sql(f"((cells.lanes{weight} >> {shift}) & {(1 << bits) - 1})::{count_type}")
            for _, weight, shift, bits in self.lanes
        ]
        return steps.sql(
            "rules/pivoted_classes.sql",
            total=total(counts),
            squares=total(f"{count} * {count}" for count in counts),
            counts=counts,
            unpacked=aliased(unpacked, counts),
            weights=names(self.weights),
            is_covered=is_covered,
        )
