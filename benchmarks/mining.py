"""`mine` with a threshold, beside one GROUP BY for each candidate."""

from functools import cache

import rudsql
from benchmarks import datasets, synth
from benchmarks.baseline import answer_of, one_group_by_each
from benchmarks.harness import Race, call, command

PEER = "one GROUP BY each"
SYNTH_SUPPORT = 0.95
IMPORTS = ("rudsql.commands.mine",)

# The baseline prunes on support alone, so one run of it has the time and the rules of every confidence.
baseline = cache(lambda *question: call(one_group_by_each, *question))


def mined(source, hierarchies, target, min_support, min_confidence=0, max_attributes=None):
    thresholds = {
        "min_support": min_support,
        "min_confidence": min_confidence,
        "max_attributes": max_attributes,
    }
    result = rudsql.mine(source, hierarchies=hierarchies, flat=not hierarchies, target=target, **thresholds)
    return answer_of(result.to_dict())


def race(
    work, source, hierarchies, target, min_support, min_confidence=0, max_attributes=None, library=False
):
    theirs = baseline(source, hierarchies, target, min_support, 0, max_attributes)
    passing = {
        lhs: counts for lhs, counts in theirs.answer.items() if counts[1] >= min_confidence * counts[0]
    }
    theirs = type(theirs)(theirs.seconds, theirs.peak_mb, passing)
    options = ["--target", target, "--min-support", min_support, "--min-confidence", min_confidence]
    options += ["--hierarchies", hierarchies] if hierarchies else ["--flat"]
    options += ["--max-attributes", max_attributes] if max_attributes else []
    note = f"{len(passing):,} rules"
    yield Race(work, PEER, command("mine", source, *options, answer=answer_of), theirs, note)
    if library:
        ours = call(
            mined, source, hierarchies, target, min_support, min_confidence, max_attributes, imports=IMPORTS
        )
        yield Race(f"{work}, library", PEER, ours, theirs, note)


def workload(name, source, target):
    question = (source, datasets.WORKLOADS / f"{name}.yaml", target, 0.01)
    yield from race(f"`mine` {name}", *question, library=True)
    yield from race(f"`mine` {name}, confidence 0.7", *question, min_confidence=0.7)


def many_groups():
    """The default search of ten columns, in which a candidate has 100,000 groups or so."""
    source, columns = (
        datasets.flights(),
        "month,day,hour,origin,dest,distance,time_hour,dep_delay,flight,air_time",
    )
    ours = command(
        "mine", source, "-t", "carrier", "--min-confidence", 0.5, "--columns", columns, answer=answer_of
    )
    theirs = call(one_group_by_each, source, None, "carrier", "1/336775", 0.5, 3, columns)
    yield Race("`mine` flights for `carrier`", PEER, ours, theirs, f"{len(ours.answer):,} rules")


def shaped(name, rows, columns, values, target_values, skew):
    """Independent columns of `values` values. A skew above 1 makes the low values commoner."""

    def drawn(column, count, power):
        return f"floor({count} * (hash(i * 1000 + {column}) / 2 ** 64) ** {power})::INT"

    items = [f"{drawn(number, values, skew)} AS c{number}" for number in range(columns - 1)]
    items.append(f"(c0 * 7 + c1 + {drawn(columns, target_values, 3)}) % {target_values} AS target")
    return datasets.from_query(f"{name}.parquet", f"SELECT {', '.join(items)} FROM range({rows}) t(i)")


def shapes():
    """Tables that no setting was tuned on."""
    for name, table, min_support, max_attributes in [
        ("uniform, 1M x 10, target of 2", (10**6, 10, 6, 2, 1), 0.0005, None),
        ("skewed, 1M x 10, target of 2", (10**6, 10, 40, 2, 5), 0.001, None),
        ("uniform, 1M x 10, target of 5,000", (10**6, 10, 6, 5000, 1), 0.002, None),
        ("skewed, 300k x 10, support 0", (300_000, 10, 300, 20, 3), 0, 3),
        ("uniform, 50k x 200, support 0.2", (50_000, 200, 3, 2, 1), 0.2, None),
        ("skewed, 2,000 x 14, support 0.01", (2000, 14, 8, 2, 4), 0.01, None),
    ]:
        source = shaped("shape_" + "_".join(map(str, table)), *table)
        yield from race(f"`mine` {name}", source, None, "target", min_support, max_attributes=max_attributes)


RACES = {
    "flights": lambda: workload("flights", datasets.flights(), "arr_delay:sign"),
    "sales": lambda: workload("sales", datasets.sales(), "l_returnflag"),
    "orders": lambda: race(
        "`mine` orders",
        datasets.orders(),
        datasets.WORKLOADS / "orders.yaml",
        "returned",
        0.005,
        library=True,
    ),
    "synth": lambda: race(
        "`mine` SYNTH", synth.table(), synth.hierarchies(), "a0", SYNTH_SUPPORT, library=True
    ),
    "shapes": shapes,
    "many-groups": many_groups,
}
