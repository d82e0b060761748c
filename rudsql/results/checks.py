"""The result of `check`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import structs

from rudsql.errors import CheckFailed
from rudsql.model.kinds import RuleKind, Sides, kind_of
from rudsql.model.levels import Level, with_nesting
from rudsql.model.limits import NO_ROWS, SHARES, Figures, Limits, explained
from rudsql.model.measures import Example, Measures, Offenders, Rule
from rudsql.results.examples import as_json, listed
from rudsql.results.headings import BAD_ROWS, CONFIDENCE, Heading
from rudsql.results.result import Result, abridged
from rudsql.results.rules import rules_table
from rudsql.results.values import Shown, counted, percent, share
from rudsql.results.views import Page, View

if TYPE_CHECKING:
    import pyarrow as pa

_FIELDS = {
    "passed": "bool",
    "min_confidence": "double",
    "skipped_rows": "int64",
    "violating_groups": "int64",
    "violating_rows": "int64",
    "rule": "string",
    "severity": "string",
    **dict.fromkeys(SHARES[1:], "double"),
    "message": "string",
}
_STATE_FIELDS = dict.fromkeys(("batch_violating_rows", "earlier_batches"), "int64")
_FIGURES = (
    CONFIDENCE,
    Heading("bad groups", "Values of the left side that have bad rows"),
    BAD_ROWS,
    Heading("NULL rows", "Rows that were not checked, for a NULL on either side"),
)
_LIMITS = Heading("must have", "The limits within which the rule passes")


class Recalled(NamedTuple):
    """What a state adds to the check of a rule."""

    batches: int  # earlier ones
    rows: int  # of those and this one
    violating_groups: int  # in which this batch has violating rows
    contradicted_groups: int  # of those, the ones that have a past
    outvoted_groups: int  # whose commonest value this batch changes


class StateChange(NamedTuple):
    batch: str | None
    remembered: bool
    forgotten: list[str]
    batches: int  # that the state has now


class Check(Rule, frozen=True):
    """With a state, the measures are of all batches together, and `figures` of this one."""

    kind: RuleKind
    failed: list[str]  # the keys of the limits that it exceeds
    min_confidence: float | None
    min_coverage: float | None
    expected_violations: float | None
    max_violations: float | None
    severity: str
    figures: Figures
    violating_groups: int
    examples: list[Example]
    recalled: Recalled | None

    @property
    def rule(self) -> str:
        return self.text

    @property
    def passed(self) -> bool:
        return not self.failed

    @property
    def stops(self) -> bool:
        """Whether it fails the run, as a warning does not."""
        return not self.passed and self.severity == "error"

    @property
    def skipped_rows(self) -> int:
        """For a NULL on either side."""
        return (self.recalled or self.figures).rows - self.covered_rows

    @property
    def batch_violating_rows(self) -> int:
        return self.figures.violating_rows

    @property
    def batch_violating_groups(self) -> int:
        return (self.recalled or self).violating_groups

    @property
    def earlier_batches(self) -> int:
        return self.recalled.batches if self.recalled else 0

    @property
    def message(self) -> str | None:
        """What went wrong, in a sentence."""
        batch_rows, rows, covered, *_ = self.figures
        if self.failed == [NO_ROWS]:
            cause = "every row has a NULL in it" if rows else "none passes its `where`"
            return f"{self} covers no row: {cause if batch_rows else 'the table is empty'}."
        parts = [self._breach()] if {*self.failed} - {"min_coverage"} else []
        if "min_coverage" in self.failed:
            parts.append(
                f"has a NULL in {rows - covered:,} of {counted(rows, 'row')}, so it covers "
                f"{percent(covered / rows)}, under min_coverage {self.min_coverage:g}"
            )
        return f"{self} {'. It '.join(parts)}." if parts else None

    @property
    def demands(self) -> str:
        """Its limits, in few words."""
        limits = {
            "no bad row" if self.min_confidence == 1 else "conf. ≥ {:g}": self.min_confidence,
            "share of bad rows ≤ {:g}": self.max_violations,
            "share of bad rows ≤ {:g} plus chance": self.expected_violations,
            "coverage ≥ {:g}": self.min_coverage,
        }
        return ", ".join(text.format(limit) for text, limit in limits.items() if limit is not None)

    def to_dict(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in _FIELDS | (_STATE_FIELDS if self.recalled else {})}
        return (
            super().to_dict()
            | fields
            | {"failed": self.failed, "examples": list(map(as_json, self.examples))}
        )

    def _breach(self) -> str:
        _, _, covered, violating, *_ = self.figures
        groups, rows = self.batch_violating_groups, counted(violating, "row")
        orphans = counted(violating, "orphan row")
        text = {
            RuleKind.KEY: f"has {counted(groups, 'repeated key')}, and {rows} too many",
            RuleKind.REFERENCE: f"has {orphans}, with {counted(groups, 'unknown value')}",
        }.get(self.kind, f"is broken by {rows} in {counted(groups, 'group')}")
        if self.recalled and self.recalled.contradicted_groups and self.kind is not RuleKind.REFERENCE:
            verb = "repeats" if self.kind is RuleKind.KEY else "contradicts"
            text += f". It {verb} earlier batches in {counted(self.recalled.contradicted_groups, 'group')}"
        if "min_confidence" in self.failed and self.min_confidence != 1:
            text += f", and confidence is under {self.min_confidence:g}"
        if "max_violations" in self.failed:
            reached = share(violating / covered)
            text += f". That is {reached} of its rows, over max_violations {self.max_violations:g}"
        if "expected_violations" in self.failed:
            usual = self.expected_violations or 0
            text += f". At expected_violations {usual:g}, chance explains {int(explained(usual, covered)):,}"
        return text


class _ReferenceCheck(Check, frozen=True):
    """A reference is about single rows, so these measures mean nothing."""

    support = baseline = mu_plus = g1 = None  # type: ignore[assignment]


def checked(
    sides: Sides,
    text: str,
    limits: Limits,
    measures: Measures,
    figures: Figures,
    offenders: Offenders,
    recalled: Recalled | None = None,
) -> Check:
    kind, own = kind_of(sides[1]), {level: level for side in sides for level in with_nesting(side)}

    def as_named(values: Mapping[Level, Any]) -> dict[Level, Any]:
        """A state's levels are plain columns, which would not show a bin as its range."""
        return {own[level]: value for level, value in values.items()}

    examples = [
        each._replace(
            group=as_named(each.group), values=[(as_named(value), rows) for value, rows in each.values]
        )
        for each in offenders.worst
    ]
    shares = [None if (each := getattr(limits, key)) is None else float(each) for key in SHARES]
    verdict = kind, limits.exceeded_by(figures), *shares, limits.severity, figures
    shape = _ReferenceCheck if kind is RuleKind.REFERENCE else Check
    return structs.replace(
        shape.of(*sides, measures, *verdict, offenders.groups, examples, recalled), text=text
    )


@dataclass(kw_only=True, repr=False)
class CheckResult(Result):
    checks: list[Check]
    state: StateChange | None = None
    saved_where: str | None = None
    rules_complete: bool = True  # whether the search that saved the rules was

    @property
    def passed(self) -> bool:
        """Warnings aside."""
        return not any(check.stops for check in self.checks)

    @property
    def exit_code(self) -> int:
        return 0 if self.passed else 1

    def raise_for_failure(self) -> None:
        """Ends a task with `CheckFailed`, whose message has the offenders. A warning does not."""
        from rudsql.results.terminal import as_text

        if not self.passed:
            views = [self.offenders(check) for check in self.checks if check.stops]
            raise CheckFailed(as_text([View(self._tally()), *views]).rstrip())

    def records(self) -> list[dict[str, Any]]:
        return [check.to_dict() for check in self.checks]

    def to_arrow(self) -> "pa.Table":
        return rules_table(self.checks, **_FIELDS, **(_STATE_FIELDS if self.state else {}))

    def to_dict(self) -> dict[str, Any]:
        saved = {"saved_where": self.saved_where, "rules_complete": self.rules_complete}
        state = {"state": self.state._asdict()} if self.state else {}
        return super().to_dict() | saved | state | {"passed": self.passed, "checks": self.records()}

    def render(self, format: str) -> bytes:
        """Also takes `xml`, for JUnit."""
        if format != "xml":
            return super().render(format)
        from rudsql.results.junit import Case, junit

        cases = [
            Case(check.text, check.stops, None if check.passed else self.offenders(check))
            for check in self.checks
        ]
        return junit("rudsql check", cases, self.stats.seconds)

    def views(self) -> list[View]:
        if not self.checks:
            return [View(" ".join(self._state_notes()))]
        rows = [
            [
                "pass" if check.passed else "FAIL" if check.stops else "WARN",
                check.text,
                share(check.confidence if check.covered_rows else None),
                f"{check.batch_violating_groups:,}",
                f"{check.batch_violating_rows:,}",
                f"{check.figures.rows - check.figures.covered_rows:,}",
            ]
            for check in self.checks
        ]
        notes = [f"The rules file keeps only the rows where {self.saved_where}."] if self.saved_where else []
        if not self.rules_complete:
            notes.append("The search that saved these rules stopped at a limit, so more rules may hold.")
        notes += [*self._state_notes(), *self.reading_notes()]
        return [
            View(self._tally(), ["", "rule", *_FIGURES], rows, text_columns=2, notes=notes),
            *(self.offenders(check) for check in self.checks if not check.passed),
        ]

    def page(self) -> Page:
        outcomes = self._outcomes()
        first, *offenders = self.views()
        if not self.passed:
            title = f"{outcomes['failed']:,} of {counted(len(self.checks), 'rule')} failed"
        elif "warned" in outcomes:
            title = "No rule failed"
        elif any(check.batch_violating_rows for check in self.checks):
            title = "Every rule is within its limits"
        else:
            title = "Every rule passed"
        rows = [
            [*row[:2], check.demands, *row[2:]] for row, check in zip(first.rows, self.checks, strict=True)
        ]
        verdicts = View("Rules", ["verdict", "rule", _LIMITS, *_FIGURES], rows, 3, first.notes)
        return Page(
            title,
            {label: f"{number:,}" for label, number in {"rows": self.rows, **outcomes}.items()},
            [verdicts if rows else first, *offenders],
            has_verdicts=True,
            scope={"where, by the rules file": self.saved_where} if self.saved_where else {},
        )

    def offenders(self, check: Check) -> View:
        title = ("" if check.stops else "Warning: ") + (check.message or "")
        if check.failed == ["min_coverage"] or not check.batch_violating_rows:
            return View(title)
        has_values = check.kind in (RuleKind.DEPENDENCY, RuleKind.WITHIN)
        rows = []
        for example in check.examples:
            values = [f"{listed(value)} ({rows:,})" for value, rows in example.values]
            rest = ["..."] if sum(rows for _, rows in example.values) < example.rows else []
            figures = (
                [", ".join(values + rest), f"{example.violating_rows:,}"]
                if has_values
                else [f"{example.rows:,}"]
            )
            rows.append([Shown(listed(example.group) or "all rows", [*example.group.values()]), *figures])
        hidden = check.batch_violating_groups - len(rows)
        more = f"And {hidden:,} more; --examples shows more, and --violations FILE writes the rows."
        return View(
            title.removesuffix(".") + ":",
            [
                " / ".join(check.lhs),
                *([f"{' / '.join(check.rhs)} (rows)", BAD_ROWS] if has_values else ["rows"]),
            ],
            rows,
            text_columns=1 + has_values,
            notes=[more] if hidden else [],
        )

    def _outcomes(self) -> dict[str, int]:
        passed, failed = sum(each.passed for each in self.checks), sum(each.stops for each in self.checks)
        warned = len(self.checks) - passed - failed
        return {"passed": passed, "failed": failed} | ({"warned": warned} if warned else {})

    def _tally(self) -> str:
        outcomes = ", ".join(f"{number:,} {outcome}" for outcome, number in self._outcomes().items())
        return f"{outcomes}, on {counted(self.rows, 'row')}"

    def _state_notes(self) -> list[str]:
        if not self.state:
            return []
        batch, remembered, forgotten, batches = self.state
        changes = [f"Forgot {abridged(forgotten)}."] if forgotten else []
        changes += [f"Batch {batch} is {'' if remembered else 'not '}remembered."] if batch else []
        notes = [" ".join([*changes, f"The state has {batches:,} batch{'' if batches == 1 else 'es'}."])]
        if new := [check.text for check in self.checks if not check.earlier_batches]:
            which = (
                "Every rule starts"
                if len(new) == len(self.checks)
                else f"New or changed, {'; '.join(new)} starts"
            )
            notes.append(f"{which} with no memory.")
        notes += [
            f"This batch outvotes the past in {counted(check.recalled.outvoted_groups, 'group')} of {check}."
            for check in self.checks
            if check.recalled and check.recalled.outvoted_groups and check.kind is not RuleKind.REFERENCE
        ]
        return notes
