"""Encodes the source through its mapping tables, and decodes cuboids through them again."""

from collections.abc import Sequence

from rudsql.counting.encoded import Encoded, Word
from rudsql.counting.mapping import Mapper, Mapping
from rudsql.counting.root import MEASURE
from rudsql.engines.dialect import aliased, all_of, left_join, numbered, qualified
from rudsql.model.columns import Kind, Sql
from rudsql.model.levels import Level

_JOINS_TOGETHER = 32  # planning is quadratic in the joins
_TYPES = {"UTINYINT": 2**8, "USMALLINT": 2**16, "UINTEGER": 2**32, "BIGINT": 2**63}


class Encoding:
    def __init__(self, mapper: Mapper, measure: Sql | None = None) -> None:
        self._mappings = mapper.build()
        self._engine, self._dialect, self._table, self._layout = (
            mapper.engine,
            mapper.dialect,
            mapper.table,
            mapper.layout,
        )
        self._engine.report("Encoding rows")
        select = self._encode([each for each in self._mappings if each.fields], measure)
        is_large = mapper.rows * len(self._layout.fields) > self._engine.memory_bytes / 3
        created = self._engine.create("encoded", select, is_large=is_large)
        self.root = Encoded(self._engine, self._layout, *created, measured=bool(measure))

    def decode(self, cells: Sql, slots: Sequence[Word], mask: int, levels: Sequence[Level]) -> Sql:
        """Like `Table.select(levels)`, with a row for each cell of `mask` and its weight as `part`."""
        fields = self._layout.fields
        in_key = {
            field: Sql(f"(cells.key{slot} >> {place}) & {(1 << fields[field].bit_count()) - 1}")
            for slot, word in enumerate(slots)
            for field, place in word.places.items()
            if fields[field] & mask
        }
        source, values = Sql(f"{cells} AS cells"), dict[Level, Sql]()
        for mapping, alias in zip(self._mappings, numbered("mapping", len(self._mappings)), strict=True):
            names = zip(mapping.levels.values(), numbered("level", len(mapping.levels)), strict=True)
            if wanted := {level: name for level, name in names if level in levels}:
                codes = {
                    Sql(f"code{code}"): in_key[field]
                    for code, field in mapping.fields.items()
                    if field in in_key
                }
                source = self._dialect.sql(
                    "$source JOIN (SELECT $items FROM $mapping GROUP BY ALL) AS $alias ON $matches",
                    source=source,
                    items=[*codes, *(Sql(f"ANY_VALUE({name}) AS {name}") for name in wanted.values())],
                    mapping=mapping.table,
                    alias=alias,
                    matches=all_of(Sql(f"{alias}.{name} = {code}") for name, code in codes.items()),
                )
                values |= {level: Sql(f"{alias}.{name}") for level, name in wanted.items()}
        items = aliased([values[level] for level in levels], numbered("level", len(levels)))
        return self._dialect.sql(
            "(SELECT $items, 0 AS whole, cells.weight AS part FROM $source)", items=items, source=source
        )

    def _encode(self, mappings: Sequence[Mapping], measure: Sql | None) -> Sql:
        keys = [key for mapping in mappings for key in mapping.keys]
        carried = aliased([measure], [MEASURE]) if measure else []
        if len(mappings) <= _JOINS_TOGETHER:
            return self._joined(
                mappings, self._table.source(keys), {key: self._table.value(key) for key in keys}, carried
            )
        # A wide table is encoded in parts, from a copy whose rows have numbers to join the parts on.
        copy, _ = self._engine.create("keys", Sql(f"FROM {self._table.select(keys, carried)}"))
        names, size = dict(zip(keys, numbered("level", len(keys)), strict=True)), _JOINS_TOGETHER // 2
        selects = (
            self._joined(
                mappings[start : start + size], Sql(f"{copy} AS src"), names, [Sql("src.rowid AS number")]
            )
            for start in range(0, len(mappings), size)
        )
        joins = "".join(
            f"\n  JOIN {part} USING (number)" for part, _ in self._engine.create_each("part", selects)
        )
        numbers = f"(SELECT rowid AS number{f', {MEASURE}' if measure else ''} FROM {copy})"
        return self._dialect.sql("encode.sql", codes=Sql("* EXCLUDE (number)"), source=Sql(numbers + joins))

    def _joined(
        self, mappings: Sequence[Mapping], source: Sql, values: dict[Level, Sql], carried: Sequence[Sql]
    ) -> Sql:
        codes = []
        for mapping, alias in zip(mappings, numbered("mapping", len(mappings)), strict=True):
            keys, null_codes = numbered("key", len(mapping.keys)), mapping.null_codes
            # Null-safe joins are slow. A single key needs none: the rows that `=` misses are the NULLs.
            is_nested = any(key.rollup.column.kind is Kind.NESTED for key in mapping.keys)
            same = "$x IS NOT DISTINCT FROM $y" if is_nested or (null_codes and len(keys) > 1) else "$x = $y"
            pairs = zip(mapping.keys, qualified(alias, keys), strict=True)
            matches = all_of(self._dialect.sql(same, x=values[level], y=key) for level, key in pairs)
            narrow = []
            for code, field in mapping.fields.items():
                type_ = next(name for name, size in _TYPES.items() if self._layout.sizes[field] <= size)
                narrow.append(Sql(f"code{code}::{type_} AS code{code}"))
                value = (
                    f"COALESCE({alias}.code{code}, {null_codes[code]})"
                    if null_codes
                    else f"{alias}.code{code}"
                )
                codes.append(Sql(f"{value} AS field{field}"))
            table = self._dialect.sql(
                "(SELECT $items FROM $mapping)", items=[*keys, *narrow], mapping=mapping.table
            )
            source = left_join(source, table, alias, matches)
        return self._dialect.sql("encode.sql", codes=[*codes, *carried] or Sql("0 AS nothing"), source=source)
