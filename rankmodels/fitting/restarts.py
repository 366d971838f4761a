"""The search for a global maximum: one climb or, where there can be several peaks, many starts."""

import math
from typing import NamedTuple

import numpy as np

from rankmodels import limits
from rankmodels._threads import interruptible
from rankmodels._types import Array
from rankmodels.core.likelihood import Likelihood, Move, Run
from rankmodels.core.parameters import Values
from rankmodels.errors import FitError
from rankmodels.fitting.climb import Settings, climb, onto_boundary
from rankmodels.fitting.exploration import Exploration


class Maximum(NamedTuple):
    """The best run, its last search of the centres, the objective that each start reached, and how
    many of them are as high as any peak that the search saw.
    """

    run: Run
    move: Move
    starts: list[float]
    n_best_starts: int


@interruptible()
def find_maximum(
    likelihood: Likelihood,
    weights: Array,
    settings: Settings,
    rng: np.random.Generator,
    warm: Values | None = None,
) -> Maximum:
    """``warm`` is a fit to similar data, or of a narrower model, which joins the starts."""
    likelihood.require_maximum(weights)
    # Tolerances are in units of one judge's log-likelihood. A power of 2 rescales without rounding.
    unit = 2.0 ** min(math.ceil(math.log2(weights.max())), 0)
    if unit < 1 and likelihood.log_prior(likelihood.start(weights)):
        unit = 1.0
    weights, n_starts = weights / unit, settings.n_starts or likelihood.n_starts
    if warm is None and 1 in (n_starts, likelihood.n_plain_models):
        warm = likelihood.start(weights)
    starts: list[float] = []
    n_best_starts = 1
    if n_starts == 1:
        assert warm is not None
        run, move = climb(likelihood, warm, weights, settings)
    else:
        explored = _explore(likelihood, weights, settings, rng, warm)
        best, starts = explored.best, [start.run.objective for start in explored.starts]
        n_best_starts = explored.n_agreeing
        run, move = climb(likelihood, best.values, weights, settings)
        earlier = [value for value in best.trace if value < run.trace[0]]
        run = run._replace(trace=earlier + run.trace)
    run = onto_boundary(likelihood, run, weights)
    if not run.objective > -np.inf:
        raise FitError(
            f"{likelihood.model!r} gives some rows probability 0: leave its dispersion to be estimated"
        )
    starts = [unit * value for value in starts or [run.objective]]
    run = run._replace(trace=[unit * value for value in run.trace])
    return Maximum(run, move, starts, n_best_starts)


def _explore(
    likelihood: Likelihood,
    weights: Array,
    settings: Settings,
    rng: np.random.Generator,
    warm: Values | None,
) -> Exploration:
    """A sample of the rows cannot rank peaks, so it serves only if all of them cost too much."""
    n_starts, given = settings.n_starts or likelihood.n_starts, [] if warm is None else [warm]
    fewest, budget_ns = limits.FEWEST_CLIMBS * n_starts, limits.exploring_ns(n_starts)
    affordable = int(budget_ns / likelihood.climb_ns)
    n_climbs = min(max(affordable, fewest), limits.most_climbs(n_starts))
    if settings.search.effort == "refit":
        n_climbs = fewest
    n_rows = max(
        limits.EXPLORED_ROWS * likelihood.n_plain_models, len(weights) * affordable // fewest // 2
    )
    if 2 * n_rows < len(weights) and likelihood.rows_are_independent:
        chosen, sampled = _sample_rows(weights, n_rows, rng)
        rough = Exploration(likelihood.on(likelihood.rows.take(chosen)), sampled, rng)
        rough.search(n_starts, given, fewest)
        given += [start.run.values for start in rough.ranked()[: limits.FINALISTS]]
        n_starts, n_climbs = 0, len(given) + affordable // 2
    exploration = Exploration(likelihood, weights, rng)
    if n_starts and n_climbs == limits.most_climbs(n_starts):  # time is no constraint
        exploration.n_to_agree = limits.agreeing_starts(n_starts)
    exploration.search(n_starts, given, n_climbs, may_add=settings.n_starts is None)
    if settings.search.effort != "refit":
        exploration.try_dear_moves()
        exploration.recombine(n_climbs // 2)
    return exploration


def _sample_rows(weights: Array, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Rows and weights with the same expected totals, in which heavy rows stay as they are.

    This is priority sampling (Duffield, Lund and Thorup 2007).
    """
    priority = weights / (1 - rng.random(len(weights)))
    ranked = np.argsort(-priority)
    chosen = np.sort(ranked[:n])
    return chosen, np.maximum(weights[chosen], priority[ranked[n]])
