"""What follows from the log-probability of complete rankings alone."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from rankmodels._kernels.permutations import all_orders, invert
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.rows import Rows, equal_rows
from rankmodels.distribution import completions, optimize
from rankmodels.distribution.chains import LISTED_ITEMS, draw_from
from rankmodels.distribution.completions import Completions, Estimate
from rankmodels.distribution.model_guide import guide_for, reference_order
from rankmodels.errors import FitError
from rankmodels.search import local
from rankmodels.search.optimum import tolerance
from rankmodels.search.ordering import best_assignment, borda_order, good_linear_order

if TYPE_CHECKING:
    from rankmodels.distribution.base import RankDistribution, Search

_REFITTED_CENTERS = 12


def _complete_cost_ns(k: int) -> float:
    return 5.0 * k * k


def _by_subset(
    model: RankDistribution, orders: Array
) -> Iterator[tuple[Array, Array, dict[str, Any]]]:
    """For each set of items among the rows: those rows, the items and the restricted values."""
    m = model.n_items
    if orders.shape[1] == m:
        yield np.arange(len(orders)), np.arange(m), dict(model.values)
        return
    present = np.sort(orders, axis=1)
    for index in equal_rows(present, m):
        items = present[index[0]]
        values = {n: model.parameters[n].restrict(v, items) for n, v in model.values.items()}
        yield index, items, values


def estimate(model: RankDistribution, rows: Rows) -> Estimate:
    pieces = []
    for group, index, order in rows.patterns:
        for part, items, values in _by_subset(model, order):
            replicates = _sum_completions(model, np.searchsorted(items, order[part]), group, values)
            pieces.append((index[part], Estimate.of_replicates(replicates[:, 0])))
    return Estimate.gather(len(rows), pieces)


def _sum_completions(
    model: RankDistribution, orders: Array, group: groups.Group, values: dict[str, Any]
) -> Array:
    k = len(group)
    if k == 1:
        return np.zeros((len(orders), 1, 1))
    plan = completions.plan(group, groups.untied(k), _complete_cost_ns(k), guide_for(model))
    if plan.log_weights is None:
        return _sum_planned(model, orders, plan, values)
    reference, position = reference_order(model, values, k), completions.lone_position(group)
    relative = groups.sort_within(invert(reference)[orders], group)
    if position is None:
        return _sum_planned(model, reference[relative], plan, values)
    every = _sum_planned(model, reference[completions.lone_rows(k, position)], plan, values)
    return completions.normalized(every)[relative[:, position]]


def _sum_planned(
    model: RankDistribution, orders: Array, plan: Completions, values: dict[str, Any]
) -> Array:
    def work(part: slice) -> Array:
        expanded = completions.expand(orders[part], plan).astype(np.int64)
        log_p = np.asarray(model.log_complete(expanded, **values), float)
        return completions.add_up(log_p[:, None, None], plan)

    return completions.in_chunks(work, orders, plan, _complete_cost_ns(orders.shape[1]))


def cost_ns(rows: Rows) -> float:
    total = 0.0
    for group, index, _ in rows.patterns:
        each = _complete_cost_ns(len(group))
        n_listed = len(completions.plan(group, groups.untied(len(group)), each).positions)
        n_calls = 1 if len(group) == rows.n_items else len(index)
        total += 5e4 * n_calls + len(index) * n_listed * each
    return total


def draw_over(model: RankDistribution, present: Array, rng: np.random.Generator) -> Array:
    drawn = np.empty(present.shape, np.int16)
    for index, items, values in _by_subset(model, present):

        def log_p(orders: Array, values: dict[str, Any] = values) -> Array:
            return model.log_complete(orders.astype(np.int64), **values)

        start = values.get(model.center_name or "", np.arange(len(items)))
        drawn[index] = items[draw_from(log_p, start, len(index), rng)]
    return drawn


def redraw(rows: Rows, draw: Callable[[Array, Array], Array]) -> Rows:
    """New rows in the old patterns. ``draw(index, present)`` orders those rows' items."""
    order, group = rows.filled
    order = order.copy()
    for k in np.unique(rows.size):
        index = np.flatnonzero(rows.size == k)
        order[index, :k] = draw(index, np.sort(order[index, :k], axis=1))
    return Rows.regrouped(order, group, rows.size, rows.n_items).with_attributes(rows.attributes)


def modal_order(model: RankDistribution) -> Array:
    """By enumeration up to 8 items; beyond, the best that a local search finds."""
    m = model.n_items

    def log_p(orders: Array) -> Array:
        return model.log_rows(Rows.complete(orders))

    if m <= LISTED_ITEMS:
        return all_orders(m)[log_p(all_orders(m)).argmax()]
    starts = np.array(
        [leaf.modal_order() for path, leaf in model.leaves() if path] or [np.arange(m)]
    )
    flat = np.zeros((m, m))
    landscape = local.Landscape(log_p, lambda _: (flat, flat), _complete_cost_ns(m))
    return local.local_search(landscape, starts.astype(np.int16)).centers[0]


def nudge(center: Array, rng: np.random.Generator) -> Array:
    """The centre with one item moved, most often not far."""
    source = rng.integers(len(center))
    gaps = np.abs(np.arange(len(center)) - source)
    odds = (gaps > 0) / np.maximum(gaps, 1) ** 2 + 1e-12
    target = rng.choice(len(center), p=odds / odds.sum())
    return np.insert(np.delete(center, source), target, center[source])


def borda(rows: Rows, weights: Array) -> Array:
    return borda_order(rows.pair_counts(weights))


def hints(rows: Rows, weights: Array) -> Callable[[Array], tuple[Array, Array]]:
    """Guesses at the gains of moves, from the pairwise and the item × rank counts."""
    wins, counts = rows.pair_counts(weights), rows.rank_counts(weights)
    return lambda center: (local.insertion_gains(wins, center), local.swap_gains(counts, center))


def likely_centers(center: Array, rows: Rows, weights: Array) -> Array:
    """Starts for a local search: the current centre, and those that other criteria favour."""
    kemeny = good_linear_order(rows.pair_counts(weights), kicks=rows.n_items <= 100 and 50)
    matched = best_assignment(-rows.rank_counts(weights)).centers[0]
    return np.array([center, kemeny, matched], np.int16)


def frequent_rows(
    rows: Rows, weights: Array, search: Search, chance: Callable[[float], float]
) -> Array:
    """The most frequent complete rows: ``n_candidates`` of them, or all that are frequent enough.

    ``chance(f)`` is a low value for the centre's probability if the top relative frequency is f.
    A row is kept if it is seen as often as the centre would be in 999 of 1,000 such samples.
    """
    complete = [p for p in rows.patterns if p.group == groups.untied(rows.n_items)]
    if not complete:
        raise FitError("search='frequent' needs at least one complete row without ties")
    counts = weights[complete[0].members]
    n_candidates = search.n_candidates
    if n_candidates is None:
        from scipy.stats import binom

        least = binom.ppf(0.001, round(counts.sum()), chance(counts.max() / counts.sum()))
        n_candidates = max(1, int((counts >= least).sum()))
    return complete[0].order[np.argsort(-counts, kind="stable")[:n_candidates]]


def move_center(
    model: RankDistribution, rows: Rows, weights: Array, search: Search
) -> tuple[Any, bool, Array | None, int | None]:
    """Search at the current continuous values, then refit those at the best few centres."""
    name, m = model.center_name, model.n_items
    assert name is not None

    score = partial(model.score_centers, rows, weights)
    cost = model.cost_ns(rows)
    landscape = local.Landscape(score, hints(rows, weights), cost)
    current = model.values[name].astype(np.int16)
    if search.quick:
        return model.replace(**{name: local.quick_search(landscape, current)}), False, None, None
    listed = not search.frequent and math.factorial(min(m, 9)) <= min(720, local.SWEEP_NS / cost)
    if search.frequent:
        centers = frequent_rows(rows, weights, search, lambda f: f)
    elif listed:
        centers = all_orders(m)
    else:
        best = local.local_search(landscape, likely_centers(current, rows, weights)).centers[0]
        moves, _ = landscape.ranked_moves(best, max(8, min(4 * m, int(local.SWEEP_NS / cost))))
        centers = np.vstack([best, local.apply_moves(best, *moves)])
    n_refits = int(
        np.clip(local.SWEEP_NS / cost / 20 / (1 + len(model.vector())), 1, _REFITTED_CENTERS)
    )
    finalists = centers[np.argsort(-score(centers), kind="stable")[:n_refits]]
    runs = [
        optimize.quasi_newton(model.replace(**{name: c}), rows, weights, 100) for c in finalists
    ]
    values = np.array([run.value for run in runs])
    tied = np.flatnonzero(values >= values.max() - tolerance(values.max()))
    proved = listed and (len(finalists) == len(centers) or not len(model.vector()))
    return runs[tied[0]].model, proved, finalists[tied], len(centers) if search.frequent else None
