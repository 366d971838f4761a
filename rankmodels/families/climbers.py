"""A plain model as the ascent sees it: a centre, its dispersions, and the centres worth trying."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rankmodels import limits
from rankmodels._types import Array
from rankmodels.core.parameters import Parameters, Values
from rankmodels.data.pooling import Pooling
from rankmodels.families.centered_rows import CenteredRows
from rankmodels.limits import LARGE
from rankmodels.orders.family import Survey


class Expansion(NamedTuple):
    """``table[dispersion, order, row]``: a term of the log-probability, and two derivatives.

    ``coupling`` holds the mean of the mixed derivatives, with 0 on its diagonal. ``decays`` are the
    rates at which the second derivatives fall off: without them, a θ on its way to infinity crawls.
    """

    table: Array
    survey: Survey | None = None
    coupling: Array | None = None
    decays: Array | float = 0.0


class Judges(NamedTuple):
    """The weights of a model's rows, and its cluster's share of each."""

    weights: Array
    shares: Array


class Climber(ABC):
    """One centre and its dispersions ``t``, and how its rows add up to the judges of a cluster."""

    cluster = 0
    pooling: Pooling | None = None
    survey: Survey | None = None
    # Its shares of the judges when it last guessed a centre, looked near, and looked far, in vain.
    guess_shares: Array | None = None
    near_shares: Array | None = None
    far_shares: Array | None = None

    def __init__(self, parameters: Parameters, values: Values, scale: float) -> None:
        self.center, self.scale, self._given = values[0], scale, values[1]
        self.t = np.minimum(np.maximum(np.atleast_1d(values[1]), -LARGE), LARGE)
        self.center_is_free, self.t_is_free = (each.is_free for each in parameters.table)
        self.rejected: set[bytes] = set()

    @property
    def values(self) -> Values:
        reached = self.t.copy() if np.ndim(self._given) else float(self.t[0])
        return self.center, reached if self.t_is_free else self._given

    def by_judge(self, by_row: Array) -> Array:
        return by_row if self.pooling is None else self.pooling.add_up(by_row)

    def by_row(self, by_judge: Array) -> Array:
        return by_judge if self.pooling is None else self.pooling.spread(by_judge)

    @property
    @abstractmethod
    def curvature_error(self) -> float:
        """Where the second derivatives are guesses, the share of a step's gain that it may miss."""

    @abstractmethod
    def expand(self, center: Array, t: Array, judges: Callable[[], Judges]) -> Expansion: ...

    @abstractmethod
    def guess_center(self, t: Array, judges: Judges) -> Array: ...

    @abstractmethod
    def near_centers(self, judges: Judges) -> Array:
        """The few neighbours to try at every step."""

    @abstractmethod
    def far_centers(self, t: Array, judges: Judges, budget_ns: float) -> Array:
        """The neighbours that are likeliest to gain, as many as are worth their cost."""

    @abstractmethod
    def try_centers(self, centers: Array, t: Array, judges: Judges) -> tuple[Array, Array]:
        """``[centre, row]`` log-probabilities or bounds below them, and each centre's dispersions."""


class CenteredClimber(Climber):
    """A `Family`, whose one t hardly changes with a step of the centre."""

    def __init__(self, parameters: Parameters, values: Values, centered: CenteredRows) -> None:
        super().__init__(parameters, values, centered.scale)
        self.centered, self._spent_ns = centered, 0.0

    @property
    def curvature_error(self) -> float:
        return 0.01 * (self.survey is not None)

    def expand(self, center: Array, t: Array, judges: Callable[[], Judges]) -> Expansion:
        table, survey = self.centered.expand(center, float(t[0]))
        return Expansion(table[None], survey)

    def guess_center(self, t: Array, judges: Judges) -> Array:
        return self.centered.guess_center(self.center, float(t[0]), *judges, self.survey)

    def near_centers(self, judges: Judges) -> Array:
        if self.survey is not None:  # it has told the guess all about them
            return self.center[None][:0]
        return self.centered.near_centers(self.center, *judges)

    def far_centers(self, t: Array, judges: Judges, budget_ns: float) -> Array:
        if self._spent_ns > limits.SEARCH_NS:
            return self.center[None][:0]
        centers = self.centered.far_centers(
            self.center, float(t[0]), *judges, self.survey, budget_ns
        )
        self._spent_ns += (len(centers) + limits.PASSES_PER_MOVE) * self.centered.cost_ns
        return centers

    def try_centers(self, centers: Array, t: Array, judges: Judges) -> tuple[Array, Array]:
        return self.centered.log_probs(centers, t)[0], t[None].repeat(len(centers), axis=0)
