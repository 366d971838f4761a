"""The whole ascent of a Mallows mixture on complete rows, where two neighbours' swap is a formula.

``places[item, block, lane]`` and ``distances[cluster, block, lane]`` have the judges in lanes. The
log normaliser is a cubic spline in θ: ``knots``, and ``cubics[power from 3 down, piece]``.
"""

from typing import Any

import numpy as np

from rankmodels._kernels.expansions import cluster_gains, maximize_expansions, shift_cluster
from rankmodels._kernels.jit import inlined, kernel
from rankmodels._kernels.lanes import LANES, choose_less, load, splat, store
from rankmodels._types import Array

KENDALL, FOOTRULE, SPEARMAN = range(3)


@inlined
def _sign(x: Any) -> Any:
    return choose_less(x, splat(0.0), splat(-1.0), splat(1.0))


@inlined
def _swap_cost(kind: int, rising: Any, falling: Any, boundary: Any) -> Any:
    """What a distance gains if the items with these places swap across a boundary of ranks."""
    if kind == KENDALL:
        return _sign(rising - falling)
    if kind == FOOTRULE:
        return _sign(rising - boundary) - _sign(falling - boundary)
    return splat(2.0) * (rising - falling)


@kernel
def move_costs(
    kind: int, places: Array, center: Array, source: int, first: int, end: int, out: Array
) -> None:
    """``out[target]``: what the distances gain if ``source`` moves to each rank in this range."""
    own = places[center[source]]
    for block in range(len(own)):
        store(out[source], block, splat(0.0))
    for way, stop in ((-1, first - 1), (1, end)):
        for target in range(source + way, stop, way):
            other, boundary = places[center[target]], splat(target - way / 2)
            before, after = out[target - way], out[target]
            for block in range(len(own)):
                cost = _swap_cost(kind, load(other, block), load(own, block), boundary)
                store(after, block, load(before, block) + splat(1.0 * way) * cost)


@kernel
def _sweep(
    kind: int,
    places: Array,
    center: Array,
    distances: Array,
    theta: float,
    own: int,
    shares: Array,
    weights: Array,
    is_far: bool,
    least_gain: float,
) -> bool:
    """Move each item to its best rank, or if not ``is_far`` just one down. Whether any moved."""
    m, has_moved, nothing = len(center), False, np.zeros(weights.shape)
    costs, changes = np.empty((m, *weights.shape)), np.empty((m, weights.size))
    flat_costs, flat_distances = costs.reshape(changes.shape), distances.reshape(-1)
    for source in range(m - 1 + is_far):
        first, end = (0, m) if is_far else (source + 1, source + 2)
        move_costs(kind, places, center, source, min(first, source), end, costs)
        for target in range(first, end):
            for judge in range(weights.size):
                changes[target, judge] = -theta * flat_costs[target, judge]
        gains = cluster_gains(shares, own, nothing, changes[first:end], weights)
        best = first + gains.argmax()
        if gains[best - first] > least_gain:
            shift_cluster(shares, own, changes[best].reshape((-1, LANES)))
            for judge in range(weights.size):
                flat_distances[judge] += flat_costs[best, judge]
            way, has_moved = 1 if best > source else -1, True
            for rank in range(source, best, way):
                center[rank], center[rank + way] = center[rank + way], center[rank]
    return has_moved


@kernel
def _expand(distances: Array, theta: float, knots: Array, cubics: Array, table: Array) -> None:
    piece = 0
    while piece + 2 < len(knots) and knots[piece + 1] <= theta:
        piece += 1
    x, a, b, c = theta - knots[piece], cubics[0, piece], cubics[1, piece], cubics[2, piece]
    value, slope = ((a * x + b) * x + c) * x + cubics[3, piece], (3 * a * x + 2 * b) * x + c
    for block in range(len(distances)):
        store(table[0], block, splat(-value) - splat(theta) * load(distances, block))
        store(table[1], block, splat(-slope) - load(distances, block))
        store(table[2], block, splat(-6 * a * x - 2 * b))


@kernel
def climb_distances(
    kind: int,
    places: Array,
    weights: Array,
    knots: Array,
    cubics: Array,
    scale: float,
    centers: Array,
    distances: Array,
    point: Array,
    slack: float,
    floor: float,
    n_rounds: int,
) -> float:
    """Improve the centres, their distances, and ``point``: each θ and then each share's logit.

    It gives up on a peak of near moves that is below the floor. Returns the log-likelihood.
    """
    k = len(centers)
    tables, shares = np.empty((k, 3, *weights.shape)), np.empty((2, k, *weights.shape))
    coupling, decays, cluster = np.zeros((k, k)), np.zeros(k), np.arange(2 * k) % k
    at, bounds = np.empty(2 * k), np.empty((2, 2 * k))
    trust, objective, is_done = 0.5, -np.inf, False
    least_gain = max(1e-8 * weights.sum(), slack / 10)
    for turn in range(n_rounds + 1):
        is_last = is_done or turn == n_rounds
        for own in range(k):
            theta = point[own]
            _expand(distances[own], theta, knots, cubics, tables[own])
            reach = trust * min(theta + 0.2 * scale, 2.0)
            bounds[0, own], bounds[1, own] = -min(reach, theta), min(1.5 * reach, knots[-1] - theta)
            bounds[0, k + own], bounds[1, k + own] = -700.0, 700.0
            at[own], at[k + own] = 0.0, point[k + own]
        before, after = maximize_expansions(
            tables,
            coupling,
            decays,
            cluster,
            weights,
            at,
            bounds,
            np.inf if is_last else slack / 10,
            shares,
        )
        if is_last:
            return before
        if before < objective:  # the parabolas promised too much
            trust *= 0.4
        objective, is_moving = before, after > before + slack
        for own in range(k):
            point[own], point[k + own] = point[own] + at[own], at[k + own]
        for is_far in (False, True):
            for own in range(0 if is_far and (is_moving or after < floor) else k):
                arguments = centers[own], distances[own], point[own], own, shares, weights
                if _sweep(kind, places, *arguments, is_far, least_gain):
                    is_moving, objective = True, -np.inf
        is_done = not is_moving
    return objective
