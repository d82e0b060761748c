"""Resolves what users name, in options and hierarchy files, to levels of a table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from rudsql.engines.dialects import dialect_named
from rudsql.errors import RudsqlError
from rudsql.model import documents
from rudsql.model.columns import NUMBERS, TIMES, Column, Kind, Relation, column_named, spelled
from rudsql.model.documents import AttributeSpec, HierarchyFile
from rudsql.model.hierarchy import declared_levels
from rudsql.model.kinds import Near
from rudsql.model.levels import ROW, Level, finest
from rudsql.model.notation import Statement, parse_level, parse_list, parse_rule, split_at
from rudsql.model.options import Hierarchies, Names
from rudsql.model.rollups import Lookup, Stored, built_in
from rudsql.queries.harmless import harmless
from rudsql.queries.profile import automatic_levels, rows_with
from rudsql.queries.table import Table
from rudsql.sources.files.paths import is_data_file
from rudsql.sources.source import Source


def read_hierarchies(hierarchies: Hierarchies | None) -> dict[str, AttributeSpec] | None:
    if hierarchies is None:
        return None
    if isinstance(hierarchies, Mapping):
        return located(documents.validate(hierarchies, HierarchyFile, "hierarchies").attributes, Path())
    return located(documents.load(hierarchies, HierarchyFile).attributes, Path(hierarchies).parent)


def located(attributes: Mapping[str, object], folder: Path) -> dict[str, AttributeSpec]:
    """The attributes of a file in `folder`, with the files that they name as paths."""
    specs = documents.attribute_specs(attributes)
    for name, spec in specs.items():
        if spec.arx and spec.lookup:
            raise RudsqlError(f"Attribute {name!r} has both `arx` and `lookup`. Keep one.")
        if isinstance(spec.arx, str | PathLike):
            spec.arx = folder / spec.arx
        elif spec.arx is not None:
            raise RudsqlError(f"In attribute {name!r}: `arx` must name a file.")
        table = spec.lookup.table if spec.lookup else None
        if spec.lookup and (isinstance(table, PathLike) or (isinstance(table, str) and is_data_file(table))):
            spec.lookup.table = folder / table
    return specs


class Schema:
    def __init__(self, source: Source, table: Table, specs: Mapping[str, AttributeSpec] | None) -> None:
        self.source, self.table = source, table
        self.specs = specs and {spelled(name, table.columns): spec for name, spec in specs.items()}
        self.left_out: list[str] = []  # lists, structs and blobs that nobody asked for
        self._declared: dict[str, list[Level]] = {}
        for name, spec in (self.specs or {}).items():
            column = self.column(name, "in the hierarchies")
            if column.flaw:  # its type may not take the levels, which matters only if the run uses it
                continue
            for sql in spec.define.values():
                harmless(sql, f"A defined level of {name!r}", table.engine.dialect, table.columns)
            self._declared[name] = declared_levels(column, spec, table.columns, self._lookup(spec))

    def printed(self) -> Table:
        """The table for SQL that users run themselves, in the dialect that they asked for."""
        table = replace(self.table, standalone=True)
        dialect = dialect_named(table.engine.options.dialect or table.dialect.name)
        if dialect.name == table.dialect.name:
            return table
        rows = self.source.translated(dialect)
        return replace(table, dialect=dialect, relation=Relation(rows, rows, table.columns))

    def column(self, name: str, place: str = "") -> Column:
        return column_named(name, self.table.columns, place)

    def level(self, text: str) -> Level:
        attribute, name = parse_level(text, self.table.columns)
        column = self.column(attribute)
        declared = self._declared.get(attribute, [])
        if name is None:
            if declared:
                return declared[0]
            # A chain's columns belong to its attribute.
            own = Level.own(column)
            chained = (
                level for levels in self._declared.values() for level in levels if level.rollup == own.rollup
            )
            return next((replace(level, label=own.label, written=own.written) for level in chained), own)
        column.check()
        by_name = {level.name: level for level in declared if level.name}
        if (own_name := spelled(name, by_name)) in by_name:
            return by_name[own_name]
        name, rollup = built_in(column, name, tuple(by_name))
        return by_name.get(name) or Level.of(attribute, name, rollup, self.table.columns)

    def levels(self, names: Names | None) -> list[Level]:
        return list(map(self.level, self.listed(names)))

    def listed(self, names: Names | None) -> list[str]:
        return parse_list(names or (), self.table.columns)

    def has(self, level: str) -> bool:
        """Whether the level's attribute is one of the columns."""
        return parse_level(level, self.table.columns)[0] in self.table.columns

    def right_side(self, texts: Sequence[str]) -> list[Level]:
        """Levels, or else one level with a width, as in `price within 0.05`."""
        parts = [split_at("within", text, self.table.columns) for text in texts]
        if all(width is None for _, width in parts):
            return finest(map(self.level, texts))
        if len(parts) > 1:
            raise RudsqlError("`within` takes one target. Write a rule for each.")
        [(name, width)] = parts
        level = self.level(name)
        kind = self.table.kinds([level])[level]
        is_empty = kind not in NUMBERS | TIMES and rows_with(self.table, [[level]]) == [0]
        return [Near.around(level, width or "", kind, is_empty=is_empty)]

    def sides(self, rule: Statement) -> tuple[list[Level], list[Level]]:
        """Of a dependency or a key."""
        rhs = [ROW] if rule.rhs == [ROW.written] else self.right_side(rule.rhs)
        return finest(map(self.level, rule.lhs)), rhs

    def rule(self, text: str) -> tuple[list[Level], list[Level]]:
        lhs, rhs = (finest(map(self.level, side)) for side in parse_rule(text))
        return lhs, rhs

    def left_levels(
        self,
        columns: Names | None = None,
        exclude: Names | None = None,
        *,
        flat: bool = False,
        apart_from: Sequence[Level] = (),
        bins: bool = True,
    ) -> list[Level]:
        """The levels that a search may use. In `columns` and `exclude`, an attribute means all its levels."""
        if flat and self.specs is not None:
            raise RudsqlError("Give --flat or --hierarchies, not both.")
        chosen, excluded = self.levels(columns), self.levels(exclude)
        if columns:
            names = [level.attribute for level in chosen if level.name is None]
        elif self.specs is not None:
            names = list(self.specs)
        else:
            self.left_out = [
                name for name, column in self.table.columns.items() if column.kind is Kind.NESTED
            ]
            names = [name for name in self.table.columns if name not in self.left_out]
        taken = {level.attribute for level in excluded if level.name is None}
        names = [
            name for name in dict.fromkeys(names) if name not in taken and not self.overlaps(name, apart_from)
        ]
        levels = self._all_levels(names, automatic=not flat and self.specs is None, bins=bins)
        levels += [level for level in chosen if level.name and not self.overlaps(level.attribute, apart_from)]
        return [level for level in dict.fromkeys(levels) if level not in excluded]

    def overlaps(self, attribute: str, levels: Iterable[Level]) -> bool:
        """Whether one of the levels belongs to the attribute, or reads a column of its chains."""
        chained = [
            level.rollup.column
            for level in self._declared.get(attribute, ())
            if isinstance(level.rollup, Stored)
        ]
        return any(
            attribute in (level.attribute, level.rollup.column.name) or level.rollup.column in chained
            for level in levels
        )

    def _all_levels(self, names: Sequence[str], *, automatic: bool, bins: bool) -> list[Level]:
        columns = self.table.columns
        for name in names:
            columns[name].check()
        leveled = [columns[name] for name in names if bins or columns[name].kind not in NUMBERS]
        choices = automatic_levels(self.table, leveled) if automatic else {}
        levels = []
        for name in names:
            if self.specs and name in self.specs:
                spec, family = self.specs[name], self._declared[name]
            else:
                spec = AttributeSpec()
                if name in choices:
                    spec = AttributeSpec(levels=list(choices[name].levels), own_value=choices[name].own_value)
                family = declared_levels(columns[name], spec, columns, None)
            levels += family if spec.own_value else family[1:]
        return levels

    def _lookup(self, spec: AttributeSpec) -> Lookup | None:
        if spec.arx:
            relation = self.source.lookup(spec.arx, arx=True)
            return Lookup(spec.arx.name, relation, next(iter(relation.columns.values())), by_text=True)
        if not spec.lookup:
            return None
        table, key = spec.lookup.table, spec.lookup.key
        relation = self.source.lookup(table)
        name = table if isinstance(table, str) else table.name if isinstance(table, Path) else "the lookup"
        return Lookup(name, relation, column_named(key, relation.columns, f"as the key of {name}"))
