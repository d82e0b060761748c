"""What all commands do first and last: check the options, open the table, save the result."""

import gc
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import wraps
from importlib import import_module
from inspect import Signature, signature
from os import PathLike
from typing import Any, ParamSpec, TypeVar, cast

from sqlglot import exp

from rudsql import inputs
from rudsql.commands import effects
from rudsql.commands.schema import Schema
from rudsql.cuboids.preview import Previewed
from rudsql.engines.base import log
from rudsql.errors import RudsqlError, unknown
from rudsql.model.columns import Relation
from rudsql.model.documents import AttributeSpec
from rudsql.model.notation import flag
from rudsql.model.options import FilePath, Keywords, Options, ReadOptions
from rudsql.passwords import scrubbed, scrubbing_errors
from rudsql.queries.harmless import harmless
from rudsql.queries.naming import distinct_names
from rudsql.queries.table import Table
from rudsql.results.files import TABLE_SUFFIXES, check_destination, write_text
from rudsql.results.plans import Plan
from rudsql.results.result import Result
from rudsql.results.scope import scope_of
from rudsql.sources.source import Place, Source, open_source, open_sources

MAX_COLUMNS = 2000
_OBJECTS_PER_COLLECTION = 1_000_000
_OUTPUT_SUFFIXES = {  # none means any
    "init": (),
    "sql": (),
    "check": (*TABLE_SUFFIXES, ".txt", ".xml"),
    **dict.fromkeys(("mine", "borders", "profile"), (*TABLE_SUFFIXES, ".txt", ".yaml", ".yml")),
    **dict.fromkeys(("decompose", "reduce"), (*TABLE_SUFFIXES, ".txt", ".sql")),
    "predict": TABLE_SUFFIXES,
}
P = ParamSpec("P")
R = TypeVar("R")


def command(run: Callable[P, R]) -> Callable[P, R]:
    """Refuses bad keywords and destinations before any work, and saves `output` and `report` after it.

    With `dry_run`, the command gives a `Plan` in place of its own result, and saves nothing.
    """
    parameters = signature(run)
    known = [name for name in (*parameters.parameters, *Keywords.__annotations__) if name != "keywords"]

    @wraps(run)
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        typed = [*args, *kwargs.values()]
        with scrubbing_errors(*typed), _scrubbing_log(typed), _collecting_seldom():
            for name in kwargs:
                if name not in known:
                    raise unknown("option", name, known, f"of {run.__name__}")
            given: dict[str, Any] = {**parameters.bind(*args, **kwargs).arguments, **kwargs}
            _check_ranges(given)
            with (
                effects.calling(run.__name__, given),
                inputs.guarding(inputs.Inputs(), _destinations(run.__name__, given)),
            ):
                try:
                    result = run(*args, **kwargs)
                except Previewed as preview:
                    return cast(R, Plan(**preview.plan._asdict()))
                if isinstance(result, str) and given.get("output"):
                    write_text(result, given["output"])
            if isinstance(result, Result):
                result.scope = scope_of(
                    {name: value for name, value in given.items() if not _is_default(parameters, name, value)}
                )
                if given.get("report"):
                    result.write_report(given["report"])
                if given.get("output"):
                    result.write(given["output"])
            return result

    return checked


@contextmanager
def open_table(
    source: object,
    options: Options,
    specs: Mapping[str, AttributeSpec] | None = None,
    *,
    saved_where: str | None = None,
    asked: ReadOptions | None = None,
    keeps_text: bool = False,
) -> Iterator[Schema]:
    """The table, with the names of its levels.

    A rules file may add `saved_where`, which is not trusted, and reader options beyond those `asked`.
    """
    with open_source(source, options, keeps_text=keeps_text) as opened:
        schema = _schema(opened, opened.relation, specs, saved_where)
        opened.files.check_options(options.read if asked is None else asked)
        yield schema


@contextmanager
def open_tables(sources: Sequence[object], options: Options) -> Iterator[dict[str, tuple[Schema, Place]]]:
    """Some files or frames, or the tables of one database, by name."""
    if not sources:
        raise RudsqlError("Give a file, a frame or a database to profile.")
    with open_sources(sources, options) as (opened, relations):
        if len(relations) > 1 and (options.where or options.query):
            raise RudsqlError("--where and --query pick the rows of one table, and there are several.")
        names = distinct_names(relation.short_name for relation, _ in relations)
        found = [(_schema(opened, relation, None, None), place) for relation, place in relations]
        opened.files.check_options(options.read)
        yield dict(zip(names, found, strict=True))


def _schema(
    opened: Source, relation: Relation, specs: Mapping[str, AttributeSpec] | None, saved_where: str | None
) -> Schema:
    engine, options = opened.engine, opened.engine.options
    effects.opened(engine)
    if len(relation.columns) > MAX_COLUMNS:
        raise RudsqlError(f"The table has over {MAX_COLUMNS:,} columns, the limit. Pick some with --query.")
    table = Table(engine, engine.dialect, relation, options.time_zone)
    if saved_where:
        condition = harmless(saved_where, "The `where` of a rules file", engine.dialect, table.columns)
        table = table.where(opened.condition(condition))
    if options.where:
        condition = engine.dialect.parse_expression(options.where, "--where")
        table = table.where(opened.condition(condition))
        if condition.find(exp.Rand):
            table = table.over(engine.pinned(table.relation))
    engine.count_scans_of(table.source())
    return Schema(opened, table.previewed() if options.dry_run else table, specs)


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """A run makes many objects and few cycles, so collecting garbage as often as usual only costs time."""
    usual = gc.get_threshold()
    if not 0 < usual[0] < _OBJECTS_PER_COLLECTION:  # as while another thread has a run
        yield
        return
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(usual[0])


@contextmanager
def _scrubbing_log(given: Sequence[object]) -> Iterator[None]:
    def scrub(record: logging.LogRecord) -> bool:
        record.msg, record.args = scrubbed(record.getMessage(), given), ()
        return True

    log.addFilter(scrub)
    try:
        yield
    finally:
        log.removeFilter(scrub)


def _is_default(parameters: Signature, name: str, value: object) -> bool:
    """The command line passes these too."""
    parameter = parameters.parameters.get(name)
    return parameter is not None and isinstance(value, str | int | float) and value == parameter.default


def _check_ranges(given: Mapping[str, Any]) -> None:
    for name in ("threads", "timeout", "top", "max_candidates", "max_fetch", "max_rows"):
        if given.get(name) is not None and not given[name] > 0:
            raise RudsqlError(f"{flag(name)} must be above 0, not {given[name]}.")
    for name in ("max_attributes", "examples"):
        if (given.get(name) or 0) < 0:
            raise RudsqlError(f"{flag(name)} must be 0 or more, not {given[name]}.")


def _destinations(command: str, given: Mapping[str, Any]) -> dict[str, FilePath]:
    """The files to write, by option."""
    paths: dict[str, FilePath] = {}
    suffixes = {
        "output": _OUTPUT_SUFFIXES.get(command, (*TABLE_SUFFIXES, ".txt")),
        "violations": TABLE_SUFFIXES,
        "materialize": TABLE_SUFFIXES,
        "report": (".html", ".htm"),
    }
    if given.get("dbt"):  # its output is a folder
        del suffixes["output"]
    if command == "decompose":
        del suffixes["materialize"]
    for name, allowed in suffixes.items():
        if isinstance(path := given.get(name), str | PathLike):
            check_destination(path, flag(name), paths.values(), allowed)
            paths[flag(name)] = path
    if given.get("report"):
        import_module("rudsql.results.report")  # names its extra if that is missing
    return paths
