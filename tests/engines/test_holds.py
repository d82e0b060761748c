"""`borders --holds` on every engine."""

import random

import pyarrow as pa
import pytest

from tests.test_holds import assert_equals_brute_force, random_cube


@pytest.mark.parametrize(("seed", "rule"), [(0, "a -> h"), (1, "a, b -> *"), (2, "{} -> h")])
def test_equals_brute_force_and_its_rules_pass(site, seed, rule, tmp_path):
    columns = random_cube(random.Random(seed), 14)
    table = site.table(pa.table(columns))
    assert_equals_brute_force(table, columns, rule, "distinct", 2, tmp_path / "rules.yaml")
