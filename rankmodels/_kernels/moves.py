"""How a row's likelihood changes when one item of the centre moves, given who met whom."""

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._types import Array


@kernel
def add_move_ratios(ratio: Array, weight: float, expected: Array) -> None:
    """Add to ``expected[:, a, b]`` the likelihood ratio of moving the centre's rank a to rank b,
    and its square.

    ``ratio[a, b]`` is the ratio for reversing that one pair: 1 unless the sort compared it.
    It is reset to 1 on the way.
    """
    m = len(ratio)
    for a in range(m):
        product = 1.0
        for b in range(a + 1, m):
            product *= ratio[a, b]
            expected[0, a, b] += weight * product
            expected[1, a, b] += weight * product * product
            ratio[a, b] = 1.0
        product = 1.0
        for b in range(a - 1, -1, -1):
            product *= ratio[a, b]
            expected[0, a, b] += weight * product
            expected[1, a, b] += weight * product * product
            ratio[a, b] = 1.0


@kernel
def note_comparison(ratio: Array, ahead: int, behind: int, odds: float) -> None:
    ratio[ahead, behind] = ratio[behind, ahead] = 1 / odds if ahead < behind else odds


@kernel
def add_log_ratios(expected: Array, n_draws: float, weight: float, gains: Array) -> None:
    """Add one row's log-likelihood ratios to the gains, and reset them.

    The log of a mean of few draws is too low, which over thousands of rows would hide real gains.
    """
    per_variance = 0.5 / max(n_draws - 1, 1.0)
    for a in range(len(gains)):
        for b in range(len(gains)):
            mean = min(max(expected[0, a, b], 1e-150), 1e150)
            bias = min(max(expected[1, a, b] / (mean * mean) - 1, 0.0) * per_variance, 0.5)
            gains[a, b] += weight * (np.log(mean) + bias)
            expected[0, a, b] = expected[1, a, b] = 0.0


@kernel
def accuracy_derivatives(relative: Array, chances: Array, p: float, q: float) -> Array:
    """Each row's derivative in the logit of p, from the chances that its pairs were compared; and
    a guess at the second derivative, which takes those events for independent.
    """
    n, k = relative.shape
    out = np.empty((2, n))
    for row in range(n):
        slope, curvature, pair = 0.0, 0.0, 0
        for i in range(k):
            for j in range(i + 1, k):
                chance, effect = (
                    chances[row, pair],
                    q if relative[row, i] < relative[row, j] else -p,
                )
                slope += chance * effect
                curvature += chance * ((1 - chance) * effect**2 - p * q)
                pair += 1
        out[0, row], out[1, row] = slope, curvature
    return out


@kernel
def add_reversal_gains(
    ranks: Array, chances: Array, weights: Array, shares: Array, odds: float, gains: Array
) -> None:
    """To ``gains[a, b]``, for a > b, add that of reversing those ranks of the centre and no others.

    That multiplies a row's likelihood by exactly ``1 + chance (ratio - 1)``. In a mixture, the
    chance is also that of belonging to the cluster.
    """
    n, k = ranks.shape
    for row in range(n):
        pair = 0
        for i in range(k):
            for j in range(i + 1, k):
                a, b = ranks[row, i], ranks[row, j]
                chance = min(shares[row] * chances[row, pair], 1.0)
                ratio = 1 - chance + chance * (odds if a > b else 1 / odds)
                gains[max(a, b), min(a, b)] += weights[row] * np.log(ratio)
                pair += 1
