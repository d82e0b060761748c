"""The statements that split a table along some rules, and join it again."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rudsql.engines.dialect import aliased, all_of, left_join, numbered
from rudsql.model.columns import Column, Relation, Sql
from rudsql.model.levels import Level, with_nesting
from rudsql.model.notation import unused_name
from rudsql.model.plans import Part
from rudsql.model.rollups import Stored
from rudsql.queries.naming import column_name, distinct_names, in_lines
from rudsql.queries.table import ALIAS, Table


class Dimension(NamedTuple):
    name: str
    lhs: Sequence[Level]
    moved: Sequence[Column]
    is_exact: bool

    @property
    def key(self) -> dict[str, Level]:
        """By the names of its columns."""
        levels = with_nesting(self.lhs)
        names = distinct_names(map(column_name, levels), taken=[column.name for column in self.moved])
        return dict(zip(names, levels, strict=True))


class Names(NamedTuple):
    facts: str
    exceptions: str
    view: str
    marked: str  # a view of the source that marks the exceptions, while the tables are made


class Select(NamedTuple):
    key: list[str]
    columns: list[str]
    sql: Sql


class Split:
    """A dimension comes after the one that holds its key. A row that breaks any of them is an exception."""

    def __init__(self, table: Table, dimensions: Sequence[Dimension], names: Names) -> None:
        self._table, self._dialect, self._dimensions, self._names = table, table.dialect, dimensions, names
        self._homes = {column: each for each in dimensions for column in each.moved}
        self._kept = {name: column for name, column in table.columns.items() if column not in self._homes}
        self._mark = self._added("exception")
        self.has_exceptions = not all(each.is_exact for each in dimensions)

    def marked(self) -> Sql:
        """The source, with more columns."""
        table, dialect = self._table, self._dialect
        inexact, added, places = [each for each in self._dimensions if not each.is_exact], [], []
        for number, dimension in enumerate(inexact):
            keys = [*map(table.value, dimension.key.values())]
            cell = [*keys, *map(table.column, dimension.moved)]
            values = cell if keys else [*(keys := [Sql("0")]), *cell]
            *names, size = (self._added(f"{number}_{each}") for each in range(len(values) + 1))
            rows = dialect.sql("COUNT(*) OVER (PARTITION BY $cell)", cell=dialect.window_keys(cell))
            added += aliased([*values, rows], [*names, size])
            places.append(
                dialect.sql(
                    "DENSE_RANK() OVER (PARTITION BY $key ORDER BY $size DESC, $values) = 1",
                    key=dialect.window_keys(names[: len(keys)]),
                    size=size,
                    values=names[len(keys) :],
                )
            )
        return dialect.sql(
            "queries/usual_rows.sql",
            places=Sql("\n  AND ".join(places)),
            is_exception=self._mark,
            sizes=in_lines(added, depth=2),
            source=table.source(level for each in inexact for level in each.key.values()),
        )

    def tables(self, marked: Sql) -> dict[str, Select]:
        """The facts, the dimensions, and any exceptions, which need the rows of `marked`."""
        usual = self._marked_as(marked, 0) if self.has_exceptions else self._table
        kept = {name: usual.raw(column) for name, column in self._kept.items()}
        tables = {self._names.facts: self._select("queries/split_rows.sql", kept, usual.source())}
        for each in self._dimensions:
            levels = each.key | {column.name: Level.own(column) for column in each.moved}
            values = {name: usual.restored(level, usual.value(level)) for name, level in levels.items()}
            select = self._select("queries/split_rule.sql", values, usual.source(levels.values()))
            tables[each.name] = select._replace(key=list(each.key))
        if self.has_exceptions:
            odd = self._marked_as(marked, 1)
            tables[self._names.exceptions] = self._select("queries/split_rows.sql", self._whole, odd.source())
        return tables

    def parts(self, sizes: Sequence[int]) -> list[Part]:
        """The statements for the tables and then the view, which have so many rows."""
        tables = self.tables(self._dialect.identifier(self._names.marked))
        selects = [*(("TABLE", *each) for each in tables.items()), ("VIEW", self._names.view, self._view())]
        return [
            Part(name, select.columns, rows, self._created(kind, name, select.sql), select.key)
            for (kind, name, select), rows in zip(selects, sizes, strict=True)
        ]

    def around(self) -> tuple[str, str] | None:
        """What must run before those statements, and after."""
        if not self.has_exceptions:
            return None
        name = self._names.marked
        return self._created("VIEW", name, self.marked()), f"DROP VIEW {self._dialect.identifier(name)}"

    def _created(self, kind: str, name: str, select: Sql) -> str:
        return str(
            self._dialect.finished(Sql(f"CREATE {kind} {self._dialect.identifier(name)} AS\n{select}"))
        )

    def _view(self) -> Select:
        """Each row of the facts meets one row of each dimension."""
        table, dialect, name = self._table, self._dialect, self._dialect.identifier
        facts = table.over(Relation(name(self._names.facts), name(self._names.facts), self._kept))
        aliases = numbered("classes", len(self._dimensions)) if self._dimensions[1:] else [Sql("classes")]
        of_dimension = dict(zip((each.name for each in self._dimensions), aliases, strict=False))
        homes = {column: of_dimension[each.name] for column, each in self._homes.items()}

        def value(level: Level, alias: str) -> Sql:
            return (
                table.column(level.rollup.column, alias)
                if isinstance(level.rollup, Stored)
                else table.value(level)
            )

        joined = facts.source(level for each in self._dimensions for level in each.key.values())
        for each in self._dimensions:
            alias, key = of_dimension[each.name], each.key
            matches = (
                dialect.spell(
                    "same",
                    x=value(level, homes.get(level.rollup.column, ALIAS)),
                    y=self._key(level, alias, own),
                )
                for own, level in key.items()
            )
            joined = left_join(joined, name(each.name), alias, all_of(matches))
        values = {own: table.raw(column, homes.get(column, ALIAS)) for own, column in table.columns.items()}
        select = self._select("queries/split_rows.sql", values, joined)
        if not self.has_exceptions:
            return select
        rest = dialect.sql("SELECT * FROM $exceptions", exceptions=name(self._names.exceptions))
        return select._replace(sql=Sql(f"{select.sql}\nUNION ALL\n{rest}"))

    def _key(self, level: Level, alias: str, name: str) -> Sql:
        """A dimension's key, spelled as the level's value is."""
        if isinstance(level.rollup, Stored):
            return self._table.column(level.rollup.column._replace(name=name), alias)
        return Sql(f"{alias}.{self._dialect.identifier(name)}")

    @property
    def _whole(self) -> dict[str, Sql]:
        return {name: self._table.raw(column) for name, column in self._table.columns.items()}

    def _added(self, name: str) -> Sql:
        return self._dialect.identifier(unused_name(f"rudsql_{name}", self._table.columns))

    def _marked_as(self, marked: Sql, mark: int) -> Table:
        shape = "(SELECT * FROM $rows AS marked WHERE $mark = $wanted)"
        rows = self._dialect.sql(shape, rows=marked, mark=self._mark, wanted=mark)
        return self._table.over(Relation(rows, rows, self._table.columns))

    def _select(self, shape: str, values: Mapping[str, Sql], source: Sql) -> Select:
        columns = in_lines(aliased(values.values(), map(self._dialect.identifier, values)))
        return Select([], list(values), self._dialect.sql(shape, columns=columns, source=source))
