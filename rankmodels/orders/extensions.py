"""The orderings that partial orders allow, listed or drawn, for a model with no recursion.

Draws come in equal numbers from a ladder of Mallows models, each conditioned exactly on the row, and
are weighted as one mixture (Veach and Guibas 1995). They do not depend on the model's continuous
parameters, so that every sum over them is smooth.
"""

from typing import NamedTuple

import numpy as np

from rankmodels import limits
from rankmodels._kernels.open_sets import PLACES
from rankmodels._kernels.permutations import invert, relative_orders
from rankmodels._kernels.streams import uniforms
from rankmodels._types import Array
from rankmodels.limits import REPLICATES
from rankmodels.orders.completions import Estimate
from rankmodels.orders.open_sets import OpenSets, Steps, too_open


class Extensions(NamedTuple):
    """Row i's orderings run from ``starts[i]``. ``Σ weight f(ordering)`` is, or estimates, ``Σ f``.

    A row that is drawn has its replicates in equal runs. ``n_errors`` counts contradicted pairs.
    """

    orders: Array
    starts: Array
    log_weights: Array
    n_errors: Array
    is_drawn: Array

    @property
    def source(self) -> Array:
        return np.repeat(np.arange(len(self.starts)), np.diff(self.starts, append=len(self.orders)))

    def add_up(self, log_p: Array, source: Array) -> tuple[Array, Array]:
        """The rows' log-probabilities, and each ordering's share of its row's."""
        log_p = log_p + self.log_weights
        top = np.maximum(np.maximum.reduceat(log_p, self.starts), -1e300)
        shares = np.exp(log_p - top[source])
        totals = np.add.reduceat(shares, self.starts)
        with np.errstate(divide="ignore"):
            return top + np.log(totals), shares / np.maximum(totals, 1)[source]

    def estimate(self, each: Estimate, source: Array) -> Estimate:
        log_p, shares = self.add_up(each.log_p, source)
        if each.errors is None and not self.is_drawn.any():
            return Estimate(log_p)
        errors = np.zeros((len(log_p), REPLICATES))
        if self.is_drawn.any():
            drawn = (
                shares[self.is_drawn[source]].reshape(self.is_drawn.sum(), REPLICATES, -1).sum(2)
            )
            errors[self.is_drawn] = REPLICATES * drawn - drawn.sum(axis=1, keepdims=True)
            # Where a few draws make most of a sum, larger ones have been missed too.
            errors *= 1 + limits.HEAVY_TAILS * errors.var(axis=1, keepdims=True) / REPLICATES
        if each.errors is not None:
            errors += np.add.reduceat(shares[:, None] * each.errors, self.starts)
        return Estimate(log_p, errors)

    def thinned(self, log_p: Array, n: int) -> Extensions:
        """n orderings for each row, by their shares. Sums stay the same at these ``log_p``."""
        source, n_rows = self.source, len(self.starts)
        totals, shares = self.add_up(log_p, source)
        points = (np.arange(n_rows)[:, None] + (np.arange(n) + 0.5) / n).ravel()
        chosen, copies = np.unique(np.searchsorted(np.cumsum(shares), points), return_counts=True)
        log_weights = (totals[source] - log_p)[chosen] + np.log(copies / n)
        starts = np.searchsorted(source[chosen], np.arange(n_rows))
        kept = self.orders[chosen], starts, log_weights, self.n_errors[chosen]
        return Extensions(*kept, np.zeros(n_rows, bool))


class Plan(NamedTuple):
    """How many orderings each row gets, and whether they are drawn."""

    counts: Array
    is_drawn: Array

    @classmethod
    def of(cls, sets: OpenSets, cost_ns: float) -> Plan:
        """``cost_ns`` is the model's for one ordering."""
        (n, m), unit = sets.items.shape, REPLICATES * len(limits.EXTENSION_RUNGS)
        log_counts = sets.log_probs(_uniform(m), np.arange(m, dtype=np.int16)[None], 0.5)[:, 0]
        totals = np.exp(log_counts + sets.n_pairs * np.log(2)).round()
        room = limits.EXTENSION_CELLS / m
        affordable = min(limits.EXTENSION_PASS_NS / (cost_ns + limits.EXTENSION_NS), room) / n
        draws = unit * int(np.clip(affordable, unit, limits.MOST_COMPLETIONS) / unit)
        is_cheap = (m <= limits.TABLE_ITEMS) | (totals * cost_ns <= limits.ROW_NS)
        is_listed = is_cheap & (totals <= limits.MAX_LISTED)
        fewest = np.sort(totals[is_listed])
        is_listed &= totals < fewest[np.cumsum(fewest) > room].min(initial=np.inf)
        is_listed |= totals <= draws
        counts = np.where(is_listed, totals, draws).astype(np.int64)
        if counts.sum() > 3 * room or counts.sum() * cost_ns > limits.LONGEST_OPEN_PASS_NS:
            raise too_open(f"simulating {n:,} different rows would take too long")
        return cls(counts, ~is_listed)

    def extensions(self, sets: OpenSets, guide: Steps, scale: float, center: Array) -> Extensions:
        """``guide`` holds a distance's steps at θ = 1, and ``scale`` is a moderate θ."""
        is_drawn, m = np.repeat(self.is_drawn, self.counts), len(center)
        orders = np.empty((len(is_drawn), m), np.int16)
        log_weights, n_errors = np.zeros((2, len(is_drawn)))
        if not self.is_drawn.all():
            counts = self.counts[~self.is_drawn]
            within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
            quantiles = (within + 0.5) / np.repeat(counts, counts)
            listed = sets.take(~self.is_drawn)
            found = listed.extensions(_uniform(m), invert(center), 0.5, counts, quantiles, 0)
            orders[~is_drawn], n_errors[~is_drawn] = found[:2]
        if self.is_drawn.any():
            n_draws = int(self.counts[self.is_drawn][0])
            found = _drawn(sets.take(self.is_drawn), guide, scale, invert(center), n_draws)
            orders[is_drawn], n_errors[is_drawn], log_weights[is_drawn] = found
        starts = np.cumsum(self.counts) - self.counts
        return Extensions(orders, starts, log_weights, n_errors, self.is_drawn)


def _uniform(m: int) -> Steps:
    return Steps(np.zeros((1, m, m)), PLACES)


def _drawn(
    sets: OpenSets, guide: Steps, scale: float, ranks: Array, n_draws: int
) -> tuple[Array, Array, Array]:
    (n, m), thetas = sets.items.shape, scale * np.array(limits.EXTENSION_RUNGS)
    errors = np.resize(limits.EXTENSION_ERRORS, len(thetas))
    each = n_draws // len(thetas) // REPLICATES
    by_rung = []
    for rung, (theta, error) in enumerate(zip(thetas, errors, strict=True)):
        jitter = uniforms(sets.seeds + rung + 1, REPLICATES * each).reshape(n, REPLICATES, each)
        steps = Steps(theta * guide.log_weights, guide.kind)
        quantiles = ((np.arange(each) + jitter) / each).ravel()
        counts = np.full(n, REPLICATES * each)
        by_rung.append(sets.extensions(steps, ranks, error, counts, quantiles, ~rung))
    orders, n_errors = (
        np.stack([own[at].reshape(n, REPLICATES, each, -1) for own in by_rung], axis=2)
        for at in range(2)
    )
    orders, n_errors = orders.reshape(-1, m), n_errors.ravel()
    log_kernel = _log_weight(guide, relative_orders(orders, ranks[None])).reshape(n, -1)
    log_mixture = np.full(log_kernel.shape, -np.inf)
    for theta, error, (_, _, log_sums) in zip(thetas, errors, by_rung, strict=True):
        noise = n_errors.reshape(n, -1) * np.log(error / (1 - error))
        log_mixture = np.logaddexp(log_mixture, theta * log_kernel + noise - log_sums[:, None])
    return orders, n_errors, -log_mixture.ravel() - np.log(REPLICATES * each)


def _log_weight(steps: Steps, relative: Array) -> Array:
    total, table = np.zeros(len(relative)), steps.log_weights[0]
    for position, own in enumerate(relative.T):
        column = (
            position if steps.kind == PLACES else (relative[:, :position] > own[:, None]).sum(1)
        )
        total += table[own, column]
    return total
