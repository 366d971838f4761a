"""A likelihood as a function of the centre alone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rankmodels._types import Array


@dataclass(frozen=True)
class AdditiveScore:
    """A log-likelihood that, but for a constant, adds one term for each place of the centre.

    Item a at place p adds ``cells[a, p]``, and ``stages[p] * pairs[a, b]`` for each later item b.
    The diagonal of ``pairs`` is 0.
    """

    pairs: Array | None = None
    cells: Array | None = None
    stages: Array | None = None

    def __call__(self, centers: Array) -> Array:
        by_place = np.zeros(centers.shape)
        if self.pairs is not None:
            for place in range(centers.shape[1] - 1):
                later = self.pairs[centers[:, place, None], centers[:, place + 1 :]]
                by_place[:, place] = later.sum(axis=1)
        if self.stages is not None:
            by_place *= self.stages
        if self.cells is not None:
            by_place += self.cells[centers, np.arange(centers.shape[1])]
        return by_place.sum(axis=1)


@dataclass(frozen=True)
class CenterProblem:
    """What a model tells of its centre, with the other parameters held where they are.

    Attributes
    ----------
    center
        The model's own centre.
    score, cost_ns
        The log-likelihood of each of an array of centres, and roughly the time for one.
    uniform_score
        The log-likelihood under the uniform distribution.
    additive
        The same score as a sum over places, if it is one.
    listing
        Gives, in blocks, the gains on ``center`` of all centres but those that are hopeless.
    by_swaps
        Whether a swap of two items, rather than a move of one, is a short step.
    move_gains
        Estimates ``[a, b]``, the gain from moving the centre's rank a to b, for all moves at once.
    is_rugged
        Whether a short step may change the score as much as a long one.
    is_simulated
        Whether ``score`` has a simulation error.
    """

    center: Array
    score: Callable[[Array], Array]
    cost_ns: float
    uniform_score: float
    additive: AdditiveScore | None = None
    listing: Callable[[], list[Array]] | None = None
    by_swaps: bool = False
    move_gains: Callable[[], Array] | None = None
    is_simulated: bool = False
    is_rugged: bool = False
