"""The chances of all top-k lists under noisy insertion by linear search.

Forward, a new item meets the first k items before any other. Backward, it must first pass all the
others, in whatever order. Either way the first k change regardless of the order behind them. Given
which item arrived last, a list of n items follows from the lists of n - 1, and one table serves
every row and every centre. A list's place in it has the listed ranks as digits in base m.
"""

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._types import Array


@kernel
def _grown(
    listed: Array, n: int, p: float, q: float, strides: Array, fewer: Array, onward: Array
) -> float:
    """n times the chance of a list, from the table ``fewer`` for n - 1 items and its tail sums."""
    k = len(listed)
    total, index = 0.0, 0
    for i in range(k):
        index += listed[i] * strides[i]
    # The last to arrive is unlisted: those between two listed ranks are alike.
    passes, above = 1.0, n
    for _ in range(k):
        passes *= p
    for _ in range(k + 1):
        below, at = -1, 0
        for i in range(k):
            if below < listed[i] < above:
                below, at = listed[i], i
        if above - below > 1:
            total += (above - below - 1) * passes * fewer[index]
        index, passes, above = index - strides[at], passes * q / p, below
    for last in range(k):
        index, passes = 0, 1.0
        for i in range(k):
            if i != last:
                index += (listed[i] - (listed[i] > listed[last])) * strides[i - (i > last)]
            if i < last:
                passes *= p if listed[i] < listed[last] else q
        if last < k - 1:
            total += passes * onward[index] * (p if listed[last] < listed[last + 1] else q)
        else:  # it pushed out whichever item held the last listed place
            total += passes * (q * onward[index] + (p - q) * onward[index + listed[last]])
    return total


@kernel
def _passing_tail(n_unlisted: int, p: float, q: float) -> Array:
    """By j: a new item's chance to pass the unlisted, if j of them are better. Then, summed over the
    j best of them, their chances not to pass the rest and then one more that is worse, or better.
    """
    table, log_p, log_q = np.zeros((3, n_unlisted + 1)), np.log1p(-q), np.log(q)
    for j in range(n_unlisted + 1):
        n_worse = n_unlisted - j
        table[0, j] = np.exp(j * log_q + n_worse * log_p)
        if n_worse:
            table[1, j + 1] = table[1, j] - np.expm1(j * log_q + n_worse * log_p)
            table[2, j + 1] = table[2, j] - np.expm1((j + 1) * log_q + (n_worse - 1) * log_p)
    return table


@kernel
def _grown_backward(
    listed: Array,
    n: int,
    p: float,
    q: float,
    strides: Array,
    fewer: Array,
    onward: Array,
    tail: Array,
) -> float:
    k = len(listed)
    total, index = 0.0, 0
    for i in range(k):
        index += listed[i] * strides[i]
    above = n
    for n_listed_better in range(k, -1, -1):
        below, at = -1, 0
        for i in range(k):
            if below < listed[i] < above:
                below, at = listed[i], i
        if above - below > 1:
            case = 1 if below < listed[k - 1] else 2
            stays_out = (
                tail[case, above - n_listed_better] - tail[case, below + 1 - n_listed_better]
            )
            total += stays_out * fewer[index]
        index, above = index - strides[at], below
    for last in range(k):
        index, chance, n_better = 0, 1.0, listed[last]
        for i in range(k):
            if i != last:
                index += (listed[i] - (listed[i] > listed[last])) * strides[i - (i > last)]
                n_better -= listed[i] < listed[last]
            if i > last or i == last - 1:
                chance *= p if listed[min(i, last)] < listed[max(i, last)] else q
        total += tail[0, n_better] * chance * onward[index]
    return total


@kernel
def top_table(
    m: int, orders: Array, chances: Array, p: float, q: float, is_backward: bool
) -> Array:
    """The table for m items, from the ``chances`` of all ``orders`` of k."""
    k = orders.shape[1]
    strides, listed = m ** np.arange(k - 1, -1, -1), np.zeros(k, np.int64)
    table, fewer, onward = np.zeros(m**k), np.zeros(m**k), np.zeros(m**k)
    for row in range(len(orders)):
        index = 0
        for i in range(k):
            index += orders[row, i] * strides[i]
        table[index] = chances[row]
    for n in range(k + 1, m + 1):
        table, fewer, tail = fewer, table, _passing_tail(n - k, p, q)
        for is_growing in (False, True):
            for prefix in range(n ** (k - 1)):
                start, is_valid, digits = 0, True, prefix
                for i in range(k - 2, -1, -1):
                    listed[i], digits = digits % n, digits // n
                    start += listed[i] * strides[i]
                    for j in range(i + 1, k - 1):
                        is_valid &= listed[i] != listed[j]
                total = 0.0
                for rank in range(n - 1 if is_valid else -1, -1, -1):
                    listed[k - 1], is_new = rank, True
                    for i in range(k - 1):
                        is_new &= listed[i] != rank
                    if not is_growing:
                        total += fewer[start + rank]
                        onward[start + rank] = total
                    elif is_new and is_backward:
                        grown = _grown_backward(listed, n, p, q, strides, fewer, onward, tail)
                        table[start + rank] = grown / n
                    elif is_new:
                        table[start + rank] = _grown(listed, n, p, q, strides, fewer, onward) / n
    return table
