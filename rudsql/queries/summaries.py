"""Reads the user's SQL in `--measure` as a column of an aggregate table."""

import re
from collections.abc import Callable
from typing import NamedTuple, Self

from sqlglot import exp

from rudsql.engines.templates import with_columns
from rudsql.errors import RudsqlError
from rudsql.model.columns import Column, Sql, column_named
from rudsql.queries.table import Table

_NAMED = re.compile(r'(?is)(.*\S)\s+AS\s+(?:(\w+)|"((?:[^"]|"")+)"|`([^`]+)`)\s*')
_NAME_BYTES = 56  # PostgreSQL cuts a name at 63
_WORDS = {"(*)": " rows ", "/": " per ", "*": " times ", "+": " plus ", "-": " minus "}
_BEYOND_A_GROUP = (exp.Query, exp.Window, exp.Placeholder, exp.Columns, exp.UDTF, exp.Explode)
# A function that sqlglot does not know may be an aggregate. The engine will tell.
_AGGREGATES = (exp.AggFunc, exp.Anonymous, exp.Filter, exp.WithinGroup)


class Summary(NamedTuple):
    """An expression of aggregates over the rows of a group."""

    text: str
    tree: exp.Expr
    columns: dict[str, Column]  # that it reads, by the names that it gives them
    alias: str | None

    @classmethod
    def parse(cls, text: str, table: Table) -> Self:
        named = _NAMED.fullmatch(text)
        tree = table.dialect.parse_expression(named[1] if named else text, "--measure")
        if tree.find(*_BEYOND_A_GROUP):
            raise RudsqlError(f"--measure cannot hold a subquery, a window or a parameter: {text!r}.")
        columns = {}
        for reference in tree.find_all(exp.Column):
            written = reference.parts[0].name
            columns[written] = column_named(written, table.columns, "in --measure")
            if not reference.find_ancestor(*_AGGREGATES):
                raise RudsqlError(f"--measure {text!r} reads {written} outside an aggregate such as sum().")
        if not tree.find(*_AGGREGATES):
            raise RudsqlError(f"--measure takes an aggregate, such as sum(sales), not {text!r}.")
        alias = named and (named[2] or named[4] or named[3].replace('""', '"'))
        return cls(named[1] if named else text, tree, columns, alias)

    @property
    def name(self) -> str:
        """Its alias, or else its words, as in `sum_late_per_count_rows`."""
        text = self.text.lower()
        for symbol, word in _WORDS.items():
            text = text.replace(symbol, word)
        words = "_".join(re.findall(r"\w+", text)).encode()[:_NAME_BYTES].decode(errors="ignore")
        return self.alias or (f"_{words}" if words[0].isdigit() else words)

    @property
    def origin(self) -> Column | None:
        """The column that it picks a value of, if it does."""
        tree = self.tree.this if isinstance(self.tree, exp.Filter) else self.tree
        is_picked = isinstance(tree, exp.Min | exp.Max) and isinstance(tree.this, exp.Column)
        return (
            self.columns[tree.this.name] if is_picked and not (tree.this.table or tree.expressions) else None
        )

    def reading(self, value: Callable[[Column], Sql]) -> exp.Expr:
        """With other SQL in place of each column."""
        return with_columns(self.tree, lambda written: exp.column(exp.var(value(self.columns[written]))))
