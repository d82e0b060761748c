"""Runs a library function as a command: progress, output, errors and exit status."""

import os
import signal
import sys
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

COULD_NOT_RUN, STOPPED_AT_LIMIT, INTERRUPTED = 2, 3, 130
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
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that scratch is cleaned up
        try:
            status = _run(
                declaration.__name__, [each for each in arguments if each is not None], keywords, verbose
            )
        except KeyboardInterrupt:
            status = INTERRUPTED
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains on exit
            status = 128 + 13
        except Exception as error:
            if debug:
                sys.excepthook(type(error), error, error.__traceback__)
            is_ours = isinstance(error, RudsqlError | OSError)
            _say(
                f"Error: {error}"
                if is_ours
                else f"Unexpected {type(error).__name__}: {error}\n--debug shows where."
            )
            status = STOPPED_AT_LIMIT if isinstance(error, LimitReached) else COULD_NOT_RUN
        raise typer.Exit(status)

    shared = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in _SHARED]
    run.__signature__ = signature(declaration).replace(parameters=own + shared)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in own + shared}
    return run


def _run(name: str, arguments: list[Any], keywords: dict[str, Any], verbose: bool) -> int:
    format = keywords.pop("format", None)
    if verbose:
        _log_statements()
    with _progress_bar() if sys.stderr.isatty() and not verbose else nullcontext() as progress:
        result = getattr(rudsql, name)(*arguments, **keywords, progress=progress)
    # With --output, stdout stays empty unless --format asks for it, or the file holds something else.
    is_saved = "output" in keywords and not format and name != "predict"
    if isinstance(result, str):
        status, content = 0, b"" if is_saved else result.encode()
    else:
        status, content = result.exit_code, b"" if is_saved else result.render(format or "table")
        if result.stopped and (is_saved or format not in (None, "table")):
            _say(f"{result.stopped} The result is incomplete.")
    sys.stdout.buffer.write(content)
    sys.stdout.flush()
    for path in (keywords.get(option) for option in ("output", "violations", "materialize", "report")):
        if isinstance(path, Path):
            _say(f"Wrote {path}")
    return status


def _say(message: str) -> None:
    from rudsql.output.values import printable

    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


def _log_statements() -> None:
    import logging

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            _say(record.getMessage())

    logger = logging.getLogger("rudsql")
    logger.setLevel(logging.DEBUG)
    logger.handlers = [Handler()]


@contextmanager
def _progress_bar() -> Iterator[Callable[["Progress"], None]]:
    from rich import console, progress

    columns = (progress.TextColumn("{task.description}"), progress.BarColumn(), progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Reading", total=None)
        yield lambda step: bar.update(
            task, description=step.stage, completed=step.done, total=step.total and step.total + 1
        )
