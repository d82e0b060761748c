"""PostgreSQL, through psycopg 3."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar

from rudsql.engines.base import Row
from rudsql.engines.dialect import Dialect
from rudsql.engines.urls import connected
from rudsql.engines.warehouse import Warehouse, arrow_table
from rudsql.errors import missing_extra
from rudsql.model.columns import Kind, Relation, Sql
from rudsql.model.options import Options

if TYPE_CHECKING:
    import pyarrow as pa

# For this transaction alone. Any user may set them.
_SETTINGS = {
    "jit": "off",  # compiling a long statement takes longer than running it
    "enable_nestloop": "off",  # estimates for the cells of a subquery are far out
    "enable_mergejoin": "off",
    "enable_sort": "off",
    "work_mem": "64MB",
    "extra_float_digits": "3",
    "standard_conforming_strings": "on",
}
# Types that users add, such as enums and citext, are known by their category.
_TYPE_NAMES = """SELECT CAST(oid AS BIGINT), CASE
  WHEN typcategory = 'E' THEN 'enum'
  WHEN typcategory IN ('C', 'G') THEN 'struct'
  ELSE format_type(oid, NULL) END
FROM pg_catalog.pg_type WHERE oid = ANY(%s)"""
_MAY_CREATE = Sql("""SELECT has_database_privilege(current_database(), 'TEMP')
  AND current_setting('transaction_read_only') = 'off'""")
_FLOOR = "- CASE WHEN $x % $y < 0 THEN 1 ELSE 0 END"


class PostgresDialect(Dialect):
    native: ClassVar = {
        "text": '(CAST($x AS TEXT) COLLATE "C")',
        "same": "ARRAY[$x] = ARRAY[$y]",  # IS NOT DISTINCT FROM cannot be hashed
        "whole_part": "FLOOR($x)",
        "floor_division": f"$x / $y {_FLOOR}",
        "wide_floor_division": f"DIV($x, $y) {_FLOOR}",
        "half": "DIV($x, 2)",
        # DATE_PART gives a double, where EXTRACT gives a slow NUMERIC.
        "hours": "DATE_TRUNC('hour', $x) - CAST(DATE_PART('hour', $x) AS INT) % $length * INTERVAL '1 hour'",
        "year": "CAST(DATE_PART('year', $x) AS INT)",
        "hour_of_day": "CAST(DATE_PART('hour', $x) AS INT)",
        "weekday": "CAST(DATE_PART('isodow', $x) AS INT)",
        "month_of_year": "CAST(DATE_PART('month', $x) AS INT)",
    }
    kinds: ClassVar = {"citext": Kind.TEXT, "name": Kind.TEXT}
    type_codes: ClassVar = {
        16: "boolean",
        17: "bytea",
        20: "bigint",
        21: "smallint",
        23: "integer",
        25: "text",
        114: "json",
        700: "real",
        701: "double precision",
        1042: "character",
        1043: "character varying",
        1082: "date",
        1114: "timestamp",
        1184: "timestamp with time zone",
        1700: "numeric",
        3802: "jsonb",
    }


class Postgres(Warehouse):
    """The run is one transaction, or a savepoint in the caller's. It is always rolled back."""

    dialect = PostgresDialect("postgres")
    statement_cells = 5_000

    def __init__(self, options: Options, source: Any) -> None:
        super().__init__(options)
        try:
            import psycopg
        except ImportError as error:
            raise missing_extra("PostgreSQL", "postgres") from error
        self._psycopg, self._connection, self._pins = psycopg, source, 0
        self._settings = dict(_SETTINGS)
        if isinstance(source, str):
            opened = connected(source, "PostgreSQL", self._connect)
            self._cleanup.callback(opened.close)
            self._connection = opened
            self._settings["TimeZone"] = options.get("time_zone") or "UTC"

    def start(self) -> None:
        is_outermost = self._connection.info.transaction_status == self._psycopg.pq.TransactionStatus.IDLE
        modes = ["ISOLATION LEVEL REPEATABLE READ"] if is_outermost else []
        modes += [] if self.rows_may_vary() else ["READ ONLY"]
        setup = [f"SET TRANSACTION {mode}" for mode in modes]
        setup += [
            f"SET LOCAL {name} = {self.dialect.literal(value)}" for name, value in self._settings.items()
        ]

        def begin(statement: Sql) -> None:
            self._cleanup.enter_context(self._connection.transaction(force_rollback=True))
            self._execute(statement)

        self.run(Sql(";\n".join(setup)), begin)

    def pinned(self, relation: Relation) -> Relation:
        """Rows that are picked at random are picked once, into a temporary table, where that is allowed."""
        if not self.rows_may_vary():
            return relation
        if not self.row(_MAY_CREATE)[0]:
            return super().pinned(relation)
        self._pins += 1
        name = Sql(f"pg_temp.rudsql_source_{self._pins}")
        create = Sql(f"CREATE TEMP TABLE {name} AS SELECT * FROM {relation.sql} AS picked")
        self.run(create, lambda statement: self._execute(self._as_sent(statement)))
        return Relation(name, relation.standalone, relation.columns)

    def _connect(self, url: str) -> Any:
        given = self._psycopg.conninfo.conninfo_to_dict(url)
        return self._psycopg.connect(**{"fallback_application_name": "rudsql", "connect_timeout": 10} | given)

    def _execute(self, statement: str, parameters: list[Any] | None = None) -> Any:
        """On a plain cursor, whatever factories the caller's connection has."""
        cursor = self._psycopg.Cursor(self._connection, row_factory=self._psycopg.rows.tuple_row)
        return cursor.execute(statement, parameters, prepare=False)

    def _types(self, statement: Sql) -> list[tuple[str, str]]:
        columns = self._execute(statement).description
        names = dict(self._execute(_TYPE_NAMES, [[column.type_code for column in columns]]))
        return [(column.name, names[column.type_code]) for column in columns]

    def _rows(self, statement: Sql) -> list[Row]:
        return list(self._execute(statement).fetchall())

    def _table(self, statement: Sql) -> "pa.Table":
        cursor = self._execute(statement)
        return arrow_table([column.name for column in cursor.description], cursor.fetchall())

    def _cancel(self) -> None:
        with suppress(self._psycopg.Error):
            self._connection.cancel_safe(timeout=5)

    def _explain(self, error: Exception) -> str:
        lost = "Lost the connection to " if self._connection.closed else ""
        return f"{lost}PostgreSQL: {super()._explain(error)}"
