"""The codebook of a roll-up lattice: a mapping table for each attribute (RUD paper, roll-up instances).

A level's code is its rank among the values that share its parents. So the fields of a
genscheme's levels, taken together, number its classes in few bits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from rudsql.cuboids import costs
from rudsql.cuboids.aggregates import ONE, Aggregate
from rudsql.cuboids.codebook import Codebook, MappingTable
from rudsql.cuboids.layout import Neighbours
from rudsql.engines.base import Row
from rudsql.engines.dialect import aliased, all_of, left_join, numbered, subquery
from rudsql.model.bits import image, members, union
from rudsql.model.columns import Relation, Sql
from rudsql.model.kinds import Near
from rudsql.model.lattice import Genscheme, RollupLattice
from rudsql.model.levels import Level, finest
from rudsql.model.notation import unused_name
from rudsql.model.rollups import Rollup, Stored, rolls_up
from rudsql.queries.table import ALIAS, Table
from rudsql.queries.validation import validate_edges
from rudsql.queries.windows import swept, upper_edge

_ESTIMATE = "APPROX_COUNT_DISTINCT($x)"


def _deciding(levels: Sequence[Level]) -> list[Level]:
    """The levels that all others are functions of, whatever the data."""
    return [level for level in levels if not any(rolls_up(other.rollup, level.rollup) for other in levels)]


@dataclass(eq=False)
class _Attribute:
    """An attribute on its way to a mapping table."""

    levels: dict[int, Level]  # by position in the lattice
    extra_keys: tuple[Level, ...] = ()
    values: Sql = field(default_factory=Sql)  # a row for each value of the keys
    size: int | None = None  # of `values`, where it is known
    first: Sql | None = None  # some of `values`, if they were kept but the rest are too many
    extent: Row = ()

    @property
    def all_levels(self) -> list[Level]:
        return [*self.levels.values(), *self.extra_keys]

    @property
    def keys(self) -> list[Level]:
        return _deciding(self.all_levels)

    @property
    def witnesses(self) -> list[Rollup]:
        return list(dict.fromkeys(level.null_witness for level in self.levels.values()))

    @property
    def near(self) -> Near | None:
        """A target with a width is the only level of its attribute."""
        return next((level for level in self.levels.values() if isinstance(level, Near)), None)

    @property
    def codes(self) -> int:
        """One for each level, then the NULL flags, then the number of a value's smaller neighbours."""
        return len(self.levels) + len(self.witnesses) + bool(self.near)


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
        self.lattice, self._null_is_value, self._min_pairs, self._keep = (
            lattice,
            null_is_value,
            min_pairs,
            keep,
        )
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
            _Attribute({position: self.lattice.levels[position] for position in members(bits)})
            for bits in self.lattice.attributes.values()
        ]
        self._key_on_columns(attributes)
        self._gather_values(attributes)
        large = self._with_many_values(attributes)
        values = {each.all_levels[0].attribute: self._as_table(each) for each in attributes}
        validate_edges(self.table, self.lattice.levels, null_is_value=self._null_is_value, values=values)
        self._thin_out(large)
        attributes = [each for each in attributes if each.levels]
        kept = self.engine.keep_each("mapping", map(self._ranks, attributes))
        self._drop_values(attributes)
        tables = {attribute: table for attribute, (table, _) in zip(attributes, kept, strict=True)}
        if not self.engine.capabilities.scratch:
            few = filter(self._has_few, attributes)
            tables |= {each: self.engine.keep_small(self._ranks(each)).sql for each in few}
        self._measure({attribute: table for attribute, table in tables.items() if not attribute.extent})
        # The first attribute gets the highest bits, so keys sort as their values would.
        self.mappings = [self._laid_out(*each) for each in reversed(tables.items())][::-1]

    def _key_on_columns(self, attributes: Sequence[_Attribute]) -> None:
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

    def _gather_values(self, attributes: Sequence[_Attribute]) -> None:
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

    def _as_table(self, attribute: _Attribute) -> Table:
        relation = Relation(attribute.values, attribute.values, self.table.columns)
        return replace(self.table, relation=relation, weight=Sql(f"{ALIAS}.{self._weight}"))

    def _drop_values(self, attributes: Sequence[_Attribute]) -> None:
        self.engine.drop(*(each.values for each in attributes if (each.size or 0) > self._few))

    def _has_few(self, attribute: _Attribute) -> bool:
        return attribute.size is not None and attribute.size <= self._few

    def _with_many_values(self, attributes: Sequence[_Attribute]) -> list[_Attribute]:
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

    def _thin_out(self, attributes: Sequence[_Attribute]) -> None:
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

    def _pairs(self, attribute: _Attribute, position: int) -> Sql:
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

    def _ranks(self, attribute: _Attribute, values: Sql | None = None) -> Sql:
        dialect, levels = self.dialect, attribute.all_levels
        names = dict(zip(levels, numbered("level", len(levels)), strict=True))
        flags = {
            level: dialect.sql("CASE WHEN $x IS NULL THEN 1 ELSE 0 END", x=names[level]) for level in levels
        }
        codes, sizes = [], []
        for position, level in attribute.levels.items():
            parents = _deciding([attribute.levels[each] for each in members(self.lattice.above[position])])
            siblings = [*(self.matched(parent, names[parent]) for parent in parents), flags[level]]
            codes.append(dialect.sql("codebook/code.sql", siblings=siblings, level=names[level]))
            if self._min_pairs and self._has_few(attribute):
                own = self.matched(level, names[level])
                sizes.append(dialect.spell("class_size", siblings=siblings, level=own))
        for witness in attribute.witnesses:
            codes.append(next(flags[level] for level in levels if level.null_witness == witness))
        rows = self.table.select(
            levels, [Sql(f"{ALIAS}.{self._weight} AS weight")], rows=values or attribute.values
        )
        leveled, codes = self._with_coarse_apart(attribute, rows, codes)
        mapping = dialect.sql(
            "codebook/mapping.sql",
            codes=aliased(codes, numbered("code", len(codes))) + aliased(sizes, numbered("size", len(sizes))),
            leveled=leveled,
        )
        if not (near := attribute.near):
            return mapping
        edges = names[near], upper_edge(dialect, near, names[near])
        windows = swept(dialect, subquery(mapping), [flags[near]], *edges, n_window=ONE)
        return dialect.sql("codebook/neighbours.sql", windows=windows)

    def _with_coarse_apart(self, attribute: _Attribute, rows: Sql, codes: list[Sql]) -> tuple[Sql, list[Sql]]:
        """`rows` as `leveled`, joined to the ranks of its coarse levels, and the codes that read those."""
        leveled, dialect = Sql(f"{rows} AS leveled"), self.dialect
        if not (coarse := self._coarse(attribute)):
            return leveled, codes
        names = [Sql(f"level{at}") for at in coarse]
        ours = [self.matched(attribute.all_levels[at], name) for at, name in zip(coarse, names, strict=True)]
        theirs, ranks = numbered("value", len(coarse)), {at: Sql(f"rank{at}") for at in coarse}
        shown = aliased([*ours, *(codes[at] for at in coarse)], [*theirs, *ranks.values()])
        ranked = dialect.sql("codebook/coarse_codes.sql", shown=shown, coarse=names, levels=rows)
        same = all_of(dialect.spell("same", x=x, y=y) for x, y in zip(ours, theirs, strict=True))
        joined = left_join(leveled, subquery(ranked), "coarse", same)
        return joined, [ranks.get(at, code) for at, code in enumerate(codes)]

    def _coarse(self, attribute: _Attribute) -> list[int]:
        """Among its levels, the places of those that have far fewer values than it, as their parents do."""
        size, levels = attribute.size or 0, [*attribute.levels.values()]
        if size < costs.MANY_VALUES or len(levels) < 2 or not self.engine.capabilities.estimates_distinct:
            return []
        counts = [self.dialect.sql(_ESTIMATE, x=self.table.value(level)) for level in levels]
        estimates = zip(attribute.levels, self._as_table(attribute).totals(counts, levels), strict=True)
        fine = union(1 << position for position, values in estimates if values * costs.MIN_SHRINK > size)
        return [at for at, each in enumerate(attribute.levels) if not self.lattice.genscheme_at(each) & fine]

    def _measure(self, tables: dict[_Attribute, Sql]) -> None:
        dialect, statements = self.dialect, []
        for attribute, table in tables.items():
            codes = numbered("code", attribute.codes)
            sizes = numbered(
                "size", len(attribute.levels) if self._min_pairs and self._has_few(attribute) else 0
            )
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

    def _laid_out(self, attribute: _Attribute, table: Sql) -> MappingTable:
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
