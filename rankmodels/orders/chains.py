"""Draws from a distribution of which only the log-probability is known."""

import math
from collections.abc import Callable

import numpy as np

from rankmodels import limits
from rankmodels._kernels.ordering import move_each
from rankmodels._kernels.permutations import all_orders
from rankmodels._types import Array


def mixing_steps(k: int) -> int:
    return int(40 * k * math.log(k))


def draw_from(
    log_p: Callable[[Array], Array], start: Array, n: int, rng: np.random.Generator
) -> Array:
    """Exact draws for up to 8 items. Beyond, the ends of n independent Metropolis chains."""
    k = len(start)
    if k <= limits.TABLE_ITEMS:
        chances = np.exp(log_p(all_orders(k))) if k > 1 else np.ones(1)
        return all_orders(k)[rng.choice(len(chances), n, p=chances / chances.sum())]
    return advance(log_p, np.tile(start.astype(np.int16), (n, 1)), mixing_steps(k), rng)


def advance(
    log_p: Callable[[Array], Array], orders: Array, steps: int, rng: np.random.Generator
) -> Array:
    """Metropolis steps that swap two items or move one, over a span that is log-uniform, so that
    both concentrated and diffuse distributions mix.
    """
    n, k = len(orders), int(orders.shape[1])
    orders, current = orders.copy(), np.array(log_p(orders))
    for _ in range(steps):
        source = rng.integers(k, size=n)
        target = source + (k ** rng.random(n)).astype(int) * (2 * rng.integers(2, size=n) - 1)
        target = np.where((target < 0) | (target >= k), source, target)
        proposed = move_each(orders.copy(), rng.random(n) < 0.5, source, target)
        value = log_p(proposed)
        accept = value >= current - rng.exponential(size=n)
        orders[accept], current[accept] = proposed[accept], value[accept]
    return orders
