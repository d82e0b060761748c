"""The cube lattice, on the paper's Table 1."""

from collections import Counter
from itertools import product

from rudsql.model.cube import ALL, Cell, CubeLattice

ROWS = [row.split() for row in ("a1 b1 c1", "a1 b1 c2", "a1 b2 c1", "a1 b2 c2", "a2 b1 c1", "a3 b1 c1")]
LATTICE = CubeLattice.of_rows(ROWS)
T1, T2, T3 = Cell("a1", "b1", ALL), Cell("a1", "b1", "c1"), Cell("a1", "b2", "c1")
T4, T5 = Cell("a1", ALL, "c1"), Cell(ALL, "b1", ALL)


def test_the_papers_examples():
    assert T5.generalizes(T2) and not T2.generalizes(T5)
    assert T2 + T3 == T4
    assert T1 * T4 == T2
    assert LATTICE.empty == T1 * T3
    assert T1.semi_product(T4) == T2
    assert T5.semi_product(T2) == T4.semi_product(T1) == T1.semi_product(T1) == LATTICE.empty


def test_sizes_and_ranks():
    cells = list(LATTICE)
    assert len(set(cells)) == LATTICE.size == 37
    assert list(map(Counter(cell.rank for cell in cells).get, range(5))) == LATTICE.level_sizes()
    assert (LATTICE.apex.rank, LATTICE.empty.rank) == (0, 4)
    assert CubeLattice([range(10)] * 5).size == 11**5 + 1


def test_sum_and_product_are_the_meet_and_join():
    cells = list(CubeLattice([[None, "ALL", ""], [1, 2]]))
    for x, y, other in product(cells, repeat=3):
        assert other.generalizes(x + y) == (other.generalizes(x) and other.generalizes(y))
        assert (x * y).generalizes(other) == (x.generalizes(other) and y.generalizes(other))
