"""`RankDistribution`: what users call, and the defaults behind it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from rankmodels._kernels.counts import weighted_sum
from rankmodels._types import Array, Labels, Seed
from rankmodels.data.judges import JudgeData
from rankmodels.data.multi import MultiRankings
from rankmodels.data.rankings import Rankings
from rankmodels.data.rows import Rows
from rankmodels.distribution import generic, marginals, optimize, relabelling
from rankmodels.distribution.completions import Estimate
from rankmodels.distribution.parameters import Parametrized
from rankmodels.search.problem import CenterProblem

MAX_SAMPLE_CELLS = 2 * 10**9
_BLIND_STARTS = 8


@dataclass(frozen=True)
class Search:
    """How to look for a centre: one cheap step, in full, or among frequent rows only."""

    quick: bool = False
    frequent: bool = False
    n_candidates: int | None = None


class Move(NamedTuple):
    """A model that is no worse; whether its centre is proved best; centres that tie with it.

    It is ``settled`` if another search would gain nothing once the other parameters have adapted.
    """

    model: Any
    proved: bool = False
    ties: Any = None
    n_candidates: int | None = None
    settled: bool = False

    def ties_of(self, path: Labels) -> Array | None:
        """The tied centres of one of the model's leaves, if its search listed any."""
        found = self.ties
        for key in path:
            found = found.get(key) if isinstance(found, dict) else None
        return found


class WeightedLeaf(NamedTuple):
    """A plain model inside another. It is ``shared`` if other clusters have a part of its judges."""

    path: Labels
    model: RankDistribution
    rows: Rows
    weights: Array
    shared: bool = False


def require_rankings(data: Any) -> None:
    if not isinstance(data, JudgeData):
        raise TypeError(
            f"expected Rankings, not {type(data).__name__}: ranks and orderings look alike, so say "
            "which these are with Rankings.from_ranks (a column per item), Rankings.from_orderings "
            "(items, best first), Rankings.from_long or Rankings.from_scores"
        )


class RankDistribution(Parametrized):
    """A distribution over the orderings of a set of items.

    A parameter that is given is held fixed; one left out is estimated by ``fit``. A new model
    sets ``parameters`` and defines `log_complete` and `initial_values`. Everything else has a
    default, which a model overrides only for speed.

    Examples
    --------
    >>> model = rm.Mallows(["a", "b", "c"], theta=np.log(2))
    >>> model.pmf(rm.Rankings.from_orderings([["a", "b", "c"], ["b"]], missing="below")).round(3)
    0    0.381
    1    0.286
    Name: pmf, dtype: float64
    """

    default_method = "mle"

    # What users call.

    def logpmf(self, data: Any) -> pd.Series:
        """The log-probability of each row, summed over the orders that it leaves open.

        ``attrs["exact"]`` is False if any is simulated; ``attrs["llf_se"]`` is then the Monte
        Carlo error of their weighted sum.
        """
        model, data = self.prepare_to_score(data)
        estimate = model.estimate(data.rows)
        estimate.require_precision(data.counts, self.name)
        series = pd.Series(estimate.log_p[data.inverse], data.index, name="logpmf")
        series.attrs.update(
            exact=estimate.errors is None, llf_se=estimate.standard_error(data.counts)
        )
        return series

    def pmf(self, data: Any) -> pd.Series:
        """The probability of each row. See `logpmf`."""
        return np.exp(self.logpmf(data)).rename("pmf")

    def sample(self, n: int, rng: Seed = None) -> Any:
        """Draw n complete rankings."""
        model = self.working_copy()
        if not isinstance(n, int | np.integer) or not 0 < n * model.n_items <= MAX_SAMPLE_CELLS:
            raise ValueError(f"n must be a whole number, with n × items from 1 to 2e9, not {n!r}")
        return model.wrap(model.draw_rows(int(n), np.random.default_rng(rng)))

    def mode(self) -> Any:
        """The most probable ordering, as item labels."""
        model = self.working_copy()
        return tuple(model.items[i] for i in model.modal_order())

    def pairwise_probabilities(self) -> Any:
        """The chance that the row's item is ahead of the column's.

        Where no exact method applies it is simulated, and ``attrs["exact"]`` is False.
        """
        return marginals.pair_table(self.working_copy())

    def rank_probabilities(self) -> Any:
        """The chance that each item has each rank. See `pairwise_probabilities`."""
        return marginals.rank_table(self.working_copy())

    # What a new model defines.

    def log_complete(self, orders: Array, **values: Any) -> Array:
        """The log-probabilities of an (n, m) array of item numbers, best first."""
        raise NotImplementedError(f"{type(self).__name__} must define log_complete")

    def initial_values(self, rows: Any, weights: Array) -> dict[str, Any]:
        """A rough value for each parameter. A centre may be left out."""
        return {}

    # Between users' data and rows.

    def working_copy(self, items: Any = None) -> Self:
        """The bound form of a model whose parameters are all set."""
        if unset := self.unset():
            raise ValueError(
                f"{self.name} has no value for {', '.join(unset)}: give one, or use "
                "rankmodels.fit(model, data).distribution"
            )
        if items is None and self.items is None:
            raise ValueError(f"{self.name} does not know the items: pass items=[...]")
        return self.bind(self.items if items is None else items)

    def judge_attributes_for(self, data: Any) -> pd.DataFrame | None:
        """The attributes of each input row, if the distribution depends on them."""
        return None

    def prepare(self, data: Any) -> tuple[Self, Any]:
        """The working copy, and the data in the form that it needs."""
        require_rankings(data)
        attributes = self.judge_attributes_for(data)
        data = data if attributes is None else data.unmerged(attributes)
        return self.bind(data.items).meet(data.rows, data.counts), data

    def meet(self, rows: Any, weights: Array) -> Self:
        """The working copy after it has learnt what it needs from the rows' attributes."""
        return self

    def prepare_to_score(self, data: Any) -> tuple[Self, Any]:
        """Like `prepare`; items that the data lacks are what its ``missing`` says a gap is."""
        require_rankings(data)
        if isinstance(data, Rankings) and set(data.items) < set(self.items or ()):
            data = data.over_items(self.items)
        if isinstance(data, MultiRankings) and isinstance(self.items, dict):
            wider = {
                q: x
                for q, x in self.items.items()
                if q in data.items and set(data.items[q]) < set(x)
            }
            data = data.over_items(wider) if wider else data
        self.working_copy(data.items)
        return self.prepare(data)

    def wrap(self, rows: Any) -> Any:
        return Rankings.from_rows(self.items, rows)

    # Probabilities and draws, on the working copy.

    def estimate(self, rows: Any) -> Estimate:
        return generic.estimate(self, rows)

    def log_rows(self, rows: Any) -> Array:
        return self.estimate(rows).log_p

    def cost_ns(self, rows: Any) -> float:
        """Roughly, the time of `estimate`, by which the default search is budgeted."""
        return generic.cost_ns(rows)

    def log_prior(self) -> float:
        """A penalty that the drivers add to the log-likelihood."""
        return 0.0

    def objective(self, rows: Any, weights: Array) -> float:
        return weighted_sum(weights, self.log_rows(rows)) + self.log_prior()

    def responsibilities(self, rows: Any) -> Array:
        """``[class, row]`` posterior probabilities. A plain model has one class."""
        return np.ones((1, len(rows)))

    def draw_over(self, present: Array, rng: np.random.Generator) -> Array:
        """One ordering of each row of ``present``, which lists k items in increasing order."""
        return generic.draw_over(self, present, rng)

    def draw_rows(self, n: int, rng: np.random.Generator) -> Any:
        everything = np.broadcast_to(np.arange(self.n_items, dtype=np.int16), (n, self.n_items))
        return Rows.complete(self.draw_over(everything, rng))

    def simulate(self, rows: Any, rng: np.random.Generator) -> Any:
        """A draw for each row, with that row's items and its pattern of ties and gaps."""
        if rows.is_complete:
            return self.draw_rows(len(rows), rng).with_attributes(rows.attributes)
        return generic.redraw(rows, lambda index, present: self.draw_over(present, rng))

    def modal_order(self) -> Array:
        return generic.modal_order(self)

    def central_order(self) -> Array | None:
        """The order that results show and bootstrap: the centre, if there is one."""
        return None if self.center_name is None else self.values[self.center_name]

    def pair_law(self) -> marginals.Law:
        return marginals.generic_pair_law(self)

    def rank_law(self) -> marginals.Law:
        return marginals.generic_rank_law(self)

    # What the drivers call, on the working copy.

    def require_maximum(self, rows: Any, weights: Array) -> None:
        """Raise FitError if the likelihood has no maximum."""

    def start(self, rows: Any, weights: Array) -> Self:
        initial = self.initial_values(rows, weights) if self.free else {}
        center = self.center_name
        if center in self.free and center not in initial:
            initial = {**initial, center: generic.borda(rows, weights)}
        if lacking := [name for name in self.free if name not in initial]:
            raise NotImplementedError(f"{self.name}.initial_values must return {lacking}")
        return self.replace(**{name: initial[name] for name in self.free})

    def has_one_maximum(self, rows: Any) -> bool:
        """Whether, for any centre, the objective is known to have one peak in the other parameters."""
        return False

    def is_best_at_its_center(self, rows: Any, weights: Array) -> bool:
        """Whether a fit's continuous parameters are proved to be at their highest peak."""
        return not len(self.vector()) or self.has_one_maximum(rows)

    def n_starts(self, rows: Any) -> int:
        is_settled = len(self.free) == self.n_centers() or self.has_one_maximum(rows)
        return 1 if is_settled else _BLIND_STARTS

    def random_start(self, rows: Any, weights: Array, rng: np.random.Generator) -> Self:
        """Anywhere in a short range, and otherwise near the start for a few judges."""
        model = self.start(rows, weights * rng.exponential(size=len(weights)) ** 4)
        vector, (lower, upper, least, most) = model.vector(), model.ranges().T
        near = vector + rng.normal(size=len(vector)) * (1 + np.abs(vector))
        is_short = np.isfinite(most - least)
        near[is_short] = rng.uniform(lower[is_short], upper[is_short])
        return model.with_vector(np.clip(near, lower, upper))

    def escape(self, rows: Any, weights: Array, rng: np.random.Generator) -> Self | None:
        """A bold change from which a better local maximum may be reached."""
        name = self.center_name
        return (
            self.replace(**{name: generic.nudge(self.values[name], rng)})
            if name in self.free
            else None
        )

    def e_step(self, rows: Any) -> tuple[Array, Any]:
        """The rows' log-probabilities, and whatever `m_step` needs."""
        return self.log_rows(rows), rows

    def m_step(self, payload: Any, weights: Array) -> Self:
        """Continuous parameters that are no worse for the weighted rows."""
        return optimize.quasi_newton(self, payload, weights, max_iter=10).model

    def payload_for(self, hook: str, rows: Any, payload: Any) -> Any:
        """What to pass to `m_step` or `slope`: their defaults need the rows, whatever `e_step` gave."""
        return rows if getattr(type(self), hook) is getattr(RankDistribution, hook) else payload

    def move(self, rows: Any, weights: Array, search: Search) -> Move:
        """Improve the centre on the true likelihood."""
        if self.center_name not in self.free:
            return Move(self, proved=True)
        return Move(*generic.move_center(self, rows, weights, search))

    def score_centers(self, rows: Any, weights: Array, centers: Array) -> Array:
        """The objective with each of these centres, for the default search."""
        return np.array(
            [self.replace(**{str(self.center_name): c}).objective(rows, weights) for c in centers]
        )

    def center_problem(self, rows: Any, weights: Array) -> CenterProblem:
        """The likelihood as a function of the centre, for the sum over centres."""
        return relabelling.center_problem(self, rows, weights)

    def slope(self, payload: Any, weights: Array) -> Array:
        """The objective's gradient with respect to `vector`, from the payload of `e_step`."""
        return optimize.numerical_slope(self, payload, weights)

    def score(self, rows: Any, weights: Array) -> tuple[float, Array]:
        """The objective and its gradient."""
        log_p, payload = self.e_step(rows)
        gradient = self.slope(self.payload_for("slope", rows, payload), weights)
        return weighted_sum(weights, log_p) + self.log_prior(), gradient

    def information(self, rows: Any, weights: Array) -> Array | None:
        """Minus the Hessian of a concave objective, if there is a formula for it."""
        return None

    def arranged(self) -> Self:
        """The same distribution with interchangeable parts in a standard order."""
        return self

    def aligned_with(self, reference: Any, rows: Any, weights: Array) -> Self:
        """The same distribution with interchangeable parts ordered like the reference's."""
        return self

    def leaves(self) -> Iterator[tuple[Labels, Any]]:
        """The plain models inside, each with its component number and question, if any."""
        yield (), self

    def weighted_leaves(self, rows: Any, weights: Array) -> Iterator[WeightedLeaf]:
        """Each of `leaves`, with the rows that it explains and its share of their weights."""
        yield WeightedLeaf((), self, rows, weights)

    def with_leaf(self, path: Labels, leaf: Any) -> Any:
        """The same model with one of its `leaves` replaced."""
        return leaf

    def terms(self) -> dict[str, list[str]]:
        """For each term of a formula, the estimates that are all 0 if it has no effect."""
        return {}

    def cautions(self, rows: Any, weights: Array) -> list[str]:
        """What is degenerate about a fit."""
        return []
