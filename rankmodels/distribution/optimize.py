"""Maximises a working model's objective over its continuous parameters."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rankmodels._threads import checkpoint
from rankmodels._types import Array

if TYPE_CHECKING:
    from rankmodels.distribution.base import RankDistribution


class Run(NamedTuple):
    """Where an optimiser stopped, and the objective at each of its steps."""

    model: Any
    trace: list[float]
    converged: bool

    @property
    def value(self) -> float:
        return self.trace[-1]


def negligible(value: float) -> float:
    """A gain in the objective that is not worth another step."""
    return 1e-12 * abs(value) + 1e-10


def numerical_slope(model: RankDistribution, rows: Any, weights: Array) -> Array:
    vector, ranges = model.vector(), model.ranges()
    gradient = np.zeros(len(vector))
    for i, step in enumerate(1e-6 * (np.abs(vector) + 0.1)):
        ends, values = np.clip([vector[i] - step, vector[i] + step], *ranges[i, :2]), []
        for end in ends:
            shifted = vector.copy()
            shifted[i] = end
            values.append(model.with_vector(shifted).objective(rows, weights))
        gradient[i] = (values[1] - values[0]) / (ends[1] - ends[0])
    return gradient


def maximize(
    score: Callable[[Array], tuple[float, Array]], start: Array, ranges: Array, max_iter: int
) -> tuple[Array, list[float], bool]:
    """L-BFGS-B within bounds: the best point, each new best value, and whether it converged."""
    from scipy.optimize import minimize

    best, trace = np.clip(start, ranges[:, 0], ranges[:, 1]), [-np.inf]

    def loss(point: Array) -> tuple[float, Array]:
        nonlocal best
        checkpoint()
        with np.errstate(all="ignore"):
            value, gradient = score(point.copy())
        if not (np.isfinite(value) and np.isfinite(gradient).all()):
            return 1 - max(trace[-1], -1e300), np.zeros(len(point))
        if value > trace[-1]:
            best = point.copy()
            trace.append(value)
        return -value, -gradient

    options = {"maxiter": max_iter, "ftol": 1e-13, "gtol": 1e-8, "maxls": 12, "maxcor": 30}
    outcome = minimize(
        loss, best, jac=True, method="L-BFGS-B", bounds=ranges[:, :2], options=options
    )
    return best, trace[1:] or trace, outcome.status != 1


def quasi_newton(model: RankDistribution, rows: Any, weights: Array, max_iter: int) -> Run:
    vector, total = model.vector(), weights.sum()
    if not len(vector) or not total > 0:
        return Run(model, [model.objective(rows, weights)], True)

    def per_judge(point: Array) -> tuple[float, Array]:
        value, gradient = model.with_vector(point).score(rows, weights)
        return value / total, gradient / total

    best, trace, converged = maximize(per_judge, vector, model.ranges(), max_iter)
    return Run(model.with_vector(best), [value * total for value in trace], converged)


def newton(model: RankDistribution, rows: Any, weights: Array, max_iter: int) -> Run | None:
    """Newton's method with step halving, or None if the model has no formula for its Hessian."""
    information = model.information(rows, weights)
    if information is None:
        return None
    (value, gradient), bounds = model.score(rows, weights), model.ranges()[:, :2]
    trace = [value]
    for _ in range(max_iter):
        checkpoint()
        assert information is not None
        information.flat[:: len(gradient) + 1] += 1e-12 * information.diagonal() + 1e-300
        step = np.linalg.solve(information, gradient)
        gain = float(gradient @ step) / 2
        for _ in range(40):
            trial = model.with_vector(np.clip(model.vector() + step, *bounds.T))
            value, gradient = trial.score(rows, weights)
            if value >= trace[-1] or gain < negligible(trace[-1]):
                break
            step /= 2
        if not value >= trace[-1]:
            return Run(model, trace, gain < 1e3 * negligible(trace[-1]))
        model = trial
        trace.append(value)
        # Convergence is quadratic, so the step just taken leaves far less than it gained.
        if gain < 1e-7:
            return Run(model, trace, True)
        information = model.information(rows, weights)
    return Run(model, trace, False)
