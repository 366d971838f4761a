"""Kendall's distance."""

import math
from collections import Counter
from functools import cache, lru_cache, partial

import numpy as np

from rankmodels import limits
from rankmodels._kernels.distance_climb import KENDALL
from rankmodels._kernels.kendall import (
    inversions_between,
    inversions_by_rank,
    inversions_in_words,
    log_block_chances,
    log_kendall_normalizer,
    pair_words,
    row_sums,
    sample_inversions,
)
from rankmodels._kernels.kendall_scattered import sum_scattered
from rankmodels._kernels.open_sets import INVERSIONS
from rankmodels._kernels.permutations import relative_orders
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.data.rows import Rows, distinct_rows
from rankmodels.distances.base import Distance
from rankmodels.orders.batches import Batch, Pool
from rankmodels.orders.family import draw_with
from rankmodels.orders.open_sets import Steps
from rankmodels.search.optimum import Optimum
from rankmodels.search.ordering import best_linear_order
from rankmodels.search.problem import AdditiveScore


def draw_by_stages(thetas: Array, n: int, rng: np.random.Generator) -> Array:
    """Relative orders in which rank r follows v later ranks with chance ∝ exp(-θ_r v)."""
    return draw_inversions(np.exp(-np.outer(thetas, np.arange(len(thetas)))), n, rng)


def draw_inversions(odds: Array, n: int, rng: np.random.Generator) -> Array:
    """The same with any ``odds[r, v]``."""
    k, cdf = len(odds), np.cumsum(odds, axis=1)
    cdf /= np.fliplr(cdf).diagonal()[:, None]
    return draw_with(sample_inversions, n, rng, 2 * k + 0.1 * k * k, cdf)


@lru_cache(limits.CACHED_PATTERNS)
def _run_sizes(group: Group) -> list[int]:
    """Of the runs of positions that a scattered group fills."""
    blocks = groups.blocks(group)
    scattered = {label for label, block in zip(group, blocks, strict=True) if label != block}
    pairs = zip(group, blocks, strict=True)
    return [*Counter(block for label, block in pairs if label in scattered).values()]


def _n_states(group: Group) -> int:
    return math.prod(size + 1 for size in _run_sizes(group))


class Kendall(Distance):
    """The number of pairs that two orderings put in opposite order.

    The normaliser is ``Π_j (1 - e^-jθ) / (1 - e^-θ)`` (Mallows 1957).
    """

    name = "kendall"
    swap_kind = KENDALL
    max_items = 5000

    def measure(self, relative: Array) -> Array:
        untied = groups.as_array(groups.untied(relative.shape[1]))
        return row_sums(inversions_by_rank(relative, untied))

    def log_normalizer(self, k: int, thetas: Array) -> Array:
        return log_kendall_normalizer(k, thetas)

    def draw_exactly(self, k: int, theta: float, n: int, rng: np.random.Generator) -> Array:
        return draw_by_stages(np.full(k, theta), n, rng)

    def scale(self, k: int) -> float:
        return min(1.0, 8 / k)

    def refine(self, group: Group) -> Group:
        return group if _n_states(group) <= limits.KENDALL_STATES else groups.blocks(group)

    def log_block_sums(self, relative: Array, patterns: Array, thetas: Array) -> Array:
        each = (np.full(relative.shape, theta) for theta in thetas)
        return np.column_stack([sum_scattered(relative, patterns, theta)[0] for theta in each])

    def log_sum(self, relative: Array, group: Group, thetas: Array) -> Array:
        if groups.blocks(group) != group:
            return super().log_sum(relative, group, thetas)
        between = inversions_between(relative, groups.as_array(group)[None])
        total = np.multiply.outer(-thetas, between).T
        for positions in groups.ties(group):
            total += self.log_normalizer(len(positions), thetas)
        return total

    def pooled_cost_ns(self, rows: Rows) -> Array:
        k = rows.size * 1.0
        by_words = 2 + rows.n_items**2 / 150
        each = np.minimum(by_words, 6 * k + 0.05 * k * k * (k >= 64))
        return np.where(rows.scattered, self.scattered_cost_ns(rows), each)

    def scattered_cost_ns(self, rows: Rows) -> Array:
        """`pooled_cost_ns` of the rows with unknown positions, which pays for rare patterns."""
        costs = np.full(len(rows), np.inf)
        for group, members, _ in rows.patterns if rows.scattered.any() else ():
            is_rare = len(members) < limits.POOLED_PATTERN_ROWS
            if is_rare and rows.scattered[members[0]] and self.refine(group) == group:
                costs[members] = self.formula_cost_ns(group)
        return costs

    def pooled_batch(self, pool: Pool) -> Batch:
        members, order, patterns, m, cost_ns, is_scattered = pool
        if is_scattered:
            return super().pooled_batch(pool)
        k = order.shape[1]
        shown = patterns[:1] if (patterns == patterns[0]).all() else patterns
        depths = np.sort(np.arange(k, dtype=np.int16) - shown, axis=1)
        first, kinds = distinct_rows(depths, k)
        cells = (k * np.arange(len(first))[:, None] + depths[first]).ravel()
        ties = np.bincount(cells, minlength=cells.size).reshape(-1, k) - 1.0
        kinds = np.broadcast_to(kinds, len(order)).astype(np.uint32)
        words, n_centers = cache(partial(pair_words, order, patterns, m)), 0

        def log_replicates(ranks: Array, thetas: Array) -> Array:
            nonlocal n_centers
            n_centers += len(ranks)
            if n_centers <= 2 or m * m > 64 * k:  # the words would not repay their making
                inversions = inversions_between(relative_orders(order, ranks), patterns)
            else:
                inversions = inversions_in_words(words(), ranks)
            return log_block_chances(inversions, kinds, ties, thetas).T[:, :, None]

        return Batch(members, log_replicates, k, cost_ns)

    def formula_cost_ns(self, group: Group) -> float:
        k = len(group)
        if groups.blocks(group) != group:
            return 20.0 * len(_run_sizes(group)) * (_n_states(group) + k * k / 10)
        return 2.0 * k if k < 64 else 2.0 * k + 0.1 * sum(group)

    def rank_marginals(self, k: int, theta: float) -> Array:
        """Insert the ranks from last to first; each pushes back those at or behind its place."""
        weights, law = np.exp(-theta * np.arange(k)), np.zeros((k, k))
        for size in range(1, k + 1):
            chances = weights[:size] / weights[:size].sum()
            earlier = law[k - size + 1 :, :size]
            pushed = earlier * np.cumsum(chances)
            earlier -= pushed
            earlier[:, 1:] += pushed[:, :-1]
            law[k - size, :size] = chances
        return np.maximum(law, 0)

    def pair_marginals(self, k: int, theta: float) -> Array:
        weights = np.exp(-theta * np.arange(k))
        sums = np.cumsum(weights)
        kept = np.cumsum(weights * np.arange(1, k + 1))[:-1] / (sums[:-1] * sums[1:])
        by_gap = np.concatenate([[0.0], kept, 1 - kept[::-1]])
        return by_gap[np.arange(k) - np.arange(k)[:, None]]

    def steps(self, k: int, theta: float) -> Steps:
        table = np.broadcast_to(-theta * np.arange(k), (1, k, k))
        return Steps(table, INVERSIONS, kendall_theta=theta)

    def t_is_separable(self, rows: Rows) -> bool:
        return not rows.scattered.any()

    def medians(self, rows: Rows, weights: Array, quick: bool) -> Optimum | None:
        if rows.scattered.any():
            return None
        return best_linear_order(rows.pair_counts(weights), with_proof=not quick)

    def additive_score(self, rows: Rows, weights: Array, theta: float) -> AdditiveScore | None:
        return None if rows.scattered.any() else AdditiveScore(theta * rows.pair_counts(weights))
