"""Works out the borders (cube paper, Theorem 3.1) and the lists of solutions from the free cells."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, combinations

from rudsql.errors import too_many_candidates
from rudsql.model.bits import union
from rudsql.model.cells import APEX, Cells, Key
from rudsql.model.constraints import Totals
from rudsql.model.membership import Membership
from rudsql.search.levelwise import FreeCells


class SolutionSpace:
    """The cells between a free cell that passes and its closure, and perhaps those with no rows.

    Where a limit is met, `search.stopped` says so, and each list holds true members only.
    """

    def __init__(self, search: FreeCells, *, empty_cells: bool, max_cells: int) -> None:
        self._search, self._max_cells = search, max_cells
        self.space = search.space
        self._nothing = search.tallies.of_no_rows
        self.has_empty_cells = empty_cells and search.verdict(self._nothing).passes

    def general(self) -> Cells:
        space, passing = self.space, self._search.passing
        if passing and passing[0][0] == APEX:
            return {APEX: passing[0][2]}
        found = {key: totals for key, _, totals in passing}
        if self.has_empty_cells:
            found = found | self._first_empty
        if not space.is_flat and self._search.stopped:
            # Coarser levels may not have been reached, so only cells that imply none are sure.
            found = {key: totals for key, totals in found.items() if self._with_implied(key) == key}
        elif not space.is_flat:
            found = {self._with_implied(key): totals for key, totals in found.items()}
        general: Cells = {key: found[key] for key in space.most_general(found, self._search.in_time)}
        return general if general or self._search.stopped else self._empty_tuple()

    def specific(self) -> Cells:
        if self.has_empty_cells:
            return self._empty_tuple()
        search = self._search
        closed = self._closed if search.max_attributes is not None else self._leaves()
        return {key: closed[key] for key in self.space.most_specific(closed, search.in_time)}

    def closed(self) -> Cells:
        if self._search.stopped and not self.space.fields:  # not even the apex has its closure yet
            return {}
        return dict([*self._closed.items(), *self._empty_tuple().items()])

    def all(self) -> Cells:
        found = self._limited(self._between())
        if self.has_empty_cells and not self._search.stopped:
            found |= self._limited((key, self._nothing) for key in self._all_empty_cells())
        return dict([*found.items(), *self._empty_tuple().items()])

    def membership(self, general: Cells, specific: Cells, *, convex: bool) -> Membership:
        """From the borders alone if the space is convex, or else from each free solution and its closure."""
        search, lower = self._search, [key for key in general if key is not None]
        if convex:
            bounds = [(lower, [key for key in specific if key is not None])]
            return Membership(
                self.space, bounds, search.max_attributes, lower if self.has_empty_cells else None
            )
        bounds = [([key], [closure]) for key, closure, _ in search.passing]
        return Membership(
            self.space,
            bounds,
            search.max_attributes,
            list(self._first_empty) if self.has_empty_cells else None,
        )

    @cached_property
    def _first_empty(self) -> dict[Key, Totals]:
        return self._limited((key, self._nothing) for key in self._first_empty_cells())

    @cached_property
    def _closed(self) -> dict[Key, Totals]:
        """The solutions that have no specialization with the same rows, within the cap."""
        search = self._search
        if search.max_attributes is None:
            return {closure: totals for _, closure, totals in search.closed}
        return self._limited(
            (closed, totals)
            for key, closure, totals in search.passing
            for closed in self._capped_closures(key, closure)
        )

    def _leaves(self) -> dict[Key, Totals]:
        """The closed solutions, less those of another's parents: most that are not in S."""
        space, cells = self.space, self._search.closed
        inner = {key & space.without_last[key.bit_length()] for key, _, _ in cells if key}
        cells = [cell for cell in cells if cell[0] not in inner]
        inner = set(chain.from_iterable(space.parents(key) for key, _, _ in cells))
        return {closure: totals for key, closure, totals in cells if key not in inner}

    def _capped_closures(self, key: Key, closure: Key) -> Iterator[Key]:
        space = self.space
        cap, mask = self._search.max_attributes or 0, space.mask_of(closure)
        if len(shared := space.attributes(mask)) <= cap:
            yield closure
            return
        own = space.attributes(space.mask_of(key))
        for more in combinations(sorted(shared - own), cap - len(own)):
            chosen = own.union(more)
            yield closure & union(
                each.mask for each in space.fields_in(mask) if each.level.attribute in chosen
            )

    def _between(self) -> Iterator[tuple[Key, Totals]]:
        """Each solution that covers a row, once."""
        space, seen = self.space, set()
        for free, closure, totals in self._search.passing:
            waiting = [self._with_implied(free)]
            while waiting:
                if (key := waiting.pop()) not in seen and self._is_within_cap(key):
                    seen.add(key)
                    yield key, totals
                    more = space.fields_in(closure ^ key)
                    waiting += [key | closure & space.implied(field.mask) for field in more]

    def _first_empty_cells(self) -> Iterator[Key]:
        """The Semi-Products of free cells that have no rows, though each direct generalization has."""
        search, space = self._search, self.space
        if search.stopped or not search.closures:
            yield from () if search.stopped else (APEX,)
            return
        siblings: dict[Key, list[Key]] = {}
        for key in sorted(filter(None, search.closures)):
            siblings.setdefault(next(space.parents(key)), []).append(key)
        for family in siblings.values():
            for firsts, seconds in combinations(space.by_mask(family).values(), 2):
                if self._is_within_cap(firsts[0] | seconds[0]):
                    yield from filter(self._is_first_empty, (x | y for x in firsts for y in seconds))

    def _is_first_empty(self, key: Key) -> bool:
        """A cell with rows is free, or else within the closure of a direct generalization."""
        closures, mask = self._search.closures, self.space.mask_of(key)
        parents = map(closures.get, self.space.parents(key))
        return key not in closures and all(each is not None and each & mask != key for each in parents)

    def _all_empty_cells(self) -> Iterator[Key]:
        space, seen, waiting = self.space, set(self._first_empty), list(self._first_empty)
        while waiting:
            yield (key := waiting.pop())
            for field in space.fields:
                if not key & field.mask and self._is_within_cap(key | field.mask):
                    children = {key | value for value in field.codes()} - seen
                    seen |= children
                    waiting += children

    def _empty_tuple(self) -> Cells:
        return {None: self._nothing} if self.has_empty_cells else {}

    def _with_implied(self, free: Key) -> Key:
        return self._search.closures[free] & self.space.implied(self.space.mask_of(free))

    def _is_within_cap(self, key: Key) -> bool:
        cap = self._search.max_attributes
        return cap is None or len(self.space.attributes(self.space.mask_of(key))) <= cap

    def _limited(self, cells: Iterable[tuple[Key, Totals]]) -> dict[Key, Totals]:
        found: dict[Key, Totals] = {}
        for key, totals in self._search.in_time(cells):
            if len(found) == self._max_cells and key not in found:
                self._search.stopped = str(too_many_candidates(self._max_cells))
                break
            found[key] = totals
        return found
