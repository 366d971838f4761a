"""The log-likelihood of held-out judges."""

from functools import partial

import numpy as np
import pandas as pd

from rankmodels._tasks import generator, run_tasks
from rankmodels._types import Array, Seed
from rankmodels.core.distribution import tie
from rankmodels.data.observations import Data, Observations
from rankmodels.errors import require_count
from rankmodels.inference import resampling
from rankmodels.inference.pairing import answer_numbers
from rankmodels.results.result import FitResult


def cross_validate(
    result: FitResult, data: Data, folds: int, seed: Seed, n_jobs: int | None
) -> float:
    """The folds depend on ``data`` and the seed alone, so that all models get the same ones.

    ``data`` has the fit's answers, perhaps in another order. Covariates stay with the fit's rows.
    """
    rows, numbers = data.rows.with_attributes(None).distinct()
    counts = resampling.whole_counts(np.bincount(numbers, data.counts))
    rng = generator(seed)
    require_count("cv", folds, 2, min(int(counts.sum()), 10**4))
    sizes = np.diff(np.linspace(0, counts.sum(), folds + 1).round().astype(np.int64))
    held_out, generators = resampling.deal(counts, sizes, rng), rng.spawn(folds)
    original = resampling.Refitter.of(result)
    if result.data.rows.attributes is None:
        original, weights = original._replace(likelihood=tie(result.model, data)[0]), counts * 1.0
    else:
        rows, weights = result.data.rows, result.data.counts
        held_out = _by_judge(held_out, data, result.data, rng)
    task = partial(_score_fold, original, rows, weights)
    inputs = list(zip(held_out, generators, strict=True))
    return float(sum(run_tasks(task, inputs, "Folds", rows.n_cells, n_jobs)))


def _by_judge(held_out: Array, data: Data, own: Data, rng: np.random.Generator) -> Array:
    """Spread the folds of each of ``data``'s answers over the rows of ``own`` that give it."""
    answer, attributes = answer_numbers(data, own)[1], own.rows.attributes
    assert attributes is not None
    # Sorting by covariates first makes the draw the same for any order of the rows.
    by_covariates = np.lexsort(
        [answer, *(pd.factorize(attributes[name], sort=True)[0] for name in attributes)]
    )
    judge = rng.permutation(
        np.repeat(by_covariates, resampling.whole_counts(own.counts)[by_covariates])
    )
    judge = judge[np.argsort(answer[judge], kind="stable")]
    n_folds, n_answers = held_out.shape
    fold = np.repeat(np.tile(np.arange(n_folds), n_answers), held_out.T.ravel().astype(int))
    cells = np.bincount(fold * len(own) + judge, minlength=n_folds * len(own))
    return cells.reshape(n_folds, -1) * 1.0


def _score_fold(
    original: resampling.Refitter,
    rows: Observations,
    counts: Array,
    fold: tuple[Array, np.random.Generator],
) -> float:
    held_out, rng = fold
    refit, used = original.refit(rows, counts - held_out, rng, warm=False), np.flatnonzero(held_out)
    log_p = refit.likelihood.on(rows.take(used)).log_prob(refit.values).log_p
    return float(held_out[used] @ log_p)
