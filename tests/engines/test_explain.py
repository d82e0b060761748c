"""Every engine must explain a change as the embedded one does."""

import pyarrow as pa
import pytest

import rudsql
from tests.test_explain import SIDES, orders, planted

_ROWS = planted(orders(0, 900), {"shop": "s1"}, "avg")
_ROWS = pa.Table.from_pylist(planted(_ROWS, {"kind": None}, "count(*)"))
_METRICS = ["count(*)", "avg(amount)", "100 * (sum(amount) - sum(late = 1)) / sum(units)"]


def _figures(result):
    return [result.before, result.after, result.rest, *(each.contribution for each in result.segments)]


def _assert_same(table, metric, **keywords):
    question = {"metric": metric, "dimensions": "shop,kind,pay", **SIDES}
    there, here = rudsql.explain(**table, **question, **keywords), rudsql.explain(_ROWS, **question)
    assert [each.cell for each in there.segments] == [each.cell for each in here.segments] != []
    assert _figures(there) == pytest.approx(_figures(here))
    return there


@pytest.fixture(scope="module")
def table(site):
    return site.table(_ROWS)


@pytest.mark.parametrize("metric", _METRICS)
def test_the_same_segments(table, metric):
    _assert_same(table, metric)


def test_the_same_segments_when_all_is_counted_in_place(warehouse, table, monkeypatch):
    monkeypatch.setattr("rudsql.cuboids.cut.fetches_finest", lambda *_: False)
    _assert_same(table, _METRICS[1])


def test_the_budget_is_kept(warehouse, table):
    with pytest.raises(rudsql.LimitReached, match="--max-fetch 20 "):
        rudsql.explain(**table, metric="count(*)", dimensions="shop,kind,pay", max_fetch=20, **SIDES)
