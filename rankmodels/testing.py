"""The conformance suite that every model, built in or your own, should pass."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import permutations
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from scipy.stats import chi2

from rankmodels._types import Array, Labels
from rankmodels.core.distribution import RankDistribution, tie
from rankmodels.data.multi import MultiRankings
from rankmodels.data.observations import Data, by_question
from rankmodels.data.rankings import Rankings
from rankmodels.data.tables import label_index
from rankmodels.models.composite import Composite
from rankmodels.models.mixture import Mixture
from rankmodels.models.plackett_luce import PlackettLuce
from rankmodels.results.fit import fit

_DRAWS = 20_000


def check_distribution(
    model: RankDistribution, data: Data | None = None, *, n_items: int = 4, rng: int = 0
) -> list[str]:
    """Check a model against enumeration. Returns the names of the checks.

    It sums to 1; its sampler follows its pmf; incomplete rows are sums over completions; names and
    the order of items do not matter; weights equal repeated rows; EM never descends; and both
    drivers reach the same maximum. An AssertionError names every
    check that fails.

    Parameters that the model leaves out come from a fit to ``data``, which by default is simulated.
    A model with covariates or for several questions needs such data, with 3 to 7 items a question.

    Examples
    --------
    >>> len(check_distribution(rm.Mallows(distance="footrule")))
    8
    """
    generator = np.random.default_rng(rng)
    if data is None:
        items = model.items or range(n_items)
        _require_few(items)
        worths = [3.0 ** generator.permutation(len(items)) for _ in range(2)]
        sources = [PlackettLuce(dict(zip(items, worth, strict=True))) for worth in worths]
        data = Mixture(sources, proportions=[0.8, 0.2]).sample(150, generator)
    fits, failures = _Fits(model, data, generator), []
    distribution = fit(model, data, warn=False).distribution
    judges = [
        _Judges(distribution, key, part, generator) for key, part in by_question(data).items()
    ]
    checks: dict[str, list[_Judges] | list[_Fits]] = {
        "sums_to_one": judges,
        "sampler": judges,
        "mode_and_marginals": judges,
        "incomplete_rows": judges,
        **{name: [fits] for name in ("renaming", "weights", "monotone_em", "drivers_agree")},
    }
    for name, subjects in checks.items():
        try:
            for subject in subjects:
                getattr(subject, name)()
        except AssertionError as error:
            failures.append(f"{name}: {error}")
    if failures:
        raise AssertionError(f"{model.name} fails " + "\n".join(failures))
    return list(checks)


def _require_few(items: Labels | range) -> None:
    if not 3 <= len(items) <= 7:
        raise ValueError("the checks enumerate all orderings, and take from 3 to 7 items")


def _close(actual: ArrayLike, expected: ArrayLike, tolerance: float) -> None:
    np.testing.assert_allclose(np.array(actual, float), np.array(expected, float), 0, tolerance)


class _Judges:
    """One question's distribution, for a judge drawn at random from the data."""

    def __init__(
        self, whole: RankDistribution, question: Hashable, data: Rankings, rng: np.random.Generator
    ) -> None:
        _require_few(data.items)
        self.model = whole if question is None else cast(Composite, whole)[question]
        self.items, self.rng, tied = data.items, rng, tie(self.model, data)[1]
        self.covariates = tied.rows.attributes
        self.shares = [1.0] if self.covariates is None else tied.counts / tied.nobs
        self.ranks = np.array(list(permutations(range(1, data.n_items + 1))))
        self.chances = self._pmf(self.ranks)

    def _pmf(self, ranks: ArrayLike, missing: str | None = None) -> Array:
        """Each row is put to every judge."""
        n, table = len(self.shares), np.asarray(ranks)
        frame = pd.DataFrame(np.repeat(table, n, axis=0), columns=label_index(self.items))
        data = Rankings.from_ranks(frame, missing=missing)
        if self.covariates is not None:
            data = data.with_attributes(
                pd.concat([self.covariates] * len(table), ignore_index=True)
            )
        return self.model.pmf(data).to_numpy().reshape(-1, n) @ self.shares

    def sums_to_one(self) -> None:
        _close(self.chances.sum(), 1, 1e-9)

    def sampler(self) -> None:
        drawn = (
            by_question(self.model.sample(_DRAWS, self.rng))[None]
            .to_ranks()[list(self.items)]
            .value_counts()
        )
        observed = drawn.reindex(pd.MultiIndex.from_arrays(self.ranks.T), fill_value=0).to_numpy()
        expected = _DRAWS * self.chances / self.chances.sum()
        cell = np.where(expected < 5, 0, np.arange(len(expected)) + 1)
        observed, expected = np.bincount(cell, observed), np.bincount(cell, expected)
        statistic = ((observed - expected) ** 2 / np.maximum(expected, 1)).sum()
        if not chi2.sf(statistic, len(expected)) > 1e-6:
            raise AssertionError(f"draws differ from the pmf (χ² = {statistic:.0f})")

    def mode_and_marginals(self) -> None:
        order = list(self.items)
        if self.covariates is None or not self.covariates.shape[1]:  # or each judge has a mode
            mode = self.model.mode()
            _close(self._pmf([[mode.index(item) + 1 for item in order]]), self.chances.max(), 1e-12)
        ahead = self.ranks[:, :, None] < self.ranks[:, None]
        placed = self.ranks[:, :, None] == np.arange(1, len(order) + 1)
        pairs, ranks = self.model.pairwise_probabilities(), self.model.rank_probabilities()
        _close(pairs.loc[order, order], np.tensordot(self.chances, ahead, 1), 1e-9)
        _close(ranks.loc[order], np.tensordot(self.chances, placed, 1), 1e-9)

    def incomplete_rows(self) -> None:
        m = len(self.items)
        for _ in range(12):
            row, block = self.rng.choice(self.ranks), np.cumsum(self.rng.random(m) < 0.5)
            allowed = (block[self.ranks - 1] == block[row - 1]).all(axis=1)
            tied = np.searchsorted(block, block[row - 1]) + 1
            _close(self._pmf([tied]), self.chances[allowed].sum(), 1e-9)
            known = self.rng.permutation(m) < self.rng.integers(1, m)
            allowed = (self.ranks[:, known] == row[known]).all(axis=1)
            gapped = np.where(known, row, np.nan)
            _close(self._pmf([gapped], "unknown"), self.chances[allowed].sum(), 1e-9)
        seen = np.insert(self.ranks[self.ranks[:, -1] == m, :-1].astype(float), 1, np.nan, axis=1)
        _close(self._pmf(seen, "absent").sum(), 1, 1e-9)


@dataclass
class _Fits:
    """Fits of the whole model, to the data in different forms."""

    model: RankDistribution
    data: Data
    rng: np.random.Generator

    def _rebuilt(
        self, change: Callable[[pd.DataFrame], pd.DataFrame], weights: pd.Series | None = None
    ) -> Data:
        """The data with each question's table of ranks changed."""
        parts = {}
        for key, part in by_question(self.data).items():
            ranks = change(part.to_ranks())
            own = pd.Series(part.row_weights, part.index) if weights is None else weights
            rebuilt = Rankings.from_ranks(
                ranks,
                missing=part.missing or "below",
                weights=own.loc[ranks.index].to_numpy(),
                weight_type="frequency",
            )
            parts[key] = rebuilt.with_attributes(part.attributes)
        return parts[None] if None in parts else MultiRankings(parts)

    def _incomplete(self) -> Data:
        """A quarter each of the judges keep all, their first choice, their first two, or all but one item."""

        def hide(ranks: pd.DataFrame) -> pd.DataFrame:
            kind = np.arange(len(ranks))[:, None] % 4
            shown = ranks.where(np.isin(kind, (0, 3)) | (ranks <= kind)).astype(object)
            return shown.mask((kind == 3) & (np.arange(ranks.shape[1]) == 0), "absent")

        return self._rebuilt(hide)

    def _llf(self, data: Data, method: str | None = None) -> float:
        return fit(self.model, data, method=method, warn=False).llf

    def renaming(self) -> None:
        result = fit(self.model, self.data, warn=False)
        shuffled = self._rebuilt(lambda ranks: ranks.iloc[:, self.rng.permutation(ranks.shape[1])])
        _close(result.distribution.logpmf(tie(self.model, shuffled)[1]), result.llf_obs, 1e-9)
        if self.model.items is None and result.data.rows.attributes is None:
            shuffled = self._rebuilt(lambda ranks: ranks.iloc[:, ::-1].add_prefix("new "))
        _close(self._llf(shuffled), result.llf, 1e-4)

    def weights(self) -> None:
        counts = pd.Series(self.rng.integers(0, 4, len(self.data)), self.data.index)
        repeated = self._rebuilt(lambda ranks: ranks, 0 * counts + 1).take(
            np.repeat(np.arange(len(counts)), counts)
        )
        one, other = (
            fit(self.model, data, warn=False)
            for data in (self._rebuilt(lambda ranks: ranks, counts), repeated)
        )
        _close([one.llf, one.bic, *one.params], [other.llf, other.bic, *other.params], 1e-7)

    def monotone_em(self) -> None:
        """On the model's own steps, because the driver would discard one that descends."""
        likelihood, data = tie(self.model, self._incomplete())
        values, before = likelihood.start(data.counts), -math.inf
        for number in range(8 if likelihood.parameters.size else 0):
            step, objective = likelihood.em_step(values), likelihood.objective(values, data.counts)
            _close(step.log_p, likelihood.log_prob(values).log_p, 1e-9)
            if objective < before - 1e-7:
                raise AssertionError(f"step {number} falls from {before} to {objective}")
            values, before = step.given(data.counts), objective

    def drivers_agree(self) -> None:
        for data in (self.data, self._incomplete()):
            _close(self._llf(data, "em"), self._llf(data, "mle"), 1e-4)
