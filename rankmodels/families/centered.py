"""The likelihood of a centre and a concentration t, with everything else from a `Family`."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankmodels import limits
from rankmodels._kernels.counts import weighted_sum
from rankmodels._kernels.permutations import invert, relative_orders, rename
from rankmodels._types import Array
from rankmodels.core.likelihood import Aim, Marginal, Move, Pass, Run
from rankmodels.core.parameters import Values
from rankmodels.data import groups
from rankmodels.families.ascent import Ascending, climb_alone
from rankmodels.families.center_problem import FamilyProblem, judges_by_size
from rankmodels.families.centered_rows import CenteredRows
from rankmodels.families.climbers import CenteredClimber
from rankmodels.limits import LARGE, REPLICATES
from rankmodels.orders.completions import Estimate
from rankmodels.orders.family import Family
from rankmodels.orders.open_sets import Steps
from rankmodels.search.centers import through_noise
from rankmodels.search.optimum import Search

# Replicates that give a known error as their standard error.
_UNIT_ERROR = np.resize([1.0, -1.0], REPLICATES) * (REPLICATES - 1) ** 0.5


def place_by_center(relative: Array, present: Array, center: Array) -> Array:
    """Orderings of the items ``present`` from their orders relative to the centre, which it uses up."""
    if present.shape[1] == len(center):
        orders = np.ascontiguousarray(relative, np.int16)
        rename(orders.ravel(), center)
        return orders
    ranks = np.sort(invert(center)[present], axis=1)
    return center[np.take_along_axis(ranks, relative, axis=1)]


@dataclass(frozen=True, eq=False)
class CenteredLikelihood(Ascending):
    """Probabilities depend only on the order relative to the centre. The values are it and t."""

    default_method = "em"
    n_starts = 1  # `improve_centers` looks over the whole range of t instead

    @cached_property
    @abstractmethod
    def family(self) -> Family: ...

    @property
    def concave(self) -> bool:
        return self.family.t_is_separable(self.rows)

    @property
    def concentration_scale(self) -> float:
        return self.family.scale(len(self.items))

    @cached_property
    def centered(self) -> CenteredRows:
        return CenteredRows(self.family, self.rows)

    @cached_property
    def cost_ns(self) -> float:
        return self.centered.cost_ns

    def steps(self, values: Values) -> Steps | None:
        return self.family.steps(len(self.items), float(min(values[1], limits.CERTAIN)))

    def _agrees(self, center: Array) -> Array:
        """Which rows allow the centre's own order."""
        agrees = np.empty(len(self.rows), bool)
        for group, index, order in self.rows.patterns:
            relative = groups.sort_within(relative_orders(order, invert(center)[None]), group)
            agrees[index] = (relative == np.arange(len(group))).all(axis=1)
        return agrees

    def log_prob(self, values: Values) -> Estimate:
        center, t = values
        if np.isinf(t):
            return Estimate(np.where(self._agrees(self.mode(values)), 0.0, -np.inf))
        pieces, centered = [], self.centered
        for batch, replicates in zip(centered.batches, centered.replicates(center, t), strict=True):
            log_p, errors = Estimate.of_replicates(replicates)
            if error := self.family.normalizer_error(batch.size, t):
                shared = np.tile(error * _UNIT_ERROR, (len(log_p), 1))
                errors = shared if errors is None else shared + errors
            pieces.append((batch.members, Estimate(log_p, errors)))
        return Estimate.gather(len(self.rows), pieces)

    def row_scores(self, values: Values) -> tuple[Array, Array]:
        """A row's derivative in t is d's prior mean less its posterior mean."""
        center, t = values
        if t == np.inf:
            return self.log_prob(values).log_p, np.zeros((len(self.rows), 1))
        step = self.family.step(len(center), t)
        log_p = self.centered.log_probs(center[None], np.array([t, t + step]))[:, 0]
        return log_p[0].copy(), ((log_p[1] - log_p[0]) / step)[:, None]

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

    def start(self, weights: Array) -> Values:
        """Where passes are dear, a rough likelihood finds t about a guess at the centre."""
        center, t = super().start(weights)
        if self.parameters.n_centers and self.family.by_swaps:
            center = self.family.guess_center(self.rows, weights)
        if self.cost_ns <= limits.DEAR_PASS_NS or self.family.rough() is None or np.isinf(t):
            return center, t
        if self.parameters.n_centers:
            center = self.centered.guess_center(center, t, weights, np.ones(1), None)
        values = center, self._rough_t((center, t), weights, limits.ROUGH_PARTICLES)
        if self.centered.is_noisy and self.rows.size.min() > limits.PROBED_ITEMS:
            # A likelihood that is far too noisy is refused now, and not after minutes.
            few = self.on(self.rows.take(np.arange(min(len(self.rows), limits.PROBED_ROWS))))
            few.log_prob(values).require_precision(np.ones(len(few.rows)), self.model.name, 1.3)
        return values

    def _rough_t(self, values: Values, weights: Array, n_particles: int) -> float:
        if not self.parameters.size or not (cheaper := self.centered.roughly(weights, n_particles)):
            return values[1]
        rough, weights = cheaper
        climber = CenteredClimber(self.parameters, values, rough)
        climber.center_is_free = False
        return climb_alone(climber, weights, Aim(1.0, 0.0)).values[1]

    def seed(self, weights: Array) -> Values:
        return super().start(weights)

    def climber(self, values: Values) -> CenteredClimber:
        return CenteredClimber(self.parameters, values, self.centered)

    def ascend(self, values: Values, weights: Array, aim: Aim) -> Run:
        climber = self.climber(values)
        centered = self.centered
        if climber.center_is_free and (centered.is_noisy or centered.draws_gains):
            climber.center = through_noise(self.search_problem(values, weights, Search()))
            climber.center_is_free = not centered.is_noisy
            if centered.is_surveyed:
                climber.t[0] = self._rough_t(climber.values, weights, limits.SURVEY_PARTICLES)
        return climb_alone(climber, weights, aim)

    def prefers_ascent(self, search: Search) -> bool:
        """It proves nothing, so it serves where a proof is out of reach or is not wanted."""
        centered, m = self.centered, len(self.items)
        if search.effort == "frequent" or not np.isfinite(self.parameters.fixed[1] or 0.0):
            return False
        is_dear = self.cost_ns > limits.DEAR_PASS_NS
        if not self.parameters.n_centers or centered.is_noisy:
            return is_dear
        if m <= limits.TABLE_ITEMS or self.family.t_is_separable(self.rows):
            return False
        is_long = search.effort == "refit" or m * m * self.cost_ns > limits.DEAR_SWEEP_NS
        return is_dear or (is_long and centered.is_surveyed)

    def center_problem(self, values: Values, weights: Array) -> FamilyProblem:
        return FamilyProblem(self, values, weights, self.centered)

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
