"""What a result is about: its source, filter and limits, as they were given and with no secret."""

import os
import re
from collections.abc import Mapping
from numbers import Number
from typing import Any

from rudsql.model.notation import flag
from rudsql.passwords import scrubbed

_FIRST = ("source", "table", "query", "where")
_NO_BEARING = {
    *("keywords", "progress", "threads", "memory_limit", "max_fetch", "fetch", "dialect", "inferred"),
    *("output", "report", "violations", "materialize", "formulas", "rule", "more", "as_"),
}
# Any option of a URL may be a signature or a key, and its user a token.
_URL = re.compile(r"(\w:/+)(?:[^/\s'\"]*@)?((?:[^\s'\"?;]|\?(?![\w.-]+=))*)[^\s'\"]*")


def scope_of(given: Mapping[str, Any]) -> dict[str, str]:
    """
    >>> scope_of({"top": 5, "flat": True, "source": "postgresql://me:pw@db/shop?sslkey=k", "output": "a.csv"})
    {'source': 'postgresql://db/shop', '--top': '5', '--flat': ''}
    """
    names = dict.fromkeys(name for name in (*_FIRST, *given) if name not in _NO_BEARING)
    return {
        name if name in _FIRST else flag(name): _URL.sub(r"\1\2", scrubbed(_text(value), given.values()))
        for name in names
        if (value := given.get(name)) is not None and value is not False and _text(value) != "[]"
    }


def _text(value: object) -> str:
    match value:
        case True:
            return ""
        case str() | os.PathLike():
            return os.fsdecode(value)
        case Number():
            return str(value)
        case list() | tuple():
            return ", ".join(map(_text, value)) or "[]"
        case Mapping() if all(isinstance(each, str) for each in value.values()):
            return ", ".join(f"{name}={each}" for name, each in value.items())
    return f"a Python {type(value).__name__}"  # the text of a frame has rows, and of a connection its login
