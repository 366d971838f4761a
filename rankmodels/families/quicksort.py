"""The numerical side of noisy quicksort."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rankmodels import limits
from rankmodels._kernels import quicksort as kernels
from rankmodels._kernels.quicksort_tail import log_top_k
from rankmodels._kernels.quicksort_ties import tied_chances
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.data.rows import distinct_rows
from rankmodels.families.noisy_sort import SortFamily, right_and_wrong
from rankmodels.orders import completions
from rankmodels.orders.family import draw_with


def _tail_states(n_listed: int, n_tail: int) -> float:
    """At most, the ways to count the tail's items in the gaps between the listed ones."""
    n_gaps = min(n_listed + 1, n_tail)
    return (1 + n_tail / n_gaps) ** n_gaps


@lru_cache(limits.CACHED_PATTERNS)
def _ties_ns(group: Group) -> float:
    """Roughly, the time of `tied_chances`; infinite where it does not apply."""
    sizes = np.array(groups.block_sizes(group), float)
    is_small = len(group) <= limits.QUICKSORT_TIED_ITEMS and sizes.max() <= limits.QUICKSORT_TIE
    if not is_small or groups.blocks(group) != group or groups.tail_only(group) == group:
        return np.inf
    parts, as_end = 2**sizes, sizes * 3 ** (sizes - 1)
    splits = np.append(0, np.cumsum(sizes * parts / 2))
    first, last = np.triu_indices(len(sizes), 1)
    inner = parts[first] * (2 + parts[last] / 4) * (splits[last] - splits[first + 1])
    ends = as_end[first] * parts[last] + as_end[last] * parts[first]
    return float((inner + 1.5 * ends + 100).sum() + 2 * len(group) * parts.sum())


@dataclass(frozen=True)
class Quicksort(SortFamily):
    def refine(self, group: Group) -> Group:
        k, top_k = len(group), groups.tail_only(group)
        affordable = _tail_states(top_k[-1], k - top_k[-1]) <= limits.QUICKSORT_STATES
        finer = top_k if affordable else groups.untied(k)
        if (ties_ns := _ties_ns(group)) > limits.ROW_NS:
            return finer
        listing_ns = min(completions.count(group, finer), 10**9) * self.formula_cost_ns(finer)
        return group if ties_ns < listing_ns else finer

    def is_noisy(self, group: Group) -> bool:
        return len(group) > limits.STEADY_ITEMS and self.is_simulated(group)

    def log_formula(self, relative: Array, group: Group, ts: Array) -> Array:
        if not groups.ties(group):
            return kernels.log_quicksort(relative, *right_and_wrong(ts))
        relative = groups.sort_within(relative, group)
        if groups.tail_only(group) != group:
            return self._log_tied(relative, group, ts)
        first, inverse = distinct_rows(relative, len(group))
        return log_top_k(relative[first], group[-1], *right_and_wrong(ts))[inverse]

    def _log_tied(self, relative: Array, group: Group, ts: Array) -> Array:
        starts, odds = np.cumsum([0, *groups.block_sizes(group)]), right_and_wrong(ts)
        chances = tied_chances(relative, starts, *odds)
        if (is_safe := chances > 1e-290).all():
            return np.log(chances)
        # Where the sum underflows, the order that agrees with the centre within ties dominates it.
        return np.log(chances, out=kernels.log_quicksort(relative, *odds), where=is_safe)

    def formula_cost_ns(self, group: Group) -> float:
        if groups.tail_only(group) != group:
            return _ties_ns(group)
        k, n_listed = len(group), group[-1]
        # Long rows' tables outgrow the cache.
        cost = (0.04 + n_listed / 5000) * (n_listed + 1) ** 3 + (n_listed + 1) ** 2
        if groups.ties(group):
            return 8 * cost + 2000 + (2 * k + 8 * n_listed) * _tail_states(n_listed, k - n_listed)
        return cost

    def draw_exactly(self, k: int, t: float, n: int, rng: np.random.Generator) -> Array:
        return draw_with(kernels.sample_quicksort, n, rng, 25 * k, k, 1 / (1 + np.exp(-t)))

    def sampled_gains(
        self, ranks: Array, group: Group, weights: Array, m: int, p: float, n: int, seeds: Array
    ) -> Array:
        return kernels.quicksort_move_gains(ranks, weights, m, p, n, seeds)
