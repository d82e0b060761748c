"""Counts one right-hand class, or one batch of classes, at a time (RUD paper, 6.2)."""

from collections.abc import Sequence

from rudsql.counting.statements import Query, Statement
from rudsql.engines.dialect import aliased, numbered, subquery
from rudsql.engines.embedded import Embedded
from rudsql.model.columns import Sql

MAX_FRAGMENTS = 256
BYTES_PER_CELL = 100  # in a hash table, with its copies on other threads


def fragmented_classes(
    engine: Embedded, statement: Statement, queries: Sequence[Query], wanted: int
) -> tuple[Sql, list[Sql]]:
    """What `statement.classes` gives, merged from at most `wanted` fragments, and the tables to drop after.

    All the queries have one right side.
    """
    dialect = engine.dialect
    right = statement.picked(queries[0].right)
    names = numbered("class", len(right))
    select = dialect.sql(
        "right_classes.sql", classes=aliased(right, names), names=names, rows=statement.rows()
    )
    classes, class_count = engine.create("classes", select)
    count = max(1, min(wanted, class_count, MAX_FRAGMENTS))
    parts = []
    for number in range(count):
        holes = {"right": right, "names": names, "classes": classes, "count": count, "number": number}
        rows = subquery(dialect.sql("fragment.sql", rows=statement.rows(), **holes))  # type: ignore[arg-type]
        parts.append(engine.create("fragment", statement.classes(statement.cells(rows), queries))[0])
    together = subquery(Sql(" UNION ALL ".join(f"FROM {part}" for part in parts)))
    return dialect.sql("merge_fragments.sql", fragments=together, keys=statement.keys), [classes, *parts]
