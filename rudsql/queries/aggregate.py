"""A target's raw values as a number to count on, and the aggregate table of a roll-up."""

from collections.abc import Sequence
from math import floor, log10
from typing import NamedTuple

from rudsql.engines.dialect import aliased, numbered, qualified, subquery
from rudsql.errors import RudsqlError
from rudsql.model.columns import FLOATS, NUMBERS, Column, Sql, twin
from rudsql.model.levels import Level, with_nesting
from rudsql.model.rollups import LookedUp, Stored
from rudsql.queries.naming import WHOLE, column_name, distinct_names, in_lines
from rudsql.queries.summaries import Summary
from rudsql.queries.table import Table

_LARGEST = 1e70  # the square of a sum of squares of such values still fits a DOUBLE
_OF_NUMBER = {"count": "COUNT($x)", "avg": "AVG(CAST($x AS DOUBLE))", "min": "MIN($x)", "max": "MAX($x)"}
# A tie goes to the smaller value. ClickHouse's FIRST_VALUE would pass over NULL.
_COMMONEST = (
    "NTH_VALUE($x, 1) OVER (PARTITION BY $group ORDER BY $times DESC, $x NULLS LAST ROWS UNBOUNDED PRECEDING)"
)


class Number(NamedTuple):
    centred: Sql  # near its mean, so that sums of squares lose few digits
    not_finite: int  # values that it leaves out


class _Shown(NamedTuple):
    name: str
    value: Sql
    origin: Column | None = None  # the column of the source whose values it holds


def numeric_column(target: Level) -> Column | None:
    """The column that holds a target's raw values, if they are numbers."""
    column = target.rollup.column
    return column if column.kind in NUMBERS and not isinstance(target.rollup, LookedUp) else None


def number(table: Table, column: Column) -> Number:
    dialect, x = table.dialect, _if_finite(table, column, table.double(column))
    figures = [dialect.sql(f"{name}($x)", x=x) for name in ("AVG", "MIN", "MAX", "COUNT")]
    mean, lowest, highest, finite, known = table.totals([*figures, Sql(f"COUNT({table.raw(column)})")])
    if finite and (largest := max(highest, -lowest)) > _LARGEST:
        raise RudsqlError(f"{column.name!r} reaches {largest:g}, too large to square. Scale it with --query.")
    # A round centre is the same in every run, and keeps sums of whole numbers exact.
    centre = dialect.literal(round(mean, max(0, -floor(log10(highest - lowest or 1)))) if finite else 0.0)
    return Number(dialect.sql("($x - CAST($centre AS DOUBLE))", x=x, centre=centre), known - finite)


class AggregateTable:
    """A row for each group: its size, each target's figures or commonest value, and the summaries."""

    def __init__(
        self, table: Table, lhs: Sequence[Level], targets: Sequence[Level], summaries: Sequence[Summary]
    ) -> None:
        self._table, self._dialect, levels = table, table.dialect, with_nesting(lhs)
        self._source = table.source([*levels, *targets])
        # An empty left side groups by a constant column.
        self._keys = numbered("level", len(levels)) or [WHOLE]
        self._of_row = aliased([*map(table.value, levels)] or [Sql("0")], self._keys)
        self._values: dict[Sql, Sql] = {}  # the name of each further value of a row
        self._counts: list[Sql] = []  # windows that tell how many rows of its group share a row's value
        self._commonest: dict[Sql, Sql] = {}  # windows over those, by name
        shown = [
            *map(self._level, levels, self._keys),
            _Shown("row_count", Sql("COUNT(*)")),
            *(each for target in targets for each in self._target(target)),
        ]
        aliases = [None] * len(shown) + [each.alias for each in summaries]
        shown += map(self._summary, summaries)
        made_up = [each.name for each, alias in zip(shown, aliases, strict=True) if not alias]
        names = iter(distinct_names(made_up, taken=filter(None, aliases)))
        self._shown = {alias or next(names): each for each, alias in zip(shown, aliases, strict=True)}

    def select(self) -> Sql:
        dialect, names = self._dialect, map(self._dialect.identifier, self._shown)
        items = [*self._of_row, *aliased(self._values, self._values.values())]
        rows = _subquery(items, self._source, depth=3 if self._counts else 1)
        if self._counts:
            rows = _subquery([Sql("*"), *self._counts], Sql(f"{rows} AS valued"), depth=2)
            commonest = aliased(self._commonest.values(), self._commonest)
            rows = _subquery([Sql("*"), *commonest], Sql(f"{rows} AS counted"), depth=1)
        return dialect.sql(
            "queries/aggregate.sql",
            rows=rows,
            shown=in_lines(aliased((each.value for each in self._shown.values()), names)),
            left=qualified("leveled", self._keys),
            grouped=qualified("leveled", [*self._keys, *self._commonest]),
        )

    def with_twins(self) -> Sql:
        """`select`, with a twin for each of its columns that holds values of a text file."""
        dialect, names = self._dialect, list(self._shown)
        twins = {
            dialect.identifier(twin(name)): self._table.as_written(
                each.origin, Sql(f"rolled.{dialect.identifier(name)}")
            )
            for name, each in self._shown.items()
            if each.origin and each.origin.has_twin
        }
        if not twins:
            return self.select()
        return dialect.sql(
            "SELECT $shown FROM (SELECT *, ROW_NUMBER() OVER () AS $place FROM ($select)) AS rolled "
            "ORDER BY rolled.$place",
            shown=[*qualified("rolled", map(dialect.identifier, names)), *aliased(twins.values(), twins)],
            place=dialect.identifier(*distinct_names(["place"], taken=names)),
            select=self.select(),
        )

    def _level(self, level: Level, name: Sql) -> _Shown:
        origin = level.rollup.column if isinstance(level.rollup, Stored) else None
        return _Shown(column_name(level), self._table.restored(level, _leveled(name)), origin)

    def _target(self, target: Level) -> list[_Shown]:
        table, dialect = self._table, self._dialect
        if column := numeric_column(target):
            x = _leveled(self._named(_if_finite(table, column, table.raw(column))))
            origins = {"min": column, "max": column}
            return [
                _Shown(f"{column.name}_{name}", dialect.sql(shape, x=x), origins.get(name))
                for name, shape in _OF_NUMBER.items()
            ]
        x, group = self._named(table.value(target)), dialect.window_keys(self._keys)
        times, commonest = (Sql(f"{prefix}{len(self._counts)}") for prefix in ("times", "commonest"))
        cell = [*group, *dialect.window_keys([x])]
        self._counts += aliased([dialect.sql("COUNT(*) OVER (PARTITION BY $cell)", cell=cell)], [times])
        self._commonest[commonest] = dialect.sql(_COMMONEST, x=x, group=group, times=times)
        count = _Shown(f"{column_name(target)}_count", Sql(f"MAX({_leveled(times)})"))
        return [self._level(target, commonest), count]

    def _summary(self, summary: Summary) -> _Shown:
        tree = summary.reading(lambda column: _leveled(self._named(self._table.raw(column))))
        return _Shown(summary.name, self._dialect.render(tree), summary.origin)

    def _named(self, value: Sql) -> Sql:
        return self._values.setdefault(value, Sql(f"value{len(self._values)}"))


def check_summary(table: Table, summary: Summary) -> None:
    """Has the engine judge it before the search, and not only whoever runs the printed query."""
    select = subquery(AggregateTable(table, [], [], [summary]).select())
    try:
        table.engine.describe(select)
    except RudsqlError as error:
        raise type(error)(f"--measure {summary.text!r} cannot be worked out for a group.\n{error}") from error


def _subquery(items: Sequence[Sql], source: Sql, depth: int) -> Sql:
    line = "\n" + "  " * (depth - 1)
    return Sql(f"({line}  SELECT{line}    {in_lines(items, depth + 1)}{line}  FROM {source}{line})")


def _leveled(name: Sql) -> Sql:
    return Sql(f"leveled.{name}")


def _if_finite(table: Table, column: Column, value: Sql) -> Sql:
    if column.kind not in FLOATS:
        return value
    finite = table.dialect.spell("finite", x=table.double(column))
    return table.dialect.sql("CASE WHEN $finite THEN $value END", finite=finite, value=value)
