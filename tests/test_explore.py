"""`mine` with no threshold."""

import random
from datetime import date, timedelta
from itertools import combinations

import pyarrow as pa
import pytest
from pyarrow import parquet

import rudsql
from rudsql.cuboids import costs


def attributes(rule):
    return frozenset(level.partition(":")[0] for level in rule.lhs)


def shuffled(table, column, seed):
    values = table[column].to_pylist()
    random.Random(seed).shuffle(values)
    return table.set_column(table.column_names.index(column), column, [values])


@pytest.fixture(scope="module")
def explored(weather):
    return rudsql.mine(weather, target="temp:10")


def test_weather_leads_with_dew_point_and_humidity(explored):
    assert attributes(explored.rules[0]) == {"dewp", "humid"}
    assert {"time_hour"} in map(attributes, explored.rules)
    assert [rule.mu_plus for rule in explored.rules] == sorted(
        (rule.mu_plus for rule in explored.rules), reverse=True
    )


def test_no_rule_repeats_or_pads_another(explored):
    for better, worse in combinations(explored.rules, 2):
        assert attributes(better) != attributes(worse)
        assert not attributes(better) < attributes(worse)
        assert not attributes(worse) < attributes(better) or better.mu_plus - worse.mu_plus >= 0.02


def test_the_table_fits_80_columns_and_says_what_was_left_out(explored, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = str(explored)
    assert max(map(len, text.splitlines())) <= 80
    for phrase in ("1 row with no target", "year (constant)", "--max-attributes 3", "Guided search"):
        assert phrase in " ".join(text.split())


@pytest.mark.parametrize("sampled_rows", [10**9, 8000])
def test_the_guided_top_ten_hold_nine_of_the_exhaustive(weather, monkeypatch, sampled_rows):
    monkeypatch.setattr(costs, "CHEAP_CELLS", 0)
    monkeypatch.setattr(costs, "SAMPLED_ROWS", sampled_rows)
    monkeypatch.setattr(costs, "SAMPLED_PAIRS", 1)
    question = {"target": "visib", "columns": "origin,month,day,hour,humid,precip,wind_dir", "top": 10}
    found, best = (rudsql.mine(weather, **question, exhaustive=exhaustive) for exhaustive in (False, True))
    assert (found.settings["search"], best.settings["search"]) == ("guided", "exhaustive")
    assert len({*found.rules} & {*best.rules}) >= 9


def test_an_exploration_that_meets_its_limit_says_so(flights):
    result = rudsql.mine(flights, target="carrier", max_candidates=5)
    assert (result.complete, result.stats.candidates) == (False, 5)


def test_flights_carrier_has_the_tail_number_alone(flights):
    rules = rudsql.mine(flights, target="carrier", columns="tailnum,flight,origin,dest,month").rules
    assert ("tailnum",) in [rule.lhs for rule in rules[:3]]


def test_a_shuffled_target_has_no_rule(weather):
    result = rudsql.mine(shuffled(parquet.read_table(weather), "temp", 0), target="temp:10", max_attributes=2)
    assert result.rules == []
    assert str(result).startswith("Nothing determines temp:10")
    assert "Best miss" in str(result)


@pytest.mark.parametrize("seed", range(12))
def test_chance_gives_no_rule_on_small_or_skewed_tables(seed):
    rng = random.Random(seed)
    rows, rare = rng.choice([30, 108, 2000]), rng.choice([0.01, 0.1, 0.5])
    columns = {
        f"c{size}": [rng.randrange(size) for _ in range(rows)] for size in (2, 3, 4, 5, 7, 10, 20, 50, 200)
    }
    table = pa.table(columns | {"y": [rng.random() < rare for _ in range(rows)]})
    assert rudsql.mine(table, target="y", flat=True).rules == []


def test_the_best_miss_names_its_threshold(weather):
    result = rudsql.mine(weather, target="temp:10", columns="month,origin", min_confidence=0.9)
    assert (result.rules, result.best_miss.failed) == ([], "min_confidence")
    assert "under --min-confidence 0.9" in " ".join(str(result).split())


NOISE = {"row", "noise_day", "noise_amount", "noise_code"}


def with_noise(table, seed, rows=None):
    rng = random.Random(seed)
    table = table.take(rng.sample(range(len(table)), rows or len(table)))
    draws = {
        "row": lambda number: number,
        "noise_day": lambda _: date(2020, 1, 1) + timedelta(rng.randrange(1000)),
        "noise_amount": lambda _: round(rng.lognormvariate(3, 1), 2),
        "noise_code": lambda _: f"c{int(rng.paretovariate(1))}",
    }
    for name, draw in draws.items():
        table = table.append_column(name, [list(map(draw, range(len(table))))])
    return table


def sales(rows, seed=0):
    """The target follows from the weekday and the shop, but for 3% of the rows."""
    rng = random.Random(seed)
    days = [date(2021, 1, 1) + timedelta(rng.randrange(1000)) for _ in range(rows)]
    shops = [rng.randrange(12) for _ in days]
    kinds = [
        (day.weekday() * 3 + shop) % 4 if rng.random() > 0.03 else rng.randrange(4)
        for day, shop in zip(days, shops, strict=True)
    ]
    return pa.table({"sold": days, "shop": shops, "kind": kinds})


@pytest.mark.parametrize(("rows", "seed"), [(150, 0), (400, 1), (1000, 2), (8000, 3)])
def test_noise_is_in_no_rule_and_real_rules_stay(weather, rows, seed):
    table = parquet.read_table(weather, columns=["origin", "month", "temp", "dewp", "humid", "wind_dir"])
    table = table.append_column(
        "warm", [[each is not None and each > 55 for each in table["temp"].to_pylist()]]
    )
    rules = rudsql.mine(with_noise(table, seed, rows)).rules
    assert [rule for rule in rules if NOISE & {*attributes(rule), rule.rhs[0].partition(":")[0]}] == []
    assert any({"temp", "dewp", "month"} & attributes(rule) for rule in rules)


@pytest.mark.parametrize("rows", [1500, 70_000])
def test_a_planted_rule_comes_first_and_unpadded(rows):
    rules = rudsql.mine(with_noise(sales(rows), 1), target="kind").rules
    assert rules[0].lhs == ("sold:weekday", "shop")


def test_a_pair_that_tells_nothing_alone_is_found_among_many_columns():
    rng = random.Random(0)
    table = {f"c{number}": [rng.randrange(5) for _ in range(2000)] for number in range(30)}
    table["y"] = [f"{(a + b) % 5}{b % 2}" for a, b in zip(table["c7"], table["c21"], strict=True)]
    assert "c7, c21 -> y" in map(str, rudsql.mine(pa.table(table)).rules[:3])


def test_a_pair_of_fine_levels_is_found_though_a_sample_of_pairs_cannot_show_it(monkeypatch):
    monkeypatch.setattr(costs, "CHEAP_CELLS", 0)
    rng = random.Random(0)
    table = {name: [rng.randrange(1200) for _ in range(20_000)] for name in "abc"}
    table["y"] = [(a // 10 + b // 10) % 2 for a, b in zip(table["a"], table["b"], strict=True)]
    result = rudsql.mine(pa.table(table), target="y", columns="a:10,a:50,a:100,b:10,b:50,b:100,c")
    assert (result.settings["search"], result.rules[0].lhs) == ("guided", ("a:10", "b:10"))


def test_a_day_is_listed_as_such():
    days = [date(2021, 1, 1) + timedelta(number // 5) for number in range(3000)]
    table = pa.table({"at": days, "y": [random.Random(day.toordinal()).randrange(6) for day in days]})
    assert [rule.lhs for rule in rudsql.mine(table, target="y").rules] == [("at",)]


def test_a_month_and_a_weekday_may_go_together():
    days = [date(2021, 1, 1) + timedelta(number // 5) for number in range(1800)]
    table = pa.table({"at": days, "y": [(day.month + day.weekday()) % 5 for day in days]})
    assert rudsql.mine(table, target="y").rules[0].lhs == ("at:weekday", "at:month")


def test_the_list_says_each_thing_once():
    cities = [number % 60 for number in range(1200)]
    columns = {
        "city": cities,
        "name": cities,
        "state": [each // 5 for each in cities],
        "land": [each // 20 for each in cities],
    }
    result = rudsql.mine(
        pa.table({name: [f"v{each}" for each in values] for name, values in columns.items()})
    )
    assert {str(rule) for rule in result.rules if rule.holds} == {
        "city -> name",
        "city -> state",
        "state -> land",
    }
    assert result.left_out.equivalent == [["city", "name"]]


def test_each_target_has_its_turn_and_a_near_constant_one_ranks_low():
    rng = random.Random(0)
    table = {name: [rng.randrange(4) for _ in range(5000)] for name in "abcd"}
    table |= {f"sum_{name}": [x + y for x, y in zip(table["a"], table[name], strict=True)] for name in "bcd"}
    table["shop"] = [f"s{rng.randrange(100)}" for _ in range(5000)]
    table["rare"] = [shop == "s1" for shop in table["shop"]]
    rules = rudsql.mine(pa.table(table), top=30).rules
    targets = [rule.rhs for rule in rules]
    first_third = next(place for place, target in enumerate(targets) if targets[:place].count(target) == 2)
    assert set(targets[:first_third]) == set(targets)
    assert 5 < list(map(str, rules)).index("shop -> rare") < first_third


def test_identifiers_get_no_bins():
    table = pa.table(
        {
            "n": range(500),
            "shop_id": [n * 37 % 4000 for n in range(500)],
            "paid": [n * 37 % 4000 for n in range(500)],
        }
    )
    assert [level for level in rudsql.mine(table, max_attributes=0).settings["levels"] if ":" in level] == [
        "paid:100",
        "paid:500",
    ]


@pytest.mark.parametrize("target", ["kind", "temp"])
def test_reduce_gains_nothing_from_noise(weather, target):
    table = (
        sales(1500) if target == "kind" else parquet.read_table(weather, columns=["month", "dewp", "temp"])
    )
    result = rudsql.reduce(with_noise(table, 0, 1500), target=target)
    used = {name for each in result.front for name in attributes(each)}
    assert used == set(table.column_names) - {target}
    assert result.noise and set(result.noise) <= NOISE


def test_predict_gains_nothing_from_noise():
    rules = rudsql.predict(with_noise(sales(1500), 0), target="kind").rules
    assert rules[0].lhs == ("sold:weekday", "shop")
    assert not NOISE & {name for rule in rules for name in attributes(rule)}
