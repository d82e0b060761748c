"""How much a rule tolerates, and the limits that keep a guard quiet on data like its source."""

from decimal import ROUND_CEILING, Context
from fractions import Fraction
from math import floor, sqrt
from typing import Literal, NamedTuple, Self, get_args

from rudsql.errors import unknown
from rudsql.model.documents import RuleSpec
from rudsql.model.measures import Measures, parse_share

Severity = Literal["error", "warn"]
SHARES = ("min_confidence", "min_coverage", "expected_violations", "max_violations")
NO_ROWS = "no_rows"  # how a rule fails, beside the four above
DEVIATIONS, SKEW_ROWS = 4, 2  # a binomial count is past so many of each in under 1 batch of 10,000
_SLACK = 0.2  # by which the odds of a violation may drift
_SMALLEST_BATCH = 50  # rows, for which `min_coverage` still allows for chance
_COVERAGE_KEPT = 0.9  # NULLs come in bursts, which chance does not explain


class Figures(NamedTuple):
    """What a verdict rests on."""

    batch_rows: int
    rows: int  # that pass the rule's `where`
    covered_rows: int
    violating_rows: int
    pairs: int
    agreeing_pairs: int

    @classmethod
    def of(cls, measures: Measures, batch_rows: int, rows: int) -> Self:
        counts = measures.covered_rows, measures.violating_rows, measures.pairs, measures.agreeing_pairs
        return cls(batch_rows, rows, *counts)


class Limits(NamedTuple):
    """`queries/verdict.py` gives the same verdict in SQL."""

    min_confidence: Fraction | None = None
    min_coverage: Fraction | None = None
    expected_violations: Fraction | None = None
    max_violations: Fraction | None = None
    severity: str = "error"

    @classmethod
    def of(cls, spec: RuleSpec, **defaults: Fraction) -> Self:
        """A rule's own limits win over the defaults. With no limit on violations, it must hold exactly."""
        shares = defaults | {
            key: parse_share(share, f"`{key}` of {spec.rule!r}")
            for key in SHARES
            if (share := getattr(spec, key)) is not None
        }
        if not shares.keys() - {"min_coverage"}:
            shares["min_confidence"] = Fraction(1)
        severity = "error" if spec.severity is None else spec.severity.lower()
        if severity not in get_args(Severity):
            raise unknown("severity", severity, get_args(Severity), f"of {spec.rule!r}")
        return cls(**shares, severity=severity)

    def exceeded_by(self, figures: Figures) -> list[str]:
        """The keys of the limits that a batch fails."""
        batch_rows, rows, covered, violating, pairs, agreeing = figures
        if not covered:
            return [] if batch_rows and self.min_coverage == 0 else [NO_ROWS]
        expected = self.expected_violations
        fails = {
            "min_coverage": covered < rows * (self.min_coverage or 0),
            "min_confidence": violating and agreeing < pairs * (self.min_confidence or 0),
            "max_violations": self.max_violations is not None and violating > covered * self.max_violations,
            "expected_violations": expected is not None and violating > explained(expected, covered),
        }
        return [key for key, failed in fails.items() if failed]


def with_slack(share: Fraction | float) -> float:
    return float(share) * (1 + _SLACK) / (1 + float(share) * _SLACK)


def explained(share: Fraction | float, rows: int) -> float:
    """The most rows that chance and slack explain, where `share` of them is usual.

    >>> [int(explained(Fraction("0.02"), rows)) for rows in (50, 2_000, 50_000)]
    [7, 77, 1333]
    """
    rate = with_slack(share)
    return rate * rows + DEVIATIONS * sqrt(rate * (1 - rate) * rows) + SKEW_ROWS if share else 0


def guard(text: str, measures: Measures, rows: int, *, by_rows: bool = False) -> RuleSpec:
    """A rule with the limits that follow from its measures on so many rows. An exact rule stays exact.

    `by_rows` is for a key or a reference, which any row may violate.
    """
    return RuleSpec(
        text,
        min_coverage=_least_coverage(measures.covered_rows, rows),
        expected_violations=None if measures.holds else _usual_violations(measures, by_rows),
    )


def _least_coverage(covered: int, rows: int) -> float:
    """A hard limit, so it leaves room for the NULLs of a small batch."""
    missing = explained(Fraction(rows - covered, rows), _SMALLEST_BATCH) / _SMALLEST_BATCH
    return max(0, floor(100 * _COVERAGE_KEPT * (1 - missing))) / 100


def _usual_violations(measures: Measures, by_rows: bool) -> float:
    """The share of new rows that will lie outside their group's usual value, erring high.

    A group's first row cannot violate, so it is left out. In small groups of many values the commonest
    one is flattered even so, and there the truth is nearer to the share of pairs that disagree.
    """
    trials = measures.covered_rows - (0 if by_rows else measures.groups)
    seen, mixed = measures.violating_rows / trials, measures.impurity / trials
    share = min(1, seen + max(0, mixed - seen) * mixed)
    unsure = 2 * sqrt(share * (1 - share) / trials)
    return float(Context(3, ROUND_CEILING).create_decimal(min(1, share + unsure)))
