"""The sums over a histogram that give all measures of a rule (RUD paper, Theorem 4 and 6.2)."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from math import ceil

from rudsql.cuboids import costs
from rudsql.cuboids.aggregates import ONE
from rudsql.cuboids.coded import CodedTable
from rudsql.cuboids.cube import Question
from rudsql.cuboids.layout import Histogram, Words, total
from rudsql.cuboids.neighbours import by_neighbours, near_classes
from rudsql.cuboids.pivot import Pivot
from rudsql.cuboids.plan import Cuboid
from rudsql.cuboids.regrouping import Regrouping
from rudsql.cuboids.steps import Steps
from rudsql.engines.dialect import Dialect, aliased, all_rows, subquery, union_all
from rudsql.model.columns import Sql

_BIGINT_SQUARES = 3_000_000_000  # the square of a larger count may not fit in 63 bits
_MAX_FRAGMENTS = 256
_MAX_SUBQUERIES = 4  # fragments, where they cannot be scratch tables


class OfHistograms(Question[Histogram]):
    def cuboid(self, request: Histogram) -> int:
        return request.left | request.right


class Sums(OfHistograms):
    """The rows of `rules/sums.sql`. With `fragments`, each class of the right side is counted by itself."""

    def __init__(self, rows: int, *, fragments: bool = False) -> None:
        # Impurities are summed as integers, so that the order of the sum cannot change a digit.
        self.scale = 1 << max(0, 62 - rows.bit_length())
        self.fragments = fragments
        self._count_type = "count_type" if rows < _BIGINT_SQUARES else "wide_count_type"
        self._pivot = cache(Pivot.of)

    def statement(self, table: CodedTable, tree: Cuboid, requests: Sequence[Histogram]) -> Sql:
        if any(table.layout.neighbours_in(each.right) for each in requests):
            # The classes of a target with a width overlap, so they take neither a pivot nor fragments.
            alike = by_neighbours(table.layout, requests)
            return all_rows(subquery(self.over(Regrouping(table, tree), each)) for each in alike)
        by_place = dict(enumerate(requests))
        cells, able = sum(leaf.cells for leaf in tree.leaves()), table.engine.capabilities
        needed = ceil(cells * costs.BYTES_PER_CELL * table.engine.workers / able.memory_bytes)
        if self.fragments or needed > 1:
            most = _MAX_FRAGMENTS if able.scratch else _MAX_SUBQUERIES
            return self._in_fragments(table, tree, by_place, most if self.fragments else min(needed, most))
        pivot = self._pivot_for(table, requests) if tree.children or cells > table.size / 20 else None
        return self.over(Regrouping(table, tree, pivot=pivot), by_place, partial(self.select, pivot=pivot))

    def select(self, steps: Steps, requests: Sequence[Histogram], pivot: Pivot | None = None) -> Sql:
        return self._sums(
            steps.dialect, self._classes(steps, requests, pivot), Sql("times") if pivot else ONE
        )

    def _pivot_for(self, table: CodedTable, requests: Sequence[Histogram]) -> Pivot | None:
        """A pivot serves requests on one right side, and bounds among the same rows."""
        flags = requests[0].right_flags
        right, *others = {each.right for each in requests if not each.is_bound} or {flags}
        if others or any(each.left & right or each.right_flags != flags for each in requests):
            return None
        return self._pivot(table, right, flags)

    def _classes(self, steps: Steps, requests: Sequence[Histogram], pivot: Pivot | None = None) -> Sql:
        """A row for each class of each request's left side."""
        wide = steps.dialect.spell(self._count_type)
        if steps.words.layout.neighbours_in(requests[0].right):
            return near_classes(steps, requests, wide)
        is_covered = steps.has_none("cover", [each.left_flags for each in requests])
        if pivot:
            return pivot.classes(steps, is_covered, wide)
        return steps.sql(
            "rules/classes.sql",
            keys=steps.words.names,
            left=aliased(steps.masked("keep", [each.left for each in requests]), steps.words.names),
            is_covered=is_covered,
            has_target=steps.has_none("need", [each.right_flags for each in requests]),
            wide=wide,
        )

    def _sums(self, dialect: Dialect, classes: Sql, times: Sql = ONE) -> Sql:
        wide = dialect.spell(self._count_type)
        return dialect.sql(
            "rules/sums.sql", classes=subquery(classes), times=times, scale=self.scale, wide=wide
        )

    def _in_fragments(
        self, table: CodedTable, tree: Cuboid, requests: Mapping[int, Histogram], most: int
    ) -> Sql:
        """Only one fragment's cells are in memory at a time, where the engine has scratch tables."""
        engine, keys, sums = table.engine, Words(table.layout, tree.mask).names, []
        for right in {each.right for each in requests.values()}:
            alike = {number: each for number, each in requests.items() if each.right == right}
            parts = [
                engine.keep(
                    "fragment", self.over(Regrouping(table, tree, where=where), alike, self._classes)
                )[0]
                for where in _fragments(table, right, most)
            ]
            classes = engine.dialect.sql("rules/fragments.sql", fragments=union_all(parts), keys=keys)
            sums.append(engine.keep("sums", self._sums(engine.dialect, classes))[0])
            engine.drop(*parts)
        return all_rows(sums)


def _fragments(table: CodedTable, right: int, most: int) -> list[Sql]:
    """A condition for each class of the right side, or for each batch if there are over `most` classes."""
    dialect, count = table.engine.dialect, min(most, table.layout.possible_cells(right))
    digits, radix = ["0"], 1
    for number in table.layout.within(right):
        digits.append(dialect.sql("CAST($code AS BIGINT) * $radix", code=Sql(f"field{number}"), radix=radix))
        radix = radix * table.layout.sizes[number] % count
    shape = "($number) % $count = $each"
    return [dialect.sql(shape, number=total(digits), count=count, each=each) for each in range(count)]
