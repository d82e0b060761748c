"""`profile`: the grain, hierarchies and references of tables that nobody has described."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal, Unpack

from rudsql.commands.init import hierarchy_text
from rudsql.commands.linking import Link, Surveyed, links
from rudsql.commands.saving import meaning_of
from rudsql.commands.schema import Schema
from rudsql.commands.session import command, open_tables
from rudsql.commands.surveying import survey, surveyed_levels
from rudsql.cuboids.measuring import Measured
from rudsql.cuboids.offenders import most_rows, offenders
from rudsql.cuboids.preview import stop_after_previews
from rudsql.errors import RudsqlError
from rudsql.model.columns import Kind
from rudsql.model.kinds import Sides
from rudsql.model.levels import ROW, Level
from rudsql.model.measures import Measures, Offenders
from rudsql.model.options import Keywords, Names, Options, one_of
from rudsql.queries.references import referencing
from rudsql.queries.single_rule import SingleRule
from rudsql.results.findings import Finding, Reference, TableProfile
from rudsql.results.profiles import ProfileResult
from rudsql.search.dependencies import Dependencies
from rudsql.search.grain import Grain
from rudsql.search.outline import Outline, distinct_levels

SavedAs = Literal["rules", "hierarchies"]
_EXAMPLES = 3
_FEW_ROWS = 0.01  # the share that may violate a rule in any way
_SCATTERED_ROWS = 0.05  # the share that may, if each is one of few in its group, as typing errors are


@command
def profile(
    *source: object,
    columns: Names | None = None,
    exclude: Names | None = None,
    as_: SavedAs | None = None,
    **keywords: Unpack[Keywords],
) -> ProfileResult:
    """Describes some files or frames, or the tables of a database that `table` lists.

    A YAML `output` gets a guard of the first table, or `as_` "hierarchies" what `init` gives for it.
    """
    one_of("as_", as_ or "rules", SavedAs)
    sources = [each for item in source for each in (item if isinstance(item, list | tuple) else [item])]
    with open_tables(sources, Options.of(keywords)) as opened:
        schemas = {name: schema for name, (schema, _) in opened.items()}
        first = next(iter(schemas.values()))
        picked = _picked(list(schemas.values()), columns, exclude)
        if first.table.engine.options.dry_run:
            stop_after_previews(partial(survey, each.table, levels) for each, levels in picked.items())
        profiles, surveyed = zip(
            *(_profiled(name, schema, picked[schema]) for name, schema in schemas.items()), strict=True
        )
        places = {name: place for name, (_, place) in opened.items()}
        return ProfileResult(
            rows=sum(each.rows for each in profiles),
            tables=list(profiles),
            references=[
                _reference(child, link, places[link.parent.name])
                for child, own in zip(surveyed, links(surveyed), strict=True)
                for link in own
            ],
            meaning=meaning_of(first, "distinct"),
            hierarchies=hierarchy_text(first, *_own(first, columns, exclude))
            if as_ == "hierarchies"
            else None,
            columns=first.table.columns,
            stats=first.table.engine.stats(sum(each.candidates for each in profiles)),
        )


def _picked(
    schemas: Sequence[Schema], columns: Names | None, exclude: Names | None
) -> dict[Schema, list[Level]]:
    """A name must be in one of the tables."""
    for names in (columns, exclude):
        schemas[0].levels(
            [name for name in schemas[0].listed(names) if not any(each.has(name) for each in schemas)]
        )
    return {schema: surveyed_levels(schema, *_own(schema, columns, exclude)) for schema in schemas}


def _own(schema: Schema, *lists: Names | None) -> tuple[Names | None, Names | None]:
    columns, exclude = (list(filter(schema.has, schema.listed(names))) for names in lists)
    return columns, exclude


def _profiled(name: str, schema: Schema, levels: Sequence[Level]) -> tuple[TableProfile, Surveyed]:
    table = schema.table
    if not any(level.name is None for level in levels):
        raise RudsqlError(f"{name} has no column to profile. --columns takes in lists, structs and blobs.")
    table.engine.count_scans_of(table.source())
    found = survey(table, levels, later=2 * most_rows([([each], [each]) for each in levels], _EXAMPLES))
    side = found.lattice.levels_of
    alone = {found.column(column): found.alone[column] for column in found.columns}
    grain = Grain(found).run()
    rules = found.of_levels(distinct_levels(found), _SCATTERED_ROWS)
    rules = {
        (lhs, rhs): measures
        for (lhs, rhs), measures in rules.items()
        if measures.holds or (_nearly_holds(measures) and not found.has_fractions(lhs))
    }
    outline = Outline(found, rules)
    measured: list[tuple[Sides, Measures]] = [((side(lhs), [ROW]), measures) for lhs, _, measures in grain]
    measured += [((side(lhs), side(rhs)), each) for (lhs, rhs), each in outline.each_once().items()]
    findings = _with_offenders(found, measured)
    profiled = TableProfile(
        name=name,
        rows=found.counts.rows,
        columns=table.columns,
        grain=findings[: len(grain)],
        rules=findings[len(grain) :],
        stands_for={
            side(each)[0]: side(leader)[0] for each, leader in outline.stands_for.items() if each != leader
        },
        alone={side(level)[0]: measures for level, measures in found.alone.items()},
        left_out=schema.left_out,
        candidates=found.tried,
    )
    keys = [
        (tuple(level.rollup.column for level in side(lhs)), measures.groups) for lhs, _, measures in grain
    ]
    values = {column: each.groups for column, each in alone.items() if column.kind is not Kind.NESTED}
    return profiled, Surveyed(name, table, values, found.spans, keys)


def _nearly_holds(rule: Measures) -> bool:
    """A stray row adds nearly 2 to the impurity, and each row of a second large class nearer to 1."""
    trials, violating = rule.covered_rows - rule.groups, rule.violating_rows
    if violating <= _FEW_ROWS * trials and rule.mu_plus >= 0.9:
        return True
    return violating <= _SCATTERED_ROWS * trials and rule.impurity >= 1.6 * violating


def _with_offenders(found: Dependencies, rules: Sequence[tuple[Sides, Measures]]) -> list[Finding]:
    broken = [sides for sides, measures in rules if not measures.holds]
    worst = iter(offenders(found.counts, broken, [_EXAMPLES] * len(broken)))
    return [
        Finding.of(*sides, measures, sides, Offenders(0, []) if measures.holds else next(worst))
        for sides, measures in rules
    ]


def _reference(child: Surveyed, link: Link, place: Path | str | None) -> Reference:
    lhs, parent = list(map(Level.own, link.columns)), link.parent
    rows, found = referencing(
        child.table, lhs, link.key, link.columns, parent.table.relation.sql, parent.name
    )
    sides = lhs, [found]
    measured = Measured([SingleRule(rows, *sides, null_is_value=False)], most_rows([sides], _EXAMPLES))
    finding = Finding.of(*sides, measured.measures[0], sides, measured.offenders([_EXAMPLES])[0])
    return Reference(child.name, parent.name, [column.name for column in link.key], finding, place)
