"""Annealing of a partition of judges together with its generalized Cayley centres.

Each θ is at its best throughout. A cluster of n judges then scores ``Σ_r scores[n, r, count]``, where
so many of them have rank r as the largest of its cycle. Sets of ranks are bits, up to 62 items.
"""

import numpy as np

from rankmodels._kernels.jit import inlined, kernel
from rankmodels._kernels.lanes import lowest_bit
from rankmodels._kernels.streams import bits_at, uniform_at
from rankmodels._types import Array


@kernel
def _cycle_ends(order: Array, judge: int, ranks: Array, cluster: int, tops: Array, row: int) -> int:
    """Also writes the largest rank of each rank's cycle in ``tops[row]``."""
    ends, unseen = 0, (1 << order.shape[1]) - 1
    for rank in range(order.shape[1] - 1, -1, -1):
        if unseen >> rank & 1:
            ends, at = ends | 1 << rank, np.uint8(rank)
            while unseen >> at & 1:
                unseen, tops[row, at] = unseen ^ 1 << at, rank
                at = ranks[cluster, order[judge, at]]
    return ends


@inlined
def _top_of_arc(order: Array, judge: int, ranks: Array, cluster: int, start: int, stop: int) -> int:
    at = top = start
    while at != stop:
        top, at = max(top, at), ranks[cluster, order[judge, at]]
    return top


@kernel
def _count(counts: Array, cluster: int, ends: int, change: int) -> None:
    while ends:
        counts[cluster, lowest_bit(ends)] += change
        ends &= ends - 1


@kernel
def _score(scores: Array, size: int, counts: Array, cluster: int) -> float:
    total = 0.0
    for rank in range(counts.shape[1]):
        total += scores[size, rank, np.uint64(counts[cluster, rank])]
    return total


@kernel
def anneal_partition(
    order: Array,
    scores: Array,
    ranks: Array,
    labels: Array,
    temperatures: Array,
    n_steps: int,
    seed: int,
) -> None:
    """At each temperature, try so many moves of a judge or swaps in a centre, in turn.

    Changes the centres' ``ranks`` and the judges' ``labels``. No cluster loses its last judge.
    """
    (n, m), k = order.shape, len(ranks)
    members, sizes = np.empty((k, n), np.uint16), np.zeros(k, np.int64)
    counts, held = np.zeros((k + 1, m), np.int64), np.empty(k)  # the last counts are for trials
    tops, ends = np.empty((n + 1, m), np.uint8), np.empty(n, np.int64)  # and so are the last tops
    for judge, own in enumerate(labels):
        members[own, sizes[own]], sizes[own] = judge, sizes[own] + 1
        ends[judge] = _cycle_ends(order, judge, ranks, own, tops, judge)
        _count(counts, own, ends[judge], 1)
    for own in range(k):
        held[own] = _score(scores, sizes[own], counts, own)
    for step in range(len(temperatures) * n_steps):
        least = temperatures[step // n_steps] * np.log(uniform_at(seed, 2 * step))
        bits = bits_at(seed, 2 * step + 1)
        own, first, second = (bits & 0xFFFF) * k >> 16, bits >> 16 & 0xFFFF, bits >> 32 & 0xFFFF
        if step % 2:
            a, b = first * m >> 16, second * m >> 16
            one, two = ranks[own, a], ranks[own, b]
            for rank in range(m):
                counts[k, rank] = counts[own, rank]
            # The swap joins two cycles or splits one, and the lesser of the two tops goes or comes.
            for place in range(sizes[own] if a != b else 0):
                judge = members[own, place]
                if tops[judge, one] != tops[judge, two]:
                    counts[k, min(tops[judge, one], tops[judge, two])] -= 1
                else:
                    forth = _top_of_arc(order, judge, ranks, own, one, two)
                    back = _top_of_arc(order, judge, ranks, own, two, one)
                    counts[k, min(forth, back)] += 1
            swapped = _score(scores, sizes[own], counts, k)
            if swapped - held[own] > least:
                held[own], ranks[own, a], ranks[own, b] = swapped, two, one
                for rank in range(m):
                    counts[own, rank] = counts[k, rank]
                for place in range(sizes[own]):
                    judge = members[own, place]
                    ends[judge] = _cycle_ends(order, judge, ranks, own, tops, np.int64(judge))
        elif sizes[own] > 1:
            place, other = first * sizes[own] >> 16, (own + 1 + (second * (k - 1) >> 16)) % k
            judge = members[own, place]
            here, there = ends[judge], _cycle_ends(order, judge, ranks, other, tops, n)
            _count(counts, own, here, -1)
            _count(counts, other, there, 1)
            left = _score(scores, sizes[own] - 1, counts, own)
            joined = _score(scores, sizes[other] + 1, counts, other)
            if left + joined - held[own] - held[other] > least:
                held[own], held[other], labels[judge] = left, joined, other
                ends[judge] = _cycle_ends(order, judge, ranks, other, tops, np.int64(judge))
                members[own, place], members[other, sizes[other]] = (
                    members[own, sizes[own] - 1],
                    judge,
                )
                sizes[own], sizes[other] = sizes[own] - 1, sizes[other] + 1
            else:
                _count(counts, own, here, 1)
                _count(counts, other, there, -1)
