"""The specific border of `count(*) >= k` beside pyfim's maximal item sets, each from the same CSV file."""

import csv
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

import rudsql
from benchmarks import datasets
from benchmarks.harness import Race, call

Cell = tuple[dict[str, Any], int]


def ours(path: Path, types: dict[str, str], min_rows: int) -> list[Cell]:
    result = rudsql.borders(path, having=f"count(*) >= {min_rows}", type=types)
    return [(solution.cell, solution.count) for solution in result.specific]


def pyfim(path: Path, min_rows: int) -> list[Cell]:
    """Items are given as integers, which is the fastest way to load them."""
    import fim

    class Codes(dict[str, int]):
        def __init__(self, name: str) -> None:
            self.name = name

        def __missing__(self, value: str) -> int:
            items.append((self.name, value))
            self[value] = len(items) - 1
            return self[value]

    items: list[tuple[str, str]] = []
    with path.open(newline="") as file:
        lines = csv.reader(file)
        codes = [Codes(name) for name in next(lines)]
        rows = [tuple(map(Codes.__getitem__, codes, line)) for line in lines]
    found = fim.fpgrowth(rows, target="m", supp=-min_rows, report="a")
    return [(dict(map(items.__getitem__, item_set)), count) for item_set, count in found]


def comparable(cells: list[Cell], types: dict[str, str]) -> set[tuple[frozenset[Any], int]]:
    def typed(name: str, value: Any) -> Any:
        return None if value in (None, "") else value if types[name] == "VARCHAR" else float(value)

    return {(frozenset((name, typed(name, cell[name])) for name in cell), count) for cell, count in cells}


def race(path: Path, share: float = 0.001) -> Iterator[Race]:
    table = duckdb.read_csv(str(path), auto_type_candidates=["BIGINT", "DOUBLE"])
    types = dict(zip(table.columns, map(str, table.types), strict=True))
    [(rows,)] = table.count("*").fetchall()
    min_rows = round(rows * share)
    runs = (
        call(ours, path, types, min_rows, imports=("rudsql.commands.borders", "rudsql.sources.files")),
        call(pyfim, path, min_rows, imports=("fim",)),
    )
    for run in runs:
        run.answer = comparable(run.answer, types)
    work = f"S at `count(*) >= {min_rows}`, {path.stem}, {rows:,} x {len(types)}"
    yield Race(work, "pyfim", *runs, note=f"{len(runs[0].answer):,} cells; imports aside")


def mushroom() -> Iterator[Race]:
    if folder := os.environ.get("DATA"):
        yield from race(Path(folder) / "mushroom.csv", 0.0101)
    else:
        print("Skipped the UCI mushroom table: name its folder with DATA=DIR.", file=sys.stderr)


RACES = {
    "borders_flights": lambda: race(datasets.flights_flat()),
    "borders_orders": lambda: race(datasets.orders_flat()),
    "borders_sales": lambda: race(datasets.sales_flat()),
    "borders_dense": lambda: race(datasets.dense(), 0.7),
    "borders_mushroom": mushroom,
}
