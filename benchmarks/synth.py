"""The RUD paper's SYNTH table (7.1.4): QUEST-style baskets of 1,000 items, five items to an attribute."""

import random
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path

import pyarrow as pa
import yaml
from pyarrow import parquet

from benchmarks.datasets import built

ITEMS_EACH = 5
ATTRIBUTES = 200
_PATTERNS = 2000
_PATTERN_SIZE = 4
_BASKET_SIZE = 20
_ROLL_UPS = 2  # for each attribute


def table(rows: int = 100_000) -> Path:
    def build(path: Path) -> None:
        rng = random.Random(1)
        columns = [[0] * rows for _ in range(ATTRIBUTES)]
        for row in range(rows):
            for item in _basket(rng):
                columns[item // ITEMS_EACH][row] |= 1 << item % ITEMS_EACH
        parquet.write_table(
            pa.table({f"a{n}": pa.array(column, pa.int32()) for n, column in enumerate(columns)}), path
        )

    return built(f"synth_{rows}.parquet", build)


def hierarchies(attributes: int = ATTRIBUTES) -> Path:
    """Each attribute rolls up by AND with random masks, ordered as the masks contain one another."""
    rng = random.Random(2)
    specs = {}
    for name in (f"a{number}" for number in range(attributes)):
        masks = sorted(rng.sample(range(1, 2**ITEMS_EACH - 1), _ROLL_UPS), reverse=True)
        specs[name] = {"define": {f"and_{mask}": f"{name} & {mask}" for mask in masks}}
        if chains := [
            [f"and_{fine}", f"and_{coarse}"] for fine, coarse in pairwise(masks) if fine & coarse == coarse
        ]:
            specs[name]["chains"] = chains
    return built(
        f"synth_{attributes}.yaml", lambda path: path.write_text(yaml.safe_dump({"attributes": specs}))
    )


def _basket(rng: random.Random) -> set[int]:
    """Patterns drawn by weight, each less some items, until the basket is full (as QUEST does)."""
    patterns, weights = _patterns()
    size, basket = _poisson(rng, _BASKET_SIZE), set()
    while len(basket) < size:
        items, corruption = rng.choices(patterns, cum_weights=weights)[0]
        kept = len(items)
        while kept and rng.random() < corruption:
            kept -= 1
        basket.update(rng.sample(items, kept))
    return basket


@cache
def _patterns() -> tuple[list[tuple[list[int], float]], list[float]]:
    """Each pattern shares some items with the one before it."""
    rng, patterns, items = random.Random(0), [], []
    for _ in range(_PATTERNS):
        size = max(1, _poisson(rng, _PATTERN_SIZE))
        shared = rng.sample(items, min(len(items), round(size * min(1, rng.expovariate(2)))))
        items = sorted({*shared, *rng.sample(range(ATTRIBUTES * ITEMS_EACH), size - len(shared))})
        patterns.append((items, min(0.95, max(0, rng.gauss(0.5, 0.1**0.5)))))
    return patterns, list(accumulate(rng.expovariate(1) for _ in patterns))


def _poisson(rng: random.Random, mean: float) -> int:
    count, waited = 0, rng.expovariate(1)
    while waited < mean:
        count, waited = count + 1, waited + rng.expovariate(1)
    return count
