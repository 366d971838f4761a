"""Where a mixture starts, and the moves that take it out of a local maximum."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from rankmodels._kernels.counts import posterior, weighted_sum
from rankmodels._types import Array
from rankmodels.distribution import generic
from rankmodels.distribution.base import RankDistribution
from rankmodels.search import local

if TYPE_CHECKING:
    from rankmodels.models.mixture import Mixture

_CLIMB_NS = 3e8


def n_starts(mixture: Mixture, rows: Any) -> int:
    """More for more clusters; fewer for many rows, which smooth the surface."""
    k = len(mixture.parts)
    if k == 1 or not any(part.unset() for part in mixture.parts):
        return max(part.n_starts(rows) for part in mixture.parts)
    questions = len(list(mixture.leaves())) / k
    # Several questions make two clusters easier to tell apart, and more clusters harder to find.
    wanted = 32 / questions**0.75 if k == 2 else min(16 * (k - 1) * questions**0.5, 48)
    return max(4, round(wanted * min(1, 400 / len(rows)) ** 0.5))


def _seeded(
    mixture: Mixture, k: int, rows: Any, weights: Array, appeal: Array, rng: np.random.Generator
) -> Any:
    """Component k started at one row, which is drawn in proportion to ``appeal``."""
    focus = 0.05 * weights
    focus[rng.choice(len(rows), p=appeal / appeal.sum())] += weights.sum()
    return mixture.parts[k].start(rows, focus / len(mixture.parts))


def random_start(mixture: Mixture, rows: Any, weights: Array, rng: np.random.Generator) -> Mixture:
    """Seeds that are typical rows or, as in k-means++, far apart."""
    parts, log_p, apart = list(mixture.parts), np.full(len(rows), -np.inf), rng.random() < 0.5
    for turn, k in enumerate(rng.permutation(len(parts))):
        appeal = _unexplained(weights, log_p) if apart and turn else weights
        parts[k] = _sharpened(
            _seeded(mixture, k, rows, weights, appeal, rng), np.exp(rng.uniform(-0.5, 0.7))
        )
        if apart:
            log_p = np.maximum(log_p, parts[k].log_rows(rows))
    return mixture.with_shares(np.ones(len(parts))).with_parts(parts)


def escape(mixture: Mixture, rows: Any, weights: Array, rng: np.random.Generator) -> Mixture | None:
    """Nudge one component, reseat it at a badly explained row, or use it to split another."""
    k, parts, shares = (
        int(rng.integers(len(mixture.parts))),
        list(mixture.parts),
        mixture.shares() + 0.01,
    )
    kind = rng.random() * (len(parts) > 1)
    if kind < 0.3 and (nudged := parts[k].escape(rows, weights, rng)):
        return mixture.with_parts([*parts[:k], nudged, *parts[k + 1 :]])
    if len(parts) == 1:
        return None
    log_p, memberships = mixture.posterior(rows)
    if rng.random() < 0.5:
        parts[k] = _seeded(mixture, k, rows, weights, _unexplained(weights, log_p), rng)
        shares[k] = rng.uniform(0.1, 1) / len(parts)
    else:
        shares[k] = 0
        other = rng.choice(len(parts), p=shares / shares.sum())
        own = (memberships[other] + 1e-9) * weights
        parts[k] = _sharpened(_seeded(mixture, k, rows, own, own, rng), rng.uniform(1, 3))
        parts[other] = _sharpened(parts[other], rng.uniform(0.3, 1))
        shares[k] = shares[other] = shares[other] / 2
    return mixture.with_shares(shares).with_parts(parts)


def climb_center(mixture: Mixture, k: int, rows: Any, weights: Array) -> Mixture:
    """Move one centre on the mixture's own likelihood: its share of judges favours staying."""
    part, name = mixture.parts[k], str(mixture.parts[k].center_name)
    log_p = np.array([each.log_rows(rows) for each in mixture.parts])
    hints = generic.hints(rows, posterior(log_p, mixture.shares())[1][k] * weights)

    def score(centers: Array) -> Array:
        values = []
        for center in centers:
            log_p[k] = part.replace(**{name: center}).log_rows(rows)
            values.append(weighted_sum(weights, posterior(log_p, mixture.shares())[0]))
        return np.array(values)

    landscape, start = local.Landscape(score, hints, part.cost_ns(rows) + 3e4), part.values[name]
    width = int(np.clip(_CLIMB_NS / landscape.cost_ns, 8, 5 * len(start)))
    best = landscape.climb(start, score(start[None])[0], width, itertools.count())[0][0]
    return (
        mixture if (best == start).all() else mixture.with_leaf((k,), part.replace(**{name: best}))
    )


def _unexplained(weights: Array, log_p: Array) -> Array:
    """Large for the rows that occur more often than their probabilities suggest."""
    shares = weights / weights.sum()
    surprise = np.log(np.maximum(shares, 1e-300)) - np.maximum(log_p, -1e6)
    surprise -= min(weighted_sum(shares, surprise), surprise[shares > 0].max() - 1e-6)
    return shares * np.maximum(surprise, 0) ** 2


def _sharpened(model: RankDistribution, factor: float) -> RankDistribution:
    """Scaling the optimiser's vector makes a model more concentrated, or less."""
    lower, upper = model.ranges()[:, :2].T
    return model.with_vector(np.clip(model.vector() * factor, lower, upper))
