"""A likelihood as a function of the centre alone, to be maximised or summed."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from rankmodels._kernels.permutations import all_orders
from rankmodels._types import Array
from rankmodels.data.rows import Rows
from rankmodels.limits import DEAR_SWEEP_NS, KICKED_ITEMS, KICKS
from rankmodels.search import local
from rankmodels.search.optimum import Optimum, highest
from rankmodels.search.ordering import best_matching, good_linear_order, unlabelled_order


@dataclass(frozen=True)
class AdditiveScore:
    """A log-likelihood that, but for a constant, adds one term for each place of the centre.

    Item a at place p adds ``cells[a, p]``, and ``stages[p] * pairs[a, b]`` for each later item b.
    The diagonal of ``pairs`` is 0.
    """

    pairs: Array | None = None
    cells: Array | None = None
    stages: Array | None = None

    def tables(self, m: int) -> tuple[Array, Array]:
        """The pairs and the cells, with 0 for either that is lacking."""
        pairs, cells = (np.zeros((m, m)) if t is None else t for t in (self.pairs, self.cells))
        return pairs, cells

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


class CenterProblem(ABC):
    """What a model tells of its centre. All but `score` is optional, and only buys speed or proof.

    Attributes
    ----------
    cost_ns
        Roughly, the time to score one centre.
    by_swaps
        Whether a swap of two items, rather than a move of one, is a short step.
    is_rugged
        Whether a short step may change the score as much as a long one.
    can_anneal
        Whether the rows are complete, and the score is near Cayley's (by swaps) or Ulam's.
    is_simulated
        Whether nearby centres' scores have errors larger than their difference.
    """

    by_swaps = False
    is_rugged = False
    can_anneal = False
    is_simulated = False

    def __init__(self, rows: Rows, weights: Array, center: Array, cost_ns: float) -> None:
        self.rows, self.weights, self.cost_ns = rows, weights, cost_ns
        self.center = center.astype(np.int16, copy=False)

    @abstractmethod
    def score(self, centers: Array) -> Array:
        """The log-likelihood of each centre."""

    def score_all(self) -> Array:
        """For `all_orders`."""
        return self.score(all_orders(len(self.center)))

    def rough_score(self, centers: Array) -> Array:
        """Enough to tell good centres from bad."""
        return self.score(centers)

    def gain(self, centers: Array) -> Array:
        """How far each score is above the uniform distribution's."""
        return self.score(centers) - self.weights @ self.log_uniform()

    def log_uniform(self) -> Array:
        return self.rows.log_uniform

    @property
    def is_dear(self) -> bool:
        """Whether scoring every move costs more than estimating their gains."""
        return len(self.center) ** 2 * self.cost_ns > DEAR_SWEEP_NS

    @property
    def can_score_all(self) -> bool:
        """Up to 8 items, whether every centre can be scored, as tables of all orders allow."""
        return not self.is_simulated

    def beats(self, one: Array, other: Array) -> bool:
        return bool((one != other).any() and np.diff(self.score(np.array([other, one]))) > 0)

    def additive(self) -> AdditiveScore | None:
        """The score as a sum over places, if it is one."""
        return None

    def listed_gains(self) -> list[Array] | None:
        """In blocks, the gains on `center` of all centres but the hopeless, if there is a quick way."""
        return None

    def solve(self, quick: bool) -> Optimum | None:
        """The best centres by a method of the model's own."""
        return None

    def can_list(self) -> bool:
        """Whether a search can afford `best_of` all centres."""
        return False

    def contenders(self) -> Array | None:
        """Where `best_of` all centres is dear, those that a sample of the rows cannot rule out."""
        return None

    def best_of(self, centers: Array) -> Optimum:
        """Proved, if the other parameters could not make another of these centres better."""
        return Optimum(centers[highest(self.score(centers))], True)

    def polish(self, optimum: Optimum, landscape: local.Landscape) -> Optimum:
        """The last word on what a local search found."""
        return optimum

    def can_estimate_gains(self, rows: Rows) -> bool:
        return False

    def move_gains(self, rows: Rows, center: Array) -> Array:
        """``[a, b]``: a close estimate of the gain from moving the centre's rank a to b."""
        raise NotImplementedError

    def least_center_chance(self, frequency: float) -> float:
        """A low value for the centre's probability, given the top relative frequency."""
        return frequency

    def landscape(self, quick: bool) -> local.Landscape:
        """Moves are tried in the order that the pairwise and the item × rank counts suggest."""
        wins, counts = self.rows.pair_counts(self.weights), self.rows.rank_counts(self.weights)
        return local.Landscape(
            self.score,
            lambda center: (local.insertion_gains(wins, center), local.swap_gains(counts, center)),
            self.cost_ns,
        )

    def starts(self) -> Array:
        """For a local search: the current centre, and those that other criteria favour."""
        kicks = KICKS if len(self.center) <= KICKED_ITEMS else 0
        counts, wins = self.rows.rank_counts(self.weights), self.rows.pair_counts(self.weights)
        items = unlabelled_order(counts)
        kemeny = good_linear_order(wins[np.ix_(items, items)], kicks)
        return np.array([self.center, items[kemeny], best_matching(counts)], np.int16)
