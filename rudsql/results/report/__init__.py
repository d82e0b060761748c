"""Any result as one HTML page that needs no other file and no network."""

from collections.abc import Mapping

from rudsql.model.options import FilePath
from rudsql.results.files import write_text
from rudsql.results.report import tables
from rudsql.results.report.markup import rendered
from rudsql.results.views import Page


def write_report(page: Page, scope: Mapping[str, str], stopped: str | None, path: FilePath) -> None:
    scope = {**scope, **page.scope}
    write_text(rendered("page.html", page=page, scope=scope, stopped=stopped, tables=tables), path)
