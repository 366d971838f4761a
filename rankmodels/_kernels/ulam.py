"""Longest increasing subsequences."""

import math

import numpy as np

from rankmodels._kernels.jit import inlined, kernel
from rankmodels._kernels.lanes import count_bits
from rankmodels._kernels.streams import uniform_at
from rankmodels._types import Array


@kernel
def _first_above(values: Array, length: int, value: int) -> int:
    low, high = 0, length
    while low < high:
        middle = (low + high) // 2
        if values[middle] > value:
            high = middle
        else:
            low = middle + 1
    return low


@inlined
def dealt(tops: int, rank: int) -> int:
    """The tops of the piles, as the bits of one word, after one more item."""
    bit = 1 << rank
    above = tops & -bit
    return tops ^ ((above & -above) | bit)


@kernel
def ulam_distances(relative: Array) -> Array:
    """The number of items outside a longest increasing subsequence, by patience sorting."""
    n, k = relative.shape
    out, tops = np.empty(n, np.int64), np.empty(k, np.int64)
    for row in range(n):
        piles = 0
        if k < 63:
            for i in range(k):
                piles = dealt(piles, relative[row, i])
            piles = count_bits(piles)
        else:
            for i in range(k):
                at = _first_above(tops, piles, np.int64(relative[row, i]))
                tops[at], piles = relative[row, i], max(piles, at + 1)
        out[row] = k - piles
    return out


@kernel
def first_row_factors(seeds: Array, m: int) -> Array:
    """``[draw, d]``, whose mean times ``C(m, d)² d!`` is the number of permutations at distance d.

    The shape below the first row is drawn from the Plancherel measure on d cells; the factor is
    what the hooks of a first row of m - d cells add.
    """
    factors = np.zeros((len(seeds), m))
    tableau = np.empty((m, m), np.int64)
    for draw in range(len(seeds)):
        parts, heights = np.zeros(m + 1, np.int64), np.zeros(m + 1, np.int64)
        for d in range(m):
            if parts[0] > m - d:
                break
            factor = 1.0
            for j in range(parts[0]):
                factor *= (m - d - j) / (m - d - j + heights[j])
            factors[draw, d] = factor**2
            value, i = np.int64(uniform_at(seeds[draw], d) * 2.0**53), 0
            while True:
                at = _first_above(tableau[i], parts[i], value)
                value, tableau[i, at] = tableau[i, at], value
                if at == parts[i]:
                    parts[i], heights[at] = at + 1, i + 1
                    break
                i += 1
    return factors


@kernel
def tail_sums(k: int, theta: float) -> Array:
    """``Σ exp(-θ · piles joined)`` over the orders in which patience sorting may deal the rest.

    The index is a word of up to k bits under a leading 1. From the lowest rank up, it has a 1 for
    each item still to deal and a 0 for each top of a pile; nothing else affects what follows.
    """
    sums, price = np.ones(2 << k), math.exp(-theta)
    for length in range(1, k + 1):
        lead = 1 << length
        for word in range(lead, 2 * lead):
            if not word & 1:  # no item can join a pile whose top is below them all
                sums[word] = sums[word >> 1]
                continue
            total, waiting = 0.0, word ^ lead
            while waiting:
                item = waiting & -waiting
                waiting ^= item
                tops, after = ~word & (lead - item), word ^ item
                if tops:
                    below = (tops & -tops) - 1
                    total += price * sums[(after & below) | (after >> 1 & ~below)]
                else:
                    total += sums[after]
            sums[word] = total
    return sums


@kernel
def deal_listed(relative: Array, n_listed: int) -> tuple[Array, Array]:
    """How many of each row's first items join a pile, and its word in `tail_sums` after them."""
    n, k = relative.shape
    joined, words = np.empty(n, np.int64), np.empty(n, np.int64)
    for row in range(n):
        tops, waiting = 0, (1 << k) - 1
        for i in range(n_listed):
            tops, waiting = dealt(tops, relative[row, i]), waiting ^ (1 << relative[row, i])
        word = 1
        for rank in range(k - 1, -1, -1):
            if (tops | waiting) >> rank & 1:
                word = 2 * word + (waiting >> rank & 1)
        joined[row], words[row] = n_listed - count_bits(tops), word
    return joined, words
