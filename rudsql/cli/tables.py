"""The commands that put rules to work on a table."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from rudsql.cli import options as shared
from rudsql.cli.options import option
from rudsql.cli.runner import command

Dialect = Annotated[str | None, option("Write the SQL for this engine, such as postgres.", "NAME")]
Exhaustive = Annotated[bool, option("Try every candidate, however many.", None, "--exhaustive")]


@command
def reduce(
    source: shared.Source,
    *,
    target: Annotated[
        list[str],
        option("What to keep, such as temp or temp:10. May be repeated.", "LEVEL", "--target", "-t"),
    ],
    require: Annotated[
        list[str] | None, option("A level that every roll-up must keep or refine.", "LEVEL")
    ] = None,
    measure: Annotated[
        list[str] | None, option("A column for the aggregate table, such as 'sum(sales) AS total'.", "SQL")
    ] = None,
    hierarchies: shared.Hierarchies = None,
    flat: shared.Flat = False,
    columns: shared.Columns = None,
    exclude: shared.Exclude = None,
    max_rmse: Annotated[
        list[str] | None,
        option("Pick the smallest roll-up within this error, in the target's units.", "[COL=]X"),
    ] = None,
    min_confidence: Annotated[
        list[str] | None, option("Pick the smallest roll-up with this confidence or more.", "[COL=]SHARE")
    ] = None,
    max_rows: Annotated[int | None, option("Pick the best roll-up with at most so many rows.", "N")] = None,
    materialize: Annotated[Path | None, option("Write the aggregate table to a file.", "FILE")] = None,
    formulas: shared.Formulas = None,
    dialect: Dialect = None,
    max_attributes: shared.MaxAttributes = None,
    exhaustive: Exhaustive = False,
    max_candidates: shared.MaxCandidates = None,
    format: shared.Format = None,
    output: shared.Output = None,
    report: shared.Report = None,
) -> None:
    """Show how far the table can be rolled up, and what that hides.

    It lists the roll-ups that hide least of the targets for the rows that they keep. Given a limit,
    it picks one and prints the query for its aggregate table. --output table.sql saves that query.
    """


@command
def decompose(
    source: shared.Source,
    rule: Annotated[
        list[str] | None,
        Argument(help="Such as 'part, day:month -> cost'. Default: find them.", metavar="RULE"),
    ] = None,
    *,
    hierarchies: shared.Hierarchies = None,
    columns: shared.Columns = None,
    exclude: shared.Exclude = None,
    max_violations: Annotated[
        str | None, option("Admit a rule that this share of the rows breaks, and keep those apart.", "SHARE")
    ] = None,
    materialize: Annotated[Path | None, option("Write the tables to a folder, as Parquet.", "DIR")] = None,
    name: Annotated[
        str | None, option("How the new tables' names begin. Default: the source's name.", "NAME", "--name")
    ] = None,
    dialect: Dialect = None,
    format: shared.Format = None,
    output: shared.Output = None,
    report: shared.Report = None,
) -> None:
    """Print the SQL that splits a table into facts and dimensions.

    It runs none of it, and refuses a split that would lose anything. --output split.sql saves the script.
    """


@command
def predict(
    source: shared.Source,
    *,
    target: Annotated[str, option("The column whose NULLs to fill.", "COLUMN", "--target", "-t")],
    hierarchies: shared.Hierarchies = None,
    flat: shared.Flat = False,
    columns: shared.Columns = None,
    exclude: shared.Exclude = None,
    max_attributes: Annotated[int | None, option("The most attributes in a rule. Default: 3.", "N")] = None,
    exhaustive: Exhaustive = False,
    max_candidates: shared.MaxCandidates = None,
    fetch: Annotated[
        bool, option("Fetch a warehouse's filled rows, for --format csv or jsonl.", None, "--fetch")
    ] = False,
    formulas: shared.Formulas = None,
    format: shared.Format = None,
    output: Annotated[
        Path | None, option("Write the filled rows to a file.", "FILE", "--output", "-o")
    ] = None,
    report: shared.Report = None,
) -> None:
    """Fill a column's gaps from the rows that are like each one.

    It reports its accuracy on rows that it held out, and says which rule gave each value.
    """
