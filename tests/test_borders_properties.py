"""Random tables and constraints against the brute force, on both ways of counting."""

import operator
import random
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

import duckdb
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rudsql
from rudsql.cuboids import costs, layout
from rudsql.cuboids.cut import Cut
from tests.cube_brute_force import aggregate, expected, observed

COMPARISONS = {
    ">=": operator.ge,
    ">": operator.gt,
    "<=": operator.le,
    "<": operator.lt,
    "=": operator.eq,
    "<>": operator.ne,
}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": lambda x, y: Fraction(x) / y}
DOMAINS = [[1, 2], ["x", "", "ALL", None], [0.5, -1.25, None], [True, False], ["only"], [3, 4, 5], [None]]
MEASURES = [
    [0, 1, 2, 5],
    [-3, -1, 0, 2, None],
    [1, 4, None, None],
    [0.1, 0.2, 0.7, None],
    [Decimal("0.10"), Decimal("2.25")],
]


class Measure(NamedTuple):
    text: str
    of: object  # a function of row numbers


@pytest.fixture(scope="module")
def connection():
    return duckdb.connect()


@pytest.fixture(params=["projecting", "branching", "by rank"])
def counting(request, monkeypatch):
    if request.param == "branching":
        monkeypatch.setattr(costs, "LARGE_PROJECTION", 8)
        monkeypatch.setattr(costs, "SMALL_PROJECTION", 8)
    if request.param == "by rank":
        monkeypatch.setattr(Cut, "finest", None)
    return request.param


def random_measure(rng, columns, reported):
    rows = range(len(columns["m"]))
    condition, wanted = rng.choice(
        [("", rows), ("", rows), (" FILTER (WHERE f = 1)", [row for row in rows if columns["f"][row]])]
    )
    function = rng.choice(["rows", "rows", "freq", "count", "distinct", "sum", "sum", "min", "max", "avg"])
    call = {"rows": "count(*)", "freq": "freq()", "distinct": "count(DISTINCT m)"}.get(
        function, f"{function}(m)"
    )

    def of(members):
        members = [row for row in members if row in wanted]
        if function == "freq":
            return Fraction(len(members), len(wanted)) if wanted else None
        return (
            len(members)
            if function == "rows"
            else aggregate(function, [columns["m"][row] for row in members])
        )

    reported[call + condition] = of
    return Measure(call + condition, of)


def random_constraint(rng, columns, reported):
    measure = first = random_measure(rng, columns, reported)
    if rng.random() < 0.3:
        symbol, factor = rng.choice(list(ARITHMETIC)), rng.choice([-2, 0, 3])
        second = rng.choice([random_measure, lambda *_: Measure(f"({factor})", lambda _: factor)])(
            rng, columns, reported
        )

        def combined(members):
            with suppress(TypeError, ZeroDivisionError):
                return ARITHMETIC[symbol](first.of(members), second.of(members))

        measure = Measure(f"{first.text} {symbol} {second.text}", combined)
    rows = range(len(columns["m"]))
    met = Fraction(
        measure.of(rng.sample(rows, rng.randint(0, len(rows)) // 2)) or 0
    )  # so that some cell ties
    comparison = rng.choice([*COMPARISONS, ">=", ">=", "<="])
    return Measure(
        f"{measure.text} {comparison} {met.numerator} / {met.denominator}",
        lambda members: (value := measure.of(members)) is not None and COMPARISONS[comparison](value, met),
    )


def agree(rng, connection, columns, levels, *, above=None, nested=(), empty_cells=False, **options):
    rows = range(len(next(iter(columns.values()))))
    values = rng.choice(MEASURES)
    columns = columns | {"m": [rng.choice(values) for _ in rows], "f": [rng.randint(0, 1) for _ in rows]}
    typed = {"m": pa.array(columns["m"], pa.array(values).type)}
    connection.register("t", pa.table(columns | typed))
    reported = {}
    constraints = [random_constraint(rng, columns, reported) for _ in range(rng.choice([1, 1, 2]))]
    shared = {"empty_cells": empty_cells, "max_attributes": rng.choice([None, None, None, 0, 1, 2, 2])}
    show = rng.choice(["all", "closed"])
    having = [each.text for each in constraints]
    result = rudsql.borders(connection, table="t", having=having, show=show, **shared, **options)
    answer = expected(
        levels,
        lambda members: all(each.of(members) for each in constraints),
        above=above,
        nested=nested,
        **shared,
    )

    assert observed(result.general) == answer.general
    assert observed(result.specific) == answer.specific
    assert observed(result.cells) == getattr(answer, show)
    assert all(
        result.contains(cell and dict(cell)) if cell != frozenset() else result.contains({})
        for cell in answer.all
    )
    assert not any(result.contains(dict(cell)) for cell in answer.failing)
    for solution in filter(lambda each: each.cell is not None, result.cells):
        members = [
            row for row in rows if all(levels[label][row] == value for label, value in solution.cell.items())
        ]
        direct = {
            name: None if (value := of(members)) is None else float(value) for name, of in reported.items()
        }
        assert solution.values == direct

    # A search that is cut short finds some of the same cells, and no others.
    if (room := rng.randint(1, result.stats.candidates + 1)) < result.stats.candidates:
        cut = rudsql.borders(
            connection, table="t", having=having, show=show, max_candidates=room, **shared, **options
        )
        assert (cut.exit_code, cut.specific) == (3, None)
        assert observed(cut.general).items() <= answer.general.items()
        assert observed(cut.cells).items() <= getattr(answer, show).items()


def random_columns(rng, count):
    rows = range(rng.choice([1, 6, 12, 25]))
    return {
        f"d{number}": [rng.choice(domain) for _ in rows]
        for number, domain in enumerate(rng.choices(DOMAINS, k=count))
    }


@pytest.mark.parametrize("seed", range(20))
def test_flat_dimensions(seed, connection, counting):
    rng = random.Random(f"{counting} {seed}")
    columns = random_columns(rng, rng.randint(2, 4))
    agree(rng, connection, columns, columns, dimensions=list(columns), empty_cells=seed % 3 == 0)


@pytest.mark.parametrize("seed", range(6))
def test_a_threshold_alone_on_columns_that_determine_each_other(seed, counting, monkeypatch):
    """Closures have many free cells here, and the search extends one of each."""
    rng = random.Random(f"{counting} {seed}")
    if counting == "branching":  # at various depths
        monkeypatch.setattr(costs, "LARGE_PROJECTION", rng.choice([8, 15, 25]))
    kinds = [rng.randrange(6) for _ in range(12)]
    images = [rng.choices([0, 1, 2], [4, 2, 1], k=6) for _ in range(6)]
    columns = {f"d{number}": [image[kind] for kind in kinds] for number, image in enumerate(images)}
    result = rudsql.borders(pa.table(columns), having="count(*) >= 2", show="closed")
    answer = expected(columns, lambda members: len(members) >= 2)
    assert (observed(result.specific), observed(result.cells)) == (answer.specific, answer.closed)


@pytest.mark.parametrize("seed", range(4))
def test_keys_of_several_words(seed, connection, counting, monkeypatch):
    monkeypatch.setattr(layout, "WORD_BITS", 3)
    rng = random.Random(f"{counting} {seed}")
    columns = random_columns(rng, 5)
    agree(rng, connection, columns, columns, dimensions=list(columns))


@pytest.mark.parametrize("seed", range(8))
def test_hierarchies(seed, connection, counting):
    """`n` has a diamond of widths, and `city` is nested in `state`."""
    rng = random.Random(f"{counting} {seed}")
    rows = range(rng.choice([8, 16]))
    columns = {
        "n": [rng.choice([-7, -1, 0, 1, 2, 3, 5, 6, 8, None]) for _ in rows],
        "city": [rng.choice(["Salem", "Springfield", None]) for _ in rows],
        "state": [rng.choice(["MA", "OR", None]) for _ in rows],
    }
    levels = {"n": columns["n"], "city": columns["city"], "city:state": columns["state"]}
    levels |= {f"n:{width}": [None if n is None else n // width for n in columns["n"]] for width in (2, 3, 6)}
    above = {
        "n": {"n:2", "n:3", "n:6"},
        "n:2": {"n:6"},
        "n:3": {"n:6"},
        "n:6": set(),
        "city": {"city:state"},
        "city:state": set(),
    }
    attributes = {"n": {"levels": [2, 3, 6]}, "city": {"chains": ["state"], "nested": True}}
    agree(
        rng, connection, columns, levels, above=above, nested={"city"}, hierarchies={"attributes": attributes}
    )


WORDS = """count(*) count( sum( min( max( avg( freq() freq( DISTINCT FILTER (WHERE ( ) ) , * + - / >= <= = <>
AND OR BETWEEN NOT M A "M" M.x 'a1' 1 0 0.5 1e400 1e-99 NULL ; DROP TABLE paper -- /* $x ? OVER SELECT :: INT
[1] sum(M) avg(M) max(A) ORDER BY ASC COLUMNS(*) INTERVAL x'ff' 0x1F 1_0""".split()  # noqa: SIM905
TEXTS = st.lists(st.sampled_from(WORDS), max_size=7).map(" ".join)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    text=st.text() | TEXTS | TEXTS.map("{} >= 1".format) | TEXTS.map("sum({}) < 9".format),
    is_order=st.booleans(),
)
def test_any_text_gives_a_result_or_our_own_error(connection, text, is_order):
    connection.execute("CREATE TABLE IF NOT EXISTS paper AS SELECT 'a1' AS A, 3 AS M")
    options = {"having": "count(*) > 0", "order_by": text} if is_order else {"having": text}
    with suppress(rudsql.RudsqlError):
        str(rudsql.borders(connection, table="paper", **options))
    assert connection.execute("FROM paper").fetchall() == [("a1", 3)]
