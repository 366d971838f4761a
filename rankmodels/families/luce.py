"""The Plackett-Luce likelihood, whose one value is the worths."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankmodels import limits
from rankmodels._kernels import luce
from rankmodels._kernels.open_sets import LUCE
from rankmodels._kernels.stacked_choices import luce_choices
from rankmodels._types import Array
from rankmodels.core.domains import Domain, Range, Worths
from rankmodels.core.likelihood import Marginal, Pass
from rankmodels.core.parameters import Values
from rankmodels.families import luce_maximum
from rankmodels.families.luce_restarts import Change, LuceRestarts
from rankmodels.families.luce_rows import LuceRows
from rankmodels.families.stacks import Stackable
from rankmodels.orders.completions import Estimate
from rankmodels.orders.open_sets import Steps
from rankmodels.search.ordering import subset_members


def race(worth: Array, present: Array, rng: np.random.Generator) -> Array:
    """Order each row of items by exponential arrival times with these rates."""
    times = rng.standard_exponential(present.shape) / worth
    return np.take_along_axis(present, np.argsort(times, axis=1), axis=1)


@dataclass(frozen=True)
class _WorthsAbout(Worths):
    """Optimisers see the log-worths relative to the item ``baseline``."""

    baseline: int = 0

    def to_vector(self, value: Array) -> Array:
        return super().to_vector(_rotated(value, self.baseline))

    def from_vector(self, vector: Array) -> Array:
        return _rotated(super().from_vector(vector), -self.baseline)

    def range(self, vector: Array) -> Range:
        """Centred on the worths, so that it does not depend on the baseline."""
        middle = (vector.max(initial=0.0) + vector.min(initial=0.0)) / 2
        return Range(middle - limits.WIDEST_LOG_RATIO, middle + limits.WIDEST_LOG_RATIO)


@dataclass(frozen=True, eq=False)
class LuceLikelihood(LuceRestarts, Stackable):
    @cached_property
    def layout(self) -> LuceRows:
        return LuceRows.of(self.rows)

    @cached_property
    def prior(self) -> float:
        return self.model.prior

    @cached_property
    def baseline(self) -> int:
        """Relative to an item that the data hardly places, the others' differences lose digits."""
        if self.model.given:
            return 0
        return int(self.layout.wins(np.ones(len(self.layout.source))).argmax())

    @property
    def domains(self) -> Mapping[str, Domain]:
        return {"worth": _WorthsAbout(baseline=self.baseline)}

    @cached_property
    def cost_ns(self) -> float:
        return self.layout.cost_ns

    def terms(self) -> dict[str, list[str]]:
        """The log-worths add up to 0, so one of them follows from the rest."""
        names = [number.name for number in self.parameters.reported()[1:]]
        return {"item": names} if names else {}

    def stacked_kernel(self) -> tuple[Callable[..., None], float]:
        return luce_choices, 3.0

    def _slots(self, worth: Array) -> Array:
        rows = self.layout.rows
        return luce.slot_worths(rows.order, rows.length, self.layout.count, worth)

    def log_prob(self, values: Values) -> Estimate:
        return self.layout.combine(self.layout.terms(self._slots(values[0]), 0)[0])[0]

    def steps(self, values: Values) -> Steps:
        return Steps(np.log(values[0])[None, :, None], LUCE)

    def log_prior(self, values: Values) -> float:
        return self.prior * float(np.log(values[0]).sum()) if self.prior else 0.0

    def _by_item(self, worth: Array, prior: float) -> Pass[tuple[Array, Array]]:
        """The gradient in each log-worth, and the weights of the rows of the layout."""
        layout, slots, rows = self.layout, self._slots(worth), self.layout.rows
        log_p, by_slot = layout.terms(slots, 1)
        estimate, shares = layout.combine(log_p)

        def given(weights: Array) -> tuple[Array, Array]:
            weights = layout.spread(weights, shares)
            by_item, _ = luce.item_gradient(rows.order, rows.length, slots, by_slot, weights, worth)
            return by_item + _prior_gradient(worth, prior), weights

        return Pass(estimate.log_p, given)

    def gradient(self, values: Values) -> Pass[Array]:
        step = self._by_item(values[0], self.prior)
        return Pass(step.log_p, lambda weights: _rotated(step.given(weights)[0], self.baseline)[1:])

    def row_scores(self, values: Values) -> tuple[Array, Array]:
        (worth,), layout, rows = values, self.layout, self.layout.rows
        slots, everyone = self._slots(worth), np.arange(len(rows))
        log_p, by_slot = layout.terms(slots, 1)
        estimate, shares = layout.combine(log_p)
        # A tail's derivative goes to its items in proportion to their worths.
        tail = slots[everyone, rows.length]
        through_tail = by_slot[everyone, rows.length] / np.where(tail > 0, tail, np.inf)
        by_item = np.outer(through_tail, np.append(worth, 0.0))
        np.put_along_axis(by_item, rows.order, by_slot[:, :-1], axis=1)
        return estimate.log_p, _rotated(
            layout.by_original(by_item[:, :-1], shares).T, self.baseline
        )[1:].T

    def em_step(self, values: Values) -> Pass[Values]:
        return self._hunter_step(values[0], self.prior)

    def _hunter_step(self, worth: Array, prior: float) -> Pass[Values]:
        """Each worth becomes its wins over its expected time in the race (Hunter 2004)."""
        step = self._by_item(worth, prior)

        def m_step(weights: Array) -> Values:
            gradient, weights = step.given(weights)
            wins = prior + self.layout.wins(weights)
            exposure = wins - gradient
            ratio = np.divide(
                wins, exposure, out=np.ones(len(worth)), where=exposure > 1e-14 * wins
            )
            updated = worth * ratio
            if not updated.max() > 0:
                return (worth,)
            updated = np.maximum(updated / updated.max(), 1e-60)
            return (updated / updated.sum(),)

        return Pass(step.log_p, m_step)

    def initial_values(self, weights: Array) -> Mapping[str, Array]:
        m = len(self.items)
        worth, prior = np.full(m, 1 / m), self.prior + 0.05 * weights.sum() / m
        for _ in range(2):
            (worth,) = self._hunter_step(worth, prior).given(weights)
        return {"worth": worth}

    @property
    def prefers_newton(self) -> bool:
        length = self.rows.length.astype(float)
        return length.mean() < limits.NEWTON_ROW_ITEMS or length @ length < limits.NEWTON_PAIRS

    def information(self, values: Values, weights: Array) -> Array | None:
        return self._curvature(values[0], weights, self.prior) if self.concave else None

    def _curvature(self, worth: Array, weights: Array, prior: float) -> Array:
        """Minus the Hessian; with unknown positions, its mean over the rows' completions."""
        layout, m = self.layout, len(worth)
        slots, by_worth = self._slots(worth), np.argsort(-worth)
        weights = layout.completed_weights(slots, weights)
        total, through_tails = np.zeros((m + layout.longest_with_tail + 1,) * 2), np.zeros(m)
        for part, gradient, hessian in layout.curvatures(slots):
            known = (layout.rows.order[part], layout.rows.length[part], slots[part], gradient)
            luce.add_item_hessian(*known, hessian, weights[part], by_worth, total)
            through_tails += luce.item_gradient(*known, weights[part], worth)[1]
        total[m, m] += prior * m
        used = np.flatnonzero(total[m:].any(axis=1))
        sums = worth * (np.argsort(by_worth) >= used[:, None])
        cross = (total[m + used, :m] + total[m + used, m + used, None] / 2 * sums).T @ sums
        hessian = total[:m, :m] + cross + cross.T + np.diag(through_tails - prior * m * worth)
        return -_rotated(_rotated(hessian, self.baseline)[1:].T, self.baseline)[1:]

    def require_maximum(self, weights: Array) -> None:
        if self.parameters.free and not self.prior:
            luce_maximum.require_connected(self.items, self.layout, weights)

    def cautions(self, values: Values, weights: Array) -> list[str]:
        if not self.parameters.free:
            return []
        (worth,) = values
        logs = np.log(values[0])
        if not self.prior and not self.concave:
            return luce_maximum.endless_gap(
                self.items, logs, lambda at: self.objective(_from_logs(at), weights), weights
            )
        if np.ptp(logs) > 2 * limits.WIDEST_LOG_RATIO - 1e-3:
            return ["The worths have reached their greatest ratio, 1e130: use a larger prior."]
        gentle = luce_maximum.gentle_prior(len(worth), weights) if self.prior else 0.0
        if self.prior <= gentle:
            return []
        pull = _rotated(_prior_gradient(worth, self.prior), self.baseline)[1:]
        return luce_maximum.strong_prior(pull, self._curvature(worth, weights, gentle), weights)

    def changed(self, values: Values, change: Change, rng: np.random.Generator) -> Values:
        return _from_logs(change(np.log(values[0]), rng))

    def draw_over(self, values: Values, present: Array, rng: np.random.Generator) -> Array:
        return race(values[0][present], present, rng)

    def mode(self, values: Values) -> Array:
        return np.argsort(-values[0], kind="stable")

    def pair_marginals(self, values: Values) -> Marginal:
        (worth,) = values
        return Marginal(worth[:, None] / np.add.outer(worth, worth) * (1 - np.eye(len(worth))))

    def rank_marginals(self, values: Values) -> Marginal:
        if len(self.items) > limits.LUCE_MARGINAL_ITEMS:
            return super().rank_marginals(values)
        return Marginal(mean_rank_table(values[0][None], np.ones(1)))


def _from_logs(logs: Array) -> Values:
    return (Worths().from_vector(logs[1:] - logs[0]),)


def _prior_gradient(worth: Array, prior: float) -> Array:
    return prior * (1 - len(worth) * worth)


def mean_rank_table(worth: Array, shares: Array) -> Array:
    """``[item, position]`` chances over judges' worths, by recursion on the items left to place."""
    n, m = worth.shape
    members = subset_members(m)
    size, table = members.sum(axis=1), np.zeros((m, m))
    reach = np.zeros((1 << m, n))
    reach[-1] = shares
    for position in range(m):
        left = np.flatnonzero(size == m - position)
        rate = reach[left] / (members[left] @ worth.T)
        for item in range(m):
            has_item = members[left, item] > 0
            step = rate[has_item] * worth[:, item]
            table[item, position] = step.sum()
            reach[left[has_item] ^ (1 << item)] += step
    return table


def _rotated(values: Array, first: int) -> Array:
    """As ``np.roll(values, -first)``, which takes ten times as long on a few items."""
    return np.concatenate([values[first:], values[:first]])
