"""The statement that makes an attribute's mapping table.

A level's code is its rank among the values that share its parents. So the fields of a
genscheme's levels, taken together, number its classes in few bits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rudsql.cuboids.aggregates import ONE
from rudsql.cuboids.codebook import Codebook
from rudsql.engines.base import Row
from rudsql.engines.dialect import aliased, all_of, left_join, numbered, subquery
from rudsql.model.columns import Sql
from rudsql.model.kinds import Near
from rudsql.model.levels import Level
from rudsql.model.rollups import Rollup, rolls_up
from rudsql.queries.windows import swept, upper_edge


def _deciding(levels: Sequence[Level]) -> list[Level]:
    """The levels that all others are functions of, whatever the data."""
    return [level for level in levels if not any(rolls_up(other.rollup, level.rollup) for other in levels)]


@dataclass(eq=False)
class Attribute:
    """An attribute on its way to a mapping table."""

    levels: dict[int, Level]  # by position in the lattice
    extra_keys: tuple[Level, ...] = ()
    values: Sql = field(default_factory=Sql)  # a row for each value of the keys
    size: int | None = None  # of `values`, where it is known
    first: Sql | None = None  # some of `values`, if they were kept but the rest are too many
    coarse: Sequence[int] = ()  # among its levels, the places of those that are ranked apart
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


def ranks(codebook: Codebook, attribute: Attribute, rows: Sql, *, with_sizes: bool) -> Sql:
    """`rows` has each value's levels and weight. `with_sizes` adds the rows in its class at each level."""
    dialect, levels = codebook.dialect, attribute.all_levels
    names = dict(zip(levels, numbered("level", len(levels)), strict=True))
    flags = {level: dialect.sql("CASE WHEN $x IS NULL THEN 1 ELSE 0 END", x=names[level]) for level in levels}
    codes, sizes = [], []
    for level in attribute.levels.values():
        parents = _deciding([each for each in attribute.levels.values() if level.rolls_up_to(each)])
        siblings = [*(codebook.matched(parent, names[parent]) for parent in parents), flags[level]]
        codes.append(dialect.sql("codebook/code.sql", siblings=siblings, level=names[level]))
        if with_sizes:
            own = codebook.matched(level, names[level])
            sizes.append(dialect.spell("class_size", siblings=siblings, level=own))
    for witness in attribute.witnesses:
        codes.append(next(flags[level] for level in levels if level.null_witness == witness))
    leveled = Sql(f"{rows} AS leveled")
    if attribute.coarse:
        ranked, same = _coarse_ranks(codebook, attribute, rows, codes)
        leveled = left_join(leveled, ranked, "coarse", same)
        codes = [Sql(f"rank{at}") if at in attribute.coarse else code for at, code in enumerate(codes)]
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


def _coarse_ranks(
    codebook: Codebook, attribute: Attribute, rows: Sql, codes: Sequence[Sql]
) -> tuple[Sql, Sql]:
    """A table of the `codes` of the coarse levels, with the condition for its join."""
    dialect, coarse = codebook.dialect, attribute.coarse
    names, theirs = [Sql(f"level{at}") for at in coarse], numbered("value", len(coarse))
    ours = [codebook.matched(attribute.all_levels[at], name) for at, name in zip(coarse, names, strict=True)]
    shown = [*aliased(ours, theirs), *(Sql(f"{codes[at]} AS rank{at}") for at in coarse)]
    ranked = dialect.sql("codebook/coarse_codes.sql", shown=shown, coarse=names, levels=rows)
    same = all_of(dialect.spell("same", x=x, y=y) for x, y in zip(ours, theirs, strict=True))
    return subquery(ranked), same
