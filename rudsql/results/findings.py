"""What `profile` finds in a table, and between two."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from rudsql.model.columns import Column
from rudsql.model.kinds import Sides
from rudsql.model.levels import Level
from rudsql.model.measures import Measures, Offenders, Rule
from rudsql.results import examples


class Finding(Rule, frozen=True):
    """A key, dependency or reference, with the groups that break it worst."""

    sides: Sides
    offenders: Offenders

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"violating_rows": self.violating_rows, **self.offenders_as_json()}

    def offenders_as_json(self) -> dict[str, Any]:
        groups, worst = self.offenders
        return {"violating_groups": groups, "examples": list(map(examples.as_json, worst))}


class Reference(NamedTuple):
    table: str
    to: str
    key: list[str]
    finding: Finding
    place: Path | str | None  # of the other table: its file, or its name in SQL. A frame has none

    @property
    def columns(self) -> list[str]:
        return list(self.finding.lhs)

    @property
    def orphan_rows(self) -> int:
        return self.finding.violating_rows

    def to_dict(self) -> dict[str, Any]:
        named = {"from": self.table, "columns": self.columns, "to": self.to, "key": self.key}
        figures = {"orphan_rows": self.orphan_rows, "covered_rows": self.finding.covered_rows}
        return named | figures | self.finding.offenders_as_json()


class Branch(NamedTuple):
    """A level in a tree of hierarchies, with those that it determines."""

    level: Level
    values: int
    is_equal: bool  # to its parent, which stands for it
    rule: Finding | None  # into it: from its parent, or at a root from an equal
    branches: list["Branch"]


@dataclass(kw_only=True)
class TableProfile:
    name: str
    rows: int
    columns: Mapping[str, Column]
    grain: list[Finding]  # its smallest keys, or one that nearly is a key
    rules: list[Finding]
    stands_for: dict[Level, Level]  # a column, and its equal
    alone: dict[Level, Measures]
    left_out: list[str]
    candidates: int

    @property
    def keys(self) -> list[list[str]]:
        return [list(key.lhs) for key in self.grain if key.holds]

    @property
    def nearest_key(self) -> Finding | None:
        return next((key for key in self.grain if not key.holds), None)

    @property
    def constants(self) -> list[str]:
        """They have one value, and perhaps NULL."""
        return self._with_values(1) if self.rows > 1 else []

    @property
    def empty(self) -> list[str]:
        return self._with_values(0) if self.rows else []

    @property
    def equivalent(self) -> list[list[str]]:
        """Columns that determine each other, or nearly."""
        classes: dict[Level, list[str]] = {}
        for level, leader in self.stands_for.items():
            classes.setdefault(leader, [] if leader.name else [leader.label]).append(level.label)
        return [names for names in classes.values() if len(names) > 1]

    @property
    def levels(self) -> dict[str, str]:
        """Each column that is a level of another, with that level."""
        return {level.label: leader.label for level, leader in self.stands_for.items() if leader.name}

    def tree(self) -> list[Branch]:
        """From fine to coarse. A level with two parents has its branches under the first."""
        under: dict[Level, list[tuple[Level, Finding | None]]] = {}
        back: dict[Level, Finding] = {}
        for rule in self.rules:
            [lhs], [rhs] = rule.sides
            if self.stands_for.get(lhs) == rhs:
                back.setdefault(rhs, rule)
            else:
                under.setdefault(lhs, []).append((rhs, rule))
        for level in [each for each in under if each.name]:
            own = next((each for each in self.alone if each.rolls_up_to(level) and not each.name), None)
            if own:
                under.setdefault(own, []).append((level, None))
        seen: set[Level] = set()

        def branch(level: Level, rule: Finding | None, parent: Level | None) -> Branch:
            children = [] if level in seen else under.get(level, [])
            seen.add(level)
            children.sort(
                key=lambda each: (self.stands_for.get(each[0]) != level, -self.alone[each[0]].groups)
            )
            is_equal = parent is not None and self.stands_for.get(level) == parent
            branches = [branch(*each, level) for each in children]
            return Branch(level, self.alone[level].groups, is_equal, rule, branches)

        below = {level for children in under.values() for level, _ in children}
        roots = sorted(under, key=lambda level: (level in below, -self.alone[level].groups))
        return [branch(level, back.get(level), None) for level in roots if level not in seen]

    def to_dict(self) -> dict[str, Any]:
        miss = self.nearest_key
        return {
            "name": self.name,
            "rows": self.rows,
            "keys": self.keys,
            "nearest_key": miss
            and {"columns": list(miss.lhs), "repeated_rows": miss.violating_rows, **miss.offenders_as_json()},
            "constants": self.constants,
            "empty": self.empty,
            "equivalent": self.equivalent,
            "levels": [{"column": column, "level": level} for column, level in self.levels.items()],
            "rules": [rule.to_dict() for rule in self.rules],
            "left_out": self.left_out,
            "types": {name: column.type for name, column in self.columns.items()},
        }

    def _with_values(self, number: int) -> list[str]:
        return [level.label for level, each in self.alone.items() if each.groups == number and not level.name]
