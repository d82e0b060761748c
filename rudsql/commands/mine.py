"""`mine`: the roll-up dependencies that hold in a table."""

from fractions import Fraction
from typing import Unpack

from rudsql.commands.problem import Problem
from rudsql.commands.saving import meaning_of
from rudsql.commands.schema import read_hierarchies
from rudsql.commands.session import command, open_table
from rudsql.errors import RudsqlError
from rudsql.model.kinds import RuleKind, kind_of
from rudsql.model.levels import ROW, by_attribute, finest
from rudsql.model.measures import Share, parse_share
from rudsql.model.notation import flag, parse_list
from rudsql.model.options import Hierarchies, Keywords, Names, Nulls, Options, null_is_value, one_of
from rudsql.results.rules import MineResult, Miss
from rudsql.search.exact import ExactSearch
from rudsql.search.exploring import Exploration
from rudsql.search.state import MAX_CANDIDATES, Found
from rudsql.search.stratumwise import Keep, Rudmine, Thresholds

DEFAULT_TOP = 20
DEFAULT_MAX_ATTRIBUTES = 3


@command
def mine(
    source: object,
    *,
    target: Names | None = None,
    hierarchies: Hierarchies | None = None,
    flat: bool = False,
    columns: Names | None = None,
    exclude: Names | None = None,
    min_support: Share | None = None,
    min_confidence: Share | None = None,
    min_mu_plus: Share | None = None,
    max_attributes: int | None = None,
    keep: Keep | None = None,
    exact: bool = False,
    top: int | None = None,
    exhaustive: bool = False,
    nulls: Nulls | None = None,
    fragments: bool = False,
    max_candidates: int = MAX_CANDIDATES,
    **keywords: Unpack[Keywords],
) -> MineResult:
    """Finds which levels of the other columns determine `target`, or each column in turn.

    With `min_confidence` or `min_mu_plus`, the result is every rule that passes. With neither,
    it is the `top` best rules by mu+.
    `exact` lists every minimal rule that holds, or for the target `*`, every key.
    """
    if exact:
        if {min_support, min_confidence, min_mu_plus, keep} != {None}:
            raise RudsqlError("--exact sets the thresholds and --keep itself. Leave those out.")
        min_support, min_confidence, keep = 0, 1, "minimal"
    keep, nulls = keep or "all", nulls or ("equal" if exact else "distinct")
    typed = {"min_support": min_support, "min_confidence": min_confidence, "min_mu_plus": min_mu_plus}
    shares = {name: parse_share(value, flag(name)) for name, value in typed.items() if value is not None}
    explores = min_confidence is None and min_mu_plus is None
    is_exact = keep == "minimal" and shares.get("min_support") == 0 and shares.get("min_confidence") == 1
    one_of("keep", keep, Keep)
    if explores and keep != "all":
        raise RudsqlError(f"--keep {keep} needs a threshold: --min-confidence or --min-mu-plus.")
    defaults = {
        name
        for name, value in (("min_support", min_support), ("max_attributes", max_attributes))
        if value is None
    }
    if len(defaults) == 2:
        max_attributes = DEFAULT_MAX_ATTRIBUTES
    top = top or (DEFAULT_TOP if explores else None)
    options, nulls_equal, specs = Options.of(keywords), null_is_value(nulls), read_hierarchies(hierarchies)

    with open_table(source, options, specs) as schema:
        table = schema.table
        meaning = meaning_of(schema, nulls)
        wants_keys = ROW.label in parse_list(target or ()) and ROW.label not in table.columns
        if wants_keys and (not is_exact or len(parse_list(target or ())) > 1):
            raise RudsqlError("The target * asks for keys. Give it alone, with --exact.")
        rhs = [ROW] if wants_keys else schema.right_side(parse_list(target or (), table.columns))
        if kind_of(rhs) is RuleKind.WITHIN:
            if fragments:
                raise RudsqlError("--fragments does nothing with `within`, whose classes overlap.")
            is_exact = False  # difference sets would part rows that are close, so the walk finds these
        left = schema.left_levels(columns, exclude, flat=flat, apart_from=rhs, bins=not exact)
        targets = [rhs] if rhs else [finest(family) for family in by_attribute(left).values()]
        problem = Problem(schema, left, targets, shares.get("min_support"), null_is_value=nulls_equal)
        state = problem.search(max_candidates, max_attributes, fragments=fragments)
        goals = problem.goals(state)

        untried, equivalents, miss = list[str](), dict[int, int](), None
        if is_exact:
            found, search = sorted(ExactSearch(state, goals, max_attributes).run(), key=_order)[:top], "exact"
        elif explores:
            exploration = Exploration(state, goals, max_attributes, top or DEFAULT_TOP)
            found = exploration.run(exhaustive=exhaustive)
            miss = (best, "chance") if not found and (best := exploration.best_miss) else None
            untried, equivalents = exploration.untried, exploration.equivalents
            search = "guided" if exploration.is_guided else "exhaustive"
        else:
            zero = Fraction(0)
            thresholds = Thresholds(
                shares.get("min_confidence", zero), shares.get("min_mu_plus", zero), max_attributes, keep
            )
            rudmine = Rudmine(state, thresholds)
            rudmine.run(goals)
            found, miss, search = sorted(rudmine.passed, key=_order)[:top], rudmine.best_miss, "thresholds"

        rows = problem.rows_with_target[0] if rhs else problem.table_rows
        settings = {
            "target": [level.label for level in rhs] or None,
            "levels": [level.label for level in left],
            "search": search,
            "min_support": float(problem.min_support(rows)),
            **{
                name: float(shares[name]) if name in shares else None
                for name in ("min_confidence", "min_mu_plus")
            },
            "max_attributes": max_attributes,
            "keep": keep,
            "top": top,
            "exact": exact,
            "exhaustive": exhaustive,
            "flat": flat,
            "nulls": nulls,
            "time_zone": table.time_zone,
            "where": options.where,
            "fragments": fragments,
            "max_candidates": max_candidates,
            "timeout": options.timeout,
        }
        return MineResult(
            rows=rows,
            settings=settings,
            rules=[problem.rule(each) for each in found],
            best_miss=Miss(problem.rule(miss[0]), miss[1]) if miss and not found else None,
            alone=[problem.rule(each) for each in state.alone],
            left_out=problem.left_out(state, rows, equivalents),
            untried=list(dict.fromkeys(untried)),
            cut_by_defaults=sorted(state.cut_by & defaults),
            meaning=meaning,
            stopped=state.stopped,
            columns=table.columns,
            stats=table.engine.stats(state.counted),
        )


def _order(found: Found) -> tuple[int, float, int, int, int]:
    return found.rhs, -found.measures.mu_plus, -found.measures.pairs, found.lhs.bit_count(), found.lhs
