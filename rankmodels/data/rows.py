"""Rankings as the models see them: integer arrays with no labels."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rankmodels import limits
from rankmodels._kernels import counts
from rankmodels._kernels.distinct import number_dense_keys, number_keys, pack_columns
from rankmodels._kernels.permutations import lex_index
from rankmodels._types import Array

ITEM = np.int16


class Pattern(NamedTuple):
    """The rows that share one number of items and one arrangement of ties."""

    group: tuple[int, ...]
    members: Array
    order: Array


@dataclass(frozen=True, eq=False)
class Rows:
    """Observations, each a set of complete orderings of the items its judge saw.

    Attributes
    ----------
    order : (n, width) int16
        The item at each position, best first, then -1. Items in a group are in increasing order.
    group : (n, width) int16
        The first position of each position's group, then -1. The order within a group was not
        observed. A tie is a run of positions; items of unknown rank form a scattered group.
    size : (n,) int16
        How many items the judge saw. If it exceeds the number listed, the judge saw all items and
        the unlisted ones tie for last, so top-k rows stay short.
    n_items : int
    attributes : DataFrame or None
        The judges' attributes, for models in which each judge has a distribution of their own.
    ties_are_outcomes : bool
        Whether a group is a draw that happened, and not an order that went unobserved.
    """

    order: Array
    group: Array
    size: Array
    n_items: int
    attributes: pd.DataFrame | None = None
    ties_are_outcomes: bool = False

    @classmethod
    def complete(cls, order: Array) -> Rows:
        """Rows from an (n, m) array of complete orderings."""
        n, m = order.shape
        block = np.tile(np.arange(m, dtype=ITEM), (1 + n // 1000, 1))  # numpy copies block by block
        group = np.tile(block, (-(-n // len(block)), 1))[:n]
        rows = cls(np.ascontiguousarray(order, ITEM), group, np.full(n, m, ITEM), m)
        rows.__dict__["is_complete"] = True
        return rows

    @classmethod
    def canonical(cls, order: Array, group: Array, size: Array, m: int) -> Rows:
        """Rows in the one form that equal observations share. Overwrites its arguments."""
        length = (order >= 0).sum(axis=1)
        position = np.arange(order.shape[1])
        if order.shape[1] == m:
            in_last = group == group[:, -1:]
            n_last = in_last.sum(axis=1)
            has_tail = (length == m) & (n_last > 1) & (group[:, -1] == m - n_last)
            order[in_last & has_tail[:, None]] = -1
        one_left = np.flatnonzero((size == m) & (length == m - 1))
        if len(one_left):
            order, group = _widen(order, m), _widen(group, m)
            order[one_left, -1] = m * (m - 1) // 2 - order[one_left, :-1].sum(axis=1, dtype=int)
            group[one_left, -1] = m - 1
            position = np.arange(m)
        group[order < 0] = -1
        width = position[(order >= 0).any(axis=0)].max(initial=0) + 1
        order, group = (np.ascontiguousarray(a[:, :width], ITEM) for a in (order, group))
        return cls(order, group, size.astype(ITEM), m)

    @classmethod
    def regrouped(cls, order: Array, group: Array, size: Array, m: int) -> Rows:
        """What a judge reports of the orderings ``order`` who hides the order within groups."""
        key = np.where(order < 0, limits.MAX_ITEMS, group).astype(np.int32)
        positions = np.argsort(key, axis=1, kind="stable")
        by_group = (
            np.sort(key * 2 * limits.MAX_ITEMS + order + 1, axis=1) % (2 * limits.MAX_ITEMS) - 1
        )
        tidy = np.empty(order.shape, ITEM)
        np.put_along_axis(tidy, positions, by_group, axis=1)
        return cls.canonical(tidy, group.copy(), size, m)

    @classmethod
    def stack(cls, parts: list[Rows]) -> Rows:
        width = max(part.order.shape[1] for part in parts)
        return cls(
            np.concatenate([_widen(part.order, width) for part in parts]),
            np.concatenate([_widen(part.group, width) for part in parts]),
            np.concatenate([part.size for part in parts]),
            parts[0].n_items,
            ties_are_outcomes=any(part.ties_are_outcomes for part in parts),
        )

    def __len__(self) -> int:
        return len(self.order)

    def __reduce__(self) -> tuple[Any, ...]:
        return Rows, tuple(getattr(self, field.name) for field in fields(self))

    def take(self, index: Array) -> Rows:
        judges = None if self.attributes is None else self.attributes.iloc[index]
        order, group = self.order.take(index, axis=0), self.group.take(index, axis=0)
        return Rows(order, group, self.size[index], self.n_items, judges, self.ties_are_outcomes)

    def with_attributes(self, attributes: pd.DataFrame | None) -> Rows:
        return self if attributes is self.attributes else replace(self, attributes=attributes)

    def as_outcomes(self, ties_are_outcomes: bool = True) -> Rows:
        return (
            self
            if ties_are_outcomes == self.ties_are_outcomes
            else replace(self, ties_are_outcomes=ties_are_outcomes)
        )

    @cached_property
    def has_ties(self) -> bool:
        """Whether any row has a group of several items, a tail included."""
        is_tied = (self.group >= 0) & (self.group != np.arange(self.group.shape[1], dtype=ITEM))
        return bool(is_tied.any() or (self.size > self.length).any())

    @property
    def has_draws(self) -> bool:
        return self.ties_are_outcomes and self.has_ties

    def redrawn(self, draw: Callable[[Array, Array], Array]) -> Rows:
        """New rows in the old patterns. ``draw(index, present)`` orders those rows' items."""
        order, group = self.filled
        order = order.copy()
        for k in np.unique(self.size):
            index = np.flatnonzero(self.size == k)
            order[index, :k] = draw(index, np.sort(order[index, :k], axis=1))
        return Rows.regrouped(order, group, self.size, self.n_items).with_attributes(
            self.attributes
        )

    @property
    def n_cells(self) -> int:
        return len(self) * self.n_items

    def distinct(self) -> tuple[Rows, Array]:
        """The different rows in lexicographic order, and each row's place among them."""
        table = self.order
        if not self.is_complete:
            sizes = [self.size[:, None]] if (self.size != self.size[:1]).any() else []
            table = np.hstack([self.order, self.group[:, 1:], *sizes])
        first, inverse = (
            _distinct_orders(table) if self.is_complete else distinct_rows(table, self.n_items)
        )
        if self.is_complete and self.attributes is None and 2 * len(first) > len(self):
            # All rows have one pattern, and fresh memory costs more than the rest of this.
            order, n = self.order.take(first, axis=0), len(first)
            return replace(self, order=order, group=self.group[:n], size=self.size[:n]), inverse
        return self.take(first), inverse

    @cached_property
    def length(self) -> Array:
        """How many items each row lists."""
        return (self.order >= 0).sum(axis=1)

    @cached_property
    def is_complete(self) -> bool:
        m = self.n_items
        # No entry exceeds its position, so the sum reaches this value only if all equal theirs.
        return self.group.shape[1] == m and bool(self.group.sum() == len(self) * m * (m - 1) // 2)

    @cached_property
    def informative(self) -> Array:
        """Which rows rule out some ordering, unlike a single item or one tie of all items seen."""
        if self.ties_are_outcomes:
            return self.size > 1
        has_tail = (self.length > 0) & (self.size > self.length)
        return has_tail | (self.group > 0).any(axis=1)

    @cached_property
    def scattered(self) -> Array:
        """Which rows have a group whose positions are not adjacent."""
        resumed = (self.group[:, 1:] < self.group[:, :-1]) & (self.group[:, 1:] >= 0)
        return np.any(resumed, axis=1)

    @cached_property
    def filled(self) -> tuple[Array, Array]:
        """``order`` and ``group`` with the items that tie for last written out."""
        with_tail = np.flatnonzero(self.size > self.length)
        if not len(with_tail):
            return self.order, self.group
        m = self.n_items
        order, group = _widen(self.order, m).copy(), _widen(self.group, m).copy()
        unlisted = np.ones((len(with_tail), m + 1), bool)
        np.put_along_axis(unlisted, self.order[with_tail], False, axis=1)
        free = np.zeros(order.shape, bool)
        free[with_tail] = order[with_tail] < 0
        everyone = np.broadcast_to(np.arange(m, dtype=ITEM), (len(with_tail), m))
        order[free] = everyone[unlisted[:, :m]]
        group[free] = np.repeat(self.length[with_tail], m - self.length[with_tail])
        return order, group

    @cached_property
    def patterns(self) -> list[Pattern]:
        if self.is_complete:
            return [Pattern(tuple(range(self.n_items)), np.arange(len(self)), self.order)]
        order, group = self.filled
        patterns = []
        for index in equal_rows(np.hstack([self.group, self.size[:, None]]), self.n_items):
            k = int(self.size[index[0]])
            shared = tuple(group[index[0], :k].tolist())
            patterns.append(Pattern(shared, index, np.ascontiguousarray(order[index, :k])))
        return patterns

    @cached_property
    def tie_sizes(self) -> Array:
        """``[row, slot]``: the size of each group of several items, a tail last; 0 elsewhere."""
        width = self.group.shape[1]
        row, position = np.nonzero(self.group >= 0)
        listed = np.bincount(row * width + self.group[row, position], minlength=self.group.size)
        sizes = np.column_stack([listed.reshape(-1, width), self.size - self.length]).astype(ITEM)
        return sizes * (sizes > 1)

    @cached_property
    def log_uniform(self) -> Array:
        """The log of the share of all orderings that each row allows."""
        if self.is_complete:
            return np.full(len(self), -math.lgamma(self.n_items + 1))
        log_factorial = np.cumsum(np.log(np.maximum(np.arange(self.n_items + 1), 1)))
        return log_factorial[self.tie_sizes].sum(axis=1) - log_factorial[self.size]

    def present(self) -> Array:
        """``[row, item]``: whether the judge saw the item."""
        seen = np.zeros((len(self), self.n_items + 1), bool)
        np.put_along_axis(seen, self.order, True, axis=1)
        return seen[:, :-1] | (self.size == self.n_items)[:, None]

    def pair_counts(self, weights: Array) -> Array:
        """``[a, b]``: the weight of the rows in which a is certainly ahead of b."""
        return counts.pair_counts(self.order, self.group, self.size, weights, self.n_items)

    def rank_counts(self, weights: Array, spread: bool = True) -> Array:
        """``[item, position]`` weights, with groups spread over their positions or left out."""
        return counts.rank_counts(self.order, self.group, self.size, weights, self.n_items, spread)


def _widen(array: Array, width: int) -> Array:
    extra = width - array.shape[1]
    return np.pad(array, ((0, 0), (0, extra)), constant_values=-1) if extra else array


def distinct_rows(table: Array, largest: int) -> tuple[Array, Array]:
    """One index per distinct row of integers from -1 to ``largest``, and the map onto them.

    Packing columns into 64-bit keys is many times faster than ``np.unique(axis=0)``.
    """
    n, width = table.shape
    base, row_bits = int(largest) + 2, n.bit_length()
    inverse, first, start = np.zeros(n, np.int64), np.zeros(min(n, 1), np.int64), 0

    def end_of_key(bits: int) -> int:
        return min(width, start + int((bits - len(first).bit_length()) / math.log2(base)))

    while start < width and len(first) < n:
        # On short tables, the kernels would not repay their compiling or loading.
        if n > limits.RADIX_ROWS and (stop := end_of_key(62 - row_bits)) > start:
            pack_columns(table, start, stop, base, inverse)
            key_bits = (len(first) * base ** (stop - start)).bit_length()
            first, start = number_keys(inverse, key_bits, row_bits), stop
            continue
        stop = end_of_key(62)
        for column in range(start, stop):
            inverse *= base
            inverse += table[:, column]
        row = np.argsort(inverse, kind="stable")
        is_new = np.append(True, np.diff(inverse[row]) != 0)
        inverse[row] = np.cumsum(is_new) - 1
        first, start = row[is_new], stop
    return first, inverse


def _distinct_orders(orders: Array) -> tuple[Array, Array]:
    """`distinct_rows`, with no sort if the rows are many beside all the orders."""
    n, m = orders.shape
    if m <= limits.INDEXED_ITEMS and n > max(limits.RADIX_ROWS, math.factorial(m) / 128):
        return number_dense_keys(lex_index(orders), math.factorial(m))
    return distinct_rows(orders, m)


def distinct_by_lookup(columns: list[Array], spans: list[int]) -> tuple[Array, Array]:
    """`distinct_rows` by a bit for each possible row. A column holds -1 to its span less 2."""
    keys = np.zeros(len(columns[0]), np.int64)
    for column, span in zip(columns, spans, strict=True):
        keys *= span
        keys += column + ITEM(1)
    return number_dense_keys(keys, math.prod(spans))


def equal_rows(table: Array, largest: int) -> list[Array]:
    """The indices of ``table``'s rows, split into sets of equal rows."""
    _, inverse = distinct_rows(table, largest)
    return np.split(np.argsort(inverse, kind="stable"), np.cumsum(np.bincount(inverse))[:-1])
