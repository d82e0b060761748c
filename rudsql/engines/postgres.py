"""PostgreSQL, through psycopg 3."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from secrets import token_hex
from typing import TYPE_CHECKING, Any, ClassVar

from rudsql.engines.base import Kept, Row
from rudsql.engines.capabilities import Capabilities
from rudsql.engines.dialect import ENDLESS_PART, Dialect, subquery
from rudsql.engines.warehouse import Warehouse
from rudsql.errors import missing_extra
from rudsql.model.columns import Column, Kind, Sql
from rudsql.model.options import Options
from rudsql.passwords import connected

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
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "cursor_tuple_fraction": "1",
}
# Python holds every value of these, and of their arrays. In rows, all others come as their text.
_EXACT_TYPES = ("bool", "int2", "int4", "int8", "float4", "float8", "numeric", "bytea", "text", "varchar")
_COPIED_TYPES, _COPIED_ROWS = {"integer": "int32", "bigint": "int64", "double precision": "float64"}, 250_000
_TIME_TYPES = ("date", "timestamp", "timestamptz", "time", "timetz")
# Types that users add, such as enums and citext, are known by their category.
_TYPE_NAMES = """SELECT CAST(oid AS BIGINT), CASE
  WHEN typcategory = 'E' THEN 'enum'
  WHEN typcategory IN ('C', 'G') THEN 'struct'
  ELSE format_type(oid, NULL) END
FROM pg_catalog.pg_type WHERE oid = ANY(%s)"""
_MAY_CREATE = Sql("""SELECT has_database_privilege(current_database(), 'TEMP')
  AND current_setting('transaction_read_only') = 'off'""")
_MAY_RUN_BLOCKS = Sql("""SELECT COUNT(*) FROM pg_catalog.pg_language
WHERE lanname = 'plpgsql' AND has_language_privilege(oid, 'USAGE')""")
# In a block, as a statement that itself calls SET_CONFIG gets no parallel workers.
_AS_JSON = "SELECT COALESCE(JSON_AGG(kept.*)::TEXT, '[]') FROM ({}) AS kept"
_KEEP = "DECLARE kept TEXT; BEGIN EXECUTE {} INTO kept; PERFORM SET_CONFIG({}, kept, TRUE); END"
_KEPT = "(SELECT * FROM JSON_TO_RECORDSET(CURRENT_SETTING({})::JSON) AS kept({}))"
_KEPT_TYPES = (  # come back from JSON as they were
    *("boolean", "smallint", "integer", "bigint", "numeric", "real", "double precision", "text", "uuid"),
    *("character varying", "date", "timestamp without time zone", "timestamp with time zone"),
)
_FLOOR = "- CASE WHEN $x % $y < 0 THEN 1 ELSE 0 END"


class PostgresDialect(Dialect):
    calls_by_field = True
    native: ClassVar = {
        "text": '(CAST($x AS TEXT) COLLATE "C")',
        "interval": '(CAST($x AS TEXT) COLLATE "C")',
        "time_part": ENDLESS_PART,
        "same": "ARRAY[$x] = ARRAY[$y]",  # IS NOT DISTINCT FROM cannot be hashed
        "whole_part": "FLOOR($x)",
        "floor_division": f"$x / $y {_FLOOR}",
        "wide_floor_division": f"DIV($x, $y) {_FLOOR}",
        "half": "DIV($x, 2)",
        # DATE_PART gives a double, where EXTRACT gives a slow NUMERIC.
        "hours": "DATE_TRUNC('hour', $x)"
        " - COALESCE(CAST(DATE_PART('hour', $x) AS INT), 0) % $length * INTERVAL '1 hour'",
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

    def any_value(self, x: Sql, column: Column) -> Sql:
        """Before version 16 there is no ANY_VALUE, and many types have no MIN."""
        has_min = column.kind not in (Kind.OTHER, Kind.NESTED) or column.type.endswith("[]")
        return Sql(f"MIN({x})" if has_min else f"(ARRAY_AGG({x}))[1]")

    def zone(self, name: str) -> Sql:
        """A colon keeps a name such as CET from being read as the abbreviation of a fixed offset."""
        return self.literal(name if "/" in name or name == "UTC" else f":{name}")


class Postgres(Warehouse):
    """A run is one transaction on one snapshot, or a savepoint in the caller's. It is always rolled back."""

    dialect = PostgresDialect("postgres")
    capabilities = Capabilities(
        small_scratch_rows=100_000, shares_ctes=True, statement_cells=5_000, slowness=20, most_joins=500
    )

    def __init__(self, options: Options, source: Any) -> None:
        try:
            import psycopg
        except ImportError as error:
            raise missing_extra("PostgreSQL", "postgres") from error
        super().__init__(options)
        self._psycopg, self._connection, self._settings = psycopg, source, dict(_SETTINGS)
        if isinstance(source, str):
            self._connection = connected(source, "PostgreSQL", self._connect)
            self._cleanup.callback(self._connection.close)
            self._settings["TimeZone"] = options.time_zone

    def start(self) -> None:
        """SQL of the user's runs READ ONLY, so with no scratch tables, unless its rows have to be kept."""
        is_outermost = self._connection.info.transaction_status == self._psycopg.pq.TransactionStatus.IDLE
        may_write = not (self.options.query or self.options.where) or self.rows_may_vary()
        statements = ["SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"] if is_outermost else []
        statements += [
            f"SET LOCAL {name} = {self.dialect.literal(value)}" for name, value in self._settings.items()
        ]

        def begin(statement: Sql) -> Capabilities:
            self._cleanup.enter_context(self._connection.transaction(force_rollback=True))
            self._execute(statement)
            if not (may_create := may_write and self._execute(_MAY_CREATE).fetchone()[0]):
                self._execute("SET TRANSACTION READ ONLY")
            small = self.capabilities.small_scratch_rows * self._execute(_MAY_RUN_BLOCKS).fetchone()[0]
            return replace(self.capabilities, scratch=bool(may_create), small_scratch_rows=small)

        self.capabilities = self.run(Sql(";\n".join(statements)), begin)

    def keep_small(self, select: Sql) -> Kept:
        """As JSON in a setting of the transaction, which takes no right, and which parallel workers see."""
        described = self.describe(subquery(select))
        if not (self.capabilities.small_scratch_rows and all(each.type in _KEPT_TYPES for each in described)):
            return super().keep_small(select)
        name = (literal := self.dialect.literal)(f"rudsql.kept_{token_hex(4)}")

        def keep(statement: Sql) -> int:
            self._execute(self._as_sent(Sql(f"DO {literal(_KEEP.format(literal(str(statement)), name))}")))
            return int(
                self._execute(f"SELECT JSON_ARRAY_LENGTH(CURRENT_SETTING({name})::JSON)").fetchone()[0]
            )

        rows = self.run(Sql(_AS_JSON.format(select)), keep)
        types = ['text COLLATE "C"' if column.type == "text" else column.type for column in described]
        columns = (
            f"{self.dialect.identifier(each.name)} {type_}"
            for each, type_ in zip(described, types, strict=True)
        )
        return Kept(Sql(_KEPT.format(name, ", ".join(columns))), rows)

    def _create(self, name: Sql, select: Sql) -> int:
        return int(self._execute(self._as_sent(Sql(f"CREATE TEMP TABLE {name} AS {select}"))).rowcount)

    def _drop(self, name: Sql) -> None:
        self._execute(f"DROP TABLE pg_temp.{name}")

    def _connect(self, url: str) -> Any:
        given = self._psycopg.conninfo.conninfo_to_dict(url)
        return self._psycopg.connect(**{"fallback_application_name": "rudsql", "connect_timeout": 10} | given)

    def _execute(self, statement: str, parameters: list[Any] | None = None) -> Any:
        """On a plain cursor, whatever factories the caller has set."""
        cursor = self._psycopg.Cursor(self._connection, row_factory=self._psycopg.rows.tuple_row)
        for name in _TIME_TYPES:
            cursor.adapters.register_loader(name, _or_text(name))
        return cursor.execute(statement, parameters, prepare=False)

    def _types(self, statement: Sql) -> list[tuple[str, str]]:
        return self._described(self._execute(statement))

    def _described(self, cursor: Any) -> list[tuple[str, str]]:
        columns = cursor.description
        names = dict(self._execute(_TYPE_NAMES, [[column.type_code for column in columns]]))
        return [(column.name, names[column.type_code]) for column in columns]

    def _rows(self, statement: Sql) -> list[Row]:
        return list(self._execute(statement).fetchall())

    def _batches(self, statement: Sql) -> Iterator["pa.Table"]:
        psycopg = self._psycopg
        with psycopg.ServerCursor(self._connection, "rudsql", row_factory=psycopg.rows.tuple_row) as cursor:
            types = cursor.adapters.types
            exact = {oid for name in _EXACT_TYPES for oid in (types[name].oid, types[name].array_oid)}
            cursor.execute(self._as_sent(statement))
            for oid in {column.type_code for column in cursor.description} - exact:
                cursor.adapters.register_loader(oid, psycopg.types.string.TextLoader)
            yield from self._fetched(cursor, self._described(cursor))

    def _cell_batches(self, statement: Sql) -> Iterator["pa.Table"]:
        """COPY is several times as fast as a cursor, and Arrow parses it."""
        import pyarrow as pa
        from pyarrow import csv

        types = dict(self._types(Sql(f"SELECT * FROM ({statement}) AS described LIMIT 0")))
        if not {*types.values()} <= _COPIED_TYPES.keys():
            yield from self._batches(statement)
            return
        schema = pa.schema((name, _COPIED_TYPES[type_]) for name, type_ in types.items())
        yield pa.Table.from_batches([], schema)
        with self._execute("").copy(self._as_sent(Sql(f"COPY ({statement}) TO STDOUT CSV"))) as copy:
            lines = iter(copy)
            while text := b"".join(islice(lines, _COPIED_ROWS)):
                conversion = csv.ConvertOptions(column_types=schema, null_values=[""])
                yield csv.read_csv(
                    pa.py_buffer(text), csv.ReadOptions(column_names=schema.names), None, conversion
                )

    def _cancel(self) -> None:
        with suppress(self._psycopg.Error):
            self._connection.cancel_safe(timeout=5)

    def _explain(self, error: Exception) -> str:
        lost = "Lost the connection to " if self._connection.closed else ""
        return f"{lost}PostgreSQL: {super()._explain(error)}"


@cache
def _or_text(type_: str) -> type:
    """psycopg's loader for a type, but a value that Python lacks, such as infinity, comes as its text."""
    import psycopg

    usual = psycopg.adapters.get_loader(psycopg.adapters.types[type_].oid, psycopg.pq.Format.TEXT)

    class OrText(psycopg.adapt.Loader):  # type: ignore[misc]
        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            self._usual = usual(oid, context)

        def load(self, data: bytes) -> object:
            try:
                return self._usual.load(data)
            except psycopg.DataError:
                return bytes(data).decode()

    return OrText
