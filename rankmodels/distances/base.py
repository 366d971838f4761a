"""What a distance provides to the Mallows model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rankmodels import limits
from rankmodels._kernels.permutations import relative_orders
from rankmodels._kernels.streams import draw_seeds
from rankmodels._threads import map_rows
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.data.rankings import Rankings
from rankmodels.data.rows import Rows
from rankmodels.search.optimum import Optimum
from rankmodels.search.problem import AdditiveScore


def draw_with(
    sampler: Callable[..., Array],
    n: int,
    rng: np.random.Generator,
    cost_ns: float,
    *shared: Any,
    per_draw: Array | None = None,
) -> Array:
    """Run a sampling kernel, which takes one seed per draw, on threads."""
    seeds, own = draw_seeds(rng, n), [] if per_draw is None else [per_draw]
    return map_rows(lambda part: sampler(seeds[part], *shared, *(a[part] for a in own)), n, cost_ns)


class Distance(ABC):
    """A distance that does not depend on the items' names, measured on relative orders."""

    name: ClassVar[str]
    max_items: ClassVar[int] = limits.MAX_ITEMS
    # Whether a swap of two items, rather than a move of one, is a short step.
    counts_positions: ClassVar[bool] = False

    def __call__(self, x: Iterable[Hashable] | Rankings, y: Iterable[Hashable]) -> Any:
        """The distance from ordering ``x``, or from each row of ``x``, to ordering ``y``."""
        center = Rankings.from_orderings([list(y)])
        data = x if isinstance(x, Rankings) else Rankings.from_orderings([list(x)])
        if set(data.items) != set(center.items):
            odd = list(set(data.items) ^ set(center.items))[:10]
            raise ValueError(f"both orderings must have the same items, but only one has {odd}")
        if not (data.rows.is_complete and center.rows.is_complete):
            raise ValueError("distances are defined between complete orderings without ties")
        ranks = np.argsort(center.rows_over(data.items).order, axis=1).astype(np.int16)
        values = self.measure(relative_orders(data.rows.order, ranks))[data.inverse]
        return pd.Series(values, data.index, name=self.name) if data is x else int(values[0])

    def __repr__(self) -> str:
        return f"rankmodels.distances.{self.name}"

    @abstractmethod
    def measure(self, relative: Array) -> Array:
        """Each relative order's distance from 0, 1, 2, ..."""

    @abstractmethod
    def log_normalizer(self, k: int, thetas: Array) -> Array:
        """``log Σ exp(-θ d)`` over all orderings of k items."""

    def normalizer_error(self, k: int, theta: float) -> float:
        """The likely error of `log_normalizer`, where it is an approximation."""
        return 0.0

    @abstractmethod
    def draw(self, k: int, theta: float, n: int, rng: np.random.Generator) -> Array | None:
        """Exact draws of relative orders, or None if there is no method for k items."""

    def scale(self, k: int) -> float:
        """The size of a moderate θ."""
        return 1.0

    def summable(self, group: Group) -> Group:
        """The coarsest refinement of a pattern that `log_sum` takes."""
        return groups.untied(len(group))

    def log_sum(self, relative: Array, group: Group, thetas: Array) -> Array:
        """``[row, θ]``: ``log Σ exp(-θ d)`` over the orders within groups."""
        return np.multiply.outer(self.measure(relative), -thetas)

    def cost_ns(self, group: Group) -> float:
        """Roughly, the time of `log_sum` per row and θ."""
        return 3.0 * len(group)

    def rank_marginals(self, k: int, theta: float) -> Array | None:
        """``[rank in the centre, position]`` probabilities, if they have a formula."""
        return None

    def pair_marginals(self, k: int, theta: float) -> Array | None:
        """``[a, b]``: the chance that the centre's rank a is ahead of b, if it has a formula."""
        return None

    def medians(self, rows: Rows, weights: Array, quick: bool) -> Optimum | None:
        """The centres that are best at every θ > 0, if these rows allow a direct search."""
        return None

    def additive_score(self, rows: Rows, weights: Array, theta: float) -> AdditiveScore | None:
        """The log-likelihood of centres as a sum over their places, if it is one for these rows."""
        return None

    def listed_gains(
        self, rows: Rows, weights: Array, center: Array, theta: float
    ) -> list[Array] | None:
        """The gains on ``center`` of all the centres that matter, if there is a quick way."""
        return None
