"""Likelihood-ratio tests whose null distribution is not χ², by a parametric bootstrap."""

from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any

import numpy as np

from rankmodels._tasks import generator
from rankmodels._types import Seed
from rankmodels.fitting.fit import fit_with
from rankmodels.fitting.result import FitResult
from rankmodels.inference import resampling
from rankmodels.inference.outcome import TestResult, resampled_test


def bootstrap_ratio(
    name: str, null: FitResult, wider: FitResult, n_boot: int, rng: Seed, n_jobs: int | None
) -> TestResult:
    """``2 (llf of wider - llf of null)`` against samples from the fitted null."""
    judges = resampling.one_row_per_judge(null.fitted, *null.data.weighted_rows())
    task = partial(_ratio, resampling.Refitter.of(null), resampling.Refitter.of(wider), judges)
    values = resampling.replicate(task, null, n_boot, rng, n_jobs)
    return resampled_test(name, max(2 * (wider.llf - null.llf), 0.0), values)


def _ratio(
    null: resampling.Refitter, wider: resampling.Refitter, judges: Any, rng: np.random.Generator
) -> float:
    sample = resampling.simulate(null.fitted, judges, rng)
    small, large = null.nearby(*sample, rng), wider.afresh(*sample, rng)
    return max(
        2 * (large.value - large.model.log_prior() - small.value + small.model.log_prior()), 0.0
    )


def center_test(
    result: FitResult,
    center: Iterable[Hashable],
    n_boot: int = 999,
    rng: Seed = None,
    *,
    n_jobs: int | None = None,
) -> TestResult:
    """Test that the centre is a stated ordering, such as a quiz's right answer.

    The statistic is ``2 (llf - llf with that centre)``, and its null distribution comes from a
    parametric bootstrap (Davison and Hinkley 1997). The p-value is 1 if the stated centre is the
    best, so the test rejects less often than its level when the centre is well determined.

    Examples
    --------
    >>> result = rm.fit(rm.ISR(), rm.datasets.load("rugby"))
    >>> center_test(result, ["Ireland", "England", "Wales", "Scotland"], n_boot=99).pvalue < 0.1
    True
    """
    name = result.fitted.center_name
    if name not in result.fitted.free:
        raise ValueError("this test needs a fit with one estimated centre")
    rng = generator(rng)
    stated = type(result.model)(**{**result.model.arguments(), name: center})
    null = fit_with(result.settings, stated, result.data, rng)
    return bootstrap_ratio("Stated centre", null, result, n_boot, rng, n_jobs)
