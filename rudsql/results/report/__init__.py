"""Any result as one HTML page that needs no other file and no network."""

from collections.abc import Mapping
from pathlib import Path

from rudsql.errors import missing_extra
from rudsql.model.options import FilePath
from rudsql.results.files import write_text
from rudsql.results.values import printable, share
from rudsql.results.views import Page

try:
    import jinja2
    import matplotlib  # noqa: F401
except ModuleNotFoundError as error:
    raise missing_extra("--report", "report") from error

MAX_ROWS = 10_000  # of one table; a browser is slow to sort more


def write_report(page: Page, scope: Mapping[str, str], stopped: str | None, path: FilePath) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"printable": printable, "share": share}
    html = environment.get_template("page.html").render(
        page=page, scope=scope, stopped=stopped, max_rows=MAX_ROWS
    )
    write_text(html, path)
