"""Counts the classes of a small right side in the bits of a weight, so that they add no cells."""

from collections.abc import Sequence
from typing import NamedTuple

from rudsql.counting.encoded import WORD_BITS, Encoded
from rudsql.engines.dialect import numbered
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
    right: int
    right_flags: int
    lanes: Sequence[Lane]

    @property
    def weights(self) -> list[Sql]:
        return [Sql("weight"), *numbered("more", self.lanes[-1].weight)]


def find_pivot(root: Encoded, right: int, right_flags: int) -> Pivot | None:
    if right.bit_count() > _MAX_BITS:
        return None
    lanes, weight, shift = [], 0, 0
    for key, rows in root.histogram(right):
        if not key & right_flags:
            if shift + rows.bit_length() > WORD_BITS:
                weight, shift = weight + 1, 0
            lanes.append(Lane(key, weight, shift, rows.bit_length()))
            shift += rows.bit_length()
    return Pivot(right, right_flags, lanes) if lanes and len(lanes) <= _MAX_LANES else None
