"""The size of ISR's recursion for a row with ties, and the quickest way to fill its lanes."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rankmodels import limits
from rankmodels._kernels.insertion_ties import tied_sums
from rankmodels._kernels.lanes import LANES
from rankmodels._threads import scratch
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.groups import Group


def _count_states(sizes: list[int]) -> int:
    return math.prod(size * 2 ** (size - 1) + 1 for size in sizes)


@lru_cache(limits.CACHED_PATTERNS)
def n_states(group: Group) -> int:
    """The size of the recursion's table for a row of blocks."""
    return _count_states(groups.block_sizes(group))


class Layout(NamedTuple):
    """So many leading blocks' states share the lanes, or if none, so many jobs."""

    cost_ns: float
    n_leading: int
    n_doubles: int


@lru_cache(limits.CACHED_PATTERNS)
def best_layout(group: Group, n_jobs: int) -> Layout:
    """For so many pairs of a row and a p. The costs were fitted to times at 9 to 15 items."""
    sizes, k, layouts = groups.block_sizes(group), len(group), []
    for n_leading in range(len(sizes)):
        width, length = _count_states(sizes[:n_leading]), _count_states(sizes[n_leading:])
        if width > limits.LEADING_STATES:
            break
        n_chunks, n_later = -(-width // LANES), sum(sizes[n_leading:])
        step_ns = 1.25 + 0.3 * n_chunks
        cost_ns = length * n_later * step_ns + k * 2 ** (k / 2)
        if n_leading:
            cost_ns += length * n_chunks * (n_chunks + 1) * 0.9
            cost_ns += (n_later + 1) * width * ((k - n_later) * step_ns + width / 4)
        n_runs = n_jobs if n_leading else -(-n_jobs // LANES)
        layouts.append(Layout(n_runs * cost_ns, n_leading, LANES * (length * n_chunks + 1)))
    return min(layouts)


def sum_over_arrivals(relative: Array, blocks: Array, right: Array, wrong: Array) -> Array:
    """`tied_sums` of rows in forward form."""
    group = tuple(blocks.tolist())
    layout = best_layout(group, min(len(relative) * len(right), 4 * LANES))
    starts = np.cumsum([0, *groups.block_sizes(group)])
    with scratch(layout.n_doubles) as memory:
        return tied_sums(relative, blocks, starts, layout.n_leading, right, wrong, memory)
