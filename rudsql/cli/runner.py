"""Runs a library function as a command: progress, output, errors and exit status."""

import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

import rudsql
from rudsql.cli.options import every_command
from rudsql.errors import LimitReached, RudsqlError

if TYPE_CHECKING:
    from rudsql.model.options import Progress

COULD_NOT_RUN, STOPPED_AT_LIMIT, INTERRUPTED, PIPE_CLOSED = 2, 3, 130, 141
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_SHARED = list(signature(every_command).parameters.values())


def command(declaration: Callable[..., None]) -> Callable[..., None]:
    """Makes a command of a function that only declares its options and its help.

    Its arguments are passed on by position, and the options that the user gave by keyword.
    """
    own = list(signature(declaration).parameters.values())

    @wraps(declaration)
    def run(**given: Any) -> None:
        arguments = [given.pop(each.name) for each in own if each.kind is not Parameter.KEYWORD_ONLY]
        verbose, debug = given.pop("verbose"), given.pop("debug")
        keywords = {name: value for name, value in given.items() if value is not None}
        try:
            with _signals_as_interrupt():
                arguments = [each for each in arguments if each is not None]
                status = _run(declaration.__name__, arguments, keywords, verbose)
        except KeyboardInterrupt:
            status = INTERRUPTED
        except Exception as error:
            if debug:
                _say(traceback.format_exc().rstrip())
            status = failure(error)
        raise typer.Exit(status)

    shared = [
        each.replace(kind=Parameter.KEYWORD_ONLY)
        for each in _SHARED
        if each.name not in signature(declaration).parameters
    ]
    run.__signature__ = signature(declaration).replace(parameters=own + shared)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in own + shared}
    return run


def failure(error: Exception) -> int:
    """Tells the user of an error, and gives the exit status for it."""
    if isinstance(error, BrokenPipeError):  # as after `| head`, which is no news
        return PIPE_CLOSED
    if isinstance(error, RudsqlError | OSError):
        _say(f"Error: {error}")
    else:
        _say(f"Unexpected {type(error).__name__}: {error}\n--debug shows where.")
    return STOPPED_AT_LIMIT if isinstance(error, LimitReached) else COULD_NOT_RUN


@contextmanager
def _signals_as_interrupt() -> Iterator[None]:
    """So that scratch is removed. A signal that is ignored, as under nohup, stays so."""

    def interrupt(*_: object) -> None:
        for number in before:  # a closing terminal sends two, and the second would end the clean-up
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    before = {
        each: handler for each in _STOP_SIGNALS if (handler := signal.getsignal(each)) != signal.SIG_IGN
    }
    for number in before:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _run(name: str, arguments: list[Any], keywords: dict[str, Any], verbose: bool) -> int:
    from rudsql.commands.effects import printing

    format = keywords.pop("format", None)
    display = _statement_log() if verbose else _progress_bar() if sys.stderr.isatty() else nullcontext()
    with display as progress, printing(format or "table"):
        result = getattr(rudsql, name)(*arguments, **keywords, progress=progress)
    if keywords["dry_run"]:
        result.dump(format or "table", sys.stdout.buffer)
        return 0
    # With --output, stdout stays empty unless --format asks for it, or the file holds something else.
    is_saved = "output" in keywords and not format and name != "predict"
    if isinstance(result, str):
        status = 0
        sys.stdout.buffer.write(b"" if is_saved else result.encode())
    else:
        status = result.exit_code
        if result.stopped and (is_saved or format not in (None, "table")):
            _say(f"{result.stopped} The result is incomplete.")
        if not is_saved:
            result.dump(format or "table", sys.stdout.buffer)
    for path in (keywords.get(option) for option in ("output", "violations", "materialize", "report")):
        if isinstance(path, Path):
            _say(f"Wrote {path}")
    return status


def _say(message: str) -> None:
    from rudsql.results.values import printable

    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


@contextmanager
def _statement_log() -> Iterator[None]:
    import logging

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            _say(record.getMessage())

    logger = logging.getLogger("rudsql")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler := Handler())
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)


@contextmanager
def _progress_bar() -> Iterator[Callable[["Progress"], None]]:
    from rich import console, progress

    columns = (progress.TextColumn("{task.description}"), progress.BarColumn(), progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Reading", total=None)
        yield lambda step: bar.update(
            task, description=step.stage, completed=step.done, total=step.total and step.total + 1
        )
