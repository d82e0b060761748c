"""Tells a reference between two tables from columns whose values merely overlap."""

import re
from typing import NamedTuple

from rudsql.model.automatic import is_named_as_identifier
from rudsql.model.columns import Column, Kind

_GENERIC = {"id", "key", "code", "name", "no", "nr", "number", "index", "pk", "uuid", "value", "type"}
_MOST_ORPHANS, _MOST_NAMED_ORPHANS = 0.25, 0.5  # shares of the rows
_DENSE = 0.5  # of its range, for a key that may just count 1, 2, 3, ...
_MANY_VALUES = 20  # that would not all miss the gaps of a key by luck


class Overlap(NamedTuple):
    """Of some columns with a key. NULLs are left out."""

    values: int
    found_values: int
    rows: int
    found_rows: int


class Key(NamedTuple):
    values: int
    density: float  # the share of the values in its range that it has; 0 where that has no meaning


def is_named_after(column: str, table: str, key: str) -> bool:
    """
    >>> pairs = [("store_id", "stores", "id"), ("l_partkey", "part", "p_partkey"), ("id", "stores", "id")]
    >>> [is_named_after(*each) for each in pairs]
    [True, True, False]
    """
    ours, theirs = _words(column), _words(key)
    if not {*theirs} <= _GENERIC and ours[-len(theirs) :] == theirs:
        return True
    thing = [_singular(word) for word in ours if word not in _GENERIC][-1:]
    return bool(thing) and thing[0] in map(_singular, _words(table))


def may_refer(column: Column, values: int, key: Key, *, is_named: bool) -> bool:
    """Before any value is compared."""
    return values <= 2 * key.values + 1 and (is_named or _is_evidence(column, values, key))


def refers(column: Column, overlap: Overlap, key: Key, *, is_named: bool) -> bool:
    most_orphans = _MOST_NAMED_ORPHANS if is_named else _MOST_ORPHANS
    if not overlap.found_rows or overlap.found_rows < (1 - most_orphans) * overlap.rows:
        return False
    if is_named:
        return True
    only_numbers_rows = key.density >= _DENSE and overlap.values == overlap.rows
    is_mostly_found = 2 * overlap.found_values > overlap.values
    return is_mostly_found and not only_numbers_rows and _is_evidence(column, overlap.found_values, key)


def _is_evidence(column: Column, found: int, key: Key) -> bool:
    """Any small number lies among the ids 1, 2, 3, ..., so a number needs two more signs."""
    if not key.density:
        return found > 1
    signs = (
        column.kind is Kind.DATE
        or (is_named_as_identifier(column.name) and not {*_words(column.name)} <= _GENERIC),
        2 * found >= key.values,
        key.density < _DENSE and found >= _MANY_VALUES,
    )
    return sum(signs) >= 2


def _words(name: str) -> list[str]:
    """Less a prefix of one or two letters, such as the `l` of `l_partkey`."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+", name)]
    return words[1:] if len(words) > 1 and len(words[0]) <= 2 and words[0] != "id" else words


def _singular(word: str) -> str:
    return re.sub(r"(ies|y|es|e|s)$", "", word)
