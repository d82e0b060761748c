"""The rows that a job works on, and their levels as SQL."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import assert_never

from sqlglot import exp

from rudsql.engines.base import Engine, Row
from rudsql.engines.dialect import Dialect, aliased, left_join, numbered, subquery
from rudsql.errors import RudsqlError
from rudsql.model.columns import FLOATS, Column, Kind, Relation, Sql, twin
from rudsql.model.levels import Level
from rudsql.model.rollups import Bin, Calendar, Defined, LookedUp, Lookup, Prefix, Rollup, Sign, Stored

ALIAS = "src"
_PREVIEWED_ROWS = 50_000
_BIGINT_DIGITS = 18
_TIME_PARTS = ("year", "hour_of_day", "weekday", "month_of_year")


@dataclass(frozen=True)
class Table:
    """`value(level)` may stand in any SELECT whose FROM clause is `source(levels)`."""

    engine: Engine
    dialect: Dialect
    relation: Relation
    time_zone: str = "UTC"
    standalone: bool = False  # for SQL that is printed: it needs none of this run's scratch tables
    whole: "Table | None" = None  # if this is only its first rows
    weight: Sql | None = None  # how many rows each one stands for, if they are cells

    @property
    def columns(self) -> dict[str, Column]:
        return self.relation.columns

    def head(self, most: int) -> "Table":
        shape = "(SELECT * FROM $rows AS head LIMIT $most)"
        return self.over(
            replace(self.relation, sql=self.dialect.sql(shape, rows=self.relation.sql, most=most))
        )

    def previewed(self) -> "Table":
        """Its first rows, to choose levels on in a dry run."""
        head = self.head(_PREVIEWED_ROWS)
        self.engine.count_scans_of(head.source())
        return replace(head, whole=self)

    def totals(self, aggregates: Sequence[Sql], levels: Iterable[Level] = ()) -> Row:
        """Aggregates over all rows, which may read `levels`."""
        shape = "SELECT $aggregates FROM $source"
        return self.engine.row(self.dialect.sql(shape, aggregates=aggregates, source=self.source(levels)))

    def count(self) -> int:
        return int(self.totals([Sql("COUNT(*)")])[0])

    def kinds(self, levels: Sequence[Level]) -> dict[Level, Kind]:
        described = self.engine.describe(self.select(levels))
        return {level: column.kind for level, column in zip(levels, described, strict=False)}

    def _example(self, column: Column, levels: Sequence[Level]) -> Sql:
        """One value of a column in each group of some levels, to work those levels out on again."""
        raw, rollups = self.raw(column), [level.rollup for level in levels]
        is_plain = column.kind in (Kind.TEXT, *FLOATS) and not any(
            isinstance(each, Defined) for each in rollups
        )
        if Stored(column) in rollups and (is_plain or self.column(column) == raw):
            return self.column(column)
        return self.dialect.any_value(raw, column)

    def values(
        self,
        keys: Sequence[Level],
        rows: Sql,
        name: Sql,
        levels: Sequence[Level] = (),
        finer: Sql | None = None,
    ) -> Sql:
        """A row for each value of `keys`, with its `rows` as `name`. It has what they and `levels` read."""
        levels = levels or keys
        columns = list(dict.fromkeys(level.rollup.column for level in levels))
        examples = [self._example(column, levels) for column in columns]
        return self.dialect.sql(
            "codebook/values.sql",
            examples=aliased(examples, [self.dialect.identifier(column.name) for column in columns]),
            rows=rows,
            weight=name,
            source=self.source(keys, finer),
            keys=list(map(self.value, keys)),
        )

    def where(self, condition: Sql) -> "Table":
        if self.relation.flaws:
            tree = self.dialect.parse_expression(condition, "--where")
            self.relation.check(column.name for column in tree.find_all(exp.Column))
        sql, standalone = (
            self.dialect.sql(
                "(SELECT * FROM $rows AS whole WHERE $condition)", rows=rows, condition=condition
            )
            for rows in (self.relation.sql, self.relation.standalone)
        )
        return self.over(Relation(sql, standalone, self.columns))

    def over(self, relation: Relation) -> "Table":
        return replace(self, relation=relation)

    def source(self, levels: Iterable[Level] = (), rows: Sql | None = None) -> Sql:
        """The FROM clause that `levels` need. `rows` stands in for the source, with its column names."""
        clause = Sql(f"{rows or self._sql_of(self.relation)} AS {ALIAS}")
        looked_up = [level.rollup for level in levels if isinstance(level.rollup, LookedUp)]
        for column, lookup in dict.fromkeys((rollup.column, rollup.lookup) for rollup in looked_up):
            alias, key = self._lookup_alias(column), self.column(column)
            if lookup.by_text and column.kind is not Kind.TEXT:
                key = self.dialect.spell("text", x=self.dialect.as_text(key, column))
            matches = self.dialect.sql("$key = $other", key=key, other=self.column(lookup.key, alias))
            read = [lookup.key, *(rollup.value for rollup in looked_up if rollup.lookup == lookup)]
            clause = left_join(clause, self.lookup_rows(lookup, read), alias, matches)
        return clause

    def lookup_rows(self, lookup: Lookup, columns: Iterable[Column]) -> Sql:
        """A lookup, with `columns` at least."""
        relation, spoken = lookup.relation, self.engine.dialect
        if self.dialect.name != spoken.name:
            return self.dialect.render(spoken.parse_table(relation.name))
        return relation.only(columns) if relation.sql == relation.standalone else self._sql_of(relation)

    def select(self, levels: Sequence[Level], more: Sequence[Sql] = (), rows: Sql | None = None) -> Sql:
        """A subquery with `levels` as level0, level1, ..., and then the items of `more`."""
        items = [*aliased(map(self.value, levels), numbered("level", len(levels))), *more]
        shape = "SELECT $items FROM $source"
        return subquery(
            self.dialect.sql(shape, items=items or [Sql("1 AS one")], source=self.source(levels, rows))
        )

    def column(self, column: Column, alias: str = ALIAS) -> Sql:
        """A column, such that `=` compares it exactly."""
        name = self.raw(column, alias)
        if column.holds_intervals:
            return self.dialect.spell("interval", x=name)
        spelling = "text" if column.kind is Kind.TEXT else "float" if column.kind in FLOATS else None
        return self.dialect.spell(spelling, x=name) if spelling else name

    def restored(self, level: Level, value: Sql) -> Sql:
        """What `value(level)` gave, in the type that its column has."""
        column = level.rollup.column
        if isinstance(level.rollup, Stored) and column.holds_intervals:
            return Sql(f"CAST({value} AS {column.type})")
        read = level.rollup.value if isinstance(level.rollup, LookedUp) else column
        if read.kind is Kind.TEXT and isinstance(level.rollup, Stored | Prefix | LookedUp):
            return self.dialect.spell("restored_text", x=value)
        return value

    def raw(self, column: Column, alias: str = ALIAS) -> Sql:
        column.check()
        return self._named(column.name, alias)

    def carried(self) -> dict[str, Sql]:
        """By name, the columns of a row that is handed back, and then their twins."""
        for column in self.columns.values():
            if column.flaw and column.flaw.alters_values:
                column.check()
        twins = [twin(name) for name, column in self.columns.items() if column.has_twin]
        return {name: self._named(name) for name in [*self.columns, *twins]}

    def as_written(self, column: Column, value: Sql) -> Sql:
        """How the file writes a value of a column that has a twin."""
        return self.dialect.sql(
            "(SELECT MIN($text) FROM $source WHERE $own = $value)",
            text=self._named(twin(column.name)),
            source=self.source(),
            own=self.raw(column),
            value=value,
        )

    def value(self, level: Level | Rollup) -> Sql:
        rollup = level.rollup if isinstance(level, Level) else level
        match rollup:
            case Stored(column):
                return self.column(column)
            case Calendar(column, unit) if unit in ("3h", "6h"):
                return subquery(self.dialect.spell("hours", x=self.local_time(column), length=int(unit[0])))
            case Calendar(column, unit) if unit in _TIME_PARTS:
                time = self.local_time(column)
                return self.dialect.spell("time_part", x=time, part=self.dialect.spell(unit, x=time))
            case Calendar(column, unit):
                return self.dialect.spell(unit, x=self.local_time(column))
            case Bin(column, width):
                return self._bin(column, width)
            case Sign(column):
                return self._unless_infinite(column, self.dialect.spell("sign", x=self.column(column)))
            case Prefix(column, length):
                return self.dialect.spell("prefix", x=self.column(column), length=length)
            case Defined(column, sql):
                return _defined(column, sql, self.engine.dialect, self.dialect)
            case LookedUp(column, _, value):
                return self.column(value, self._lookup_alias(column))
        assert_never(rollup)

    def local_time(self, column: Column) -> Sql:
        """A date or time as the clock in `time_zone` shows it."""
        if column.kind is Kind.TIMESTAMP:
            return self.raw(column)
        spelling = f"{column.kind.name.lower()}_as_time"
        return self.dialect.spell(spelling, x=self.raw(column), zone=self.dialect.zone(self.time_zone))

    def double(self, column: Column) -> Sql:
        """A number as a DOUBLE that reads the same."""
        if column.kind is Kind.SINGLE:
            return self.dialect.spell("single_as_double", x=self.raw(column))
        return (
            self.raw(column)
            if column.kind is Kind.DOUBLE
            else self.dialect.sql("CAST($x AS DOUBLE)", x=self.raw(column))
        )

    def _bin(self, column: Column, width: Decimal) -> Sql:
        dialect = self.dialect
        units, per_one = Fraction(width).as_integer_ratio()
        if column.kind in FLOATS:
            # floor(0.3 / 0.1) is 2. So find the nearest edge, and compare with that as a float.
            x = self.double(column)
            scaled = dialect.sql("$x / $width + 0.5", x=x, width=dialect.literal(width))
            nearest = dialect.spell("float_floor", x=scaled)
            edge = "$nearest * $units" + (" / $per_one" if per_one > 1 else "")
            shape = f"$nearest - CASE WHEN $x < {edge} THEN 1 ELSE 0 END"
            return self._unless_infinite(
                column, dialect.sql(shape, nearest=nearest, x=x, units=units, per_one=per_one)
            )
        x = self.column(column)
        if per_one > 1:
            x = subquery(dialect.spell("scaled", x=x, y=per_one))
        division = "floor_division"
        if column.kind is Kind.DECIMAL and _digits(column) + len(str(per_one)) - 1 < _BIGINT_DIGITS:
            x = dialect.spell("small_whole_part", x=x)
        elif per_one > 1 or column.kind is Kind.DECIMAL:
            x, division = dialect.spell("whole_part", x=x), "wide_floor_division"
        return x if units == 1 else subquery(dialect.spell(division, x=x, y=units))

    def _unless_infinite(self, column: Column, value: Sql) -> Sql:
        """NaN and each infinity stay as they are."""
        if column.kind not in FLOATS:
            return value
        x = self.double(column)
        shape = "CASE WHEN $finite THEN $value ELSE $x END"
        return self.dialect.sql(shape, finite=self.dialect.spell("finite", x=x), value=value, x=x)

    def _named(self, name: str, alias: str = ALIAS) -> Sql:
        return Sql(f"{alias}.{self.dialect.identifier(name)}")

    def _lookup_alias(self, column: Column) -> str:
        return f"lookup{list(self.columns).index(column.name)}"

    def _sql_of(self, relation: Relation) -> Sql:
        return relation.standalone if self.standalone else relation.sql


@lru_cache(maxsize=4096)
def _defined(column: Column, sql: str, written_in: Dialect, dialect: Dialect) -> Sql:
    column.check()
    place = f"A defined level of {column.name!r}"
    tree = exp.paren(written_in.parse_expression(sql, place))
    for reference in list(tree.find_all(exp.Column)):
        if reference.name.casefold() != column.name.casefold():
            raise RudsqlError(f"{place} may read only that column, not {reference.name!r}.")
        reference.replace(exp.column(exp.to_identifier(column.name, quoted=True), ALIAS))
    return dialect.render(tree)


def _digits(column: Column) -> int:
    """The precision of a decimal, or the largest where its type does not say."""
    return int(found[1]) if (found := re.search(r"\((\d+),", column.type)) else 38
