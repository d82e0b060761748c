"""The cost model. Each figure steers a plan, and none can change an answer.

The unit is one cell regrouped in the engine that does the work: about 10 ns in DuckDB. The figures are
the best of sweeps over the races of `make bench`, on two cores. An engine declares its own in `Capabilities`.
"""

from math import inf, isqrt, log1p
from typing import NamedTuple

from rudsql.engines.capabilities import Capabilities

# Grouping, in cells regrouped.
NEW_CELL = 6  # to make a cell, beside adding to one
SCANNED_ROW = 0.6  # to pack a row of a scratch table of codes
ENCODED_ROW = 10  # to read a row of the source and join it to its mapping tables
SERVING = 2.5  # through further unions, k cuboids take this many times sqrt(k) passes
PLANNING = 1000  # to plan for one more cuboid
UNPLANNED_CELLS = 300_000  # rows times cuboids that one statement counts sooner than a plan is made
WORTH_PLANNING = 20_000  # for less work, a plan costs more than it saves

# Sizes, in cells.
CACHED_CELLS = 80_000  # hashing into so many takes twice as long for each row
CACHED_ARRAY_CELLS = 1_000_000  # the same for an array
STATEMENT_CELLS = 1_000_000  # the most that the leaves of one statement should hold
BYTES_PER_CELL = 100  # in a hash table, with its copies on other threads

# The shape of a plan.
TIERS = 3  # of unions between the table and a wanted cuboid
MIN_SHRINK = 4  # how many times smaller than its source a union must be
SCANS_PER_STATEMENT = 6  # from so many in the price of a statement, trees share one
PLANNED_TOGETHER = 16_000  # cuboids; planning is quadratic in them
FIELDS_WEIGHED = 48  # the most that a union may grow by

# Estimates of size. A field's weight is about the logarithm of how many cells it splits a cell into.
SAMPLE_ROWS = 4096
ROWS_PER_SAMPLED = 12  # at least, or an estimate takes about as long as the count
ENTROPY_ROWS = 512  # of those; a table with so few rows or cells needs no sample
FEW_CELLS = 2500  # need no better estimate than the product of their fields' sizes
RARE_CODES = 0.4  # how far the number of a field's codes counts, beside their entropy
CONCAVITY = 0.6  # fields are correlated, so each one adds less than the last

# Mapping tables, in distinct values.
FEW_VALUES = 1000  # ranking so few costs less than asking first which levels to drop
CHEAP_KEYS = 20_000  # looking a value up among so many costs less than working out its levels
MANY_VALUES = 100_000  # from so many, it pays to rank the coarse levels apart

# The cut.
UNGROUPED_ROWS = 200_000  # from so many cells, a sample tells first whether grouping them pays
WORTH_GROUPING = 0.9  # the share of the rows that may remain

# A pivot of the right side.
PIVOT_BITS = 7  # of a right side whose classes are worth listing
PIVOT_WEIGHTS = 3  # to sum more for each cell costs what it saves

# Projections of the border search, in rows.
LARGE_PROJECTION = 1_000_000  # times words; the halves of a larger one are searched apart, as views
SMALL_PROJECTION = 20_000  # to merge so few costs less than to ask whether it pays
WORTH_MERGING = 0.4  # the share that may remain: a merged row costs as much as twenty counted ones
WORTH_COPYING = 0.3  # the share of its table that a view may be

FORECAST_ROWS = 32 * SAMPLE_ROWS  # of an embedded table, for a search on its sample to pay

# A search counts every candidate, with no guide, up to these.
CHEAP_CANDIDATES = 20_000
CHEAP_CELLS = 100_000_000  # candidates times rows

# A guided search, for each number of attributes.
GUIDED_CELLS = 20_000_000  # candidates times rows
GUIDED_CANDIDATES = 4000
FEWEST_GUIDED, MOST_GUIDED = 16, 1000  # candidates for each target
GUIDED_FOR_CHAIN = 160  # for `predict`, which needs only a few good rules
TUNING_ROUNDS = 2  # in which the levels of the best sets are varied
SCREENED_CANDIDATES = 600_000  # on a sample of pairs of rows, at about 3 microseconds each
SCREENED_PAIRS = 65_000
SAMPLED_ROWS = 20_000  # at least, where it runs on a sample
SAMPLED_PAIRS = 600  # that this sample should have for a rule with one peer a row

# The search for exact rules.
SORT_ORDERS = 40  # of the sample, for its first difference sets
SAMPLE_GROWTH = 16  # from one trial to the next
SMALLEST_TRIAL = 15_000  # rows
FEW_PEERS = 0.2  # for each row; the rows that have any are then worth a table of their own
WORTH_NARROWING = 300_000  # rows times left sides

# The search for the segments of a change.
HELD_CELLS = 15_000  # of pairs of levels, all scored in each round; others are reached by drilling down
ROLL_UP_CELLS = 8  # in choosing those, a cell of a roll-up counts as so many: an attribute has several
DRILLED_VALUES = 400  # a level with more is drilled from, and into only from one with as many
RAREST_VALUE = 5000  # a value gets a code if it has one part in so many of the rows, or of their squares

# In seconds, to list and write one rule or cell. `--timeout` leaves room for that.
LISTING_SECONDS = 25e-6


class Costs(NamedTuple):
    """What a statement on one table of codes costs, and how large it may get."""

    statement: float
    scan: float  # for each row of the table
    new_cell: float  # for each cell that the scan makes
    most_cuboids: int
    most_fields: float = inf  # in the union that is scanned for
    most_cells: float = inf  # of that union
    array_cells: int = 0  # up to so many possible cells, the scan counts in an array


def of_counting(engine: Capabilities, rows: int, *, is_stored: bool) -> Costs:
    """A table that is not stored is encoded again in each statement."""
    if not is_stored:
        fixed = engine.statement_cells + ENCODED_ROW * rows
        return Costs(fixed, 1, NEW_CELL, engine.most_cuboids, engine.most_joins)
    array_cells = (1 << array_bits(engine, rows)) - 2
    return Costs(engine.statement_cells, SCANNED_ROW, NEW_CELL, engine.most_cuboids, array_cells=array_cells)


def of_fetching(counting: Costs, engine: Capabilities, most_cells: int) -> Costs:
    """For unions that a warehouse sends, in the cells of the embedded engine that will regroup them."""
    return counting._replace(
        statement=counting.statement * engine.slowness,
        scan=counting.scan * engine.slowness,
        new_cell=(counting.new_cell + engine.fetched_row_cells) * engine.slowness,
        most_cells=most_cells,
    )


def array_bits(engine: Capabilities, rows: int, aggregates: int = 1) -> int:
    """An array pays while it has a few rows for each of its places, and each aggregate takes one."""
    bits = min(engine.array_bits, rows.bit_length() - 2) - (aggregates - 1).bit_length()
    return bits if bits > 12 else 0


def sampled_rows(rows: int) -> int:
    """Enough for a rule with one peer a row."""
    return max(isqrt(2 * SAMPLED_PAIRS * rows), SAMPLED_ROWS)


def is_cheap(candidates: int, rows: int) -> bool:
    return candidates <= CHEAP_CANDIDATES and candidates * rows <= CHEAP_CELLS


def expected_cells(seen: int, once: int, twice: int, sampled: int, rows: int) -> float:
    """The cells of a whole table, from those that a sample has at all, once and twice (Fisher's log series).

    >>> round(expected_cells(seen=900, once=810, twice=80, sampled=1000, rows=100_000))
    13244
    """
    if not once:
        return seen
    repeats, unseen = min(1.0, (2 * twice + 1) / once), max(0, rows / sampled - 1)
    return min(rows, seen + once / repeats * log1p(repeats * unseen))
