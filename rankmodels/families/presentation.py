"""The comparisons that insertion sort makes when the presentation order is known."""

import numpy as np

from rankmodels._kernels.permutations import invert, relative_orders
from rankmodels._types import Array
from rankmodels.data.rows import Rows
from rankmodels.families.insertion import comparisons


class Arrivals:
    """Counts good and bad comparisons for complete rows, one arrival at a time."""

    def __init__(self, direction: str, rows: Rows, center: Array) -> None:
        order = rows.order
        if direction == "backward":
            order, center = np.ascontiguousarray(order[:, ::-1]), center[::-1]
        self.relative = relative_orders(order, invert(center)[None])
        self.place = invert(order)
        self.compared = comparisons(rows.n_items, direction != "binary")

    def step(self, items: Array, last: int) -> Array:
        """``[good or bad, row]`` when ``last`` is the latest of ``items`` to arrive."""
        places = np.sort(self.place[:, items], axis=1)
        at = (places < self.place[:, last, None]).sum(axis=1, keepdims=True)
        met = self.compared[len(items), at[:, 0]]
        listed = np.take_along_axis(self.relative, places, axis=1)
        is_better = np.take_along_axis(listed, met, axis=1) < np.take_along_axis(listed, at, axis=1)
        agrees = is_better == (met < at)
        return np.array([(agrees & (met >= 0)).sum(axis=1), (~agrees & (met >= 0)).sum(axis=1)])

    def count(self, presented: Array) -> Array:
        """``[good or bad, row]`` for one presentation order."""
        return np.sum(
            [self.step(presented[: i + 1], item) for i, item in enumerate(presented)], axis=0
        )

    def totals(self, orders: Array, weights: Array) -> Array:
        """``[good or bad, order]`` over all rows. A step depends only on the set before it."""
        m = orders.shape[1]
        steps = np.zeros((2, 1 << m, m))
        for subset in range(1 << m):
            items = np.flatnonzero(subset >> np.arange(m) & 1)
            for item in items.tolist():
                steps[:, subset, item] = self.step(items, item) @ weights
        return steps[:, np.cumsum(1 << orders.astype(np.int64), axis=1), orders].sum(axis=2)
