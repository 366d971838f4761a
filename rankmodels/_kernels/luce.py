"""The Plackett-Luce likelihood of rows of ordered blocks, with derivatives in the log-worths.

A row's *slots* are its listed items and then, if it has one, its tail of unlisted items taken
as one item that holds their total worth.
"""

import math

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._types import Array


@kernel
def _tie_terms(
    worth: Array, first: int, stop: int, rest: float, slope: Array, curve: Array, level: int
) -> float:
    """log P(the items of a tie all beat those after it), and its derivatives in their log-worths.

    With exponential arrival times this is ``∫ e^(s - e^s) Π (1 - exp(-e^s worth / rest)) ds``.
    The integrand is analytic and log-concave, so the trapezoid rule is exact to rounding.
    """
    size = stop - first
    step = min(0.2, 0.55 / math.sqrt(size + 1))
    log_scale = -np.inf
    mass, node = 0.0, np.empty(size)
    for i in range(size):
        slope[i] = 0.0
        for j in range(size if level > 1 else 0):
            curve[i, j] = 0.0
    s = math.log(2 * size + 45)
    while True:
        time = math.exp(s)
        log_value, product = s - time, 1.0
        for i in range(size):
            rate = time * worth[first + i] / rest
            arrived = -math.expm1(-rate)
            node[i] = rate * (1 - arrived) / arrived
            product *= arrived
            if product < 1e-100:
                log_value, product = log_value + math.log(product), 1.0
        log_value += math.log(product)
        if not log_value > log_scale - 36:
            break
        shrink = math.exp(min(log_scale - log_value, 0.0))
        log_scale = max(log_scale, log_value)
        value = math.exp(log_value - log_scale)
        mass = mass * shrink + value
        for i in range(size):
            slope[i] = slope[i] * shrink + value * node[i]
            if level > 1:
                for j in range(size):
                    curve[i, j] = curve[i, j] * shrink + value * node[i] * node[j]
                curve[i, i] += value * node[i] * (1 - time * worth[first + i] / rest - node[i])
        s -= step
    for i in range(size):
        slope[i] /= mass
    for i in range(size if level > 1 else 0):
        for j in range(size):
            curve[i, j] = curve[i, j] / mass - slope[i] * slope[j]
    return log_scale + math.log(mass * step)


@kernel
def luce_terms(worth: Array, group: Array, count: Array, level: int) -> tuple[Array, Array, Array]:
    """Per row: the log-probability and, up to order ``level``, its derivatives by slot.

    ``count`` is the number of slots in use; a tail's group is -1.
    """
    n, width = worth.shape
    log_p = np.empty(n)
    gradient = np.zeros((n if level else 0, width))
    hessian = np.zeros((n if level > 1 else 0, width, width))
    after, pull, bend = np.empty(width + 1), np.empty(width + 1), np.empty(width + 1)
    slope, curve = np.empty(width), np.empty((width, width))
    for row in range(n):
        used = count[row]
        after[used] = 0.0
        for i in range(used - 1, -1, -1):
            after[i] = after[i + 1] + worth[row, i]
            pull[i], bend[i] = 0.0, 0.0
        # pull[i] and bend[i]: the derivatives with respect to the total worth from slot i on.
        total, product, first = 0.0, 1.0, 0
        while first < used:
            stop = first + 1
            while stop < min(used, group.shape[1]) and group[row, stop] == first:
                stop += 1
            if stop == used:
                break
            if stop == first + 1:
                inverse = 1 / after[first]
                product *= worth[row, first] * inverse
                if product < 1e-100:
                    total, product = total + math.log(product), 1.0
                if level:
                    gradient[row, first] = 1.0
                    pull[first] -= inverse
                    bend[first] += inverse * inverse
            else:
                rest = after[stop]
                total += _tie_terms(worth[row], first, stop, rest, slope, curve, level)
                for i in range(stop - first if level else 0):
                    gradient[row, first + i] = slope[i]
                    pull[stop] -= slope[i] / rest
                    if level > 1:
                        across = 0.0
                        for j in range(stop - first):
                            hessian[row, first + i, first + j] += curve[i, j]
                            across += curve[i, j]
                        bend[stop] += (across + slope[i]) / rest**2
                        for j in range(stop, used):
                            hessian[row, first + i, j] -= across * worth[row, j] / rest
                            hessian[row, j, first + i] -= across * worth[row, j] / rest
            first = stop
        log_p[row] = total + math.log(product)
        pulled, bent = 0.0, 0.0
        for i in range(used if level else 0):
            pulled, bent = pulled + pull[i], bent + bend[i]
            gradient[row, i] += worth[row, i] * pulled
            if level > 1:
                hessian[row, i, i] += worth[row, i] * (pulled + bent * worth[row, i])
                for j in range(i + 1, used):
                    hessian[row, i, j] += bent * worth[row, i] * worth[row, j]
                    hessian[row, j, i] += bent * worth[row, i] * worth[row, j]
    return log_p, gradient, hessian


@kernel
def slot_worths(order: Array, length: Array, count: Array, worth: Array) -> Array:
    """The worth in each slot, from item worths that add up to 1."""
    slots = np.zeros((len(order), order.shape[1] + 1))
    listed_in = np.full(len(worth), -1)
    for row in range(len(order)):
        tail = 1.0
        for i in range(length[row]):
            slots[row, i] = worth[np.uint16(order[row, i])]
            tail -= slots[row, i]
        if count[row] > length[row]:
            if tail < 1e-3:  # the subtraction has lost digits
                for i in range(length[row]):
                    listed_in[order[row, i]] = row
                tail = 0.0
                for item in range(len(worth)):
                    tail += worth[item] * (listed_in[item] != row)
            slots[row, length[row]] = tail
    return slots


@kernel
def item_gradient(
    order: Array, length: Array, slots: Array, gradient: Array, weights: Array, worth: Array
) -> tuple[Array, Array]:
    """The weighted gradient by item, and the part of it that comes through tails."""
    m = len(worth)
    direct, through = np.zeros(m), np.zeros(m)
    shared, listed_in = 0.0, np.full(m, -1)
    for row in range(len(order)):
        n, weight = length[row], weights[row]
        tail = slots[row, n]
        pull = weight * gradient[row, n] / tail if tail > 0 else 0.0
        for i in range(n):
            direct[np.uint16(order[row, i])] += weight * gradient[row, i]
        if tail >= 1e-3:
            shared += pull
            for i in range(n):
                through[np.uint16(order[row, i])] -= pull
        elif tail > 0:
            for i in range(n):
                listed_in[order[row, i]] = row
            for item in range(m):
                through[item] += pull * (listed_in[item] != row)
    for item in range(m):
        through[item] = (through[item] + shared) * worth[item]
        direct[item] += through[item]
    return direct, through


@kernel
def add_item_hessian(
    order: Array,
    length: Array,
    slots: Array,
    gradient: Array,
    hessian: Array,
    weights: Array,
    by_worth: Array,
    total: Array,
) -> None:
    """Add rows' Hessians to a total whose axis m + r is the worth of all but the r best items.

    A tail is such a sum less the listed items, so a row costs its length squared, not m². A small
    tail takes the sum from its own best item on, so that the subtraction loses no digits.
    """
    m = len(by_worth)
    listed_at, listed_in = np.empty(m, np.int64), np.full(m, -1)
    subtracted = np.empty(slots.shape[1])
    for row in range(len(order)):
        n, weight = length[row], weights[row]
        for i in range(n):
            a, subtracted[i] = np.uint16(order[row, i]), slots[row, i]
            for j in range(n):
                total[a, np.uint16(order[row, j])] += weight * hessian[row, i, j]
        tail, skipped = slots[row, n], 0
        if not tail > 0:
            continue
        if tail < 1e-3:
            for i in range(n):
                listed_at[order[row, i]], listed_in[order[row, i]] = i, row
            while listed_in[by_worth[skipped]] == row:
                subtracted[listed_at[by_worth[skipped]]] = 0.0
                skipped += 1
        own, axis = (hessian[row, n, n] - gradient[row, n]) / tail**2, m + skipped
        total[axis, axis] += weight * own
        for i in range(n):
            a = np.uint16(order[row, i])
            cross = weight * (hessian[row, i, n] / tail - own * subtracted[i] / 2)
            for j in range(n):
                total[a, order[row, j]] -= cross * subtracted[j]
                total[order[row, j], a] -= cross * subtracted[j]
            total[axis, a] += cross - weight * own * subtracted[i] / 2


@kernel
def item_totals(order: Array, by_slot: Array, weights: Array, m: int) -> Array:
    """The weighted sum over rows of each listed item's entry."""
    totals = np.zeros(m + 1)
    for row in range(len(order)):
        for i in range(order.shape[1]):
            totals[order[row, i]] += weights[row] * by_slot[row, i]
    return totals[:m]
