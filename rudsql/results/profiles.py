"""The result of `profile`."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rudsql.errors import RudsqlError
from rudsql.model.documents import RuleSpec
from rudsql.model.limits import guard
from rudsql.model.notation import in_quotes, quote, write_side
from rudsql.model.options import FilePath
from rudsql.results import examples
from rudsql.results.files import write_text
from rudsql.results.findings import Branch, Finding, Reference, TableProfile
from rudsql.results.headings import BAD_ROWS, Heading
from rudsql.results.inferred import inferred_note
from rudsql.results.result import Result, abridged
from rudsql.results.rules_file import Meaning, is_rules_file
from rudsql.results.values import counted
from rudsql.results.views import Chart, Page, View

if TYPE_CHECKING:
    import pyarrow as pa

_KEYS_SHOWN = 3
_LONGEST_VALUE = 24
_OFFENDERS = Heading(
    "worst offenders", "The groups with the most bad rows, each with a value that is out of line"
)
_ORPHANS = (
    Heading("worst orphan", "The commonest value that the other table lacks"),
    Heading("orphan rows", "Rows with a value that the other table lacks. NULLs are not counted"),
)


@dataclass(kw_only=True, repr=False)
class ProfileResult(Result):
    tables: list[TableProfile]
    references: list[Reference]
    meaning: Meaning
    hierarchies: str | None  # the text of that file, if it was asked for

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "tables": [table.to_dict() for table in self.tables],
            "references": [reference.to_dict() for reference in self.references],
        }

    def records(self) -> list[dict[str, Any]]:
        """All that was found, each as the rule that `check` would take."""
        return [
            {
                "table": table.name,
                "kind": kind,
                "rule": text,
                "violating_rows": rule.violating_rows if rule else 0,
            }
            for table in self.tables
            for kind, text, rule in self._rules(table, None)
        ]

    def to_arrow(self) -> "pa.Table":
        import pyarrow as pa

        types = dict.fromkeys(("table", "kind", "rule"), pa.string()) | {"violating_rows": pa.int64()}
        return pa.Table.from_pylist(self.records(), pa.schema(types))

    def _write(self, path: FilePath) -> None:
        """Also takes `.yaml`, for the first table's guard or hierarchies."""
        if is_rules_file(path):
            write_text(self.hierarchies or self._guard(Path(path)), path)
        else:
            super()._write(path)

    def views(self) -> list[View]:
        views = [*map(_view, self.tables), *self._reference_views()]
        return [*views[:-1], views[-1]._replace(notes=[*views[-1].notes, *self._notes()])]

    def page(self) -> Page:
        from rudsql.results.report import structure

        parts: list[View | Chart] = [structure.references(self.references)] if self.references else []
        parts += self._reference_views()
        for table in self.tables:
            about = [_title(table).removeprefix(f"{table.name}: "), *_column_notes(table)]
            parts.append(structure.hierarchies(table.name, " ".join(about), table.tree()))
            if broken := [rule for rule in (*table.grain, *table.rules) if not rule.holds]:
                rows = [
                    [rule.text, _worst(rule, len(rule.offenders.worst)), f"{rule.violating_rows:,}"]
                    for rule in broken
                ]
                parts.append(View(f"Near misses in {table.name}", ["rule", _OFFENDERS, BAD_ROWS], rows, 2))
        rules = sum(len(table.rules) for table in self.tables)
        found = {
            "tables": len(self.tables),
            "rows": self.rows,
            "rules": rules,
            "references": len(self.references),
        }
        figures = {label: f"{number:,}" for label, number in found.items()}
        title = f"Profile of {abridged([table.name for table in self.tables], 4)}"
        return Page(title, figures, [*parts, View("", notes=self._notes())])

    def _notes(self) -> list[str]:
        notes = [f"Counted {counted(self.stats.candidates, 'candidate')} in {self.stats.seconds:.1f} s."]
        if len(self.tables) == 1:
            return notes + self.reading_notes()
        return notes + ([inferred_note(self.inferred)] if self.inferred else [])

    def _reference_views(self) -> list[View]:
        if not self.references:
            return [View("No column refers to another table's key.")] if len(self.tables) > 1 else []
        rows = [
            [
                f"{each.table}({', '.join(each.columns)})",
                f"{each.to}({', '.join(each.key)})",
                _worst(each.finding),
                f"{each.orphan_rows:,}",
            ]
            for each in self.references
        ]
        headers = ["from", "to", *_ORPHANS]
        return [View(counted(len(rows), "reference"), headers, rows, text_columns=3)]

    def _rules(self, table: TableProfile, folder: Path | None) -> Iterator[tuple[str, str, Finding | None]]:
        """For a file in `folder`, references say where the other table is."""
        yield from (("key", key.text, key) for key in table.grain)
        yield from (("constant", f"{{}} -> {quote(name)}", None) for name in table.constants)
        yield from (("dependency", rule.text, rule) for rule in table.rules)
        for each in (each for each in self.references if each.table == table.name):
            lhs, key = (write_side(map(quote, names)) for names in (each.columns, each.key))
            yield (
                "reference",
                f"{lhs} references {_place(each, folder) if folder else each.to}({key})",
                each.finding,
            )

    def _guard(self, path: Path) -> str:
        table = self.tables[0]
        guards = [
            guard(text, rule, table.rows, by_rows=kind != "dependency")
            if rule
            else RuleSpec(text, min_coverage=0, severity="warn")  # a constant may change, as a year does
            for kind, text, rule in self._rules(table, path.parent)
        ]
        return self.meaning.with_guards(guards, (), None, path)


def _place(reference: Reference, folder: Path) -> str:
    if reference.place is None:
        raise RudsqlError(
            f"A rules file cannot refer to {reference.to}, which is a frame or a stream. Save it as a file."
        )
    if isinstance(reference.place, Path):
        path = os.path.relpath(reference.place, folder)
        return in_quotes(path) if {*path} & {*"()"} else quote(path)
    return reference.place


def _view(table: TableProfile) -> View:
    branches = [pair for root in table.tree() for pair in _indented(root)]
    has_misses = any(each.rule and not each.rule.holds for _, each in branches)
    rows = [
        [
            name,
            *([_worst(each.rule)] * has_misses),
            f"{each.values:,}",
            *([_bad_rows(each.rule)] * has_misses),
        ]
        for name, each in branches
    ]
    headers = ["hierarchy", "worst offender", "values", "bad rows"] if has_misses else ["hierarchy", "values"]
    notes = _column_notes(table) + ([] if rows or table.rows < 2 else ["No column determines another."])
    return View(_title(table), headers, rows, text_columns=1 + has_misses, notes=notes)


def _indented(branch: Branch, first: str = "", rest: str = "") -> Iterator[tuple[str, Branch]]:
    yield f"{first}{'= ' * branch.is_equal}{branch.level.label}", branch
    for each in branch.branches:
        mark, below = ("└ ", "  ") if each is branch.branches[-1] else ("├ ", "│ ")
        yield from _indented(each, rest + mark, rest + below)


def _title(table: TableProfile) -> str:
    size = f"{table.name}: {counted(table.rows, 'row')}, {counted(len(table.columns), 'column')}."
    if keys := [", ".join(key) for key in table.keys]:
        more = f"; and {len(keys) - _KEYS_SHOWN:,} more" if len(keys) > _KEYS_SHOWN else ""
        return f"{size} Key{'s' * (len(keys) > 1)}: {'; '.join(keys[:_KEYS_SHOWN])}{more}."
    if miss := table.nearest_key:
        repeated = f"{counted(miss.violating_rows, 'repeated row')}, such as {_worst(miss)}"
        return f"{size} No key. The nearest is {', '.join(miss.lhs)}, with {repeated}."
    return f"{size} No key was found." if table.rows > 1 else size


def _column_notes(table: TableProfile) -> list[str]:
    lists: dict[str, Sequence[str]] = {
        "Levels of another column": [f"{column} is {level}" for column, level in table.levels.items()],
        "Constant": table.constants,
        "All NULL": table.empty,
        "Left out as lists, structs or blobs": table.left_out,
    }
    return [f"{label}: {abridged(names)}." for label, names in lists.items() if names]


def _bad_rows(rule: Finding | None) -> str:
    return f"{rule.violating_rows:,}" if rule and not rule.holds else ""


def _worst(rule: Finding | None, most: int = 1) -> str:
    """Each group with its first stray value, or else with its rows."""

    def short(text: str) -> str:
        return text if len(text) <= _LONGEST_VALUE * most else f"{text[: _LONGEST_VALUE * most - 1]}…"

    return "; ".join(
        f"{short(examples.listed(each.group))}: {short(examples.listed(each.values[1][0]))}"
        if each.values
        else f"{examples.listed(each.group)} ({counted(each.rows, 'row')})"
        for each in (rule.offenders.worst[:most] if rule else ())
    )
