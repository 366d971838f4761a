"""The sum over all orderings of a weight that is a product over their places."""

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._kernels.lanes import count_bits, lowest_bit
from rankmodels._types import Array


@kernel
def sum_orderings(
    low: Array, high: Array, bits: int, stages: Array, cells: Array
) -> tuple[float, float, float]:
    """The best score, ``log Σ exp(score - best)``, and the mean of ``best - score`` in that sum.

    Giving place p to item a, out of the set S still to be placed, scores
    ``stages[p] * (low[S % 2**bits, a] + high[S >> bits, a]) + cells[p, a]``.
    """
    m, mask = low.shape[1], (1 << bits) - 1
    best = np.zeros(1 << m)
    for subset in range(1, 1 << m):
        top, rest, place = -np.inf, subset, np.uint64(m - count_bits(subset))
        early, late = np.uint64(subset & mask), np.uint64(subset >> bits)
        while rest:
            a = np.uint64(lowest_bit(rest))
            step = stages[place] * (low[early, a] + high[late, a]) + cells[place, a]
            top = max(top, step + best[np.uint64(subset ^ (rest & -rest))])
            rest &= rest - 1
        best[subset] = top

    # Measured against the best way to go on, no step has a weight above 1. A set of k items
    # therefore adds at most k! times its mass to a total of at least 1.
    negligible = np.full(m + 1, 1e-15)
    for size in range(1, m + 1):
        negligible[size] = negligible[size - 1] / size
    mass, weighted_loss = np.zeros(1 << m), np.zeros(1 << m)
    mass[-1] = 1.0
    for subset in range((1 << m) - 1, 0, -1):
        size = count_bits(subset)
        if mass[subset] < negligible[size]:
            continue
        rest, place = subset, np.uint64(m - size)
        early, late = np.uint64(subset & mask), np.uint64(subset >> bits)
        while rest:
            a, after = np.uint64(lowest_bit(rest)), np.uint64(subset ^ (rest & -rest))
            rest &= rest - 1
            step = stages[place] * (low[early, a] + high[late, a]) + cells[place, a]
            loss = best[subset] - (step + best[after])
            if loss < 80:
                weight = np.exp(-loss)
                mass[after] += weight * mass[subset]
                weighted_loss[after] += weight * (weighted_loss[subset] + loss * mass[subset])
    return best[-1], np.log(mass[0]), weighted_loss[0] / mass[0]
