"""The mapping tables, which turn values into codes where the data lives, and codes into values again."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from string import digits
from typing import Any

from rudsql.cuboids.aggregates import ONE, WEIGHT, Aggregate
from rudsql.cuboids.coded import CodedTable
from rudsql.cuboids.layout import Layout, Words
from rudsql.engines.dialect import aliased, all_of, left_join, numbered, qualified, subquery
from rudsql.model.columns import FLOATS, Kind, Relation, Sql
from rudsql.model.levels import Level
from rudsql.model.notation import unused_name
from rudsql.queries.table import ALIAS, Table
from rudsql.queries.validation import validate_lookups


@dataclass(eq=False)
class MappingTable:
    """A row for each value of `keys`, with its `levels` as level0, ... and its codes as code0, ..."""

    levels: list[Level]
    keys: list[Level]
    table: Sql
    fields: dict[int, int] = field(default_factory=dict)  # the layout's, for each code that has one
    null_codes: list[int] | None = None  # those of a NULL key, if it has one
    is_partial: bool = False  # whether it leaves values out. Their code is 0

    def column(self, level: Level) -> Sql:
        return Sql(f"level{self.levels.index(level)}")


class Codebook:
    """A subclass says which codes there are: it fills `mappings`, `layout` and `rows`.

    A mapping table is a scratch table where the engine allows one, and otherwise a subquery.
    """

    def __init__(self, table: Table, levels: Sequence[Level], aggregates: Sequence[Aggregate]) -> None:
        self.engine, self.dialect, self.table = table.engine, table.dialect, table
        self.aggregates = [WEIGHT, *aggregates]
        self.mappings: list[MappingTable] = []
        self.layout, self.rows = Layout(), 0
        self.coded_levels = list(levels)  # those that have codes
        self._read = [*([WEIGHT._replace(argument=table.weight)] if table.weight else []), *aggregates]
        arguments = list(dict.fromkeys(each.argument for each in self._read))
        self._arguments = dict(
            zip(
                arguments,
                numbered(
                    unused_name("rudsql_argument", (name.rstrip(digits) for name in table.columns)),
                    len(arguments),
                ),
                strict=True,
            )
        )
        self.arguments = aliased(arguments, self._arguments.values())
        self.engine.report("Mapping levels")
        if self.engine.capabilities.copies_source:
            self._copy_source(levels)
        validate_lookups(self.table, levels)
        self._kinds = self.table.kinds(levels)

    @property
    def parts(self) -> dict[Sql, Sql]:
        """What a row adds to each aggregate, from the columns that `arguments` selects."""
        return {WEIGHT.name: ONE} | {
            each.name: self.dialect.sql(each.part, x=self._arguments[each.argument]) for each in self._read
        }

    def encoded(self) -> CodedTable:
        """The source as codes, worked out anew in each statement."""

        def relation(mask: int) -> Sql:
            return subquery(self._encode(self._mappings_of(mask), self.arguments))

        everything, rows = self.layout.everything, self.rows
        return CodedTable(
            self.engine, self.layout, everything, rows, rows, relation, self.parts, is_stored=False
        )

    def stored(self) -> CodedTable:
        """The source as codes, in a scratch table."""
        self.engine.report("Encoding rows")
        able, mappings = self.engine.capabilities, self._mappings_of(self.layout.everything)
        if able.row_id and len(mappings) > able.most_joins:
            select = self._encode_in_parts(mappings)
        else:
            select = self._encode(mappings, self.arguments)
        is_large = self.rows * len(self.layout.fields) > able.memory_bytes / 3
        table, _ = self.engine.keep("encoded", select, is_large=is_large)
        return replace(self.encoded(), relation=lambda _: table, is_stored=True)

    def values(self, level: Level, mask: int, keys: Collection[int]) -> dict[int, Any]:
        """The value of a level in each of some cells. The fields of `mask` must settle it."""
        dialect, words = self.dialect, Words(self.layout, mask)
        mapping = next(each for each in self.mappings if level in each.levels)
        fields = [Sql(f"code{code} AS field{number}") for code, number in mapping.fields.items()]
        pairs = zip(words.packed(dialect), qualified("wanted", words.names), strict=True)
        rows = self.engine.values(
            dialect.sql(
                "codebook/decode.sql",
                value=self.shown(level, mapping.column(level)),
                keys=qualified("wanted", words.names),
                columns=[mapping.column(level), *fields],
                mapping=mapping.table,
                wanted=dialect.integers(words.names, [words.split(key) for key in sorted(keys)]),
                matches=all_of(Sql(f"{ours} = {theirs}") for ours, theirs in pairs),
            )
        )
        return {key: row[0] for key, row in zip(words.joined(rows, 1), rows, strict=True)}

    def shown(self, level: Level, value: Sql) -> Sql:
        """A level's value as the user wrote it: 0.29 in single precision is 0.29, and -0.0 is 0."""
        if self._kinds[level] is Kind.SINGLE:
            value = self.dialect.spell("single_as_double", x=value)
        if self._kinds[level] in FLOATS:
            return self.dialect.sql("CASE WHEN $x = 0 THEN ABS($x) ELSE $x END", x=subquery(value))
        return self.dialect.spell("restored_text", x=value) if self._kinds[level] is Kind.TEXT else value

    def matched(self, level: Level, value: Sql) -> Sql:
        """A level's value for a join or a window, in which NaN must equal itself."""
        return self.dialect.spell("float_key", x=value) if self._kinds[level] in FLOATS else value

    def _copy_source(self, levels: Iterable[Level]) -> None:
        table, read = self.table, {level.rollup.column.name for level in levels}
        columns = {name: column for name, column in table.columns.items() if name in read}
        items = [*map(table.raw, columns.values()), *self.arguments] or [Sql("1 AS one")]
        select = self.dialect.sql("SELECT $items FROM $source", items=items, source=table.source())
        self.table = table.over(
            Relation(self.engine.keep("source", select)[0], table.relation.standalone, columns)
        )
        self.arguments = qualified(ALIAS, self._arguments.values())

    def _mappings_of(self, mask: int) -> list[MappingTable]:
        fields = self.layout.fields
        return [each for each in self.mappings if any(fields[at] & mask for at in each.fields.values())]

    def _encode(self, mappings: Sequence[MappingTable], more: Sequence[Sql]) -> Sql:
        dialect, columns = self.dialect, list[Sql]()
        source = self.table.source(key for mapping in mappings for key in mapping.keys)
        for mapping, alias in zip(mappings, numbered("mapping", len(mappings)), strict=True):
            values = [subquery(self.table.value(key)) for key in mapping.keys]
            # Null-safe joins are slow. One plain key needs none: NULL gets its codes from `null_codes`.
            is_nested = any(self._kinds[key] is Kind.NESTED for key in mapping.keys)
            is_null_safe = is_nested or (mapping.null_codes and len(values) > 1)
            matches = all_of(
                dialect.spell("same" if is_null_safe else "equal", x=self.matched(key, value), y=theirs)
                for key, value, theirs in zip(
                    mapping.keys, values, qualified(alias, numbered("key", len(values))), strict=True
                )
            )
            source = left_join(source, self._to_join(mapping), alias, matches)
            for code, number in mapping.fields.items():
                missed = [Sql("0")] if mapping.is_partial else []
                if mapping.null_codes and not is_null_safe:
                    null = mapping.null_codes[code]
                    missed = [
                        Sql(f"CASE WHEN {values[0]} IS NULL THEN {null} ELSE 0 END" if missed else null)
                    ]
                found = Sql(
                    f"COALESCE({alias}.field{number}, {missed[0]})" if missed else f"{alias}.field{number}"
                )
                columns.append(Sql(f"{found} AS field{number}"))
        return dialect.sql(
            "codebook/encode.sql", codes=[*columns, *more] or Sql("0 AS nothing"), source=source
        )

    def _to_join(self, mapping: MappingTable) -> Sql:
        keys = [self.matched(key, mapping.column(key)) for key in mapping.keys]
        codes = {
            Sql(f"field{number}"): self.layout.narrowed(self.dialect, number, Sql(f"MAX(code{code})"))
            for code, number in mapping.fields.items()
        }
        columns = aliased([*keys, *codes.values()], [*numbered("key", len(keys)), *codes])
        return subquery(
            self.dialect.sql("codebook/keys.sql", columns=columns, keys=keys, mapping=mapping.table)
        )

    def _encode_in_parts(self, mappings: Sequence[MappingTable]) -> Sql:
        """Planning is quadratic in the joins. So each part has a few, and they meet on a copy's row ids."""
        self._copy_source([*self.coded_levels, *(key for mapping in mappings for key in mapping.keys)])
        able = self.engine.capabilities
        number, size = Sql(f"{ALIAS}.{able.row_id} AS number"), able.most_joins // 2
        selects = [
            self._encode(mappings[start : start + size], [number, *([] if start else self.arguments)])
            for start in range(0, len(mappings), size)
        ]
        first, *others = (part for part, _ in self.engine.keep_each("part", selects))
        joins = "".join(f"\n  JOIN {part} USING (number)" for part in others)
        return self.dialect.sql(
            "codebook/encode.sql", codes=Sql("* EXCLUDE (number)"), source=Sql(first + joins)
        )
