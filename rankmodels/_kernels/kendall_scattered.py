"""Kendall's sum over the places of items of unknown rank, which fill several runs of positions.

The ranks are placed from last to first. A rank's term counts those already placed ahead of it, so
the state is only how many items each run holds.
"""

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._types import Array


@kernel
def _within_block(theta: float, log_sums: Array, means: Array) -> None:
    """For an item that joins n others in any order: ``log Σ exp(-θv)`` to v = n, and v's mean."""
    price, power, total, moment = np.exp(-theta), 1.0, 0.0, 0.0
    for n in range(len(means)):
        total, moment, power = total + power, moment + n * power, power * price
        log_sums[n], means[n] = np.log(total), moment / total


@kernel
def _sum_over_runs(
    relative: Array, blocks: Array, starts: Array, sizes: Array, theta: Array
) -> tuple[Array, Array]:
    """``log Σ exp(-θ · terms)`` for each row, and the terms' means. ``theta`` is ``[row, rank]``.

    ``blocks`` is the pattern cut into runs; those at ``starts`` share their items.
    """
    (n_rows, k), n_runs, n_free = relative.shape, len(starts), sizes.sum()
    strides = np.ones(n_runs + 1, np.int64)
    for run in range(n_runs):
        strides[run + 1] = strides[run] * (sizes[run] + 1)
    held = np.empty((strides[-1], n_runs), np.int64)
    for state in range(strides[-1]):
        for run in range(n_runs):
            held[state, run] = state // strides[run] % (sizes[run] + 1)
    n_placed, is_free = held.sum(axis=1), np.zeros(k, np.bool_)
    for run in range(n_runs):
        is_free[starts[run]] = True
    out, means = np.zeros(n_rows), np.zeros((n_rows, k))
    onward, reached, steps = np.zeros(len(held)), np.empty(len(held)), np.empty(held.shape)
    block, free = np.empty(k, np.int64), np.empty(n_free, np.int64)
    log_sums, within = np.empty((k, k)), np.empty((k, k))
    toll, chance = np.empty((k, n_runs)), np.empty((k, n_runs))
    for row in range(n_rows):
        for at in range(k):
            block[relative[row, at]] = blocks[at]
        toll[:], chance[:], reached[:], found = 0.0, 0.0, 0.0, 0
        for rank in range(k - 1, -1, -1):
            own, mates = theta[row, rank], 0
            if is_free[block[rank]]:
                free[found], found = rank, found + 1
                _within_block(own, log_sums[rank], within[rank, : sizes.max()])
                for other in range(k):
                    for run in range(0 if is_free[block[other]] else n_runs):
                        if (other > rank) == (block[other] < starts[run]):
                            toll[rank, run] += theta[row, min(rank, other)]
                continue
            for later in range(rank + 1, k):
                means[row, rank] += block[later] < block[rank] and not is_free[block[later]]
                mates += block[later] == block[rank]
            _within_block(own, log_sums[rank], within[rank, : mates + 1])
            out[row] += log_sums[rank, mates] - own * means[row, rank]
            means[row, rank] += within[rank, mates]
        for state in range(len(held) - 2, -1, -1):
            rank, ahead, top, total = free[n_placed[state]], 0, -np.inf, 0.0
            for run in range(n_runs):
                n, value = held[state, run], -np.inf
                if n < sizes[run]:
                    value = onward[state + strides[run]] + log_sums[rank, n]
                    value -= toll[rank, run] + theta[row, rank] * ahead
                steps[state, run], top, ahead = value, max(top, value), ahead + n
            for run in range(n_runs):
                steps[state, run] = np.exp(steps[state, run] - top)
                total += steps[state, run]
            for run in range(n_runs):
                steps[state, run] /= total
            onward[state] = top + np.log(total)
        out[row], reached[0] = out[row] + onward[0], 1.0
        for state in range(len(held) - 1):
            rank, ahead = free[n_placed[state]], 0
            for run in range(n_runs):
                n, mass = held[state, run], reached[state] * steps[state, run]
                if n < sizes[run]:
                    reached[state + strides[run]] += mass
                    chance[rank, run] += mass
                    means[row, rank] += mass * (ahead + within[rank, n])
                ahead += n
        for rank in free:
            for other in range(k):
                for run in range(0 if is_free[block[other]] else n_runs):
                    if (other > rank) == (block[other] < starts[run]):
                        means[row, min(rank, other)] += chance[rank, run]
    return out, means


@kernel
def _lay_out(pattern: Array) -> tuple[Array, Array, Array]:
    """The pattern cut into runs, and the starts and sizes of those in a scattered group."""
    k = len(pattern)
    blocks, is_scattered = np.zeros(k, np.int16), np.zeros(k, np.bool_)
    for at in range(1, k):
        blocks[at] = blocks[at - 1] if pattern[at] == pattern[at - 1] else at
        is_scattered[pattern[at]] |= blocks[at] != pattern[at]
    starts, sizes, n_runs = np.empty(k, np.int64), np.zeros(k, np.int64), 0
    for at in range(k):
        if is_scattered[pattern[at]]:
            if blocks[at] == at:
                starts[n_runs], n_runs = at, n_runs + 1
            sizes[n_runs - 1] += 1
    return blocks, starts[:n_runs], sizes[:n_runs]


@kernel
def sum_scattered(relative: Array, patterns: Array, theta: Array) -> tuple[Array, Array]:
    """`_sum_over_runs` for rows that take these patterns in turn."""
    out, means = np.empty(len(relative)), np.empty(relative.shape)
    step = len(relative) if len(patterns) == 1 else 1
    for first in range(0, len(relative), max(step, 1)):
        blocks, starts, sizes = _lay_out(patterns[first % len(patterns)])
        own = slice(first, first + step)
        sums, terms = _sum_over_runs(relative[own], blocks, starts, sizes, theta[own])
        for row in range(step):
            out[first + row] = sums[row]
            for rank in range(relative.shape[1]):
                means[first + row, rank] = terms[row, rank]
    return out, means
