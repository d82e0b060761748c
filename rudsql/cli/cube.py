"""The command that searches the cube."""

from typing import Annotated, Literal

from rudsql.cli import options as shared
from rudsql.cli.options import option
from rudsql.cli.runner import command


@command
def borders(
    source: shared.Source,
    *,
    having: Annotated[
        list[str] | None, option("What a cell must pass, such as 'count(*) >= 100'. Repeat for more.", "SQL")
    ] = None,
    holds: Annotated[
        str | None,
        option("A cell passes only if this rule holds on its rows, such as 'zip -> city'.", "RULE"),
    ] = None,
    dimensions: Annotated[
        list[str] | None, option("Columns or levels. Default: each column that no constraint reads.", "A,B")
    ] = None,
    exclude: shared.Exclude = None,
    hierarchies: shared.Hierarchies = None,
    max_attributes: shared.MaxAttributes = None,
    nulls: shared.Nulls = None,
    empty_cells: Annotated[
        bool, option("Count cells that have no rows, and the empty tuple.", None, "--empty-cells")
    ] = False,
    show: Annotated[
        Literal["borders", "closed", "all"] | None, option("Which solutions to list. Default: borders.")
    ] = None,
    order_by: Annotated[
        str | None, option("A measure, greatest first unless ASC follows. Default: count(*).", "SQL")
    ] = None,
    max_candidates: shared.MaxCandidates = None,
    format: shared.Format = None,
    output: shared.Output = None,
    report: shared.Report = None,
) -> None:
    """Find the most general and most specific segments that pass.

    A segment is a cell of the cube: a value or ALL for each dimension. --having takes comparisons
    of count, count(DISTINCT), sum, min, max, avg and freq(), each with an optional FILTER.
    With --holds, --output rules.yaml saves the most general cells as rules for `rudsql check`.
    """
