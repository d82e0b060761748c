"""The aggregates that constraints read, as SQL: from a row, from partial cells, and as a filter."""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil, floor

from rudsql.counting.table import ALIAS, Table
from rudsql.engines.dialect import aliased, all_of, numbered, qualified, subquery
from rudsql.errors import RudsqlError
from rudsql.model.columns import FLOATS, NUMBERS, TIMES, Column, Kind, Sql
from rudsql.model.constraints import Constraint, Linear, Profile, Tally, Totals, as_float

_CENTS = 10_000  # floats with up to four decimals are summed as whole numbers, so 0.1 + 0.2 is 0.3
_SLOPES = {"sum": -1, "max": -1, "min": 1}
_TOTALS = {
    "count": "CAST(COALESCE(SUM($x), 0) AS BIGINT)",
    "distinct": "COUNT(DISTINCT $x)",
    "sum": "COALESCE(SUM($x), 0)",
    "min": "MIN($x)",
    "max": "MAX($x)",
}


class Tallies:
    """Each row gives a part of each tally, and parts merge as rows are grouped.

    A distinct count cannot merge, so its part is the value itself, which stays a grouping key.
    """

    def __init__(self, table: Table, tallies: Sequence[Tally], constraints: Sequence[Constraint]) -> None:
        self._table, self._dialect, self._tallies = table, table.dialect, tallies
        self.names, self.total_names = numbered("part", len(tallies)), numbered("total", len(tallies))
        parts, profiles = zip(*self._examine(), strict=True)
        self.parts = aliased(parts, self.names)
        self.totals = aliased(map(self._total, range(len(tallies))), self.total_names)
        statement = self._dialect.sql(
            "SELECT $totals FROM $rows AS cells", totals=self.totals, rows=table.select([], self.parts)
        )
        self.of_table: Totals = table.engine.row(statement)
        self.of_no_rows: Totals = tuple(None if each.function in ("min", "max") else 0 for each in tallies)
        self.profiles: list[Profile] = [
            profile._replace(total=total) for profile, total in zip(profiles, self.of_table, strict=True)
        ]
        for constraint in constraints:
            constraint.check_types(self.profiles)
        self.pruning = [each for each in constraints if each.trend(self.profiles) == "antimonotone"]
        self.may_pass = all_of(filter(None, map(self._may_pass, self.pruning)))

    @property
    def unmerged(self) -> list[Sql]:
        names = qualified("cells", self.names)
        return [
            name for name, tally in zip(names, self._tallies, strict=True) if tally.function == "distinct"
        ]

    @property
    def merged(self) -> list[Sql]:
        """Select items that merge the parts of a table called `cells`, if it is grouped by `unmerged` too."""
        values = [
            name if tally.function == "distinct" else self._total(position)
            for position, (name, tally) in enumerate(
                zip(qualified("cells", self.names), self._tallies, strict=True)
            )
        ]
        return aliased(values, self.names)

    def _total(self, position: int) -> Sql:
        shape = _TOTALS[self._tallies[position].function]
        return self._dialect.sql(shape, x=Sql(f"cells.{self.names[position]}"))

    def _examine(self) -> list[tuple[Sql, Profile]]:
        """Each tally's part of a row, and what its type and the signs in the data say about it."""
        table, dialect = self._table, self._dialect
        arguments = aliased((tally.argument or Sql("1") for tally in self._tallies), self.names)
        columns = table.engine.describe(rows := table.select([], arguments))
        numbers = {
            position: self._oddities(column, tally)
            for position, (column, tally) in enumerate(zip(columns, self._tallies, strict=True))
            if tally.function == "sum" or (tally.function in ("min", "max") and column.kind not in TIMES)
        }
        counts = [
            dialect.sql("COUNT(CASE WHEN $odd THEN 1 END)", odd=odd)
            for each in numbers.values()
            for odd in each
        ]
        statement = dialect.sql("SELECT $counts FROM $rows AS cells", counts=counts, rows=rows)
        found = iter(table.engine.row(statement) if counts else ())
        return [
            self._number(tally, column.kind, *(bool(next(found)) for _ in numbers[position]))
            if position in numbers
            else self._other(tally, column.kind)
            for position, (column, tally) in enumerate(zip(columns, self._tallies, strict=True))
        ]

    def _oddities(self, column: Column, tally: Tally) -> list[Sql]:
        """Whether a row is negative, and for a float, whether it is not finite, or not in cents."""
        dialect, x = self._dialect, Sql(f"cells.{column.name}")
        if column.kind not in NUMBERS:
            raise RudsqlError(
                f"{tally.function}() cannot take {str(tally.argument).replace(f'{ALIAS}.', '')}, which is "
                f"{column.type}.\nCast it, or compare count(*) FILTER (WHERE ...) with 0."
            )
        negative = dialect.sql("$x < 0", x=x)
        if column.kind not in FLOATS:
            return [negative]
        x = self._double(x, column.kind)
        finite = dialect.spell("finite", x=x)
        shape = "CASE WHEN $x IS NULL THEN 0 WHEN $finite THEN 0 ELSE 1 END = 1"
        inexact = "CASE WHEN ABS($x) < 1e11 THEN $cents / $scale <> $x ELSE $x IS NOT NULL END"
        return [
            negative,
            dialect.sql(shape, x=x, finite=finite),
            dialect.sql(inexact, x=x, cents=self._in_cents(x), scale=_CENTS),
        ]

    def _other(self, tally: Tally, kind: Kind) -> tuple[Sql, Profile]:
        if tally.function not in ("min", "max"):
            return self._counted(tally, kind), Profile(None, -1)
        x, zone = tally.argument or Sql(), self._dialect.literal(self._table.time_zone)
        local = self._dialect.spell("zoned_as_time", x=x, zone=zone) if kind is Kind.ZONED else x
        return local, Profile(None, _SLOPES[tally.function], is_whole=False, is_time=True)

    def _counted(self, tally: Tally, kind: Kind) -> Sql:
        if tally.argument is None:
            return Sql("1")
        if tally.function == "count":
            return self._dialect.sql("CASE WHEN $x IS NULL THEN 0 ELSE 1 END", x=tally.argument)
        return self._dialect.spell("text", x=tally.argument) if kind is Kind.TEXT else tally.argument

    def _number(
        self, tally: Tally, kind: Kind, negative: bool, infinite: bool = False, inexact: bool = True
    ) -> tuple[Sql, Profile]:
        x, is_sum = self._double(tally.argument or Sql(), kind), tally.function == "sum"
        slope = None if infinite or (is_sum and negative) else _SLOPES[tally.function]
        profile = Profile(None, slope, is_whole=kind is Kind.INTEGER)
        if is_sum and not inexact:
            return self._in_cents(x), profile._replace(scale=_CENTS)
        if is_sum and kind is Kind.INTEGER:  # some engines let a sum of BIGINTs wrap round
            x = self._dialect.sql("CAST($x AS $wide)", x=x, wide=self._dialect.spell("wide_count_type"))
        return x, profile

    def _double(self, x: Sql, kind: Kind) -> Sql:
        return self._dialect.spell("single_as_double", x=x) if kind is Kind.SINGLE else x

    def _in_cents(self, x: Sql) -> Sql:
        return self._dialect.spell("float_floor", x=self._dialect.sql("$x * $scale + 0.5", x=x, scale=_CENTS))

    def _may_pass(self, constraint: Constraint) -> Sql | None:
        """True for every cell that passes, and for few others. The planner has the last, exact word."""
        margin = constraint.margin(self.profiles) or Linear(Fraction(0), {})
        factors = {position: factor for position, factor in margin.factors.items() if factor}
        figures = [abs(as_float(each)) for each in (margin.constant, *factors.values()) if each]
        if not factors or not all(1e-30 < figure < 1e30 for figure in figures):
            return None
        if any(self.profiles[position].is_time for position in factors):
            return None
        dialect, is_strict = self._dialect, constraint.comparison == ">"
        (position, factor), *others = factors.items()
        if not others and factor > 0 and self.profiles[position].is_whole:
            bound = -margin.constant / factor
            if abs(least := floor(bound) + 1 if is_strict else ceil(bound)) < 2**63:
                return dialect.sql("$total >= $least", total=self.total_names[position], least=least)
        terms = [self._leniently(Sql("1"), margin.constant)]
        terms += [self._leniently(self.total_names[position], each) for position, each in factors.items()]
        return dialect.sql("$sum > 0" if is_strict else "$sum >= 0", sum=subquery(Sql(" + ".join(terms))))

    def _leniently(self, total: Sql, factor: Fraction) -> Sql:
        """A product, raised by more than floating point can lose."""
        shape = "CAST($total AS DOUBLE) * CAST($factor AS DOUBLE)"
        product = self._dialect.sql(shape, total=total, factor=self._dialect.literal(repr(float(factor))))
        return self._dialect.sql("$product + ABS($product) / 1e9", product=product)
