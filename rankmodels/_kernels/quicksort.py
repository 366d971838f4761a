"""Noisy quicksort with a random pivot, by a recursion over the intervals of a row.

Probabilities are kept as ``digits * _TINY ** shift``, which neither underflows nor needs a log.
"""

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._kernels.moves import add_log_ratios, add_move_ratios, note_comparison
from rankmodels._kernels.streams import pick, uniform_at
from rankmodels._types import Array

_TINY = 1e-60
_POWERS = np.array([1.0, _TINY, _TINY**2, _TINY**3, 0.0])
_LEFT, _RIGHT, _LEFT_WINS, _RIGHT_WINS = 0, 1, 2, 3


@kernel
def _scaled(digits: float, shift: int) -> tuple[float, int]:
    while 0.0 < digits < _TINY:
        digits, shift = digits / _TINY, shift + 1
    return digits, shift


@kernel
def _weigh_pivots(
    digits: Array, shifts: Array, first: int, last: int, terms: Array
) -> tuple[float, int]:
    """Fill ``terms`` with each pivot's share of an interval. Returns their sum and its shift."""
    least, total = 1 << 40, 0.0
    for pivot in range(first, last + 1):
        at = np.uint64(pivot)
        least = min(least, shifts[_LEFT, first, at] + shifts[_RIGHT, last, at])
    for pivot in range(first, last + 1):
        at = np.uint64(pivot)
        extra = np.uint64(min(shifts[_LEFT, first, at] + shifts[_RIGHT, last, at] - least, 4))
        term = digits[_LEFT, first, at] * digits[_RIGHT, last, at] * _POWERS[extra]
        terms[np.uint64(pivot - first)] = term
        total += term
    return total, least


@kernel
def _inside(ranks: Array, p: float, q: float, digits: Array, shifts: Array, terms: Array) -> float:
    """The row's log-probability. ``[_LEFT, first, pivot]`` ends as the chance that the items
    from first up to the pivot beat it and sort as in the row; ``[_RIGHT, last, pivot]`` likewise.
    """
    k = len(ranks)
    for pivot in range(k):
        for side in range(4):
            digits[side, pivot, pivot], shifts[side, pivot, pivot] = 1.0, 0
    value, shift = 1.0, 0
    for length in range(1, k + 1):
        for first in range(k - length + 1):
            last = first + length - 1
            total, least = _weigh_pivots(digits, shifts, first, last, terms)
            value, shift = _scaled(total / length, least)
            for side in (_LEFT, _RIGHT):
                pivot, end, inner = (last + 1, first, first + 1)
                if side == _RIGHT:
                    pivot, end, inner = (first - 1, last, last - 1)
                if 0 <= pivot < k:
                    judged = p if (ranks[end] < ranks[pivot]) == (side == _LEFT) else q
                    wins, scale = _scaled(
                        digits[side + 2, inner, pivot] * judged, shifts[side + 2, inner, pivot]
                    )
                    digits[side + 2, end, pivot], shifts[side + 2, end, pivot] = wins, scale
                    wins, scale = _scaled(wins * value, scale + shift)
                    digits[side, end, pivot], shifts[side, end, pivot] = wins, scale
    return np.log(value) + shift * np.log(_TINY)


@kernel
def log_quicksort(relative: Array, right: Array, wrong: Array) -> Array:
    """``[row, p]`` log-probabilities in k³/6 steps each."""
    n, k = relative.shape
    digits, shifts, terms = np.empty((4, k, k)), np.empty((4, k, k), np.int64), np.empty(k)
    out = np.empty((n, len(right)))
    for row in range(n):
        for level in range(len(right)):
            out[row, level] = _inside(
                relative[row], right[level], wrong[level], digits, shifts, terms
            )
    return out


@kernel
def log_leading_pivots(ranks: Array, p: float, q: float) -> Array:
    """``[first, pivot]``: the log chance that the pivot splits the items from first on as in the
    row, and that those ahead of it then sort as in the row.
    """
    k = len(ranks)
    digits, shifts, terms = np.empty((4, k, k)), np.empty((4, k, k), np.int64), np.empty(k)
    _inside(ranks, p, q, digits, shifts, terms)
    out = np.empty((k, k))
    for pivot in range(k):
        for first in range(pivot + 1):
            value = digits[_LEFT, first, pivot] * digits[_RIGHT_WINS, k - 1, pivot]
            shift = shifts[_LEFT, first, pivot] + shifts[_RIGHT_WINS, k - 1, pivot]
            out[first, pivot] = np.log(value) + shift * np.log(_TINY)
    return out


@kernel
def quicksort_move_gains(
    ranks: Array, weights: Array, m: int, p: float, n_draws: int, seeds: Array
) -> Array:
    """``[a, b]``: the gain from moving the centre's rank a to b, over posterior pivot trees."""
    k = ranks.shape[1]
    digits, shifts, terms = np.empty((4, k, k)), np.empty((4, k, k), np.int64), np.empty(k)
    gains, expected, ratio = np.zeros((m, m)), np.zeros((m, m)), np.ones((m, m))
    pending = np.empty((k + 2, 2), np.int64)
    for row in range(len(ranks)):
        _inside(ranks[row], p, 1 - p, digits, shifts, terms)
        for draw in range(n_draws):
            pending[0, 0], pending[0, 1], depth, counter = 0, k - 1, 1, draw * k
            while depth:
                depth -= 1
                first, last = pending[depth, 0], pending[depth, 1]
                if first >= last:
                    continue
                total, _ = _weigh_pivots(digits, shifts, first, last, terms)
                counter += 1
                pivot = first + pick(
                    terms, last - first + 1, total * uniform_at(seeds[row], counter)
                )
                for other in range(first, last + 1):
                    ahead, behind = ranks[row, min(other, pivot)], ranks[row, max(other, pivot)]
                    note_comparison(ratio, np.int64(ahead), np.int64(behind), p / (1 - p))
                pending[depth, 1] = pivot - 1
                pending[depth + 1, 0], pending[depth + 1, 1] = pivot + 1, last
                depth += 2
            add_move_ratios(ratio, 1 / n_draws, expected)
        add_log_ratios(expected, weights[row], gains)
    return gains


@kernel
def sample_quicksort(seeds: Array, k: int, p: float) -> Array:
    """Relative orders drawn by running the sort."""
    orders = np.empty((len(seeds), k), np.int16)
    pending = np.empty((k + 2, 2), np.int64)
    for row in range(len(seeds)):
        order = orders[row]
        for i in range(k):
            order[i] = i
        pending[0, 0], pending[0, 1], depth, counter = 0, k - 1, 1, 0
        while depth:
            depth -= 1
            first, last = pending[depth, 0], pending[depth, 1]
            if first >= last:
                continue
            counter += 1
            chosen = first + int(uniform_at(seeds[row], counter) * (last - first + 1))
            pivot, order[chosen], split = order[chosen], order[last], first
            for i in range(first, last):
                counter += 1
                item, order[i] = order[i], order[split]
                order[split] = item
                split += (item < pivot) == (uniform_at(seeds[row], counter) < p)
            order[last], order[split] = order[split], pivot
            pending[depth, 1] = split - 1
            pending[depth + 1, 0], pending[depth + 1, 1] = split + 1, last
            depth += 2
    return orders
