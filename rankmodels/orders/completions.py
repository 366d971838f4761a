"""The probability of an incomplete row as a sum over its completions, listed or drawn."""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rankmodels import limits
from rankmodels._kernels.permutations import all_orders, rearranged
from rankmodels._threads import map_slices
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.errors import FitError
from rankmodels.orders import guides
from rankmodels.orders.guides import Guide


class Completions(NamedTuple):
    """``row[positions[i]]`` is a completion into the pattern ``finer``.

    If they are drawn rather than all listed, the other fields are those of a `guides.Sample`.
    """

    finer: Group
    positions: Array
    log_weights: Array | None = None
    deviations: Array | None = None


class Sums(NamedTuple):
    """``[row, setting, replicate]`` log-probabilities, and ``[row, term]`` means of any terms."""

    log_p: Array
    terms: Array | None = None

    def take(self, index: Array) -> Sums:
        return Sums(self.log_p[index], None if self.terms is None else self.terms[index])


class Estimate(NamedTuple):
    """Rows' log-probabilities. If any is simulated, ``errors[row, replicate]`` is the relative
    deviation of each independent replicate from their mean.
    """

    log_p: Array
    errors: Array | None = None

    @classmethod
    def of_replicates(cls, replicates: Array) -> Estimate:
        if replicates.shape[-1] == 1:
            return cls(replicates[:, 0])
        log_p = log_mean(replicates)
        return cls(log_p, np.expm1(replicates - np.where(log_p > -np.inf, log_p, 0)[:, None]))

    @classmethod
    def gather(cls, n: int, pieces: list[tuple[Array, Estimate]]) -> Estimate:
        """One estimate from those of parts of the rows."""
        log_p, errors = np.empty(n), None
        for index, piece in pieces:
            log_p[index] = piece.log_p
            if piece.errors is not None:
                errors = np.zeros((n, limits.REPLICATES)) if errors is None else errors
                errors[index] = piece.errors
        return cls(log_p, errors)

    def standard_error(self, weights: Array) -> float:
        """The root mean squared error of the weighted sum, with the bias of taking logs.

        The variance is Student's, since it is itself estimated from few replicates.
        """
        if self.errors is None:
            return 0.0
        variance = (weights @ self.errors).var(ddof=3) / limits.REPLICATES
        bias = weights @ self.errors.var(axis=1, ddof=1) / limits.REPLICATES / 2
        return math.sqrt(variance + bias**2)

    def require_precision(self, weights: Array, name: str, leeway: float = 1.0) -> None:
        """Refuse a simulation so rough that its spread no longer measures its error."""
        if self.errors is None:
            return
        variances = self.errors.var(axis=1, ddof=1) / limits.REPLICATES
        if weights @ variances > (leeway * limits.LARGEST_ROW_ERROR) ** 2 * weights.sum():
            raise FitError(
                f"{name} cannot give these rows a reliable likelihood: their simulated "
                f"probabilities have errors of over {limits.LARGEST_ROW_ERROR:.0%}. {guides.EXACT_MODELS}"
            )


def log_mean(logs: Array, axis: int = -1) -> Array:
    if logs.shape[axis] == 1:
        return logs.squeeze(axis)
    top = np.maximum(logs.max(axis, keepdims=True), -1e300)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(logs - top).mean(axis)) + top.squeeze(axis)


def _orders_within(group: Group) -> int:
    return math.prod(math.factorial(len(tie)) for tie in groups.ties(group))


@lru_cache(limits.CACHED_PATTERNS)
def count(group: Group, finer: Group) -> int:
    """In how many ways the items of ``group``'s ties can be dealt to ``finer``'s."""
    return _orders_within(group) // _orders_within(finer)


def can_list(group: Group, finer: Group, cost_ns: float) -> bool:
    """Whether there are at most 8! completions and they take at most 5 ms.

    Rows of up to 8 items, and rows with at most 128 completions, are always listed.
    """
    total = count(group, finer)
    return total <= limits.MAX_LISTED and (
        total <= 128 or len(group) <= 8 or total * cost_ns <= limits.ROW_NS
    )


def plan(
    group: Group,
    finer: Group,
    cost: Callable[[Group], float],
    guide: Guide,
    in_full: bool = False,
) -> Completions:
    """All completions into ``finer``, or else a sample for rows whose groups are in the centre's
    order. A tie that is drawn is drawn in full, so the sample's own pattern may be finer still.
    ``in_full`` asks for the largest sample, whatever it costs.
    """
    if can_list(group, finer, cost(finer)):
        return Completions(finer, listed(group, finer))
    whole = [tie for tie in groups.ties(group) if len({finer[at] for at in tie}) == 1]
    finer, untied = groups.keeping(group, whole), groups.untied(len(group))
    if cost(finer) > limits.DEAREST_TIES * cost(untied):
        finer = untied
    # Few distinct rows share a pattern with one listed item, so each can afford more.
    budget = limits.ROW_NS / (1 if lone_position(group) is not None else 10)
    budget = math.inf if in_full else budget
    draws = 256 * int(
        np.clip(budget / cost(finer), limits.FEWEST_COMPLETIONS, limits.MOST_COMPLETIONS) / 256
    )
    if count(group, finer) <= min(draws, limits.MAX_LISTED):
        return Completions(finer, listed(group, finer))
    return _drawn(group, finer, draws, guide)


@lru_cache(limits.CACHED_PATTERNS)
def lone_position(group: Group) -> int | None:
    """The one position whose item a pattern names, if all the others form one group."""
    ties = groups.ties(group)
    if len(ties) != 1 or len(ties[0]) != len(group) - 1:
        return None
    return int(np.setdiff1d(np.arange(len(group)), ties[0])[0])


def lone_rows(k: int, position: int) -> Array:
    """The k rows that name one item at this position, with the others in order."""
    return np.array(
        [np.insert(np.delete(np.arange(k), i), position, i) for i in range(k)], np.int16
    )


def normalized(sums: Sums) -> Sums:
    """Rows that exclude each other and cover all orderings, scaled to add up to 1.

    That removes the error which they share. The terms are taken to be derivatives.
    """
    replicates, scores = sums
    log_p = log_mean(replicates)
    errors = np.expm1(replicates - np.where(log_p > -np.inf, log_p, 0)[..., None])
    log_p = log_p - np.logaddexp.reduce(log_p, axis=0)
    errors -= np.einsum("rs,rsi->si", np.exp(log_p), errors)
    scores = None if scores is None else scores - np.exp(log_p[:, 0]) @ scores
    return Sums(_as_replicates(log_p, errors), scores)


def _as_replicates(log_p: Array, errors: Array) -> Array:
    """Replicates with these relative errors, shifted where need be to keep them all positive."""
    ratios = np.maximum(1 + errors, 1e-3)
    return log_p[..., None] + np.log(ratios / ratios.mean(axis=-1, keepdims=True))


@lru_cache(512)
def listed(group: Group, finer: Group) -> Array:
    positions = np.arange(len(group), dtype=np.int16)[None]
    for tie in groups.ties(group):
        labels = groups.as_array(finer)[tie]
        deals = tie[_deals(tuple(np.unique(labels, return_counts=True)[1].tolist()))]
        positions = np.repeat(positions, len(deals), axis=0)
        positions[:, tie[np.argsort(labels, kind="stable")]] = np.tile(
            deals, (len(positions) // len(deals), 1)
        )
    return positions


def _deals(hands: tuple[int, ...]) -> Array:
    """All ways to deal 0, 1, 2, ... into sorted hands of these sizes, side by side."""
    n = sum(hands)
    if len(hands) == n:
        return all_orders(n)
    rest = _deals(hands[1:])
    return np.vstack(
        [
            np.hstack([np.tile(hand, (len(rest), 1)), np.delete(np.arange(n), hand)[rest]])
            for hand in combinations(range(n), hands[0])
        ]
    )


@lru_cache(512)
def _drawn(group: Group, finer: Group, draws: int, guide: Guide) -> Completions:
    ties = sorted((tie for tie in groups.ties(group) if finer[tie[-1]] != tie[0]), key=len)
    orders, log_weights, deviations = guides.sample(guide, tuple(map(len, ties)), draws)
    positions, start = np.tile(np.arange(len(group), dtype=np.int16), (len(orders), 1)), 0
    for tie in ties:
        positions[:, tie] = tie[orders[:, start : start + len(tie)]]
        start += len(tie)
    return Completions(finer, positions, log_weights, deviations)


def expand(orders: Array, completions: Completions) -> Array:
    """Each row's completions, row by row."""
    return rearranged(np.ascontiguousarray(orders), completions.positions)


def add_up(log_p: Array, completions: Completions) -> Array:
    """From ``[row * completion, setting, replicate]`` to ``[row, setting, replicate]``."""
    n_listed = len(completions.positions)
    log_p = log_p.reshape(-1, n_listed, *log_p.shape[1:]).transpose(0, 2, 3, 1)
    if completions.log_weights is None:
        return log_mean(np.ascontiguousarray(log_p)) + math.log(n_listed)
    assert completions.deviations is not None
    weighted = log_mean(log_p, axis=2) + completions.log_weights
    top = np.maximum(weighted.max(axis=2, keepdims=True), -1e300)
    terms = np.exp(weighted - top)
    total = terms.sum(axis=2, keepdims=True)
    errors = np.tensordot(terms, completions.deviations, 1) / np.maximum(total, 1)
    with np.errstate(divide="ignore"):
        return _as_replicates((top + np.log(total))[..., 0], errors)


def shares(log_p: Array, completions: Completions) -> Array:
    """``[row, completion]`` posterior probabilities from the completions' log-probabilities."""
    log_p = log_p.reshape(-1, len(completions.positions))
    if completions.log_weights is not None:
        log_p = log_p + completions.log_weights
    weights = np.exp(log_p - log_p.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def sum_over(
    formula: Callable[[Array, slice], Sums], plan: Completions, cost_ns: float, orders: Array
) -> Sums:
    """The one loop over completions: ``formula`` gets those of a slice of the rows at a time."""
    n_listed, k = plan.positions.shape

    def work(part: slice) -> Sums:
        log_p, terms = each = formula(expand(orders[part], plan), part)
        if n_listed == 1 and plan.log_weights is None:
            return each
        if terms is not None:
            posterior = shares(log_p[:, 0, 0], plan)
            terms = np.einsum("rc,rck->rk", posterior, terms.reshape(*posterior.shape, -1))
        return Sums(add_up(log_p, plan), terms)

    # A slice must also fit in memory.
    least_ns = limits.LONGEST_SLICE_NS * k / limits.COMPLETED_CELLS
    parts = map_slices(work, len(orders), n_listed * max(cost_ns, least_ns))
    if len(parts) == 1:
        return parts[0]
    log_p, terms = zip(*parts, strict=True)
    return Sums(np.concatenate(log_p), None if terms[0] is None else np.concatenate(terms))
