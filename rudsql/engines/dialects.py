"""The dialects by name, with those that need no adapter of their own."""

from collections.abc import Sequence
from typing import ClassVar

from rudsql.engines.bigquery import BigQuery
from rudsql.engines.clickhouse import ClickHouse
from rudsql.engines.databricks import Databricks
from rudsql.engines.dialect import Dialect, aliased, subquery
from rudsql.engines.embedded import Embedded
from rudsql.engines.postgres import Postgres, PostgresDialect
from rudsql.engines.snowflake import Snowflake
from rudsql.engines.spark import Spark
from rudsql.errors import unknown
from rudsql.model.columns import Column, Kind, Sql

_TRUNCATING_DIVISION = "$x / $y - CASE WHEN $x % $y < 0 THEN 1 ELSE 0 END"
_MARKED = "COLLATE(CASE WHEN LEN({0}) > LEN(RTRIM({0})) THEN {0} || CHR(31) ELSE {0} END, 'case_sensitive')"


class Trino(Dialect):
    native: ClassVar = {
        "scaled": "$x * DECIMAL '$y'",
        "floor_division": _TRUNCATING_DIVISION,
        "wide_floor_division": "($x - ($x % $y + $y) % $y) / $y",  # division of decimals rounds
        "half": "$x / 2",
        "float_key": "CAST($x + 0 AS VARCHAR)",
        # A cast to TIMESTAMP would round to milliseconds, and so into the next day.
        "text_as_time": "CAST(REPLACE($x, 'T', ' ') AS TIMESTAMP(12))",
        "zoned_as_time": "CAST(DATE_TRUNC('second', AT_TIMEZONE($x, $zone)) AS TIMESTAMP)",
    }
    casts: ClassVar = {Kind.ZONED: "TIMESTAMP(6) WITH TIME ZONE"}


class Redshift(Dialect):
    """It ignores trailing blanks in comparisons, so text that has any gets a mark after them."""

    calls_by_field = True
    native: ClassVar = {
        "text": _MARKED.format("$x"),
        "prefix": _MARKED.format("LEFT($x, $length)"),
        "restored_text": "RTRIM($x, CHR(31))",
        "same": "($x = $y OR ($x IS NULL AND $y IS NULL))",
        "scaled": "$x * CAST($y AS DECIMAL(16, 0))",
        "floor_division": _TRUNCATING_DIVISION,
        "wide_floor_division": "CAST(($x - MOD(MOD($x, $y) + $y, $y)) / $y AS DECIMAL(38, 0))",
        "half": "CAST($x / 2 AS DECIMAL(38, 0))",
        "hours": "DATEADD(HOUR, -(EXTRACT(HOUR FROM $x) % $length), DATE_TRUNC('hour', $x))",
        "class_size": "SUM(weight) OVER (PARTITION BY $siblings, $level)",
        "weekday": "((EXTRACT(DOW FROM $x) + 6) % 7 + 1)",
    }
    type_codes: ClassVar = {**PostgresDialect.type_codes, 3000: "geometry", 4000: "variant", 6551: "binary"}

    def as_text(self, x: Sql, column: Column) -> Sql:
        if column.type.lower() == "boolean":  # which has no cast to text
            return Sql(f"CASE WHEN {x} THEN 'true' WHEN NOT {x} THEN 'false' END")
        return super().as_text(x, column)

    def listed(self, names: Sequence[Sql], rows: Sequence[Sql]) -> Sql:
        """Redshift has no VALUES in FROM. A first SELECT of no rows names the columns."""
        heading = f"{self.render(aliased([Sql('NULL')] * len(names), names))} WHERE 1 = 0"
        return subquery(Sql(" UNION ALL ".join(f"SELECT {row}" for row in [heading, *rows])))


DIALECTS = {
    dialect.name: dialect
    for dialect in (
        *(engine.dialect for engine in (Embedded, Postgres, Spark, ClickHouse)),
        *(engine.dialect for engine in (Snowflake, BigQuery, Databricks)),
        Trino("trino"),
        Redshift("redshift"),
    )
}


def dialect_named(name: str) -> Dialect:
    if not (dialect := DIALECTS.get(name.lower().replace("postgresql", "postgres"))):
        raise unknown("dialect", name, DIALECTS)
    return dialect
