"""Spearman's footrule."""

import numpy as np

from rankmodels._kernels.matching import log_footrule_sums, open_arcs, sample_footrule
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.distances.additive import AdditiveDistance
from rankmodels.orders.family import draw_with


class Footrule(AdditiveDistance):
    """The sum over items of the absolute difference of their two ranks.

    The normaliser and the sums over ties come from one recursion over the number of items that
    cross each gap between positions, in m² steps (Diaconis and Graham 1977 define the distance).
    """

    name = "footrule"
    power = 1
    max_items = 1000

    def log_matchings(self, ranks: Array, positions: Array, k: int, thetas: Array) -> Array:
        return log_footrule_sums(ranks, positions, k, thetas)

    def draw_exactly(self, k: int, theta: float, n: int, rng: np.random.Generator) -> Array:
        table = open_arcs(np.ones(k, bool), np.ones(k, bool), theta)
        return draw_with(sample_footrule, n, rng, 20 * k, table, theta)

    def scale(self, k: int) -> float:
        return min(0.5, 4 / k)

    def formula_cost_ns(self, group: Group) -> float:
        k = len(group)
        return 2.0 * k + sum(100 + (k + 8.0 * len(tie)) * len(tie) for tie in groups.ties(group))
