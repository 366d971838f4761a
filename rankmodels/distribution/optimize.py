"""Maximises a working model's objective over its continuous parameters."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rankmodels._threads import checkpoint
from rankmodels._types import Array

if TYPE_CHECKING:
    from rankmodels.distribution.base import RankDistribution

_LONGEST_STEP, _SHORT_STEP = 20.0, 1e-3
_MAX_LEVEL_STEPS = 40


class Run(NamedTuple):
    """Where an optimiser stopped, and the objective at each of its steps."""

    model: Any
    trace: list[float]
    converged: bool

    @property
    def value(self) -> float:
        return self.trace[-1]


def negligible(value: float, total_weight: float = 1.0) -> float:
    """A gain in the objective that is not worth another step."""
    return 1e-12 * abs(value) + 1e-10 * min(1.0, total_weight)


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


def _newton_step(information: Array, gradient: Array, held: Array) -> Array:
    """The step in which the ``held`` entries stay put. Overwrites ``information``."""
    if held.any():
        information[held], information[:, held] = 0.0, 0.0
    information.flat[:: len(held) + 1] += 1e-14 * information.diagonal() + 1e-300 + held
    return np.linalg.solve(information, gradient * ~held)


def newton(model: RankDistribution, rows: Any, weights: Array, max_iter: int) -> Run | None:
    """Newton's method with step halving, or None if the model has no formula for its Hessian."""
    information = model.information(rows, weights)
    if information is None:
        return None
    value, gradient = model.score(rows, weights)
    trace, total, n_level_steps = [value], weights.sum(), 0
    (lower, upper), held = model.ranges()[:, :2].T, np.zeros(len(gradient), bool)
    for _ in range(max_iter):
        checkpoint()
        assert information is not None
        vector, least = model.vector(), negligible(trace[-1], total)
        if ((vector < lower + 1e-6) | (vector > upper - 1e-6) | held).any():
            lower, upper = model.ranges()[:, :2].T  # they may follow the parameters
            held = np.where(gradient < 0, vector < lower + 1e-6, vector > upper - 1e-6)
        step = _newton_step(information, gradient, held)
        gain, length = float(gradient @ step) / 2, np.abs(step).max()
        step *= _LONGEST_STEP / max(length, _LONGEST_STEP)
        # A gain that rounding would hide cannot be checked, but the gradient still leads.
        floor = trace[-1] - (least if gain < least else 0.0)
        for _ in range(40):
            trial = model.with_vector(np.clip(vector + step, lower, upper))
            value, gradient = trial.score(rows, weights)
            if value >= floor:
                break
            step /= 2
        else:
            return Run(model, trace, gain < 1e3 * least)
        model = trial
        trace.append(max(value, trace[-1]))
        # Convergence is quadratic, so the step just taken leaves far less than it gained.
        if gain < max(least, 1e-7 * min(1.0, total)):
            # What a weak prior alone decides gains next to nothing, however far it has to go.
            n_level_steps += 1
            if length < _SHORT_STEP or not model.log_prior() or n_level_steps > _MAX_LEVEL_STEPS:
                return Run(model, trace, bool(np.abs(gradient[held]).sum() < 1e3 * least))
        information = model.information(rows, weights)
    return Run(model, trace, False)
