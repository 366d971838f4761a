"""Cycles of relative orders."""

from typing import Any

import numpy as np

from rankmodels._kernels.jit import inlined, kernel
from rankmodels._kernels.lanes import lane_array, load, splat, store
from rankmodels._kernels.streams import uniform_at
from rankmodels._types import Array

# Rows that advance together, so that no step waits for the one before it.
_RUN = 64


@kernel
def transpositions_by_rank(relative: Array) -> Array:
    """``[row, r]``: 0 if r is the largest rank in its cycle, else 1. Their sum is the distance."""
    n, k = relative.shape
    stages = np.empty((n, k), np.int16)
    image, source = np.empty((_RUN, k), np.uint16), np.empty((_RUN, k), np.uint16)
    for start in range(0, n, _RUN):
        rows, terms = relative[start : start + _RUN], stages[start : start + _RUN]
        for row in range(len(rows)):
            for i in range(k):
                image[row, i] = rows[row, i]
                source[row, np.uint16(rows[row, i])] = i
        # Cutting each rank out of its cycle in turn needs no unpredictable branch.
        for r in range(k):
            for row in range(len(rows)):
                after, before = image[row, r], source[row, r]
                terms[row, r] = after != r
                image[row, before], source[row, after] = after, before
    return stages


@kernel
def open_paths(relative: Array, free_by_row: Array) -> tuple[Array, Array]:
    """With its free positions cut out, a row is closed cycles and open paths. The rows take the
    masks ``free_by_row`` in turn.

    Returns, by rank: 1 if it is not the largest of its cycle or path; and for the largest of a
    path, how many paths have a larger one, any of which it may yet join.
    """
    n, k = relative.shape
    settled, later = np.ones((n, k), np.int16), np.zeros((n, k), np.int16)
    seen, leads_path = np.empty(k, np.bool_), np.empty(k, np.bool_)
    for row in range(n):
        free = free_by_row[row % len(free_by_row)]
        for i in range(k):
            seen[i], leads_path[i] = False, False
        for is_path in (True, False):
            for start in range(k):
                if free[start] if is_path else not seen[start]:
                    at, top = relative[row, start], relative[row, start]
                    while not seen[at]:
                        seen[at], top = True, max(top, at)
                        at = at if free[at] else relative[row, at]
                    settled[row, top], leads_path[top] = 0, is_path
        count = 0
        for rank in range(k - 1, -1, -1):
            later[row, rank] = count * leads_path[rank]
            count += leads_path[rank]
    return settled, later


@kernel
def sample_transpositions(seeds: Array, stay: Array) -> Array:
    """Relative orders in which rank r is the largest in its cycle with chance ``stay[r]``."""
    k = len(stay)
    orders, others = np.empty((len(seeds), k), np.int16), np.empty(128, np.uint32)
    # A run of samples advances together, so that no swap waits for the one before it.
    for start in range(0, len(seeds), len(others)):
        own, run = seeds[start : start + len(others)], orders[start : start + len(others)]
        run[:, k - 1] = k - 1
        for r in range(k - 2, -1, -1):
            edge, n_later = stay[r], k - 1.0 - r
            slope = n_later / max(1 - edge, 1e-300)
            for row in range(len(own)):
                ahead = (uniform_at(own[row], r) - edge) * slope + 1.0
                others[row] = r + np.int32(min(max(ahead, 0.0), n_later))
            for row in range(len(own)):
                run[row, np.uint64(r)] = run[row, others[row]]
                run[row, others[row]] = r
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
def most_cycles(index: Array, weights: Array, into: Array, k: int) -> Array:
    """The weighted cycles of rows of k ≤ LANES items, given by `lex_index`, for all centres.

    ``into[size, item, x]`` is the row that `contract` makes of x, plus (size-1)! if a cycle closes.
    Equal rows merge as items are fixed. The result is ``[centre's other items, its last item]``,
    in the lexicographic order of the reversed centre.
    """
    n = 1
    for size in range(2, k):
        n *= size
    sums, table, spare = lane_array(2 * n), lane_array(n), lane_array(n)
    cycles, more = lane_array(n), lane_array(n)
    for x in range(2 * n):
        store(sums, x, splat(0.0))
    for row in range(len(index)):
        for item in range(k):
            sums[into[k, item, index[row]], item] += weights[row]
    store(cycles, 0, _merge(sums, n, table, np.int64(0)))
    problems = 1
    for size in range(k - 1, 0, -1):
        n //= size
        for problem in range(problems):
            for item in range(size):
                for x in range(2 * n):
                    store(sums, x, splat(0.0))
                for x in range(n * size):
                    at = into[size, item, x]
                    store(sums, at, load(sums, at) + load(table, problem * n * size + x))
                child = problem * size + item
                store(more, child, load(cycles, problem) + _merge(sums, n, spare, child * n))
        table, spare, cycles, more, problems = spare, table, more, cycles, problems * size
    return cycles


@inlined
def _merge(sums: Array, n: int, table: Array, start: int) -> Any:
    """Add the rows that closed a cycle to the others, and return their weight."""
    closed = splat(0.0)
    for x in range(n):
        store(table, start + x, load(sums, x) + load(sums, n + x))
        closed += load(sums, n + x)
    return closed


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
