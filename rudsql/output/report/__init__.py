"""Any result as one HTML page that needs no other file and no network."""

from pathlib import Path

from rudsql.errors import missing_extra
from rudsql.model.options import FilePath
from rudsql.output.files import write_text
from rudsql.output.result import Result
from rudsql.output.values import printable, share

try:
    import jinja2

    from rudsql.output.report.pages import page_of
except ModuleNotFoundError as error:
    raise missing_extra("--report", "report") from error

MAX_ROWS = 10_000  # of one table; a browser is slow to sort more


def write_report(result: Result, path: FilePath) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"printable": printable, "share": share}
    page = environment.get_template("page.html").render(
        page=page_of(result), result=result, max_rows=MAX_ROWS
    )
    write_text(page, path)
