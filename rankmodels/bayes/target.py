"""A log-likelihood as a posterior needs it: from the rows, or from totals that stand for them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankmodels import limits
from rankmodels._types import Array
from rankmodels.core.domains import Center
from rankmodels.core.likelihood import Aim, Likelihood
from rankmodels.core.optimize import with_gradient
from rankmodels.core.parameters import Values, replaced
from rankmodels.core.plain import PlainLikelihood
from rankmodels.data.rows import Rows
from rankmodels.errors import FitError
from rankmodels.fitting.climb import Settings, short_run
from rankmodels.fitting.restarts import find_maximum
from rankmodels.search.optimum import Search
from rankmodels.search.problem import AdditiveScore, CenterProblem


@dataclass(frozen=True, eq=False)
class Target:
    likelihood: Likelihood
    weights: Array

    @cached_property
    def center_places(self) -> list[int]:
        table = self.likelihood.parameters.table
        return [
            at for at, each in enumerate(table) if each.is_free and isinstance(each.domain, Center)
        ]

    @property
    def cost_ns(self) -> float:
        return self.likelihood.cost_ns + limits.POSTERIOR_CALL_NS * self.likelihood.n_plain_models

    def log_likelihood(self, values: Values) -> float:
        return self.likelihood.objective(values, self.weights)

    def gradient(self, values: Values) -> Array:
        return with_gradient(self.likelihood, values, self.weights)[1]

    def additive(self, values: Values) -> AdditiveScore | None:
        """The log-likelihood of the one centre as a sum over its places, if it is one."""
        if not isinstance(self.likelihood, PlainLikelihood):
            return None
        return self.likelihood.center_problem(values, self.weights).additive()

    def llf_se(self, values: Values) -> float:
        """The error of a simulated likelihood, which is refused if it is too rough."""
        estimate = self.likelihood.log_prob(values)
        estimate.require_precision(self.weights, self.likelihood.model.name)
        return estimate.standard_error(self.weights)

    def center_problem(self, values: Values, place: int) -> CenterProblem:
        if isinstance(self.likelihood, PlainLikelihood):
            return self.likelihood.center_problem(values, self.weights)
        return _OneCenter(self, values, place)

    def all_scores(self, values: Values) -> Array | None:
        """The log-likelihood of every centre, if there are few enough."""
        m = len(values[self.center_places[0]])
        if m > limits.TABLE_ITEMS:
            return None
        problem = self.center_problem(values, self.center_places[0])
        return problem.score_all() if problem.can_score_all else None

    def peak(self, rng: np.random.Generator) -> Values:
        """The maximum, or where there is none, a start."""
        settings = Settings(
            self.likelihood.default_method,
            Search("refit" if self.likelihood.n_plain_models == 1 else "full"),
        )
        try:
            return find_maximum(self.likelihood, self.weights, settings, rng).run.values
        except FitError:
            return self.likelihood.start(self.weights)

    def other_peak(self, number: int, rng: np.random.Generator) -> Values | None:
        """From an independent start, if the likelihood is known to have several peaks."""
        if self.likelihood.n_starts == 1:
            return None
        start, aim = (
            self.likelihood.restart(self.weights, number, rng),
            Aim(limits.SLACK, limits.EXPLORING_SWEEP_NS),
        )
        return short_run(self.likelihood, start, self.weights, aim).values


class _OneCenter(CenterProblem):
    """One centre among several."""

    def __init__(self, target: Target, values: Values, place: int) -> None:
        rows = Rows.complete(values[place][None])
        super().__init__(rows, np.ones(1), values[place], target.cost_ns)
        self._score: Callable[[Array], float] = lambda c: target.log_likelihood(
            replaced(values, place, c)
        )

    def score(self, centers: Array) -> Array:
        return np.array([*map(self._score, centers)])
