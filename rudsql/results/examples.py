"""The groups that break a rule, as JSON and as text."""

from collections.abc import Mapping
from typing import Any

from rudsql.model.levels import Level
from rudsql.model.measures import Example
from rudsql.results.values import level_value, plain, shown


def as_json(example: Example) -> dict[str, Any]:
    return {
        "group": _labelled(example.group),
        "rows": example.rows,
        "violating_rows": example.violating_rows,
        "values": [{"value": _labelled(value), "rows": rows} for value, rows in example.values],
    }


def listed(values: Mapping[Level, Any]) -> str:
    return " / ".join(shown(value, level) for level, value in values.items())


def _labelled(values: Mapping[Level, Any]) -> dict[str, Any]:
    return {level.label: plain(level_value(level, value)) for level, value in values.items()}
