"""Noisy quicksort."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from rankmodels._kernels import quicksort as kernels
from rankmodels._kernels.quicksort_tail import log_top_k
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.data.rows import distinct_rows
from rankmodels.distances.base import draw_with, tail_only
from rankmodels.models.noisy_sort import NoisySort, SortFamily, right_and_wrong

_MOST_TAIL_STATES = 2**16
_STEADY_ITEMS = 20


def _tail_states(n_listed: int, n_tail: int) -> float:
    """At most, the ways to count the tail's items in the gaps between the listed ones."""
    n_gaps = min(n_listed + 1, n_tail)
    return (1 + n_tail / n_gaps) ** n_gaps


@dataclass(frozen=True)
class Quicksort(SortFamily):
    def refine(self, group: Group) -> Group:
        k, top_k = len(group), tail_only(group)
        affordable = _tail_states(top_k[-1], k - top_k[-1]) <= _MOST_TAIL_STATES
        return top_k if affordable else groups.untied(k)

    def is_noisy(self, group: Group) -> bool:
        return len(group) > _STEADY_ITEMS and self.is_simulated(group)

    def log_formula(self, relative: Array, group: Group, ts: Array) -> Array:
        if not groups.ties(group):
            return kernels.log_quicksort(relative, *right_and_wrong(ts))
        relative = groups.sort_within(relative, group)
        first, inverse = distinct_rows(relative, len(group))
        return log_top_k(relative[first], group[-1], *right_and_wrong(ts))[inverse]

    def formula_cost_ns(self, group: Group) -> float:
        k, n_listed = len(group), group[-1]
        cost = 0.25 * (n_listed + 1) ** 3 + 5 * (n_listed + 1) ** 2
        if groups.ties(group):
            cost += 2000 + (2 * k + 8 * n_listed) * _tail_states(n_listed, k - n_listed)
        return cost

    def draw_exactly(self, k: int, t: float, n: int, rng: np.random.Generator) -> Array:
        return draw_with(kernels.sample_quicksort, n, rng, 25 * k, k, 1 / (1 + np.exp(-t)))

    def sampled_gains(
        self, ranks: Array, group: Group, weights: Array, m: int, p: float, n: int, seeds: Array
    ) -> Array:
        return kernels.quicksort_move_gains(ranks, weights, m, p, n, seeds)


class NoisyQuicksort(NoisySort):
    """The judge sorts by quicksort with random pivots, and each comparison is right with chance p.

    With w(a, b) = p if the centre puts a ahead of b, else 1 - p, an interval of the ordering has

        q(l..r) = (1/len) Σ_k q(l..k-1) q(k+1..r) Π_{l≤i<k} w(x_i, x_k) Π_{k<j≤r} w(x_k, x_j)

    and P(x) = q(1..m), exactly, in m³ steps, for up to 500 items. It answers a question left
    open by Jacques and Biernacki (COMPSTAT 2010).

    Parameters
    ----------
    center : list, optional
        The items, best first.
    p : float, optional

    Examples
    --------
    >>> round(rm.fit(NoisyQuicksort(), rm.datasets.load("rugby")).distribution.p, 3)
    0.678
    """

    max_items = 500
    family = Quicksort()

    def __init__(
        self,
        center: Iterable[Hashable] | None = None,
        p: float | None = None,
        *,
        items: Iterable[Hashable] | None = None,
    ) -> None:
        super().__init__(center, p, items=items)
