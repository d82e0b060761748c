"""Whatever text users give, only the product's own errors come out, and no second statement runs."""

from contextlib import suppress

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rudsql
from rudsql.model.notation import parse_level, parse_rule, quote

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=80, database=None)
settings.load_profile("seeded")

PIECES = [
    *(
        "n",
        "s",
        "t",
        ":",
        ",",
        "->",
        '"',
        "'",
        " ",
        "10",
        "0",
        "1e400",
        ".",
        "-",
        "month",
        "prefix_",
        "{}",
        "(",
        ")",
        "$x",
        "\\",
    ),
    *(
        ";",
        "DROP TABLE canary",
        "--",
        "/*",
        "*/",
        "\n",
        "\0",
        "\ud800",
        "SELECT 1",
        " + ",
        "E'",
        "$$",
        "FROM canary",
    ),
]
TEXT = st.text() | st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
KEYS = (
    st.sampled_from(["levels", "chains", "define", "nested", "lookup", "table", "key", "arx", "own_value"])
    | TEXT
)
DOCUMENTS = st.recursive(
    TEXT | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=5,
)


@pytest.fixture(scope="module")
def attempt():
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute(
        "CREATE TABLE canary AS SELECT i AS n, 'a' || i AS s, DATE '2020-01-01' AS t FROM range(3) t(i)"
    )

    def run(job, *arguments, **options):
        with suppress(rudsql.RudsqlError):
            job(connection, *arguments, **{"table": "canary"} | options)
        assert connection.execute("SELECT count(*) FROM canary").fetchall() == [(3,)]

    return run


@given(TEXT)
def test_levels(attempt, text):
    attempt(rudsql.mine, target=text, columns="n", flat=True)
    attempt(rudsql.check, f"n:{text} -> s:{text}")


@given(TEXT)
def test_rules(attempt, text):
    attempt(rudsql.check, text)


@given(TEXT)
def test_sql(attempt, text):
    attempt(rudsql.check, "n -> s", where=text)
    attempt(rudsql.check, "n -> s", table=text)
    attempt(rudsql.check, "n -> s", table=None, query=f"SELECT * FROM canary {text}")
    attempt(rudsql.check, "n:x -> s", hierarchies={"attributes": {"n": {"define": {"x": text}}}})


@given(DOCUMENTS)
def test_hierarchies(attempt, spec):
    attempt(rudsql.check, "n -> s", hierarchies={"attributes": {"n": spec}})


@given(st.binary() | TEXT.map(lambda text: f"attributes:\n  n: {text}".encode(errors="surrogatepass")))
def test_files(attempt, tmp_path_factory, content):
    (path := tmp_path_factory.getbasetemp() / "arbitrary.yaml").write_bytes(content)
    attempt(rudsql.check, "n -> s", hierarchies=path)
    attempt(rudsql.check, rules=path)


@given(TEXT, TEXT)
def test_quoted_names_read_back(attribute, level):
    written = f"{quote(attribute)}:{quote(level)}"
    (left, other), (right,) = parse_rule(f"{written}, {quote(attribute)} -> {written}")
    assert parse_level(left, []) == parse_level(right, []) == (attribute, level)
    assert parse_level(other, []) == (attribute, None)
