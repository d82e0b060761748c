"""Rows that refute a rule, as the fields in which they differ."""

from collections.abc import Sequence
from typing import NamedTuple

from rudsql.cuboids import costs
from rudsql.cuboids.aggregates import WEIGHT, shared_bits
from rudsql.cuboids.coded import CodedTable
from rudsql.cuboids.cube import Cube, Question
from rudsql.cuboids.layout import Layout, Words, total
from rudsql.cuboids.plan import Cuboid
from rudsql.cuboids.regrouping import Regrouping
from rudsql.cuboids.rules import Candidate, RuleCounts
from rudsql.cuboids.steps import Steps
from rudsql.engines.dialect import aliased, numbered
from rudsql.model.bits import union
from rudsql.model.columns import Sql

_CLASSES = 3  # for each rule that fails


class Difference(NamedTuple):
    """Of two or more rows, as masks."""

    differing: int  # the top bit of each field in which they do not all agree
    nulls: int  # the NULL flags that any of them has


class Verdict(NamedTuple):
    differences: list[Difference]  # of a few classes that break a rule
    pairs: int
    surplus: int  # rows less classes


class _Claim(NamedTuple):
    left: int
    right: int  # -1 for the row itself
    flags: int  # that leave a row out


class _Refutations(Question[_Claim]):
    def __init__(self, layout: Layout) -> None:
        self.words = Words(layout, layout.everything)

    def cuboid(self, request: _Claim) -> int:
        return request.left | request.flags

    def regrouping(self, table: CodedTable, tree: Cuboid) -> Regrouping:
        bits = shared_bits(self.words.packed(table.engine.dialect))
        return Regrouping(table, tree, [WEIGHT, *bits], reads=self.words.mask)

    def select(self, steps: Steps, requests: Sequence[_Claim]) -> Sql:
        dialect, words = steps.dialect, self.words
        differing = [Sql(f"(cells.in_any{word} - cells.in_all{word})") for word in range(len(words.names))]
        on_target = steps.masked("target", [max(each.right, 0) for each in requests], words, differing)
        differences = numbered("differing", len(differing))
        agreeing = [
            dialect.sql(
                "CASE WHEN ($bits) = 0 THEN 1 ELSE 0 END", bits=dialect.spell("masked", x=word, mask=part)
            )
            for field in words.layout.fields
            for word, part in zip(differences, words.split(field), strict=True)
            if part
        ]
        return steps.sql(
            "rules/refutations.sql",
            differing=aliased(differing, differences),
            differences=differences,
            in_any=numbered("in_any", len(differing)),
            is_covered=steps.has_none("cover", [each.flags for each in requests]),
            differs=Sql(
                "1 = 1" if requests[0].right < 0 else " OR ".join(f"({each}) <> 0" for each in on_target)
            ),
            agreeing=total(agreeing) or Sql("n"),
            zeros=[Sql(f"0 AS {name}") for name in numbered("zero", 2 * len(differing))],
            wide=dialect.spell("wide_count_type"),
            most=_CLASSES,
        )


def verdicts(counts: RuleCounts, cube: Cube, candidates: Sequence[Candidate]) -> list[Verdict]:
    """`cube` may lack rows that are alone in their class. With no right side, all are claimed as keys."""
    claims = []
    for candidate in candidates:
        left, left_flags, right, right_flags, _ = counts.histogram(candidate)
        claims.append(_Claim(left, right if candidate[1] else -1, left_flags | right_flags))
    layout, flags = counts.codebook.layout, union(counts.codebook.null_flags)
    question, found = _Refutations(layout), {}
    for claim, (rows, _) in cube.ask(question, claims):
        words, broken = question.words, [row for row in rows if not row[0]]
        both = zip(words.joined(broken, 2), words.joined(broken, 2 + len(words.names)), strict=True)
        differences = [Difference(layout.top_bits(differing), in_any & flags) for differing, in_any in both]
        found[claim] = Verdict(
            differences, int(sum(row[0] for row in rows)) // 2, int(sum(row[1] for row in rows))
        )
    return [found[claim] for claim in claims]


def among_neighbours(counts: RuleCounts) -> set[Difference]:
    """Those of sampled rows that lie close together, in an order that starts with each field in turn."""
    table, flags = counts.cube.table, union(counts.codebook.null_flags)
    keys, top_bits, found = table.sample, table.layout.top_bits, set()
    for field in table.layout.fields[: costs.SORT_ORDERS]:
        lower = (1 << field.bit_length()) - 1
        ordered = sorted(keys, key=lambda key: (key & lower, key))
        for distance in range(1, 1 + max(1, costs.SAMPLE_ROWS // (len(keys) + 1))):
            pairs = zip(ordered, ordered[distance:], strict=False)
            found |= {(top_bits(first ^ second), (first | second) & flags) for first, second in pairs}
    return set(map(Difference._make, found))
