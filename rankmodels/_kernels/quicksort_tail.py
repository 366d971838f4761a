"""Noisy quicksort on top-k rows, by a recursion over what shares an interval with the listed items.

That is a suffix of the listed items and some of the tail. Tail items between the same two listed
ranks of the centre are alike, so only their count in each such gap matters. A listed pivot must
beat them all. A pivot from the tail must lose to the listed items, and thins the tail binomially:
whatever it sends to the right sorts in some order, with probability 1.
"""

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._kernels.quicksort import log_leading_pivots
from rankmodels._types import Array

_BETTER, _WORSE, _OWN = 0, 1, 2
_SIZE, _STRIDE, _MEMBER = 0, 1, 2


@kernel
def _thinning(n: int, p: float, q: float) -> Array:
    """``[gap, c, kept]``: the chance that so many of a gap's c items go left of a tail pivot.

    The gap is better or worse than the pivot's, or its own, in which case the c pivots are summed.
    """
    table = np.zeros((3, n + 1, n + 1))
    table[_BETTER, 0, 0] = table[_WORSE, 0, 0] = 1.0
    for c in range(1, n + 1):
        for kept in range(c):
            for gap in range(3):
                left, right = (p, q) if gap == _BETTER else (q, p)
                table[gap, c, kept] += table[gap, c - 1, kept] * right
                table[gap, c, kept + 1] += table[gap, c - 1, kept] * left
            table[_OWN, c, kept] += table[_BETTER, c - 1, kept]
    return table


@kernel
def _lay_out(suffix: Array, tail: Array, gaps: Array, strides: Array) -> tuple[int, int]:
    """Describe the gaps of a sorted tail, and each item's stride. Counts the gaps and states."""
    n_gaps, n_states, previous = 0, 1, -1
    for item in range(len(tail)):
        better = 0
        for rank in suffix:
            better += rank < tail[item]
        if better != previous:
            gaps[_SIZE, n_gaps], gaps[_STRIDE, n_gaps], gaps[_MEMBER, n_gaps] = 0, n_states, item
            n_gaps, previous = n_gaps + 1, better
        gaps[_SIZE, n_gaps - 1] += 1
        strides[item] = gaps[_STRIDE, n_gaps - 1]
        n_states += strides[item]
    return n_gaps, n_states


@kernel
def _log_row(listed: Array, tail: Array, p: float, q: float, thinning: Array) -> float:
    k, n = len(listed), len(tail)
    gaps, strides = np.empty((3, n), np.int64), np.zeros((k + 1, n), np.int64)
    n_gaps, n_states = _lay_out(listed, tail, gaps, strides[0])
    # ``chance[first, state]`` is in units of ``exp(log_unit[first])``, lest it underflow.
    chance, log_unit = np.ones((k + 1, n_states)), np.zeros(k + 1)
    # The chance after thinning the gaps up to each, if the pivot is in a later gap or in those.
    later, among = np.empty((n_states, n_gaps + 1)), np.empty((n_states, n_gaps + 1))
    log_leads, leads = log_leading_pivots(listed, p, q), np.empty(k)
    counts, beaten = np.zeros(n, np.int64), np.ones(n)
    right, wrong = p ** np.arange(n + 1.0), q ** np.arange(n + 1.0)
    for first in range(k - 1, -1, -1):
        n_gaps, n_states = _lay_out(listed[first:], tail, gaps, strides[first])
        for item in range(n):
            beaten[item] *= p if listed[first] < tail[item] else q
        log_unit[first] = -np.inf
        for pivot in range(first, k):
            log_unit[first] = max(log_unit[first], log_leads[first, pivot] + log_unit[pivot + 1])
        for pivot in range(first, k):
            leads[pivot] = np.exp(log_leads[first, pivot] + log_unit[pivot + 1] - log_unit[first])
        for state in range(n_states):
            total, present = 0.0, 0
            among[state, 0] = 0.0
            for gap in range(n_gaps):
                c, stride, elsewhere, own = counts[gap], gaps[_STRIDE, gap], 0.0, 0.0
                for kept in range(c):
                    fewer = state - (c - kept) * stride
                    elsewhere += thinning[_WORSE, c, kept] * among[fewer, gap]
                    own += thinning[_OWN, c, kept] * later[fewer, gap]
                total = wrong[c] * total + elsewhere + own * beaten[gaps[_MEMBER, gap]]
                among[state, gap + 1], present = total, present + c
            for pivot in range(first, k):
                rest, n_better = 0, 0
                for gap in range(n_gaps):
                    rest += counts[gap] * strides[pivot + 1, gaps[_MEMBER, gap]]
                    n_better += counts[gap] * (tail[gaps[_MEMBER, gap]] < listed[pivot])
                beats_tail = wrong[n_better] * right[present - n_better]
                total += leads[pivot] * beats_tail * chance[pivot + 1, rest]
            chance[first, state] = later[state, 0] = total / (k - first + present)
            for gap in range(n_gaps - 1):
                c, total = counts[gap], 0.0
                for kept in range(c + 1):
                    fewer = state - (c - kept) * gaps[_STRIDE, gap]
                    total += thinning[_BETTER, c, kept] * later[fewer, gap]
                later[state, gap + 1] = total
            for gap in range(n_gaps):
                counts[gap] = counts[gap] + 1 if counts[gap] < gaps[_SIZE, gap] else 0
                if counts[gap]:
                    break
    return np.log(chance[0, n_states - 1]) + log_unit[0]


@kernel
def log_top_k(relative: Array, n_listed: int, right: Array, wrong: Array) -> Array:
    """``[row, p]`` log-probabilities of rows whose tails are sorted."""
    out = np.empty((len(relative), len(right)))
    for level in range(len(right)):
        p, q = right[level], wrong[level]
        thinning = _thinning(relative.shape[1] - n_listed, p, q)
        for row in range(len(relative)):
            listed, tail = relative[row, :n_listed], relative[row, n_listed:]
            out[row, level] = _log_row(listed, tail, p, q, thinning)
    return out
