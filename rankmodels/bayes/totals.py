"""Likelihoods that some totals determine, so that neither a pass nor an update reads old rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rankmodels import limits
from rankmodels._types import Array
from rankmodels.bayes.target import Target
from rankmodels.core.likelihood import Likelihood
from rankmodels.core.parameters import Values
from rankmodels.families.centered import CenteredLikelihood
from rankmodels.families.luce import LuceLikelihood
from rankmodels.search.ordering import good_assignment, good_linear_order, subset_members
from rankmodels.search.problem import AdditiveScore


@dataclass(frozen=True, eq=False)
class Totals(Target):
    """The likelihood gives only the model, and may be tied to any of the rows."""

    totals: tuple[Array, ...]

    @property
    def cost_ns(self) -> float:
        return limits.POSTERIOR_CALL_NS + 2.0 * sum(each.size for each in self.totals)

    def plus(self, other: Totals) -> Self:
        return replace(self, totals=tuple(map(np.add, self.totals, other.totals, strict=True)))


@dataclass(frozen=True, eq=False)
class _MallowsTotals(Totals):
    """``log L = t (score(centre) - Σ pairs) - Σ_k sizes[k] log Z_k(t)``, from (pairs, cells, sizes)."""

    likelihood: CenteredLikelihood

    @classmethod
    def of(cls, likelihood: CenteredLikelihood, weights: Array) -> _MallowsTotals | None:
        rows, m = likelihood.rows, len(likelihood.items)
        if (
            m > limits.PAIRED_ITEMS
            or (score := likelihood.family.additive_score(rows, weights, 1.0)) is None
        ):
            return None
        sizes = np.bincount(rows.size, weights, m + 1)
        sizes -= np.bincount(
            rows.tie_sizes.ravel(), np.repeat(weights, rows.tie_sizes.shape[1]), m + 1
        )
        return cls(likelihood, weights, (*score.tables(m), sizes))

    @cached_property
    def _sizes(self) -> list[tuple[int, float]]:
        return [(k, n) for k, n in enumerate(self.totals[2].tolist()) if k > 1 and n]

    def log_likelihood(self, values: Values) -> float:
        (center, t), (pairs, cells, _) = values, self.totals
        t, ranks = min(t, limits.CERTAIN), np.argsort(center)
        score = cells[center, np.arange(len(center))].sum() - pairs[ranks[:, None] > ranks].sum()
        return float(
            t * score - self.likelihood.family.total_normalizer(self._sizes, np.array([t]))[0]
        )

    def gradient(self, values: Values) -> Array:
        center, t = values
        step = self.likelihood.family.step(len(center), t)
        return (
            np.array([self.log_likelihood((center, t + step)) - self.log_likelihood(values)]) / step
        )

    def additive(self, values: Values) -> AdditiveScore:
        t = min(values[1], limits.CERTAIN)
        return AdditiveScore(t * self.totals[0], t * self.totals[1])

    def llf_se(self, values: Values) -> float:
        return sum(
            n * self.likelihood.family.normalizer_error(k, values[1]) for k, n in self._sizes
        )

    def peak(self, rng: np.random.Generator) -> Values:
        (pairs, cells, _), (center, t) = self.totals, self.likelihood.parameters.fixed
        if center is None:
            center = (
                good_linear_order(pairs, limits.KICKS) if pairs.any() else good_assignment(-cells)
            )
        if t is None:
            ts = self.likelihood.concentration_scale * np.geomspace(1e-3, 100, 40)
            t = float(ts[np.argmax([self.log_likelihood((center, t)) for t in ts.tolist()])])
        return center, t


@dataclass(frozen=True, eq=False)
class _LuceTotals(Totals):
    """From (wins, offers): how often each item was chosen, and each set was chosen from."""

    likelihood: LuceLikelihood

    @classmethod
    def of(cls, likelihood: LuceLikelihood, weights: Array) -> _LuceTotals | None:
        rows, m = likelihood.rows, len(likelihood.items)
        if (
            m > limits.TOTALLED_LUCE_ITEMS
            or rows.tie_sizes[:, :-1].any()
            or not likelihood.parameters.free
        ):
            return None
        row, place = np.nonzero(rows.order >= 0)
        bits = (1 << np.maximum(rows.order, 0).astype(np.int64)) * (rows.order >= 0)
        everything = np.where(rows.size == m, (1 << m) - 1, bits.sum(axis=1))
        offered = (everything[:, None] - np.cumsum(bits, axis=1) + bits)[row, place]
        totals = (
            np.bincount(rows.order[row, place], weights[row], m),
            np.bincount(offered, weights[row], 1 << m),
        )
        return cls(likelihood, weights, totals)

    @cached_property
    def _offers(self) -> tuple[Array, Array]:
        used = np.flatnonzero(self.totals[1])
        return subset_members(len(self.totals[0]))[used] * 1.0, self.totals[1][used]

    def log_likelihood(self, values: Values) -> float:
        members, counts = self._offers
        return float(self.totals[0] @ np.log(values[0]) - counts @ np.log(members @ values[0]))

    def gradient(self, values: Values) -> Array:
        members, counts = self._offers
        by_item = self.totals[0] - values[0] * (counts / (members @ values[0]) @ members)
        return np.roll(by_item, -self.likelihood.baseline)[1:]

    def llf_se(self, values: Values) -> float:
        return 0.0

    def peak(self, rng: np.random.Generator) -> Values:
        return (np.full(len(self.totals[0]), 1 / len(self.totals[0])),)


def best_target(likelihood: Likelihood, weights: Array) -> Target:
    totals: Totals | None = None
    if isinstance(likelihood, CenteredLikelihood):
        totals = _MallowsTotals.of(likelihood, weights)
    elif isinstance(likelihood, LuceLikelihood):
        totals = _LuceTotals.of(likelihood, weights)
    return totals or Target(likelihood, weights)
