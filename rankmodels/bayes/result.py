"""`posterior`, and what it returns."""

import warnings
from collections.abc import Iterator
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from rankmodels import limits
from rankmodels._tasks import generator, progress
from rankmodels._types import Array, Labels, Seed
from rankmodels.bayes import report
from rankmodels.bayes.outcome import N_CHAINS, Outcome
from rankmodels.bayes.priors import Priors, chosen_priors
from rankmodels.bayes.solve import independent_targets, require_independent_judges, solve
from rankmodels.bayes.target import Target
from rankmodels.bayes.totals import Totals
from rankmodels.core.composite import leaves
from rankmodels.core.distribution import RankDistribution, tie
from rankmodels.core.domains import Center, Worths
from rankmodels.core.likelihood import Likelihood
from rankmodels.core.parameters import Values, full_name
from rankmodels.data import observations
from rankmodels.data.observations import Data
from rankmodels.errors import FitWarning, require_count
from rankmodels.families.logit import Coefficients
from rankmodels.families.mixture import MixtureLikelihood
from rankmodels.inference import imputation
from rankmodels.inference.consensus import CenterQuestions, consensus_of
from rankmodels.results.summary import Summary
from rankmodels.search.center_law import Tables


def posterior(
    model: RankDistribution,
    data: Data,
    *,
    priors: Priors | None = None,
    draws: int = 4000,
    rng: Seed = None,
) -> Posterior:
    """The distribution of the parameters given the data: ``prior × likelihood / evidence``.

    It is exact for a centre and one dispersion wherever the centres can be summed. Otherwise four
    chains run until they agree, and warn if their work runs out first.

    Parameters
    ----------
    priors : dict, optional
        Frozen ``scipy.stats`` distributions by parameter name, each cut to its parameter's range. By
        default a centre, p and the shares of worths or clusters are uniform, θ is exponential with a
        mean that is moderate for the distance and the number of items, and a coefficient is normal.
    draws : int
        How many are kept. A sampler aims at an effective size of at least a tenth of them.
    rng : int or Generator, optional
        The default is a fixed seed, so a call always repeats.

    References
    ----------
    Vitelli, Sørensen, Crispino, Frigessi and Arjas (2018), "Probabilistic preference learning with
    the Mallows rank model", Journal of Machine Learning Research 18.

    Examples
    --------
    >>> post = posterior(rm.Mallows(), rm.datasets.load("rugby"))
    >>> post.exact, post.top(1).round(2).to_dict()
    (True, {'Scotland': 0.92, 'Wales': 0.05, 'England': 0.03, 'Ireland': 0.01})
    """
    if not isinstance(model, RankDistribution):
        raise TypeError(f"the first argument must be a model such as ISR(), not {model!r:.60}")
    require_count("draws", draws, 40)
    likelihood, tied = tie(model, data)
    require_independent_judges(likelihood, tied)
    return _solved(model, [data], likelihood, _targets(likelihood, tied), priors, draws, rng)


def _targets(likelihood: Likelihood, data: Data) -> list[Target]:
    rows, weights = data.weighted_rows()
    return independent_targets(likelihood if rows is data.rows else likelihood.on(rows), weights)


def _solved(
    model: RankDistribution,
    batches: list[Data],
    likelihood: Likelihood,
    targets: list[Target],
    priors: Priors | None,
    draws: int,
    rng: Seed,
) -> Posterior:
    outcome = solve(likelihood, targets, priors, -(-draws // N_CHAINS) * N_CHAINS, generator(rng))
    result = Posterior(model, batches, likelihood, outcome, priors, draws)
    result._targets = targets
    for caution in result.cautions:
        warnings.warn(caution, FitWarning, stacklevel=3)
    return result


class Posterior(CenterQuestions):
    """What `posterior` returns. Tables of the centre are exact if ``exact`` is, and else from the draws.

    Attributes
    ----------
    model : RankDistribution
        As it was passed.
    converged : bool
        Whether R-hat is below 1.01, and the effective sample size at least a tenth of the draws.
    r_hat, ess : float
        Their worst values over the parameters, the ranks and the log-likelihood (Vehtari et al. 2021).
    llf_se : float
        The error of the log-likelihood itself, if that is simulated or approximated.
    """

    def __init__(
        self,
        model: RankDistribution,
        batches: list[Data],
        likelihood: Likelihood,
        outcome: Outcome,
        priors: Priors | None,
        draws: int,
    ) -> None:
        """``likelihood`` is tied to any of the rows."""
        self.model, self._batches, self._likelihood = model, batches, likelihood
        self._items = likelihood.items
        self._outcome, self._stated, self._n_wanted = outcome, dict(priors or {}), draws
        self.converged, self.r_hat, self.llf_se = outcome.converged, outcome.r_hat, outcome.llf_se
        self.ess = float(outcome.n_draws) if outcome.is_summed else outcome.ess

    def __repr__(self) -> str:
        how = "exact" if self.exact else "approximate" if self.converged else "not converged"
        return f"<Posterior: {self.model.name}, {how}, {self._outcome.n_draws:,} draws>"

    def _repr_html_(self) -> str:
        return self.summary().as_html()

    @cached_property
    def data(self) -> Data:
        """All the data, with that of any updates."""
        return observations.concatenated(self._batches)

    @cached_property
    def _targets(self) -> list[Target]:
        return _targets(*self._tied(self.data))

    def _tied(self, data: Data) -> tuple[Likelihood, Data]:
        """A likelihood of other rows that takes this posterior's values."""
        data = observations.among(data, self._likelihood.items)
        if data.rows.has_draws and not (self._likelihood.rows.has_draws or self.model._makes_draws):
            raise ValueError(
                "the new rows have draws, but this posterior was given none to learn from"
            )
        if not (self.model._has_covariates or self._likelihood.rows.has_draws):
            return tie(self.model, data)
        data = tie(cast(RankDistribution, self._likelihood.distribution(self._values(0))), data)[1]
        if type(data.rows) is not type(self._likelihood.rows):
            raise ValueError(
                "the new rows must be partial orders if the old ones are, and otherwise not"
            )
        return self._likelihood.on(data.rows), data

    def _values(self, draw: int) -> Values:
        chain, at = draw % N_CHAINS, draw // N_CHAINS
        drawn = {place: each[chain, at] for place, each in self._outcome.draws.items()}
        return tuple(
            drawn.get(place, each) for place, each in enumerate(self._likelihood.parameters.fixed)
        )

    def _some(self, most: int) -> Iterator[Values]:
        n = self._outcome.n_draws
        picked = np.linspace(0, n - 1, min(most, n)).round().astype(int).tolist()
        return map(self._values, progress(picked, "Draws", len(picked)))

    @property
    def exact(self) -> bool:
        """Whether nothing was sampled but the independent draws, and the likelihood is exact."""
        return self._outcome.is_summed and not self.llf_se

    @property
    def cautions(self) -> list[str]:
        """What went wrong. `posterior` also gives each as a warning."""
        stopped = (
            f"The sampler has not converged: its work ran out with R-hat at {self.r_hat:.3f} and an "
            f"effective sample size of {self.ess:.0f}. More draws allow it more work."
        )
        return [] if self.converged else [stopped]

    @property
    def priors(self) -> dict[str, Any]:
        """The prior of each continuous parameter, in the form that `posterior` takes.

        Defaults are included, but for a formula's coefficients: theirs is for standardised columns.
        """
        table, chosen = (
            self._likelihood.parameters.table,
            chosen_priors(self._likelihood, self._stated),
        )
        return {
            full_name(table[at].path, table[at].name): prior
            for at, (prior, is_stated) in chosen.items()
            if is_stated or not isinstance(table[at].domain, Coefficients)
        }

    @cached_property
    def _evidence(self) -> tuple[float, ...]:
        return self._outcome.evidence()

    @property
    def log_evidence(self) -> float:
        """``log ∫ prior × likelihood``, by which `compare` ranks posteriors."""
        return float(self._evidence[0])

    @property
    def log_evidence_se(self) -> float:
        """Its simulation error; 0 if it is exact."""
        return float(np.hypot(self._evidence[1], self.llf_se))

    def distributions(self, n: int = 100) -> list[RankDistribution]:
        """The model at n evenly spaced draws, for any other question that a model answers."""
        require_count("n", n)
        return [
            cast(RankDistribution, self._likelihood.distribution(each)) for each in self._some(n)
        ]

    # The continuous parameters.

    @cached_property
    def _samples(self) -> pd.DataFrame:
        parameters, each = self._likelihood.parameters, self._outcome.n_draws // N_CHAINS
        index = pd.MultiIndex.from_product([range(N_CHAINS), range(each)], names=["chain", "draw"])
        rows = [parameters.report(self._values(chain + N_CHAINS * at)) for chain, at in index]
        return pd.DataFrame(
            np.reshape(rows, (len(index), -1)), index, [x.name for x in parameters.reported()]
        )

    @property
    def samples(self) -> pd.DataFrame:
        """A row of parameters for each draw."""
        return self._samples.copy()

    def to_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """A row per parameter: its mean, its standard deviation and an interval with equal tails."""
        if not 0 < alpha < 1:
            raise ValueError(f"alpha must be between 0 and 1, not {alpha!r}")
        chances, samples = [alpha / 2, 1 - alpha / 2], self._samples
        table = pd.DataFrame({"mean": samples.mean(), "sd": samples.std()})
        table[["lower", "upper"]] = np.quantile(samples.to_numpy(), chances, axis=0).T
        for place, (mean, sd, quantiles) in self._outcome.marginals.items():
            name, domain, items, _, path = self._likelihood.parameters.table[place]
            table.loc[full_name(path, domain.reported(name, items)[0].name)] = [
                mean,
                sd,
                *np.quantile(quantiles, chances),
            ]
        return table

    @property
    def params(self) -> pd.Series:
        """Posterior means."""
        return self.to_frame()["mean"].rename(None)

    @property
    def bse(self) -> pd.Series:
        """Posterior standard deviations."""
        return self.to_frame()["sd"].rename(None)

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Credible intervals with equal tails."""
        return self.to_frame(alpha)[["lower", "upper"]]

    # The centre.

    @cached_property
    def _center_draws(self) -> dict[Labels, tuple[Labels, int, Array]]:
        """For each plain model with an order: its items, that parameter's place, and its draws."""
        found, parameters, n = {}, self._likelihood.parameters, self._outcome.n_draws
        for path in dict.fromkeys(each.path for each in parameters.table):
            center = parameters.place_of(Center, path)
            if (
                place := parameters.place_of(Worths, path) if center is None else center
            ) is not None:
                drawn: Any = self._outcome.draws.get(place, parameters.fixed[place])
                items = parameters.table[place].items
                drawn = np.broadcast_to(np.reshape(drawn, (-1, len(items))), (n, len(items)))
                found[path] = items, place, np.argsort(-drawn, axis=1) if center is None else drawn
        return found

    @cached_property
    def _center_tables(self) -> dict[Labels, tuple[Labels, Tables]]:
        return {
            path: (items, self._outcome.tables.get(place) or Tables.of(drawn))
            for path, (items, place, drawn) in self._center_draws.items()
        }

    def rank_intervals(self, alpha: float = 0.05) -> pd.DataFrame:
        """Each item's rank in the `consensus`, with an interval that has equal tails."""
        if not 0 < alpha < 1:
            raise ValueError(f"alpha must be between 0 and 1, not {alpha!r}")
        return self._rank_intervals(alpha)

    # Judges.

    def logpmf(self, data: Data) -> pd.Series:
        """The log of each row's probability, averaged over up to 1,000 draws."""
        likelihood, data = self._tied(observations.require_rankings(data))
        total, n = np.full(len(data.rows), -np.inf), 0
        for n, values in enumerate(self._some(limits.PREDICTIVE_DRAWS), 1):  # noqa: B007
            total = np.logaddexp(total, likelihood.log_prob(values).log_p)
        log_p = total - np.log(n)
        if isinstance(likelihood, MixtureLikelihood) and likelihood.panel.has_repeats:
            raise ValueError(
                "a judge's rows share a cluster, so pass them one by one: use data.with_design()"
            )
        series = pd.Series(log_p[data.inverse], data.index, name="logpmf")
        series.attrs.update(exact=False, n_draws=n)
        return series

    @cached_property
    def memberships(self) -> pd.DataFrame:
        """Each judge's chance of being in each cluster. A plain model has one."""
        likelihood, data = self._tied(self.data)
        shares = np.ones((1, len(data.rows)))
        if isinstance(likelihood, MixtureLikelihood):
            n = min(limits.PREDICTIVE_DRAWS, self._outcome.n_draws)
            shares = sum(map(likelihood.memberships, self._some(n)), np.zeros(1)) / n
        return pd.DataFrame(shares.T[data.inverse], data.index).rename_axis(columns="cluster")

    def completions(self) -> Any:
        """Each judge's likeliest complete ranking, its chance, and any likeliest cluster.

        Chances are means over 40 draws, or as few as 3 where rows have thousands of completions.
        With several questions, a dict of such tables.
        """
        likelihood, data = self._tied(self.data)
        drawn = list(self._some(limits.COMPLETING_DRAWS))
        plain = list(leaves(likelihood, drawn[0], data.counts))
        found = imputation.completions(self.model, likelihood, data, drawn, plain)
        if self.memberships.shape[1] > 1 and isinstance(found, pd.DataFrame):
            found["cluster"] = self.memberships.to_numpy().argmax(axis=1)
        return found

    def update(self, more_data: Data, rng: Seed = None) -> Posterior:
        """The posterior of all the data, under the same priors.

        Only the new rows are read for Kendall's distance; for the footrule, Spearman's and Hamming's on
        complete rows; and for Plackett-Luce without ties up to 12 items. Otherwise all are read again.
        """
        batches = [*self._batches, observations.require_rankings(more_data)]
        is_plain = more_data.sampling.is_simple and not more_data.rows.has_draws
        are_totals = all(isinstance(target, Totals) for target in self._targets)
        if is_plain and are_totals and observations.has_only(more_data, self._likelihood.items):
            likelihood, data = self._tied(more_data)
            pairs = zip(self._targets, _targets(likelihood, data), strict=True)
            sums = [
                new.plus(old)
                for old, new in pairs
                if isinstance(old, Totals) and isinstance(new, Totals)
            ]
            if len(sums) == len(self._targets):
                return _solved(
                    self.model, batches, likelihood, [*sums], self._stated, self._n_wanted, rng
                )
        everything = observations.concatenated(batches)
        return posterior(self.model, everything, priors=self._stated, draws=self._n_wanted, rng=rng)

    def summary(self, alpha: float = 0.05) -> Summary:
        """A report that prints as text, shows as HTML in notebooks, and has ``as_latex()``."""
        orders = {
            path: list(table.index)
            for path, table in self._by_path(lambda ranks, _: consensus_of(ranks)).items()
        }
        return report.summary(self, self._likelihood.parameters, self._outcome, orders, alpha)

    def to_arviz(self) -> Any:
        """A ``DataTree`` for ArviZ: parameters, the centre's ranks, and each judge's log-likelihood.

        A row with a frequency of 3 counts as three judges. It needs ``pip install arviz``.
        """
        likelihood, data = self._tied(self.data)
        ranks = {path: (items, drawn) for path, (items, _, drawn) in self._center_draws.items()}
        return report.to_arviz(
            self._samples, ranks, likelihood, data, self._some(self._outcome.n_draws)
        )
