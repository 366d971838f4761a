"""Standard errors from the observed information, given the centres."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from rankmodels import limits
from rankmodels._types import Array
from rankmodels.core.derivatives import jacobian
from rankmodels.core.likelihood import Likelihood
from rankmodels.core.parameters import Values


def covariance(likelihood: Likelihood, values: Values, weights: Array) -> Array:
    """Of the reported estimates; NaN for what is at a limit or not identified."""
    parameters, vector = likelihood.parameters, likelihood.parameters.to_vector(values)
    within = parameters.range(vector)
    with np.errstate(invalid="ignore"):
        room = np.minimum(vector - within.lower, within.upper - vector)
    inside = room > 0
    if not inside.any():
        return np.full((len(parameters.report(values)),) * 2, np.nan)
    steps = np.where(
        inside, np.minimum(limits.HESSIAN_STEP * np.maximum(np.abs(vector), 0.01), room / 2), 0
    )

    def derivatives(function: Callable[[Values], Array]) -> Array:
        return jacobian(
            lambda at: function(parameters.from_vector(at, values)), vector, steps, within
        )

    information = likelihood.information(values, weights)
    # Differences keep about half the digits that a formula does.
    resolution = 1e-7 if information is None else 1e-13
    if information is None:
        information = -derivatives(lambda at: likelihood.gradient(at).given(weights)[inside])
    else:
        information = information[np.ix_(inside, inside)]
    return _inverse(
        information, derivatives(parameters.report), resolution, min(1.0, weights.sum())
    )


def _inverse(information: Array, jacobian: Array, resolution: float, judge: float) -> Array:
    """``J I⁻¹ J'``, with NaN for whatever moves in a direction that has no information."""
    scale = np.sqrt(np.maximum(information.diagonal(), 1e-300))
    weak = information.diagonal() < limits.NEGLIGIBLE_INFORMATION * judge
    scale[weak] = np.inf
    values, vectors = np.linalg.eigh((information + information.T) / 2 / np.outer(scale, scale))
    flat = values < resolution
    loadings = (jacobian / scale) @ vectors[:, ~flat]
    result = (loadings / values[~flat]) @ loadings.T
    unit = jacobian / np.maximum(np.abs(jacobian).max(axis=1, keepdims=True), 1e-300)
    unknown = ~jacobian.any(axis=1) | (np.abs(unit @ vectors[:, flat]) > 1e-3).any(axis=1)
    result[unknown], result[:, unknown] = np.nan, np.nan
    return result


def quasi_variances(cov: pd.DataFrame) -> pd.Series:
    """q such that ``q_i + q_j`` is near the variance of each difference, by least squares on logs."""
    from scipy.optimize import minimize

    values = cov.to_numpy()
    contrasts = np.add.outer(values.diagonal(), values.diagonal()) - 2 * values
    off = ~np.eye(len(values), dtype=bool)
    scale = np.where(off, contrasts, np.inf).min(axis=1) / 2
    target = np.log(np.where(off, contrasts, 1.0))

    def loss(logs: Array) -> tuple[float, Array]:
        q = scale * np.exp(logs)
        sums = np.add.outer(q, q)
        misfit = (np.log(sums) - target) * off
        return float((misfit**2).sum()) / 4, q * (misfit / sums).sum(axis=1)

    options = {"ftol": 1e-15, "gtol": 1e-10}
    best = minimize(loss, np.zeros(len(values)), jac=True, method="L-BFGS-B", options=options).x
    return pd.Series(scale * np.exp(best), cov.index)
