"""The uniform distribution."""

from typing import Any

import numpy as np

from rankmodels._types import Array
from rankmodels.data.rows import Rows
from rankmodels.distribution.base import RankDistribution
from rankmodels.distribution.completions import Estimate
from rankmodels.distribution.marginals import Law


class Uniform(RankDistribution):
    """Every ordering has probability 1/m!: the null model, and a mixture's noise class.

    Pass ``items`` to sample from it. See Marden (1995), *Analyzing and Modeling Rank Data*.

    Examples
    --------
    >>> Uniform().pmf(rm.Rankings.from_ranks([[1, 2, 3, 4], [1, 1, 3, 4]])).round(4).tolist()
    [0.0417, 0.0833]
    """

    default_method = "em"

    def estimate(self, rows: Rows) -> Estimate:
        return Estimate(rows.log_uniform)

    def cost_ns(self, rows: Rows) -> float:
        return len(rows)

    def m_step(self, payload: Any, weights: Array) -> "Uniform":
        return self

    def draw_over(self, present: Array, rng: np.random.Generator) -> Array:
        return rng.permuted(present, axis=1)

    def modal_order(self) -> Array:
        return np.arange(self.n_items)

    def pair_law(self) -> Law:
        return Law((1 - np.eye(self.n_items)) / 2)

    def rank_law(self) -> Law:
        return Law(np.full((self.n_items, self.n_items), 1 / self.n_items))
