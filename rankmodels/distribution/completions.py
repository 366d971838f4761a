"""The probability of an incomplete row as a sum over its completions, listed or drawn."""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rankmodels._kernels.permutations import all_orders
from rankmodels._threads import map_rows
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.distances import kendall

MAX_LISTED = 40_320
REPLICATES = 16
_ROW_BUDGET_NS = 5e6
_GUIDES = np.array([0.0, 0.05, 0.12, 0.25, 0.5, 1.0, 2.0, 4.0])
_CHUNK_CELLS = 4e6


class Completions(NamedTuple):
    """``row[positions[i]]`` is a completion; ``log_weights`` is None if all are listed."""

    positions: Array
    log_weights: Array | None


class Estimate(NamedTuple):
    """Rows' log-probabilities. If any is simulated, ``errors[row, replicate]`` is the relative
    deviation of each independent replicate from their mean.
    """

    log_p: Array
    errors: Array | None = None

    @classmethod
    def of_replicates(cls, replicates: Array) -> "Estimate":
        if replicates.shape[-1] == 1:
            return cls(replicates[:, 0])
        log_p = log_mean(replicates)
        return cls(log_p, np.expm1(replicates - np.where(log_p > -np.inf, log_p, 0)[:, None]))

    @classmethod
    def gather(cls, n: int, pieces: list[tuple[Array, "Estimate"]]) -> "Estimate":
        """One estimate from those of parts of the rows."""
        log_p, errors = np.empty(n), None
        for index, piece in pieces:
            log_p[index] = piece.log_p
            if piece.errors is not None:
                errors = np.zeros((n, REPLICATES)) if errors is None else errors
                errors[index] = piece.errors
        return cls(log_p, errors)

    def standard_error(self, weights: Array) -> float:
        """The root mean squared error of the weighted sum, with the bias of taking logs."""
        if self.errors is None:
            return 0.0
        variance = (weights @ self.errors).var(ddof=1) / REPLICATES
        bias = weights @ self.errors.var(axis=1, ddof=1) / REPLICATES / 2
        return math.sqrt(variance + bias**2)


def log_mean(logs: Array, axis: int = -1) -> Array:
    if logs.shape[axis] == 1:
        return logs.squeeze(axis)
    top = np.maximum(logs.max(axis, keepdims=True), -1e300)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(logs - top).mean(axis)) + top.squeeze(axis)


def _orders_within(group: Group) -> int:
    return math.prod(math.factorial(len(tie)) for tie in groups.ties(group))


def count(group: Group, finer: Group) -> int:
    """In how many ways the items of ``group``'s ties can be dealt to ``finer``'s."""
    return _orders_within(group) // _orders_within(finer)


def plan(group: Group, finer: Group, cost_ns: float, guided: bool = True) -> Completions:
    """All completions if there are at most 8! and they take at most 5 ms, or else a sample.

    Rows of up to 8 items, and rows with at most 128 completions, are always listed in full.
    """
    total = count(group, finer)
    if total <= MAX_LISTED and (
        total <= 128 or len(group) <= 8 or total * cost_ns <= _ROW_BUDGET_NS
    ):
        return Completions(listed(group, finer), None)
    draws = 128 * int(np.clip(_ROW_BUDGET_NS / 10 / cost_ns / 128, 1, 16))
    return _drawn(group, finer, draws, guided and not groups.ties(finer))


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
def _drawn(group: Group, finer: Group, draws: int, guided: bool) -> Completions:
    """Importance sampling. ``guided`` draws stay near the given order to differing degrees."""
    rng, thetas = np.random.default_rng(0), _GUIDES if guided else _GUIDES[:1]
    positions = np.tile(np.arange(len(group), dtype=np.int16), (draws, 1))
    log_chance = np.zeros((draws, len(thetas)))
    for tie in groups.ties(group):
        by_theta = [kendall.draw(len(tie), theta, draws // len(thetas), rng) for theta in thetas]
        orders = np.stack(by_theta, axis=1).reshape(draws, -1)
        positions[:, tie] = tie[orders]
        log_chance -= np.outer(kendall.measure(orders), thetas)
        log_chance -= kendall.log_normalizer(len(tie), thetas)
    return Completions(positions, -log_mean(log_chance) - math.log(_orders_within(finer)))


def expand(orders: Array, completions: Completions) -> Array:
    """Each row's completions, row by row."""
    return orders.take(completions.positions, axis=1).reshape(-1, orders.shape[1])


def add_up(log_p: Array, completions: Completions) -> Array:
    """From ``[row * completion, setting, replicate]`` to ``[row, setting, replicate]``."""
    n_listed = len(completions.positions)
    log_p = log_p.reshape(-1, n_listed, *log_p.shape[1:]).transpose(0, 2, 3, 1)
    if completions.log_weights is None:
        return log_mean(np.ascontiguousarray(log_p)) + math.log(n_listed)
    weighted = log_mean(log_p, axis=2) + completions.log_weights
    return log_mean(weighted.reshape(*weighted.shape[:2], REPLICATES, -1))


def shares(log_p: Array, completions: Completions) -> Array:
    """``[row, completion]`` posterior probabilities from the completions' log-probabilities."""
    log_p = log_p.reshape(-1, len(completions.positions))
    if completions.log_weights is not None:
        log_p = log_p + completions.log_weights
    weights = np.exp(log_p - log_p.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def in_chunks(
    work: Callable[[slice], Array], orders: Array, completions: Completions, cost_ns: float
) -> Array:
    """Run ``work`` on slices of rows whose completions fit comfortably in memory."""
    n_listed, k = completions.positions.shape
    return map_rows(work, len(orders), n_listed * max(cost_ns, 5e7 * k / _CHUNK_CELLS))
