"""Pairs the cells of some cuboids with what is wanted of each."""

from collections.abc import Mapping, Sequence

from rudsql.cuboids.layout import Words
from rudsql.engines.dialect import Dialect, Hole, all_of, qualified
from rudsql.model.columns import Sql


class Steps:
    """A small table to join `cells` to: a row for each child, with its parent node and some masks.

    One step needs no table, if the cells are those of its parent `alone`. Its masks are then constants.
    """

    def __init__(
        self, dialect: Dialect, words: Words, cells: Sql, parents: Mapping[int, int], *, alone: bool = False
    ) -> None:
        self.dialect, self.words, self._cells = dialect, words, cells
        self._keys, self._is_constant = qualified("cells", words.names), alone and len(parents) == 1
        self._columns = {Sql("child"): list(parents), Sql("parent"): list(parents.values())}

    def masked(
        self, name: str, masks: Sequence[int], words: Words | None = None, values: Sequence[Sql] = ()
    ) -> list[Sql]:
        """Each word of a cell's key, or else `values` in other `words`, less what its step's mask lacks."""
        words = words or self.words
        columns = zip(*words.split_each(masks), strict=True)
        return [
            self._mask(value, Sql(f"{name}{word}"), column)
            for word, (value, column) in enumerate(zip(values or self._keys, columns, strict=True))
        ]

    def has_none(self, name: str, flags: Sequence[int]) -> Sql:
        """Whether a cell has none of its step's flags."""
        columns = zip(*self.words.split_each(flags), strict=True) if any(flags) else ()
        return all_of(
            Sql(f"({self._mask(self._keys[word], Sql(f'{name}{word}'), column)}) = 0")
            for word, column in enumerate(columns)
            if any(column)
        )

    def sql(self, shape: str, /, **holes: Hole) -> Sql:
        """Fills a shape that reads each `$child` with its cells `FROM $paired`. Ask for all masks first."""
        if self._is_constant:
            child, paired = Sql(self._columns[Sql("child")][0]), Sql(f"{self._cells} AS cells")
        else:
            steps = self.dialect.integers(
                list(self._columns), list(zip(*self._columns.values(), strict=True))
            )
            child = Sql("steps.child")
            paired = Sql(f"{self._cells} AS cells\nJOIN {steps} AS steps ON cells.node = steps.parent")
        return self.dialect.sql(shape, child=child, paired=paired, **holes)

    def _mask(self, value: Sql, name: Sql, masks: Sequence[int]) -> Sql:
        self._columns[name] = list(masks)
        return self.dialect.spell(
            "masked", x=value, mask=masks[0] if self._is_constant else Sql(f"steps.{name}")
        )
