"""The limits of a rule, those that `mine` saves, and how a verdict reaches a pipeline."""

import random
from pathlib import Path
from xml.etree import ElementTree

import pyarrow as pa
import pytest
import yaml

import rudsql
from benchmarks.false_alarms import drawn, guard_of_flights

# One large clean group, and 100 small ones with a bad row in two: an eighth of the rows are bad.
LOPSIDED = pa.table({"k": [-1] * 600 + [*range(100)] * 2, "v": [0] * 700 + [1] * 100})


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rules(*specs):
    Path("rules.yaml").write_text(yaml.safe_dump({"version": 2, "rules": list(specs)}))
    return "rules.yaml"


@pytest.mark.parametrize(
    ("limits", "failed"),
    [
        ({}, ["min_confidence"]),
        ({"min_coverage": 1}, ["min_confidence"]),
        ({"min_confidence": 0.999}, []),
        ({"min_confidence": 0.999, "max_violations": 0.12}, ["max_violations"]),
        ({"max_violations": "1/8"}, []),
        ({"expected_violations": 0.1}, []),
        ({"expected_violations": 0.05}, ["expected_violations"]),
        ({"expected_violations": 0}, ["expected_violations"]),
    ],
)
def test_each_limit_has_its_say(limits, failed):
    [check] = rudsql.check(LOPSIDED, rules=rules({"rule": "k -> v", **limits})).checks
    assert (check.failed, check.passed) == (failed, not failed)


def test_coverage_is_of_the_rows_that_pass_where():
    table = pa.table({"k": [1, 1, None, 1, None], "v": [1, 1, 1, None, 1], "c": [1, 1, 1, 1, 0]})
    texts = ["k -> v", "k -> v where c = 1", "k -> v where c = 2"]
    assert [check.failed for check in rudsql.check(table, texts, min_coverage=0.5).checks] == [
        ["min_coverage"],
        [],
        ["no_rows"],
    ]
    assert [rudsql.check(rows, texts, min_coverage=0).passed for rows in (table, table[:0])] == [True, False]


@pytest.mark.parametrize(
    ("limits", "message"),
    [({"severity": "warning"}, "Did you mean 'warn'"), ({"max_violations": 5}, "For 5%, write 0.05")],
)
def test_a_bad_limit_is_refused(limits, message):
    with pytest.raises(rudsql.RudsqlError, match=message):
        rudsql.check(LOPSIDED, rules=rules({"rule": "k -> v", **limits}))


def planted(rng, rows, groups, errors, values=20):
    keys = rng.choices(range(groups), k=rows)
    wrong = [rng.randrange(1, values) if rng.random() < errors else 0 for _ in keys]
    return pa.table({"k": keys, "v": [(key + off) % values for key, off in zip(keys, wrong, strict=True)]})


@pytest.mark.parametrize(("groups", "values"), [(20, 2), (500, 20), (10_000, 20)])
def test_a_saved_guard_is_quiet_at_2_percent_and_stops_6(groups, values):
    rng = random.Random(groups)
    source = planted(rng, 20_000, groups, 0.02, values)
    rudsql.mine(source, target="v", flat=True, min_confidence=0.9, min_support=0, output="rules.yaml")

    def passes(rows, errors):
        return rudsql.check(planted(rng, rows, groups, errors, values), rules="rules.yaml", examples=0).passed

    assert all(passes(rows, 0.02) for rows in [50, 200, 2000] * 5 + [50_000])
    # A row that is alone in its group breaks nothing, so small groups take a larger batch.
    assert not any(passes(max(2000, 5 * groups), 0.06) for _ in range(3))


def test_a_guard_of_flights_is_quiet_on_other_flights_and_stops_nulls():
    unseen, rng = guard_of_flights("rules.yaml")[0], random.Random(0)
    for rows in (50, 50, 500, 5000, 50_000):
        rudsql.check(batch := drawn(unseen, rows, rng), rules="rules.yaml", examples=0).raise_for_failure()
    carriers = pa.array([None if rng.random() < 0.2 else each for each in batch["carrier"].to_pylist()])
    checks = rudsql.check(batch.set_column(0, "carrier", carriers), rules="rules.yaml", examples=0).checks
    assert {key for check in checks for key in check.failed} == {"min_coverage"}


def test_a_warning_is_shown_and_stops_nothing():
    result = rudsql.check(LOPSIDED, rules=rules({"rule": "k -> v", "severity": "warn"}), report="page.html")
    result.raise_for_failure()
    assert (result.exit_code, result.to_dict()["checks"][0]["passed"]) == (0, False)
    assert "Warning: k -> v is broken by 100 rows" in str(result)
    assert 'class="badge warn"' in Path("page.html").read_text()


def test_a_failure_reaches_python_and_junit_with_its_offenders():
    table = pa.table({"k<&": ["]]>\x01"] * 2, "v": [1, 2]})
    specs = rules("k<& -> v", "v -> *", {"rule": "k<& -> *", "severity": "warn"})
    result = rudsql.check(table, rules=specs, output="junit.xml")
    with pytest.raises(rudsql.CheckFailed, match=r"(?s)k<& -> v is broken by 1 row.*\]\]>\\x01 +1 \(1\), 2"):
        result.raise_for_failure()
    [suite] = ElementTree.parse("junit.xml").getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("3", "1")
    assert [(case.get("name"), [each.tag for each in case]) for case in suite] == [
        ("k<& -> v", ["failure"]),
        ("v -> *", []),
        ("k<& -> *", ["system-out"]),
    ]
    assert "]]>\\x01" in suite[0][0].text
