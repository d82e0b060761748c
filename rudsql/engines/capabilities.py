"""What an engine can do, at what cost. Code outside `engines/` asks this, never which engine it has."""

from dataclasses import dataclass
from math import inf


@dataclass(frozen=True)
class Capabilities:
    """The defaults are those of a warehouse that only reads. Costs are in cells that it could regroup."""

    is_embedded: bool = False  # fetching is free, and nothing leaves anything
    scratch: bool = False  # `keep` makes a table, not a subquery
    small_scratch_rows: int = 0  # without that, `keep_small` still keeps up to so many
    copies_source: bool = False  # a scan costs so much that a copy of the columns in use pays
    shares_ctes: bool = False  # a CTE that is read twice is worked out once
    estimates_distinct: bool = False  # APPROX_COUNT_DISTINCT is cheap
    has_row_order: bool = False  # a scan gives the rows in their own order
    takes_limits: bool = True  # `threads` and `memory_limit` bound the work in this process
    row_id: str | None = None  # the column that numbers the rows of a scratch table

    statement_cells: int = 1_000_000  # to start a statement
    branch_cells: float = inf  # from which a GROUP BY is worth planning by itself
    fetched_row_cells: float = 2  # to send a row of a cuboid
    slowness: float = 5  # cells that the embedded engine regroups in the time of one

    most_cuboids: int = 1000  # in one statement
    most_joins: int = 40  # in one statement
    array_bits: int = 0  # of a key that GROUP BY can look up in an array
    memory_bytes: float = inf  # that rudsql must keep a statement within
