"""The Plackett-Luce model."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from rankmodels._kernels import luce
from rankmodels._types import Array
from rankmodels.data.rows import Rows
from rankmodels.distribution.completions import Estimate
from rankmodels.distribution.domains import Domain, Worths
from rankmodels.distribution.marginals import Law
from rankmodels.models import luce_maximum
from rankmodels.models.luce_rows import LuceRows
from rankmodels.models.luce_search import Change, LuceSearch
from rankmodels.search.ordering import subset_members

LAW_ITEMS = 18


def race(worth: Array, present: Array, rng: np.random.Generator) -> Array:
    """Order each row of items by exponential arrival times with these rates."""
    times = rng.standard_exponential(present.shape) / worth
    return np.take_along_axis(present, np.argsort(times, axis=1), axis=1)


class PlackettLuce(LuceSearch):
    """Each place goes to one of the remaining items, with chance in proportion to its worth.

        P(x) = Π_j worth[x_j] / Σ_{i ≥ j} worth[x_i]

    Paired comparisons give the Bradley-Terry model. A tie is summed over its orders. Results
    report log-worths centred on 0. At most 5,000 items. With unknown positions the likelihood
    can have several peaks, so the fit tries many starts and is not proved.

    Parameters
    ----------
    worth : dict or Series, optional
        Positive numbers by item; they are scaled to add up to 1.
    prior : float
        Adds ``prior · Σ log worth`` to the objective, as if each item had been ranked first of
        all by that many more judges. Any positive value makes the maximum exist. It pulls
        with the weight of ``prior`` × items judges, so keep that below 1 to move the rest little.

    References
    ----------
    Plackett (1975), "The analysis of permutations", Applied Statistics 24. Hunter (2004), "MM
    algorithms for generalized Bradley-Terry models", Annals of Statistics 32.

    Examples
    --------
    >>> rm.fit(PlackettLuce(), rm.datasets.load("rugby")).distribution.worth.round(3).to_dict()
    {'England': 0.183, 'Scotland': 0.442, 'Ireland': 0.12, 'Wales': 0.254}
    """

    parameters: ClassVar[dict[str, Domain]] = {"worth": Worths()}
    max_items = 5000
    baseline = 0  # optimisers see the log-worths relative to this item's

    def __init__(
        self,
        worth: Mapping[Any, float] | pd.Series | None = None,
        *,
        prior: float = 0.0,
        items: Iterable[Hashable] | None = None,
    ) -> None:
        if not 0 <= prior < np.inf:
            raise ValueError(f"prior must be a number of at least 0, not {prior!r}")
        self.set_options(prior=float(prior))
        super().__init__(worth, items=items)

    @property
    def name(self) -> str:
        return "Plackett-Luce"

    def require_maximum(self, rows: Rows, weights: Array) -> None:
        if self.free and not self.prior:
            luce_maximum.require_connected(self.items, rows, weights)

    def terms(self) -> dict[str, list[str]]:
        """The log-worths add up to 0, so one of them follows from the rest."""
        return {"item": self.layout().names[1:]} if len(self.vector()) else {}

    def changed(self, change: Change, rows: Rows, rng: np.random.Generator) -> Self:
        return self._with_logs(change(np.log(self.values["worth"]), rng))

    def _with_logs(self, logs: Array) -> Self:
        return self.replace(worth=self.parameters["worth"].from_vector(logs[1:] - logs[0]))

    def cautions(self, rows: Rows, weights: Array) -> list[str]:
        if not self.free:
            return []
        logs = np.log(self.values["worth"])
        if not self.prior and not self.has_one_maximum(rows):
            return luce_maximum.endless_gap(
                self.items, logs, lambda at: self._with_logs(at).objective(rows, weights), weights
            )
        if np.ptp(logs) > 2 * self.parameters["worth"].bounds()[1] - 1e-3:
            return ["The worths have reached their greatest ratio, 1e130: use a larger prior."]
        gentle = luce_maximum.gentle_prior(self.n_items, weights) if self.prior else 0.0
        if self.prior <= gentle:
            return []
        information = self.copy_with(options={"prior": gentle})._curvature(rows, weights)
        pull = _rotated(self._prior_gradient(), self.baseline)[1:]
        return luce_maximum.strong_prior(pull, information, weights)

    def start(self, rows: Rows, weights: Array) -> Self:
        # Relative to an item that the data hardly places, the others' differences lose digits.
        layout = LuceRows.of(rows)
        baseline = int(layout.wins(np.ones(len(layout.source))).argmax())
        return super().start(rows, weights).copy_with(baseline=baseline)

    def vector(self) -> Array:
        if not self.free:
            return np.zeros(0)
        return self.parameters["worth"].to_vector(_rotated(self.values["worth"], self.baseline))

    def with_vector(self, vector: Array) -> Self:
        if not self.free:
            return self
        worth = self.parameters["worth"].from_vector(vector)
        return self.replace(worth=_rotated(worth, -self.baseline))

    def ranges(self) -> Array:
        """The bounds are centred on the worths, so that they do not depend on the baseline."""
        vector, domain = self.vector(), self.parameters["worth"]
        middle = (vector.max(initial=0.0) + vector.min(initial=0.0)) / 2
        lower, upper = domain.bounds()
        return np.full((len(vector), 4), [middle + lower, middle + upper, *domain.limits()])

    def initial_values(self, rows: Rows, weights: Array) -> dict[str, Any]:
        model = self.replace(worth=np.full(self.n_items, 1 / self.n_items))
        model = model.copy_with(options={"prior": self.prior + 0.05 * weights.sum() / self.n_items})
        for _ in range(2):
            model = model.m_step(model.e_step(rows)[1], weights)
        return dict(model.values)

    def _slots(self, layout: LuceRows) -> Array:
        return luce.slot_worths(
            layout.rows.order, layout.rows.length, layout.count, self.values["worth"]
        )

    def _by_item(
        self, layout: LuceRows, slots: Array, by_slot: Array, weights: Array
    ) -> tuple[Array, Array]:
        rows = layout.rows
        return luce.item_gradient(
            rows.order, rows.length, slots, by_slot, weights, self.values["worth"]
        )

    def cost_ns(self, rows: Rows) -> float:
        return LuceRows.of(rows).cost_ns

    def estimate(self, rows: Rows) -> Estimate:
        layout = LuceRows.of(rows)
        return layout.combine(layout.terms(self._slots(layout), 0)[0])[0]

    def log_prior(self) -> float:
        return self.prior * float(np.log(self.values["worth"]).sum()) if self.prior else 0.0

    def e_step(self, rows: Rows) -> tuple[Array, Any]:
        layout = LuceRows.of(rows)
        slots = self._slots(layout)
        log_p, gradient = layout.terms(slots, 1)
        estimate, shares = layout.combine(log_p)
        return estimate.log_p, (layout, slots, gradient, shares)

    def _gradient(self, payload: Any, weights: Array) -> Array:
        layout, slots, gradient, shares = payload
        from_rows = self._by_item(layout, slots, gradient, layout.spread(weights, shares))[0]
        return from_rows + self._prior_gradient()

    def _prior_gradient(self) -> Array:
        return self.prior * (1 - self.n_items * self.values["worth"])

    def m_step(self, payload: Any, weights: Array) -> Self:
        """Each worth becomes its wins over its expected time in the race (Hunter's update)."""
        if not self.free:
            return self
        layout, _, _, shares = payload
        wins = self.prior + layout.wins(layout.spread(weights, shares))
        exposure = wins - self._gradient(payload, weights)
        ratio = np.divide(wins, exposure, out=np.ones(self.n_items), where=exposure > 1e-14 * wins)
        worth = self.values["worth"] * ratio
        if not worth.max() > 0:
            return self
        worth = np.maximum(worth / worth.max(), 1e-60)
        return self.replace(worth=worth / worth.sum())

    def slope(self, payload: Any, weights: Array) -> Array:
        if not self.free:
            return np.zeros(0)
        return _rotated(self._gradient(payload, weights), self.baseline)[1:]

    def information(self, rows: Rows, weights: Array) -> Array | None:
        return self._curvature(rows, weights) if self.free and self.has_one_maximum(rows) else None

    def _curvature(self, rows: Rows, weights: Array) -> Array:
        """Minus the Hessian; with unknown positions, its mean over the rows' completions."""
        layout, worth, m = LuceRows.of(rows), self.values["worth"], self.n_items
        slots, by_worth = self._slots(layout), np.argsort(-worth)
        weights = layout.completed_weights(slots, weights)
        total, through_tails = np.zeros((m + layout.longest_with_tail + 1,) * 2), np.zeros(m)
        for part, gradient, hessian in layout.curvatures(slots):
            known = (layout.rows.order[part], layout.rows.length[part], slots[part], gradient)
            luce.add_item_hessian(*known, hessian, weights[part], by_worth, total)
            through_tails += luce.item_gradient(*known, weights[part], worth)[1]
        total[m, m] += self.prior * m
        used = np.flatnonzero(total[m:].any(axis=1))
        sums = worth * (np.argsort(by_worth) >= used[:, None])
        cross = (total[m + used, :m] + total[m + used, m + used, None] / 2 * sums).T @ sums
        hessian = total[:m, :m] + cross + cross.T + np.diag(through_tails - self.prior * m * worth)
        return -_rotated(_rotated(hessian, self.baseline)[1:].T, self.baseline)[1:]

    def draw_over(self, present: Array, rng: np.random.Generator) -> Array:
        return race(self.values["worth"][present], present, rng)

    def modal_order(self) -> Array:
        return np.argsort(-self.values["worth"], kind="stable")

    def central_order(self) -> Array:
        return self.modal_order()

    def pair_law(self) -> Law:
        worth = self.values["worth"]
        return Law(worth[:, None] / np.add.outer(worth, worth) * (1 - np.eye(self.n_items)))

    def rank_law(self) -> Law:
        if self.n_items > LAW_ITEMS:
            return super().rank_law()
        return Law(mean_rank_table(self.values["worth"][None], np.ones(1)))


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
