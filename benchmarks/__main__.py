"""Runs the races and prints them as a Markdown table: `python -m benchmarks [NAME ...]`."""

import sys
from compileall import compile_dir
from importlib import import_module

from benchmarks.harness import ROOT

# Each has RACES: name -> races.
SUITES = ("mining", "peers", "exact", "borders", "commands", "guards", "incidents", "curves", "warehouses")


def main(wanted: list[str]) -> None:
    compile_dir(ROOT / "rudsql", quiet=1)  # as an installed package is
    print("| Work | rudsql | Peak | Beside | Its time | Its peak | Ratio | Note |\n" + "|---" * 8 + "|")
    for suite in SUITES:
        for name, races in import_module(f"benchmarks.{suite}").RACES.items():
            if wanted and not {suite, name} & {*wanted}:
                continue
            for race in races():
                ours, theirs = race.ours, race.theirs
                if ours.answer != theirs.answer:
                    sys.exit(f"{race.work}: the answers differ from those of {race.peer}")
                figures = [f"{run.seconds:.2f} s | {run.peak_mb:,.0f} MB" for run in (ours, theirs)]
                ratio = theirs.seconds / ours.seconds
                cells = [race.work, figures[0], race.peer, figures[1], f"{ratio:.1f}x", race.note]
                print("|", " | ".join(cells), "|", flush=True)


main(sys.argv[1:])
