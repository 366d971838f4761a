"""The EM driver."""

from typing import Any, NamedTuple

import numpy as np

from rankmodels._kernels.counts import weighted_sum
from rankmodels._threads import checkpoint
from rankmodels._types import Array
from rankmodels.distribution.base import RankDistribution
from rankmodels.distribution.optimize import Run, negligible, newton, quasi_newton

_SLOW_ITERATIONS, _BURST_STEPS = 15, 100


class _Point(NamedTuple):
    model: RankDistribution
    value: float
    payload: Any


def expectation_maximization(
    model: RankDistribution, rows: Any, weights: Array, max_iter: int, slack: float = 0.0
) -> Run:
    """EM over the continuous parameters, accelerated by SQUAREM (Varadhan and Roland 2008).

    An iteration is two EM steps and an extrapolation, which is kept only if it is no worse. It
    stops when the gain is negligible or below ``slack``. Where EM crawls along a ridge, bursts of
    quasi-Newton steps take it further (Jamshidian and Jennrich 1997). EM hardly moves what a weak
    prior alone decides, so where one costs less than 1 per parameter, Newton's method finishes.
    """
    run = _accelerated(model, rows, weights, max_iter, slack)
    if slack or not 0 < abs(run.model.log_prior()) < len(run.model.vector()):
        return run
    finish = newton(run.model, rows, weights, max_iter)
    return run if finish is None else finish._replace(trace=run.trace[:-1] + finish.trace)


def _accelerated(
    model: RankDistribution, rows: Any, weights: Array, max_iter: int, slack: float
) -> Run:
    def visit(at: RankDistribution) -> _Point:
        checkpoint()
        log_p, payload = at.e_step(rows)
        return _Point(
            at,
            weighted_sum(weights, log_p) + at.log_prior(),
            at.payload_for("m_step", rows, payload),
        )

    here, total = visit(model), weights.sum()
    trace, longest, vector, bounds = [here.value], 16.0, model.vector(), None
    if not len(vector) or here.value == -np.inf:
        return Run(model, trace, True)
    for iteration in range(1, max_iter + 1):
        if iteration % _SLOW_ITERATIONS == 0:
            burst = visit(quasi_newton(here.model, rows, weights, _BURST_STEPS).model)
            if burst.value >= here.value:
                here, vector = burst, burst.model.vector()
                trace.append(here.value)
        stepped = here.model.m_step(here.payload, weights)
        first = stepped.vector()
        if np.abs(first - vector).max() <= 1e-10:
            return Run(here.model, trace, True)
        best = one = visit(stepped)
        stepped = one.model.m_step(one.payload, weights)
        second = stepped.vector()
        change, bend = first - vector, second - 2 * first + vector
        if np.abs(second - first).max() > 1e-10:
            length = min(longest, np.sqrt((change @ change) / max(bend @ bend, 1e-300)))
            jump = None
            if length > 1.01:
                bounds = model.ranges()[:, :2].T if bounds is None else bounds
                target = vector + 2 * length * change + length**2 * bend
                jump = visit(
                    stepped.with_vector(np.minimum(np.maximum(target, bounds[0]), bounds[1]))
                )
                if not jump.value >= one.value:
                    # An EM step often more than repairs an overshoot.
                    jump = visit(jump.model.m_step(jump.payload, weights))
            if jump is not None and jump.value >= one.value:
                best, longest = jump, longest * (4 if length == longest else 1)
            else:
                best, longest = visit(stepped), max(4.0, length / 2) if jump else longest
        gain = best.value - here.value
        if gain >= 0:
            here, vector = best, best.model.vector()
            trace.append(here.value)
        # On a ridge the last digits take hundreds of steps and change no conclusion.
        least = negligible(here.value, total) * (1 if iteration < _SLOW_ITERATIONS else 300)
        if best is one or not gain > max(slack, least):
            return Run(here.model, trace, True)
    return Run(here.model, trace, False)
