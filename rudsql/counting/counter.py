"""Answers a planner's requests for counts, with as few scans as it can."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from math import ceil
from typing import NamedTuple

from rudsql.counting.fragments import BYTES_PER_CELL, MAX_FRAGMENTS, fragmented_classes
from rudsql.counting.in_place import InPlace
from rudsql.counting.mapping import Encoder
from rudsql.counting.plan import Planner
from rudsql.counting.root import SAMPLE_ROWS, Packed, Root
from rudsql.counting.statements import Query, Statement
from rudsql.counting.table import Table
from rudsql.engines.base import Row
from rudsql.engines.embedded import Embedded
from rudsql.errors import EngineError, RudsqlError
from rudsql.model.bits import image
from rudsql.model.columns import Sql
from rudsql.model.lattice import Genscheme, RollupLattice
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
    def __init__(self, root: Root, lattice: RollupLattice, *, fragments: bool = False) -> None:
        self.root, self.lattice, self.engine = root, lattice, root.engine
        self._fragments = fragments
        # Impurities are summed as integers, so that the order of the sum cannot change a digit.
        self._scale = 1 << max(0, 62 - root.rows.bit_length())
        self._sums: dict[Query, list[Row]] = {}  # for the rows not covered, then for those covered
        self._rows_with_target: dict[int, int] = {0: root.rows}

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
        root: Root
        if isinstance(table.engine, Embedded):
            encoder = Encoder(table.engine, table, lattice, null_is_value=null_is_value)
            root = encoder.encode(min_pairs=min_pairs, keep=keep, measure=measure)
        elif fragments:
            raise RudsqlError("--fragments is for the embedded engine. A warehouse manages its own memory.")
        else:
            root = InPlace(table, lattice, null_is_value=null_is_value, measure=measure)
        return cls(root, lattice, fragments=fragments)

    @property
    def usable(self) -> Genscheme:
        return self.root.layout.usable

    def count(self, candidates: Sequence[Candidate], *, null_targets: bool = False) -> list[Measures]:
        """`null_targets` makes NULL a value on the right side, whatever it is on the left."""
        sides = {right: self._side(right) for right in {right for _, right in candidates}}
        if null_targets:
            sides = {right: (mask, 0) for right, (mask, _) in sides.items()}
        queries = [Query(*self._side(left), *sides[right]) for left, right in candidates]
        # A baseline is the histogram of the target among the rows with none of the NULL flags.
        baselines = [Query(flags, flags, right, right_flags) for _, flags, right, right_flags in queries]
        self._run({*queries, *baselines})
        return list(map(self._measures, queries, baselines))

    def spreads(self, genschemes: Sequence[Genscheme]) -> list[Spread]:
        """Needs a counter that was made with a `measure`."""
        masks = [self._side(genscheme)[0] for genscheme in genschemes]
        statements = [
            Statement(self.root, tree, measured=True) for tree in self._planner.plan(list(set(masks)))
        ]
        results = self.engine.each(
            self.engine.dialect.sql("spread.sql", cells=each.cells()) for each in statements
        )
        found = {
            statement.leaves[node].mask: Spread(
                int(groups), int(values), float(error or 0), float(largest or 0)
            )
            for statement, rows in zip(statements, results, strict=True)
            for node, groups, values, error, largest in rows
        }
        return [found.get(mask, Spread(0, 0, 0.0, 0.0)) for mask in masks]

    def rehearse(self, search: Callable[["Counter"], object]) -> None:
        """Runs a search on a sample, then counts all that it asked for in one plan.

        Scans are then shared across strata. What the sample missed is counted when it is asked for.
        """
        if self.root.rows < self.root.costs.rehearse_above or self.engine.options.get("timeout"):
            return
        with Embedded({"threads": self.engine.options.get("threads")}) as scratch:
            understudy = Counter(Packed.of_keys(scratch, self.root.layout, self.root.sample), self.lattice)
            search(understudy)
        self._run(understudy._sums)

    @cached_property
    def _planner(self) -> Planner:
        root = self.root
        return Planner(
            root.layout.fields, root.sample if root.rows > SAMPLE_ROWS / 8 else [], root.rows, root.costs
        )

    def _side(self, genscheme: Genscheme) -> tuple[int, int]:
        layout = self.root.layout
        mask = image(genscheme, layout.masks)
        return mask, image(self.lattice.finest(genscheme), layout.null_flags) if mask & layout.any_flag else 0

    def _run(self, queries: Iterable[Query]) -> None:
        by_histogram: dict[int, list[Query]] = {}
        for query in queries:
            if query not in self._sums:
                by_histogram.setdefault(query.left | query.right, []).append(query)
        if not by_histogram:
            return
        total, done = sum(map(len, by_histogram.values())), 0
        asked: list[list[tuple[int, Query]]] = []

        def statements() -> Iterator[Sql]:
            for tree in self._planner.plan(list(by_histogram)):
                statement = Statement(self.root, tree)
                batch = [
                    (node, query)
                    for node, leaf in enumerate(statement.leaves)
                    for query in by_histogram[leaf.mask]
                ]
                if (fragments := self._fragments_for(statement)) > 1:
                    self._run_fragments(statement, batch, fragments)
                else:
                    asked.append(batch)
                    yield statement.sums(statement.classes(statement.cells(), batch), self._scale)

        for number, rows in enumerate(self.engine.each(statements())):
            self._store(asked[number], rows)
            done += len(asked[number])
            self.engine.report("Counting", done, total)

    def _fragments_for(self, statement: Statement) -> int:
        if not isinstance(self.engine, Embedded):
            return 1
        needed = sum(leaf.cells for leaf in statement.leaves) * BYTES_PER_CELL * self.engine.workers
        return MAX_FRAGMENTS if self._fragments else ceil(needed / self.engine.memory_bytes)

    def _run_fragments(
        self, statement: Statement, batch: Sequence[tuple[int, Query]], fragments: int
    ) -> None:
        assert isinstance(self.engine, Embedded)
        for right in {query.right for _, query in batch}:
            queries = [(node, query) for node, query in batch if query.right == right]
            classes, scratch = fragmented_classes(self.engine, statement, queries, fragments)
            self._store(queries, self.engine.rows(statement.sums(classes, self._scale)))
            self.engine.drop(*scratch)

    def _store(self, batch: Sequence[tuple[int, Query]], rows: Sequence[Row]) -> None:
        sums: list[list[Row]] = [[_NO_ROWS, _NO_ROWS] for _ in batch]
        for row in rows:
            sums[row[0]][row[1]] = tuple(map(int, row[2:]))
        for (_, query), (apart, covered) in zip(batch, sums, strict=True):
            counted = apart[0] + covered[0]
            if self._rows_with_target.setdefault(query.right_flags, counted) != counted:
                raise _table_changed()
            self._sums[query] = [apart, covered]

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


def _table_changed() -> EngineError:
    return EngineError(
        "The counts contradict one another, so the table changed during the run. Use a copy that stays still."
    )
