"""`explain`: its F1 on labelled incidents of a video service, and its time beside that of `borders`."""

import json
import os
import sys
from pathlib import Path

import rudsql
from benchmarks import datasets
from benchmarks.harness import Race, call, command

_MINUTES_BEFORE = 4


def first_segments(folder: Path) -> tuple[int, int, int]:
    """How many of them are labelled causes, how many there are, and how many causes."""
    right = named = causes = 0
    for label in map(json.loads, (folder / "labels.jsonl").read_text(encoding="utf-8").splitlines()):
        minute = label["minute"]
        before = f"min >= {minute - 60 * _MINUTES_BEFORE} AND min < {minute}"
        result = rudsql.explain(
            folder / label["file"], metric="sum(value) / sum(cnt)", before=before, after=f"min = {minute}"
        )
        right += any(each.cell in label["causes"] for each in result.segments[:1])
        named += bool(result.segments)
        causes += len(label["causes"])
    return right, named, causes


def labelled():
    if not (folder := os.environ.get("DATA")):
        print("Skipped the incidents: name the folder that holds incidents/ with DATA=DIR.", file=sys.stderr)
        return
    run = call(first_segments, Path(folder) / "incidents", imports=("rudsql.commands.explain",))
    right, named, causes = run.answer
    note = f"F1 {2 * right / (named + causes):.3f}: {right} of {named} first segments, of {causes} causes"
    yield Race("`explain` the incidents", "itself", run, run, note)


def sales():
    """One half of the rows has higher prices in two segments. `borders` gets the 12 dimensions alone."""
    columns = (Path(__file__).parent / "workloads/sales_flat.sql").read_text()
    flat = columns.replace("'sales.parquet'", f"'{datasets.sales()}'")
    planted = """, hash(l_extendedprice, l_shipdate) % 2 AS half, l_extendedprice::DOUBLE * (1 + half * (
        0.1 * (l_shipmode = 'AIR')::INT + 0.3 * (c_mktsegment = 'BUILDING' AND l_tax = 0.02)::INT)) AS price
        FROM"""
    path = datasets.from_query("sales_changed.parquet", flat.replace("\nFROM", planted))
    sides = ["--before", "half = 0", "--after", "half = 1"]
    ours = command("explain", path, "--metric", "avg(price)", *sides)
    least = f"count(*) >= {ours.answer['rows'] // 1000}"
    theirs = command("borders", path, "--having", least, "--exclude", "half,price", answer=lambda _: None)
    note, ours.answer = "; ".join(str(each["cell"]) for each in ours.answer["segments"]), None
    yield Race("`explain` 6M sales, 12 dimensions", "`borders` at 0.1%", ours, theirs, note)


RACES = {"explain-incidents": labelled, "explain-sales": sales}
