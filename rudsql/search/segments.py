"""Finds the segments of a change one by one, each among the rows that those before it left."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from heapq import nsmallest
from math import comb, log
from operator import attrgetter
from typing import NamedTuple

from rudsql.model.cells import Key, Mask
from rudsql.model.changes import Sides
from rudsql.model.surprise import Aspect, Contrast, Noise, Rate, Size, bar, is_even
from rudsql.search.remainder import Remainder

_FALSE_ALARM_RATE = 0.001  # for a whole list
_DOUBT_RATE = 0.01  # for a choice between two cells
_DOUBT = bar(_DOUBT_RATE)
_PEERS = 100  # cells of about the same size, that show a cell's noise
# The share of a child's shift from which its siblings moved along with it. They have none if the
# child is the cause, and half if the child is where two equal causes overlap.
_ALONG = 1 / 4


class _Lead(NamedTuple):
    importance: float
    key: Key
    aspect: Aspect


class Segments:
    """A segment stands out in its size, or in its rate. The size of a ratio's is that of its denominator."""

    def __init__(self, rows: Remainder, is_signed: tuple[bool, bool], *, is_ratio: bool) -> None:
        self._rows, self._space, self._is_ratio = rows, rows.space, is_ratio
        self._rate = Rate(any(is_signed))
        self._size = Size(attrgetter("x", "xx") if is_ratio else attrgetter("y", "yy"), is_signed[is_ratio])
        self._cells = self._held()
        self._is_panel = any(
            is_even(((sides, others) for _, sides, others in self._cells), size)
            for size in (self._size, Size(attrgetter("rows", "rows")))
        )
        # A sum's mean per row shows a change of values sooner, where the number of rows is left to chance.
        has_mean = not self._is_panel and any(side.y != side.rows for side in rows.whole)
        self._aspects: list[Aspect] = [self._size, self._rate] if is_ratio or has_mean else [self._size]
        self._bar = cache(self._bar_of)

    def __iter__(self) -> Iterator[tuple[Key, Sides]]:
        while key := self._next():
            yield self._rows.with_implied(key), self._rows.sides(key)
            self._rows.take(key)
            self._cells = self._held()

    def _held(self) -> list[tuple[Key, Sides, Sides]]:
        whole = self._rows.whole
        return [(key, sides, whole.minus(sides)) for key, sides in self._rows.cells()]

    def _next(self) -> Key | None:
        leads = [lead for aspect in self._aspects for lead in self._leads(aspect)]
        for _, lead, aspect in sorted(leads, key=lambda each: -each.importance):
            key = self._shaped(lead, aspect, self._noise(lead, aspect))
            if self._stands_out(key, aspect):
                return self._mover(key, aspect)
        return None

    def _stands_out(self, key: Key, aspect: Aspect) -> bool:
        if self._surprise(key, aspect, aspect) <= self._bar(self._space.mask_of(key)):
            return False
        return not self._is_mix(aspect) or self._surprise(key, self._rate.apart, self._rate) > _DOUBT

    def _mover(self, key: Key, aspect: Aspect) -> Key:
        """A cell that stood still shows that others moved. If one of them moved more, that is the story."""
        still = self._contrast(key, aspect)
        if 2 * abs(still.own) > abs(still.shift) or self._is_mix(aspect):
            return key
        movers = {
            each: contrast
            for each, sides, others in self._cells
            if (contrast := aspect(sides, others)).importance > still.importance
            and contrast.surprise > _DOUBT
            and contrast.shift * still.shift < 0
        }
        return self._shaped(lead := self._best(movers), aspect, self._noise(lead, aspect)) if movers else key

    def _leads(self, aspect: Aspect) -> Iterator[_Lead]:
        """The most important cell that its rows bear out. In a panel, also one that its peers may."""
        self._rows.check_time()
        contrasts = {
            key: each for key, sides, others in self._cells if (each := aspect(sides, others)).importance
        }
        sure = self._sure(contrasts, aspect)
        if contrasts and not (sure or self._is_panel):  # a segment may hide in the nearest miss
            nearest = max(contrasts, key=lambda key: self._rank(key, contrasts[key].surprise))
            sure = self._sure(contrasts := self._children(nearest, aspect), aspect)
        keys = [self._best(each) for each in (sure, contrasts if self._is_panel else {}) if each]
        for key in dict.fromkeys(keys):
            # A change of weight moves a ratio only as far as the cell's value lies from the others'.
            leverage = self._contrast(key, self._rate.apart).shift ** 2 if self._is_mix(aspect) else 1
            yield _Lead(contrasts[key].importance * leverage, key, aspect)

    def _sure(self, contrasts: Mapping[Key, Contrast], aspect: Aspect) -> dict[Key, Contrast]:
        return {
            key: each
            for key, each in contrasts.items()
            if each.surprise > _DOUBT
            and each.surprise > self._bar(self._space.mask_of(key))
            and (not self._is_mix(aspect) or self._contrast(key, self._rate.apart).surprise > _DOUBT)
        }

    def _children(self, key: Key, aspect: Aspect) -> dict[Key, Contrast]:
        rows = self._rows
        return {child: aspect(sides, rows.whole.minus(sides)) for child, sides in rows.children(key).items()}

    def _shaped(self, key: Key, aspect: Aspect, noise: Noise) -> Key:
        """Climbs to a parent that moved as a whole, or else moves to a better child or sibling."""
        rows, seen = self._rows, {key}
        while True:
            parents = list(rows.parents(key))
            moves = {
                each: self._contrast(each, aspect)
                for each in parents
                if each not in seen and not self._moved_alone(key, each, aspect, noise)
            }
            if not moves:
                moves[key] = least = self._contrast(key, aspect)
                for parent in (key, *(each for each in parents if not each & ~key)):
                    moves |= {
                        child: contrast
                        for child, contrast in self._children(parent, aspect).items()
                        if contrast.importance > least.importance
                        and child not in seen
                        and self._moved_alone(child, parent, aspect, noise)
                    }
            if (best := self._best(moves)) == key:
                return key
            seen.add(key := best)

    def _moved_alone(self, child: Key, parent: Key, aspect: Aspect, noise: Noise) -> bool:
        """Whether a child moved apart from the rest of its parent, which did not move along."""
        rows = self._rows
        ours, family = rows.sides(child), rows.sides(parent)
        siblings, others = family.minus(ours), rows.whole.minus(family)
        if not (siblings.rows and others.rows):
            return bool(siblings.rows)
        finer, coarser = (rows.possible_cells(self._space.mask_of(each)) for each in (child, parent))
        rivals = max(1, finer / coarser) * (1 if parent & ~child else len(rows.fields))
        if noise.surprise(aspect(ours, siblings)) <= bar(_DOUBT_RATE / rivals):
            return False
        shift, theirs = aspect(ours, others).shift, aspect(siblings, others)
        return theirs.shift * shift <= _ALONG * shift**2 or noise.surprise(theirs) <= _DOUBT

    def _best(self, contrasts: Mapping[Key, Contrast]) -> Key:
        """The most important cell. One of plain columns wins over a roll-up that is ahead by mere chance."""

        def best_of(keys: Sequence[Key]) -> Key:
            return max(keys, key=lambda key: self._rank(key, contrasts[key].importance))

        best = contrasts[first := best_of(list(contrasts))]
        least = best.importance * max(1 / 2, 1 - _DOUBT / (best.surprise or _DOUBT))
        close = [key for key, each in contrasts.items() if each.importance >= least]
        return best_of([key for key in close if not self._rows.roll_ups(key)] or [first])

    def _rank(self, key: Key, score: float) -> tuple[float, int, int, int]:
        """Cells with the same rows tie, whatever the order in which floats were added."""
        depth = len(self._space.fields_in(self._space.mask_of(key)))
        return float(f"{score:.8g}"), -depth, -self._rows.roll_ups(key), -key

    def _is_mix(self, aspect: Aspect) -> bool:
        return self._is_ratio and aspect is self._size

    def _contrast(self, key: Key, aspect: Aspect) -> Contrast:
        sides = self._rows.sides(key)
        return aspect(sides, self._rows.whole.minus(sides))

    def _surprise(self, key: Key, aspect: Aspect, noisy_as: Aspect) -> float:
        return self._noise(key, noisy_as).surprise(self._contrast(key, aspect))

    def _bar_of(self, mask: Mask) -> float:
        """Cells of one level get half of the false alarms, those of two a quarter, and so on."""
        depth = len(self._space.fields_in(mask))
        rivals = 2**depth * comb(len(self._rows.fields), depth) * self._rows.possible_cells(mask)
        return bar(_FALSE_ALARM_RATE / len(self._aspects) / rivals)

    def _noise(self, key: Key, aspect: Aspect) -> Noise:
        """From cells that share no row with this one: against all other rows, and against their siblings."""
        rows, mask = self._rows, self._space.mask_of(key)

        def size(sides: Sides) -> float:
            return abs(self._size.of(sides.before)[0]) + abs(self._size.of(sides.after)[0])

        own, others = size(rows.sides(key)) or 1, rows.whole.minus(rows.sides(key))
        distances = (
            (round(abs(log(size(sides) / own)), 8), each, sides)
            for cuboid, cells in rows.held.items()
            if cuboid & mask
            for each, sides in cells.items()
            if (each ^ key) & cuboid & mask and size(sides)
        )
        peers = [peer[1:] for peer in nsmallest(_PEERS, distances)]
        apart = [aspect(sides, others.minus(sides)) for _, sides in peers]
        within = [
            aspect(sides, rows.sides(each & mask).minus(sides)) for each, sides in peers if each & ~mask
        ]
        return Noise.among([apart, within], rows.whole.rows, is_panel=self._is_panel)
