"""A distance, and the Mallows family that it defines."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable
from itertools import combinations, permutations
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rankmodels import limits
from rankmodels._kernels.permutations import relative_orders
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.data.rankings import Rankings
from rankmodels.data.rows import Pattern, Rows
from rankmodels.orders.batches import Batch, Pool, in_slices
from rankmodels.orders.family import Family


class Distance(Family):
    """A distance d that ignores the items' names, and the family ``P(x) = exp(-θ d(x)) / Z(θ)``."""

    name: ClassVar[str]
    max_items: ClassVar[int] = limits.MAX_ITEMS
    # Its formula in `distance_climb`, if it has one.
    swap_kind: ClassVar[int | None] = None

    def __call__(self, x: Iterable[Hashable] | Rankings, y: Iterable[Hashable]) -> Any:
        """The distance from ordering ``x``, or from each row of ``x``, to ordering ``y``."""
        center = Rankings.from_orderings([list(y)])
        data = x if isinstance(x, Rankings) else Rankings.from_orderings([list(x)])
        if set(data.items) != set(center.items):
            odd = list(set(data.items) ^ set(center.items))[:10]
            raise ValueError(f"both orderings must have the same items, but only one has {odd}")
        if not (data.rows.is_complete and center.rows.is_complete):
            raise ValueError("distances are defined between complete orderings without ties")
        ranks = np.argsort(center.rows_over(data.items).order, axis=1).astype(np.int16)
        values = self.measure(relative_orders(data.rows.order, ranks))[data.inverse]
        return pd.Series(values, data.index, name=self.name) if data is x else int(values[0])

    def __repr__(self) -> str:
        return f"rankmodels.distances.{self.name}"

    @abstractmethod
    def measure(self, relative: Array) -> Array:
        """Each relative order's distance from 0, 1, 2, ..."""

    def log_block_sums(self, relative: Array, patterns: Array, thetas: Array) -> Array:
        """`log_sum` for rows that take these patterns of ties in turn."""
        raise NotImplementedError

    def log_sum(self, relative: Array, group: Group, thetas: Array) -> Array:
        """``[row, θ]``: ``log Σ exp(-θ d)`` over the orders within groups."""
        if groups.ties(group):
            return self.log_block_sums(relative, groups.as_array(group)[None], thetas)
        return np.multiply.outer(-thetas, self.measure(relative)).T

    def log_formula(self, relative: Array, group: Group, ts: Array) -> Array:
        return self.log_sum(relative, group, ts) - self.log_normalizer(len(group), ts)

    def pattern_batch(self, pattern: Pattern) -> Batch:
        """A mixture of few judges makes thousands of passes, so untied rows take the shortest way."""
        batch, order = super().pattern_batch(pattern), pattern.order
        if groups.ties(pattern.group):
            return batch

        def log_replicates(ranks: Array, thetas: Array) -> Array:
            if len(ranks) * batch.cost_ns > limits.WORTH_THREADS_NS:
                return batch.log_replicates(ranks, thetas)
            return self.log_formula(relative_orders(order, ranks), pattern.group, thetas)[
                :, :, None
            ]

        return batch._replace(log_replicates=log_replicates)

    def pooled_batch(self, pool: Pool) -> Batch:
        k = pool.order.shape[1]

        def log_replicates(ranks: Array, thetas: Array) -> Array:
            sums = np.ascontiguousarray(in_slices(self.log_block_sums, pool, ranks, thetas).T)
            return (sums - self.log_normalizer(k, thetas)[:, None]).T[:, :, None]

        return Batch(pool.members, log_replicates, k, pool.cost_ns)

    def formula_cost_ns(self, group: Group) -> float:
        return 3.0 * len(group)

    def normalizer_ns(self, k: int) -> float:
        """Roughly, the time for one θ, if that is worth saving."""
        return 0.0

    def t_is_separable(self, rows: Rows) -> bool:
        return rows.is_complete

    def rank_marginals(self, k: int, t: float) -> Array | None:
        if not self._can_pin(k, 1):
            return None
        return np.array([self._pinned(k, t, (position,))[1] for position in range(k)]).T

    def pair_marginals(self, k: int, t: float) -> Array | None:
        if not self._can_pin(k, 2):
            return None
        table = np.zeros((k, k))
        for positions in combinations(range(k), 2):
            ranks, chances = self._pinned(k, t, positions)
            table[ranks[:, 0], ranks[:, 1]] += chances
        return table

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
