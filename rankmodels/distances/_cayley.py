"""Cayley's distance."""

from functools import cache
from math import factorial

import numpy as np

from rankmodels._kernels import cayley as kernels
from rankmodels._kernels.kendall import row_sums
from rankmodels._kernels.permutations import all_orders, lex_index
from rankmodels._threads import map_slices
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.data.rows import Rows
from rankmodels.distances.base import Distance, draw_with
from rankmodels.search.optimum import MAX_TIES, Optimum
from rankmodels.search.ordering import best_assignment

_PROVED_ITEMS = 10
_DENSE_ITEMS = 8


def draw_by_stages(thetas: Array, n: int, rng: np.random.Generator) -> Array:
    """Relative orders in which each rank r that is not last in its cycle costs θ_r."""
    k = len(thetas)
    stay = 1 / (1 + np.arange(k)[::-1] * np.exp(-thetas))
    return draw_with(kernels.sample_transpositions, n, rng, 3 * k, stay)


class Cayley(Distance):
    """The fewest swaps of any two items that turn one ordering into the other.

    The normaliser is ``Π_j (1 + j e^-θ)`` for j below m (Fligner and Verducci 1986).
    """

    name = "cayley"
    counts_positions = True

    def measure(self, relative: Array) -> Array:
        return row_sums(kernels.transpositions_by_rank(relative))

    def log_normalizer(self, k: int, thetas: Array) -> Array:
        return np.log1p(np.exp(-thetas)[:, None] * np.arange(k)).sum(axis=1)

    def draw(self, k: int, theta: float, n: int, rng: np.random.Generator) -> Array:
        return draw_by_stages(np.full(k, theta), n, rng)

    def summable(self, group: Group) -> Group:
        return groups.largest_tie(group)

    def log_sum(self, relative: Array, group: Group, thetas: Array) -> Array:
        if not groups.ties(group):
            return super().log_sum(relative, group, thetas)
        (positions,) = groups.ties(group)
        least = row_sums(kernels.open_paths(relative, groups.as_array(group) == positions[0])[0])
        return np.multiply.outer(least, -thetas) + self.log_normalizer(len(positions), thetas)

    def cost_ns(self, group: Group) -> float:
        return 5.0 * len(group)

    def medians(self, rows: Rows, weights: Array, quick: bool) -> Optimum | None:
        if quick or not rows.is_complete or rows.n_items > _PROVED_ITEMS:
            return None
        guess = best_assignment(-rows.rank_counts(weights)).centers[0]
        relative = np.argsort(guess).astype(np.int16)[rows.order]
        floor = float((weights * (rows.n_items - self.measure(relative))).sum())
        tolerance = 1e-12 * weights.sum()
        found = _most_cycles(rows.order, weights, 0.0, floor, tolerance)
        top = max(cycles for cycles, _ in found)
        centers = [center for cycles, center in found if cycles >= top - tolerance]
        return Optimum(np.array(centers[:MAX_TIES], np.int16), True)


def _most_cycles(
    order: Array, weights: Array, closed: float, floor: float, tolerance: float
) -> list[tuple[float, Array]]:
    """Centres with the most cycles in total, among those that reach ``floor``.

    Fixing the centre's last item leaves the same problem on one item fewer. Once few items
    remain, equal rows merge and all centres are scored at once.
    """
    k = order.shape[1]
    if k <= _DENSE_ITEMS:
        by_last = kernels.most_cycles(lex_index(order), weights, _contractions(k), k)
        totals = closed + by_last[:, :k].T.ravel()
        best = np.flatnonzero(totals >= max(totals.max(), floor) - tolerance)[:MAX_TIES]
        return [(totals[i], all_orders(k)[i, ::-1]) for i in best]

    def branch(items: slice) -> list[tuple[float, Array]]:
        found = []
        for item in range(k)[items]:
            rest, gained = kernels.contract(order, weights, item)
            if closed + gained + _cycle_bound(rest, weights) >= floor - tolerance:
                for total, head in _most_cycles(rest, weights, closed + gained, floor, tolerance):
                    found.append((total, np.append(head + (head >= item), item)))
        top = max((total for total, _ in found), default=0.0)
        return [entry for entry in found if entry[0] >= top - tolerance][:MAX_TIES]

    branch_ns = factorial(k - 1) / factorial(_DENSE_ITEMS) * (3e5 + 30 * len(order))
    return [entry for part in map_slices(branch, k, branch_ns) for entry in part]


def _cycle_bound(order: Array, weights: Array) -> float:
    """No centre gives more cycles than this: one that is not a fixed point takes two items."""
    return float(order.shape[1] * weights.sum() + kernels.most_fixed_points(order, weights)) / 2


@cache
def _contractions(k: int) -> Array:
    into = np.zeros((k + 1, k, factorial(k)), np.uint16)
    for size in range(1, k + 1):
        orders = all_orders(size)
        for item in range(size):
            rest = lex_index(kernels.contract(orders, np.zeros(len(orders)), item)[0])
            into[size, item, : len(orders)] = rest + (orders[:, -1] == item) * factorial(size - 1)
    return into
