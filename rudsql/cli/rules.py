"""The commands that find, check and print rules."""

from pathlib import Path
from typing import Annotated, Literal, get_args

from typer import Argument

from rudsql.cli import options as shared
from rudsql.cli.options import option
from rudsql.cli.runner import command

_RULE_HELP = (
    "Such as 'origin, dest -> distance', 'id -> *', 'item -> price within 0.05' or "
    "'item references products(id)'. Any may end in 'where CONDITION'."
)


@command
def profile(
    source: Annotated[
        list[str], Argument(help="Files, globs or folders, or one .duckdb file or URL.", metavar="SOURCE...")
    ],
    *,
    table: Annotated[
        list[str] | None, option("The tables, in a database. Default: all of a .duckdb file.", "A,B")
    ] = None,
    columns: shared.Columns = None,
    exclude: shared.Exclude = None,
    as_: Annotated[
        Literal["rules", "hierarchies"] | None,
        option("What a YAML --output holds. Default: rules.", None, "--as"),
    ] = None,
    format: shared.Format = None,
    output: shared.Output = None,
    report: shared.Report = None,
) -> None:
    """Describe unknown tables: keys, hierarchies and references.

    It also lists what holds but for a few rows, with the offenders. --output rules.yaml saves what it
    found in the first table, for `rudsql check`.
    """


@command
def mine(
    source: shared.Source,
    *,
    target: Annotated[
        list[str] | None,
        option(
            "The right side, such as temp:10. Default: each attribute in turn.", "LEVEL", "--target", "-t"
        ),
    ] = None,
    hierarchies: shared.Hierarchies = None,
    flat: shared.Flat = False,
    columns: shared.Columns = None,
    exclude: shared.Exclude = None,
    min_confidence: Annotated[
        str | None, option("List every rule with this confidence or more.", "SHARE")
    ] = None,
    min_mu_plus: Annotated[str | None, option("List every rule with this mu+ or more.", "SHARE")] = None,
    min_support: Annotated[
        str | None,
        option(
            "The share of all pairs of rows that must agree on the left. "
            "Default: 1/(n-1), with at most 3 attributes.",
            "SHARE",
        ),
    ] = None,
    max_attributes: shared.MaxAttributes = None,
    keep: Annotated[
        Literal["all", "minimal", "improving"] | None,
        option("Which of the passing rules to list. Default: all."),
    ] = None,
    exact: Annotated[
        bool,
        option("List every minimal rule that holds exactly; for --target '*', every key.", None, "--exact"),
    ] = False,
    top: Annotated[int | None, option("How many rules to list. Default: 20 with no threshold.", "N")] = None,
    exhaustive: Annotated[
        bool, option("With no threshold, rank every candidate.", None, "--exhaustive")
    ] = False,
    nulls: shared.Nulls = None,
    fragments: Annotated[
        bool, option("Count each class of the target apart, in less memory.", None, "--fragments")
    ] = False,
    max_candidates: shared.MaxCandidates = None,
    format: shared.Format = None,
    output: shared.Output = None,
    report: shared.Report = None,
) -> None:
    """Find which levels of the other columns determine a target.

    With no threshold it lists the best rules. With --min-confidence or --min-mu-plus it lists
    all that pass, and with --exact all minimal ones that hold.
    --output rules.yaml saves them for `rudsql check`.
    """


@command
def check(
    source: Annotated[str | None, *get_args(shared.Source)[1:]] = None,
    rule: Annotated[list[str] | None, Argument(help=_RULE_HELP, metavar="RULE")] = None,
    *,
    rules: Annotated[Path | None, option("A YAML file of rules.", "FILE")] = None,
    hierarchies: shared.Hierarchies = None,
    min_confidence: Annotated[str | None, option("Pass at this confidence. Default: 1.", "SHARE")] = None,
    min_coverage: Annotated[
        str | None, option("Fail if a smaller share of the rows has no NULL in the rule.", "SHARE")
    ] = None,
    state: Annotated[
        Path | None, option("Check against the earlier batches that this file remembers.", "FILE")
    ] = None,
    batch: Annotated[str | None, option("The name to remember this batch by, if it passes.", "ID")] = None,
    accept: Annotated[
        bool, option("Take this batch as the truth where it contradicts earlier ones.", None, "--accept")
    ] = False,
    forget: Annotated[list[str] | None, option("Drop a remembered batch. It needs no SOURCE.", "ID")] = None,
    nulls: shared.Nulls = None,
    examples: Annotated[
        int | None, option("Offending groups to show for each rule. Default: 5.", "N")
    ] = None,
    violations: Annotated[Path | None, option("Write the offending rows to a file.", "FILE")] = None,
    formulas: shared.Formulas = None,
    format: shared.Format = None,
    output: shared.Output = None,
    report: shared.Report = None,
) -> None:
    """Check that rules hold, and exit 1 if one does not."""


@command
def sql(
    source: shared.Source,
    rule: Annotated[str | None, Argument(help=_RULE_HELP, metavar="RULE")] = None,
    *,
    rules: Annotated[Path | None, option("A YAML file of rules.", "FILE")] = None,
    dbt: Annotated[
        str | None, option("Write a dbt test on this model for each rule, into --output DIR.", "MODEL")
    ] = None,
    hierarchies: shared.Hierarchies = None,
    violations: Annotated[
        bool, option("Print the query for the offending groups.", None, "--violations")
    ] = False,
    dialect: Annotated[str | None, option("Write it for this engine, such as postgres.", "NAME")] = None,
    nulls: shared.Nulls = None,
    output: shared.Output = None,
) -> None:
    """Print the stand-alone query that counts a rule, or write dbt tests."""


@command
def init(
    source: shared.Source,
    *,
    columns: shared.Columns = None,
    exclude: shared.Exclude = None,
    output: shared.Output = None,
) -> None:
    """Print a hierarchy file to edit, with the levels and chains found."""
