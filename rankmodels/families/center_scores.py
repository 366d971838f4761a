"""The log-likelihood of many centres at once, on a grid of t, through tables of all relative orders."""

import itertools
import math
from bisect import bisect_left
from functools import cache, lru_cache

import numpy as np

from rankmodels import limits
from rankmodels._kernels import permutations
from rankmodels._kernels.lanes import LANES
from rankmodels._kernels.permutations import all_orders, invert
from rankmodels._threads import map_rows
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.data.rows import Rows, distinct_rows
from rankmodels.orders import completions
from rankmodels.orders.batches import Batch, about_centers
from rankmodels.orders.family import Family


def score_on_grid(family: Family, rows: Rows, weights: Array, centers: Array, ts: Array) -> Array:
    """``[centre, t]`` for LANES values of t, by whichever way is cheaper for each pattern."""
    everyone = centers is all_orders(rows.n_items) if rows.n_items <= limits.TABLE_ITEMS else False
    ranks = _all_ranks(rows.n_items) if everyone else invert(centers)
    by_item = np.ascontiguousarray(ranks.T, np.int8 if rows.n_items < 128 else np.int16)
    total = np.zeros((len(centers), LANES))
    for pattern in rows.patterns:
        k, jobs = len(pattern.group), len(pattern.members) * len(centers)
        if k > limits.TABLE_ITEMS or (
            jobs * (family.cost_ns(pattern.group) + 10)
            < math.factorial(k) * family.table_cost_ns(k)
        ):
            total += _direct(family.pattern_batch(pattern), weights[pattern.members], ranks, ts)
        else:
            table = _pattern_table(family, pattern.group, tuple(ts.tolist()))
            total += _look_up(pattern.order, weights[pattern.members], by_item, table)
    return total


def _direct(batch: Batch, weights: Array, ranks: Array, ts: Array) -> Array:
    step = max(1, limits.RELATIVE_CELLS // (len(weights) * batch.size))
    parts = (about_centers(batch, ranks[at : at + step], ts) for at in range(0, len(ranks), step))
    return np.concatenate([np.einsum("tcr,r->ct", log_p, weights) for log_p in parts])


def _look_up(order: Array, weights: Array, by_item: Array, table: Array) -> Array:
    def work(part: slice) -> Array:
        step, ranks = max(512, 1_000_000 // len(order)), by_item[:, part]
        indices = (
            permutations.relative_index(order, np.ascontiguousarray(ranks[:, at : at + step]))
            for at in range(0, ranks.shape[1], step)
        )
        return np.concatenate([permutations.sum_lookups(i, weights, table) for i in indices])

    return map_rows(work, by_item.shape[1], 1.5 * len(order), 512)


@cache
def _all_ranks(m: int) -> Array:
    return invert(all_orders(m))


@lru_cache(256)
def _classes(group: Group) -> tuple[Array, Array]:
    """One order from each set that the pattern cannot tell apart, and each order's set."""
    tidy = permutations.lex_index(groups.sort_within(all_orders(len(group)), group))
    return np.unique(tidy, return_inverse=True)


@lru_cache(16)
def _complete_table(family: Family, k: int, ts: tuple[float, ...]) -> Array:
    return np.ascontiguousarray(family.log_table(k, np.array(ts)))


@lru_cache(8)
def _complete_chances(family: Family, k: int, ts: tuple[float, ...]) -> Array:
    return np.exp(_complete_table(family, k, ts))


@lru_cache(32)
def _pattern_table(family: Family, group: Group, ts: tuple[float, ...]) -> Array:
    """``[order, t]``: the log-probability of the row that hides that order behind the pattern."""
    table = _complete_table(family, len(group), ts)
    if not groups.ties(group):
        return table
    first, classes = _classes(group)
    sums = permutations.sum_by_class(_complete_chances(family, len(group), ts), classes, len(first))
    # Where the sum underflows, the order that agrees with the centre within ties dominates it.
    return np.log(sums, out=table[first], where=sums > 1e-290).take(classes, axis=0)


def tabled_batch(family: Family, rows: Rows, members: Array) -> Batch:
    """Rows of all of a few items, each the sum of its completions' entries in one table."""
    m, own = rows.n_items, rows.take(members)
    places, completed, sizes = [], [], []
    for group, index, order in own.patterns:
        listed = completions.listed(group, groups.untied(m))
        places.append(members[index])
        completed.append(permutations.rearranged(order, listed))
        sizes.append(np.full(len(index), len(listed)))
    orders, ends = np.concatenate(completed), np.cumsum(np.concatenate(sizes))
    first, inverse = distinct_rows(orders, m)
    orders, inverse = orders[first], inverse.astype(np.uint16)

    def log_replicates(ranks: Array, ts: Array) -> Array:
        index = permutations.lex_index(permutations.relative_orders(orders, ranks))
        by_center, parts = index.reshape(len(ranks), -1), []
        for some in (ts[at : at + LANES].tolist() for at in range(0, len(ts), LANES)):
            key = family, m, (*some, *some[-1:] * (LANES - len(some)))
            tables = _complete_chances(*key), _complete_table(*key)
            parts.append(permutations.log_sum_runs(by_center, inverse, ends, *tables, len(some)))
        return np.hstack(parts)[:, :, None]

    cost_ns = lookups_ns(rows, members) + math.factorial(m) * family.table_cost_ns(m)
    return Batch(np.concatenate(places), log_replicates, m, cost_ns)


def lookups_ns(rows: Rows, members: Array) -> float:
    n_completions = np.exp(rows.log_uniform[members]).sum() * math.factorial(rows.n_items)
    return 8.0 * n_completions + 20.0 * len(members)


class CenterMatrices:
    """``[row, centre]`` log-probabilities at a few levels of t, made as they are needed."""

    def __init__(self, family: Family, rows: Rows) -> None:
        self.family, self.rows = family, rows
        self._ts = tuple(family.scale(rows.n_items) * level for level in limits.MATRIX_LEVELS)
        self._edges = [math.sqrt(low * high) for low, high in itertools.pairwise(self._ts)]
        self._by_level: dict[int, Array] = {}

    def near(self, t: float) -> Array | None:
        """None unless all of them fit in the cache."""
        rows, m, ts = self.rows, self.rows.n_items, self._ts
        if m > limits.TABLE_ITEMS or math.factorial(m) * len(rows) > limits.MATRIX_CELLS:
            return None
        level = bisect_left(self._edges, abs(t))
        if level not in self._by_level:
            by_item = np.ascontiguousarray(_all_ranks(m).T, np.int8)
            matrix = np.empty((len(rows), math.factorial(m)), np.float32)
            for group, index, order in rows.patterns:
                column = _pattern_table(self.family, group, ts)[:, level].astype(np.float32)
                matrix[index] = column[permutations.relative_index(order, by_item)]
            self._by_level[level] = matrix
        return self._by_level[level]
