"""Likelihood-ratio tests: χ² where that holds, and otherwise by a parametric bootstrap."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rankmodels._tasks import generator
from rankmodels._types import Seed
from rankmodels.fitting.fit import fit_with
from rankmodels.fitting.result import FitResult
from rankmodels.inference import resampling
from rankmodels.inference.nesting import is_nested, is_regular, require_same_data
from rankmodels.inference.outcome import TestResult, resampled_test
from rankmodels.inference.pairing import joint_rows


def bootstrap_ratio(
    name: str, null: FitResult, wider: FitResult, n_boot: int, rng: Seed, n_jobs: int | None
) -> TestResult:
    """``2 (llf of wider - llf of null)`` against samples from the fitted null."""
    if repr(null.data.items) != repr(wider.data.items):
        raise ValueError("the fits list their items in different orders: fit both to one Rankings")
    judges = resampling.one_row_per_judge(null.fitted, *joint_rows(null, wider))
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


def likelihood_ratio_test(
    null: FitResult,
    wider: FitResult,
    n_boot: int | None = None,
    rng: Seed = None,
    *,
    n_jobs: int | None = None,
) -> TestResult:
    """Test a fitted model against a wider one that contains it, by ``2 (llf wider - llf null)``.

    Between Plackett-Luce models, with or without covariates, the statistic is χ² on the difference
    in parameters (Wilks 1938). A centre, a cluster or a dispersion at its limit breaks that, so
    there it is compared with 999 samples from the fitted null, each fitted by both models.
    ``n_boot`` asks for that many samples in either case.

    Examples
    --------
    >>> data = rm.datasets.load("rugby")
    >>> likelihood_ratio_test(rm.fit(rm.Uniform(), data), rm.fit(rm.PlackettLuce(), data))
    Likelihood ratio: statistic = 10.4, pvalue = 0.01546, df = 3
    """
    from scipy.stats import chi2

    require_same_data(null, wider)
    name, nested = "Likelihood ratio", is_nested(null, wider)
    if is_nested(wider, null):
        raise ValueError(
            "the two models are the same, so there is nothing to test"
            if nested
            else f"{null.model.name} contains {wider.model.name}: pass the narrower fit first"
        )
    if nested and n_boot is None and is_regular(null.fitted) and is_regular(wider.fitted):
        statistic, df = max(2 * (wider.llf - null.llf), 0.0), wider.df_model - null.df_model
        return TestResult(name, statistic, float(chi2.sf(statistic, df)), {"df": df})
    test = bootstrap_ratio(name, null, wider, 999 if n_boot is None else n_boot, rng, n_jobs)
    if nested:
        return test
    doubt = (
        "The first model is not known to be a special case of the second; if not, use vuong_test."
    )
    return replace(test, note=f"{doubt} {test.note}".strip())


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
