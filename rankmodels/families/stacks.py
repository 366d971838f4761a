"""Choice models whose clusters can share one pass over the rows."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from rankmodels import limits
from rankmodels._types import Array
from rankmodels.core.domains import Worths
from rankmodels.core.parameters import Values
from rankmodels.core.plain import PlainLikelihood
from rankmodels.data.groups import Group, tail_only
from rankmodels.data.rows import distinct_rows
from rankmodels.orders import completions
from rankmodels.orders.completions import Completions


class Stack(NamedTuple):
    """A kernel of `stacked_choices`, its first arguments, and roughly its time.

    Where rows are sums, the kernel has their distinct completions. Those of row r are then
    ``places[starts[r] : starts[r + 1]]``, for ``sums = (starts, places)``.
    """

    kernel: Callable[..., None]
    rows: tuple[Array, Array, Array, int]
    sums: tuple[Array, Array] | None
    cost_ns: float


@dataclass(frozen=True, eq=False)
class Stackable(PlainLikelihood):
    """A model of worths. In a stack its values make one column, of the log-worths by default."""

    # Whether its mixtures need more starts than most.
    has_many_peaks: ClassVar[bool] = False

    @property
    def prior(self) -> float:
        return 0.0

    def refine(self, group: Group) -> Group:
        return tail_only(group)

    def stacked_pattern(self, group: Group) -> Group:
        """`refine` for the stacked kernel."""
        return self.refine(group)

    def n_choices(self, group: Group) -> int:
        """How many choices give a row in a pattern that `stacked_pattern` leaves as it is."""
        return group[-1]

    @abstractmethod
    def stacked_kernel(self) -> tuple[Callable[..., None], float]:
        """With its time for each item of a row."""

    @cached_property
    def stack(self) -> Stack | None:
        """None if listing the rows' tails and completions would cost more than it saves."""
        rows, (kernel, item_ns) = self.rows, self.stacked_kernel()
        most_cells = min(limits.STACKED_CELLS, limits.STACKING_GAIN * self.cost_ns / item_ns)
        finer, counts, n_cells = {}, np.empty(len(rows), np.int64), 0
        if rows.size.sum() > most_cells:
            return None
        for group, index, _ in rows.patterns:
            finer[group] = self.stacked_pattern(group)
            count = completions.count(group, finer[group])
            if (n_cells := n_cells + count * len(index) * len(group)) > most_cells:
                return None
            counts[index] = count
        starts, width = np.append(0, np.cumsum(counts)), int(rows.size.max())
        table = np.zeros((starts[-1], width + 2), np.int16)
        for group, index, order in rows.patterns:
            plan = Completions(finer[group], completions.listed(group, finer[group]))
            at = np.add.outer(starts[index], np.arange(len(plan.positions))).ravel()
            table[at, : len(group)] = completions.expand(order, plan)
            table[at, width:] = len(group), self.n_choices(plan.finer)
        sums = None
        if len(table) > len(rows):
            first, places = distinct_rows(table, rows.n_items)
            table, sums = table[first], (starts, places)
        size, n_choices = np.ascontiguousarray(table[:, width:].T)
        cost_ns = item_ns * float(size.sum()) + (0.0 if sums is None else 10.0 * starts[-1])
        return Stack(
            kernel, (table.astype(np.uint16), size, n_choices, rows.n_items), sums, cost_ns
        )

    def to_column(self, values: Values) -> Array:
        logs = np.log(values[0])
        return logs - (logs.max() + logs.min()) / 2

    def from_column(self, column: Array) -> Values:
        return (Worths().from_vector(column[1:] - column[0]),)

    def column_bounds(self, column: Array) -> Array:
        """``[end, entry]``."""
        return np.outer([-0.5, 0.5], np.full(len(column), limits.WIDEST_LOG_RATIO))
