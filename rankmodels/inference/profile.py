"""Profile-likelihood intervals."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from rankmodels._types import Labels
from rankmodels.distribution.domains import LARGE, Real
from rankmodels.fitting.climb import climb
from rankmodels.fitting.result import FitResult


def profile_intervals(result: FitResult, alpha: float) -> pd.DataFrame:
    """For each dispersion, the values at which twice the loss in llf is below χ²₁(1 - α)."""
    drop, intervals = NormalDist().inv_cdf(1 - alpha / 2) ** 2 / 2, {}
    for path, leaf in result.fitted.leaves():
        for name in leaf.free:
            if isinstance(leaf.parameters[name], Real) and np.ndim(leaf.values[name]) == 0:
                ends = [_end(result, path, name, drop, side) for side in (0, 1)]
                intervals[".".join(map(str, (*path, name)))] = ends
    if not intervals:
        raise ValueError(
            "profile intervals are for a single dispersion: use conf_int() or bootstrap()"
        )
    return pd.DataFrame(intervals, ["lower", "upper"]).T


def _end(result: FitResult, path: Labels, name: str, drop: float, side: int) -> float:
    from scipy.optimize import brentq

    leaf, (rows, weights) = dict(result.fitted.leaves())[path], result.data.weighted_rows()
    domain, held = (
        leaf.parameters[name],
        leaf.copy_with(free=tuple(n for n in leaf.free if n != name)),
    )
    floor = result.llf + result.fitted.log_prior() - drop

    def margin(value: float) -> float:
        model = result.fitted.with_leaf(path, held.replace(**{name: value}))
        return climb(model, rows, weights, result.settings).run.value - floor

    bound = float(np.clip(domain.bounds()[side], -1e6, 1e6))
    inside = (
        leaf.values[name] if np.isfinite(leaf.values[name]) else np.sign(leaf.values[name]) * LARGE
    )
    reach = 0.05 * abs(inside) + 1e-3
    while inside != bound:
        trial = min(inside + reach, bound) if side else max(inside - reach, bound)
        if margin(trial) < 0:
            return float(domain.report(brentq(margin, inside, trial, xtol=1e-9))[0])
        inside, reach = trial, 3 * reach
    return float(domain.report(domain.limits()[side])[0])
