"""The RUD paper's three curves on SYNTH: time against rows, attributes and support. It redraws the plot."""

from benchmarks import synth
from benchmarks.harness import ROOT, call
from benchmarks.mining import IMPORTS, SYNTH_SUPPORT, mined

_DEFAULTS = {"rows": 100_000, "attributes": 200, "support": SYNTH_SUPPORT}
_AXES = {
    "rows": [25_000, 50_000, 100_000, 200_000, 400_000],
    "attributes": [25, 50, 100, 150, 200],
    "support": [0.94, 0.95, 0.96, 0.97, 0.98],
}


def seconds(rows, attributes, support):
    return call(
        mined, synth.table(rows), synth.hierarchies(attributes), "a0", support, imports=IMPORTS
    ).seconds


def draw():
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 2.8), layout="constrained")
    for plot, (name, values) in zip(figure.subplots(1, 3), _AXES.items(), strict=True):
        plot.plot(values, [seconds(**_DEFAULTS | {name: value}) for value in values], marker="o")
        plot.set(xlabel=name, ylabel="seconds", ylim=0)
        plot.locator_params(nbins=5)
        plot.spines[["top", "right"]].set_visible(False)
    figure.savefig(ROOT / "docs/images/curves.png", dpi=90)
    return []


RACES = {"curves": draw}
