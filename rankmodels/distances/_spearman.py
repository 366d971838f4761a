"""Spearman's distance."""

import math
from functools import lru_cache

import numpy as np

from rankmodels import limits
from rankmodels._kernels import matching
from rankmodels._kernels.distance_climb import SPEARMAN
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.distances.additive import AdditiveDistance
from rankmodels.orders.family import draw_with


class Spearman(AdditiveDistance):
    """The sum over items of the squared difference of their two ranks.

    The normaliser is a permanent, exact to 22 items. Past that it is the matrix-scaling
    approximation of McCullagh (2014), plus that formula's error at 14 and 16 items extended
    linearly in m; the change on extending from 12 and 14 instead gauges the error.
    """

    name = "spearman"
    swap_kind = SPEARMAN
    power = 2
    max_items = 500

    def log_normalizer(self, k: int, thetas: Array) -> Array:
        formula = _exact if k <= limits.SPEARMAN_ITEMS else extrapolated
        return np.array([formula(k, theta) for theta in thetas.tolist()])

    def normalizer_ns(self, k: int) -> float:
        return k * 2.0**k if k <= limits.SPEARMAN_ITEMS else 1.5e6 + 200.0 * k * k

    def normalizer_error(self, k: int, theta: float) -> float:
        if k <= limits.SPEARMAN_ITEMS:
            return 0.0
        return 3 * abs(extrapolated(k, theta) - extrapolated(k, theta, base=14)) + 1e-12

    def draw_exactly(self, k: int, theta: float, n: int, rng: np.random.Generator) -> Array | None:
        if k > limits.SPEARMAN_ITEMS:
            return None
        weights = matching.spearman_weights(np.arange(k), np.arange(k), theta)
        table = np.empty(1 << k)
        matching.partial_permanents(weights, table)
        return draw_with(matching.sample_matchings, n, rng, 3 * k * k, weights, table)

    def scale(self, k: int) -> float:
        return min(0.25, 16 / k**2)

    def refine(self, group: Group) -> Group:
        return groups.keeping(
            group, [t for t in groups.ties(group) if len(t) <= limits.SPEARMAN_TIE_ITEMS]
        )

    def tie_cost_ns(self, sizes: Array) -> Array:
        cost = sizes * (50 + 0.6 * 2.0 ** np.minimum(sizes, 30))
        return np.where(sizes <= limits.SPEARMAN_TIE_ITEMS, cost, np.inf)


@lru_cache(1024)
def _exact(k: int, theta: float) -> float:
    places = np.arange(k)
    return matching.log_spearman_sum(places, places, theta)


@lru_cache(1024)
def extrapolated(k: int, theta: float, base: int = 16) -> float:
    near, far = (_exact(size, theta) - _scaled(size, theta) for size in (base, base - 2))
    return _scaled(k, theta) + near + (k - base) * (near - far) / 2


def _scaled(k: int, theta: float) -> float:
    """The log permanent, from the doubly stochastic scaling of the matrix."""
    if theta > 2:  # nearly the identity, where the formula is singular and log Z is linear in k
        return 0.0
    weights = np.exp(-theta * np.subtract.outer(np.arange(k), np.arange(k)) ** 2)
    scale = np.ones(k)
    for _ in range(60):  # each step at least halves the error
        scale = np.sqrt(scale / (weights @ scale))
    eigenvalues = np.linalg.eigvalsh(weights * np.outer(scale, scale))[:-1]
    uniform = math.lgamma(k + 1) - k * math.log(k)
    return float(uniform - 2 * np.log(scale).sum() - np.log1p(-(eigenvalues**2)).sum() / 2)
