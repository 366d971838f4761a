"""Chooses how to search for a `Family`'s centre, given the rows and the effort asked for."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rankmodels._kernels.lanes import LANES
from rankmodels._kernels.permutations import all_orders
from rankmodels._types import Array
from rankmodels.data.rows import Rows
from rankmodels.distribution import center_scores, generic
from rankmodels.distribution.base import Search
from rankmodels.distribution.domains import LARGE
from rankmodels.distribution.family import Family
from rankmodels.search import local
from rankmodels.search.optimum import MAX_TIES, Optimum, tolerance
from rankmodels.search.profile import best_profile

_GRID = (0.0, 0.2, 0.45, 0.8, 1.3, 2.1, 3.6)
_DEAR_SWEEP_NS = 3e8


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
        sizes = judges_by_size(rows, weights)
        grid = np.append(family.scale(rows.n_items) * np.array(_GRID), LARGE)
        tied, t, closed = best_profile(
            len(centers), score, lambda ts: family.total_normalizer(sizes, ts), grid
        )
        return Optimum(centers[tied], closed), t

    def _gains(self, center: Array) -> Array:
        return self.family.move_gains(self.rows, self.weights, center, self.t)

    def _locally(self, quick: bool) -> Optimum:
        rows, weights, m = self.rows, self.weights, self.rows.n_items
        cost = center_scores.evaluation_cost_ns(self.family, rows) + 200
        rough, sign = generic.hints(rows, weights), -1 if self.t < 0 else 1
        sampled = (
            not quick
            and self.family.can_estimate_gains(rows)
            and (self.is_noisy() or m * m * cost > _DEAR_SWEEP_NS)
        )
        with_swaps = self.family.swaps_help() or m * m * cost < _DEAR_SWEEP_NS / 30

        def hints(center: Array) -> tuple[Array, Array | None]:
            inserts, swaps = rough(center)
            return self._gains(center) if sampled else sign * inserts, swaps if with_swaps else None

        # Close estimates of the gains leave few moves worth checking.
        landscape = local.Landscape(
            self._score, hints, cost, sweep_ns=0 if sampled else local.SWEEP_NS
        )
        if quick:
            return Optimum(local.quick_search(landscape, self.center)[None], False)
        starts = generic.likely_centers(self.center, rows, weights)
        starts[1:] = starts[1:, ::sign]
        if sampled and self.is_noisy():
            starts = np.unique(starts, axis=0)
            start = starts[np.argmax([self._score(each[None])[0] for each in starts])]
            return Optimum(local.follow_gains(self._gains, start)[None], False)
        return local.local_search(landscape, starts)
