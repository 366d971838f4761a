"""Families of distributions about a centre, with one concentration t, on relative orders."""

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

import numpy as np
lazy from scipy.optimize import brentq

from rankmodels import limits
from rankmodels._kernels.lanes import LANES
from rankmodels._kernels.permutations import all_orders, relative_orders
from rankmodels._kernels.streams import draw_seeds, row_seeds
from rankmodels._threads import map_rows
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.data.rows import Pattern, Rows, distinct_rows
from rankmodels.limits import LARGE
from rankmodels.orders import completions
from rankmodels.orders.batches import Batch, Pool, pools
from rankmodels.orders.chains import draw_from
from rankmodels.orders.completions import Completions, Sums
from rankmodels.orders.guides import Guide, concentrations
from rankmodels.orders.open_sets import Steps
from rankmodels.search.optimum import Optimum
from rankmodels.search.ordering import best_matching, good_linear_order, sparse_matching
from rankmodels.search.problem import AdditiveScore


def draw_with(
    sampler: Callable[..., Array],
    n: int,
    rng: np.random.Generator,
    cost_ns: float,
    *shared: Any,
    per_draw: Array | None = None,
) -> Array:
    """Run a sampling kernel, which takes one seed per draw, on threads."""
    seeds, own = draw_seeds(rng, n), [] if per_draw is None else [per_draw]
    return map_rows(lambda part: sampler(seeds[part], *shared, *(a[part] for a in own)), n, cost_ns)


class Survey(NamedTuple):
    """All that one pass tells of the neighbourhood of a centre and t.

    Attributes
    ----------
    expansion
        ``[order, row]``: the log-probability, its derivative in t, and a guess at the second.
    reversal_gains
        From the rows' weights and their shares in a cluster, ``[a, b]`` for a > b: the gain from
        reversing those two ranks of the centre. It is exact for neighbours.
    interaction
        For each judge, how much more a move gains than its reversals add up to, for each pair
        among the items that it passes.
    """

    expansion: Array
    reversal_gains: Callable[[Array, Array], Array]
    interaction: float


class Family(Guide):
    """``P(x) = Σ_d a_d(x) e^(-t d) / Z(t)``, with a_d ≥ 0 and x relative to the centre.

    For Mallows, d is the distance. For a noisy sort that compares no pair twice, d is the number
    of pairs on which the judge is wrong, whether compared or not, and t is the logit of p. The
    form gives one EM step and one proof of the best centre for all of them.

    Families are immutable and hashable, so tables can be cached for each.
    """

    # As for a `CenterProblem`.
    by_swaps: ClassVar[bool] = False
    is_rugged: ClassVar[bool] = False
    can_anneal: ClassVar[bool] = False

    @abstractmethod
    def log_formula(self, relative: Array, group: Group, ts: Array) -> Array:
        """``[row, t]`` log-probabilities for a pattern that `refine` leaves as it is."""

    @abstractmethod
    def log_normalizer(self, k: int, ts: Array) -> Array:
        """``log Z(t)`` for k items."""

    @abstractmethod
    def formula_cost_ns(self, group: Group) -> float:
        """Roughly, the time of `log_formula` per row and t."""

    def refine(self, group: Group) -> Group:
        """The coarsest refinement of a pattern for which there is a formula."""
        return groups.untied(len(group))

    def scale(self, k: int) -> float:
        """The size of a moderate t."""
        return 1.0

    def step(self, k: int, t: float) -> float:
        """The step of the forward difference that stands for a derivative in t."""
        return 1e-6 * (self.scale(k) + abs(t))

    def normalizer_error(self, k: int, t: float) -> float:
        """The likely error of `log_normalizer`, where it is an approximation."""
        return 0.0

    def draw_exactly(self, k: int, t: float, n: int, rng: np.random.Generator) -> Array | None:
        return None

    def medians(self, rows: Rows, weights: Array, quick: bool) -> Optimum | None:
        """The centres that are best at every t > 0, if a direct search applies.

        A ``quick`` one may leave out a proof.
        """
        return None

    def guess_center(self, rows: Rows, weights: Array) -> Array:
        """A good centre, from the rows' counts alone."""
        if self.by_swaps and rows.is_complete and rows.n_items > limits.PAIRED_ITEMS:
            return sparse_matching(rows.order, weights)
        if self.by_swaps:
            return best_matching(rows.rank_counts(weights))
        return good_linear_order(rows.pair_counts(weights), limits.GUESS_KICKS)

    def guesses_exactly(self, rows: Rows) -> bool:
        """Whether `guess_center` gives a best centre for any weights."""
        return False

    def rough(self, n_particles: int = limits.ROUGH_PARTICLES) -> Family | None:
        """The same family with a cheaper, less precise likelihood."""
        return None

    def surveys(self, rows: Rows) -> bool:
        """Whether `survey` takes these rows."""
        return False

    def survey(self, rows: Rows, center: Array, t: float) -> Survey:
        raise NotImplementedError

    def additive_score(self, rows: Rows, weights: Array, t: float) -> AdditiveScore | None:
        """The log-likelihood of centres as a sum over their places, if it is one for these rows."""
        return None

    def steps(self, k: int, t: float) -> Steps | None:
        """The family as a weight for each item placed, if it is one."""
        return None

    def listed_gains(
        self, rows: Rows, weights: Array, center: Array, t: float
    ) -> list[Array] | None:
        """The gains on ``center`` of all the centres that matter, if there is a quick way."""
        return None

    def t_is_separable(self, rows: Rows) -> bool:
        """Whether the best centre is the same at every t > 0."""
        return False

    def can_estimate_gains(self, rows: Rows) -> bool:
        return False

    def move_gains(self, rows: Rows, weights: Array, center: Array, t: float) -> Array:
        """``[a, b]``: a close estimate of the gain from moving the centre's rank a to b."""
        raise NotImplementedError

    def is_noisy(self, group: Group) -> bool:
        """Whether nearby centres' simulated values have errors larger than their difference."""
        return False

    def least_center_chance(self, frequency: float, k: int) -> float:
        """A low value for the centre's probability, given the top relative frequency."""
        return frequency

    def pair_marginals(self, k: int, t: float) -> Array | None:
        """``[a, b]``: the exact chance that the centre's rank a is put ahead of rank b."""
        return None

    def rank_marginals(self, k: int, t: float) -> Array | None:
        """``[a, position]``: the exact chance that the centre's rank a is put there."""
        return None

    def log_table(self, k: int, ts: Array) -> Array:
        """``[order, t]`` for all orders of k items, in lexicographic order."""
        return self.log_replicates(all_orders(k), groups.untied(k), ts)[:, :, 0]

    def table_cost_ns(self, k: int) -> float:
        """Per order and t."""
        return self.formula_cost_ns(groups.untied(k))

    def log_density(self, orders: Array, level: int) -> Array:
        k = orders.shape[1]
        ts = concentrations(self.scale(k))[level : level + 1]
        return self.log_formula(orders, groups.untied(k), ts)[:, 0]

    def draw_at(self, k: int, level: int, n: int, rng: np.random.Generator) -> Array | None:
        return self.draw_exactly(k, concentrations(self.scale(k))[level], n, rng)

    def plan(self, group: Group) -> Completions:
        """The completions to sum for a pattern that has no formula.

        The search scores few centres on a noisy pattern, which can therefore afford more draws.
        """
        finer, noisy = self.refine(group), self.is_noisy(group)
        return completions.plan(group, finer, self.formula_cost_ns, self, in_full=noisy)

    def is_simulated(self, group: Group) -> bool:
        finer = self.refine(group)
        return not completions.can_list(group, finer, self.formula_cost_ns(finer))

    def is_tabled(self, group: Group) -> bool:
        """Whether the pattern names one item, and its few rows are simulated together."""
        return completions.lone_position(group) is not None and self.is_simulated(group)

    def cost_ns(self, group: Group) -> float:
        if self.is_tabled(group):
            return 10.0 * len(group)
        if self.refine(group) == group:
            return self.formula_cost_ns(group)
        plan = self.plan(group)
        return (self.formula_cost_ns(plan.finer) + 3 * len(group)) * len(plan.positions)

    def pooled_cost_ns(self, rows: Rows) -> Array:
        """For each row, its time in a `pooled_batch`; infinite if it is left to its pattern."""
        return np.full(len(rows), np.inf)

    def pooled_batch(self, pool: Pool) -> Batch:
        raise NotImplementedError

    def pattern_batch(self, pattern: Pattern) -> Batch:
        group, members, order = pattern
        seeds = row_seeds(order) if self.is_noisy(group) else None

        def log_replicates(ranks: Array, ts: Array) -> Array:
            return self.log_replicates(relative_orders(order, ranks), group, ts, seeds)

        cost_ns = len(members) * (self.cost_ns(group) + 2 * len(group)) + limits.BATCH_CALL_NS
        return Batch(members, log_replicates, len(group), cost_ns, seeds is not None)

    def batches(self, rows: Rows) -> list[Batch]:
        pooled, patterns = pools(rows, self.pooled_cost_ns(rows))
        return [*map(self.pooled_batch, pooled), *map(self.pattern_batch, patterns)]

    def log_replicates(
        self, relative: Array, group: Group, ts: Array, seeds: Array | None = None
    ) -> Array:
        """``[row, t, replicate]`` log-probabilities: one replicate if exact, or else several."""
        if self.is_tabled(group):
            table = _lone_table(self, group, tuple(ts.tolist()))
            return table[relative[:, completions.lone_position(group)]]
        return self.log_each(relative, group, ts, seeds)

    def log_each(self, relative: Array, group: Group, ts: Array, seeds: Array | None) -> Array:
        """`log_replicates` of each row on its own."""
        if self.refine(group) == group:
            cost = len(ts) * self.formula_cost_ns(group)
            return map_rows(
                lambda part: self.log_formula(relative[part], group, ts), len(relative), cost, LANES
            )[:, :, None]
        # Many rows and centres give the same relative row, and completions are dear.
        relative = groups.sort_within(relative, group)
        first, inverse = distinct_rows(relative, len(group))
        relative, plan = relative[first], self.plan(group)

        def formula(completed: Array, _: slice) -> Sums:
            return Sums(self.log_each(completed, plan.finer, ts, None))

        cost = len(ts) * self.formula_cost_ns(plan.finer)
        return completions.sum_over(formula, plan, cost, relative).log_p[inverse]

    def draw(self, k: int, t: float, n: int, rng: np.random.Generator) -> Array:
        """Relative orders: exact draws where there is a method, or else from a Markov chain."""
        if t == np.inf:
            return np.tile(np.arange(k, dtype=np.int16), (n, 1))
        drawn = self.draw_exactly(k, t, n, rng)
        if drawn is not None:
            return drawn
        untied, ts = groups.untied(k), np.array([t])
        return draw_from(lambda x: self.log_formula(x, untied, ts)[:, 0], np.arange(k), n, rng)

    def total_normalizer(self, sizes: list[tuple[int, float]], ts: Array) -> Array:
        """``Σ log Z(t)`` over judges, given the weight of those who saw each number of items."""
        terms = [weight * self.log_normalizer(k, ts) for k, weight in sizes]
        return sum(terms[1:], terms[0]) if terms else np.zeros(len(ts))

    def em_update(self, sizes: list[tuple[int, float]], m: int, t: float, slope: float) -> float:
        """The t at which d's mean equals its posterior mean, which is the mean at t less ``slope``."""
        # Per judge, since the weights of a nearly empty cluster underflow in products.
        total = sum(weight for _, weight in sizes)
        sizes, slope = [(k, weight / total) for k, weight in sizes], slope / total
        means: dict[float, float] = {}

        def mean(at: float) -> float:
            if at not in means:
                step = self.step(m, at)
                now, later = self.total_normalizer(sizes, np.array([at, at + step])).tolist()
                means[at] = (now - later) / step
            return means[at]

        current = mean(t)
        if abs(slope) <= 1e-8 * abs(current):
            return t
        target, near = current - slope, t
        reach = (self.scale(m) + t) * min(2 * abs(slope) / max(current, 1e-300), 1)
        while True:
            far = min(max(t + math.copysign(reach, slope), 0.0), LARGE)
            if (mean(far) - target) * np.sign(slope) <= 0:
                return brentq(lambda at: mean(at) - target, near, far, xtol=1e-9 * self.scale(m))
            if far in (0.0, LARGE):
                return far
            near, reach = far, 4 * reach


@lru_cache(64)
def _lone_table(family: Family, group: Group, ts: tuple[float, ...]) -> Array:
    position = completions.lone_position(group)
    assert position is not None
    rows = completions.lone_rows(len(group), position)
    return completions.normalized(
        Sums(family.log_each(rows, group, np.array(ts), row_seeds(rows)))
    ).log_p
