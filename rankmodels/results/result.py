"""What a fit returns."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rankmodels._types import Labels, Seed
from rankmodels.core.composite import Leaf
from rankmodels.core.distribution import RankDistribution, tie_to_score
from rankmodels.core.domains import Center
from rankmodels.core.likelihood import Likelihood
from rankmodels.core.parameters import Values
from rankmodels.data.observations import Data, require_rankings
from rankmodels.families.mixture import MixtureLikelihood
from rankmodels.families.questions import QuestionsLikelihood
from rankmodels.inference import imputation, ties
from rankmodels.inference.bootstrap import BootstrapResult, bootstrap
from rankmodels.inference.fitted import Fit
from rankmodels.inference.goodness import goodness_of_fit
from rankmodels.inference.likelihood_ratio import center_test
from rankmodels.inference.outcome import TestResult
from rankmodels.inference.residuals import residuals
from rankmodels.models.mixture import Mixture
from rankmodels.results import remarks
from rankmodels.results.estimates import Estimates
from rankmodels.results.leaderboard import leaderboard
from rankmodels.results.segments import expected_worths, segment_table
from rankmodels.results.summary import Summary


class FitResult(Estimates):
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

    def __repr__(self) -> str:
        return f"<FitResult: {self.distribution!r}, llf={self.llf:.3f}>"

    def _repr_html_(self) -> str:
        return self.summary().as_html()

    @property
    def method(self) -> str:
        return self.settings.method

    @property
    def n_candidates(self) -> int | None:
        """How many centres ``search="frequent"`` tried."""
        return sum(found.n_candidates or 0 for found in self.move.found.values()) or None

    @cached_property
    def proved_optimal(self) -> bool:
        """Whether no other values of the parameters, centre included, can be better."""
        if not (self.move.proved and self.converged and self.exact):
            return False
        return all(
            leaf.likelihood.is_best_at_its_center(leaf.values, leaf.weights) for leaf in self.leaves
        )

    @property
    def tied_centers(self) -> Any:
        """The equally good centres that were found (at most 1,000); by question, if several."""
        by_path = {leaf.path: _tied_centers(self, leaf) for leaf in self.leaves}
        if isinstance(self.likelihood, QuestionsLikelihood):
            return {question: by_path.get((question,), []) for question in self.likelihood.items}
        return by_path.get((), [])

    @cached_property
    def cautions(self) -> list[str]:
        """What went wrong or is degenerate. ``fit`` also gives each as a warning."""
        unfinished = [] if self.converged else ["The fit did not converge: raise max_iter."]
        if self.n_best_starts <= 1 < len(self.starts):
            how_many = "Only one" if self.n_best_starts else "None"
            unfinished.append(
                f"{how_many} of {len(self.starts)} independent starts reached this maximum, so there "
                "may be a higher one: raise n_starts."
            )
        return unfinished + self.likelihood.cautions(self.values, self.weights)

    def summary(self, alpha: float = 0.05) -> Summary:
        """A report that prints as text, shows as HTML in notebooks, and has ``as_latex()``."""
        table, facts = self.to_frame(alpha), remarks.facts(self, self.proved_optimal)
        if len(self.starts) > 1:
            at_best = f"{self.n_best_starts} of {len(self.starts)}"
            facts.append(["Starts at the best", at_best, "ICL", f"{self.icl:.3f}"])
        if self.tvalues.notna().any():
            letter = "z" if self.units is None else "t"
            table.insert(2, letter, self.tvalues)
            table.insert(3, f"P>|{letter}|", self.pvalues)
        names = {"std_err": "std err", "lower": f"[{alpha / 2:g}", "upper": f"{1 - alpha / 2:g}]"}
        centers = zip(self.leaves, self.centers()["center"], strict=True)
        lines = [
            f"Centre{remarks.of_path(self.data.items, leaf.path)}: {text}"
            for leaf, text in centers
            if text
        ]
        notes = remarks.notes(self, self.proved_optimal, self.n_candidates, self.bse)
        return Summary(
            self.model.name, facts, lines, table.rename(columns=names), self.cautions + notes
        )

    def leaderboard(
        self, alpha: float = 0.05, *, scale: str = "share", n_boot: int = 999, rng: Seed = None
    ) -> pd.DataFrame:
        """A row per item, best first.

        With chance at least ``1 - alpha``, every item's true rank is from its ``best_rank`` to its
        ``worst_rank``: these count the items that are clearly ahead and behind, among all pairs at once
        (Mogstad, Romano, Shaikh and Wilhelm 2024). ``games`` is the number of rows that had the item.

        A model with worths gives each one, with the interval ``lower`` to ``upper``. ``scale="elo"``
        shows them as ``1000 + 400 log10(worth / their geometric mean)``. A model with a centre gives
        each item's ``share`` of first places, and takes its ranks' intervals from ``n_boot`` resamples.

        Examples
        --------
        >>> rm.fit(rm.PlackettLuce(), rm.datasets.load("rugby")).leaderboard().columns.tolist()
        ['rank', 'worth', 'lower', 'upper', 'best_rank', 'worst_rank', 'games']
        """
        return leaderboard(self, alpha, scale, n_boot, rng)

    # Clusters. A plain model has one.

    @property
    def components(self) -> tuple[RankDistribution, ...]:
        """Each cluster's distribution."""
        fitted = self.distribution
        return fitted.components if isinstance(fitted, Mixture) else (fitted,)

    @property
    def proportions(self) -> pd.Series:
        """Each cluster's share of the judges."""
        shares = np.ones(1)
        if isinstance(self.likelihood, MixtureLikelihood):
            shares = self.likelihood.shares.overall(self.values[0])
        return pd.Series(shares, name="proportion").rename_axis("cluster")

    def predict(self, data: Data | pd.DataFrame) -> pd.DataFrame:
        """The probability of each cluster for new judges.

        Given their rankings, it is the posterior. Given only a table of their attributes, it is what
        a membership formula expects of them.
        """
        if isinstance(data, pd.DataFrame):
            if not isinstance(self.likelihood, MixtureLikelihood) or not self.model.membership:
                require_rankings(data)
            assert isinstance(self.likelihood, MixtureLikelihood)
            chances = self.likelihood.shares.on(data).chances(self.values[0])
            return pd.DataFrame(chances.T, data.index).rename_axis(columns="cluster")
        likelihood, data = tie_to_score(self.distribution, data)
        log_p = likelihood.log_prob(likelihood.parameters.fixed).log_p
        impossible = np.isneginf(log_p[data.inverse])
        if impossible.any():
            raise ValueError(
                f"row {data.index[impossible].tolist()[0]!r} has probability 0 in every cluster"
            )
        return _memberships(likelihood, likelihood.parameters.fixed, data)

    @property
    def memberships(self) -> pd.DataFrame:
        """The posterior probability of each cluster, with the input's index."""
        return _memberships(self._on_all_rows, self.values, self.data)

    @property
    def labels(self) -> pd.Series:
        """Each row's most probable cluster."""
        return self.memberships.idxmax(axis=1).rename("cluster")

    @cached_property
    def entropy(self) -> float:
        """``-Σ weight · membership · log(membership)``: 0 if the clusters do not overlap."""
        if not isinstance(self.likelihood, MixtureLikelihood):
            return 0.0
        shares = self.likelihood.memberships(self.values)[:, self.likelihood.panel.first_rows]
        by_judge = (shares * np.log(np.maximum(shares, 1e-300))).sum(axis=0)
        return float(0 - self.likelihood.panel.judge_weights(self.weights) @ by_judge)

    @property
    def icl(self) -> float:
        """``bic + 2 entropy`` (Biernacki, Celeux and Govaert 2000)."""
        return self.bic + 2 * self.entropy

    @property
    def starts(self) -> pd.Series:
        """The objective that each independent start had reached when the search stopped.

        On large data under a costly model, only the best starts on a sample of rows go on.
        """
        return pd.Series(self._starts, name="llf").rename_axis("start")

    @property
    def n_best_starts(self) -> int:
        """How many of `starts` ended within 0.25 of the highest peak that the search saw.

        It is 0 if only a recombination of their clusters reached that peak.
        """
        return self._n_best_starts

    def segments(self, attributes: Iterable[Hashable] | None = None) -> pd.DataFrame:
        """A row per cluster: its share, its centre or worths, and who its judges are.

        A numeric attribute gets its mean, and any other the share of each level. Judges count by
        their weight and membership, and blanks are left out. By default all attributes are shown,
        except text with over 12 levels.

        Examples
        --------
        >>> data = rm.datasets.load("rugby")
        >>> data = data.with_attributes(pd.DataFrame({"year": data.index}, data.index))
        >>> list(rm.fit(rm.Mixture(rm.Mallows(), 2), data).segments().columns)
        ['share', 'center', 'dispersion', 'year']
        """
        return segment_table(self, self.proportions, self.memberships, attributes)

    def expected_worths(self) -> pd.DataFrame:
        """A row per judge: the clusters' worths, averaged by that judge's memberships."""
        return expected_worths(self, self.memberships)

    def completions(self) -> Any:
        """Each row's most likely complete ordering, and its probability given the row.

        ``proved`` is False where the row has over 40,320 completions, so that a local search ran.
        With several questions, a dict of such tables.
        """
        return imputation.completions(
            self.model, self._on_all_rows, self.data, [self.values], self.leaves
        )

    def centers(self) -> pd.DataFrame:
        """A row per cluster and question: the model, its centre or modal order, any dispersion.

        Neighbours that the data cannot tell apart are joined by "=".
        """
        return ties.center_table(self.leaves, self.data.items).dropna(axis=1, how="all")

    # Resampling.

    def goodness_of_fit(
        self,
        n_boot: int = 999,
        rng: Seed = None,
        *,
        statistic: str | None = None,
        n_jobs: int | None = None,
    ) -> TestResult:
        """Test the model by a parametric bootstrap. See ``rankmodels.goodness_of_fit``."""
        return goodness_of_fit(self, n_boot, rng, statistic=statistic, n_jobs=n_jobs)

    def residuals(self, table: str = "pairwise") -> pd.DataFrame:
        """Observed and expected "pairwise" or "rank" counts. See ``rankmodels.residuals``."""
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
        return bootstrap(self, n_boot, rng, parametric=parametric, n_jobs=n_jobs)

    def test_center(
        self, center: Any, n_boot: int = 999, rng: Seed = None, *, n_jobs: int | None = None
    ) -> TestResult:
        """Test a stated centre. See ``rankmodels.center_test``."""
        return center_test(self, center, n_boot, rng, n_jobs=n_jobs)


def _memberships(likelihood: Likelihood, values: Values, data: Data) -> pd.DataFrame:
    shares = np.ones((1, len(data.rows)))
    if isinstance(likelihood, MixtureLikelihood):
        shares = likelihood.memberships(values)
    return pd.DataFrame(shares.T[data.inverse], data.index).rename_axis(columns="cluster")


def _tied_centers(fit: Fit, leaf: Leaf) -> list[Labels]:
    if (place := leaf.likelihood.parameters.place_of(Center)) is None:
        return []
    found = fit.move.ties_of(leaf.path)
    centers = [leaf.values[place]] if found is None else found
    return [Center().decode(center, leaf.likelihood.items) for center in centers]
