"""Exact probabilities of noisy insertion sort, by recursions over the set inserted so far.

Eight (row, p) jobs run at once in SIMD lanes. Items are named by their position in the row, and
``judged[i * (k + 1) + j]`` is the probability that a comparison puts i ahead of j; j = k stands
for the end of the list. ``compared[size, at]`` lists, up to a -1, the places in the new list of
the items that an item is compared with on its way to place ``at`` among ``size``.
"""

from typing import Any

import numpy as np

from rankmodels._kernels import insertion_linear
from rankmodels._kernels.jit import inlined, kernel
from rankmodels._kernels.lanes import (
    LANES,
    as_lanes,
    choose_less,
    count_bits,
    lane_array,
    load,
    load_jobs,
    lowest_bit,
    splat,
    store,
)
from rankmodels._types import Array


@kernel
def _judge_pairs(
    relative: Array, right: Array, wrong: Array, first: int, ranks: Array, judged: Array
) -> None:
    k = relative.shape[1]
    load_jobs(relative, right, wrong, first, ranks)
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


@inlined
def _list_members(subset: int, k: int, members: Array) -> int:
    """Write the subset's items in order, and then k. Returns their number."""
    size = count_bits(subset)
    for at in range(size + 1):
        members[at] = lowest_bit(subset | (1 << k))
        subset &= subset - 1
    return size


@inlined
def _pair(members: Array, at: int, other: int, k: int) -> int:
    return members[min(at, other)] * (k + 1) + members[max(at, other)]


@inlined
def _step(judged: Array, compared: Array, members: Array, size: int, at: int, k: int) -> Any:
    """The chance that the member at ``at``, arriving last of them, ends there."""
    step = splat(1.0)
    for turn in range(size):
        other = compared[size, at, turn]
        if other < 0:
            break
        step *= load(judged, _pair(members, at, other, k))
    return step


@kernel
def _forward(judged: Array, compared: Array, k: int, sums: Array) -> None:
    """`insertion_linear.forward` for any search."""
    kept, members = len(sums) - 1, np.empty(k + 1, np.int64)
    for subset in range(1 << k):
        size, total = _list_members(subset, k, members), splat(1.0 * (subset == 0))
        for at in range(size):
            step = _step(judged, compared, members, size, at, k)
            total += load(sums, (subset ^ (1 << members[at])) & kept) * step
        store(sums, subset & kept, total)


@kernel
def _backward(judged: Array, compared: Array, k: int, sums: Array) -> Array:
    """`insertion_linear.backward` for any search."""
    met, members, everyone = lane_array((k + 1) ** 2), np.empty(k + 1, np.int64), (1 << k) - 1
    met[:] = 0.0
    for subset in range(everyone, -1, -1):
        total, waiting = splat(1.0 * (subset == everyone)), everyone ^ subset
        while waiting:
            j = lowest_bit(waiting)
            waiting &= waiting - 1
            after, at = subset | (1 << j), count_bits(subset & ((1 << j) - 1))
            size = _list_members(after, k, members)
            onward = load(sums, after) * _step(judged, compared, members, size, at, k)
            total += onward
            for turn in range(size):
                if compared[size, at, turn] < 0:
                    break
                pair = _pair(members, at, compared[size, at, turn], k)
                store(met, pair, load(met, pair) + onward * load(sums, subset))
        store(sums, subset, total)
    return met


@kernel
def complete_sums(
    relative: Array, right: Array, wrong: Array, compared: Array, linear: bool, memory: Array
) -> Array:
    """``Σ_σ P(x | σ)`` for each untied row and each p, row by row, in k·2^k steps."""
    n, k = relative.shape
    ranks, judged, steps = lane_array(k + 2), lane_array((k + 1) ** 2), lane_array(k * k)
    sums, out = as_lanes(memory, 1 << (k - 1)), np.empty((-(-n * len(right) // LANES), LANES))
    for batch in range(len(out)):
        _judge_pairs(relative, right, wrong, batch * LANES, ranks, judged)
        if linear and k >= insertion_linear.FEWEST_ITEMS:
            insertion_linear.forward(judged, k, steps, sums)
        else:
            _forward(judged, compared, k, sums)
        store(out, batch, load(sums, len(sums) - 1))
    return out


@kernel
def comparison_chances(
    relative: Array, right: Array, wrong: Array, compared: Array, linear: bool, memory: Array
) -> tuple[Array, Array]:
    """`complete_sums` at one p, and each row's posterior chance that a pair was compared.

    The pairs of positions are in the order of ``np.triu_indices``.
    """
    n, k = relative.shape
    ranks, judged, steps = lane_array(k + 2), lane_array((k + 1) ** 2), lane_array(k * k)
    sums, totals, chances = as_lanes(memory, 1 << k), np.empty(n), np.empty((n, k * (k - 1) // 2))
    for first in range(0, n, LANES):
        _judge_pairs(relative, right, wrong, first, ranks, judged)
        if linear and k >= insertion_linear.FEWEST_ITEMS:
            insertion_linear.forward(judged, k, steps, sums)
            met = insertion_linear.backward(judged, k, steps, sums)
        else:
            _forward(judged, compared, k, sums)
            met = _backward(judged, compared, k, sums)
        for row in range(first, min(first + LANES, n)):
            totals[row], pair = sums[0, row - first], 0
            for i in range(k):
                for j in range(i + 1, k):
                    chances[row, pair] = met[i * (k + 1) + j, row - first] / totals[row]
                    pair += 1
    return totals, chances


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
        _judge_pairs(relative, right, wrong, batch * LANES, ranks, judged)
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
