"""What a fit returns."""

from __future__ import annotations

import math
from functools import cached_property
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rankmodels._types import Seed
from rankmodels.data import tables
from rankmodels.distribution.base import RankDistribution
from rankmodels.fitting import covariance, imputation, summary
from rankmodels.fitting.climb import Settings
from rankmodels.fitting.restarts import SAME_MAXIMUM, Outcome

if TYPE_CHECKING:
    from rankmodels.inference.bootstrap import BootstrapResult
    from rankmodels.inference.outcome import TestResult


class FitResult:
    """A fitted model, in the manner of statsmodels. Statistics are computed on demand.

    A centre counts as one parameter in AIC and BIC, and standard errors are conditional on it.

    Attributes
    ----------
    model : RankDistribution
        As it was passed to ``fit``.
    data : Rankings or MultiRankings
    llf : float
        The maximum log-likelihood.
    converged : bool
    proved_optimal : bool
        Whether no other centre can be better. It is False for mixtures.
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
    theta     0.512    0.165  0.189  0.836
    """

    def __init__(
        self, model: RankDistribution, data: Any, settings: Settings, outcome: Outcome, time: float
    ) -> None:
        (run, move), self._start_values = outcome
        self.model, self.data, self.settings, self.time = model, data, settings, time
        self.fitted: Any = run.model
        self.llf = run.value - run.model.log_prior() + 0.0
        self.trace, self.converged, self.method = run.trace, run.converged, settings.method
        self.n_candidates, self._ties, self._proved = move.n_candidates, move.ties, move.proved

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
        """The number of parameters estimated."""
        return self.fitted.n_parameters()

    @property
    def aic(self) -> float:
        """``-2 llf + 2 df_model``."""
        return -2 * self.llf + 2 * self.df_model

    @property
    def bic(self) -> float:
        """``-2 llf + log(nobs) df_model``."""
        return -2 * self.llf + math.log(self.nobs) * self.df_model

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

    @property
    def proved_optimal(self) -> bool:
        return bool(self._proved and self.converged and self.exact)

    @property
    def tied_centers(self) -> Any:
        """The equally good centres that were found (at most 1,000); by question, if several."""

        def label(ties: Any, model: Any) -> list[Any]:
            if ties is None:
                name = model.center_name
                ties = [] if name is None else [model.values[name]]
            return [tuple(model.items[i] for i in center) for center in ties]

        if isinstance(self._ties, dict):
            return {key: label(ties, self.fitted[key]) for key, ties in self._ties.items()}
        return label(self._ties, self.fitted)

    @cached_property
    def weak_center(self) -> bool:
        """Whether the fit is so near uniformity that the choice of centre biases the dispersion.

        That is so if ``2 (llf - uniform llf)`` is below ``6 log m!``: in uniform data, the best
        of m! centres reaches up to about a third of that by chance.
        """
        if not self.fitted.n_centers() or self.fitted.center_name is None:
            return False
        gain = self.llf - self.data.counts @ self.data.rows.log_uniform
        return bool(gain < 3 * math.lgamma(self.fitted.n_items + 1))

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

    def conf_int(self, alpha: float = 0.05, *, method: str = "wald") -> pd.DataFrame:
        """Intervals within each parameter's range: "wald", or "profile" likelihood.

        A profile interval also refits the centre, and exists for an estimate at a limit.
        """
        if not 0 < alpha < 1 or method not in ("wald", "profile"):
            raise ValueError("alpha must be between 0 and 1, and method 'wald' or 'profile'")
        if method == "profile":
            from rankmodels.inference.profile import profile_intervals

            return profile_intervals(self, alpha)
        layout, reach = self.fitted.layout(), NormalDist().inv_cdf(1 - alpha / 2) * self.bse
        ends = {"lower": self.params - reach, "upper": self.params + reach}
        return pd.DataFrame({k: np.clip(v, layout.lower, layout.upper) for k, v in ends.items()})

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
        """A row per cluster and question: the model, its centre or modal order, its dispersion."""
        rows = []
        for path, leaf in self.fitted.leaves():
            order, dispersion = summary.describe_leaf(leaf)
            rows.append(
                (".".join(map(str, path)), leaf.name, tables.ordering_text(order), dispersion)
            )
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
