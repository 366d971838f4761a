"""Choice models with a cluster in each lane, so that one pass over the rows serves eight.

``point`` holds the log-worths and then any exponents. Row r orders ``size[r]`` items, in
``n_choices[r]`` choices. Without ``weights`` a kernel writes ``log_p``. With them it fills
``slopes`` with the weighted gradient, and ``bends`` with the diagonal of minus the Hessian. Both
must start at 0.
"""

from typing import Any

import numpy as np

from rankmodels._kernels.jit import inlined, kernel
from rankmodels._kernels.lanes import (
    add_to,
    lane_array,
    load,
    quick_exp,
    quick_log,
    splat,
    split_power,
    store,
)
from rankmodels._types import Array

_LOG_2 = float(np.log(2))
# Benter's log-worths and exponents are on a log scale beyond these.
WORTH_UNIT, DAMPING_UNIT = 3.0, 0.02


@inlined
def _powers(point: Array, m: int, exponent: Any, powers: Array, first: int) -> None:
    for item in range(m):
        store(powers, first + item, quick_exp(exponent * load(point, item)))


@inlined
def _times(digits: Any, exponent: Any, factor: Any) -> tuple[Any, Any]:
    """A product as digits and a power of 2, which cannot overflow."""
    digits, more = split_power(digits * factor)
    return digits, exponent + more


@kernel
def luce_choices(
    order: Array,
    size: Array,
    n_choices: Array,
    m: int,
    point: Array,
    log_p: Array,
    weights: Array,
    slopes: Array,
    bends: Array,
) -> None:
    worth, inverse = lane_array(m), lane_array(order.shape[1])
    _powers(point, m, splat(1.0), worth, 0)
    for row in range(len(order)):
        total, chosen, digits, exponent = splat(0.0), splat(0.0), splat(1.0), splat(0.0)
        for at in range(n_choices[row], size[row]):
            total += load(worth, order[row, at])
        for at in range(n_choices[row] - 1, -1, -1):
            total += load(worth, order[row, at])
            if len(weights):
                store(inverse, at, splat(1.0) / total)
            else:
                chosen += load(point, order[row, at])
                digits, exponent = _times(digits, exponent, total)
        if not len(weights):
            store(log_p, row, chosen - quick_log(digits) - exponent * splat(_LOG_2))
            continue
        weight, pull, square = load(weights, row), splat(0.0), splat(0.0)
        for at in range(size[row]):
            item, won = order[row, at], splat(0.0)
            if at < n_choices[row]:
                won, step = weight, weight * load(inverse, at)
                pull, square = pull + step, square + step * load(inverse, at)
            own = load(worth, item)
            add_to(slopes, item, won - own * pull)
            add_to(bends, item, own * (pull - own * square))


@kernel
def _unfolded(point: Array, m: int) -> tuple[Array, Array]:
    """The log-worths by sinh and the exponents by expm1, and their derivatives."""
    value, rates = lane_array(len(point)), lane_array(len(point))
    for item in range(m):
        up = quick_exp(load(point, item) * splat(1 / WORTH_UNIT))
        store(value, item, splat(WORTH_UNIT / 2) * (up - splat(1.0) / up))
        store(rates, item, splat(0.5) * (up + splat(1.0) / up))
    for entry in range(m, len(point)):
        store(rates, entry, splat(DAMPING_UNIT) * quick_exp(load(point, entry)))
        store(value, entry, load(rates, entry) - splat(DAMPING_UNIT))
    return value, rates


@kernel
def benter_choices(
    order: Array,
    size: Array,
    n_choices: Array,
    m: int,
    point: Array,
    log_p: Array,
    weights: Array,
    slopes: Array,
    bends: Array,
) -> None:
    """Only the products of log-worths and exponents matter, and logs make those ridges straight."""
    value, rates = _unfolded(point, m)
    n_places = n_choices.max()
    strength, pulls, squares = (
        lane_array(n_places * m),
        lane_array(n_places * m),
        lane_array(n_places * m),
    )
    pulls[:], squares[:] = 0.0, 0.0
    for place in range(n_places):
        _powers(value, m, load(value, m + place), strength, place * m)
    for row in range(len(order)):
        chosen, digits, exponent = splat(0.0), splat(1.0), splat(0.0)
        for place in range(n_choices[row]):
            total, moment, first = splat(0.0), splat(0.0), place * m
            damping, winner = load(value, m + place), order[row, place]
            for at in range(place, size[row]):
                own = load(strength, first + order[row, at])
                total, moment = total + own, moment + own * load(value, order[row, at])
            if not len(weights):
                chosen += damping * load(value, winner)
                digits, exponent = _times(digits, exponent, total)
                continue
            weight, inverse = load(weights, row), splat(1.0) / total
            pull, mean = weight * inverse, moment * inverse
            add_to(slopes, winner, weight * damping)
            add_to(slopes, m + place, weight * (load(value, winner) - mean))
            add_to(bends, m + place, splat(-1.0) * weight * mean * mean)
            for at in range(place, size[row]):
                add_to(pulls, first + order[row, at], pull)
                add_to(squares, first + order[row, at], pull * inverse)
        if not len(weights):
            store(log_p, row, chosen - quick_log(digits) - exponent * splat(_LOG_2))
    for place in range(n_places if len(weights) else 0):
        damping = load(value, m + place)
        for item in range(m):
            cell, log_worth = place * m + item, load(value, item)
            own = load(strength, cell)
            expected = own * load(pulls, cell)
            add_to(slopes, item, splat(-1.0) * damping * expected)
            add_to(bends, item, damping * damping * (expected - own * own * load(squares, cell)))
            add_to(bends, m + place, expected * log_worth * log_worth)
    for entry in range(len(point) if len(weights) else 0):
        store(slopes, entry, load(slopes, entry) * load(rates, entry))
        store(bends, entry, load(bends, entry) * load(rates, entry) * load(rates, entry))


@kernel
def maxdiff_choices(
    order: Array,
    size: Array,
    n_choices: Array,
    m: int,
    point: Array,
    log_p: Array,
    weights: Array,
    slopes: Array,
    bends: Array,
) -> None:
    """``bends`` leaves out how being best and being worst exclude each other, which is little."""
    worth, as_best, as_worst = lane_array(2 * m), lane_array(m), lane_array(m)
    _powers(point, m, splat(1.0), worth, 0)
    _powers(point, m, splat(-1.0), worth, m)
    for row in range(len(order)):
        k, n_picks, total, inverses = size[row], n_choices[row], splat(0.0), splat(0.0)
        chosen, digits, exponent = splat(0.0), splat(1.0), splat(0.0)
        for at in range(n_picks, k - n_picks):
            total += load(worth, order[row, at])
            inverses += load(worth, m + order[row, at])
        for turn in range(n_picks - 1, -1, -1):
            best, worst = order[row, turn], order[row, k - 1 - turn]
            total += load(worth, best) + load(worth, worst)
            inverses += load(worth, m + best) + load(worth, m + worst)
            pairs = total * inverses - splat(k - 2.0 * turn)
            if len(weights):
                scale = splat(1.0) / pairs
                store(as_best, turn, inverses * scale)
                store(as_worst, turn, total * scale)
            else:
                chosen += load(point, best) - load(point, worst)
                digits, exponent = _times(digits, exponent, pairs)
        if not len(weights):
            store(log_p, row, chosen - quick_log(digits) - exponent * splat(_LOG_2))
            continue
        weight, to_best, to_worst = load(weights, row), splat(0.0), splat(0.0)
        best_squares, worst_squares = splat(0.0), splat(0.0)
        for turn in range((k + 1) // 2):
            won = splat(0.0)
            if turn < n_picks:
                won, one, other = weight, load(as_best, turn), load(as_worst, turn)
                to_best, to_worst = to_best + weight * one, to_worst + weight * other
                best_squares += weight * one * one
                worst_squares += weight * other * other
            for side in range(1 + (2 * turn + 1 < k)):
                item = order[row, k - 1 - turn if side else turn]
                own, inverse = load(worth, item), load(worth, m + item)
                ahead, behind = own * to_best, inverse * to_worst
                add_to(slopes, item, splat(1.0 - 2 * side) * won - ahead + behind)
                settled = own * own * best_squares + inverse * inverse * worst_squares
                add_to(bends, item, ahead + behind - settled)
