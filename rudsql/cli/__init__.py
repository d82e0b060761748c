"""The command line. Each command is one call of the library function of the same name."""

import gc
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from rudsql.cli import changes, cube, rules, streams, tables
from rudsql.cli.runner import failure


class _Program(TyperGroup):
    def main(self, args: Sequence[str] | None = None, *more: Any, **settings: Any) -> Any:
        with streams.guarded(sys.argv[1:] if args is None else args):
            try:
                return super().main(args, *more, **settings)
            except OSError as error:  # from printing the help or the version
                sys.exit(failure(error))


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Typer would keep the last value of a repeated option, and drop the others."""
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            if not option.multiple and given.count(option) > 1:
                ctx.fail(f"{option.opts[0]} is given more than once, but it counts only once.")
        return super().parse_args(ctx, args)


app = typer.Typer(
    cls=_Program,
    help="Mine roll-up dependencies and cube borders with SQL, where the table lives.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    rules.profile,
    rules.mine,
    rules.check,
    rules.sql,
    rules.init,
    changes.explain,
    cube.borders,
    tables.reduce,
    tables.decompose,
    tables.predict,
):
    app.command(cls=_Command)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("rudsql", version("rudsql"))
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    gc.set_threshold(200_000, 50, 50)  # imports make many objects and no garbage
    try:
        app(prog_name="rudsql")
    finally:
        gc.freeze()  # or Python would search them all once more as it exits
