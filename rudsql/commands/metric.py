"""Reads the user's SQL in `--metric`, `--before` and `--after` as the sums that explain a change."""

from dataclasses import replace
from fractions import Fraction

from sqlglot import exp

from rudsql.commands.having import Having
from rudsql.engines.dialect import subquery
from rudsql.errors import RudsqlError
from rudsql.model.columns import NUMBERS, Column, Kind, Sql
from rudsql.model.constraints import ROWS, Function, Linear, Operation, Tallied, Tally, Term
from rudsql.model.levels import Level
from rudsql.model.notation import unused_name
from rudsql.queries.table import Table

_METRICS = "a count, sum or avg, or a ratio of two counts or sums"


class Metric(Having):
    """`moments` has the position of the tally behind each of `Sums`."""

    def __init__(self, table: Table, text: str, before: str, after: str) -> None:
        super().__init__(table, ())
        self._place = "--metric"
        tree = self._parse(text)
        self.name = self._name(tree)
        numerator, denominator = self._quotient(self._term(tree))
        self.is_ratio = denominator is not None
        y, x = self._as_one(numerator), self._as_one(denominator) if denominator else ROWS
        sums = [ROWS, y, x, self._product(y, y), self._product(x, y), self._product(x, x)]
        self.tallies = list(dict.fromkeys(sums))
        self.moments = [self.tallies.index(each) for each in sums]
        self._conditions = {"before": self._condition(before, "--before")}
        self._conditions["after"] = self._condition(after, "--after")
        table.relation.check(self.read)
        self.side = Level.own(Column(unused_name("rudsql_side", table.columns), Kind.INTEGER, "INTEGER"))

    def on_sides(self, table: Table) -> Table:
        """The rows that are on a side. They have `side` too, though it is not among the columns."""
        name = table.dialect.identifier(self.side.attribute)
        rows = table.dialect.sql("explain/sides.sql", side=name, source=table.source(), **self._conditions)
        relation = replace(table.relation, sql=subquery(rows))
        return replace(table, relation=relation, whole=table.whole and self.on_sides(table.whole))

    def _condition(self, text: str, place: str) -> Sql:
        self._place = place
        if (tree := self._parse(text)).find(exp.AggFunc):
            raise RudsqlError(f"{place} takes a condition on one row, with no aggregate: {text!r}.")
        return self._of_row(tree)

    def _aggregate(self, tree: exp.Expr) -> Term:
        call = tree.this if isinstance(tree, exp.Filter) else tree
        if not isinstance(call, exp.Count | exp.Sum | exp.Avg) or isinstance(call.this, exp.Distinct):
            raise RudsqlError(f"{self._name(tree)} does not add up over segments. --metric takes {_METRICS}.")
        return super()._aggregate(tree)

    def _tallied(self, function: Function, argument: exp.Expr | None, condition: exp.Expr | None) -> Tallied:
        if function == "sum" and argument:
            [column] = self._table.engine.describe(self._table.select([], [self._of_row(argument)]))
            if "bool" in column.type.lower():
                argument = exp.case().when(argument, "1").when(exp.not_(argument), "0")
            elif column.kind not in NUMBERS:
                hint = "TRY_CAST it, or set its --type." if self._table.count() else "The table has no rows."
                raise RudsqlError(
                    f"--metric cannot add up {self._name(argument)}, which is {column.type}. {hint}"
                )
        return super()._tallied(function, argument, condition)

    def _quotient(self, term: Term) -> tuple[Linear, Linear | None]:
        """The numerator and the denominator, each a sum of multiples of tallies."""
        match term:
            case Tallied(position):
                return Linear(Fraction(0), {position: Fraction(1)}), None
            case Operation("*", Fraction() as factor, other) | Operation("*", other, Fraction() as factor):
                numerator, denominator = self._quotient(other)
                return numerator.times(factor), denominator
            case Operation("/", other, Fraction() as divisor) if divisor:
                return self._quotient(Operation("*", 1 / divisor, other))
            case Operation("-", Fraction(numerator=0), other):
                return self._quotient(Operation("*", Fraction(-1), other))
            case Operation("+" | "-" | "/" as symbol, left, right):
                (x, under_x), (y, under_y) = self._quotient(left), self._quotient(right)
                if not (under_x or under_y):
                    sign = Fraction(1 if symbol == "+" else -1)
                    return (x, y) if symbol == "/" else (x.plus(y.times(sign)), None)
        raise RudsqlError(f"{self.name} does not add up over segments. --metric takes {_METRICS}.")

    def _as_one(self, terms: Linear) -> Tally:
        if [*terms.factors.values()] == [1]:
            return self.tallies[next(iter(terms.factors))]
        dialect = self._table.dialect
        parts = [
            dialect.sql(
                "COALESCE($x, 0) * CAST($factor AS DOUBLE)",
                x=self._of_one_row(self.tallies[position]),
                factor=dialect.literal(repr(float(factor))),
            )
            for position, factor in terms.factors.items()
        ]
        return Tally("sum", subquery(Sql(" + ".join(parts))))

    def _product(self, x: Tally, y: Tally) -> Tally:
        """A count adds 0 or 1 for each row, so most products with one need no tally of their own."""
        for one, other in ((x, y), (y, x)):
            if one.function == "count" and one.argument in (None, other.argument):
                return other
        shape = "($x * $y)"
        return Tally("sum", self._table.dialect.sql(shape, x=self._of_one_row(x), y=self._of_one_row(y)))

    def _of_one_row(self, tally: Tally) -> Sql:
        value = "$x" if tally.function == "sum" else "CASE WHEN $x IS NULL THEN 0 ELSE 1 END"
        return self._table.dialect.sql(f"CAST({value} AS DOUBLE)", x=tally.argument or 1)
