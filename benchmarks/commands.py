"""The other commands, start-up, reading CSV, and a table larger than memory."""

import random
import sys
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import duckdb

import rudsql
from benchmarks import datasets
from benchmarks.baseline import answer_of
from benchmarks.harness import ROOT, Race, call, command, process

RUDSQL = Path(sys.executable).with_name("rudsql")
SALES_LEVELS = [
    *("l_shipdate:month", "o_orderdate:year", "l_quantity:10", "l_discount", "l_shipmode", "l_shipinstruct"),
    *(
        "l_linestatus",
        "l_returnflag",
        "o_orderpriority",
        "c_mktsegment",
        "c_nation",
        "c_region",
        "p_brand",
        "p_mfgr",
    ),
]
FLIGHTS_LEVELS = [
    "time_hour:day",
    "month",
    "hour",
    "carrier",
    "origin",
    "dest",
    "tailnum",
    "distance",
    "dep_delay:15",
]


def unanswered(run):
    return replace(run, answer=None)


def fifty_rules(levels):
    return [f"{a}, {b} -> {c}" for a, b, c in random.Random(0).sample(list(permutations(levels, 3)), 50)]


def fifty_guards():
    """Rules that hold, as a pipeline's do on most days."""
    true = {"c_nation": "c_region", "s_nation": "s_region", "p_brand": "p_mfgr", "l_shipdate": "l_linestatus"}
    rules = [f"{a}, {b} -> {c}" for a, c in true.items() for b in SALES_LEVELS if b not in (a, c)]
    return random.Random(0).sample(rules, 50)


def separate_queries(queries):
    """What 50 dbt tests do: each finds its rule's offending groups."""
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    summary = "SELECT count(*), coalesce(sum(violating_rows), 0) FROM ({})"
    return [connection.execute(summary.format(query)).fetchall()[0] for query in queries]


def violations(result):
    return [(check["violating_groups"], check["violating_rows"]) for check in result["checks"]]


def checked(source, rules):
    return violations(rudsql.check(source, rules).to_dict())


def checks():
    for name, source, rules in (
        ("flights", datasets.flights(), fifty_rules(FLIGHTS_LEVELS)),
        ("sales", datasets.sales(), fifty_rules(SALES_LEVELS)),
        ("sales", datasets.sales(), fifty_guards()),
    ):
        theirs = call(separate_queries, [rudsql.sql(source, rule, violations=True) for rule in rules])
        note = f"{sum(groups > 0 for groups, _ in theirs.answer)} broken"
        yield Race(
            f"`check` 50 rules, {name}",
            "50 queries",
            command("check", source, *rules, answer=violations),
            theirs,
            note,
        )
        ours = call(checked, source, rules, imports=("rudsql.commands.check",))
        yield Race(f"`check` 50 rules, {name}, library", "50 queries", ours, theirs, note)


def start_up():
    def importing(modules):
        return unanswered(process(sys.executable, "-c", f"import {modules}"))

    yield Race(
        "`rudsql --help`", "importing typer", unanswered(process(RUDSQL, "--help")), importing("typer")
    )
    files = [
        "mine",
        ROOT / "fixtures/files.csv",
        "--hierarchies",
        ROOT / "fixtures/files.yaml",
        "--target",
        "name:extension",
    ]
    ours = unanswered(process(RUDSQL, *files, "--min-confidence", 0.25))
    yield Race(
        "`mine` the 10-row FILES table",
        "importing 4 dependencies",
        ours,
        importing("duckdb, sqlglot, pyarrow, typer"),
    )


def csv_types():
    path = datasets.sales_flat()
    question = ["mine", path, "--target", "l_returnflag", "--min-support", 0.01, "--min-confidence", 0]
    found = command(*question)
    declared = [
        part for name, type_ in found.answer["types"].items() for part in ("--type", f"{name}={type_}")
    ]
    ours, theirs = (
        replace(found, answer=answer_of(found.answer)),
        command(*question, *declared, answer=answer_of),
    )
    yield Race(f"`mine` a {path.stat().st_size / 1e6:.0f} MB CSV", "the same, types declared", ours, theirs)


def other_commands():
    """They have no peer, so each is set beside itself through the library."""
    weather, flights, sales = ROOT / "fixtures/weather.parquet", datasets.flights(), datasets.sales()
    others = [datasets.nycflights(name) for name in ("planes", "airports", "weather")]
    late = {"metric": "avg(arr_delay)", "before": "month = 5", "after": "month = 6"}
    for name, source, arguments, options in [
        ("profile", weather, [], {}),
        ("profile", flights, others, {}),
        ("profile", datasets.orders(), [], {}),
        ("profile", sales, [], {}),
        ("mine", flights, [], {}),
        ("mine", sales, [], {}),
        ("explain", weather, [], {"metric": "avg(visib)", "before": "month = 10", "after": "month = 12"}),
        ("explain", flights, [], late | {"dimensions": "carrier,origin,dest,hour,day"}),
        (
            "borders",
            weather,
            [],
            {"holds": "day, hour -> precip", "having": "count(*) >= 500", "dimensions": "origin,month"},
        ),
        (
            "borders",
            flights,
            [],
            {
                "holds": "flight -> carrier",
                "having": "count(*) >= 337",
                "dimensions": "origin,dest,month,hour",
            },
        ),
        ("decompose", weather, [], {}),
        ("decompose", flights, [], {}),
        ("decompose", sales, [], {}),
        ("mine", weather, [], {"target": "temp:10"}),
        ("mine", sales, [], {"target": "l_returnflag"}),
        ("init", flights, [], {}),
        ("init", sales, [], {}),
        ("sql", sales, ["c_nation -> c_region"], {}),
        ("reduce", weather, [], {"target": "temp:10", "columns": "time_hour,origin"}),
        ("reduce", sales, [], {"target": "l_extendedprice:1000", "columns": "l_shipdate,l_quantity,p_brand"}),
        ("decompose", flights, ["sched_dep_time -> hour, minute"], {}),
        ("decompose", sales, ["c_nation -> c_region"], {}),
        ("predict", weather, [], {"target": "wind_dir"}),
        ("predict", flights, [], {"target": "carrier"}),
    ]:
        flags = [part for option, value in options.items() for part in (f"--{option}", value)]
        ours = unanswered(process(RUDSQL, name, source, *arguments, *flags))
        library = call(run_job, name, source, arguments, options, imports=(f"rudsql.commands.{name}",))
        given = " ".join(str(getattr(each, "stem", each)) for each in (source, *arguments, *flags[:2]))
        yield Race(f"`{name} {given}`", "its library call", ours, library)


def run_job(name, source, arguments, options):
    getattr(rudsql, name)(source, *arguments, **options)


def ten_times():
    question = [
        "--hierarchies",
        datasets.WORKLOADS / "sales.yaml",
        "--target",
        "l_returnflag",
        "--memory-limit",
        "1GB",
    ]
    question += ["--min-support", 0.01, "--min-confidence", 0]
    large, small = (command("mine", datasets.sales(scale), *question, answer=answer_of) for scale in (10, 1))
    times = large.seconds / small.seconds
    note = f"{len(large.answer)} and {len(small.answer)} rules; {times:.1f} times the time"
    yield Race("`mine` 60M sales, in 1 GB", "6M sales, in 1 GB", unanswered(large), unanswered(small), note)


RACES = {
    "check": checks,
    "start-up": start_up,
    "csv": csv_types,
    "others": other_commands,
    "ten-times": ten_times,
}
