"""`init`: a hierarchy file to start from."""

from collections.abc import Mapping, Sequence
from typing import Unpack

from rudsql.commands.schema import Schema
from rudsql.commands.session import command, open_table
from rudsql.commands.surveying import survey
from rudsql.model.columns import TIMES
from rudsql.model.documents import AttributeSpec
from rudsql.model.levels import Level, by_attribute
from rudsql.model.options import Keywords, Names, Options
from rudsql.model.rollups import CALENDAR
from rudsql.queries.table import Table
from rudsql.results.hierarchies import hierarchy_file


@command
def init(
    source: object,
    *,
    columns: Names | None = None,
    exclude: Names | None = None,
    **keywords: Unpack[Keywords],
) -> str:
    """The text of a hierarchy file with the automatic levels, and the chains that hold in the data."""
    with open_table(source, Options.of(keywords)) as schema:
        return hierarchy_text(schema, columns, exclude)


def hierarchy_text(schema: Schema, columns: Names | None, exclude: Names | None) -> str:
    table, families = schema.table, by_attribute(schema.left_levels(columns, exclude))
    own = {name: level for name, levels in families.items() for level in levels if level.name is None}
    values, parents = _functions(table, list(own.values()))
    specs = {
        name: AttributeSpec(levels=[level.name for level in levels if level.name], own_value=name in own)
        for name, levels in families.items()
    }
    unchained = set(own)
    for name in sorted(own, key=lambda name: -values[name]):
        if name in unchained:
            # A column called `month` would hide the calendar level of that name.
            hidden = CALENDAR if table.columns[name].kind in TIMES else specs[name].levels
            members = [parent for parent in parents[name] if parent in unchained and parent not in hidden]
            specs[name].chains = list(_chains(sorted(members, key=lambda member: -values[member]), parents))
            unchained.difference_update(members)
            for member in members:  # its own value is in the chain now, but its levels are not
                specs[member].own_value = False
    specs = {name: spec for name, spec in specs.items() if spec.own_value or spec.levels}
    return hierarchy_file(specs, table.columns, values)


def _functions(table: Table, levels: Sequence[Level]) -> tuple[dict[str, int], dict[str, list[str]]]:
    """Each column's number of values, and the columns that it rolls up to."""
    found = survey(table, levels)
    names = dict(zip(found.columns, (level.attribute for level in levels), strict=True))
    parents: dict[str, list[str]] = {name: [] for name in names.values()}
    for fine, coarse in found.of_levels(found.columns, null_targets=True):
        if found.is_telling(coarse):
            parents[names[fine]].append(names[coarse])
    return {name: found.alone[column].groups for column, name in names.items()}, parents


def _chains(members: Sequence[str], parents: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """Puts each column, finest first, at the end of every chain that rolls up to it."""
    chains: list[list[str]] = []
    for member in members:
        fitting = [chain for chain in chains if all(member in parents[finer] for finer in chain)]
        for chain in fitting:
            chain.append(member)
        if not fitting:
            chains.append([member])
    return chains
