"""Noisy quicksort's chance of a row of ordered ties.

Whatever is still to be sorted is a part of one tie, the whole of the next few, and a part of the last.
``chances[first, last]`` is a table over those two parts: that sorting them keeps the ties in order.
"""

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._kernels.lanes import count_bits, lowest_bit
from rankmodels._types import Array

_AHEAD, _BEHIND = 0, 1


@kernel
def _tabulate_sides(
    ranks: Array, starts: Array, offsets: Array, p: float, q: float, sides: Array
) -> None:
    """``[side, pivot, offset of a tie + part]``: the chance that all of that part go to that side."""
    for pivot in range(len(ranks)):
        ahead, behind = sides[_AHEAD, pivot], sides[_BEHIND, pivot]
        for tie in range(len(starts) - 1):
            at = offsets[tie]
            ahead[at], behind[at] = 1.0, 1.0
            for part in range(1, offsets[tie + 1] - at):
                is_better = ranks[starts[tie] + lowest_bit(part)] < ranks[pivot]
                ahead[at + part] = ahead[at + (part & (part - 1))] * (p if is_better else q)
                behind[at + part] = behind[at + (part & (part - 1))] * (q if is_better else p)


@kernel
def _across(sides: Array, offsets: Array, pivot: int, first: int, own: int, last: int) -> float:
    """That the whole ties between the first and the last go to their sides of a pivot in ``own``."""
    chance = 1.0
    for tie in range(first + 1, last):
        if tie != own:
            chance *= sides[_AHEAD if tie < own else _BEHIND, pivot, offsets[tie + 1] - 1]
    return chance


@kernel
def _add_inner_pivots(
    starts: Array, offsets: Array, sides: Array, first: int, last: int, chances: Array
) -> None:
    """A pivot in a whole tie splits it in any way, and each side is then sorted alone."""
    low, high = offsets[last], offsets[last + 1]
    for own in range(first + 1, last):
        at, whole = offsets[own], offsets[own + 1] - offsets[own] - 1
        for pivot in range(starts[own], starts[own + 1]):
            ahead, behind, bit = (
                sides[_AHEAD, pivot],
                sides[_BEHIND, pivot],
                1 << pivot - starts[own],
            )
            across, beyond = _across(sides, offsets, pivot, first, own, last), behind[low:high]
            for before in range(whole + 1):
                if before & bit:
                    continue
                after = whole ^ bit ^ before
                split, later = across * ahead[at + before] * behind[at + after], chances[at + after]
                for row in range(offsets[first], offsets[first + 1]):
                    earlier = split * ahead[row] * chances[row, at + before]
                    for part in range(high - low):
                        column = np.uint64(low + part)
                        chances[row, column] += earlier * beyond[part] * later[column]


@kernel
def _add_end_pivots(
    starts: Array, offsets: Array, sides: Array, first: int, last: int, chances: Array
) -> None:
    """A pivot in a part sends some of it outward, where any order will do. Then divide by the number
    of pivots, smaller parts first.
    """
    top, left = offsets[first], offsets[last]
    n_between, across = starts[last] - starts[first + 1], np.empty(starts[-1])
    for own in (first, last):
        for pivot in range(starts[own], starts[own + 1]):
            across[pivot] = _across(sides, offsets, pivot, first, own, last)
    for head in range(1, offsets[first + 1] - top):
        for tail in range(1, offsets[last + 1] - left):
            total = chances[top + head, left + tail]
            for is_first in (True, False):
                part, at, start = (
                    (head, top, starts[first]) if is_first else (tail, left, starts[last])
                )
                outward, inward = (_AHEAD, _BEHIND) if is_first else (_BEHIND, _AHEAD)
                pivots = part
                while pivots:
                    pivot, others = start + lowest_bit(pivots), part ^ (pivots & -pivots)
                    pivots, kept, over_splits = pivots & (pivots - 1), others, 0.0
                    for _ in range(1 << count_bits(others)):
                        row, column = (
                            (top + kept, left + tail) if is_first else (top + head, left + kept)
                        )
                        split = (
                            sides[outward, pivot, at + (others ^ kept)]
                            * sides[inward, pivot, at + kept]
                        )
                        over_splits += split * chances[row, column]
                        kept = (kept - 1) & others
                    far_end = sides[inward, pivot, left + tail if is_first else top + head]
                    total += over_splits * far_end * across[pivot]
            chances[top + head, left + tail] = total / (
                n_between + count_bits(head) + count_bits(tail)
            )


@kernel
def tied_chances(relative: Array, starts: Array, right: Array, wrong: Array) -> Array:
    """``[row, p]``. ``starts`` are the ties', and then the row's length; there are at least two."""
    n_ties, offsets = len(starts) - 1, np.zeros(len(starts), np.int64)
    for tie in range(n_ties):
        offsets[tie + 1] = offsets[tie] + (1 << starts[tie + 1] - starts[tie])
    sides, chances = np.empty((2, starts[-1], offsets[-1])), np.empty((offsets[-1], offsets[-1]))
    out = np.empty((len(relative), len(right)))
    for job in range(out.size):
        row, level = job // len(right), job % len(right)
        _tabulate_sides(relative[row], starts, offsets, right[level], wrong[level], sides)
        for last in range(1, n_ties):
            for first in range(last - 1, -1, -1):
                top, left = offsets[first], offsets[last]
                own = chances[top : offsets[first + 1], left : offsets[last + 1]]
                own[:] = 0.0
                _add_inner_pivots(starts, offsets, sides, first, last, chances)
                # With an empty part, the next tie is the end.
                for head in range(own.shape[0]):
                    own[head, 0] = chances[top + head, left - 1] if first + 1 < last else 1.0
                for tail in range(own.shape[1]):
                    inner = offsets[first + 2] - 1
                    own[0, tail] = chances[inner, left + tail] if first + 1 < last else 1.0
                _add_end_pivots(starts, offsets, sides, first, last, chances)
        out[row, level] = chances[offsets[1] - 1, offsets[-1] - 1]
    return out
