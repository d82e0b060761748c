"""Writes SQL for one engine. It does no I/O, so it also serves engines that are not connected."""

import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cache
from string import Template
from typing import ClassVar, TypeAlias

import sqlglot
from sqlglot import exp

from rudsql.engines.templates import SORTED, template
from rudsql.errors import RudsqlError
from rudsql.model.columns import ENDLESS, Column, Kind, Sql

_UNIONS_IN_A_ROW = 64

Hole: TypeAlias = "Sql | exp.Expr | int | Sequence[Hole]"

# What engines spell differently. A dialect's `native` entry replaces the translation of one of these.
SPELLINGS = {
    "count_type": "BIGINT",
    "wide_count_type": "DECIMAL(38, 0)",
    "text": "$x",  # compared byte for byte
    "restored_text": "$x",  # what "text" or "prefix" gave, as the source has it
    "float": "$x",  # such that -0.0 is grouped with 0
    "interval": "$x",  # such that 1 month is not 30 days
    "as_text": "CAST($x AS TEXT)",
    "prefix": "LEFT($x, $length)",
    "masked": "$x & $mask",
    "same": "$x IS NOT DISTINCT FROM $y",
    "sign": "CASE WHEN $x < 0 THEN -1 WHEN $x = 0 THEN 0 WHEN $x > 0 THEN 1 END",
    "finite": "ABS($x) < 1e290",
    "single_as_double": "CAST(CAST($x AS TEXT) AS DOUBLE)",  # 0.29 stays 0.29
    "float_floor": "FLOOR($x)",
    "scaled": "$x * CAST($y AS DECIMAL(38, 0))",  # with no overflow and no digit lost
    "whole_part": "CAST(FLOOR($x) AS DECIMAL(38, 0))",
    "floor_division": "CAST(($x - (($x % $y) + $y) % $y) / $y AS DECIMAL(38, 0))",
    "small_whole_part": "CAST(FLOOR($x) AS BIGINT)",
    "wide_floor_division": "floor_division",  # of what `whole_part` gives
    "date_as_time": "CAST($x AS TIMESTAMP)",
    "text_as_time": "CAST($x AS TIMESTAMP)",
    "zoned_as_time": "CAST($x AT TIME ZONE $zone AS TIMESTAMP)",
    "minute": "DATE_TRUNC('minute', $x)",
    "hour": "DATE_TRUNC('hour', $x)",
    "hours": "DATE_TRUNC('hour', $x) - (EXTRACT(HOUR FROM $x) % $length) * INTERVAL 1 HOUR",
    "day": "CAST($x AS DATE)",
    "week": "CAST(DATE_TRUNC('week', $x) AS DATE)",
    "month": "CAST(DATE_TRUNC('month', $x) AS DATE)",
    "quarter": "CAST(DATE_TRUNC('quarter', $x) AS DATE)",
    "year": "CAST(EXTRACT(YEAR FROM $x) AS INT)",
    "hour_of_day": "CAST(EXTRACT(HOUR FROM $x) AS INT)",
    "weekday": "CAST(ISODOW($x) AS INT)",
    "month_of_year": "CAST(EXTRACT(MONTH FROM $x) AS INT)",
    "time_part": "$part",  # one of the four above, also of an infinite date
    "zoned_later": "$x + $interval",  # by so much elapsed time, whatever the clocks do
    "is_iso_time": "1 = 0",  # text takes calendar levels unasked only where a cast can be tried
    "half": "CAST($x / 2 AS DECIMAL(38, 0))",
    "below": "RANDOM() * $limit",
    "equal": "$x = $y",
    "float_key": "$x",  # in a join or a window, such that NaN equals itself
    "window_key": "$x",  # in PARTITION BY, whatever its type
    "narrowed": "$x",  # cast to a narrow $type of DuckDB's, where that saves memory
    "class_size": "SUM(weight) OVER "
    "(PARTITION BY $siblings ORDER BY $level RANGE BETWEEN CURRENT ROW AND CURRENT ROW)",
}
ENDLESS_PART = f"CASE $x WHEN 'infinity' THEN {ENDLESS} WHEN '-infinity' THEN -{ENDLESS} ELSE $part END"
# By the first word of a type's name. A dialect's `kinds` come first.
_KINDS = {
    word: kind
    for kind, words in {
        Kind.INTEGER: "tinyint smallint int integer bigint uint",
        Kind.DECIMAL: "decimal numeric number bignumeric",
        Kind.SINGLE: "real",
        Kind.DOUBLE: "double float",
        Kind.TEXT: "text string varchar char character enum",
        Kind.DATE: "date",
        Kind.TIMESTAMP: "timestamp timestamp_ntz datetime",
        Kind.ZONED: "timestamptz timestamp_tz timestamp_ltz",
        Kind.NESTED: "array map struct row record tuple nested object variant dynamic json jsonb xml "
        "binary varbinary bytea bytes geometry geography aggregatefunction",
    }.items()
    for word in words.split()
}
_WRITES = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.Drop, exp.Alter)


class Dialect:
    """Holes take syntax trees, integers and `Sql`, never plain text, so users' text stays text."""

    native: ClassVar[Mapping[str, str]] = {}
    kinds: ClassVar[Mapping[str, Kind]] = {}
    casts: ClassVar[Mapping[Kind, str]] = {}  # types for text to be cast to, where the usual ones lose values
    type_codes: ClassVar[Mapping[int, str]] = {}  # where a DB-API driver gives types as numbers

    # How the engine reads a user's SQL, which decides whether that can look beyond its row.
    takes_list_after_in: ClassVar = False  # in `x IN y`, where others would read a table y
    calls_by_method: ClassVar = False  # `x.f()` is `f(x)`
    calls_by_field: ClassVar = False  # so is `(x).f`
    fills_in_variables: ClassVar = False  # for ${name}, even within quotes

    def __init__(self, name: str) -> None:
        self.name = name  # sqlglot's

    def sql(self, shape: str, /, **holes: Hole) -> Sql:
        """Fills a file of `sql/`, or a shape written in place in DuckDB's dialect."""
        return self._fill(template(shape, self.name), holes)

    def spell(self, name: str, /, **holes: Hole) -> Sql:
        """Fills one of `SPELLINGS`."""
        if name in self.native:
            return self._fill(Template(self.native[name]), holes)
        if SPELLINGS[name] in SPELLINGS:
            return self.spell(SPELLINGS[name], **holes)
        if name.endswith("_type"):
            return Sql(exp.DataType.build(SPELLINGS[name], dialect="duckdb").sql(self.name))
        return self.sql(SPELLINGS[name], **holes)

    def finished(self, statement: Sql) -> Sql:
        """A whole statement, with whatever must follow it to mean the same as elsewhere."""
        return statement

    def kind(self, type_: str) -> Kind:
        """What a column holds, by the name of its type.

        >>> [Dialect("trino").kind(name).name for name in ("Nullable(UInt8)", "timestamp(3) with time zone")]
        ['INTEGER', 'ZONED']
        """
        name = re.sub(r"^(nullable\(|lowcardinality\()*", "", type_.lower())
        word = re.split(r"\W", name)[0]
        if name.endswith("[]"):
            return Kind.NESTED
        if word == "timestamp" and name.endswith("with time zone"):
            return Kind.ZONED
        known = {**_KINDS, **self.kinds}
        return known.get(word) or known.get(word.rstrip("0123456789"), Kind.OTHER)

    def render(self, hole: Hole) -> Sql:
        if isinstance(hole, Sql):
            return hole
        if isinstance(hole, int):
            return Sql(hole)
        if isinstance(hole, exp.Expr):
            return Sql(hole.sql(self.name, comments=False))
        if isinstance(hole, str):
            raise TypeError(f"plain text cannot fill a hole: {hole!r}")
        return Sql(", ".join(map(self.render, hole)))

    def identifier(self, name: str) -> Sql:
        return _identifier(name, self.name)

    def heading(self, label: str) -> Sql:
        """The name of a result's column, as near to `label` as the engine allows."""
        return self.identifier(label)

    def literal(self, value: object) -> Sql:
        if isinstance(value, Decimal):
            return Sql(f"{value:f}")
        return self.render(exp.convert(value))

    def any_value(self, x: Sql, column: Column) -> Sql:
        return Sql(f"ANY_VALUE({x})")  # a translation would add IGNORE NULLS, which few engines take

    def as_text(self, x: Sql, column: Column) -> Sql:
        return self.spell("as_text", x=x)

    def window_keys(self, values: Iterable[Sql]) -> list[Sql]:
        return [self.spell("window_key", x=value) for value in values]

    def zone(self, name: str) -> Sql:
        """A time zone of the IANA database."""
        return self.literal(name)

    def integers(self, names: Sequence[Sql], rows: Sequence[Sequence[int]]) -> Sql:
        """A subquery that holds a small table of integers."""
        return self.listed(names, [self.render(row) for row in rows])

    def listed(self, names: Sequence[Sql], rows: Sequence[Sql]) -> Sql:
        """A subquery that holds one or more rows, each a list of text literals."""
        return Sql(
            f"(SELECT * FROM (VALUES {self.render([*map(subquery, rows)])}) AS listed({self.render(names)}))"
        )

    def parse_expression(self, text: str, place: str) -> exp.Expr:
        """The user's SQL as one expression."""
        tree = self._parse(text, place)
        if not isinstance(tree, exp.Condition | exp.Subquery | exp.AtTimeZone | exp.Filter | exp.Interval):
            raise RudsqlError(f"{place} must be one SQL expression, not {text!r}.")
        return tree

    def parse_query(self, text: str, place: str) -> exp.Query:
        if not isinstance(tree := self._parse(text, place), exp.Query):
            raise RudsqlError(f"{place} must be one SELECT statement, not {text!r}.")
        return tree

    def parse_table(self, name: str) -> exp.Table:
        """`schema.table` as SQL reads it; a name that SQL cannot read is taken as it is."""
        try:
            table = sqlglot.parse_one(name, into=exp.Table, read=self.name)
        except sqlglot.errors.SqlglotError:
            table = None
        plain = isinstance(table, exp.Table) and all(isinstance(part, exp.Identifier) for part in table.parts)
        if (
            plain
            and isinstance(table, exp.Table)
            and {*filter(table.args.get, table.args)} <= {"this", "db", "catalog"}
        ):
            return table
        return exp.Table(this=exp.to_identifier(name, quoted=True))

    def _parse(self, text: str, place: str) -> exp.Expr:
        try:
            trees = [tree for tree in sqlglot.parse(text, read=self.name) if tree]
        except sqlglot.errors.ParseError as error:
            near = f" near {error.errors[0]['highlight']!r}" if error.errors else ""
            raise RudsqlError(f"{place} is not valid SQL{near}: {text!r}.") from error
        except Exception as error:  # on odd text, sqlglot also raises plain Python errors
            raise RudsqlError(f"{place} is not valid SQL: {text!r}.") from error
        if len(trees) != 1 or trees[0].find(*_WRITES):
            raise RudsqlError(f"{place} must be one piece of SQL that only reads, not {text!r}.")
        return trees[0]

    def _fill(self, shape: Template, holes: Mapping[str, Hole]) -> Sql:
        filled = {name: self.render(hole) for name, hole in holes.items()}
        if SORTED in shape.template:
            filled |= {name + SORTED: self._nulls_last(hole) for name, hole in holes.items()}
        return Sql(shape.substitute(filled))

    def _nulls_last(self, hole: Hole) -> Sql:
        if isinstance(hole, list | tuple):
            return self.render([*map(self._nulls_last, hole)])
        item = self.render(hole)
        return item if item.endswith(("NULLS FIRST", "NULLS LAST")) else Sql(f"{item} NULLS LAST")


@cache
def _identifier(name: str, dialect: str) -> Sql:
    return Sql(exp.to_identifier(name, quoted=True).sql(dialect))


def numbered(prefix: str, count: int) -> list[Sql]:
    """Generated names, which no column of the user's can shadow.

    >>> numbered("key", 2)
    ['key0', 'key1']
    """
    return [Sql(f"{prefix}{number}") for number in range(count)]


def aliased(values: Iterable[Sql], names: Iterable[Sql]) -> list[Sql]:
    return [Sql(f"{value} AS {name}") for value, name in zip(values, names, strict=True)]


def qualified(table: str, names: Iterable[Sql]) -> list[Sql]:
    return [Sql(f"{table}.{name}") for name in names]


def subquery(select: Sql) -> Sql:
    return Sql(f"({select})")


def union_all(relations: Iterable[Sql]) -> Sql:
    """Many are nested, as engines limit the depth of a statement and each UNION adds one to it."""
    parts = list(relations)
    if len(parts) > _UNIONS_IN_A_ROW:
        return union_all(
            union_all(parts[start : start + _UNIONS_IN_A_ROW])
            for start in range(0, len(parts), _UNIONS_IN_A_ROW)
        )
    return subquery(Sql(" UNION ALL ".join(f"SELECT * FROM {each} AS part" for each in parts)))


def all_rows(relations: Iterable[Sql]) -> Sql:
    """`union_all` as a statement. A LIMIT after it is for all its parts."""
    return Sql(f"SELECT * FROM {union_all(relations)} AS parts")


def all_of(conditions: Iterable[Sql]) -> Sql:
    return Sql(" AND ".join(conditions) or "1 = 1")


def not_null(values: Iterable[Sql]) -> Sql:
    return all_of(Sql(f"{value} IS NOT NULL") for value in values)


def left_join(left: Sql, right: Sql, alias: str, condition: Sql) -> Sql:
    return Sql(f"{left}\n  LEFT JOIN {right} AS {alias} ON {condition}")
