"""Sets of small numbers, held as the bits of an integer."""

from collections.abc import Iterable, Sequence


def members(bits: int) -> list[int]:
    """The positions of the set bits, lowest first.

    >>> members(0b10110)
    [1, 2, 4]
    """
    positions = []
    while bits:
        highest = bits.bit_length() - 1
        positions.append(highest)
        bits ^= 1 << highest
    positions.reverse()
    return positions


def is_strict_part(part: int, whole: int) -> bool:
    return part != whole == part | whole


def union(sets: Iterable[int]) -> int:
    bits = 0
    for each in sets:
        bits |= each
    return bits


def image(bits: int, images: Sequence[int]) -> int:
    """The union of `images[position]` over the members of a set.

    >>> bin(image(0b101, [0b1, 0b110, 0b11000]))
    '0b11001'
    """
    result = 0
    while bits:
        highest = bits.bit_length() - 1
        result |= images[highest]
        bits ^= 1 << highest
    return result
