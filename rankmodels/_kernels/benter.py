"""Benter's model: at each place, a choice among the items left by their worths to a power."""

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._types import Array


@kernel
def benter_terms(
    orders: Array, n_choices: int, log_worth: Array, damping: Array, with_scores: bool
) -> tuple[Array, Array, Array]:
    """Each row's log-probability, and its derivatives in the log-worths and in the exponents."""
    (n, k), m = orders.shape, len(log_worth)
    strength = np.empty((n_choices, m))
    for place in range(n_choices):
        for item in range(m):
            strength[place, item] = np.exp(damping[place] * log_worth[item])
    log_p = np.zeros(n)
    by_worth, by_damping = np.zeros((n * with_scores, m)), np.zeros((n * with_scores, len(damping)))
    for row in range(n):
        product = 1.0
        for place in range(n_choices):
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
