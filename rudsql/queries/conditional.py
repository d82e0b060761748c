"""A rule under a condition: as a constraint on cells, and a cell as the rule's `where`."""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from sqlglot import exp

from rudsql.engines.dialect import not_null, subquery
from rudsql.errors import RudsqlError
from rudsql.model.columns import Column, Kind, Relation, Sql
from rudsql.model.constraints import Tally
from rudsql.model.kinds import RuleKind
from rudsql.model.levels import Level
from rudsql.model.notation import unused_name
from rudsql.model.rollups import LookedUp
from rudsql.queries.harmless import harmless
from rudsql.queries.single_rule import SingleRule
from rudsql.queries.table import ALIAS, Table


def with_classes(rule: SingleRule) -> tuple[Table, Tally, Tally]:
    """The rule's table with some more columns, and two tallies that are equal just where the rule holds."""
    table, dialect = rule.table, rule.table.dialect
    class_, cell, broken = (
        dialect.identifier(unused_name(f"rudsql_{name}", table.columns))
        for name in ("class", "cell", "broken")
    )
    left = [*map(table.value, rule.lhs)] or [dialect.sql("CAST(NULL AS INT)")]
    needed = [] if rule.null_is_value else [level for side in rule.sides for level in side]
    numbering = "ROW_NUMBER" if rule.kind is RuleKind.KEY else "DENSE_RANK"
    rows = subquery(
        dialect.sql(
            "queries/broken_classes.sql",
            source=table.source(rule.levels),
            is_covered=not_null(table.value(level) for level in needed if level in rule.levels),
            left=left,
            numbering=dialect.sql(
                f"{numbering}() OVER (ORDER BY $both)", both=[*left, *map(table.value, rule.rhs)]
            ),
            broken=broken,
            cell=cell,
            **{"class": class_},
        )
    )
    classes, shape = Sql(f"{ALIAS}.{broken}"), "CASE WHEN $classes IS NOT NULL THEN $cell END"
    return (
        table.over(table.engine.pinned(Relation(rows, rows, table.columns))),
        Tally("distinct", classes),
        Tally("distinct", dialect.sql(shape, classes=classes, cell=Sql(f"{ALIAS}.{cell}"))),
    )


def condition_writer(table: Table, levels: Sequence[Level]) -> Callable[[Mapping[Level, Any]], str]:
    """Writes cells over some levels as conditions that a rules file may hold."""
    dialect = table.dialect
    typed = dict(zip(levels, table.engine.describe(table.select(levels)), strict=False))

    def bare(value: Sql) -> Sql:
        tree = dialect.parse_expression(value, "A dimension")
        for column in tree.find_all(exp.Column):
            column.set("table", None)
        return dialect.render(harmless(dialect.render(tree), "A saved condition", dialect, table.columns))

    for level, column in typed.items():
        if isinstance(level.rollup, LookedUp) or column.kind is Kind.NESTED:
            raise RudsqlError(f"A rule's `where` cannot hold {level.label}. To save rules, --exclude it.")
    values = {level: bare(table.value(level)) for level in levels}
    binned = {level: bare(table.double(level.rollup.column)) for level in levels if _is_single_bin(level)}

    def test(level: Level, value: Any) -> Sql:
        if value is None:
            return Sql(f"{values[level]} IS NULL")
        if bounds := level.bounds(value):
            x = binned.get(level) or dialect.identifier(level.rollup.column.name)
            low, high = (dialect.literal(bound.normalize() + 0) for bound in bounds)
            return Sql(f"{x} >= {low} AND {x} < {high}")
        return Sql(f"{values[level]} = {_literal(table, value, typed[level])}")

    return lambda cell: " AND ".join(test(*each) for each in cell.items())


def _is_single_bin(level: Level) -> bool:
    return level.rollup.column.kind is Kind.SINGLE and bool(level.bounds(0))


def _literal(table: Table, value: Any, column: Column) -> Sql:
    if type(value) in (str, int, bool, Decimal):
        return table.dialect.literal(value)
    return Sql(f"CAST({table.dialect.literal(str(value))} AS {column.type})")
