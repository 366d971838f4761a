"""What a `Family` adds to the search for its centre, and to the sum over centres."""

from functools import cached_property

import numpy as np

from rankmodels import limits
from rankmodels._kernels.lanes import LANES
from rankmodels._kernels.permutations import all_orders
from rankmodels._types import Array
from rankmodels.core.center_problem import ModelProblem
from rankmodels.core.likelihood import Likelihood, Move
from rankmodels.core.parameters import Values
from rankmodels.data.judges import sample_by_weight
from rankmodels.data.rows import Rows
from rankmodels.families.center_scores import score_on_grid
from rankmodels.families.centered_rows import CenteredRows
from rankmodels.limits import LARGE
from rankmodels.search import local, profile
from rankmodels.search.optimum import Optimum, highest
from rankmodels.search.problem import AdditiveScore


def judges_by_size(rows: Rows, weights: Array) -> list[tuple[int, float]]:
    """The weight of the rows with each number of items, without those that order nothing."""
    if rows.is_complete:
        totals = [(rows.n_items, float(weights.sum()))]
    else:
        totals = list(enumerate(np.bincount(rows.size, weights * rows.informative).tolist()))
    return [(k, weight) for k, weight in totals if k > 1 and weight > 0]


class FamilyProblem(ModelProblem):
    def __init__(
        self, likelihood: Likelihood, values: Values, weights: Array, centered: CenteredRows
    ) -> None:
        super().__init__(likelihood, values, weights)
        self.family, self.centered = centered.family, centered
        self.t = min(max(values[1], -LARGE), LARGE)
        self.t_is_free = bool(likelihood.parameters.size)
        rows = self.rows
        # Short rows of many items have few orders, which are looked up for many centres at once.
        self._is_tabled = (
            rows.size.max() <= limits.SHORT_ROW_ITEMS < rows.n_items
            and len(rows.patterns) <= limits.TABLED_PATTERNS
        )
        self.cost_ns = 200 + (limits.LOOKUP_NS * len(rows) if self._is_tabled else self.cost_ns)
        self.by_swaps, self.is_rugged = self.family.by_swaps, self.family.is_rugged
        self.can_anneal = self.family.can_anneal and self.rows.is_complete
        self.is_simulated = centered.is_noisy

    def move_to(self, optimum: Optimum) -> Move:
        t = self.t if optimum.vector is None else float(optimum.vector[0])
        settled = self.family.t_is_separable(self.rows) or self.is_simulated
        values = optimum.centers[0], t if self.t_is_free else self.values[1]
        return Move(values, {(): optimum}, optimum.proved, settled)

    def score(self, centers: Array) -> Array:
        if self._is_tabled and len(centers) > 3:
            return self._from_tables_at_t(centers)
        ts = np.array([self.t])
        return self.centered.scores(self.weights, centers, ts)[:, 0]

    def rough_score(self, centers: Array) -> Array:
        is_dear = self.cost_ns >= limits.DEAR_PASS_NS
        if not (cheaper := is_dear and self.centered.roughly(self.weights, limits.ROUGH_PARTICLES)):
            return self.score(centers)
        rough, weights = cheaper
        return rough.scores(weights, centers, np.array([self.t]))[:, 0]

    def _from_tables_at_t(self, centers: Array) -> Array:
        ts = np.full(LANES, self.t)
        return score_on_grid(self.family, self.rows, self.weights, centers, ts)[:, 0]

    def score_all(self) -> Array:
        return self._from_tables_at_t(all_orders(len(self.center)))

    def additive(self) -> AdditiveScore | None:
        return self.family.additive_score(self.rows, self.weights, self.t)

    def listed_gains(self) -> list[Array] | None:
        gains = self.family.listed_gains(self.rows, self.weights, self.center, self.t)
        if gains is None and self.can_list():
            centers = self._hopeful_centers()
            scores = self._from_tables_at_t(centers)
            return [scores - scores[(centers == self.center).all(axis=1)]]
        return gains

    def _hopeful_centers(self) -> Array:
        """All centres but those that the proof's first grid shows to be hopeless at this t."""
        centers, known = all_orders(len(self.center)), self.centered.known_grid(self.weights)
        if known is None or self.t < 0:
            return centers
        ceilings = profile.ceilings(known, self._normalizer, self._grid(), self.t)
        return centers[ceilings > self.score(self.center[None])[0] - limits.HOPELESS_CENTER]

    def solve(self, quick: bool) -> Optimum | None:
        if not self.t > 0:
            return None
        optimum = self.family.medians(self.rows, self.weights, quick)
        if optimum is None or optimum.proved or not self.beats(self.center, optimum.centers[0]):
            return optimum
        return Optimum(self.center[None], False)

    def can_list(self) -> bool:
        return len(self.center) <= limits.TABLE_ITEMS and not self.is_simulated

    def contenders(self) -> Array | None:
        """A race, on ever more rows. Two centres' difference varies at most twice as much as either."""
        everyone = all_orders(len(self.center))
        centers, n, total = everyone, limits.RACED_ROWS, self.weights.sum()
        while len(self.rows) > 3 * n and len(centers) * len(self.rows) > limits.RACED_LOOKUPS:
            chosen, weights = sample_by_weight(self.weights, n)
            rows = self.rows.take(chosen)
            scores = score_on_grid(self.family, rows, weights, centers, np.full(LANES, self.t))[
                :, 0
            ]
            leader = centers[scores.argmax(), None]
            gains = CenteredRows(self.family, rows).log_probs(leader, np.array([self.t]))[0, 0]
            # As if one more judge had erred, since a sample may have none who did.
            variance = np.cov(gains - rows.log_uniform, aweights=weights, ddof=0) + self.t**2 / n
            error = 2 * total * np.sqrt(variance / n)
            centers, n = centers[scores >= scores.max() - limits.RACE_MARGIN * error], 8 * n
        return None if len(centers) == len(everyone) else centers

    def best_of(self, centers: Array) -> Optimum:
        if not self.t_is_free or self.is_simulated:
            return Optimum(centers[highest(self._from_tables_at_t(centers))], True)

        grid = self._grid()

        def score(numbers: Array, ts: Array) -> Array:
            chosen = centers if len(numbers) == len(centers) else centers[numbers]
            if ts is grid and self.can_list() and chosen is all_orders(len(self.center)):
                return self.centered.score_grid(self.weights, grid)
            return score_on_grid(self.family, self.rows, self.weights, chosen, ts)

        tied, t, closed = profile.best_profile(len(centers), score, self._normalizer, grid)
        return Optimum(centers[tied], closed, np.array([t]))

    def higher_peak(self, objective: float) -> tuple[float | None, bool]:
        """A t at which the centre does clearly better, and whether the bounds on t closed."""

        def score(ts: Array) -> Array:
            return self.centered.scores(self.weights, self.center[None], ts)[0]

        return profile.higher_peak(score, self._normalizer, self._grid(), objective)

    def _grid(self) -> Array:
        return np.append(self.family.scale(len(self.center)) * np.array(limits.T_GRID), LARGE)

    def _normalizer(self, ts: Array) -> Array:
        return self.family.total_normalizer(self._sizes, ts)

    @cached_property
    def _sizes(self) -> list[tuple[int, float]]:
        return judges_by_size(self.rows, self.weights)

    def polish(self, optimum: Optimum, landscape: local.Landscape) -> Optimum:
        return optimum

    def can_estimate_gains(self, rows: Rows) -> bool:
        return self.family.can_estimate_gains(rows)

    def move_gains(self, rows: Rows, center: Array) -> Array:
        return self.family.move_gains(rows, self.weights, center, self.t)

    def least_center_chance(self, frequency: float) -> float:
        return self.family.least_center_chance(frequency, len(self.center))

    def starts(self) -> Array:
        starts = super().starts()
        if self.t < 0:
            starts[1:] = starts[1:, ::-1]
        return starts

    def landscape(self, quick: bool) -> local.Landscape:
        landscape, m = super().landscape(quick), len(self.center)
        estimates = not quick and self.is_dear and self.can_estimate_gains(self.rows)
        with_swaps = self.by_swaps or m * m * self.cost_ns < limits.DEAR_SWEEP_NS / 30
        from_counts = landscape.hints

        def hints(center: Array) -> tuple[Array, Array | None]:
            inserts, swaps = from_counts(center)
            inserts = self.move_gains(self.rows, center) if estimates else np.sign(self.t) * inserts
            return inserts, swaps if with_swaps else None

        landscape.hints = hints
        if self._is_tabled:
            landscape.overhead_ns += self.centered.cost_ns
            landscape.restart_ns = limits.SWEEP_NS if self.by_swaps else limits.RESTART_NS
        if estimates:  # close estimates of the gains leave few moves worth checking
            landscape.sweep_ns = 0
        return landscape
