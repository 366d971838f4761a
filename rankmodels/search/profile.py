"""The best centre and dispersion together, by branch and bound over the dispersion.

It needs a log-likelihood of the form ``K(centre, t) - C(t)`` with K and C convex in t. Between
two grid points K lies below its chord and C above a tangent, which bounds every centre at once.
"""

from collections.abc import Callable

import numpy as np

from rankmodels import limits
from rankmodels._types import Array
from rankmodels.limits import MAX_TIES, tolerance


def best_profile(
    n_centers: int,
    score: Callable[[Array, Array], Array],
    normalizer: Callable[[Array], Array],
    grid: Array,
) -> tuple[Array, float, bool]:
    """The best centres' numbers, a t near their optimum, and whether the bounds closed.

    ``score(numbers, ts)`` is the log-likelihood, ``normalizer(ts)`` is C, and ``grid`` spans t.
    """
    reached, reached_at = np.full(n_centers, -np.inf), np.zeros(n_centers)
    live, n_grids = [(np.arange(n_centers), grid)], 0
    while live and n_grids < limits.MAX_GRIDS:
        n_grids += len(live)
        scored = [(centers, ts, score(centers, ts)) for centers, ts in live]
        best = max(reached.max(), *(scores.max() for _, _, scores in scored))
        floor, live = best - tolerance(best), []
        for centers, ts, scores in scored:
            left, right = _tangent_gaps(normalizer, ts)
            allowance = np.maximum(np.append(left, 0), np.append(0, right))
            near = np.unique(np.nonzero(scores >= floor - allowance)[0])
            centers, scores = centers[near], scores[near]
            better = scores.max(axis=1) > reached[centers]
            reached[centers[better]] = scores[better].max(axis=1)
            reached_at[centers[better]] = ts[scores[better].argmax(axis=1)]
            alive = np.maximum(scores[:, :-1] + left, scores[:, 1:] + right) >= floor
            alive &= np.maximum(left, right) > tolerance(best) / 4
            for start, stop in _runs(alive.any(axis=0)):
                survivors = centers[alive[:, start:stop].any(axis=1)]
                live.append((survivors, np.linspace(ts[start], ts[stop], len(grid))))
        leaders = np.flatnonzero(reached >= floor)
        if len(leaders) == 1 and all(list(centers) == [leaders[0]] for centers, _ in live):
            live = []
    return leaders[:MAX_TIES], float(reached_at[leaders[0]]), not live


def higher_peak(
    score: Callable[[Array], Array], normalizer: Callable[[Array], Array], grid: Array, value: float
) -> tuple[float | None, bool]:
    """For one centre, a t that scores clearly above ``value``, and whether the bounds closed."""
    ceiling, live = value + limits.SAME_PEAK * abs(value) + tolerance(value), [grid]
    for _ in range(limits.MAX_GRIDS):
        if not live:
            break
        ts = live.pop(0)
        scores = score(ts)
        left, right = _tangent_gaps(normalizer, ts)
        if scores.max() > ceiling:
            return float(ts[scores.argmax()]), False
        alive = np.maximum(scores[:-1] + left, scores[1:] + right) > ceiling
        live += [np.linspace(ts[start], ts[stop], len(grid)) for start, stop in _runs(alive)]
    return None, not live


def ceilings(scores: Array, normalizer: Callable[[Array], Array], grid: Array, t: float) -> Array:
    """The most that each centre can score at t, given its scores on the grid: K is below its chord."""
    low = int(np.searchsorted(grid[1:-1], t))
    ends = grid[low : low + 2]
    share = (t - ends[0]) / (ends[1] - ends[0])
    chord = (scores[:, low : low + 2] + normalizer(ends)) @ [1 - share, share]
    return chord - normalizer(np.array([t]))


def _tangent_gaps(normalizer: Callable[[Array], Array], ts: Array) -> tuple[Array, Array]:
    """How far C rises, at each interval's ends, above a short chord at its middle."""
    width = np.diff(ts)
    inner_left, inner_right = ts[:-1] + 0.49 * width, ts[:-1] + 0.51 * width
    values = normalizer(np.concatenate([ts, inner_left, inner_right]))
    at_ends = values[: len(ts)]
    low, high = values[len(ts) :].reshape(2, -1)
    rise = (high - low) * 25.5
    return at_ends[:-1] - (high - rise), at_ends[1:] - (low + rise)


def _runs(mask: Array, longest: int = 3) -> list[tuple[int, int]]:
    runs: list[tuple[int, int]] = []
    for at in np.flatnonzero(mask).tolist():
        if runs and runs[-1][1] == at and at - runs[-1][0] < longest:
            runs[-1] = (runs[-1][0], at + 1)
        else:
            runs.append((at, at + 1))
    return runs
