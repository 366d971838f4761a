"""The weighted Kendall model."""

from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from rankmodels._types import Array, Labels
from rankmodels.core.distribution import RankDistribution
from rankmodels.core.domains import Center, Concentrations, Domain
from rankmodels.core.parameters import Values
from rankmodels.core.plain import PlainLikelihood
from rankmodels.data.groups import Group
from rankmodels.data.rows import Rows
from rankmodels.families.stages import KendallStages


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
    j, v, k = np.ogrid[:m, :m, : m - 1]
    return np.minimum(v, np.maximum(k + 1 - j, 0)) * 1.0


@lru_cache(16)
def _log_allowed(m: int) -> Array:
    """``[j, v]``: 0 if at least v items come after place j, and otherwise -∞."""
    return np.where(np.add.outer(np.arange(m), np.arange(m)) < m, 0.0, -np.inf)


class _Likelihood(PlainLikelihood):
    """The cheapest path brings up the centre's items in turn, each past v later ones."""

    default_method = "em"

    @property
    def concave(self) -> bool:
        return self.rows.is_complete

    def _stages(self, orders: Array, values: Values) -> tuple[Array, Array]:
        """Each row's ``place · m + v`` for each place, and the ``[place, v]`` log-probabilities."""
        center, drops = values
        m = len(center)
        passed = KendallStages().terms(np.argsort(center).astype(np.int16).take(orders))
        log_weight = _log_allowed(m) - _swaps_above(m) @ np.minimum(drops, 1e3)
        log_p = log_weight - np.logaddexp.reduce(log_weight, axis=1, keepdims=True)
        return passed + np.arange(0, m * m, m), log_p

    def formula(self, orders: Array, group: Group, values: Values) -> Array:
        cells, log_p = self._stages(orders, values)
        return log_p.take(cells.T).sum(axis=0)

    def formula_scores(self, orders: Array, group: Group, values: Values) -> tuple[Array, Array]:
        cells, log_p = self._stages(orders, values)
        swaps = _swaps_above(len(group)).reshape(log_p.size, -1)
        expected, observed = np.exp(log_p.ravel()) @ swaps, swaps.take(cells.T, axis=0).sum(axis=0)
        return log_p.take(cells.T).sum(axis=0), expected - observed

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
