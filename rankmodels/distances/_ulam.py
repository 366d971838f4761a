"""Ulam's distance."""

import math
from functools import cache, lru_cache

import numpy as np

from rankmodels import limits
from rankmodels._kernels import ulam as kernels
from rankmodels._kernels.streams import draw_seeds
from rankmodels._threads import map_rows
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.distances._shapes import draw_by_shape, shape_counts
from rankmodels.distances.base import Distance


class Ulam(Distance):
    """The fewest items to take out and put back to turn one ordering into the other.

    Orderings at each distance are counted with hook lengths over the partitions of m (Irurozki,
    Calvo and Lozano 2016), exactly up to 60 items and by Monte Carlo beyond.
    """

    name = "ulam"
    max_items = 500
    is_rugged = can_anneal = True

    def measure(self, relative: Array) -> Array:
        return kernels.ulam_distances(relative)

    def log_normalizer(self, k: int, thetas: Array) -> Array:
        return np.logaddexp.reduce(_log_counts(k)[0] - thetas[:, None] * np.arange(k), axis=1)

    def refine(self, group: Group) -> Group:
        return (
            groups.tail_only(group)
            if len(group) <= limits.ULAM_TAIL_ITEMS
            else groups.untied(len(group))
        )

    def log_sum(self, relative: Array, group: Group, thetas: Array) -> Array:
        if not groups.ties(group):
            return super().log_sum(relative, group, thetas)
        joined, words = kernels.deal_listed(relative, group[-1])
        tails = np.column_stack([_tail_sums(len(group), theta)[words] for theta in thetas.tolist()])
        return np.log(tails) - np.multiply.outer(joined, thetas)

    def formula_cost_ns(self, group: Group) -> float:
        if len(group) >= 63:  # the piles no longer fit in one word
            return 25.0 * len(group)
        return (8.0 if groups.ties(group) else 3.0) * len(group)

    def normalizer_error(self, k: int, theta: float) -> float:
        if k <= limits.ULAM_ITEMS:
            return 0.0
        batches = np.logaddexp.reduce(_log_counts(k)[1:] - theta * np.arange(k), axis=1)
        return float(batches.std(ddof=1)) / limits.ULAM_BATCHES**0.5 + 1e-12

    def draw_exactly(self, k: int, theta: float, n: int, rng: np.random.Generator) -> Array | None:
        return draw_by_shape(k, theta, n, rng) if k <= limits.ULAM_ITEMS else None


_tail_sums = lru_cache(16)(kernels.tail_sums)


@cache
def _log_counts(k: int) -> Array:
    """The log number of orderings at each distance; if estimated, then also by each batch."""
    if k > limits.ULAM_ITEMS:
        return estimated_log_counts(k)
    log_counts, first_rows = shape_counts(k)
    return np.log(np.bincount(k - first_rows, np.exp(log_counts)))[None]


def estimated_log_counts(k: int) -> Array:
    seeds = draw_seeds(np.random.default_rng(0), limits.ULAM_BATCHES * limits.ULAM_DRAWS)
    seeds = seeds.reshape(limits.ULAM_BATCHES, -1)
    means = map_rows(
        lambda part: np.array([kernels.first_row_factors(s, k).mean(axis=0) for s in seeds[part]]),
        limits.ULAM_BATCHES,
        limits.ULAM_DRAWS * 10 * k**1.5,
    )
    ways = [2 * math.log(math.comb(k, d)) + math.lgamma(d + 1) for d in range(k)]
    with np.errstate(divide="ignore"):
        return np.log(np.vstack([means.mean(axis=0), means])) + ways
