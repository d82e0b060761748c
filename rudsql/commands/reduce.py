"""`reduce`: how far a table can be rolled up, and what that hides (RUD paper, 2.1)."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from math import nan
from typing import Unpack

from rudsql.commands.schema import Schema, read_hierarchies
from rudsql.commands.session import command, open_table
from rudsql.cuboids.rules import RuleCounts
from rudsql.cuboids.spreads import moments
from rudsql.errors import LimitReached, RudsqlError
from rudsql.model.lattice import RollupLattice
from rudsql.model.levels import Level, finest
from rudsql.model.measures import Share, parse_share
from rudsql.model.notation import parse_list
from rudsql.model.options import FilePath, Hierarchies, Keywords, Names, Options
from rudsql.queries.aggregate import AggregateTable, check_summary, number, numeric_column
from rudsql.queries.summaries import Summary
from rudsql.results.reductions import LIMITS, Hidden, ReduceResult, Reduction
from rudsql.rows.writer import Rows
from rudsql.search.pareto import ParetoSearch, Point, Target, front
from rudsql.search.state import MAX_CANDIDATES

Limits = Share | Sequence[str] | Mapping[str, Share]  # a bare one, texts like `temp=2`, or one by target


@command
def reduce(
    source: object,
    *,
    target: Names,
    require: Names | None = None,
    measure: str | Sequence[str] | None = None,
    hierarchies: Hierarchies | None = None,
    flat: bool = False,
    columns: Names | None = None,
    exclude: Names | None = None,
    max_rmse: Limits | None = None,
    min_confidence: Limits | None = None,
    max_rows: int | None = None,
    materialize: FilePath | None = None,
    max_attributes: int | None = None,
    exhaustive: bool = False,
    max_candidates: int = MAX_CANDIDATES,
    **keywords: Unpack[Keywords],
) -> ReduceResult:
    """Finds the roll-ups that hide least of each `target` for the rows that they keep.

    `max_rmse`, `min_confidence` or `max_rows` picks one, which `materialize` writes to a file.
    Each keeps or refines the levels of `require`, and its table has a column for each `measure`.
    """
    chooses = any(limit not in (None, [], (), {}) for limit in (max_rmse, min_confidence, max_rows))
    if materialize and not chooses:
        raise RudsqlError(f"--materialize needs a choice: give {LIMITS}.")
    options = Options.of(keywords)

    with open_table(source, options, read_hierarchies(hierarchies), keeps_text=bool(materialize)) as schema:
        table, printed = schema.table, schema.printed()
        rhs = _targets(schema, target)
        numeric = {level: column for level in rhs if (column := numeric_column(level))}
        most_rmse = _rmse_limits(schema, rhs, max_rmse)
        least_confidence = {
            level: parse_share(share, "--min-confidence")
            for level, share in _by_target(schema, rhs, min_confidence, "--min-confidence", rhs).items()
        }
        required, summaries = _required(schema, require, rhs, exclude), _summaries(schema, measure)
        summed = [] if columns else [column for each in summaries for column in each.columns.values()]
        if summaries and not chooses and all(schema.overlaps(each.name, rhs) for each in summed):
            raise RudsqlError(f"--measure does nothing without a choice: give {LIMITS}.")
        left = schema.left_levels(columns, exclude, flat=flat, apart_from=rhs)
        left = [level for level in left if level.rollup.column not in summed]
        left = list(dict.fromkeys([*left, *required]))
        lattice = RollupLattice([*left, *rhs])
        allowed, kept = lattice.genscheme(left), lattice.genscheme(required)
        if max_attributes is not None and (needed := lattice.attribute_count(kept)) > max_attributes:
            raise RudsqlError(f"--require alone needs --max-attributes {needed}, not {max_attributes}.")

        numbers = [number(table, column) for column in numeric.values()]
        carried = [each for place, own in enumerate(numbers) for each in moments(own.centred, place)]
        most = min(max_candidates, lattice.size(allowed & ~kept, max_attributes))
        counts = RuleCounts.of(table, lattice, most * len(rhs), null_is_value=True, aggregates=carried)
        places = {level: place for place, level in enumerate(numeric)}
        targets = {
            each: Target(
                lattice.genscheme([each]), places.get(each), most_rmse.get(each), least_confidence.get(each)
            )
            for each in rhs
        }
        search = ParetoSearch(
            counts, [*targets.values()], allowed, kept, max_rows, max_attributes, max_candidates
        )
        if counts.rows:
            search.run(exhaustive=exhaustive)
        choice = search.choose(points := search.measured())

        def reduction(point: Point) -> Reduction:
            lhs, sql = lattice.levels_of(point.lhs), None
            if point is choice:
                sql = str(printed.dialect.finished(AggregateTable(printed, lhs, rhs, summaries).select()))
            hidden = tuple(
                Hidden(
                    level.label, point.measures[side].confidence, point.rmse.get(side), point.spread.get(side)
                )
                for level, (side, *_) in targets.items()
            )
            return Reduction.of(lhs, rhs, point.measures[search.rhs], hidden, point.loss, sql)

        def setting(limits: Mapping[Level, float | Fraction]) -> float | dict[str, float] | None:
            by_label = {level.label: float(limit) for level, limit in limits.items()}
            return by_label.get(rhs[0].label) if len(rhs) == 1 else by_label or None

        result = ReduceResult(
            rows=counts.rows,
            settings={
                "target": ", ".join(level.label for level in rhs),
                "targets": [level.label for level in rhs],
                "require": [level.label for level in required],
                "measures": [each.text for each in summaries],
                "levels": [level.label for level in left],
                "search": "guided" if search.is_guided else "exhaustive",
                "max_rmse": setting(most_rmse),
                "min_confidence": setting(least_confidence),
                "max_rows": max_rows,
                "max_attributes": max_attributes,
                "time_zone": table.time_zone,
                "where": options.where,
            },
            front=list(map(reduction, front(points))),
            choice=reduction(choice) if choice else None,
            tried=[(point.groups, point.loss) for point in search.points.values()],
            numbers={level.label: column.name for level, column in numeric.items()},
            not_finite=sum(each.not_finite for each in numbers),
            noise=[name for name, bits in lattice.attributes.items() if bits & search.noise],
            stopped=search.stopped,
            columns=table.columns,
            stats=table.engine.stats(search.tried),
        )
        if materialize:
            if not choice:
                error = LimitReached if search.stopped else RudsqlError
                raise error(
                    f"{search.stopped or result.why_no_choice()}\nNothing was written to {materialize}."
                )
            aggregate = AggregateTable(table, lattice.levels_of(choice.lhs), rhs, summaries)
            Rows(table.engine, aggregate.with_twins()).write(materialize)
        return result


def _targets(schema: Schema, names: Names) -> list[Level]:
    if not (levels := schema.levels(names)):
        raise RudsqlError("--target takes a column or level, such as temp or temp:10.")
    kept = [numeric_column(level) or level for level in levels]
    for level, each in zip(levels, kept, strict=True):
        if kept.count(each) > 1:
            raise RudsqlError(f"--target names {level.attribute} twice. Keep one.")
    return levels


def _by_target(
    schema: Schema, targets: list[Level], given: Limits | None, option: str, of_bare: Sequence[Level]
) -> dict[Level, Share]:
    """The limit of each target that has one. A limit with no name is for those of `of_bare`."""
    pairs: list[tuple[str, Share]] = [] if given is None else [("", given)]  # type: ignore[list-item]
    if isinstance(given, Mapping):
        pairs = list(given.items())
    elif isinstance(given, Sequence):
        texts = [given] if isinstance(given, str) else map(str, given)
        items = [item for text in texts for item in (parse_list(text) if text.count("=") > 1 else [text])]
        pairs = [item.rpartition("=")[::2] for item in items]
    limits: dict[Level, Share] = {}
    for name, limit in pairs:
        named = of_bare
        if name:
            level = schema.level(name)
            of_column = [each for each in targets if not level.name and each.attribute == level.attribute]
            named = [level] if level in targets else of_column
        if not named:
            labels = ", ".join(each.label for each in targets)
            fault = f"names {name}, which is no target" if name else "must name its target, as in COLUMN=X"
            raise RudsqlError(f"{option} {fault}. The targets are: {labels}.")
        for each in named:
            if each in limits:
                raise RudsqlError(f"{option} is given more than once for {each.label}.")
            limits[each] = limit
    return limits


def _rmse_limits(schema: Schema, targets: list[Level], given: Limits | None) -> dict[Level, float]:
    numeric, limits = list(filter(numeric_column, targets)) or targets[:1], {}
    for level, limit in _by_target(
        schema, targets, given, "--max-rmse", numeric if len(numeric) == 1 else []
    ).items():
        if not numeric_column(level):
            raise RudsqlError(
                f"--max-rmse needs a numeric target, which {level.label} is not. Use --min-confidence."
            )
        try:
            limits[level] = float(limit)
        except (TypeError, ValueError):
            limits[level] = nan
        if not limits[level] >= 0:
            raise RudsqlError(f"--max-rmse must be 0 or more, not {limit}.")
    return limits


def _required(
    schema: Schema, names: Names | None, targets: list[Level], exclude: Names | None
) -> list[Level]:
    levels, excluded = schema.levels(names), schema.levels(exclude)
    for level in levels:
        if schema.overlaps(level.attribute, targets):
            raise RudsqlError(f"--require {level.label} belongs to a target, which no roll-up groups by.")
        if any(each == level or (each.attribute, each.name) == (level.attribute, None) for each in excluded):
            raise RudsqlError(f"{level.label} is both required and excluded.")
    return finest(levels)


def _summaries(schema: Schema, texts: str | Sequence[str] | None) -> list[Summary]:
    summaries = [
        Summary.parse(text, schema.table) for text in ([texts] if isinstance(texts, str) else texts or ())
    ]
    aliases = [each.alias.casefold() for each in summaries if each.alias]
    for each in summaries:
        if each.alias and aliases.count(each.alias.casefold()) > 1:
            raise RudsqlError(f"Two measures are called {each.alias}. Rename one.")
        check_summary(schema.table, each)
    return summaries
