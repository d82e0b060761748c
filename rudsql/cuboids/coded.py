"""A table of codes: the rows that cuboids are grouped from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from operator import mul

from rudsql.cuboids import costs
from rudsql.cuboids.aggregates import ONE, WEIGHT, Aggregate, merged, names
from rudsql.cuboids.costs import Costs
from rudsql.cuboids.layout import Layout, Words, total
from rudsql.cuboids.plan import Planner
from rudsql.engines.base import Engine
from rudsql.engines.dialect import aliased, all_of, subquery
from rudsql.model.columns import Sql


@dataclass(eq=False)
class CodedTable:
    """It has a column for each field of `mask`. A row stands for one row of the source, or for a cell."""

    engine: Engine
    layout: Layout
    mask: int
    rows: int  # of the source
    size: int  # its own rows
    relation: Callable[[int], Sql]  # with the fields of a mask at least
    parts: Mapping[Sql, Sql] = field(default_factory=lambda: {WEIGHT.name: ONE})  # by the aggregate's name
    is_stored: bool = True
    most_sampled: int = costs.SAMPLE_ROWS

    @property
    def is_weighted(self) -> bool:
        return self.parts[WEIGHT.name] != ONE

    @property
    def costs(self) -> Costs:
        return costs.of_counting(self.engine.capabilities, self.size, is_stored=self.is_stored)

    def counts_in_an_array(self, mask: int) -> bool:
        return bool(mask) and self.layout.possible_cells(mask) <= self.costs.array_cells

    def planner(self, prices: Costs | None = None) -> Planner:
        is_small = min(self.rows, self.layout.possible_cells(self.mask)) <= costs.ENTROPY_ROWS
        return Planner(
            self.layout, [] if is_small else self.sample, self.rows, self.size, prices or self.costs
        )

    def select(
        self, words: Words, aggregates: Sequence[Aggregate], where: Sql | None = None, reads: int = 0
    ) -> Sql:
        """A subquery of each row's words and parts. Other arguments may read the fields of `reads`."""
        parts = [self.parts.get(each.name, each.argument) for each in aggregates]
        return self.engine.dialect.sql(
            "(SELECT $columns FROM $table AS coded WHERE $condition)",
            columns=aliased([*words.packed(self.engine.dialect), *parts], [*words.names, *names(aggregates)]),
            table=self.relation(words.mask | reads),
            condition=where or all_of([]),
        )

    def cuboid(
        self, words: Words, aggregates: Sequence[Aggregate], where: Sql | None = None, reads: int = 0
    ) -> Sql:
        """Like `select`, with the rows of a cell as one."""
        if self.counts_in_an_array(words.mask) and not where and list(aggregates) == [WEIGHT]:
            return subquery(self._counted_in_an_array(words))
        rows = self.select(words, aggregates, where, reads)
        return subquery(
            merged(self.engine.dialect, rows, words.names, aggregates, are_single=not self.is_weighted)
        )

    @cached_property
    def sample(self) -> list[int]:
        """The keys of some rows of the source. They steer the plan, never an answer."""
        wanted = min(self.most_sampled, costs.SAMPLE_ROWS)
        if wanted <= 0:
            return []
        words = Words(self.layout, self.mask)
        some = replace(
            self, relation=lambda _: subquery(self._some(wanted)), parts={WEIGHT.name: Sql("copies")}
        )
        shape = "SELECT * FROM (SELECT * FROM $rows AS picked LIMIT $most) AS sampled"
        rows = self.engine.rows(
            self.engine.dialect.sql(shape, rows=some.select(words, [WEIGHT]), most=wanted)
        )
        return [key for key, row in zip(words.joined(rows), rows, strict=True) for _ in range(int(row[-1]))]

    def thinned(self, rows: int) -> "CodedTable":
        """A scratch table of about so many rows of the source."""
        return self._kept("sample", self._some(rows), Sql("copies") if self.is_weighted else ONE)

    def with_peers(self, mask: int) -> "CodedTable":
        """A scratch table of the rows that share their cell of a cuboid with another."""
        dialect, words = self.engine.dialect, Words(self.layout, mask)
        cells, table = self.cuboid(words, [WEIGHT]), self.relation(self.mask)
        select = dialect.sql(
            "cuboids/peers.sql", table=table, words=words.packed(dialect), keys=words.names, cells=cells
        )
        return self._kept("peers", select, self.parts[WEIGHT.name])

    def _kept(self, purpose: str, select: Sql, weight: Sql) -> "CodedTable":
        table, size = self.engine.keep(purpose, select)
        rows = size
        if weight != ONE:
            [rows] = self.engine.row(
                self.engine.dialect.sql("SELECT SUM($x) FROM $rows", x=weight, rows=table)
            )
        parts = {WEIGHT.name: weight}
        return replace(self, rows=int(rows or 0), size=size or 0, relation=lambda _: table, parts=parts)

    def _some(self, wanted: int) -> Sql:
        dialect, rows = self.engine.dialect, max(self.rows, 1)
        row_id = (
            self.engine.capabilities.row_id if self.is_stored else None
        )  # picks the same rows in every run
        return dialect.sql(
            "cuboids/sample.sql",
            table=self.relation(self.mask),
            weight=self.parts[WEIGHT.name],
            wanted=min(wanted, rows),
            rows=rows,
            chance=Sql(f"HASH({row_id}) % {rows}") if row_id else dialect.spell("below", limit=rows),
        )

    def _counted_in_an_array(self, words: Words) -> Sql:
        [places] = words.places
        sizes = [self.layout.sizes[number] for number in places]
        digits = list(zip(places.items(), accumulate([1, *sizes], mul), sizes, strict=False))
        return self.engine.dialect.sql(
            "cuboids/array.sql",
            cell=total(f"field{number}::INTEGER * {radix}" for (number, _), radix, _ in digits),
            key=total(
                f"(cell // {radix} % {size})::BIGINT * {1 << place}" for (_, place), radix, size in digits
            ),
            rows=Sql(f"SUM({self.parts[WEIGHT.name]})::BIGINT" if self.is_weighted else "COUNT(*)"),
            table=self.relation(words.mask),
        )
