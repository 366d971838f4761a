"""Distances as sums of one term per position of the centre, each with a θ of its own.

Arrays have the positions on their last axis. ``fit`` finds the θ that give the terms these means.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache, lru_cache
from typing import ClassVar

import numpy as np

from rankmodels import limits
from rankmodels._kernels import stage_laws
from rankmodels._kernels.cayley import open_paths, transpositions_by_rank
from rankmodels._kernels.kendall import column_sums, inversion_ranges, inversions_by_rank
from rankmodels._kernels.kendall_scattered import sum_scattered
from rankmodels._kernels.permutations import invert, relative_orders
from rankmodels._threads import map_rows
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.data.rows import Rows
from rankmodels.distances import _cayley, _hamming, _kendall, cayley, hamming, kendall
from rankmodels.distances.base import Distance
from rankmodels.limits import LARGE


class Stages(ABC):
    """``places`` are the centre's places of a row's ranks: one list for each row, or one for all."""

    distance: ClassVar[Distance]
    last_is_free: ClassVar[bool] = False
    # Whether the terms are, so that `fit` is exact.
    are_independent: ClassVar[bool] = True
    draw: Callable[[Array, int, np.random.Generator], Array]

    @abstractmethod
    def terms(self, relative: Array) -> Array: ...

    @abstractmethod
    def normalizer(self, theta: Array) -> tuple[Array, Array]:
        """log Z, and the mean of each term."""

    @abstractmethod
    def fit(self, means: Array) -> Array: ...

    def normalizer_at(self, places: Array, theta: Array) -> tuple[Array, Array]:
        return self.normalizer(theta[places])

    def decays(self, theta: Array) -> Array:
        """Each term's third cumulant over its variance. By default the terms are 0 or 1."""
        return 1 - 2 * self.normalizer(theta)[1]

    def is_best(self, theta: Array, means: Array) -> bool:
        """Whether no θ of at least 0 comes nearer to these means."""
        excess = self.normalizer(theta)[1] - means
        return bool(np.abs(np.where(theta > 0, excess, np.maximum(excess, 0))).max() < 1e-9)

    @abstractmethod
    def refine(self, group: Group) -> Group:
        """The coarsest refinement of a pattern that `log_sum` takes."""

    @abstractmethod
    def can_pool(self, rows: Rows) -> Array:
        """Which rows `sum_over_ties` takes."""

    @abstractmethod
    def sum_over_ties(
        self, relative: Array, patterns: Array, places: Array, theta: Array
    ) -> tuple[Array, Array]:
        """`log_sum` for rows that take these patterns in turn."""

    def tie_ns(self, n_tied: Array) -> Array:
        """Roughly, the time of `sum_over_ties` for each item of rows with so many in ties."""
        return np.full(np.shape(n_tied), 15.0)

    def cost_ns(self, group: Group) -> float:
        """Roughly, the time of `log_sum` per row."""
        n_tied = np.array(sum(map(len, groups.ties(group))))
        return len(group) * (float(self.tie_ns(n_tied)) if n_tied else 7.0)

    def log_sum(
        self, relative: Array, group: Group, places: Array, theta: Array
    ) -> tuple[Array, Array]:
        """``log Σ exp(-θ · terms)`` over a refined pattern's orders, and the terms' means there."""
        if groups.ties(group):
            return self.sum_over_ties(relative, groups.as_array(group)[None], places, theta)
        return stage_laws.fixed_sums(self.terms(relative), places, theta)

    def mean_terms(self, rows: Rows, weights: Array) -> tuple[Callable[[Array], Array], float]:
        """A function from centres to the mean terms of complete rows, and its cost per centre."""
        shares, cost = weights / weights.sum(), 5e3 + 4.0 * rows.order.size

        def means(centers: Array) -> Array:
            def work(part: slice) -> Array:
                each = (relative_orders(rows.order, ranks[None]) for ranks in invert(centers[part]))
                return np.array([column_sums(self.terms(relative), shares) for relative in each])

            return map_rows(work, len(centers), cost)

        return means, cost


def _flat(n: Array, values: Array) -> tuple[tuple[int, ...], list[Array]]:
    """The shape that the arrays broadcast to, and each as a flat array of doubles."""
    both = np.empty((2, *np.broadcast(n, values).shape))
    both[0], both[1] = n, values
    return both.shape[1:], [*both.reshape(2, -1)]


def geometric_laws(n: Array, theta: Array) -> tuple[Array, Array]:
    """The log of the sum of ``exp(-θv)`` for v = 0..n-1, and the mean of v."""
    shape, flat = _flat(n, theta)
    log_sums, means = stage_laws.geometric_laws(*flat)
    return log_sums.reshape(shape), means.reshape(shape)


def fit_geometric(n: Array, means: Array) -> Array:
    shape, (n, means) = _flat(n, means)
    return stage_laws.fit_geometric(n, means, LARGE).reshape(shape)


@cache
def _later(k: int) -> Array:
    return np.arange(k - 1.0, -1, -1)


class IndependentStages(Stages):
    """Within ties, each term is its least value plus a part that is free of the other terms."""

    @abstractmethod
    def ranges(self, relative: Array, patterns: Array) -> tuple[Array, Array]:
        """Each term's least value, and the number of later ranks that its free part may add."""

    @abstractmethod
    def free_part(self, n_later: Array, theta: Array) -> tuple[Array, Array]:
        """Its log sum and its mean."""

    def normalizer(self, theta: Array) -> tuple[Array, Array]:
        log_sums, means = self.free_part(_later(theta.shape[-1]), theta)
        return log_sums.sum(axis=-1), means

    def normalizer_at(self, places: Array, theta: Array) -> tuple[Array, Array]:
        if len(places) < len(theta):
            return super().normalizer_at(places, theta)
        later = np.tile(_later(places.shape[1]).astype(np.int16), (len(places), 1))
        laws = _free_parts(self, theta.tobytes())
        return stage_laws.independent_sums(np.zeros_like(later), later, places, theta, *laws)

    def sum_over_ties(
        self, relative: Array, patterns: Array, places: Array, theta: Array
    ) -> tuple[Array, Array]:
        laws = _free_parts(self, theta.tobytes())
        return stage_laws.independent_sums(*self.ranges(relative, patterns), places, theta, *laws)


@lru_cache(32)
def _free_parts(stages: IndependentStages, thetas: bytes) -> tuple[Array, Array]:
    theta = np.frombuffer(thetas)
    return stages.free_part(np.arange(len(theta), dtype=float), theta[:, None])


class KendallStages(IndependentStages):
    """How many items that the centre puts later are ahead of its j-th item."""

    distance = kendall
    draw = staticmethod(_kendall.draw_by_stages)

    def terms(self, relative: Array) -> Array:
        return inversions_by_rank(relative, groups.as_array(groups.untied(relative.shape[1])))

    def ranges(self, relative: Array, patterns: Array) -> tuple[Array, Array]:
        return inversion_ranges(relative, patterns)

    def free_part(self, n_later: Array, theta: Array) -> tuple[Array, Array]:
        return geometric_laws(n_later + 1, theta)

    def decays(self, theta: Array) -> Array:
        return stage_laws.geometric_decays(theta)

    def fit(self, means: Array) -> Array:
        return fit_geometric(_later(means.shape[-1]) + 1, means)

    def cost_ns(self, group: Group) -> float:
        return max(super().cost_ns(group), kendall.formula_cost_ns(group))

    def refine(self, group: Group) -> Group:
        return kendall.refine(group)

    def can_pool(self, rows: Rows) -> Array:
        return ~rows.scattered

    def log_sum(
        self, relative: Array, group: Group, places: Array, theta: Array
    ) -> tuple[Array, Array]:
        if groups.blocks(group) != group:
            return self.sum_over_runs(relative, groups.as_array(group)[None], places, theta)
        return super().log_sum(relative, group, places, theta)

    def sum_over_runs(
        self, relative: Array, patterns: Array, places: Array, theta: Array
    ) -> tuple[Array, Array]:
        """`sum_over_ties` for rows with unknown positions."""
        by_rank = np.broadcast_to(theta[places], relative.shape).copy()
        return sum_scattered(relative, patterns, by_rank)

    def mean_terms(self, rows: Rows, weights: Array) -> tuple[Callable[[Array], Array], float]:
        shares = rows.pair_counts(weights) / weights.sum()
        return (
            lambda centers: np.tril(shares[centers[:, :, None], centers[:, None]]).sum(axis=1),
            500.0 * rows.n_items + 8 * rows.n_items**2,
        )


class CayleyStages(IndependentStages):
    """Whether the centre's j-th item shares a cycle with a later one."""

    distance = cayley
    draw = staticmethod(_cayley.draw_by_stages)

    def terms(self, relative: Array) -> Array:
        return transpositions_by_rank(relative)

    def ranges(self, relative: Array, patterns: Array) -> tuple[Array, Array]:
        is_inner = patterns != np.arange(patterns.shape[1])
        tie = np.where(is_inner, patterns, -1).max(axis=1, keepdims=True)
        return open_paths(relative, patterns == tie)

    def free_part(self, n_later: Array, theta: Array) -> tuple[Array, Array]:
        odds = n_later * np.exp(-theta)
        return np.log1p(odds), odds / (1 + odds)

    def refine(self, group: Group) -> Group:
        return groups.largest_tie(group)

    def can_pool(self, rows: Rows) -> Array:
        return np.count_nonzero(rows.tie_sizes, axis=1) < 2

    def fit(self, means: Array) -> Array:
        odds = _later(means.shape[-1]) * (1 - means) / np.maximum(means, 1e-100)
        return np.minimum(np.log(np.maximum(odds, 1.0)), LARGE)


@cache
def _laguerre(k: int) -> tuple[Array, Array]:
    return np.polynomial.laguerre.laggauss(k // 2 + 1)


class HammingStages(Stages):
    """Whether the centre's j-th item is out of place.

    ``Z = ∫ e^-s Π_j (1 + e^-θ_j (s - 1)) ds``, for which Gauss-Laguerre quadrature is exact.
    """

    last_is_free = True
    are_independent = False
    distance = hamming
    draw = staticmethod(_hamming.draw_by_stages)

    def terms(self, relative: Array) -> Array:
        return (relative != np.arange(relative.shape[1], dtype=np.int16)).astype(np.int16)

    def normalizer(self, theta: Array) -> tuple[Array, Array]:
        """The sum over one tie of all the items."""
        k, places = theta.shape[-1], np.arange(theta.size).reshape(-1, theta.shape[-1])
        in_order, one_tie = (places % k).astype(np.int16), np.zeros((1, k), np.int16)
        log_sums, means = self.sum_over_ties(in_order, one_tie, places, theta.ravel())
        return log_sums.reshape(theta.shape[:-1]), means.reshape(theta.shape)

    def refine(self, group: Group) -> Group:
        return group

    def can_pool(self, rows: Rows) -> Array:
        return np.ones(len(rows), bool)

    def tie_ns(self, n_tied: Array) -> Array:
        return 15.0 + 2 * n_tied

    def sum_over_ties(
        self, relative: Array, patterns: Array, places: Array, theta: Array
    ) -> tuple[Array, Array]:
        rule = _laguerre(relative.shape[1])
        return stage_laws.hamming_sums(relative, patterns, places, theta, *rule)

    def fit(self, means: Array) -> Array:
        """A few steps: enough to rank centres. `is_best` says whether they have arrived."""
        cases, rule = means.reshape(-1, means.shape[-1]), _laguerre(means.shape[-1])
        n_sweeps = limits.HAMMING_SWEEPS[len(cases) == 1]
        return stage_laws.fit_hamming(cases, *rule, LARGE, n_sweeps).reshape(means.shape)

    def mean_terms(self, rows: Rows, weights: Array) -> tuple[Callable[[Array], Array], float]:
        shares, m = rows.rank_counts(weights) / weights.sum(), rows.n_items
        return lambda centers: 1 - shares[centers, np.arange(m)], 2e3 + 10.0 * m * m


BY_NAME = {"kendall": KendallStages(), "cayley": CayleyStages(), "hamming": HammingStages()}
