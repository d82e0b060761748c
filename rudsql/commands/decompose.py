"""`decompose`: splits a table into facts and dimensions, along rules that hold (RUD paper, 2.2)."""

from collections.abc import Sequence
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple, Unpack

from rudsql import inputs
from rudsql.commands.schema import Schema, read_hierarchies
from rudsql.commands.session import command, open_table
from rudsql.commands.surveying import survey, surveyed_levels
from rudsql.cuboids.measuring import Measured
from rudsql.cuboids.offenders import most_rows
from rudsql.engines.dialect import subquery
from rudsql.errors import RudsqlError
from rudsql.model.bits import union
from rudsql.model.columns import Column, Sql, plain_name
from rudsql.model.levels import Level, finest, with_nesting
from rudsql.model.measures import Rule, Share, parse_share
from rudsql.model.notation import parse_rule
from rudsql.model.options import FilePath, Hierarchies, Keywords, Names, Options
from rudsql.model.rollups import Stored
from rudsql.queries import decomposition
from rudsql.queries.decomposition import Dimension, Select, Split
from rudsql.queries.naming import column_name, distinct_names
from rudsql.queries.single_rule import SingleRule
from rudsql.queries.table import Table
from rudsql.results.decompositions import DecomposeResult, refusal
from rudsql.results.files import check_folder
from rudsql.rows.writer import Rows
from rudsql.search.entities import entities

_OFFENDERS_SHOWN = 3


class _Cut(NamedTuple):
    """A rule whose right side is to move."""

    lhs: list[Level]
    rhs: list[Level]
    rule: Rule

    @property
    def moved(self) -> list[Column]:
        return list(dict.fromkeys(level.rollup.column for level in self.rhs))


@command
def decompose(
    source: object,
    rule: str | Sequence[str] = (),
    *more: str,
    hierarchies: Hierarchies | None = None,
    columns: Names | None = None,
    exclude: Names | None = None,
    max_violations: Share | None = None,
    name: str | None = None,
    materialize: FilePath | None = None,
    **keywords: Unpack[Keywords],
) -> DecomposeResult:
    """The SQL that stores the right side of each rule once for each class, and the view that joins them back.

    With no rule, it finds them. Nothing is run in the database, but `materialize` names a folder to write the
    tables to. Their names begin with `name`. A split that would lose anything is refused.
    """
    texts = [*(rule if isinstance(rule, list | tuple) else [rule]), *more]
    share = parse_share(max_violations or 0, "--max-violations")
    if materialize:
        check_folder(materialize, "--materialize")
    with open_table(source, Options.of(keywords), read_hierarchies(hierarchies)) as schema:
        table = schema.table
        cuts, tried = (
            (_given(schema, texts, share), len(texts)) if texts else _found(schema, columns, exclude, share)
        )
        stem = name or schema.source.relation.short_name
        endings = [
            cut.moved[0].name if texts else plain_name("_".join(map(column_name, cut.lhs))) for cut in cuts
        ]
        all_names = distinct_names(
            f"{stem}_{each}" for each in ("rows", "exceptions", "joined", "marked", *endings)
        )
        names = decomposition.Names(*all_names[:4])
        dimensions = [
            Dimension(own, cut.lhs, cut.moved, cut.rule.holds)
            for own, cut in zip(all_names[4:], cuts, strict=True)
        ]
        split = Split(table, dimensions, names)
        marked = table.engine.keep("marked", split.marked()).sql if split.has_exceptions else Sql()
        selects, rows = split.tables(marked), cuts[0].rule.rows if cuts else table.count()
        sizes = _sizes(table, selects) if split.has_exceptions else [rows, *(cut.rule.groups for cut in cuts)]
        if materialize:
            _write(table, selects, Path(materialize))
        printed = Split(schema.printed(), dimensions, names)
        *tables, view = printed.parts([*sizes, rows])
        return DecomposeResult(
            rows=rows,
            rules=[cut.rule for cut in cuts],
            tables=tables,
            view=view,
            around=printed.around(),
            columns=table.columns,
            stats=table.engine.stats(tried),
        )


def _found(
    schema: Schema, columns: Names | None, exclude: Names | None, share: Fraction
) -> tuple[list[_Cut], int]:
    """With the number of candidates."""
    levels = surveyed_levels(schema, columns, exclude)
    if not levels:
        return [], 0
    found = survey(schema.table, levels)
    chosen, side = entities(found, float(share)), found.lattice.levels_of
    candidates = [(key, union(moved)) for key, moved in chosen]
    measured = found.counts.count(candidates, null_targets=True, null_keys=True)
    sides = [(side(lhs), side(rhs)) for lhs, rhs in candidates]
    return _in_order(
        [_Cut(*each, Rule.of(*each, own)) for each, own in zip(sides, measured, strict=True)]
    ), found.tried


def _given(schema: Schema, texts: Sequence[str], share: Fraction) -> list[_Cut]:
    """Rules with one left side share a table. Each named column moves, also one that another rolls up to."""
    by_key: dict[frozenset[Level], tuple[list[Level], list[Level]]] = {}
    for left, right in map(parse_rule, map(str, texts)):
        lhs = finest(map(schema.level, left))
        _, rhs = by_key.setdefault(frozenset(lhs), (lhs, []))
        rhs += [level for level in dict.fromkeys(map(schema.level, right)) if level not in rhs]
    sides = list(by_key.values())
    _check_movable(schema.table, sides)
    rules = [SingleRule(schema.table, *each, null_is_value=True) for each in sides]
    measured = Measured(rules, most_rows(sides, _OFFENDERS_SHOWN))
    cuts = [_Cut(*each, Rule.of(*each, own)) for each, own in zip(sides, measured.measures, strict=True)]
    for number, cut in enumerate(cuts):
        if cut.rule.violating_rows > share * cut.rule.rows:
            shown = [_OFFENDERS_SHOWN * (each is cut) for each in cuts]
            raise RudsqlError(refusal(cut.rule, measured.offenders(shown)[number]))
    return _in_order(cuts)


def _check_movable(table: Table, rules: Sequence[tuple[list[Level], list[Level]]]) -> None:
    """A roll-up is worked out on the facts, so the column that it reads stays there."""
    keys = with_nesting(level for lhs, _ in rules for level in lhs)
    rolled_up = {level.rollup.column for level in keys if not isinstance(level.rollup, Stored)}
    moved: set[Column] = set()
    for lhs, rhs in rules:
        for level in rhs:
            column = level.rollup.column
            if not isinstance(level.rollup, Stored):
                raise RudsqlError(
                    f"{level.label} is not a column, so it cannot move. Put whole columns on the right."
                )
            if column in rolled_up or column in {each.rollup.column for each in with_nesting(lhs)}:
                raise RudsqlError(
                    f"{level.label} cannot move, as the left side reads it. Take it off the right."
                )
            if column in moved:
                raise RudsqlError(
                    f"{level.label} is on the right of two rules, and can move to one table only."
                )
        moved |= {level.rollup.column for level in rhs}
    if len(moved) == len(table.columns):
        raise RudsqlError("Every column is on the right, so none would be left to hold the rows.")


def _in_order(cuts: Sequence[_Cut]) -> list[_Cut]:
    """Each after those that hold its key."""
    homes = {column: number for number, cut in enumerate(cuts) for column in cut.moved}
    keys = [[level.rollup.column for level in with_nesting(cut.lhs)] for cut in cuts]
    before = {number: [homes[column] for column in key if column in homes] for number, key in enumerate(keys)}
    try:
        return [cuts[number] for number in TopologicalSorter(before).static_order()]
    except CycleError as error:
        circle = "; ".join(cuts[number].rule.text for number in error.args[1][1:])
        raise RudsqlError(f"These rules would move each other's keys: {circle}. Leave one out.") from None


def _sizes(table: Table, selects: dict[str, Select]) -> list[int]:
    shape = "SELECT COUNT(*) FROM $rows AS part"
    counts = table.engine.each(table.dialect.sql(shape, rows=subquery(each.sql)) for each in selects.values())
    return [int(rows) for [(rows,)] in counts]


def _write(table: Table, selects: dict[str, Select], folder: Path) -> None:
    """All rows are at hand before the first file is written."""
    paths = [folder / f"{name}.parquet" for name in distinct_names(map(plain_name, selects))]
    for path in paths:
        inputs.current().protect(path, "--materialize")
    parts = [Rows(table.engine, select.sql) for select in selects.values()]
    folder.mkdir(exist_ok=True)
    for path, rows in zip(paths, parts, strict=True):
        rows.write(path)
