"""What a fit's estimated centres cost in AIC and BIC."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from rankmodels._kernels.counts import weighted_sum
from rankmodels._threads import interruptible
from rankmodels.core.composite import Leaf
from rankmodels.inference.design_effects import Effects
from rankmodels.search.sums import CenterSum, Method, sum_over_centers

_VERY_STRONG_EVIDENCE = math.log(150)


class SummedLeaf(NamedTuple):
    """A plain model with an estimated centre, and its likelihood summed over centres.

    ``gain`` is how far the fitted centre's log-likelihood is above the uniform one. Under a
    survey's design, the leaf's weights are divided by its centre's design effect.
    """

    leaf: Leaf
    total: CenterSum
    effects: Effects
    gain: float

    @property
    def cost(self) -> float:
        """The log of the fitted centre's likelihood over the mean of all centres'."""
        return math.lgamma(len(self.leaf.likelihood.items) + 1) - self.total.log_ratio


@dataclass(frozen=True)
class CenterSums:
    """One sum for each centre. In a mixture, a judge counts by their membership of its cluster."""

    leaves: list[SummedLeaf]

    @classmethod
    @interruptible()
    def of(cls, leaves: list[Leaf], effects: list[Effects]) -> CenterSums:
        summed = []
        for leaf, own in zip(leaves, effects, strict=True):
            if leaf.likelihood.parameters.n_centers:
                leaf = leaf._replace(weights=leaf.weights / own.center)
                _, likelihood, values, weights, _ = leaf
                ratios = likelihood.log_prob(values).log_p - likelihood.log_uniform(values)
                total = sum_over_centers(likelihood.center_problem(values, weights))
                summed.append(SummedLeaf(leaf, total, own, weighted_sum(weights, ratios)))
        return cls(summed)

    @property
    def method(self) -> Method:
        """The least exact of the sums' methods."""
        used = {summed.total.method for summed in self.leaves}
        return "bound" if "bound" in used else "estimated" if "estimated" in used else "exact"

    @property
    def cost(self) -> float:
        return sum(summed.effects.center * summed.cost for summed in self.leaves)

    @property
    def cost_se(self) -> float:
        return math.hypot(
            *(summed.effects.center * summed.total.log_ratio_se for summed in self.leaves)
        )

    @property
    def shortfall(self) -> float:
        return sum(summed.effects.center * summed.total.shortfall for summed in self.leaves)

    @property
    def shortfall_se(self) -> float:
        return math.hypot(
            *(summed.effects.center * summed.total.shortfall_se for summed in self.leaves)
        )

    @property
    def is_weak(self) -> bool:
        """Whether a centre that has all the judges to itself is not clearly better than none."""
        return any(
            summed.gain - summed.cost < _VERY_STRONG_EVIDENCE
            for summed in self.leaves
            if not summed.leaf.shared
        )
