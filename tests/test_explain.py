"""`explain`, against sums worked out row by row, and on rows with known causes."""

import random
from datetime import date, timedelta
from functools import partial
from itertools import product
from math import nan

import duckdb
import pyarrow as pa
import pytest

import rudsql

SIDES = {"before": "side = 0", "after": "side = 1"}
explain = partial(rudsql.explain, **SIDES)
METRICS = [
    "count(*)",
    "sum(amount)",
    "avg(amount)",
    "count(*) FILTER (late = 1) / count(*)",
    "sum(amount) / sum(units)",
    "100 * (sum(amount) - sum(units)) / count(amount)",
]


def orders(seed, rows=6000, after=0.5):
    """Independent rows with long tails, and with values that differ from shop to shop."""
    draw, made = random.Random(seed), []
    for _ in range(rows):
        shop = draw.randrange(5)
        made.append(
            {
                "side": int(draw.random() < after),
                "shop": f"s{shop}",
                "kind": draw.choice(["a", "b", "c", None]),
                "pay": draw.choice(["cash", "card", "bill"]),
                "amount": round(draw.lognormvariate(2 + shop / 10, 0.6), 2) if draw.random() < 0.95 else None,
                "units": draw.randrange(4),
                "late": int(draw.random() < 0.1 + shop / 50),
            }
        )
    return made


def planted(rows, cell, metric):
    """The rows, with the metric raised in a cell of the second side."""
    draw, made = random.Random(0), []
    for row in rows:
        if row["side"] and cell.items() <= row.items():
            if metric == "count(*)":
                made += [row, row]
            row = row | {
                "amount": row["amount"] and row["amount"] + 15,
                "late": row["late"] | (draw.random() < 0.5),
            }
        made.append(row)
    return made


def cells(rows, metric, dimensions="shop,kind,pay", **more):
    result = explain(pa.Table.from_pylist(rows), metric=metric, dimensions=dimensions, **more)
    return [each.cell for each in result.segments]


def panel(seed, factor, noise=0.02):
    """One row for each unit and side, as in a table of daily totals."""
    draw = random.Random(seed)
    units = [
        {"shop": shop, "kind": kind, "pay": pay, "amount": draw.lognormvariate(6, 1)}
        for shop, kind, pay in product("stuvwx", "abcd", "pqr")
    ]
    return [
        unit | {"side": side, "amount": unit["amount"] * draw.gauss(1, noise) * (factor(unit) if side else 1)}
        for unit in units
        for side in (0, 1)
    ]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("seed", range(3))
def test_figures_are_those_of_the_rows_and_add_up(metric, seed):
    draw, rows = random.Random(seed), orders(seed, 4000)
    for _ in range(3):
        cell = dict(draw.sample([*draw.choice(rows).items()][1:4], draw.choice([1, 2])))
        rows = planted(rows, cell, draw.choice([metric, "count(*)"]))
    rows = [row for row in rows if row["side"] or row["shop"] != "s4"]
    result = explain(pa.Table.from_pylist(rows), metric=metric, dimensions="shop,kind,pay")

    def on_sides(some):
        connection = duckdb.connect()
        connection.register("some_rows", pa.Table.from_pylist(some, schema))
        return [
            connection.sql(f"SELECT {metric} FROM some_rows WHERE {side}").fetchall()[0][0]
            for side in SIDES.values()
        ]

    schema = pa.Table.from_pylist(rows).schema
    assert result.segments
    assert [result.before, result.after] == pytest.approx(on_sides(rows))
    for each in result.segments:
        own = [row for row in rows if each.cell.items() <= row.items()]
        rows = [row for row in rows if not each.cell.items() <= row.items()]
        assert each.rows_before + each.rows_after == len(own)
        for ours, theirs in zip((each.before, each.after), on_sides(own), strict=True):
            assert not ours if theirs is None or theirs != theirs else ours == pytest.approx(theirs)
        assert each.rate is None or each.rate + each.mix == pytest.approx(each.contribution)
    assert result.change == pytest.approx(result.after - result.before)
    assert sum(each.contribution for each in result.segments) + result.rest == pytest.approx(result.change)


@pytest.mark.parametrize("metric", METRICS[:5])
def test_a_random_split_lists_nothing(metric):
    for seed, (rows, after) in enumerate(product((60, 3000), (0.5, 0.1))):
        assert cells(orders(seed, rows, after), metric) == []


@pytest.mark.parametrize("metric", ["count(*)", "sum(precip)", "avg(wind_speed)", "sum(precip) / sum(visib)"])
def test_real_rows_split_at_random_list_nothing(weather, metric):
    query = "SELECT *, CAST(hash(origin, time_hour) % 5 = 0 AS INT) AS side FROM source"
    assert explain(weather, query=query, metric=metric, dimensions="origin,time_hour,temp").segments == []


@pytest.mark.parametrize("metric", METRICS[:5])
@pytest.mark.parametrize("seed", range(2))
def test_planted_segments_are_listed_exactly(metric, seed):
    one, two = {"shop": "s1"}, {"kind": None, "pay": "card"}
    rows = planted(planted(orders(seed, 12_000), one, metric), two, metric)
    assert sorted(cells(rows, metric), key=len) == [one, two]


def test_a_segment_of_three_columns_is_reached():
    cell = {"shop": "s1", "kind": "a", "pay": "card"}
    assert cells(planted(orders(0, 20_000), cell, "avg"), "avg(amount)") == [cell]


@pytest.mark.parametrize("change", [lambda x: x + 5, lambda x: x * 2])
def test_a_change_that_is_the_same_everywhere_lists_nothing(change):
    rows = [
        row | {"amount": change(row["amount"])} if row["side"] and row["amount"] else row for row in orders(0)
    ]
    assert cells(rows, "avg(amount)") == []


def test_a_pure_change_of_mix_shows_as_mix():
    rows = [
        {"side": side, "shop": shop, "kind": kind, "amount": (50 if shop == "s" else 10) + number % 2}
        for side, shop, kind in product((0, 1), "stu", "ab")
        for number in range(300 if side and shop == "s" else 100)
    ]
    result = explain(pa.Table.from_pylist(rows), metric="avg(amount)")
    [segment] = result.segments
    assert (segment.cell, segment.rate, result.rest) == ({"shop": "s"}, 0, 0)
    assert segment.mix == pytest.approx(result.change)


def test_segments_that_cancel_out_appear_or_vanish():
    rows = [row | {"shop": "new"} if row["side"] and row["shop"] == "s0" else row for row in orders(0)]
    rows += [
        row | {"side": 1 - row["side"], "shop": {"new": "s0", "s0": "new"}.get(row["shop"], row["shop"])}
        for row in rows
    ]
    result = explain(pa.Table.from_pylist(rows), metric="count(*)", dimensions="shop,kind")
    found = {each.cell["shop"]: (bool(each.before), bool(each.after)) for each in result.segments}
    assert (result.change, result.rest, found) == (0, 0, {"new": (False, True), "s0": (True, False)})


@pytest.mark.parametrize("seed", range(4))
def test_totals_by_unit_are_judged_by_their_peers(seed):
    def factor(unit):
        return 1.1 * (0.6 if unit["shop"] == "t" else 1) * (1.6 if unit["kind"] + unit["pay"] == "bq" else 1)

    assert cells(panel(seed, lambda _: 1.1), "sum(amount)") == []
    assert sorted(cells(panel(seed, factor), "sum(amount)")[:2], key=len) == [
        {"shop": "t"},
        {"kind": "b", "pay": "q"},
    ]


def test_of_two_values_the_one_that_moved_is_named():
    for shop in "st":
        rows = [row for row in panel(0, lambda unit: 1 + (unit["shop"] == shop)) if row["shop"] in "st"]  # noqa: B023
        assert cells(rows, "sum(amount)") == [{"shop": shop}]


def test_a_segment_is_named_at_the_level_that_tells_its_story():
    rows = orders(0, 12_000)
    for number, row in enumerate(rows):
        row |= {"day": date(2024, 1, 1) + timedelta(number % 28 + 28 * row["side"]), "id": number}
        row |= {"area": "north" if row["shop"] < "s2" else row["shop"], "friday": number % 7 == 4}
    rows = planted(planted(rows, {"friday": True}, "avg"), {"area": "north"}, "avg")
    table, expected = pa.Table.from_pylist(rows), [{"area": "north"}, {"day:weekday": 5}]
    result = explain(table, metric="avg(amount)", exclude="friday,late")
    assert [each.cell for each in result.segments] == expected
    assert {"day", "day:week", "id"} <= {*result.left_out}
    nested = {"attributes": {"shop": {"chains": ["area"]}, "day": {"levels": ["weekday"]}}}
    result = explain(table, metric="avg(amount)", hierarchies=nested)
    assert [each.cell for each in result.segments] == [{"shop:area": "north"}, expected[1]]


def test_a_day_of_the_month_with_a_weekday_is_no_segment():
    days = [date(2024, 1, 1) + timedelta(number) for number in range(60)]
    rows = [{"side": day.month - 1, "date": day, "day": day.day} for day in days if day.day <= 28] * 50
    assert cells(rows, "count(*)", dimensions=None) == []


def test_a_few_totals_are_enough():
    totals = {"a": (100, 102), "b": (200, 90), "c": (150, 149), "d": (120, 121)}
    rows = [{"side": side, "shop": shop, "amount": totals[shop][side]} for shop in totals for side in (0, 1)]
    assert cells(rows, "sum(amount)", dimensions=None) == [{"shop": "b"}]


def test_a_row_may_be_on_both_sides():
    rows = planted(orders(0), {"shop": "s1"}, "count(*)")
    result = rudsql.explain(
        pa.Table.from_pylist(rows), metric="count(*)", before="true", after="side = 1", dimensions="shop"
    )
    assert (result.before, result.after) == (len(rows), sum(row["side"] for row in rows))
    assert [each.cell for each in result.segments] == [{"shop": "s1"}]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "count(DISTINCT shop)"}, r"count\(DISTINCT shop\) does not add up"),
        ({"metric": "max(amount)"}, "does not add up"),
        ({"metric": "median(amount)"}, "does not add up"),
        ({"metric": "sum(amount) * sum(units)"}, "does not add up"),
        ({"metric": "avg(amount) / avg(units)"}, "does not add up"),
        ({"metric": "amount"}, "does not add up"),
        ({"metric": "sum(shop)"}, "cannot add up shop, which is VARCHAR"),
        ({"metric": "sum(amont)"}, "Did you mean 'amount'"),
        ({"metric": "sum(odd)"}, "meets NaN"),
        ({"metric": "sum(units) / sum(side)"}, "rows of --before: it would divide by 0"),
        ({"before": "side = 2"}, "No row passes --before,"),
        ({"after": "side = 2"}, "No row passes --after,"),
        ({"where": "side = 2"}, "No row passes --before or --after"),
        ({"after": "random() < 0.5"}, "--after cannot hold"),
        ({"after": "side = max(side)"}, "--after takes a condition on one row"),
    ],
)
def test_what_cannot_be_answered_is_named(options, message):
    table = pa.Table.from_pylist([row | {"odd": nan} for row in orders(0, 20)])
    with pytest.raises(rudsql.RudsqlError, match=message):
        explain(table, **{"metric": "count(*)"} | options)


def test_a_limit_leaves_the_segments_found_so_far(monkeypatch):
    def stop(*_):
        raise rudsql.LimitReached("Stopped.")

    monkeypatch.setattr("rudsql.search.remainder.Remainder.take", stop)
    rows = planted(orders(0), {"shop": "s1"}, "avg")
    result = explain(pa.Table.from_pylist(rows), metric="sum(late = 1) / count(*)", dimensions="shop")
    assert (result.exit_code, [each.cell for each in result.segments]) == (3, [{"shop": "s1"}])


@pytest.mark.parametrize("cell", [{"shop": "s1"}, {"shop": "none"}])
def test_outputs(cli, tmp_path, cell):
    rows = [row | {"shop": row["shop"].replace("s1", "=<s1>")} for row in planted(orders(0), cell, "avg")]
    duckdb.from_arrow(pa.Table.from_pylist(rows)).write_parquet(source := str(tmp_path / "orders.parquet"))
    run = partial(
        cli,
        "explain",
        source,
        "--metric",
        "avg(amount)",
        "--before",
        "side = 0",
        "--after",
        "side = 1",
        "--exclude",
        "late",
    )
    found = [{"shop": "=<s1>"}] * (cell["shop"] == "s1")
    result = run("--format", "json", "--report", tmp_path / "page.html").json
    assert [each["cell"] for each in result["segments"]] == found
    assert result["settings"]["dimensions"] == ["shop", "kind", "pay", "units"]
    assert "<s1>" not in (tmp_path / "page.html").read_text()
    assert run("--format", "csv").stdout.startswith('"segment","before","after","contribution"')
    assert run("--output", tmp_path / "out.parquet").exit_code == 0
    assert len(duckdb.read_parquet(str(tmp_path / "out.parquet"))) == len(found)
    assert ("No segment stands out" in run().stdout) == (not found)
    assert run("--dry-run", "--format", "json").json["rows"] == len(rows)


def test_where_everything_changed_the_largest_shifts_are_listed(weather):
    sides = {"before": "year between 1990 and 1999", "after": "year between 2000 and 2009"}
    result = rudsql.explain(weather.with_name("planes.csv"), metric="count(*)", **sides)
    assert {"manufacturer": "AIRBUS"} in [each.cell for each in result.segments]


def test_a_segment_that_moved_wildly_is_listed_and_not_those_that_stood_still():
    draw = random.Random(0)
    rows = [{"side": n % 2, "region": "NEW"[n % 3], "amount": draw.gauss(15, 3)} for n in range(240)]
    wild = [
        row | {"amount": draw.choice([15, 1500])} if row["side"] and row["region"] == "N" else row
        for row in rows
    ]
    result = explain(pa.Table.from_pylist(wild), metric="avg(amount)")
    assert [each.cell for each in result.segments] == [{"region": "N"}]


@pytest.mark.parametrize("seed", range(3))
def test_a_small_side_of_many_small_cells_is_not_taken_for_a_panel(seed):
    draw = random.Random(seed)
    rows = [row | {"item": f"i{draw.randrange(1200)}"} for row in orders(seed, after=0.04)]
    assert explain(pa.Table.from_pylist(rows), metric="sum(amount)").segments == []
