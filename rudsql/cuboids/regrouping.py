"""The SQL for a tree of cuboids: one scan, and then the regrouping of each cuboid into its children.

Small cuboids are regrouped together, in one GROUP BY for each depth. A large one gets a GROUP BY for each
child, which takes longer to plan and half as long for each cell.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from statistics import fmean

from rudsql.cuboids import costs
from rudsql.cuboids.aggregates import WEIGHT, Aggregate, merged, names
from rudsql.cuboids.coded import CodedTable
from rudsql.cuboids.layout import Words
from rudsql.cuboids.pivot import Pivot
from rudsql.cuboids.plan import Cuboid
from rudsql.cuboids.steps import Steps
from rudsql.engines.dialect import aliased, all_rows, numbered, qualified, subquery, union_all
from rudsql.model.columns import Sql

_MOST_CTES = 100  # each one adds to the depth of the statement, which DuckDB limits

Select = Callable[[Steps, list[int]], Sql]
"""What to do with the cells of some cuboids, which the caller has numbered."""


class Regrouping:
    """Of the rows that pass `where`. That and the aggregates may read the further fields of `reads`."""

    def __init__(
        self,
        table: CodedTable,
        tree: Cuboid,
        aggregates: Sequence[Aggregate] = (WEIGHT,),
        *,
        pivot: Pivot | None = None,
        where: Sql | None = None,
        reads: int = 0,
    ) -> None:
        self.dialect, self.words, self.pivot = table.engine.dialect, Words(table.layout, tree.mask), pivot
        self._able, self._numbers = table.engine.capabilities, count()
        self._aggregates, self._kept = (pivot.weights, ~pivot.right) if pivot else (aggregates, -1)
        self._named: dict[Sql, Sql] = {}  # the CTEs
        self._large: dict[int, Sql] = {}  # the cells of each leaf that is read by itself
        self._small: list[tuple[Sql, Cuboid]] = []  # the cells of the tops of all other trees
        is_grouped = (len(aggregates) > 1 and not reads) or not tree.children or tree.cells <= table.size / 2
        if pivot and not table.counts_in_an_array(tree.mask):
            is_grouped, is_worth_grouping = False, is_grouped
        else:
            is_worth_grouping = is_grouped and len(tree.children) != 1
        cells = (table.cuboid if is_grouped else table.select)(self.words, aggregates, where, reads)
        if pivot:
            cells = pivot.cells(cells, self.words)
            is_grouped = is_worth_grouping
            cells = self._merged(cells, tree.mask) if is_grouped else cells
        self._place(cells, tree, is_grouped=is_grouped)

    def statement(self, cuboids: Mapping[int, int], select: Select) -> Sql:
        """The rows of `select` for each of some leaves."""
        selects = [
            select(Steps(self.dialect, self.words, self._large[mask], {number: 0}, alone=True), [number])
            for number, mask in cuboids.items()
            if mask in self._large
        ]
        if rest := {number: mask for number, mask in cuboids.items() if mask not in self._large}:
            cells, nodes = self._fanned_out()
            parents = {number: nodes[mask] for number, mask in rest.items()}
            selects.append(select(Steps(self.dialect, self.words, cells, parents), list(rest)))
        is_whole = len(selects) == 1 and not self._named
        return selects[0] if is_whole else self._with(self._named, map(subquery, selects))

    def _place(self, cells: Sql, cuboid: Cuboid, *, is_grouped: bool = True) -> None:
        made = fmean(each.cells for each in cuboid.children or [cuboid])
        is_large = cuboid.cells + costs.NEW_CELL * made >= self._able.branch_cells
        is_large = is_large and len(self._named) < _MOST_CTES
        if is_large and is_grouped and cells not in self._named:
            self._named[name := Sql(f"cuboid{next(self._numbers)}")] = cells
            cells = name
        if is_large and not cuboid.children:
            self._large[cuboid.mask] = cells
        elif is_large:
            for child in cuboid.children:
                is_same = is_grouped and child.mask == cuboid.mask
                self._place(cells if is_same else self._merged(cells, child.mask), child)
        else:
            self._small.append((cells, cuboid if is_grouped else Cuboid(-1, 0, cuboid.children)))

    def _merged(self, cells: Sql, mask: int) -> Sql:
        steps = Steps(self.dialect, self.words, cells, {0: 0}, alone=True)
        return self._regrouped(steps, [mask], [])

    def _regrouped(self, steps: Steps, masks: Sequence[int], node: Sequence[Sql]) -> Sql:
        keys = aliased(steps.masked("keep", [mask & self._kept for mask in masks]), self.words.names)
        parts = aliased(qualified("cells", names(self._aggregates)), names(self._aggregates))
        copies = subquery(steps.sql("cuboids/fan_out.sql", keys=keys, parts=parts))
        return subquery(merged(self.dialect, copies, [*node, *self.words.names], self._aggregates))

    def _fanned_out(self) -> tuple[Sql, dict[int, int]]:
        """The cells of the small leaves, each with its node, and the node of each leaf by its mask.

        Cells of other nodes may be among them. Where a depth cannot be read twice, a leaf that ends early is
        handed down to the last one.
        """
        shares, numbers = self._able.shares_ctes, count()
        parents = [(next(numbers), cuboid) for _, cuboid in self._small]
        tops = [
            subquery(
                self.dialect.sql("SELECT $node AS node, top.* FROM $cells AS top", node=node, cells=cells)
            )
            for (node, _), (cells, _) in zip(parents, self._small, strict=True)
        ]
        depths, nodes, first = [union_all(tops) if tops[1:] else tops[0]], dict[int, int](), None
        while any(cuboid.children for _, cuboid in parents):
            steps: dict[int, int] = {}
            children = []
            for parent, cuboid in parents:
                for child in cuboid.children or [cuboid]:
                    if shares and child.mask == cuboid.mask and not child.children:
                        nodes[child.mask], first = parent, len(depths) - 1 if first is None else first
                    else:
                        steps[number := next(numbers)] = parent
                        children.append((number, child))
            if parents := children:
                above = Sql(f"depth{len(depths) - 1}") if shares else depths[-1]
                masks = [child.mask for _, child in children]
                depths.append(
                    self._regrouped(Steps(self.dialect, self.words, above, steps), masks, [Sql("node")])
                )
        nodes.update((cuboid.mask, node) for node, cuboid in parents)
        if not shares or not depths[1:]:
            return depths[-1], nodes
        named = dict(zip(numbered("depth", len(depths)), depths, strict=True))
        return subquery(self._with(named, list(named)[-1 if first is None else first :])), nodes

    def _with(self, named: Mapping[Sql, Sql], parts: Iterable[Sql]) -> Sql:
        """The rows of all `parts`, which may read some CTEs."""
        ctes = f"WITH {self.dialect.render(aliased(named, named.values()))} " if named else ""
        return Sql(ctes + all_rows(parts))
