"""The command that explains a change."""

from typing import Annotated

from rudsql.cli import options as shared
from rudsql.cli.options import option
from rudsql.cli.runner import command


@command
def explain(
    source: shared.Source,
    *,
    metric: Annotated[str, option("A count, sum or avg, or a ratio such as 'sum(late) / count(*)'.", "SQL")],
    before: Annotated[str, option("The rows to compare with, such as 'month = 1'.", "SQL")],
    after: Annotated[str, option("The rows in which it changed, such as 'month = 2'.", "SQL")],
    dimensions: Annotated[
        list[str] | None, option("Columns or levels. Default: each column that those do not read.", "A,B")
    ] = None,
    exclude: shared.Exclude = None,
    hierarchies: shared.Hierarchies = None,
    flat: shared.Flat = False,
    top: Annotated[int | None, option("The most segments to list. Default: 5.", "N")] = None,
    format: shared.Format = None,
    output: shared.Output = None,
    report: shared.Report = None,
) -> None:
    """Find the segments that account for a change in a metric.

    A row belongs to the first segment that covers it. The list ends where chance, or a change
    that is the same everywhere, explains the rest.
    """
