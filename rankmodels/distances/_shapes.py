"""The shapes that Robinson-Schensted gives to orderings, and draws by their first rows."""

from functools import lru_cache, partial

import numpy as np

from rankmodels import limits
from rankmodels._kernels import tableaux
from rankmodels._kernels.streams import draw_seeds
from rankmodels._threads import map_rows
from rankmodels._types import Array

shape_counts = lru_cache(4)(tableaux.shape_counts)
_corners = lru_cache(2)(tableaux.corner_tables)


def draw_by_shape(k: int, theta: float, n: int, rng: np.random.Generator) -> Array:
    """Relative orders in which each item below the first row of the shape costs θ."""
    log_counts, first_rows = shape_counts(k)
    log_weights = log_counts - theta * (k - first_rows)
    chances = np.exp(log_weights - log_weights.max())
    counts = rng.multinomial(n, chances / chances.sum())
    used = np.flatnonzero(counts)
    which, seeds = (
        rng.permutation(np.repeat(np.arange(len(used)), counts[used])),
        draw_seeds(rng, n),
    )
    if len(counts) <= min(n, limits.TABLED_SHAPES):
        words, cell_ns = partial(tableaux.look_up_tableaux, k, *_corners(k), used), 10
    else:
        words, cell_ns = partial(tableaux.walk_tableaux, tableaux.nth_shapes(k, used)), 50

    def draw(part: slice) -> Array:
        return tableaux.unbump(*(words(seeds[part] + turn, which[part]) for turn in (0, 1)))

    return map_rows(draw, n, cell_ns * k)
