"""`mine` against a brute force over all pairs of rows and all genschemes."""

import math
import random
from dataclasses import replace
from datetime import datetime, timedelta

import pyarrow as pa
import pytest

import rudsql
from rudsql.cuboids import costs
from rudsql.engines.embedded import Embedded
from tests.brute_force import Case, assert_same_rules, random_case, random_question


def mined(case, **keywords):
    return rudsql.mine(case.table, hierarchies={"attributes": case.attributes}, **keywords)


@pytest.mark.parametrize("seed", range(60))
def test_rules_equal_brute_force(seed):
    case = random_case(seed)
    question = random_question(case, seed)
    assert_same_rules(mined(case, **question).rules, case.rules(**question))


@pytest.mark.parametrize("seed", range(100, 110))
def test_fragments_give_the_same_rules(seed):
    case = random_case(seed, attributes=3)
    question = random_question(case, seed)
    assert_same_rules(mined(case, fragments=True, **question).rules, case.rules(**question))


@pytest.mark.parametrize("seed", range(200, 220))
def test_the_plans_for_large_tables_give_the_same_rules(seed, monkeypatch):
    """Dropped levels, a forecast and many unions, all on a table that a brute force can check."""
    for name in ("FEW_VALUES", "MANY_VALUES", "CHEAP_KEYS", "WORTH_PLANNING", "PLANNING", "FORECAST_ROWS"):
        monkeypatch.setattr(costs, name, 0)
    monkeypatch.setattr(costs, "ENTROPY_ROWS", 8)
    monkeypatch.setattr(costs, "SAMPLE_ROWS", 12)
    able = replace(Embedded.capabilities, statement_cells=20, most_cuboids=30, most_joins=2)
    monkeypatch.setattr(Embedded, "capabilities", able)
    case = random_case(seed)
    question = random_question(case, seed)
    assert_same_rules(mined(case, **question).rules, case.rules(**question))


@pytest.mark.parametrize("seed", range(6))
def test_a_target_of_many_classes_rides_in_several_weights(seed):
    """The larger ones are too many for that. Most classes of the left side are small, and alike."""
    rng, case = random.Random(seed), Case()
    for name, values in {"a": 3, "b": 12, "c": 40, "y": 10 * (1 + seed)}.items():
        case.columns[name] = case.values[name] = [rng.choice([None, *range(values)]) for _ in range(300)]
        case.attributes[name], case.above[name] = {}, set()
    question = {
        "target": "y",
        "min_support": 0,
        "min_confidence": 0,
        "nulls": ("equal", "distinct")[seed % 2],
    }
    rules = mined(case, **question).rules
    expected = {frozenset(rule.lhs): case.measures(rule.lhs, ["y"], question["nulls"]) for rule in rules}
    assert len(rules) == 8
    assert_same_rules(rules, expected)


@pytest.mark.parametrize(("fragments", "fields_weighed"), [(False, 48), (True, 48), (False, 4)])
def test_keys_wider_than_63_bits(fragments, fields_weighed, monkeypatch):
    monkeypatch.setattr("rudsql.cuboids.costs.FIELDS_WEIGHED", fields_weighed)
    rng, case = random.Random(7), Case()
    for number in range(18):
        values = [*range(18), *(rng.choice([None, *range(18)]) for _ in range(6))]
        case.columns[f"a{number}"] = case.values[f"a{number}"] = [*values, *values[18:22]]
        case.attributes[f"a{number}"], case.above[f"a{number}"] = {}, set()
    rules = mined(
        case, target="a0", min_support=0, min_confidence=0, max_attributes=2, fragments=fragments
    ).rules
    assert len(rules) == 1 + 17 + 17 * 16 // 2
    assert_same_rules(
        rules, {frozenset(rule.lhs): case.measures(rule.lhs, ["a0"], "distinct") for rule in rules}
    )

    every_other = [f"a{number}" for number in range(1, 18)]
    (check,) = rudsql.check(case.table, f"{', '.join(every_other)} -> a0", nulls="equal").checks
    assert_same_rules([check], {frozenset(every_other): case.measures(every_other, ["a0"], "equal")})


@pytest.mark.parametrize("seed", range(300, 308))
def test_all_targets_in_one_run_equal_one_run_each(seed):
    case = random_case(seed, attributes=3)
    thresholds = {"min_support": 0.02, "min_confidence": 0.3}
    rules = mined(case, **thresholds).rules
    for target in case.attributes:
        assert_same_rules(
            [rule for rule in rules if rule.rhs == (target,)], case.rules([target], **thresholds)
        )


@pytest.mark.parametrize("nulls", ["distinct", "equal"])
def test_coarse_levels_that_are_ranked_apart_give_the_same_rules(nulls, monkeypatch, caplog):
    rng, start = random.Random(3), datetime(2023, 12, 20)
    times = [start + timedelta(seconds=rng.randrange(2_000_000)) for _ in range(600)]
    prices = [rng.uniform(-30, 30) for _ in range(600)]
    table = pa.table(
        {
            "at": [*times, None, None, times[0], times[1]],
            "price": [*prices, None, -0.0, math.nan, math.nan],
            "sold": [rng.random() < 0.3 for _ in range(604)],
        }
    )
    levels = {"at": {"levels": ["hour", "day", "week", "month", "weekday"]}, "price": {"levels": [1, 10]}}
    question = {"target": "sold", "min_support": 0, "min_confidence": 0, "nulls": nulls}

    def measured():
        rules = rudsql.mine(table, hierarchies={"attributes": levels}, **question).rules
        return {rule.lhs: rule.to_dict() for rule in rules}

    together = measured()
    monkeypatch.setattr(costs, "MANY_VALUES", 0)
    with caplog.at_level("DEBUG", "rudsql"):
        assert measured() == together
    assert caplog.text.count("AS coarse") == 2
