"""Standard errors from the observed information, given the centres."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
lazy from scipy.optimize import minimize
lazy from statsmodels.stats.sandwich_covariance import S_white_simple

from rankmodels import limits
from rankmodels._types import Array
from rankmodels.core.derivatives import jacobian
from rankmodels.core.likelihood import Likelihood
from rankmodels.core.parameters import Values


class Whitener(NamedTuple):
    """``root @ root.T`` inverts a matrix, but for the directions ``flat`` that it has lost."""

    root: Array
    flat: Array


def whitener(information: Array, resolution: float, negligible: float = 0.0) -> Whitener:
    scale = np.sqrt(np.maximum(information.diagonal(), 1e-300))
    scale[information.diagonal() <= negligible] = np.inf
    values, vectors = np.linalg.eigh((information + information.T) / 2 / np.outer(scale, scale))
    flat = values < resolution
    return Whitener(vectors[:, ~flat] / scale[:, None] / np.sqrt(values[~flat]), vectors[:, flat])


class Curvature(NamedTuple):
    """The information in the entries that are ``inside`` their range, and the reports' derivatives."""

    inside: Array
    inverse: Whitener
    reporting: Array

    @classmethod
    def of(cls, likelihood: Likelihood, values: Values, weights: Array) -> Curvature:
        parameters, vector = likelihood.parameters, likelihood.parameters.to_vector(values)
        within = parameters.range(vector)
        with np.errstate(invalid="ignore"):
            room = np.minimum(vector - within.lower, within.upper - vector)
        inside = room > 0
        if not inside.any():
            nothing = np.zeros((0, 0))
            return cls(
                inside, Whitener(nothing, nothing), np.zeros((len(parameters.report(values)), 0))
            )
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
        negligible = limits.NEGLIGIBLE_INFORMATION * min(1.0, weights.sum())
        return cls(
            inside, whitener(information, resolution, negligible), derivatives(parameters.report)
        )

    def whitened(self, scores: Array) -> Array:
        """Scores in coordinates in which the information is the identity."""
        return scores[:, self.inside] @ self.inverse.root

    def covariance(self, deviations: Array | None = None) -> Array:
        """Of the reported estimates; NaN for what is at a limit or not identified.

        It is ``H⁻¹``, or the sandwich ``H⁻¹ V H⁻¹`` given the sampling units' whitened scores.
        """
        loadings = self.reporting @ self.inverse.root
        weighted = loadings if deviations is None else loadings @ S_white_simple(deviations)
        result = weighted @ loadings.T
        largest = np.abs(self.reporting).max(axis=1, keepdims=True, initial=1e-300)
        moves_freely = (np.abs(self.reporting / largest @ self.inverse.flat) > 1e-3).any(axis=1)
        unknown = ~self.reporting.any(axis=1) | moves_freely
        result[unknown], result[:, unknown] = np.nan, np.nan
        return result


def quasi_variances(cov: pd.DataFrame) -> pd.Series:
    """q such that ``q_i + q_j`` is near the variance of each difference, by least squares on logs."""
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
