"""Query shapes with `$holes`, from `sql/` or written in place, in any dialect."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from string import Template

import sqlglot
from sqlglot import exp

WRITTEN_IN = "duckdb"
SORTED = "_sorted"  # ends the name of a hole in a translated ORDER BY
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


def with_columns(tree: exp.Expr, column: Callable[[str], exp.Column]) -> exp.Expr:
    """A user's expression is a shape too, whose holes are its columns. Fields of a struct stay."""

    def filled(node: exp.Expr) -> exp.Expr:
        if not isinstance(node, exp.Column):
            return node
        first, *fields = (part.copy() for part in node.parts)
        return exp.Dot.build([column(first.name), *fields]) if fields else column(first.name)

    return tree.transform(filled)


class _AsNames(dict[str, str]):
    def __missing__(self, hole: str) -> str:
        return f"__hole_{hole}__"


def _keep_holes(tree: exp.Expr) -> exp.Expr:
    """A hole in ORDER BY may hold a list, so its filler says for each item where NULLs go."""
    for ordered in list(tree.find_all(exp.Ordered)):
        name = ordered.this.name
        if (
            isinstance(ordered.this, exp.Column)
            and name.startswith("__hole_")
            and not ordered.args.get("desc")
        ):
            ordered.replace(exp.column(f"{name.removesuffix('__')}{SORTED}__"))
    return tree
