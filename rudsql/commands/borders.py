"""`borders`: the most general and most specific cells of a cube that pass some constraints."""

from collections.abc import Sequence
from typing import Literal, Unpack

from rudsql.commands.having import Having
from rudsql.commands.saving import meaning_of, unsavable
from rudsql.commands.schema import Schema, read_hierarchies
from rudsql.commands.session import command, open_table
from rudsql.cuboids.tallies import Tallies
from rudsql.errors import RudsqlError
from rudsql.model.cells import Cells, CellSpace
from rudsql.model.constraints import Tallied
from rudsql.model.kinds import RuleKind, kind_of
from rudsql.model.levels import Level, by_attribute, with_nesting
from rudsql.model.notation import parse_statement
from rudsql.model.options import Hierarchies, Keywords, Names, Nulls, Options, null_is_value, one_of
from rudsql.queries.conditional import condition_writer
from rudsql.queries.single_rule import SingleRule
from rudsql.results.borders import NO_RULES, Borders, Conditional
from rudsql.results.rules_file import is_rules_file
from rudsql.results.solutions import Listing
from rudsql.search.borders import SolutionSpace
from rudsql.search.levelwise import FreeCells
from rudsql.search.state import MAX_CANDIDATES

Show = Literal["borders", "closed", "all"]
MAX_LEVELS = 500


@command
def borders(
    source: object,
    *,
    having: str | Sequence[str] = (),
    holds: str | None = None,
    dimensions: Names | None = None,
    exclude: Names | None = None,
    hierarchies: Hierarchies | None = None,
    max_attributes: int | None = None,
    nulls: Nulls | None = None,
    empty_cells: bool = False,
    show: Show = "borders",
    order_by: str | None = None,
    max_candidates: int = MAX_CANDIDATES,
    **keywords: Unpack[Keywords],
) -> Borders:
    """Finds the most general and the most specific cells that pass every constraint in `having`.

    A cell gives each of the `dimensions` a value or ALL, as in GROUP BY CUBE. With `holds`, it passes
    only if that rule holds exactly on its rows.
    """
    one_of("show", show, Show)
    if not (texts := [having] if isinstance(having, str) else list(having)) and not holds:
        raise RudsqlError("Say which cells to find, such as with --having 'count(*) >= 100'.")
    options = Options.of(keywords)
    if is_rules_file(options.output) and not holds:
        raise RudsqlError(NO_RULES)

    with open_table(source, options, read_hierarchies(hierarchies)) as schema:
        table = schema.table
        asked = Having(table, texts)
        rule = _rule(schema, str(holds), nulls or "distinct") if holds else None
        counted = asked.add_rule(rule) if rule else table
        ordering = asked.ordering(order_by) if order_by else (Tallied(0), True)
        levels = _dimensions(schema, dimensions, exclude, asked.constrained, empty_cells=empty_cells)
        tallies = Tallies(counted, asked.tallies, asked.constraints)
        search = FreeCells(tallies, asked.constraints, max_attributes)
        search.search(levels, max_candidates, wants_all=empty_cells or show == "all")
        solutions = SolutionSpace(search, empty_cells=empty_cells, max_cells=max_candidates)
        general = solutions.general()
        specific = None if search.stopped else solutions.specific()
        cells = None if show == "borders" else solutions.all() if show == "all" else solutions.closed()
        trends = {each.text: each.trend(tallies.profiles) for each in asked.constraints}
        listing = Listing(solutions.space, asked.measures, tallies.profiles, *ordering)
        return Borders(
            rows=int(tallies.of_table[0]),
            settings={
                "having": texts,
                "holds": rule and rule.text,
                "dimensions": [level.label for level in levels],
                "max_attributes": max_attributes,
                "empty_cells": empty_cells,
                "show": show,
                "order_by": order_by,
                "time_zone": table.time_zone,
                "where": options.where,
                "max_candidates": max_candidates,
                "timeout": options.timeout,
            },
            constraints=trends,
            general=listing.of(general),
            specific=None if specific is None or search.stopped else listing.of(specific),
            cells=None if cells is None else listing.of(cells),
            levels=levels,
            measures=list(asked.measures),
            left_out=[name for name in schema.left_out if name not in asked.constrained],
            membership=solutions.membership(general, specific or {}, convex="neither" not in trends.values()),
            conditional=_conditional(schema, rule, solutions.space, general) if rule else None,
            stopped=search.stopped and f"{search.stopped} {_advice(tallies)}",
            columns=table.columns,
            stats=table.engine.stats(search.counted),
        )


def _rule(schema: Schema, text: str, nulls: str) -> SingleRule:
    statement = parse_statement(text, schema.table.columns)
    if statement.where:
        raise RudsqlError("--holds finds the rule's `where` itself. To pick rows, use --where.")
    if not statement.table:
        lhs, rhs = schema.sides(statement)
        if kind_of(rhs) is not RuleKind.WITHIN:
            return SingleRule(schema.table, lhs, rhs, null_is_value=null_is_value(nulls))
    raise RudsqlError("--holds takes a dependency or a key, such as 'zip -> city' or 'id -> *'.")


def _conditional(schema: Schema, rule: SingleRule, space: CellSpace, general: Cells) -> Conditional:
    meaning = meaning_of(schema, "equal" if rule.null_is_value else "distinct")
    cells = [
        space.values(key)
        for key, totals in sorted(general.items(), key=lambda cell: (-cell[1][0], cell[0] or 0))
        if key is not None and totals[0]
    ]
    try:
        write = condition_writer(schema.table, list({level: None for cell in cells for level in cell}))
        texts = [f"{rule.text} where {write(cell)}" if cell else rule.text for cell in cells]
    except RudsqlError as error:
        meaning, texts = unsavable(meaning, error), []
    return Conditional(texts, {level.attribute for level in rule.levels}, meaning)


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


def _advice(tallies: Tallies) -> str:
    first = "Raise the threshold" if tallies.pruning else "Add a constraint such as count(*) >= 100"
    return f"{first}, name fewer --dimensions, or set --max-attributes."
