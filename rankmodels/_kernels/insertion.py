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
def judge_pairs(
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
        judge_pairs(relative, right, wrong, batch * LANES, ranks, judged)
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
        judge_pairs(relative, right, wrong, first, ranks, judged)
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
