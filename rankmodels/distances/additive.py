"""Distances that add a cost for each item's displacement."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from rankmodels._kernels.matching import displacement
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.data.rows import Rows, distinct_rows
from rankmodels.distances.base import Distance
from rankmodels.search.optimum import Optimum
from rankmodels.search.ordering import best_assignment
from rankmodels.search.problem import AdditiveScore


class AdditiveDistance(Distance):
    """``Σ |rank - position| ** power``: groups are summed one by one, medians are assignments."""

    power: ClassVar[int]
    max_items = 2000

    @abstractmethod
    def log_matchings(self, ranks: Array, positions: Array, k: int, thetas: Array) -> Array:
        """``[row, θ]``: the log weight of all matchings of sorted ranks with the positions."""

    def measure(self, relative: Array) -> Array:
        return displacement(relative, self.power)

    def log_normalizer(self, k: int, thetas: Array) -> Array:
        return self.log_matchings(np.arange(k)[None], np.arange(k), k, thetas)[0]

    def refine(self, group: Group) -> Group:
        return group

    def log_sum(self, relative: Array, group: Group, thetas: Array) -> Array:
        k, within = len(group), np.zeros(1)
        alone = relative.copy() if groups.ties(group) else relative
        for positions in groups.ties(group):
            alone[:, positions] = positions
            ranks = np.sort(relative[:, positions], axis=1).astype(np.int64)
            first, inverse = distinct_rows(ranks, k)
            within = within + self.log_matchings(ranks[first], positions, k, thetas)[inverse]
        return np.multiply.outer(self.measure(alone), -thetas) + within

    def _costs(self, rows: Rows, weights: Array) -> Array:
        """``[item, place]``: the total distance that the item adds at that place of the centre."""
        gap = np.abs(np.subtract.outer(*[np.arange(rows.n_items, dtype=float)] * 2))
        return rows.rank_counts(weights) @ (np.sign(gap) * gap**self.power)

    def medians(self, rows: Rows, weights: Array, quick: bool) -> Optimum | None:
        return best_assignment(self._costs(rows, weights)) if rows.is_complete else None

    def additive_score(self, rows: Rows, weights: Array, theta: float) -> AdditiveScore | None:
        return (
            AdditiveScore(cells=-theta * self._costs(rows, weights)) if rows.is_complete else None
        )
