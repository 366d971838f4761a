"""Inversions of relative orders."""

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._kernels.lanes import count_bits
from rankmodels._kernels.streams import uniform_at
from rankmodels._types import Array


@kernel
def inversions_by_rank(relative: Array, group: Array) -> Array:
    """``[row, r]``: how many items that the centre puts after rank r are in blocks ahead of it."""
    n, k = relative.shape
    stages = np.empty((n, k), np.int16)
    for row in range(n):
        seen, ahead = 0, 0
        for j in range(k):
            rank = relative[row, j]
            if k < 64:
                if group[j] == j:
                    ahead = seen
                seen |= 1 << rank
                count = count_bits(ahead >> rank)
            else:
                count = 0
                for i in range(group[j]):
                    count += relative[row, i] > rank
            stages[row, np.uint16(rank)] = count
    return stages


@kernel
def log_kendall_normalizer(k: int, thetas: Array) -> Array:
    """``Σ_j log(1 + e^-θ + ... + e^-jθ)`` for j below k."""
    out = np.zeros(len(thetas))
    for level in range(len(thetas)):
        ratio, beyond_one = np.exp(-thetas[level]), 0.0
        for _ in range(1, k):
            beyond_one = ratio * (1 + beyond_one)
            out[level] += np.log1p(beyond_one)
    return out


@kernel
def row_sums(table: Array) -> Array:
    """``table.sum(axis=1)``, which numpy does slowly for short rows."""
    sums = np.empty(len(table), np.int64)
    for row in range(len(table)):
        total = 0
        for i in range(table.shape[1]):
            total += table[row, i]
        sums[row] = total
    return sums


@kernel
def column_sums(table: Array, weights: Array) -> Array:
    """``weights @ table`` without converting the table."""
    sums = np.zeros(table.shape[1])
    for row in range(len(table)):
        for i in range(table.shape[1]):
            sums[i] += weights[row] * table[row, i]
    return sums


@kernel
def sample_inversions(seeds: Array, cdf: Array) -> Array:
    """Relative orders in which rank r follows v later ranks, with v drawn from ``cdf[r]``."""
    k, width = len(cdf), 256
    orders = np.empty((len(seeds), k), np.int16)
    # Samples run side by side, because a branch on each draw would be mispredicted.
    position, u = np.empty((k, width), np.int16), np.empty(width)
    for start in range(0, len(seeds), width):
        n = min(width, len(seeds) - start)
        for rank in range(k - 1, -1, -1):
            mine = position[rank]
            for s in range(n):
                u[s], mine[s] = uniform_at(seeds[start + s], rank), 0
            for v in range(k - 1 - rank):
                edge = cdf[rank, v]
                for s in range(n):
                    mine[s] += u[s] >= edge
            for later in range(rank + 1, k):
                theirs = position[later]
                for s in range(n):
                    theirs[s] += theirs[s] >= mine[s]
        for s in range(n):
            for rank in range(k):
                orders[start + s, np.uint16(position[rank, s])] = rank
    return orders
