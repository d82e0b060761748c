"""The result of `mine`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rudsql.model.levels import ROW
from rudsql.model.measures import MEASURES, Rule
from rudsql.model.notation import flag, parse_level, parse_rule, write_side
from rudsql.model.options import FilePath
from rudsql.results.files import write_text
from rudsql.results.headings import BASELINE, CONFIDENCE, COVERAGE, GROUPS, MU_PLUS, NO_ATTRIBUTE, SUPPORT
from rudsql.results.result import Result, abridged
from rudsql.results.rules_file import Meaning, is_rules_file
from rudsql.results.values import counted, percent, share
from rudsql.results.views import Page, View

if TYPE_CHECKING:
    import pyarrow as pa

_ATTRIBUTES_SHOWN = 48  # for each target
_OWN = "own value"
_COUNTS = ("pairs", "agreeing_pairs", "covered_rows", "groups")
_HEADERS = (CONFIDENCE, BASELINE, MU_PLUS, SUPPORT, GROUPS, COVERAGE)


class Miss(NamedTuple):
    """The best rule that was not listed."""

    rule: Rule
    failed: str  # a setting, or "chance"


class LeftOut(NamedTuple):
    rows_without_target: int
    constants: list[str]
    empty: list[str]
    too_fine: list[str]  # keys and other columns whose own values fail the support threshold
    equivalent: list[list[str]]  # columns that determine each other. The first stands for the rest
    nested: list[str]


@dataclass(kw_only=True, repr=False)
class MineResult(Result):
    settings: dict[str, Any]
    rules: list[Rule]
    best_miss: Miss | None
    alone: list[Rule]  # each level by itself, and the empty left side, whether or not they passed
    left_out: LeftOut
    cut_by_defaults: list[str]
    untried: list[str]  # what a guided search of a wide table had to skip
    meaning: Meaning

    def records(self) -> list[dict[str, Any]]:
        return [rule.to_dict() for rule in self.rules]

    def to_arrow(self) -> "pa.Table":
        return rules_table(self.rules)

    def to_dict(self) -> dict[str, Any]:
        miss = self.best_miss
        return super().to_dict() | {
            "settings": self.settings,
            "left_out": self.left_out._asdict(),
            "untried": self.untried,
            "best_miss": miss and miss.rule.to_dict() | {"failed": miss.failed},
            "rules": self.records(),
        }

    def _write(self, path: FilePath) -> None:
        """Also takes `.yaml`, for a rules file that `check` reads."""
        if is_rules_file(path):
            rows = self.rows + self.left_out.rows_without_target
            write_text(
                self.meaning.rules_file(self.rules, rows, self.columns, self.stopped, Path(path)), path
            )
        else:
            super()._write(path)

    def views(self) -> list[View]:
        target, rows = ", ".join(self.settings["target"] or ()), counted(self.rows, "row")
        if self.rows < 2:
            having = f" with a value of {target}" if self.left_out.rows_without_target else ""
            return [View(f"Nothing to mine: the table has {rows}{having}, and a rule needs a pair.")]
        explored = self.settings["search"] in ("guided", "exhaustive")
        if target == ROW.label and (self.rules or self.complete):
            title = (
                f"{counted(len(self.rules), 'minimal key')} in {rows}" if self.rules else self._why_no_key()
            )
        elif self.rules:
            title = f"{counted(len(self.rules), 'rule')}{f' for {target}' if target else ''} in {rows}"
        elif explored and self.complete:
            title = f"Nothing determines {target or 'any column'} better than chance in {rows}."
        else:
            title = f"No rule passes in {rows}."
        lines = [[_left_side(rule) if target else rule.text, *figures(rule)] for rule in self.rules]
        notes = [
            *self._miss_notes(),
            *self._left_out_notes(explored),
            *self._search_notes(),
            *self.reading_notes(),
        ]
        return [
            View(
                title,
                ["key" if target == ROW.label else "determined by" if target else "rule", *_HEADERS],
                lines,
                notes=notes,
            )
        ]

    def page(self) -> Page:
        from rudsql.results.report import charts

        target = ", ".join(self.settings["target"] or ())
        figures = {"rows": f"{self.rows:,}", "rules": f"{len(self.rules):,}"}
        baseline = next((rule.confidence for rule in self.alone if target and not rule.lhs), None)
        (view,), plots = self.views(), []
        if paired := [rule.confidence for rule in self.rules if rule.pairs]:
            figures["highest confidence"] = share(max(paired))
            plots = [charts.rules(self.rules, baseline)]
        if baseline is not None:
            figures["baseline"] = share(baseline)
        if view.rows:
            view = view._replace(title="Rules")
        return Page(f"What determines {target or 'what'}", figures, [*plots, view], self._levels())

    def _levels(self) -> dict[str, dict[str, list[tuple[str, Rule]]]]:
        """For each target, the attributes that tell most about it, with their levels from fine to coarse."""
        by_target: dict[str, dict[str, list[tuple[str, Rule]]]] = {}
        for rule in sorted(self.alone, key=lambda rule: -rule.mu_plus):
            if rule.lhs and rule.pairs and rule.groups > 1:
                attribute, level = parse_level(rule.lhs[0], self.columns)
                attributes = by_target.setdefault(", ".join(rule.rhs), {})
                if attribute in attributes or len(attributes) < _ATTRIBUTES_SHOWN:
                    attributes.setdefault(attribute, []).append((level or _OWN, rule))
        for attributes in by_target.values():
            for levels in attributes.values():
                levels.sort(key=lambda level: (-level[1].groups, level[0] != _OWN))
        return by_target

    def _why_no_key(self) -> str:
        if most := self.settings["max_attributes"]:
            return f"No key has {counted(most, 'attribute')} or fewer, in {counted(self.rows, 'row')}."
        return f"No key: some of the {self.rows:,} rows are equal in every column that was searched."

    def _miss_notes(self) -> list[str]:
        if not self.best_miss:
            return []
        rule, failed = self.best_miss
        if failed == "chance":
            reason = f"mu+ {share(rule.mu_plus)} is too little to tell from chance"
        elif failed == "keep":
            reason = "it does not improve on a simpler rule"
        else:
            measure = failed.removeprefix("min_")
            reached = share(getattr(rule, measure))
            reason = f"{measure} {reached} is under {flag(failed)} {self.settings[failed]:g}"
        return [f"Best miss: {rule}: {reason}."]

    def _left_out_notes(self, explored: bool) -> list[str]:
        left_out = self.left_out
        reasons = {
            "constant": left_out.constants if explored else [],
            "all NULL": left_out.empty if explored else [],
            "keys, or too many values for --min-support": left_out.too_fine,
            "lists, structs or blobs; --columns takes them in": left_out.nested,
        }
        parts = [f"{abridged(names)} ({reason})" for reason, names in reasons.items() if names]
        if left_out.rows_without_target:
            parts.insert(0, f"{counted(left_out.rows_without_target, 'row')} with no target")
        equal = [f"{first} for {abridged(rest)}" for first, *rest in left_out.equivalent]
        return [
            *([f"Left out: {'; '.join(parts)}."] if parts else []),
            *([f"One column stands for its equals: {'; '.join(equal)}."] if equal else []),
        ]

    def _search_notes(self) -> list[str]:
        settings = self.settings
        cut = [f"{flag(name)} {settings[name]:.3g}" for name in self.cut_by_defaults]
        skipped = ", or ".join([*self.untried, "most longer rules whose parts look weak"])
        counts = f"{counted(self.stats.candidates, 'candidate')} in {self.stats.seconds:.1f} s"
        return [
            *(
                [f"{self.stopped} The list is incomplete. Raise --min-support, or lower --max-attributes."]
                if self.stopped
                else []
            ),
            *([f"Defaults that cut candidates: {', '.join(cut)}."] if cut else []),
            f"Guided search of {counts}. It did not try {skipped}; --exhaustive tries all."
            if settings["search"] == "guided"
            else f"Counted {counts}.",
        ]


def _left_side(rule: Rule) -> str:
    return write_side(parse_rule(rule.text)[0]) if rule.lhs else NO_ATTRIBUTE


def figures(rule: Rule) -> list[str]:
    shares = (rule.confidence, rule.baseline, rule.mu_plus, rule.support)
    return [*map(share, shares), f"{rule.groups:,}", percent(rule.coverage)]


def rules_table(rules: Sequence[Rule], **more: str) -> "pa.Table":
    """The sides and measures of rules, then further attributes of theirs, each given with its Arrow type."""
    import pyarrow as pa

    types = dict.fromkeys(("lhs", "rhs"), pa.list_(pa.string()))
    types |= {name: pa.int64() if name in _COUNTS else pa.float64() for name in MEASURES}
    if any(rule.pairs >> 63 for rule in rules):
        types |= dict.fromkeys(("pairs", "agreeing_pairs"), pa.decimal128(38))
    types |= {name: pa.type_for_alias(alias) for name, alias in more.items()}
    return pa.table(
        {name: pa.array([getattr(rule, name) for rule in rules], type_) for name, type_ in types.items()}
    )
