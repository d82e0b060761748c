"""Stores roll-up instances as mapping tables, and encodes the source through them.

A level's code is its rank among the values that share its parents. So the fields of a
genscheme's levels, taken together, number its classes in few bits.
"""

import dataclasses
from collections.abc import Sequence

from rudsql.counting.encoded import Encoded
from rudsql.counting.root import MEASURE, Layout
from rudsql.counting.table import Table
from rudsql.engines.dialect import aliased, all_of, left_join, numbered, qualified
from rudsql.engines.embedded import Embedded
from rudsql.model.bits import members
from rudsql.model.columns import Kind, Sql
from rudsql.model.lattice import RollupLattice
from rudsql.model.levels import Level
from rudsql.model.rollups import Rollup, rolls_up

_JOINS_TOGETHER = 32
_FEW_VALUES = 1000  # ranking so few costs less than asking which levels to drop


@dataclasses.dataclass
class Mapping:
    """One attribute: its distinct values, and then the codes that they map to."""

    levels: dict[int, Level]  # by position in the lattice
    table: Sql = Sql()  # noqa: RUF009
    rows: int = 0
    fields: dict[int, int] = dataclasses.field(default_factory=dict)  # of the layout, by code
    null_codes: list[int] | None = None

    @property
    def keys(self) -> list[Level]:
        """The levels that all others are functions of, whatever the data."""
        levels = self.levels.values()
        return [
            level for level in levels if not any(rolls_up(other.rollup, level.rollup) for other in levels)
        ]

    @property
    def witnesses(self) -> list[Rollup]:
        return list(dict.fromkeys(level.null_witness for level in self.levels.values()))


class Encoder:
    def __init__(
        self, engine: Embedded, table: Table, lattice: RollupLattice, *, null_is_value: bool
    ) -> None:
        self.engine, self.dialect, self.table, self.lattice = engine, engine.dialect, table, lattice
        self.null_is_value = null_is_value
        self.layout = Layout.empty(len(lattice.levels))

    def encode(self, *, min_pairs: int = 0, keep: int = 0, measure: Sql | None = None) -> Encoded:
        """Encodes the source, less the levels outside `keep` that cannot reach `min_pairs` even alone."""
        mappings = [
            Mapping({position: self.lattice.levels[position] for position in members(bits)})
            for bits in self.lattice.attributes.values()
        ]
        self.engine.report("Mapping levels")
        self._replace(mappings, "values", [self._values(mapping) for mapping in mappings])
        if min_pairs:
            self._drop_weak_levels(
                [mapping for mapping in mappings if mapping.rows > _FEW_VALUES], min_pairs, keep
            )
        mappings = [mapping for mapping in mappings if mapping.levels]
        self._replace(mappings, "mapping", [self._ranks(mapping) for mapping in mappings])

        self.engine.report("Encoding rows")
        extents = self.engine.each(self._extent(mapping) for mapping in mappings)
        for mapping, (extent,) in zip(mappings, extents, strict=True):
            self._lay_out(mapping, *extent)
        select = self._encoded(
            [mapping for mapping in mappings if mapping.fields],
            aliased([measure], [MEASURE]) if measure else [],
        )
        return Encoded(
            self.engine, self.layout, *self.engine.create("encoded", select), measured=measure is not None
        )

    def _replace(self, mappings: Sequence[Mapping], purpose: str, selects: Sequence[Sql]) -> None:
        outdated = [mapping.table for mapping in mappings if mapping.rows > _FEW_VALUES]
        for mapping, created in zip(mappings, self.engine.create_each(purpose, selects), strict=True):
            mapping.table, mapping.rows = created
        self.engine.drop(*outdated)

    def _values(self, mapping: Mapping, finer: Sql | None = None) -> Sql:
        """A row for each value of the mapping's keys, from the source or from a finer table of values."""
        columns = list(dict.fromkeys(level.rollup.column for level in mapping.levels.values()))
        examples = [
            self.dialect.sql("ANY_VALUE($column)", column=self.table.raw(column)) for column in columns
        ]
        return self.dialect.sql(
            "values.sql",
            examples=aliased(examples, [self.dialect.identifier(column.name) for column in columns]),
            weight=Sql("SUM(src.rudsql_weight)" if finer else "COUNT(*)"),
            source=self.table.source(mapping.keys, finer),
            keys=[self.table.value(key) for key in mapping.keys],
        )

    def _drop_weak_levels(self, mappings: Sequence[Mapping], min_pairs: int, keep: int) -> None:
        """Tests the finest levels first, so that coarser ones are worked out on fewer values."""
        while mappings:
            tested = [
                (mapping, position)
                for mapping in mappings
                for position in mapping.levels
                if not keep >> position & 1 and not self.lattice.below[position] & self.layout.usable
            ]
            statements = (self._pairs(mapping, position) for mapping, position in tested)
            changed = {}
            for (mapping, position), [(pairs,)] in zip(
                tested, list(self.engine.each(statements)), strict=True
            ):
                if pairs < min_pairs:
                    del mapping.levels[position]
                    self.layout.usable ^= 1 << position
                    changed[id(mapping)] = mapping
            mappings = [mapping for mapping in changed.values() if mapping.levels]
            self._replace(mappings, "values", [self._values(mapping, mapping.table) for mapping in mappings])
            mappings = [mapping for mapping in mappings if mapping.rows > _FEW_VALUES]

    def _pairs(self, mapping: Mapping, position: int) -> Sql:
        level = mapping.levels[position]
        weights = mapping.table
        if mapping.keys != [level]:
            levels = [level, *(mapping.levels[parent] for parent in members(self.lattice.above[position]))]
            weights = self.dialect.sql(
                "(SELECT SUM(src.rudsql_weight) AS rudsql_weight FROM $source GROUP BY $values)",
                source=self.table.source(levels, mapping.table),
                values=[self.table.value(each) for each in levels],
            )
        return self.dialect.sql("level_pairs.sql", weights=weights)

    def _ranks(self, mapping: Mapping) -> Sql:
        names = dict(zip(mapping.levels, numbered("level", len(mapping.levels)), strict=True))
        by_level = {level: names[position] for position, level in mapping.levels.items()}
        codes = []
        for position, name in names.items():
            parents = [names[parent] for parent in members(self.lattice.above[position])]
            shape = "DENSE_RANK() OVER (PARTITION BY $parents ORDER BY $level) - 1"
            codes.append(self.dialect.sql(shape, parents=[*parents, Sql(f"{name} IS NULL")], level=name))
        for witness in mapping.witnesses:
            name = next(name for level, name in by_level.items() if level.null_witness == witness)
            codes.append(self.dialect.sql("CAST($level IS NULL AS BIGINT)", level=name))
        return self.dialect.sql(
            "mapping.sql",
            keys=aliased([by_level[key] for key in mapping.keys], numbered("key", len(mapping.keys))),
            codes=aliased(codes, numbered("code", len(codes))),
            levels=self.table.select(list(mapping.levels.values()), rows=mapping.table),
        )

    def _extent(self, mapping: Mapping) -> Sql:
        codes = numbered("code", len(mapping.levels) + len(mapping.witnesses))
        has_null = Sql(" OR ".join(f"{key} IS NULL" for key in numbered("key", len(mapping.keys))))
        return self.dialect.sql(
            "mapping_extent.sql",
            largest=[Sql(f"MAX({code})") for code in codes],
            codes=codes,
            has_null=has_null,
            mapping=mapping.table,
        )

    def _lay_out(self, mapping: Mapping, largest: Sequence[int | None], null_codes: list[int] | None) -> None:
        """Gives a field to each of the mapping's codes that varies."""
        mapping.null_codes, masks = null_codes, []
        for code, most in enumerate(largest):
            masks.append(self.layout.add_field(most or 0))
            if most:
                mapping.fields[code] = len(self.layout.fields) - 1
        flags = dict(zip(mapping.witnesses, masks[len(mapping.levels) :], strict=True))
        for (position, level), rank in zip(mapping.levels.items(), masks, strict=False):
            self.layout.masks[position] = rank | flags[level.null_witness]
            self.layout.null_flags[position] = 0 if self.null_is_value else flags[level.null_witness]

    def _encoded(self, mappings: Sequence[Mapping], carried: Sequence[Sql]) -> Sql:
        keys = [key for mapping in mappings for key in mapping.keys]
        if len(mappings) <= _JOINS_TOGETHER:
            return self._joined(
                mappings, self.table.source(keys), {key: self.table.value(key) for key in keys}, carried
            )
        # Planning is quadratic in the joins, so a wide table is encoded in parts.
        copy, _ = self.engine.create(
            "keys", self.dialect.sql("FROM $rows", rows=self.table.select(keys, carried))
        )
        names = dict(zip(keys, numbered("level", len(keys)), strict=True))
        size = _JOINS_TOGETHER // 2
        parts = self.engine.create_each(
            "part",
            (
                self._joined(
                    mappings[start : start + size], Sql(f"{copy} AS src"), names, [Sql("src.rowid AS number")]
                )
                for start in range(0, len(mappings), size)
            ),
        )
        first = self.dialect.sql(
            "(SELECT $items FROM $copy)",
            items=[Sql("rowid AS number"), *[MEASURE][: len(carried)]],
            copy=copy,
        )
        source = Sql(first + "".join(f"\n  JOIN {part} USING (number)" for part, _ in parts))
        return self.dialect.sql("encode.sql", codes=Sql("* EXCLUDE (number)"), source=source)

    def _joined(
        self, mappings: Sequence[Mapping], source: Sql, values: dict[Level, Sql], carried: Sequence[Sql]
    ) -> Sql:
        codes = []
        for number, mapping in enumerate(mappings):
            alias, keys, null_codes = (
                f"mapping{number}",
                numbered("key", len(mapping.keys)),
                mapping.null_codes,
            )
            # Null-safe joins are slow. A single key needs none: the rows that `=` misses are the NULLs.
            null_safe = (null_codes and len(keys) > 1) or mapping.keys[0].rollup.column.kind is Kind.NESTED
            matches = [
                self.dialect.sql(
                    "$x IS NOT DISTINCT FROM $y" if null_safe else "$x = $y", x=values[level], y=key
                )
                for level, key in zip(mapping.keys, qualified(alias, keys), strict=True)
            ]
            narrow = []
            for code, field in mapping.fields.items():
                narrow.append(Sql(f"code{code}::{_narrowest_type(self.layout.sizes[field])} AS code{code}"))
                value = f"{alias}.code{code}"
                codes.append(
                    Sql(
                        f"{f'COALESCE({value}, {null_codes[code]})' if null_codes else value} AS field{field}"
                    )
                )
            table = self.dialect.sql(
                "(SELECT $items FROM $mapping)", items=[*keys, *narrow], mapping=mapping.table
            )
            source = left_join(source, table, alias, all_of(matches))
        return self.dialect.sql("encode.sql", codes=[*codes, *carried] or Sql("0 AS nothing"), source=source)


def _narrowest_type(size: int) -> str:
    return next(
        name
        for name, bits in (("UTINYINT", 8), ("USMALLINT", 16), ("UINTEGER", 32), ("BIGINT", 63))
        if size <= 1 << bits
    )
