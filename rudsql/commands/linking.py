"""Finds the references between some tables, from their keys."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rudsql.model.columns import NUMBERS, Column
from rudsql.model.references import Key, Overlap, is_named_after, may_refer, refers
from rudsql.queries.references import are_comparable, can_match, overlaps
from rudsql.queries.table import Table


class Surveyed(NamedTuple):
    name: str
    table: Table
    values: Mapping[Column, int]  # how many each column has
    spans: Mapping[Column, int]
    keys: Sequence[tuple[tuple[Column, ...], int]]  # each with its number of values


class Link(NamedTuple):
    columns: tuple[Column, ...]
    parent: Surveyed
    key: tuple[Column, ...]
    of_key: Key
    is_named: bool


def links(tables: Sequence[Surveyed]) -> list[list[Link]]:
    """For each table. Of two whose keys have each other's values, the later one refers to the earlier."""
    found = [_best(child, [each for each in tables if each is not child]) for child in tables]
    arrows = {
        (child.name, link.columns, link.parent.name, link.key): (number, overlap.found_rows / overlap.rows)
        for number, (child, own) in enumerate(zip(tables, found, strict=True))
        for link, overlap in own
    }

    def is_outdone(child: Surveyed, link: Link) -> bool:
        place, share = arrows[child.name, link.columns, link.parent.name, link.key]
        other = arrows.get((link.parent.name, link.key, child.name, link.columns))
        return other is not None and (other[1], other[0]) > (share, place)

    return [
        [link for link, _ in own if not is_outdone(child, link)]
        for child, own in zip(tables, found, strict=True)
    ]


def _best(child: Surveyed, parents: Sequence[Surveyed]) -> list[tuple[Link, Overlap]]:
    """Columns refer to one table: that of their name, or else the one whose keys they share most."""
    tried = [link for parent in parents for link in _candidates(child, parent)]
    measured = overlaps(child.table, [(link.columns, link.parent.table, link.key) for link in tried])

    def rank(pair: tuple[Link, Overlap]) -> tuple[bool, float]:
        link, overlap = pair
        return link.is_named, overlap.found_values / (
            overlap.values + link.of_key.values - overlap.found_values
        )

    passing = [
        (link, overlap)
        for link, overlap in zip(tried, measured, strict=True)
        if refers(link.columns[0], overlap, link.of_key, is_named=link.is_named)
    ]
    rivals = {
        link.columns: [pair for pair in passing if pair[0].columns == link.columns] for link, _ in passing
    }
    return [max(pairs, key=rank) for pairs in rivals.values()]


def _candidates(child: Surveyed, parent: Surveyed) -> Iterator[Link]:
    def named_after(part: Column) -> list[Column]:
        return [
            column
            for column in child.values
            if is_named_after(column.name, parent.name, part.name) and can_match(column, part)
        ]

    for key, size in parent.keys:
        if len(key) > 1:  # only names can say which columns belong together
            same = [
                [each for each in child.values if each.name == part.name and can_match(each, part)]
                for part in key
            ]
            found = [own or named_after(part) for own, part in zip(same, key, strict=True)]
            if all(found) and len(columns := tuple(dict.fromkeys(each[0] for each in found))) == len(key):
                yield Link(columns, parent, key, Key(size, 0), is_named=True)
            continue
        of_key, named = (
            Key(size, size / parent.spans[key[0]] if key[0] in parent.spans else 0),
            named_after(key[0]),
        )
        for column, values in child.values.items():
            is_named = column in named
            is_alike = is_named or (
                are_comparable(column, key[0]) and (column.kind not in NUMBERS or column in child.spans)
            )
            if values and is_alike and may_refer(column, values, of_key, is_named=is_named):
                yield Link((column,), parent, key, of_key, is_named)
