"""Finds the engine for what the user passed as a source."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import duckdb

from rudsql import passwords
from rudsql.engines.base import Engine
from rudsql.engines.bigquery import BigQuery
from rudsql.engines.clickhouse import ClickHouse
from rudsql.engines.databricks import Databricks
from rudsql.engines.dbapi import DbApi
from rudsql.engines.dialects import DIALECTS, dialect_named
from rudsql.engines.embedded import Embedded
from rudsql.engines.postgres import Postgres
from rudsql.engines.snowflake import Snowflake
from rudsql.engines.spark import Spark
from rudsql.errors import RudsqlError
from rudsql.model.options import Options

_DATABASE_SUFFIXES = (".duckdb", ".ddb", ".db")
_Adapter = Callable[[Options, Any], Engine]
_SCHEMES: dict[str, _Adapter] = {
    "postgresql": Postgres,
    "postgres": Postgres,
    "sc": Spark,
    "clickhouse": ClickHouse,
}
_URLS = "postgresql://, sc:// or clickhouse://"


def _speaking(dialect: str) -> _Adapter:
    return lambda options, connection: DbApi(options, connection, dialect_named(dialect))


# By the module of a source's class, so that no driver is imported to tell.
_DRIVERS: dict[str, _Adapter] = {
    "psycopg": Postgres,
    "pyspark": Spark,
    "clickhouse_connect": ClickHouse,
    "google.cloud.bigquery.client": BigQuery,
    "google.cloud.bigquery.dbapi": BigQuery,
    "snowflake.connector": Snowflake,
    "databricks.sql": Databricks,
    "trino": _speaking("trino"),
    "redshift_connector": _speaking("redshift"),
}


@contextmanager
def engine_for(source: object, options: Options) -> Iterator[tuple[Engine, bool]]:
    """A started engine, and whether it holds the rows. If not, they are a file or a frame."""
    with ExitStack() as stack:
        is_wrapped = _is_from(source, "sqlalchemy")
        holder = _under_sqlalchemy(source, options, stack) if is_wrapped else _holder(source, options)
        engine = stack.enter_context(holder or Embedded(options))
        engine.start()
        yield engine, holder is not None


def is_database(source: object) -> bool:
    """Of a path or a URL, without opening it."""
    if isinstance(source, str) and passwords.scheme(source) not in (None, "", "s3"):
        return True
    return isinstance(source, str | os.PathLike) and Path(source).suffix in _DATABASE_SUFFIXES


def _holder(source: object, options: Options, dialect: str | None = None) -> Engine | None:
    if isinstance(source, str):
        if (scheme := passwords.scheme(source)) in _SCHEMES:
            return _SCHEMES[scheme](options, source)
        if scheme and scheme != "s3":
            raise RudsqlError(f"Unknown kind of URL, {scheme}://. Use {_URLS}, or in Python a connection.")
        if passwords.has_secret(source) and not os.path.lexists(source):
            raise RudsqlError(f"The source is neither a file nor a URL that starts with {_URLS}.")
    if isinstance(source, str | os.PathLike):
        return Embedded(options, Path(source)) if Path(source).suffix in _DATABASE_SUFFIXES else None
    if isinstance(source, duckdb.DuckDBPyConnection):
        return Embedded(options, source)
    for module, adapter in _DRIVERS.items():
        if _is_from(source, module):
            return adapter(options, source)
    if _is_from(source, "sqlite3"):
        raise _not_spoken("sqlite")
    if not callable(getattr(type(source), "cursor", None)):
        return None
    if not (dialect := dialect or options.dialect):
        raise RudsqlError(
            f"Say which SQL this connection speaks, with dialect= one of {', '.join(DIALECTS)}. "
            "For any other, read the rows into a frame and pass that."
        )
    return _speaking(dialect)(options, source)


def _under_sqlalchemy(source: Any, options: Options, stack: ExitStack) -> Engine | None:
    """On the driver's own connection. One that is taken from a pool goes back when `stack` closes."""
    if not _is_from(source, "sqlalchemy.engine.base"):
        raise RudsqlError(f"From SQLAlchemy, pass an Engine or a Connection, not a {type(source).__name__}.")
    name = {"postgresql": "postgres", "clickhousedb": "clickhouse"}.get(own := source.dialect.name, own)
    if name not in DIALECTS:
        raise _not_spoken(name)
    if source is source.engine:
        pool = source.connect
        source = stack.enter_context(passwords.connected(str(source.url), own, lambda _: pool()))
    elif source.closed:
        raise RudsqlError("This SQLAlchemy connection is closed.")
    connection = source.connection.driver_connection
    if _is_from(connection, "duckdb_engine"):  # whose wrapper has no public way to what it wraps
        connection = connection._ConnectionWrapper__c
    return _holder(connection, options, name)


def _is_from(source: object, module: str) -> bool:
    return any(f"{each.__module__}.".startswith(f"{module}.") for each in type(source).__mro__)


def _not_spoken(name: str) -> RudsqlError:
    return RudsqlError(
        f"rudsql does not run on {name}. Read the rows into a frame and pass that, "
        "such as pandas.read_sql('SELECT * FROM sales', connection)."
    )
