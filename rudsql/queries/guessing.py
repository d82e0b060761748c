"""Guesses a column from a chain of rules, and counts how often the guesses are right."""

from collections.abc import Sequence

from rudsql.engines.dialect import aliased, all_of, left_join, numbered, qualified, subquery
from rudsql.model.columns import Column, Kind, Relation, Sql, twin
from rudsql.model.levels import Level, with_nesting, write_rule
from rudsql.model.measures import Score
from rudsql.model.notation import unused_name
from rudsql.queries.naming import WHOLE, distinct_names, in_lines
from rudsql.queries.table import Table

Side = Sequence[Level]
_ANSWER, _STEP, _POSITION = map(Sql, ("answer", "step", "scan_order"))
_CLASS_ROWS, _AGREEING_ROWS = Sql("n_g"), Sql("n_gh")


def hold_out(table: Table, levels: Sequence[Level]) -> tuple[Table, Table]:
    """About four fifths of the rows and the other fifth, with the columns that `levels` read."""
    dialect = table.dialect
    read = {level.rollup.column for level in with_nesting(levels)}
    columns = {name: column for name, column in table.columns.items() if column in read}
    seed, fold = map(dialect.identifier, distinct_names(["seed", "fold"], taken=columns))
    select = dialect.sql(
        "queries/folds.sql",
        columns=aliased(
            (table.raw(column, "numbered") for column in columns.values()), map(dialect.identifier, columns)
        ),
        raw=aliased(map(table.raw, columns.values()), map(dialect.identifier, columns)),
        order=_sorted_by(table, list(columns.values())),
        source=table.source(),
        seed=seed,
        fold=fold,
    )
    folded = table.over(Relation(table.engine.keep("folds", select).sql, subquery(select), columns))
    return folded.where(Sql(f"{fold} <> 0")), folded.where(Sql(f"{fold} = 0"))


class Guesser:
    """Guesses the commonest target in a row's class, under the first rule where `known` has that class."""

    def __init__(self, known: Table, chain: Sequence[Side], target: Level) -> None:
        self._known, self._dialect, self._chain, self._target = known, known.dialect, chain, target

    def scores(self, table: Table) -> list[Score]:
        """For each rule of the chain, the rows of `table` that it guesses."""
        truth = Sql("truth")
        statement = self._dialect.sql(
            "queries/scores.sql",
            guesses=self._guesses(table, {truth: table.value(self._target)}),
            is_right=self._dialect.spell("same", x=_ANSWER, y=truth),
        )
        by_step = {step: Score(int(rows), int(right)) for step, rows, right in table.engine.rows(statement)}
        return [by_step.get(step, Score()) for step in range(len(self._chain))]

    def filled(self, table: Table) -> Sql:
        """All rows with the gaps filled, then three columns that say where each guess came from."""
        dialect, columns, target = self._dialect, table.columns, self._target.rollup.column
        name, given = target.name, table.carried()
        carried = dict(zip(numbered("column", len(given)), given.values(), strict=True))
        values = dict(zip(given, qualified("guesses", carried), strict=True))
        guess, step, *sizes = qualified("guesses", [_ANSWER, _STEP, _CLASS_ROWS, _AGREEING_ROWS])
        texts = [dialect.literal(write_rule(lhs, [self._target])) for lhs in self._chain]
        rule = _first_of([Sql(f"{step} = {number}") for number in range(len(texts))], texts)
        shape = "CASE WHEN $given IS NULL THEN $value END"
        origins = [dialect.sql(shape, given=values[name], value=value) for value in (rule, *sizes)]
        added = distinct_names([f"{name}_rule", f"{name}_class_rows", f"{name}_agreeing_rows"], taken=columns)
        guess = table.restored(self._target, guess)
        if target.has_twin:
            values[twin(name)] = _first_of(
                [Sql(f"{values[name]} IS NULL"), Sql("TRUE")],
                [table.as_written(target, guess), values[twin(name)]],
            )
        values[name] = dialect.sql("COALESCE($given, $guess)", given=values[name], guess=guess)
        in_order, position = _in_order(table)
        return dialect.sql(
            "SELECT $shown FROM $guesses AS guesses ORDER BY $position",
            shown=aliased([*values.values(), *origins], map(dialect.identifier, [*values, *added])),
            guesses=self._guesses(in_order, carried | {_POSITION: position}),
            position=qualified("guesses", [_POSITION]),
        )

    def _guesses(self, table: Table, carried: dict[Sql, Sql]) -> Sql:
        """A subquery of the `carried` values of each row, with its guess and the step that gave it."""
        levels = with_nesting(level for lhs in self._chain for level in lhs)
        ours = dict(zip(levels, qualified("asked", numbered("level", len(levels))), strict=True))
        asked = table.select(levels, aliased([Sql("0"), *carried.values()], [WHOLE, *carried]))
        source, fetched = Sql(f"{asked} AS asked"), [_ANSWER, _CLASS_ROWS, _AGREEING_ROWS]
        rules = numbered("rule", len(self._chain))
        for alias, lhs in zip(rules, self._chain, strict=True):
            classes = _Classes(self._known, lhs, self._target)
            keys = [ours[level] for level in classes.levels] or qualified("asked", [WHOLE])
            same = (
                Sql(f"{x} = {y}") if key in classes.own_keys else self._dialect.spell("same", x=x, y=y)
                for key, x, y in zip(classes.keys, keys, qualified(alias, classes.keys), strict=True)
            )
            source = left_join(
                source, subquery(classes.commonest([*classes.keys, *fetched])), alias, all_of(same)
            )
        matched = [Sql(f"{alias}.{_CLASS_ROWS} IS NOT NULL") for alias in rules]
        values = [
            *qualified("asked", carried),
            *(_first_of(matched, [Sql(f"{alias}.{name}") for alias in rules]) for name in fetched),
            _first_of(matched, [Sql(number) for number in range(len(rules))]),
        ]
        items = aliased(values, [*carried, *fetched, _STEP])
        return self._dialect.sql("(SELECT $items FROM $source)", items=items, source=source)


class _Classes:
    """`rows` has the left side as `keys`, and the target as `_ANSWER`."""

    def __init__(self, table: Table, lhs: Sequence[Level], target: Level) -> None:
        self.dialect, self.levels = table.dialect, with_nesting(lhs)
        self.keys = numbered("level", len(self.levels)) or [WHOLE]
        # A NULL in one of these puts a row in no class. In a nested level's parent, it is a value.
        self.own_keys = self.keys[: len(lhs) or 1]
        values = [table.value(level) for level in self.levels] or [Sql("0")]
        self.rows = self.dialect.sql(
            "(\n  SELECT\n    $items\n  FROM $source\n)",
            items=in_lines(aliased([*values, table.value(target)], [*self.keys, _ANSWER]), depth=2),
            source=table.source([*self.levels, target]),
        )

    def commonest(self, shown: Sequence[Sql]) -> Sql:
        """`shown` may read the keys, `answer`, `n_gh` and `n_g` of the table `ranked`."""
        group = self.dialect.window_keys(self.keys)
        return self.dialect.sql(
            "queries/commonest.sql", rows=self.rows, left=self.keys, group=group, shown=in_lines(shown)
        )


def _first_of(conditions: Sequence[Sql], values: Sequence[Sql]) -> Sql:
    branches = (f"WHEN {condition} THEN {value}" for condition, value in zip(conditions, values, strict=True))
    return Sql(f"CASE {' '.join(branches)} END")


def _sorted_by(table: Table, columns: Sequence[Column]) -> list[Sql]:
    return [Sql(f"{table.column(column)} NULLS LAST") for column in columns]


def _in_order(table: Table) -> tuple[Table, Sql]:
    """The table with its rows numbered before a join can shuffle them, and that number.

    Files and frames keep their order. A warehouse's rows have none, so they are sorted.
    """
    dialect = table.dialect
    if table.engine.capabilities.has_row_order:
        number = Sql("ROW_NUMBER() OVER ()")
    else:
        sortable = [column for column in table.columns.values() if column.kind is not Kind.NESTED]
        number = dialect.sql("ROW_NUMBER() OVER (ORDER BY $order)", order=_sorted_by(table, sortable))
    added = Column(unused_name("position", table.columns), Kind.INTEGER, "BIGINT")
    shape = "(SELECT *, $number AS $name FROM $source)"
    rows = dialect.sql(shape, number=number, name=dialect.identifier(added.name), source=table.source())
    return table.over(Relation(rows, rows, table.columns)), table.raw(added)
