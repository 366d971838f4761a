"""A family tied to some rows: their log-probabilities about any centres."""

import math
from functools import cached_property
from itertools import compress

import numpy as np

from rankmodels import limits
from rankmodels._kernels.counts import weighted_sum
from rankmodels._kernels.lanes import LANES
from rankmodels._kernels.permutations import all_orders, invert
from rankmodels._threads import map_each
from rankmodels._types import Array
from rankmodels.data.judges import sample_by_weight
from rankmodels.data.rows import Rows
from rankmodels.families.center_scores import (
    CenterMatrices,
    lookups_ns,
    score_on_grid,
    tabled_batch,
)
from rankmodels.orders.batches import Batch, about_centers
from rankmodels.orders.family import Family, Survey
from rankmodels.search import local

# A value and two derivatives, from three values a step apart.
_DIFFERENCES = np.array([[1.0, 0.0, 0.0], [-1.5, 2.0, -0.5], [1.0, -2.0, 1.0]])


class CenteredRows:
    def __init__(self, family: Family, rows: Rows) -> None:
        self.family, self.rows = family, rows
        self._last: tuple[object, list[Array]] = None, []
        self._last_grid: tuple[Array, Array] | None = None

    @cached_property
    def batches(self) -> list[Batch]:
        family, rows = self.family, self.rows
        batches = family.batches(rows)
        if rows.n_items > limits.TABLE_ITEMS or rows.is_complete:
            return batches
        # Where a row's formula is dear, its completions are quicker looked up.
        is_dear = [
            each.size == rows.n_items and each.cost_ns > 2 * lookups_ns(rows, each.members)
            for each in batches
        ]
        dear = list(compress(batches, is_dear))
        table_ns = LANES * math.factorial(rows.n_items) * family.table_cost_ns(rows.n_items)
        if sum(each.cost_ns for each in dear) < limits.WORTH_TABLE_NS + 2 * table_ns:
            return batches
        tabled = tabled_batch(family, rows, np.concatenate([each.members for each in dear]))
        return [*compress(batches, np.logical_not(is_dear)), tabled]

    @cached_property
    def cost_ns(self) -> float:
        """Roughly, the time for one centre at one t."""
        return sum(batch.cost_ns for batch in self.batches)

    @cached_property
    def is_noisy(self) -> bool:
        return any(batch.is_noisy for batch in self.batches)

    def replicates(self, center: Array, t: float) -> list[Array]:
        """For each batch, ``[row, replicate]`` log-probabilities. The last answer is kept."""
        key, ranks, ts = (center.tobytes(), t), invert(center)[None], np.array([t])
        last_key, replicates = self._last
        if key != last_key:
            replicates = map_each(
                lambda batch: batch.log_replicates(ranks, ts)[:, 0],
                self.batches,
                lambda: self.cost_ns,
            )
            self._last = key, replicates
        return replicates

    def log_probs(self, centers: Array, ts: Array) -> Array:
        """``[t, centre, row]``."""
        ranks = invert(centers)
        if len(self.batches) == 1 and self._is_in_order:
            return about_centers(self.batches[0], ranks, ts)
        parts = map_each(
            lambda batch: about_centers(batch, ranks, ts),
            self.batches,
            lambda: len(centers) * self.cost_ns,
        )
        return np.concatenate(parts, axis=2).take(self._places, axis=2)

    def scores(self, weights: Array, centers: Array, ts: Array) -> Array:
        """``[centre, t]`` log-likelihoods."""
        step = max(1, limits.RELATIVE_CELLS // self.rows.n_cells)
        parts = (self.log_probs(centers[at : at + step], ts) for at in range(0, len(centers), step))
        return np.concatenate([np.einsum("tcr,r->ct", log_p, weights) for log_p in parts])

    def score_grid(self, weights: Array, grid: Array) -> Array:
        """``[centre, t]`` for all centres. The grid is always the same, so the last answer is kept."""
        if (scores := self.known_grid(weights)) is None:
            centers = all_orders(self.rows.n_items)
            scores = score_on_grid(self.family, self.rows, weights, centers, grid)
            self._last_grid = weights.copy(), scores
        return scores

    def known_grid(self, weights: Array) -> Array | None:
        last = self._last_grid
        return last[1] if last is not None and np.array_equal(last[0], weights) else None

    def roughly(self, weights: Array, n_particles: int) -> tuple[CenteredRows, Array] | None:
        """A cheaper likelihood and its weights. The roughest needs only some of the rows."""
        if (rough := self.family.rough(n_particles)) is None:
            return None
        if len(weights) <= limits.ROUGH_ROWS or n_particles > limits.ROUGH_PARTICLES:
            return CenteredRows(rough, self.rows), weights
        chosen, sampled = sample_by_weight(weights, limits.ROUGH_ROWS)
        return CenteredRows(rough, self.rows.take(chosen)), sampled

    @cached_property
    def scale(self) -> float:
        return self.family.scale(self.rows.n_items)

    @cached_property
    def is_surveyed(self) -> bool:
        """Up to 8 items, tables of all centres serve better."""
        return self.rows.n_items > limits.TABLE_ITEMS - 1 and self.family.surveys(self.rows)

    @cached_property
    def draws_gains(self) -> bool:
        """Whether draws of the judges' comparisons are the cheapest way to the gains of moves."""
        least_ns = limits.DEAR_SURVEY_NS if self.is_surveyed else limits.DEAR_PASS_NS
        return self.cost_ns > least_ns and self.family.can_estimate_gains(self.rows)

    def _draws_gains_for(self, shares: Array) -> bool:
        """The draws know nothing of other clusters."""
        return self.draws_gains and shares.min() > 0.99

    def expand(self, center: Array, t: float) -> tuple[Array, Survey | None]:
        """``[order, row]``: the log-probability and two derivatives in t. Any survey behind them."""
        if self.is_surveyed:
            survey = self.family.survey(self.rows, center, t)
            return survey.expansion, survey
        step = limits.PARABOLA_STEP * (self.scale + abs(t))
        log_p = self.log_probs(center[None], np.array([t, t + step, t + 2 * step]))[:, 0]
        return _DIFFERENCES @ log_p * np.array([[1.0], [1 / step], [1 / step**2]]), None

    def guess_center(
        self, center: Array, t: float, weights: Array, shares: Array, survey: Survey | None
    ) -> Array:
        """A centre that may be better for a cluster that has these shares of the rows."""
        if survey is not None:
            return local.best_by_reversals(center, survey.reversal_gains(weights, shares), 1e-9)
        is_exact = self.family.guesses_exactly(self.rows)
        if not is_exact and (matrix := self._matrices.near(t)) is not None:
            return all_orders(len(center))[
                ((weights * shares).astype(np.float32) @ matrix).argmax()
            ]
        guess = self.family.guess_center(self.rows, weights * shares)
        return guess if t >= 0 else guess[::-1].copy()

    def near_centers(self, center: Array, weights: Array, shares: Array) -> Array:
        """The few neighbours that a climb tries at every step."""
        if self._draws_gains_for(shares):  # `far_centers` picks far better
            return center[None][:0]
        if self.family.by_swaps or self.cost_ns > limits.NEAR_SWEEP_NS:
            width = limits.NEAR_SWEEP_NS * len(center) / self.cost_ns
            return self.hinted(center, weights * shares, int(min(width, len(center))))
        return center[local.adjacent_swaps(len(center))]

    def far_centers(
        self,
        center: Array,
        t: float,
        weights: Array,
        shares: Array,
        survey: Survey | None,
        budget_ns: float,
    ) -> Array:
        """The neighbours that are likeliest to gain, as many as are worth their cost."""
        m, width = len(center), int(budget_ns / (self.cost_ns + 5 * len(self.rows)))
        n_passed = np.abs(np.subtract.outer(np.arange(m), np.arange(m)))
        jumps: list[Array] = []
        can_draw = self._draws_gains_for(shares)
        if survey is not None and not can_draw:
            inserts = local.insertion_gains(survey.reversal_gains(weights, shares), np.arange(m))
            inserts += (
                survey.interaction * weighted_sum(weights, shares) * n_passed * (n_passed - 1) / 2
            )
        elif can_draw:
            inserts = self.family.move_gains(self.rows, weights, center, t)
            jumps = [local.jump_by_gains(center, inserts, limits.NOISY_GAIN)] * (survey is None)
            width //= 4
        else:
            return self.hinted(center, weights * shares, max(width, limits.QUICK_MOVES))
        is_far = n_passed > (survey is not None)
        n_close = int((inserts[is_far] > -limits.CLOSE_CALL).sum())
        n_open = int((inserts[is_far] > -limits.HOPELESS_MOVE).sum())
        width = max(min(width, n_open), min(n_close, limits.QUICK_MOVES))
        moves = local.ranked_moves(np.where(is_far, inserts, -np.inf), None, width)
        return np.vstack(
            [*(x for x in jumps if (x != center).any()), local.apply_moves(center, *moves)]
        )

    def hinted(self, center: Array, weights: Array, width: int) -> Array:
        """The neighbours that the rows' counts favour most."""
        m, by_swaps = len(center), self.family.by_swaps
        if width >= m * m:
            return center[local.neighbours(m, by_swaps)]
        if by_swaps:
            gains = local.swap_gains(self.rows.rank_counts(weights), center)
            return local.apply_moves(center, *local.ranked_moves(None, gains, width))
        gains = local.insertion_gains(self.rows.pair_counts(weights), center)
        return local.apply_moves(center, *local.ranked_moves(gains, None, width))

    @cached_property
    def _matrices(self) -> CenterMatrices:
        return CenterMatrices(self.family, self.rows)

    @cached_property
    def _is_in_order(self) -> bool:
        return bool((np.diff(self._places) > 0).all())

    @cached_property
    def _places(self) -> Array:
        return np.argsort(np.concatenate([batch.members for batch in self.batches]))
