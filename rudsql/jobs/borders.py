"""`borders`: the most general and most specific cells of a cube that pass some constraints."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from typing import Any, Literal, Unpack, get_args

from rudsql.counting.cube.counter import CellCounter
from rudsql.counting.cube.projecting import Projecting
from rudsql.counting.cube.rescanning import Rescanning
from rudsql.counting.cube.tallies import Tallies
from rudsql.counting.table import Table
from rudsql.counting.validation import validate
from rudsql.engines.embedded import Embedded
from rudsql.errors import RudsqlError
from rudsql.jobs.having import Having
from rudsql.jobs.schema import Schema, read_hierarchies
from rudsql.jobs.session import job, one_of, open_table
from rudsql.model.cells import CellSpace, Key
from rudsql.model.constraints import Profile, Tallied, Term, Totals, as_float, in_order, value_of
from rudsql.model.levels import Level, by_attribute, with_nesting
from rudsql.model.options import Hierarchies, Names, Options
from rudsql.output.borders import Borders, Solution
from rudsql.search.borders import Cells, SolutionSpace
from rudsql.search.ledger import MAX_CANDIDATES
from rudsql.search.levelwise import FreeCells

Show = Literal["borders", "closed", "all"]
MAX_LEVELS = 500


@job
def borders(
    source: object,
    *,
    having: str | Sequence[str] = (),
    dimensions: Names | None = None,
    exclude: Names | None = None,
    hierarchies: Hierarchies | None = None,
    max_attributes: int | None = None,
    empty_cells: bool = False,
    show: Show = "borders",
    order_by: str | None = None,
    max_candidates: int = MAX_CANDIDATES,
    **options: Unpack[Options],
) -> Borders:
    """Finds the most general and the most specific cells that pass every constraint in `having`.

    A cell gives each of the `dimensions` a value or ALL, as in GROUP BY CUBE.
    """
    one_of("show", show, get_args(Show))
    if not (texts := [having] if isinstance(having, str) else list(having)):
        raise RudsqlError("Say which cells to find, such as with --having 'count(*) >= 100'.")
    specs = read_hierarchies(hierarchies)

    with open_table(source, options) as table:
        asked = Having(table, texts)
        ordering = asked.ordering(order_by) if order_by else (Tallied(0), True)
        schema = Schema(table, specs)
        levels = _dimensions(schema, dimensions, exclude, asked.constrained, empty_cells=empty_cells)
        validate(table, levels, null_is_value=True)
        tallies = Tallies(table, asked.tallies, asked.constraints)
        search = FreeCells(
            _counter(table, levels, tallies, max_candidates), asked.constraints, max_attributes
        )
        search.search()
        solutions = SolutionSpace(search, empty_cells=empty_cells, max_cells=max_candidates)
        general = solutions.general()
        specific = None if search.stopped else solutions.specific()
        cells = None if show == "borders" else solutions.all() if show == "all" else solutions.closed()
        trends = {each.text: each.trend(tallies.profiles) for each in asked.constraints}
        listing = _Listing(solutions.space, asked.measures, tallies.profiles, *ordering)
        return Borders(
            rows=int(tallies.of_table[0]),
            settings={
                "having": texts,
                "dimensions": [level.label for level in levels],
                "max_attributes": max_attributes,
                "empty_cells": empty_cells,
                "show": show,
                "order_by": order_by,
                "time_zone": table.time_zone,
                "where": options.get("where"),
                "max_candidates": max_candidates,
                "timeout": options.get("timeout"),
            },
            constraints=trends,
            general=listing.of(general),
            specific=None if specific is None or search.stopped else listing.of(specific),
            cells=None if cells is None else listing.of(cells),
            levels=levels,
            measures=list(asked.measures),
            left_out=[name for name in schema.left_out if name not in asked.constrained],
            membership=solutions.membership(general, specific or {}, convex="neither" not in trends.values()),
            stopped=search.stopped and f"{search.stopped} {_advice(tallies)}",
            columns=table.columns,
            stats=table.engine.stats(search.counter.counted),
        )


def _dimensions(
    schema: Schema, named: Names | None, exclude: Names | None, read: frozenset[str], *, empty_cells: bool
) -> list[Level]:
    levels = schema.left_levels(named, exclude, flat=schema.specs is None)
    if named:
        order = [level.attribute for level in schema.levels(named)]
        levels.sort(key=lambda level: order.index(level.attribute))
    else:
        levels = [level for level in levels if level.attribute not in read]
    levels = with_nesting(levels)
    if len(levels) > MAX_LEVELS:
        raise RudsqlError(
            f"There are {len(levels):,} dimensions; the limit is {MAX_LEVELS}. Pick some with --dimensions."
        )
    for attribute, family in by_attribute(levels).items():
        if empty_cells and len(family) > 1:
            raise RudsqlError(
                f"--empty-cells is for flat dimensions, but {attribute!r} has {len(family)} levels. "
                "Name one of them in --dimensions."
            )
    return levels


def _counter(table: Table, levels: Sequence[Level], tallies: Tallies, max_cells: int) -> CellCounter:
    if isinstance(table.engine, Embedded):
        return Projecting(table.engine, table, levels, tallies, max_cells)
    return Rescanning(table, levels, tallies, max_cells)


def _advice(tallies: Tallies) -> str:
    first = "Raise the threshold" if tallies.pruning else "Add a constraint such as count(*) >= 100"
    return f"{first}, name fewer --dimensions, or set --max-attributes."


class _Listing:
    """Turns keys and tallies into the user's values and measures, in the order that was asked for."""

    def __init__(
        self,
        space: CellSpace,
        measures: dict[str, Term],
        profiles: list[Profile],
        order: Term,
        descending: bool,
    ) -> None:
        self._space, self._measures, self._profiles = space, measures, profiles
        self._order, self._descending = order, descending
        self._values = cache(self._values_of)

    def of(self, cells: Cells) -> list[Solution]:
        by_totals: dict[Totals, list[Key | None]] = {}
        for key in sorted(cells, key=lambda key: -1 if key is None else key):
            by_totals.setdefault(cells[key], []).append(key)
        measured = {totals: value_of(self._order, totals, self._profiles) for totals in by_totals}
        known = {totals: in_order(value) for totals, value in measured.items() if value is not None}
        ordered = sorted(known, key=known.__getitem__, reverse=self._descending)
        ordered += [totals for totals in measured if totals not in known]
        return [
            Solution(self._cell(key), int(totals[0]), dict(self._values(totals)))
            for totals in ordered
            for key in by_totals[totals]
        ]

    def _cell(self, key: Key | None) -> dict[str, Any] | None:
        if key is None:
            return None
        fields = self._space.written(self._space.mask_of(key))
        return {level.label: values[((key & mask) >> shift) - 1] for level, mask, shift, values in fields}

    def _values_of(self, totals: Totals) -> dict[str, Any]:
        return {name: self._reported(term, totals) for name, term in self._measures.items()}

    def _reported(self, term: Term, totals: Totals) -> Any:
        if isinstance(term, Tallied) and self._profiles[term.position].is_time:
            return totals[term.position]
        value = value_of(term, totals, self._profiles)
        return as_float(value) if isinstance(value, Fraction) else value
