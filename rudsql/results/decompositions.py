"""The result of `decompose`."""

from dataclasses import dataclass
from typing import Any

from rudsql.model.measures import Offenders, Rule
from rudsql.model.notation import write_side
from rudsql.model.plans import Part
from rudsql.results.examples import listed
from rudsql.results.headings import Heading
from rudsql.results.result import Result
from rudsql.results.values import counted, percent
from rudsql.results.views import Page, View

_HEADERS = (
    "table",
    Heading("holds", "Its columns. Those of a dimension follow its key"),
    "rows",
    Heading("cells", "Its rows times its columns"),
)


@dataclass(kw_only=True, repr=False)
class DecomposeResult(Result):
    rules: list[Rule]  # one for each dimension
    tables: list[Part]  # the facts, the dimensions, and any exceptions
    view: Part
    around: tuple[str, str] | None  # the statements before and after those, where there are exceptions

    @property
    def rule(self) -> Rule | None:
        """If there is only one."""
        return self.rules[0] if len(self.rules) == 1 else None

    @property
    def exception_rows(self) -> int:
        return self.tables[-1].rows if self.around else 0

    @property
    def cells_saved(self) -> int:
        return self.view.cells - sum(table.cells for table in self.tables)

    @property
    def sql(self) -> str:
        """All statements as one script."""
        before, after = self.around or ("", "")
        statements = [before, *(part.sql for part in (*self.tables, self.view)), after]
        return "\n".join(f"{statement};\n" for statement in statements if statement)

    def records(self) -> list[dict[str, Any]]:
        return [part._asdict() for part in (*self.tables, self.view)]

    def to_dict(self) -> dict[str, Any]:
        *tables, view = self.records()
        return super().to_dict() | {
            "rule": self.rule and self.rule.to_dict(),
            "rules": [rule.to_dict() for rule in self.rules],
            "exception_rows": self.exception_rows,
            "tables": tables,
            "view": view,
            "cells": self.view.cells,
            "cells_saved": self.cells_saved,
            "sql": self.sql,
        }

    def render(self, format: str) -> bytes:
        """Also takes `sql`, for the script alone."""
        return self.sql.encode() if format == "sql" else super().render(format)

    def views(self) -> list[View]:
        rows = counted(self.rows, "row")
        if not self.rules:
            notes = ["--max-violations SHARE admits rules that nearly hold.", *self.reading_notes()]
            return [View(f"Nothing to split: no rule in {rows} would save cells.", notes=notes)]
        holds = f"{self.rule} holds" if self.rule else f"{len(self.rules):,} rules hold"
        title = f"{holds} in all {rows}, so the split loses nothing."
        if self.around:
            title = f"{holds} in all but {self.exception_rows:,} of {rows}, which get a table of their own."
        parts = [("now", self.view), *((part.name, part) for part in self.tables)]
        sizes = [[name, self._contents(part), f"{part.rows:,}", f"{part.cells:,}"] for name, part in parts]
        saved = self.cells_saved
        verdict = (
            f"The split saves {counted(saved, 'cell')} ({percent(saved / self.view.cells)})."
            if saved > 0
            else f"The split saves nothing: it adds {counted(-saved, 'cell')}."
        )
        return [
            View(title, _HEADERS, sizes, 2, [verdict, *self.reading_notes()]),
            View("These statements make the tables, and the view that joins them back:", sql=self.sql),
        ]

    def page(self) -> Page:
        figures = {"rows": self.rows, "tables": len(self.tables), "exceptions": self.exception_rows}
        title = f"The tables behind {self.view.name}"
        return Page(title, {label: f"{number:,}" for label, number in figures.items()}, self.views())

    def _contents(self, part: Part) -> str:
        if part is self.view:
            return counted(len(part.columns), "column")
        if self.around and part is self.tables[-1]:
            return "whole rows"
        columns = ", ".join(part.columns[len(part.key) :])
        return columns if part is self.tables[0] else f"{write_side(part.key)} -> {columns}"


def refusal(rule: Rule, offenders: Offenders) -> str:
    groups, worst = offenders
    examples = [
        f"  {listed(example.group) or 'all rows'}: "
        + ", ".join(f"{listed(value)} ({counted(rows, 'row')})" for value, rows in example.values)
        for example in worst
    ]
    return "\n".join(
        [
            f"The split would lose data: {rule} is broken by {counted(rule.violating_rows, 'row')} "
            f"in {counted(groups, 'group')}, with NULL as a value.",
            *examples,
            "Add to the left side, or keep such rows as exceptions with --max-violations SHARE.",
        ]
    )
