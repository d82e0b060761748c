"""The roll-up lattice, on the examples of the RUD paper and on random partial orders."""

from itertools import combinations

import pytest

from rudsql.model.columns import Column, Kind
from rudsql.model.documents import AttributeSpec
from rudsql.model.hierarchy import declared_levels
from rudsql.model.lattice import TOP, RollupLattice
from tests.brute_force import random_case


class Named:
    """A lattice whose genschemes are written as the labels of their levels."""

    def __init__(self, **specs):
        def column(name):
            return Column(name, Kind.INTEGER, "BIGINT")

        columns = {name: column(name) for spec in specs.values() for chain in spec.chains for name in chain}
        self.lattice = RollupLattice(
            level
            for name, spec in specs.items()
            for level in declared_levels(column(name), spec, columns, None)
        )

    def bits(self, text):
        return self.lattice.genscheme(level for level in self.lattice.levels if level.label in text.split())

    def texts(self, genschemes):
        return {
            " ".join(sorted(level.label for level in self.lattice.levels_of(each))) for each in genschemes
        }


@pytest.fixture
def figure_3():
    return Named(Pa=AttributeSpec(chains=[["DRIVE"], ["DIR"]]), Si=AttributeSpec(chains=[["KB", "MB"]]))


def test_neighbours_of_section_4_1(figure_3):
    lattice, bits, texts = figure_3.lattice, figure_3.bits, figure_3.texts
    assert texts(lattice.specializations(bits("Si:KB"))) == {"Si", "Pa:DRIVE Si:KB", "Pa:DIR Si:KB"}
    assert texts(lattice.generalizations(bits("Pa:DRIVE Pa:DIR"))) == {"Pa:DRIVE", "Pa:DIR"}


def test_generalizations_of_section_4_2(figure_3):
    general = figure_3.lattice.generalizations(figure_3.bits("Pa Si:MB"))
    assert figure_3.texts(general) == {"Pa", "Pa:DIR Pa:DRIVE Si:MB"}

    items = Named(Item=AttributeSpec(chains=[["BRAND", "INDUSTRY"], ["CATEGORY", "INDUSTRY"]]))
    general = items.lattice.generalizations(items.bits("Item:BRAND Item:CATEGORY"))
    assert items.texts(general) == {"Item:BRAND", "Item:CATEGORY"}


def test_strata_of_section_4_3(figure_3):
    lattice = figure_3.lattice
    assert lattice.stratum(TOP) == 1
    assert lattice.stratum(figure_3.bits("Pa:DRIVE Si:KB")) == 4
    assert [len(stratum) for stratum in lattice.strata()] == [1, 3, 4, 5, 4, 2, 1]
    assert lattice.size() == 20


def test_a_lattice_larger_than_the_papers_is_sized_without_listing_it():
    wide = Named(**{f"a{number}": AttributeSpec(levels=[2, 3, 6]) for number in range(200)})
    assert wide.lattice.size() == 6**200
    assert wide.lattice.size(max_attributes=2) == 1 + 200 * 5 + 200 * 199 // 2 * 25


@pytest.mark.parametrize("seed", range(12))
def test_operators_on_random_partial_orders(seed):
    case = random_case(seed, attributes=2)
    specs = {}
    for name in case.attributes:
        ups = {level.partition(":")[2]: case.above[level] for level in case.levels(name) if level != name}
        chains = [[level, up.partition(":")[2]] for level in ups for up in ups[level]]
        specs[name] = AttributeSpec(chains=[*chains, *([level] for level in ups)])
    named = Named(**specs)
    lattice = named.lattice
    closures = {named.bits(" ".join(each)): case.closure(each) for each in case.genschemes(case.attributes)}

    assert sorted(each for stratum in lattice.strata() for each in stratum) == sorted(closures)
    assert lattice.size() == len(closures)
    for first, second in combinations(closures, 2):
        assert lattice.specializes(first, second) == (closures[first] >= closures[second])
        assert closures[lattice.meet(first, second)] == closures[first] | closures[second]
        assert closures[lattice.join(first, second)] == closures[first] & closures[second]
    for genscheme, levels in closures.items():
        above = [other for other in closures if closures[other] < levels]
        direct = {other for other in above if not any(closures[other] < closures[each] for each in above)}
        assert set(lattice.generalizations(genscheme)) == direct
        assert all(genscheme in lattice.specializations(other) for other in direct)
