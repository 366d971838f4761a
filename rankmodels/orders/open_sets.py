"""Partial orders laid out for the recursion over their open sets."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array

from rankmodels import limits
from rankmodels._kernels import open_sets
from rankmodels._kernels.preferences import stated_masks
from rankmodels._kernels.streams import row_seeds
from rankmodels._threads import map_slices
from rankmodels._types import Array
from rankmodels.data.preferences import PartialRows
from rankmodels.errors import FitError


class Steps(NamedTuple):
    """A model that places the items one at a time, best first, each step having a weight.

    Attributes
    ----------
    log_weights
        ``[row, item, column]``, or one table for all rows. With a centre, an item is its place in it.
    kind
        `INVERSIONS`: the column counts the centre's later items that are already placed. `PLACES`: it
        is the position. `CHOICES`: the same, and the weight is divided by that of all items left.
        `LUCE`: such a choice, with one column.
    kendall_theta
        If the model is Kendall's, which has a shorter recursion.
    """

    log_weights: Array
    kind: int
    log_normalizer: float = 0.0
    kendall_theta: float | None = None


def too_open(detail: str) -> FitError:
    return FitError(
        f"These partial orders leave too much open for this model: {detail}. PlackettLuce() needs "
        "only the items that a judge mentions. If the judges never ranked the others, read the data "
        "with missing='absent'"
    )


@dataclass(frozen=True)
class OpenSets:
    """The arguments of `_kernels.open_sets`. Rows of one shape share their sets."""

    lattice: tuple[Array, ...]
    shapes: Array
    items: Array
    against: Array
    n_pairs: Array
    seeds: Array

    @classmethod
    def of(cls, rows: PartialRows, of_all_items: bool, is_noisy: bool) -> OpenSets:
        """Over all items or the mentioned ones. If pairs may be wrong, every set is open."""
        (items, ahead, sizes, _), m = rows.closure, rows.n_items
        if of_all_items:
            if m > limits.MENTIONED_ITEMS:
                raise too_open(f"they have over {limits.MENTIONED_ITEMS} items")
            places = np.tile(np.arange(m, 2 * m + 1), (len(rows), 1))
            np.put_along_axis(places, items, np.arange(items.shape[1]), axis=1)
            ahead = np.pad(ahead, ((0, 0), (0, m - items.shape[1])))
            items, sizes = np.argsort(places[:, :m], axis=1).astype(np.int16), np.full(len(rows), m)
        keys, shapes = np.unique(
            np.column_stack([ahead * (not is_noisy), sizes]), axis=0, return_inverse=True
        )
        ahead, sets = (
            np.ascontiguousarray(keys[:, :-1]),
            np.empty(limits.STORED_OPEN_SETS, np.int64),
        )
        starts, n_edges = open_sets.list_open_sets(
            ahead, keys[:, -1].copy(), limits.MAX_STATES, sets
        )
        if not 0 <= n_edges <= 10 * limits.STORED_OPEN_SETS:
            raise too_open("there are millions of sets of items that a ranking may begin with")
        sets = sets[: starts[-1]].copy()
        lattice = starts, sets, *open_sets.list_edges(ahead, starts, sets, n_edges)
        against = stated_masks(rows.pairs, items, m, _most_repeats(rows)) if is_noisy else None
        against = np.zeros((len(rows), 0, items.shape[1]), np.int64) if against is None else against
        return cls(
            lattice, shapes, items, against, (rows.pairs >= 0).sum(axis=1), row_seeds(rows.pairs)
        )

    def take(self, index: Array) -> OpenSets:
        names = ("shapes", "items", "against", "n_pairs", "seeds")
        return replace(self, **{name: getattr(self, name)[index] for name in names})

    @cached_property
    def n_steps(self) -> Array:
        """For each row."""
        starts, _, first = self.lattice[:3]
        return np.diff(first[starts])[self.shapes] + self.items.shape[1] ** 2.0

    def kendall_work(self, m: int) -> tuple[int, Array]:
        """The most states that a row has about any centre, and each row's usual number of steps."""
        starts, sets = self.lattice[:2]
        k = np.bitwise_count(sets[starts[1:] - 1])[self.shapes].astype(float)
        n_gaps, n_sets = np.maximum(np.minimum(k - 1, m - k), 0), np.diff(starts)[self.shapes]
        ways = ((m - k) / np.maximum(n_gaps, 1) + 1) ** n_gaps
        if (most := (ways * n_sets).max()) > limits.STORED_OPEN_SETS:
            raise too_open("there are millions of ways to place the items that a judge leaves out")
        usual = np.maximum(ways / 4, 1) * (
            self.n_steps - self.items.shape[1] ** 2 + n_sets * n_gaps
        )
        is_lone = (k == 2) & (self.against.shape[1] == 0)
        return int(most) + 1, np.where(is_lone, 4, 2 * usual + 300)

    def _by_slices(self, work: Callable[[Any, slice], Any], error: float, unit_ns: float) -> Any:
        odds = (error / (1 - error)) ** np.arange(self.n_pairs.max(initial=0) + 1)

        def run(part: slice) -> Any:
            return work((self.shapes[part], self.items[part], self.against[part], odds), part)

        parts = map_slices(run, len(self.shapes), unit_ns)
        if isinstance(parts[0], tuple):
            return tuple(map(np.concatenate, zip(*parts, strict=True)))
        return np.concatenate(parts)

    def _sum_with(self, kernel: Any, steps: Steps, ranks: Array, error: float) -> Any:
        tables = np.ascontiguousarray(np.exp(steps.log_weights))

        def work(judges: Any, part: slice) -> Any:
            own = tables if len(tables) == 1 else tables[part]
            return kernel(self.lattice, judges, own, steps.kind, ranks)

        n_centers = len(ranks) if ranks.ndim == 2 else 3
        return self._by_slices(work, error, limits.OPEN_STEP_NS * n_centers * self.n_steps.mean())

    def log_constant(self, steps: Steps, error: float) -> Array:
        return self.n_pairs * np.log1p(-error) - steps.log_normalizer

    def log_probs(self, steps: Steps, ranks: Array, error: float = 0.0) -> Array:
        """``[row, centre]``, given each centre's ranks."""
        if (theta := steps.kendall_theta) is None:
            log_sums = self._sum_with(open_sets.log_sums, steps, ranks, error)
        else:
            most, n_steps = self.kendall_work(ranks.shape[1])
            log_sums = self._by_slices(
                lambda judges, _: open_sets.kendall_log_sums(
                    self.lattice, judges, theta, ranks, most
                ),
                error,
                limits.OPEN_STEP_NS * len(ranks) * n_steps.mean(),
            )
        return log_sums + self.log_constant(steps, error)[:, None]

    def scores(self, steps: Steps, ranks: Array, error: float) -> tuple[Array, Any, Array]:
        """The log-probabilities; their sparse derivatives in the flat table; the mean errors."""
        log_sums, by_cell, errors = self._sum_with(
            open_sets.log_sums_and_scores, steps, ranks, error
        )
        (n_tables, m, width), n = steps.log_weights.shape, len(log_sums)
        lines = ranks[self.items] + m * (np.arange(n) % n_tables)[:, None]
        cells = (lines[..., None] * width + np.arange(width)).ravel()
        starts = np.arange(n + 1) * by_cell[0].size
        matrix = csr_array((by_cell.ravel(), cells, starts), (n, steps.log_weights.size))
        return log_sums + self.log_constant(steps, error), matrix, errors

    def extensions(
        self, steps: Steps, ranks: Array, error: float, counts: Array, quantiles: Array, seed: int
    ) -> tuple[Array, Array, Array]:
        """See `_kernels.open_sets.draw_extensions`."""
        tables = np.ascontiguousarray(np.exp(steps.log_weights))
        stops = np.append(0, np.cumsum(counts))

        def work(judges: Any, part: slice) -> Any:
            own = counts[part], quantiles[stops[part.start] : stops[part.stop]]
            table = tables if len(tables) == 1 else tables[part]
            return open_sets.draw_extensions(
                self.lattice, judges, table, steps.kind, ranks, *own, self.seeds[part] ^ seed
            )

        each_ns = limits.OPEN_STEP_NS * self.n_steps.mean() + 30 * counts.mean() * len(ranks)
        return self._by_slices(work, error, each_ns)


def _most_repeats(rows: PartialRows) -> int:
    row, better, worse = rows.stated()
    keys = (row * rows.n_items + better) * rows.n_items + worse
    return int(np.unique(keys, return_counts=True)[1].max(initial=1))
