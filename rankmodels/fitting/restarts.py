"""The search for a global maximum: short runs from many starts, then bold moves from the best."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rankmodels._tasks import progress, run_tasks
from rankmodels._threads import interruptible
from rankmodels._types import Array
from rankmodels.data.judges import with_weight
from rankmodels.distribution.base import RankDistribution
from rankmodels.distribution.optimize import Run
from rankmodels.errors import FitError
from rankmodels.fitting.climb import Settings, Summit, climb, snap, sprint

_SHORT_ROUNDS, _LONG_ROUNDS = 1, 30
_SLACK = 1e-2
_ESCAPES_AT_ONCE = 4
_PASS_NS, _JUDGES_PER_PART = 6e5, 300
SAME_MAXIMUM = 0.05


class Outcome(NamedTuple):
    summit: Summit
    start_values: list[float]


@interruptible()
def find_maximum(
    model: RankDistribution,
    rows: Any,
    weights: Array,
    settings: Settings,
    rng: np.random.Generator,
    warm: RankDistribution | None = None,
) -> Outcome:
    """Fit a working model to rows. ``warm`` is a fit to similar data, which joins the starts."""
    model.require_maximum(rows, weights)
    # Tolerances are in units of one judge's log-likelihood. A power of 2 rescales without rounding.
    unit = 2.0 ** min(math.ceil(math.log2(weights.max())), 0)
    if unit == 1 or model.start(rows, weights).log_prior():
        return _search(model, rows, weights, settings, rng, warm)
    summit, values = _search(model, rows, weights / unit, settings, rng, warm)
    run = summit.run._replace(trace=[unit * value for value in summit.run.trace])
    return Outcome(summit._replace(run=run), [unit * value for value in values])


def _search(
    model: RankDistribution,
    rows: Any,
    weights: Array,
    settings: Settings,
    rng: np.random.Generator,
    warm: RankDistribution | None,
) -> Outcome:
    n_starts = settings.n_starts or model.n_starts(rows)
    if n_starts == 1:
        summit, values = climb(warm or model.start(rows, weights), rows, weights, settings), None
    else:
        if warm is None and len(list(model.leaves())) == 1:
            warm = model.start(rows, weights)
        sample = _sample_to_explore(model, rows, weights, rng)
        best, values = _explore(model, *(sample or (rows, weights)), n_starts, rng, warm)
        if sample:
            best = sprint(best.model, rows, weights, _LONG_ROUNDS, _SLACK)
        summit = climb(best.model, rows, weights, settings)
        trace = [v for v in best.trace if v < summit.run.trace[0]] + summit.run.trace
        summit = summit._replace(run=summit.run._replace(trace=trace))
    run = snap(summit.run, rows, weights)
    if not run.value > -np.inf:
        raise FitError(
            f"{model!r} gives some rows probability 0: leave its dispersion to be estimated"
        )
    return Outcome(
        summit._replace(run=run._replace(model=run.model.arranged())), values or [run.value]
    )


def _sample_to_explore(
    model: RankDistribution, rows: Any, weights: Array, rng: np.random.Generator
) -> tuple[Any, Array] | None:
    """Where a pass over the rows is dear, a sample of the judges to rank the starts on."""
    n_parts = len(list(model.leaves()))
    affordable = int(len(rows) * _PASS_NS * n_parts / model.cost_ns(rows))
    size = max(_JUDGES_PER_PART * n_parts, affordable)
    if 2 * size > len(rows):
        return None
    return with_weight(rows, rng.multinomial(size, weights / weights.sum()) * 1.0)


def _explore(
    model: RankDistribution,
    rows: Any,
    weights: Array,
    n_starts: int,
    rng: np.random.Generator,
    warm: RankDistribution | None,
) -> tuple[Run, list[float]]:
    """The best run, and the value that each start and each bold move reached."""
    slack, size = _SLACK * min(1.0, weights.sum() / 50), len(rows) * model.n_items
    starts = run_tasks(
        partial(_try_start, model, rows, weights, slack), rng.spawn(n_starts), "Starts", size
    )
    if warm is not None:
        starts.append(sprint(warm, rows, weights, _SHORT_ROUNDS, slack))
    starts.sort(key=lambda run: -run.value)
    n_long = -(-n_starts // 3)
    starts[:n_long] = run_tasks(
        partial(_go_on, rows, weights, slack), starts[:n_long], "Best starts", size
    )
    best, values = max(starts, key=lambda run: run.value), [run.value for run in starts]
    # The more starts agree on the best, the less there is to look for.
    patience = 2 * sum(value < best.value - SAME_MAXIMUM for value in values)
    failures = 0
    for _ in progress(range(2 * n_starts), "Reseating"):
        tries = run_tasks(
            partial(_try_escape, best, rows, weights, slack),
            rng.spawn(_ESCAPES_AT_ONCE),
            "Reseating",
            size,
        )
        leader = max((run for run in tries if run), key=lambda run: run.value, default=None)
        if leader is None:
            break
        values += [leader.value]
        failures = 0 if leader.value > best.value + SAME_MAXIMUM else failures + _ESCAPES_AT_ONCE
        best = max(best, leader, key=lambda run: run.value)
        if failures >= patience:
            break
    return best, values


def _try_start(
    model: RankDistribution, rows: Any, weights: Array, slack: float, rng: np.random.Generator
) -> Run:
    return sprint(model.random_start(rows, weights, rng), rows, weights, _SHORT_ROUNDS, slack)


def _try_escape(
    best: Run, rows: Any, weights: Array, slack: float, rng: np.random.Generator
) -> Run | None:
    changed = best.model.escape(rows, weights, rng)
    return changed and sprint(changed, rows, weights, _LONG_ROUNDS, slack, best.value)


def _go_on(rows: Any, weights: Array, slack: float, run: Run) -> Run:
    after = sprint(run.model, rows, weights, _LONG_ROUNDS, slack)
    return after._replace(trace=run.trace + after.trace[1:])
