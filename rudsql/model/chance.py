"""The test of chance: whether a left side G tells more about a target than a coarser one P.

W is the variation left within groups: their impurity, or the squared error of a number.
If what G adds to P is noise, a group of P with n rows and k subgroups loses about v = W / (n - 1)
times a chi-square of k - 1 degrees.
"""

from math import log, sqrt
from statistics import NormalDist
from typing import NamedTuple, Self

from rudsql.model.measures import Measures

_FALSE_ALARM_RATE = 0.01  # for all candidates of one size together


def is_no_accident(surprise: float, candidates: int) -> bool:
    """Whether luck is unlikely to give any of so many candidates something whose chance is e^-surprise."""
    return surprise > log(max(candidates, 1) / _FALSE_ALARM_RATE)


class Gain(NamedTuple):
    observed: float = 0  # W(P) - W(G)
    expected: float = 0  # from noise: the sum of v (k - 1)
    variance: float = 0  # of that: twice the sum of v^2 (k - 1)
    lucky: float | None = None  # what one outlier of a number can add; None for classes

    @classmethod
    def over_nothing(cls, rule: Measures) -> Self:
        """With no left side as P."""
        each = 1 - rule.baseline
        return cls._alike((rule.covered_rows - 1) * each - rule.impurity, rule.groups - 1, each)

    @classmethod
    def between(cls, rule: Measures, parent: Measures, *, at_worst: bool) -> Self:
        """From two rules on the same rows, as if all groups of P were alike, or at worst fully mixed."""
        each = 1 if at_worst else parent.impurity / max(parent.covered_rows - parent.groups, 1)
        return cls._alike(parent.impurity - rule.impurity, rule.groups - parent.groups, each)

    @classmethod
    def _alike(cls, observed: float, splits: int, each: float) -> Self:
        return cls(observed, splits * each, 2 * splits * each**2)

    def of_neighbours(self) -> Self:
        """Where the target has a width, a few distant pairs can vary as v, not as v^2."""
        return self._replace(variance=2 * self.expected)

    def is_earned(self, candidates: int) -> bool:
        """Whether noise is unlikely to give any of so many candidates this much.

        >>> [Gain(observed, expected=5, variance=5).is_earned(1000) for observed in (15, 25)]
        [False, True]
        """
        if self.expected <= 0:
            return False
        rate = _FALSE_ALARM_RATE / max(candidates, 1)
        # The tail of a gamma, by Wilson and Hilferty.
        spread = self.variance / (9 * self.expected**2)
        by_gamma = self.expected * (1 - spread - NormalDist().inv_cdf(rate) * sqrt(spread)) ** 3
        # Noise that happens to single out a few rare rows gains more than a gamma allows.
        by_luck = self.expected + (-log(rate) / 2 if self.lucky is None else self.lucky)
        return self.observed > max(by_gamma, by_luck)
