"""Standard errors from the observed information, given the centres."""

from typing import Any

import numpy as np
import pandas as pd

from rankmodels._types import Array
from rankmodels.distribution.base import RankDistribution

_NEGLIGIBLE_SHARE = 1e-9


def covariance(model: RankDistribution, rows: Any, weights: Array) -> Array:
    """The covariance of ``model.report()``; NaN for what is at a limit or not identified."""
    vector, ranges, n_reported = model.vector(), model.ranges(), len(model.report())
    with np.errstate(invalid="ignore"):
        room = np.minimum(vector - ranges[:, 0], ranges[:, 1] - vector)
    inside = np.flatnonzero(room > 0)
    if not len(inside):
        return np.full((n_reported, n_reported), np.nan)
    steps = np.minimum(1e-4 * np.maximum(np.abs(vector[inside]), 0.01), room[inside] / 2)

    def slopes(function: Any) -> Array:
        """Central differences along the entries that are inside their range."""
        columns = []
        for entry, step in zip(inside, steps, strict=True):
            shift = (np.arange(len(vector)) == entry) * step
            ahead, behind = (function(model.with_vector(vector + sign * shift)) for sign in (1, -1))
            with np.errstate(invalid="ignore"):
                columns.append(np.nan_to_num((ahead - behind) / (2 * step)))
        return np.array(columns).T

    information = model.information(rows, weights)
    # Differences keep about half the digits that a formula does.
    resolution = 1e-7 if information is None else 1e-13
    if information is None:
        information = -slopes(lambda at: at.score(rows, weights)[1][inside])
    else:
        information = information[np.ix_(inside, inside)]
    jacobian = slopes(lambda at: at.report())
    scale = np.sqrt(np.maximum(information.diagonal(), 1e-300))
    weak = information.diagonal() < _NEGLIGIBLE_SHARE * min(1.0, weights.sum())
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
