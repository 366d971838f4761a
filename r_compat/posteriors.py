"""A posterior beside BayesMallows' sampler, under the same prior."""

from collections.abc import Iterator
from typing import Any

import numpy as np
lazy from arviz_stats.base import array_stats

import rankmodels as rm
from r_compat import forms
from r_compat.adapter import Numbers
from r_compat.subject import Finding
from rankmodels._types import Array

_ITERATIONS = 100_000
_STANDARD_ERRORS = 4


def request(post: rm.Posterior) -> dict[str, Any] | None:
    """None unless it is one Mallows model with a gamma prior, on rows that BayesMallows takes."""
    model, data = post.model, post.data
    if not (isinstance(model, rm.Mallows) and isinstance(data, rm.Rankings)) or model.given:
        return None
    prior = post.priors["theta"]
    is_gamma = prior.dist.name in ("expon", "gamma") and prior.support()[0] == 0
    has_normalizer = data.n_items <= {"spearman": 20, "ulam": 60}.get(model.distance, 50)
    if not (is_gamma and has_normalizer) or forms.features(data) & {"absent items", "ties"}:
        return None
    # It takes a frequency as so many judges with the same hidden ranking, so rows are repeated.
    counts = data.weights.to_numpy()
    if (counts % 1).any() or counts.sum() > 10_000:
        return None
    judges = data.with_rows(data.rows.take(np.repeat(data.inverse, counts.astype(int))))
    return {
        "data": forms.write(judges, "BayesMallows"),
        "distance": model.distance,
        "n": _ITERATIONS,
        "shape": prior.mean() ** 2 / prior.var(),
        "rate": prior.mean() / prior.var() / data.n_items,
    }


def findings(post: rm.Posterior, numbers: Numbers) -> Iterator[Finding]:
    """Means must agree within four of their joint Monte Carlo errors."""
    items = list(post.data.items)
    chances, ranks = post.center_ranks().loc[items].to_numpy(), np.arange(1, len(items) + 1)
    means = chances @ ranks
    spreads = np.sqrt(np.maximum(chances @ ranks**2 - means**2, 0))
    yield _finding(
        "mean of θ", post, post.params["theta"], post.bse["theta"], numbers["alpha"] / len(items)
    )
    by_item = zip(means, spreads, numbers["ranks"].reshape(-1, len(items)).T, strict=True)
    each = [_finding("an item's mean rank, the worst", post, *own) for own in by_item]
    yield max(each, key=lambda found: abs(found.ours - found.theirs) / found.tolerance)


def _finding(quantity: str, post: rm.Posterior, mean: float, sd: float, draws: Array) -> Finding:
    # A rank that their chain never left is known only to the share of steps that would show a change.
    theirs = sd**2 / array_stats.ess(draws[None], method="mean") if np.ptp(draws) else sd**2
    error = np.sqrt(theirs + sd**2 / post.ess * (not post.exact)) + 1 / len(draws)
    return Finding(quantity, mean, draws.mean(), _STANDARD_ERRORS * float(error))
