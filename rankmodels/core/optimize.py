"""Maximises a likelihood's objective over its continuous parameters."""

from collections.abc import Callable

import numpy as np
lazy from scipy.optimize import minimize

from rankmodels import limits
from rankmodels._kernels.counts import weighted_sum
from rankmodels._threads import checkpoint
from rankmodels._types import Array
from rankmodels.core.domains import Range
from rankmodels.core.likelihood import Likelihood, Run
from rankmodels.core.parameters import Values
from rankmodels.limits import negligible


def with_gradient(likelihood: Likelihood, values: Values, weights: Array) -> tuple[float, Array]:
    """The objective and its gradient."""
    step = likelihood.gradient(values)
    return weighted_sum(weights, step.log_p) + likelihood.log_prior(values), step.given(weights)


def maximize(
    function: Callable[[Array], tuple[float, Array]], start: Array, within: Range, max_iter: int
) -> tuple[Array, list[float], bool]:
    """L-BFGS-B within bounds: the best point, each new best value, and whether it converged."""
    best, trace = np.clip(start, within.lower, within.upper), [-np.inf]

    def loss(point: Array) -> tuple[float, Array]:
        nonlocal best
        checkpoint()
        with np.errstate(all="ignore"):
            value, gradient = function(point.copy())
        if not (np.isfinite(value) and np.isfinite(gradient).all()):
            return 1 - max(trace[-1], -1e300), np.zeros(len(point))
        if value > trace[-1]:
            best = point.copy()
            trace.append(value)
        return -value, -gradient

    options = {"maxiter": max_iter, **limits.QUASI_NEWTON}
    bounds = np.column_stack([within.lower, within.upper])
    outcome = minimize(loss, best, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return best, trace[1:] or trace, outcome.status != 1


def quasi_newton(likelihood: Likelihood, values: Values, weights: Array, max_iter: int) -> Run:
    parameters, total = likelihood.parameters, weights.sum()
    if not parameters.size or not total > 0:
        return Run(values, [likelihood.objective(values, weights)], True)

    def per_judge(point: Array) -> tuple[float, Array]:
        value, gradient = with_gradient(likelihood, parameters.from_vector(point, values), weights)
        return value / total, gradient / total

    vector = parameters.to_vector(values)
    best, trace, converged = maximize(per_judge, vector, parameters.range(vector), max_iter)
    return Run(parameters.from_vector(best, values), [value * total for value in trace], converged)


def newton_step(information: Array, gradient: Array, held: Array) -> Array:
    """The step in which the ``held`` entries stay put. Overwrites ``information``."""
    if held.any():
        information[held], information[:, held] = 0.0, 0.0
    information.flat[:: len(held) + 1] += 1e-14 * information.diagonal() + 1e-300 + held
    return np.linalg.solve(information, gradient * ~held)


def pressing(vector: Array, gradient: Array, within: Range) -> Array:
    """Which entries are at a bound that the gradient would take them past."""
    return np.where(gradient < 0, vector < within.lower + 1e-6, vector > within.upper - 1e-6)


def newton(likelihood: Likelihood, values: Values, weights: Array, max_iter: int) -> Run | None:
    """Newton's method, or None if the model has no formula for its Hessian."""
    first = likelihood.information(values, weights) if likelihood.parameters.size else None
    if first is None:
        return None

    def step_from(at: Values, gradient: Array, held: Array) -> Array:
        information = first if at is values else likelihood.information(at, weights)
        assert information is not None
        return newton_step(information, gradient, held)

    return halved_steps(likelihood, values, weights, step_from, max_iter)


def halved_steps(
    likelihood: Likelihood,
    values: Values,
    weights: Array,
    step_from: Callable[[Values, Array, Array], Array],
    max_iter: int,
) -> Run:
    """Newton's steps, from the values, the gradient and the entries to hold; halved until they gain."""
    parameters, total = likelihood.parameters, weights.sum()
    value, gradient = with_gradient(likelihood, values, weights)
    trace, n_level_steps = [value], 0
    for _ in range(max_iter):
        checkpoint()
        vector, least = parameters.to_vector(values), negligible(trace[-1], total)
        within = parameters.range(vector)
        held = pressing(vector, gradient, within)
        step = step_from(values, gradient, held)
        gain, length = float(gradient @ step) / 2, np.abs(step).max()
        step *= limits.LONGEST_STEP / max(length, limits.LONGEST_STEP)
        # A gain that rounding would hide cannot be checked, but the gradient still leads.
        floor = trace[-1] - (least if gain < least else 0.0)
        for _ in range(limits.MAX_HALVINGS):
            trial = parameters.from_vector(
                np.clip(vector + step, within.lower, within.upper), values
            )
            value, gradient = with_gradient(likelihood, trial, weights)
            if value >= floor:
                break
            step /= 2
        else:
            return Run(values, trace, gain < 1e3 * least)
        values = trial
        trace.append(max(value, trace[-1]))
        # Convergence is quadratic, so the step just taken leaves far less than it gained.
        if gain < max(least, 1e-7 * min(1.0, total)):
            # What a weak prior alone decides gains next to nothing, however far it has to go.
            n_level_steps += 1
            has_arrived = length < limits.SHORT_STEP or not likelihood.log_prior(values)
            if has_arrived or n_level_steps > limits.MAX_LEVEL_STEPS:
                return Run(values, trace, bool(np.abs(gradient[held]).sum() < 1e3 * least))
    return Run(values, trace, False)


def scoring_step(
    likelihood: Likelihood, values: Values, log_p: Array, scores: Array, weights: Array
) -> Values:
    """One step that is no worse, with the scores' outer product for the information.

    See Berndt, Hall, Hall and Hausman (1974).
    """
    parameters, vector = likelihood.parameters, likelihood.parameters.to_vector(values)
    if not weights.any():
        return values
    shares, within = weights / weights.sum(), parameters.range(vector)
    gradient, floor = shares @ scores, weighted_sum(shares, log_p)
    information = (scores.T * shares) @ scores + 1e-9 * np.eye(len(vector))
    step = newton_step(information, gradient, pressing(vector, gradient, within))
    step /= max(np.abs(step).max(), 1.0)
    if not gradient @ step > 1e-3 * negligible(floor):
        return values
    for length in (1, 1 / 4, 1 / 16):
        point = np.clip(vector + length * step, within.lower, within.upper)
        trial = parameters.from_vector(point, values)
        if weighted_sum(shares, likelihood.log_prob(trial).log_p) >= floor:
            return trial
    return quasi_newton(likelihood, values, weights, limits.M_STEP_ITERATIONS).values
