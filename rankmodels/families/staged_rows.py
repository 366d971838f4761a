"""A generalized Mallows model tied to some rows: their log-probabilities about any centres."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from rankmodels import limits
from rankmodels._kernels.permutations import relative_orders
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.data.rows import Pattern, Rows
from rankmodels.distances import _cayley, cayley, kendall
from rankmodels.families.centered_rows import CenteredRows
from rankmodels.families.stages import KendallStages, Stages
from rankmodels.orders import completions
from rankmodels.orders.batches import Pool, pools
from rankmodels.orders.completions import Completions, Estimate, Sums

# Stands for θ = ∞ in products with terms that may be 0.
ENDLESS = 1e30


class _Batch(NamedTuple):
    """Rows of one size. ``sum_terms(relative, places, theta)`` is like `Stages.log_sum`, and may give
    a row several replicates.
    """

    members: Array
    order: Array
    sum_terms: Callable[[Array, Array, Array], tuple[Array, Array]]
    cost_ns: float


class StagedRows:
    def __init__(self, stages: Stages, rows: Rows) -> None:
        self.stages, self.rows = stages, rows
        self.has_all_items = bool((rows.size == rows.n_items).all())

    @cached_property
    def as_mallows(self) -> CenteredRows:
        """The rows under one θ for all places, which suggests centres."""
        return CenteredRows(self.stages.distance, self.rows)

    @cached_property
    def is_separable(self) -> bool:
        """Whether each row's log-probability is a sum of one function of each θ."""
        return self.stages.are_independent and bool(self.stages.can_pool(self.rows).all())

    @cached_property
    def rows_ns(self) -> float:
        """Roughly, the time for one more centre."""
        return sum(batch.cost_ns for batch in self._batches)

    @cached_property
    def cost_ns(self) -> float:
        return self.rows_ns + limits.CALL_NS * len(self._batches)

    def by_place(self, theta: Array) -> Array:
        """One θ for each place, the last being idle where it has no term."""
        padded = np.zeros(self.rows.n_items)
        padded[: len(theta)] = np.minimum(theta, ENDLESS)
        return padded

    def about(self, ranks: Array, theta: Array) -> tuple[Estimate, Array]:
        """For the rows about each centre in turn: the estimate, and the gradient in each place's θ."""
        n, m, pieces = len(self.rows), len(theta), []
        is_whole = len(self._batches) == 1 and self.has_all_items
        scores = np.zeros((0 if is_whole else len(ranks) * n, m))
        for members, order, sum_terms, _ in self._batches:
            k = order.shape[1]
            places = np.arange(m)[None] if k == m else np.sort(ranks[:, order]).reshape(-1, k)
            places = places.astype(int)
            log_normalizer, means = self.stages.normalizer_at(places, theta)
            log_sums, terms = sum_terms(relative_orders(order, ranks), places, theta)
            log_p = log_sums.reshape(len(terms), -1) - log_normalizer[:, None]
            log_p[log_p < -ENDLESS / 2] = -np.inf
            estimate, own = Estimate.of_replicates(log_p), np.subtract(means, terms, out=terms)
            if is_whole:
                return estimate, own
            index = np.add.outer(n * np.arange(len(ranks)), members).ravel()
            pieces.append((index, estimate))
            scores[index if k == m else (index[:, None], places)] = own
        return Estimate.gather(len(scores), pieces), scores

    @cached_property
    def _batches(self) -> list[_Batch]:
        rows = self.rows
        if rows.is_complete:
            return [self._of_pattern(rows.patterns[0])]
        costs_ns = rows.size * self.stages.tie_ns(rows.tie_sizes.sum(axis=1))
        costs_ns += (rows.size < rows.n_items) * (
            20.0 * rows.size + rows.n_items
        )  # own normalisers
        is_kendall = isinstance(self.stages, KendallStages)
        otherwise = kendall.scattered_cost_ns(rows) if is_kendall else np.inf
        pooled, patterns = pools(rows, np.where(self.stages.can_pool(rows), costs_ns, otherwise))
        return [*map(self._of_pool, pooled), *map(self._of_pattern, patterns)]

    def _of_pool(self, pool: Pool) -> _Batch:
        def sum_terms(relative: Array, places: Array, theta: Array) -> tuple[Array, Array]:
            if pool.is_scattered and isinstance(self.stages, KendallStages):
                return self.stages.sum_over_runs(relative, pool.patterns, places, theta)
            return self.stages.sum_over_ties(relative, pool.patterns, places, theta)

        return _Batch(pool.members, pool.order, sum_terms, pool.cost_ns)

    def _of_pattern(self, pattern: Pattern) -> _Batch:
        (group, members, order), stages = pattern, self.stages
        finer = stages.refine(group)
        if finer == group:
            sum_terms, each_ns = partial(_by_formula, stages, group), stages.cost_ns(group)
        elif stages.distance is cayley and not completions.can_list(
            group, finer, stages.cost_ns(finer)
        ):
            sum_terms, each_ns = partial(_by_joining, group), _cayley.joining_cost_ns(group)
        else:
            plan = completions.plan(group, finer, stages.cost_ns, kendall)
            sum_terms = partial(_by_completing, stages, group, plan)
            each_ns = len(plan.positions) * stages.cost_ns(plan.finer)
        return _Batch(members, order, sum_terms, len(members) * each_ns)


def _by_formula(
    stages: Stages, group: Group, relative: Array, places: Array, theta: Array
) -> tuple[Array, Array]:
    return stages.log_sum(relative, group, places, theta)


def _by_joining(group: Group, relative: Array, places: Array, theta: Array) -> tuple[Array, Array]:
    log_sums, terms = _cayley.simulate_ties(relative, group, theta[places])
    return log_sums, terms


def _by_completing(
    stages: Stages, group: Group, plan: Completions, relative: Array, places: Array, theta: Array
) -> tuple[Array, Array]:
    def formula(completed: Array, part: slice) -> Sums:
        own = places if len(places) == 1 else np.repeat(places[part], len(plan.positions), axis=0)
        log_sums, terms = stages.log_sum(completed, plan.finer, own, theta)
        return Sums(log_sums[:, None, None], terms)

    relative = groups.sort_within(relative, group)
    log_sums, means = completions.sum_over(formula, plan, stages.cost_ns(plan.finer), relative)
    assert means is not None
    return log_sums[:, 0], means
