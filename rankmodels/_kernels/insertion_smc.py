"""Sequential Monte Carlo over the order of arrival in noisy insertion sort.

Under linear search an item must pass every earlier item of the row that arrived before it. That
cost is charged when the earlier item arrives, and pairs still to come carry a guess at theirs,
which lets the proposal look ahead. The guesses cancel, so the estimate is unbiased.
"""

import numpy as np

from rankmodels._kernels.jit import inlined, kernel
from rankmodels._kernels.moves import add_log_ratios, add_move_ratios, note_comparison
from rankmodels._kernels.streams import bits_at, uniform_at
from rankmodels._types import Array

_APPEAL, _THROUGH, _STOP = 0, 1, 2
_LIST, _ARRIVED, _PLACE = 0, 1, 2
_TIMES = 12


@kernel
def _arrival_beliefs(judged: Array, group: Array) -> tuple[Array, Array]:
    """Belief propagation over arrival times on a grid: each item's belief, and its messages."""
    k = len(group)
    belief, message = np.ones((k, _TIMES)), np.ones((k, k, _TIMES))
    for _ in range(3):
        for i in range(k):
            for j in range(k):
                if group[i] == group[j]:
                    continue
                total, earlier, top = 0.0, 0.0, 0.0
                for time in range(_TIMES):
                    total += belief[j, time] / message[j, i, time]
                for time in range(_TIMES):
                    now = belief[j, time] / message[j, i, time] / total
                    must_pass = 1 - earlier - now / 2 if i < j else earlier + now / 2
                    new = 1 - must_pass + must_pass * judged[min(i, j), max(i, j)] + 1e-9
                    belief[i, time] *= new / message[i, j, time]
                    message[i, j, time], earlier = new, earlier + now
                    top = max(top, belief[i, time])
                for time in range(_TIMES):
                    belief[i, time] = belief[i, time] / top + 1e-200
    return belief, message


@kernel
def _chance_first(belief: Array, message: Array, i: int, j: int) -> float:
    """That i arrives before j, leaving out their own comparison; shrunk toward one half."""
    first, second, i_earlier, j_earlier = 1e-300, 1e-300, 0.0, 0.0
    for time in range(_TIMES):
        mine, theirs = belief[i, time] / message[i, j, time], belief[j, time] / message[j, i, time]
        first += theirs * (i_earlier + mine / 2)
        second += mine * (j_earlier + theirs / 2)
        i_earlier, j_earlier = i_earlier + mine, j_earlier + theirs
    return 1 / (1 + 1.2 * (second / first) ** 0.8)


@kernel
def _look_ahead(
    ranks: Array, group: Array, p: float, linear: bool
) -> tuple[Array, Array, Array, float]:
    """Comparison chances; each item's appeal; its change as others arrive; the guesses' log."""
    k = len(ranks)
    judged, update, appeal = np.ones((k + 1, k + 1)), np.ones((k, k)), np.ones(k)
    log_guess, likelier = 0.0, max(p, 1 - p)
    for i in range(k):
        for j in range(k):
            judged[i, j] = p if ranks[i] < ranks[j] else 1 - p
    for i in range(k - 1):
        if group[i] == i and group[i + 1] == i + 1 and (i + 2 == k or group[i + 2] == i + 2):
            log_guess += np.log(judged[i, i + 1])  # any sort compares the row's neighbours
            judged[i, i + 1] = 1.0
    belief, message = _arrival_beliefs(judged, group if linear else group[:0])
    # A tied item is expected halfway between its place in the row and the middle of its tie.
    place = (np.arange(k) + group + (np.bincount(group)[group] - 1) / 2) / 2
    for j in range(k):
        for i in range(group[j]):
            chance, guess = judged[i, j], 1.0
            if chance < likelier:
                met = (
                    _chance_first(belief, message, i, j)
                    if linear
                    else min(1.0, 1.2 / (place[j] - place[i]))
                )
                guess = 1 - met + met * chance
            log_guess += np.log(guess)
            if linear:
                appeal[i] *= chance / guess
                appeal[j] /= guess
                update[j, i], update[i, j] = guess / chance, guess
            else:
                update[j, i] = update[i, j] = 1 / guess
    return judged, appeal, update, log_guess


@inlined
def _lands_within(
    paths: Array, a: int, j: int, judged: Array, low: int, high: int, first: int, last: int
) -> float:
    """The chance that j's binary search among places low to high ends from first to last."""
    chance, probe = 1.0, (low + high) // 2
    while low < high and not first <= probe < last:
        if last <= probe:
            chance, high = chance * judged[j, paths[a, _LIST, probe]], probe
        else:
            chance, low = chance * judged[paths[a, _LIST, probe], j], probe + 1
        probe = (low + high) // 2
    if low == high:
        return chance if first <= low <= last else 0.0
    # Either way may end within the range. Each is followed to that end of the range.
    total, split = 0.0, paths[a, _LIST, probe]
    for ahead in (True, False):
        reach = judged[j, split] if ahead else judged[split, j]
        start, stop = (low, probe) if ahead else (probe + 1, high)
        while start < first or stop > last:
            middle = (start + stop) // 2
            rival = paths[a, _LIST, middle]
            if middle < first or (not ahead and middle < last):
                total += 0.0 if ahead else reach * judged[j, rival]
                reach, start = reach * judged[rival, j], middle + 1
            else:
                total += reach * judged[rival, j] if ahead else 0.0
                reach, stop = reach * judged[j, rival], middle
        total += reach
    return chance * total


@inlined
def _weigh_stops(
    reals: Array, paths: Array, a: int, size: int, group: Array, judged: Array, linear: bool
) -> None:
    """Update each waiting item's chance of stopping in its block, after the latest arrival."""
    k = len(group)
    first, last, at, following = 0, k - 1, size, k
    if linear and size:  # only its own block and those back to the previous item are affected
        place = paths[a, _PLACE, size - 1]
        first = group[paths[a, _LIST, place - 1]] if place else 0
        last, at = paths[a, _ARRIVED, size - 1], place
        while last + 1 < k and group[last + 1] == group[last]:
            last += 1
        while at < size and paths[a, _LIST, at] <= last:
            at += 1
        following = paths[a, _LIST, at] if at < size else k
    start = at
    for j in range(last, first - 1, -1):
        while at > 0 and group[paths[a, _LIST, at - 1]] > group[j]:
            at -= 1
            following = paths[a, _LIST, at]
        chance = 1.0
        if linear:
            chance = 1 - reals[a, _THROUGH, j] + reals[a, _THROUGH, j] * judged[j, following]
        elif reals[a, _APPEAL, j] > 0:
            while start > 0 and group[paths[a, _LIST, start - 1]] >= group[j]:
                start -= 1
            chance = _lands_within(paths, a, j, judged, 0, size, start, at)
        reals[a, _STOP, j] = chance


@inlined
def _insert(
    reals: Array,
    paths: Array,
    a: int,
    size: int,
    j: int,
    group: Array,
    judged: Array,
    linear: bool,
    u: float,
) -> None:
    """Put j in its block, at a place drawn given that it stops there."""
    k = len(group)
    at = 0
    while at < size and group[paths[a, _LIST, at]] < group[j]:
        at += 1
    end = at
    while end < size and group[paths[a, _LIST, end]] == group[j]:
        end += 1
    if linear:
        following = paths[a, _LIST, end] if end < size else k
        overshoot = reals[a, _THROUGH, j] * (1 - judged[j, following])
        target, passing = overshoot + u * (1 - overshoot), 1.0
        while at < end:
            passing *= judged[paths[a, _LIST, at], j]
            if passing <= target:
                break
            at += 1
    else:
        first, target = at, u * reals[a, _STOP, j]
        while at < end:
            middle = (at + end) // 2
            if _lands_within(paths, a, j, judged, 0, size, first, middle) > target:
                end = middle
            else:
                at = middle + 1
    for i in range(size, at, -1):
        paths[a, _LIST, i] = paths[a, _LIST, i - 1]
    paths[a, _LIST, at], paths[a, _ARRIVED, size], paths[a, _PLACE, size] = j, j, at
    i = group[j]
    while i < k and group[i] == group[j]:
        reals[a, _THROUGH, i] *= judged[j, i]
        i += 1


@kernel
def _run(
    ranks: Array, group: Array, p: float, linear: bool, n: int, islands: int, seed: int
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
                _weigh_stops(reals, paths, a, size, group, judged, linear)
                total = 0.0
                for j in range(k):
                    total += reals[a, _APPEAL, j] * reals[a, _STOP, j]
                totals[a] = total
                weights[a] *= total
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
                target, j = totals[a] * uniform_at(stream, counter + a) * (1 - 1e-12), 0
                for i in range(k - 1):
                    target -= reals[a, _APPEAL, i] * reals[a, _STOP, i]
                    j += target >= 0
                _insert(
                    reals,
                    paths,
                    a,
                    size,
                    j,
                    group,
                    judged,
                    linear,
                    uniform_at(stream, counter + n + a),
                )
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
    groups: Array,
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
        paths, log_weights = _run(relative[row], groups[row], p, linear, n, islands, seeds[row])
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
    gains, expected, ratio = np.zeros((m, m)), np.zeros((2, m, m)), np.ones((m, m))
    listed, pairs = np.empty(k, np.int64), np.empty((k * k, 2), np.int64)
    for row in range(len(ranks)):
        paths, log_weights = _run(ranks[row], group, p, linear, n, np.int64(1), seeds[row])
        top, mass, squares = -np.inf, 0.0, 0.0
        for a in range(n):
            top = max(top, log_weights[0, a])
        for a in range(n):
            mass += np.exp(log_weights[0, a] - top)
            squares += np.exp(2 * (log_weights[0, a] - top))
        for a in range(n):
            for i in range(_replay(paths[0, a], ranks[row], compared, listed, pairs)):
                note_comparison(ratio, pairs[i, 0], pairs[i, 1], p / (1 - p))
            add_move_ratios(ratio, np.exp(log_weights[0, a] - top) / mass, expected)
        add_log_ratios(expected, mass * mass / squares, weights[row], gains)
    return gains
