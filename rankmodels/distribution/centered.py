"""`CenteredModel`: a centre and a concentration, with everything else from a `Family`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from rankmodels._kernels.counts import weighted_sum
from rankmodels._kernels.lanes import LANES
from rankmodels._kernels.permutations import invert, relative_orders
from rankmodels._kernels.streams import row_seeds
from rankmodels._threads import map_each
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.rows import Pattern, Rows
from rankmodels.distribution.base import Move, RankDistribution, Search
from rankmodels.distribution.center_scores import (
    TABLE_ITEMS,
    evaluation_cost_ns,
    score_directly,
    score_on_grid,
)
from rankmodels.distribution.center_search import DEAR_SWEEP_NS, CenterSearch, judges_by_size
from rankmodels.distribution.completions import REPLICATES, Estimate, log_mean
from rankmodels.distribution.domains import LARGE
from rankmodels.distribution.family import Family
from rankmodels.distribution.marginals import Law
from rankmodels.search.problem import CenterProblem

# Replicates that give a known error as their standard error.
_UNIT_ERROR = np.resize([1.0, -1.0], REPLICATES) * (REPLICATES - 1) ** 0.5


def place_by_center(relative: Array, present: Array, center: Array) -> Array:
    """Orderings of the items ``present`` from their orders relative to the centre."""
    if present.shape[1] == len(center):
        return center.take(relative)
    ranks = np.sort(invert(center)[present], axis=1)
    return center[np.take_along_axis(ranks, relative, axis=1)]


class CenteredModel(RankDistribution):
    """A model whose probabilities depend only on the order relative to its centre."""

    default_method = "em"
    concentration: ClassVar[str]
    family: Family

    def _t(self) -> float:
        return self.values[self.concentration]

    def _replicates(self, rows: Rows, ts: Array) -> list[tuple[Array, Array]]:
        """For each pattern: its rows, and their ``[row, t, replicate]`` log-probabilities."""
        ranks = invert(self.values["center"])[None]

        def of_pattern(pattern: Pattern) -> tuple[Array, Array]:
            group, index, order = pattern
            relative = relative_orders(order, ranks)
            if np.isinf(ts[0]):
                agreeing = relative if ts[0] > 0 else len(group) - 1 - relative
                agrees = (groups.sort_within(agreeing, group) == np.arange(len(group))).all(axis=1)
                return index, np.where(agrees, 0.0, -np.inf)[:, None, None]
            seeds = row_seeds(order) if self.family.is_noisy(group) else None
            return index, self.family.log_replicates(relative, group, ts, seeds)

        return map_each(of_pattern, rows.patterns, lambda: self.cost_ns(rows))

    # The generic forms of these two cost more than a small E-step.

    def vector(self) -> Array:
        return np.array([self._t()] if self.concentration in self.free else [], float)

    def with_vector(self, vector: Array) -> Self:
        return self.replace(**{self.concentration: float(vector[0])}) if len(vector) else self

    def estimate(self, rows: Rows) -> Estimate:
        t, pieces = self._t(), []
        for index, replicates in self._replicates(rows, np.array([t])):
            log_p, errors = Estimate.of_replicates(replicates[:, 0])
            if np.isfinite(t) and (
                error := self.family.normalizer_error(int(rows.size[index[0]]), t)
            ):
                errors = np.tile(error * _UNIT_ERROR, (len(index), 1)) + (
                    0 if errors is None else errors
                )
            pieces.append((index, Estimate(log_p, errors)))
        return Estimate.gather(len(rows), pieces)

    def cost_ns(self, rows: Rows) -> float:
        return evaluation_cost_ns(self.family, rows)

    def initial_values(self, rows: Rows, weights: Array) -> dict[str, Any]:
        return {self.concentration: 0.7 * self.family.scale(self.n_items)}

    def e_step(self, rows: Rows) -> tuple[Array, Any]:
        """The payload is each row's slope in t: d's prior mean less its posterior mean."""
        t = self._t()
        if self.concentration not in self.free or t == np.inf:
            return self.log_rows(rows), None
        step, log_p = self.family.step(self.n_items, t), np.empty((len(rows), 2))
        for index, replicates in self._replicates(rows, np.array([t, t + step])):
            log_p[slice(None) if rows.is_complete else index] = log_mean(replicates)
        now = log_p[:, 0].copy()
        return now, (rows, (log_p[:, 1] - now) / step)

    def m_step(self, payload: Any, weights: Array) -> Self:
        if payload is None or not weights.any():
            return self
        rows, slopes = payload
        weights = weights / weights.max()  # subnormal weights would lose their digits in products
        sizes, slope = judges_by_size(rows, weights), weighted_sum(weights, slopes)
        t = self.family.em_update(sizes, self.n_items, self._t(), slope) if sizes else 0.0
        return self.replace(**{self.concentration: min(max(t, 0.0), LARGE)})

    def slope(self, payload: Any, weights: Array) -> Array:
        if payload is None:
            return np.zeros(len(self.vector()))
        return np.array([weighted_sum(weights, payload[1])])

    def has_one_maximum(self, rows: Rows) -> bool:
        return self.family.t_is_separable(rows)

    def is_best_at_its_center(self, rows: Rows, weights: Array) -> bool:
        if super().is_best_at_its_center(rows, weights):
            return True
        return self._search(rows, weights).proves_t(self.objective(rows, weights))

    def n_starts(self, rows: Rows) -> int:
        """`move` looks over the whole range of t instead."""
        return 1

    def _search(self, rows: Rows, weights: Array) -> CenterSearch:
        is_free = self.concentration in self.free
        return CenterSearch(self.family, rows, weights, self.values["center"], self._t(), is_free)

    def move(self, rows: Rows, weights: Array, search: Search) -> Move:
        move = self._move_center(rows, weights, search)
        if search.quick or not len(self.vector()) or not rows.scattered.any():
            return move
        # An item known to be in mid-ranking is likeliest there at some t, which can make two peaks.
        if move.model is not self:
            return move._replace(proved=False, settled=False)
        t = self._search(rows, weights).better_t(self.objective(rows, weights))
        return move if t is None else Move(self.replace(**{self.concentration: t}))

    def _move_center(self, rows: Rows, weights: Array, search: Search) -> Move:
        if "center" not in self.free:
            return Move(self, proved=True)
        found = self._search(rows, weights)
        optimum, t, n_candidates = found.run(search)
        tied, current = optimum.centers, self.values["center"]
        if (tied == current).all(axis=1).any():
            # Among equals keep the current centre, so that the drivers see no change.
            tied = (
                np.vstack([current, tied[(tied != current).any(axis=1)]]) if len(tied) > 1 else tied
            )
            return Move(self, optimum.proved, tied, n_candidates)
        values = {"center": tied[0], **({self.concentration: t} if found.t_is_free else {})}
        settled = self.family.t_is_separable(rows) or found.is_noisy()
        return Move(self.replace(**values), optimum.proved, tied, n_candidates, settled)

    def center_problem(self, rows: Rows, weights: Array) -> CenterProblem:
        family, center = self.family, self.values["center"]
        t = float(np.clip(self._t(), -LARGE, LARGE))
        is_simulated = any(family.is_noisy(pattern.group) for pattern in rows.patterns)
        cost_ns = self.cost_ns(rows) + 200

        def score(centers: Array) -> Array:
            if rows.n_items <= TABLE_ITEMS and not is_simulated:
                return score_on_grid(family, rows, weights, centers, np.full(LANES, t))[:, 0]
            return score_directly(family, rows, weights, centers, np.array([t]))[:, 0]

        is_dear = is_simulated or rows.n_items**2 * cost_ns > DEAR_SWEEP_NS
        estimates_gains = is_dear and family.can_estimate_gains(rows)
        return CenterProblem(
            center,
            score,
            cost_ns,
            float(weights @ rows.log_uniform),
            by_swaps=family.swaps_help(),
            move_gains=partial(family.move_gains, rows, weights, center, t)
            if estimates_gains
            else None,
            is_simulated=is_simulated,
            is_rugged=family.is_rugged(),
        )

    def draw_over(self, present: Array, rng: np.random.Generator) -> Array:
        n, k = present.shape
        return place_by_center(
            self.family.draw(k, self._t(), n, rng), present, self.values["center"]
        )

    def modal_order(self) -> Array:
        return self.values["center"][:: -1 if self._t() < 0 else 1]

    def _law(self, formula: Callable[[int, float], Array | None]) -> Array | None:
        if self.n_items <= 5:  # listing all orders is quicker
            return None
        return formula(self.n_items, float(np.clip(self._t(), -700, 700)))

    def pair_law(self) -> Law:
        table, ranks = self._law(self.family.pair_law), invert(self.values["center"])
        return super().pair_law() if table is None else Law(table[np.ix_(ranks, ranks)])

    def rank_law(self) -> Law:
        table = self._law(self.family.rank_law)
        return super().rank_law() if table is None else Law(table[invert(self.values["center"])])
