"""`reduce` with several targets, required levels and measures, against a brute force."""

import math
import random
from collections import Counter, defaultdict
from itertools import product
from statistics import fmean

import pyarrow as pa
import pytest

import rudsql
from rudsql import RudsqlError
from rudsql.cuboids import costs
from tests.test_reduce import built

CHAINS = [[None, "n:4", "n:2", "n"], [None, "k"], [None, "j"]]  # coarsest first
LEVELS = {"attributes": {"n": {"levels": ["2", "4"]}, "k": {}, "j": {}}}
MEASURES = ["sum(sales)", "count(DISTINCT j) AS kinds", "count(*) FILTER (WHERE sales > 4)"]


def random_table(seed, rows=40):
    rng = random.Random(seed)
    n, k = rng.choices(range(8), k=rows), rng.choices(["a", "b", None], k=rows)
    return pa.table(
        {
            "n": n,
            "k": k,
            "j": rng.choices("pq", k=rows),
            "x": [rng.choice([None, each, each + 0.5, each + 1]) for each in n],
            "y": [100 * (each == "a") + rng.randrange(60) for each in k],
            "word": [rng.choice([each, each, "z"]) for each in k],
            "flag": rng.choices([True, False, None], k=rows),
            "sales": rng.choices(range(9), k=rows),
        }
    )


def groups_of(table, lhs):
    groups, levels = defaultdict(list), [level.partition(":")[::2] for level in lhs]
    for row in table.to_pylist():
        groups[tuple(row[name] // int(bin) if bin else row[name] for name, bin in levels)].append(row)
    return groups


def loss(groups, target):
    values = [[row[target] for row in rows] for rows in groups.values()]
    if target == "word":
        pairs = sum(math.comb(len(each), 2) for each in values)
        return 1 - sum(math.comb(n, 2) for each in values for n in Counter(each).values()) / pairs
    known = [[value for value in each if value is not None] for each in values]
    return math.sqrt(fmean((value - fmean(each)) ** 2 for each in known for value in each))


def aggregate_table(table, lhs):
    """For the targets x, word and flag, and `MEASURES`."""
    expected = []
    for key, rows in groups_of(table, lhs).items():
        x, sales = [row["x"] for row in rows if row["x"] is not None], [row["sales"] for row in rows]
        figures = [len(rows), len(x), *((fmean(x), min(x), max(x)) if x else [None] * 3)]
        for target in ("word", "flag"):
            counts = Counter(row[target] for row in rows).items()
            figures += min(counts, key=lambda each: (-each[1], each[0] is None, each[0]))
        measures = sum(sales), len({row["j"] for row in rows}), sum(each > 4 for each in sales)
        expected.append((*key, *figures, *measures))
    return sorted(expected, key=lambda row: [(value is None, value) for value in row[: len(lhs)]])


def assert_same_rows(found, expected):
    assert [tuple(row) for row in found] == [pytest.approx(row) for row in expected]


@pytest.mark.parametrize("seed", range(20))
def test_front_and_choice_equal_brute_force(seed, monkeypatch):
    if seed % 2:  # the walk that prunes
        monkeypatch.setattr(costs, "CHEAP_CELLS", 0)
    table, required = random_table(seed), [[], ["n:4"], ["k"], ["n:2", "j"], ["n"]][seed % 5]
    most = 2 if seed % 3 == 0 else None
    chains = [chain[max(map(chain.index, {None, *required} & {*chain})) :] for chain in CHAINS]
    figures = {}
    for levels in product(*chains):
        if len(lhs := tuple(filter(None, levels))) <= (most or 3):
            groups = groups_of(table, lhs)
            figures[lhs] = len(groups), [loss(groups, target) for target in ("x", "y", "word")]
    _, top = next(iter(figures.values()))
    points = {
        (groups, round(fmean(own / first for own, first in zip(losses, top, strict=True)), 9))
        for groups, losses in figures.values()
    }
    best = sorted(p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points))

    result = rudsql.reduce(
        table,
        target=["x", "y:10", "word"],
        require=required,
        hierarchies=LEVELS,
        max_rmse={"x": 1.21, "y": 45.01},
        min_confidence="word=0.3",
        max_attributes=most,
        exhaustive=True,
    )
    assert_same_rows([(each.groups, pytest.approx(each.loss, 1e-5)) for each in result.front], best)
    for each in result.front:
        x, y, word = each.targets
        assert [x.rmse, y.rmse, 1 - word.confidence] == pytest.approx(figures[each.lhs][1])
    good = [size for size, (x, y, word) in figures.values() if x <= 1.21 and y <= 45.01 and word <= 0.7]
    assert (result.choice and result.choice.groups) == min(good, default=None)


@pytest.mark.parametrize("required", [[], ["k"], ["n:2", "k"]])
def test_the_aggregate_table_equals_brute_force(required):
    table = random_table(1)
    result = rudsql.reduce(
        table, target="x,word,flag", require=required, measure=MEASURES, max_attributes=len(required),
        min_confidence=0, hierarchies=LEVELS,
    )  # fmt: skip
    rows = built(result.choice, table)
    assert_same_rows([row.values() for row in rows.to_pylist()], aggregate_table(table, required))
    assert rows.column_names[-7:-1] == ["word", "word_count", "flag", "flag_count", "sum_sales", "kinds"]
    assert result.to_arrow()["rmse(x)"].to_pylist() == [each.targets[0].rmse for each in result.front]
    assert "the RMSE of x and the confidence of word, flag" in " ".join(str(result).split())


def test_measures_get_distinct_names_and_an_alias_keeps_its_own():
    table = pa.table({"x": [1, 2], "Net $": [3, 4], "s": [{"a": 1}, {"a": 5}]})
    measures = {
        'sum("net $")': ("sum_net", 7),
        'SUM("Net $")': ("sum_net_", 7),
        "sum(x) / count(*)": ("sum_x_per_count_rows", 1.5),
        "max(cast(x AS text)) as row_count": ("row_count", "2"),
        'max(s.a) AS "a ""b"" as c"': ('a "b" as c', 5),
        "100 * product(x)": ("_100_times_product_x", 200),
    }
    result = rudsql.reduce(table, target="x", measure=list(measures), max_rows=1)
    [row] = built(result.choice, table).to_pylist()
    assert (row["row_count_"], list(row.items())[5:]) == (2, list(measures.values()))


def test_a_measures_column_is_a_dimension_only_if_it_is_named():
    def levels(**keywords):
        table = random_table(0).select(["k", "x", "sales"])
        options = {"target": "x", "measure": "sum(sales)", "flat": True, "max_rows": 9}
        return rudsql.reduce(table, **options, **keywords).settings["levels"]

    assert (levels(), levels(columns="sales"), levels(require="sales:5")) == (
        ["k"], ["sales"], ["k", "sales:5"],
    )  # fmt: skip


def test_a_picked_measure_is_written_as_the_file_writes_it(tmp_path):
    (source := tmp_path / "t.csv").write_text("day,x\n31.01.2024,1\n01.02.2024,2\n")
    rudsql.reduce(source, target="x", measure="max(day)", max_rows=1, materialize=tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split()[1].endswith(",01.02.2024")


@pytest.mark.parametrize("guided", [False, True])
def test_noise_is_what_tells_of_no_target_beyond_the_required_levels(guided, monkeypatch):
    if guided:
        monkeypatch.setattr(costs, "CHEAP_CELLS", 0)
    rng = random.Random(3)
    columns = {name: rng.choices(range(8), k=900) for name in ("n", "a", "b", "idle", "noise")}
    columns["x"] = [a + n // 4 + rng.random() for a, n in zip(columns["a"], columns["n"], strict=True)]
    columns["y"] = [b + rng.random() for b in columns["b"]]
    result = rudsql.reduce(
        pa.table(columns), target="x,y", require="n:4,idle", flat=True, max_rmse=["x=0.3", "y=0.3"]
    )
    assert (set(result.choice.lhs), result.noise) == ({"n:4", "idle", "a", "b"}, ["n", "noise"])
    assert all({"n:4", "idle"} <= set(each.lhs) for each in result.front)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"target": "x,x:2"}, "names x twice"),
        ({"max_rmse": 1}, "must name its target"),
        ({"max_rmse": {"sales": 1}}, "sales, which is no target"),
        ({"max_rmse": ["x=1", "X=2"]}, "more than once for x"),
        ({"max_rmse": "x=much"}, "0 or more, not much"),
        ({"max_rmse": "word=1"}, "needs a numeric target"),
        ({"require": "x:2"}, "belongs to a target"),
        ({"require": "n:2", "exclude": "n"}, "both required and excluded"),
        ({"require": "n,k", "max_attributes": 1}, "needs --max-attributes 2"),
        ({"require": "j", "max_rows": 1, "materialize": "out.csv"}, "nearest is j, with 2 rows"),
        ({"measure": "sum(x)"}, "does nothing without a choice"),
        ({"measure": "sum(n) + sales"}, "reads sales outside an aggregate"),
        ({"measure": "1"}, "takes an aggregate"),
        ({"measure": "sum(sale)"}, "Did you mean 'sales'"),
        ({"measure": "sum(word)"}, "cannot be worked out"),
        ({"measure": "even(sales)"}, "cannot be worked out"),
        ({"measure": "sum(n) OVER ()"}, "cannot hold a subquery, a window"),
        ({"measure": "sum(n); SELECT 1"}, "one piece of SQL"),
        ({"measure": ["sum(n) AS a", "min(n) AS A"]}, "Two measures are called a"),
    ],
)
def test_refusals(keywords, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(RudsqlError, match=message):
        rudsql.reduce(random_table(0), **{"target": "x,y,word"} | keywords)
