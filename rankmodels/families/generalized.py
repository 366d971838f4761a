"""The likelihood of a generalized Mallows model, whose values are a centre and a θ for each place."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankmodels import limits
from rankmodels._kernels.counts import weighted_sum
from rankmodels._kernels.open_sets import INVERSIONS, PLACES
from rankmodels._kernels.permutations import invert
from rankmodels._threads import checkpoint
from rankmodels._types import Array
from rankmodels.core import optimize
from rankmodels.core.center_problem import ModelProblem
from rankmodels.core.domains import Center, Concentrations, Domain
from rankmodels.core.likelihood import Move, Pass
from rankmodels.core.parameters import Values
from rankmodels.data.rows import equal_rows
from rankmodels.families import stages
from rankmodels.families.ascent import Ascending
from rankmodels.families.centered import place_by_center
from rankmodels.families.staged_climber import StagedClimber
from rankmodels.families.staged_rows import ENDLESS, StagedRows
from rankmodels.orders.completions import Estimate
from rankmodels.orders.open_sets import Steps
from rankmodels.search import local
from rankmodels.search.optimum import Optimum, Search, highest
from rankmodels.search.ordering import best_by_stages, best_matching, subset_members
from rankmodels.search.problem import AdditiveScore


@dataclass(frozen=True, eq=False)
class GeneralizedLikelihood(Ascending):
    default_method = "em"

    @cached_property
    def stages(self) -> stages.Stages:
        return stages.BY_NAME[self.model.distance]

    @property
    def domains(self) -> Mapping[str, Domain]:
        return {"center": Center(), "theta": Concentrations(n_idle=1 - self.stages.last_is_free)}

    @property
    def concave(self) -> bool:
        """Complete rows make an exponential family."""
        return self.rows.is_complete

    @cached_property
    def n_starts(self) -> int:
        return super().n_starts if self.rows.scattered.any() else 1

    def initial_values(self, weights: Array) -> Mapping[str, Array]:
        m = len(self.items)
        theta = np.full(self.domains["theta"].size(m), 0.7 * min(1, 8 / m))
        if self.model.distance == "kendall":
            return {"theta": theta}
        # A θ that is fitted to the wrong item falls to 0, and then no move of the centre gains.
        return {"center": best_matching(self.rows.rank_counts(weights)), "theta": theta}

    @property
    def concentration_scale(self) -> float:
        return self.stages.distance.scale(len(self.items))

    def steps(self, values: Values) -> Steps | None:
        if self.model.distance == "cayley":
            return None
        theta, column = (
            np.minimum(self.staged.by_place(values[1]), limits.CERTAIN),
            np.arange(len(self.items)),
        )
        is_kendall = self.model.distance == "kendall"
        table = -theta[:, None] * (column if is_kendall else column != column[:, None])
        log_normalizer = float(np.squeeze(self.stages.normalizer(theta)[0]))
        return Steps(table[None], INVERSIONS if is_kendall else PLACES, log_normalizer)

    @cached_property
    def staged(self) -> StagedRows:
        return StagedRows(self.stages, self.rows)

    def _with_scores(self, values: Values) -> tuple[Estimate, Array]:
        return self.staged.about(invert(values[0])[None], self.staged.by_place(values[1]))

    def climber(self, values: Values) -> StagedClimber:
        return StagedClimber(self.parameters, values, self.staged)

    def log_prob(self, values: Values) -> Estimate:
        return self._with_scores(values)[0]

    def row_scores(self, values: Values) -> tuple[Array, Array]:
        estimate, scores = self._with_scores(values)
        return estimate.log_p, scores[:, : self.parameters.size]

    @cached_property
    def cost_ns(self) -> float:
        return self.staged.cost_ns

    def em_step(self, values: Values) -> Pass[Values]:
        center, theta = values
        estimate, scores = self._with_scores(values)
        n = len(values[1])

        def m_step(weights: Array) -> Values:
            if not weights.sum() > 0 or len(center) == 1:
                return values
            shares = weights / weights.sum()
            normalizer = self._mean_normalizer(center, shares)
            means = normalizer(self.staged.by_place(theta))[1] - np.einsum(
                "r,rk->k", shares, scores
            )
            if self.staged.has_all_items:
                fitted = self.stages.fit(means)
                if self.stages.are_independent or self.stages.is_best(fitted, means):
                    return center, fitted[:n]

            def complete_data(free: Array) -> tuple[float, Array]:
                log_normalizer, fitted = normalizer(self.staged.by_place(free))
                return float(-self.staged.by_place(free) @ means - log_normalizer), (
                    fitted - means
                )[:n]

            best, _, _ = optimize.maximize(complete_data, theta, self.parameters.range(theta), 50)
            return center, best

        return Pass(estimate.log_p, m_step)

    def _mean_normalizer(
        self, center: Array, shares: Array
    ) -> Callable[[Array], tuple[float, Array]]:
        """log Z and the terms' means as functions of θ, averaged over the sets of items seen."""
        m, order, size = len(center), self.rows.order, self.rows.size
        ranks = np.append(invert(center), m)
        sets = [(np.arange(m)[None], shares[size == m].sum(keepdims=True))]
        for k in np.unique(size[size < m]):
            sets.append((np.sort(ranks[order[size == k]], axis=1)[:, :k], shares[size == k]))

        def normalizer(theta: Array) -> tuple[float, Array]:
            total, means = 0.0, np.zeros(m)
            for held, own in sets:
                logs, each = self.stages.normalizer(theta[held])
                total += weighted_sum(own, logs)
                means += np.bincount(held.ravel(), (each * own[:, None]).ravel(), m)
            return total, means

        return normalizer

    def center_problem(self, values: Values, weights: Array) -> ModelProblem:
        return _HeldProblem(self, values, weights)

    def search_problem(self, values: Values, weights: Array, search: Search) -> ModelProblem:
        can_profile = self.rows.is_complete and search.effort != "frequent" and weights.sum() > 0
        return (_ProfileProblem if can_profile else _HeldProblem)(self, values, weights)

    def draw_over(self, values: Values, present: Array, rng: np.random.Generator) -> Array:
        center, theta = values[0], np.minimum(self.staged.by_place(values[1]), 700)
        if present.shape[1] == len(center):
            return place_by_center(self.stages.draw(theta, len(present), rng), present, center)
        relative = np.empty(present.shape, np.int16)
        for index in equal_rows(present, len(center)):
            held = np.sort(invert(center)[present[index[0]]])
            relative[index] = self.stages.draw(theta[held], len(index), rng)
        return place_by_center(relative, present, center)

    def mode(self, values: Values) -> Array:
        return values[0]


class _HeldProblem(ModelProblem):
    """Centres at the current θ."""

    likelihood: GeneralizedLikelihood

    def __init__(self, likelihood: GeneralizedLikelihood, values: Values, weights: Array) -> None:
        super().__init__(likelihood, values, weights)
        self.theta, self.distance = likelihood.staged.by_place(values[1]), likelihood.model.distance
        self.by_swaps = self.is_rugged = self.distance != "kendall"
        self.can_anneal = self.distance == "cayley" and self.rows.is_complete

    def additive(self) -> AdditiveScore | None:
        theta = np.minimum(self.theta, limits.LARGE)
        if not self.rows.is_complete or self.distance == "cayley":
            return None
        if self.distance == "kendall":
            return AdditiveScore(pairs=-self.rows.pair_counts(self.weights).T, stages=theta)
        return AdditiveScore(cells=self.rows.rank_counts(self.weights) * theta)

    def score(self, centers: Array) -> Array:
        if len(centers) > 5000:
            return super().score(centers)
        staged, ranks, scores = self.likelihood.staged, invert(centers), []
        step = max(1, limits.CACHED_CELLS // self.rows.n_cells)
        for start in range(0, len(centers), step):
            checkpoint()
            log_p = staged.about(ranks[start : start + step], self.theta)[0].log_p
            scores.append(np.maximum(log_p, -ENDLESS).reshape(-1, len(self.weights)) @ self.weights)
        return np.concatenate(scores)


class _ProfileProblem(_HeldProblem):
    """For complete rows: each centre at its own best θ, which follows from its terms' means."""

    def __init__(self, likelihood: GeneralizedLikelihood, values: Values, weights: Array) -> None:
        super().__init__(likelihood, values, weights)
        self.stages, self.is_free = likelihood.stages, bool(likelihood.parameters.size)
        self.mean_terms, self.cost_ns = self.stages.mean_terms(self.rows, weights)

    def score(self, centers: Array) -> Array:
        means = self.mean_terms(centers)
        theta = self.stages.fit(means) if self.is_free else self.theta
        return -self.weights.sum() * (
            (theta * means).sum(axis=1) + self.stages.normalizer(theta)[0]
        )

    def solve(self, quick: bool) -> Optimum | None:
        """A Kendall stage's likelihood, at its best θ, depends only on its item and the set after it."""
        m = len(self.center)
        if quick or self.distance != "kendall" or m > limits.PROVED_STAGES_ITEMS:
            return None
        members = subset_members(m)
        subset, item = np.nonzero(members)
        means = (members @ self.rows.pair_counts(self.weights))[subset, item] / self.weights.sum()
        size = members.sum(axis=1)[subset]
        theta = stages.fit_geometric(size, means) if self.is_free else self.theta[m - size]
        cost = np.zeros(members.shape)
        cost[subset, item] = theta * means + stages.geometric_laws(size, theta)[0]
        return best_by_stages(cost, 1e-12)

    def can_list(self) -> bool:
        m = len(self.center)
        return (
            m <= limits.TABLE_ITEMS and math.factorial(m) * self.cost_ns < limits.STAGES_LISTING_NS
        )

    def best_of(self, centers: Array) -> Optimum:
        return Optimum(
            centers[highest(self.score(centers))], self.stages.are_independent or not self.is_free
        )

    def starts(self) -> Array:
        """With a θ for each place, Hamming's gain is nearly a sum of the places' divergences."""
        if self.distance != "hamming" or not self.is_free or len(self.center) == 1:
            return super().starts()
        chance = 1 / len(self.center)
        shares = np.clip(self.rows.rank_counts(self.weights / self.weights.sum()), chance, 1 - 1e-9)
        gains = shares * np.log(shares / chance) + (1 - shares) * np.log(
            (1 - shares) / (1 - chance)
        )
        return np.vstack([super().starts(), best_matching(gains)])

    def landscape(self, quick: bool) -> local.Landscape:
        growth, budget = max(1, len(self.center) / 10), limits.STAGES_SWEEP_NS
        sweep_ns, restart_ns = min(budget * growth**3, limits.SWEEP_NS), budget * growth
        return replace(
            super().landscape(quick), overhead_ns=5e5, sweep_ns=sweep_ns, restart_ns=restart_ns
        )

    def polish(self, optimum: Optimum, landscape: local.Landscape) -> Optimum:
        return optimum

    def move_to(self, optimum: Optimum) -> Move:
        likelihood = self.likelihood
        center, theta = self.at(optimum.centers[0])
        if self.is_free:
            theta = self.stages.fit(self.mean_terms(center[None]))[0, : len(theta)]
        values: Values = center, theta
        if self.is_free and not self.stages.are_independent:
            values = likelihood.em_step(values).given(self.weights)
            before = likelihood.objective(self.values, self.weights)
            if likelihood.objective(values, self.weights) < before:
                return Move(self.values, {})
        return Move(values, {(): optimum}, optimum.proved, settled=True)
