"""Draws the hierarchies of a table, and the references between tables."""

from collections.abc import Sequence
from html import escape

from rudsql.results.findings import Branch, Reference
from rudsql.results.values import counted, printable
from rudsql.results.views import Chart


def hierarchies(table: str, about: str, roots: Sequence[Branch]) -> Chart:
    trees = f'<ul class="tree">{"".join(map(_branch, roots))}</ul>' if roots else ""
    reading = " Each column determines those that branch off it, and = marks its equals." if roots else ""
    return Chart(table, about + reading, trees)


def references(found: Sequence[Reference]) -> Chart:
    by_table: dict[str, list[Reference]] = {}
    for each in found:
        by_table.setdefault(each.table, []).append(each)
    tables = "".join(
        f"<li>{_box(table, '', 'table')}<ul>{''.join(map(_arrow, own))}</ul></li>"
        for table, own in by_table.items()
    )
    caption = "Each table, with the columns that lead to another one."
    return Chart("How the tables join", caption, f'<ul class="tree">{tables}</ul>')


def _branch(branch: Branch) -> str:
    bad = branch.rule.violating_rows if branch.rule else 0
    figures = counted(branch.values, "value") + (f", {counted(bad, 'bad row')}" if bad else "")
    box = _box("= " * branch.is_equal + branch.level.label, figures, "miss" if bad else "")
    return (
        f"<li>{box}"
        + (f"<ul>{''.join(map(_branch, branch.branches))}</ul>" if branch.branches else "")
        + "</li>"
    )


def _arrow(reference: Reference) -> str:
    orphans = reference.orphan_rows
    columns = _box(", ".join(reference.columns), counted(orphans, "orphan row"), "miss" if orphans else "")
    return f"<li>{columns}<ul><li>{_box(reference.to, ', '.join(reference.key), 'table')}</li></ul></li>"


def _box(name: str, detail: str, kind: str) -> str:
    name, detail = (escape(printable(text)) for text in (name, detail))
    return f'<div class="box {kind}"><b>{name}</b><small>{detail}</small></div>'
