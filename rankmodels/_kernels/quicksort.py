"""Noisy quicksort with a random pivot, by a recursion over the intervals of a row.

Eight (row, p) jobs run at once in SIMD lanes. A probability takes two rows of a table, its digits
and its power of 2, so it neither underflows nor needs a log. ``left[first, pivot]`` is the chance
that the items from first up to the pivot beat it and sort as in the row; ``right[last, pivot]``
likewise. ``wins[pivot]`` is the chance that it beats all the items after it.
"""

from typing import Any

import numpy as np

from rankmodels._kernels.jit import inlined, kernel
from rankmodels._kernels.lanes import (
    LANES,
    choose_less,
    lane_array,
    larger,
    load,
    load_jobs,
    scaled_down,
    splat,
    split_power,
    store,
)
from rankmodels._kernels.moves import add_log_ratios, add_move_ratios, note_comparison
from rankmodels._kernels.streams import pick, uniform_at
from rankmodels._types import Array


@inlined
def _put(table: Array, at: int, number: Any, power: Any) -> None:
    digits, more = split_power(number)
    store(table, 2 * at, digits)
    store(table, 2 * at + 1, power + more)


@inlined
def _log(table: Array, at: int, lane: int) -> float:
    return np.log(table[2 * at, lane]) + np.log(2) * table[2 * at + 1, lane]


@kernel
def _weigh_pivots(
    left: Array, right: Array, k: int, first: int, last: int, terms: Array
) -> tuple[Any, Any]:
    """Fill ``terms`` with each pivot's share of an interval. Returns their sum and its power."""
    top, total, ahead, behind = splat(-1e15), splat(0.0), 2 * first * k, 2 * last * k
    for at in range(2 * first + 1, 2 * last + 2, 2):
        top = larger(top, load(left, ahead + at) + load(right, behind + at))
    for pivot in range(first, last + 1):
        power = load(left, ahead + 2 * pivot + 1) + load(right, behind + 2 * pivot + 1) - top
        term = scaled_down(load(left, ahead + 2 * pivot) * load(right, behind + 2 * pivot), power)
        store(terms, pivot - first, term)
        total += term
    return total, top


@kernel
def _tables(k: int) -> tuple[Array, Array, Array, Array]:
    return lane_array(2 * k * k), lane_array(2 * k * k), lane_array(2 * k), lane_array(k + 1)


@kernel
def _inside(jobs: Array, left: Array, right: Array, wins: Array, terms: Array) -> None:
    """Fill the tables, and leave the rows' probabilities at the start of ``terms``."""
    k, one, zero = len(jobs) - 2, splat(1.0), splat(0.0)
    p, q, value, power = load(jobs, k), load(jobs, k + 1), one, zero
    for pivot in range(k):
        _put(left, pivot * k + pivot, one, zero)
        _put(right, pivot * k + pivot, one, zero)
        _put(wins, pivot, one, zero)
    for last in range(k):
        loses, loses_power = one, zero
        for first in range(last, -1, -1):
            total, power = _weigh_pivots(left, right, k, first, last, terms)
            value = total * splat(1 / (last - first + 1))
            if last + 1 < k:
                judged = choose_less(load(jobs, first), load(jobs, last + 1), p, q)
                loses, more = split_power(loses * judged)
                loses_power += more
                _put(left, first * k + last + 1, loses * value, loses_power + power)
            if first:
                judged = choose_less(load(jobs, first - 1), load(jobs, last), p, q)
                _put(wins, first - 1, load(wins, 2 * first - 2) * judged, load(wins, 2 * first - 1))
                both, powers = load(wins, 2 * first - 2) * value, load(wins, 2 * first - 1) + power
                _put(right, last * k + first - 1, both, powers)
    _put(terms, 0, value, power)


@kernel
def log_quicksort(relative: Array, right: Array, wrong: Array) -> Array:
    """``[row, p]`` log-probabilities in k³/6 steps each."""
    n, k = relative.shape
    jobs, tables, out = lane_array(k + 2), _tables(k), np.empty(n * len(right))
    for first in range(0, len(out), LANES):
        load_jobs(relative, right, wrong, first, jobs)
        _inside(jobs, *tables)
        for job in range(first, min(first + LANES, len(out))):
            out[job] = _log(tables[3], 0, job - first)
    return out.reshape((n, len(right)))


@kernel
def log_leading_pivots(ranks: Array, p: float, q: float) -> Array:
    """``[first, pivot]``: the log chance that the pivot splits the items from first on as in the
    row, and that those ahead of it then sort as in the row.
    """
    k = len(ranks)
    jobs, (left, right, wins, terms), out = lane_array(k + 2), _tables(k), np.empty((k, k))
    for i in range(k + 2):
        store(jobs, i, splat(ranks[i] if i < k else p if i == k else q))
    _inside(jobs, left, right, wins, terms)
    for pivot in range(k):
        log_wins = _log(wins, pivot, 0)
        for first in range(pivot + 1):
            out[first, pivot] = _log(left, first * k + pivot, 0) + log_wins
    return out


@kernel
def quicksort_move_gains(
    ranks: Array, weights: Array, m: int, p: float, n_draws: int, seeds: Array
) -> Array:
    """``[a, b]``: the gain from moving the centre's rank a to b, over posterior pivot trees."""
    k = ranks.shape[1]
    jobs, (left, right, wins, terms) = lane_array(k + 2), _tables(k)
    gains, expected, ratio = np.zeros((m, m)), np.zeros((2, m, m)), np.ones((m, m))
    pending, totals = np.empty((k + 2, 2), np.int64), lane_array(1)
    for row in range(len(ranks)):
        lane = row % LANES
        if lane == 0:
            load_jobs(ranks, np.array([p]), np.array([1 - p]), row, jobs)
            _inside(jobs, left, right, wins, terms)
        for draw in range(n_draws):
            pending[0, 0], pending[0, 1], depth, counter = 0, k - 1, 1, draw * k
            while depth:
                depth -= 1
                first, last = pending[depth, 0], pending[depth, 1]
                if first >= last:
                    continue
                store(totals, 0, _weigh_pivots(left, right, k, first, last, terms)[0])
                counter += 1
                target = totals[0, lane] * uniform_at(seeds[row], counter)
                pivot = first + pick(terms[:, lane], last - first + 1, target)
                for other in range(first, last + 1):
                    ahead, behind = ranks[row, min(other, pivot)], ranks[row, max(other, pivot)]
                    note_comparison(ratio, np.int64(ahead), np.int64(behind), p / (1 - p))
                pending[depth, 1] = pivot - 1
                pending[depth + 1, 0], pending[depth + 1, 1] = pivot + 1, last
                depth += 2
            add_move_ratios(ratio, 1 / n_draws, expected)
        add_log_ratios(expected, 1.0 * n_draws, weights[row], gains)
    return gains


@kernel
def sample_quicksort(seeds: Array, k: int, p: float) -> Array:
    """Relative orders drawn by running the sort."""
    orders = np.empty((len(seeds), k), np.int16)
    pending = np.empty((k + 2, 2), np.int64)
    for row in range(len(seeds)):
        order = orders[row]
        for i in range(k):
            order[i] = i
        pending[0, 0], pending[0, 1], depth, counter = 0, k - 1, 1, 0
        while depth:
            depth -= 1
            first, last = pending[depth, 0], pending[depth, 1]
            if first >= last:
                continue
            counter += 1
            chosen = first + int(uniform_at(seeds[row], counter) * (last - first + 1))
            pivot, order[chosen], split = order[chosen], order[last], first
            for i in range(first, last):
                counter += 1
                item, order[i] = order[i], order[split]
                order[split] = item
                split += (item < pivot) == (uniform_at(seeds[row], counter) < p)
            order[last], order[split] = order[split], pivot
            pending[depth, 1] = split - 1
            pending[depth + 1, 0], pending[depth + 1, 1] = split + 1, last
            depth += 2
    return orders
