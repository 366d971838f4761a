"""Enumerating permutations and expressing rows relative to centres.

A *relative order* lists, for each position of a row, the rank that the centre gives the item
there. The centre itself is 0, 1, 2, ...
"""

from functools import cache

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._kernels.lanes import (
    LANES,
    count_bits,
    load,
    splat,
    store,
)
from rankmodels._types import Array


@cache
def all_orders(m: int) -> Array:
    """All permutations of 0..m-1 in lexicographic order. Do not modify."""
    if m == 0:
        return np.zeros((1, 0), np.int16)
    rest = all_orders(m - 1)
    orders = np.empty((m, len(rest), m), np.int16)
    for first in range(m):
        orders[first, :, 0] = first
        orders[first, :, 1:] = rest + (rest >= first)
    return orders.reshape(-1, m)


def invert(orders: Array) -> Array:
    """Ranks from orderings, or the reverse, along the last axis."""
    return orders.argsort().astype(np.int16)


@kernel
def lex_index(orders: Array) -> Array:
    """Each permutation's row in `all_orders`."""
    n, m = orders.shape
    index = np.empty(n, np.int32)
    for row in range(n):
        unused, total = (1 << m) - 1, 0
        for i in range(m):
            bit = 1 << orders[row, i]
            total = total * (m - i) + count_bits(unused & (bit - 1))
            unused ^= bit
        index[row] = total
    return index


@kernel
def relative_orders(order: Array, center_ranks: Array) -> Array:
    """Every row relative to every centre, centre by centre, with absent items closed up."""
    n, k = order.shape
    relative = np.empty((len(center_ranks) * n, k), np.int16)
    ranks = np.empty(k, np.int16)
    for center in range(len(center_ranks)):
        for row in range(n):
            out = center * n + row
            if k == center_ranks.shape[1]:
                for i in range(k):
                    relative[out, i] = center_ranks[center, np.uint16(order[row, i])]
                continue
            for i in range(k):
                ranks[i] = center_ranks[center, order[row, i]]
            for i in range(k):
                better = 0
                for j in range(k):
                    better += ranks[j] < ranks[i]
                relative[out, i] = better
    return relative


@kernel
def rename(entries: Array, names: Array) -> None:
    for at in range(len(entries)):
        entries[at] = names[np.uint16(entries[at])]


@kernel
def rearranged(orders: Array, positions: Array) -> Array:
    """``orders[:, positions]`` as rows, which numpy is several times slower to copy."""
    out = np.empty((len(orders) * len(positions), orders.shape[1]), orders.dtype)
    for row in range(len(orders)):
        for way in range(len(positions)):
            for i in range(orders.shape[1]):
                out[row * len(positions) + way, i] = orders[row, np.uint16(positions[way, i])]
    return out


@kernel
def relative_index(order: Array, ranks_by_item: Array) -> Array:
    """``[row, centre]``: the `lex_index` of the relative order, for rows of up to 8 items.

    ``ranks_by_item[item, centre]`` puts the centres innermost, where they vectorise.
    """
    n, k = order.shape
    index = np.zeros((n, ranks_by_item.shape[1]), np.uint16)
    for row in range(n):
        out, weight = index[row], 1
        for i in range(k - 2, -1, -1):
            mine, step = ranks_by_item[order[row, i]], np.uint16(weight)
            for j in range(i + 1, k):
                theirs = ranks_by_item[order[row, j]]
                for center in range(len(out)):
                    out[center] += step * np.uint16(theirs[center] < mine[center])
            weight *= k - i
    return index


@kernel
def sum_lookups(index: Array, weights: Array, table: Array) -> Array:
    """``[centre] = Σ_row weights[row] * table[index[row, centre]]`` for a table of lanes."""
    n, n_centers = index.shape
    totals = np.zeros((n_centers, LANES))
    for start in range(0, n_centers, 256):
        for row in range(n):
            weight = splat(weights[row])
            for center in range(start, min(start + 256, n_centers)):
                entry = load(table, index[row, np.uint64(center)])
                store(totals, center, load(totals, center) + weight * entry)
    return totals


@kernel
def add_lookups(index: Array, weight: float, table: Array, totals: Array) -> None:
    for center in range(len(index)):
        totals[center] += weight * table[index[center]]


@kernel
def log_sum_runs(
    index: Array, members: Array, ends: Array, table: Array, log_table: Array, n_lanes: int
) -> Array:
    """For each centre in turn and each run of ``members``: ``log Σ table[index[centre, member]]``."""
    out, sums = np.empty((len(index) * len(ends), n_lanes)), np.empty((1, LANES))
    for center, own in enumerate(index):
        start = 0
        for run, end in enumerate(ends):
            total = splat(0.0)
            for at in range(start, end):
                total += load(table, own[members[at]])
            store(sums, 0, total)
            for lane in range(n_lanes):
                log_sum = np.log(sums[0, lane])
                if log_sum < -650:  # terms have underflowed
                    log_sum = -np.inf
                    for at in range(start, end):
                        log_sum = np.logaddexp(log_sum, log_table[own[members[at]], lane])
                out[center * len(ends) + run, lane] = log_sum
            start = end
    return out


@kernel
def sum_by_class(table: Array, classes: Array, n_classes: int) -> Array:
    """The sum of the rows of a table of lanes within each class."""
    totals = np.zeros((n_classes, LANES))
    for row in range(len(table)):
        store(totals, classes[row], load(totals, classes[row]) + load(table, row))
    return totals
