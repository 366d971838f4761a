"""The log-likelihood of held-out judges."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rankmodels._tasks import generator, run_tasks
from rankmodels._types import Array, Seed
from rankmodels.fitting.fit import require_count
from rankmodels.fitting.result import FitResult
from rankmodels.inference import resampling
from rankmodels.inference.pairing import answer_numbers


def cross_validate(
    result: FitResult, data: Any, folds: int, seed: Seed, n_jobs: int | None
) -> float:
    """The folds depend on ``data`` and the seed alone, so that all models get the same ones.

    ``data`` has the fit's answers, perhaps in another order. Covariates stay with the fit's rows.
    """
    rows, numbers = data.rows.with_attributes(None).distinct()
    counts, rng = resampling.whole_counts(np.bincount(numbers, data.counts)), generator(seed)
    require_count("cv", folds, 2, min(int(counts.sum()), 10**4))
    sizes = np.diff(np.linspace(0, counts.sum(), folds + 1).round().astype(np.int64))
    held_out, generators = resampling.deal(counts, sizes, rng), rng.spawn(folds)
    if result.data.rows.attributes is None:
        model, weights = result.model.prepare(data)[0], counts * 1.0
    else:
        model, rows, weights = result.fitted, result.data.rows, result.data.counts
        held_out = _by_judge(held_out, data, result.data, rng)
    task = partial(_score_fold, resampling.Refitter(model, result.settings), rows, weights)
    inputs = list(zip(held_out, generators, strict=True))
    return float(sum(run_tasks(task, inputs, "Folds", len(rows) * model.n_items, n_jobs)))


def _by_judge(held_out: Array, data: Any, own: Any, rng: np.random.Generator) -> Array:
    """Spread the folds of each of ``data``'s answers over the rows of ``own`` that give it."""
    answer, attributes = answer_numbers(data, own)[1], own.rows.attributes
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
    refit: resampling.Refitter, rows: Any, counts: Array, fold: tuple[Array, np.random.Generator]
) -> float:
    held_out, rng = fold
    model, used = refit.afresh(rows, counts - held_out, rng).model, np.flatnonzero(held_out)
    return model.objective(rows.take(used), held_out[used]) - model.log_prior()
