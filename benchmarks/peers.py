"""Approximate dependencies of all targets, beside Desbordante's Tane on the same file."""

from benchmarks import datasets
from benchmarks.harness import Race, Run, call, command

PEER = "Tane"


def tane(path, max_attributes, min_mu_plus=0.8):
    import desbordante

    miner = desbordante.afd.algorithms.Tane()
    miner.load_data(table=(str(path), ",", True))
    miner.execute(error=round(1 - min_mu_plus, 6), max_lhs=max_attributes, afd_error_measure="mu_plus")
    return {(frozenset(left), right) for left, right in (rule.to_name_tuple() for rule in miner.get_fds())}


def dependencies(result):
    return {(frozenset(rule["lhs"]), rule["rhs"][0]) for rule in result["rules"]}


def race(name, path, max_attributes, min_mu_plus=0.8):
    question = [
        "--flat",
        "--nulls",
        "equal",
        "--min-support",
        0,
        "--min-mu-plus",
        min_mu_plus,
        "--keep",
        "minimal",
    ]
    ours = command("mine", path, *question, "--max-attributes", max_attributes, answer=dependencies)
    theirs = call(tane, path, max_attributes, min_mu_plus, imports=("desbordante",))
    yield Race(
        f"all targets of {name}, mu+ {min_mu_plus}, {max_attributes} attributes",
        PEER,
        ours,
        theirs,
        f"{len(ours.answer)} rules",
    )


def exploring():
    path = datasets.nycflights("flights")
    ours = command("mine", path, "--target", "carrier", answer=lambda _: None)
    theirs = call(tane, path, 2, imports=("desbordante",))
    note = "different questions: one target with levels and 3 attributes; all targets with 2"
    yield Race("exploring flights", PEER, ours, Run(theirs.seconds, theirs.peak_mb, None), note)


RACES = {
    "tane-flights": lambda: (
        each for size in (2, 3) for each in race("flights", datasets.flights_flat(), size)
    ),
    "tane-sales": lambda: race("sales", datasets.sales_flat(), 2),
    "tane-orders": lambda: race("orders", datasets.orders_flat(), 2, 0.05),
    "exploring": exploring,
}
