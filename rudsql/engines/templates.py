"""Query shapes with `$holes`, from `sql/` or written in place, in any dialect."""

import re
from functools import cache
from pathlib import Path
from string import Template

import sqlglot
from sqlglot import exp

WRITTEN_IN = "duckdb"
_PACKAGE = Path(__file__).parent.parent
_FOLDER = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent / "sql"  # wheel or checkout


@cache
def template(shape: str, dialect: str) -> Template:
    """A file of `sql/` if `shape` ends in `.sql`, or else `shape` itself, translated once."""
    text = (
        re.sub(r"(?m)^ *--.*\n", "", (_FOLDER / shape).read_text()).strip()
        if shape.endswith(".sql")
        else shape
    )
    if dialect == WRITTEN_IN:
        return Template(text)
    # Each dialect has its own way to write a placeholder, so holes cross over as plain names.
    tree = sqlglot.parse_one(Template(text).substitute(_AsNames()), read=WRITTEN_IN)
    translated = _keep_holes(tree).sql(dialect, pretty="\n" in text).replace("$", "$$")
    return Template(re.sub(r"__hole_(\w+?)__", r"${\1}", translated))


class _AsNames(dict[str, str]):
    def __missing__(self, hole: str) -> str:
        return f"__hole_{hole}__"


def _keep_holes(tree: exp.Expr) -> exp.Expr:
    """Stops ORDER BY from spelling out where NULLs go, which would break a hole that holds a list."""
    for ordered in list(tree.find_all(exp.Ordered)):
        if "__hole_" in ordered.this.name and not ordered.args.get("desc"):
            ordered.replace(ordered.this)
    return tree
