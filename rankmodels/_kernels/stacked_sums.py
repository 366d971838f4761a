"""From completions to rows, judges and a mixture's likelihood, with a cluster in each lane."""

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._kernels.lanes import (
    LANES,
    add_to,
    lane_array,
    lane_max,
    lane_sum,
    larger,
    load,
    quick_exp,
    quick_log,
    splat,
    store,
)
from rankmodels._types import Array

# Tinier shares would make subnormal products, which are slow.
_LEAST_LOG_SHARE = -100.0


@kernel
def sum_completions(log_p: Array, starts: Array, places: Array, by_row: Array) -> None:
    """Row r's log-probability, from those of the completions ``places[starts[r] : starts[r + 1]]``."""
    for row in range(len(by_row)):
        own = places[starts[row] : starts[row + 1]]
        top, mass = load(log_p, own[0]), splat(0.0)
        for place in own:
            top = larger(top, load(log_p, place))
        for place in own:
            mass += quick_exp(load(log_p, place) - top)
        store(by_row, row, top + quick_log(mass))


@kernel
def share_completions(
    log_p: Array, starts: Array, places: Array, by_row: Array, weights: Array
) -> Array:
    """The rows' weights, shared among their completions."""
    shared = np.zeros(log_p.shape)
    for row in range(len(by_row)):
        for place in places[starts[row] : starts[row + 1]]:
            log_share = larger(load(log_p, place) - load(by_row, row), splat(_LEAST_LOG_SHARE))
            add_to(shared, place, load(weights, row) * quick_exp(log_share))
    return shared


@kernel
def add_lane_rows(table: Array, mask: Array, sources: Array, targets: Array, totals: Array) -> None:
    """Add the masked row ``sources[i]`` of the table to the totals' row ``targets[i]``, for each i."""
    for i in range(len(sources)):
        add_to(totals, targets[i], load(table, sources[i]) * load(mask, 0))


@kernel
def add_logits(logits: Array, k: int, log_joint: Array) -> float:
    """Add ``[block, 1, lane]`` to every judge. The log of the k clusters' total odds."""
    total = 0.0
    for block in range(len(logits)):
        own = log_joint[block]
        for judge in range(len(own)):
            add_to(own, judge, load(logits[block], 0))
    for cluster in range(k):
        total += np.exp(logits[cluster // LANES, 0, cluster % LANES])
    return np.log(total)


@kernel
def derive_logits(state: Array, k: int, weights: Array) -> None:
    sizes, total, odds = lane_array(len(weights)), 0.0, np.empty(k)
    for block in range(len(weights)):
        own, size = weights[block], splat(0.0)
        for judge in range(len(own)):
            size += load(own, judge)
        store(sizes, block, size)
        total += lane_sum(size)
    for cluster in range(k):
        odds[cluster] = np.exp(state[0, cluster // LANES, 0, cluster % LANES])
    scale = total / odds.sum()
    for cluster in range(k):
        block, lane, expected = cluster // LANES, cluster % LANES, odds[cluster] * scale
        state[1, block, 0, lane], state[2, block, 0, lane] = sizes[block, lane] - expected, expected


@kernel
def share_out(log_joint: Array, weights: Array) -> float:
    """The log-likelihood. ``log_joint[block, judge]`` becomes each cluster's part of the weight."""
    n_blocks, n = log_joint.shape[:2]
    flat, objective = log_joint.reshape((n_blocks * n, -1)), 0.0
    for judge in range(n):
        top = load(flat, judge)
        for block in range(1, n_blocks):
            top = larger(top, load(flat, block * n + judge))
        highest, mass = lane_max(top), 0.0
        for block in range(n_blocks):
            odds = quick_exp(
                larger(load(flat, block * n + judge) - splat(highest), splat(_LEAST_LOG_SHARE))
            )
            store(flat, block * n + judge, odds)
            mass += lane_sum(odds)
        objective += weights[judge] * (highest + np.log(mass))
        for block in range(n_blocks):
            store(
                flat,
                block * n + judge,
                load(flat, block * n + judge) * splat(weights[judge] / mass),
            )
    return objective
