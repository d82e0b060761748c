"""`explain`: the segments that account for the change of a metric between two sets of rows."""

from dataclasses import replace
from itertools import islice
from math import isfinite
from typing import Unpack

from rudsql.commands.metric import Metric
from rudsql.commands.schema import Schema, read_hierarchies
from rudsql.commands.session import command, open_table
from rudsql.cuboids.sides import SideCounts
from rudsql.cuboids.tallies import Tallies
from rudsql.errors import LimitReached, RudsqlError
from rudsql.model.changes import Sides
from rudsql.model.levels import Level, with_nesting
from rudsql.model.notation import quote
from rudsql.model.options import Hierarchies, Keywords, Names, Options
from rudsql.results.explanations import Explanation, shared_out
from rudsql.search.comparable import Comparable
from rudsql.search.remainder import Remainder
from rudsql.search.segments import Segments
from rudsql.search.state import MAX_CANDIDATES


@command
def explain(
    source: object,
    *,
    metric: str,
    before: str,
    after: str,
    dimensions: Names | None = None,
    exclude: Names | None = None,
    hierarchies: Hierarchies | None = None,
    flat: bool = False,
    top: int = 5,
    **keywords: Unpack[Keywords],
) -> Explanation:
    """Finds the segments that account for the change in `metric` between two sets of rows.

    A row belongs to the first segment that covers it, and the contributions and the rest add up.
    """
    options = Options.of(keywords)
    with open_table(source, options, read_hierarchies(hierarchies)) as schema:
        asked, columns = Metric(schema.table, metric, before, after), schema.table.columns
        schema.table = asked.on_sides(schema.table)
        levels = _dimensions(schema, dimensions, exclude, asked.read, flat=flat)
        tallies = _tallies(schema, asked)
        counts = SideCounts(tallies, asked.moments, levels, asked.side, MAX_CANDIDATES)
        comparable = Comparable(counts, are_named=bool(dimensions))
        _check_sides(comparable.whole, asked)

        found, stopped = [], None
        try:
            search = Segments(Remainder(counts, comparable), counts.is_signed, is_ratio=asked.is_ratio)
            for key, sides in islice(search, top):
                found.append((counts.space.values(key), sides))
        except LimitReached as limit:
            stopped = str(limit)
        used = {field.level for field in comparable.fields}
        *segments, rest, total = shared_out(comparable.whole, found, is_ratio=asked.is_ratio)
        return Explanation(
            rows=int(tallies.of_table[0]),
            settings={
                "metric": asked.name,
                "before": before,
                "after": after,
                "dimensions": [level.label for level in levels if level in used],
                "top": top,
                "time_zone": options.time_zone,
                "where": options.where,
                "timeout": options.timeout,
            },
            total=total,
            segments=segments,
            remainder=rest,
            levels=levels,
            left_out=[
                *(name for name in schema.left_out if name not in asked.read),
                *(level.label for level in levels if level not in used),
            ],
            stopped=stopped,
            columns=columns,
            stats=counts.engine.stats(counts.counted),
        )


def _dimensions(
    schema: Schema, named: Names | None, exclude: Names | None, read: set[str], *, flat: bool
) -> list[Level]:
    unread = [*(level.written for level in schema.levels(exclude)), *(() if named else map(quote, read))]
    return with_nesting(schema.left_levels(named, unread, flat=flat))


def _tallies(schema: Schema, asked: Metric) -> Tallies:
    table, side = schema.table, asked.side.rollup.column
    table = table.over(replace(table.relation, columns=table.columns | {side.name: side}))
    tallies = Tallies(table, asked.tallies, ())
    if not tallies.of_table[0] and not table.whole:
        raise RudsqlError("No row passes --before or --after, so there is nothing to compare.")
    if not all(isfinite(float(total)) for total in tallies.of_table):
        raise RudsqlError(f"{asked.name} meets NaN, infinity or a huge number. Leave those out with --where.")
    return tallies


def _check_sides(whole: Sides, asked: Metric) -> None:
    for name, sums in whole._asdict().items():
        if not sums.rows:
            raise RudsqlError(f"No row passes --{name}, so there is nothing to compare.")
        if not sums.x:
            raise RudsqlError(f"{asked.name} has no value on the rows of --{name}: it would divide by 0.")
