"""Where a Plackett-Luce fit starts, and how it leaves a peak, when there can be several."""

import numpy as np

from rankmodels._types import Array
from rankmodels.data.rows import Rows

_NOISY_STARTS, _MOST_ENDS = 12, 100
_WIDEST_GAP = 3.0


def is_concave(rows: Rows) -> bool:
    """Whether the log-likelihood is proved concave in the log-worths.

    A row of ordered blocks, tied or not, confines the items' Gumbel utilities to a convex set.
    Their density is log-concave, so that set's probability is too (Prékopa 1973). An unknown
    position gives a union of such sets, for which this fails.
    """
    return not rows.scattered.any()


def n_starts(rows: Rows) -> int:
    return 1 if is_concave(rows) else _n_ends(rows.n_items) + _NOISY_STARTS


def _n_ends(n_items: int) -> int:
    return min(2 * n_items, _MOST_ENDS)


def shaken(log_worths: Array, rng: np.random.Generator) -> Array:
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


def reseated(log_worths: Array, rng: np.random.Generator) -> Array:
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
