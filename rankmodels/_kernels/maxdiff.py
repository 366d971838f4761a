"""The MaxDiff model: the best and the worst of the items left are picked as a pair."""

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._types import Array


@kernel
def maxdiff_terms(
    orders: Array, n_picks: int, worth: Array, with_scores: bool
) -> tuple[Array, Array]:
    """Each row's log-probability, and its derivatives in the log-worths.

    The sums of the worths left, and of their inverses, grow from the inside out.
    """
    (n, k), inverse, log_worth = orders.shape, 1 / worth, np.log(worth)
    log_p, scores = np.zeros(n), np.zeros((n * with_scores, len(worth)))
    as_best, as_worst = np.empty(n_picks), np.empty(n_picks)
    for row in range(n):
        total, inverses = 0.0, 0.0
        for at in range(n_picks, k - n_picks):
            total, inverses = total + worth[orders[row, at]], inverses + inverse[orders[row, at]]
        for turn in range(n_picks - 1, -1, -1):
            best, worst = orders[row, turn], orders[row, k - 1 - turn]
            total, inverses = (
                total + worth[best] + worth[worst],
                inverses + inverse[best] + inverse[worst],
            )
            pairs = total * inverses - (k - 2 * turn)
            log_p[row] += log_worth[best] - log_worth[worst] - np.log(pairs)
            as_best[turn], as_worst[turn] = inverses / pairs, total / pairs
        if not with_scores:
            continue
        best_so_far, worst_so_far = 0.0, 0.0
        for turn in range((k + 1) // 2):
            is_picked = turn < n_picks
            if is_picked:
                best_so_far, worst_so_far = (
                    best_so_far + as_best[turn],
                    worst_so_far + as_worst[turn],
                )
            for at, sign in ((turn, 1), (k - 1 - turn, -1)):
                item = orders[row, at]
                expected = worth[item] * best_so_far - inverse[item] * worst_so_far
                scores[row, item] = sign * is_picked - expected
    return log_p, scores
