"""The solutions and borders of a constrained cube, from every cell of the whole lattice."""

from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain, combinations, product

EMPTY_TUPLE = None


@dataclass
class Answer:
    """Each is {cell: count}. A cell is a frozenset of (level, value), or None for the empty tuple."""

    general: dict
    specific: dict
    closed: dict
    all: dict
    failing: list = field(default_factory=list)  # the other cells of the lattice


def observed(solutions):
    """A list of `Borders` in the form of an `Answer`."""
    found = {None if each.cell is None else frozenset(each.cell.items()): each.count for each in solutions}
    assert len(found) == len(solutions)
    return found


def expected(levels, passes, *, above=None, nested=(), empty_cells=False, max_attributes=None):
    """`levels` is {label: its value in each row}, and `passes` judges a list of row numbers.

    `above` gives each level's coarser ones. A `nested` level is written together with those.
    """
    above = above or {label: set() for label in levels}
    rows = range(len(next(iter(levels.values()))))
    covered = {}
    for labels in map(set, _subsets(levels)):
        if all(above[label] <= labels for label in labels):
            groups = {frozenset(): []} if empty_cells and not labels else {}
            if empty_cells:
                domains = ({(label, value) for value in levels[label]} for label in labels)
                groups |= {frozenset(items): [] for items in product(*domains)}
            for row in rows:
                groups.setdefault(frozenset((label, levels[label][row]) for label in labels), []).append(row)
            covered |= groups

    def is_within_cap(cell):
        return max_attributes is None or len({label.partition(":")[0] for label, _ in cell}) <= max_attributes

    solutions = {
        cell: len(members) for cell, members in covered.items() if is_within_cap(cell) and passes(members)
    }
    if empty_cells and passes([]):
        solutions[EMPTY_TUPLE] = 0

    def is_above(x, y):
        return x is not EMPTY_TUPLE and (y is EMPTY_TUPLE or x < y)

    def written(cell):
        if cell is EMPTY_TUPLE:
            return cell
        implied = set().union(*(above[label] for label, _ in cell if label not in nested))
        return frozenset(item for item in cell if item[0] not in implied)

    def those(is_beaten):
        return {
            written(x): count for x, count in solutions.items() if not any(is_beaten(x, y) for y in solutions)
        }

    return Answer(
        general=those(lambda x, y: is_above(y, x)),
        specific=those(is_above),
        closed=those(lambda x, y: is_above(x, y) and solutions[x] == solutions[y]),
        all={written(cell): count for cell, count in solutions.items()},
        failing=[written(cell) for cell in covered if cell not in solutions],
    )


def aggregate(function, values):
    """Of the values that are not NULL, exactly. None where SQL has NULL, except that no values sum to 0."""
    known = [Fraction(str(value)) for value in values if value is not None]
    match function:
        case "count":
            return len(known)
        case "distinct":
            return len(set(known))
        case "sum":
            return sum(known)
        case "avg":
            return sum(known) / len(known) if known else None
    return {"min": min, "max": max}[function](known, default=None)


def _subsets(items):
    return chain.from_iterable(combinations(items, size) for size in range(len(items) + 1))
