"""`decompose`: splits a table in two along a rule that holds (RUD paper, 2.2)."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Unpack

from rudsql.counting.counter import Counter
from rudsql.counting.single_rule import SingleRule
from rudsql.counting.table import Table
from rudsql.counting.uses.decomposition import split
from rudsql.counting.validation import validate
from rudsql.engines.sources import dialect_named
from rudsql.errors import RudsqlError
from rudsql.jobs.schema import Schema, read_hierarchies
from rudsql.jobs.session import job, open_table
from rudsql.model.columns import Column
from rudsql.model.lattice import RollupLattice
from rudsql.model.levels import Level, with_nesting
from rudsql.model.measures import Rule
from rudsql.model.notation import parse_rule
from rudsql.model.options import Hierarchies, Options
from rudsql.model.rollups import Stored
from rudsql.output.uses.decompositions import DecomposeResult, refusal

_OFFENDERS_SHOWN = 3


@job
def decompose(
    source: object,
    rule: str,
    *,
    hierarchies: Hierarchies | None = None,
    name: str | None = None,
    **options: Unpack[Options],
) -> DecomposeResult:
    """The SQL that stores a rule's right side once for each class, and the view that joins it back.

    Nothing is run. The new tables' names begin with `name`. A split that would lose anything is refused.
    """
    specs = read_hierarchies(hierarchies)
    dialect = dialect_named(wanted) if (wanted := options.get("dialect")) else None
    with open_table(source, options) as table:
        schema = Schema(table, specs)
        lhs = schema.rule(str(rule))[0]
        # Each named column moves, also one that another rolls up to.
        rhs = list(dict.fromkeys(map(schema.level, parse_rule(str(rule))[1])))
        moved = _moved_columns(table, lhs, rhs)
        lattice = RollupLattice([*lhs, *rhs])
        validate(table, lattice.levels, null_is_value=True)
        counter = Counter.of(table, lattice, null_is_value=True)
        (measures,) = counter.count([(lattice.genscheme(lhs), lattice.genscheme(rhs))])
        measured = Rule.of(lhs, rhs, measures)
        if not measures.holds:
            single = SingleRule(table, lhs, rhs, null_is_value=True)
            offenders = single.read_examples(table.engine.rows(single.examples(_OFFENDERS_SHOWN)))
            raise RudsqlError(refusal(measured, *offenders))
        printed = table.for_users(dialect)
        name = name or _name_of(source, options.get("table"))
        *tables, view = split(printed, lhs, moved, name, rows=measures.rows, groups=measures.groups)
        return DecomposeResult(
            rows=measures.rows,
            rule=measured,
            tables=tables,
            view=view,
            columns=table.columns,
            stats=table.engine.stats(1),
        )


def _moved_columns(table: Table, lhs: Sequence[Level], rhs: Sequence[Level]) -> list[Column]:
    needed = {level.rollup.column for level in with_nesting(lhs)}
    for level in rhs:
        if not isinstance(level.rollup, Stored):
            raise RudsqlError(
                f"{level.label} is not a column, so it cannot move. Put whole columns on the right."
            )
        if level.rollup.column in needed:
            raise RudsqlError(f"{level.label} cannot move, as the left side reads it. Take it off the right.")
    moved = list(dict.fromkeys(level.rollup.column for level in rhs))
    if len(moved) == len(table.columns):
        raise RudsqlError("Every column is on the right, so none would be left to hold the rows.")
    return moved


def _name_of(source: object, table: str | None) -> str:
    """The table's or the file's name, as a plain identifier. A URL may hold a password, so it gives none."""
    if table:
        name = table.rpartition(".")[2]
    else:
        is_file = isinstance(source, str | PathLike) and ":" not in str(source)[2:]
        name = Path(str(source)).name.partition(".")[0] if is_file else ""
    return re.sub(r"\W+", "_", name).strip("_") or "source"
