"""From one start to a maximum: a driver for the continuous parameters, in turn with the centres."""

from typing import NamedTuple

import numpy as np

from rankmodels import limits
from rankmodels._types import Array
from rankmodels.core.likelihood import Aim, Likelihood, Move, Run
from rankmodels.core.optimize import newton, quasi_newton
from rankmodels.core.parameters import Values
from rankmodels.fitting.em import expectation_maximization
from rankmodels.limits import negligible
from rankmodels.search.optimum import Search


def maximum_likelihood(
    likelihood: Likelihood, values: Values, weights: Array, max_iter: int
) -> Run:
    """Newton's method where the model has a Hessian, and L-BFGS-B otherwise."""
    arguments = likelihood, values, weights, max_iter
    return (likelihood.prefers_newton and newton(*arguments)) or quasi_newton(*arguments)


DRIVERS = {"em": expectation_maximization, "mle": maximum_likelihood}


class Settings(NamedTuple):
    """The options of ``fit``, kept so that resampling refits in the same way."""

    method: str = ""
    search: Search = Search()
    max_iter: int = 1000
    n_starts: int | None = None


def climb(
    likelihood: Likelihood, values: Values, weights: Array, settings: Settings
) -> tuple[Run, Move]:
    """A maximum, and what the last search of the centres found."""

    def refine(at: Values) -> Run:
        return DRIVERS[settings.method](likelihood, at, weights, settings.max_iter)

    values = _finite(likelihood, values)
    if likelihood.prefers_ascent(settings.search) and likelihood.ascent_converges:
        run = likelihood.ascend(values, weights, Aim(limits.SMOOTH_SLACK, 0.0))
        n_steps = min(settings.max_iter, limits.POLISHING_STEPS)
        polished = DRIVERS[settings.method](likelihood, run.values, weights, n_steps)
        run = polished._replace(converged=run.converged or polished.converged)
        return run, Move(run.values, {})
    if likelihood.prefers_ascent(settings.search):
        sweep_ns = limits.SWEEP_NS * (settings.search.effort == "full")
        run = likelihood.ascend(values, weights, Aim(limits.FINAL_SLACK, sweep_ns))
        if likelihood.cost_ns < limits.POLISHED_PASS_NS:
            run = refine(run.values)
        else:
            run = run._replace(trace=[likelihood.objective(run.values, weights)])
        return run, Move(run.values, {}, proved=not likelihood.parameters.n_centers)
    if settings.search.effort == "frequent":  # the start itself need not be a candidate
        values = likelihood.improve_centers(values, weights, settings.search).values
    run = refine(values)
    for _ in range(limits.MAX_ROUNDS):
        move = likelihood.improve_centers(run.values, weights, settings.search)
        if move.values is run.values:
            return run, move
        after = refine(move.values)
        gain = after.objective - run.objective
        if gain < -negligible(run.objective) and not move.proved:
            return run, Move(run.values, move.found).without_ties()
        run = _joined(run, after)
        if move.proved or move.settled or not gain > negligible(run.objective):
            return run, move
    return run._replace(converged=False), move


def _finite(likelihood: Likelihood, values: Values) -> Values:
    """An earlier fit may have an infinite parameter, which no driver could move."""
    vector, far = likelihood.parameters.to_vector(values), limits.NEAR_INFINITY
    if np.isfinite(vector).all():
        return values
    return likelihood.parameters.from_vector(np.nan_to_num(vector, posinf=far, neginf=-far), values)


def _joined(before: Run, after: Run) -> Run:
    """With the best value so far at each step: a new centre pays only once the rest has adapted."""
    gains = [value for value in after.trace if value >= before.objective]
    return after._replace(trace=before.trace + (gains or [after.objective]))


def short_run(likelihood: Likelihood, values: Values, weights: Array, aim: Aim) -> Run:
    """EM with cheap moves of the centres, given up if at its pace it will not reach the floor."""
    values = _finite(likelihood, values)
    if likelihood.prefers_ascent(Search()):
        return likelihood.ascend(values, weights, aim)
    run = expectation_maximization(likelihood, values, weights, 1, aim.slack)
    for _ in range(limits.LONG_ROUNDS):
        moved = likelihood.improve_centers(run.values, weights, Search("quick")).values
        if moved is run.values and run.converged:
            break
        before = run.objective
        run = _joined(run, expectation_maximization(likelihood, moved, weights, 2, aim.slack))
        if run.objective + limits.ROUNDS_AHEAD * (run.objective - before) < aim.floor:
            break
    return run


def onto_boundary(likelihood: Likelihood, run: Run, weights: Array) -> Run:
    """Put parameters that are heading for an end of their range exactly there, if that is no worse."""
    vector = likelihood.parameters.to_vector(run.values)
    within = likelihood.parameters.range(vector)
    is_high = (vector > within.far) | (within.most - vector < limits.NEAR_END)
    is_low = vector - within.least < limits.NEAR_END
    ends = np.where(is_low, within.least, np.where(is_high, within.most, vector))
    near = np.flatnonzero(ends != vector).tolist()
    for entries in [near, *([entry] for entry in near if len(near) > 1)]:
        trial = vector.copy()
        trial[entries] = ends[entries]
        if (trial == vector).all():
            continue
        values = likelihood.parameters.from_vector(trial, run.values)
        with np.errstate(all="ignore"):
            objective = likelihood.objective(values, weights)
        if objective >= run.objective - negligible(run.objective):
            run, vector = Run(values, [*run.trace[:-1], objective], run.converged), trial
    return run
