"""`mine` against a brute force over all pairs of rows and all genschemes."""

import random

import pytest

import rudsql
from rudsql.counting import encoding, mapping
from rudsql.counting.encoded import Encoded
from rudsql.counting.plan import Costs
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
    monkeypatch.setattr(mapping, "_FEW_VALUES", 0)
    monkeypatch.setattr(mapping, "_CHEAP_KEYS", 0)
    monkeypatch.setattr(encoding, "_JOINS_TOGETHER", 2)
    monkeypatch.setattr(Encoded, "costs", Costs(statement=20, scan=1, leaves=30, forecast_above=0))
    monkeypatch.setattr("rudsql.counting.encoded.SAMPLE_ROWS", 12)
    monkeypatch.setattr("rudsql.counting.plan._WORTH_PLANNING", 0)
    monkeypatch.setattr("rudsql.counting.plan._PLANNING_CELLS", 0)
    case = random_case(seed)
    question = random_question(case, seed)
    assert_same_rules(mined(case, **question).rules, case.rules(**question))


@pytest.mark.parametrize(("fragments", "fields_weighed"), [(False, 48), (True, 48), (False, 4)])
def test_keys_wider_than_63_bits(fragments, fields_weighed, monkeypatch):
    monkeypatch.setattr("rudsql.counting.plan._FIELDS_WEIGHED", fields_weighed)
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
