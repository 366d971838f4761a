"""Cayley's sum over the orders within several ties, by drawing how a row's open paths join.

A path runs from an item of one tie to a position of the same or another. Paths are taken in the
order of their largest ranks, and each is appended to one that ends in its item's tie, or closes on
itself. The number of choices never depends on earlier ones. If the path could close, all choices
leave the same problem and are summed; otherwise they cost the same and one is drawn. The draws favour
short cycles to several degrees, one of them not at all, and are weighted as one mixture. So they do
not depend on θ, and their weights are bounded.
"""

import numpy as np

from rankmodels._kernels.islands import average_islands
from rankmodels._kernels.jit import inlined, kernel
from rankmodels._kernels.streams import pick, uniform_at
from rankmodels._types import Array

_TOP, _START, _END, _CHOICES = 0, 1, 2, 3
# By greed: the odds of a joining that makes a path closable, of another, and of one that spoils one.
_ODDS = np.array([[1.0, 1.0, 1.0], [1.0, 0.5, 0.4], [1.0, 0.2, 0.1], [1.0, 0.05, 0.01]])


@kernel
def _find_paths(row: Array, group: Array, free: Array, paths: Array) -> int:
    """Write the paths in the order of their largest ranks. Returns their number."""
    ends = np.full((len(row), 2), -1)
    for start in range(len(row)):
        if free[start]:
            at = top = row[start]
            while not free[at]:
                at = row[at]
                top = max(top, at)
            ends[top, 0], ends[top, 1] = group[start], group[at]
    n = 0
    for top in range(len(row)):
        if ends[top, 0] >= 0:
            paths[_TOP, n], paths[_START, n], paths[_END, n] = top, ends[top, 0], ends[top, 1]
            n += 1
    for path in range(n):
        paths[_CHOICES, path] = 0
        for other in range(path, n):
            paths[_CHOICES, path] += paths[_START, other] == paths[_START, path]
    return n


@inlined
def _join(
    paths: Array, ends: Array, path: int, n: int, greed: int, u: float, odds: Array, ratios: Array
) -> None:
    """Append a path to a later one, and update each greed's density over the uniform one."""
    start, end, n_closing, n_spoiling = paths[_START, path], ends[path], 0, 0
    for other in range(path + 1, n):
        closes, spoils = paths[_START, other] == end, paths[_START, other] == start
        fits = ends[other] == start
        odds[other - path - 1] = fits * _ODDS[greed, 1 - closes + spoils]
        n_closing, n_spoiling = n_closing + (fits & closes), n_spoiling + (fits & spoils)
    choices = paths[_CHOICES, path]
    n_plain = choices - n_closing - n_spoiling
    total = n_closing + n_plain * _ODDS[greed, 1] + n_spoiling * _ODDS[greed, 2]
    other = path + 1 + pick(odds, n - path - 1, u * total)
    kind = 1 - (paths[_START, other] == end) + (paths[_START, other] == start)
    for each in range(len(_ODDS)):
        total = n_closing + n_plain * _ODDS[each, 1] + n_spoiling * _ODDS[each, 2]
        ratios[each] *= choices * _ODDS[each, kind] / total
    ends[other] = end


@kernel
def join_paths(
    relative: Array, group: Array, free: Array, theta: Array, draws: int, islands: int, seeds: Array
) -> tuple[Array, Array]:
    """``[row, island]`` estimates of the log sum over the paths' largest ranks alone, and
    ``[row, rank]``, the posterior chance that such a rank is not the largest of its cycle.
    """
    n_rows, k = relative.shape
    log_sums, means = np.empty((n_rows, islands)), np.zeros((n_rows, k))
    paths, ends = np.empty((4, k), np.int64), np.empty(k, np.int64)
    log_weights, could_close = np.empty(islands * draws), np.empty((islands * draws, k), np.bool_)
    log_open, log_closable, joins = np.empty(k), np.empty(k), np.empty(k)
    by_path, ratios = np.empty(k), np.empty(len(_ODDS))
    for row in range(n_rows):
        n = _find_paths(relative[row], group, free, paths)
        for path in range(n):
            price, choices = theta[row, paths[_TOP, path]], paths[_CHOICES, path]
            odds = (choices - 1) * np.exp(-price)
            log_open[path], log_closable[path] = np.log(choices) - price, np.log1p(odds)
            joins[path] = odds / (1 + odds)
        for draw in range(islands * draws):
            total, ratios[:] = 0.0, 1.0
            for path in range(n):
                ends[path] = paths[_END, path]
            for path in range(n):
                closable = could_close[draw, path] = ends[path] == paths[_START, path]
                total += log_closable[path] if closable else log_open[path]
                if not closable:
                    u = uniform_at(seeds[row], draw * k + path)
                    _join(paths, ends, path, n, draw % len(_ODDS), u, by_path, ratios)
            log_weights[draw] = total - np.log(ratios.mean())
        weights = average_islands(log_weights, log_sums[row])
        for path in range(n):
            for draw in range(islands * draws):
                chance = joins[path] if could_close[draw, path] else 1.0
                means[row, paths[_TOP, path]] += weights[draw] * chance
    return log_sums, means
