"""`sql`: one rule as a query that runs alone."""

from typing import Unpack

from rudsql.counting.single_rule import SingleRule
from rudsql.counting.validation import validate
from rudsql.engines.sources import dialect_named
from rudsql.jobs.schema import Schema, read_hierarchies
from rudsql.jobs.session import Nulls, job, null_is_value, open_table
from rudsql.model.options import Hierarchies, Options
from rudsql.output.files import write_text


@job
def sql(
    source: object,
    rule: str,
    *,
    hierarchies: Hierarchies | None = None,
    violations: bool = False,
    nulls: Nulls = "distinct",
    **options: Unpack[Options],
) -> str:
    """The query for a rule's `pairs` and `agreeing_pairs`, or with `violations` its offending groups."""
    nulls_equal, specs = null_is_value(nulls), read_hierarchies(hierarchies)
    dialect = dialect_named(name) if (name := options.get("dialect")) else None
    with open_table(source, options) as table:
        lhs, rhs = Schema(table, specs).rule(str(rule))
        validate(table, [*lhs, *rhs], null_is_value=nulls_equal)
        single = SingleRule(table.for_users(dialect), lhs, rhs, null_is_value=nulls_equal)
        text = (
            f"{single.table.dialect.finished(single.violating_groups() if violations else single.pairs())}\n"
        )
    if output := options.get("output"):
        write_text(text, output)
    return text
