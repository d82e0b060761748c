"""Sets up the search that `profile`, `init` and `decompose` share."""

from collections.abc import Sequence

from rudsql.commands.schema import Schema
from rudsql.cuboids.rules import RuleCounts
from rudsql.model.lattice import RollupLattice
from rudsql.model.levels import Level
from rudsql.model.notation import quote
from rudsql.model.options import Names
from rudsql.queries.table import Table
from rudsql.search.dependencies import Dependencies

_BLOCKS = ("3h", "6h")  # these fit a local date by accident, in a wrong time zone


def surveyed_levels(schema: Schema, columns: Names | None, exclude: Names | None) -> list[Level]:
    """Own values and the calendar. Even within one year, a column of months may be the month of any year."""
    levels = schema.left_levels(columns, exclude, bins=False)
    monthly = [quote(level.attribute) for level in levels if level.name == "month"]
    more = [schema.level(f"{attribute}:month_of_year") for attribute in monthly]
    excluded = schema.levels(exclude)
    return [
        level
        for level in dict.fromkeys([*levels, *more])
        if level not in excluded and level.name not in _BLOCKS
    ]


def survey(table: Table, levels: Sequence[Level], later: int = 0) -> Dependencies:
    lattice = RollupLattice(levels)
    counts = RuleCounts.of(table, lattice, len(levels) ** 2, null_is_value=False, later=later)
    return Dependencies(counts, [lattice.genscheme([level]) for level in levels if level.name is None])
