"""Sums over the ways to match items with positions, for distances that add over items.

``group`` gives each position's group, as in `Rows`. The sums are over orders within groups.
"""

import math

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._kernels.lanes import count_bits, lowest_bit
from rankmodels._kernels.streams import pick, uniform_at
from rankmodels._types import Array


@kernel
def displacement(relative: Array, power: int) -> Array:
    """``Σ |rank - position| ** power`` for power 0 (moved items), 1 or 2."""
    n, k = relative.shape
    out = np.empty(n, np.int64)
    for row in range(n):
        total = 0
        for i in range(k):
            gap = abs(relative[row, i] - i)
            total += min(gap, 1) if power == 0 else gap if power == 1 else gap * gap
        out[row] = total
    return out


@kernel
def _log_add(a: float, b: float) -> float:
    top, gap = max(a, b), -abs(a - b)
    return top + math.log1p(math.exp(gap)) if gap > -40 else top


@kernel
def log_hamming_sum(size: int, fixable: int, theta: float) -> float:
    """``log Σ exp(-θ · moved)`` over a group in which ``fixable`` items can be in place."""
    # Each fixable item is either held in place, with weight 1 - e^-θ, or shuffled with the rest.
    total, log_held = -np.inf, math.log(-math.expm1(-theta)) if theta > 0 else -np.inf
    for held in range(fixable + 1):
        term = math.lgamma(fixable + 1) - math.lgamma(held + 1) - math.lgamma(fixable - held + 1)
        term += math.lgamma(size - held + 1) - theta * (size - held)
        total = _log_add(total, term + (held * log_held if held else 0.0))
    return total


@kernel
def sample_hamming(seeds: Array, shuffled_odds: Array, scale: Array) -> Array:
    """Shuffle the items that come free with odds ``scale[row] * shuffled_odds[item]``."""
    k = len(shuffled_odds)
    orders, free = np.empty((len(seeds), k), np.int16), np.empty(k, np.int64)
    for row in range(len(seeds)):
        count = 0
        for i in range(k):
            is_free = uniform_at(seeds[row], i) * (1 + 1 / (scale[row] * shuffled_odds[i])) < 1
            free[count], orders[row, i] = i, i
            other = free[int(uniform_at(seeds[row], k + i) * (count + 1)) if is_free else count]
            orders[row, i] = orders[row, other]
            orders[row, other] = i
            count += is_free
    return orders


@kernel
def open_arcs(is_rank: Array, is_position: Array, theta: float) -> Array:
    """``[i, a]``: the log footrule weight of the matchings of the first i places that leave a
    ranks waiting for a later position. Each waiting rank or position costs θ per place.
    """
    k, size = len(is_rank), 0
    for i in range(k):
        size += is_rank[i]
    logs = np.log(np.arange(size + 2) * 1.0)
    table = np.full((k + 1, size + 2), -np.inf)
    table[0, 0], surplus = 0.0, 0
    for i in range(k):
        now = table[i + 1]
        for a in range(size + 1):
            now[a] = table[i, a]
        if is_rank[i]:  # it takes one of the a - surplus waiting positions, or waits
            for a in range(size, -1, -1):
                taken = now[a] + logs[min(max(a - surplus, 0), size)]
                now[a] = _log_add(taken, now[a - 1] if a else -np.inf)
            surplus += 1
        if is_position[i]:  # it waits, or takes one of the waiting ranks
            for a in range(size + 1):
                now[a] = _log_add(now[a], now[a + 1] + logs[a + 1])
            surplus -= 1
        for a in range(size + 1):
            now[a] -= theta * (2 * a - surplus)
    return table


@kernel
def log_footrule_sums(ranks: Array, positions: Array, k: int, thetas: Array) -> Array:
    """``[row, θ]``: the log weight of all matchings of a row of ``ranks`` with ``positions``."""
    out = np.empty((len(ranks), len(thetas)))
    is_position = np.zeros(k, np.bool_)
    for position in positions:
        is_position[position] = True
    for row in range(len(ranks)):
        is_rank = np.zeros(k, np.bool_)
        for rank in ranks[row]:
            is_rank[rank] = True
        for level in range(len(thetas)):
            out[row, level] = open_arcs(is_rank, is_position, thetas[level])[k, 0]
    return out


@kernel
def sample_footrule(seeds: Array, table: Array, theta: float) -> Array:
    """Draw the number of open arcs backwards through `open_arcs`, then join them at random."""
    k = len(table) - 1
    odds = np.zeros((k, k + 1, 3))
    for i in range(k):
        for a in range(k + 1):
            total = table[i + 1, a] + 2 * theta * a
            if total > -np.inf:
                odds[i, a, 0] = math.exp(table[i, a - 1] - total) if a else 0.0
                odds[i, a, 1] = math.exp(table[i, a] - total) * (2 * a + 1)
                odds[i, a, 2] = math.exp(table[i, a + 1] - total) * (a + 1) ** 2
    orders = np.empty((len(seeds), k), np.int16)
    arcs, ranks, positions = np.zeros(k + 1, np.int64), np.empty(k, np.int64), np.empty(k, np.int64)
    for row in range(len(seeds)):
        seed = seeds[row]
        for i in range(k - 1, -1, -1):
            arcs[i] = arcs[i + 1] - 1 + pick(odds[i, arcs[i + 1]], 3, uniform_at(seed, i))
        for i in range(k):
            a = arcs[i]
            ranks[a], positions[a] = i, i
            if arcs[i + 1] > a:
                continue
            if arcs[i + 1] == a:
                way = int(uniform_at(seed, k + i) * (2 * a + 1))
                r, x = (way, a) if way < a else (a, way - a)
                orders[row, positions[x]] = ranks[r]
            else:
                r, x = int(uniform_at(seed, k + i) * a), int(uniform_at(seed, 2 * k + i) * a)
                orders[row, i], orders[row, positions[x]] = ranks[r], i
                a -= 1
            ranks[r], positions[x] = ranks[a], positions[a]
    return orders


@kernel
def partial_permanents(weights: Array, table: Array) -> None:
    """``table[S]``: the weight of all matchings of the first |S| positions with the ranks in S."""
    table[0] = 1.0
    for subset in range(1, 1 << len(weights)):
        total, rest, position = 0.0, subset, np.uint64(count_bits(subset) - 1)
        while rest:
            rank = lowest_bit(rest)
            rest &= rest - 1
            total += table[np.uint64(subset ^ (1 << rank))] * weights[position, np.uint64(rank)]
        table[subset] = total if total > 1e-150 else 0.0  # denormal products are very slow


@kernel
def spearman_weights(ranks: Array, positions: Array, theta: float) -> Array:
    """``exp(-θ (rank - position)²)`` scaled so that the sorted matching has weight 1 and no entry
    more: the permanent then cannot underflow. Both arguments are increasing.
    """
    size = len(ranks)
    price = np.zeros(size)
    for j in range(1, size):
        price[j] = price[j - 1] + (ranks[j] - ranks[j - 1]) * (positions[j] + positions[j - 1])
    weights = np.empty((size, size))
    for i in range(size):
        for j in range(size):
            excess = price[j] - price[i] - 2.0 * positions[i] * (ranks[j] - ranks[i])
            weights[i, j] = math.exp(-theta * excess) if theta * excess < 300 else 0.0
    return weights


@kernel
def log_spearman_sums(ranks: Array, positions: Array, thetas: Array) -> Array:
    """``[row, θ]``: the log weight of all matchings of a sorted row of ranks with positions."""
    size = len(positions)
    out, table = np.empty((len(ranks), len(thetas))), np.empty(1 << size)
    for row in range(len(ranks)):
        least = 0.0
        for i in range(size):
            least += (ranks[row, i] - positions[i]) ** 2
        for level in range(len(thetas)):
            partial_permanents(spearman_weights(ranks[row], positions, thetas[level]), table)
            out[row, level] = math.log(table[-1]) - thetas[level] * least
    return out


@kernel
def sample_matchings(seeds: Array, weights: Array, table: Array) -> Array:
    """Draw backwards through `partial_permanents`."""
    k = len(weights)
    orders, terms = np.empty((len(seeds), k), np.int16), np.empty(k)
    for row in range(len(seeds)):
        subset = (1 << k) - 1
        for position in range(k - 1, -1, -1):
            for rank in range(k):
                terms[rank] = (
                    (subset >> rank & 1) * table[subset ^ (1 << rank)] * weights[position, rank]
                )
            rank = pick(terms, k, table[subset] * uniform_at(seeds[row], position))
            orders[row, position] = rank
            subset ^= 1 << rank
    return orders
