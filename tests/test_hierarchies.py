"""Hierarchy files: their checks, their errors, and the ones that `init` writes."""

import random
from datetime import date, timedelta

import pyarrow as pa
import pytest
import yaml
from pyarrow import parquet

import rudsql
from benchmarks import datasets

STORES = pa.table(
    {
        "store": [1, 1, 2, 3],
        "state": ["CA", "CA", "CA", "NY"],
        "region": ["W", "W", "W", "E"],
        "y": [1, 1, 1, 2],
    }
)


def mine(table, attributes, target="y", **options):
    return rudsql.mine(
        table,
        target=target,
        hierarchies={"attributes": attributes},
        min_support=0,
        min_confidence=0,
        **options,
    )


def test_a_model_with_two_makers_needs_nesting(flights):
    tailnum = {
        "lookup": {"table": datasets.nycflights("planes"), "key": "tailnum"},
        "chains": ["model", "manufacturer"],
    }
    with pytest.raises(rudsql.RudsqlError, match=r"(?s)'A320-232' has 2 parents.*nested: true"):
        mine(flights, {"tailnum": tailnum}, target="carrier")
    assert len(mine(flights, {"tailnum": tailnum | {"nested": True}}, target="carrier").rules) == 4


def test_a_null_parent_is_a_second_parent():
    table = pa.table({"store": [1, 1, None, None], "state": ["CA", None, "CA", "NY"], "y": [1] * 4})
    with pytest.raises(rudsql.RudsqlError, match=r"1 has 2 parents \('CA', NULL\)"):
        mine(table, {"store": {"chains": ["state"]}})
    assert len(mine(table, {"store": {"chains": ["state"]}}, where="store IS NULL").rules) == 3


def test_a_chains_columns_belong_to_its_attribute():
    attributes = {"store": {"chains": ["state", "region"]}, "y": None}
    assert {rule.lhs for rule in mine(STORES, attributes, target="state").rules} == {(), ("y",)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("attribute: {}", "Did you mean 'attributes'"),
        ("attributes: {stor: }", "Did you mean 'store'"),
        ("attributes: {store: {chain: [state]}}", "Did you mean 'chains'"),
        ("attributes: {store: {chains: [stat]}}", "Did you mean 'state'"),
        ("attributes: {store: {levels: [sing]}}", "Did you mean 'sign'"),
        ("attributes: {state: {levels: [10]}}", "needs a number"),
        ("attributes: {store: {lookup: {table: t.csv, keys: a}}}", "Did you mean 'key'"),
        ("attributes: {store: {chains: [[state, region], [region, state]]}}", "cycle"),
        ("attributes: {store: {chains: [state, store]}}", "cycle"),
        ("attributes: {store: {chains: [y, state]}, y: }", None),
        ("attributes: {region: {chains: [state, store]}}", "does not roll up"),
        ("attributes: {store: {chains: [state]}, store: }", "given twice"),
        ("attributes: {store: {define: {a: store + y}}}", "only that column"),
        ("attributes: {store: {define: {a: 'store; DROP TABLE t'}}}", "one piece of SQL"),
        ("attributes: {store: {nested: maybe}}", "Expected `bool`"),
        ("attributes: [", "not valid YAML"),
        ("version: 2\nattributes: {}", "later release"),
    ],
)
def test_a_faulty_file_gets_a_short_error(cli, tmp_path, text, message):
    parquet.write_table(STORES, tmp_path / "stores.parquet")
    (tmp_path / "levels.yaml").write_text(text)
    result = cli(
        "mine", tmp_path / "stores.parquet", "--target", "y", "--hierarchies", tmp_path / "levels.yaml"
    )
    assert result.exit_code == (2 if message else 0)
    assert (message or "") in result.stderr
    assert len(result.stderr.splitlines()) <= 2


def test_a_reversed_chain_is_named_as_such():
    table = pa.table({"store": [1, 2], "state": ["CA", "OR"], "region": ["W", "W"], "y": [1, 1]})
    with pytest.raises(rudsql.RudsqlError, match="list state before region"):
        mine(table, {"store": {"chains": ["region", "state"]}})


@pytest.mark.parametrize(
    ("keys", "message"), [([1, 2, 2], r"repeats.*2 \(2 rows\)"), (["1", "2", "x"], "BIGINT.*VARCHAR.*'x'")]
)
def test_a_faulty_lookup_key_is_refused_with_offenders(keys, message):
    lookup = {"table": pa.table({"id": keys, "size": [1, 2, 3]}), "key": "id"}
    with pytest.raises(rudsql.RudsqlError, match=message):
        mine(STORES, {"store": {"lookup": lookup, "chains": ["size"]}})


def test_an_arx_file_works_as_it_is(tmp_path):
    (tmp_path / "stores.csv").write_text("1;1-2;*\n2;1-2;*\n3;3-4;*\n")
    found = {rule.lhs: rule.pairs for rule in mine(STORES, {"store": {"arx": tmp_path / "stores.csv"}}).rules}
    assert found == {(): 6, ("store:level_2",): 6, ("store:level_1",): 3, ("store",): 1}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_names_that_yaml_would_convert_stay_names(tmp_path, encoding):
    (tmp_path / "levels.yaml").write_text(
        "attributes:\r\n  no:\r\n  2020: {levels: [0.10]}\r\n  é:\r\n", encoding
    )
    table = pa.table({"no": [1, 2], "2020": [0.5, 1.5], "é": [1, 1], "y": [1, 1]})
    assert rudsql.mine(table, target="y", hierarchies=tmp_path / "levels.yaml").settings["levels"] == [
        "no",
        "2020",
        "2020:0.1",
        "é",
    ]


def test_init_finds_chains_and_mine_takes_its_file(tmp_path):
    rng = random.Random(0)
    stores = [rng.choice([None, *range(12)]) for _ in range(400)]
    states = [rng.randrange(6) if store is None else store // 2 for store in stores]
    table = pa.table(
        {
            "region": [f"r{state // 3}" for state in states],
            "store": stores,
            "state": states,
            "on: day": [date(2024, 1, 1) + timedelta(rng.randrange(90)) for _ in stores],
            "price\n": [rng.gauss(50, 30) for _ in stores],
            "id": range(400),
        }
    )
    attributes = yaml.safe_load(rudsql.init(table, output=tmp_path / "levels.yaml"))["attributes"]
    assert list(attributes) == ["store", "on: day", "price\n", "id"]
    assert attributes["store"] == {"chains": ["state", "region"]}
    assert attributes["on: day"] == {"levels": ["week", "month", "weekday"]}
    assert attributes["price\n"] == {"levels": [5, 10, 50], "own_value": False}
    assert (
        "store:region"
        in rudsql.mine(table, target="id", hierarchies=tmp_path / "levels.yaml").settings["levels"]
    )
