"""A fit's standard errors, Wald tests and intervals."""

import math
from functools import cached_property
from statistics import NormalDist
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.special import stdtrit
lazy from statsmodels.base.model import LikelihoodModelResults

from rankmodels._types import Array
from rankmodels.core.domains import Reported, Worths
from rankmodels.core.parameters import full_name
from rankmodels.inference import covariance, intervals
from rankmodels.inference.fitted import Fit
from rankmodels.inference.outcome import two_sided_pvalue


class Estimates(Fit):
    """The part of `FitResult` that follows from the covariance of ``params``."""

    @cached_property
    def _covariance(self) -> Array:
        return self.curvature.covariance(None if self.units is None else self.score_deviations)

    @cached_property
    def _reported(self) -> pd.DataFrame:
        reported = pd.DataFrame(self.likelihood.parameters.reported(), columns=Reported._fields)
        return reported.astype({"signed": bool}).set_axis(self.params.index)

    def cov_params(self) -> pd.DataFrame:
        """For `params`: the inverse of the observed information, or a design's sandwich."""
        names = self.params.index
        return pd.DataFrame(self._covariance, names, names, copy=True)

    @property
    def bse(self) -> pd.Series:
        """Standard errors. NaN for an estimate at the end of its range, which has none."""
        return pd.Series(np.sqrt(self._covariance.diagonal()), self.params.index)

    @property
    def quasi_bse(self) -> pd.Series:
        """For log-worths, errors from which that of any difference is about ``√(a² + b²)``.

        See Firth and de Menezes (2004), "Quasi-variances", Biometrika 91.
        """
        kinds = [type(each.domain) for each in self.likelihood.parameters.continuous]
        if len(kinds) != 1 or not issubclass(kinds[0], Worths) or len(self.params) < 2:
            raise ValueError("quasi standard errors are for the log-worths of one model")
        return np.sqrt(covariance.quasi_variances(self.cov_params()))

    @property
    def _design_df(self) -> float:
        return math.inf if self.units is None else self.units.df

    @property
    def tvalues(self) -> pd.Series:
        """Wald statistics against 0, for the parameters that may be on either side of it."""
        return (self.params / self.bse).where(self._reported["signed"])

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided p-values of `tvalues`."""
        return two_sided_pvalue(self.tvalues, self._design_df)

    def wald_test(self, restrictions: Any) -> Any:
        """statsmodels' Wald test that a matrix times `params` is 0, or of ``(matrix, values)``.

        Under a survey's design it is an F test, adjusted as by Korn and Graubard (1990).
        """
        names = list(self.params.index)  # the little that statsmodels asks of a model
        carrier = SimpleNamespace(data=SimpleNamespace(cov_names=names, param_names=names))
        results = LikelihoodModelResults(carrier, self.params.to_numpy(), self._covariance)
        results.df_resid = self.nobs - self.df_model
        test = results.wald_test(restrictions, use_f=False, scalar=True)
        if self.units is None:
            return test
        results.df_resid = self._design_df - test.df_denom + 1
        if results.df_resid < 1:
            raise ValueError(
                f"the design has too few clusters to test {test.df_denom:g} restrictions"
            )
        widened = self._covariance * self._design_df / results.df_resid
        return results.wald_test(restrictions, cov_p=widened, use_f=True, scalar=True)

    def wald_test_terms(self) -> pd.DataFrame:
        """For each term of a formula, the Wald test that all its coefficients are 0.

        The statistic is ``β' V⁻¹ β``, which is χ² with ``df`` degrees of freedom (Wald 1943). Plain
        Plackett-Luce has the one term ``item``: that all worths are equal.

        Examples
        --------
        >>> rm.fit(rm.PlackettLuce(), rm.datasets.load("rugby")).wald_test_terms().round(3)
              statistic  df  pvalue
        term
        item      9.743   3   0.021
        """
        tests, identity = {}, pd.DataFrame(np.eye(len(self.params)), self.params.index)
        parts = {(): self.likelihood} | {leaf.path: leaf.likelihood for leaf in self.leaves}
        for path, likelihood in parts.items():
            for term, names in likelihood.terms().items():
                restrictions = identity.loc[[full_name(path, name) for name in names]]
                test = self.wald_test(restrictions.to_numpy())
                tests[full_name(path, term)] = test.statistic, len(names), test.pvalue
        if not tests:
            raise ValueError(
                "this model has no terms to test: use wald_test or rankmodels.likelihood_ratio_test"
            )
        figures = [(float(chi2), df, float(pvalue)) for chi2, df, pvalue in tests.values()]
        return pd.DataFrame(figures, pd.Index(tests, name="term"), ["statistic", "df", "pvalue"])

    def conf_int(self, alpha: float = 0.05, *, method: str = "summed") -> pd.DataFrame:
        """Intervals within each parameter's range.

        Parameters
        ----------
        method : {"summed", "wald", "profile"}
            "summed" inverts the likelihood ratio of ``Σ L(μ, θ)`` over all centres μ, and is
            "wald" for a model with no centre to estimate. Near uniformity it alone holds its level,
            and may lie below the estimate, which is then biased. "wald" is conditional on the
            centre, and "profile" refits it. With a θ for each place, "summed" widens "wald"
            by how the estimates vary over the plausible centres.
        """
        if not 0 < alpha < 1 or method not in ("summed", "wald", "profile"):
            raise ValueError(
                "alpha must be between 0 and 1, and method 'summed', 'wald' or 'profile'"
            )
        z = NormalDist().inv_cdf(1 - alpha / 2)
        if self.units is not None:
            z = float(stdtrit(self._design_df, 1 - alpha / 2))
        if method == "profile":
            return intervals.profile(self, z)
        table = pd.DataFrame(
            {"lower": self.params - z * self.bse, "upper": self.params + z * self.bse}
        )
        if method == "summed":
            if z not in self._summed_intervals:
                self._summed_intervals[z] = intervals.summed(self.center_sums, table, z)
            table = self._summed_intervals[z]
        ends = (self._reported[[end]].to_numpy(float) for end in ("least", "most"))
        return pd.DataFrame(np.clip(table.to_numpy(), *ends), table.index, table.columns)

    @cached_property
    def _summed_intervals(self) -> dict[float, pd.DataFrame]:
        return {}

    def to_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """A row per parameter: estimate, standard error and interval."""
        return pd.DataFrame({"estimate": self.params, "std_err": self.bse}).join(
            self.conf_int(alpha)
        )
