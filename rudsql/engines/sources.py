"""Finds the engine for what the user passed as a source."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from rudsql.engines.base import Engine
from rudsql.engines.dialect import Dialect, subquery
from rudsql.engines.embedded import Embedded
from rudsql.errors import RudsqlError
from rudsql.model.columns import Relation, Sql
from rudsql.model.options import Options

_DATABASE_SUFFIXES = (".duckdb", ".ddb", ".db")


@contextmanager
def open_source(source: object, options: Options) -> Iterator[tuple[Engine, Relation]]:
    if options.get("table") and options.get("query"):
        raise RudsqlError("Give --table or --query, not both.")
    if isinstance(source, str) and source.startswith("env:"):
        name = source.removeprefix("env:")
        if not (source := os.environ.get(name)):
            raise RudsqlError(f"The environment variable {name} is not set.")
    if isinstance(source, duckdb.DuckDBPyConnection):
        with Embedded(options, source) as engine:
            yield engine, engine.source()
        return
    with Embedded(options) as engine:
        if isinstance(source, str | os.PathLike) and Path(source).suffix in _DATABASE_SUFFIXES:
            engine.attach(Path(source))
            yield engine, engine.source()
        else:
            yield engine, _local_rows(engine, source)


def dialect_named(name: str) -> Dialect:
    return Embedded.dialect if name == "duckdb" else Dialect(name)


def _local_rows(engine: Embedded, source: object) -> Relation:
    """A file or frame, or the user's query over it, in which it is called `source`."""
    if engine.options.get("table"):
        raise RudsqlError("--table is for a database. A file or a frame is one table already.")
    relation = engine.local(source)
    if not (text := engine.options.get("query")):
        return relation
    query = engine.dialect.render(engine.dialect.parse_query(text, "--query"))

    def over(rows: Sql) -> Sql:
        shape = "WITH source AS (SELECT * FROM $rows) SELECT * FROM ($query)"
        return subquery(engine.dialect.sql(shape, rows=rows, query=query))

    return engine.pinned(engine.relation(over(relation.sql), over(relation.standalone)))
