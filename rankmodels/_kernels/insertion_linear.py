"""The recursion over sets for untied rows under linear search, and its pass backward.

The notation is that of `insertion`. An arriving item passes the members ahead of it and stops at the
next. The four sets that differ only in items 0 and 1 stay in registers together. The other items
make a tree, in which a set's parent lacks its first item, so each step's chance is its parent's
times one factor. ``steps[depth * k + j]`` holds those along the path to the current set.
"""

from typing import Any

from rankmodels._kernels.jit import inlined, kernel
from rankmodels._kernels.lanes import count_bits, lane_array, load, lowest_bit, splat, store
from rankmodels._types import Array

FEWEST_ITEMS = 3


@inlined
def _add(table: Array, at: int, value: Any) -> None:
    store(table, at, load(table, at) + value)


@kernel
def forward(judged: Array, k: int, steps: Array, sums: Array) -> None:
    """``sums[S]``: the weight of all orders of arrival of S. In a table for half the sets, a set
    with the last item overwrites the same set without it.
    """
    kept, zero, both = len(sums) - 1, splat(0.0), load(judged, 1)
    for later in range(0, 1 << k, 4):
        neither, first, second, all_two = splat(1.0 * (later == 0)), zero, zero, zero
        head, depth, rest = lowest_bit(later | (1 << k)), count_bits(later), later
        while rest:
            j = lowest_bit(rest)
            rest &= rest - 1
            if j == head:
                step = load(judged, j * (k + 1) + lowest_bit(rest | (1 << k)))
            else:
                step = load(steps, (depth - 1) * k + j) * load(judged, head * (k + 1) + j)
            store(steps, depth * k + j, step)
            before, past_first = (later ^ (1 << j)) & kept, step * load(judged, j)
            passes_second = load(judged, k + 1 + j)
            neither += load(sums, before) * step
            first += load(sums, before + 1) * past_first
            second += load(sums, before + 2) * (step * passes_second)
            all_two += load(sums, before + 3) * (past_first * passes_second)
        second_stops = load(judged, k + 1 + head)
        first += neither * load(judged, head)
        second += neither * second_stops
        store(sums, later & kept, neither)
        store(sums, (later & kept) + 1, first)
        store(sums, (later & kept) + 2, second)
        store(sums, (later & kept) + 3, all_two + both * (second + first * second_stops))


@inlined
def _enter(judged: Array, k: int, later: int, steps: Array, masses: Array) -> None:
    """Go down the tree to ``later`` from the set after it, with the steps of the items still to come."""
    added = later & ~(later + 4)
    node = later ^ added
    for head in range(count_bits(added) + 1, 1, -1):
        node |= 1 << head
        depth, waiting = count_bits(node), ((1 << k) - 4) ^ node
        while waiting:
            j = lowest_bit(waiting)
            waiting &= waiting - 1
            inherited = load(steps, (depth - 1) * k * (j > head) + j)
            factor = load(judged, min(head, j) * (k + 1) + max(head, j))
            store(steps, depth * k + j, inherited * factor)
            store(masses, depth * k + j, splat(0.0))


@kernel
def backward(judged: Array, k: int, steps: Array, sums: Array) -> Array:
    """The weight of the orders of arrival in which each pair is compared, laid out as ``judged``.

    It overwrites each of `forward`'s sums with the weight of all ways to go on from that set.
    ``masses`` gathers, up the tree, the weight of the arrivals that each factor has a part in.
    """
    met, masses, everyone = lane_array((k + 1) ** 2), lane_array(k * k), (1 << k) - 4
    met[:], masses[:k], steps[:k] = 0.0, 0.0, 1.0
    zero, both = splat(0.0), load(judged, 1)
    for later in range(everyone, -1, -4):
        _enter(judged, k, later, steps, masses)
        to_neither, to_first = load(sums, later), load(sums, later + 1)
        to_second, to_two = load(sums, later + 2), load(sums, later + 3)
        neither, first, second, all_two = zero, zero, zero, splat(1.0 * (later == everyone))
        head, depth, waiting = lowest_bit(later | (1 << k)), count_bits(later), everyone ^ later
        while waiting:
            j = lowest_bit(waiting)
            waiting &= waiting - 1
            after, step = later | (1 << j), load(steps, depth * k + j)
            past_first, passes_second = step * load(judged, j), load(judged, k + 1 + j)
            by_neither, by_first = load(sums, after) * step, load(sums, after + 1) * past_first
            by_second = load(sums, after + 2) * (step * passes_second)
            by_two = load(sums, after + 3) * (past_first * passes_second)
            neither, first = neither + by_neither, first + by_first
            second, all_two = second + by_second, all_two + by_two
            meets_both, meets_second = by_two * to_two, by_second * to_second
            meets_first = by_first * to_first + meets_both
            _add(met, j, meets_first)
            _add(met, k + 1 + j, meets_second + meets_both)
            mass = (
                load(masses, depth * k + j) + by_neither * to_neither + meets_first + meets_second
            )
            _add(met, min(head, j) * (k + 1) + max(head, j), mass)
            _add(masses, (depth - 1) * k + j if j > head else 0, mass)  # row 0 is spare
        second_stops, second_last = load(judged, k + 1 + head), all_two * both
        first, second = first + second_last * second_stops, second + second_last
        first_stops = first * load(judged, head)
        _add(met, 1, second_last * (to_second + to_first * second_stops))
        _add(met, head, to_neither * first_stops)
        _add(met, k + 1 + head, second_stops * (to_first * second_last + to_neither * second))
        store(sums, later, neither + first_stops + second * second_stops)
        store(sums, later + 1, first)
        store(sums, later + 2, second)
        store(sums, later + 3, all_two)
    return met
