"""The weighted Kendall model."""

from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from rankmodels._kernels.kendall import inversion_ranges, inversions_by_rank
from rankmodels._kernels.open_sets import INVERSIONS
from rankmodels._types import Array, Labels
from rankmodels.core.distribution import RankDistribution
from rankmodels.core.domains import Center, Concentrations, Domain
from rankmodels.core.parameters import Values
from rankmodels.core.plain import PlainLikelihood
from rankmodels.data.groups import Group, as_array, blocks, ties
from rankmodels.data.rows import Rows
from rankmodels.distances._kendall import draw_inversions
from rankmodels.families.centered import place_by_center
from rankmodels.models.mallows import Mallows
from rankmodels.orders.open_sets import Steps


class _Weights(Concentrations):
    """Weights that do not increase. The model sees each one's drop to the next, which is ≥ 0."""

    def check(self, name: str, given: Any) -> tuple[float, ...]:
        weights = super().check(name, given)
        if list(weights) != sorted(weights, reverse=True):
            raise ValueError(f"{name} must not increase from one position to the next")
        return weights

    def encode(self, given: tuple[float, ...], items: Labels) -> Array:
        pairs = zip(given, (*given[1:], 0.0), strict=False)
        return np.array([0.0 if own == later else own - later for own, later in pairs])

    def report(self, value: Array) -> Array:
        return np.cumsum(value[::-1])[::-1]

    def decode(self, value: Array, items: Labels) -> Array:
        return self.report(value)

    def restrict(self, value: Array, present: Array) -> Array:
        return self.encode(tuple(self.report(value)[: len(present) - 1]), ())


@lru_cache(16)
def _swaps_above(m: int) -> Array:
    """``[j, v, k]``: of the v swaps that bring an item up to place j, those above place k + 1."""
    j, v, k = np.ogrid[:m, : m + 1, : m - 1]
    return np.minimum(v, np.maximum(k + 1 - j, 0)) * 1.0


@lru_cache(256)
def _stages(drops: bytes, size: int) -> tuple[Array, Array, Array]:
    """Among ``size`` items, by ``[j, v]``: the log-chance of v swaps, that of at least v, and swaps."""
    capped = np.minimum(np.frombuffer(drops), 1e3)
    swaps = _swaps_above(len(capped) + 1)[:size, : size + 1]
    is_allowed = np.add.outer(np.arange(size), np.arange(size + 1)) < size
    log_weight = np.where(is_allowed, -swaps @ capped, -1e300)
    at_least = np.logaddexp.accumulate(log_weight[:, ::-1], axis=1)[:, ::-1]
    return log_weight - at_least[:, :1], at_least - at_least[:, :1], swaps


@lru_cache(16)
def _mean_swaps(drops: bytes, size: int) -> Array:
    """``[j, v, k]``: the mean of `_swaps_above`, given at least v swaps."""
    log_p, at_least, swaps = _stages(drops, size)
    return np.triu(np.exp(np.minimum(log_p[:, None] - at_least[:, :, None], 0))) @ swaps


class _Likelihood(PlainLikelihood):
    """The cheapest path brings up the centre's items in turn, each past v later ones.

    The stages are independent, and a tie lets each v take any value in a range.
    """

    default_method = "em"
    takes_subsets = True
    special_case = Mallows()

    @property
    def concave(self) -> bool:
        return not self.rows.tie_sizes.any()

    @property
    def concentration_scale(self) -> float:
        return 2 * min(1, 8 / len(self.items)) / len(self.items)

    def refine(self, group: Group) -> Group:
        return blocks(group)

    def formula_cost_ns(self, group: Group) -> float:
        return len(group) * (60.0 if ties(group) else 15.0)

    def _cells(self, orders: Array, group: Group, center: Array) -> tuple[Array, Array | None]:
        """``[stage, row]`` places in the flat tables: of the least v, and just past a tie's most."""
        relative, size = np.argsort(center).astype(np.int16).take(orders), len(group)
        if size < len(center):
            relative = relative.argsort(axis=1).argsort(axis=1).astype(np.int16)
        stage = (size + 1) * np.arange(size)[:, None]
        if not ties(group):
            return stage + inversions_by_rank(relative, as_array(group)).T, None
        least, spare = inversion_ranges(relative, as_array(group)[None])
        return stage + least.T, stage + (least + spare).T + 1

    def formula(self, orders: Array, group: Group, values: Values) -> Array:
        first, past = self._cells(orders, group, values[0])
        log_p, at_least, _ = _stages(values[1].tobytes(), len(group))
        if past is None:
            return log_p.take(first).sum(axis=0)
        top = at_least.take(first)
        return (top + np.log1p(-np.exp(at_least.take(past) - top))).sum(axis=0)

    def formula_scores(self, orders: Array, group: Group, values: Values) -> tuple[Array, Array]:
        first, past = self._cells(orders, group, values[0])
        log_p, at_least, swaps = _stages(key := values[1].tobytes(), len(group))
        swaps = swaps.reshape(log_p.size, -1)
        expected = np.exp(log_p.ravel()) @ swaps
        if past is None:
            return log_p.take(first).sum(axis=0), expected - swaps.take(first, axis=0).sum(axis=0)
        top, means = at_least.take(first), _mean_swaps(key, len(group)).reshape(swaps.shape)
        beyond = np.exp(at_least.take(past) - top)
        observed = np.einsum("sr,srk->rk", 1 / (1 - beyond), means[first])
        observed -= np.einsum("sr,srk->rk", beyond / (1 - beyond), means[past])
        return (top + np.log1p(-beyond)).sum(axis=0), expected - observed

    def steps(self, values: Values) -> Steps:
        return Steps(_stages(values[1].tobytes(), len(self.items))[0][None, :, :-1], INVERSIONS)

    def draw_over(self, values: Values, present: Array, rng: np.random.Generator) -> Array:
        (center, drops), (n, size) = values, present.shape
        chances = np.exp(_stages(drops.tobytes(), size)[0][:, :-1])
        return place_by_center(draw_inversions(chances, n, rng), present, center)

    def mode(self, values: Values) -> Array:
        return values[0]


class WeightedKendall(RankDistribution):
    """A Mallows model in which disagreement near the top costs more: ``P(x) ∝ exp(-d(x, center))``.

    d is the cost of the cheapest way from x to the centre by swaps of neighbours, where swapping
    positions k and k + 1 costs ``weights[k]``. Equal weights give Kendall's Mallows model. A judge
    who saw fewer items has the first weights. At most 50 items.

    Parameters
    ----------
    center : list, optional
        The items, best first.
    weights : list, optional
        m - 1 numbers of at least 0 that do not increase.

    References
    ----------
    Qian and Yu (2019), "Weighted distance-based models for ranking data using the R package
    rankdist", Journal of Statistical Software 90.

    Examples
    --------
    >>> rm.fit(WeightedKendall(), rm.datasets.load("rugby")).params.round(2).tolist()
    [0.51, 0.51, 0.51]
    """

    parameters: ClassVar[dict[str, Domain]] = {"center": Center(), "weights": _Weights()}
    likelihood = _Likelihood
    max_items = 50

    def __init__(
        self,
        center: Iterable[Hashable] | None = None,
        weights: Iterable[float] | None = None,
        *,
        items: Iterable[Hashable] | None = None,
    ) -> None:
        super().__init__(center, weights, items=items)

    @property
    def name(self) -> str:
        return "Weighted Kendall"

    def initial_values(self, rows: Rows, weights: Array) -> dict[str, Array]:
        m = rows.n_items
        return {"weights": np.full(m - 1, min(1, 8 / m) / m)}
