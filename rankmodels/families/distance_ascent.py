"""`Ascent` in one compiled call, for Mallows mixtures of few complete rows.

There a pass takes microseconds, and Python's time between passes would be nearly all of a fit.
"""

from functools import lru_cache

import numpy as np
lazy from scipy.interpolate import CubicSpline

from rankmodels import limits
from rankmodels._kernels.distance_climb import climb_distances
from rankmodels._kernels.permutations import invert, relative_orders
from rankmodels._types import Array
from rankmodels.core.likelihood import Aim, Run
from rankmodels.core.parameters import Values
from rankmodels.distances.base import Distance
from rankmodels.families.ascent import in_lanes
from rankmodels.families.centered import CenteredLikelihood
from rankmodels.families.mixture import MixtureLikelihood
from rankmodels.families.shares import CommonShares


class DistanceAscent:
    def __init__(self, distance: Distance, order: Array) -> None:
        self.distance, self.order, self.places = distance, order, in_lanes(invert(order).T)

    @classmethod
    def of(cls, mixture: MixtureLikelihood) -> DistanceAscent | None:
        """None unless the clusters are alike, all is free, and each judge has one complete row."""
        part, panel = mixture.parts[0], mixture.panel
        if not isinstance(part, CenteredLikelihood) or not isinstance(part.family, Distance):
            return None
        is_plain = len(set(mixture.parts)) == 1 and isinstance(mixture.shares, CommonShares)
        is_free = all(parameter.is_free for parameter in mixture.parameters.table)
        m = len(part.items)
        is_small = part.rows.n_cells * m <= limits.COMPILED_CLIMB_CELLS + part.family.normalizer_ns(
            m
        )
        if not (is_plain and is_free and is_small and part.rows.is_complete):
            return None
        if part.family.swap_kind is None or panel.has_repeats:
            return None
        return cls(part.family, part.rows.order[panel.answer_of_row[panel.first_rows]])

    def run(self, values: Values, weights: Array, aim: Aim) -> Run:
        distance, m = self.distance, self.order.shape[1]
        assert distance.swap_kind is not None
        centers, k = np.array(values[1::2], np.int16), len(values[0])
        distances = distance.measure(relative_orders(self.order, invert(centers))).reshape(k, -1)
        point = np.append(
            np.clip(values[2::2], 0, limits.LARGE), np.log(np.maximum(values[0], 1e-300))
        )
        objective = climb_distances(
            distance.swap_kind,
            self.places,
            in_lanes(weights),
            *_normalizer_spline(distance, m),
            distance.scale(m),
            centers,
            in_lanes(distances),
            point,
            aim.slack,
            aim.floor - aim.reach,
            limits.ASCENT_ROUNDS,
        )
        odds = np.exp(point[k:] - point[k:].max())
        clusters = zip(centers, point[:k].tolist(), strict=True)
        return Run((odds / odds.sum(), *(x for own in clusters for x in own)), [objective], True)


@lru_cache(8)
def _normalizer_spline(distance: Distance, m: int) -> tuple[Array, Array]:
    unit = 0.2 * distance.scale(m)
    knots = np.geomspace(unit, unit + limits.LARGE, limits.NORMALIZER_KNOTS) - unit
    return knots, CubicSpline(knots, distance.log_normalizer(m, knots)).c.copy()
