"""The one door to counts."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Generic, NamedTuple, TypeVar

from rudsql.cuboids import costs
from rudsql.cuboids.aggregates import WEIGHT, Aggregate
from rudsql.cuboids.coded import CodedTable
from rudsql.cuboids.cut import Cut
from rudsql.cuboids.layout import Words
from rudsql.cuboids.plan import Cuboid
from rudsql.cuboids.regrouping import Regrouping
from rudsql.cuboids.steps import Steps
from rudsql.engines.base import Row
from rudsql.model.bits import union
from rudsql.model.columns import Sql

Request = TypeVar("Request", bound=Hashable)


class Answer(NamedTuple):
    rows: list[Row]
    words: Words  # how the keys of cells are packed in them


class Question(ABC, Generic[Request]):
    """What to do with the cells of cuboids, in the engine: sum them, or keep some."""

    aggregates: Sequence[Aggregate] = (WEIGHT,)  # that each cell carries

    @abstractmethod
    def cuboid(self, request: Request) -> int:
        """The mask of the cuboid that a request is about."""

    @abstractmethod
    def select(self, steps: Steps, requests: Sequence[Request]) -> Sql:
        """From the cells of some requests, a step for each. Each row starts with the step's `$child`."""

    def statement(self, table: CodedTable, tree: Cuboid, requests: Sequence[Request]) -> Sql:
        """For requests about the leaves of one tree. Each row starts with its request's position."""
        return self.over(self.regrouping(table, tree), dict(enumerate(requests)))

    def regrouping(self, table: CodedTable, tree: Cuboid) -> Regrouping:
        return Regrouping(table, tree, self.aggregates)

    def over(
        self,
        regrouping: Regrouping,
        requests: Mapping[int, Request],
        select: Callable[[Steps, Sequence[Request]], Sql] | None = None,
    ) -> Sql:
        return regrouping.statement(
            {number: self.cuboid(request) for number, request in requests.items()},
            lambda steps, numbers: (select or self.select)(steps, [requests[each] for each in numbers]),
        )


class Cube:
    """All cuboids of a table. It answers many requests with as few scans as it can."""

    def __init__(self, tables: Cut | CodedTable) -> None:
        self._tables, self.rows = tables, tables.rows
        self._planner = cache(CodedTable.planner)

    @property
    def table(self) -> CodedTable:
        """One that has all fields."""
        return self._tables if isinstance(self._tables, CodedTable) else self._tables.table

    def ask(
        self, question: Question[Request], requests: Iterable[Request]
    ) -> Iterator[tuple[Request, Answer]]:
        """Each request with its answer, as they are counted."""
        by_cuboid: dict[int, list[Request]] = {}
        for request in dict.fromkeys(requests):
            by_cuboid.setdefault(question.cuboid(request), []).append(request)
        if not by_cuboid:
            return
        tables, wanted = self._tables, list(by_cuboid)
        homes = {tables: wanted} if isinstance(tables, CodedTable) else tables.homes(wanted)
        total, done = sum(map(len, by_cuboid.values())), 0
        for table, masks in homes.items():
            for answers in self._counted(question, table, {mask: by_cuboid[mask] for mask in masks}):
                yield from answers
                done += len(answers)
                table.engine.report("Counting", done, total)

    def one_row_each(self, question: Question[Request], requests: Sequence[Request]) -> list[Row]:
        """In the order of the requests. It is empty for one that the question gives no row."""
        found = {request: rows[0] for request, (rows, _) in self.ask(question, requests) if rows}
        return [found.get(request, ()) for request in requests]

    def _trees(self, table: CodedTable, masks: list[int]) -> Iterable[Cuboid]:
        """Little work needs no plan."""
        prices = table.costs
        is_little = table.size * len(masks) <= min(prices.statement, costs.UNPLANNED_CELLS)
        if is_little and table.is_stored and 1 < len(masks) <= prices.most_cuboids:
            return [Cuboid(union(masks), table.size, [Cuboid(mask, table.size) for mask in masks])]
        return self._planner(table).plan(masks)

    def _counted(
        self, question: Question[Request], table: CodedTable, by_cuboid: dict[int, list[Request]]
    ) -> Iterator[list[tuple[Request, Answer]]]:
        """A statement for each tree of the plan. Later ones are written while the first run."""
        batches: deque[list[tuple[Request, Answer]]] = deque()

        def statements() -> Iterator[Sql]:
            for tree in self._trees(table, list(by_cuboid)):
                requests = [request for leaf in tree.leaves() for request in by_cuboid[leaf.mask]]
                words = Words(table.layout, tree.mask)
                batches.append([(request, Answer([], words)) for request in requests])
                yield question.statement(table, tree, requests)

        table.engine.count_in_arrays(
            costs.array_bits(table.engine.capabilities, table.size, len(question.aggregates))
        )
        for rows in table.engine.each(statements(), are_alike=True):
            batch = batches.popleft()
            for row in rows:
                batch[row[0]][1].rows.append(row[1:])
            yield batch
