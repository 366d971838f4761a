"""The search for a global maximum: short runs from many starts, then bold moves from the best."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rankmodels import limits
from rankmodels._tasks import progress, run_tasks
from rankmodels._threads import interruptible
from rankmodels._types import Array
from rankmodels.core.likelihood import Likelihood, Move
from rankmodels.core.optimize import Run
from rankmodels.core.parameters import Values
from rankmodels.data.judges import with_weight
from rankmodels.errors import FitError
from rankmodels.fitting.climb import Settings, climb, onto_boundary, short_run
from rankmodels.limits import LONG_ROUNDS, SAME_MAXIMUM


class Maximum(NamedTuple):
    """The best run, its last search of the centres, and the objective that each start reached."""

    run: Run
    move: Move
    starts: list[float]


@interruptible()
def find_maximum(
    likelihood: Likelihood,
    weights: Array,
    settings: Settings,
    rng: np.random.Generator,
    warm: Values | None = None,
) -> Maximum:
    """``warm`` is a fit to similar data, which joins the starts."""
    likelihood.require_maximum(weights)
    # Tolerances are in units of one judge's log-likelihood. A power of 2 rescales without rounding.
    unit = 2.0 ** min(math.ceil(math.log2(weights.max())), 0)
    if unit < 1 and likelihood.log_prior(likelihood.start(weights)):
        unit = 1.0
    weights, n_starts = weights / unit, settings.n_starts or likelihood.n_starts
    if warm is None and 1 in (n_starts, likelihood.n_plain_models):
        warm = likelihood.start(weights)
    starts: list[float] = []
    if n_starts == 1:
        assert warm is not None
        run, move = climb(likelihood, warm, weights, settings)
    else:
        sample = _sample_to_explore(likelihood, weights, rng)
        best, starts = _Restarts(*(sample or (likelihood, weights))).explore(n_starts, rng, warm)
        if sample:
            best = short_run(likelihood, best.values, weights, LONG_ROUNDS, limits.SLACK)
        run, move = climb(likelihood, best.values, weights, settings)
        run = run._replace(
            trace=[value for value in best.trace if value < run.trace[0]] + run.trace
        )
    run = onto_boundary(likelihood, run, weights)
    if not run.objective > -np.inf:
        raise FitError(
            f"{likelihood.model!r} gives some rows probability 0: leave its dispersion to be estimated"
        )
    starts = [unit * value for value in starts or [run.objective]]
    return Maximum(run._replace(trace=[unit * value for value in run.trace]), move, starts)


def _sample_to_explore(
    likelihood: Likelihood, weights: Array, rng: np.random.Generator
) -> tuple[Likelihood, Array] | None:
    """Where a pass over the rows is dear, a sample of the judges to rank the starts on."""
    affordable = len(weights) * limits.EXPLORING_PASS_NS * likelihood.n_plain_models
    size = max(
        limits.EXPLORED_JUDGES * likelihood.n_plain_models, int(affordable / likelihood.cost_ns)
    )
    if 2 * size > len(weights):
        return None
    rows, counts = with_weight(
        likelihood.rows, rng.multinomial(size, weights / weights.sum()) * 1.0
    )
    return likelihood.on(rows), counts


@dataclass
class _Restarts:
    likelihood: Likelihood
    weights: Array

    def explore(
        self, n_starts: int, rng: np.random.Generator, warm: Values | None
    ) -> tuple[Run, list[float]]:
        """The best run, and the objective that each start and each bold move reached."""
        size = self.likelihood.rows.n_cells
        runs = run_tasks(self._restart, list(enumerate(rng.spawn(n_starts))), "Starts", size)
        if warm is not None:
            runs.append(self._run(warm, 1))
        runs.sort(key=lambda run: -run.objective)
        n_long = math.ceil(n_starts / 3)
        runs[:n_long] = run_tasks(self._go_on, runs[:n_long], "Best starts", size)
        best, reached = max(runs, key=lambda run: run.objective), [run.objective for run in runs]
        # The more starts agree on the best, the less there is to look for.
        patience = 2 * sum(value < best.objective - SAME_MAXIMUM for value in reached)
        failures = 0
        for _ in progress(range(2 * n_starts), "Reseating"):
            jobs = [(best, each) for each in rng.spawn(limits.PERTURBATIONS_AT_ONCE)]
            tries = [run for run in run_tasks(self._perturb, jobs, "Reseating", size) if run]
            if not tries:
                break
            leader = max(tries, key=lambda run: run.objective)
            reached.append(leader.objective)
            failures = (
                0 if leader.objective > best.objective + SAME_MAXIMUM else failures + len(jobs)
            )
            best = max(best, leader, key=lambda run: run.objective)
            if failures >= patience:
                break
        return best, reached

    def _run(self, values: Values, rounds: int, target: float = -np.inf) -> Run:
        slack = limits.SLACK * min(1.0, self.weights.sum() / 50)
        return short_run(self.likelihood, values, self.weights, rounds, slack, target)

    def _restart(self, job: tuple[int, np.random.Generator]) -> Run:
        return self._run(self.likelihood.restart(self.weights, *job), 1)

    def _go_on(self, run: Run) -> Run:
        after = self._run(run.values, LONG_ROUNDS)
        return after._replace(trace=run.trace + after.trace[1:])

    def _perturb(self, job: tuple[Run, np.random.Generator]) -> Run | None:
        best, rng = job
        changed = self.likelihood.perturb(best.values, self.weights, rng)
        return None if changed is None else self._run(changed, LONG_ROUNDS, best.objective)
