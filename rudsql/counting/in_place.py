"""Counts on a warehouse's own table. Its levels are the keys as they are, so SELECT rights are enough."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from rudsql.counting.plan import Costs
from rudsql.counting.root import MEASURE, SAMPLE_ROWS, Layout, Root, offset
from rudsql.counting.table import Table
from rudsql.engines.dialect import aliased, numbered
from rudsql.engines.warehouse import Warehouse
from rudsql.model.columns import Sql
from rudsql.model.lattice import RollupLattice
from rudsql.model.levels import Level

_READING = 1.5  # cells could be regrouped in the time that reading a row and working out its levels takes
_UNSEEN = 3  # values that a sample is taken to miss for each that it has just once


class InPlace(Root):
    """Each level, and each NULL flag, has a slot of its own. Only the sample is ever packed."""

    pick = "CASE WHEN $selector = 1 THEN $key END"
    is_clear = "($selector = 0 OR $key = 0)"

    def __init__(
        self, table: Table, lattice: RollupLattice, *, null_is_value: bool, measure: Sql | None = None
    ) -> None:
        self.engine, self._table, dialect = table.engine, table, table.dialect
        engine = table.engine
        assert isinstance(engine, Warehouse)
        self._sample_rows = min(SAMPLE_ROWS, engine.max_fetch // 4 + 1)
        self._carried = aliased([measure], [MEASURE]) if measure else []
        self.layout = Layout.empty(len(lattice.levels))
        self._slots: list[tuple[Level, Sql]] = []  # for each field

        witnesses = (
            [] if null_is_value else list(dict.fromkeys(level.null_witness for level in lattice.levels))
        )
        counts = [dialect.sql("COUNT($value)", value=table.value(witness)) for witness in witnesses]
        shape = "SELECT $counts FROM $source"
        self.rows, *known = self.engine.row(
            dialect.sql(shape, counts=[Sql("COUNT(*)"), *counts], source=table.source(lattice.levels))
        )
        fixed = engine.statement_cells + _READING * self.rows
        self.costs = Costs(fixed, scan=1.0, leaves=engine.most_cuboids, forecast_above=2 * SAMPLE_ROWS)
        flags = {witness: 0 for witness, rows in zip(witnesses, known, strict=True) if rows < self.rows}
        for position, level in enumerate(lattice.levels):
            if flags.get(witness := level.null_witness) == 0:
                flag = dialect.sql("CASE WHEN $value IS NULL THEN 1 ELSE 0 END", value=table.value(witness))
                flags[witness] = self._add_slot(level, flag, largest=1)
            self.layout.null_flags[position] = flags.get(witness, 0)
            self.layout.masks[position] = flags.get(witness, 0) | self._add_slot(
                level, table.value(level), SAMPLE_ROWS - 1
            )

    def slots(self, mask: int) -> list[int]:
        return [slot for slot, field in enumerate(self.layout.fields) if field & mask] or [0]

    def selectors(self, mask: int, slots: Sequence[int]) -> list[int]:
        return [int(bool(self.layout.fields[slot] & mask)) for slot in slots]

    def select(self, mask: int, slots: Sequence[int]) -> Sql:
        chosen = [self._slots[slot] for slot in slots if self.layout.fields[slot] & mask]
        keys = [value for _, value in chosen] or [Sql("0")]
        items = [*aliased([*keys, self.weight], [*numbered("key", len(keys)), Sql("part")]), *self._carried]
        source = self._table.source(level for level, _ in chosen)
        return self._table.dialect.sql("(SELECT $items FROM $source)", items=items, source=source)

    @cached_property
    def sample(self) -> list[int]:
        """Ranks within the sample, so no value of the table is fetched."""
        dialect, fields = self._table.dialect, self.layout.fields
        keys = numbered("key", len(fields))
        is_flag = [field in self.layout.null_flags for field in fields]
        rank = "DENSE_RANK() OVER (ORDER BY $key) - 1"
        statement = dialect.sql(
            "sample.sql",
            codes=[
                key if flag else dialect.sql(rank, key=key) for key, flag in zip(keys, is_flag, strict=True)
            ],
            rows=self.select(sum(fields), range(len(fields))),
            random=dialect.spell("random"),
            total=self.rows,
            wanted=self._sample_rows * 9 // 10,
            most=self._sample_rows,
        )
        rows = self.engine.rows(statement)
        for slot, codes in enumerate(zip(*rows, strict=True)):
            seen = list(Counter(codes).values())
            self.layout.sizes[slot] = max(len(seen) + _UNSEEN * seen.count(1), 2)
        offsets = [offset(field) for field in fields]
        return [sum(int(code) << shift for code, shift in zip(row, offsets, strict=True)) for row in rows]

    def _add_slot(self, level: Level, value: Sql, largest: int) -> int:
        self._slots.append((level, value))
        return self.layout.add_field(largest)
