"""The whole distribution of noisy insertion sort: its table, its draws and its marginals."""

import numpy as np

from rankmodels._kernels.jit import inlined, kernel
from rankmodels._kernels.lanes import LANES, choose_less, count_bits, lane_array, load, splat, store
from rankmodels._kernels.streams import uniform_at
from rankmodels._types import Array


@kernel
def grow_table(smaller: Array, without: Array, step_kind: Array, steps: Array) -> Array:
    """The probabilities of all orders of k items, from those of k - 1, for LANES values of p."""
    table = np.empty((len(without), LANES))
    for x in range(len(without)):
        total = splat(0.0)
        for last in range(without.shape[1]):
            total += load(smaller, without[x, last]) * load(steps, step_kind[x, last])
        store(table, x, total)
    return table


@inlined
def _bisect(listed: Array, lane: int, size: int, item: float, p: float, u: float) -> int:
    """Where a noisy binary search ends. Each comparison splits what is left of u's range."""
    low, high, length = 0, size, 1.0
    while low < high:
        probe = (low + high) // 2
        edge = length * (p if item < listed[probe, lane] else 1 - p)
        is_behind = u >= edge  # a branch on it would be mispredicted
        low, high = low + is_behind * (probe + 1 - low), probe + is_behind * (high - probe)
        u, length = u - is_behind * edge, edge + is_behind * (length - 2 * edge)
    return low


@kernel
def sample_insertion(seeds: Array, k: int, p: float, linear: bool) -> Array:
    """Relative orders drawn by running the sort, one in each lane.

    ``listed`` holds the ranks among the items so far, and a new item's rank among them is uniform.
    What is left of that draw decides where its search ends.
    """
    orders, listed = np.empty((len(seeds), k), np.int16), lane_array(k)
    ranks, rests, zero, one = lane_array(k), lane_array(k), splat(0.0), splat(1.0)
    for first in range(0, len(seeds), LANES):
        for lane in range(LANES):
            seed = seeds[min(first + lane, len(seeds) - 1)]
            for size in range(1, k):
                scaled = uniform_at(seed, size) * (size + 1)
                rank = float(np.int32(scaled))
                ranks[np.uint64(size), lane], rests[np.uint64(size), lane] = rank, scaled - rank
        store(listed, 0, zero)
        for size in range(1, k):
            item, rest, passes, place = load(ranks, size), load(rests, size), one, zero
            for at in range(size):
                is_worse = choose_less(load(listed, at), item, zero, one)
                store(listed, at, load(listed, at) + is_worse)
                passes *= splat(p) + is_worse * splat(1 - 2 * p)
                place += choose_less(rest, passes, one, zero)
            if not linear:
                for lane in range(LANES):
                    own, u = ranks[size, lane], rests[size, lane]
                    rests[size, lane] = _bisect(listed, lane, size, own, p, u)
                place = load(rests, size)
            store(listed, size, item)
            for at in range(size - 1, -1, -1):  # the item moves up to its place
                here = load(listed, at)
                change = choose_less(place, splat(at + 0.5), item - here, zero)
                store(listed, at, here + change)
                store(listed, at + 1, load(listed, at + 1) - change)
        for lane in range(min(LANES, len(seeds) - first)):
            for at in range(k):
                orders[first + lane, at] = np.int32(listed[at, lane])
    return orders


@kernel
def position_laws(m: int, p: float) -> tuple[Array, Array]:
    """Under linear search, ``P(a has position r)`` and ``P(a is ahead of b)``, in m²·3^m steps.

    ``law[state, a]`` is the chance that sorting a set leaves exactly one part of it ahead of a.
    A state has a ternary digit per item: 0 not inserted, 1 ahead of a, 2 a itself or behind it.
    """
    power = 3 ** np.arange(m + 1)
    law = np.zeros((power[m], m))
    by_rank, by_pair = np.zeros((m, m)), np.zeros((m, m))
    passes = np.empty(m)
    for state in range(power[m]):
        ahead, rest, digits = 0, 0, state
        for i in range(m):
            ahead |= np.int64(digits % 3 == 1) << i
            rest |= np.int64(digits % 3 == 2) << i
            digits //= 3
        size = count_bits(ahead | rest)
        for j in range(m):
            passes[j] = p ** count_bits(ahead & ((1 << j) - 1)) * (1 - p) ** count_bits(
                ahead >> j + 1
            )
        for a in range(m):
            if not rest >> a & 1:
                continue
            total = 0.0
            for j in range(m):
                a_first = p if a < j else 1 - p
                if ahead >> j & 1:
                    total += law[state - power[j], a] * (1 - passes[j] * a_first)
                elif rest >> j & 1 and j != a:
                    total += law[state - 2 * power[j], a] * passes[j] * a_first
                    total += law[state - 2 * power[a], j] * passes[a] * a_first
            if rest == 1 << a:
                total += passes[a]
            law[state, a] = total / size
            if size == m:
                by_rank[a, count_bits(ahead)] += law[state, a]
                for b in range(m):
                    by_pair[a, b] += law[state, a] * (b != a and rest >> b & 1)
    return by_rank, by_pair
