"""The command line. Each command is one call of the library function of the same name."""

import gc
from typing import Annotated

import typer

from rudsql.cli import cube, rules, uses

app = typer.Typer(
    help="Mine roll-up dependencies and cube borders with SQL, where the table lives.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    rules.mine,
    rules.check,
    rules.sql,
    rules.init,
    cube.borders,
    uses.reduce,
    uses.decompose,
    uses.predict,
):
    app.command()(command)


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
    # A run makes many objects and few cycles, so collecting as often as usual only costs time.
    gc.set_threshold(200_000, 50, 50)
    try:
        app(prog_name="rudsql")
    finally:
        gc.freeze()  # or Python would search them all once more as it exits
