"""A reference, as a column of the source that says whether the other table has the row's value."""

from collections.abc import Iterable, Sequence

from rudsql.engines.dialect import aliased, all_of, not_null, numbered, qualified, subquery
from rudsql.errors import RudsqlError
from rudsql.model.columns import Column, Kind, Relation, Sql, family
from rudsql.model.kinds import Referenced
from rudsql.model.levels import Level
from rudsql.model.notation import unused_name
from rudsql.model.references import Overlap
from rudsql.model.rollups import Stored
from rudsql.queries.table import Table

# One stray word makes a file's column text. These have one spelling, so they can still be matched.
_SPELLED_ONE_WAY = (Kind.TEXT, Kind.INTEGER, Kind.DATE, Kind.OTHER)


def referencing(
    table: Table,
    lhs: Sequence[Level],
    theirs: Sequence[Column],
    ours: Sequence[Column],
    other: Sql,
    label: str,
) -> tuple[Table, Referenced]:
    """The table and the right side for `lhs references label`.

    `ours` has the types of `lhs`, and `theirs` the columns of the rows `other` that they must match.
    """
    dialect = table.dialect
    found = Column(unused_name("rudsql_found", table.columns), Kind.INTEGER, "INTEGER")
    values, keys = [], []
    for level, own, key in zip(lhs, ours, theirs, strict=True):
        by_text = _needs_text(level, own, key, label)
        values.append(_comparable(table, table.value(level), own, by_text))
        keys.append(_comparable(table, table.column(key, "parent"), key, by_text))
    names = numbered("key", len(keys))
    pairs = zip(values, qualified("referenced", names), strict=True)
    rows = dialect.sql(
        "queries/referencing.sql",
        found=dialect.identifier(found.name),
        source=table.source(lhs),
        keys=aliased(keys, names),
        grouped=keys,
        other=other,
        matches=all_of(dialect.spell("equal", x=subquery(value), y=key) for value, key in pairs),
    )
    relation = Relation(subquery(rows), subquery(rows), table.columns | {found.name: found})
    return table.over(relation), Referenced(found.name, None, Stored(found), label, label)


def overlaps(
    table: Table, pairs: Iterable[tuple[Sequence[Column], Table, Sequence[Column]]]
) -> list[Overlap]:
    """Of some columns of the table with as many of another. Only their distinct values are joined."""
    dialect, weight = table.dialect, table.dialect.identifier(unused_name("rudsql_weight", table.columns))

    def statement(ours: Sequence[Column], other: Table, theirs: Sequence[Column]) -> Sql:
        levels = list(map(Level.own, ours))
        values = subquery(table.values(levels, Sql("COUNT(*)"), weight))
        distinct = table.over(Relation(values, values, {column.name: column for column in ours}))
        joined, found = referencing(distinct, levels, theirs, ours, other.relation.sql, other.relation.name)
        return dialect.sql(
            "queries/overlap.sql",
            found=joined.value(found),
            weight=weight,
            values=joined.source(),
            is_known=not_null(map(joined.raw, ours)),
        )

    rows = table.engine.each(statement(*each) for each in pairs)
    return [Overlap(*(int(figure or 0) for figure in row)) for [row] in rows]


def are_comparable(own: Column, key: Column) -> bool:
    """As they are, with no cast to text."""
    if Kind.OTHER in (kinds := {own.kind, key.kind}):
        return own.type == key.type
    return len(kinds) == 1 or (family(own.kind) == family(key.kind) and Kind.ZONED not in kinds)


def can_match(own: Column, key: Column) -> bool:
    kinds = {own.kind, key.kind}
    return are_comparable(own, key) or (Kind.TEXT in kinds and kinds <= {*_SPELLED_ONE_WAY})


def _needs_text(level: Level, own: Column, key: Column, label: str) -> bool:
    if own.kind == key.kind or can_match(own, key):
        return own.kind != key.kind and not are_comparable(own, key)
    raise RudsqlError(
        f"{level.label} is {own.type}, but {key.name!r} of {label} is {key.type}.\n"
        "Give both one type, for files with --type COLUMN=TYPE."
    )


def _comparable(table: Table, value: Sql, column: Column, by_text: bool) -> Sql:
    dialect = table.dialect
    if by_text and column.kind is not Kind.TEXT:
        return dialect.spell("text", x=dialect.as_text(value, column))
    return dialect.spell("single_as_double", x=value) if column.kind is Kind.SINGLE else value
