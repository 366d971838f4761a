"""Exact probabilities of noisy insertion sort, by recursions over the set inserted so far.

Eight (row, p) jobs run at once in SIMD lanes. Items are named by their position in the row, and
``judged[i * (k + 1) + j]`` is the probability that a comparison puts i ahead of j; j = k stands
for the end of the list. ``compared[size, at]`` lists, up to a -1, the places in the new list of
the items that an item is compared with on its way to place ``at`` among ``size``.
"""

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._kernels.lanes import (
    LANES,
    as_lanes,
    choose_less,
    count_bits,
    lane_array,
    load,
    lowest_bit,
    splat,
    store,
)
from rankmodels._kernels.streams import uniform_at
from rankmodels._types import Array


@kernel
def _load_jobs(
    relative: Array, right: Array, wrong: Array, first: int, ranks: Array, judged: Array
) -> None:
    n, k = relative.shape
    row, level = first // len(right), first % len(right)
    for lane in range(LANES):
        for i in range(k):
            ranks[i, lane] = relative[min(row, n - 1), i]
        ranks[k, lane], ranks[k + 1, lane] = right[level], wrong[level]
        level += 1
        if level == len(right):
            row, level = row + 1, 0
    p, q = load(ranks, k), load(ranks, k + 1)
    for i in range(k):
        for j in range(k):
            store(judged, i * (k + 1) + j, choose_less(load(ranks, i), load(ranks, j), p, q))
        store(judged, i * (k + 1) + k, splat(1.0))
        store(judged, k * (k + 1) + i, splat(0.0))


@kernel
def _table_passes(judged: Array, group: Array, start: int, stop: int, table: Array) -> None:
    """``table[S * k + j]``: the chance that j passes the items of S that are in earlier groups.

    S is a subset of the items from start to stop. Two such half tables fit in the cache.
    """
    k = len(group)
    for j in range(k):
        store(table, j, splat(1.0))
    for subset in range(1, 1 << (stop - start)):
        i, rest = start + lowest_bit(subset), subset & (subset - 1)
        for j in range(k):
            value = load(table, rest * k + j)
            if i < group[j]:
                value *= load(judged, i * (k + 1) + j)
            store(table, subset * k + j, value)


@kernel
def _table_stops(judged: Array, group: Array, start: int, stop: int, table: Array) -> None:
    """Like `_table_passes`: the chance that j stops at some item of S in its own group."""
    k = len(group)
    for j in range(k):
        store(table, j, splat(0.0))
    for subset in range(1, 1 << (stop - start)):
        i, rest = start + lowest_bit(subset), subset & (subset - 1)
        for j in range(k):
            value = load(table, rest * k + j)
            if group[i] == group[j]:
                value += (splat(1.0) - value) * load(judged, j * (k + 1) + i)
            store(table, subset * k + j, value)


@kernel
def complete_sums(
    relative: Array,
    group: Array,
    right: Array,
    wrong: Array,
    compared: Array,
    linear: bool,
    memory: Array,
) -> Array:
    """``Σ_σ P(x | σ)`` for each untied row and each p, row by row, in k·2^k steps.

    The sets come in blocks that share their later items. Under ``linear`` search a later item's
    step is then one factor for the block times a tabled one, and memory is read in long runs.
    """
    n, k = relative.shape
    bits = min(k - 1, 5) if linear else 0
    width = 1 << bits
    # A set with the last item overwrites the same set without it, which halves the memory.
    kept = (1 << (k - 1)) - 1
    ranks, judged, sums = lane_array(k + 2), lane_array((k + 1) ** 2), as_lanes(memory, kept + 1)
    low, block = lane_array(k << bits), lane_array(width)
    members = np.empty(k + 1, np.int64)
    out = np.empty((-(-n * len(right) // LANES), LANES))
    for batch in range(len(out)):
        _load_jobs(relative, right, wrong, batch * LANES, ranks, judged)
        _table_passes(judged, group, np.int64(0), bits, low)
        for later in range(0, 1 << k, width):
            size, rest = count_bits(later), later
            for at in range(size + 1):
                members[at] = lowest_bit(rest | (1 << k))
                rest &= rest - 1
            for early in range(width):
                store(block, early, splat(1.0 if later + early == 0 else 0.0))
            for at in range(size):
                j, step = members[at], splat(1.0)
                for turn in range(size):
                    other = compared[size, at, turn]
                    if other < 0:
                        break
                    step *= load(
                        judged, members[min(at, other)] * (k + 1) + members[max(at, other)]
                    )
                before = (later ^ (1 << j)) & kept
                for early in range(width):
                    arrived = load(sums, before + early) * load(low, early * k + j) * step
                    store(block, early, load(block, early) + arrived)
            for early in range(width):
                total, rest = load(block, early), early
                while rest:
                    j = lowest_bit(rest)
                    rest &= rest - 1
                    stop = load(judged, j * (k + 1) + lowest_bit(rest | (1 << members[0])))
                    total += load(block, early ^ (1 << j)) * (load(low, early * k + j) * stop)
                store(block, early, total)
                store(sums, (later & kept) + early, total)
        store(out, batch, load(sums, kept))
    return out


@kernel
def tied_sums(relative: Array, group: Array, right: Array, wrong: Array, memory: Array) -> Array:
    """``Σ_σ P(blocks | σ)`` under linear search, for rows that are ordered blocks of ties.

    A block's state is the set of its items inserted so far and the first of them, its head. The
    states are numbered by set and then by head, and the blocks are the digits of one index.
    """
    n, k = relative.shape
    half = k // 2
    start = np.empty(k + 1, np.int64)
    n_blocks, widest = 0, 1
    for i in range(k):
        if group[i] == i:
            start[n_blocks] = i
            n_blocks += 1
        widest = max(widest, i - group[i] + 1)
    start[n_blocks] = k
    first_state = np.zeros((1 << widest) + 1, np.int64)
    for subset in range(1 << widest):
        first_state[subset + 1] = first_state[subset] + max(count_bits(subset), 1)
    stride = np.ones(n_blocks + 1, np.int64)
    for b in range(n_blocks):
        stride[b + 1] = stride[b] * first_state[1 << (start[b + 1] - start[b])]

    ranks, judged = lane_array(k + 2), lane_array((k + 1) ** 2)
    sums = as_lanes(memory, stride[n_blocks])
    low, high = lane_array(k << half), lane_array(k << (k - half))
    stops_low, stops_high = lane_array(k << half), lane_array(k << (k - half))
    head = np.empty(n_blocks, np.int64)
    out = np.empty((-(-n * len(right) // LANES), LANES))
    for batch in range(len(out)):
        _load_jobs(relative, right, wrong, batch * LANES, ranks, judged)
        _table_passes(judged, group, np.int64(0), half, low)
        _table_passes(judged, group, half, k, high)
        _table_stops(judged, group, np.int64(0), half, stops_low)
        _table_stops(judged, group, half, k, stops_high)
        for state in range(len(sums)):
            store(sums, state, splat(1.0 if state == 0 else 0.0))
        for b in range(n_blocks):
            head[b] = k
        inserted, total = 0, splat(0.0)
        for state in range(len(sums)):
            mass = load(sums, state)
            in_low, in_high = (inserted & ((1 << half) - 1)) * k, (inserted >> half) * k
            following = k
            for b in range(n_blocks - 1, -1, -1):
                block, h = (1 << start[b + 1]) - (1 << start[b]), head[b]
                mine, free = inserted & block, ~inserted & block
                heads_before = count_bits(mine & ((1 << h) - 1))
                emptied = state - stride[b] * (first_state[mine >> start[b]] + heads_before)
                behind = mine & ~(1 << h)
                while free:
                    j = lowest_bit(free)
                    free &= free - 1
                    arrived = mass * load(low, in_low + j) * load(high, in_high + j)
                    grown = emptied + stride[b] * first_state[(mine | (1 << j)) >> start[b]]
                    leads = grown + stride[b] * count_bits(mine & ((1 << j) - 1))
                    stop = load(judged, j * (k + 1) + (h if mine else following))
                    store(sums, leads, load(sums, leads) + arrived * stop)
                    if mine:
                        early = load(stops_low, (behind & ((1 << half) - 1)) * k + j)
                        early += (splat(1.0) - early) * load(stops_high, (behind >> half) * k + j)
                        stays = early * load(judged, following * (k + 1) + j)
                        stays += load(judged, j * (k + 1) + following)
                        stays *= load(judged, h * (k + 1) + j)
                        follows = grown + stride[b] * (heads_before + (j < h))
                        store(sums, follows, load(sums, follows) + arrived * stays)
                if mine:
                    following = h
            if inserted == (1 << k) - 1:
                total += mass
            for b in range(n_blocks):
                block = (1 << start[b + 1]) - (1 << start[b])
                later = inserted & block & ~((2 << head[b]) - 1)
                if not later:
                    later = ((inserted & block) + (1 << start[b])) & block
                    inserted = (inserted & ~block) | later
                head[b] = lowest_bit(later | (1 << k))
                if later:
                    break
        store(out, batch, total)
    return out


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
def sample_insertion(seeds: Array, k: int, p: float, linear: bool) -> Array:
    """Relative orders drawn by running the sort."""
    orders = np.empty((len(seeds), k), np.int16)
    waiting = np.empty(k, np.int16)
    for row in range(len(seeds)):
        seed, counter = seeds[row], k
        for i in range(k):
            waiting[i] = i
        for size in range(k):
            pick = int(uniform_at(seed, size) * (k - size))
            item, waiting[pick] = waiting[pick], waiting[k - size - 1]
            low, high = 0, size
            while low < high:
                probe = low if linear else (low + high) // 2
                counter += 1
                if (item < orders[row, probe]) == (uniform_at(seed, counter) < p):
                    high = probe
                else:
                    low = probe + 1
            for i in range(size, 0, -1):
                orders[row, i] = orders[row, i - (i > low)]
            orders[row, low] = item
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
