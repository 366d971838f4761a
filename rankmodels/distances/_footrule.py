"""Spearman's footrule."""

import numpy as np

from rankmodels import limits
from rankmodels._kernels.distance_climb import FOOTRULE
from rankmodels._kernels.matching import log_footrule_sum, open_arcs, sample_footrule
from rankmodels._types import Array
from rankmodels.distances.additive import AdditiveDistance
from rankmodels.orders.family import draw_with


class Footrule(AdditiveDistance):
    """The sum over items of the absolute difference of their two ranks.

    The normaliser and the sums over ties come from one recursion over the number of items that
    cross each gap between positions, in m² steps (Diaconis and Graham 1977 define the distance).
    """

    name = "footrule"
    swap_kind = FOOTRULE
    power = 1
    max_items = limits.FOOTRULE_ITEMS

    def log_normalizer(self, k: int, thetas: Array) -> Array:
        places, ways = np.arange(k), np.empty(k + 2)
        return np.array(
            [log_footrule_sum(places, places, theta, ways) for theta in thetas.tolist()]
        )

    def draw_exactly(self, k: int, theta: float, n: int, rng: np.random.Generator) -> Array:
        table = open_arcs(k, theta)
        return draw_with(sample_footrule, n, rng, 20 * k, table, theta)

    def scale(self, k: int) -> float:
        return min(0.5, 4 / k)

    def tie_cost_ns(self, sizes: Array) -> Array:
        return (20.0 + sizes) * sizes
