"""The best ordering when the cost adds over pairs, over positions or over stages."""

from itertools import islice, product

import numpy as np
lazy from scipy.optimize import linear_sum_assignment
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from rankmodels import limits
from rankmodels._kernels.ordering import cheapest_orders, improve_linear_order
from rankmodels._types import Array
from rankmodels.limits import MAX_TIES
from rankmodels.search.integer_program import prove_linear_order
from rankmodels.search.optimum import Optimum


def subset_members(m: int) -> Array:
    """``[S, a]``: whether bit a of S is set."""
    return (np.arange(1 << m)[:, None] >> np.arange(m)) & 1


def half_sums(table: Array) -> tuple[Array, Array, int]:
    """The rows' sums over each subset of the first ``half`` rows and of the rest; and ``half``."""
    m, half = len(table), len(table) // 2
    return subset_members(half) @ table[:half], subset_members(m - half) @ table[half:], half


def best_by_stages(cost: Array, tolerance: float) -> Optimum:
    """The orderings of least cost, if putting a first among the set S costs ``cost[S, a]``."""
    m = cost.shape[1]
    table = np.ascontiguousarray(cost, float)
    return Optimum(cheapest_orders(table, np.zeros((1, m)), m, tolerance, MAX_TIES), True)


def best_assignment(cost: Array) -> Optimum:
    """The orderings with the least ``Σ cost[item, position]``. Ties are sought up to 12 items."""
    m = len(cost)
    if m <= limits.ALL_TIES_ITEMS:
        position = np.minimum(m - np.bitwise_count(np.arange(1 << m)), m - 1)
        return best_by_stages(cost.T[position], 1e-13 * np.abs(cost).sum())
    return Optimum(good_assignment(cost)[None], True)


def good_assignment(cost: Array) -> Array:
    """One ordering with the least ``Σ cost[item, position]``."""
    return linear_sum_assignment(cost.T)[1].astype(np.int16)


def unlabelled_order(rank_counts: Array) -> Array:
    """The items in an order that the data alone decides, so that their names break no tie."""
    return np.argsort(rank_counts @ np.sqrt(np.arange(len(rank_counts))), kind="stable").astype(
        np.int16
    )


def best_matching(rank_counts: Array) -> Array:
    """An ordering that has items in the places that judges give them most often."""
    items = unlabelled_order(rank_counts)
    return items[good_assignment(-rank_counts[items])]


def sparse_matching(orders: Array, weights: Array) -> Array:
    """`best_matching` for complete rows, among the places that some judge gave to each item."""
    n, m = orders.shape
    counts = csr_array((np.repeat(weights, m), (np.tile(np.arange(m), n), orders.ravel())), (m, m))
    counts.data = 1 + np.rint(1e6 * (1 - counts.data / counts.data.max()))  # it needs costs above 0
    return min_weight_full_bipartite_matching(counts)[1].astype(np.int16)


def borda_order(wins: Array) -> Array:
    """Items by their share of pairwise wins."""
    won, lost = wins.sum(axis=1), wins.sum(axis=0)
    return np.argsort((lost - won) / np.maximum(won + lost, 1e-300), kind="stable").astype(np.int16)


def good_linear_order(wins: Array, kicks: int = 0) -> Array:
    """An ordering that no move of one item improves, from iterated local search."""
    return improve_linear_order(wins - wins.T, borda_order(wins), kicks, 0, 1e-13 * wins.sum())


def best_linear_order(wins: Array, with_proof: bool = True) -> Optimum:
    """The orderings that agree with most ``wins[a, b]`` (Kemeny's problem).

    Each strong component of the majority graph is solved alone: by a subset recursion up to 20
    items, then by an integer program, and past its work limit by local search.
    """
    m, tolerance = len(wins), 1e-13 * wins.sum()
    if m < limits.WORTH_SPLITTING:
        return _solve_component(wins, tolerance)
    # Weak majorities join every pair, so components are runs of the items sorted by net wins.
    beats = np.sign(np.where(np.abs(wins - wins.T) > tolerance, wins - wins.T, 0))
    net = beats.sum(axis=1)
    order = np.argsort(-net, kind="stable")
    size = np.arange(1, m + 1)
    components = np.split(order, size[np.cumsum(net[order]) == size * (m - size)][:-1])
    solved = [
        _solve_component(wins[np.ix_(items, items)], tolerance, with_proof) for items in components
    ]
    choices = [items[best.centers] for items, best in zip(components, solved, strict=True)]
    centers = [np.concatenate(parts) for parts in islice(product(*choices), MAX_TIES)]
    return Optimum(np.array(centers, np.int16), all(best.proved for best in solved))


def _solve_component(wins: Array, tolerance: float, with_proof: bool = True) -> Optimum:
    m = len(wins)
    if m <= (limits.RECURSION_ITEMS if with_proof else limits.ALL_TIES_ITEMS):
        return Optimum(cheapest_orders(*half_sums(wins), tolerance, MAX_TIES), True)
    steps = limits.KICK_STEPS if with_proof else limits.QUICK_KICK_STEPS
    best, proved = good_linear_order(wins, kicks=min(20 * m, int(steps / (8 * m * m)))), False
    if with_proof:
        best, proved = prove_linear_order(wins - wins.T, best)
    return Optimum(_neighbour_ties(best, wins, tolerance), proved)


def _neighbour_ties(order: Array, wins: Array, tolerance: float) -> Array:
    """The ordering, and those that differ from it by a swap of neighbours at no cost."""
    margin = wins[order[:-1], order[1:]] - wins[order[1:], order[:-1]]
    free = np.flatnonzero(np.abs(margin) <= tolerance)[: MAX_TIES - 1]
    ties = np.tile(order, (len(free) + 1, 1))
    row = np.arange(1, len(ties))
    ties[row, free], ties[row, free + 1] = order[free + 1], order[free]
    return ties
