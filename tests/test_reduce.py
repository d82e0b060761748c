"""`reduce` against a brute force over all genschemes, and on the weather."""

import math
import random
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import duckdb
import pyarrow as pa
import pytest
from pyarrow import parquet

import rudsql
from rudsql import RudsqlError
from rudsql.cuboids import costs
from tests.brute_force import random_case

WEATHER = Path(__file__).parent.parent / "fixtures" / "weather.parquet"
NAN, INF = math.nan, math.inf


def weather(**keywords):
    return rudsql.reduce(WEATHER, target="temp:10", columns="time_hour,origin", **keywords)


def built(choice, source=None):
    with duckdb.connect() as connection:
        if source is not None:
            connection.register("source", source)
        return connection.sql(choice.sql).to_arrow_table()


def brute_force(case):
    """Each left side's groups, RMSE, spread and confidence, for the target a0."""
    known = sum(value is not None for value in case.values["a0"])
    figures = {}
    for lhs in case.genschemes([name for name in case.attributes if name != "a0"]):
        groups = defaultdict(list)
        for key, value in zip(case.keys(lhs, "equal"), case.values["a0"], strict=True):
            groups[key] += [] if value is None else [value]
        filled = [values for values in groups.values() if values]
        error = sum((value - fmean(values)) ** 2 for values in filled for value in values)
        spread = max(max(values) - min(values) for values in filled)
        confidence = case.measures(lhs, ["a0"], "equal")["confidence"]
        figures[lhs] = len(groups), round(math.sqrt(error / known), 9), spread, confidence
    return figures


@pytest.mark.parametrize("seed", range(16))
def test_front_and_choice_equal_brute_force(seed, monkeypatch):
    if seed % 2:  # the walk that prunes
        monkeypatch.setattr(costs, "CHEAP_CELLS", 0)
    case = random_case(seed, attributes=3, max_rows=20)
    figures = brute_force(case)
    limits = [{"max_rmse": 0.87}, {"min_confidence": "0.6"}, {"max_rows": 5}][seed % 3]
    result = rudsql.reduce(
        case.table, target="a0", hierarchies={"attributes": case.attributes}, exhaustive=True, **limits
    )

    points = {(groups, rmse) for groups, rmse, _, _ in figures.values()}
    best = sorted(p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points))
    assert [each.groups for each in result.front] == [groups for groups, _ in best]
    for each, (_, rmse) in zip(result.front, best, strict=True):
        assert each.rmse == pytest.approx(rmse)
        found = each.groups, each.rmse, each.spread, each.confidence
        assert found == pytest.approx(tuple(map(float, figures[frozenset(each.lhs)])))

    if "max_rows" in limits:
        assert result.choice.rmse == pytest.approx(min(rmse for groups, rmse in points if groups <= 5))
    else:
        good = [
            groups
            for groups, rmse, _, confidence in figures.values()
            if (rmse <= 0.87 if "max_rmse" in limits else confidence * 5 >= 3)
        ]
        assert (result.choice and result.choice.groups) == min(good, default=None)


def test_the_query_of_the_choice_is_saved_alone(tmp_path):
    weather(max_rmse=2.2, output=tmp_path / "3h.sql")
    assert len(duckdb.sql((tmp_path / "3h.sql").read_text()).fetchall()) == 2908


def test_the_weather_front_and_its_aggregate_table(tmp_path):
    result = weather(max_rmse=2.2, materialize=tmp_path / "3h.parquet")
    front = {each.lhs: (each.groups, round(each.rmse, 2)) for each in result.front}
    assert front["time_hour",] == (8714, 1.86)
    assert front["time_hour:3h",] == (2908, 2.14)
    assert front["time_hour:6h",] == (1455, 2.71)
    assert front["time_hour:day",] == (364, 4.85)
    assert result.to_dict()["choice"]["lhs"] == ["time_hour:3h"]
    assert result.to_arrow()["rmse"].to_pylist() == [each.rmse for each in result.front]

    for table in (built(result.choice), parquet.read_table(tmp_path / "3h.parquet")):
        assert table.column_names == [
            "time_hour_3h",
            "row_count",
            "temp_count",
            "temp_avg",
            "temp_min",
            "temp_max",
        ]
        assert table.num_rows == 2908
        assert sum(table["row_count"].to_pylist()) == 26115


def test_a_guided_search_finds_columns_that_tell_nothing_alone(monkeypatch):
    monkeypatch.setattr(costs, "CHEAP_CELLS", 0)
    rng = random.Random(1)
    columns = {name: [rng.randrange(3) for _ in range(600)] for name in "abcdefgh"}
    columns["y"] = [(c + f) % 3 for c, f in zip(columns["c"], columns["f"], strict=True)]
    result = rudsql.reduce(pa.table(columns), target="y", max_rmse=0)
    assert (result.choice.lhs, result.settings["search"]) == (("c", "f"), "guided")
    assert result.stats.candidates < 2**8


@pytest.mark.parametrize("keywords", [{}, {"timeout": 600}, {"require": "time_hour:month"}])
def test_a_guided_search_has_exact_figures_where_levels_have_the_same_groups(keywords, monkeypatch):
    everything = weather(**keywords)
    monkeypatch.setattr(costs, "CHEAP_CELLS", 0)
    guided = weather(**keywords)
    assert guided.settings["search"] == "guided"
    assert set(guided.tried) <= set(everything.tried)
    assert guided.front[-5:] == everything.front[-5:]


def test_a_text_target_keeps_its_commonest_value_and_every_row():
    table = pa.table({"row_count": ["a", "a", "a", None, None, "b"], 'a"b': ["x", "x", "y", "z", "z", None]})
    result = rudsql.reduce(table, target='a"b', min_confidence=0.5)
    assert "rmse" not in result.choice.to_dict()
    assert built(result.choice, table).to_pydict() == {
        "row_count": ["a", "b", None],
        "row_count_": [3, 1, 2],
        'a"b': ["x", None, "z"],
        'a"b_count': [2, 1, 2],
    }


def test_nan_and_infinity_are_counted_apart():
    table = pa.table({"k": list("aaaabb"), "x": [1, 3, NAN, INF, -INF, None]})
    result = rudsql.reduce(table, target="x", max_rows=1)
    assert (result.choice.rmse, result.choice.spread, result.not_finite) == (1, 2, 3)
    assert built(result.choice, table).to_pylist() == [
        {"row_count": 6, "x_count": 2, "x_avg": 2, "x_min": 1, "x_max": 3}
    ]
    assert "3 NaN or infinite values" in str(result)


def test_a_small_error_on_large_values_is_not_lost():
    far = pa.table({"k": list("aabb"), "x": [1e12, 1e12 + 1, 1e12 + 10, 1e12 + 11]})
    assert rudsql.reduce(far, target="x").front[-1].rmse == 0.5
    apart = pa.table({"k": list("aabb"), "x": [-1e12, -1e12, 1e12, 1e12 + 1]})
    assert rudsql.reduce(apart, target="x", max_rmse=0).choice is None


@pytest.mark.parametrize(("values", "groups"), [([], []), ([1.5], [1]), ([None, None], [1])])
def test_next_to_no_data(values, groups):
    table = pa.table({"k": pa.array(["a"] * len(values), pa.string()), "x": pa.array(values, pa.float64())})
    result = rudsql.reduce(table, target="x", max_rows=3)
    assert [each.groups for each in result.front] == groups
    assert str(result)


def test_a_search_that_is_stopped_keeps_what_it_found():
    result = weather(max_candidates=5)
    assert (result.complete, result.exit_code, result.stats.candidates) == (False, 3, 5)
    assert result.front[0].groups == 1


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"target": "k", "max_rmse": 1}, "needs a numeric target"),
        ({"target": "x", "max_rmse": -1}, "0 or more"),
        ({"target": "huge"}, "too large to square"),
        ({"target": "x", "materialize": "out.csv"}, "needs a choice"),
        ({"target": "x", "output": "out.sql"}, "needs a choice"),
        ({"target": "x", "output": "out.sql", "max_rmse": 0}, "No roll-up that was tried meets"),
        (
            {"target": "x", "materialize": "out.csv", "max_rmse": 0},
            "No roll-up that was tried meets --max-rmse 0",
        ),
    ],
)
def test_refusals_write_nothing(keywords, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(RudsqlError, match=message):
        rudsql.reduce(pa.table({"k": ["a", "a"], "x": [1, 2], "huge": [1e200, 1e200]}), **keywords)
    assert not list(tmp_path.iterdir())
