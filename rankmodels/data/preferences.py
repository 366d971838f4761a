"""Rows that state some pairs from a hidden ranking of all the items."""

from collections.abc import Callable
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rankmodels import limits
from rankmodels._kernels.preferences import close
from rankmodels._types import Array
from rankmodels.data.rows import ITEM, Rows, distinct_rows

_NO_POSITIONS = "this needs each item's position, which partial orders do not give"


class Closure(NamedTuple):
    """``[row, slot]``: the items mentioned, then -1, and the masks of the slots ahead of each.

    A row with a cycle has only its undisputed pairs, not chained.
    """

    items: Array
    ahead: Array
    sizes: Array
    has_cycle: Array


class PartialRows(Rows):
    """``pairs[row]`` holds ``better * n_items + worse`` for each stated pair, sorted, then -1.

    Whatever reads positions is refused, so that nothing mistakes these rows for rankings.
    """

    pairs: Array
    is_complete, has_ties = False, True

    def __init__(self, pairs: Array, n_items: int, attributes: pd.DataFrame | None = None) -> None:
        size = np.full(len(pairs), n_items, ITEM)
        self.__dict__.update(pairs=pairs, size=size, n_items=n_items, attributes=attributes)

    @property
    def order(self) -> Array:
        raise ValueError(_NO_POSITIONS)

    @property
    def group(self) -> Array:
        raise ValueError(_NO_POSITIONS)

    @classmethod
    def of_pairs(cls, row: Array, better: Array, worse: Array, n: int, m: int) -> PartialRows:
        lengths = np.bincount(row, minlength=n)
        _require_room(n, width := max(int(lengths.max(initial=0)), 1))
        pairs = np.full((n, width), -1, np.int32)
        keys = np.sort((row.astype(np.int64) * m + better) * m + worse)
        pairs[np.arange(width) < lengths[:, None]] = keys % m**2
        return cls(pairs, m)

    @classmethod
    def of(cls, rows: Rows) -> PartialRows:
        """Every pair that each row orders. An item that a row lacks is taken to be hidden."""
        if isinstance(rows, PartialRows):
            return rows
        if rows.scattered.any() or rows.has_draws:
            raise ValueError("rows with draws or unknown positions are not partial orders")
        order, group = rows.filled
        _require_room(len(rows), order.shape[1] ** 2 // 2)
        row, ahead, behind = np.nonzero(
            (group[:, :, None] < group[:, None]) & (group >= 0)[..., None]
        )
        stated = cls.of_pairs(row, order[row, ahead], order[row, behind], len(rows), rows.n_items)
        return stated.with_attributes(rows.attributes)

    def __len__(self) -> int:
        return len(self.pairs)

    def __reduce__(self) -> tuple[Any, ...]:
        return PartialRows, (self.pairs, self.n_items, self.attributes)

    def __repr__(self) -> str:
        return f"<PartialRows: {len(self)} rows, {self.n_items} items>"

    def take(self, index: Array) -> PartialRows:
        judges = None if self.attributes is None else self.attributes.iloc[index]
        return PartialRows(self.pairs.take(index, axis=0), self.n_items, judges)

    def with_attributes(self, attributes: pd.DataFrame | None) -> PartialRows:
        return PartialRows(self.pairs, self.n_items, attributes)

    def distinct(self) -> tuple[PartialRows, Array]:
        first, inverse = distinct_rows(self.pairs, self.n_items**2)
        return self.take(first), inverse

    def stated(self) -> tuple[Array, Array, Array]:
        """The row, the better item and the worse one of each pair."""
        row, column = np.nonzero(self.pairs >= 0)
        return row, *np.divmod(self.pairs[row, column], self.n_items)

    def implied(self) -> tuple[Array, Array, Array]:
        """The same for each pair that follows from those."""
        items, ahead = self.closure[:2]
        found = [np.nonzero(ahead >> slot & 1) for slot in range(items.shape[1])]
        better = [items[row, slot] for slot, (row, _) in enumerate(found)]
        row, worse = map(np.concatenate, zip(*found, strict=True))
        return row, np.concatenate(better), items[row, worse]

    def renumbered(self, number: Array, m: int) -> PartialRows:
        """Among the items whose new ``number`` is not -1. An order that only the others implied is stated."""

        def kept(row: Array, better: Array, worse: Array) -> Array:
            pairs = np.array([row, number[better], number[worse]])
            return pairs[:, (pairs >= 0).all(axis=0)]

        row, better, worse = kept(*self.stated())
        rows = self.of_pairs(row, better, worse, len(self), m)
        if (number[: self.n_items] >= 0).all():
            return rows
        before, after = kept(*self.implied()), np.array(rows.implied())
        is_lost = ~np.isin([m * m, m, 1] @ before, [m * m, m, 1] @ after)
        return rows.with_pairs(*before[:, is_lost])

    def with_pairs(self, *more: Array) -> PartialRows:
        """With more rows, better items and worse ones, as in `stated`."""
        row, better, worse = map(np.append, self.stated(), more, strict=True)
        return self.of_pairs(row, better, worse, len(self), self.n_items)

    def answered(self, is_reversed: Array) -> PartialRows:
        """The same rows with these of the `stated` pairs the other way round."""
        row, better, worse = self.stated()
        better, worse = np.where(is_reversed, [worse, better], [better, worse])
        rows = self.of_pairs(row, better, worse, len(self), self.n_items)
        return rows.with_attributes(self.attributes)

    def _is_contradicted(self, orders: Array) -> Array:
        (row, better, worse), ranks = self.stated(), np.argsort(orders, axis=1)
        return ranks[row, better] > ranks[row, worse]

    def n_contradicted(self, orders: Array) -> Array:
        """For each row, the pairs that its ordering has the other way round."""
        return np.bincount(self.stated()[0], self._is_contradicted(orders), len(self))

    def hiding(self, orders: Array) -> PartialRows:
        """What these judges would say of the same pairs, if these were their rankings."""
        return self.answered(self._is_contradicted(orders))

    def redrawn(self, draw: Callable[[Array, Array], Array]) -> PartialRows:
        everything = np.tile(np.arange(self.n_items, dtype=ITEM), (len(self), 1))
        return self.hiding(draw(np.arange(len(self)), everything))

    @cached_property
    def closure(self) -> Closure:
        width = min(self.n_items, 2 * self.pairs.shape[1], limits.MENTIONED_ITEMS)
        items, ahead, sizes, has_cycle = close(self.pairs, self.n_items, width)
        if (most := max(sizes.max(initial=0), 1)) > width:
            raise ValueError(
                f"a judge's preferences may mention at most {width} items, but one has {most}"
            )
        return Closure(items[:, :most].copy(), ahead[:, :most].copy(), sizes, has_cycle)

    def cycle(self, row: int) -> list[int]:
        """Items of which each is preferred to the next, the last being the first again."""
        graph: TopologicalSorter[int] = TopologicalSorter()
        for pair in self.pairs[row][self.pairs[row] >= 0].tolist():
            graph.add(pair % self.n_items, pair // self.n_items)
        try:
            graph.prepare()
        except CycleError as error:
            return list(error.args[1])
        return []

    @cached_property
    def is_chain(self) -> Array:
        """Which rows rank the items that they mention, with ties at most."""
        _, ahead, _, has_cycle = self.closure
        return ~has_cycle & (ahead & (ahead + 1) == 0).all(axis=1) & self._has_whole_ties()

    def _has_whole_ties(self) -> Array:
        depth = np.bitwise_count(self.closure.ahead)
        is_new = (depth[:, 1:] != depth[:, :-1]) & (self.closure.items[:, 1:] >= 0)
        return ~(is_new & (depth[:, 1:] != np.arange(1, depth.shape[1]))).any(axis=1)

    def among_mentioned(self) -> Rows:
        """Chains as rankings of the items that they mention."""
        if not self.is_chain.all():
            raise ValueError(f"{_NO_POSITIONS}: to_preferences lists their pairs")
        items, ahead, sizes, _ = self.closure
        group = np.bitwise_count(ahead).astype(ITEM)
        return Rows.canonical(items.copy(), group, sizes, self.n_items).with_attributes(
            self.attributes
        )

    def as_contests(self) -> tuple[Rows, Array]:
        """A row of two items for each stated pair, and the row that it came from."""
        row, better, worse = self.stated()
        order, group = np.column_stack([better, worse]), np.tile([0, 1], (len(row), 1))
        rows = Rows.canonical(order, group, np.full(len(row), 2), self.n_items)
        return rows.with_attributes(self.take(row).attributes), row

    @cached_property
    def informative(self) -> Array:
        return self.pairs[:, 0] >= 0

    def present(self) -> Array:
        return np.ones((len(self), self.n_items), bool)

    def position_range(self) -> tuple[Array, Array]:
        """``[row, item]``: the first and the last position that the item may hold."""
        (row, better, worse), shape = self.implied(), (len(self), self.n_items)
        n_ahead, n_behind = (
            np.bincount(row * shape[1] + item, minlength=shape[0] * shape[1]).reshape(shape)
            for item in (worse, better)
        )
        return n_ahead, self.n_items - 1 - n_behind

    def pair_counts(self, weights: Array) -> Array:
        (row, better, worse), m = self.implied(), self.n_items
        return np.bincount(better.astype(np.int64) * m + worse, weights[row], m * m).reshape(m, m)

    def rank_counts(self, weights: Array, spread: bool = True) -> Array:
        (first, last), m = self.position_range(), self.n_items
        shares = (weights[:, None] / (last - first + 1) * (spread | (first == last))).ravel()
        starts, stops = (
            np.bincount((np.arange(m) * (m + 1) + end).ravel(), shares, m * (m + 1))
            for end in (first, last + 1)
        )
        table = np.cumsum((starts - stops).reshape(m, m + 1), axis=1)[:, :m]
        return np.where(table > 1e-12 * weights.sum(), table, 0.0)


def _require_room(n: int, width: int) -> None:
    if n * width > limits.MAX_STATED_PAIRS:
        raise ValueError(
            f"{n:,} judges with up to {width:,} pairs each pass the limit of 1e8 judges × pairs"
        )


def stack_rows(parts: list[Rows]) -> Rows:
    """One table after another. Beside partial orders, rankings of all the items become such too."""
    if not any(isinstance(part, PartialRows) for part in parts):
        return Rows.stack(parts)
    if any((part.size < part.n_items).any() for part in parts):
        raise ValueError(
            "partial orders are of all the items, so they cannot join rows with absent ones"
        )
    tables = [PartialRows.of(part).pairs for part in parts]
    width = max(table.shape[1] for table in tables)
    padded = [np.pad(t, ((0, 0), (0, width - t.shape[1])), constant_values=-1) for t in tables]
    return PartialRows(np.vstack(padded), parts[0].n_items)
