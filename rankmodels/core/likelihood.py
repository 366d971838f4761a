"""`Likelihood`: a model tied to some rows, which is all that the drivers see of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from rankmodels import limits
from rankmodels._kernels.counts import weighted_sum
from rankmodels._types import Array, Labels
from rankmodels.core.parameters import Parameters, Values
from rankmodels.core.specification import Specification
from rankmodels.data.observations import Items, Observations
from rankmodels.data.rows import Rows
from rankmodels.orders.completions import Estimate
from rankmodels.search.optimum import Optimum, Search


@dataclass(slots=True)
class Pass[T]:
    """The rows' log-probabilities, and what follows from the same pass once they have weights."""

    log_p: Array
    given: Callable[[Array], T]


class Run(NamedTuple):
    """Where an optimiser stopped, and the objective at each of its steps."""

    values: Values
    trace: list[float]
    converged: bool

    @property
    def objective(self) -> float:
        return self.trace[-1]


class Aim(NamedTuple):
    """How far to take a climb.

    Attributes
    ----------
    slack
        A gain that is not worth another step.
    sweep_ns
        The time for trying centres' neighbours, at each step.
    floor, reach
        It may be given up once it has slowed down more than ``reach`` below ``floor``.
    """

    slack: float
    sweep_ns: float
    floor: float = -np.inf
    reach: float = 0.0


class Move(NamedTuple):
    """Values that are no worse, or the very same ones; and what each centre's search found.

    They are ``settled`` if another search would gain nothing once the rest has adapted.
    """

    values: Values
    found: dict[Labels, Optimum]
    proved: bool = False
    settled: bool = False

    def ties_of(self, path: Labels) -> Array | None:
        """The tied centres of a plain model inside, if its search listed any."""
        return (
            self.found[path].centers
            if path in self.found and len(self.found[path].centers)
            else None
        )

    def without_ties(self) -> Move:
        found = {path: each._replace(centers=each.centers[:0]) for path, each in self.found.items()}
        return self._replace(found=found)


class Marginal(NamedTuple):
    """An (m, m) table of probabilities, and the number of draws behind it (0 if it is exact)."""

    table: Array
    n_draws: int = 0


class Recombiner(ABC):
    """It is shown peaks, and puts new starts together from their parts."""

    @abstractmethod
    def add(self, values: Values, height: float) -> None: ...

    @abstractmethod
    def proposals(self, n: int, rng: np.random.Generator) -> list[Values]:
        """At most n that it has not proposed before, the most promising first."""


@dataclass(frozen=True, eq=False)
class Likelihood(ABC):
    """It keeps what it derives from the rows, and is handed the parameters' values.

    The objective is ``Σ weight · log_prob + log_prior``. Derivatives are with respect to the
    vector of `parameters`, and are asked for only if that is not empty.
    """

    model: Specification
    items: Items
    rows: Observations

    default_method: ClassVar[str] = "mle"

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def on(self, rows: Observations) -> Self:
        """The same model, with the same parameters, on other rows."""
        return replace(self, rows=rows)

    @cached_property
    @abstractmethod
    def parameters(self) -> Parameters: ...

    @abstractmethod
    def distribution(self, values: Values) -> Specification:
        """The user's model with every parameter set."""

    @property
    def rows_are_independent(self) -> bool:
        """Whether any sample of the rows has the likelihood that it has among the rest."""
        return True

    def terms(self) -> dict[str, list[str]]:
        """For each term of a formula, the estimates that are all 0 if it has no effect."""
        return {}

    def references(self) -> list[str]:
        """Sentences on what the coefficients are relative to."""
        return []

    # Probabilities and their derivatives.

    @abstractmethod
    def log_prob(self, values: Values) -> Estimate:
        """Each row's log-probability, with its simulation error."""

    def log_prior(self, values: Values) -> float:
        return 0.0

    def log_uniform(self, values: Values) -> Array:
        """The rows' log-probabilities if every ordering were equally likely."""
        assert isinstance(self.rows, Rows)
        return self.rows.log_uniform

    def objective(self, values: Values, weights: Array) -> float:
        return weighted_sum(weights, self.log_prob(values).log_p) + self.log_prior(values)

    @abstractmethod
    def row_scores(self, values: Values) -> tuple[Array, Array]:
        """The rows' log-probabilities, and their ``[row, entry]`` derivatives."""

    def gradient(self, values: Values) -> Pass[Array]:
        """The objective's gradient. A model with a prior, or very many parameters, has its own."""
        log_p, scores = self.row_scores(values)
        return Pass(log_p, lambda weights: np.einsum("r,rk->k", weights, scores))

    def information(self, values: Values, weights: Array) -> Array | None:
        """Minus the Hessian of a concave objective, if there is a formula for it."""
        return None

    @abstractmethod
    def em_step(self, values: Values) -> Pass[Values]:
        """Continuous parameters that are no worse for the weighted rows."""

    @cached_property
    @abstractmethod
    def cost_ns(self) -> float:
        """Roughly, the time of `log_prob`, by which searches are budgeted."""

    @property
    def thread_work(self) -> int:
        """The size of a pass in cells, or in what takes as long, by which tasks go to threads."""
        return max(self.rows.n_cells, int(self.cost_ns / limits.CELL_NS))

    @property
    def climb_ns(self) -> float:
        """Roughly, the time from a start to the peak above it."""
        n_passes = limits.CENTERED_EM_PASSES if self.parameters.n_centers else limits.EM_PASSES
        n_passes = limits.ASCENT_PASSES if self.prefers_ascent(Search()) else n_passes
        return n_passes * (
            self.cost_ns + self.n_plain_models * (limits.PASS_NS + 10 * len(self.rows))
        )

    # The search for a maximum.

    def require_maximum(self, weights: Array) -> None:  # noqa: B027
        """Raise FitError if there is no maximum."""

    def cautions(self, values: Values, weights: Array) -> list[str]:
        """What is degenerate about a fit."""
        return []

    @abstractmethod
    def start(self, weights: Array) -> Values: ...

    def seed(self, weights: Array) -> Values:
        """A start for one of many tries, which must be cheap."""
        return self.start(weights)

    @cached_property
    @abstractmethod
    def n_starts(self) -> int: ...

    @abstractmethod
    def restart(self, weights: Array, number: int, rng: np.random.Generator) -> Values:
        """One of several different starts."""

    @abstractmethod
    def perturb(self, values: Values, weights: Array, rng: np.random.Generator) -> Values | None:
        """A bold change from which a higher peak may be reached."""

    @property
    def patience(self) -> int:
        """How many times the usual number of bold moves a peak must withstand, once starts agree."""
        return 1

    def dear_starts(self, values: Values, weights: Array) -> Iterator[Values]:
        """A few starts that are worth their cost only if the best peak so far calls for them."""
        return iter(())

    def dear_moves(self, values: Values, weights: Array) -> Iterator[Values]:
        """A few changes that are worth their cost only at the best peak, the most promising first."""
        return iter(())

    def recombiner(self, weights: Array) -> Recombiner | None:
        return None

    @abstractmethod
    def improve_centers(self, values: Values, weights: Array, search: Search) -> Move: ...

    @property
    def prefers_newton(self) -> bool:
        """Whether `information`, if there is one, is cheap enough for every step."""
        return True

    def prefers_ascent(self, search: Search) -> bool:
        """Whether `ascend` is to stand for this search."""
        return False

    @property
    def ascent_converges(self) -> bool:
        """Whether `ascend` can go all the way to a peak, and leave a driver only the last digits."""
        return False

    def ascend(self, values: Values, weights: Array, aim: Aim) -> Run:
        """A quicker way up than the drivers', in all parameters at once. It proves nothing."""
        raise NotImplementedError

    @property
    def n_plain_models(self) -> int:
        return 1

    # Draws and marginals.

    @abstractmethod
    def draw(self, values: Values, n: int, rng: np.random.Generator) -> Observations:
        """n complete answers."""

    @abstractmethod
    def simulate(self, values: Values, rng: np.random.Generator) -> Observations:
        """A draw for each row, with that row's items and its pattern of ties and gaps."""

    def mode(self, values: Values) -> Array:
        raise TypeError("each question has a mode of its own")

    def pair_marginals(self, values: Values) -> Marginal:
        """``[a, b]``: the chance that a is ahead of b."""
        raise TypeError("each question has marginals of its own")

    def rank_marginals(self, values: Values) -> Marginal:
        """``[item, position]`` chances."""
        raise TypeError("each question has marginals of its own")
