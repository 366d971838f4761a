"""The law of the centre in proportion to its likelihood, where that can be summed exactly."""

from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from rankmodels._kernels import subset_sums
from rankmodels._kernels.permutations import all_orders
from rankmodels._kernels.streams import draw_seeds
from rankmodels._types import Array
from rankmodels.data.rows import Rows
from rankmodels.search.ordering import half_sums
from rankmodels.search.problem import AdditiveScore


class Tables(NamedTuple):
    """The chances of ``[item, place]``, and of ``[ahead, behind]``."""

    ranks: Array
    pairs: Array

    @classmethod
    def of(cls, centers: Array, chances: Array | None = None) -> Tables:
        rows = Rows.complete(centers)
        weights = np.ones(len(centers)) if chances is None else chances
        return cls(
            rows.rank_counts(weights) / weights.sum(), rows.pair_counts(weights) / weights.sum()
        )


class CenterLaw(Protocol):
    """``log_sum`` is ``log Σ L(μ)``, and ``log_top`` its largest term."""

    @property
    def log_top(self) -> float: ...
    @property
    def log_sum(self) -> float: ...
    def tables(self) -> Tables: ...
    def draw(self, n: int, rng: np.random.Generator) -> Array: ...


class ListedLaw:
    """From the log-likelihood of each of `all_orders`."""

    def __init__(self, m: int, scores: Array) -> None:
        self.centers, self.log_top = all_orders(m), max(float(scores.max()), -1e300)
        weights = np.exp(np.maximum(scores - self.log_top, -700))
        self.log_sum, self.chances = self.log_top + np.log(weights.sum()), weights / weights.sum()

    def tables(self) -> Tables:
        likely = np.flatnonzero(self.chances > 1e-16)
        return Tables.of(self.centers[likely], self.chances[likely])

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        return self.centers[rng.choice(len(self.chances), n, p=self.chances)]


class Recursion:
    """An additive score, ready to be summed at any multiple of itself."""

    def __init__(self, score: AdditiveScore, m: int) -> None:
        pairs, cells = (table.T for table in score.tables(m))
        stages = np.ones(m) if score.stages is None else score.stages
        self.arrays: Any = *half_sums(pairs), stages, np.ascontiguousarray(cells)
        self.best = subset_sums.best_scores(self.arrays)
        self.mass = np.empty(len(self.best))

    def spread(self, factor: float, losses: Array | None = None) -> float:
        """``log Σ exp(factor (score - best))``."""
        losses = np.empty(0) if losses is None else losses
        subset_sums.spread_mass(self.arrays, self.best, factor, self.mass, losses)
        return float(np.log(self.mass[0]))


class AdditiveLaw:
    """For the log-likelihood ``factor * score + constant``."""

    def __init__(self, recursion: Recursion, factor: float, constant: float) -> None:
        self.recursion, self.factor = recursion, factor
        self.log_top = factor * float(recursion.best[-1]) + constant

    def _summed(self) -> tuple[float, Tables]:
        own = self.recursion
        log_sum = self.log_top + own.spread(self.factor)
        return log_sum, Tables(
            *subset_sums.gather_marginals(own.arrays, own.best, self.factor, own.mass)
        )

    _kept = cached_property(_summed)

    @property
    def log_sum(self) -> float:
        return self._kept[0]

    def tables(self) -> Tables:
        return self._kept[1]

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        self._summed()  # the recursion's memory is shared, and has served another law since
        own = self.recursion
        return subset_sums.draw_orderings(
            own.arrays, own.best, self.factor, own.mass, draw_seeds(rng, n)
        )
