"""What import-linter cannot see: an engine that is told by its name."""

import ast
from pathlib import Path

import rudsql
from rudsql.engines.dialects import DIALECTS


def test_only_the_engines_name_an_engine():
    package = Path(rudsql.__file__).parent
    naming = [
        f"{path.relative_to(package)}:{node.lineno}"
        for path in package.rglob("*.py")
        if path.parent != package / "engines"
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and node.value in DIALECTS
    ]
    assert naming == []
