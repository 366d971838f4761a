"""Where a Plackett-Luce fit starts, and how it leaves a peak, when there can be several."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from rankmodels import limits
from rankmodels._types import Array
from rankmodels.core.parameters import Values
from rankmodels.core.plain import PlainLikelihood

type Change = Callable[[Array, np.random.Generator], Array]


@dataclass(frozen=True, eq=False)
class LuceRestarts(PlainLikelihood):
    """The restarts that Plackett-Luce shares with the rank-ordered logit."""

    ignores_others = True

    @abstractmethod
    def changed(self, values: Values, change: Change, rng: np.random.Generator) -> Values:
        """The values after this change to the log-worths."""

    @property
    def concave(self) -> bool:
        """Whether the objective is proved concave.

        A row of ordered blocks, tied or not, confines the items' Gumbel utilities to a convex set.
        Their density is log-concave, so that set's probability is too (Prékopa 1973). An unknown
        position gives a union of such sets, for which this fails.
        """
        return not self.parameters.free or not self.rows.scattered.any()

    @cached_property
    def n_starts(self) -> int:
        return 1 if self.concave else _n_ends(len(self.items)) + limits.LUCE_NOISY_STARTS

    def restart(self, weights: Array, number: int, rng: np.random.Generator) -> Values:
        if self.concave:
            return super().restart(weights, number, rng)
        return self.changed(self.start(weights), partial(_shaken, number), rng)

    def perturb(self, values: Values, weights: Array, rng: np.random.Generator) -> Values | None:
        return None if self.concave else self.changed(values, _reseated, rng)


def _n_ends(n_items: int) -> int:
    return min(2 * n_items, limits.LUCE_END_STARTS)


def _shaken(number: int, log_worths: Array, rng: np.random.Generator) -> Array:
    """One item sent to the top or the bottom, as seldom second may mean always first; or noise.

    Going by the start's number tries every item at each end, where drawing at random would leave some out.
    """
    m = len(log_worths)
    turn = number % (_n_ends(m) + limits.LUCE_NOISY_STARTS)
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
    seats = np.cumsum(
        np.minimum(np.diff(log_worths[order], prepend=log_worths.min()), limits.RESEATED_GAP)
    )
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
