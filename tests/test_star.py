"""`decompose` with no rule, with several, and with exceptions."""

import random

import duckdb
import pytest
from pyarrow import parquet

import rudsql
from benchmarks import datasets
from rudsql import RudsqlError
from tests import shops
from tests.test_decompose import assert_joins_back


def design(result):
    return {", ".join(part.key): part.columns[len(part.key) :] for part in result.tables if part.key}


def messy(seed):
    """With NULLs in keys and values, equal rows, and on odd seeds some wrong cells."""
    rng = random.Random(seed)
    rows = shops.joined(shops.sales(seed, orders=rng.randint(100, 200)))
    for row in rows:
        row |= {"item_id": None, "title": None, "brand": None, "maker": None} if row["item_id"] == 7 else {}
        row |= {"city": None} if row["city"] == "city 3" else {}
    for row in rng.sample(rows, 6 * (seed % 2)):
        row[rng.choice(["item_id", "brand", "maker", "city", "store"])] = None
    return shops.table(rows + rng.choices(rows, k=20))


def test_each_column_goes_under_its_coarsest_key():
    result = rudsql.decompose(shops.table(shops.joined(shops.sales())), name="sales")
    assert design(result) == {
        "order_id": ["sold_at", "month"],
        "item_id": ["title", "brand"],
        "brand": ["maker"],
        "store": ["city"],
    }
    assert {"sales_rows", "sales_item_id"} < {part["name"] for part in result.to_dict()["tables"]}


def test_a_key_may_be_a_roll_up_or_two_columns():
    rows = [
        row
        | {
            "rate": row["sold_at"].toordinal() % 11,
            "shelf": (spot := row["line"] * 21 + int(row["store"][1:])) % 13,
            "stock": spot**2 % 17,
        }
        for row in shops.sales(orders=1500)
        if row.pop("order_id") is not None
    ]
    rows = [row | {"sold_at": row["sold_at"].replace(second=number % 60)} for number, row in enumerate(rows)]
    result = rudsql.decompose(table := shops.table(rows))
    assert design(result) == {
        "sold_at_day": ["rate"],
        "sold_at_month_of_year": ["month"],
        "line, store": ["shelf", "stock"],
    }
    assert_joins_back(result, table)


@pytest.mark.parametrize("seed", range(12))
def test_every_design_joins_back_to_the_same_bag(seed):
    result = rudsql.decompose(table := messy(seed), max_violations=0.02)
    assert {"item_id", "store"} <= design(result).keys()
    assert (result.exception_rows > 0) == bool(seed % 2)
    assert_joins_back(result, table)


@pytest.mark.parametrize("seed", range(12))
def test_any_rules_join_back_with_their_exceptions(seed):
    rules = [
        "brand -> maker",
        "item_id -> brand, title",
        "{} -> note",
        "sold_at:month, store -> city, quantity",
    ]
    rules = random.Random(seed).sample(rules, 1 + seed % 4)
    assert_joins_back(rudsql.decompose(table := messy(seed), *rules, max_violations=1), table)


def test_flights_come_apart_again(flights):
    planes, airports = map(datasets.nycflights, ("planes", "airports"))
    query = f"""SELECT carrier, flight, origin, dest, arr_delay, tailnum, planes.* EXCLUDE (tailnum),
        airports.* EXCLUDE (faa) FROM source LEFT JOIN '{planes}' AS planes USING (tailnum)
        LEFT JOIN '{airports}' AS airports ON dest = faa"""
    assert design(rudsql.decompose(flights, query=query)) == {
        "tailnum": ["year", "manufacturer", "model", "engines", "seats", "engine"],
        "model": ["type", "speed"],
        "dest": ["name", "lat", "lon", "alt", "tzone"],
        "tzone": ["tz", "dst"],
    }


def test_the_tables_are_written_as_the_script_makes_them(cli, tmp_path):
    parquet.write_table(messy(1), path := tmp_path / "sales.parquet")
    found = cli(
        "decompose", path, "--max-violations=0.02", "--materialize", tmp_path / "star", "--format", "json"
    ).json
    assert {each.stem for each in (tmp_path / "star").iterdir()} == {part["name"] for part in found["tables"]}
    with duckdb.connect() as connection:
        connection.execute(found["sql"])
        for name in (part["name"] for part in found["tables"]):
            made, written = (
                connection.sql(f"FROM '{each}' ORDER BY ALL")
                for each in (name, tmp_path / "star" / f"{name}.parquet")
            )
            assert (made.types, made.fetchall()) == (written.types, written.fetchall())


def test_no_table_is_written_over_the_source(tmp_path):
    parquet.write_table(messy(0), path := tmp_path / "x_store.parquet")
    with pytest.raises(RudsqlError, match="uses already"):
        rudsql.decompose(path, name="x", materialize=tmp_path)
    assert list(tmp_path.iterdir()) == [path]


def test_plain_answers():
    assert "Nothing to split" in str(rudsql.decompose(shops.table(shops.stores())))
    assert "Nothing to split" in str(rudsql.decompose(messy(0)[:0]))
    with pytest.raises(RudsqlError, match="each other's keys"):
        rudsql.decompose(messy(0), "item_id -> title", "title -> item_id")
    with pytest.raises(RudsqlError, match="would lose data"):
        rudsql.decompose(messy(0), "store -> note", max_violations=0.1)
