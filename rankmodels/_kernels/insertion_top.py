"""The chances of all top-k lists under noisy insertion by linear search.

Forward, a new item meets the first k items before any other. Backward, it must first pass all the
others, in whatever order. Either way the first k change regardless of the order behind them. Given
which item arrived last, a list of n items follows from the lists of n - 1, and one table serves
every row and every centre. A list's place in it has the listed ranks as digits in base m.
"""

import numpy as np

from rankmodels._kernels.jit import inlined, kernel
from rankmodels._types import Array


@kernel
def _meeting_tail(k: int, n_unlisted: int, p: float, q: float, is_backward: bool) -> Array:
    """``[0, j]``: a new item's chance to reach the list, if j of the unlisted are better.

    Then, summed over the j best of them as the new item, its chance to stay out of the list: forward,
    by how many of the listed are better; backward, by whether the last of those is.
    """
    table, log_p, log_q = np.zeros((k + 2, n_unlisted + 1)), np.log1p(-q), np.log(q)
    for j in range(n_unlisted + 1):
        n_worse = n_unlisted - j
        table[0, j] = np.exp(j * log_q + n_worse * log_p) if is_backward else 1.0
        for case in range(2 if is_backward else k + 1):
            if not is_backward:
                table[1 + case, j] = j * p**case * q ** (k - case)
            elif n_worse:
                stays_out = -np.expm1((j + case) * log_q + (n_worse - case) * log_p)
                table[1 + case, j + 1] = table[1 + case, j] + stays_out
    return table


@inlined
def _add_unlisted_arrivals(
    listed: Array, n: int, strides: Array, tail: Array, is_backward: bool, fewer: Array, run: Array
) -> None:
    """The last to arrive is unlisted. Those between two listed ranks leave the same shorter list."""
    k, index, above, moves_above = len(listed), 0, n, 0
    for i in range(k):
        index += listed[i] * strides[i]
    for n_better in range(k, -1, -1):
        below, at = -1, 0
        for i in range(k):
            if below < listed[i] < above:
                below, at = listed[i], i
        moves_below = int(below == listed[k - 1])
        case = 1 + (int(below >= listed[k - 1]) if is_backward else n_better)
        for step in range(len(run) if above - below > 1 or moves_above else 0):
            stop = above - n_better + moves_above * step
            start = below + 1 - n_better + moves_below * step
            run[step] += (tail[case, stop] - tail[case, start]) * fewer[index + step]
        index, above, moves_above = index - strides[at], below, moves_below


@inlined
def _add_listed_arrivals(
    listed: Array,
    p: float,
    q: float,
    strides: Array,
    tail: Array,
    is_backward: bool,
    onward: Array,
    run: Array,
) -> None:
    """The last to arrive is listed, and pushed out whichever item held the last place."""
    k = len(listed)
    for last in range(k):
        index, chance, n_better = 0, 1.0, listed[last]
        for i in range(k):
            if i != last:
                index += (listed[i] - (listed[i] > listed[last])) * strides[i - (i > last)]
                n_better -= listed[i] < listed[last]
                if i >= last - 1 if is_backward else i <= last + 1:
                    chance *= p if listed[min(i, last)] < listed[max(i, last)] else q
        for step in range(len(run)):
            if last < k - 1:
                run[step] += chance * tail[0, n_better] * onward[index + step * strides[k - 2]]
            elif is_backward:
                run[step] += chance * tail[0, n_better + step] * onward[index]
            else:
                worse = onward[index + listed[last] + step]
                run[step] += chance * (q * onward[index] + (p - q) * worse)


@kernel
def top_table(
    m: int, orders: Array, chances: Array, p: float, q: float, is_backward: bool
) -> Array:
    """The table for m items, from the ``chances`` of all ``orders`` of k.

    Lists grow in runs, along which the last rank rises without meeting another listed one. ``fewer``
    is the table for one item less, and ``onward`` its sums from each last rank on.
    """
    k = orders.shape[1]
    strides, listed = m ** np.arange(k - 1, -1, -1), np.zeros(k, np.int64)
    table, fewer, onward, sums = np.zeros(m**k), np.zeros(m**k), np.zeros(m**k), np.empty(m)
    for row in range(len(orders)):
        index = 0
        for i in range(k):
            index += orders[row, i] * strides[i]
        table[index] = chances[row]
    for n in range(k + 1, m + 1):
        table, fewer, tail = fewer, table, _meeting_tail(k, n - k, p, q, is_backward)
        for is_growing in (False, True):
            for prefix in range(n ** (k - 1)):
                start, is_valid, digits = 0, True, prefix
                for i in range(k - 2, -1, -1):
                    listed[i], digits = digits % n, digits // n
                    start += listed[i] * strides[i]
                    for j in range(i + 1, k - 1):
                        is_valid &= listed[i] != listed[j]
                total, first = 0.0, 0
                for rank in range(n - 1 if is_valid and not is_growing else -1, -1, -1):
                    total += fewer[start + rank]
                    onward[start + rank] = total
                while is_valid and is_growing and first < n:
                    listed[k - 1], stop = first, n
                    for i in range(k - 1):
                        stop = listed[i] if first <= listed[i] < stop else stop
                    if stop > first:
                        run = sums[: stop - first]
                        run[:] = 0.0
                        _add_unlisted_arrivals(listed, n, strides, tail, is_backward, fewer, run)
                        _add_listed_arrivals(listed, p, q, strides, tail, is_backward, onward, run)
                        for step in range(len(run)):
                            table[start + first + step] = run[step] / n
                    first = stop + 1
    return table
