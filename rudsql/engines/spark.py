"""Spark, through Spark Connect or a classic session."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from secrets import token_hex
from typing import TYPE_CHECKING, Any, ClassVar

from rudsql.engines.base import Row
from rudsql.engines.capabilities import Capabilities
from rudsql.engines.dialect import Dialect
from rudsql.engines.warehouse import Warehouse
from rudsql.errors import RudsqlError, missing_extra
from rudsql.model.columns import Kind, Relation, Sql
from rudsql.model.options import Options
from rudsql.passwords import connected

if TYPE_CHECKING:
    import pyarrow as pa

_MIDNIGHT = "CAST(CAST($x AS DATE) AS TIMESTAMP_NTZ)"
_IN_UTC = "TIMESTAMP_NTZ '1970-01-01 00:00:00' + UNIX_MICROS($x) * INTERVAL '0.000001' SECOND"
_RETRIES = 4  # the client's own policy waits ten minutes for a server that has gone


class SparkDialect(Dialect):
    """Nothing here reads the session's time zone, as DATE_TRUNC and casts of a TIMESTAMP would."""

    fills_in_variables = True
    native: ClassVar = {
        "text": "($x COLLATE UTF8_BINARY)",
        "scaled": "$x * ${y}BD",
        "floor_division": "$x DIV $y - CASE WHEN $x % $y < 0 THEN 1 ELSE 0 END",
        # FLOOR gives a BIGINT, and a double this large is whole already.
        "float_floor": "CASE WHEN ABS($x) < 1e18 THEN CAST(FLOOR($x) AS DOUBLE) ELSE $x END",
        "zoned_as_time": f"CONVERT_TIMEZONE('UTC', $zone, {_IN_UTC})",
        "zoned_later": "TIMESTAMP_MICROS(UNIX_MICROS($x) + CAST($interval AS BIGINT) * 1000000)",
        "minute": f"({_MIDNIGHT} + MAKE_DT_INTERVAL(0, HOUR($x), MINUTE($x)))",
        "hour": f"({_MIDNIGHT} + MAKE_DT_INTERVAL(0, HOUR($x)))",
        "hours": f"{_MIDNIGHT} + MAKE_DT_INTERVAL(0, HOUR($x) - HOUR($x) % $length)",
        "week": "TRUNC(CAST($x AS DATE), 'WEEK')",
        "month": "TRUNC(CAST($x AS DATE), 'MONTH')",
        "quarter": "TRUNC(CAST($x AS DATE), 'QUARTER')",
    }
    kinds: ClassVar = {"timestamp": Kind.ZONED, "float": Kind.SINGLE}

    def literal(self, value: object) -> Sql:
        """Spark would replace ${name} with a variable's value, even within quotes."""
        return Sql(super().literal(value).replace("${", "$\\u007B"))


class Spark(Warehouse):
    """`source` is a URL, a session or a DataFrame."""

    dialect = SparkDialect("spark")
    capabilities = Capabilities(scratch=True, copies_source=True, statement_cells=5_000_000, most_joins=500)

    def __init__(self, options: Options, source: Any) -> None:
        super().__init__(options)
        self._tag = f"rudsql_{token_hex(4)}"
        self._frame = source if hasattr(type(source), "createTempView") else None
        self._session = source if self._frame is None else source.sparkSession
        if isinstance(source, str):
            # They are about pandas, which is not used, and retries, which the error tells of.
            warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas|.RETRIES_EXCEEDED")
            try:
                import pyspark.sql.connect.session  # noqa: F401
            except ImportError as error:
                raise missing_extra("Spark", "spark") from error
            self._session = connected(source, "Spark", self._connect)

    def source(self) -> Relation:
        if self._frame is None:
            return super().source()
        if self.options.table or self.options.query:
            raise RudsqlError("--table and --query are for a SparkSession. A DataFrame is one table already.")
        return self._view(self._frame, self._tag)

    def own_frame(self, frame: object) -> Relation | None:
        return (
            self._view(frame, f"{self._tag}_{token_hex(4)}")
            if hasattr(type(frame), "createTempView")
            else None
        )

    def _create(self, name: Sql, select: Sql) -> int:
        """A cached temporary view. That of a frame, unlike one of SQL, outlives the views that it read."""
        self._cleanup.callback(self._drop, name)
        with self._frame_of(self._as_sent(select)) as frame:
            frame.createTempView(name)
            self._session.catalog.cacheTable(name)
            return int(self._session.table(name).count())

    def _drop(self, name: Sql) -> None:
        self._session.catalog.dropTempView(name)

    def _view(self, frame: Any, name: str) -> Relation:
        self._cleanup.callback(self._session.catalog.dropTempView, name)
        self.run(
            Sql(f"-- a DataFrame becomes the temporary view {name}"), lambda _: frame.createTempView(name)
        )
        return self.relation(Sql(name), standalone=Sql("source"))

    def _connect(self, url: str) -> Any:
        """A session of its own, which does not become the process's active one."""
        from pyspark.sql.connect.client.retries import DefaultPolicy
        from pyspark.sql.connect.session import SparkSession

        session = SparkSession(url)
        session.client.set_retry_policies([DefaultPolicy(max_retries=_RETRIES)])
        try:
            session.conf.set("spark.sql.session.timeZone", self.options.time_zone)
        except Exception as error:
            session.client.close()
            raise ConnectionError(_reason(error)) from None
        self._cleanup.callback(session.client.close)
        self._cleanup.callback(session.client.release_session)
        return session

    def _types(self, statement: Sql) -> list[tuple[str, str]]:
        return [(field.name, field.dataType.simpleString()) for field in self._session.sql(statement).schema]

    def _rows(self, statement: Sql) -> list[Row]:
        with self._frame_of(statement) as frame:
            return list(zip(*(column.to_pylist() for column in frame.toArrow().columns), strict=True))

    def _batches(self, statement: Sql) -> Iterator["pa.Table"]:
        """Spark Connect sends Arrow in parts. A classic session gives it only whole."""
        import pyarrow as pa

        with self._frame_of(self._as_sent(statement)) as frame:
            if not type(frame).__module__.startswith("pyspark.sql.connect"):
                yield frame.toArrow()
                return
            yield frame.limit(0).toArrow()
            client = self._session.client
            parts = client.to_table_as_iterator(frame._plan.to_proto(client), {})
            yield from (part for part in parts if isinstance(part, pa.Table))

    @contextmanager
    def _frame_of(self, statement: Sql) -> Iterator[Any]:
        self._session.addTag(self._tag)  # to this thread's jobs alone
        try:
            yield self._session.sql(statement)
        finally:
            self._session.removeTag(self._tag)

    def _cancel(self) -> None:
        with suppress(Exception):
            self._session.interruptTag(self._tag)

    def _explain(self, error: Exception) -> str:
        return f"Spark: {_reason(error)}"


def _reason(error: BaseException) -> str:
    """The first line, or that the server cannot be reached."""
    cause: BaseException | None = error
    while cause:
        if callable(code := getattr(cause, "code", None)) and code().name == "UNAVAILABLE":
            return "the server does not answer."
        cause = cause.__cause__ or cause.__context__
    return str(error).strip().partition("\n")[0]
