"""What the models of a judge who sorts with unreliable comparisons share."""

from abc import abstractmethod

import numpy as np

from rankmodels import limits
from rankmodels._kernels.lanes import LANES
from rankmodels._kernels.permutations import invert
from rankmodels._kernels.streams import row_seeds
from rankmodels._threads import map_each, map_slices
from rankmodels._types import Array
from rankmodels.data.groups import Group
from rankmodels.data.rows import Pattern, Rows
from rankmodels.limits import LARGE
from rankmodels.orders.family import Family


def right_and_wrong(ts: Array) -> tuple[Array, Array]:
    """p and 1 - p from the logit, each to full precision."""
    odds = np.exp(-ts)
    return 1 / (1 + odds), odds / (1 + odds)


def toward_center(relative: Array, ts: Array) -> tuple[Array, Array]:
    """For negative t, the same law about the reversed centre, near which draws must stay."""
    return (relative.shape[1] - 1 - relative, -ts) if ts.max() < 0 else (relative, ts)


class SortFamily(Family):
    def log_normalizer(self, k: int, ts: Array) -> Array:
        return k * (k - 1) / 2 * np.logaddexp(0, -ts)

    def em_update(self, sizes: list[tuple[int, float]], m: int, t: float, slope: float) -> float:
        """1 - p becomes the expected share of all pairs on which the judges are wrong."""
        pairs = sum(weight * k * (k - 1) / 2 for k, weight in sizes)
        wrong = 1 / (1 + np.exp(t)) - slope / pairs
        return float(np.log(1 / min(wrong, 0.5) - 1)) if wrong > 1e-300 else LARGE

    def log_replicates(
        self, relative: Array, group: Group, ts: Array, seeds: Array | None = None
    ) -> Array:
        relative, ts = toward_center(relative, ts)
        return super().log_replicates(relative, group, ts, seeds)

    def least_center_chance(self, frequency: float, k: int) -> float:
        """No ordering is likelier than p^(k-1), which bounds p from below."""
        p = np.clip(frequency ** (1 / max(k - 1, 1)), 0.5, 1 - 1e-12)
        center = np.arange(k, dtype=np.int16)[None]
        logs = self.log_replicates(
            center, tuple(range(k)), np.log([p / (1 - p)]), row_seeds(center)
        )
        return float(np.exp(logs).mean())

    @abstractmethod
    def sampled_gains(
        self, ranks: Array, group: Group, weights: Array, m: int, p: float, n: int, seeds: Array
    ) -> Array:
        """`move_gains` for some rows, from n posterior draws of each row's comparisons."""

    def can_sample_comparisons(self, group: Group) -> bool:
        return len(set(group)) == len(group)

    def can_estimate_gains(self, rows: Rows) -> bool:
        """A draw costs m² whatever the row's length, which short rows do not repay."""
        long_rows = bool(rows.size.mean() >= rows.n_items / 3)
        return long_rows and all(self.can_sample_comparisons(p.group) for p in rows.patterns)

    def move_gains(self, rows: Rows, weights: Array, center: Array, t: float) -> Array:
        m = rows.n_items
        p, ranks = float(1 / (1 + np.exp(-np.clip(t, -600 / m, 600 / m)))), invert(center)
        draw_ns = 8.0 * m * m
        pass_ns = sum(len(each.members) * self.cost_ns(each.group) for each in rows.patterns)
        budget = min(limits.GAINS_NS, m / 2 * pass_ns)
        n = int(np.clip(min(budget / draw_ns, limits.GAINS_DRAWS) / len(rows), 8, 2048))

        def of_pattern(pattern: Pattern) -> Array:
            group, index, order = pattern

            def work(part: slice) -> Array:
                seeds = ~row_seeds(order[part])  # not the draws that estimate the likelihood
                own = weights[index[part]]
                return self.sampled_gains(ranks[order[part]], group, own, m, p, n, seeds)

            return np.sum(map_slices(work, len(index), n * draw_ns, LANES), axis=0)

        total = np.sum(map_each(of_pattern, rows.patterns, lambda: len(rows) * n * draw_ns), axis=0)
        np.fill_diagonal(total, 0.0)
        return total
