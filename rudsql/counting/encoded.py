"""The source in the embedded engine, as a scratch table with a narrow column of codes for each field."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from math import prod
from operator import mul
from typing import NamedTuple

from rudsql.counting.plan import Costs
from rudsql.counting.root import MEASURE, SAMPLE_ROWS, Layout, Root, offset
from rudsql.engines.dialect import aliased, numbered, subquery
from rudsql.engines.embedded import Embedded
from rudsql.model.columns import Sql

WORD_BITS = 63
_MAX_DENSE_BITS = 21


class Word(NamedTuple):
    """Fields packed into one BIGINT."""

    places: dict[int, int]  # each field's lowest bit in the word
    runs: list[tuple[int, int]]  # masks of neighbouring fields, each with how far it moves down


class Encoded(Root):
    pick = "$key & $selector"
    is_clear = "$key & $selector = 0"
    shares_cells = True
    engine: Embedded
    costs = Costs(statement=700_000, scan=0.6, leaves=4000, forecast_above=32 * SAMPLE_ROWS)

    def __init__(
        self, engine: Embedded, layout: Layout, table: Sql, rows: int, *, measured: bool = False
    ) -> None:
        self.engine, self.layout, self.table, self.rows = engine, layout, table, rows
        self._carried = [MEASURE] if measured else []
        dense_bits = min(_MAX_DENSE_BITS, rows.bit_length() - 2)
        if not measured and engine.count_in_arrays(dense_bits):
            self.costs = self.costs._replace(dense_cells=(1 << dense_bits) - 2)

    def slots(self, mask: int) -> list[Word]:
        words, used = [Word({}, [])], 0
        for number, field in enumerate(self.layout.fields):
            if field & mask:
                if used + field.bit_count() > WORD_BITS:
                    words.append(Word({}, []))
                    used = 0
                places, runs = words[-1]
                places[number], drop = used, offset(field) - used
                runs.append((field | runs.pop()[0] if runs and runs[-1][1] == drop else field, drop))
                used += field.bit_count()
        return words

    def selectors(self, mask: int, slots: Sequence[Word]) -> list[int]:
        return [sum([(mask & run) >> drop for run, drop in word.runs]) for word in slots]

    def select(self, mask: int, slots: Sequence[Word], table: Sql | None = None) -> Sql:
        keys = [
            _sum([f"field{number}::BIGINT * {1 << place}" for number, place in word.places.items()])
            for word in slots
        ]
        items = [*aliased([*keys, self.weight], [*numbered("key", len(keys)), Sql("part")]), *self._carried]
        return self.engine.dialect.sql("(SELECT $items FROM $table)", items=items, table=table or self.table)

    def dense_cells(self, mask: int, slots: Sequence[Word]) -> Sql | None:
        places = slots[0].places
        sizes = [self.layout.sizes[number] for number in places]
        if len(slots) > 1 or not places or prod(sizes) > self.costs.dense_cells:
            return None
        digits = list(zip(places.items(), accumulate([1, *sizes], mul), sizes, strict=False))
        cells = self.engine.dialect.sql(
            "dense_cuboid.sql",
            cell=_sum([f"field{number}::INTEGER * {radix}" for (number, _), radix, _ in digits]),
            key=_sum(
                [f"(cell // {radix} % {size})::BIGINT * {1 << place}" for (_, place), radix, size in digits]
            ),
            table=self.table,
        )
        return subquery(cells)

    @cached_property
    def sample(self) -> list[int]:
        everything = sum(self.layout.fields)
        words, dialect = self.slots(everything), self.engine.dialect
        rows = self.select(everything, words, subquery(self._some(SAMPLE_ROWS)))
        statement = dialect.sql("SELECT $keys FROM $rows", keys=numbered("key", len(words)), rows=rows)
        drops = [word.runs[0][1] if word.runs else 0 for word in words]
        return [sum(map(int.__lshift__, row, drops)) for row in self.engine.rows(statement)]

    def thinned(self, rows: int) -> "Encoded":
        return Encoded(self.engine, self.layout, *self.engine.create("sample", self._some(rows)))

    def histogram(self, mask: int) -> list[tuple[int, int]]:
        """Each key that rows have within a mask of few bits, with its number of rows."""
        (word,) = words = self.slots(mask)
        statement = self.engine.dialect.sql(
            "SELECT key0, SUM(part) FROM $rows GROUP BY key0", rows=self.select(mask, words)
        )
        return sorted(
            (sum(key << drop & run for run, drop in word.runs), rows)
            for key, rows in self.engine.rows(statement)
        )

    def _some(self, wanted: int) -> Sql:
        """The same rows in every run."""
        shape = "FROM $table WHERE hash(rowid) % $rows < $wanted"
        return self.engine.dialect.sql(shape, table=self.table, rows=max(self.rows, 1), wanted=wanted)


def _sum(terms: Sequence[str]) -> Sql:
    """A balanced sum, which is planned far sooner than a long chain."""
    if len(terms) < 3:
        return Sql(" + ".join(terms) or "0::BIGINT")
    half = len(terms) // 2
    return Sql(f"({_sum(terms[:half])}) + ({_sum(terms[half:])})")
