"""Importance weights, averaged in independent islands whose spread gauges the error."""

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._types import Array


@kernel
def average_islands(log_weights: Array, log_means: Array) -> Array:
    """Write each island's log mean weight. Returns all the weights, scaled to add up to 1."""
    top, draws = log_weights.max(), len(log_weights) // len(log_means)
    weights = np.exp(log_weights - top)
    for island in range(len(log_means)):
        mean = weights[island * draws : (island + 1) * draws].mean()
        log_means[island] = top + np.log(mean + 1e-300)
    return weights / weights.sum()
