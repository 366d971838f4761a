"""Sequential Monte Carlo over the order of arrival in noisy insertion sort.

Under linear search an item must pass every earlier item of the row that arrived before it. That
cost is charged when the earlier item arrives, and pairs still to come carry a guess at theirs,
which lets the proposal look ahead. The guesses cancel, so the estimate is unbiased.
"""

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._kernels.moves import add_log_ratios, add_move_ratios, note_comparison
from rankmodels._kernels.streams import bits_at, pick, uniform_at
from rankmodels._types import Array

_APPEAL, _THROUGH, _CHANCE = 0, 1, 2
_LIST, _ARRIVED, _PLACE = 0, 1, 2


@kernel
def _look_ahead(ranks: Array, group: Array, p: float, linear: bool) -> tuple[Array, Array, Array, float]:
    """Comparison chances; each item's appeal; its change as others arrive; the guesses' log."""
    k = len(ranks)
    judged, update, appeal = np.ones((k + 1, k + 1)), np.ones((k, k)), np.ones(k)
    log_guess = 0.0
    for i in range(k):
        for j in range(k):
            judged[i, j] = p if ranks[i] < ranks[j] else 1 - p
    if not linear:
        return judged, appeal, update, log_guess
    # An item that is costly to pass tends to arrive late; lateness sets who is likely first.
    lateness = np.zeros(k)
    for i in range(k):
        for j in range(k):
            if i < group[j]:
                lateness[i] -= 0.5 * np.log(judged[i, j])
                lateness[j] += 0.5 * np.log(judged[i, j])
    for i in range(k):
        for j in range(k):
            if i < group[j]:
                i_first = 1 / (1 + np.exp(min(0.5 * (lateness[i] - lateness[j]), 30.0)))
                guess = 1 - i_first + i_first * judged[i, j]
                log_guess += np.log(guess)
                appeal[i] *= judged[i, j] / guess
                appeal[j] /= guess
                update[j, i], update[i, j] = guess / judged[i, j], guess
    return judged, appeal, update, log_guess


@kernel
def _weigh_arrivals(
    reals: Array, paths: Array, size: int, group: Array, judged: Array, compared: Array, linear: bool
) -> float:
    """Fill in the weight of each item arriving next in one particle, and return their sum."""
    k = len(group)
    total, at, following = 0.0, size, k
    for j in range(k - 1, -1, -1):
        while at > 0 and group[paths[_LIST, at - 1]] > group[j]:
            at -= 1
            following = paths[_LIST, at]
        chance = reals[_APPEAL, j]
        if linear:
            chance *= 1 - reals[_THROUGH, j] + reals[_THROUGH, j] * judged[j, following]
        elif chance > 0:
            for turn in range(size):
                other = compared[size + 1, at, turn]
                if other < 0:
                    break
                rival = paths[_LIST, other - (other > at)]
                chance *= judged[min(j, rival), max(j, rival)]
        reals[_CHANCE, j] = chance
        total += chance
    return total


@kernel
def _insert(
    reals: Array, paths: Array, size: int, j: int, group: Array, judged: Array, u: float
) -> None:
    """Put j in its block, at a place drawn given that it stops there."""
    k = len(group)
    at = 0
    while at < size and group[paths[_LIST, at]] < group[j]:
        at += 1
    end = at
    while end < size and group[paths[_LIST, end]] == group[j]:
        end += 1
    overshoot = reals[_THROUGH, j] * (1 - judged[j, paths[_LIST, end] if end < size else k])
    target, passing = overshoot + u * (1 - overshoot), 1.0
    while at < end:
        passing *= judged[paths[_LIST, at], j]
        if passing <= target:
            break
        at += 1
    for i in range(size, at, -1):
        paths[_LIST, i] = paths[_LIST, i - 1]
    paths[_LIST, at], paths[_ARRIVED, size], paths[_PLACE, size] = j, j, at
    i = group[j]
    while i < k and group[i] == group[j]:
        reals[_THROUGH, i] *= judged[j, i]
        i += 1


@kernel
def _run(
    ranks: Array, group: Array, p: float, compared: Array, linear: bool, n: int, islands: int, seed: int
) -> tuple[Array, Array]:
    """Independent islands of n particles: their paths, and log weights that sum to P(row)."""
    k = len(ranks)
    judged, appeal, update, log_guess = _look_ahead(ranks, group, p, linear)
    all_paths, log_weights = np.empty((islands, n, 3, k), np.int16), np.empty((islands, n))
    reals, weights, totals = np.empty((n, 3, k)), np.empty(n), np.empty(n)
    copies = np.empty(n, np.int64)
    for island in range(islands):
        paths, stream, log_scale = all_paths[island], bits_at(seed, island), log_guess
        for a in range(n):
            weights[a] = 1 / n
            for j in range(k):
                reals[a, _APPEAL, j], reals[a, _THROUGH, j] = appeal[j], 1.0
        for size in range(k):
            mass, squares = 0.0, 0.0
            for a in range(n):
                totals[a] = _weigh_arrivals(reals[a], paths[a], size, group, judged, compared, linear)
                weights[a] *= totals[a]
                mass += weights[a]
            log_scale += np.log(mass / (k - size))
            for a in range(n):
                weights[a] /= mass
                squares += weights[a] ** 2
            counter = size * (2 * n + 1)
            if squares * n > 1.5:
                # Systematic resampling, in place: spare copies overwrite particles with none.
                edge = uniform_at(stream, counter + 2 * n)
                for a in range(n):
                    copies[a] = int(edge + weights[a] * n)
                    edge += weights[a] * n - copies[a]
                    weights[a] = 1 / n
                source = 0
                for a in range(n):
                    if copies[a] == 0:
                        while source < n - 1 and copies[source] < 2:
                            source += 1
                        copies[source] -= 1
                        totals[a] = totals[source]
                        for part in range(3):
                            for j in range(k):
                                reals[a, part, j] = reals[source, part, j]
                                paths[a, part, j] = paths[source, part, j]
            for a in range(n):
                j = pick(reals[a, _CHANCE], k, totals[a] * uniform_at(stream, counter + a))
                _insert(reals[a], paths[a], size, j, group, judged, uniform_at(stream, counter + n + a))
                reals[a, _APPEAL, j] = 0.0
                for i in range(k):
                    reals[a, _APPEAL, i] *= update[j, i]
        for a in range(n):
            log_weights[island, a] = log_scale + np.log(weights[a])
    return all_paths, log_weights


@kernel
def _replay(paths: Array, ranks: Array, compared: Array, listed: Array, pairs: Array) -> int:
    """Write the centre's ranks of each compared pair, winner first. Returns their number."""
    count = 0
    for size in range(len(ranks)):
        at = paths[_PLACE, size]
        for i in range(size, at, -1):
            listed[i] = listed[i - 1]
        listed[at] = ranks[paths[_ARRIVED, size]]
        for turn in range(size):
            other = compared[size + 1, at, turn]
            if other < 0:
                break
            pairs[count, 0], pairs[count, 1] = listed[min(at, other)], listed[max(at, other)]
            count += 1
    return count


@kernel
def simulate(
    relative: Array,
    group: Array,
    p: float,
    compared: Array,
    linear: bool,
    n: int,
    islands: int,
    seeds: Array,
) -> Array:
    """``[row, island, particle]``: log weight less its comparisons' cost, good ones, bad ones.

    ``Σ exp(log weight) p^good (1-p)^bad`` over an island estimates P(row) at any nearby p.
    """
    k = relative.shape[1]
    out = np.empty((3, len(relative), islands, n))
    listed, pairs = np.empty(k, np.int64), np.empty((k * k, 2), np.int64)
    for row in range(len(relative)):
        paths, log_weights = _run(relative[row], group, p, compared, linear, n, islands, seeds[row])
        for island in range(islands):
            for a in range(n):
                count, good = _replay(paths[island, a], relative[row], compared, listed, pairs), 0
                for i in range(count):
                    good += pairs[i, 0] < pairs[i, 1]
                cost = good * np.log(p) + (count - good) * np.log1p(-p)
                out[0, row, island, a] = log_weights[island, a] - cost
                out[1, row, island, a], out[2, row, island, a] = good, count - good
    return out


@kernel
def insertion_move_gains(
    ranks: Array,
    group: Array,
    weights: Array,
    m: int,
    p: float,
    compared: Array,
    linear: bool,
    n: int,
    seeds: Array,
) -> Array:
    """``[a, b]``: the estimated gain in log-likelihood from moving the centre's rank a to b."""
    k = ranks.shape[1]
    gains, expected, ratio = np.zeros((m, m)), np.zeros((m, m)), np.ones((m, m))
    listed, pairs = np.empty(k, np.int64), np.empty((k * k, 2), np.int64)
    for row in range(len(ranks)):
        paths, log_weights = _run(ranks[row], group, p, compared, linear, n, np.int64(1), seeds[row])
        top, mass = -np.inf, 0.0
        for a in range(n):
            top = max(top, log_weights[0, a])
        for a in range(n):
            mass += np.exp(log_weights[0, a] - top)
        for a in range(n):
            for i in range(_replay(paths[0, a], ranks[row], compared, listed, pairs)):
                note_comparison(ratio, pairs[i, 0], pairs[i, 1], p / (1 - p))
            add_move_ratios(ratio, np.exp(log_weights[0, a] - top) / mass, expected)
        add_log_ratios(expected, weights[row], gains)
    return gains
