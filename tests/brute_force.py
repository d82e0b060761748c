"""Random tables with random partial orders, and their rules from all pairs of rows and all genschemes."""

import random
from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain, combinations, product

import pyarrow as pa
import pytest


@dataclass
class Case:
    columns: dict[str, list] = field(default_factory=dict)
    attributes: dict[str, dict] = field(
        default_factory=dict
    )  # as in a hierarchy file; lookups are Arrow tables
    values: dict[str, list] = field(default_factory=dict)  # each level's value in each row
    above: dict[str, set[str]] = field(default_factory=dict)  # each level's strictly coarser ones
    nested: set[str] = field(default_factory=set)  # levels

    @property
    def table(self):
        return pa.table({name: pa.array(values, pa.int64()) for name, values in self.columns.items()})

    def levels(self, attribute):
        return [level for level in self.values if level.partition(":")[0] == attribute]

    def genschemes(self, attributes):
        def antichains(levels):
            subsets = chain.from_iterable(combinations(levels, size) for size in range(len(levels) + 1))
            return [each for each in subsets if not any(a in self.above[b] for a in each for b in each)]

        return [
            frozenset(chain(*parts))
            for parts in product(*(antichains(self.levels(name)) for name in attributes))
        ]

    def closure(self, genscheme):
        return frozenset(genscheme).union(*(self.above[level] for level in genscheme))

    def keys(self, genscheme, nulls):
        """Each row's values at the levels, or None where it agrees with no row."""
        compared = sorted(
            set(genscheme).union(*(self.above[level] for level in self.nested & set(genscheme)))
        )
        return [
            None
            if nulls == "distinct" and any(self.values[level][row] is None for level in genscheme)
            else tuple(self.values[level][row] for level in compared)
            for row in range(len(next(iter(self.values.values()))))
        ]

    def measures(self, lhs, rhs, nulls):
        rows = [
            row
            for row in zip(self.keys(lhs, nulls), self.keys(rhs, nulls), strict=True)
            if row[1] is not None
        ]
        covered = [row for row in rows if row[0] is not None]
        pairs = list(combinations(covered, 2))
        on_left = [(a, b) for a, b in pairs if a[0] == b[0]]
        agreeing = sum(a[1] == b[1] for a, b in on_left)
        n, groups, cells = len(covered), Counter(left for left, _ in covered), Counter(covered)
        support = Fraction(len(on_left), len(rows) * (len(rows) - 1) // 2) if on_left else Fraction(0)
        confidence = Fraction(agreeing, len(on_left)) if on_left else Fraction(1)
        mu_plus = Fraction(1)
        if confidence < 1:
            p = sum(Fraction(size * size, groups[left]) for (left, _), size in cells.items()) / n
            p0 = sum(Fraction(size, n) ** 2 for size in Counter(right for _, right in covered).values())
            mu_plus = max(Fraction(0), 1 - (1 - p) / (1 - p0) * Fraction(n - 1, n - len(groups)))
        kept = sum(max(size for (left, _), size in cells.items() if left == group) for group in groups)
        return {
            "pairs": len(on_left),
            "agreeing_pairs": agreeing,
            "support": support,
            "confidence": confidence,
            "covered_rows": n,
            "groups": len(groups),
            "baseline": Fraction(sum(a[1] == b[1] for a, b in pairs), len(pairs)) if pairs else 1,
            "mu_plus": mu_plus,
            "g1": support * (1 - confidence),
            "g3": Fraction(n - kept, n) if n else 0,
        }

    def rules(
        self,
        target,
        *,
        min_support,
        min_confidence=0,
        min_mu_plus=0,
        nulls="distinct",
        keep="all",
        max_attributes=None,
    ):
        """What `mine` must find, as {left side: measures}."""
        if sum(key is not None for key in self.keys(target, nulls)) < 2:
            return {}
        others = [
            name for name in self.attributes if name not in {level.partition(":")[0] for level in target}
        ]
        measured = {
            lhs: self.measures(lhs, target, nulls)
            for lhs in self.genschemes(others)
            if max_attributes is None or len({level.partition(":")[0] for level in lhs}) <= max_attributes
        }
        least = {"support": min_support, "confidence": min_confidence, "mu_plus": min_mu_plus}
        passing = {
            lhs
            for lhs, each in measured.items()
            if all(each[name] >= Fraction(str(least[name])) for name in least)
        }
        closures = {lhs: self.closure(lhs) for lhs in measured}

        def is_kept(lhs):
            general = [other for other in measured if closures[other] < closures[lhs]]
            if keep == "minimal":
                return passing.isdisjoint(general)
            gains = [measured[lhs]["mu_plus"] - measured[other]["mu_plus"] for other in general]
            return keep == "all" or all(gain >= Fraction(1, 50) for gain in gains)

        return {lhs: measured[lhs] for lhs in passing if is_kept(lhs)}


def assert_same_rules(rules, expected):
    found = {frozenset(rule.lhs): rule for rule in rules}
    assert len(found) == len(rules)
    assert found.keys() == expected.keys()
    for lhs, measures in expected.items():
        actual = {name: getattr(found[lhs], name) for name in measures}
        assert actual == pytest.approx(
            {name: float(value) for name, value in measures.items()}, rel=0, abs=1e-11
        ), lhs


def random_case(seed, attributes=4, max_rows=30):
    """Attributes a0, a1, ... with NULLs, equal rows, diamonds, lookups that miss and nested chains."""
    rng = random.Random(seed)
    case, rows = Case(), rng.randint(6, max_rows)
    copies = [row if rng.random() < 0.8 else rng.randint(0, row) for row in range(rows)]

    def column(values):
        null_share = rng.choice([0, 0, 0.2])
        drawn = [None if rng.random() < null_share else rng.choice(values) for _ in range(rows)]
        return [drawn[row] for row in copies]

    for name in (f"a{number}" for number in range(attributes)):
        case.columns[name] = case.values[name] = column(range(-3, rng.randint(-1, 6)))
        case.attributes[name] = rng.choice([_plain, _binned, _looked_up, _chained, _nested])(
            case, name, rng, column
        )
        case.above[name] = set(case.levels(name)) - {name}
    return case


def _plain(case, name, rng, column):
    return {}


def _binned(case, name, rng, column):
    widths = rng.sample([2, 3, 4], 2)
    for width in widths:
        case.values[f"{name}:{width}"] = [
            None if value is None else value // width for value in case.columns[name]
        ]
        case.above[f"{name}:{width}"] = {
            f"{name}:{other}" for other in widths if other > width and other % width == 0
        }
    return {"levels": widths}


def _random_order(case, name, rng):
    """Levels as sets of hidden features of a value: a level rolls up to those with fewer of them."""
    subsets = rng.sample([(0,), (1,), (2,), (0, 1), (0, 2), (1, 2)], rng.randint(1, 3))
    features = {value: [rng.choice([0, 1, 1, None]) for _ in range(3)] for value in range(-3, 6)}

    def level_value(value, subset):
        if value is None or all(features[value][each] is None for each in subset):
            return None
        return sum(
            (2 if features[value][each] is None else features[value][each]) * 3**each for each in subset
        )

    levels = {f"{name}_{''.join(map(str, subset))}": subset for subset in subsets}
    for level, subset in levels.items():
        case.above[f"{name}:{level}"] = {
            f"{name}:{other}" for other in levels if set(levels[other]) < set(subset)
        }
    chains = [
        [level, up.partition(":")[2]] for level in levels for up in sorted(case.above[f"{name}:{level}"])
    ]
    return {
        level: {value: level_value(value, subset) for value in [None, *features]}
        for level, subset in levels.items()
    }, [*chains, *([level] for level in levels)]


def _looked_up(case, name, rng, column):
    mappings, chains = _random_order(case, name, rng)
    known = rng.sample(range(-3, 6), 7)
    lookup = {"key": known} | {level: [mapping[key] for key in known] for level, mapping in mappings.items()}
    for level, mapping in mappings.items():
        case.values[f"{name}:{level}"] = [
            mapping[value] if value in known else None for value in case.columns[name]
        ]
    table = pa.table({column: pa.array(values, pa.int64()) for column, values in lookup.items()})
    return {"lookup": {"table": table, "key": "key"}, "chains": chains}


def _chained(case, name, rng, column):
    mappings, chains = _random_order(case, name, rng)
    for level, mapping in mappings.items():
        case.columns[level] = case.values[f"{name}:{level}"] = [
            mapping[value] for value in case.columns[name]
        ]
    return {"chains": chains}


def _nested(case, name, rng, column):
    middle, top = f"{name}_middle", f"{name}_top"
    for level in (middle, top):
        case.columns[level] = case.values[f"{name}:{level}"] = column([0, 1])
    case.above |= {f"{name}:{middle}": {f"{name}:{top}"}, f"{name}:{top}": set()}
    case.nested |= {name, f"{name}:{middle}"}
    return {"chains": [middle, top], "nested": True}


def random_question(case, seed):
    """A target of one or several levels, and thresholds, as keywords of `mine`."""
    rng = random.Random(seed)
    targets = [each for each in case.genschemes(["a0", "a1"] if rng.random() < 0.3 else ["a0"]) if each]
    threshold = rng.choice(
        [{"min_confidence": rng.choice([0, 0, 0.4, 1])}, {"min_mu_plus": rng.choice([0.1, 0.5])}]
    )
    return threshold | {
        "target": sorted(rng.choice(targets)),
        "min_support": rng.choice([0, 0.02, 0.1]),
        "nulls": rng.choice(["distinct", "distinct", "equal"]),
        "keep": rng.choice(["all", "all", "minimal", "improving"]),
        "max_attributes": rng.choice([None, None, 2]),
    }
