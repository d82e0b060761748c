"""`decompose`: its script is run, and the view is compared with the source."""

import math
import random
from collections import Counter
from datetime import date

import duckdb
import pyarrow as pa
import pytest
from pyarrow import parquet

import rudsql
from rudsql import RudsqlError
from tests.brute_force import random_case

STOCK = pa.table(
    {
        "part": ["p", "p", "p", "p", None, None],
        "cost": [5, 5, 5, None, 7, 7],
        "warehouse": ["w"] * 6,
        "day": [date(2001, month, day) for month, day in [(1, 1), (1, 1), (1, 9), (2, 1), (1, 1), (1, 2)]],
    }
)


def bag(table):
    return table.schema, Counter(map(repr, table.to_pylist()))


def assert_joins_back(result, table):
    with duckdb.connect() as connection:
        connection.register("source", table)
        before = connection.table("source").to_arrow_table()
        connection.execute(result.sql)
        connection.unregister("source")
        assert len(connection.sql("SHOW TABLES").fetchall()) == len(result.tables) + 1
        for part in (*result.tables, result.view):
            stored = connection.table(part.name).to_arrow_table()
            assert (stored.column_names, stored.num_rows) == (part.columns, part.rows)
        assert bag(stored) == bag(before)


@pytest.mark.parametrize("seed", range(30))
def test_a_split_joins_back_to_the_same_bag_or_is_refused(seed, tmp_path):
    rng, case = random.Random(seed), random_case(seed, attributes=3)
    for name, spec in case.attributes.items():
        if "lookup" in spec:  # the script must be able to read it
            parquet.write_table(spec["lookup"]["table"], tmp_path / f"{name}.parquet")
            spec["lookup"]["table"] = tmp_path / f"{name}.parquet"
    lhs = sorted(rng.choice(case.genschemes(list(case.attributes))))
    keys = case.keys(lhs, "equal")
    by_key = {key: rng.choice([None, 1, 2, 3]) for key in keys}
    values = [by_key[key] for key in keys]
    if seed % 3 == 0:
        values[0] = None if values[0] else 1
    case.columns["y"] = values

    def decompose():
        return rudsql.decompose(
            case.table, f"{', '.join(lhs)} -> y", hierarchies={"attributes": case.attributes}
        )

    if len(set(zip(keys, values, strict=True))) == len(by_key):
        assert_joins_back(decompose(), case.table)
    else:
        with pytest.raises(RudsqlError, match="would lose data"):
            decompose()


def test_the_papers_example(tmp_path):
    result = rudsql.decompose(STOCK, "part, warehouse, day:month -> cost", name="stock")
    assert [(table.name, table.columns, table.rows) for table in result.tables] == [
        ("stock_rows", ["part", "warehouse", "day"], 6),
        ("stock_cost", ["part", "warehouse", "day_month", "cost"], 3),
    ]
    assert result.to_dict()["cells_saved"] == 24 - 18 - 12
    assert "saves nothing" in str(result)
    assert_joins_back(result, STOCK)
    result.write(tmp_path / "split.sql")
    assert (tmp_path / "split.sql").read_text() == result.sql


def test_odd_names_and_values_survive():
    table = pa.table(
        {
            "a:b": [math.nan, math.nan, math.inf, 0.25, 0.29, None],
            "a:b_0_1": ["n", "n", "i", "it's", "it's", None],
            "rows": [[1], [1], [], None, None, [None]],
            "end": [1, 1, 3, 4, 5, 6],
        }
    )
    assert_joins_back(rudsql.decompose(table, '"a:b":0.1 -> rows, "a:b_0_1"'), table)


def test_every_column_of_a_chain_can_move():
    table = pa.table({"store": [1, 1, 2], "state": ["CA", "CA", "NY"], "region": ["W", "W", "E"]})
    hierarchies = {"attributes": {"store": {"chains": ["state", "region"]}}}
    result = rudsql.decompose(table, "store -> state, region", hierarchies=hierarchies)
    assert result.tables[0].columns == ["store"]
    assert_joins_back(result, table)


def test_text_that_only_a_collation_makes_equal_is_refused():
    with duckdb.connect() as connection:
        connection.execute(
            "CREATE TABLE t (k INT, v TEXT COLLATE NOCASE); INSERT INTO t VALUES (1, 'a'), (1, 'A')"
        )
        with pytest.raises(RudsqlError, match=r"1: A \(1 row\), a \(1 row\)"):
            rudsql.decompose(connection, "k -> v")


def test_no_rows():
    assert_joins_back(rudsql.decompose(STOCK[:0], "part -> cost"), STOCK[:0])


def test_it_changes_nothing_and_its_script_replaces_nothing():
    with duckdb.connect() as connection:
        connection.from_arrow(STOCK).create("stock")
        connection.execute("CREATE TABLE stock_rows AS SELECT 'precious' AS x")
        result = rudsql.decompose(connection, "{} -> warehouse", table="stock")
        assert connection.sql("SHOW TABLES").fetchall() == [("stock",), ("stock_rows",)]
        with pytest.raises(duckdb.CatalogException, match="already exists"):
            connection.execute(result.sql)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("part -> cost", r"p: 5 \(3 rows\), NULL \(1 row\)"),  # `check` passes this one
        ("day -> cost:10", "not a column"),
        ("day:month -> day", "the left side reads it"),
        ("{} -> part, cost, warehouse, day", "Every column"),
        (["day -> warehouse", "part -> warehouse"], "on the right of two rules"),
        (["day:month -> warehouse", "part, cost -> day"], "the left side reads it"),
    ],
)
def test_refusals(rule, message):
    with pytest.raises(RudsqlError, match=message):
        rudsql.decompose(STOCK, rule)
