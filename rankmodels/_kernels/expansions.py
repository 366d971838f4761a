"""A mixture's likelihood when each row's log-probability is a parabola in each dispersion.

``expansions[v, order, block, lane]`` holds the value and two derivatives for dispersion v, which
belongs to the cluster ``cluster[v]``. The variables are the dispersions' offsets, and then a logit
for each cluster's share. Judges lie in lanes, padded with weight 0. ``shares[0, cluster]`` are the
judges' memberships, and ``shares[1, cluster]`` their logs, which stay right where those underflow.
``coupling[v, u]`` is a mixed derivative that all of a cluster's judges share, and the second
derivative in v falls off at the rate ``decays[v]``.
"""

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._kernels.lanes import (
    LANES,
    lane_array,
    larger,
    load,
    quick_exp,
    quick_log,
    splat,
    store,
)
from rankmodels._types import Array


@kernel
def _bent(offset: float, decay: float) -> tuple[float, float, float]:
    """What stands for ``offset² / 2``, and its two derivatives."""
    if abs(decay * offset) < 1e-6:
        return offset * offset / 2, offset, 1.0
    fall = np.expm1(-decay * offset)
    return (fall / decay + offset) / decay, -fall / decay, 1 + fall


@kernel
def _evaluate(
    expansions: Array,
    coupling: Array,
    decays: Array,
    cluster: Array,
    weights: Array,
    at: Array,
    shares: Array,
    sums: Array,
) -> float:
    """The objective. ``sums`` gets minus the Hessian, the gradient and a scale for each variable."""
    n_offsets, n_blocks, size, k = len(expansions), len(weights), len(at), shares.shape[1]
    flat, shares_out = expansions.reshape((-1, LANES)), shares.reshape((-1, LANES))
    logits = at[n_offsets:] - at[n_offsets:].max()
    logits -= np.log(np.exp(logits).sum())
    tilts, bases = np.zeros(n_offsets), logits.copy()
    curves = np.empty((3, n_offsets))
    for v in range(n_offsets):
        curves[0, v], curves[1, v], curves[2, v] = _bent(at[v], decays[v])
        for u in range(n_offsets):
            tilts[v] += coupling[v, u] * at[u]
        bases[cluster[v]] += 0.5 * at[v] * tilts[v]
    logs, odds = lane_array(k), lane_array(k)
    slopes, pulls, totals = lane_array(size), lane_array(size), lane_array(size * (size + 3) + 1)
    slopes[:], totals[:] = 1.0, 0.0
    gradient, bends, objective = size * size, size * (size + 1), size * (size + 3)
    for block in range(n_blocks):
        weight = load(weights, block)
        for j in range(k):
            store(logs, j, splat(bases[j]))
        for v in range(n_offsets):
            first, offset = 3 * v * n_blocks + block, splat(at[v])
            slope, bend = load(flat, first + n_blocks), load(flat, first + 2 * n_blocks)
            value = load(flat, first) + offset * slope + splat(curves[0, v]) * bend
            store(logs, cluster[v], load(logs, cluster[v]) + value)
            store(slopes, v, slope + splat(curves[1, v]) * bend + splat(tilts[v]))
        top, mass = load(logs, 0), splat(0.0)
        for j in range(1, k):
            top = larger(top, load(logs, j))
        for j in range(k):
            store(odds, j, quick_exp(load(logs, j) - top))
            mass += load(odds, j)
        log_p, scale = top + quick_log(mass), splat(1.0) / mass
        store(totals, objective, load(totals, objective) + weight * log_p)
        for j in range(k):
            store(shares_out, j * n_blocks + block, load(odds, j) * scale)
            store(shares_out, (k + j) * n_blocks + block, load(logs, j) - log_p)
            store(odds, j, larger(load(odds, j) * scale, splat(1e-100)))  # tinier products are slow
        for v in range(size):
            share = load(odds, cluster[v])
            store(pulls, v, share * load(slopes, v))
            pull = weight * load(pulls, v)
            store(totals, gradient + v, load(totals, gradient + v) + pull)
            if v < n_offsets:
                bend = weight * share * load(flat, (3 * v + 2) * n_blocks + block)
                store(totals, bends + v, load(totals, bends + v) - bend)
            for u in range(v + 1):
                other = (
                    load(pulls, u) - load(slopes, u) if cluster[u] == cluster[v] else load(pulls, u)
                )
                store(totals, v * size + u, load(totals, v * size + u) + pull * other)
    total_weight, summed = weights.sum(), totals.sum(axis=1)
    summed[bends : bends + n_offsets] *= curves[2]
    for v in range(size):
        expected = total_weight * np.exp(logits[cluster[v]]) if v >= n_offsets else 0.0
        for u in range(v + 1):
            sums[v, u] = summed[v * size + u]
            if u >= n_offsets:
                sums[v, u] -= expected * np.exp(logits[cluster[u]])
            elif v < n_offsets:
                sums[v, u] -= coupling[v, u] * summed[gradient + n_offsets + cluster[v]]
        sums[v, v] += expected + summed[bends + v]
        sums[size, v] = summed[gradient + v] - expected
        sums[size + 1, v] = expected + abs(summed[bends + v]) + abs(sums[size, v]) / 8 + 1e-200
    return summed[objective]


@kernel
def _damped_step(sums: Array, is_free: Array, damping: float, step: Array) -> bool:
    """Solve for Newton's step by Cholesky's method. False if the damped matrix is not definite."""
    size = len(step)
    root = np.zeros((size, size))
    for v in range(size):
        for u in range(v + 1):
            entry = sums[v, u] if is_free[v] and is_free[u] else 1.0 * (u == v)
            for w in range(u):
                entry -= root[v, w] * root[u, w]
            if u < v:
                root[v, u] = entry / root[u, u]
            elif entry + damping * sums[size + 1, v] > 0:
                root[v, v] = np.sqrt(entry + damping * sums[size + 1, v])
            else:
                return False
        step[v] = sums[size, v] * is_free[v]
        for u in range(v):
            step[v] -= root[v, u] * step[u]
        step[v] /= root[v, v]
    for v in range(size - 1, -1, -1):
        for u in range(v + 1, size):
            step[v] -= root[u, v] * step[u]
        step[v] /= root[v, v]
    return True


@kernel
def maximize_expansions(
    expansions: Array,
    coupling: Array,
    decays: Array,
    cluster: Array,
    weights: Array,
    at: Array,
    bounds: Array,
    slack: float,
    shares: Array,
) -> tuple[float, float]:
    """Move ``at`` uphill within ``bounds`` by Marquardt's method, until a step gains under ``slack``.

    Returns the objective before and after, and writes the shares.
    """
    size, damping = len(at), 1e-3
    sums, tried = np.empty((size + 2, size)), np.empty((size + 2, size))
    step, trial, is_free = np.empty(size), np.empty(size), np.empty(size, np.bool_)
    objective, is_current = (
        _evaluate(expansions, coupling, decays, cluster, weights, at, shares, sums),
        True,
    )
    before = objective
    for _ in range(12):
        for v in range(size):
            is_free[v] = at[v] > bounds[0, v] if sums[size, v] < 0 else at[v] < bounds[1, v]
        while damping < 1e6 and not _damped_step(sums, is_free, damping, step):
            damping *= 3
        promised = 0.0
        for v in range(size):
            trial[v] = min(max(at[v] + min(max(step[v], -2.0), 2.0), bounds[0, v]), bounds[1, v])
            promised += abs(sums[size, v] * (trial[v] - at[v]))
        if damping >= 1e6 or not promised > slack:
            break
        value = _evaluate(expansions, coupling, decays, cluster, weights, trial, shares, tried)
        is_current = value > objective
        if is_current:
            gain, objective, at[:] = value - objective, value, trial
            sums, tried, damping = tried, sums, damping / 5
            if gain < slack:
                break
        else:
            damping = max(8 * damping, 0.05)
    if not is_current:
        _evaluate(expansions, coupling, decays, cluster, weights, at, shares, sums)
    return before, objective


@kernel
def parabola_sums(
    expansions: Array, coupling: Array, decays: Array, start: int, at: Array
) -> Array:
    """``[block, lane]``: the log-probabilities that the dispersions from ``start`` on give together."""
    n_blocks, flat = expansions.shape[2], expansions.reshape((-1, LANES))
    offsets, shared = at[start : start + len(expansions)], 0.0
    for v in range(len(offsets)):
        for u in range(v):
            shared += coupling[start + v, start + u] * offsets[v] * offsets[u]
    sums = np.full((n_blocks, LANES), shared)
    for v in range(len(expansions)):
        offset, curve = splat(offsets[v]), splat(_bent(offsets[v], decays[start + v])[0])
        for block in range(n_blocks):
            first = 3 * v * n_blocks + block
            value = load(flat, first) + offset * load(flat, first + n_blocks)
            value += curve * load(flat, first + 2 * n_blocks)
            store(sums, block, load(sums, block) + value)
    return sums


@kernel
def parabola_bends(
    expansions: Array, offsets: Array, units: Array, shares: Array, weights: Array
) -> tuple[float, float, float]:
    """How much these parabolas have bent for a cluster's judges; the same, times each offset in its
    unit, which gauges their error; and the longest of those offsets.
    """
    total, error, longest, totals = 0.0, 0.0, 0.0, lane_array(1)
    for v in range(len(expansions)):
        curvature = splat(0.0)
        for block in range(len(weights)):
            own = load(expansions[v, 2], block) * load(shares, block) * load(weights, block)
            curvature += larger(own, splat(0.0) - own)
        store(totals, 0, curvature)
        bend, distance = offsets[v] ** 2 * totals.sum(), abs(offsets[v]) / units[v]
        total, error, longest = total + bend, error + bend * distance, max(longest, distance)
    return total, error, longest


@kernel
def cluster_gains(shares: Array, own: int, old: Array, new: Array, weights: Array) -> Array:
    """The mixture's gain if one cluster's log-probabilities went from ``old`` to each of ``new``."""
    k, n_blocks, totals = shares.shape[1], len(weights), lane_array(len(new))
    others, mine, padded = lane_array(n_blocks), lane_array(n_blocks), lane_array(n_blocks)
    by_cluster, unpadded = shares.reshape((-1, LANES)), padded.reshape(-1)
    for block in range(n_blocks):
        rest = splat(1e-300)
        for j in range(k):
            if j != own:
                rest += load(by_cluster, j * n_blocks + block)
        store(others, block, rest)
        store(mine, block, load(by_cluster, (k + own) * n_blocks + block) - load(old, block))
        store(padded, block, load(old, block))
    for change in range(len(new)):
        total, log_p = splat(0.0), new[change]
        for judge in range(len(log_p)):
            unpadded[judge] = log_p[judge]
        for block in range(n_blocks):
            log_share = load(mine, block) + load(padded, block)
            share = quick_exp(splat(0.0) - larger(splat(0.0) - log_share, splat(-690.0)))
            total += load(weights, block) * quick_log(load(others, block) + share)
        store(totals, change, total)
    return totals.sum(axis=1)


@kernel
def shift_cluster(shares: Array, own: int, change: Array) -> None:
    """Update the shares after one cluster's log-probabilities have changed by this much."""
    k, n_blocks, flat = shares.shape[1], len(change), shares.reshape((-1, LANES))
    for block in range(n_blocks):
        logs = k * n_blocks + block
        top = load(flat, logs + own * n_blocks) + load(change, block)
        store(flat, logs + own * n_blocks, top)
        for j in range(k):
            top = larger(top, load(flat, logs + j * n_blocks))
        mass = splat(0.0)
        for j in range(k):
            mass += quick_exp(load(flat, logs + j * n_blocks) - top)
        log_p = top + quick_log(mass)
        for j in range(k):
            log_share = load(flat, logs + j * n_blocks) - log_p
            store(flat, logs + j * n_blocks, log_share)
            store(flat, j * n_blocks + block, quick_exp(log_share))


@kernel
def relative_shift(now: Array, before: Array, weights: Array) -> float:
    """The weight of the judges who have joined or left a cluster, over that of its judges now."""
    shift, total = 0.0, 1e-300
    for judge in range(len(now)):
        shift += weights[judge] * abs(now[judge] - before[judge])
        total += weights[judge] * now[judge]
    return shift / total
