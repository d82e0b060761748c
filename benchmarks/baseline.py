"""What a careful user would write: all levels in one table, then one GROUP BY for each candidate."""

from collections.abc import Callable
from fractions import Fraction

import duckdb

from rudsql.commands.schema import read_hierarchies
from rudsql.commands.session import open_table
from rudsql.model.lattice import TOP, RollupLattice
from rudsql.model.levels import Level
from rudsql.model.options import Options

Answer = dict[frozenset[str], tuple[int, int]]  # each rule's left side, with its pairs and agreeing pairs


def answer_of(result: dict) -> Answer:
    return {frozenset(rule["lhs"]): (rule["pairs"], rule["agreeing_pairs"]) for rule in result["rules"]}


def one_group_by_each(
    source, hierarchies, target, min_support, min_confidence=0, max_attributes=None, columns=None
) -> Answer:
    """`columns` get their automatic levels."""
    with open_table(source, Options(), read_hierarchies(hierarchies)) as schema:
        right = schema.level(target)
        lattice = RollupLattice(
            schema.left_levels(columns, apart_from=[right], flat=not (hierarchies or columns))
        )
        leveled = schema.printed().select([*lattice.levels, right])
    names = {level: f"level{number}" for number, level in enumerate([*lattice.levels, right])}
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    connection.execute(f"CREATE TABLE leveled AS FROM {leveled} WHERE {names[right]} IS NOT NULL")

    def count(levels: list[Level]) -> tuple[int, int, int]:
        return connection.execute(
            pair_counts("leveled", [names[level] for level in levels], names[right])
        ).fetchall()[0]

    return papers_search(lattice, count, min_support, min_confidence, max_attributes)


def pair_counts(table: str, left: list[str], right: str) -> str:
    """Twice the pairs and the agreeing pairs, and then with NULL as a value, which is what may prune."""
    keys = "".join(f"{name}, " for name in left)
    covered = " AND ".join([*(f"{name} IS NOT NULL" for name in left), "TRUE"])
    return f"""
        SELECT COALESCE(SUM(n * (n - 1)) FILTER (WHERE {covered}), 0),
               COALESCE(SUM(agreeing) FILTER (WHERE {covered}), 0),
               SUM(n * (n - 1))
        FROM (
          SELECT {keys}CAST(SUM(cell) AS BIGINT) AS n, SUM(cell * (cell - 1)) AS agreeing
          FROM (SELECT {keys}COUNT(*) AS cell FROM {table} GROUP BY {keys}{right}) AS cells
          GROUP BY {keys.removesuffix(", ") or "()"}
        ) AS classes"""


def papers_search(
    lattice: RollupLattice, count: Callable, min_support, min_confidence=0, max_attributes=None
) -> Answer:
    """Figure 5 of the RUD paper, which prunes on support."""
    rules, stratum, least = {}, [TOP], None
    while stratum:
        supported = []
        for genscheme in stratum:
            levels = lattice.levels_of(genscheme)
            pairs, agreeing, bound = (int(doubled) // 2 for doubled in count(levels))
            least = pairs * Fraction(str(min_support)) if least is None else least
            if bound >= least:
                supported.append(genscheme)
            if pairs >= least and agreeing >= pairs * Fraction(str(min_confidence)):
                rules[frozenset(level.label for level in levels)] = (pairs, agreeing)
        stratum = list(lattice.next_stratum(supported, lattice.bottom, max_attributes))
    return rules
