"""The verdict of `Limits.exceeded_by` as one query, for a test that runs without rudsql."""

import re
from fractions import Fraction

from rudsql.engines.dialect import Dialect, aliased, qualified
from rudsql.model.columns import Sql
from rudsql.model.limits import DEVIATIONS, NO_ROWS, SKEW_ROWS, Limits, with_slack
from rudsql.queries.naming import column_name, distinct_names
from rudsql.queries.single_rule import SingleRule
from rudsql.queries.table import Table

_NAME_LENGTH = 40  # with what is added, within PostgreSQL's 63 bytes


def verdict(rule: SingleRule, limits: Limits, batch: Table) -> Sql:
    """It has rows if the rule fails. `batch` is the table before the rule's `where`."""
    dialect, table = rule.table.dialect, rule.table
    cases = [
        f"\n      WHEN {condition} THEN {dialect.literal(key)}"
        for key, condition in _failures(dialect, limits)
    ]
    groups = map(table.restored, rule.lhs, qualified("broken", rule.left))
    values = [Sql("verdict.reason"), Sql("broken.n_g"), Sql("broken.strays"), *groups]
    names = [
        "failed",
        "group_rows",
        "violating_rows",
        *(portable_name(column_name(each)) for each in rule.lhs),
    ]
    shown = aliased(values, map(dialect.identifier, distinct_names(names)))
    problem = Sql(f"CASE{''.join(cases)}\n    END")
    return dialect.finished(
        rule.of_cells("queries/verdict.sql", problem=problem, batch=batch.source(), shown=shown)
    )


def portable_name(text: str) -> str:
    """A name that every engine can store, and every file system.

    >>> portable_name("Phone No. {{ x }}"), portable_name("2024")
    ('phone_no_x', 'c_2024')
    """
    name = "_".join(re.findall("[a-z0-9]+", text.lower()))
    return (name if name[:1].isalpha() else f"c_{name}")[:_NAME_LENGTH].rstrip("_")


def _failures(dialect: Dialect, limits: Limits) -> list[tuple[str, Sql]]:
    def compared(shape: str, share: Fraction) -> Sql:
        return dialect.sql(shape, above=share.numerator, below=share.denominator)

    failures = [(NO_ROWS, Sql("batch_rows = 0" if limits.min_coverage == 0 else "covered = 0"))]
    if limits.min_coverage:
        shape = "covered * $below < rule_rows * $above"
        failures.append(("min_coverage", compared(shape, limits.min_coverage)))
    if limits.min_confidence:
        shape = "agreeing_pairs * $below < all_pairs * $above"
        failures.append(("min_confidence", compared(shape, limits.min_confidence)))
    if limits.max_violations is not None:
        shape = "violating * $below > covered * $above"
        failures.append(("max_violations", compared(shape, limits.max_violations)))
    if (share := limits.expected_violations) is not None:
        rate = dialect.sql("CAST($x AS DOUBLE)", x=dialect.literal(repr(with_slack(share))))
        shape = f"violating > $rate * $n + {DEVIATIONS} * SQRT($rate * (1 - $rate) * $n) + {SKEW_ROWS}"
        explained = dialect.sql(shape, rate=rate, n=dialect.sql("CAST(covered AS DOUBLE)"))
        failures.append(("expected_violations", explained if share else Sql("violating > 0")))
    return failures
