"""Restates a job's rows for another engine, on which each file or frame is a table of the same name."""

from collections.abc import Iterable
from pathlib import PurePath

from sqlglot import exp

from rudsql.engines.base import Engine
from rudsql.engines.dialect import Dialect, subquery
from rudsql.engines.files import is_data_file
from rudsql.model.columns import Sql


def source_in(dialect: Dialect, engine: Engine, columns: Iterable[str]) -> Sql:
    """What the `table`, `query` and `where` options select."""
    options, spoken = engine.options, engine.dialect
    if text := options.get("query"):
        query = spoken.parse_query(text, "--query")
        for table in query.find_all(exp.Table) if engine.source_file else ():
            if table.name.casefold() == "source" and not table.db:
                table.replace(
                    exp.alias_(_table(engine.source_file, spoken), table.alias or "source", table=True)
                )
        rows = subquery(dialect.render(query))
    else:
        rows = table_in(dialect, engine, engine.source_file or engine.source_table)
    if not (text := options.get("where")):
        return rows
    condition, exact = spoken.parse_expression(text, "--where"), {name.casefold(): name for name in columns}
    for column in condition.find_all(exp.Column):  # engines fold the case of bare names differently
        if (
            column.name.casefold() in exact
            and not column.this.quoted
            and not column.find_ancestor(exp.Select)
        ):
            column.set("this", exp.to_identifier(exact[column.name.casefold()], quoted=True))
    return dialect.sql("(SELECT * FROM $rows AS whole WHERE $condition)", rows=rows, condition=condition)


def table_in(dialect: Dialect, engine: Engine, name: str) -> Sql:
    """A table or file as `engine` names it."""
    return dialect.render(_table(name, engine.dialect))


def _table(name: str, dialect: Dialect) -> exp.Table:
    if not is_data_file(name):
        return dialect.parse_table(name)
    stem = PurePath(name).name.partition(".")[0]
    return exp.Table(this=exp.to_identifier(stem if stem and not {*stem} & {*"*?["} else "source"))
