"""The Plackett-Luce model."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from rankmodels._kernels import luce
from rankmodels._types import Array
from rankmodels.data.rows import Rows
from rankmodels.distribution.base import RankDistribution
from rankmodels.distribution.completions import Estimate
from rankmodels.distribution.domains import Domain, Worths
from rankmodels.distribution.marginals import Law
from rankmodels.errors import FitError
from rankmodels.models.luce_rows import LuceRows
from rankmodels.search.ordering import subset_members

_LAW_ITEMS = 18


def race(worth: Array, present: Array, rng: np.random.Generator) -> Array:
    """Order each row of items by exponential arrival times with these rates."""
    times = rng.standard_exponential(present.shape) / worth
    return np.take_along_axis(present, np.argsort(times, axis=1), axis=1)


class PlackettLuce(RankDistribution):
    """Each place goes to one of the remaining items, with chance in proportion to its worth.

        P(x) = Π_j worth[x_j] / Σ_{i ≥ j} worth[x_i]

    Paired comparisons give the Bradley-Terry model. A tie is summed over its orders. Results
    report log-worths centred on 0. At most 5,000 items.

    Parameters
    ----------
    worth : dict or Series, optional
        Positive numbers by item; they are scaled to add up to 1.
    prior : float
        Adds ``prior · Σ log worth`` to the objective, as if each item had been ranked first of
        all by that many more judges. Any positive value makes the maximum exist.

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
        """Every item must beat every other through some chain (Ford 1957)."""
        if self.prior or not self.free:
            return
        layout = LuceRows.of(rows)
        beats = layout.rows.pair_counts(weights[layout.source]) > 0
        if (beats | np.eye(self.n_items, dtype=bool)).all():
            return
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        n_parts, part = connected_components(csr_array(beats), connection="strong")
        if n_parts == 1:
            return
        main = part == np.bincount(part).argmax()
        wins, loses = beats[:, main].any(axis=1), beats[main].any(axis=0)
        kinds = {
            "never lose to": wins,
            "never beat": loses,
            "are never ordered against": ~wins & ~loses,
        }
        reasons = [
            f"{_some([self.items[i] for i in np.flatnonzero(mask & ~main)])} {verb}"
            for verb, mask in kinds.items()
            if (mask & ~main).any()
        ]
        raise FitError(
            f"Plackett-Luce has no maximum: {' and '.join(reasons)} "
            f"{_some([self.items[i] for i in np.flatnonzero(main)])}. Use PlackettLuce(prior=0.5), "
            "or leave those items out with data.select_items"
        )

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
        return from_rows + self.prior * (1 - self.n_items * self.values["worth"])

    def m_step(self, payload: Any, weights: Array) -> Self:
        """Each worth becomes its wins over its expected time in the race (Hunter's update)."""
        if not self.free:
            return self
        layout, _, _, shares = payload
        wins = self.prior + luce.item_totals(
            layout.rows.order, layout.chosen, layout.spread(weights, shares), self.n_items
        )
        exposure = wins - self._gradient(payload, weights)
        ratio = np.divide(wins, exposure, out=np.ones(self.n_items), where=exposure > 1e-14 * wins)
        worth = self.values["worth"] * ratio
        if not worth.max() > 0:
            return self
        worth = np.maximum(worth / worth.max(), 1e-60)
        return self.replace(worth=worth / worth.sum())

    def slope(self, payload: Any, weights: Array) -> Array:
        return self._gradient(payload, weights)[1:] if self.free else np.zeros(0)

    def information(self, rows: Rows, weights: Array) -> Array | None:
        layout, worth, m = LuceRows.of(rows), self.values["worth"], self.n_items
        if layout.sums or not self.free:
            return None
        slots, total, through_tails = self._slots(layout), np.zeros((m + 1, m + 1)), np.zeros(m)
        for part, gradient, hessian in layout.curvatures(slots):
            known = (rows.order[part], rows.length[part], slots[part], gradient)
            luce.add_item_hessian(*known, hessian, weights[part], total)
            through_tails += luce.item_gradient(*known, weights[part], worth)[1]
        cross = np.outer(total[m, :m] + (total[m, m] + self.prior * m) / 2 * worth, worth)
        hessian = total[:m, :m] + cross + cross.T + np.diag(through_tails - self.prior * m * worth)
        return -hessian[1:, 1:]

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
        """A recursion over the set of items still to be placed."""
        worth, m = self.values["worth"], self.n_items
        if m > _LAW_ITEMS:
            return super().rank_law()
        members = subset_members(m)
        size, law = members.sum(axis=1), np.zeros((m, m))
        reach: Array = np.zeros(1 << m)
        reach[-1] = 1.0
        for position in range(m):
            left = np.flatnonzero(size == m - position)
            step = members[left] * worth * (reach[left] / (members[left] @ worth))[:, None]
            law[:, position] = step.sum(axis=0)
            reach = np.bincount((left[:, None] ^ (1 << np.arange(m))).ravel(), step.ravel(), 1 << m)
        return Law(law)


def _some(items: list[Hashable]) -> str:
    return ", ".join(map(repr, items[:8])) + (
        f" and {len(items) - 8} more" if len(items) > 8 else ""
    )
