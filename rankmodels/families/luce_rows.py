"""Rows laid out for the Plackett-Luce kernels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankmodels import limits
from rankmodels._kernels.counts import add_entries
from rankmodels._kernels.luce import item_totals, luce_terms
from rankmodels._threads import checkpoint, map_slices
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.rows import Pattern, Rows
from rankmodels.families import luce_scattered
from rankmodels.orders import completions
from rankmodels.orders.completions import Completions, Estimate


@dataclass
class LuceRows:
    """Rows of blocks. A row with a scattered group is replaced by its completions into blocks.

    ``source`` is each row's original, whose rows are adjacent. The ``unlisted`` rows stay as they
    are, since a recursion or a simulation serves them better.
    """

    original: Rows
    rows: Rows
    source: Array
    unlisted: list[Pattern]

    @classmethod
    def of(cls, rows: Rows) -> LuceRows:
        if not rows.scattered.any():
            return cls(rows, rows, np.arange(len(rows)), [])
        plain, scattered = np.flatnonzero(~rows.scattered), np.flatnonzero(rows.scattered)
        parts, source, unlisted, n_rows = [rows.take(plain)], [plain], [], len(plain)
        for group, index, order in rows.take(scattered).patterns:
            if luce_scattered.beats_listing(group):
                finer, expanded = group, order
                unlisted.append(Pattern(group, n_rows + np.arange(len(index)), order))
            else:
                finer = groups.blocks(group)
                plan = Completions(finer, completions.listed(group, finer))
                expanded = completions.expand(order, plan)
            source.append(np.repeat(scattered[index], len(expanded) // len(order)))
            pattern = np.tile(groups.as_array(finer), (len(expanded), 1))
            parts.append(Rows(expanded, pattern, rows.size[source[-1]], rows.n_items))
            n_rows += len(expanded)
        return cls(rows, Rows.stack(parts), np.concatenate(source), unlisted)

    @cached_property
    def count(self) -> Array:
        """The slots in use: the listed items, and one for a tail."""
        return self.rows.length + (self.rows.size > self.rows.length)

    @cached_property
    def longest_with_tail(self) -> int:
        return int(self.rows.length[self.count > self.rows.length].max(initial=0))

    @cached_property
    def chosen(self) -> Array:
        """1 in each slot that is ahead of some other, as every slot but the last block is."""
        group = np.pad(self.rows.group, ((0, 0), (0, 1)), constant_values=-1)
        last = np.take_along_axis(group, self.count[:, None] - 1, axis=1)
        return ((group >= 0) & ((group != last) | self.rows.scattered[:, None])) * 1.0

    def wins(self, weights: Array) -> Array:
        """For each item, the weight of the rows in which it is ahead of some other."""
        return item_totals(self.rows.order, self.chosen, weights, self.rows.n_items)

    def terms(self, slots: Array, level: int) -> tuple[Array, Array]:
        """Each row's log-probability, or their replicates, and at level 1 its gradient by slot."""
        count = np.where(self.rows.scattered, 0, self.count) if self.unlisted else self.count

        def work(part: slice) -> tuple[Array, ...]:
            return luce_terms(slots[part], self.rows.group[part], count[part], level)[:2]

        parts = map_slices(work, len(slots), self.cost_ns / len(slots))
        log_p, gradient = (
            parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        )
        if not self.unlisted:
            return log_p, gradient
        at = np.flatnonzero(self.rows.scattered)
        own = slots[at], self.rows.group[at], self.rows.size[at]
        log_p[at], by_slot = luce_scattered.summed_terms(*own, self.cost_ns / len(at))
        if level:
            gradient[at] = by_slot
        return self._with_simulated(slots, log_p, gradient if level else None), gradient

    def _with_simulated(self, slots: Array, log_p: Array, gradient: Array | None) -> Array:
        """Replicates, if any row has no exact value. Those rows' gradients are filled in."""
        if not (is_lacking := np.isnan(log_p)).any():
            return log_p
        replicates = np.repeat(log_p[:, None], limits.REPLICATES, axis=1)
        for group, members, order in self.unlisted:
            if len(at := members[is_lacking[members]]):
                own = slots[at, : len(group)], order[is_lacking[members]]
                replicates[at], by_slot = luce_scattered.simulated_terms(*own, group)
                if gradient is not None:
                    gradient[at, : len(group)] = by_slot
        return replicates

    @cached_property
    def cost_ns(self) -> float:
        rows, width = self.rows, self.rows.group.shape[1]
        tied = (rows.group != np.arange(width, dtype=np.int16)) & (rows.group >= 0)
        n_tied = (tied * self.chosen[:, :-1])[~rows.scattered].sum() if tied.any() else 0
        unlisted = sum(len(at) * luce_scattered.cost_ns(group) for group, at, _ in self.unlisted)
        return 3.0 * len(rows) * (width + 1) + 3000.0 * n_tied + unlisted

    def curvatures(
        self, slots: Array, most_rows: int = limits.HESSIAN_CELLS
    ) -> Iterator[tuple[slice, Array, Array]]:
        """Gradients and Hessians by slot, a cache-sized run of rows at a time.

        A row that still has a scattered group is taken in one of its orders.
        """
        group = self.rows.group.copy() if self.unlisted else self.rows.group
        for pattern, at, _ in self.unlisted:
            group[at, : len(pattern)] = np.arange(len(pattern))
        step = min(max(1, limits.HESSIAN_CELLS // slots.shape[1] ** 2), most_rows)
        for start in range(0, len(slots), step):
            checkpoint()
            part = slice(start, start + step)
            yield part, *luce_terms(slots[part], group[part], self.count[part], 2)[1:]

    @cached_property
    def _runs(self) -> tuple[Array, Array]:
        """Where each original's rows start, and which of those runs each row is in."""
        is_first = np.diff(self.source, prepend=-1) != 0
        return np.flatnonzero(is_first), np.cumsum(is_first) - 1

    def combine(self, log_p: Array) -> tuple[Estimate, Array | None]:
        """The original rows' estimate, and each row's share of its original's probability."""
        if self.rows is self.original:
            return Estimate(log_p), None
        each, (firsts, run) = log_p.reshape(len(log_p), -1), self._runs
        totals = np.logaddexp.reduceat(each, firsts)
        shares = np.exp(each[:, 0] - np.maximum(totals[run, 0], -1e300))
        pieces = [(self.source[firsts], Estimate.of_replicates(totals))]
        return Estimate.gather(len(self.original), pieces), shares

    def spread(self, weights: Array, shares: Array | None) -> Array:
        return weights if shares is None else weights[self.source] * shares

    def by_original(self, by_row: Array, shares: Array | None) -> Array:
        """``[original, column]`` means over each original's completions."""
        if shares is None:
            return by_row
        return add_entries(
            by_row.T * shares, np.arange(len(shares)), self.source, len(self.original)
        ).T

    def completed_weights(self, slots: Array, weights: Array) -> Array:
        """The originals' weights, shared among their completions as these worths suggest."""
        shares = (
            self.combine(self.terms(slots, 0)[0])[1] if self.rows is not self.original else None
        )
        return self.spread(weights, shares)
