"""Designs a star or snowflake: each column goes under the coarsest key that determines it."""

from itertools import combinations
from typing import NamedTuple

from rudsql.cuboids.rules import Candidate
from rudsql.model.lattice import Genscheme
from rudsql.model.measures import Measures
from rudsql.search.dependencies import Dependencies
from rudsql.search.outline import ALIKE, Outline, distinct_levels

_ROWS_PER_PAIR = 2  # on average, for two columns to be the key of an entity


class Entity(NamedTuple):
    key: Genscheme
    columns: list[Genscheme]


def entities(found: Dependencies, share: float) -> list[Entity]:
    """Up to a `share` of the rows may violate the rule of each column."""
    outline = Outline(found, found.of_levels(distinct_levels(found), share, null_targets=True))
    rules = _lossless(found, list(outline.real), share)
    # The view works a roll-up out on the facts, so its column has to stay there.
    movable = {column for _, column in rules}
    rules = {
        (key, column): measures
        for (key, column), measures in rules.items()
        if key in found.columns or not any(key & each for each in movable)
    }
    # A coarser key is not worth more exceptions.
    fewest = {
        column: measures.g3 for (_, column), measures in sorted(rules.items(), key=lambda rule: -rule[1].g3)
    }
    rules = {rule: measures for rule, measures in rules.items() if measures.g3 <= ALIKE * fewest[rule[1]]}
    chosen = _coarsest(rules, found.counts.rows, fewest=1)
    moved = {column for entity in chosen for column in entity.columns}
    rolled_up = {column for column in found.columns for key, _ in chosen if key & column}
    left = [column for column in found.columns if column not in moved]
    return chosen + _coarsest(_of_pairs(found, left, rolled_up, share), found.counts.rows, fewest=2)


def _lossless(found: Dependencies, rules: list[Candidate], share: float) -> dict[Candidate, Measures]:
    """A join takes NULL as a key like any other."""
    measured = zip(rules, found.counts.count(rules, null_targets=True, null_keys=True), strict=True)
    return {rule: measures for rule, measures in measured if measures.g3 <= share}


def _of_pairs(
    found: Dependencies, columns: list[Genscheme], staying: set[Genscheme], share: float
) -> dict[Candidate, Measures]:
    keys = [column for column in columns if found.is_telling(column) and not found.has_fractions(column)]
    targets = [column for column in columns if column not in staying and found.alone[column].groups > 1]
    candidates = [(x | y, each) for x, y in combinations(keys, 2) for each in targets if each not in (x, y)]
    rules = [
        rule
        for rule, measures in found.holding(candidates, share, null_targets=True).items()
        if measures.groups * _ROWS_PER_PAIR <= measures.covered_rows and found.beats_chance(measures)
    ]
    # Where one column nearly determines the other side, the second only parts its exceptions.
    parts = [(each, column) for key, column in rules for each in keys if each & key]
    nearly = {
        rule for rule, measures in zip(parts, found.counts.count(parts), strict=True) if measures.g3 < 0.05
    }
    rules = [
        (key, column)
        for key, column in rules
        if not any((each, column) in nearly for each in keys if each & key)
    ]
    return _lossless(found, rules, share)


def _coarsest(rules: dict[Candidate, Measures], rows: int, fewest: int) -> list[Entity]:
    """A key gets a table if that saves cells, and at least the `fewest` columns go there."""
    groups = {key: measures.groups for (key, _), measures in rules.items()}
    chosen: list[Entity] = []
    moved = 0
    for key in sorted(groups, key=lambda key: (groups[key], key)):
        columns = [column for lhs, column in rules if lhs == key and not column & moved]
        if fewest > 1:
            columns = [column for column in columns if not any(column & each.key for each in chosen)]
        otherwise = min((groups[finer] for finer, column in rules if column == key), default=rows)
        saves = otherwise * len(columns) > groups[key] * (len(columns) + fewest)
        if saves and len(columns) >= fewest and not key & moved:
            chosen.append(Entity(key, columns))
            moved |= sum(columns)
    return chosen[::-1]
