"""Benter's model: at each place, a choice among the items left by their worths to a power.

A tie is summed over the sets of its items that are left, since those and the later ones are all that a
choice depends on. ``strength[place, item]`` is the power of the worth.
"""

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._kernels.lanes import lowest_bit
from rankmodels._types import Array


@kernel
def _next_of_its_size(subset: int) -> int:
    """Gosper's step."""
    carried = subset + (subset & -subset)
    return carried | ((carried ^ subset) >> (lowest_bit(subset) + 2))


@kernel
def _sum_tie(order: Array, start: int, stop: int, strength: Array, tables: Array) -> float:
    """The log-chance that the items from start to stop take those places in any order.

    For each set left, ``tables`` gets its chance to fill the last of them, scaled against underflow;
    the total strength; and the sum of its items' strengths times the chances without them.
    """
    n, log_p = stop - start, 0.0
    chances, totals, weights = tables[0], tables[1], tables[2]
    chances[0], scale = 1.0, 1.0
    for n_left in range(1, n + 1):
        own, later, top, left = strength[stop - n_left], 0.0, 1e-300, (1 << n_left) - 1
        for at in range(stop, len(order)):
            later += own[np.uint16(order[at])]
        while left < 1 << n:
            total, weight, rest = later, 0.0, left
            while rest:
                one = own[np.uint16(order[start + lowest_bit(rest)])]
                total, weight = total + one, weight + one * chances[left ^ (rest & -rest)]
                rest &= rest - 1
            chances[left], totals[left], weights[left] = weight / scale / total, total, weight
            top, left = max(top, chances[left]), _next_of_its_size(left)
        log_p, scale = log_p + np.log(top), top
    return log_p


@kernel
def _derive_tie(
    order: Array,
    start: int,
    stop: int,
    strength: Array,
    log_worth: Array,
    damping: Array,
    tables: Array,
    by_worth: Array,
    by_damping: Array,
) -> None:
    """After `_sum_tie`, go through the places with each set's posterior chance of being left."""
    n = stop - start
    chances, totals, weights, posterior = tables[0], tables[1], tables[2], tables[3]
    posterior[: 1 << n] = 0.0
    posterior[(1 << n) - 1] = 1.0
    for place in range(start, stop):
        own, pull, left = strength[place], 0.0, (1 << (stop - place)) - 1
        while left < 1 << n:
            share, rest = posterior[left] / totals[left], left
            appeal = posterior[left] / max(weights[left], 1e-300)
            while rest:
                item, fewer = np.uint16(order[start + lowest_bit(rest)]), left ^ (rest & -rest)
                chosen = appeal * own[item] * chances[fewer]
                posterior[fewer] += chosen
                by_worth[item] += damping[place] * (chosen - share * own[item])
                by_damping[place] += log_worth[item] * (chosen - share * own[item])
                rest &= rest - 1
            pull, left = pull + share, _next_of_its_size(left)
        for at in range(stop, len(order)):
            item = np.uint16(order[at])
            by_worth[item] -= damping[place] * pull * own[item]
            by_damping[place] -= log_worth[item] * pull * own[item]


@kernel
def benter_terms(
    orders: Array, blocks: Array, log_worth: Array, damping: Array, with_scores: bool
) -> tuple[Array, Array, Array]:
    """Each row's log-probability, and its derivatives in the log-worths and in the exponents."""
    (n, k), m, n_choices = orders.shape, len(log_worth), np.int64(blocks[-1])
    strength, widest = np.empty((n_choices, m)), 1
    for place in range(n_choices):
        widest = max(widest, place + 1 - blocks[place])
        for item in range(m):
            strength[place, item] = np.exp(damping[place] * log_worth[item])
    log_p, tables = np.zeros(n), np.empty((4, 1 << widest))
    by_worth, by_damping = np.zeros((n * with_scores, m)), np.zeros((n * with_scores, len(damping)))
    for row in range(n):
        product = 1.0
        for place in range(n_choices):
            if blocks[place + 1] <= place:  # a tie is summed at its last place
                continue
            if blocks[place] < place:
                order, start, stop = orders[row], np.int64(blocks[place]), place + 1
                log_p[row] += _sum_tie(order, start, stop, strength, tables)
                if with_scores:
                    worths, exponents = by_worth[row], by_damping[row]
                    _derive_tie(
                        order, start, stop, strength, log_worth, damping, tables, worths, exponents
                    )
                continue
            chosen, total, moment = np.uint16(orders[row, place]), 0.0, 0.0
            for at in range(place, k):
                item = np.uint16(orders[row, at])
                total += strength[place, item]
                moment += strength[place, item] * log_worth[item]
            log_p[row] += damping[place] * log_worth[chosen]
            if not 1e-150 < product * total < 1e150:
                log_p[row], product = log_p[row] - np.log(product), 1.0
            product *= total
            if with_scores:
                by_damping[row, place] = log_worth[chosen] - moment / total
                by_worth[row, chosen] += damping[place]
                pull = damping[place] / total
                for at in range(place, k):
                    item = np.uint16(orders[row, at])
                    by_worth[row, item] -= pull * strength[place, item]
        log_p[row] -= np.log(product)
    return log_p, by_worth, by_damping
