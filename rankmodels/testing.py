"""The conformance suite that every model, built in or your own, should pass."""

import math
from collections.abc import Callable
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from rankmodels._types import Array
from rankmodels.data.rankings import Rankings
from rankmodels.distribution.base import RankDistribution
from rankmodels.fitting.fit import fit
from rankmodels.models.mixture import Mixture
from rankmodels.models.plackett_luce import PlackettLuce

_DRAWS = 20_000


def check_distribution(model: RankDistribution, *, n_items: int = 4, rng: int = 0) -> list[str]:
    """Check a model of one question against enumeration. Returns the names of the checks.

    It sums to 1; its sampler follows its pmf; incomplete rows are sums over completions; names and
    the order of items do not matter; weights equal repeated rows; EM never descends; and both
    drivers reach the same maximum. Parameters that the model leaves out come from a fit to
    simulated rows. An AssertionError names every check that fails.

    Examples
    --------
    >>> len(check_distribution(rm.Mallows(distance="footrule")))
    8
    """
    items = tuple(model.items or "abcdefg"[: max(n_items, 0)])
    if not 3 <= len(items) <= 7 or (model.items is None and n_items > 7):
        raise ValueError("the checks enumerate all orderings, and take from 3 to 7 items")
    suite, failures = _Suite(model, items, np.random.default_rng(rng)), []
    checks: list[Callable[[], None]] = [
        suite.sums_to_one,
        suite.sampler,
        suite.mode_and_marginals,
        suite.incomplete_rows,
        suite.renaming,
        suite.weights,
        suite.monotone_em,
        suite.drivers_agree,
    ]
    for check in checks:
        try:
            check()
        except AssertionError as error:
            failures.append(f"{check.__name__}: {error}")
    if failures:
        raise AssertionError(f"{model.name} fails " + "\n".join(failures))
    return [check.__name__ for check in checks]


def _close(actual: Any, expected: Any, tolerance: float) -> None:
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


def _require(condition: Any, message: str) -> None:
    if not condition:
        raise AssertionError(message)


class _Suite:
    def __init__(
        self, model: RankDistribution, items: tuple[Any, ...], rng: np.random.Generator
    ) -> None:
        self.model, self.items, self.rng, m = model, items, rng, len(items)
        sources = [
            PlackettLuce(dict(zip(items, 3.0 ** rng.permutation(m), strict=True))) for _ in range(2)
        ]
        self.data = Mixture(sources, proportions=[0.8, 0.2]).sample(150, rng)
        parts = [
            self.data.truncate(1),
            self.data.truncate(m - 2),
            self.data.select_items(items[1:]),
        ]
        self.partial = Rankings.concat([self.data, *parts])
        self.distribution = fit(model, self.data, warn=False).distribution
        self.ranks = np.array(list(permutations(range(1, m + 1))))
        self.chances = self._pmf(self.ranks)

    def _frame(self, ranks: Any) -> pd.DataFrame:
        return pd.DataFrame(ranks, columns=pd.Index(self.items, tupleize_cols=False))

    def _pmf(self, ranks: Any, missing: str | None = None) -> Array:
        return self.distribution.pmf(
            Rankings.from_ranks(self._frame(ranks), missing=missing)
        ).to_numpy()

    def sums_to_one(self) -> None:
        _close(self.chances.sum(), 1, 1e-9)

    def sampler(self) -> None:
        from scipy.stats import chi2

        drawn = (
            self.distribution.sample(_DRAWS, self.rng).to_ranks()[list(self.items)].value_counts()
        )
        observed = drawn.reindex(pd.MultiIndex.from_arrays(self.ranks.T), fill_value=0).to_numpy()
        expected = _DRAWS * self.chances / self.chances.sum()
        cell = np.where(expected < 5, 0, np.arange(len(expected)) + 1)
        observed, expected = np.bincount(cell, observed), np.bincount(cell, expected)
        statistic = ((observed - expected) ** 2 / np.maximum(expected, 1)).sum()
        _require(
            chi2.sf(statistic, len(expected)) > 1e-6,
            f"draws differ from the pmf (χ² = {statistic:.0f})",
        )

    def mode_and_marginals(self) -> None:
        mode, order = self.distribution.mode(), list(self.items)
        _close(
            self._pmf([[mode.index(item) + 1 for item in self.items]]), self.chances.max(), 1e-12
        )
        ahead = np.tensordot(self.chances, self.ranks[:, :, None] < self.ranks[:, None], 1)
        _close(self.distribution.pairwise_probabilities().loc[order, order], ahead, 1e-9)
        placed = np.tensordot(
            self.chances, self.ranks[:, :, None] == np.arange(1, len(order) + 1), 1
        )
        _close(self.distribution.rank_probabilities().loc[order], placed, 1e-9)

    def incomplete_rows(self) -> None:
        m = len(self.items)
        for _ in range(12):
            row = self.ranks[self.rng.integers(len(self.ranks))]
            block = np.cumsum(self.rng.random(m) < 0.5)
            tied = np.searchsorted(block, block[row - 1]) + 1
            _close(
                self._pmf([tied]),
                self.chances[(block[self.ranks - 1] == block[row - 1]).all(axis=1)].sum(),
                1e-9,
            )
            known = self.rng.permutation(m) < self.rng.integers(1, m)
            allowed = (self.ranks[:, known] == row[known]).all(axis=1)
            _close(
                self._pmf([np.where(known, row, np.nan)], "unknown"),
                self.chances[allowed].sum(),
                1e-9,
            )
        seen = np.insert(self.ranks[self.ranks[:, -1] == m, :-1].astype(float), 1, np.nan, axis=1)
        _close(self._pmf(seen, "absent").sum(), 1, 1e-9)

    def renaming(self) -> None:
        ranks = self.data.to_ranks().iloc[:, self.rng.permutation(len(self.items))]
        _close(
            self.distribution.logpmf(Rankings.from_ranks(ranks)),
            self.distribution.logpmf(self.data),
            1e-9,
        )
        if self.model.items is None:
            ranks = ranks.set_axis([f"new {i}" for i in range(len(self.items))], axis=1)
        _close(self._llf(Rankings.from_ranks(ranks)), self._llf(self.data), 1e-4)

    def _llf(self, data: Rankings, method: str | None = None) -> float:
        return fit(self.model, data, method=method, warn=False).llf

    def weights(self) -> None:
        ranks, counts = self.data.to_ranks(), self.rng.integers(0, 4, len(self.data))
        weighted = fit(self.model, Rankings.from_ranks(ranks, weights=counts), warn=False)
        repeated = fit(
            self.model, Rankings.from_ranks(ranks.loc[ranks.index.repeat(counts)]), warn=False
        )
        _close(
            [weighted.llf, weighted.bic, *weighted.params],
            [repeated.llf, repeated.bic, *repeated.params],
            1e-7,
        )

    def monotone_em(self) -> None:
        """On the model's own steps, because the driver would discard one that descends."""
        working, data = self.model.prepare(self.partial)
        rows, weights = data.weighted_rows()
        working, before = working.start(rows, weights), -math.inf
        for step in range(8):
            log_p, payload = working.e_step(rows)
            _close(log_p, working.log_rows(rows), 1e-9)
            value = weights @ log_p + working.log_prior()
            _require(value >= before - 1e-7, f"step {step} falls from {before} to {value}")
            working, before = (
                working.m_step(working.payload_for("m_step", rows, payload), weights),
                value,
            )

    def drivers_agree(self) -> None:
        for data in (self.data, self.partial):
            _close(self._llf(data, "em"), self._llf(data, "mle"), 1e-4)
