"""Several targets, a required level and measures, on every engine."""

import pytest
from pyarrow import parquet

import rudsql
from tests.test_reduce_several import LEVELS, MEASURES, aggregate_table, assert_same_rows, random_table

_ROWS = random_table(5, rows=400)  # with more cells than the budget below


@pytest.fixture(scope="session")
def stored(site):
    return site.table(_ROWS)


@pytest.mark.parametrize("required", [[], ["n:4", "k"]])
def test_the_aggregate_table(site, stored, required, tmp_path):
    options = {"target": "x,word,flag", "measure": MEASURES, "min_confidence": 0, "hierarchies": LEVELS}
    result = rudsql.reduce(**stored, **options, require=required, materialize=tmp_path / "out.parquet")
    written = parquet.read_table(tmp_path / "out.parquet").to_pylist()
    for rows in (site.execute(result.choice.sql), [row.values() for row in written]):
        assert_same_rows(rows, aggregate_table(_ROWS, required))


@pytest.mark.parametrize("budget", [None, 250])
def test_the_front(site, stored, budget):
    options = {"target": "x,y,word", "require": "n:4", "columns": "k,j,sales", "flat": True}
    limit = {"max_fetch": budget} if site.name != "duckdb" else {}
    theirs, ours = rudsql.reduce(**stored, **options, **limit), rudsql.reduce(_ROWS, **options)
    assert (theirs.complete, theirs.noise) == (True, ours.noise)
    assert [(each.lhs, each.loss) for each in theirs.front] == [
        (each.lhs, pytest.approx(each.loss)) for each in ours.front
    ]


def test_a_measure_that_the_engine_cannot_work_out_is_refused(stored):
    with pytest.raises(rudsql.RudsqlError, match="cannot be worked out"):
        rudsql.reduce(**stored, target="x", measure="no_such_sum(sales)", max_rows=1)
