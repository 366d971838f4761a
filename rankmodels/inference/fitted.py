"""`Fit`: the record of a maximum, on which all inference works."""

import math
import time
from collections.abc import Callable
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd

from rankmodels._types import Array
from rankmodels.core.composite import Leaf, arranged, leaves
from rankmodels.core.distribution import RankDistribution, tie
from rankmodels.core.likelihood import Likelihood
from rankmodels.core.parameters import Values
from rankmodels.data.observations import Data
from rankmodels.data.sampling import Units
from rankmodels.fitting.climb import Settings
from rankmodels.fitting.restarts import find_maximum
from rankmodels.inference.covariance import Curvature
from rankmodels.inference.criteria import CenterSums
from rankmodels.inference.design_effects import Effects, leaf_effects, rank_effect


class Fit:
    """``likelihood`` is tied to the distinct rows that have any weight, and ``values`` maximise it."""

    def __init__(
        self,
        model: RankDistribution,
        data: Data,
        settings: Settings,
        rng: np.random.Generator,
        warm: Callable[[Likelihood], Values] | None = None,
    ) -> None:
        began = time.perf_counter()
        self.model = model
        self._on_all_rows, self.data = tie(model, data)
        self.settings = settings = settings._replace(
            method=settings.method or self._on_all_rows.default_method
        )
        rows, self.weights = self.data.weighted_rows()
        self.likelihood = (
            self._on_all_rows if rows is self.data.rows else self._on_all_rows.on(rows)
        )
        run, self.move, self._starts, self._n_best_starts = find_maximum(
            self.likelihood, self.weights, settings, rng, warm and warm(self.likelihood)
        )
        self.values = arranged(self.likelihood, run.values, self.weights)
        self.llf = run.objective - self.likelihood.log_prior(self.values) + 0.0
        self.trace, self.converged = run.trace, run.converged
        self._estimate = self._on_all_rows.log_prob(self.values)
        self._estimate.require_precision(self.data.counts, model.name)
        self.time = time.perf_counter() - began

    @cached_property
    def distribution(self) -> RankDistribution:
        """The model with every parameter set."""
        return cast(RankDistribution, self.likelihood.distribution(self.values))

    @cached_property
    def leaves(self) -> list[Leaf]:
        return list(leaves(self.likelihood, self.values, self.weights))

    @property
    def params(self) -> pd.Series:
        """The continuous parameters that were estimated."""
        parameters = self.likelihood.parameters
        names = [number.name for number in parameters.reported()]
        return pd.Series(parameters.report(self.values), names, float)

    @property
    def nobs(self) -> float:
        """The number of judges."""
        return self.data.nobs

    @property
    def llf_obs(self) -> pd.Series:
        """Each row's log-likelihood, before its weight."""
        return pd.Series(self._estimate.log_p[self.data.inverse], self.data.index, name="llf")

    @property
    def exact(self) -> bool:
        """Whether the likelihood is computed, rather than simulated or approximated."""
        return self._estimate.errors is None

    @property
    def llf_se(self) -> float:
        """The Monte Carlo or approximation error of `llf`; 0 if it is exact."""
        return self._estimate.standard_error(self.data.counts)

    @cached_property
    def center_sums(self) -> CenterSums:
        return CenterSums.of(self.leaves, self.effects)

    @cached_property
    def units(self) -> Units | None:
        """The sampling units over the likelihood's rows, unless judges are independent and counted."""
        return None if self.data.sampling.is_simple else self.data.units()

    @cached_property
    def curvature(self) -> Curvature:
        return Curvature.of(self.likelihood, self.values, self.weights)

    @cached_property
    def score_deviations(self) -> Array:
        """The sampling units' whitened scores, whose cross-products are ``H⁻¹V``."""
        assert self.units is not None
        scores = np.zeros((len(self.weights), 0))
        if self.likelihood.parameters.size:
            scores = self.likelihood.row_scores(self.values)[1]
        return self.units.deviations(self.curvature.whitened(scores))

    @cached_property
    def effects(self) -> list[Effects]:
        """For each of `leaves`."""
        if self.units is None:
            return [Effects()] * len(self.leaves)
        return leaf_effects(self.likelihood, self.values, self.leaves, self.data)

    @cached_property
    def design_effect(self) -> float:
        """How many times larger the mean ranks' variance is than for independent, unweighted rows."""
        return (
            1.0
            if self.units is None
            else rank_effect(self.units, self.likelihood.rows, self.weights)
        )

    @property
    def _inflated_size(self) -> float:
        """The number of continuous parameters, each times its design effect."""
        sizes = [leaf.likelihood.parameters.size for leaf in self.leaves]
        effects = [each.continuous for each in self.effects]
        n_shares = self.likelihood.parameters.size - sum(sizes)
        return float(np.dot(sizes, effects) + n_shares * np.mean(effects))

    @property
    def df_model(self) -> int:
        """The number of parameters estimated, counting each centre as one."""
        return self.likelihood.parameters.size + self.likelihood.parameters.n_centers

    @property
    def center_sum(self) -> str:
        """How the likelihood was summed over centres: "exact", "estimated" or "bound".

        An estimate's error is in `aic_se` and `bic_se`. With a bound, AIC and BIC are too high.
        """
        return self.center_sums.method

    @property
    def effective_df(self) -> float:
        """``d + 2 (llf - Σ q(μ) log L(μ))``, for d continuous parameters.

        q(μ) is the centre μ's share of the summed likelihood. A certain centre adds nothing, and a
        vague one about m - 2 (compare Spiegelhalter, Best, Carlin and van der Linde 2002).
        Under Cayley's, Hamming's and Ulam's distances, a centre of over 8 items that may be mere
        luck can look certain, so there ``llf - log(Σ L(μ) / m!)`` stands for the bracket.
        Under a survey's design, each term is multiplied by its design effect.
        """
        return self._inflated_size + 2 * self.center_sums.shortfall

    @property
    def aic(self) -> float:
        """``-2 llf + 2 effective_df``."""
        return -2 * self.llf + 2 * self.effective_df

    @property
    def bic(self) -> float:
        """``-2 log(Σ L(μ) / m!) + d log(n)``, for d continuous parameters and n judges.

        A certain centre costs ``2 log m!``, and a vague one less. Judges who order nothing are not
        counted. Under a survey's design, each penalty is multiplied by its design effect.
        """
        summed = self.llf - self.center_sums.cost
        return -2 * summed + math.log(self.data.n_informative or 1) * self._inflated_size

    @property
    def aic_se(self) -> float:
        """The simulation error of `aic`, from the likelihood and the sum over centres."""
        return 2 * math.hypot(self.llf_se, 2 * self.center_sums.shortfall_se)

    @property
    def bic_se(self) -> float:
        """The simulation error of `bic` and `icl`."""
        return 2 * math.hypot(self.llf_se, self.center_sums.cost_se)

    @property
    def weak_center(self) -> bool:
        """Whether the data is so near uniformity that the centre may be mere luck.

        That is so if the likelihood, averaged over all centres, is less than 150 times the uniform
        one: short of very strong evidence, on the scale of Kass and Raftery (1995).
        """
        return self.center_sums.is_weak
