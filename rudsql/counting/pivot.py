"""Counts the classes of a small right side in the bits of a weight, so that they add no cells."""

from collections.abc import Sequence
from typing import NamedTuple

from rudsql.counting.encoded import WORD_BITS, Encoded, Word
from rudsql.engines.dialect import aliased, all_of, numbered, subquery
from rudsql.model.columns import Sql

_MAX_BITS = 4  # of a right side, for its classes to be worth listing
_MAX_LANES = 8  # unpacking more costs what it saves


class Lane(NamedTuple):
    """Where the count of one class lies. It has room for all the rows of that class, so it never spills."""

    key: int
    weight: int
    shift: int
    bits: int


class Pivot(NamedTuple):
    root: Encoded
    right: int
    right_flags: int
    lanes: Sequence[Lane]

    @classmethod
    def of(cls, root: Encoded, right: int, right_flags: int) -> "Pivot | None":
        """None where the right side has too many classes."""
        lanes, weight, shift = [], 0, 0
        for key, rows in root.histogram(right) if right.bit_count() <= _MAX_BITS else ():
            if not key & right_flags:
                if shift + rows.bit_length() > WORD_BITS:
                    weight, shift = weight + 1, 0
                lanes.append(Lane(key, weight, shift, rows.bit_length()))
                shift += rows.bit_length()
        return cls(root, right, right_flags, lanes) if 0 < len(lanes) <= _MAX_LANES else None

    @property
    def weights(self) -> list[Sql]:
        return [Sql("weight"), *numbered("more", self.lanes[-1].weight)]

    def cells(self, cells: Sql, slots: Sequence[Word]) -> Sql:
        """The cells that have a target, each with its weight moved into the lane of its class."""
        keys = numbered("key", len(slots))

        def has(mask: int, key: int) -> Sql:
            words = zip(keys, self.root.selectors(mask, slots), self.root.selectors(key, slots), strict=True)
            return all_of(Sql(f"{word} & {selector} = {code}") for word, selector, code in words if selector)

        cases = [""] * len(self.weights)
        for lane in self.lanes:
            cases[lane.weight] += f"WHEN {has(self.right, lane.key)} THEN {1 << lane.shift} "
        moved = [Sql(f"cells.weight * CASE {each}ELSE 0 END::BIGINT") for each in cases]
        weights, has_target = aliased(moved, self.weights), has(self.right_flags, 0)
        return subquery(
            self.root.engine.dialect.sql(
                "pivot.sql", keys=keys, weights=weights, cells=cells, has_target=has_target
            )
        )

    def classes(self, cells: Sql, steps: Sql, is_covered: Sql, count_type: Sql) -> Sql:
        counts, weights = numbered("n", len(self.lanes)), self.weights
        unpacked = [
            Sql(f"((cells.{weights[weight]} >> {shift}) & {(1 << bits) - 1})::{count_type}")
            for _, weight, shift, bits in self.lanes
        ]
        return self.root.engine.dialect.sql(
            "pivoted_classes.sql",
            total=Sql(" + ".join(counts)),
            squares=Sql(" + ".join(f"{count} * {count}" for count in counts)),
            counts=counts,
            unpacked=aliased(unpacked, counts),
            is_covered=is_covered,
            cells=cells,
            steps=steps,
        )
