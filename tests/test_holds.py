"""`borders --holds`, against the brute force and against `check`."""

import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
import yaml

import rudsql
from rudsql.cuboids.cut import Cut
from tests.cube_brute_force import expected, observed

DOMAINS = [[1, 2], ["x", "it's", "", None], [0.1, -1.25, None], [True, False], [date(2024, 1, 31), None]]
RULES = {"a -> h": ("a", "h"), "a, b -> h": ("ab", "h"), "a -> b, h": ("a", "bh"), "a, b -> *": ("ab", "*")}
RULES["{} -> h"] = ("", "h")


def random_cube(rng, rows):
    domains = {f"d{number}": domain for number, domain in enumerate(rng.sample(DOMAINS, 3))}
    domains |= {"a": [1, 2, 3, None], "b": ["p", "q"], "h": [0.5, 1.5, None]}
    return {name: [domain[0], *rng.choices(domain, k=rows - 1)] for name, domain in domains.items()}


def where_it_holds(columns, rule, nulls, least):
    lhs, rhs = RULES[rule]

    def passes(rows):
        seen = {}
        for row in rows:
            left, right = (
                [row if name == "*" else columns[name][row] for name in side] for side in (lhs, rhs)
            )
            if (nulls == "equal" or None not in left + right) and seen.setdefault(
                tuple(left), right
            ) != right:
                return False
        return len(rows) >= least

    return expected({name: values for name, values in columns.items() if name[0] == "d"}, passes)


def assert_equals_brute_force(table, columns, rule, nulls, least, path):
    having = f"count(*) >= {least}"
    found = rudsql.borders(
        **table, holds=rule, having=having, dimensions="d0,d1,d2", nulls=nulls, output=path
    )
    answer = where_it_holds(columns, rule, nulls, least)
    assert (observed(found.general), observed(found.specific)) == (answer.general, answer.specific)
    assert found.constraints[f"{rule} holds"] == "monotone"
    if found.general:
        checked = rudsql.check(**table, rules=path)
        assert checked.passed
        assert [each.figures.rows for each in checked.checks] == [each.count for each in found.general]


@pytest.mark.parametrize("seed", range(40))
def test_equals_brute_force_and_its_rules_pass(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    if seed % 2:
        monkeypatch.setattr(Cut, "finest", None)
    columns = random_cube(rng, rng.randint(2, 30))
    rule, nulls = rng.choice(list(RULES)), rng.choice(["distinct", "equal"])
    table = {"source": pa.table(columns)}
    assert_equals_brute_force(table, columns, rule, nulls, rng.randint(1, 4), tmp_path / "rules.yaml")


def test_default_dimensions_are_the_columns_that_the_rule_does_not_read(tmp_path):
    rows = {"country": ["US", "US", "DE", "DE"], "zip": [1, 1, 2, 2], "city": ["a", "a", "b", "c"]}
    found = rudsql.borders(pa.table(rows), holds="zip -> city", output=tmp_path / "rules.yaml")
    assert [each.cell for each in found.general] == [{"country": "US"}]
    assert yaml.safe_load((tmp_path / "rules.yaml").read_text())["rules"] == [
        {"rule": "zip -> city where \"country\" = 'US'", "min_coverage": 0}
    ]


@pytest.mark.parametrize(
    ("values", "level"),
    [
        (pa.array([0.29, 0.3, float("nan"), float("inf")], pa.float32()), "d"),
        (pa.array([0.29, 0.3, float("nan"), -0.1], pa.float32()), "d:0.1"),
        ([0.1 + 0.2, 0.3, 1e-9, -0.0], "d"),
        ([Decimal("0.10"), Decimal("2.25"), Decimal("-7"), None], "d:0.5"),
        ([datetime(2024, month, 1, tzinfo=UTC) for month in (1, 2, 3, 4)], "d"),
        ([datetime(2024, month, 1, tzinfo=UTC) for month in (1, 2, 3, 4)], "d:month"),
        (["ab where 1", "a\\b", "é\n", "x -> y"], "d:prefix_3"),
    ],
)
def test_a_saved_condition_picks_the_rows_of_its_cell(values, level, tmp_path):
    table, path = pa.table({"d": values, "h": range(4)}), tmp_path / "rules.yaml"
    rudsql.borders(table, holds="{} -> h", dimensions=level, time_zone="America/New_York", output=path)
    assert [each.figures.rows for each in rudsql.check(table, rules=path).checks] == [1] * 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"holds": "origin -> temp within 1"}, "a dependency or a key"),
        ({"holds": "origin references a(b)"}, "a dependency or a key"),
        ({"holds": "origin -> temp where hour = 1"}, "use --where"),
        ({"having": "count(*) > 9", "nulls": "equal"}, "--nulls does nothing"),
        ({"having": "count(*) > 9", "output": "rules.yaml"}, "Give --holds"),
    ],
)
def test_refusals_name_their_cause(weather, options, message):
    with pytest.raises(rudsql.RudsqlError, match=message):
        rudsql.borders(weather, dimensions="month", **options)
