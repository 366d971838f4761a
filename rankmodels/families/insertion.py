"""The numerical side of the insertion sorting rank model."""

import math
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np

from rankmodels import limits
from rankmodels._kernels import insertion as kernels
from rankmodels._kernels import insertion_laws, insertion_smc, moves
from rankmodels._kernels.insertion_top import top_table
from rankmodels._kernels.lanes import LANES
from rankmodels._kernels.permutations import all_orders, invert, lex_index, relative_orders
from rankmodels._kernels.streams import row_seeds
from rankmodels._threads import map_slices, scratch
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.data.rows import Pattern, Rows
from rankmodels.errors import FitError
from rankmodels.families.insertion_ties import best_layout, n_states, sum_over_arrivals
from rankmodels.families.noisy_sort import SortFamily, right_and_wrong, toward_center
from rankmodels.orders import completions
from rankmodels.orders.batches import Batch, Pool
from rankmodels.orders.completions import Completions, log_mean
from rankmodels.orders.family import Survey, draw_with
from rankmodels.orders.guides import EXACT_MODELS


@lru_cache(64)
def comparisons(k: int, linear: bool) -> Array:
    """``[size, at]``: the places of the items met on the way to place ``at``, then -1."""
    compared = np.full((k + 1, k, k if linear else k.bit_length() + 1), -1, np.int16)
    for size in range(2, k + 1):
        at = np.arange(size)
        low, high = np.zeros(size, int), np.full(size, size - 1)
        for turn in range(min(size - 1, compared.shape[2])):
            probe = low if linear else (low + high) // 2
            compared[size, at, turn] = np.where(low < high, probe + (probe >= at), -1)
            searching, ahead = low < high, at <= probe
            low = np.where(searching & ~ahead, probe + 1, low)
            high = np.where(searching & ahead, probe, high)
    return compared


@cache
def _last_arrivals(k: int, linear: bool) -> tuple[Array, Array]:
    """``[order, place]``: the order without that item, and ``place * k + bad comparisons``."""
    orders = all_orders(k)
    without, kind = np.empty(orders.shape, np.int32), np.empty(orders.shape, np.int32)
    for at in range(k):
        rest, item = np.delete(orders, at, axis=1), orders[:, at, None]
        without[:, at] = lex_index(np.ascontiguousarray(rest - (rest > item)))
        met = comparisons(k, linear)[k, at]
        met = met[met >= 0]
        kind[:, at] = at * k + ((orders[:, met] > item) == (met < at)).sum(axis=1)
    return without, kind


def _particles(rows: bytes, blocks: bytes, seeds: bytes, t: float, linear: bool, n: int) -> Array:
    streams = np.frombuffer(seeds, np.int64).copy()
    relative, patterns = (
        np.frombuffer(table, np.int16).reshape(len(streams), -1).copy() for table in (rows, blocks)
    )
    k = relative.shape[1]
    settings = 1 / (1 + np.exp(-t)), comparisons(k, linear), linear, n, limits.REPLICATES
    parts = map_slices(
        lambda part: insertion_smc.simulate(
            relative[part], patterns[part], *settings, streams[part]
        ),
        len(relative),
        4.0 * k**2 * n * limits.REPLICATES,
    )
    return np.concatenate(parts, axis=1)


# Particles are kept, so that fitting p to a centre costs one simulation: those of many small
# patterns, or of a few large ones.
_small_particles, _large_particles = lru_cache(256)(_particles), lru_cache(6)(_particles)


def _top_table(direction: str, m: int, n_listed: int, t: float) -> Array:
    orders, ts = all_orders(n_listed), np.array([t])
    alone = Insertion(direction, limits.MAX_STATES, None)
    chances = np.exp(alone.log_formula(orders, groups.untied(n_listed), ts)[:, 0])
    p, q = np.concatenate(right_and_wrong(ts))
    return top_table(m, orders, chances, p, q, direction == "backward")


_small_top_table, _large_top_table = lru_cache(64)(_top_table), lru_cache(3)(_top_table)


@dataclass(frozen=True)
class Insertion(SortFamily):
    """Backward insertion is forward insertion with both the row and the centre reversed."""

    direction: str
    max_states: int
    n_particles: int | None

    @property
    def linear(self) -> bool:
        return self.direction != "binary"

    def _forward(self, relative: Array, patterns: Array, m: int) -> tuple[Array, Array]:
        if self.direction != "backward":
            return relative, patterns
        return np.ascontiguousarray(m - 1 - relative[:, ::-1]), groups.mirrored_blocks(patterns)

    def _forward_in(self, relative: Array, group: Group, m: int) -> tuple[Array, Array]:
        relative, patterns = self._forward(relative, groups.as_array(group)[None], m)
        return relative, patterns[0]

    def _has_recursion(self, group: Group) -> bool:
        return n_states(group) <= self.max_states and (self.linear or not groups.ties(group))

    def _has_top_table(self, group: Group) -> bool:
        """Whether the pattern is a top-k list, and the table of all such lists is worth making."""
        k, n_listed = len(group), group[-1]
        if not self.linear or not 0 < n_listed < k - 1 or group != groups.tail_only(group):
            return False
        n_entries = k ** (n_listed + 1) // (n_listed + 1)
        is_cheaper = not self._has_recursion(group) or 4 * n_entries < k * n_states(group)
        return is_cheaper and n_entries <= limits.TOP_ENTRIES and k**n_listed <= 4 * self.max_states

    def _is_exact(self, group: Group) -> bool:
        return self._has_recursion(group) or self._has_top_table(group)

    def refine(self, group: Group) -> Group:
        blocks, untied = groups.blocks(group), groups.untied(len(group))
        if self._is_exact(blocks) or not self._has_recursion(untied):
            return blocks
        if blocks != group:
            return untied
        listable = completions.can_list(group, untied, self.formula_cost_ns(untied))
        return untied if listable and not self.linear else blocks

    def plan(self, group: Group) -> Completions:
        finer, untied = self.refine(group), groups.untied(len(group))
        if completions.can_list(group, finer, self.formula_cost_ns(finer)):
            return super().plan(group)
        if not self._has_recursion(untied):
            raise FitError(
                f"ISR cannot give a reliable likelihood to rows of {len(group)} items with this "
                f"many unknown positions. {EXACT_MODELS}"
            )
        return completions.plan(group, untied, self.formula_cost_ns, self)

    def is_simulated(self, group: Group) -> bool:
        return not self._is_exact(self.refine(group)) or super().is_simulated(group)

    def is_noisy(self, group: Group) -> bool:
        return not self._is_exact(self.refine(group)) and not self.is_tabled(group)

    def _particle_ns(self, k: int) -> float:
        return (4.0 if self.linear else 12.0) * k * k

    def formula_cost_ns(self, group: Group) -> float:
        k = len(group)
        if self._has_top_table(group):
            return 20.0 + k
        if not self._has_recursion(group):
            return self._particle_ns(k) * (self.n_particles or 512)
        return 3.0 * k + self._recursion_ns(group, LANES) / LANES

    def _recursion_ns(self, group: Group, n_jobs: int) -> float:
        k = len(group)
        if n_states(group) == 2**k:  # one row takes as long as a full set of lanes
            return (0.04 if self.linear else 0.4) * k * 2**k * LANES
        if self.direction == "backward":
            group = tuple(groups.mirrored_blocks(groups.as_array(group)[None])[0].tolist())
        return best_layout(group, n_jobs).cost_ns

    def _look_up_lists(self, listed: Array, k: int, ts: Array) -> Array:
        n_listed = listed.shape[1]
        table = _small_top_table if k**n_listed <= 2**16 else _large_top_table
        index = np.ravel_multi_index(tuple(listed.T), (k,) * n_listed)
        chances = [table(self.direction, k, n_listed, t)[index] for t in ts.tolist()]
        return np.log(np.column_stack(chances))

    def log_formula(self, relative: Array, group: Group, ts: Array) -> Array:
        n, k = relative.shape
        if self._has_top_table(group):
            return self._look_up_lists(relative[:, : group[-1]], k, ts)
        right, wrong = right_and_wrong(ts)
        forward, blocks = self._forward_in(relative, group, k)
        if groups.ties(group):
            sums = sum_over_arrivals(forward, blocks, right, wrong)
        else:
            with scratch(LANES * (2 ** (k - 1) + 1)) as memory:
                sums = kernels.complete_sums(
                    forward, right, wrong, comparisons(k, self.linear), self.linear, memory
                )
        return np.log(sums.reshape(-1)[: n * len(ts)].reshape(n, len(ts))) - math.lgamma(k + 1)

    def log_each(self, relative: Array, group: Group, ts: Array, seeds: Array | None) -> Array:
        if self.refine(group) != group or self._is_exact(group):
            return super().log_each(relative, group, ts, seeds)
        return self._simulate(
            relative, np.tile(groups.as_array(group), (len(relative), 1)), ts, seeds
        )

    def pooled_cost_ns(self, rows: Rows) -> Array:
        """Simulated rows are pooled, and so share one budget of particles."""
        costs = np.full(len(rows), np.inf)
        for group, members, _ in rows.patterns:
            if self.is_noisy(group) and self.refine(group) == group:
                costs[members] = self.formula_cost_ns(group)
        return costs

    def pattern_batch(self, pattern: Pattern) -> Batch:
        if self._has_top_table(pattern.group) and np.ptp(pattern.order) < len(pattern.group):
            return self._top_batch(pattern)
        batch, group, n = super().pattern_batch(pattern), pattern.group, len(pattern.members)
        if n >= LANES or len(group) <= limits.TABLE_ITEMS or not self._has_recursion(group):
            return batch
        idle_ns = self._recursion_ns(group, n) - self._recursion_ns(group, LANES) * n / LANES
        return batch._replace(cost_ns=batch.cost_ns + idle_ns)

    def _top_batch(self, pattern: Pattern) -> Batch:
        """Rows of all the items need only the ranks of those that they list."""
        (group, members, order), whole = pattern, super().pattern_batch(pattern)
        listed = np.ascontiguousarray(order[:, : group[-1]], np.intp)

        def log_replicates(ranks: Array, ts: Array) -> Array:
            if ranks.shape[1] > len(group) or ts.max() < 0:
                return whole.log_replicates(ranks, ts)
            relative = ranks.take(listed, axis=1).reshape(-1, group[-1])
            return self._look_up_lists(relative, len(group), ts)[:, :, None]

        cost_ns = 8.0 * listed.size + limits.BATCH_CALL_NS
        return Batch(members, log_replicates, len(group), cost_ns)

    def pooled_batch(self, pool: Pool) -> Batch:
        seeds = row_seeds(pool.order)

        def log_replicates(ranks: Array, ts: Array) -> Array:
            relative, ts = toward_center(relative_orders(pool.order, ranks), ts)
            return self._simulate(relative, pool.patterns, ts, seeds)

        return Batch(pool.members, log_replicates, pool.order.shape[1], pool.cost_ns, is_noisy=True)

    def rough(self, n_particles: int = limits.ROUGH_PARTICLES) -> Insertion:
        return replace(self, max_states=min(self.max_states, 2**12), n_particles=n_particles)

    def _simulate(self, relative: Array, patterns: Array, ts: Array, seeds: Array | None) -> Array:
        n, k = relative.shape
        # Without seeds these are completions of other rows, and their errors average out.
        fewest = max(limits.FEWEST_PARTICLES, k * k / limits.PAIRS_PER_PARTICLE[self.linear])
        affordable = max(limits.PARTICLE_PASS_NS / (n * self._particle_ns(k)), fewest)
        particles = self.n_particles or (
            4 * limits.REPLICATES if seeds is None else int(min(affordable, limits.MOST_PARTICLES))
        )
        seeds = row_seeds(relative) if seeds is None else seeds
        if not self.linear:  # its look-ahead takes a tie's order for the likeliest
            relative = groups.sort_within_blocks(relative, patterns)
        forward, blocks = self._forward(relative, patterns, k)
        # Particles drawn at a nearby round t are reweighted, which makes the estimate smooth in t.
        anchor = np.clip(np.round(ts[0] * 4) / 4, -600 / k, 600 / k)
        per_island = -(-particles // limits.REPLICATES)
        simulate = _small_particles if n * particles <= 8192 else _large_particles
        log_weight, good, bad = simulate(
            forward.tobytes(),
            blocks.tobytes(),
            seeds.tobytes(),
            float(anchor),
            self.linear,
            per_island,
        )
        costs = np.log(right_and_wrong(ts)).T
        sums = [log_mean(log_weight + good * p + bad * q) for p, q in costs]
        return np.stack(sums, axis=1) + math.log(per_island)

    def log_table(self, k: int, ts: Array) -> Array:
        right, wrong = right_and_wrong(ts)
        table = np.ones((1, len(ts)))
        for size in range(2, k + 1):
            met = (comparisons(size, self.linear)[size] >= 0).sum(axis=1)[:, None, None]
            bad = np.minimum(np.arange(size)[:, None], met)
            steps = (right ** (met - bad) * wrong**bad / size).reshape(-1, len(ts))
            table = insertion_laws.grow_table(table, *_last_arrivals(size, self.linear), steps)
        if self.direction == "backward":
            table = table[lex_index(self._forward_in(all_orders(k), groups.untied(k), k)[0])]
        return np.log(table)

    def table_cost_ns(self, k: int) -> float:
        return 5.0

    def draw_exactly(self, k: int, t: float, n: int, rng: np.random.Generator) -> Array:
        p, cost_ns = 1 / (1 + np.exp(-t)), 4 * k + 0.3 * k * k
        drawn = draw_with(insertion_laws.sample_insertion, n, rng, cost_ns, k, p, self.linear)
        return self._forward_in(drawn, groups.untied(k), k)[0]

    def surveys(self, rows: Rows) -> bool:
        return not rows.tie_sizes.any() and self._has_recursion(groups.untied(int(rows.size.max())))

    def _comparison_chances(self, relative: Array, ts: Array) -> list[Array]:
        """For untied rows in forward form, what `kernels.comparison_chances` gives."""
        k, untied = relative.shape[1], groups.untied(relative.shape[1])
        settings = *right_and_wrong(ts), comparisons(k, self.linear)

        def work(part: slice) -> tuple[Array, Array]:
            with scratch(LANES * (2**k + 1)) as memory:
                return kernels.comparison_chances(relative[part], *settings, self.linear, memory)

        parts = map_slices(work, len(relative), 3 * self.formula_cost_ns(untied), LANES)
        return [np.concatenate(each) for each in zip(*parts, strict=True)]

    def survey(self, rows: Rows, center: Array, t: float) -> Survey:
        m, ranks, ts = len(center), invert(center), np.array([t])
        p, q = np.concatenate(right_and_wrong(ts))
        expansion, surveyed = np.empty((3, len(rows))), []
        for group, members, order in rows.patterns:
            k = len(group)
            relative = self._forward_in(relative_orders(order, ranks[None]), group, k)[0]
            sums, chances = self._comparison_chances(relative, ts)
            expansion[0, members] = np.log(sums) - math.lgamma(k + 1)
            expansion[1:, members] = moves.accuracy_derivatives(relative, chances, p, q)
            in_center = relative if k == m else self._forward_in(ranks[order], group, m)[0]
            surveyed.append((members, in_center, chances))

        def reversal_gains(weights: Array, shares: Array) -> Array:
            gains = np.zeros((m, m))
            for members, in_center, chances in surveyed:
                own = weights[members], shares[members]
                moves.add_reversal_gains(in_center, chances, *own, p / q, gains)
            return gains[::-1, ::-1].T if self.direction == "backward" else gains

        expansion[2] *= self._curvature_factor(rows, ranks, t, expansion)
        return Survey(
            expansion, reversal_gains, limits.ISR_INTERACTION * min(t * t, 5) * self.linear
        )

    def _curvature_factor(self, rows: Rows, ranks: Array, t: float, expansion: Array) -> float:
        """What makes the guessed second derivatives right in total, on a part of the rows."""
        group, members, order = max(rows.patterns, key=lambda each: len(each.members))
        some, step = slice(None, None, 1 + min(len(members) // 32, 9)), 0.01
        relative = relative_orders(np.ascontiguousarray(order[some]), ranks[None])
        value, slope, guess = expansion[:, members[some]].sum(axis=1)
        later = self.log_each(relative, group, np.array([t + step]), None).sum()
        curvature = 2 * (later - value - step * slope) / step**2
        return min(max(curvature / guess, 0.2), 1.5) if guess < 0 else 1.0

    def can_estimate_gains(self, rows: Rows) -> bool:
        """Looking up every move is quicker than that."""
        are_tabled = all(self._has_top_table(pattern.group) for pattern in rows.patterns)
        return not are_tabled and super().can_estimate_gains(rows)

    def can_sample_comparisons(self, group: Group) -> bool:
        return self.refine(group) == group

    def sampled_gains(
        self, ranks: Array, group: Group, weights: Array, m: int, p: float, n: int, seeds: Array
    ) -> Array:
        forward, blocks = self._forward_in(ranks, group, m)
        compared = comparisons(len(group), self.linear)
        gains = insertion_smc.insertion_move_gains(
            forward, blocks, weights, m, p, compared, self.linear, n, seeds
        )
        return gains[::-1, ::-1] if self.direction == "backward" else gains

    def _laws(self, k: int, t: float) -> tuple[Array | None, Array | None]:
        if not self.linear or k > limits.SORT_MARGINAL_ITEMS:
            return None, None
        by_rank, by_pair = insertion_laws.position_laws(k, 1 / (1 + np.exp(-t)))
        if self.direction == "backward":
            return by_rank[::-1, ::-1], by_pair[::-1, ::-1].T
        return by_rank, by_pair

    def rank_marginals(self, k: int, t: float) -> Array | None:
        return self._laws(k, t)[0]

    def pair_marginals(self, k: int, t: float) -> Array | None:
        return self._laws(k, t)[1]
