"""The likelihood-ratio test of nested fits."""

from dataclasses import replace

lazy from scipy.stats import chi2

from rankmodels._types import Seed
from rankmodels.inference.design_effects import rao_scott_pvalue
from rankmodels.inference.likelihood_ratio import bootstrap_ratio
from rankmodels.inference.outcome import TestResult
from rankmodels.results.result import FitResult
from rankmodels.selection.nesting import is_nested, is_regular, require_same_data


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
    ``n_boot`` asks for that many samples in either case. Under a survey's design, the χ² becomes
    the weighted sum of Rao and Scott (1984).

    Examples
    --------
    >>> data = rm.datasets.load("rugby")
    >>> likelihood_ratio_test(rm.fit(rm.Uniform(), data), rm.fit(rm.PlackettLuce(), data))
    Likelihood ratio: statistic = 10.4, pvalue = 0.01546, df = 3
    """
    require_same_data(null, wider)
    name, nested = "Likelihood ratio", is_nested(null, wider)
    if is_nested(wider, null):
        raise ValueError(
            "the two models are the same, so there is nothing to test"
            if nested
            else f"{null.model.name} contains {wider.model.name}: pass the narrower fit first"
        )
    if nested and n_boot is None and is_regular(null) and is_regular(wider):
        statistic, df = max(2 * (wider.llf - null.llf), 0.0), wider.df_model - null.df_model
        if wider.units is not None:
            return TestResult(name, statistic, _design_pvalue(statistic, null, wider), {"df": df})
        return TestResult(name, statistic, float(chi2.sf(statistic, df)), {"df": df})
    test = bootstrap_ratio(name, null, wider, 999 if n_boot is None else n_boot, rng, n_jobs)
    if nested:
        return test
    doubt = (
        "The first model is not known to be a special case of the second; if not, use vuong_test."
    )
    return replace(test, note=f"{doubt} {test.note}".strip())


def _design_pvalue(statistic: float, null: FitResult, wider: FitResult) -> float:
    """The χ² terms' weights are the design effects of the wider scores beyond the null's."""
    assert wider.units is not None
    wide, narrow = wider.score_deviations, null.score_deviations
    trace = (wide**2).sum() - (narrow**2).sum()
    square = sum(
        sign * ((a.T @ b) ** 2).sum()
        for sign, a, b in ((1, wide, wide), (-2, wide, narrow), (1, narrow, narrow))
    )
    df = wider.df_model - null.df_model
    # Far from the null the two fits' scores differ, and the wider fit's mean effect is safer.
    if not 0.2 < trace / df / (wide**2).sum() * wide.shape[1] < 5:
        trace, square = ((matrix**2).sum() * df / wide.shape[1] for matrix in (wide, wide.T @ wide))
    return rao_scott_pvalue(statistic, trace, square, wider.units.df)
