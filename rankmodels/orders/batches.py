"""Rows that one call evaluates together, about any centres."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rankmodels import limits
from rankmodels._kernels.permutations import relative_orders
from rankmodels._threads import checkpoint, map_rows
from rankmodels._types import Array
from rankmodels.data.rows import Pattern, Rows
from rankmodels.orders.completions import log_mean


class Pool(NamedTuple):
    """Rows of one size, each with its own pattern of ties. Ratings make thousands of patterns."""

    members: Array
    order: Array
    patterns: Array
    n_items: int
    cost_ns: float
    is_scattered: bool


class Batch(NamedTuple):
    """Rows that each order ``size`` items. ``cost_ns`` is for all of them, at one centre and one t.

    ``log_replicates(ranks, ts)`` is ``[row, t, replicate]``, for the rows about each of some
    centres in turn. It ``is_noisy`` if nearby centres' errors exceed their difference.
    """

    members: Array
    log_replicates: Callable[[Array, Array], Array]
    size: int
    cost_ns: float
    is_noisy: bool = False


def pools(rows: Rows, costs_ns: Array) -> tuple[list[Pool], list[Pattern]]:
    """The rows whose cost is finite in pools by size, and the rest by pattern.

    Rows with unknown positions have pools of their own.
    """
    is_pooled, pooled = np.isfinite(costs_ns), []
    if not is_pooled.any():
        return [], rows.patterns
    kinds = 2 * rows.size.astype(int) + rows.scattered
    for kind in np.flatnonzero(np.bincount(kinds[is_pooled])).tolist():
        members, k = np.flatnonzero(is_pooled & (kinds == kind)), kind // 2
        order, patterns = (np.ascontiguousarray(a.take(members, 0)[:, :k]) for a in rows.filled)
        cost_ns = costs_ns[members].sum() + limits.BATCH_CALL_NS
        pooled.append(Pool(members, order, patterns, rows.n_items, cost_ns, bool(kind % 2)))
    others = np.flatnonzero(~is_pooled)
    rest = rows.take(others).patterns if len(others) else []
    return pooled, [each._replace(members=others[each.members]) for each in rest]


def in_slices(
    formula: Callable[[Array, Array, Array], Array], pool: Pool, ranks: Array, ts: Array
) -> Array:
    """``formula(relative, patterns, ts)`` on threads, for the rows about each centre in turn."""
    relative, patterns = relative_orders(pool.order, ranks), pool.patterns

    def work(part: slice) -> Array:
        is_whole = part.stop - part.start == len(relative)
        own = patterns if is_whole else patterns[np.arange(part.start, part.stop) % len(patterns)]
        return formula(relative[part], own, ts)

    return map_rows(work, len(relative), pool.cost_ns / len(patterns))


def about_centers(batch: Batch, ranks: Array, ts: Array) -> Array:
    """``[t, centre, row]`` log-probabilities, given each centre's ranks."""
    n_cells, parts = len(batch.members) * batch.size, []
    step = 1 if batch.is_noisy else max(1, limits.RELATIVE_CELLS // n_cells)
    for start in range(0, len(ranks), step):
        checkpoint()
        parts.append(log_mean(batch.log_replicates(ranks[start : start + step], ts)).T)
    log_p = parts[0] if len(parts) == 1 else np.hstack(parts)
    return log_p.reshape(len(ts), len(ranks), -1)
