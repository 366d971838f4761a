"""The numerical side of the Mallows models."""

from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

from rankmodels import distances, limits
from rankmodels._types import Array
from rankmodels.data.groups import Group
from rankmodels.data.rows import Rows
from rankmodels.distances import _cayley
from rankmodels.distances.base import Distance
from rankmodels.families.family import Family
from rankmodels.limits import REPLICATES
from rankmodels.search.optimum import Optimum
from rankmodels.search.problem import AdditiveScore


@dataclass(frozen=True)
class Exponential(Family):
    """``P(x) = exp(-θ d(x)) / Z(θ)``."""

    name: str

    @property
    def distance(self) -> Distance:
        return distances.BY_NAME[self.name]

    def swaps_help(self) -> bool:
        return self.distance.counts_positions

    def is_rugged(self) -> bool:
        return self.swaps_help() or self.name == "ulam"

    def log_formula(self, relative: Array, group: Group, ts: Array) -> Array:
        return self.distance.log_sum(relative, group, ts) - self.log_normalizer(len(group), ts)

    def log_normalizer(self, k: int, ts: Array) -> Array:
        return self.distance.log_normalizer(k, ts)

    def normalizer_error(self, k: int, t: float) -> float:
        return self.distance.normalizer_error(k, t)

    def formula_cost_ns(self, group: Group) -> float:
        return self.distance.cost_ns(group)

    def refine(self, group: Group) -> Group:
        return self.distance.summable(group)

    def scale(self, k: int) -> float:
        return self.distance.scale(k)

    def draw_exactly(self, k: int, t: float, n: int, rng: np.random.Generator) -> Array | None:
        return self.distance.draw(k, t, n, rng)

    def medians(self, rows: Rows, weights: Array, quick: bool) -> Optimum | None:
        return self.distance.medians(rows, weights, quick)

    def additive_score(self, rows: Rows, weights: Array, t: float) -> AdditiveScore | None:
        return self.distance.additive_score(rows, weights, t)

    def listed_gains(
        self, rows: Rows, weights: Array, center: Array, t: float
    ) -> list[Array] | None:
        return self.distance.listed_gains(rows, weights, center, t)

    def t_is_separable(self, rows: Rows) -> bool:
        return rows.is_complete or (self.name == "kendall" and not rows.scattered.any())

    def rank_marginals(self, k: int, t: float) -> Array | None:
        law = self.distance.rank_marginals(k, t)
        if law is None and self._can_pin(k, 1):
            return np.array([self._pinned(k, t, (position,))[1] for position in range(k)]).T
        return law

    def pair_marginals(self, k: int, t: float) -> Array | None:
        law = self.distance.pair_marginals(k, t)
        if law is None and self._can_pin(k, 2):
            law = np.zeros((k, k))
            for positions in combinations(range(k), 2):
                ranks, chances = self._pinned(k, t, positions)
                law[ranks[:, 0], ranks[:, 1]] += chances
        return law

    def _can_pin(self, k: int, n_pinned: int) -> bool:
        group = (*range(n_pinned + 1), *[0] * (k - n_pinned - 1))  # the others are scattered
        cost = k ** (2 * n_pinned) / n_pinned * self.formula_cost_ns(group)
        return self.refine(group) == group and cost < limits.MARGINAL_NS

    def _pinned(self, k: int, t: float, positions: tuple[int, ...]) -> tuple[Array, Array]:
        """The chance of each choice of ranks at these positions: a row with the rest unknown."""
        ranks = np.array(list(permutations(range(k), len(positions))))
        free = np.delete(np.arange(k), positions)
        group, relative = np.arange(k), np.empty((len(ranks), k), np.int16)
        group[free], relative[:, positions] = free[0], ranks
        is_other = (np.arange(k) != ranks[:, :, None]).all(axis=1)
        relative[:, free] = np.nonzero(is_other)[1].reshape(len(ranks), -1)
        return ranks, np.exp(self.log_formula(relative, tuple(group.tolist()), np.array([t]))[:, 0])


class Cycles(Exponential):
    """Cayley's family, which has its own way to simulate several ties."""

    def cost_ns(self, group: Group) -> float:
        simulated = self.is_simulated(group)
        return _cayley.joining_cost_ns(group) if simulated else super().cost_ns(group)

    def log_each(self, relative: Array, group: Group, ts: Array, seeds: Array | None) -> Array:
        if not self.is_simulated(group):
            return super().log_each(relative, group, ts, seeds)
        sums = [_cayley.simulate_ties(relative, group, t, REPLICATES)[:, :REPLICATES] for t in ts]
        return np.stack(sums, axis=1) - self.log_normalizer(len(group), ts)[:, None]
