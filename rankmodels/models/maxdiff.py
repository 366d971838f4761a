"""The MaxDiff model of best-worst choices."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rankmodels._kernels.maxdiff import maxdiff_terms
from rankmodels._kernels.stacked_choices import maxdiff_choices
from rankmodels._types import Array
from rankmodels.core.distribution import RankDistribution
from rankmodels.core.domains import Domain, Worths
from rankmodels.core.likelihood import Pass
from rankmodels.core.parameters import Values
from rankmodels.core.plain import PlainLikelihood
from rankmodels.data.groups import Group, blocks, keeping, ties
from rankmodels.errors import FitError
from rankmodels.families.stacks import Stackable
from rankmodels.models.plackett_luce import PlackettLuce


def _n_picks(group: Group) -> int:
    return int(ties(group)[0][0]) if ties(group) else len(group) // 2


class _Likelihood(Stackable):
    takes_subsets = has_many_peaks = True

    @cached_property
    def concave(self) -> bool:
        return all(self.refine(group) == group for group, _, _ in self.rows.patterns)

    def refine(self, group: Group) -> Group:
        """As much of a tie as fills the middle is what the picks around it leave, and needs no sum."""
        k, runs = len(group), blocks(group)
        first = next((at for at in range(k // 2) if runs[at] == runs[k - 1 - at]), None)
        return keeping(group, [] if first is None else [np.arange(first, k - first)])

    def n_choices(self, group: Group) -> int:
        return _n_picks(group)

    def stacked_kernel(self) -> tuple[Callable[..., None], float]:
        return maxdiff_choices, 3.0

    def formula(self, orders: Array, group: Group, values: Values) -> Array:
        return maxdiff_terms(orders, _n_picks(group), values[0], False)[0]

    def formula_scores(self, orders: Array, group: Group, values: Values) -> tuple[Array, Array]:
        log_p, scores = maxdiff_terms(orders, _n_picks(group), values[0], True)
        return log_p, scores[:, 1:]

    @cached_property
    def _tasks(self) -> list[tuple[Array, Array]]:
        """For each pick, of rows that need no sum: those rows, and ``[place, row]`` items left."""
        return [
            (index, np.ascontiguousarray(orders[:, turn : len(group) - turn].T, np.intp))
            for group, index, orders in self.rows.patterns
            for turn in range(_n_picks(group))
        ]

    def em_step(self, values: Values) -> Pass[Values]:
        """Maximises a lower bound that is a sum over the items, as in iterative scaling."""
        if not self.concave:
            return super().em_step(values)
        (worth,), log_p, chances = values, np.zeros(len(self.rows)), []
        for index, left in self._tasks:
            own = worth.take(left)
            as_best, as_worst = own * (1 / own).sum(axis=0) - 1, own.sum(axis=0) / own - 1
            total = as_best.sum(axis=0)
            log_p[index] += np.log(own[0] / own[-1] / total)
            chances.append((as_best / total, as_worst / total))

        def m_step(weights: Array) -> Values:
            m = len(worth)
            lead, best, worst = np.zeros((3, m))
            for (index, left), (as_best, as_worst) in zip(self._tasks, chances, strict=True):
                own = weights[index]
                lead += np.bincount(left[0], own, m) - np.bincount(left[-1], own, m)
                best += np.bincount(left.ravel(), (as_best * own).ravel(), m)
                worst += np.bincount(left.ravel(), (as_worst * own).ravel(), m)
            # The positive root of best x - worst / x = lead, in the form that does not cancel.
            root = np.abs(lead) + np.sqrt(lead**2 + 4 * best * worst) + 1e-300
            squared = np.where(lead > 0, root / (2 * best + 1e-300), (2 * worst + 1e-300) / root)
            updated = worth * np.sqrt(np.clip(squared, 1e-6, 1e6))
            updated = np.maximum(updated / updated.max(), 1e-60)
            return (updated / updated.sum(),)

        return Pass(log_p, m_step)

    @cached_property
    def _luce(self) -> PlainLikelihood:
        return PlackettLuce.likelihood(PlackettLuce(), self.items, self.rows)

    def initial_values(self, weights: Array) -> Mapping[str, Array]:
        worth = np.sqrt(self._luce.start(weights)[0])
        return {"worth": worth / worth.sum()}

    def require_maximum(self, weights: Array) -> None:
        try:
            if self.model.worth is None:
                self._luce.require_maximum(weights)
        except FitError as error:
            raise FitError(f"MaxDiff has no maximum, for the same reason: {error}") from None

    def terms(self) -> dict[str, list[str]]:
        return self._luce.terms() if self.parameters.free else {}

    def mode(self, values: Values) -> Array:
        return np.argsort(-values[0], kind="stable")

    def draw_over(self, values: Values, present: Array, rng: np.random.Generator) -> Array:
        orders, judges = np.array(present), np.arange(len(present))

        def move(left: Array, strength: Array, end: int) -> None:
            won = (rng.standard_exponential(strength.shape) / strength).argmin(axis=1)
            left[judges, end], left[judges, won] = left[judges, won], left[judges, end]

        for turn in range(orders.shape[1] // 2):
            left = orders[:, turn : orders.shape[1] - turn]
            own = values[0][left]
            move(left, np.maximum(own * (1 / own).sum(axis=1, keepdims=True) - 1, 1e-300), 0)
            move(left[:, 1:], 1 / values[0][left[:, 1:]], -1)
        return orders


class MaxDiff(RankDistribution):
    """The judge picks the best and the worst together, as the pair that differs most.

        P(best a, worst b) = (worth[a] / worth[b]) / Σ_{i ≠ j} worth[i] / worth[j]

    The sum is over the items shown. In a longer ranking the judge picks again among those left. At
    most 500 items.

    Parameters
    ----------
    worth : dict or Series, optional
        Positive numbers by item; they are scaled to add up to 1.

    References
    ----------
    Marley and Louviere (2005), "Some probabilistic models of best, worst, and best-worst choices",
    Journal of Mathematical Psychology 49.

    Examples
    --------
    >>> task = rm.Rankings.from_orderings([["a", {"b", "c"}, "d"]])
    >>> MaxDiff({"a": 2, "b": 1, "c": 1, "d": 1}).pmf(task).round(3).tolist()
    [0.148]
    """

    parameters: ClassVar[dict[str, Domain]] = {"worth": Worths()}
    likelihood = _Likelihood
    max_items = 500

    def __init__(
        self,
        worth: Mapping[Any, float] | pd.Series | None = None,
        *,
        items: Iterable[Hashable] | None = None,
    ) -> None:
        super().__init__(worth, items=items)
