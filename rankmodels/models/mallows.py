"""Mallows models."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, permutations
from typing import ClassVar

import numpy as np

from rankmodels import distances
from rankmodels._types import Array
from rankmodels.data.groups import Group
from rankmodels.data.rows import Rows
from rankmodels.distances import _cayley
from rankmodels.distances.base import Distance
from rankmodels.distribution.centered import CenteredModel
from rankmodels.distribution.domains import LARGE, Center, Concentration, Domain
from rankmodels.distribution.family import Family
from rankmodels.distribution.guides import REPLICATES
from rankmodels.search.optimum import Optimum
from rankmodels.search.problem import CenterProblem

_LAW_BUDGET_NS = 5e9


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

    def t_is_separable(self, rows: Rows) -> bool:
        return rows.is_complete or (self.name == "kendall" and not rows.scattered.any())

    def rank_law(self, k: int, t: float) -> Array | None:
        law = self.distance.rank_law(k, t)
        if law is None and self._can_pin(k, 1):
            return np.array([self._pinned(k, t, (position,))[1] for position in range(k)]).T
        return law

    def pair_law(self, k: int, t: float) -> Array | None:
        law = self.distance.pair_law(k, t)
        if law is None and self._can_pin(k, 2):
            law = np.zeros((k, k))
            for positions in combinations(range(k), 2):
                ranks, chances = self._pinned(k, t, positions)
                law[ranks[:, 0], ranks[:, 1]] += chances
        return law

    def _can_pin(self, k: int, n_pinned: int) -> bool:
        group = (*range(n_pinned + 1), *[0] * (k - n_pinned - 1))  # the others are scattered
        cost = k ** (2 * n_pinned) / n_pinned * self.formula_cost_ns(group)
        return self.refine(group) == group and cost < _LAW_BUDGET_NS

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


class Mallows(CenteredModel):
    """The Mallows model: ``P(x) = exp(-θ d(x, center)) / Z(θ)``.

    Parameters
    ----------
    center : list, optional
        The items, best first.
    theta : float, optional
        0 is uniform, and infinity always gives the centre.
    distance : {"kendall", "cayley", "hamming", "footrule", "spearman", "ulam"}
        See ``rankmodels.distances``. Past 22 items for Spearman and 60 for Ulam, Z is
        approximate and `sample` runs a Markov chain.

    References
    ----------
    Mallows (1957), "Non-null ranking models. I", Biometrika 44. Diaconis (1988), *Group
    Representations in Probability and Statistics*.

    Examples
    --------
    >>> rm.fit(Mallows(distance="cayley"), rm.datasets.load("rugby")).distribution
    Mallows(center=['Wales', 'Scotland', 'England', 'Ireland'], theta=0.6698, distance='cayley')
    """

    parameters: ClassVar[dict[str, Domain]] = {"center": Center(), "theta": Concentration()}
    concentration = "theta"

    def __init__(
        self,
        center: Iterable[Hashable] | None = None,
        theta: float | None = None,
        distance: str = "kendall",
        *,
        items: Iterable[Hashable] | None = None,
    ) -> None:
        if distance not in distances.BY_NAME:
            raise ValueError(f"distance must be one of {list(distances.BY_NAME)}, not {distance!r}")
        self.set_options(distance=distance)
        super().__init__(center, theta, items=items)

    @cached_property
    def family(self) -> Exponential:  # type: ignore[override]
        return (Cycles if self.distance == "cayley" else Exponential)(self.distance)

    @property
    def max_items(self) -> int:  # type: ignore[override]
        return self.family.distance.max_items

    @property
    def name(self) -> str:
        return f"Mallows ({self.distance})"

    def center_problem(self, rows: Rows, weights: Array) -> CenterProblem:
        problem, distance = super().center_problem(rows, weights), self.family.distance
        theta = min(self.values["theta"], LARGE)
        return replace(
            problem,
            additive=distance.additive_score(rows, weights, theta),
            listing=distance.listing(rows, weights, problem.center, theta),
        )
