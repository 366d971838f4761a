"""The likelihood of a centre and a concentration t, with everything else from a `Family`."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankmodels._kernels.counts import weighted_sum
from rankmodels._kernels.permutations import invert, relative_orders
from rankmodels._kernels.streams import row_seeds
from rankmodels._threads import map_each
from rankmodels._types import Array
from rankmodels.core.likelihood import Marginal, Move, Pass
from rankmodels.core.parameters import Values
from rankmodels.core.plain import PlainLikelihood
from rankmodels.data import groups
from rankmodels.data.rows import Pattern
from rankmodels.families.center_problem import FamilyProblem, judges_by_size
from rankmodels.families.center_scores import CenterMatrices, evaluation_cost_ns
from rankmodels.limits import LARGE, REPLICATES
from rankmodels.orders.completions import Estimate, log_mean
from rankmodels.orders.family import Family
from rankmodels.search.optimum import Search

# Replicates that give a known error as their standard error.
_UNIT_ERROR = np.resize([1.0, -1.0], REPLICATES) * (REPLICATES - 1) ** 0.5


def place_by_center(relative: Array, present: Array, center: Array) -> Array:
    """Orderings of the items ``present`` from their orders relative to the centre."""
    if present.shape[1] == len(center):
        return center.take(relative)
    ranks = np.sort(invert(center)[present], axis=1)
    return center[np.take_along_axis(ranks, relative, axis=1)]


@dataclass(frozen=True, eq=False)
class CenteredLikelihood(PlainLikelihood):
    """Probabilities depend only on the order relative to the centre. The values are it and t."""

    default_method = "em"
    n_starts = 1  # `improve_centers` looks over the whole range of t instead

    @cached_property
    @abstractmethod
    def family(self) -> Family: ...

    @property
    def concave(self) -> bool:
        return self.family.t_is_separable(self.rows)

    @cached_property
    def cost_ns(self) -> float:
        return evaluation_cost_ns(self.family, self.rows)

    def _replicates(self, center: Array, ts: Array) -> list[tuple[Array, Array]]:
        """For each pattern: its rows, and their ``[row, t, replicate]`` log-probabilities."""
        ranks = invert(center)[None]

        def of_pattern(pattern: Pattern) -> tuple[Array, Array]:
            group, index, order = pattern
            relative = relative_orders(order, ranks)
            if np.isinf(ts[0]):
                agreeing = relative if ts[0] > 0 else len(group) - 1 - relative
                agrees = (groups.sort_within(agreeing, group) == np.arange(len(group))).all(axis=1)
                return index, np.where(agrees, 0.0, -np.inf)[:, None, None]
            seeds = row_seeds(order) if self.family.is_noisy(group) else None
            return index, self.family.log_replicates(relative, group, ts, seeds)

        return map_each(of_pattern, self.rows.patterns, lambda: self.cost_ns)

    def log_prob(self, values: Values) -> Estimate:
        (center, t), pieces = values, []
        for index, replicates in self._replicates(center, np.array([t])):
            log_p, errors = Estimate.of_replicates(replicates[:, 0])
            k = int(self.rows.size[index[0]])
            if np.isfinite(t) and (error := self.family.normalizer_error(k, t)):
                shared = np.tile(error * _UNIT_ERROR, (len(index), 1))
                errors = shared if errors is None else shared + errors
            pieces.append((index, Estimate(log_p, errors)))
        return Estimate.gather(len(self.rows), pieces)

    def row_scores(self, values: Values) -> tuple[Array, Array]:
        """A row's derivative in t is d's prior mean less its posterior mean."""
        center, t = values
        log_p = np.empty((len(self.rows), 2))
        if t == np.inf:
            return self.log_prob(values).log_p, np.zeros((len(log_p), 1))
        step = self.family.step(len(center), t)
        for index, replicates in self._replicates(center, np.array([t, t + step])):
            log_p[slice(None) if self.rows.is_complete else index] = log_mean(replicates)
        return log_p[:, 0].copy(), (log_p[:, 1:] - log_p[:, :1]) / step

    def em_step(self, values: Values) -> Pass[Values]:
        center, t = values
        log_p, scores = self.row_scores(values)

        def m_step(weights: Array) -> Values:
            if t == np.inf or not weights.any():
                return values
            weights = weights / weights.max()  # subnormal weights would lose digits in products
            sizes = judges_by_size(self.rows, weights)
            gradient = weighted_sum(weights, scores[:, 0])
            updated = self.family.em_update(sizes, len(center), t, gradient) if sizes else 0.0
            return center, min(max(updated, 0.0), LARGE)

        return Pass(log_p, m_step)

    def initial_values(self, weights: Array) -> Mapping[str, float]:
        return {self.parameters.table[1].name: 0.7 * self.family.scale(len(self.items))}

    @cached_property
    def _matrices(self) -> CenterMatrices:
        return CenterMatrices(self.family, self.rows)

    def center_problem(self, values: Values, weights: Array) -> FamilyProblem:
        return FamilyProblem(self, values, weights, self._matrices)

    def search_problem(self, values: Values, weights: Array, search: Search) -> FamilyProblem:
        center, t = values
        if self.parameters.size and t < 1e-6:  # all centres tie at 0, so look just above it
            t = 0.02 * self.family.scale(len(center))
        return self.center_problem((center, t), weights)

    def improve_centers(self, values: Values, weights: Array, search: Search) -> Move:
        move = super().improve_centers(values, weights, search)
        if search.effort == "quick" or not self.parameters.size or not self.rows.scattered.any():
            return move
        # An item known to be in mid-ranking is likeliest there at some t, which can make two peaks.
        if move.values is not values:
            return move._replace(proved=False, settled=False)
        problem = self.center_problem(values, weights)
        if problem.is_simulated:
            return move
        t, _ = problem.higher_peak(self.objective(values, weights))
        return move if t is None else Move((values[0], t), {})

    def is_best_at_its_center(self, values: Values, weights: Array) -> bool:
        if super().is_best_at_its_center(values, weights):
            return True
        problem = self.center_problem(values, weights)
        return problem.higher_peak(self.objective(values, weights)) == (None, True)

    def draw_over(self, values: Values, present: Array, rng: np.random.Generator) -> Array:
        (center, t), (n, k) = values, present.shape
        return place_by_center(self.family.draw(k, t, n, rng), present, center)

    def mode(self, values: Values) -> Array:
        center, t = values
        return center[::-1] if t < 0 else center

    def _by_rank(self, formula: Callable[[int, float], Array | None], t: float) -> Array | None:
        if len(self.items) <= 5:  # listing all orders is quicker
            return None
        return formula(len(self.items), float(np.clip(t, -700, 700)))

    def pair_marginals(self, values: Values) -> Marginal:
        table, ranks = self._by_rank(self.family.pair_marginals, values[1]), invert(values[0])
        return super().pair_marginals(values) if table is None else Marginal(table[ranks][:, ranks])

    def rank_marginals(self, values: Values) -> Marginal:
        table = self._by_rank(self.family.rank_marginals, values[1])
        return (
            super().rank_marginals(values) if table is None else Marginal(table[invert(values[0])])
        )
