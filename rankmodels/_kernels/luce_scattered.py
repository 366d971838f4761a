"""The Plackett-Luce likelihood of rows with unknown positions, and its gradient in the log-worths.

``worth[row, position]`` is in the row's order, and ``free`` lists the positions in groups.
"""

import numpy as np

from rankmodels._kernels.islands import average_islands
from rankmodels._kernels.jit import kernel
from rankmodels._kernels.lanes import count_bits, lowest_bit
from rankmodels._kernels.streams import uniform_at
from rankmodels._types import Array


@kernel
def sum_over_subsets(worth: Array, group: Array, free: Array) -> tuple[Array, Array]:
    """Each row's probability and its log's gradient, by a recursion over the free items left."""
    (n, k), u = worth.shape, len(free)
    chances, gradient = np.empty(n), np.ones((n, k))
    # With n_left items left, the positions from edge[n_left + 1] + 1 to edge[n_left] are filled.
    edge, allowed = np.full(u + 2, -1), np.zeros(u + 1, np.int64)
    edge[0], is_known = k, np.ones(k, np.bool_)
    for i in range(u):
        edge[u - i], is_known[free[i]] = free[i], False
        for j in range(u):
            allowed[u - i] |= (group[free[i]] == group[free[j]]) << j
    left, onward, reached = np.zeros(1 << u), np.empty(1 << u), np.empty(1 << u)
    known, waits = np.zeros(k + 1), np.empty(k)
    for row in range(n):
        w, own = worth[row], worth[row][free]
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
        chances[row], reached[-1] = onward[-1], 1 / max(onward[-1], 1e-300)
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
