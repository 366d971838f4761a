"""The one numerical differentiator."""

from collections.abc import Callable

import numpy as np

from rankmodels._types import Array
from rankmodels.core.domains import Range


def jacobian(
    function: Callable[[Array], Array], vector: Array, steps: Array, within: Range
) -> Array:
    """``[output, entry]`` central differences, for the entries whose step is not 0.

    Unlike statsmodels', they never leave the range, outside which a likelihood is undefined.
    """
    columns = []
    for entry in np.flatnonzero(steps):
        behind, ahead = vector.copy(), vector.copy()
        behind[entry] = max(vector[entry] - steps[entry], within.lower[entry])
        ahead[entry] = min(vector[entry] + steps[entry], within.upper[entry])
        with np.errstate(invalid="ignore"):
            columns.append((function(ahead) - function(behind)) / (ahead[entry] - behind[entry]))
    return np.nan_to_num(np.array(columns).T)
