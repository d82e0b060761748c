"""Exploring: the best rules by mu+, with no threshold to prune on."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from rudsql.model.bits import members, union
from rudsql.model.lattice import TOP, Genscheme
from rudsql.search.ledger import Found, Goal, Ledger
from rudsql.search.stratumwise import is_worthwhile, walk

_CHEAP_CELLS = 100_000_000  # candidates times rows, for ranking them all
_CHEAP_CANDIDATES = 20_000
_PAIRED_ATTRIBUTES = 24  # the best so many are tried beside every other attribute
_BEAM = 16  # sets of attributes that are extended


class Exploration:
    """Keeps the best rule for each set of attributes. Such a set is held as all the levels of its attributes."""

    def __init__(self, ledger: Ledger, goals: Sequence[Goal], max_attributes: int | None, top: int) -> None:
        self._ledger, self._lattice = ledger, ledger.lattice
        self._goals = {goal.target: goal for goal in goals}
        self._max_attributes, self._top = max_attributes, top
        self._seen: dict[tuple[Genscheme, Genscheme], Found] = {}
        self._best: dict[tuple[int, Genscheme], Found] = {}  # with enough support
        self._too_fine: dict[tuple[int, Genscheme], Found] = {}
        self.is_guided = False

    def run(self, *, exhaustive: bool) -> list[Found]:
        size = sum(self._lattice.size(goal.allowed, self._max_attributes) for goal in self._goals.values())
        is_cheap = size <= _CHEAP_CANDIDATES and size * self._ledger.counter.root.rows <= _CHEAP_CELLS
        self.is_guided = not (exhaustive or is_cheap or self._max_attributes in (0, 1))
        walk(
            self._ledger,
            list(self._goals.values()),
            1 if self.is_guided else self._max_attributes,
            self._visit,
        )
        if self.is_guided:
            self._guide()
        return self._listed()[: self._top]

    @property
    def best_miss(self) -> Found | None:
        return max((found for found in self._best.values() if found.lhs), key=_rank, default=None)

    def _visit(self, goal: Goal, found: Found) -> bool:
        measures, min_pairs = found.measures, goal.min_pairs(found.measures.rows)
        self._seen[found.lhs, found.rhs] = found
        if measures.pairs < min_pairs:
            self._ledger.cut_by.add("min_support")
        table = self._best if measures.pairs >= min_pairs else self._too_fine
        key = self._lattice.span(found.lhs), found.rhs
        if measures.beats_chance(1) and (key not in table or _rank(found) > _rank(table[key])):
            table[key] = found
        return measures.pairs_bound >= min_pairs

    def _listed(self) -> list[Found]:
        """Best first, without the rules that are padded or that chance explains."""
        tried = self._ledger.counted
        real = {key: found for key, found in self._best.items() if found.measures.beats_chance(tried)}
        kept = [
            found
            for (span, target), found in real.items()
            if is_worthwhile(
                found.measures.mu_plus,
                max(
                    (
                        real[part, target].measures.mu_plus
                        for part in self._parts(span)
                        if (part, target) in real
                    ),
                    default=0,
                ),
            )
        ]
        return sorted(kept, key=_rank, reverse=True)

    def _parts(self, span: int) -> Iterator[int]:
        """The smaller sets within a set of attributes."""
        attributes = self._attributes(span)
        for size in range(1, len(attributes)):
            yield from map(union, combinations(attributes, size))

    def _attributes(self, levels: int) -> list[int]:
        return [bits for bits in self._lattice.attributes.values() if bits & levels]

    def _guide(self) -> None:
        """Adds one attribute at a time to the best sets, and tunes the levels of those that lead."""
        self._ledger.cut_by.discard("max_attributes")
        size = 1
        while size != self._max_attributes:
            width = _PAIRED_ATTRIBUTES if size == 1 else _BEAM
            if not self._try(
                each for goal in self._goals.values() for each in self._extensions(goal, size, width)
            ):
                break
            size += 1
            while self._try(self._variations(self._leaders(size))):
                pass
        else:
            self._ledger.cut_by.add("max_attributes")
        # A rule may be listed only if the rules on some of its attributes had a fair chance.
        while self._try(self._rivals(self._listed()[: self._top])):
            pass

    def _try(self, candidates: Iterable[tuple[Genscheme, Genscheme]]) -> bool:
        counted = self._ledger.count(each for each in dict.fromkeys(candidates) if each not in self._seen)
        for found in counted:
            self._visit(self._goals[found.rhs], found)
        return bool(counted)

    def _extensions(self, goal: Goal, size: int, width: int) -> Iterator[tuple[Genscheme, Genscheme]]:
        entries = {
            bits: entry for bits in self._attributes(goal.allowed) if (entry := self._entry(goal, bits))
        }
        if size == 1:
            ranked = sorted(
                entries.values(), key=lambda lhs: _rank(self._seen[lhs, goal.target]), reverse=True
            )
        else:
            ranked = [found.lhs for found in self._of_size(self._best, size) if found.rhs == goal.target]
        open_ended = [lhs for lhs in ranked if self._has_room(lhs, goal.target)]
        for lhs in open_ended[:width]:
            for bits, entry in entries.items():
                if not bits & lhs and self._has_room(entry, goal.target):
                    yield lhs | entry, goal.target

    def _entry(self, goal: Goal, attribute: int) -> Genscheme:
        """The level at which an attribute first joins others: its best alone, or else its most telling."""
        if best := self._best.get((attribute, goal.target)):
            return best.lhs
        singles = [self._seen.get((lhs, goal.target)) for lhs in self._choices(attribute & goal.allowed)]
        usable = [
            each for each in singles if each and each.measures.pairs >= goal.min_pairs(each.measures.rows)
        ]
        usable = [each for each in usable if each.measures.groups > 1]
        return max(usable, key=_rank).lhs if usable else TOP

    def _has_room(self, lhs: Genscheme, target: Genscheme) -> bool:
        """Whether a rule with more attributes could still be worth listing."""
        best = self._best.get((self._lattice.span(lhs), target))
        return not best or is_worthwhile(1.0, best.measures.mu_plus)

    def _leaders(self, size: int) -> list[Found]:
        listed = [found for found in self._listed() if self._lattice.attribute_count(found.lhs) == size]
        leaders = [*listed[: self._top], *self._of_size(self._best, size)[:_BEAM]]
        floor = min((found.measures.mu_plus for found in listed[: self._top]), default=0.0)
        # A promising set whose levels were too fine may do well at coarser ones.
        return leaders + [
            found for found in self._of_size(self._too_fine, size)[:_BEAM] if found.measures.mu_plus > floor
        ]

    def _of_size(self, table: dict[tuple[int, Genscheme], Found], size: int) -> list[Found]:
        sized = [found for found in table.values() if self._lattice.attribute_count(found.lhs) == size]
        return sorted(sized, key=_rank, reverse=True)

    def _variations(self, rules: Iterable[Found]) -> Iterator[tuple[Genscheme, Genscheme]]:
        """Each rule with one attribute at another level."""
        for lhs, target, _ in rules:
            for bits in self._attributes(lhs):
                for choice in self._choices(bits & self._goals[target].allowed):
                    if (choice, target) in self._seen:  # otherwise a coarser level failed the support already
                        yield lhs & ~bits | choice, target

    def _rivals(self, rules: Sequence[Found]) -> Iterator[tuple[Genscheme, Genscheme]]:
        yield from self._variations(rules)
        for lhs, target, _ in rules:
            for part in self._parts(self._lattice.span(lhs)):
                yield lhs & part, target
                if best := self._best.get((part, target)):
                    yield from self._variations([best])

    def _choices(self, levels: int) -> list[Genscheme]:
        return [1 << position | self._lattice.above[position] for position in members(levels)]


def _rank(found: Found) -> tuple[float, int, int, int, int]:
    """Larger is better. Ties go to the rule with more support, and then to the more general one."""
    return found.measures.mu_plus, found.measures.pairs, -found.lhs.bit_count(), -found.rhs, -found.lhs
