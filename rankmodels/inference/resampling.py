"""Drawing samples like the data, and refitting them."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from rankmodels import limits
from rankmodels._tasks import generator, run_tasks
from rankmodels._types import Array, Seed
from rankmodels.core.likelihood import Likelihood
from rankmodels.core.parameters import Values
from rankmodels.data.judges import with_weight
from rankmodels.data.observations import Data, Observations
from rankmodels.data.sampling import JUDGE
from rankmodels.errors import FitError, require_count
from rankmodels.fitting.climb import Settings
from rankmodels.fitting.restarts import Maximum, find_maximum
from rankmodels.inference.fitted import Fit
from rankmodels.search.optimum import Search


def whole_counts(weights: Array) -> Array:
    if (weights % 1).any():
        raise ValueError("this resamples judges one by one, so frequencies must be whole numbers")
    return weights.astype(np.int64)


class Respondents(NamedTuple):
    """A row for each row of the sample, with its weight."""

    rows: Observations
    weights: Array

    @classmethod
    def of(cls, data: Data, rows: Observations, weights: Array) -> Respondents:
        """``rows`` and ``weights`` are the data's weighted rows, perhaps with more attributes."""
        if data.weight_type == "sampling":
            if rows.attributes is not None:
                return cls(rows, weights)
            return cls(*with_weight(data.rows.take(data.inverse), data.row_weights))
        counts = whole_counts(weights)
        if weights.sum() * rows.n_items > limits.MAX_SIMULATED_CELLS:
            raise ValueError(
                f"simulating {weights.sum():,.0f} judges passes the limit of 1e8 judges × items"
            )
        index = np.repeat(np.arange(len(rows)), counts)
        rows = rows.take(index)
        if rows.attributes is not None and JUDGE in rows.attributes:  # copies are other judges
            copy = np.arange(len(index)) - np.searchsorted(index, index)
            judges = rows.attributes[JUDGE].to_numpy() * counts.max() + copy
            rows = rows.with_attributes(rows.attributes.assign(**{JUDGE: judges}))
        return cls(rows, np.ones(len(rows)))


def redraw(weights: Array, rng: np.random.Generator) -> Array:
    """The weights of as many judges, drawn with replacement.

    Given their total, Poisson counts are multinomial, and over many rows they take half the time. So
    they draw all but a few of the judges, and those are then drawn one by one.
    """
    total = weights.sum()
    n = max(round(total), 1)
    shares, n_spare = weights / total, 2 * math.isqrt(n)
    if 10 * n_spare < len(weights) < n:
        counts = rng.poisson((n - n_spare) * shares)
        if counts.sum() <= n:
            np.add.at(counts, rng.choice(len(shares), n - counts.sum(), p=shares), 1)
            return counts * (total / n)
    return rng.multinomial(n, shares) * (total / n)


def deal(counts: Array, sizes: Array, rng: np.random.Generator) -> Array:
    """``[hand, row]``: the judges dealt at random into hands of these sizes."""
    if counts.sum() > limits.MAX_DEALT_JUDGES:
        raise ValueError(f"shuffling takes fewer than 1e9 judges, not {counts.sum():,}")
    method = "count" if counts.sum() < 20 * len(counts) else "marginals"
    hands, left = [], counts
    for size in sizes[:-1]:
        hands.append(rng.multivariate_hypergeometric(left, size, method=method))  # type: ignore[arg-type]
        left = left - hands[-1]
    return np.array([*hands, left], float)


class Refit(NamedTuple):
    likelihood: Likelihood
    weights: Array
    maximum: Maximum

    @property
    def values(self) -> Values:
        return self.maximum.run.values

    @property
    def llf(self) -> float:
        return self.maximum.run.objective - self.likelihood.log_prior(self.values)


class Refitter(NamedTuple):
    """What a worker needs to draw from a fit, and to repeat it on other rows."""

    likelihood: Likelihood
    values: Values
    settings: Settings

    @classmethod
    def of(cls, fit: Fit) -> Refitter:
        return cls(fit.likelihood, fit.values, fit.settings)

    def simulate(self, judges: Respondents, rng: np.random.Generator) -> tuple[Observations, Array]:
        """Rows and weights from the model, each judge keeping their items and pattern of gaps."""
        rows = self.likelihood.on(judges.rows).simulate(self.values, rng)
        if rows.attributes is not None:
            return rows, judges.weights
        rows, inverse = rows.distinct()
        return rows, np.bincount(inverse, judges.weights)

    def refit(
        self, rows: Observations, weights: Array, rng: np.random.Generator, warm: bool = True
    ) -> Refit:
        """From the original estimates and at most a few new starts, or else without them."""
        rows, weights = with_weight(rows, weights)
        likelihood, settings = self.likelihood.on(rows), self.settings
        if warm:
            is_full = settings.search.effort == "full"
            settings = settings._replace(search=Search("refit") if is_full else settings.search)
            settings = settings._replace(
                n_starts=min(settings.n_starts or likelihood.n_starts, limits.WARM_STARTS)
            )
        maximum = find_maximum(likelihood, weights, settings, rng, self.values if warm else None)
        return Refit(likelihood, weights, maximum)


def replicate[T](
    task: Callable[[np.random.Generator], T],
    result: Fit,
    n_boot: int,
    rng: Seed,
    n_jobs: int | None,
) -> list[T | None]:
    """``task`` with a generator of its own each time; None where its sample has no maximum."""
    require_count("n_boot", n_boot)
    size = result.likelihood.thread_work
    values = run_tasks(
        partial(_unless_unfit, task), generator(rng).spawn(n_boot), "Resamples", size, n_jobs
    )
    if all(value is None for value in values):
        raise FitError("no resample has a maximum: the data is too sparse for this model")
    return values


def _unless_unfit[T](
    task: Callable[[np.random.Generator], T], rng: np.random.Generator
) -> T | None:
    try:
        return task(rng)
    except FitError:
        return None
