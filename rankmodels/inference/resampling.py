"""Drawing samples like the data, and refitting them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from rankmodels._tasks import generator, run_tasks
from rankmodels._types import Array, Seed
from rankmodels.data.judges import with_weight
from rankmodels.distribution.base import RankDistribution
from rankmodels.distribution.optimize import Run
from rankmodels.errors import FitError
from rankmodels.fitting.climb import Settings, Summit
from rankmodels.fitting.fit import require_count
from rankmodels.fitting.restarts import find_maximum
from rankmodels.fitting.result import FitResult

T = TypeVar("T")

MAX_SIMULATED_CELLS = 10**8
MAX_DEALT_JUDGES = 10**9 - 1
_WARM_STARTS = 3


def whole_counts(weights: Array) -> Array:
    if (weights % 1).any():
        raise ValueError("this resamples judges one by one, so the weights must be whole numbers")
    return weights.astype(np.int64)


def one_row_per_judge(model: RankDistribution, rows: Any, weights: Array) -> Any:
    counts = whole_counts(weights)
    if weights.sum() * model.n_items > MAX_SIMULATED_CELLS:
        raise ValueError(
            f"simulating {weights.sum():,.0f} judges passes the limit of 1e8 judges × items"
        )
    return rows.take(np.repeat(np.arange(len(rows)), counts))


def simulate(model: RankDistribution, judges: Any, rng: np.random.Generator) -> tuple[Any, Array]:
    """Rows and weights from a model, each judge keeping their items and pattern of gaps."""
    rows = model.simulate(judges, rng)
    if rows.attributes is not None:
        return rows, np.ones(len(rows))
    rows, inverse = rows.distinct()
    return rows, np.bincount(inverse).astype(float)


def deal(counts: Array, sizes: Array, rng: np.random.Generator) -> Array:
    """``[hand, row]``: the judges dealt at random into hands of these sizes."""
    if counts.sum() > MAX_DEALT_JUDGES:
        raise ValueError(f"shuffling takes fewer than 1e9 judges, not {counts.sum():,}")
    method = "count" if counts.sum() < 20 * len(counts) else "marginals"
    hands, left = [], counts
    for size in sizes[:-1]:
        hands.append(rng.multivariate_hypergeometric(left, size, method=method))  # type: ignore[arg-type]
        left = left - hands[-1]
    return np.array([*hands, left], float)


@dataclass(frozen=True)
class Refitter:
    """Repeats a fit on other rows, with its model and options."""

    fitted: RankDistribution
    settings: Settings

    @classmethod
    def of(cls, result: FitResult) -> "Refitter":
        return cls(result.fitted, result.settings)

    def afresh(self, rows: Any, weights: Array, rng: np.random.Generator) -> Run:
        """Without any knowledge of the original estimates."""
        return find_maximum(self.fitted, *with_weight(rows, weights), self.settings, rng).summit.run

    def nearby(self, rows: Any, weights: Array, rng: np.random.Generator) -> Run:
        return self.summit_nearby(rows, weights, rng).run

    def summit_nearby(self, rows: Any, weights: Array, rng: np.random.Generator) -> Summit:
        """From the original estimates, and for a mixture from a few new starts as well."""
        n_starts = min(self.settings.n_starts or self.fitted.n_starts(rows), _WARM_STARTS)
        settings = replace(self.settings, n_starts=n_starts)
        return find_maximum(
            self.fitted, *with_weight(rows, weights), settings, rng, self.fitted
        ).summit


def replicate(
    task: Callable[[np.random.Generator], T],
    result: FitResult,
    n_boot: int,
    rng: Seed,
    n_jobs: int | None,
) -> list[T | None]:
    """``task`` with a generator of its own each time; None where its sample has no maximum."""
    require_count("n_boot", n_boot)
    size = len(result.data.rows) * result.fitted.n_items
    values = run_tasks(
        partial(_unless_unfit, task), generator(rng).spawn(n_boot), "Resamples", size, n_jobs
    )
    if all(value is None for value in values):
        raise FitError("no resample has a maximum: the data is too sparse for this model")
    return values


def _unless_unfit(task: Callable[[np.random.Generator], T], rng: np.random.Generator) -> T | None:
    try:
        return task(rng)
    except FitError:
        return None
