"""What every engine does, and the one path by which every statement runs."""

import logging
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

from rudsql.engines.budget import Budget
from rudsql.engines.capabilities import Capabilities
from rudsql.engines.dialect import Dialect, subquery
from rudsql.errors import EngineError, LimitReached, RudsqlError
from rudsql.model.columns import Column, Relation, Sql, twin
from rudsql.model.options import Options, Progress, Stats

if TYPE_CHECKING:
    import pyarrow as pa

Row = tuple[Any, ...]
T = TypeVar("T")
log = logging.getLogger("rudsql")
BATCH_ROWS = 8192
MEANT_TYPE = b"rudsql:type"  # in an Arrow field's metadata: the DuckDB type that its values are cast back to
_CANCEL_AGAIN_SECONDS = 0.05


class Kept(NamedTuple):
    sql: Sql
    rows: int | None  # known of a scratch table


class Engine(ABC):
    """Statements run on worker threads, so that Ctrl-C and `timeout` can cancel them at once."""

    dialect: Dialect
    capabilities = Capabilities()

    def __init__(self, options: Options, workers: int = 1, beside: "Engine | None" = None) -> None:
        """An engine that works `beside` another shares its clock and its count of statements."""
        self.options, self.workers, self.budget = options, workers, Budget()
        self._stats: Stats = beside._stats if beside else Stats()
        self._started: float = beside._started if beside else time.monotonic()
        self.partner: Engine | None = None  # the embedded engine beside this one, once it is needed
        self._scanned, self._reserved = "", 0.0
        self._cleanup = ExitStack()
        if beside:
            beside.partner = beside._cleanup.enter_context(self)
        self._pool = ThreadPoolExecutor(workers, thread_name_prefix="rudsql")
        self._running: set[Future[Any]] = set()

    @abstractmethod
    def describe(self, relation: Sql) -> list[Column]:
        """The columns of a table or subquery."""

    @abstractmethod
    def _fetch_rows(self, statement: Sql) -> list[Row]: ...

    @abstractmethod
    def _batches(self, statement: Sql) -> Iterator["pa.Table"]:
        """A result in one or more parts, with every value exact. Their types may differ."""

    @abstractmethod
    def _cancel(self) -> None:
        """Stops the running statements. Called from another thread than theirs."""

    def _explain(self, error: Exception) -> str:
        """A driver's error as a line for the user."""
        return str(error).strip().partition("\n")[0]

    def _share_cores(self, *, one_each: bool) -> None:  # noqa: B027
        """Gives each of the next statements one core, or all."""

    def start(self) -> None:  # noqa: B027
        """Whatever must run before the first query, such as the start of a snapshot."""

    def source(self) -> Relation:
        """The rows that the `table` or `query` option names."""
        if query := self.options.query:
            select = self.dialect.render(self.dialect.parse_query(query, "--query"))
            return self.pinned(self.relation(subquery(select)))
        if table := self.options.table:
            return self.named(table)
        raise RudsqlError("Say which rows to use, with --table NAME or --query SQL.")

    def tables(self) -> list[str]:
        """Their names in SQL, where the database is small enough to take whole."""
        return []

    def named(self, table: str) -> Relation:
        return replace(self.relation(self.dialect.render(self.dialect.parse_table(table))), name=table)

    def own_frame(self, frame: object) -> Relation | None:
        """A frame that lives in this engine, as a relation."""
        return None

    def relation(self, sql: Sql, standalone: Sql | None = None) -> Relation:
        found = {column.name: column for column in self.describe(sql)}
        twins = {*map(twin, found)}
        columns = {
            name: column._replace(has_twin=twin(name) in found)
            for name, column in found.items()
            if name not in twins
        }
        return Relation(sql, standalone or sql, columns)

    def pinned(self, relation: Relation) -> Relation:
        """The rows of a relation that is costly or may vary, kept for the run."""
        select = self.dialect.sql("SELECT * FROM $rows AS picked", rows=relation.sql)
        return replace(relation, sql=self.keep("source", select).sql)

    def keep(self, purpose: str, select: Sql, *, is_large: bool = False) -> Kept:
        """A scratch table, which lasts until `drop` or the end of the run. Without that right, a subquery."""
        return self.keep_each(purpose, [select], is_large=is_large)[0]

    def keep_each(self, purpose: str, selects: Iterable[Sql], *, is_large: bool = False) -> list[Kept]:
        return [Kept(subquery(select), None) for select in selects]

    def keep_small(self, select: Sql) -> Kept:
        """For an engine with no scratch tables, and a result within its `small_scratch_rows`."""
        return Kept(subquery(select), None)

    def drop(self, *tables: Sql) -> None:  # noqa: B027
        """Frees what `keep` made."""

    def count_in_arrays(self, bits: int) -> None:  # noqa: B027
        """Has GROUP BY use an array for keys of up to so many bits, within `capabilities.array_bits`."""

    def rows(self, statement: Sql) -> list[Row]:
        """The statement must not end in a LIMIT, as a warehouse adds its own."""
        return self.run(statement, self._fetch_rows)

    def row(self, statement: Sql) -> Row:
        return self.rows(statement)[0]

    def values(self, statement: Sql) -> list[Row]:
        """Like `rows`, where the first column holds values of the user's, of any type."""
        return self.rows(statement)

    def cells(self, statement: Sql) -> list["pa.Table"]:
        """Many rows of codes and aggregates, in parts. They must fit the budget."""
        batches = self.run(statement, lambda statement: list(self._cell_batches(statement)))
        self.budget.spent += sum(map(len, batches))
        return batches

    def _cell_batches(self, statement: Sql) -> Iterator["pa.Table"]:
        """For an adapter that has a faster way to fetch numbers."""
        return self._batches(statement)

    def stream(self, statement: Sql, keep: Callable[["pa.Table"], None]) -> None:
        """Passes on rows that the user asked for, part by part. They do not count against the budget."""
        self.run(statement, lambda statement: deque(map(keep, self._batches(statement)), maxlen=0))

    def each(self, statements: Iterable[Sql], *, are_alike: bool = False) -> Iterator[list[Row]]:
        """The rows of each statement in turn, while later ones are written and run.

        Where they `are_alike` in cost and there are enough, each gets one core.
        """
        waiting: deque[Future[list[Row]]] = deque()
        later, enough = iter(statements), 2 * self.workers if are_alike else 0
        first = list(islice(later, enough))
        for statement in chain(first, later):
            waiting.append(self._submit(statement, self._fetch_rows, one_core=len(first) == enough > 0))
            if len(waiting) > 4 * self.workers:
                yield self._result(waiting.popleft())
        while waiting:
            yield self._result(waiting.popleft())

    def run(self, statement: Sql, action: Callable[[Sql], T], *, scans: bool = True) -> T:
        """Runs `action(statement)` like any statement: logged, cancellable, and with errors wrapped."""
        return self._result(self._submit(statement, action, scans=scans))

    def report(self, stage: str, done: int = 0, total: int | None = None) -> None:
        if self.options.progress:
            self.options.progress(Progress(stage, done, total))

    def reserve(self, seconds: float) -> None:
        """Brings `timeout` forward, so that there is time to hand over what was found."""
        for engine in filter(None, (self, self.partner)):
            engine._reserved = seconds

    def check_time(self) -> None:
        """For long work between two statements."""
        if self._seconds_left() == 0:
            raise self._timed_out()

    def count_scans_of(self, source: Sql) -> None:
        self._scanned = source

    def stats(self, candidates: int = 0) -> Stats:
        seconds = round(time.monotonic() - self._started, 3)
        return replace(self._stats, candidates=candidates, rows_fetched=self.budget.spent, seconds=seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Drops scratch tables, and closes what this engine opened."""
        with self._cleanup:
            self._stop()
            self._pool.shutdown()

    def _submit(
        self, statement: Sql, action: Callable[[Sql], T], *, scans: bool = True, one_core: bool = False
    ) -> Future[T]:
        self.check_time()
        self._share_cores(one_each=one_core)
        self._stats.queries += 1
        self._stats.source_scans += statement.count(self._scanned) if self._scanned and scans else 0
        future = self._pool.submit(self._timed, statement, action)
        self._running.add(future)
        return future

    def _timed(self, statement: Sql, action: Callable[[Sql], T]) -> T:
        started = time.monotonic()
        try:
            return action(statement)
        finally:
            log.debug("%s;\n-- %.3f s\n", statement, time.monotonic() - started)

    def _result(self, future: Future[T]) -> T:
        try:
            error = future.exception(self._seconds_left())
        except TimeoutError:
            self._stop()
            raise self._timed_out() from None
        self._running.discard(future)
        if isinstance(error, Exception) and not isinstance(error, RudsqlError):
            raise EngineError(self._explain(error)) from error
        return future.result()

    def _stop(self) -> None:
        running = {future for future in self._running if not future.cancel() and not future.done()}
        while running:  # a cancel that comes just before its statement starts is lost
            self._cancel()
            running = wait(running, _CANCEL_AGAIN_SECONDS).not_done
        self._running.clear()

    def _seconds_left(self) -> float | None:
        timeout = self.options.timeout
        return (
            None if timeout is None else max(0.0, self._started + timeout - self._reserved - time.monotonic())
        )

    def _timed_out(self) -> LimitReached:
        return LimitReached(f"Stopped at --timeout {self.options.timeout:g} s.")
