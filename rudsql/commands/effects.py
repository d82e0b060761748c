"""An option takes effect or is refused: what each one needs of the others, and of the source."""

from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from rudsql.engines.base import Engine
from rudsql.engines.dialects import dialect_named
from rudsql.errors import RudsqlError
from rudsql.model.notation import flag
from rudsql.results.rules_file import is_rules_file


class Call(NamedTuple):
    command: str
    given: Mapping[str, Any]
    format: str | None  # in which the command line prints the result
    engine: Engine | None = None  # until the source is open

    def has(self, *options: str) -> bool:
        return any(option in self.given for option in options)


class Need(NamedTuple):
    option: str
    is_met: Callable[[Call], bool]
    otherwise: str  # ends "--option does nothing ..."


def _writes_rows_as_csv(call: Call) -> bool:
    if call.command == "predict" and call.format in (None, "csv"):  # Python may write them later
        return True
    option = {"check": "violations", "reduce": "materialize", "predict": "output"}.get(call.command, "")
    return Path(call.given.get(option, "")).suffix.lower() in (".csv", ".tsv")


def _uses_dialect(call: Call) -> bool:
    makes_choice = call.command == "reduce" and call.has("max_rmse", "min_confidence", "max_rows")
    if makes_choice or call.command in ("sql", "decompose") or not call.engine:
        return True
    source = call.given["source"][0] if call.command == "profile" else call.given["source"]
    is_connection = callable(getattr(type(source), "cursor", None))
    return is_connection and dialect_named(call.given["dialect"]).name == call.engine.dialect.name


def _may_be_warehouse(call: Call) -> bool:
    return call.engine is None or not call.engine.capabilities.is_embedded


def _prints_fetched_rows(call: Call) -> bool:
    return not call.format or (call.format in ("csv", "jsonl") and _may_be_warehouse(call))


NEEDS = (
    Need(
        "exhaustive",
        lambda call: call.command != "mine" or not call.has("min_confidence", "min_mu_plus", "exact"),
        "with a threshold, which lists every rule that passes",
    ),
    Need("nulls", lambda call: call.command != "borders" or call.has("holds"), "without --holds RULE"),
    Need("formulas", _writes_rows_as_csv, "unless rows are written as CSV or TSV"),
    Need("fetch", _prints_fetched_rows, "unless --format csv or jsonl prints the rows of a warehouse"),
    Need("report", lambda call: call.command not in ("sql", "init"), "for a command that gives only text"),
    Need("dialect", _uses_dialect, "unless SQL is printed, or the source is a DB-API connection"),
    Need("dry_run", lambda call: call.command != "sql", "for a command that counts nothing"),
    Need("state", lambda call: call.has("batch", "forget"), "without --batch ID or --forget ID"),
    Need("state", lambda call: not call.has("dry_run"), "in a dry run"),
    *(Need(option, lambda call: call.has("state"), "without --state FILE") for option in ("batch", "forget")),
    Need("accept", lambda call: call.has("batch"), "without --state FILE and --batch ID"),
    Need("as_", lambda call: is_rules_file(call.given.get("output")), "without --output FILE.yaml"),
    *(
        Need(option, lambda call: call.command != "decompose" or not call.given.get("rule"), "with a RULE")
        for option in ("columns", "exclude")
    ),
    Need(
        "hierarchies",
        lambda call: call.command != "decompose" or bool(call.given.get("rule")),
        "without a RULE",
    ),
    Need("dbt", lambda call: call.has("output"), "without --output DIR"),
    Need("violations", lambda call: not call.has("dbt"), "with --dbt, whose tests give the offending groups"),
    Need("max_fetch", _may_be_warehouse, "unless the source is a warehouse"),
    *(
        Need(
            option,
            lambda call: not call.engine or call.engine.capabilities.takes_limits,
            f"on your own DuckDB connection, which keeps its settings; SET {option} there",
        )
        for option in ("threads", "memory_limit")
    ),
)
_MAY_BE_EMPTY = ("source", "rule", "null", "quote", "thousands", "exclude")
_FORMAT: ContextVar[str | None] = ContextVar("format", default=None)
_CALL: ContextVar[Call] = ContextVar("call")


@contextmanager
def printing(format: str) -> Iterator[None]:
    """Says that the result of the job within is printed in `format`, and put to no other use."""
    token = _FORMAT.set(format)
    try:
        yield
    finally:
        _FORMAT.reset(token)


def printed_as() -> str | None:
    return _FORMAT.get()


@contextmanager
def calling(command: str, options: Mapping[str, Any]) -> Iterator[None]:
    """Refuses idle options: at once, or through `opened` if it takes the engine to tell."""
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    token = _CALL.set(call := Call(command, given, _FORMAT.get()))
    try:
        _refuse_idle(call)
        yield
    finally:
        _CALL.reset(token)


def opened(engine: Engine) -> None:
    if call := _CALL.get(None):
        _refuse_idle(call._replace(engine=engine))


def refuse_all_but(needed: Container[str], otherwise: str) -> None:
    """For a run that does only a part of its command's job."""
    for option in _CALL.get().given:
        if option not in ("keywords", "progress") and option not in needed:
            raise RudsqlError(f"{flag(option)} does nothing {otherwise}.")


def _refuse_idle(call: Call) -> None:
    for option, value in call.given.items():
        texts = value if isinstance(value, list | tuple) else [value]
        if option not in _MAY_BE_EMPTY and any(isinstance(text, str) and not text for text in texts):
            raise RudsqlError(f"{flag(option)} is empty. Give it a value, or leave it out.")
    for need in NEEDS:
        if call.has(need.option) and not need.is_met(call):
            raise RudsqlError(f"{flag(need.option)} does nothing {need.otherwise}.")
