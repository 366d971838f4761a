"""The whole distribution of noisy insertion sort: its table, its draws and its marginals."""

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._kernels.lanes import LANES, count_bits, load, splat, store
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


@kernel
def _compare(
    seeds: Array,
    item: Array,
    rival: Array,
    p: float,
    linear: bool,
    low: Array,
    high: Array,
    counter: Array,
) -> None:
    """One step of each sample's search for a place from low to high, unless it has ended."""
    for s in range(len(seeds)):
        first, last = low[s], high[s]
        is_open, probe = first < last, first if linear else (first + last) >> 1
        counter[s] += is_open
        is_ahead = (item[s] < rival[s]) == (uniform_at(seeds[s], counter[s]) < p)
        high[s] = probe if is_open & is_ahead else last
        low[s] = probe + 1 if is_open & ~is_ahead else first


@kernel
def sample_insertion(seeds: Array, k: int, p: float, linear: bool) -> Array:
    """Relative orders drawn by running the sort."""
    orders, width = np.empty((len(seeds), k), np.int16), 128
    # Samples run side by side, because a branch on each comparison would be mispredicted.
    listed, waiting = np.zeros((k + 1, width), np.int16), np.empty((k, width), np.int16)
    item, rival = np.empty(width, np.int16), np.empty(width, np.int16)
    low, high, counter = (
        np.empty(width, np.int64),
        np.empty(width, np.int64),
        np.empty(width, np.int64),
    )
    for start in range(0, len(seeds), width):
        own = seeds[start : start + width]
        for i in range(k):
            waiting[i] = i
        counter[:] = k
        for size in range(k):
            for s in range(len(own)):
                low[s] = int(uniform_at(own[s], size) * (k - size))
            for s in range(len(own)):
                pick = np.uint64(low[s])
                item[s], waiting[pick, s] = waiting[pick, s], waiting[k - size - 1, s]
            low[:], high[:] = 0, size
            for turn in range(size if linear else int(np.log2(size + 0.5)) + 1):
                for s in range(0 if linear else len(own)):
                    rival[s] = listed[np.uint64((low[s] + high[s]) // 2), s]
                rivals = listed[turn] if linear else rival
                _compare(own, item, rivals, p, linear, low, high, counter)
            for i in range(size, -1, -1):
                here, before = listed[i], listed[max(i - 1, 0)]
                for s in range(len(own)):
                    kept = before[s] if i > low[s] else here[s]
                    rival[s] = item[s] if i == low[s] else kept
                for s in range(len(own)):
                    here[s] = rival[s]
        for s in range(len(own)):
            for i in range(k):
                orders[start + s, i] = listed[i, s]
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
