"""Where a Plackett-Luce fit starts, and how it leaves a peak, when there can be several."""

from collections.abc import Callable
from typing import Self, TypeAlias

import numpy as np

from rankmodels._types import Array
from rankmodels.data.rows import Rows
from rankmodels.distribution.base import RankDistribution

Change: TypeAlias = Callable[[Array, np.random.Generator], Array]

_NOISY_STARTS, _MOST_ENDS = 12, 100
_WIDEST_GAP = 3.0


class LuceSearch(RankDistribution):
    """The restarts that Plackett-Luce shares with the rank-ordered logit."""

    def changed(self, change: Change, rows: Rows, rng: np.random.Generator) -> Self:
        """The model after this change to its log-worths."""
        raise NotImplementedError

    def has_one_maximum(self, rows: Rows) -> bool:
        """Whether the objective is proved concave.

        A row of ordered blocks, tied or not, confines the items' Gumbel utilities to a convex set.
        Their density is log-concave, so that set's probability is too (Prékopa 1973). An unknown
        position gives a union of such sets, for which this fails.
        """
        return not self.free or not rows.scattered.any()

    def n_starts(self, rows: Rows) -> int:
        return 1 if self.has_one_maximum(rows) else _n_ends(rows.n_items) + _NOISY_STARTS

    def random_start(self, rows: Rows, weights: Array, rng: np.random.Generator) -> Self:
        if self.has_one_maximum(rows):
            return super().random_start(rows, weights, rng)
        return self.start(rows, weights).changed(_shaken, rows, rng)

    def escape(self, rows: Rows, weights: Array, rng: np.random.Generator) -> Self | None:
        return None if self.has_one_maximum(rows) else self.changed(_reseated, rows, rng)


def _n_ends(n_items: int) -> int:
    return min(2 * n_items, _MOST_ENDS)


def _shaken(log_worths: Array, rng: np.random.Generator) -> Array:
    """One item sent to the top or the bottom, as seldom second may mean always first; or noise.

    The starts' generators are spawned in sequence. Going by that number tries every item at each
    end, where drawing at random would leave some out.
    """
    m = len(log_worths)
    key = getattr(rng.bit_generator.seed_seq, "spawn_key", ()) or (rng.integers(2**31),)
    turn = int(key[-1]) % (_n_ends(m) + _NOISY_STARTS)
    if turn >= _n_ends(m):
        return log_worths + rng.normal(size=m) * np.exp(rng.uniform(-0.5, 1.2))
    return _sent_to_end(log_worths, np.argsort(log_worths)[turn % m], to_top=turn < m)


def _sent_to_end(log_worths: Array, item: int, to_top: bool) -> Array:
    moved, gap = log_worths.copy(), 1 + np.log(len(log_worths))
    moved[item] = log_worths.max() + gap if to_top else log_worths.min() - gap
    return moved


def _reseated(log_worths: Array, rng: np.random.Generator) -> Array:
    """Two items exchanged, one moved, or a run reversed: peaks differ in who is on which side."""
    order = np.argsort(log_worths)
    # EM would take too long to close a gap that has run off towards infinity.
    seats = np.cumsum(np.minimum(np.diff(log_worths[order], prepend=log_worths.min()), _WIDEST_GAP))
    first, last = np.sort(rng.choice(len(order), 2, replace=False))
    kind = rng.integers(4)
    if kind == 0:
        order[[first, last]] = order[[last, first]]
    elif kind == 1:
        order[first : last + 1] = np.flip(order[first : last + 1])
    elif kind == 2:
        seats = _sent_to_end(seats, rng.choice([first, last]), to_top=rng.random() < 0.5)
    else:
        seats[rng.choice([first, last])] = rng.uniform(-2, seats[-1] + 2)
    return seats[np.argsort(order)]
