"""Local search over orderings: move one item any distance, or swap two."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import count

import numpy as np

from rankmodels import limits
from rankmodels._kernels.ordering import improve_linear_order, move_each
from rankmodels._tasks import progress
from rankmodels._types import Array
from rankmodels.limits import MAX_TIES, tolerance
from rankmodels.search.optimum import Optimum, highest

_SWAP = 1


def insertion_gains(wins: Array, center: Array) -> Array:
    """``[a, b]``: the pairwise agreements gained by moving the centre's rank a to rank b."""
    margin = (wins - wins.T)[np.ix_(center, center)]
    earlier = np.cumsum(np.tril(margin)[:, ::-1], axis=1)[:, ::-1]
    return earlier - np.cumsum(np.triu(margin), axis=1)


def swap_gains(counts: Array, center: Array) -> Array:
    """``[a, b]``: the matches of item and position gained by swapping ranks a and b."""
    change = counts[center] - counts[center, np.arange(len(center))][:, None]
    return change + change.T


def apply_moves(center: Array, kind: Array, source: Array, target: Array) -> Array:
    """One new ordering per move."""
    return move_each(np.tile(center, (len(kind), 1)), kind == _SWAP, source, target)


@lru_cache(4)
def _all_moves(m: int, by_swaps: bool, beside_inserts: bool = False) -> tuple[Array, ...]:
    """The sources and targets of one kind of move. Neighbours trade places in one way only."""
    gap = np.arange(m) - np.arange(m)[:, None]
    return np.nonzero(gap > beside_inserts if by_swaps else (gap != 0) & (gap != -1))


@lru_cache(16)
def adjacent_swaps(m: int) -> Array:
    """The places from which each ordering one swap of neighbours away takes its items."""
    first = np.arange(m - 1)
    return apply_moves(np.arange(m, dtype=np.int16), 0 * first, first, first + 1)


@lru_cache(16)
def neighbours(m: int, by_swaps: bool) -> Array:
    """The same for all orderings that are one swap away, or else one move."""
    source, target = _all_moves(m, by_swaps)
    return apply_moves(np.arange(m, dtype=np.int16), np.full(len(source), by_swaps), source, target)


def ranked_moves(inserts: Array | None, swaps: Array | None, width: int) -> Array:
    """The likeliest moves as (kind, source, target), with the two kinds in turn."""
    lists = []
    for kind, gains in enumerate((inserts, swaps)):
        if gains is None:
            continue
        source, target = _all_moves(len(gains), kind == _SWAP, inserts is not None)
        best = np.argsort(-gains[source, target], kind="stable")[:width]
        lists.append([np.arange(len(best)), np.full(len(best), kind), source[best], target[best]])
    moves = np.hstack(lists)
    return moves[1:, np.argsort(moves[0], kind="stable")[:width]]


def combined(center: Array, changed: Array, gains: Array) -> Array:
    """The centre with the changes that gain, best first, as far as they touch different places."""
    joint, is_touched = center.copy(), np.zeros(len(center), bool)
    for each in changed[np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]]:
        differs = each != center
        if not is_touched[differs].any():
            joint[differs], is_touched[differs] = each[differs], True
    return joint


def apply_disjoint_gains(center: Array, gains: Array, least: float) -> Array:
    """Make the best insertions whose spans do not overlap, and whose gains therefore add."""
    center, touched = center.copy(), np.zeros(len(center), bool)
    targets = gains.argmax(axis=1)
    for source in np.argsort(-gains.max(axis=1), kind="stable"):
        target = targets[source]
        span = slice(min(source, target), max(source, target) + 1)
        if gains[source, target] > least and not touched[span].any():
            center[span], touched[span] = np.roll(center[span], np.sign(source - target)), True
    return center


@dataclass
class Landscape:
    """A score to maximise over orderings.

    ``score`` takes an array of orderings. ``hints`` guesses the gain of each insertion and of
    each swap (or None to leave those out), so that likely moves are tried first.
    """

    score: Callable[[Array], Array]
    hints: Callable[[Array], tuple[Array, Array | None]]
    cost_ns: float
    overhead_ns: float = 1e5
    spent_ns: float = 0.0
    sweep_ns: float = limits.SWEEP_NS
    restart_ns: float = limits.RESTART_NS

    def evaluate(self, centers: Array) -> Array:
        self.spent_ns += self.overhead_ns + len(centers) * self.cost_ns
        return self.score(centers)

    def ranked_moves(self, center: Array, width: int) -> tuple[Array, Array]:
        """The ``width`` likeliest moves as (kind, source, target), and the insertion hints."""
        inserts, swaps = self.hints(center)
        self.spent_ns += 1e5 + 50 * len(center) ** 2
        return ranked_moves(inserts, swaps, width), inserts

    def climb(
        self,
        center: Array,
        value: float,
        width: int,
        steps: Iterable[int],
        known: Array | None = None,
    ) -> tuple[Array, float]:
        """Take improving moves until none of the ``width`` likeliest is one, or ``known`` is met.

        Returns the ordering with any tied neighbours after it, and the score.
        """
        ties = [center[None]]
        for _ in steps:
            if known is not None and (center == known).all():
                break
            moves, inserts = self.ranked_moves(center, width)
            start, size = 0, max(2, int(limits.BATCH_NS / self.cost_ns / 4))
            while start < moves.shape[1]:
                batch = apply_moves(center, *moves[:, start : start + size])
                if start == 0:
                    joint = apply_disjoint_gains(center, inserts, 0.0)
                    if not (joint == center).all() and not (joint == batch).all(axis=1).any():
                        batch = np.vstack([batch, joint])
                scores = self.evaluate(batch)
                if scores.max() > value + tolerance(value):
                    center, value = batch[highest(scores)[0]], float(scores.max())
                    ties = [center[None]]
                    break
                ties.append(batch[scores >= value - tolerance(value)])
                start, size = start + size, min(2 * size, 1024)
            else:
                break
            if self.spent_ns > limits.SEARCH_NS:
                break
        return np.vstack(ties)[:MAX_TIES], value


def nudge(center: Array, rng: np.random.Generator) -> Array:
    """The centre with one item moved, most often not far."""
    source = rng.integers(len(center))
    gaps = np.abs(np.arange(len(center)) - source)
    odds = (gaps > 0) / np.maximum(gaps, 1) ** 2 + 1e-12
    target = rng.choice(len(center), p=odds / odds.sum())
    return np.insert(np.delete(center, source), target, center[source])


def local_search(landscape: Landscape, starts: Array) -> Optimum:
    """Climb from the best start, and then from the others and from ever more shaken optima while cheap."""
    m = starts.shape[1]
    starts = starts[np.sort(np.unique(starts, axis=0, return_index=True)[1])]
    values = landscape.evaluate(starts)
    waiting = list(starts[np.argsort(-values, kind="stable")])
    full_width = max(16, int(landscape.sweep_ns / landscape.cost_ns))
    best, top = landscape.climb(
        waiting.pop(0), values.max(), full_width, progress(count(), "Centre")
    )
    rng, limit, failures = np.random.default_rng(0), landscape.spent_ns + landscape.restart_ns, 0
    returns = 0  # while every climb has ended at the same optimum
    while (
        failures < limits.PATIENCE
        and returns < limits.RETURNS
        and landscape.spent_ns + 2 * m * landscape.cost_ns < limit
    ):
        center = waiting.pop(0) if waiting else _shake(best[0], 5 + failures, rng)
        found, value = landscape.climb(
            center, landscape.evaluate(center[None])[0], 4 * m, count(), best[0]
        )
        failures += 1
        returns += 1 if (found[0] == best[0]).all() else -limits.PATIENCE
        if value > top + tolerance(top):
            best, top = landscape.climb(found[0], value, full_width, count())
            failures, limit = 0, min(landscape.spent_ns + landscape.restart_ns, limits.SEARCH_NS)
    return Optimum(best, False)


def _shake(center: Array, most_moves: int, rng: np.random.Generator) -> Array:
    for _ in range(rng.integers(2, most_moves + 1)):
        ends = rng.integers(len(center), size=(2, 1))
        center = apply_moves(center, rng.integers(2, size=1), *ends)[0]
    return center


def passing_gains(gains: Array) -> Array:
    """``[a, b]`` for a > b: what moving rank a up to b gains in passing b itself."""
    upward = np.tril(gains, -1)
    return np.tril(upward - np.roll(upward, -1, axis=1), -1)


def best_by_reversals(center: Array, reversals: Array, least: float) -> Array:
    """A local optimum, if reversing the centre's ranks a > b gains ``reversals[a, b]``."""
    in_turn = np.arange(len(center), dtype=np.int16)
    return center[improve_linear_order(reversals - reversals.T, in_turn, 0, 0, least)]


def jump_by_gains(center: Array, gains: Array, least: float) -> Array:
    """The best ordering nearby, if each pair of items has the effect that these moves show."""
    downward = passing_gains(gains[::-1, ::-1])[::-1, ::-1]
    return best_by_reversals(center, (passing_gains(gains) + downward.T) / 2, least)


def follow_gains(gains: Callable[[Array], Array], center: Array) -> Array:
    """Move by estimated gains alone, for scores too noisy to confirm a small one.

    It stops when the best gain on offer is small, or has stopped shrinking and so is noise.
    """
    smallest, stalls = np.inf, 0
    for _ in progress(range(limits.NOISY_SWEEPS), "Centre"):
        estimated = gains(center)
        offered = np.maximum(estimated.max(axis=1), 0).sum()
        stalls, smallest = 0 if offered < smallest else stalls + 1, min(smallest, offered)
        if stalls == 3 or estimated.max() < limits.NOISY_GAIN:
            break
        center, before = jump_by_gains(center, estimated, limits.NOISY_GAIN), center
        if (center == before).all():
            break
    return center
