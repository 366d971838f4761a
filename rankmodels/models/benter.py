"""Benter's model."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rankmodels import limits
from rankmodels._kernels.benter import benter_terms
from rankmodels._kernels.open_sets import CHOICES
from rankmodels._kernels.stacked_choices import DAMPING_UNIT, WORTH_UNIT, benter_choices
from rankmodels._types import Array, Labels
from rankmodels.core.distribution import RankDistribution
from rankmodels.core.domains import Domain, Real, Reported, Worths, checked_number
from rankmodels.core.parameters import Values
from rankmodels.core.plain import PlainLikelihood
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.errors import FitError
from rankmodels.families.stacks import Stackable
from rankmodels.models.plackett_luce import PlackettLuce
from rankmodels.orders.open_sets import Steps


@dataclass(frozen=True)
class _Damping(Real):
    """An exponent for each place but the last. A fit sets the first to 1, for the worths' scale."""

    lower: float = 0.0
    upper: float = 1.0

    def check(self, name: str, given: Any) -> tuple[float, ...]:
        if np.ndim(given) != 1:
            raise TypeError(f"{name} must be a list with one number per place")
        return tuple(checked_number(name, value, self.lower, self.upper) for value in given)

    def require_fit(self, name: str, value: Array, n_items: int) -> None:
        if len(value) not in (n_items, max(n_items - 1, 1)):
            raise ValueError(f"{name} needs {n_items - 1} or {n_items} numbers for {n_items} items")

    def reported(self, name: str, items: Labels) -> list[Reported]:
        return [Reported(f"{name}[{place}]", 0.0, 1.0) for place in range(2, len(items))]

    def size(self, n_items: int) -> int:
        return max(n_items - 2, 0)

    def to_vector(self, value: Array) -> Array:
        return value[1:]

    def from_vector(self, vector: Array) -> Array:
        return np.append(1.0, vector)


class _Likelihood(Stackable):
    takes_subsets = has_many_peaks = True
    special_case = PlackettLuce()

    def formula_cost_ns(self, group: Group) -> float:
        sizes = [len(tie) for tie in groups.ties(group) if tie[-1] < len(group) - 1]
        return (20.0 + 1.5 * len(group)) * group[-1] + sum(2.0 * size * 2**size for size in sizes)

    def refine(self, group: Group) -> Group:
        """Each run of positions that is not too long. A tail costs nothing."""
        blocks, last = groups.blocks(group), len(group) - 1
        ties = groups.ties(blocks)
        kept = [tie for tie in ties if len(tie) <= limits.BENTER_TIE_ITEMS or tie[-1] == last]
        return groups.keeping(blocks, kept)

    def stacked_pattern(self, group: Group) -> Group:
        return groups.tail_only(group)

    def stacked_kernel(self) -> tuple[Callable[..., None], float]:
        return benter_choices, 2.0 + 0.7 * float(self.rows.length.mean())

    def to_column(self, values: Values) -> Array:
        logs = np.log(values[0])
        gaps = WORTH_UNIT * np.arcsinh((logs - logs.max()) / WORTH_UNIT)
        return np.append(gaps, np.log1p(values[1] / DAMPING_UNIT))

    def from_column(self, column: Array) -> Values:
        m, (worth, damping) = len(self.items), self.parameters.fixed
        if worth is None:
            (worth,) = super().from_column(WORTH_UNIT * np.sinh(column[:m] / WORTH_UNIT))
        if damping is None:
            damping = np.append(1.0, np.minimum(DAMPING_UNIT * np.expm1(column[m + 1 :]), 1.0))
        return worth, damping

    def column_bounds(self, column: Array) -> Array:
        m, (worth, damping), bounds = len(self.items), self.parameters.fixed, np.array([column] * 2)
        if worth is None:  # the best item starts at 0
            ends = np.array([[-0.9], [0.1]]) * limits.WIDEST_LOG_RATIO
            bounds[:, :m] = WORTH_UNIT * np.arcsinh(ends / WORTH_UNIT)
        if damping is None:
            bounds[:, m + 1 :] = [[0.0], [np.log1p(1 / DAMPING_UNIT)]]
        return bounds

    def formula(self, orders: Array, group: Group, values: Values) -> Array:
        return benter_terms(orders, groups.as_array(group), np.log(values[0]), values[1], False)[0]

    def formula_scores(self, orders: Array, group: Group, values: Values) -> tuple[Array, ...]:
        worth, damping = values
        blocks = groups.as_array(group)
        log_p, by_worth, by_damping = benter_terms(orders, blocks, np.log(worth), damping, True)
        return log_p, by_worth[:, 1:], by_damping[:, 1 : max(len(worth) - 1, 1)]

    def steps(self, values: Values) -> Steps:
        worth, damping = values
        return Steps(np.outer(np.log(worth), np.append(damping, 0)[: len(worth)])[None], CHOICES)

    @cached_property
    def _undamped(self) -> PlainLikelihood:
        return PlackettLuce.likelihood(PlackettLuce(), self.items, self.rows)

    def initial_values(self, weights: Array) -> Mapping[str, Array]:
        damping = 0.9 ** np.arange(max(len(self.items) - 1, 1))
        return {"worth": self._undamped.start(weights)[0], "damping": damping}

    def require_maximum(self, weights: Array) -> None:
        try:
            if self.model.worth is None:
                self._undamped.require_maximum(weights)
        except FitError as error:
            raise FitError(f"Benter's model has no maximum, for the same reason: {error}") from None

    def draw_over(self, values: Values, present: Array, rng: np.random.Generator) -> Array:
        worth, damping = values
        orders = np.array(present)
        judges = np.arange(len(present))
        for place in range(orders.shape[1] - 1):
            strength = (worth ** damping[place])[orders[:, place:]]
            won = place + (rng.standard_exponential(strength.shape) / strength).argmin(axis=1)
            orders[judges, place], orders[judges, won] = orders[judges, won], orders[judges, place]
        return orders


class Benter(RankDistribution):
    """Plackett-Luce in which later places are chosen with less care, as on ranked ballots.

        P(x) = Π_j worth[x_j]^damping[j] / Σ_{i ≥ j} worth[x_i]^damping[j]

    With all exponents 1 it is Plackett-Luce, and an exponent of 0 fills its place at random. At
    most 100 items.

    Parameters
    ----------
    worth : dict or Series, optional
        Positive numbers by item; they are scaled to add up to 1.
    damping : list, optional
        A number from 0 to 1 for each place; the last, which has no choice, may be left out. A fit
        holds the first at 1.

    References
    ----------
    Gormley and Murphy (2008), "Exploring voting blocs within the Irish electorate: a mixture
    modeling approach", Journal of the American Statistical Association 103.

    Examples
    --------
    >>> model = Benter({"a": 2, "b": 1, "c": 1}, damping=[1, 0])
    >>> model.pmf(rm.Rankings.from_orderings([["a", "b", "c"], ["b", "a", "c"]])).round(3).tolist()
    [0.25, 0.125]
    """

    parameters: ClassVar[dict[str, Domain]] = {"worth": Worths(), "damping": _Damping()}
    likelihood = _Likelihood
    max_items = 100

    def __init__(
        self,
        worth: Mapping[Any, float] | pd.Series | None = None,
        damping: Iterable[float] | None = None,
        *,
        items: Iterable[Hashable] | None = None,
    ) -> None:
        super().__init__(worth, damping, items=items)
