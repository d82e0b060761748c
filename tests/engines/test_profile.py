"""`profile` and `decompose` give on every engine what they give on frames."""

from collections import Counter

import pytest

import rudsql
from tests import shops

_COLUMNS = ("order_id", "line", "item_id", "store", "brand", "maker")


@pytest.fixture(scope="module")
def frames():
    rows = [{name: row[name] for name in _COLUMNS} for row in shops.joined(shops.sales(orders=110))]
    rows[3] |= {"brand": "brnad 1"}
    return shops.table([*rows, rows[0]]), shops.table(shops.stores()[1:])


def test_profile(site, frames):
    names = [site.table(frame)["table"] for frame in frames]
    ours, theirs = (
        each.to_dict() for each in (rudsql.profile(site.source, table=names), rudsql.profile(*frames))
    )
    for found in (ours, theirs):
        for part in (*found["tables"], *found["references"]):
            part |= dict.fromkeys(("name", "types", "from", "to"))
    assert ours["references"][0]["orphan_rows"] > 0
    assert (ours["tables"], ours["references"]) == (theirs["tables"], theirs["references"])


def test_decompose(site, frames, tmp_path):
    stored = site.table(frames[0])
    ours = rudsql.decompose(**stored, max_violations=0.02, materialize=tmp_path)
    theirs = rudsql.decompose(frames[0], max_violations=0.02)
    assert [(part.columns, part.rows) for part in ours.tables] == [
        (part.columns, part.rows) for part in theirs.tables
    ]
    assert ours.exception_rows == 1
    if site.name in ("duckdb", "postgres"):  # the others need more than a plain CREATE TABLE
        site.execute(ours.sql)
        rows = site.execute(f"SELECT * FROM {ours.view.name}")
        assert Counter(map(tuple, rows)) == Counter(tuple(row.values()) for row in frames[0].to_pylist())
