"""The Plackett-Luce likelihood of rows with unknown positions, and its gradient in the log-worths.

``worth[row, position]`` is in the row's order. The positions in groups, and their items, are free.
"""

import numpy as np

from rankmodels._kernels.islands import average_islands
from rankmodels._kernels.jit import kernel
from rankmodels._kernels.lanes import count_bits, lowest_bit
from rankmodels._kernels.streams import uniform_at
from rankmodels._types import Array


@kernel
def _find_free(group: Array, free: Array, is_known: Array) -> int:
    """Write the positions that are in groups. Returns their number."""
    for at in range(len(group)):
        is_known[at] = group[at] == at
        is_known[group[at]] &= group[at] == at
    u = 0
    for at in range(len(group)):
        free[u] = at
        u += not is_known[at]
    return u


@kernel
def sum_over_subsets(
    worth: Array, groups: Array, sizes: Array, most_free: int
) -> tuple[Array, Array]:
    """Each row's probability and its log's gradient, by a recursion over the free items left.

    A row with more than ``most_free`` of them gets 0.
    """
    n, width = worth.shape
    chances, gradient = np.zeros(n), np.zeros((n, width))
    free, is_known, own = np.empty(width, np.int64), np.empty(width, np.bool_), np.empty(width)
    edge, allowed = np.empty(width + 2, np.int64), np.empty(width + 1, np.int64)
    left, onward, reached = (
        np.zeros(1 << most_free),
        np.empty(1 << most_free),
        np.empty(1 << most_free),
    )
    known, waits = np.zeros(width + 1), np.empty(width)
    for row in range(n):
        w, group, k = worth[row], groups[row], sizes[row]
        u = _find_free(group[:k], free, is_known)
        if u > most_free:
            continue
        # With n_left items left, the positions from edge[n_left + 1] + 1 to edge[n_left] are filled.
        edge[0], edge[u + 1], allowed[0], known[k], gradient[row, :k] = k, -1, 0, 0.0, 1.0
        for i in range(u):
            edge[u - i], own[i], allowed[u - i] = free[i], w[free[i]], 0
            for j in range(u):
                allowed[u - i] |= (group[free[i]] == group[free[j]]) << j
        for at in range(k - 1, -1, -1):
            known[at], waits[at] = known[at + 1] + w[at] * is_known[at], 0.0
        for subset in range(1 << u):
            n_left, total = count_bits(subset), 1.0
            if subset:
                left[subset] = left[subset & (subset - 1)] + own[lowest_bit(subset)]
                total, choices = 0.0, subset & allowed[n_left]
                while choices:
                    j = lowest_bit(choices)
                    total, choices = total + own[j] * onward[subset ^ (1 << j)], choices ^ (1 << j)
                total /= left[subset] + known[edge[n_left]]
            for at in range(edge[n_left + 1] + 1, edge[n_left]):
                total *= w[at] / (left[subset] + known[at])
            onward[subset], reached[subset] = total, 0.0
        chances[row] = onward[(1 << u) - 1]
        reached[(1 << u) - 1] = 1 / max(chances[row], 1e-300)
        for subset in range((1 << u) - 1, -1, -1):
            n_left, mass = count_bits(subset), reached[subset]
            posterior, wait = mass * onward[subset], 0.0
            for at in range(edge[n_left + 1] + 1, min(edge[n_left] + 1, k)):
                time = 1 / (left[subset] + known[at])
                mass *= time * w[at] if is_known[at] else time
                waits[at], wait = waits[at] + posterior * time, wait + posterior * time
            choices = subset
            while choices:
                j = lowest_bit(choices)
                choices ^= 1 << j
                gradient[row, free[j]] -= own[j] * wait
                reached[subset ^ (1 << j)] += mass * own[j] * (allowed[n_left] >> j & 1)
        wait = 0.0
        for at in range(k):
            wait += waits[at]
            gradient[row, at] -= w[at] * wait * is_known[at]
    return chances, gradient


@kernel
def simulate_races(
    worth: Array, guess: Array, group: Array, draws: int, islands: int, seeds: Array
) -> tuple[Array, Array]:
    """``[row, island]`` log-probabilities and the gradient, with each group's order drawn as a race
    at the worths ``guess``. If those are the true ones, no weight exceeds 1.
    """
    n, k = worth.shape
    log_p, gradient = np.empty((n, islands)), np.zeros((n, k))
    log_weights, slopes = np.empty(islands * draws), np.empty((islands * draws, k))
    order, times, rest, rivals = np.empty(k, np.int64), np.empty(k), np.empty(k), np.empty(k)
    previous, latest = np.empty(k, np.int64), np.full(k, -1)
    for at in range(k):
        previous[at], latest[group[at]] = latest[group[at]], at
    for row in range(n):
        for draw in range(islands * draws):
            for item in range(k):
                times[item] = -np.log1p(-uniform_at(seeds[row], draw * k + item)) / guess[row, item]
                at = item
                while previous[at] >= 0 and times[order[previous[at]]] > times[item]:
                    order[at], at = order[previous[at]], previous[at]
                order[at], rivals[item] = item, 0.0
            total, log_weight, wait = 0.0, 0.0, 0.0
            for at in range(k - 1, -1, -1):
                item = order[at]
                total += worth[row, item]
                rest[at] = total
                rivals[group[at]] += guess[row, item]
                proposed = guess[row, item] / rivals[group[at]]
                log_weight += np.log(worth[row, item] / total / proposed)
            for at in range(k):
                wait += 1 / rest[at]
                slopes[draw, order[at]] = 1 - worth[row, order[at]] * wait
            log_weights[draw] = log_weight
        weights = average_islands(log_weights, log_p[row])
        for draw in range(islands * draws):
            for item in range(k):
                gradient[row, item] += weights[draw] * slopes[draw, item]
    return log_p, gradient
