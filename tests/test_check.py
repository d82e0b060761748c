"""`check`, and the SQL that `sql` prints."""

import csv
import random
from collections import Counter, defaultdict

import duckdb
import pyarrow as pa
import pytest
from pyarrow import parquet

import rudsql
from tests.brute_force import assert_same_rules, random_case
from tests.conftest import FIXTURES


def test_a_broken_rule_exits_1_with_its_offenders(cli, flights, tmp_path):
    rules = ["tailnum -> carrier", "origin, dest -> distance", "sched_dep_time -> hour"]
    result = cli("check", flights, *rules, "--violations", tmp_path / "rows.csv", "--format", "json")
    planes, routes, hours = result.json["checks"]
    assert (result.exit_code, planes["passed"], hours["passed"]) == (1, False, True)
    assert (planes["violating_groups"], planes["violating_rows"], planes["skipped_rows"]) == (17, 203, 2512)
    assert [example["group"] for example in routes["examples"]] == [
        {"origin": origin, "dest": "EGE"} for origin in ("EWR", "JFK")
    ]
    with (tmp_path / "rows.csv").open() as file:
        assert Counter(row["rule"] for row in csv.DictReader(file)) == {rules[0]: 203, rules[1]: 95}

    printed = cli("sql", flights, rules[1], "--violations").stdout
    assert sorted(duckdb.sql(printed).fetchall()) == [("EWR", "EGE", 110, 2, 51), ("JFK", "EGE", 103, 2, 44)]


def test_a_minimum_confidence_lets_a_rule_pass(cli, flights):
    assert cli("check", flights, "tailnum -> carrier", "--min-confidence", "0.999").exit_code == 0


@pytest.mark.parametrize(
    ("keys", "reason"), [([], "the table is empty"), ([None, None], "every row has a NULL")]
)
def test_a_rule_that_covers_no_row_fails(keys, reason):
    result = rudsql.check(
        pa.table({"k": pa.array(keys, pa.int64()), "v": pa.array([1] * len(keys), pa.int64())}), "k -> v"
    )
    assert (result.passed, result.exit_code) == (False, 1)
    assert reason in str(result)


def test_a_constant_target_beside_another_one():
    table = pa.table({"k": [1, 1, 2, 2], "same": [0] * 4, "v": [1, 2, 1, 1]})
    assert [check.agreeing_pairs for check in rudsql.check(table, "k -> same", "k -> v").checks] == [2, 1]


def test_a_key_passes():
    assert rudsql.check(pa.table({"k": [1, 2], "v": [3, 4]}), "k -> v").passed


@pytest.mark.parametrize("seed", range(25))
def test_checks_and_printed_sql_equal_brute_force(seed, tmp_path):
    case, rng = random_case(seed, attributes=3), random.Random(seed)
    nulls = rng.choice(["distinct", "equal"])
    parquet.write_table(case.table, source := tmp_path / "source.parquet")
    for name, spec in case.attributes.items():
        if "lookup" in spec:
            parquet.write_table(spec["lookup"]["table"], tmp_path / f"{name}.parquet")
            spec["lookup"]["table"] = tmp_path / f"{name}.parquet"
    options = {"hierarchies": {"attributes": case.attributes}, "nulls": nulls}
    sides = [
        (rng.choice(case.genschemes(["a0", "a1"])), rng.choice(case.genschemes(["a1", "a2"])[1:]))
        for _ in range(6)
    ]
    texts = [f"{', '.join(sorted(lhs))} -> {', '.join(sorted(rhs))}" for lhs, rhs in sides]
    result = rudsql.check(source, texts, examples=100, violations=tmp_path / "rows.parquet", **options)
    written = Counter(parquet.read_table(tmp_path / "rows.parquet")["rule"].to_pylist())

    for check, (lhs, rhs) in zip(result.checks, sides, strict=True):
        assert_same_rules([check], {lhs: case.measures(lhs, rhs, nulls)})
        groups = defaultdict(Counter)
        for left, right in zip(case.keys(lhs, nulls), case.keys(rhs, nulls), strict=True):
            if left is not None and right is not None:
                groups[left][right] += 1
        strays = sorted(
            (each.total() - max(each.values()) for each in groups.values() if len(each) > 1), reverse=True
        )
        assert [example.violating_rows for example in check.examples] == strays
        assert (check.violating_groups, check.violating_rows) == (len(strays), sum(strays))
        assert written[check.text] == sum(strays) * [each.text for each in result.checks].count(check.text)
    check = result.checks[0]
    assert duckdb.sql(rudsql.sql(source, check, **options)).fetchall() == [
        (check.pairs, check.agreeing_pairs)
    ]
    assert (
        len(duckdb.sql(rudsql.sql(source, check, violations=True, **options)).fetchall())
        == check.violating_groups
    )


def test_mined_rules_guard_later_data(tmp_path):
    stores = tmp_path / "stores.csv"
    stores.write_text("store,state\n1,CA\n2,CA\n3,NY\n")
    (tmp_path / "guards").mkdir()
    hierarchies = {
        "attributes": {"store": {"lookup": {"table": str(stores), "key": "store"}, "chains": ["state"]}}
    }
    today = pa.table({"store": [1, 2, 3, 3], "tax": [7, 7, 4, 4]})
    rules = tmp_path / "guards" / "rules.yaml"
    rudsql.mine(today, target="tax", hierarchies=hierarchies, min_confidence=1, keep="minimal", output=rules)
    assert [check.text for check in rudsql.check(today, rules=rules).checks if check.passed] == [
        "store:state -> tax"
    ]
    assert not rudsql.check(pa.table({"store": [1, 2], "tax": [7, 8]}), rules=rules).passed


def test_files_of_format_version_1_open_whole():
    """These two files stay as they are in every release."""
    folder = FIXTURES / "format_1"
    result = rudsql.check(folder / "sales.csv", rules=folder / "rules.yaml")
    assert [(check.text, check.min_confidence, check.pairs, check.passed) for check in result.checks] == [
        ("store:state -> sold_at:year", 1, 6, True),
        ("item:brand -> price:10", 0.5, 7, True),
    ]
    levels = rudsql.mine(
        folder / "sales.csv", hierarchies=folder / "hierarchies.yaml", max_attributes=0
    ).settings["levels"]
    assert " ".join(levels) == (
        "sold_at sold_at:month sold_at:weekday price:10 store store:state item item:brand item:industry "
        "path path:drive grade grade:level_1 grade:level_2"
    )
