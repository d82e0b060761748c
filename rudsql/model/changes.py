"""What rows add up to before and after, and how the change of a metric is shared out among segments."""

from collections.abc import Sequence
from operator import add
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

_ROUNDING = 1e-11  # of a sum of floats; a difference within this share of it is none


class Sums(Struct, frozen=True, gc=False):
    """Each row adds y to the metric's numerator and x to its denominator. Where it has none, x is 1."""

    rows: float = 0
    y: float = 0
    x: float = 0
    yy: float = 0
    xy: float = 0
    xx: float = 0

    def plus(self, other: "Sums") -> "Sums":
        return Sums(*map(add, astuple(self), astuple(other)))

    def minus(self, other: "Sums") -> "Sums":
        rows, y, x, yy, xy, xx = astuple(other)
        if self.rows == rows:
            return Sums()
        y, x = difference(self.y, y), difference(self.x, x)
        return Sums(self.rows - rows, y, x, self.yy - yy, self.xy - xy, self.xx - xx)

    @property
    def ratio(self) -> float | None:
        return self.y / self.x if self.x else None


class Sides(NamedTuple):
    before: Sums = Sums()
    after: Sums = Sums()

    def plus(self, other: "Sides") -> "Sides":
        return Sides(self.before.plus(other.before), self.after.plus(other.after))

    def minus(self, other: "Sides") -> "Sides":
        return Sides(self.before.minus(other.before), self.after.minus(other.after))

    @property
    def rows(self) -> float:
        return self.before.rows + self.after.rows


class Part(NamedTuple):
    """Of a change. Only a ratio has a `rate` and a `mix`."""

    contribution: float
    rate: float | None = None
    mix: float | None = None


def difference(x: float, y: float) -> float:
    return x - y if abs(x - y) > _ROUNDING * abs(x) else 0


def parts_of_total(whole: Sides, segments: Sequence[Sides]) -> list[Part]:
    """One for each segment, and a last one for the rest."""
    for segment in segments:
        whole = whole.minus(segment)
    return [Part(each.after.y - each.before.y) for each in (*segments, whole)]


def parts_of_ratio(whole: Sides, segments: Sequence[Sides]) -> list[Part]:
    """Each segment is set against the rows that are left after it, so none depends on those below it.

    >>> grown = Sides(Sums(10, y=5, x=10), Sums(30, y=15, x=30))
    >>> others = Sides(Sums(90, y=9, x=90), Sums(70, y=7, x=70))
    >>> [round(part.contribution, 9) for part in parts_of_ratio(grown.plus(others), [grown])]
    [0.08, 0.0]
    """
    parts, scale = [], 1.0
    for segment in segments:
        rest = whole.minus(segment)
        before, after = (own.x / all_.x if all_.x else 0 for own, all_ in zip(segment, whole, strict=True))
        rest_share = 1 - (before + after) / 2
        contribution = difference(_moved(whole), rest_share * _moved(rest))
        # By the harmonic mean of its weights, a segment that all but appeared has all but no rate.
        rate = 2 * before * after / (before + after or 1) * _moved(segment)
        parts.append(Part(scale * contribution, scale * rate, scale * difference(contribution, rate)))
        whole, scale = rest, scale * rest_share
    return [*parts, Part(scale * _moved(whole))]


def _moved(sides: Sides) -> float:
    before, after = (each.ratio for each in sides)
    return 0.0 if before is None or after is None else difference(after, before)
