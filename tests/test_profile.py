"""`profile`: it finds what was planted, and nothing else."""

import random

import duckdb
import pyarrow as pa
import pytest
import yaml
from pyarrow import csv, parquet

import rudsql
from benchmarks import datasets
from rudsql import RudsqlError
from tests import shops

HIERARCHY = {
    *("order_id -> sold_at", "sold_at:month_of_year -> month", "store -> city"),
    *("item_id -> title", "title -> item_id", "item_id -> brand", "brand -> maker"),
}


def only(rows):
    [table] = rudsql.profile(shops.table(rows)).tables
    return table


def arrows(result):
    return {(each.table, *each.columns, each.to, *each.key): each.orphan_rows for each in result.references}


@pytest.fixture
def files(tmp_path):
    paths = {name: tmp_path / f"{name}.csv" for name in ("sales", "products", "stores")}
    for path, rows in zip(paths.values(), [shops.sales(), shops.products(57), shops.stores()], strict=True):
        csv.write_csv(shops.table(rows), path)
    return list(paths.values())


@pytest.mark.parametrize("seed", range(5))
def test_it_finds_the_planted_structure_and_no_more(seed):
    table = only(shops.joined(shops.sales(seed)))
    assert table.keys[0] == ["order_id", "line"]
    assert {rule.text for rule in table.rules} - {"sold_at -> order_id"} == HIERARCHY
    assert table.levels == {"month": "sold_at:month_of_year"}
    assert ["item_id", "title"] in table.equivalent
    assert table.constants == ["currency"]


@pytest.mark.parametrize("seed", range(10))
def test_independent_columns_have_no_structure(seed):
    rng = random.Random(seed)
    rows = rng.choice([150, 2000])
    columns = {f"c{size}": [rng.randrange(size) for _ in range(rows)] for size in (2, 5, 40, 300, 10**9)}
    columns |= {f"rare{each}": [rng.random() < 0.01 for _ in range(rows)] for each in "ab"}
    [table] = rudsql.profile(pa.table(columns | {"x": [rng.random() for _ in range(rows)]})).tables
    assert (table.grain, table.rules) == ([], [])


def test_what_a_few_entities_happen_to_share_is_no_rule():
    """Nearly each product has a weight of its own, and the two that share one have the same brand."""
    rows = [
        row | {"weight": 1 if row["item_id"] == 13 else row["item_id"]} for row in shops.joined(shops.sales())
    ]
    assert "weight -> brand" not in {rule.text for rule in only(rows).rules}


def test_a_near_miss_comes_with_its_offenders():
    rows = shops.joined(shops.sales())
    rows[5] |= {"city": "ctiy 1"}
    [rule] = [rule for rule in only(rows).to_dict()["rules"] if rule["violating_rows"]]
    assert (rule["lhs"], rule["rhs"], rule["violating_rows"]) == (["store"], ["city"], 1)
    assert rule["examples"][0]["group"] == {"store": rows[5]["store"]}
    assert f"{rows[5]['store']}: ctiy 1" in str(rudsql.profile(shops.table(rows)))


@pytest.mark.parametrize("changes", [{}, {"price": 1.5}, {"quantity": 10}, {"item_id": 61, "store": "S30"}])
def test_the_nearest_key_comes_with_its_repeated_rows(changes):
    rows = [row for row in shops.sales() if row.pop("sold_at")]
    table = only([*rows, *(row | changes for row in rows[:30:10])])
    assert table.keys == []
    assert (table.nearest_key.lhs, table.nearest_key.violating_rows) == (("order_id", "line"), 3)


def test_references_and_their_orphans(files):
    orphans = sum(row["item_id"] > 57 for row in shops.sales())
    assert arrows(rudsql.profile(*files)) == {
        ("sales", "item_id", "products", "id"): orphans,
        ("sales", "store", "stores", "code"): 0,
    }


def test_tables_that_only_number_their_rows_alike_are_not_linked():
    one, other = (pa.table({"id": range(300), name: [n % 9 for n in range(300)]}) for name in ("size", "age"))
    result = rudsql.profile(one, other)
    assert arrows(result) == {}
    assert "No column refers" in str(result)


def test_a_measure_that_uses_up_the_ids_is_no_reference():
    parts = pa.table({"part_key": [8 * (n // 4) + n % 4 for n in range(400)], "id": range(400)})
    stock = pa.table({"amount": [n % 400 for n in range(900)], "line_number": [n % 4 for n in range(900)]})
    assert arrows(rudsql.profile(stock, parts)) == {}


def test_a_wide_table_is_searched_within_bounds():
    rng = random.Random(0)
    columns = {f"c{number}": rng.choices(range(3), k=3000) for number in range(60)}
    [table] = rudsql.profile(pa.table(columns | {"odd": [value % 2 for value in columns["c7"]]})).tables
    assert ([rule.text for rule in table.rules], table.grain) == (["c7 -> odd"], [])
    assert table.candidates < 61**2 + 100


def test_ids_that_are_written_with_a_point_are_keys():
    stores = pa.table({"id": [float(n) for n in range(200)], "size": [n / 7 for n in range(200)]})
    result = rudsql.profile(pa.table({"store_id": [float(n % 150) for n in range(600)]}), stores)
    assert result.tables[1].keys == [["id"]]
    assert arrows(result) == {("source", "store_id", "source_", "id"): 0}


def test_flights(flights):
    others = map(datasets.nycflights, ("planes", "airports", "weather"))
    result = rudsql.profile(flights, *others, time_zone="America/New_York")
    assert arrows(result) == {
        ("flights", "tailnum", "planes", "tailnum"): 50_094,
        ("flights", "dest", "airports", "faa"): 7_602,
        ("flights", "origin", "airports", "faa"): 0,
        ("flights", "origin", "time_hour", "weather", "origin", "time_hour"): 1_556,
        ("weather", "origin", "airports", "faa"): 0,
    }
    assert result.tables[0].levels["month"] == "time_hour:month_of_year"
    assert result.tables[0].keys == [["carrier", "flight", "time_hour"]]


def test_its_guard_is_quiet_on_like_data_and_stops_a_broken_batch(files, tmp_path):
    (tmp_path / "guards").mkdir()
    rudsql.profile(*files, output=(rules := tmp_path / "guards" / "rules.yaml"))
    assert "item_id references ../products.csv(id)" in rules.read_text()
    assert rudsql.check(shops.table(shops.sales(seed=1, orders=100)), rules=rules).passed
    rows = [row | {"store": "S99", "currency": "USD"} for row in shops.sales()[:1]] + shops.sales()
    failed = {
        each.text: each.severity
        for each in rudsql.check(shops.table(rows), rules=rules).checks
        if each.failed
    }
    assert failed["order_id, line -> *"] == failed["store references ../stores.csv(code)"] == "error"
    assert failed["{} -> currency"] == "warn"


def test_as_hierarchies_is_init(cli, tmp_path):
    parquet.write_table(shops.table(shops.joined(shops.sales())), path := tmp_path / "sales.parquet")
    assert cli("profile", path, "--output", tmp_path / "levels.yaml", "--as", "hierarchies").exit_code == 0
    assert (tmp_path / "levels.yaml").read_text() == rudsql.init(path)


def test_the_tables_of_a_database(cli, files, tmp_path):
    with duckdb.connect(database := tmp_path / "shop.duckdb") as connection:
        for path in files:
            connection.read_csv(path).create(path.stem)
    assert arrows(rudsql.profile(database)) == arrows(rudsql.profile(*files))
    found = cli("profile", database, "--table", "sales", "--table", "stores", "--format", "json").json
    assert [(each["from"], each["to"]) for each in found["references"]] == [("sales", "stores")]
    rudsql.profile(database, table="sales,stores", output=tmp_path / "rules.yaml")
    assert (
        yaml.safe_load((tmp_path / "rules.yaml").read_text())["rules"][-1]["rule"]
        == "store references stores(code)"
    )
    assert rudsql.check(database, table="sales", rules=tmp_path / "rules.yaml").passed


@pytest.mark.parametrize(
    ("rows", "said"),
    [([], "0 rows"), ([1], "1 row,"), ([1, 1, 1], "No key was found"), ([None] * 3, "All NULL: a")],
)
def test_a_table_with_nothing_to_find_gets_a_plain_answer(rows, said):
    result = rudsql.profile(pa.table({"a": pa.array(rows, pa.int64())}))
    assert said in str(result)
    assert result.to_arrow().num_rows == len(result.records())


def test_refusals_name_their_cause(files, tmp_path):
    with pytest.raises(RudsqlError, match="one table, and there are several"):
        rudsql.profile(*files, where="1 = 1")
    with pytest.raises(RudsqlError, match="Unknown column 'citty'"):
        rudsql.profile(*files, exclude="citty")
    with pytest.raises(RudsqlError, match="several files, or one database"):
        rudsql.profile(files[0], tmp_path / "shop.duckdb")
    with pytest.raises(RudsqlError, match="which is a frame"):
        rudsql.profile(files[0], shops.table(shops.stores()), output=tmp_path / "rules.yaml")


def test_a_wide_table_with_a_constant_is_profiled_and_split():
    """Over 32 columns are encoded from a copy, which must keep those that need no code."""
    rng = random.Random(0)
    shop = [rng.randrange(200) for _ in range(20_000)]
    noise = {f"n{number}": [rng.randrange(9) for _ in shop] for number in range(34)}
    table = pa.table({"year": [2013] * len(shop), "shop": shop, "city": [each % 7 for each in shop], **noise})
    [found] = rudsql.profile(table).tables
    assert [(rule.lhs, rule.rhs) for rule in found.rules] == [(("shop",), ("city",))]
    assert [(rule.lhs, rule.rhs) for rule in rudsql.decompose(table).rules] == [(("shop",), ("city",))]
