"""How far a cell moved apart from other rows, and whether noise could do that.

A surprise is a chi-square of one degree: the square of so many standard errors.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from math import inf, log1p, sqrt
from statistics import NormalDist, median
from typing import NamedTuple

from msgspec import Struct

from rudsql.model.changes import Sides, Sums, difference

_USUAL_SURPRISE = NormalDist().inv_cdf(0.75) ** 2  # the median, under chance
_LARGE = 0.01  # of all variation among the rows
_FEWEST_PEERS = 10  # whose spread may overrule what the rows say
_FEWEST_DEGREES = 3  # with fewer, a shift of a hundred times the peers' would pass for noise


class Contrast(Struct, frozen=True, gc=False):
    """A cell against other rows."""

    shift: float = 0
    weight: float = 0  # the shift's precision, up to a factor, if noise depended on size alone
    variance: float = inf  # the shift's, if each row were an independent draw
    own: float = 0  # the shift against no change at all
    is_in_step: bool = False  # whether one change of all rows could give this shift
    grain: float = 0  # of a count, the shift that one row makes. Noise is never finer

    @property
    def importance(self) -> float:
        """Greatest for the very rows that moved. Rows that stood still while others moved get half."""
        return 0 if self.is_in_step else self.weight * (self.shift**2 + min(self.shift**2, self.own**2)) / 2

    @property
    def surprise(self) -> float:
        """Among independent rows."""
        if self.is_in_step or not self.shift:
            return 0
        return self.shift**2 / self.variance if self.variance else inf


Aspect = Callable[[Sides, Sides], Contrast]
"""One way in which a cell may have moved apart from other rows."""


class Size(Struct, frozen=True):
    """How a sum is split between the sides."""

    of: Callable[[Sums], tuple[float, float]]  # the sum, and the sum of its squares
    is_signed: bool = False

    def __call__(self, cell: Sides, others: Sides) -> Contrast:
        sides = (*cell, *others)
        (y0, yy0), (y1, yy1), (z0, zz0), (z1, zz1) = map(self.of, sides)
        masses = [y0, y1, z0, z1]
        if self.is_signed:  # such a sum may be near 0, so a bound on that of its magnitudes stands in
            masses = [sqrt(abs(side.rows * self.of(side)[1])) for side in sides]
        ours, theirs = masses[0] + masses[1], masses[2] + masses[3]
        if ours <= 0 or theirs <= 0 or not 0 < (p := (masses[1] + masses[3]) / (ours + theirs)) < 1:
            return Contrast()
        q = 1 - p
        shift = difference(q * y1 / ours + p * z0 / theirs, p * y0 / ours + q * z1 / theirs)
        variance = _variance(yy0, yy1, q, p) / ours**2 + _variance(zz0, zz1, q, p) / theirs**2
        weight = ours * theirs / (ours + theirs) / (p * q)
        grain = 1 / ours / 2 if (y0, y1, z0, z1) == (yy0, yy1, zz0, zz1) else 0
        return Contrast(shift, weight, variance * (p * q) ** 2, (y1 - y0) / ours / 2, grain=grain)


class Rate(Struct, frozen=True):
    """How y over x moved. A cell is in step if it moved by the others' amount, their factor, or between."""

    is_signed: bool = False

    def __call__(self, cell: Sides, others: Sides) -> Contrast:
        (a, b), (c, d) = cell, others
        if not (a.x and b.x and c.x and d.x):
            return Contrast()
        r0, r1, s0, s1 = a.y / a.x, b.y / b.x, c.y / c.x, d.y / d.x
        weight = 1 / (1 / abs(a.x) + 1 / abs(b.x) + 1 / abs(c.x) + 1 / abs(d.x))
        shift, added, factor, leverage = difference(r1 + s0, r0 + s1), s1 - s0, 1.0, 1.0
        scaled = difference(r1, r0 * s1 / s0) if s0 * s1 > 0 else shift
        is_in_step = scaled * shift <= 0
        if abs(scaled) < abs(shift):
            shift, added, factor, leverage = scaled, 0.0, s1 / s0, (r0 / s0) ** 2
        if not shift:  # a cell that stays at 0 has not shown that there is no noise
            return Contrast(0, weight if r0 and s0 else 0)
        ours, theirs = _of_ratios(cell, added, factor), leverage * _of_ratios(others, added, factor)
        # A handful of other rows may agree by chance, so they count as no calmer than the cell's.
        variance = max(ours + theirs, ours / weight / (1 / abs(a.x) + 1 / abs(b.x)))
        unit = self._unit(c, d, r1, r1 - shift)
        return Contrast(shift / unit, weight, variance / unit**2, (r1 - r0) / unit, is_in_step)

    def apart(self, cell: Sides, others: Sides) -> Contrast:
        """How far the cell's value lies from that of the others, over both sides."""
        theirs, ours = both = Sides(others.before.plus(others.after), cell.before.plus(cell.after))
        if not (ours.x and theirs.x and (shift := difference(ours.y / ours.x, theirs.y / theirs.x))):
            return Contrast()
        unit = self._unit(ours, theirs, ours.y / ours.x, theirs.y / theirs.x)
        weight = 1 / (1 / abs(ours.x) + 1 / abs(theirs.x))
        return Contrast(shift / unit, weight, _of_ratios(both, 0, 1) / unit**2)

    def _unit(self, some: Sums, more: Sums, value: float, expected: float) -> float:
        """Noise grows with the root of a value that is never negative, as that of a count does."""
        if self.is_signed:
            return sqrt(sqrt(abs((some.yy + more.yy) / (some.xx + more.xx or 1)))) or 1
        return sqrt((abs(value) + abs(expected)) / 2) or 1


def _of_ratios(sides: Sides, added: float, factor: float) -> float:
    """The variance of the ratio after, less `factor` times that before, if it moved just as expected."""
    a, b = sides
    x0, x1 = abs(a.x), abs(b.x)
    r0 = (x0 * a.y / a.x + x1 * (b.y / b.x - added) / factor) / (x0 + x1)
    r1 = added + factor * r0
    before = abs(a.yy - 2 * r0 * a.xy + r0 * r0 * a.xx) * factor**2
    after = abs(b.yy - 2 * r1 * b.xy + r1 * r1 * b.xx)
    return _variance(before, after, x0, x1)


def _variance(before: float, after: float, x0: float, x1: float) -> float:
    """Of a difference of two means, from the squares on each side and their sizes.

    Outliers fool the pooled estimate where a small side has them, and Welch's where it has none.
    """
    return max((before + after) / (x0 * x1), before / x0**2 + after / x1**2)


class Noise(NamedTuple):
    """What a cell's peers say about noise, since real rows are seldom independent draws.

    In a panel the same units are on both sides, so rows differ far more than their changes do.
    """

    by_rows: float  # how many times the variance of independent rows there is
    by_size: Sequence[tuple[float, float]]  # in a panel: the variance at a weight of 1, and its degrees
    large: float  # a surprise that stands, however far the peers spread

    @classmethod
    def among(cls, groups: Iterable[Sequence[Contrast]], rows: float, *, is_panel: bool) -> "Noise":
        """Another cause may have spread any one group of peers, so the calmest counts."""
        by_rows, by_size = [], []
        for group in groups:
            if len(peers := [each for each in group if each.weight]) > 1:
                middle = median(each.shift for each in peers)
                peers = [Contrast(each.shift - middle, each.weight, each.variance) for each in peers]
                by_rows.append(median(each.surprise for each in peers) if len(peers) >= _FEWEST_PEERS else 0)
                squares = sorted(each.shift**2 * each.weight for each in peers)
                # The upper quartile heeds long tails, and tells as much as the variance of half as many.
                degrees = max(len(peers) / 2, _FEWEST_DEGREES)
                by_size.append((squares[(len(peers) - 1) * 3 // 4] / bar(1 / 4), degrees))
        times = max(1, min(by_rows, default=0) / _USUAL_SURPRISE)
        return cls(times, by_size, inf) if is_panel else cls(times, (), _LARGE * rows)

    def surprise(self, contrast: Contrast) -> float:
        if contrast.is_in_step or not contrast.shift:
            return 0
        surprises = [contrast.surprise / (1 if contrast.surprise > self.large else self.by_rows)]
        for spread, degrees in self.by_size:
            variance = max(spread / contrast.weight, contrast.grain**2)
            t_squared = contrast.shift**2 / variance if variance else inf
            surprises.append((degrees - 1 / 2) * log1p(t_squared / degrees))  # Student's t, by Wallace
        return max(surprises)


def is_even(cells: Iterable[tuple[Sides, Sides]], size: Size) -> bool:
    """Whether cells are split between the sides far more evenly than chance would split them.

    That a small cell misses a small side is no surprise, but it is not even.
    """
    surprises = [
        contrast.surprise if cell.before.rows and cell.after.rows else inf
        for cell, others in cells
        if (contrast := size(cell, others)).weight
    ]
    if not surprises:
        return False
    least_rank = max(0, 1 / 2 - 3 / 2 / sqrt(len(surprises)))  # of their median: three standard errors down
    return median(surprises) <= min(bar(1 - least_rank), _USUAL_SURPRISE / 2)


@cache
def bar(rate: float) -> float:
    """The surprise that chance reaches at this rate.

    >>> round(bar(0.05), 2)
    3.84
    """
    return NormalDist().inv_cdf(rate / 2) ** 2
