"""What rudsql proposes and does not do: the steps of a dry run, and the tables of a decomposition."""

from collections.abc import Mapping
from typing import NamedTuple

from rudsql.model.columns import Column
from rudsql.model.options import Stats


class Step(NamedTuple):
    step: str
    source_scans: int
    rows_fetched: int


class Preview(NamedTuple):
    rows: int
    steps: list[Step]
    max_fetch: int | None
    columns: Mapping[str, Column]
    stats: Stats


class Part(NamedTuple):
    """A table or view of a decomposition."""

    name: str
    columns: list[str]
    rows: int
    sql: str
    key: list[str]  # of a dimension

    @property
    def cells(self) -> int:
        return self.rows * len(self.columns)
