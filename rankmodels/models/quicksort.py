"""Noisy quicksort."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from rankmodels._kernels import quicksort as kernels
from rankmodels._types import Array
from rankmodels.data.groups import Group
from rankmodels.distances.base import draw_with
from rankmodels.models.noisy_sort import NoisySort, SortFamily, right_and_wrong


@dataclass(frozen=True)
class Quicksort(SortFamily):
    def log_formula(self, relative: Array, group: Group, ts: Array) -> Array:
        return kernels.log_quicksort(relative, *right_and_wrong(ts))

    def formula_cost_ns(self, group: Group) -> float:
        return 0.25 * len(group) ** 3 + 5 * len(group) ** 2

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
