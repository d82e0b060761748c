"""Writes the statement for a tree of cuboids: one scan, a regrouping for each depth, then the sums."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rudsql.counting.plan import Cuboid
from rudsql.counting.root import MEASURE, Root
from rudsql.engines.dialect import aliased, all_of, numbered, qualified, subquery
from rudsql.model.columns import Sql

_BIGINT_SQUARES = 3_000_000_000  # the square of a larger count may not fit in 63 bits

# What cells carry besides their weight where the root has a measure: name, from rows, from cells.
_TALLIES = (
    ("known", "COUNT($x)", "SUM($x)"),
    ("total", "SUM($x)", "SUM($x)"),
    ("squares", "SUM($x * $x)", "SUM($x)"),
    ("lowest", "MIN($x)", "MIN($x)"),
    ("highest", "MAX($x)", "MAX($x)"),
)


class Query(NamedTuple):
    """The histogram of `left` and `right`, as masks over the root's keys."""

    left: int
    left_flags: int  # rows with one of these NULL flags are counted apart, as not covered
    right: int
    right_flags: int  # rows with one of these are left out


class Statement:
    def __init__(self, root: Root, tree: Cuboid, *, measured: bool = False) -> None:
        self._root, self._tree, self._dialect = root, tree, root.engine.dialect
        self._slots = root.slots(tree.mask)
        self.keys = numbered("key", len(self._slots))
        self._tallies = _TALLIES if measured else ()
        self._wide = self._dialect.spell("count_type" if root.rows < _BIGINT_SQUARES else "wide_count_type")
        self.leaves = tree.leaves()

    def cells(self, rows: Sql | None = None) -> Sql:
        """The cells of all leaves, each with the leaf's number as its node."""
        dialect, tree, keys = self._dialect, self._tree, self.keys
        rows = rows or self.rows()
        if tree.children and tree.cells > self._root.rows / 2 and not self._tallies:
            cells = dialect.sql(
                "(SELECT 0 AS node, $keys, part AS weight FROM $rows AS scanned)", keys=keys, rows=rows
            )
        else:
            tallies = [
                Sql(f"{dialect.sql(of_rows, x=MEASURE)} AS {name}") for name, of_rows, _ in self._tallies
            ]
            total = Sql("COUNT(*)" if self._root.weight == "1" else "SUM(part)")
            cells = subquery(
                dialect.sql("cuboid.sql", columns=keys + tallies, keys=keys, total=total, rows=rows)
            )
        nodes = [tree]
        while any(node.children for node in nodes):
            steps = [
                (number, child) for number, node in enumerate(nodes) for child in node.children or [node]
            ]
            cells = self._regroup(cells, steps)
            nodes = [child for _, child in steps]
        return cells

    def rows(self) -> Sql:
        return self._root.select(self._tree.mask, self._slots)

    def picked(self, mask: int) -> list[Sql]:
        """The part of each key that `mask` keeps."""
        selectors = zip(self.keys, self._root.selectors(mask, self._slots), strict=True)
        return [self._dialect.sql(self._root.pick, key=key, selector=selector) for key, selector in selectors]

    def classes(self, cells: Sql, queries: Sequence[tuple[int, Query]]) -> Sql:
        """For each query, given with its node, a row for each class of its left side."""
        selectors, slots = self._root.selectors, self._slots
        columns = {"keep": [selectors(query.left, slots) for _, query in queries]}
        tests = {}
        for name, side in (("cover", 1), ("need", 3)):
            flags = [selectors(query[side], slots) for _, query in queries]
            used = [slot for slot in range(len(slots)) if any(row[slot] for row in flags)]
            columns[name] = [[row[slot] for slot in used] for row in flags]
            tests[name] = all_of(self._applied(self._root.is_clear, name, [self.keys[slot] for slot in used]))
        return self._dialect.sql(
            "classes.sql",
            cells=cells,
            steps=self._steps([node for node, _ in queries], columns),
            keys=self.keys,
            picked=aliased(self._applied(self._root.pick, "keep", self.keys), self.keys),
            is_covered=tests["cover"],
            has_target=tests["need"],
            wide=self._wide,
        )

    def sums(self, classes: Sql, scale: int) -> Sql:
        return self._dialect.sql("sums.sql", classes=subquery(classes), scale=scale, wide=self._wide)

    def _regroup(self, cells: Sql, steps: Sequence[tuple[int, Cuboid]]) -> Sql:
        dialect = self._dialect
        selectors = [self._root.selectors(child.mask, self._slots) for _, child in steps]
        copied = [Sql(f"cells.{name} AS {name}_part") for name, _, _ in self._tallies]
        merged = [
            Sql(f"{dialect.sql(merge, x=Sql(f'{name}_part'))} AS {name}") for name, _, merge in self._tallies
        ]
        regrouped = dialect.sql(
            "regroup.sql",
            cells=cells,
            steps=self._steps([parent for parent, _ in steps], {"keep": selectors}),
            picked=aliased(self._applied(self._root.pick, "keep", self.keys), self.keys) + copied,
            columns=self.keys + merged,
            keys=self.keys,
        )
        return subquery(regrouped)

    def _steps(self, parents: Sequence[int], selectors: Mapping[str, list[list[int]]]) -> Sql:
        """A table that numbers its rows as `child`, with each one's parent node and selectors."""
        names = [Sql("child"), Sql("parent")]
        rows = [[child, parent] for child, parent in enumerate(parents)]
        for prefix, table in selectors.items():
            names += numbered(prefix, len(table[0]))
            for row, more in zip(rows, table, strict=True):
                row += more
        return self._dialect.integers(names, rows)

    def _applied(self, shape: str, prefix: str, keys: Sequence[Sql]) -> list[Sql]:
        pairs = zip(qualified("cells", keys), qualified("steps", numbered(prefix, len(keys))), strict=True)
        return [self._dialect.sql(shape, key=key, selector=selector) for key, selector in pairs]
