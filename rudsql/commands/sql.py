"""`sql`: rules as queries that run alone, or as dbt tests."""

import re
from dataclasses import replace
from hashlib import sha256
from secrets import token_hex
from typing import Unpack

from rudsql.commands.guards import SAVED_WHERE, Guard, Rulebook, filtered
from rudsql.commands.schema import Schema
from rudsql.commands.session import command, open_table
from rudsql.errors import RudsqlError
from rudsql.model.columns import Relation, Sql
from rudsql.model.kinds import RuleKind
from rudsql.model.options import FilePath, Hierarchies, Keywords, Nulls
from rudsql.model.rollups import Lookup
from rudsql.queries.naming import distinct_names
from rudsql.queries.validation import validate
from rudsql.queries.verdict import portable_name, verdict
from rudsql.results.dbt import DbtTest, DbtTests

_MODEL = re.compile(r"\w[\w.-]*")


@command
def sql(
    source: object,
    rule: str | None = None,
    *,
    rules: FilePath | list[str] | None = None,
    hierarchies: Hierarchies | None = None,
    violations: bool = False,
    dbt: str | None = None,
    nulls: Nulls | None = None,
    **keywords: Unpack[Keywords],
) -> str | DbtTests:
    """The query for each rule's `pairs` and `agreeing_pairs`, or with `violations` its offending groups.

    With `dbt`, the folder `output` gets a test on that model for each rule. The source then gives only types.
    """
    if dbt and not _MODEL.fullmatch(dbt):
        raise RudsqlError(f"--dbt takes the name of a model, such as stg_orders, not {dbt!r}.")
    book = Rulebook([] if rule is None else [rule], rules, hierarchies, nulls, keywords)
    with open_table(source, book.options, book.specs, asked=book.asked) as schema:
        if dbt:
            return _dbt_tests(schema, book, dbt)
        guards = book.guards(schema, filtered(schema, schema.printed(), book.stored.where, SAVED_WHERE))
        _validate(schema, book, guards)
        queries = [
            each.rule.table.dialect.finished(
                each.rule.violating_groups() if violations else each.rule.pairs()
            )
            for each in guards
        ]
        return ";\n\n".join(queries) + "\n"


def _dbt_tests(schema: Schema, book: Rulebook, model: str) -> DbtTests:
    models: dict[str, str] = {}

    def ref(name: str) -> Sql:
        """A word that no text of the user's can hold, so that only it becomes Jinja."""
        models[word := Sql(f"model_{token_hex(16)}")] = name
        return word

    def referenced(other: Lookup) -> Sql | None:
        """A table that is named with its schema is no model."""
        return ref(other.name) if re.fullmatch(r"[\w-]+", other.name) else None

    rows, printed = ref(model), schema.printed()
    table = replace(printed, relation=Relation(rows, rows, printed.columns))
    if where := book.options.where:
        condition = table.engine.dialect.parse_expression(where, "--where")
        table = table.where(schema.source.condition(condition, table.dialect))
    table = filtered(schema, table, book.stored.where, SAVED_WHERE)
    guards = book.guards(schema, table, referenced)
    _validate(schema, book, guards)
    names = distinct_names(_test_name(model, guard) for guard in guards)
    tests = [
        DbtTest.of(name, rule.text, limits.severity, verdict(rule, limits, table), models)
        for name, (rule, limits, *_) in zip(names, guards, strict=True)
    ]
    return DbtTests(rows=0, tests=tests, columns=table.columns, stats=table.engine.stats())


def _test_name(model: str, guard: Guard) -> str:
    """The same in every run, and short enough for PostgreSQL to store its failures under."""
    whole = f"{model} {guard.rule.text}"
    return f"{portable_name(whole)}_{sha256(whole.encode()).hexdigest()[:6]}"


def _validate(schema: Schema, book: Rulebook, guards: list[Guard]) -> None:
    rows = filtered(schema, schema.table, book.stored.where, SAVED_WHERE)
    for rule, _, where, _ in guards:
        levels = rule.lhs if rule.kind is RuleKind.REFERENCE else rule.levels
        validate(filtered(schema, rows, where, "where"), levels, null_is_value=rule.null_is_value)
