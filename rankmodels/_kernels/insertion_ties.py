"""The recursion of `insertion` for rows that are ordered blocks of ties, under linear search.

A block's state is the set of its items inserted so far and the first of them, its head. The states
are numbered by set and then by head, and the blocks are the digits of one index.

Ratings give nearly every row a pattern of its own, and so too few jobs for the lanes. The lanes then
hold the states of some *leading* blocks instead, in several chunks. An item of a later block only has
to pass those, and all that they see of the later blocks is the first head.
"""

from typing import Any

import numpy as np

from rankmodels._kernels.insertion import judge_pairs
from rankmodels._kernels.jit import inlined, kernel
from rankmodels._kernels.lanes import (
    LANES,
    add_to,
    as_lanes,
    count_bits,
    lane_array,
    lane_sum,
    load,
    lowest_bit,
    splat,
    store,
)
from rankmodels._types import Array

_PASSES, _STOPS = 0, 1


@kernel
def _tabulate(judged: Array, group: Array, start: int, stop: int, table: Array) -> None:
    """For each set S of the items from start to stop, and each j: the chance that j passes those of S
    in earlier blocks, and that it stops at one in its own. Two such half tables fit in the cache.
    """
    k = len(group)
    for j in range(k):
        store(table, 2 * j + _PASSES, splat(1.0))
        store(table, 2 * j + _STOPS, splat(0.0))
    for subset in range(1, 1 << (stop - start)):
        i, rest = start + lowest_bit(subset), subset & (subset - 1)
        for j in range(k):
            passes = load(table, 2 * (rest * k + j) + _PASSES)
            stops = load(table, 2 * (rest * k + j) + _STOPS)
            if i < group[j]:
                passes *= load(judged, i * (k + 1) + j)
            elif group[i] == group[j]:
                stops += (splat(1.0) - stops) * load(judged, j * (k + 1) + i)
            store(table, 2 * (subset * k + j) + _PASSES, passes)
            store(table, 2 * (subset * k + j) + _STOPS, stops)


@inlined
def _halves(low: Array, high: Array, k: int, subset: int, j: int, kind: int) -> tuple[Any, Any]:
    in_low, in_high = subset & ((1 << k // 2) - 1), subset >> k // 2
    return load(low, 2 * (in_low * k + j) + kind), load(high, 2 * (in_high * k + j) + kind)


@kernel
def _strides(starts: Array, first_state: Array) -> Array:
    """Of the digits of the blocks between these ``starts``; last, the number of states."""
    strides = np.ones(len(starts), np.int64)
    for b in range(len(starts) - 1):
        strides[b + 1] = strides[b] * first_state[1 << (starts[b + 1] - starts[b])]
    return strides


@inlined
def _next_state(starts: Array, inserted: int, heads: Array, k: int) -> int:
    """Advance the ``heads``, in which k stands for none. Returns the new set."""
    for b in range(len(heads)):
        block = (1 << starts[b + 1]) - (1 << starts[b])
        later = inserted & block & ~((2 << heads[b]) - 1)
        if not later:
            later = ((inserted & block) + (1 << starts[b])) & block
            inserted = (inserted & ~block) | later
        heads[b] = lowest_bit(later | (1 << k))
        if later:
            break
    return inserted


@inlined
def _let_leading_arrive(transfers: Array, head: int, sums: Array, at: int, n_chunks: int) -> None:
    """In place, since no state leads to an earlier one."""
    for chunk in range(n_chunks - 1, -1, -1):
        even, odd, row = splat(0.0), splat(0.0), (head * n_chunks + chunk) * n_chunks * LANES
        for source in range(at, at + chunk + 1):
            for lane in range(0, LANES, 2):
                even += splat(sums[source, lane]) * load(transfers, row)
                odd += splat(sums[source, lane + 1]) * load(transfers, row + 1)
                row += 2
        store(sums, at + chunk, even + odd)


@kernel
def _walk(
    judged: Array,
    low: Array,
    high: Array,
    starts: Array,
    first_state: Array,
    k: int,
    beyond: int,
    leading: Array,
    transfers: Array,
    sums: Array,
) -> Any:
    """Carry ``sums[state, chunk]`` through all arrivals in these blocks, which the item ``beyond``
    follows. Returns the mass that has every item.

    ``leading[j, chunk]`` is j's chance to pass the leading blocks; for j = k, whether those are full.
    ``transfers[head, chunk, state]``, if any, are the chances that they go on from that state.
    """
    n_chunks, heads, inserted = len(leading) // (k + 1), np.full(len(starts) - 1, k), 0
    strides, total = n_chunks * _strides(starts, first_state), splat(0.0)
    for at in range(0, strides[-1], n_chunks):
        if len(transfers):
            first_head = k
            for head in heads:
                first_head = min(first_head, head)
            _let_leading_arrive(transfers, first_head, sums, at, n_chunks)
        following = beyond
        for b in range(len(heads) - 1, -1, -1):
            start, stride, head = starts[b], strides[b], heads[b]
            block = (1 << starts[b + 1]) - (1 << start)
            mine, free = inserted & block, ~inserted & block
            heads_before = count_bits(mine & ((1 << head) - 1))
            emptied = at - stride * (first_state[mine >> start] + heads_before)
            while free:
                j = lowest_bit(free)
                free &= free - 1
                passes, passes_too = _halves(low, high, k, inserted, j, _PASSES)
                passes *= passes_too
                grown = emptied + stride * first_state[(mine | (1 << j)) >> start]
                leads = grown + stride * count_bits(mine & ((1 << j) - 1))
                if not mine:
                    stop = passes * load(judged, j * (k + 1) + following)
                    for chunk in range(n_chunks):
                        arrived = load(sums, at + chunk) * load(leading, j * n_chunks + chunk)
                        add_to(sums, leads + chunk, arrived * stop)
                    continue
                early, late = _halves(low, high, k, mine ^ (1 << head), j, _STOPS)
                stays = (early + (splat(1.0) - early) * late) * load(
                    judged, following * (k + 1) + j
                )
                stays += load(judged, j * (k + 1) + following)
                stays *= passes * load(judged, head * (k + 1) + j)
                stop = passes * load(judged, j * (k + 1) + head)
                follows = grown + stride * (heads_before + (j < head))
                for chunk in range(n_chunks):
                    arrived = load(sums, at + chunk) * load(leading, j * n_chunks + chunk)
                    add_to(sums, leads + chunk, arrived * stop)
                    add_to(sums, follows + chunk, arrived * stays)
            if mine:
                following = head
        if inserted == (1 << starts[-1]) - (1 << starts[0]):
            for chunk in range(n_chunks):
                total += load(sums, at + chunk) * load(leading, k * n_chunks + chunk)
        inserted = _next_state(starts, inserted, heads, k)
    return total


@kernel
def _spread_leading(
    judged: Array,
    low: Array,
    high: Array,
    starts: Array,
    first_state: Array,
    k: int,
    leading: Array,
    transfers: Array,
) -> None:
    """Fill the last two for the blocks between these ``starts``, by walks from each of their states."""
    n_states, n_chunks = _strides(starts, first_state)[-1], len(leading) // (k + 1)
    sums, heads, inserted = lane_array(n_states * n_chunks), np.full(len(starts) - 1, k), 0
    leading[:] = 1.0
    for beyond in range(starts[-1], k + 1):
        sums[:] = 0.0
        for state in range(n_states):
            sums[state * n_chunks + state // LANES, state % LANES] = 1.0
        _walk(judged, low, high, starts, first_state, k, beyond, leading, transfers[:0], sums)
        for state in range(n_states):
            row = (beyond * n_chunks + state // LANES) * n_chunks * LANES
            for source in range(state + 1):
                chance = sums[state * n_chunks + source // LANES, source % LANES]
                transfers[row + source, state % LANES] = chance
    for state in range(n_states):
        for j in range(starts[-1], k):
            passes, passes_too = _halves(low, high, k, inserted, j, _PASSES)
            leading[j * n_chunks + state // LANES, state % LANES] = (
                lane_sum(passes * passes_too) / LANES
            )
        leading[k * n_chunks + state // LANES, state % LANES] = count_bits(inserted) == starts[-1]
        inserted = _next_state(starts, inserted, heads, k)


@kernel
def tied_sums(
    relative: Array,
    group: Array,
    starts: Array,
    n_leading: int,
    right: Array,
    wrong: Array,
    memory: Array,
) -> Array:
    """``Σ_σ P(blocks | σ)`` for each row and each p. ``starts`` are the blocks', and then k."""
    k, widest = len(group), 1
    for b in range(len(starts) - 1):
        widest = max(widest, starts[b + 1] - starts[b])
    first_state = np.zeros((1 << widest) + 1, np.int64)
    for subset in range(1 << widest):
        first_state[subset + 1] = first_state[subset] + max(count_bits(subset), 1)
    early, later = starts[: n_leading + 1], starts[n_leading:]
    n_chunks = -(-_strides(early, first_state)[-1] // LANES)
    ranks, judged = lane_array(k + 2), lane_array((k + 1) ** 2)
    low, high = lane_array(2 * k << k // 2), lane_array(2 * k << (k - k // 2))
    leading = lane_array((k + 1) * n_chunks)
    transfers = lane_array((k + 1) * n_chunks**2 * LANES if n_leading else 0)
    leading[:], transfers[:] = 1.0, 0.0
    sums = as_lanes(memory, _strides(later, first_state)[-1] * n_chunks)
    n_jobs = len(relative) * len(right)
    out, total = np.empty(n_jobs + LANES), lane_array(1)
    for job in range(0, n_jobs, 1 if n_leading else LANES):
        if n_leading:
            row, level = slice(job // len(right), job // len(right) + 1), job % len(right)
            own = slice(level, level + 1)
            judge_pairs(relative[row], right[own], wrong[own], np.int64(0), ranks, judged)
        else:
            judge_pairs(relative, right, wrong, job, ranks, judged)
        _tabulate(judged, group, np.int64(0), k // 2, low)
        _tabulate(judged, group, k // 2, k, high)
        for state in range(len(sums)):
            store(sums, state, splat(0.0))
        sums[0, : 1 if n_leading else LANES] = 1.0
        if n_leading:
            _spread_leading(judged, low, high, early, first_state, k, leading, transfers)
        mass = _walk(judged, low, high, later, first_state, k, k, leading, transfers, sums)
        store(total, 0, splat(lane_sum(mass)) if n_leading else mass)
        for lane in range(LANES):
            out[job + lane] = total[0, lane]
    return out
