"""Cycles of relative orders."""

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._kernels.streams import uniform_at
from rankmodels._types import Array


@kernel
def transpositions_by_rank(relative: Array) -> Array:
    """``[row, r]``: 0 if r is the largest rank in its cycle, else 1. Their sum is the distance."""
    n, k = relative.shape
    stages = np.empty((n, k), np.int16)
    image, source = np.empty(k, np.uint16), np.empty(k, np.uint16)
    for row in range(n):
        for i in range(k):
            image[i] = relative[row, i]
            source[np.uint16(relative[row, i])] = i
        # Cutting each rank out of its cycle in turn needs no unpredictable branch.
        for r in range(k):
            after, before = image[r], source[r]
            stages[row, r] = after != r
            image[before], source[after] = after, before
    return stages


@kernel
def closed_cycles(relative: Array, free: Array) -> Array:
    """The number of cycles of each row that avoid the ``free`` positions."""
    n, k = relative.shape
    counts, seen = np.zeros(n, np.int64), np.empty(k, np.bool_)
    for row in range(n):
        for i in range(k):
            seen[i] = free[i]
        for start in range(k):
            at = start
            while not seen[at]:
                seen[at] = True
                at = relative[row, at]
                counts[row] += at == start
    return counts


@kernel
def sample_transpositions(seeds: Array, stay: Array) -> Array:
    """Relative orders in which rank r is the largest in its cycle with chance ``stay[r]``."""
    k = len(stay)
    orders, slope = np.empty((len(seeds), k), np.int16), np.empty(k)
    for r in range(k):
        slope[r] = (k - 1 - r) / (1 - stay[r]) if stay[r] < 1 else 0.0
    for row in range(len(seeds)):
        for r in range(k - 1, -1, -1):
            u = uniform_at(seeds[row], r) - stay[r]
            other = np.uint64(min(r + (u >= 0) * (1 + int(u * slope[r])), k - 1))
            orders[row, r] = r
            orders[row, r] = orders[row, other]
            orders[row, other] = r
    return orders


@kernel
def contract(orders: Array, weights: Array, item: int) -> tuple[Array, float]:
    """Fix the centre's last item: the rows of the problem that remains, and the weight of the
    rows in which a cycle closes. The row's last item takes the fixed item's place.
    """
    n, k = orders.shape
    rest, closed = np.empty((n, k - 1), np.int16), 0.0
    for row in range(n):
        last = orders[row, k - 1]
        closed += weights[row] * (last == item)
        for i in range(k - 1):
            value = last if orders[row, i] == item else orders[row, i]
            rest[row, i] = value - (value > item)
    return rest, closed


@kernel
def contract_dense(weights: Array, cycles: Array, into: Array) -> tuple[Array, Array]:
    """`contract` for every item of many problems, each given as weights on all k! rows.

    ``into[item, x]`` is the row that x becomes, plus (k-1)! if a cycle closes.
    """
    k, n = into.shape
    size = n // k
    rest, more = np.empty((len(weights) * k, size)), np.empty(len(weights) * k)
    sums = np.empty(2 * size)
    for problem in range(len(weights)):
        for item in range(k):
            for x in range(2 * size):
                sums[x] = 0.0
            for x in range(n):
                sums[into[item, x]] += weights[problem, x]
            closed = cycles[problem]
            for x in range(size):
                rest[problem * k + item, x] = sums[x] + sums[size + x]
                closed += sums[size + x]
            more[problem * k + item] = closed
    return rest, more


@kernel
def most_fixed_points(orders: Array, weights: Array) -> float:
    """An upper bound on the weighted number of items that any one centre leaves in place."""
    n, k = orders.shape
    counts, total = np.zeros((k, k)), 0.0
    for row in range(n):
        for i in range(k):
            counts[i, np.uint16(orders[row, i])] += weights[row]
    for i in range(k):
        top = 0.0
        for item in range(k):
            top = max(top, counts[i, item])
        total += top
    return total
