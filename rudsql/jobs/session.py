"""What all jobs do first and last: check the options, open the table, save the result."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from inspect import signature
from typing import Any, Literal, ParamSpec, TypeVar, cast
from zoneinfo import available_timezones

from sqlglot import exp

from rudsql.counting.table import Table
from rudsql.engines.sources import open_source
from rudsql.errors import RudsqlError, unknown
from rudsql.model.options import Options
from rudsql.output.files import check_destination
from rudsql.output.result import Result

Nulls = Literal["distinct", "equal"]
MAX_COLUMNS = 2000
_DESTINATIONS = ("output", "report", "violations", "materialize")
_INPUTS = ("hierarchies", "rules")
P = ParamSpec("P")
R = TypeVar("R")


def job(run: Callable[P, R]) -> Callable[P, R]:
    """Refuses bad keywords and destinations before any work, and saves `output` and `report` after it."""
    parameters = signature(run)
    known = [*parameters.parameters, *Options.__annotations__]

    @wraps(run)
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        for name in kwargs:
            if name not in known or name == "options":
                raise unknown("option", name, known, f"of {run.__name__}")
        given: dict[str, Any] = {**parameters.bind(*args, **kwargs).arguments, **kwargs}
        for name in ("threads", "timeout", "top", "max_candidates", "max_fetch", "max_rows"):
            if given.get(name) is not None and not given[name] > 0:
                raise RudsqlError(f"{flag(name)} must be above 0, not {given[name]}.")
        if (given.get("max_attributes") or 0) < 0:
            raise RudsqlError(f"--max-attributes must be 0 or more, not {given['max_attributes']}.")
        inputs = [given["source"], *(given.get(name) for name in _INPUTS)]
        for name in _DESTINATIONS:
            if given.get(name) and given[name] is not True:
                check_destination(given[name], flag(name), inputs, suffixes=_suffixes(run.__name__, name))
        result = run(*args, **kwargs)
        if isinstance(result, Result):
            if given.get("output"):
                result.write(given["output"])
            if given.get("report"):
                result.write_report(given["report"])
        return result

    return checked


def _suffixes(command: str, option: str) -> tuple[str, ...] | None:
    if option == "report":
        return (".html", ".htm")
    if command in ("init", "sql"):
        return None
    tables = (".json", ".jsonl", ".csv", ".tsv", ".parquet")
    return (
        (*tables, ".txt", *((".yaml", ".yml") if command == "mine" else ())) if option == "output" else tables
    )


@contextmanager
def open_table(source: object, options: Options | Mapping[str, Any]) -> Iterator[Table]:
    options = cast(Options, options)
    zone = options.get("time_zone") or "UTC"
    if zone != "UTC" and zone not in available_timezones():
        raise unknown("time zone", zone, sorted(available_timezones()))
    with open_source(source, options) as (engine, relation):
        if len(relation.columns) > MAX_COLUMNS:
            raise RudsqlError(
                f"The table has {len(relation.columns):,} columns; the limit is {MAX_COLUMNS:,}. Pick some with --query."
            )
        table = Table(engine, engine.dialect, relation, zone)
        if text := options.get("where"):
            condition = engine.dialect.parse_expression(text, "--where")
            table = table.where(engine.dialect.render(condition))
            if condition.find(exp.Rand):
                table = table.over(engine.pinned(table.relation))
        engine.source_marker = table.source()
        yield table


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def one_of(option: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise unknown("value", value, choices, f"for {flag(option)}")


def null_is_value(nulls: str) -> bool:
    one_of("nulls", nulls, ("distinct", "equal"))
    return nulls == "equal"
