"""A quick climb for mixtures of choice models: L-BFGS in all the clusters and shares at once.

EM crawls where clusters overlap, and takes a pass for each. Here eight share a pass. The diagonal
of EM's information scales the steps, so that a small cluster moves as freely as a large one.

A *state* is ``[order, block, entry, lane]``: the point, the gradient and that diagonal. Cluster k is
in lane k % 8 of block k // 8.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from rankmodels import limits
from rankmodels._kernels import secants, stacked_sums
from rankmodels._kernels.lanes import LANES
from rankmodels._threads import checkpoint
from rankmodels._types import Array
from rankmodels.core.likelihood import Aim
from rankmodels.core.parameters import Values
from rankmodels.data.pooling import Pooling
from rankmodels.families.shares import LogitShares, Shares
from rankmodels.families.stacks import Stackable

_NOTHING = np.zeros((0, LANES))
_IMPOSSIBLE = -1e30


def _stacked(by_cluster: Array, padding: float = 0.0) -> Array:
    """From ``[cluster, entry]`` to ``[block, entry, lane]``."""
    k, n = by_cluster.shape
    padded = np.full((k + -k % LANES, n), padding)
    padded[:k] = by_cluster
    return np.ascontiguousarray(padded.reshape(-1, LANES, n).transpose(0, 2, 1))


def _unstacked(in_lanes: Array) -> Array:
    return in_lanes.transpose(0, 2, 1).reshape(-1, in_lanes.shape[1])


class Term(ABC):
    """A factor of the clusters' chances of each judge, with its own entries of the state."""

    # The start and the two bounds, each ``[cluster, entry]``.
    columns: Array

    @abstractmethod
    def add_logs(self, point: Array, log_joint: Array) -> float:
        """Add to ``[block, judge, lane]``. Returns what else it adds to the objective."""

    @abstractmethod
    def derive(self, state: Array, weights: Array) -> None:
        """Write the derivatives, given the clusters' parts of each judge's weight."""

    @abstractmethod
    def write(self, columns: Array, values: list[Values]) -> None:
        """Put what it has reached among the mixture's values."""


class ChoiceTerm(Term):
    """One model for one question, in the clusters that have a span of the values for it."""

    def __init__(
        self,
        model: Stackable,
        pooling: Pooling | None,
        spans: dict[int, slice],
        values: Values,
        n_clusters: int,
    ) -> None:
        assert model.stack is not None
        self.model, self.stack, self.pooling, self.spans = model, model.stack, pooling, spans
        starts = [model.to_column(values[span]) for span in spans.values()]
        self.columns = np.zeros((3, n_clusters, len(starts[0])))
        for cluster, start in zip(spans, starts, strict=True):
            self.columns[0, cluster], self.columns[1:, cluster] = start, model.column_bounds(start)
        is_own = np.zeros((n_clusters, 1))
        is_own[list(spans)] = 1.0
        self._is_own, in_turn = _stacked(is_own), np.arange(len(model.rows))
        self._rows = in_turn if pooling is None else pooling.rows
        self._judges = in_turn if pooling is None else pooling.judges
        self._by_completion = np.empty((len(self._is_own), len(self.stack.rows[0]), LANES))
        self._by_row = self._by_completion
        if self.stack.sums is not None:
            self._by_row = np.empty((len(self._is_own), len(model.rows), LANES))

    def add_logs(self, point: Array, log_joint: Array) -> float:
        kernel, rows, sums, _ = self.stack
        for block in range(len(point)):
            by_completion, by_row = self._by_completion[block], self._by_row[block]
            kernel(*rows, point[block], by_completion, _NOTHING, _NOTHING, _NOTHING)
            if sums is not None:
                stacked_sums.sum_completions(by_completion, *sums, by_row)
            is_own = self._is_own[block]
            stacked_sums.add_lane_rows(by_row, is_own, self._rows, self._judges, log_joint[block])
        if not self.model.prior:
            return 0.0
        return self.model.prior * float((self._log_worths(point) * self._is_own).sum())

    @staticmethod
    def _log_worths(point: Array) -> Array:
        return point - np.log(np.exp(point).sum(axis=1, keepdims=True))

    def derive(self, state: Array, weights: Array) -> None:
        kernel, rows, sums, _ = self.stack
        for block in range(len(weights)):
            own = weights[block]
            if self.pooling is not None:
                own, is_own = np.zeros(self._by_row.shape[1:]), self._is_own[block]
                stacked_sums.add_lane_rows(weights[block], is_own, self._judges, self._rows, own)
            if sums is not None:
                log_p = self._by_completion[block]
                own = stacked_sums.share_completions(log_p, *sums, self._by_row[block], own)
            kernel(*rows, state[0, block], _NOTHING, own, state[1, block], state[2, block])
        if prior := self.model.prior:
            worth = np.exp(self._log_worths(state[0]))
            state[1] += prior * (1 - worth.shape[1] * worth)
            state[2] += prior * worth.shape[1] * worth * (1 - worth)

    def write(self, columns: Array, values: list[Values]) -> None:
        for cluster, span in self.spans.items():
            values[span] = self.model.from_column(columns[cluster])


class CommonTerm(Term):
    """Shares that are alike for all judges, as logits."""

    def __init__(self, shares: Shares, value: Array, total_weight: float) -> None:
        self.is_free, self.total_weight = shares.parameter.is_free, total_weight
        logits = np.log(np.maximum(value, 1e-300))[:, None]
        far = np.full(logits.shape, limits.WIDEST_LOG_RATIO / 2)
        self.columns = np.array([logits, -far, far] if self.is_free else [logits] * 3)
        self.n_clusters = len(value)

    def add_logs(self, point: Array, log_joint: Array) -> float:
        return -self.total_weight * stacked_sums.add_logits(point, self.n_clusters, log_joint)

    def derive(self, state: Array, weights: Array) -> None:
        stacked_sums.derive_logits(state, self.n_clusters, weights)

    def write(self, columns: Array, values: list[Values]) -> None:
        if self.is_free:
            odds = np.exp(columns[: self.n_clusters, 0])
            values[0] = odds / odds.sum()


class LogitTerm(Term):
    """Shares by the judges' attributes. The coefficients take the first cluster's lane."""

    def __init__(self, shares: LogitShares, value: Array, weights: Array, n_clusters: int) -> None:
        self.shares, self.weights, self.n_clusters = shares, weights, n_clusters
        self.columns = np.zeros((3, n_clusters, len(value)))
        reach = np.inf if shares.parameter.is_free else 0.0
        self.columns[:, 0] = value, value - reach, value + reach
        self._bends = np.diag(shares.information(0 * value, weights))

    def add_logs(self, point: Array, log_joint: Array) -> float:
        self._chances = self.shares.chances(point[0, :, 0])
        log_joint += _stacked(np.log(self._chances))
        return 0.0

    def derive(self, state: Array, weights: Array) -> None:
        excess = _unstacked(weights)[: self.n_clusters] - self._chances * self.weights
        state[1:, 0, :, 0] = self.shares.pull(excess), self._bends

    def write(self, columns: Array, values: list[Values]) -> None:
        values[0] = columns[0].copy()


class StackedAscent:
    """``constant[cluster, judge]`` is the log-probability of what has no free parameter."""

    def __init__(self, terms: Sequence[Term], constant: Array, weights: Array) -> None:
        self.terms, self.weights = terms, weights
        self._constant = _stacked(np.maximum(constant, _IMPOSSIBLE), 2 * _IMPOSSIBLE)
        self._joint = np.empty_like(self._constant)
        laid_out = [[_stacked(each) for each in term.columns] for term in terms]
        start, *bounds = (
            np.concatenate([own[end].reshape(-1, LANES) for own in laid_out]) for end in range(3)
        )
        self._bounds, self._states = np.array(bounds), np.zeros((2, 3, *start.shape))
        self._states[0, 0] = np.clip(start, *bounds)
        ends = np.cumsum([own[0].size // LANES for own in laid_out])[:-1]
        self._views = [
            [part.reshape(3, len(self._joint), -1, LANES) for part in np.split(state, ends, axis=1)]
            for state in self._states
        ]
        self._current = 0

    def _objective(self, at: int) -> float:
        np.copyto(self._joint, self._constant)
        rest = 0.0
        for term, state in zip(self.terms, self._views[at], strict=True):
            rest += term.add_logs(state[0], self._joint)
        return rest + stacked_sums.share_out(self._joint, self.weights)

    def _derive(self, at: int) -> None:
        """At the point whose objective was the last."""
        for term, state in zip(self.terms, self._views[at], strict=True):
            term.derive(state, self._joint)

    def run(self, aim: Aim) -> list[float]:
        """Climb until the last few steps gained too little. The objective after each."""
        states, step, here = self._states, np.empty_like(self._states[0, 0]), 0
        memory, spell = np.empty((limits.SECANTS, 2, *step.shape)), limits.SECANT_SPELL
        trace, least_bend, stretch = [self._objective(here)], 1e-9 * self.weights.sum(), 1.0
        self._derive(here)
        for n_seen in range(limits.SECANT_STEPS):
            checkpoint()
            slope, longest = secants.secant_step(
                states[here], self._bounds, memory, n_seen, least_bend, step
            )
            length = min(stretch, limits.LONGEST_SECANT / (longest + 1e-300))
            while length * slope > 1e-4 * aim.slack:
                secants.take_step(states[here], self._bounds, step, length, states[1 - here])
                if (objective := self._objective(1 - here)) > trace[-1]:
                    break
                length /= 4
            else:
                break
            self._derive(1 - here)
            left = secants.keep_secant(states[here], states[1 - here], memory[n_seen % len(memory)])
            # Near a saddle the slope does not fall, and the secants say nothing of how far to go.
            here, stretch = 1 - here, 2 * length if left > 0.9 else 1.0
            trace.append(objective)
            enough = max(aim.slack / spell, (aim.floor - objective) / limits.SPELLS_AHEAD)
            if len(trace) > spell and objective - trace[-1 - spell] < enough:
                break
        self._current = here
        return trace

    def reached(self, values: Values) -> Values:
        changed = list(values)
        for term, state in zip(self.terms, self._views[self._current], strict=True):
            term.write(_unstacked(state[0]), changed)
        return tuple(changed)
