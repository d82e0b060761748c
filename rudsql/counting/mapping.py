"""Stores roll-up instances as mapping tables: each value of an attribute, with its levels and their codes.

A level's code is its rank among the values that share its parents. So the fields of a
genscheme's levels, taken together, number its classes in few bits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rudsql.counting.root import Layout
from rudsql.counting.table import Table
from rudsql.engines.dialect import aliased, numbered
from rudsql.engines.embedded import Embedded
from rudsql.model.bits import members
from rudsql.model.columns import Sql
from rudsql.model.lattice import RollupLattice
from rudsql.model.levels import Level
from rudsql.model.rollups import Rollup, Stored, rolls_up

_FEW_VALUES = 1000  # ranking so few costs less than asking first which levels to drop
_CHEAP_KEYS = 20_000  # looking a value up among so many costs less than working out its levels
_WEIGHT = Sql("src.rudsql_weight")


@dataclass
class Mapping:
    """One attribute. Its table has level0, ..., key0, ..., and code0, ... for ranks and then flags."""

    levels: dict[int, Level]  # by position in the lattice
    extra_keys: tuple[Level, ...] = ()
    table: Sql = field(default_factory=Sql)
    rows: int = 0
    fields: dict[int, int] = field(default_factory=dict)  # of the layout, for the codes that have one
    null_codes: list[int] | None = None  # those of a NULL key, if there is one

    @property
    def keys(self) -> list[Level]:
        """The levels that all others are functions of, whatever the data."""
        levels = [*self.levels.values(), *self.extra_keys]
        return [
            level for level in levels if not any(rolls_up(other.rollup, level.rollup) for other in levels)
        ]

    @property
    def witnesses(self) -> list[Rollup]:
        return list(dict.fromkeys(level.null_witness for level in self.levels.values()))


@dataclass
class Mapper:
    """Builds the mapping tables and their `layout`. Levels outside `keep` need `min_pairs` to get a field."""

    engine: Embedded
    table: Table
    lattice: RollupLattice
    null_is_value: bool
    min_pairs: int = 0
    keep: int = 0
    rows: int = 0  # of the source, once it is built

    def __post_init__(self) -> None:
        self.dialect, self.layout = self.engine.dialect, Layout.empty(len(self.lattice.levels))

    def build(self) -> list[Mapping]:
        self.engine.report("Mapping levels")
        mappings = [
            Mapping({position: self.lattice.levels[position] for position in members(bits)})
            for bits in self.lattice.attributes.values()
        ]
        self._key_on_columns(mappings)
        self._replace(mappings, "values", [self._values(mapping) for mapping in mappings])
        if self.min_pairs:
            self._thin_out(mappings)
        mappings = [mapping for mapping in mappings if mapping.levels]
        self._replace(mappings, "mapping", [self._ranks(mapping) for mapping in mappings])
        for mapping, [(rows, *extent)] in zip(
            mappings, self.engine.each(map(self._extent, mappings)), strict=True
        ):
            self._lay_out(mapping, *extent)
            self.rows = rows or 0
        return mappings

    def _key_on_columns(self, mappings: Sequence[Mapping]) -> None:
        """Keys a mapping on its column, though the column's own value is not in use, if it has few values."""
        computed = [
            (mapping, column)
            for mapping in mappings
            for column in {key.rollup.column for key in mapping.keys if not isinstance(key.rollup, Stored)}
        ]
        if computed:
            counts = [
                self.dialect.sql("APPROX_COUNT_DISTINCT($x)", x=self.table.raw(column))
                for _, column in computed
            ]
            statement = self.dialect.sql(
                "SELECT $counts FROM $source", counts=counts, source=self.table.source()
            )
            for (mapping, column), values in zip(computed, self.engine.row(statement), strict=True):
                mapping.extra_keys = (Level.own(column),) if values <= _CHEAP_KEYS else ()

    def _replace(self, mappings: Sequence[Mapping], purpose: str, selects: Sequence[Sql]) -> None:
        outdated = [mapping.table for mapping in mappings if mapping.rows > _FEW_VALUES]
        for mapping, created in zip(mappings, self.engine.create_each(purpose, selects), strict=True):
            mapping.table, mapping.rows = created
        self.engine.drop(*outdated)

    def _values(self, mapping: Mapping, finer: Sql | None = None) -> Sql:
        """A row for each value of the mapping's keys, from the source or from a finer table of values."""
        keys = mapping.keys
        columns = list(dict.fromkeys(level.rollup.column for level in mapping.levels.values()))
        values = [self.table.value(key) for key in keys]
        examples = [x if x in values else Sql(f"ANY_VALUE({x})") for x in map(self.table.raw, columns)]
        return self.dialect.sql(
            "values.sql",
            examples=aliased(examples, [self.dialect.identifier(column.name) for column in columns]),
            weight=Sql(f"SUM({_WEIGHT})::BIGINT" if finer else "COUNT(*)"),
            source=self.table.source(keys, finer),
            keys=values,
        )

    def _thin_out(self, mappings: Sequence[Mapping]) -> None:
        """Drops the weak levels of large mappings, finest first, so that the rest have fewer values."""
        while mappings := [mapping for mapping in mappings if mapping.levels and mapping.rows > _FEW_VALUES]:
            tested = [
                (mapping, position)
                for mapping in mappings
                for position in mapping.levels
                if not self.keep >> position & 1 and not self.lattice.below[position] & self.layout.usable
            ]
            thinned = {}
            for (mapping, position), [(pairs,)] in zip(
                tested, list(self.engine.each(self._pairs(*each) for each in tested)), strict=True
            ):
                if self._drops(position, pairs):
                    del mapping.levels[position]
                    thinned[id(mapping)] = mapping
            mappings = [mapping for mapping in thinned.values() if mapping.levels]
            self._replace(mappings, "values", [self._values(mapping, mapping.table) for mapping in mappings])

    def _drops(self, position: int, pairs: int) -> bool:
        if is_weak := pairs < self.min_pairs and not self.keep >> position & 1:
            self.layout.usable &= ~(1 << position)
        return is_weak

    def _pairs(self, mapping: Mapping, position: int) -> Sql:
        weights = mapping.table
        if mapping.keys != (levels := [mapping.levels[position]]):
            levels += [mapping.levels[parent] for parent in members(self.lattice.above[position])]
            weights = self.dialect.sql(
                "(SELECT SUM($weight) AS rudsql_weight FROM $source GROUP BY $values)",
                weight=_WEIGHT,
                source=self.table.source(levels, mapping.table),
                values=[self.table.value(level) for level in levels],
            )
        return self.dialect.sql("level_pairs.sql", weights=weights)

    def _ranks(self, mapping: Mapping) -> Sql:
        levels = [*mapping.levels.values(), *mapping.extra_keys]
        names = dict(zip(levels, numbered("level", len(levels)), strict=True))
        codes, sizes = [], []
        for position, level in mapping.levels.items():
            parents = [names[mapping.levels[parent]] for parent in members(self.lattice.above[position])]
            siblings = self.dialect.sql(
                "PARTITION BY $parents ORDER BY $level",
                parents=[*parents, Sql(f"{names[level]} IS NULL")],
                level=names[level],
            )
            codes.append(Sql(f"DENSE_RANK() OVER ({siblings}) - 1"))
            sizes.append(
                Sql(
                    f"SUM(rudsql_weight) OVER ({siblings} RANGE CURRENT ROW)"
                    if self._is_tested(mapping)
                    else "NULL"
                )
            )
        for witness in mapping.witnesses:
            name = next(name for level, name in names.items() if level.null_witness == witness)
            codes.append(Sql(f"({name} IS NULL)::BIGINT"))
        return self.dialect.sql(
            "mapping.sql",
            keys=aliased([names[key] for key in mapping.keys], numbered("key", len(mapping.keys))),
            codes=aliased(codes, numbered("code", len(codes))),
            sizes=aliased(sizes, numbered("size", len(sizes))),
            levels=self.table.select(levels, [_WEIGHT], rows=mapping.table),
        )

    def _is_tested(self, mapping: Mapping) -> bool:
        """Whether its weak levels are found along with its ranks. A large mapping is rid of them already."""
        return self.min_pairs > 0 and mapping.rows <= _FEW_VALUES

    def _extent(self, mapping: Mapping) -> Sql:
        codes = numbered("code", len(mapping.levels) + len(mapping.witnesses))
        return self.dialect.sql(
            "mapping_extent.sql",
            largest=[Sql(f"MAX({code})") for code in codes],
            pairs=[
                Sql(f"SUM(rudsql_weight * ({size} - 1)) // 2")
                for size in numbered("size", len(mapping.levels))
            ],
            codes=codes,
            has_null=Sql(" OR ".join(f"{key} IS NULL" for key in numbered("key", len(mapping.keys)))),
            mapping=mapping.table,
        )

    def _lay_out(
        self,
        mapping: Mapping,
        largest: list[int | None],
        pairs: list[int | None],
        null_codes: list[int] | None,
    ) -> None:
        """Gives a field to each code that varies and is in use."""
        mapping.null_codes = null_codes

        def field_for(code: int) -> int:
            if mask := self.layout.add_field(largest[code] or 0):
                mapping.fields[code] = len(self.layout.fields) - 1
            return mask

        flags: dict[Rollup, int] = {}
        for code, ((position, level), level_pairs) in enumerate(
            zip(mapping.levels.items(), pairs, strict=True)
        ):
            if level_pairs is not None and self._drops(position, level_pairs):
                continue
            if (witness := level.null_witness) not in flags:
                flags[witness] = field_for(len(mapping.levels) + mapping.witnesses.index(witness))
            self.layout.masks[position] = field_for(code) | flags[witness]
            self.layout.null_flags[position] = 0 if self.null_is_value else flags[witness]
