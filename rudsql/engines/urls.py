"""Opens connections by URL without ever showing a password."""

import re
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import unquote

from rudsql.errors import EngineError, RudsqlError

T = TypeVar("T")
_USER_INFO = re.compile(r"://[^:/?]*:(.*)@")
_SECRET_OPTION = re.compile(r"(?i)(?:password|token|secret)\w*=([^&;\s]*)")


def scheme(text: str) -> str | None:
    """A URL's scheme, without the driver that SQLAlchemy's URLs add to it.

    >>> scheme("postgresql+psycopg://localhost/shop"), scheme("sales.csv")
    ('postgresql', None)
    """
    found = re.match(r"(?:jdbc:)?(\w+)(?:\+\w+)?://", text)
    return found[1].lower() if found else None


def has_secret(text: str) -> bool:
    return bool(re.search(r"[^/\s]:[^/\s]+@", text) or _SECRET_OPTION.search(text))


def connected(url: str, product: str, connect: Callable[[str], T]) -> T:
    """`connect(url)`. Its error is told in words alone, as the exception may hold the URL."""
    passwords = _USER_INFO.findall(re.sub(r"\?\w+=.*", "", url))
    if any({*"@/?#"} & {*password} for password in passwords):  # a driver would take part of it for a host
        raise RudsqlError("The URL's password has one of @ / ? # in it. Write them as %40 %2F %3F %23.")
    try:
        return connect(re.sub(r"^(?:jdbc:)?(\w+)(?:\+\w+)?", lambda found: found[1].lower(), url))
    except Exception as error:
        reason = str(error)
    secrets = {form for each in [*passwords, *_SECRET_OPTION.findall(url)] for form in (each, unquote(each))}
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        reason = reason.replace(secret, "***")
    raise EngineError(f"Could not connect to {product}: {reason.strip().partition(chr(10))[0]}")
