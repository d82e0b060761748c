"""Reads the user's SQL in `--having` and `--order-by` as constraints and measures of a table."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal, InvalidOperation
from fractions import Fraction

from sqlglot import exp

from rudsql.engines.templates import WRITTEN_IN, with_columns
from rudsql.errors import RudsqlError
from rudsql.model.columns import Sql, column_named
from rudsql.model.constraints import ROWS, Constraint, Function, Moment, Operation, Tallied, Tally, Term
from rudsql.queries.conditional import with_classes
from rudsql.queries.single_rule import SingleRule
from rudsql.queries.table import ALIAS, Table

_MAX_PARTS = 300  # of one text, outside its aggregates
_MAX_DIGITS = 100
_OPERATIONS: dict[type, str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/"}
_COMPARISONS: dict[type, str] = {
    exp.GTE: ">=",
    exp.GT: ">",
    exp.NEQ: "<>",
    exp.LTE: "<=",
    exp.LT: "<",
    exp.EQ: "=",
}
_FUNCTIONS: dict[type, Function] = {exp.Count: "count", exp.Sum: "sum", exp.Min: "min", exp.Max: "max"}
_AGGREGATES = "count, count(DISTINCT), sum, min, max, avg or freq()"


class Having:
    """Gathers the tallies that the texts need, and the columns that they read."""

    def __init__(self, table: Table, texts: Iterable[str]) -> None:
        self._table, self._place = table, "--having"
        self.tallies = [ROWS]
        self.measures: dict[str, Term] = {}  # what is reported for each cell, by name
        self.read: set[str] = set()
        self.constraints = [each for text in texts for each in self._constraints(self._parse(text))]
        self.constrained = frozenset(self.read)

    def add_rule(self, rule: SingleRule) -> Table:
        """Has a cell pass only if the rule holds on its rows. The tallies are then of the table returned."""
        table, *tallies = with_classes(rule)
        classes, cells = (Tallied(len(self.tallies) + each) for each in (0, 1))
        self.tallies += tallies
        self.constraints.append(Constraint(f"{rule.text} holds", classes, ">=", cells, "monotone"))
        self.constrained |= {
            name for each in rule.levels for name in (each.attribute, each.rollup.column.name)
        }
        return table

    def ordering(self, text: str) -> tuple[Term, bool]:
        """The measure of `--order-by`, and whether the greatest comes first: it does unless ASC is given."""
        self._place = "--order-by"
        *words, last = text.rsplit(maxsplit=1) or [""]
        has_direction = words and last.upper() in ("ASC", "DESC")
        tree = self._parse(words[0] if has_direction else text)
        term = self.measures[self._name(tree)] = self._term(tree)
        return term, last.upper() != "ASC"

    def _parse(self, text: str) -> exp.Expr:
        tree = self._table.dialect.parse_expression(text, self._place)
        if tree.find(exp.Query, exp.Window, exp.Rand, exp.Placeholder, exp.Columns):
            raise RudsqlError(
                f"{self._place} cannot hold a subquery, a window, random() or a parameter: {text!r}."
            )
        if sum(1 for _ in tree.walk(prune=lambda node: isinstance(node, exp.Func | exp.Filter))) > _MAX_PARTS:
            raise RudsqlError(f"{self._place} has over {_MAX_PARTS} parts. Split it into several.")
        return tree

    def _constraints(self, tree: exp.Expr) -> list[Constraint]:
        tree = tree.unnest()
        if isinstance(tree, exp.And):
            return [*self._constraints(tree.left), *self._constraints(tree.right)]
        if isinstance(tree, exp.Between) and not tree.args.get("symmetric"):
            bounds = [(">=", tree.args["low"]), ("<=", tree.args["high"])]
        elif symbol := _COMPARISONS.get(type(tree)):
            bounds = [(each, tree.expression) for each in ((">=", "<=") if symbol == "=" else (symbol,))]
        else:
            raise RudsqlError(
                f"--having takes comparisons joined by AND, like count(*) >= 100, not {self._name(tree)!r}."
            )
        constraints = []
        for symbol, bound in bounds:
            text, sides = f"{self._name(tree.this)} {symbol} {self._name(bound)}", (tree.this, bound)
            left, right = map(self._term, sides)
            is_reversed = symbol in ("<", "<=")
            constraints.append(
                Constraint(text, right, symbol.replace("<", ">"), left)
                if is_reversed
                else Constraint(text, left, symbol, right)
            )
        return constraints

    def _term(self, tree: exp.Expr) -> Term:
        tree = tree.unnest()
        if symbol := _OPERATIONS.get(type(tree)):
            return Operation(symbol, self._term(tree.this), self._term(tree.expression))
        if isinstance(tree, exp.Neg):
            return Operation("-", Fraction(0), self._term(tree.this))
        if isinstance(tree, exp.Literal) and not tree.is_string:
            return self._number(tree.name)
        is_typed = isinstance(tree, exp.Cast) and tree.is_type(*exp.DataType.TEMPORAL_TYPES)
        if (literal := tree.this if is_typed else tree).is_string:
            return self._moment(literal.name)
        term = self.measures[self._name(tree)] = self._aggregate(tree)
        return term

    def _number(self, text: str) -> Fraction:
        with suppress(InvalidOperation):
            if len(text) <= _MAX_DIGITS and abs((number := Decimal(text)).adjusted()) <= _MAX_DIGITS:
                return Fraction(number)
        raise RudsqlError(f"{self._place} takes numbers of up to {_MAX_DIGITS} digits, not {text!r}.")

    def _moment(self, text: str) -> Moment:
        with suppress(ValueError):
            if not (moment := datetime.fromisoformat(text)).tzinfo:
                return Moment.of(moment)
        raise RudsqlError(f"{self._place} takes text only as a date or time with no zone, not {text!r}.")

    def _aggregate(self, tree: exp.Expr) -> Term:
        call, condition = (tree.this, tree.expression.this) if isinstance(tree, exp.Filter) else (tree, None)
        arguments = list(call.iter_expressions())
        function = _FUNCTIONS.get(type(call))
        if function == "count" and len(arguments) == 1:
            if isinstance(arguments[0], exp.Distinct) and len(arguments[0].expressions) == 1:
                function, arguments = "distinct", arguments[0].expressions
            elif arguments[0] == exp.Star():
                arguments = []
        if not arguments and function == "count":
            return self._tallied("count", None, condition)
        if not arguments and isinstance(call, exp.Anonymous) and call.name.lower() == "freq":
            rows = self._tallied("count", None, condition)
            return Operation("/", rows, Tallied(rows.position, of_table=True))
        if len(arguments) == 1 and not isinstance(arguments[0], exp.Distinct | exp.Order | exp.Star):
            if function:
                return self._tallied(function, arguments[0], condition)
            if isinstance(call, exp.Avg):
                total = self._tallied("sum", arguments[0], condition)
                return Operation("/", total, self._tallied("count", arguments[0], condition))
        hint = "To pick rows, use --where." if isinstance(tree, exp.Column) else f"Use {_AGGREGATES}."
        raise RudsqlError(f"{self._place} takes numbers and aggregates, not {self._name(tree)!r}. {hint}")

    def _tallied(self, function: Function, argument: exp.Expr | None, condition: exp.Expr | None) -> Tallied:
        value = self._of_row(argument) if argument else None
        if condition:
            shape = "CASE WHEN $condition THEN $value END"
            value = self._table.dialect.sql(shape, condition=self._of_row(condition), value=value or 1)
        if (tally := Tally(function, value)) not in self.tallies:
            self.tallies.append(tally)
        return Tallied(self.tallies.index(tally))

    def _of_row(self, tree: exp.Expr) -> Sql:
        """SQL over one row of the source, with each column by its exact name."""
        if inner := tree.find(exp.AggFunc):
            raise RudsqlError(f"{self._place} cannot have {self._name(inner)} inside another aggregate.")
        return self._table.dialect.render(with_columns(exp.paren(tree), self._column))

    def _column(self, written: str) -> exp.Column:
        name = column_named(written, self._table.columns, f"in {self._place}").name
        self.read.add(name)
        return exp.column(exp.to_identifier(name, quoted=True), ALIAS)

    def _name(self, tree: exp.Expr) -> str:
        """As the user would write it. Some engines would have FILTER spelled out as CASE."""
        text = tree.sql(WRITTEN_IN, comments=False, normalize_functions="lower")
        return text.replace(" FILTER(", " FILTER (")
