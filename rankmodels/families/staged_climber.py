"""A generalized Mallows model as the ascent sees it."""

import math
from collections.abc import Callable

import numpy as np

from rankmodels import limits
from rankmodels._kernels.permutations import all_orders, invert
from rankmodels._types import Array
from rankmodels.core.parameters import Parameters, Values
from rankmodels.families.climbers import Climber, Expansion, Judges
from rankmodels.families.staged_rows import StagedRows
from rankmodels.limits import LARGE
from rankmodels.search import local


class StagedClimber(Climber):
    """Each θ is fitted to the item at its place, so a centre is tried with θ of its own."""

    def __init__(self, parameters: Parameters, values: Values, staged: StagedRows) -> None:
        super().__init__(parameters, values, staged.as_mallows.scale)
        self.staged, self._center_ns = staged, staged.rows_ns + limits.STAGE_FIT_NS * len(values[0])

    @property
    def curvature_error(self) -> float:
        return 0.0 if self.staged.is_separable else 0.2

    def expand(self, center: Array, t: Array, judges: Callable[[], Judges]) -> Expansion:
        """All θ step at once, which gives each its own curvature and its interactions together."""
        staged, ranks, step, n = self.staged, invert(center)[None], limits.HESSIAN_STEP, len(t)
        estimate, scores = staged.about(ranks, staged.by_place(t))
        later = staged.about(ranks, staged.by_place(t + step))[1]
        table = np.zeros((n, 3, len(scores)))
        table[0, 0] = estimate.log_p
        table[:, 1], table[:, 2] = scores.T[:n], ((later - scores) / step).T[:n]
        decays = staged.stages.decays(staged.by_place(t))[:n]
        # A judge with several answers, or none, would not share the coupling.
        is_coupled = not staged.is_separable and self.pooling is None
        if not is_coupled or (hessian := self._hessian(ranks, t, scores, judges())) is None:
            return Expansion(table, decays=decays)
        coupling = (hessian + hessian.T) / 2 * (1 - np.eye(n))
        table[:, 2] -= coupling.sum(axis=1)[:, None]
        return Expansion(table, coupling=coupling, decays=decays)

    def _hessian(self, ranks: Array, t: Array, scores: Array, judges: Judges) -> Array | None:
        """Its mean over the cluster's judges. Without it the steps are only the more careful."""
        staged, step, n = self.staged, limits.HESSIAN_STEP, len(t)
        stepped = staged.by_place(t) + step * np.eye(n, len(self.center))
        if staged.rows.is_complete:
            return (staged.stages.normalizer(stepped)[1] - staged.stages.normalizer(t)[1]) / step
        own = judges.weights * judges.shares + 1e-100
        if n * staged.cost_ns > limits.DEAR_PASS_NS:
            return None
        changes = np.array([own @ (staged.about(ranks, theta)[1] - scores) for theta in stepped])
        return changes[:, :n] / (step * own.sum())

    def guess_center(self, t: Array, judges: Judges) -> Array:
        mallows = self.staged.as_mallows
        return mallows.family.guess_center(mallows.rows, judges.weights * judges.shares)

    def near_centers(self, judges: Judges) -> Array:
        return self._neighbours(
            judges, min(limits.NEAR_SWEEP_NS / self._center_ns, len(self.center))
        )

    def far_centers(self, t: Array, judges: Judges, budget_ns: float) -> Array:
        m, width = len(self.center), budget_ns / self._center_ns
        if m <= limits.TABLE_ITEMS and math.factorial(m) <= width:
            return all_orders(m)
        if width >= 2 * m * m:
            return self.center[np.vstack([local.neighbours(m, way) for way in (False, True)])]
        return self._neighbours(judges, width)

    def _neighbours(self, judges: Judges, width: float) -> Array:
        """With the centre itself, whose own θ may be further off than a parabola reaches."""
        own, count = judges.weights * judges.shares, max(int(width), limits.QUICK_MOVES)
        return np.vstack([self.center, self.staged.as_mallows.hinted(self.center, own, count)])

    def try_centers(self, centers: Array, t: Array, judges: Judges) -> tuple[Array, Array]:
        """One EM step in θ for each centre, and EM's bound, which is exact for complete rows."""
        staged, own = self.staged, judges.weights * judges.shares
        stages, theta = staged.stages, staged.by_place(t)
        estimate, scores = staged.about(invert(centers), theta)
        log_p = estimate.log_p.reshape(len(centers), -1)
        if not (self.t_is_free and staged.has_all_items) or not own.sum() > 1e-100:
            return log_p, t[None].repeat(len(centers), axis=0)
        log_normalizer, means = stages.normalizer(theta)
        scores = scores.reshape(*log_p.shape, -1)
        fitted = np.minimum(stages.fit(np.maximum(means - own @ scores / own.sum(), 0)), LARGE)
        fitted[:, len(t) :] = 0.0
        change = fitted - theta
        shift = log_normalizer - stages.normalizer(fitted)[0] - change @ means
        return log_p + (scores @ change[:, :, None])[:, :, 0] + shift[:, None], fitted[:, : len(t)]
