"""Cayley's distance."""

from collections.abc import Callable
from functools import cache, lru_cache
from itertools import chain
from math import exp, factorial, lgamma

import numpy as np

from rankmodels import limits
from rankmodels._kernels import cayley as kernels
from rankmodels._kernels.cayley_blocks import log_cycle_sums
from rankmodels._kernels.cayley_ties import join_paths
from rankmodels._kernels.kendall import row_sums
from rankmodels._kernels.permutations import all_orders, lex_index
from rankmodels._kernels.streams import row_seeds
from rankmodels._threads import map_rows, map_slices
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.data.rows import Rows, distinct_rows
from rankmodels.distances.base import Distance
from rankmodels.limits import MAX_TIES, REPLICATES
from rankmodels.orders.family import draw_with
from rankmodels.search.optimum import Optimum
from rankmodels.search.ordering import best_assignment

type Fixed = tuple[int, ...]
_STEP_NS = 5.0


def draw_by_stages(thetas: Array, n: int, rng: np.random.Generator) -> Array:
    """Relative orders in which each rank r that is not last in its cycle costs θ_r."""
    k = len(thetas)
    stay = 1 / (1 + np.arange(k)[::-1] * np.exp(-thetas))
    return draw_with(kernels.sample_transpositions, n, rng, 3 * k, stay)


def _tie_sizes(group: Group) -> tuple[int, ...]:
    return tuple(sorted(map(len, groups.ties(group))))


def _log_tables(side: int, total: int) -> float:
    """About the log number of square tables of counts with given, even margins (Good 1976)."""

    def log_spreads(count: float, cells: int) -> float:
        return lgamma(count + cells) - lgamma(count + 1) - lgamma(cells)

    spread = 2 * side * log_spreads(total / side, side) - log_spreads(total, side * side)
    return min(max(spread, 0.0), lgamma(total + 1))


@lru_cache(limits.CACHED_PATTERNS)
def _joining_steps(sizes: tuple[int, ...]) -> float:
    """An estimate of the tables that `log_cycle_sums` visits; 0 where a formula serves."""
    if len(sizes) < 2:
        return 0.0
    if sum(sizes) > limits.CAYLEY_TIED_ITEMS:
        return np.inf
    steps, log_count = 0.0, 0.0
    for done, size in enumerate(sizes[:-1], 1):
        n_left = len(sizes) - done
        log_count += _log_tables(n_left, size)
        steps += size * exp(min(log_count, 50.0))
        log_count = min(log_count, _log_tables(n_left, sum(sizes[done:])))
    return steps + sizes[-1]


def joining_cost_ns(group: Group) -> float:
    return 10.0 * limits.CAYLEY_JOININGS * sum(map(len, groups.ties(group)))


def simulate_ties(relative: Array, group: Group, theta: Array) -> list[Array]:
    """Per row: replicates of ``log Σ exp(-θ · terms)`` over the orders within several
    ties, and the terms' means. ``theta`` has a value for each rank, or for each row and rank.
    """
    labels, relative = groups.as_array(group), groups.sort_within(relative, group)
    free = np.bincount(labels)[labels] > 1

    def work(part: slice) -> Array:
        rows, own = relative[part], np.broadcast_to(theta, relative.shape)[part].copy()
        settled, draws = (
            kernels.open_paths(rows, free[None])[0],
            limits.CAYLEY_JOININGS // REPLICATES,
        )
        logs, means = join_paths(rows, labels, free, own, draws, REPLICATES, row_seeds(rows))
        return np.hstack([logs - (settled * own).sum(axis=1, keepdims=True), settled + means])

    return np.hsplit(map_rows(work, len(relative), joining_cost_ns(group)), [REPLICATES])


class Cayley(Distance):
    """The fewest swaps of any two items that turn one ordering into the other.

    The normaliser is ``Π_j (1 + j e^-θ)`` for j below m.
    """

    name = "cayley"
    by_swaps = is_rugged = can_anneal = True

    def measure(self, relative: Array) -> Array:
        return row_sums(kernels.transpositions_by_rank(relative))

    def log_normalizer(self, k: int, thetas: Array) -> Array:
        return np.log1p(np.exp(-thetas)[:, None] * np.arange(k)).sum(axis=1)

    def draw_exactly(self, k: int, theta: float, n: int, rng: np.random.Generator) -> Array:
        return draw_by_stages(np.full(k, theta), n, rng)

    def refine(self, group: Group) -> Group:
        is_affordable = _joining_steps(_tie_sizes(group)) <= limits.CAYLEY_STEPS
        return group if is_affordable else groups.largest_tie(group)

    def log_sum(self, relative: Array, group: Group, thetas: Array) -> Array:
        if len(groups.ties(group)) != 1:
            return super().log_sum(relative, group, thetas)
        (positions,) = groups.ties(group)
        least = row_sums(
            kernels.open_paths(relative, groups.as_array(group)[None] == positions[0])[0]
        )
        return np.multiply.outer(least, -thetas) + self.log_normalizer(len(positions), thetas)

    def log_block_sums(self, relative: Array, patterns: Array, thetas: Array) -> Array:
        return log_cycle_sums(relative, patterns, thetas)

    def pooled_cost_ns(self, rows: Rows) -> Array:
        sizes = np.sort(rows.tie_sizes, axis=1)
        first, inverse = distinct_rows(sizes, rows.n_items)
        steps = np.array([_joining_steps(tuple(own[own > 0].tolist())) for own in sizes[first]])
        is_pooled = (steps > 0) & (steps <= limits.CAYLEY_STEPS)
        return np.where(is_pooled, _STEP_NS * steps, np.inf)[inverse] + 10.0 * rows.size**2

    def formula_cost_ns(self, group: Group) -> float:
        return 5.0 * len(group) + _STEP_NS * _joining_steps(_tie_sizes(group))

    def cost_ns(self, group: Group) -> float:
        return joining_cost_ns(group) if self.is_simulated(group) else super().cost_ns(group)

    def log_each(self, relative: Array, group: Group, ts: Array, seeds: Array | None) -> Array:
        if not self.is_simulated(group):
            return super().log_each(relative, group, ts, seeds)
        sums = [simulate_ties(relative, group, t)[0] for t in ts]
        return np.stack(sums, axis=1) - self.log_normalizer(len(group), ts)[:, None]

    def medians(self, rows: Rows, weights: Array, quick: bool) -> Optimum | None:
        if rows.is_complete and rows.n_items > limits.PAIRED_ITEMS:
            return Optimum(self.guess_center(rows, weights)[None], False)
        if quick or not rows.is_complete or rows.n_items > limits.PROVED_CAYLEY_ITEMS:
            return None
        guess = best_assignment(-rows.rank_counts(weights)).centers[0]
        tolerance = 1e-12 * weights.sum()
        floor = self._cycles(rows, weights, guess) - tolerance

        def best_of(totals: Array, fixed: Fixed) -> list[tuple[float, Array]]:
            best = np.flatnonzero(totals >= max(totals.max() - tolerance, floor))[:MAX_TIES]
            centers = all_orders(rows.n_items - len(fixed))[best, ::-1]
            for item in reversed(fixed):
                centers = np.column_stack([centers + (centers >= item), np.full(len(best), item)])
            return [(totals[i], center) for i, center in zip(best, centers, strict=True)]

        found = [*chain.from_iterable(_visit_blocks(rows.order, weights, floor, best_of))]
        top = max(cycles for cycles, _ in found)
        centers = [center for cycles, center in found if cycles >= top - tolerance]
        return Optimum(np.array(centers[:MAX_TIES], np.int16), True)

    def _cycles(self, rows: Rows, weights: Array, center: Array) -> float:
        relative = np.argsort(center).astype(np.int16)[rows.order]
        return float((weights * (rows.n_items - self.measure(relative))).sum())

    def listed_gains(
        self, rows: Rows, weights: Array, center: Array, theta: float
    ) -> list[Array] | None:
        if not rows.is_complete or rows.n_items > limits.PROVED_CAYLEY_ITEMS:
            return None
        own = self._cycles(rows, weights, center)
        floor = own - limits.HOPELESS_CENTER / max(theta, 1e-300)
        return _visit_blocks(rows.order, weights, floor, lambda totals, _: theta * (totals - own))


def _visit_blocks[T](
    order: Array,
    weights: Array,
    floor: float,
    visit: Callable[[Array, Fixed], T],
    closed: float = 0.0,
    fixed: Fixed = (),
) -> list[T]:
    """``visit`` the total cycles of each block of centres in which some may reach ``floor``.

    Fixing the centre's last item leaves the same problem on one item fewer. Once few items
    remain, equal rows merge and all centres that end in the ``fixed`` items are scored at once.
    """
    k = order.shape[1]
    if k <= limits.DENSE_CAYLEY_ITEMS:
        by_last = kernels.most_cycles(lex_index(order), weights, _contractions(k), k)
        return [visit(closed + by_last[:, :k].T.ravel(), fixed)]

    def branch(items: slice) -> list[T]:
        visited = []
        for item in range(k)[items]:
            rest, gained = kernels.contract(order, weights, item)
            if closed + gained + _cycle_bound(rest, weights) >= floor:
                visited += _visit_blocks(
                    rest, weights, floor, visit, closed + gained, (*fixed, item)
                )
        return visited

    branch_ns = factorial(k - 1) / factorial(limits.DENSE_CAYLEY_ITEMS) * (3e5 + 30 * len(order))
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
