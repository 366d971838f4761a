"""Plackett-Luce rows with unknown positions, whose completions are not listed."""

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
        (3.0 * n_free + len(group) / n_free) * 2**n_free + 8.0 * len(group)
        if n_free <= limits.LUCE_GROUPED_ITEMS
        else 40.0 * limits.LUCE_RACES * len(group)
    )


def beats_listing(group: Group) -> bool:
    """Whether a sum or a simulation is better for a pattern than the list of its completions into blocks."""
    blocks = groups.blocks(group)
    if len(_free(group)) <= limits.LUCE_GROUPED_ITEMS:
        has_many = completions.count(group, blocks) > limits.FEW_LUCE_COMPLETIONS
        return has_many or len(_free(group)) <= limits.FEW_LUCE_FREE
    return not completions.can_list(group, blocks, 1e4)


def summed_terms(worth: Array, patterns: Array, sizes: Array, row_ns: float) -> tuple[Array, Array]:
    """Exact log-probabilities and their gradients; NaN for a row that must be simulated."""
    most_free = min(limits.LUCE_GROUPED_ITEMS, worth.shape[1])

    def summed(part: slice) -> Array:
        return np.column_stack(
            sum_over_subsets(worth[part], patterns[part], sizes[part], most_free)
        )

    sums = map_rows(summed, len(worth), row_ns)
    return np.log(np.where(sums[:, 0] > _UNDERFLOW, sums[:, 0], np.nan)), sums[:, 1:]


def simulated_terms(worth: Array, order: Array, group: Group) -> tuple[Array, Array]:
    """``[row, replicate]`` log-probabilities, and their gradients."""
    labels, k = groups.as_array(group), len(group)

    def simulated(part: slice) -> Array:
        # Races run at nearby round worths are reweighted, which keeps the estimate smooth.
        guess, seeds = 2 ** np.round(np.log2(worth[part])), row_seeds(order[part])
        draws = limits.LUCE_RACES // limits.REPLICATES
        return np.hstack(
            simulate_races(worth[part], guess, labels, draws, limits.REPLICATES, seeds)
        )

    sums = map_rows(simulated, len(worth), cost_ns(group))
    return sums[:, :-k], sums[:, -k:]
