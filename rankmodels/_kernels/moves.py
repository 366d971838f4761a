"""How a row's likelihood changes when one item of the centre moves, given who met whom."""

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._types import Array


@kernel
def add_move_ratios(ratio: Array, weight: float, expected: Array) -> None:
    """Add to ``expected[a, b]`` the likelihood ratio of moving the centre's rank a to rank b.

    ``ratio[a, b]`` is the ratio for reversing that one pair: 1 unless the sort compared it.
    It is reset to 1 on the way.
    """
    m = len(ratio)
    for a in range(m):
        product = weight
        for b in range(a + 1, m):
            product *= ratio[a, b]
            expected[a, b] += product
            ratio[a, b] = 1.0
        product = weight
        for b in range(a - 1, -1, -1):
            product *= ratio[a, b]
            expected[a, b] += product
            ratio[a, b] = 1.0


@kernel
def note_comparison(ratio: Array, ahead: int, behind: int, odds: float) -> None:
    ratio[ahead, behind] = ratio[behind, ahead] = 1 / odds if ahead < behind else odds


@kernel
def add_log_ratios(expected: Array, weight: float, gains: Array) -> None:
    """Add one row's log-likelihood ratios to the gains, and reset them."""
    for a in range(len(gains)):
        for b in range(len(gains)):
            gains[a, b] += weight * np.log(min(max(expected[a, b], 1e-300), 1e300))
            expected[a, b] = 0.0
