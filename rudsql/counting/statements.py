"""Writes the statement for a tree of cuboids: one scan, a regrouping for each depth, then the sums."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rudsql.counting.pivot import Pivot
from rudsql.counting.plan import Cuboid
from rudsql.counting.root import MEASURE, Root
from rudsql.engines.dialect import aliased, all_of, numbered, qualified, subquery
from rudsql.model.columns import Sql

_BIGINT_SQUARES = 3_000_000_000  # the square of a larger count may not fit in 63 bits


class Tally(NamedTuple):
    """Something that cells carry besides their weight."""

    name: str
    of_rows: str
    of_cells: str = "SUM($x)"


_OF_MEASURE = (
    Tally("known", "COUNT($x)"),
    Tally("total", "SUM($x)"),
    Tally("squares", "SUM($x * $x)"),
    Tally("lowest", "MIN($x)", "MIN($x)"),
    Tally("highest", "MAX($x)", "MAX($x)"),
)


class Query(NamedTuple):
    """The histogram of `left` and `right`, as masks over the root's keys."""

    left: int
    left_flags: int  # rows with one of these NULL flags are counted apart, as not covered
    right: int
    right_flags: int  # rows with one of these are left out
    is_bound: bool = False  # whether only the sizes of the left side's classes will be read


class Statement:
    def __init__(
        self, root: Root, tree: Cuboid, pivot: Pivot | None = None, *, measured: bool = False
    ) -> None:
        self._root, self._tree, self._pivot, self._dialect = root, tree, pivot, root.engine.dialect
        self.slots = root.slots(tree.mask)
        self.keys = numbered("key", len(self.slots))
        self._measured = _OF_MEASURE if measured else ()
        self._wide = self._dialect.spell("count_type" if root.rows < _BIGINT_SQUARES else "wide_count_type")
        self._is_grouped = measured or (tree.cells <= root.rows / 2 if tree.children else not pivot)
        self.nodes: dict[int, int] = {}  # the node of each leaf, by its mask
        self._depths = self._number_nodes()

    def rows(self) -> Sql:
        return self._root.select(self._tree.mask, self.slots)

    def cells(self, rows: Sql | None = None) -> Sql:
        """The cells of the leaves, each with its node. Cells of other nodes may be among them."""
        depths = [self._scan(rows)]
        first = 0 if 0 in self.nodes.values() else 1  # the first depth with a leaf
        if not self._root.shares_cells or first == len(self._depths):
            for steps in self._depths:
                depths.append(self._regroup(depths[-1], steps))
            return depths[-1]
        names = numbered("depth", 1 + len(self._depths))
        depths += [self._regroup(name, steps) for name, steps in zip(names, self._depths, strict=False)]
        everything = Sql(" UNION ALL ".join(f"FROM {name}" for name in names[first:]))
        return self._dialect.sql(
            "(WITH $depths $everything)", depths=aliased(names, depths), everything=everything
        )

    def picked(self, mask: int) -> list[Sql]:
        """The part of each key that `mask` keeps."""
        selectors = zip(self.keys, self._root.selectors(mask, self.slots), strict=True)
        return [self._dialect.sql(self._root.pick, key=key, selector=selector) for key, selector in selectors]

    def classes(self, cells: Sql, queries: Sequence[Query]) -> Sql:
        """A row for each class of each query's left side. A query's place in the list is its `candidate`."""
        nodes = [(candidate, self.nodes[query.left | query.right]) for candidate, query in enumerate(queries)]
        selectors: dict[str, list[list[int]]] = {}
        is_covered = self._has_none("cover", [query.left_flags for query in queries], selectors)
        if self._pivot:
            return self._pivot.classes(cells, self._steps(nodes, selectors), is_covered, self._wide)
        has_target = self._has_none("need", [query.right_flags for query in queries], selectors)
        selectors["keep"] = [self._root.selectors(query.left, self.slots) for query in queries]
        return self._dialect.sql(
            "classes.sql",
            cells=cells,
            steps=self._steps(nodes, selectors),
            keys=self.keys,
            picked=aliased(self._applied(self._root.pick, "keep", self.keys), self.keys),
            is_covered=is_covered,
            has_target=has_target,
            wide=self._wide,
        )

    def sums(self, classes: Sql, scale: int) -> Sql:
        return self._dialect.sql("sums.sql", classes=subquery(classes), scale=scale, wide=self._wide)

    def _number_nodes(self) -> list[list[tuple[int, int, int]]]:
        """For each depth below the scan, its nodes, each with its parent and its mask.

        Where a depth cannot be read twice, a leaf that ends early is handed down to the last one.
        """
        tree, shares = self._tree, self._root.shares_cells
        is_ready = self._is_grouped and not self._pivot  # whether the scan's cells can serve as a leaf's
        parents, depths, count = [(0, tree)], [], 1
        while not is_ready or any(cuboid.children for _, cuboid in parents):
            steps, children = [], []
            for parent, cuboid in parents:
                for child in cuboid.children or [cuboid]:
                    if shares and is_ready and child.mask == cuboid.mask and not child.children:
                        self.nodes[child.mask] = parent
                    else:
                        steps.append((count, parent, child.mask))
                        children.append((count, child))
                        count += 1
            depths += [steps] if steps else []
            parents, is_ready = children, True
        self.nodes.update((cuboid.mask, node) for node, cuboid in parents)
        return depths

    def _scan(self, some_rows: Sql | None) -> Sql:
        dialect, keys = self._dialect, self.keys
        dense = (
            None if some_rows or not self._is_grouped else self._root.dense_cells(self._tree.mask, self.slots)
        )
        rows = some_rows or self.rows()
        if dense:
            cells = dense
        elif self._is_grouped:
            tallies = [
                Sql(f"{dialect.sql(each.of_rows, x=MEASURE)} AS {each.name}") for each in self._measured
            ]
            total = Sql("COUNT(*)" if self._root.weight == "1" else "SUM(part)")
            cells = subquery(
                dialect.sql("cuboid.sql", columns=keys + tallies, keys=keys, total=total, rows=rows)
            )
        else:
            cells = dialect.sql(
                "(SELECT 0 AS node, $keys, part AS weight FROM $rows AS scanned)", keys=keys, rows=rows
            )
        return self._pivot.cells(cells, self.slots) if self._pivot else cells

    def _regroup(self, cells: Sql, steps: Sequence[tuple[int, int, int]]) -> Sql:
        dialect, selectors = self._dialect, self._root.selectors
        kept = ~self._pivot.right if self._pivot else -1
        more = self._pivot.weights[1:] if self._pivot else []
        tallies = [*self._measured, *(Tally(name, "", "CAST(SUM($x) AS BIGINT)") for name in more)]
        copied = [Sql(f"cells.{each.name} AS {each.name}_part") for each in tallies]
        merged = [
            Sql(f"{dialect.sql(each.of_cells, x=Sql(f'{each.name}_part'))} AS {each.name}")
            for each in tallies
        ]
        masks = {"keep": [selectors(mask & kept, self.slots) for _, _, mask in steps]}
        regrouped = dialect.sql(
            "regroup.sql",
            cells=cells,
            steps=self._steps([step[:2] for step in steps], masks),
            picked=aliased(self._applied(self._root.pick, "keep", self.keys), self.keys) + copied,
            columns=self.keys + merged,
            keys=self.keys,
        )
        return subquery(regrouped)

    def _has_none(self, prefix: str, flags: Sequence[int], selectors: dict[str, list[list[int]]]) -> Sql:
        """The test that a cell has none of its step's `flags`. Adds the columns for it to `selectors`."""
        distinct = {mask: self._root.selectors(mask, self.slots) for mask in set(flags)}
        used = [slot for slot in range(len(self.slots)) if any(row[slot] for row in distinct.values())]
        distinct = {mask: [row[slot] for slot in used] for mask, row in distinct.items()}
        selectors[prefix] = [distinct[mask] for mask in flags]
        return all_of(self._applied(self._root.is_clear, prefix, [self.keys[slot] for slot in used]))

    def _steps(self, children: Sequence[tuple[int, ...]], selectors: Mapping[str, list[list[int]]]) -> Sql:
        """A table with a row for each child: its number, its parent node and its selectors."""
        names = [Sql("child"), Sql("parent")]
        rows = [list(step) for step in children]
        for prefix, table in selectors.items():
            names += numbered(prefix, len(table[0]))
            for row, more in zip(rows, table, strict=True):
                row += more
        return self._dialect.integers(names, rows)

    def _applied(self, shape: str, prefix: str, keys: Sequence[Sql]) -> list[Sql]:
        pairs = zip(qualified("cells", keys), qualified("steps", numbered(prefix, len(keys))), strict=True)
        return [self._dialect.sql(shape, key=key, selector=selector) for key, selector in pairs]
