"""The rules that `check` and `sql` are given: read with their limits, and then bound to a table."""

import json
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, cast

from rudsql.commands.schema import Schema, located, read_hierarchies
from rudsql.engines.embedded import Embedded
from rudsql.errors import RudsqlError
from rudsql.model import documents
from rudsql.model.columns import Sql, column_named
from rudsql.model.documents import RulesFile, RuleSpec
from rudsql.model.kinds import Referenced
from rudsql.model.levels import Level, with_nesting, write_rule
from rudsql.model.limits import Limits
from rudsql.model.measures import Share, parse_share
from rudsql.model.notation import Statement, flag, parse_statement, quote, unquote, write_side
from rudsql.model.options import (
    FilePath,
    Hierarchies,
    Keywords,
    Nulls,
    Options,
    declared_types,
    null_is_value,
)
from rudsql.model.rollups import Calendar, Defined, LookedUp, Lookup
from rudsql.queries.harmless import harmless
from rudsql.queries.references import referencing
from rudsql.queries.single_rule import SingleRule
from rudsql.queries.table import Table
from rudsql.sources.files.paths import is_data_file

SAVED_WHERE = "The `where` of a rules file"


class Guard(NamedTuple):
    rule: SingleRule
    limits: Limits
    where: str | None
    meaning: str  # the same for two rules just if their groups can be merged


class Rulebook:
    """Rules that were typed, then those of a file, with all options that the file adds to the run's."""

    def __init__(
        self,
        typed: Iterable[object],
        rules: FilePath | list[str] | None,
        hierarchies: Hierarchies | None,
        nulls: Nulls | None,
        keywords: Keywords,
        **defaults: Share | None,
    ) -> None:
        listed = [each for item in typed for each in (item if isinstance(item, list | tuple) else [item])]
        self.stored, self.specs, folder = RulesFile(rules=[]), read_hierarchies(hierarchies), Path()
        if isinstance(rules, list | tuple):
            listed += rules
        elif rules:
            self.stored, folder = documents.load(rules, RulesFile), Path(rules).parent
            self.specs = located(self.stored.attributes, folder) | (self.specs or {})
        specs = [(_as_spec(each), Path()) for each in listed]
        specs += [(_as_spec(each), folder) for each in self.stored.rules]
        if not specs:
            advice = "Give a rule to check, such as 'origin, dest -> distance', or --rules FILE."
            raise RudsqlError(f"{rules} holds no rule, so there is nothing to check." if rules else advice)
        shares: dict[str, Fraction] = {
            key: parse_share(share, flag(key)) for key, share in defaults.items() if share is not None
        }
        for key in shares:
            if all(getattr(spec, key) is not None for spec, _ in specs):
                raise RudsqlError(f"{flag(key)} does nothing, as each rule in {rules} has its own.")
        self._wanted = [(spec.rule, Limits.of(spec, **shares), folder) for spec, folder in specs]
        self.null_is_value = null_is_value(nulls or self.stored.nulls or "distinct")
        self.options = Options.of(_with_saved(keywords, self.stored, str(rules)))
        self.asked = Options.of(keywords).read

    def guards(
        self, schema: Schema, table: Table, rows_of: Callable[[Lookup], Sql | None] = lambda _: None
    ) -> list[Guard]:
        """The rules on `table`. `rows_of` may say what stands for a referenced table."""
        passing = cache(lambda where: filtered(schema, table, where, "The `where` of a rule"))
        guards = []
        for text, limits, folder in self._wanted:
            statement = parse_statement(text, table.columns)
            rows, nulls_equal = passing(statement.where), self.null_is_value and not statement.table
            if statement.table:
                lhs = list(map(schema.level, statement.lhs))
                rows, found = _reference(schema, rows, lhs, statement, folder, rows_of)
                rhs: list[Level] = [found]
                written = f"{write_side(level.written for level in lhs)} references {found.label}"
            else:
                lhs, rhs = schema.sides(statement)
                written = write_rule(lhs, rhs)
            written += f" where {statement.where}" if statement.where else ""
            rule = SingleRule(rows, lhs, rhs, null_is_value=nulls_equal, text=written)
            guards.append(Guard(rule, limits, statement.where, self._meaning(rule, statement)))
        return guards

    def _meaning(self, rule: SingleRule, statement: Statement) -> str:
        """Limits are no part of it, nor is `--where`, which picks the batch."""
        spoken = rule.table.engine.dialect
        lhs, rhs = (sorted(map(_level_meaning, with_nesting(side))) for side in rule.sides)
        if statement.table:
            pairs = zip(rule.sides[0], map(unquote, statement.rhs), strict=True)
            rhs = [statement.table, *sorted(f"{level.label} = {key}" for level, key in pairs)]
        conditions = [
            spoken.parse_expression(where, "where").sql(comments=False)
            for where in (self.stored.where, statement.where)
            if where
        ]
        is_local = conditions or any(isinstance(level.rollup, Calendar | Defined) for level in rule.levels)
        zone = rule.table.time_zone if is_local else None
        return json.dumps([lhs, rhs, conditions, rule.null_is_value, zone])


def filtered(schema: Schema, table: Table, where: str | None, place: str) -> Table:
    """The rows that pass a condition from a file, which is not trusted."""
    if where is None:
        return table
    condition = harmless(where, place, table.engine.dialect, table.columns)
    return table.where(schema.source.condition(condition, table.dialect))


def _reference(
    schema: Schema,
    table: Table,
    lhs: list[Level],
    statement: Statement,
    folder: Path,
    rows_of: Callable[[Lookup], Sql | None],
) -> tuple[Table, Referenced]:
    name = str(statement.table)
    is_file = is_data_file(unquote(name))
    relation = schema.source.lookup(folder / unquote(name) if is_file else schema.source.beside(name))
    columns = [column_named(unquote(key), relation.columns, f"of {name}") for key in statement.rhs]
    other = Lookup(relation.name if is_file else name, relation, columns[0])
    ours = table.engine.describe(schema.table.select(lhs))
    rows = rows_of(other) or table.lookup_rows(other, columns)
    keys = write_side(quote(column.name) for column in columns)
    return referencing(table, lhs, columns, ours, rows, f"{name}({keys})")


def _level_meaning(level: Level) -> str:
    match level.rollup:
        case Defined(_, sql):
            return f"{level.label} = {sql}"
        case LookedUp(_, lookup, _):
            return f"{level.label} by {lookup.name}({lookup.key.name})"
    return level.label


def _as_spec(rule: object) -> RuleSpec:
    return rule if isinstance(rule, RuleSpec) else RuleSpec(str(rule))


def _with_saved(options: Keywords, stored: RulesFile, place: str) -> Keywords:
    """The run's own options win over the file's. Its types and NULL texts add to them."""
    if stored.query and not options.get("query"):
        raise RudsqlError(
            f"The rules in {place} were mined on the rows of a query, and a rules file never runs one.\n"
            "Give it as --query, or delete `query` from the file if the source has those rows already."
        )
    saved = stored.reader_options(place)
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    merged: Any = {"time_zone": stored.time_zone, **saved, **given}
    if "type" in saved:
        for type_ in declared_types(saved).values():
            harmless(f"CAST(NULL AS {type_})", f"A type in {place}", Embedded.dialect, ())
        merged["type"] = {**declared_types(saved), **declared_types(options)}
    if "null" in saved:
        texts = (saved["null"], given.get("null", ()))
        merged["null"] = [
            text for each in texts for text in ([each] if isinstance(each, str) else each or ())
        ]
    return cast(Keywords, merged)
