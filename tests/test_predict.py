"""`predict`: each filled value against a brute force, and its estimate against the truth."""

import random
from collections import Counter

import pyarrow as pa
import pytest
from pyarrow import parquet

import rudsql
from benchmarks import datasets
from rudsql import RudsqlError
from tests.brute_force import random_case


def blanked(table, name, seed=0):
    """The table with a fifth of a column's values taken out."""
    rng = random.Random(seed)
    values = [None if rng.random() < 0.2 else value for value in table[name].to_pylist()]
    return table.set_column(table.column_names.index(name), name, pa.array(values, table[name].type))


def restored(result, truth):
    """The share of the filled values that are right."""
    rows, name = result.to_arrow(), result.target
    columns = (column.to_pylist() for column in (rows[name], truth[name], rows[f"{name}_rule"]))
    return sum(guess == value for guess, value, rule in zip(*columns, strict=True) if rule) / result.filled


def noisy(rows, signal, seed=0):
    """y equals a in a share of the rows, and is random in the others."""
    rng = random.Random(seed)
    columns = {
        name: [rng.randrange(size) for _ in range(rows)] for name, size in [("a", 3), ("b", 40), ("c", 40)]
    }
    columns["y"] = [a if rng.random() < signal else rng.randrange(3) for a in columns["a"]]
    return pa.table(columns)


@pytest.mark.parametrize("seed", range(10))
def test_each_gap_gets_the_commonest_value_under_the_first_rule_with_a_class(seed):
    rng, case = random.Random(seed), random_case(seed, attributes=3, max_rows=120)
    keys = case.keys([rng.choice(case.levels("a0")), "a1"], "equal")
    by_key = {key: rng.randrange(4) for key in keys}
    y = case.columns["y"] = [rng.choice([None, 0, *[by_key[key]] * 4]) for key in keys]
    result = rudsql.predict(case.table, target="y", hierarchies={"attributes": case.attributes})

    def expected(row):
        if y[row] is not None:
            return y[row], None, None, None
        for rule in result.rules:
            classes = case.keys(rule.lhs, "distinct")
            peers = Counter(
                v for key, v in zip(classes, y, strict=True) if key == classes[row] and v is not None
            )
            if peers and classes[row] is not None:
                value = min(peers, key=lambda value: (-peers[value], value))
                return value, rule.text, peers.total(), peers[value]
        pytest.fail(f"no rule fills row {row}")

    filled = result.to_arrow()
    origins = filled.select(["y", "y_rule", "y_class_rows", "y_agreeing_rows"]).to_pylist()
    assert [tuple(row.values()) for row in origins] == [expected(row) for row in range(len(y))]
    assert filled.select(case.table.column_names).drop_columns("y") == case.table.drop_columns("y")
    used = Counter(filled["y_rule"].drop_null().to_pylist())
    assert Counter({rule.text: rule.filled for rule in result.rules}) == used


def test_carriers_of_flights_are_restored():
    flights = parquet.read_table(datasets.flights())
    result = rudsql.predict(blanked(flights, "carrier"), target="carrier")
    assert restored(result, flights) > 0.99
    assert result.accuracy == pytest.approx(restored(result, flights), abs=0.01)
    assert result.baseline_accuracy == pytest.approx(58_665 / 336_776, abs=0.01)


@pytest.mark.parametrize(("signal", "best"), [(0, 1 / 3), (0.55, 0.7)])
def test_noise_flatters_neither_the_choice_nor_the_estimate(signal, best):
    truth = noisy(10_000, signal)
    result = rudsql.predict(blanked(truth, "y"), target="y", flat=True)
    assert result.accuracy == pytest.approx(best, abs=0.035)
    assert restored(result, truth) == pytest.approx(best, abs=0.035)


def test_held_out_rows_are_not_learnt_from():
    """Each key has two rows, so a held-out row's twin is held out too in a fifth of the cases."""
    keys = [key for key in range(2000) for _ in range(2)]
    result = rudsql.predict(
        pa.table({"k": keys, "y": [key * 7919 % 1000 for key in keys]}), target="y", flat=True
    )
    assert result.held_out_rows == pytest.approx(800, rel=0.1)
    assert result.accuracy == pytest.approx(0.8, abs=0.05)


def test_rows_keep_their_order_through_a_lookup_that_misses():
    keys = random.Random(0).choices(range(3000), k=6000)
    table = pa.table({"k": keys, "y": [key % 2 for key in keys]})
    lookup = {"table": pa.table({"k": range(2000), "parity": [0, 1] * 1000}), "key": "k"}
    attributes = {"k": {"lookup": lookup, "chains": ["parity"]}}
    result = rudsql.predict(blanked(table, "y"), target="y", hierarchies={"attributes": attributes})
    assert result.rules[0].lhs == ("k:parity",)
    assert result.to_arrow()["k"].to_pylist() == keys


def test_the_order_of_rows_changes_nothing():
    table = blanked(noisy(500, 0.6), "y")
    first, second = (rudsql.predict(each, target="y").to_dict() for each in (table, table[::-1]))
    assert first | {"stats": None} == second | {"stats": None}


def test_output_is_the_filled_rows_whatever_the_columns_are_called(tmp_path):
    names = ["fold", "seed", "answer", "level0", "step", 'a"b_rule', "Phone No."]
    table = pa.table({name: ["p", "q"] * 20 for name in names} | {'a"b': ["it's", "<b>"] * 19 + [None, None]})
    rudsql.predict(table, target='a"b', output=tmp_path / "filled.parquet")
    filled = parquet.read_table(tmp_path / "filled.parquet")
    assert filled['a"b'].to_pylist() == ["it's", "<b>"] * 20
    assert filled.column_names[8:] == ['a"b_rule_', 'a"b_class_rows', 'a"b_agreeing_rows']


@pytest.mark.parametrize("values", [[1], [1, None], [None, 1, 1, None]])
def test_next_to_no_data(values):
    result = rudsql.predict(pa.table({"y": values}), target="y")
    assert result.to_arrow()["y"].to_pylist() == [1] * len(values)
    assert result.filled == values.count(None)
    assert str(result)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"target": "x:10"}, "with no level"),
        ({"target": "empty"}, "nothing to learn from"),
        ({"target": "x", "output": "filled.txt"}, "Unknown suffix"),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises(RudsqlError, match=message):
        rudsql.predict(pa.table({"x": [1, None], "empty": pa.nulls(2, pa.int64())}), **keywords)
