"""Distances that add a cost for each item's displacement."""

from abc import abstractmethod
from functools import lru_cache
from typing import ClassVar

import numpy as np

from rankmodels._kernels.matching import displacement, log_displacement_sums
from rankmodels._kernels.open_sets import PLACES
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.data.rows import Rows
from rankmodels.distances.base import Distance
from rankmodels.orders.open_sets import Steps
from rankmodels.search.optimum import Optimum
from rankmodels.search.ordering import best_assignment, good_assignment
from rankmodels.search.problem import AdditiveScore


@lru_cache(4)
def _displacements(m: int, power: int) -> Array:
    gap = np.abs(np.subtract.outer(*[np.arange(m, dtype=float)] * 2))
    return np.sign(gap) * gap**power


class AdditiveDistance(Distance):
    """``Σ |rank - position| ** power``: groups are summed one by one, medians are assignments."""

    power: ClassVar[int]
    max_items = 2000

    def measure(self, relative: Array) -> Array:
        return displacement(relative, self.power)

    def refine(self, group: Group) -> Group:
        return group

    def log_block_sums(self, relative: Array, patterns: Array, thetas: Array) -> Array:
        return log_displacement_sums(relative, patterns, self.power, thetas)

    def pooled_cost_ns(self, rows: Rows) -> Array:
        if rows.is_complete:
            return super().pooled_cost_ns(rows)
        return 6.0 * rows.size + self.tie_cost_ns(rows.tie_sizes).sum(axis=1)

    @abstractmethod
    def tie_cost_ns(self, sizes: Array) -> Array:
        """Roughly, the time to sum over a group of each size; infinite if that is not done."""

    def formula_cost_ns(self, group: Group) -> float:
        return 2.0 * len(group) + self.tie_cost_ns(np.array([*map(len, groups.ties(group))])).sum()

    def guess_center(self, rows: Rows, weights: Array) -> Array:
        return good_assignment(self._costs(rows, weights))

    def guesses_exactly(self, rows: Rows) -> bool:
        return rows.is_complete

    def _costs(self, rows: Rows, weights: Array) -> Array:
        """``[item, place]``: the total distance that the item adds at that place of the centre."""
        return rows.rank_counts(weights) @ _displacements(rows.n_items, self.power)

    def steps(self, k: int, theta: float) -> Steps | None:
        if self.normalizer_error(k, self.scale(k)):
            return None
        table, log_normalizer = (
            _displacements(k, self.power),
            self.log_normalizer(k, np.array([theta])),
        )
        return Steps(-theta * table[None], PLACES, log_normalizer[0])

    def medians(self, rows: Rows, weights: Array, quick: bool) -> Optimum | None:
        return best_assignment(self._costs(rows, weights)) if rows.is_complete else None

    def additive_score(self, rows: Rows, weights: Array, theta: float) -> AdditiveScore | None:
        return (
            AdditiveScore(cells=-theta * self._costs(rows, weights)) if rows.is_complete else None
        )
