"""The solutions of a border search, in the user's own values."""

from fractions import Fraction
from functools import cache
from typing import Any

from msgspec import Struct

from rudsql.model.cells import Cells, CellSpace
from rudsql.model.constraints import Profile, Tallied, Term, Totals, as_float, in_order, value_of
from rudsql.results.values import level_value, plain


class Solution(Struct, frozen=True, gc=False):
    """A cell that passes. A level that is absent from `cell` is ALL; no `cell` at all is the empty tuple."""

    cell: dict[str, Any] | None
    count: int
    values: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        return {"cell": plain(self.cell), "count": self.count, "values": plain(self.values)}


class Listing:
    """Turns keys and tallies into the user's values and measures, in the order that was asked for."""

    def __init__(
        self,
        space: CellSpace,
        measures: dict[str, Term],
        profiles: list[Profile],
        order: Term,
        descending: bool,
    ) -> None:
        self._space, self._measures, self._profiles = space, measures, profiles
        self._fields = {  # plain tuples, with the values by code, are the quickest to read
            mask: (level.label, mask, shift, [None, *(level_value(level, value) for value in values)])
            for level, mask, shift, values in space.fields
        }
        self._order, self._descending = order, descending

    def of(self, cells: Cells) -> list[Solution]:
        keys = sorted(key for key in cells if key is not None)
        by_totals: dict[Totals, list[dict[str, Any] | None]] = {cells[None]: [None]} if None in cells else {}
        written = cache(lambda mask: [self._fields[field.mask] for field in self._space.written(mask)])
        for key, fields in zip(keys, map(written, self._space.masks_of(keys)), strict=True):
            cell = {label: values[(key & mask) >> shift] for label, mask, shift, values in fields}
            by_totals.setdefault(cells[key], []).append(cell)
        measured = {totals: value_of(self._order, totals, self._profiles) for totals in by_totals}
        known = {totals: in_order(value) for totals, value in measured.items() if value is not None}
        ordered = sorted(known, key=known.__getitem__, reverse=self._descending)
        ordered += [totals for totals in measured if totals not in known]
        return [
            Solution(cell, int(totals[0]), values.copy())
            for totals, values in zip(ordered, map(self._values_of, ordered), strict=True)
            for cell in by_totals[totals]
        ]

    def _values_of(self, totals: Totals) -> dict[str, Any]:
        return {name: self._reported(term, totals) for name, term in self._measures.items()}

    def _reported(self, term: Term, totals: Totals) -> Any:
        if isinstance(term, Tallied) and self._profiles[term.position].is_time:
            return totals[term.position]
        value = value_of(term, totals, self._profiles)
        return as_float(value) if isinstance(value, Fraction) else value
