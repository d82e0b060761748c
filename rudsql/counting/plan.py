"""Plans which cuboids to group from which, so that one scan serves many candidates.

A cuboid is a mask over the fields of a key. Any cuboid can be worked out from one whose mask
contains its own, and the smaller that one is, the less it costs.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from math import inf, log, log1p, prod, sqrt
from operator import and_
from typing import NamedTuple

from rudsql.model.bits import members, union

_TIERS = 3  # of unions between the root and a wanted cuboid
_MIN_SHRINK = 4  # how much smaller than its source a union must be
_STATEMENT_CELLS = 1_000_000
_PLANNED_TOGETHER = 16_000  # planning is quadratic in this
_FIELDS_WEIGHED = 48  # the most that a union may grow by
_PLANNING_CELLS = 1000  # what it costs to plan for one more cuboid
_WORTH_PLANNING = 20_000  # cells to regroup; for fewer, a plan costs more than it saves

# The cost model. Its unit is one cell regrouped.
_NEW_CELL = 6
_CACHED_CELLS = 80_000  # hashing into this many cells takes twice as long for each row
_CACHED_DENSE_CELLS = 1_000_000  # the same for an array
_SERVING = 2.5  # through further unions, k cuboids take this many times sqrt(k) passes

# The size model. A field's weight is about the logarithm of how many cells it splits a cell into.
_ENTROPY_ROWS = 512
_FEW_CELLS = 2500  # need no better estimate than their product
_RARE_CODES = 0.4  # how far the number of its codes counts, beside their entropy
_CONCAVITY = 0.6  # fields are correlated, so each one adds less than the last


class Costs(NamedTuple):
    """What an engine's work costs, in units of one cell regrouped."""

    statement: float
    scan: float  # for each row of the root
    leaves: int  # the most cuboids to ask for in one statement
    forecast_above: int  # rows, for a search on the sample to pay
    dense_cells: int = 0  # up to so many possible cells, a scan counts in an array


@dataclass(slots=True)
class Cuboid:
    """A GROUP BY on `mask`, and those that are worked out from it. The wanted ones are the leaves."""

    mask: int
    cells: float  # an estimate
    children: list["Cuboid"] = field(default_factory=list)

    def leaves(self) -> list["Cuboid"]:
        return [leaf for child in self.children for leaf in child.leaves()] if self.children else [self]


@dataclass(slots=True)
class _Wanted:
    mask: int
    fields: list[int]
    weight: float
    possible_cells: int
    guests: list["_Wanted"] = field(default_factory=list)  # wanted cuboids within this one


class Planner:
    def __init__(
        self, fields: Sequence[int], sizes: Sequence[int], sample: Sequence[int], rows: int, costs: Costs
    ) -> None:
        self._masks, self._sample, self._rows, self._costs = fields, sample, max(rows, 1), costs
        codes = [Counter(map(mask.__and__, sample[:_ENTROPY_ROWS])) for mask in fields]
        self._weights = [
            (1 - _RARE_CODES) * _entropy(counts) + _RARE_CODES * log(size)
            for counts, size in zip(codes, sizes, strict=True)
        ]
        self._sizes = sizes
        self._unplanned: list[_Wanted] = []
        self._lowest_bits = sum(mask & -mask for mask in fields)
        self._field_at = {(mask & -mask).bit_length() - 1: number for number, mask in enumerate(fields)}

    def plan(self, masks: Sequence[int]) -> Iterator[Cuboid]:
        """Trees whose leaves are `masks`, each once. Each tree is one statement and one scan of the root."""
        ordered = sorted(masks)
        if self._rows <= _PLANNING_CELLS and len(self._masks) > _FIELDS_WEIGHED:
            # Few rows and many fields: one statement for many cuboids beats any union.
            for start in range(0, len(ordered), self._costs.leaves):
                some = ordered[start : start + self._costs.leaves]
                yield Cuboid(union(some), self._rows, [Cuboid(mask, self._rows) for mask in some])
            return
        for start in range(0, len(ordered), _PLANNED_TOGETHER):
            self._unplanned = [self._wanted(mask) for mask in ordered[start : start + _PLANNED_TOGETHER]]
            while self._unplanned:
                hosts, self._unplanned = _outermost(self._unplanned), []
                for tree in self._cover(hosts, None, _TIERS):
                    yield from self._split(tree)

    def _wanted(self, mask: int) -> _Wanted:
        fields = self._fields_of(mask)
        weight, most = sum(map(self._weights.__getitem__, fields)), prod(map(self._sizes.__getitem__, fields))
        return _Wanted(mask, fields, weight, most)

    def _fields_of(self, mask: int) -> list[int]:
        return [self._field_at[bit] for bit in members(mask & self._lowest_bits)]

    def _cover(
        self, wanted: list[_Wanted], source: tuple[float, float] | None, tiers: int
    ) -> Iterator[Cuboid]:
        """Greedily picks the unions that cost least for each cuboid that they serve.

        `source` is the cells and the weight of the cuboid that they are grouped from, or None for the root.
        """
        holders, left = _holders(wanted), (1 << len(wanted)) - 1
        rows = source[0] if source else self._rows
        fixed, each_row = (0.0, 1.0) if source else (self._costs.statement, self._costs.scan)
        while left:
            best_cost, best = inf, (0, 0.0)
            for grown, served in self._growth(wanted, holders, left):
                cells = self._scaled(source, grown) if source else self._estimate(grown)
                count = served.bit_count()
                if best[0] and cells * _MIN_SHRINK > rows and cells * count > fixed:
                    break
                is_dense = not source and grown.possible_cells <= self._costs.dense_cells
                grouping = (
                    rows * each_row * min(1 + cells / (_CACHED_DENSE_CELLS if is_dense else _CACHED_CELLS), 6)
                )
                grouping += cells * _NEW_CELL
                serving = cells * min(count, _SERVING * sqrt(count) if tiers > 1 else inf) if count > 1 else 0
                if (cost := (fixed + grouping + serving) / count) < best_cost:
                    best_cost, best = cost, (served, cells)
                elif cost > 1.5 * best_cost:
                    break
            served, cells = best
            left ^= served
            yield self._tree([wanted[number] for number in members(served)], cells, tiers - 1)

    def _tree(self, served: list[_Wanted], cells: float, tiers: int) -> Cuboid:
        if len(served) == 1:
            host = served[0]
            if cells * _MIN_SHRINK > self._rows and cells * len(host.guests) > self._costs.statement:
                self._unplanned += host.guests  # the root serves them better
                return Cuboid(host.mask, cells)
            within, source = [host, *host.guests] if host.guests else [], (cells, host.weight)
            return Cuboid(
                host.mask, cells, [Cuboid(each.mask, self._scaled(source, each)) for each in within]
            )
        whole = self._wanted(union(each.mask for each in served))
        source = (cells, whole.weight)
        if tiers and (cells - _PLANNING_CELLS) * len(served) > _WORTH_PLANNING:
            children = list(self._cover(served, source, tiers))
        else:
            children = [self._tree([each], self._scaled(source, each), 0) for each in served]
        return children[0] if len(children) == 1 else Cuboid(whole.mask, cells, children)

    def _growth(
        self, wanted: list[_Wanted], holders: dict[int, int], left: int
    ) -> Iterator[tuple[_Wanted, int]]:
        """Ever larger unions around the heaviest cuboid left, each with the set of the cuboids within it."""
        seed = wanted[left.bit_length() - 1]
        mask, fields, weight, most, served = seed.mask, seed.fields, seed.weight, seed.possible_cells, 0
        outside = {
            number: held for number, all_ in holders.items() if (held := all_ & left) and number not in fields
        }
        while True:
            lack_one = lack_two = lack_three = 0  # at least that many fields
            for held in outside.values():
                lack_three |= lack_two & held
                lack_two |= lack_one & held
                lack_one |= held
            if left & ~lack_one != served:
                served = left & ~lack_one
                yield _Wanted(mask, fields, weight, most), served
            if not outside:
                return
            near, next_to = left & lack_one & ~lack_two, left & lack_two & ~lack_three
            gains = {
                number: ((held & near).bit_count() + 0.3 * (held & next_to).bit_count() + 0.01)
                / self._weights[number]
                for number, held in outside.items()
            }
            ranked = sorted(gains, key=gains.__getitem__, reverse=True)
            for number in ranked[_FIELDS_WEIGHED:]:
                left &= ~outside.pop(number)
            # A wide union grows by several fields at once.
            for number in ranked[: 1 + min(len(outside) // 12, (len(fields) - len(seed.fields)) // 4)]:
                mask, fields = mask | self._masks[number], [*fields, number]
                weight, most = weight + self._weights[number], most * self._sizes[number]
                del outside[number]

    def _scaled(self, source: tuple[float, float], part: _Wanted) -> float:
        """The cells of a part of a cuboid. The nearer that is to one row a cell, the less a part shrinks."""
        cells, weight = source
        share = (part.weight / weight) ** (_CONCAVITY * (1 - cells / self._rows)) if part.weight else 0
        return min(float(cells**share), part.possible_cells)

    def _estimate(self, cuboid: _Wanted) -> float:
        """How many cells it has in the whole root, by Fisher's log series on the sample."""
        most = min(self._rows, cuboid.possible_cells)
        if not self._sample or most <= _FEW_CELLS:
            return most
        seen = list(Counter(map(cuboid.mask.__and__, self._sample)).values())
        once, twice = seen.count(1), seen.count(2)
        if not once:
            return len(seen)
        repeats, unseen_rows = min(1.0, (2 * twice + 1) / once), max(0, self._rows / len(self._sample) - 1)
        return min(most, len(seen) + once / repeats * log1p(repeats * unseen_rows))

    def _split(self, tree: Cuboid) -> Iterator[Cuboid]:
        """Repeats the scan where one statement would hold too many cells or cuboids."""
        most_cells = max(_STATEMENT_CELLS, 2 * tree.cells)
        part, cells, count = Cuboid(tree.mask, tree.cells), 0.0, 0
        for child in tree.children:
            leaves = child.leaves()
            more = sum(leaf.cells for leaf in leaves)
            if count and (cells + more > most_cells or count + len(leaves) > self._costs.leaves):
                yield part
                part, cells, count = Cuboid(tree.mask, tree.cells), 0.0, 0
            part.children.append(child)
            cells, count = cells + more, count + len(leaves)
        yield part


def _outermost(wanted: list[_Wanted]) -> list[_Wanted]:
    """Those within no other, lightest first. Each of the rest becomes a guest of the lightest that fits."""
    wanted.sort(key=lambda each: each.weight)
    holders, hosts = _holders(wanted), 0
    for number in reversed(range(len(wanted))):
        if fitting := reduce(and_, map(holders.__getitem__, wanted[number].fields), hosts):
            wanted[(fitting & -fitting).bit_length() - 1].guests.append(wanted[number])
        else:
            hosts |= 1 << number
    return [wanted[number] for number in members(hosts)]


def _holders(wanted: Sequence[_Wanted]) -> dict[int, int]:
    """For each field, the set of the cuboids that have it."""
    holders: dict[int, int] = {}
    for number, each in enumerate(wanted):
        bit = 1 << number
        for position in each.fields:
            holders[position] = holders.get(position, 0) | bit
    return holders


def _entropy(counts: Counter[int]) -> float:
    total = counts.total()
    return sum(count / total * log(total / count) for count in counts.values())
