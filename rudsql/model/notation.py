"""How levels, lists of levels and rules are written."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from rudsql.errors import RudsqlError
from rudsql.model.columns import spelled

_QUOTED = r'"(?:[^"]|"")*"'
_EMPTY_SIDE = "{}"
_KEYWORD = r"(?<=[^\s,>])\s+(?i:{})(?:\s+|$)"  # after a name, so a column may still be called `where`
_MISREAD = re.compile(r'[:,"]|->|\s(?i:where|within|references)(\s|$)')
_REFERENCED = re.compile(rf"\s*((?:{_QUOTED}|[^\"])+?)\s*\(((?:{_QUOTED}|[^()\"])+)\)\s*")


class Statement(NamedTuple):
    """A rule of any kind, in parts. In a reference, the right side names columns of `table`."""

    lhs: list[str]
    rhs: list[str]
    table: str | None = None
    where: str | None = None


def quote(name: str) -> str:
    """A name as it stands in a rule: in SQL's double quotes if it could be misread.

    >>> print(quote("Phone No."), quote("a,b"))
    Phone No. "a,b"
    """
    if name not in ("", "*", _EMPTY_SIDE) and name == name.strip() and not _MISREAD.search(name):
        return name
    return in_quotes(name)


def in_quotes(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def parse_level(text: str, columns: Collection[str]) -> tuple[str, str | None]:
    """The attribute and the level that `text` names. An exact column name wins over the split.

    >>> parse_level("a:b", ["a"]), parse_level("a:b", ["a:b"]), parse_level('"a:b":month', [])
    (('a', 'b'), ('a:b', None), ('a:b', 'month'))
    """
    for name in (text, text.strip(), spelled(text, columns)):
        if name in columns:
            return name, None
    *attribute, level = _split(text, ":")
    if not attribute:
        return spelled(unquote(level), columns), None
    return spelled(unquote(":".join(attribute)), columns), unquote(level)


def parse_list(names: str | Iterable[str], columns: Collection[str] = ()) -> list[str]:
    """The items of one or several comma-separated lists.

    >>> parse_list(['a, "b,c"', "d"])
    ['a', '"b,c"', 'd']
    """
    return [
        item
        for text in ([names] if isinstance(names, str) else names)
        for item in (
            [text] if spelled(text, columns) in columns else filter(None, map(str.strip, _split(text, ",")))
        )
    ]


def parse_rule(text: str) -> tuple[list[str], list[str]]:
    """The two sides of a rule, as lists of levels.

    >>> parse_rule("origin, time_hour:day -> temp:10")
    (['origin', 'time_hour:day'], ['temp:10'])
    """
    sides = _split(text, "->")
    if len(sides) != 2 or not (right := parse_list(sides[1])):
        raise RudsqlError(f"{text!r} is not a rule. Write it like 'origin, dest -> distance'.")
    return [] if sides[0].strip() == _EMPTY_SIDE else parse_list(sides[0]), right


def parse_statement(text: str, columns: Iterable[str] = ()) -> Statement:
    """A rule that may have `references` or `where`. An exact column name wins over those words.

    >>> parse_statement("a, b references shop.items(x, y) where c -> 'k' = 1")
    Statement(lhs=['a', 'b'], rhs=['x', 'y'], table='shop.items', where="c -> 'k' = 1")
    """
    rule, where = split_at("where", text, columns)
    left, referenced = split_at("references", rule, columns)
    if referenced is None or len(_split(left, "->")) > 1:
        return Statement(*parse_rule(rule), where=where)
    found, lhs = _REFERENCED.fullmatch(referenced), parse_list(left)
    if not found or len(key := parse_list(found[2])) != len(lhs):
        raise RudsqlError(
            f"{text!r} is not a reference. Write it like 'item_id references products(id)', "
            "with as many columns on each side."
        )
    return Statement(lhs, key, found[1], where)


def split_at(keyword: str, text: str, columns: Iterable[str]) -> tuple[str, str | None]:
    """What stands before and after the first `keyword` that is no part of a name.

    >>> split_at("within", "km within city within 5", ["km within city"])
    ('km within city', '5')
    """
    names = sorted((name for name in columns if keyword in name.lower()), key=len, reverse=True)
    skipped = "|".join([_QUOTED, *map(re.escape, names)])
    for token in re.finditer(rf"(?:^|(?<=[,:>(]))\s*(?:{skipped})|({_KEYWORD.format(keyword)})", text):
        if token[1]:
            return text[: token.start()], text[token.end() :].strip()
    return text, None


def write_side(levels: Iterable[str]) -> str:
    return ", ".join(levels) or _EMPTY_SIDE


def _split(text: str, separator: str) -> list[str]:
    # A quote opens only where a name starts, so a"b needs no quoting.
    tokens = re.finditer(rf"(?:^|(?<=[,:>]))\s*{_QUOTED}|({re.escape(separator)})", text)
    parts, start = [], 0
    for token in tokens:
        if token[1]:
            parts.append(text[start : token.start()])
            start = token.end()
    return [*parts, text[start:]]


def unquote(name: str) -> str:
    name = name.strip()
    return name[1:-1].replace('""', '"') if re.fullmatch(_QUOTED, name) else name


def flag(keyword: str) -> str:
    return "--" + keyword.rstrip("_").replace("_", "-")


def unused_name(wanted: str, taken: Iterable[str]) -> str:
    """A name for a column that is added beside the user's own.

    >>> unused_name("rule", ["Rule", "day"])
    'rule_'
    """
    folded = {name.casefold() for name in taken}
    while wanted.casefold() in folded:
        wanted += "_"
    return wanted
