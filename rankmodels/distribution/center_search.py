"""Chooses how to search for a `Family`'s centre, given the rows and the effort asked for."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankmodels._kernels.lanes import LANES
from rankmodels._kernels.permutations import all_orders, invert
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.rows import Rows
from rankmodels.distribution import center_scores, generic
from rankmodels.distribution.base import Search
from rankmodels.distribution.domains import LARGE
from rankmodels.distribution.family import Family
from rankmodels.search import local
from rankmodels.search.optimum import MAX_TIES, Optimum, tolerance
from rankmodels.search.profile import best_profile, higher_peak

_GRID = (0.0, 0.2, 0.45, 0.8, 1.3, 2.1, 3.6)
DEAR_SWEEP_NS = 3e8


def judges_by_size(rows: Rows, weights: Array) -> list[tuple[int, float]]:
    """The weight of the rows with each number of items, without those that order nothing."""
    if rows.is_complete:
        totals = [(rows.n_items, float(weights.sum()))]
    else:
        informative = (rows.group > 0).any(axis=1) | ((rows.size > rows.length) & (rows.length > 0))
        totals = list(enumerate(np.bincount(rows.size, weights * informative).tolist()))
    return [(k, weight) for k, weight in totals if k > 1 and weight > 0]


@dataclass
class CenterSearch:
    family: Family
    rows: Rows
    weights: Array
    center: Array
    t: float
    t_is_free: bool

    def __post_init__(self) -> None:
        self.t = min(max(self.t, -LARGE), LARGE)
        if self.t_is_free and self.t < 1e-6:  # all centres tie at 0, so look just above it
            self.t = 0.02 * self.family.scale(self.rows.n_items)

    def run(self, search: Search) -> tuple[Optimum, float, int | None]:
        """The best centres, a t to go on from, and the number of frequent candidates."""
        m = self.rows.n_items
        if search.frequent:
            centers = generic.frequent_rows(
                self.rows, self.weights, search, lambda f: self.family.least_center_chance(f, m)
            )
            best, t = self._among(centers)
            return Optimum(best.centers, False), t, len(centers)
        if search.quick and (proposal := self._from_matrix()) is not None:
            return Optimum(proposal[None], False), self.t, None
        optimum = self.family.medians(self.rows, self.weights, search.quick) if self.t > 0 else None
        if optimum is not None:
            if not optimum.proved and self._beats(self.center, optimum.centers[0]):
                optimum = Optimum(self.center[None], False)
            return optimum, self.t, None
        if not search.quick and m <= center_scores.TABLE_ITEMS and not self.is_noisy():
            return *self._among(all_orders(m)), None
        return self._locally(search.quick), self.t, None

    def is_noisy(self) -> bool:
        return any(self.family.is_noisy(pattern.group) for pattern in self.rows.patterns)

    def _score(self, centers: Array) -> Array:
        ts = np.array([self.t])
        return center_scores.score_directly(self.family, self.rows, self.weights, centers, ts)[:, 0]

    def _beats(self, one: Array, other: Array) -> bool:
        if (one == other).all():
            return False
        scores = self._score(np.array([one, other]))
        return bool(scores[0] > scores[1])

    def _from_matrix(self) -> Array | None:
        matrix = center_scores.center_matrix(self.family, self.rows, self.t) if self.t > 0 else None
        if matrix is None:
            return None
        proposal = all_orders(self.rows.n_items)[
            (self.weights.astype(np.float32) @ matrix).argmax()
        ]
        return proposal if self._beats(proposal, self.center) else self.center

    def _among(self, centers: Array) -> tuple[Optimum, float]:
        family, rows, weights = self.family, self.rows, self.weights

        def score(numbers: Array, ts: Array) -> Array:
            chosen = centers if len(numbers) == len(centers) else centers[numbers]
            return center_scores.score_on_grid(family, rows, weights, chosen, ts)

        if not self.t_is_free or self.is_noisy():
            scores = score(np.arange(len(centers)), np.full(LANES, self.t))[:, 0]
            tied = np.flatnonzero(scores >= scores.max() - tolerance(scores.max()))
            return Optimum(centers[tied[:MAX_TIES]], True), self.t
        tied, t, closed = best_profile(len(centers), score, self._normalizer, self._grid())
        return Optimum(centers[tied], closed), t

    def _grid(self) -> Array:
        return np.append(self.family.scale(self.rows.n_items) * np.array(_GRID), LARGE)

    def _normalizer(self, ts: Array) -> Array:
        return self.family.total_normalizer(self._sizes, ts)

    @cached_property
    def _sizes(self) -> list[tuple[int, float]]:
        return judges_by_size(self.rows, self.weights)

    def _over_t(self, ts: Array) -> Array:
        center = self.center[None]
        return center_scores.score_directly(self.family, self.rows, self.weights, center, ts)[0]

    def _highest_peak(self, value: float) -> tuple[float | None, bool]:
        return higher_peak(self._over_t, self._normalizer, self._grid(), value)

    def better_t(self, value: float) -> float | None:
        """A t that gives the centre a log-likelihood clearly above ``value``, if there is one."""
        return None if self.is_noisy() else self._highest_peak(value)[0]

    def proves_t(self, value: float) -> bool:
        """Whether no t gives the centre a log-likelihood above ``value``."""
        return self._highest_peak(value) == (None, True)

    def _starts(self) -> Array:
        starts = generic.likely_centers(self.center, self.rows, self.weights)
        if self.t < 0:
            starts[1:] = starts[1:, ::-1]
        return starts

    def _through_noise(self) -> Optimum | None:
        """Follow estimated gains, since simulated scores cannot tell neighbours apart."""
        starts = np.unique(self._starts(), axis=0)
        start, rows = starts[self._score(starts).argmax()], self.rows
        if not self.family.can_estimate_gains(rows):
            rows = _completed(rows, start)
            if not self.family.can_estimate_gains(rows):
                return None
        best = local.follow_gains(
            lambda c: self.family.move_gains(rows, self.weights, c, self.t), start
        )
        return Optimum(
            (best if rows is self.rows or self._beats(best, start) else start)[None], False
        )

    def _locally(self, quick: bool) -> Optimum:
        family, rows, weights, m = self.family, self.rows, self.weights, self.rows.n_items
        if not quick and self.is_noisy() and (optimum := self._through_noise()):
            return optimum
        cost = center_scores.evaluation_cost_ns(family, rows) + 200
        sampled = not quick and m * m * cost > DEAR_SWEEP_NS and family.can_estimate_gains(rows)
        with_swaps = family.swaps_help() or m * m * cost < DEAR_SWEEP_NS / 30
        rough = generic.hints(rows, weights)

        def hints(center: Array) -> tuple[Array, Array | None]:
            inserts, swaps = rough(center)
            inserts = (
                family.move_gains(rows, weights, center, self.t)
                if sampled
                else np.sign(self.t) * inserts
            )
            return inserts, swaps if with_swaps else None

        # Close estimates of the gains leave few moves worth checking.
        landscape = local.Landscape(
            self._score, hints, cost, sweep_ns=0 if sampled else local.SWEEP_NS
        )
        if quick:
            return Optimum(local.quick_search(landscape, self.center)[None], False)
        return local.local_search(landscape, self._starts())


def _completed(rows: Rows, center: Array) -> Rows:
    """The rows with each group put in the centre's order."""
    order, ranks = rows.filled[0].copy(), invert(center)
    for group, index, own in rows.patterns:
        order[index, : len(group)] = center[groups.sort_within(ranks[own], group)]
    untied = np.where(order < 0, -1, np.arange(order.shape[1])).astype(np.int16)
    return Rows(order, untied, rows.size, rows.n_items)
