"""What engines outside this process share: they only read, and little comes back from them."""

import re
from abc import abstractmethod
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from sqlglot import exp

from rudsql.engines.base import Engine, Row
from rudsql.engines.embedded import Embedded
from rudsql.engines.inline import inlined
from rudsql.errors import LimitReached, RudsqlError
from rudsql.model.columns import Column, Relation, Sql
from rudsql.model.options import Options

if TYPE_CHECKING:
    import pyarrow as pa

MAX_FETCH = 1_000_000
TAG = "/* rudsql */"
_LIMIT = re.compile(r"\sLIMIT (\d+)$")


class Warehouse(Engine):
    """An adapter says how to describe, fetch and cancel, and leaves what it must undo on `_cleanup`."""

    statement_cells = 1_000_000  # as many could be regrouped in the time that a statement takes to start
    most_cuboids = 1000  # in one statement

    def __init__(self, options: Options, workers: int = 1) -> None:
        super().__init__(options, workers)
        self.max_fetch = options.get("max_fetch") or MAX_FETCH
        self._cleanup = ExitStack()
        self._aggregates = 0  # rows fetched under the cap

    @abstractmethod
    def _types(self, statement: Sql) -> list[tuple[str, str]]:
        """The name and the type of each column of a result."""

    @abstractmethod
    def _rows(self, statement: Sql) -> list[Row]: ...

    @abstractmethod
    def _table(self, statement: Sql) -> "pa.Table": ...

    def start(self) -> None:
        """Whatever must run before the first query, such as the start of a snapshot."""

    def describe(self, relation: Sql) -> list[Column]:
        statement = self.dialect.sql("SELECT * FROM $rows AS described LIMIT 0", rows=relation)
        types = self.run(statement, lambda statement: tuple(self._types(self._as_sent(statement))))
        if len(dict(types)) < len(types):
            raise RudsqlError("Two columns of --query have the same name. Give one an alias.")
        return [Column(name, self.dialect.kind(type_), type_) for name, type_ in types]

    def local(self, table: object, *, arx: bool = False) -> Relation:
        with Embedded(self.options) as reader:
            reader.file_columns = self.file_columns
            return inlined(reader, reader.local(table, arx=arx), self.dialect)

    def pinned(self, relation: Relation) -> Relation:
        if self.rows_may_vary():
            raise RudsqlError(
                "RANDOM(), a sample or a LIMIT with no ORDER BY picks other rows on each scan.\n"
                "Pick them by a key instead, such as --where 'id % 100 = 0', or save them as a table."
            )
        return relation

    def rows_may_vary(self) -> bool:
        """Whether two scans of `query` and `where` may see different rows of a table that stays still."""
        parsers = {"query": self.dialect.parse_query, "where": self.dialect.parse_expression}
        return any(
            isinstance(node, exp.Rand)
            or (isinstance(node, exp.TableSample) and not node.args.get("seed"))
            or (isinstance(node, exp.Query) and node.args.get("limit") and not node.args.get("order"))
            for name, parse in parsers.items()
            if (text := self.options.get(name))
            for node in parse(str(text), f"--{name}").walk()
        )

    def _fetch_rows(self, statement: Sql) -> list[Row]:
        """The cap goes into the statement, so the server never sends more than one row past it."""
        most = max(self.max_fetch - self._aggregates, 0) + 1
        if own := _LIMIT.search(statement):
            statement, most = Sql(statement[: own.start()]), min(most, int(own[1]))
        rows = self._rows(self._as_sent(Sql(f"{statement}\nLIMIT {most}")))
        self._aggregates += len(rows)
        if self._aggregates > self.max_fetch:
            raise LimitReached(f"Stopped at --max-fetch {self.max_fetch:,} rows.")
        return rows

    def _fetch_arrow(self, statement: Sql) -> "pa.Table":
        return self._table(self._as_sent(statement))

    def _as_sent(self, statement: Sql) -> Sql:
        return Sql(f"{TAG} {self.dialect.finished(statement)}")

    def _release(self) -> None:
        with suppress(Exception):  # a server that has gone has nothing left to undo
            self._cleanup.close()


def arrow_table(names: list[str], rows: list[Row]) -> "pa.Table":
    """Rows of Python values as Arrow. A column that Arrow has no type for becomes text."""
    import pyarrow as pa

    def array(values: list[object]) -> "pa.Array":
        try:
            return pa.array(values)
        except (pa.ArrowException, OverflowError, TypeError):
            return pa.array([None if value is None else str(value) for value in values])

    return pa.table([array([row[number] for row in rows]) for number in range(len(names))], names)
