"""Names and layout of the SQL that users keep."""

from collections.abc import Iterable

from rudsql.model.columns import Sql
from rudsql.model.levels import Level
from rudsql.model.notation import unused_name
from rudsql.model.rollups import Stored

WHOLE = Sql("whole")  # the constant column that an empty left side groups by


def in_lines(items: Iterable[Sql], depth: int = 1) -> Sql:
    """A select list for people to read."""
    return Sql(f",\n{'  ' * depth}".join(items))


def column_name(level: Level) -> str:
    """What a level is called once it is a column of a table."""
    if isinstance(level.rollup, Stored):
        return level.rollup.column.name
    return f"{level.attribute}_{level.name}".replace(".", "_")


def distinct_names(wanted: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """The names, each lengthened until no earlier one has it.

    >>> distinct_names(["a", "A", "b"], taken=["b"])
    ['a', 'A_', 'b_']
    """
    taken, names = list(taken), list[str]()
    for name in wanted:
        names.append(unused_name(name, [*taken, *names]))
    return names
