"""Plackett-Luce rows with unknown positions and too many completions to list."""

import numpy as np

from rankmodels import limits
from rankmodels._kernels.luce_scattered import simulate_races, sum_over_subsets
from rankmodels._kernels.streams import row_seeds
from rankmodels._threads import map_rows
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.orders import completions

_UNDERFLOW = 1e-280


def _free(group: Group) -> Array:
    return np.sort(np.concatenate(groups.ties(group)))


def cost_ns(group: Group) -> float:
    n_free = len(_free(group))
    return (
        3.0 * n_free * 2**n_free
        if n_free <= limits.LUCE_GROUPED_ITEMS
        else 40.0 * limits.LUCE_RACES * len(group)
    )


def beats_listing(group: Group) -> bool:
    """Whether `terms` is better for a pattern than the list of its completions into blocks."""
    blocks = groups.blocks(group)
    if len(_free(group)) <= limits.LUCE_GROUPED_ITEMS:
        return completions.count(group, blocks) > limits.FEW_LUCE_COMPLETIONS
    return not completions.can_list(group, blocks, 1e4)


def terms(worth: Array, order: Array, group: Group) -> tuple[Array, Array]:
    """``[row, replicate]`` log-probabilities, with one replicate if exact, and their gradients."""
    labels, free, k = groups.as_array(group), _free(group), len(group)

    def summed(part: slice) -> Array:
        return np.column_stack(sum_over_subsets(worth[part], labels, free))

    def simulated(part: slice) -> Array:
        # Races run at nearby round worths are reweighted, which keeps the estimate smooth.
        guess, seeds = 2 ** np.round(np.log2(worth[part])), row_seeds(order[part])
        draws = limits.LUCE_RACES // limits.REPLICATES
        return np.hstack(
            simulate_races(worth[part], guess, labels, draws, limits.REPLICATES, seeds)
        )

    if len(free) <= limits.LUCE_GROUPED_ITEMS:
        sums = map_rows(summed, len(worth), cost_ns(group))
        if sums[:, 0].min() > _UNDERFLOW:
            return np.log(sums[:, :1]), sums[:, 1:]
    sums = map_rows(simulated, len(worth), cost_ns(group))
    return sums[:, :-k], sums[:, -k:]
