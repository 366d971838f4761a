"""The best centre: the one place where a method for finding it is chosen."""

import math
from itertools import count

import numpy as np
lazy from scipy.stats import binom

from rankmodels import limits
from rankmodels._kernels.permutations import all_orders, invert
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.rows import Rows
from rankmodels.errors import FitError
from rankmodels.search import local
from rankmodels.search.annealing import annealed_centers
from rankmodels.search.optimum import Optimum, Search
from rankmodels.search.problem import CenterProblem


def best_centers(problem: CenterProblem, search: Search) -> Optimum:
    center, quick = problem.center, search.effort == "quick"
    if search.effort == "frequent":
        candidates = _frequent_rows(problem, search.n_candidates)
        return problem.best_of(candidates)._replace(proved=False, n_candidates=len(candidates))
    if (optimum := problem.solve(quick or search.effort == "refit")) is not None:
        return optimum
    if search.effort in ("quick", "climb"):
        affordable = int(np.clip(limits.CLIMB_NS / problem.cost_ns, 8, 5 * len(center)))
        width, steps = (limits.QUICK_MOVES, range(1)) if quick else (affordable, count())
        landscape = problem.landscape(quick)
        reached, _ = landscape.climb(center, landscape.evaluate(center[None])[0], width, steps)
        return Optimum(reached[:1], False)
    if problem.can_list():
        if search.effort == "refit" and (contenders := problem.contenders()) is not None:
            return problem.best_of(contenders)._replace(proved=False)
        return problem.best_of(all_orders(len(center)))
    if problem.is_simulated:
        return Optimum(through_noise(problem)[None], False)
    starts = problem.starts()
    landscape = problem.landscape(quick)
    if problem.is_rugged:
        if _is_clear(problem, starts):
            landscape.restart_ns = 0
            landscape.sweep_ns /= 3 if problem.by_swaps else 1  # the counts then show the way
        elif problem.can_anneal and len(center) <= limits.ANNEALED_ITEMS:
            budget_ns = limits.ANNEALING_NS / (1 if search.effort == "full" else 10)
            starts = np.vstack([starts, annealed_centers(problem, center, budget_ns)])
    return problem.polish(local.local_search(landscape, starts), landscape)


def _is_clear(problem: CenterProblem, centers: Array) -> bool:
    """Whether one of these gains more than the luckiest of all centres could in noise."""
    return problem.gain(centers).max() > limits.CLEAR_CENTER * math.lgamma(centers.shape[1] + 1)


def needs_annealing(problem: CenterProblem) -> bool:
    """Whether a far better centre may hide from any climb."""
    is_in_range = limits.TABLE_ITEMS < len(problem.center) <= limits.ANNEALED_ITEMS
    return problem.can_anneal and is_in_range and not _is_clear(problem, problem.center[None])


def _frequent_rows(problem: CenterProblem, n_candidates: int | None) -> Array:
    """The most frequent complete rows: ``n_candidates`` of them, or all that are frequent enough.

    A row is kept if it is seen as often as the centre would be in 999 of 1,000 such samples.
    """
    untied = groups.untied(len(problem.center))
    complete = next((each for each in problem.rows.patterns if each.group == untied), None)
    if complete is None:
        raise FitError("search='frequent' needs at least one complete row without ties")
    counts = problem.weights[complete.members]
    if n_candidates is None:
        chance = problem.least_center_chance(counts.max() / counts.sum())
        n_candidates = max(1, int((counts >= binom.ppf(0.001, round(counts.sum()), chance)).sum()))
    return complete.order[np.argsort(-counts, kind="stable")[:n_candidates]]


def through_noise(problem: CenterProblem) -> Array:
    """Follow estimated gains, for scores that are too dear or too noisy to tell neighbours apart."""
    starts, rows = np.unique(problem.starts(), axis=0), problem.rows
    start = starts[problem.rough_score(starts).argmax()]
    if not problem.can_estimate_gains(rows):
        rows = _completed(rows, start)
        if not problem.can_estimate_gains(rows):
            return local.local_search(problem.landscape(quick=False), start[None]).centers[0]
    best = local.follow_gains(lambda center: problem.move_gains(rows, center), start)
    return best if rows is problem.rows or problem.beats(best, start) else start


def _completed(rows: Rows, center: Array) -> Rows:
    """The rows with each group put in the centre's order."""
    order, ranks = rows.filled[0].copy(), invert(center)
    for group, index, own in rows.patterns:
        order[index, : len(group)] = center[groups.sort_within(ranks[own], group)]
    untied = np.where(order < 0, -1, np.arange(order.shape[1])).astype(np.int16)
    return Rows(order, untied, rows.size, rows.n_items)
