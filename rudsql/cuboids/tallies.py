"""The aggregates that constraints read, as SQL: from a row, from partial cells, and as a filter."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from math import ceil, floor

from rudsql.cuboids.aggregates import WEIGHT, Aggregate, Merge, names
from rudsql.engines.dialect import Dialect, aliased, all_of, numbered, subquery
from rudsql.errors import RudsqlError
from rudsql.model.columns import FLOATS, NUMBERS, TIMES, Column, Kind, Sql
from rudsql.model.constraints import Constraint, Linear, Profile, Tally, Totals, as_float
from rudsql.queries.table import ALIAS, Table

_CENTS = 10_000  # floats with up to four decimals are summed as whole numbers, so 0.1 + 0.2 is 0.3
_SLOPES = {"sum": -1, "max": -1, "min": 1}
_MERGES = {
    "count": Merge.COUNT,
    "distinct": Merge.NEVER,
    "sum": Merge.SUM,
    "min": Merge.MIN,
    "max": Merge.MAX,
}
_TOTALS = {
    Merge.COUNT: "CAST(COALESCE(SUM($x), 0) AS BIGINT)",
    Merge.NEVER: "COUNT(DISTINCT $x)",
    Merge.SUM: "COALESCE(SUM($x), 0)",
}


class Tallies:
    """An aggregate for each tally. The first counts the rows."""

    def __init__(self, table: Table, tallies: Sequence[Tally], constraints: Sequence[Constraint]) -> None:
        self.table, self._dialect, self._tallies = table, table.dialect, tallies
        self._names, self._total_names = numbered("part", len(tallies)), numbered("total", len(tallies))
        parts, profiles = zip(*self._examine(), strict=True)
        merges = [_MERGES[tally.function] for tally in tallies]
        self.aggregates = [WEIGHT, *map(Aggregate, self._names[1:], merges[1:], parts[1:])]
        rows = table.select([], aliased(parts, names(self.aggregates)))
        statement = self._dialect.sql(
            "SELECT $totals FROM $rows AS cells", totals=self._totals(self._dialect), rows=rows
        )
        self.of_table: Totals = table.engine.row(statement)
        self.of_no_rows: Totals = tuple(None if each.function in ("min", "max") else 0 for each in tallies)
        self.profiles: list[Profile] = [
            profile._replace(total=total) for profile, total in zip(profiles, self.of_table, strict=True)
        ]
        for constraint in constraints:
            constraint.check_types(self.profiles)
        self.pruning = [each for each in constraints if each.trend(self.profiles) == "antimonotone"]

    def passing(
        self,
        dialect: Dialect,
        rows: Sql,
        keys: Mapping[Sql, Sql],
        most: int,
        more: Sequence[Aggregate] = (),
        *,
        prunes: bool = True,
    ) -> Sql:
        """Up to `most` groups of `rows` that may pass: their keys, then `more`, then the tallies."""
        values = [*keys.values(), *(each.of_cells(dialect) for each in more)]
        return dialect.sql(
            "borders/cells.sql",
            columns=[*aliased(values, [*keys, *names(more)]), *self._totals(dialect)],
            rows=rows,
            keys=list(keys.values()),
            may_pass=all_of(filter(None, (self._may_pass(dialect, each) for each in self.pruning if prunes))),
            most=min(most, 2**31 - 1),
        )

    def _totals(self, dialect: Dialect) -> list[Sql]:
        totals = [
            dialect.sql(_TOTALS.get(each.merge, each.merge.value), x=Sql(f"cells.{each.name}"))
            for each in self.aggregates
        ]
        return aliased(totals, self._total_names)

    def _examine(self) -> list[tuple[Sql, Profile]]:
        """Each tally's part of a row, and what its type and the signs in the data say about it."""
        table, dialect = self.table, self._dialect
        arguments = aliased((tally.argument or Sql("1") for tally in self._tallies), self._names)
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
        x, zone = tally.argument or Sql(), self._dialect.literal(self.table.time_zone)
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

    def _may_pass(self, dialect: Dialect, constraint: Constraint) -> Sql | None:
        """True for every cell that passes, and for few others. The planner has the last, exact word."""
        margin = constraint.margin(self.profiles) or Linear(Fraction(0), {})
        factors = {position: factor for position, factor in margin.factors.items() if factor}
        figures = [abs(as_float(each)) for each in (margin.constant, *factors.values()) if each]
        if not factors or not all(1e-30 < figure < 1e30 for figure in figures):
            return None
        if any(self.profiles[position].is_time for position in factors):
            return None
        is_strict = constraint.comparison == ">"
        (position, factor), *others = factors.items()
        if not others and factor > 0 and self.profiles[position].is_whole:
            bound = -margin.constant / factor
            if abs(least := floor(bound) + 1 if is_strict else ceil(bound)) < 2**63:
                return dialect.sql("$total >= $least", total=self._total_names[position], least=least)
        terms = [_leniently(dialect, Sql("1"), margin.constant)]
        terms += [
            _leniently(dialect, self._total_names[position], each) for position, each in factors.items()
        ]
        return dialect.sql("$sum > 0" if is_strict else "$sum >= 0", sum=subquery(Sql(" + ".join(terms))))


def _leniently(dialect: Dialect, total: Sql, factor: Fraction) -> Sql:
    """A product, raised by more than floating point can lose."""
    shape = "CAST($total AS DOUBLE) * CAST($factor AS DOUBLE)"
    product = dialect.sql(shape, total=total, factor=dialect.literal(repr(float(factor))))
    return dialect.sql("$product + ABS($product) / 1e9", product=product)
