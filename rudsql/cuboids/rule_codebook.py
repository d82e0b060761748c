"""The codebook of a roll-up lattice: a mapping table for each attribute (RUD paper, roll-up instances)."""

from collections.abc import Sequence
from dataclasses import replace

from rudsql.cuboids import costs
from rudsql.cuboids.aggregates import Aggregate
from rudsql.cuboids.codebook import Codebook, MappingTable
from rudsql.cuboids.layout import Neighbours
from rudsql.cuboids.ranks import Attribute, ranks
from rudsql.engines.dialect import numbered, subquery
from rudsql.model.bits import image, members, union
from rudsql.model.columns import Relation, Sql
from rudsql.model.lattice import Genscheme, RollupLattice
from rudsql.model.levels import Level, finest
from rudsql.model.notation import unused_name
from rudsql.model.rollups import Stored
from rudsql.queries.table import ALIAS, Table
from rudsql.queries.validation import validate_edges

_ESTIMATE = "APPROX_COUNT_DISTINCT($x)"


class RuleCodebook(Codebook):
    """A level outside `keep` gets no code if under `min_pairs` pairs of rows agree on it."""

    def __init__(
        self,
        table: Table,
        lattice: RollupLattice,
        aggregates: Sequence[Aggregate] = (),
        *,
        null_is_value: bool,
        min_pairs: int = 0,
        keep: Genscheme = 0,
    ) -> None:
        super().__init__(table, lattice.levels, aggregates)
        self.lattice, self._null_is_value = lattice, null_is_value
        self._min_pairs, self._keep = min_pairs, keep
        self._weight = Sql(unused_name("rudsql_weight", table.columns))  # of a value, beside its columns
        self._twice_pairs = Sql(unused_name("rudsql_pairs", table.columns))
        self.usable: Genscheme = lattice.bottom
        self.masks = [0] * len(lattice.levels)  # for each level: its field and its NULL flag
        self.null_flags = [0] * len(lattice.levels)  # for each level: the bit that leaves a row out
        # Where values cannot be kept, each further question about them is a scan.
        able = self.engine.capabilities
        self._few = costs.FEW_VALUES if able.scratch else max(costs.CHEAP_KEYS, able.small_scratch_rows)
        self._build()
        self.coded_levels = lattice.levels_of(self.usable)
        self._any_flag = union(self.null_flags)

    def side(self, genscheme: Genscheme) -> tuple[int, int]:
        """A genscheme's mask, and the NULL flags that leave a row out of it."""
        mask = image(genscheme, self.masks)
        return mask, image(self.lattice.finest(genscheme), self.null_flags) if mask & self._any_flag else 0

    def _build(self) -> None:
        attributes = [
            Attribute({position: self.lattice.levels[position] for position in members(bits)})
            for bits in self.lattice.attributes.values()
        ]
        self._key_on_columns(attributes)
        self._gather_values(attributes)
        large = self._with_many_values(attributes)
        values = {each.all_levels[0].attribute: self._as_table(each) for each in attributes}
        validate_edges(self.table, self.lattice.levels, null_is_value=self._null_is_value, values=values)
        self._thin_out(large)
        attributes = [each for each in attributes if each.levels]
        for attribute in attributes:
            attribute.coarse = self._coarse(attribute)
        kept = self.engine.keep_each("mapping", map(self._ranks, attributes))
        self._drop_values(attributes)
        tables = {attribute: table for attribute, (table, _) in zip(attributes, kept, strict=True)}
        if not self.engine.capabilities.scratch:
            few = filter(self._has_few, attributes)
            tables |= {each: self.engine.keep_small(self._ranks(each)).sql for each in few}
        self._measure({attribute: table for attribute, table in tables.items() if not attribute.extent})
        # The first attribute gets the highest bits, so keys sort as their values would.
        self.mappings = [self._laid_out(*each) for each in reversed(tables.items())][::-1]

    def _key_on_columns(self, attributes: Sequence[Attribute]) -> None:
        """Keys a mapping on its column, though the column's own value is not in use, if it has few values."""
        computed = [
            (attribute, column)
            for attribute in attributes
            if not attribute.near
            for column in {key.rollup.column for key in attribute.keys if not isinstance(key.rollup, Stored)}
        ]
        if computed and self.engine.capabilities.estimates_distinct:
            counts = [self.dialect.sql(_ESTIMATE, x=self.table.raw(column)) for _, column in computed]
            for (attribute, column), values in zip(computed, self.table.totals(counts), strict=True):
                attribute.extra_keys = (Level.own(column),) if values <= costs.CHEAP_KEYS else ()
                self._kinds[Level.own(column)] = column.kind

    def _gather_values(self, attributes: Sequence[Attribute]) -> None:
        """Gives each a row for each value of its keys: from the source or from its finer values."""
        table, selects = self.table, []
        for attribute in attributes:
            finer = attribute.values if self.engine.capabilities.scratch else None
            weight = f"{ALIAS}.{self._weight}" if finer else table.weight
            rows = Sql(f"SUM({weight})" if weight else "COUNT(*)")
            selects.append(table.values(attribute.keys, rows, self._weight, attribute.all_levels, finer))
        kept = self.engine.keep_each("values", selects)
        self._drop_values(attributes)
        for attribute, (values, size) in zip(attributes, kept, strict=True):
            attribute.values, attribute.size, attribute.first = values, size, None

    def _as_table(self, attribute: Attribute) -> Table:
        relation = Relation(attribute.values, attribute.values, self.table.columns)
        return replace(self.table, relation=relation, weight=Sql(f"{ALIAS}.{self._weight}"))

    def _drop_values(self, attributes: Sequence[Attribute]) -> None:
        self.engine.drop(*(each.values for each in attributes if (each.size or 0) > self._few))

    def _has_few(self, attribute: Attribute) -> bool:
        return attribute.size is not None and attribute.size <= self._few

    def _with_many_values(self, attributes: Sequence[Attribute]) -> list[Attribute]:
        """Where that takes a scan to tell, the same scan keeps or measures the values of one that has few."""
        shape, tables = "SELECT * FROM $values AS listed LIMIT $most", {}
        if self._min_pairs and self.engine.capabilities.small_scratch_rows:
            shape = "codebook/first_values.sql"
        holes = {
            "size": self._weight,
            "wide": self.dialect.spell("wide_count_type"),
            "twice_pairs": self._twice_pairs,
        }
        for attribute in (each for each in attributes if each.size is None):
            first, size = self.engine.keep_small(
                self.dialect.sql(shape, values=attribute.values, most=self._few + 1, **holes)
            )
            attribute.size = size or 0
            if size is None:
                tables[attribute] = subquery(self._ranks(attribute, first))
            elif size <= self._few:
                attribute.values = first
            else:
                attribute.first = first
        self._measure(tables)
        for attribute in tables:
            attribute.size = attribute.extent[0]
            attribute.extent = attribute.extent if self._has_few(attribute) else ()
        return [each for each in attributes if not self._has_few(each)]

    def _thin_out(self, attributes: Sequence[Attribute]) -> None:
        """Drops the weak levels of large attributes, finest first, so that the rest have fewer values."""
        while (attributes := self._with_many_values(attributes)) and self._min_pairs:
            tested = [
                (attribute, position)
                for attribute in attributes
                for position in attribute.levels
                if not self._keep >> position & 1 and not self.lattice.below[position] & self.usable
            ]
            found = list(self.engine.each(self._pairs(*each) for each in tested))
            thinned = []
            for (attribute, position), [(twice,)] in zip(tested, found, strict=True):
                if self._drops(position, twice):
                    level = attribute.levels.pop(position)
                    is_cheap = (attribute.size or 0) <= costs.CHEAP_KEYS and self.engine.capabilities.scratch
                    if is_cheap and level == Level.own(level.rollup.column) and attribute.levels:
                        attribute.extra_keys += (level,)
                    thinned.append(attribute)
            attributes = [each for each in dict.fromkeys(thinned) if each.levels]
            self._gather_values(attributes)

    def _drops(self, position: int, twice_pairs: int | None) -> bool:
        if is_weak := (twice_pairs or 0) < 2 * self._min_pairs and not self._keep >> position & 1:
            self.usable &= ~(1 << position)
        return is_weak

    def _pairs(self, attribute: Attribute, position: int) -> Sql:
        classes, size = attribute.values, self._weight
        if attribute.first and attribute.keys == [attribute.levels[position]]:
            return self.dialect.sql(
                "SELECT MAX($x) FROM $first AS listed", x=self._twice_pairs, first=attribute.first
            )
        if attribute.keys != [attribute.levels[position]]:
            levels = [
                attribute.levels[each] for each in members(self.lattice.above[position] | 1 << position)
            ]
            size = Sql("size")
            classes = self.dialect.sql(
                "(SELECT SUM($weight) AS size FROM $source GROUP BY $values)",
                weight=self._weight,
                source=self.table.source(levels, attribute.values),
                values=list(map(self.table.value, levels)),
            )
        return self.dialect.sql(
            "codebook/pairs.sql", classes=classes, size=size, wide=self.dialect.spell("wide_count_type")
        )

    def _ranks(self, attribute: Attribute, values: Sql | None = None) -> Sql:
        weight = Sql(f"{ALIAS}.{self._weight} AS weight")
        rows = self.table.select(attribute.all_levels, [weight], rows=values or attribute.values)
        return ranks(self, attribute, rows, with_sizes=self._has_sizes(attribute))

    def _has_sizes(self, attribute: Attribute) -> bool:
        """Whether its weak levels are told from its mapping table, and not by `_thin_out`."""
        return bool(self._min_pairs) and self._has_few(attribute)

    def _coarse(self, attribute: Attribute) -> list[int]:
        """Among its levels, the places of those that have far fewer values than it, as their parents do."""
        size, levels = attribute.size or 0, [*attribute.levels.values()]
        if size < costs.MANY_VALUES or len(levels) < 2 or not self.engine.capabilities.estimates_distinct:
            return []
        counts = [self.dialect.sql(_ESTIMATE, x=self.table.value(level)) for level in levels]
        estimates = zip(attribute.levels, self._as_table(attribute).totals(counts, levels), strict=True)
        fine = union(1 << position for position, values in estimates if values * costs.MIN_SHRINK > size)
        return [at for at, each in enumerate(attribute.levels) if not self.lattice.singles[each] & fine]

    def _measure(self, tables: dict[Attribute, Sql]) -> None:
        dialect, statements = self.dialect, []
        for attribute, table in tables.items():
            codes = numbered("code", attribute.codes)
            sizes = numbered("size", len(attribute.levels) if self._has_sizes(attribute) else 0)
            keys = [f"level{attribute.all_levels.index(key)} IS NULL" for key in attribute.keys]
            pairs, wide = "SUM(CAST(weight AS $wide) * ($size - 1))", dialect.spell("wide_count_type")
            figures = [
                *(Sql(f"MAX({code})") for code in codes),
                *(Sql(f"MAX(CASE WHEN {' OR '.join(keys)} THEN {code} END)") for code in codes),
                *(dialect.sql(pairs, wide=wide, size=size) for size in sizes),
            ]
            statements.append(dialect.sql("codebook/extent.sql", figures=figures, mapping=table))
        for attribute, [extent] in zip(tables, self.engine.each(statements), strict=True):
            attribute.extent = tuple(None if figure is None else int(figure) for figure in extent)

    def _laid_out(self, attribute: Attribute, table: Sql) -> MappingTable:
        """Gives a field to each code that varies and is in use."""
        codes = attribute.codes
        _, rows, *figures = attribute.extent
        largest, null_codes, pairs = figures[:codes], figures[codes : 2 * codes], figures[2 * codes :]
        self.rows = rows or 0
        mapping = MappingTable(attribute.all_levels, attribute.keys, table)
        if null_codes[0] is not None:
            mapping.null_codes = null_codes
        elif not any(key.nested for key in mapping.keys):
            mapping.keys = finest(mapping.keys)  # the others were found to be functions of these

        def field_for(code: int) -> int:
            if mask := self.layout.add_field(largest[code] or 0):
                mapping.fields[code] = len(self.layout.fields) - 1
            return mask

        kept = {
            position: field_for(code)
            for code, position in reversed(list(enumerate(attribute.levels)))
            if not (pairs and self._drops(position, pairs[code]))
        }
        used = {attribute.levels[position].null_witness for position in kept}
        flags = {
            witness: field_for(code)
            for code, witness in enumerate(attribute.witnesses, len(attribute.levels))
            if witness in used
        }
        for position, mask in kept.items():
            flag = flags[attribute.levels[position].null_witness]
            self.masks[position], self.null_flags[position] = mask | flag, 0 if self._null_is_value else flag
            if attribute.near:
                self.layout.neighbours.append(Neighbours(mask, below := field_for(codes - 1), flag))
                self.masks[position] |= below
        return mapping
