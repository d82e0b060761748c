"""DuckDB in this process: a private database, or the caller's own connection."""

import itertools
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, ClassVar

import duckdb

from rudsql import inputs
from rudsql.engines.base import BATCH_ROWS, MEANT_TYPE, Engine, Kept, Row
from rudsql.engines.capabilities import Capabilities
from rudsql.engines.dialect import ENDLESS_PART, Dialect, aliased
from rudsql.errors import RudsqlError, unknown
from rudsql.model.columns import TIMES, Column, ExactTime, Kind, Relation, Sql
from rudsql.model.options import Options

if TYPE_CHECKING:
    import pyarrow as pa

_INTEGERS = [
    sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint", "hugeint")
]
_KINDS = {
    **dict.fromkeys(_INTEGERS, Kind.INTEGER),
    **dict.fromkeys(["timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"], Kind.TIMESTAMP),
    **dict.fromkeys(["list", "array", "struct", "map", "union", "blob", "variant", "geometry"], Kind.NESTED),
    **dict.fromkeys(["varchar", "enum"], Kind.TEXT),
    **dict.fromkeys(["timestamp with time zone", "timestamptz_ns"], Kind.ZONED),
    "decimal": Kind.DECIMAL,
    "float": Kind.SINGLE,
    "double": Kind.DOUBLE,
    "date": Kind.DATE,
}
# Arrow would garble these, also inside a list or struct, so they leave as text.
NOT_FOR_ARROW = re.compile(r"\b(U?HUGEINT|BIGNUM|BIT|TIME WITH TIME ZONE)\b(?! [A-Z])")
_MEANT = {"HUGEINT": "DECIMAL(38, 0)", "UHUGEINT": "DECIMAL(38, 0)", "UUID": "UUID", "JSON": "JSON"}
_BEYOND_PYTHON = r"\.\d{7}|infinity|BC|^\d{5}"  # in the text of a date or time
_MAX_WORKERS = 8
_SLOW_COMPRESSION = "fsst,zstd,alp,alprd,rle"
_UNITS = {"bytes": 0, "KiB": 10, "MiB": 20, "GiB": 30, "TiB": 40, "PiB": 50}


class DuckDB(Dialect):
    takes_list_after_in = calls_by_method = True
    native: ClassVar = {
        "wide_count_type": "HUGEINT",
        "whole_part": "CAST(FLOOR($x) AS HUGEINT)",
        "floor_division": "$x // $y - CASE WHEN $x % $y < 0 THEN 1 ELSE 0 END",
        "zoned_as_time": "TIMEZONE($zone, $x)",
        "text_as_time": r"CASE WHEN REGEXP_MATCHES($x, ':\d\d(\.\d+)? ?(Z|UTC|[+-][\d:]+)$$')"
        " THEN TIMEZONE($zone, CAST($x AS TIMESTAMPTZ)) ELSE CAST($x AS TIMESTAMP) END",
        "is_iso_time": r"REGEXP_MATCHES($x, '^\d{4}-\d\d-\d\d') AND TRY_CAST($x AS TIMESTAMP) IS NOT NULL",
        "half": "$x // 2",
        "narrowed": "CAST($x AS $type)",
        "interval": "CAST($x AS TEXT)",
        "time_part": ENDLESS_PART,
        "hours": "TIME_BUCKET(INTERVAL $length HOUR, $x)",
    }

    def __init__(self) -> None:
        super().__init__("duckdb")

    def integers(self, names: Sequence[Sql], rows: Sequence[Sequence[int]]) -> Sql:
        # A list in a string is read over ten times as fast as VALUES.
        lists = [Sql(f"UNNEST('{list(column)}'::BIGINT[])") for column in zip(*rows, strict=True)]
        return self.sql("(SELECT $lists)", lists=aliased(lists, names))


class CollatedDuckDB(DuckDB):
    """For the tables of a database. Unlike those of files and frames, their columns may have a collation."""

    native: ClassVar = {**DuckDB.native, "text": '(CAST($x AS TEXT) COLLATE "binary")'}


class Embedded(Engine):
    """It makes a private database, and runs statements side by side on cursors.

    A borrowed connection runs one at a time, since cursors would not see its temporary tables.
    """

    dialect = DuckDB()
    capabilities = Capabilities(
        is_embedded=True,
        scratch=True,
        shares_ctes=True,
        estimates_distinct=True,
        has_row_order=True,
        row_id="rowid",
        statement_cells=700_000,
        branch_cells=450_000,
        most_cuboids=4000,
        most_joins=32,  # planning is quadratic in them
    )

    def __init__(
        self,
        options: Options,
        database: duckdb.DuckDBPyConnection | Path | None = None,
        beside: Engine | None = None,
    ) -> None:
        self._file = database if isinstance(database, Path) else None
        self._borrowed = None if isinstance(database, Path) else database
        if database:
            self.dialect = CollatedDuckDB()
        self._cursors: dict[int, duckdb.DuckDBPyConnection] = {}
        self._frames: dict[Sql, object] = {}
        self._session = {"enable_progress_bar": "false"}
        self._numbers = itertools.count()
        self._prefix = f"temp.main.rudsql_{token_hex(4)}_" if self._borrowed else "memory.main."
        self._scratch: set[Sql] = set()
        self._has_disk, threads = False, 1
        with ExitStack() as opened:
            self._connection = self._borrowed or self._open(options, opened)
            if self._borrowed:
                self.capabilities = replace(self.capabilities, takes_limits=False)
            else:
                settings = "SELECT current_setting('threads'), current_setting('memory_limit')"
                [(threads, memory)] = self._connection.execute(settings).fetchall()
                amount, unit = memory.split()
                memory_bytes = float(amount) * (1 << _UNITS[unit])
                self.capabilities = replace(self.capabilities, array_bits=21, memory_bytes=memory_bytes)
            self._all_threads = self._threads = threads
            super().__init__(options, min(threads, _MAX_WORKERS), beside)
            self._cleanup.push(opened.pop_all())
        self._cleanup.callback(self._release)

    def _open(self, options: Options, opened: ExitStack) -> duckdb.DuckDBPyConnection:
        self.folder = Path(opened.enter_context(TemporaryDirectory(prefix="rudsql-")))
        config = {
            "temp_directory": self.folder / "spill",
            "threads": options.threads,
            "memory_limit": options.memory_limit,
        }
        self._session["TimeZone"] = self.dialect.literal(options.time_zone)
        try:
            given = {name: str(value) for name, value in config.items() if value is not None}
            return opened.enter_context(duckdb.connect(config={**given}))
        except duckdb.Error as error:
            raise RudsqlError(f"Check --threads and --memory-limit (such as 2GB): {error}") from error

    def start(self) -> None:
        """Makes a database file's tables the ones that names refer to."""
        if path := self._file:
            inputs.note(path)
            name = self.dialect.identifier(
                path.stem if path.stem not in ("memory", "temp", "system", "main") else "file"
            )
            shape = "ATTACH $path AS $name (READ_ONLY)"
            self.rows(self.dialect.sql(shape, path=self.dialect.literal(str(path)), name=name))
            self._set("schema", self.dialect.literal(f"{name}.main"))

    def source(self) -> Relation:
        if self.options.table or self.options.query or len(tables := self._tables()) != 1:
            return super().source()
        return self.named(self.dialect.identifier(tables[0]))

    def tables(self) -> list[str]:
        return [each if each.isidentifier() else self.dialect.identifier(each) for each in self._tables()]

    def named(self, table: str) -> Relation:
        try:
            return super().named(table)
        except RudsqlError as error:
            if isinstance(error.__cause__, duckdb.CatalogException) and table not in (
                tables := self._tables()
            ):
                raise unknown("table", table, tables) from error
            raise

    def new_folder(self) -> Path:
        """For copies of files. It lasts until the end of the run."""
        return Path(self._cleanup.enter_context(TemporaryDirectory(prefix="rudsql-")))

    def register(self, frame: object) -> Sql:
        """A name for Arrow data, which is read in place until `drop`."""
        name = Sql(self._new_name("frame").rpartition(".")[2])
        self._frames[name] = frame
        for connection in self._connections:
            connection.register(name, frame)
        return name

    def arrow(self, statement: Sql) -> "pa.Table":
        return self.run(statement, lambda statement: self.cursor().sql(statement).to_arrow_table())

    def values(self, statement: Sql) -> list[Row]:
        """Through Arrow, as DuckDB would need pytz for a zoned time."""

        def fetch(statement: Sql) -> list[Row]:
            rows = self.cursor().sql(statement)
            name, type_ = self.dialect.identifier(rows.columns[0]), rows.types[0]
            if _KINDS.get(type_.id) not in (*TIMES, Kind.NESTED):
                return self._fetch_rows(statement)
            odd = "NULL"
            if _KINDS[type_.id] in TIMES:
                odd = f"CASE WHEN REGEXP_MATCHES({name}::TEXT, '{_BEYOND_PYTHON}') THEN {name}::TEXT END"
                usual = f"IF({odd} IS NULL, {name}, NULL)::{str(type_).removesuffix('_NS')}"
            table = rows.project(
                f"{odd}, * REPLACE ({name if odd == 'NULL' else usual} AS {name})"
            ).to_arrow_table()
            found = zip(*(column.to_pylist() for column in table.columns), strict=True)
            return [(ExactTime(text) if text else value, *rest) for text, value, *rest in found]

        return self.run(statement, fetch)

    def keep_each(self, purpose: str, selects: Iterable[Sql], *, is_large: bool = False) -> list[Kept]:
        """A large table is compressed into a file. That takes longer, but less than spilling it."""
        shape = "CREATE TEMP TABLE $name AS\n$select" if self._borrowed else "CREATE TABLE $name AS\n$select"
        prefix = self._disk() if is_large and not self._borrowed else ""
        tables = {self._new_name(purpose, prefix): select for select in selects}
        self._scratch.update(tables)
        created = self.each(
            self.dialect.sql(shape, name=name, select=select) for name, select in tables.items()
        )
        return [Kept(name, rows[0][0]) for name, rows in zip(tables, created, strict=True)]

    def drop(self, *tables: Sql) -> None:
        for name in self._frames.keys() & tables:
            del self._frames[name]
            for connection in self._connections:
                connection.unregister(name)
        list(
            self.each(
                self.dialect.sql("DROP TABLE $name", name=name) for name in tables if name in self._scratch
            )
        )
        self._scratch.difference_update(tables)

    def count_in_arrays(self, bits: int) -> None:
        if bits:
            self._set("perfect_ht_threshold", str(bits))

    def describe(self, relation: Sql) -> list[Column]:
        def columns(statement: Sql) -> tuple[Column, ...]:
            bound = self.cursor().sql(statement)
            described = zip(bound.columns, bound.types, strict=True)
            return tuple(
                Column(name, _KINDS.get(type_.id, Kind.OTHER), str(type_)) for name, type_ in described
            )

        return list(
            self.run(self.dialect.sql("SELECT * FROM $rows LIMIT 0", rows=relation), columns, scans=False)
        )

    def cursor(self) -> duckdb.DuckDBPyConnection:
        """This worker thread's connection, for use inside `run`."""
        if self._borrowed:
            return self._borrowed
        if (thread := threading.get_ident()) not in self._cursors:
            cursor = self._connection.cursor()
            cursor.execute(";".join(f"SET {name} = {value}" for name, value in self._session.items()))
            for name, frame in self._frames.items():
                cursor.register(name, frame)
            self._cursors[thread] = cursor
        return self._cursors[thread]

    @property
    def _connections(self) -> list[duckdb.DuckDBPyConnection]:
        return [self._borrowed] if self._borrowed else list(self._cursors.values())

    def _share_cores(self, *, one_each: bool) -> None:
        """A GROUP BY on one thread has no partial tables to merge, which saves up to a third of its work."""
        threads = 1 if one_each and self._all_threads == self.workers else self._all_threads
        if threads != self._threads:
            self._connection.execute(f"SET threads = {threads}")
            self._threads = threads

    def _set(self, setting: str, value: str) -> None:
        if self._session.get(setting) != value:
            self._session[setting] = value
            for cursor in self._cursors.values():
                cursor.execute(f"SET {setting} = {value}")

    def _new_name(self, purpose: str, prefix: str = "") -> Sql:
        return Sql(f"{prefix or self._prefix}{purpose}_{next(self._numbers)}")

    def _disk(self) -> str:
        if not self._has_disk:
            shape = (
                "ATTACH $path AS rudsql_disk (STORAGE_VERSION 'latest', RECOVERY_MODE 'no_wal_writes');\n"
                "PRAGMA disable_checkpoint_on_shutdown; SET disabled_compression_methods = $slow"
            )
            path, slow = map(self.dialect.literal, (str(self.folder / "scratch.duckdb"), _SLOW_COMPRESSION))
            self.rows(self.dialect.sql(shape, path=path, slow=slow))
            self._has_disk = True
        return "rudsql_disk.main."

    def _tables(self) -> list[str]:
        return [name for (name,) in self.rows(Sql("SHOW TABLES"))]

    def _fetch_rows(self, statement: Sql) -> list[Row]:
        rows = self.cursor().execute(statement).fetchall()
        self.budget.spent += len(rows)
        return rows

    def _batches(self, statement: Sql) -> Iterator["pa.Table"]:
        import pyarrow as pa

        rows = self.cursor().sql(statement)
        with for_arrow(rows).to_arrow_reader(BATCH_ROWS) as reader:
            schema = pa.schema(
                field.with_metadata({MEANT_TYPE: meant}) if (meant := _MEANT.get(str(type_))) else field
                for field, type_ in zip(reader.schema, rows.types, strict=True)
            )
            yield pa.Table.from_batches([], schema)
            for batch in reader:
                yield pa.table(batch.columns, schema=schema)

    def _cancel(self) -> None:
        for connection in [self._connection, *self._cursors.values()]:
            connection.interrupt()

    def _release(self) -> None:
        for cursor in self._cursors.values():
            cursor.close()
        if self._borrowed:
            for name in self._frames:
                self._borrowed.unregister(name)
            for name in self._scratch:
                with suppress(duckdb.TransactionException):  # the caller's rollback will drop it
                    self._borrowed.execute(self.dialect.sql("DROP TABLE IF EXISTS $name", name=name))


def embedded(engine: Engine) -> Embedded:
    """The engine of this process, which reads the files and finishes the counting for any other."""
    local = engine.partner or engine
    return local if isinstance(local, Embedded) else Embedded(engine.options, beside=engine)


def for_arrow(rows: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    names = map(Embedded.dialect.identifier, rows.columns)
    return rows.project(
        ", ".join(
            f"CAST({name} AS TEXT) AS {name}" if NOT_FOR_ARROW.search(str(type_)) else name
            for name, type_ in zip(names, rows.types, strict=True)
        )
    )
