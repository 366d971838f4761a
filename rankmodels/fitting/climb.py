"""From one start to a maximum: a driver for the continuous parameters, in turn with the centre."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rankmodels._types import Array
from rankmodels.distribution.base import Move, RankDistribution, Search
from rankmodels.distribution.optimize import Run, negligible
from rankmodels.fitting.em import expectation_maximization
from rankmodels.fitting.mle import maximum_likelihood

DRIVERS = {"em": expectation_maximization, "mle": maximum_likelihood}
_MAX_ROUNDS = 50
_HOPE = 5
_NEAR_LIMIT = 8.0
_QUICK = Search(quick=True)


@dataclass(frozen=True)
class Settings:
    """The options of ``fit``, kept so that resampling refits in the same way."""

    method: str
    search: Search = field(default_factory=Search)
    max_iter: int = 1000
    n_starts: int | None = None


class Summit(NamedTuple):
    """A maximum, how it was reached, and what the last search of the centre found."""

    run: Run
    move: Move


def climb(model: RankDistribution, rows: Any, weights: Array, settings: Settings) -> Summit:
    def refine(at: RankDistribution) -> Run:
        return DRIVERS[settings.method](at, rows, weights, settings.max_iter)

    model = _off_the_limits(model)
    if settings.search.frequent:  # the start itself need not be a candidate
        model = model.move(rows, weights, settings.search).model
    run = refine(model)
    for _ in range(_MAX_ROUNDS):
        move = run.model.move(rows, weights, settings.search)
        if move.model is run.model:
            return Summit(run, move)
        after = refine(move.model)
        gain = after.value - run.value
        if gain < -negligible(run.value) and not move.proved:
            return Summit(run, Move(run.model, n_candidates=move.n_candidates))
        run = after._replace(trace=_joined(run, after))
        if move.proved or move.settled or not gain > negligible(run.value):
            return Summit(run, move)
    return Summit(run._replace(converged=False), move)


def _off_the_limits(model: RankDistribution) -> RankDistribution:
    """An earlier fit may have an infinite parameter, which no driver could move."""
    vector = model.vector()
    if np.isfinite(vector).all():
        return model
    return model.with_vector(np.nan_to_num(vector, posinf=_NEAR_LIMIT, neginf=-_NEAR_LIMIT))


def _joined(before: Run, after: Run) -> list[float]:
    """The best value so far at each step: a new centre pays only once the rest has adapted."""
    return before.trace + ([v for v in after.trace if v >= before.value] or [after.value])


def sprint(
    model: RankDistribution,
    rows: Any,
    weights: Array,
    rounds: int,
    slack: float,
    target: float = -np.inf,
) -> Run:
    """EM with cheap moves of the centres, given up if at its pace it will not reach ``target``."""
    run = expectation_maximization(_off_the_limits(model), rows, weights, 1, slack)
    for _ in range(rounds):
        moved = run.model.move(rows, weights, _QUICK).model
        if moved is run.model and run.converged:
            break
        before, after = run.value, expectation_maximization(moved, rows, weights, 2, slack)
        run = after._replace(trace=_joined(run, after))
        if run.value + _HOPE * (run.value - before) < target:
            break
    return run


def snap(run: Run, rows: Any, weights: Array) -> Run:
    """Put parameters that are heading for an end of their range exactly there."""
    vector, (lowest, highest) = run.model.vector(), run.model.ranges()[:, 2:].T
    end = np.where(
        (vector > _NEAR_LIMIT) & (lowest == 0) | (highest - vector < 1e-3), highest, vector
    )
    end = np.where(vector - lowest < 1e-3, lowest, end)
    changed = np.flatnonzero(end != vector)
    for entries in [changed, *changed[:, None]][: len(changed) + (len(changed) > 1)]:
        trial = vector.copy()
        trial[entries] = end[entries]
        if (trial == vector).all():
            continue
        model = run.model.with_vector(trial)
        with np.errstate(all="ignore"):
            value = model.objective(rows, weights)
        if value >= run.value - negligible(run.value):
            run, vector = Run(model, [*run.trace[:-1], value], run.converged), trial
    return run
