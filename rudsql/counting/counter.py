"""Answers a planner's requests for counts, with as few scans as it can."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from math import ceil
from typing import NamedTuple

from rudsql.counting.encoded import Encoded
from rudsql.counting.encoding import Encoding
from rudsql.counting.fragments import BYTES_PER_CELL, MAX_FRAGMENTS, fragmented_classes
from rudsql.counting.in_place import InPlace
from rudsql.counting.mapping import Mapper
from rudsql.counting.pivot import Pivot
from rudsql.counting.plan import Planner
from rudsql.counting.root import SAMPLE_ROWS, Root
from rudsql.counting.statements import Query, Statement
from rudsql.counting.table import Table
from rudsql.engines.base import Row
from rudsql.engines.embedded import Embedded
from rudsql.errors import EngineError, RudsqlError
from rudsql.model.bits import image
from rudsql.model.columns import Sql
from rudsql.model.lattice import Genscheme, RollupLattice
from rudsql.model.levels import Level
from rudsql.model.measures import Measures

Candidate = tuple[Genscheme, Genscheme]  # a left and a right side
_NO_ROWS = (0, 0, 0, 0, 0, 0)


class Spread(NamedTuple):
    """How a measure varies within the groups of a genscheme."""

    groups: int
    values: int  # that are not NULL
    squared_error: float  # around each group's mean
    largest: float  # of the groups' ranges


class Counter:
    def __init__(
        self, root: Root, lattice: RollupLattice, *, fragments: bool = False, encoding: Encoding | None = None
    ) -> None:
        self.root, self.lattice, self.engine = root, lattice, root.engine
        self._fragments, self._encoding = fragments, encoding
        # Impurities are summed as integers, so that the order of the sum cannot change a digit.
        self._scale = 1 << max(0, 62 - root.rows.bit_length())
        self._sums: dict[Query, list[Row]] = {}  # for the rows not covered, then for those covered
        self._rows_with_target: dict[int, int] = {0: root.rows}
        self._sides: dict[Genscheme, tuple[int, int]] = {}
        self._bounds: dict[Candidate, Query] = {}
        self._pivots: dict[tuple[int, int], Pivot | None] = {}

    @classmethod
    def of(
        cls,
        table: Table,
        lattice: RollupLattice,
        *,
        null_is_value: bool,
        fragments: bool = False,
        min_pairs: int = 0,
        keep: Genscheme = 0,
        measure: Sql | None = None,
    ) -> "Counter":
        """A counter for `usable` levels: those outside `keep` with under `min_pairs` may be dropped."""
        if isinstance(table.engine, Embedded):
            encoding = Encoding(Mapper(table.engine, table, lattice, null_is_value, min_pairs, keep), measure)
            return cls(encoding.root, lattice, fragments=fragments, encoding=encoding)
        if fragments:
            raise RudsqlError("--fragments is for the embedded engine. A warehouse manages its own memory.")
        return cls(InPlace(table, lattice, null_is_value=null_is_value, measure=measure), lattice)

    @property
    def usable(self) -> Genscheme:
        return self.root.layout.usable

    def count(self, candidates: Sequence[Candidate], *, null_targets: bool = False) -> list[Measures]:
        """`null_targets` makes NULL a value on the right side, whatever it is on the left."""
        queries = [self._query(candidate) for candidate in candidates]
        if null_targets:
            queries = [query._replace(right_flags=0) for query in queries]
        baselines = list(map(_baseline, queries))
        self._run({*queries, *baselines})
        return list(map(self._measures, queries, baselines))

    def prefetch(self, measured: Iterable[Candidate], bounded: Iterable[Candidate]) -> None:
        """Counts in one plan what `count` and `known_bound` will be asked."""
        queries = {self._query(candidate) for candidate in measured}
        self._bounds = {candidate: _bound(self._query(candidate)) for candidate in bounded}
        self._run({*queries, *map(_baseline, queries), *self._bounds.values()})

    def known_bound(self, candidate: Candidate) -> tuple[int, int] | None:
        """A candidate's `pairs_bound` and `rows`, if only they were counted."""
        if candidate not in self._bounds or not (sums := self._sums.get(self._bounds[candidate])):
            return None
        rows, _, squares, *_ = sums[1]
        return (squares - rows) // 2, rows

    def thinned(self, rows: int) -> "Counter | None":
        """A counter on a sample of about so many rows, where that is much cheaper."""
        if not isinstance(self.root, Encoded) or self.root.rows < 3 * rows:
            return None
        return Counter(self.root.thinned(rows), self.lattice)

    def cuboids(self, wanted: Sequence[Sequence[Level]]) -> Sequence[Sql | None]:
        """For each list of levels, its cells as values, from shared scans; None without scratch tables."""
        if not self._encoding:
            return [None] * len(wanted)
        root = self._encoding.root
        masks = [self._side(self.lattice.genscheme(levels))[0] for levels in wanted]
        statements = [Statement(root, tree) for tree in self._planner.plan(list(set(masks)))]
        tables = root.engine.create_each("cells", [Sql(f"FROM {each.cells()}") for each in statements])
        homes = {
            mask: (Sql(f"(FROM {table} WHERE node = {node})"), statement.slots)
            for statement, (table, _) in zip(statements, tables, strict=True)
            for mask, node in statement.nodes.items()
        }
        return [
            self._encoding.decode(*homes[mask], mask, levels)
            for mask, levels in zip(masks, wanted, strict=True)
        ]

    def spreads(self, genschemes: Sequence[Genscheme]) -> list[Spread]:
        """Needs a counter that was made with a `measure`."""
        masks = [self._side(genscheme)[0] for genscheme in genschemes]
        statements = [
            Statement(self.root, tree, measured=True) for tree in self._planner.plan(list(set(masks)))
        ]
        results = self.engine.each(
            self.engine.dialect.sql("spread.sql", cells=each.cells()) for each in statements
        )
        found = {}
        for statement, rows in zip(statements, results, strict=True):
            by_node = {row[0]: row[1:] for row in rows}
            for mask, node in statement.nodes.items():
                groups, values, error, largest = by_node.get(node, (0, 0, 0, 0))
                found[mask] = Spread(int(groups), int(values), float(error or 0), float(largest or 0))
        return [found[mask] for mask in masks]

    @cached_property
    def _planner(self) -> Planner:
        root = self.root
        return Planner(
            root.layout.fields,
            root.layout.sizes,
            root.sample if root.rows > SAMPLE_ROWS / 8 else [],
            root.rows,
            root.costs,
        )

    def _query(self, candidate: Candidate) -> Query:
        return Query(*self._side(candidate[0]), *self._side(candidate[1]))

    def _side(self, genscheme: Genscheme) -> tuple[int, int]:
        """A genscheme's mask, and the NULL flags that exclude a row from it."""
        if (side := self._sides.get(genscheme)) is None:
            layout = self.root.layout
            mask = image(genscheme, layout.masks)
            flags = image(self.lattice.finest(genscheme), layout.null_flags) if mask & layout.any_flag else 0
            side = self._sides[genscheme] = mask, flags
        return side

    def _run(self, queries: Iterable[Query]) -> None:
        by_histogram: dict[int, list[Query]] = {}
        for query in queries:
            if query not in self._sums:
                by_histogram.setdefault(query.left | query.right, []).append(query)
        if not by_histogram:
            return
        total, done = sum(map(len, by_histogram.values())), 0
        asked: list[list[Query]] = []

        def statements() -> Iterator[Sql]:
            for tree in self._planner.plan(list(by_histogram)):
                leaves = tree.leaves()
                batch = [query for leaf in leaves for query in by_histogram[leaf.mask]]
                cells = sum(leaf.cells for leaf in leaves)
                if (fragments := self._fragments_for(cells)) > 1:
                    self._run_fragments(Statement(self.root, tree), batch, fragments)
                else:
                    statement = Statement(
                        self.root,
                        tree,
                        self._pivot_for(batch) if tree.children or cells > self.root.rows / 20 else None,
                    )
                    asked.append(batch)
                    yield statement.sums(statement.classes(statement.cells(), batch), self._scale)

        for number, rows in enumerate(self.engine.each(statements())):
            self._store(asked[number], rows)
            done += len(asked[number])
            self.engine.report("Counting", done, total)

    def _pivot_for(self, batch: Sequence[Query]) -> Pivot | None:
        """A pivot serves queries on one right side, and bounds among the same rows."""
        rights = {query.right for query in batch if not query.is_bound}
        flags = batch[0].right_flags
        if not isinstance(self.root, Encoded) or len(rights) > 1:
            return None
        right = rights.pop() if rights else flags
        if any(query.left & right or query.right_flags != flags for query in batch):
            return None
        if (right, flags) not in self._pivots:
            self._pivots[right, flags] = Pivot.of(self.root, right, flags)
        return self._pivots[right, flags]

    def _fragments_for(self, cells: float) -> int:
        if not isinstance(self.engine, Embedded):
            return 1
        needed = cells * BYTES_PER_CELL * self.engine.workers
        return MAX_FRAGMENTS if self._fragments else ceil(needed / self.engine.memory_bytes)

    def _run_fragments(self, statement: Statement, batch: Sequence[Query], fragments: int) -> None:
        assert isinstance(self.engine, Embedded)
        for right in {query.right for query in batch}:
            queries = [query for query in batch if query.right == right]
            classes, scratch = fragmented_classes(self.engine, statement, queries, fragments)
            self._store(queries, self.engine.rows(statement.sums(classes, self._scale)))
            self.engine.drop(*scratch)

    def _store(self, batch: Sequence[Query], rows: Sequence[Row]) -> None:
        sums: list[list[Row]] = [[_NO_ROWS, _NO_ROWS] for _ in batch]
        for row in rows:
            sums[row[0]][row[1]] = tuple(map(int, row[2:]))
        for query, both in zip(batch, sums, strict=True):
            counted = both[0][0] + both[1][0]
            if self._rows_with_target.setdefault(query.right_flags, counted) != counted:
                raise _table_changed()
            self._sums[query] = both

    def _measures(self, query: Query, baseline: Query) -> Measures:
        apart, (rows, groups, squares, joint_squares, majority, impurity) = self._sums[query]
        baseline_rows, _, _, target_squares, _, _ = self._sums[baseline][1]
        if baseline_rows != rows or target_squares < joint_squares:
            raise _table_changed()
        pairs, agreeing = (squares - rows) // 2, (joint_squares - rows) // 2
        return Measures(
            rows + apart[0],
            rows,
            groups,
            pairs,
            agreeing,
            (target_squares - rows) // 2,
            majority,
            impurity / self._scale,
            pairs + (apart[2] - apart[0]) // 2,
            agreeing + (apart[3] - apart[0]) // 2,
        )


def _baseline(query: Query) -> Query:
    """The histogram of the target among the rows that a query covers."""
    return Query(query.left_flags, query.left_flags, query.right, query.right_flags)


def _bound(query: Query) -> Query:
    """The histogram of the left side alone, with NULL as a value, among the rows with a target."""
    return Query(query.left, 0, query.right_flags, query.right_flags, is_bound=True)


def _table_changed() -> EngineError:
    return EngineError(
        "The counts contradict one another, so the table changed during the run. Use a copy that stays still."
    )
