"""Plans which cuboids to group from which, so that one scan serves many candidates.

A cuboid is a mask over the fields of a key. Any cuboid can be worked out from one whose mask
contains its own, and the smaller that one is, the less it costs.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from math import inf, log, prod, sqrt
from operator import and_
from typing import NamedTuple

from rudsql.cuboids import costs
from rudsql.cuboids.costs import Costs
from rudsql.cuboids.layout import WORD_BITS, Layout, offset
from rudsql.model.bits import members, union


@dataclass(slots=True)
class Cuboid:
    """A GROUP BY on `mask`, and those that are worked out from it. The wanted ones are the leaves."""

    mask: int
    cells: float  # an estimate
    children: list["Cuboid"] = field(default_factory=list)

    def leaves(self) -> list["Cuboid"]:
        return [leaf for child in self.children for leaf in child.leaves()] if self.children else [self]


class Union(NamedTuple):
    """A cuboid that is worth a scan."""

    mask: int
    cells: float
    served: int  # wanted cuboids within it


@dataclass(slots=True)
class _Wanted:
    mask: int
    fields: list[int]
    weight: float
    possible_cells: int
    contained: list["_Wanted"] = field(default_factory=list)  # wanted cuboids within this one


class Planner:
    """For a table of `size` rows, which stand for `rows` of the source. `sample` has keys of those."""

    def __init__(self, layout: Layout, sample: Sequence[int], rows: int, size: int, of_table: Costs) -> None:
        self._masks, self._costs = layout.fields, of_table
        self._sample = sample[:: 1 + costs.ROWS_PER_SAMPLED * len(sample) // max(rows, 1)]
        self._source_rows, self._rows = rows, max(size, 1)
        fields, sizes = layout.fields, layout.sizes
        codes = [Counter(map(mask.__and__, sample[: costs.ENTROPY_ROWS])) for mask in fields]
        self._weights = [
            (1 - costs.RARE_CODES) * _entropy(counts) + costs.RARE_CODES * log(size)
            for counts, size in zip(codes, sizes, strict=True)
        ]
        self._sizes = sizes
        self._unplanned: list[_Wanted] = []
        self._lowest_bits = sum(mask & -mask for mask in fields)
        self._field_at = {offset(mask): number for number, mask in enumerate(fields)}

    def plan(self, masks: Sequence[int]) -> Iterator[Cuboid]:
        """Trees whose leaves are `masks`, each once. Each tree is one statement and one scan of the table."""
        ordered = sorted(masks)
        if (
            self._rows <= costs.PLANNING
            and costs.FIELDS_WEIGHED < len(self._masks) <= self._costs.most_fields
        ):
            # Few rows and many fields: one statement for many cuboids beats any union.
            for start in range(0, len(ordered), self._costs.most_cuboids):
                some = ordered[start : start + self._costs.most_cuboids]
                yield Cuboid(union(some), self._rows, [Cuboid(mask, self._rows) for mask in some])
            return
        trees = self._trees(ordered)
        is_scan_cheap = self._rows * costs.SCANS_PER_STATEMENT <= self._costs.statement
        yield from self._together(trees) if is_scan_cheap and self._costs.scan < 1 else trees

    def _together(self, trees: Iterable[Cuboid]) -> Iterator[Cuboid]:
        """Where a statement costs many scans, small trees share one, while their fields fit in a word."""
        batch: list[Cuboid] = []
        mask = cells = 0

        def joined() -> Cuboid:
            return Cuboid(mask, self._rows, batch) if batch[1:] else batch[0]

        for tree in trees:
            more = int(sum(leaf.cells + costs.PLANNING for leaf in tree.leaves()))
            if batch and ((mask | tree.mask).bit_count() > WORD_BITS or cells + more > costs.STATEMENT_CELLS):
                yield joined()
                batch, mask, cells = [], 0, 0
            batch.append(tree)
            mask, cells = mask | tree.mask, cells + more
        if batch:
            yield joined()

    def _trees(self, ordered: Sequence[int]) -> Iterator[Cuboid]:
        for start in range(0, len(ordered), costs.PLANNED_TOGETHER):
            self._unplanned = [self._wanted(mask) for mask in ordered[start : start + costs.PLANNED_TOGETHER]]
            while self._unplanned:
                maximal, self._unplanned = _maximal(self._unplanned), []
                for served, cells in self._cover(maximal, None, costs.TIERS):
                    yield from self._split(self._tree(served, cells, costs.TIERS - 1))

    def unions(self, masks: Sequence[int]) -> list[Union]:
        """The tops of such trees, with no thought for what lies between them and `masks`."""
        found = []
        for start in range(0, len(masks), costs.PLANNED_TOGETHER):
            wanted = _maximal([self._wanted(mask) for mask in masks[start : start + costs.PLANNED_TOGETHER]])
            found += [
                Union(
                    union(each.mask for each in served),
                    cells,
                    sum(1 + len(each.contained) for each in served),
                )
                for served, cells in self._cover(wanted, None, costs.TIERS)
            ]
        return found

    def cells(self, mask: int) -> float:
        return self._estimate(self._wanted(mask))

    def _wanted(self, mask: int) -> _Wanted:
        fields = self._fields_of(mask)
        weight, most = sum(map(self._weights.__getitem__, fields)), prod(map(self._sizes.__getitem__, fields))
        return _Wanted(mask, fields, weight, most)

    def _fields_of(self, mask: int) -> list[int]:
        return [self._field_at[bit] for bit in members(mask & self._lowest_bits)]

    def _cover(
        self, wanted: list[_Wanted], source: tuple[float, float] | None, tiers: int
    ) -> Iterator[tuple[list[_Wanted], float]]:
        """Greedily picks the unions that cost least for each cuboid that they serve: those, and their cells.

        `source` is the cells and the weight of the cuboid that they are grouped from, or None for the table.
        """
        holders, left = _holders(wanted), (1 << len(wanted)) - 1
        rows = source[0] if source else self._rows
        fixed, each_row, new_cell = (0.0, 1.0, costs.NEW_CELL) if source else self._costs[:3]
        while left:
            best_cost, best = inf, (0, 0.0)
            for grown, served in self._growth(wanted, holders, left):
                cells = self._scaled(source, grown) if source else self._estimate(grown)
                count = served.bit_count()
                words = 1 + grown.mask.bit_count() // (WORD_BITS + 1)
                if best[0] and cells * costs.MIN_SHRINK > rows and cells * words * count > fixed:
                    break
                if best[0] and (
                    cells > self._costs.most_cells or len(grown.fields) > self._costs.most_fields
                ):
                    break
                is_array = not source and grown.possible_cells <= self._costs.array_cells
                grouping = (
                    rows
                    * each_row
                    * min(1 + cells / (costs.CACHED_ARRAY_CELLS if is_array else costs.CACHED_CELLS), 6)
                )
                grouping += cells * new_cell
                serving = (
                    cells * min(count, costs.SERVING * sqrt(count) if tiers > 1 else inf) if count > 1 else 0
                )
                if (cost := (fixed + grouping + serving) / count) < best_cost:
                    best_cost, best = cost, (served, cells)
                elif cost > 1.5 * best_cost:
                    break
            served, cells = best
            left ^= served
            yield [wanted[number] for number in members(served)], cells

    def _tree(self, served: list[_Wanted], cells: float, tiers: int) -> Cuboid:
        if len(served) == 1:
            outer = served[0]
            if cells * costs.MIN_SHRINK > self._rows and cells * len(outer.contained) > self._costs.statement:
                self._unplanned += outer.contained  # the table serves them better
                return Cuboid(outer.mask, cells)
            within, source = [outer, *outer.contained] if outer.contained else [], (cells, outer.weight)
            return Cuboid(
                outer.mask, cells, [Cuboid(each.mask, self._scaled(source, each)) for each in within]
            )
        whole = self._wanted(union(each.mask for each in served))
        source = (cells, whole.weight)
        if tiers and (cells - costs.PLANNING) * len(served) > costs.WORTH_PLANNING:
            children = [self._tree(*each, tiers - 1) for each in self._cover(served, source, tiers)]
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
            for number in ranked[costs.FIELDS_WEIGHED :]:
                left &= ~outside.pop(number)
            # A wide union grows by several fields at once.
            for number in ranked[: 1 + min(len(outside) // 12, (len(fields) - len(seed.fields)) // 4)]:
                mask, fields = mask | self._masks[number], [*fields, number]
                weight, most = weight + self._weights[number], most * self._sizes[number]
                del outside[number]

    def _scaled(self, source: tuple[float, float], part: _Wanted) -> float:
        """The cells of a part of a cuboid. The nearer that is to one row a cell, the less a part shrinks."""
        cells, weight = source
        share = (part.weight / weight) ** (costs.CONCAVITY * (1 - cells / self._rows)) if part.weight else 0
        return min(float(cells**share), part.possible_cells)

    def _estimate(self, cuboid: _Wanted) -> float:
        """How many cells it has in the whole table."""
        most = min(self._rows, cuboid.possible_cells)
        if not self._sample or most <= costs.FEW_CELLS:
            return most
        seen = list(Counter(map(cuboid.mask.__and__, self._sample)).values())
        expected = costs.expected_cells(
            len(seen), seen.count(1), seen.count(2), len(self._sample), self._source_rows
        )
        return min(most, expected)

    def _split(self, tree: Cuboid) -> Iterator[Cuboid]:
        """Repeats the scan where one statement would hold too many cells or cuboids."""
        most_cells = max(costs.STATEMENT_CELLS, 2 * tree.cells)
        part, cells, count = Cuboid(tree.mask, tree.cells), 0.0, 0
        for child in tree.children:
            leaves = child.leaves()
            more = sum(leaf.cells for leaf in leaves)
            if count and (cells + more > most_cells or count + len(leaves) > self._costs.most_cuboids):
                yield part
                part, cells, count = Cuboid(tree.mask, tree.cells), 0.0, 0
            part.children.append(child)
            cells, count = cells + more, count + len(leaves)
        yield part


def _maximal(wanted: list[_Wanted]) -> list[_Wanted]:
    """Those within no other, lightest first. Each of the rest goes to the lightest that contains it."""
    wanted.sort(key=lambda each: each.weight)
    holders, maximal = _holders(wanted), 0
    for number in reversed(range(len(wanted))):
        if fitting := reduce(and_, map(holders.__getitem__, wanted[number].fields), maximal):
            wanted[(fitting & -fitting).bit_length() - 1].contained.append(wanted[number])
        else:
            maximal |= 1 << number
    return [wanted[number] for number in members(maximal)]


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
