"""What a fit returns."""

from __future__ import annotations

import math
from functools import cached_property
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rankmodels._types import Seed
from rankmodels.distribution.base import RankDistribution
from rankmodels.fitting import covariance, criteria, imputation, intervals, summary, ties
from rankmodels.fitting.climb import Settings
from rankmodels.fitting.restarts import SAME_MAXIMUM, Outcome

if TYPE_CHECKING:
    from rankmodels.inference.bootstrap import BootstrapResult
    from rankmodels.inference.outcome import TestResult


class FitResult:
    """A fitted model, in the manner of statsmodels. Statistics are computed on demand.

    The best of m! centres fits noise, so AIC, BIC and the interval of a dispersion use the
    likelihood summed over all centres. Standard errors are conditional on the centre.

    Attributes
    ----------
    model : RankDistribution
        As it was passed to ``fit``.
    data : Rankings or MultiRankings
    llf : float
        The maximum log-likelihood.
    converged : bool
    n_candidates : int or None
        How many centres ``search="frequent"`` tried.
    trace : list
        The objective at each step of the winning run.
    time : float
        Seconds, with any compilation.

    Examples
    --------
    >>> result = rm.fit(rm.Mallows(), rm.datasets.load("rugby"))
    >>> result.to_frame().round(3)
           estimate  std_err  lower  upper
    theta     0.512    0.165  0.103   0.83
    """

    def __init__(
        self, model: RankDistribution, data: Any, settings: Settings, outcome: Outcome, time: float
    ) -> None:
        (run, move), self._start_values = outcome
        self.model, self.data, self.settings, self.time = model, data, settings, time
        self.fitted: Any = run.model
        self.llf = run.value - run.model.log_prior() + 0.0
        self.trace, self.converged, self.method = run.trace, run.converged, settings.method
        self.n_candidates, self.move = move.n_candidates, move
        self._intervals: dict[tuple[float, str], pd.DataFrame] = {}
        self._estimate.require_precision(data.counts, model.name)

    def __repr__(self) -> str:
        return f"<FitResult: {self.distribution!r}, llf={self.llf:.3f}>"

    def _repr_html_(self) -> str:
        return self.summary().as_html()

    @cached_property
    def distribution(self) -> Any:
        """The model with every parameter set."""
        return self.fitted.labelled()

    @property
    def nobs(self) -> float:
        """The number of judges."""
        return self.data.nobs

    @property
    def df_model(self) -> int:
        """The number of parameters estimated, counting each centre as one."""
        return self.fitted.n_parameters()

    @cached_property
    def center_sums(self) -> criteria.CenterSums:
        return criteria.CenterSums.of(self.fitted, *self.data.weighted_rows())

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
        """
        return len(self.fitted.vector()) + 2 * self.center_sums.shortfall

    @property
    def aic(self) -> float:
        """``-2 llf + 2 effective_df``."""
        return -2 * self.llf + 2 * self.effective_df

    @property
    def bic(self) -> float:
        """``-2 log(Σ L(μ) / m!) + d log(n)``, for d continuous parameters and n judges.

        A certain centre costs ``2 log m!``, and a vague one less. Judges who order nothing are not
        counted.
        """
        summed = self.llf - self.center_sums.cost
        return -2 * summed + math.log(self.data.n_informative or 1) * len(self.fitted.vector())

    @property
    def aic_se(self) -> float:
        """The simulation error of `aic`, from the likelihood and the sum over centres."""
        return 2 * math.hypot(self.llf_se, 2 * self.center_sums.shortfall_se)

    @property
    def bic_se(self) -> float:
        """The simulation error of `bic` and `icl`."""
        return 2 * math.hypot(self.llf_se, self.center_sums.cost_se)

    @cached_property
    def _estimate(self) -> Any:
        return self.fitted.estimate(self.data.rows)

    @property
    def exact(self) -> bool:
        """Whether the likelihood is computed, rather than simulated or approximated."""
        return self._estimate.errors is None

    @property
    def llf_se(self) -> float:
        """The Monte Carlo or approximation error of `llf`; 0 if it is exact."""
        return self._estimate.standard_error(self.data.counts)

    @property
    def llf_obs(self) -> pd.Series:
        """Each row's log-likelihood, before its weight."""
        return pd.Series(self._estimate.log_p[self.data.inverse], self.data.index, name="llf")

    @cached_property
    def proved_optimal(self) -> bool:
        """Whether no other values of the parameters, centre included, can be better."""
        if not (self.move.proved and self.converged and self.exact):
            return False
        leaves = self.fitted.weighted_leaves(*self.data.weighted_rows())
        return all(leaf.model.is_best_at_its_center(leaf.rows, leaf.weights) for leaf in leaves)

    @property
    def tied_centers(self) -> Any:
        """The equally good centres that were found (at most 1,000); by question, if several."""

        def label(found: Any, model: Any) -> list[Any]:
            if found is None:
                name = model.center_name
                found = [] if name is None else [model.values[name]]
            return [tuple(model.items[i] for i in center) for center in found]

        if isinstance(self.move.ties, dict):
            return {key: label(found, self.fitted[key]) for key, found in self.move.ties.items()}
        return label(self.move.ties, self.fitted)

    @cached_property
    def weak_center(self) -> bool:
        """Whether the data is so near uniformity that the centre may be mere luck.

        That is so if the likelihood, averaged over all centres, is less than 150 times the uniform
        one: short of very strong evidence, on the scale of Kass and Raftery (1995).
        """
        return self.center_sums.is_weak

    @cached_property
    def cautions(self) -> list[str]:
        """What went wrong or is degenerate. ``fit`` also gives each as a warning."""
        unfinished = [] if self.converged else ["The fit did not converge: raise max_iter."]
        return unfinished + self.fitted.cautions(*self.data.weighted_rows())

    @property
    def params(self) -> pd.Series:
        """The continuous parameters that were estimated."""
        return pd.Series(self.fitted.report(), self.fitted.layout().names, float)

    @cached_property
    def _covariance(self) -> Any:
        return covariance.covariance(self.fitted, *self.data.weighted_rows())

    def cov_params(self) -> pd.DataFrame:
        """The inverse of the observed information, for `params`."""
        names = self.fitted.layout().names
        return pd.DataFrame(self._covariance, names, names, copy=True)

    @property
    def bse(self) -> pd.Series:
        """Standard errors. NaN for an estimate at the end of its range, which has none."""
        return pd.Series(np.sqrt(self._covariance.diagonal()), self.fitted.layout().names)

    @property
    def quasi_bse(self) -> pd.Series:
        """For log-worths, errors from which that of any difference is about ``√(a² + b²)``.

        See Firth and de Menezes (2004), "Quasi-variances", Biometrika 91.
        """
        cov = self.cov_params()
        if len(cov) < 2 or not all(name.startswith("log_") for name in cov.index):
            raise ValueError("quasi standard errors are for the log-worths of one model")
        return np.sqrt(covariance.quasi_variances(cov))

    @property
    def tvalues(self) -> pd.Series:
        """Wald statistics against 0, for the parameters that may be on either side of it."""
        return (self.params / self.bse).where(np.array(self.fitted.layout().lower) < 0)

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided p-values of `tvalues`."""
        return self.tvalues.map(lambda z: math.erfc(abs(z) / math.sqrt(2)))

    def wald_test(self, restrictions: Any) -> Any:
        """statsmodels' Wald test that a matrix times `params` is 0, or of ``(matrix, values)``."""
        from statsmodels.base.model import LikelihoodModelResults

        carrier = summary.NamedParameters(list(self.params.index))
        results = LikelihoodModelResults(carrier, self.params.to_numpy(), self._covariance)
        results.df_resid = self.nobs - self.df_model
        return results.wald_test(restrictions, use_f=False, scalar=True)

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
        for path, leaf in self.fitted.leaves():
            for term, names in leaf.terms().items():
                restrictions = identity.loc[[intervals.full_name(path, name) for name in names]]
                test = self.wald_test(restrictions.to_numpy())
                tests[intervals.full_name(path, term)] = test.statistic, len(names), test.pvalue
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
            centre, and "profile" refits it. With a θ for each place, "summed" is also conditional
            on the centre, except near uniformity.
        """
        if not 0 < alpha < 1 or method not in ("summed", "wald", "profile"):
            raise ValueError(
                "alpha must be between 0 and 1, and method 'summed', 'wald' or 'profile'"
            )
        if (alpha, method) not in self._intervals:
            self._intervals[alpha, method] = self._compute_intervals(alpha, method)
        return self._intervals[alpha, method].copy()

    def _compute_intervals(self, alpha: float, method: str) -> pd.DataFrame:
        z = NormalDist().inv_cdf(1 - alpha / 2)
        if method == "profile":
            rows, weights = self.data.weighted_rows()
            return intervals.profile(self.fitted, rows, weights, self.settings, z)
        table = pd.DataFrame(
            {"lower": self.params - z * self.bse, "upper": self.params + z * self.bse}
        )
        if method == "summed":
            table = intervals.summed(self.center_sums, table, z)
        layout = self.fitted.layout()
        return table.apply(np.clip, args=(layout.lower, layout.upper)) if len(table) else table

    def to_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """A row per parameter: estimate, standard error and interval."""
        return pd.DataFrame({"estimate": self.params, "std_err": self.bse}).join(
            self.conf_int(alpha)
        )

    def summary(self, alpha: float = 0.05) -> summary.Summary:
        """A report that prints as text, shows as HTML in notebooks, and has ``as_latex()``."""
        return summary.Summary(self, alpha)

    # Clusters. A plain model has one.

    @property
    def components(self) -> tuple[Any, ...]:
        """Each cluster's distribution."""
        return getattr(self.distribution, "components", (self.distribution,))

    @property
    def proportions(self) -> pd.Series:
        """Each cluster's share of the judges."""
        shares = getattr(self.distribution, "proportions", (1.0,))
        return pd.Series(shares, name="proportion").rename_axis("cluster")

    def predict(self, data: Any) -> pd.DataFrame:
        """The posterior probability of each cluster for the judges of ``data``."""
        model, data = self.distribution.prepare_to_score(data)
        impossible = np.isneginf(model.log_rows(data.rows))[data.inverse]
        if impossible.any():
            raise ValueError(
                f"row {data.index[impossible].tolist()[0]!r} has probability 0 in every cluster"
            )
        return self._memberships(model, data)

    @staticmethod
    def _memberships(model: Any, data: Any) -> pd.DataFrame:
        shares = model.responsibilities(data.rows).T[data.inverse]
        return pd.DataFrame(shares, data.index).rename_axis(columns="cluster")

    @property
    def memberships(self) -> pd.DataFrame:
        """The posterior probability of each cluster, with the input's index."""
        return self._memberships(self.fitted, self.data)

    @property
    def labels(self) -> pd.Series:
        """Each row's most probable cluster."""
        return self.memberships.idxmax(axis=1).rename("cluster")

    @cached_property
    def entropy(self) -> float:
        """``-Σ weight · membership · log(membership)``: 0 if the clusters do not overlap."""
        shares = self.fitted.responsibilities(self.data.rows)
        return float(
            0 - (shares * np.log(np.maximum(shares, 1e-300))).sum(axis=0) @ self.data.counts
        )

    @property
    def icl(self) -> float:
        """``bic + 2 entropy`` (Biernacki, Celeux and Govaert 2000)."""
        return self.bic + 2 * self.entropy

    @property
    def starts(self) -> pd.Series:
        """The objective that each start, and then each round of reseating, had when it stopped.

        On large data under a costly model, these are for the sample of judges that was explored.
        """
        return pd.Series(self._start_values, name="llf").rename_axis("start")

    @property
    def n_best_starts(self) -> int:
        """How many of `starts` ended within 0.05 of the best of them."""
        return int((self.starts >= self.starts.max() - SAME_MAXIMUM).sum())

    def completions(self) -> Any:
        """Each row's most likely complete ordering, and its probability given the row.

        ``proved`` is False where the row has over 40,320 completions, so that a local search ran.
        With several questions, a dict of such tables.
        """
        return imputation.completions(self.fitted, self.data)

    def centers(self) -> pd.DataFrame:
        """A row per cluster and question: the model, its centre or modal order, its dispersion.

        Neighbours that the data cannot tell apart are joined by "=".
        """
        rows = [
            (
                ".".join(map(str, leaf.path)),
                leaf.model.name,
                ties.center_text(leaf),
                summary.describe_leaf(leaf.model)[1],
            )
            for leaf in self.fitted.weighted_leaves(*self.data.weighted_rows())
        ]
        return pd.DataFrame(rows, columns=["part", "model", "center", "dispersion"]).set_index(
            "part"
        )

    # Resampling.

    def goodness_of_fit(
        self,
        n_boot: int = 999,
        rng: Seed = None,
        *,
        statistic: str = "pearson",
        n_jobs: int | None = None,
    ) -> TestResult:
        """Test the model by a parametric bootstrap. See ``rankmodels.goodness_of_fit``."""
        from rankmodels.inference.goodness import goodness_of_fit

        return goodness_of_fit(self, n_boot, rng, statistic=statistic, n_jobs=n_jobs)

    def residuals(self, table: str = "pairwise") -> pd.DataFrame:
        """Observed and expected "pairwise" or "rank" counts. See ``rankmodels.residuals``."""
        from rankmodels.inference.residuals import residuals

        return residuals(self, table)

    def bootstrap(
        self,
        n_boot: int = 999,
        rng: Seed = None,
        *,
        parametric: bool = False,
        n_jobs: int | None = None,
    ) -> BootstrapResult:
        """Refit to resampled judges. See ``rankmodels.bootstrap``."""
        from rankmodels.inference.bootstrap import bootstrap

        return bootstrap(self, n_boot, rng, parametric=parametric, n_jobs=n_jobs)

    def test_center(
        self, center: Any, n_boot: int = 999, rng: Seed = None, *, n_jobs: int | None = None
    ) -> TestResult:
        """Test a stated centre. See ``rankmodels.center_test``."""
        from rankmodels.inference.likelihood_ratio import center_test

        return center_test(self, center, n_boot, rng, n_jobs=n_jobs)
