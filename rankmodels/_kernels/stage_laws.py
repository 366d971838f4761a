"""The laws of the terms of a generalized Mallows model, and the θ that give them certain means.

A row's term for each of its ranks has the θ of the centre's place that holds that rank.
"""

import math

import numpy as np

from rankmodels._kernels.jit import inlined, kernel
from rankmodels._types import Array


@inlined
def _geometric_moments(n: float, theta: float) -> tuple[float, float]:
    """The mean and variance of v = 0..n-1 with weights exp(-θv)."""
    if n * theta < 1e-3:
        return (n - 1) / 2 - theta * (n * n - 1) / 12, (n * n - 1) / 12
    one, many = 1 / math.expm1(min(theta, 700.0)), 1 / math.expm1(min(n * theta, 700.0))
    return one - n * many, one * (1 + one) - n * n * many * (1 + many)


@kernel
def geometric_laws(n: Array, theta: Array) -> tuple[Array, Array]:
    """For flat arrays: ``log(1 + e^-θ + ... + e^-θ(n-1))``, accurate at any θ, and the mean power."""
    log_sums, means = np.zeros(len(n)), np.zeros(len(n))
    for i in range(len(n)):
        if n[i] > 1:
            own = max(theta[i], 1e-100)
            beyond_one = math.exp(-own) * math.expm1(-own * (n[i] - 1)) / math.expm1(-own)
            log_sums[i], means[i] = math.log1p(beyond_one), _geometric_moments(n[i], theta[i])[0]
    return log_sums, means


@kernel
def geometric_decays(theta: Array) -> Array:
    """How fast the log of each stage's variance falls as its θ rises."""
    decays, step = np.zeros(len(theta)), 0.02
    for place in range(len(theta) - 1):
        n, own = len(theta) - place, min(theta[place], 100.0)
        ratio = _geometric_moments(n, own)[1] / _geometric_moments(n, own + step)[1]
        decays[place] = math.log(ratio) / step
    return decays


@kernel
def fit_geometric(n: Array, means: Array, largest: float) -> Array:
    """For flat arrays, by Newton's method from the value for n = ∞. The mean is convex in θ."""
    thetas = np.zeros(len(n))
    for i in range(len(n)):
        if 2 * means[i] >= n[i] - 1:
            continue
        theta = math.log1p(1 / max(means[i], math.exp(-largest)))
        for _ in range(30):
            mean, variance = _geometric_moments(n[i], theta)
            step = (mean - means[i]) / (variance + 1e-300)
            theta, before = min(max(theta + step, 0.0), largest), theta
            if abs(theta - before) < 1e-7:
                break
        thetas[i] = theta
    return thetas


@kernel
def independent_sums(
    least: Array, spare: Array, places: Array, theta: Array, log_spare: Array, mean_spare: Array
) -> tuple[Array, Array]:
    """``log Σ exp(-θ · terms)`` and the terms' means, where each is its least plus a free part.

    That part's law is tabled by ``[place, spare]``. The rows take the ``places`` in turn.
    """
    log_sums, means = np.empty(len(least)), np.empty(least.shape)
    for row in range(len(least)):
        total, own = 0.0, row if len(places) > 1 else 0
        for rank in range(least.shape[1]):
            place, width = np.uint16(places[own, rank]), np.uint16(spare[row, rank])
            total += log_spare[place, width] - least[row, rank] * theta[place]
            means[row, rank] = least[row, rank] + mean_spare[place, width]
        log_sums[row] = total
    return log_sums, means


@kernel
def fixed_sums(terms: Array, places: Array, theta: Array) -> tuple[Array, Array]:
    """`independent_sums` where nothing is free."""
    log_sums, means = np.empty(len(terms)), np.empty(terms.shape)
    for row in range(len(terms)):
        total, own = 0.0, row if len(places) > 1 else 0
        for rank in range(terms.shape[1]):
            means[row, rank] = terms[row, rank]
            total -= terms[row, rank] * theta[np.uint16(places[own, rank])]
        log_sums[row] = total
    return log_sums, means


@inlined
def _include(mass: Array, nodes: Array, price: float) -> float:
    """Multiply the integrand by an item's factor and rescale it to sum 1. Returns the former sum."""
    total = 0.0
    for node in range(len(nodes)):
        mass[node] *= 1 - price + price * nodes[node]
        total += mass[node]
    for node in range(len(nodes)):
        mass[node] *= 1 / total
    return total


@inlined
def _odds_of_moving(mass: Array, nodes: Array, price: float) -> float:
    """An item's odds of being out of place, over its price."""
    moved, stays = 0.0, 0.0
    for node in range(len(nodes)):
        without = mass[node] / (1 - price + price * nodes[node])
        moved, stays = moved + without * (nodes[node] - 1), stays + without
    return max(moved, 0.0) / stays


@kernel
def hamming_sums(
    relative: Array, groups: Array, places: Array, theta: Array, nodes: Array, weights: Array
) -> tuple[Array, Array]:
    """``log Σ exp(-θ · terms)`` over the orders within each row's groups, and the terms' means.

    An item can be in place only if its own position is in its group. Among those that can, beside
    n that cannot, the sum is ``∫ e^-s s^n Π_j (1 + e^-θ_j (s - 1)) ds``. The rows take the
    ``groups`` and the ``places`` of their ranks in turn.
    """
    (n, k), prices = relative.shape, np.exp(-theta)
    log_sums, means = np.zeros(n), np.ones((n, k))
    mass, sizes, is_home = np.empty(len(nodes)), np.empty(k, np.int64), np.empty(k, np.bool_)
    for row in range(n):
        group, place = groups[row % len(groups)], places[row % len(places)]
        sizes[:] = 0
        for at in range(k):
            rank = relative[row, at]
            is_home[rank] = group[rank] == group[at]
            sizes[group[at]] += 1
            log_sums[row] -= 0.0 if is_home[rank] else theta[place[rank]]
            means[row, rank] = not is_home[rank]
        for first in range(k):
            if sizes[first] < 2:
                continue
            mass[:], product = weights, 1.0
            for rank in range(first, k):
                if group[rank] == first:
                    product *= _include(mass, nodes, prices[place[rank]] if is_home[rank] else 1.0)
                    if product > 1e200:
                        log_sums[row], product = log_sums[row] + math.log(product), 1.0
            log_sums[row] += math.log(product)
            for rank in range(first, k):
                if group[rank] == first and is_home[rank]:
                    odds = prices[place[rank]] * _odds_of_moving(mass, nodes, prices[place[rank]])
                    means[row, rank] = odds / (1 + odds)
    return log_sums, means


@kernel
def fit_hamming(means: Array, nodes: Array, weights: Array, largest: float, n_sweeps: int) -> Array:
    """``[case, place]``, by iterative proportional fitting: each θ in turn gives its own term the right mean."""
    thetas, prices, mass = np.empty(means.shape), np.empty(means.shape[1]), np.empty(len(nodes))
    least = math.exp(-largest)
    for case, own in enumerate(means):
        targets, n_moved = own / np.maximum(1 - own, least), max(own.sum(), 1.0)
        mass[:] = weights
        for j in range(len(own)):
            prices[j] = min(max(targets[j] / n_moved, least), 1.0)
            _include(mass, nodes, prices[j])
        for _ in range(n_sweeps):
            change = 0.0
            for j, before in enumerate(prices):
                odds = max(_odds_of_moving(mass, nodes, before), least)
                prices[j] = min(max(targets[j] / odds, least), 1.0)
                for node in range(len(nodes)):
                    mass[node] /= 1 - before + before * nodes[node]
                _include(mass, nodes, prices[j])
                change = max(change, abs(prices[j] / before - 1))
            if change < 1e-9:
                break
        for j in range(len(own)):
            thetas[case, j] = 0.0 - math.log(prices[j])
    return thetas
