"""Any model on partial orders: exact over open sets if it has `steps`, or else over extensions."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from rankmodels import limits
from rankmodels._kernels.open_sets import LUCE
from rankmodels._kernels.permutations import invert
from rankmodels._types import Array
from rankmodels.core.center_problem import ModelProblem
from rankmodels.core.derivatives import jacobian
from rankmodels.core.domains import Center
from rankmodels.core.likelihood import Marginal, Pass
from rankmodels.core.parameters import Parameters, Values, replaced
from rankmodels.core.plain import PlainLikelihood
from rankmodels.core.specification import Specification
from rankmodels.data import exports
from rankmodels.data.observations import Observations
from rankmodels.data.preferences import PartialRows
from rankmodels.data.rows import Rows
from rankmodels.distances import hamming, kendall
from rankmodels.orders.completions import Estimate
from rankmodels.orders.extensions import Extensions, Plan
from rankmodels.orders.open_sets import OpenSets, Steps, too_open
from rankmodels.search.optimum import Search
from rankmodels.search.ordering import good_linear_order


class _Extended(NamedTuple):
    """Extensions, the row of each, and its place among the rows of the model's own likelihood."""

    extensions: Extensions
    source: Array
    places: Array
    likelihood: PlainLikelihood


@dataclass(frozen=True, eq=False)
class PartialLikelihood(PlainLikelihood):
    """``inner`` is the model's own likelihood, on any rows. Its values come first."""

    rows: PartialRows
    inner: PlainLikelihood

    is_noisy, _has_scores = False, True

    def on(self, rows: Observations) -> Any:
        return replace(self, rows=rows) if isinstance(rows, PartialRows) else self.inner.on(rows)

    def _split(self, values: Values) -> tuple[Values, float]:
        """The model's own values, and the chance that a stated pair is wrong."""
        return values, 0.0

    @cached_property
    def _is_as_absent(self) -> bool:
        return self.inner.ignores_others and not self.is_noisy and bool(self.rows.is_chain.all())

    @cached_property
    def like(self) -> PlainLikelihood:
        """The model on rankings that are these rows' equals, or else that each row allows."""
        if self._is_as_absent:
            return self.inner.on(self.rows.among_mentioned())
        positions = exports.mean_positions(self.rows)
        positions += np.random.default_rng(0).random(positions.shape) / 4
        orders = Rows.complete(np.argsort(positions, axis=1))
        return self.inner.on(orders.with_attributes(self.rows.attributes))

    @cached_property
    def _typical(self) -> Values:
        return self.like.seed(np.ones(len(self.rows)))

    @cached_property
    def parameters(self) -> Parameters:
        return self.like.parameters

    def distribution(self, values: Values) -> Specification:
        return self.like.distribution(values)

    @property
    def concentration_scale(self) -> float:
        return self.like.concentration_scale

    def terms(self) -> dict[str, list[str]]:
        return self.like.terms()

    def references(self) -> list[str]:
        return self.like.references()

    def log_prior(self, values: Values) -> float:
        return self.like.log_prior(self._split(values)[0])

    # The two ways to sum.

    @cached_property
    def _kind(self) -> Steps | None:
        return self.like.steps(self._typical)

    @cached_property
    def sets(self) -> OpenSets:
        steps = self._kind
        is_short = steps is not None and (steps.kind == LUCE or steps.kendall_theta is not None)
        sets = OpenSets.of(self.rows, not is_short, self.is_noisy)
        if self._steps_ns(sets) * (1 if steps else 10) > limits.LONGEST_OPEN_PASS_NS:
            raise too_open(f"one pass over {len(self.rows):,} different rows would take too long")
        return sets

    def _steps_ns(self, sets: OpenSets) -> float:
        is_kendall = self._kind is not None and self._kind.kendall_theta is not None
        n_steps = sets.kendall_work(len(self.items))[1] if is_kendall else sets.n_steps
        return limits.OPEN_STEP_NS * float(n_steps.sum())

    @cached_property
    def plan(self) -> Plan:
        return Plan.of(self.sets, self.like.cost_ns / len(self.rows))

    @cached_property
    def cost_ns(self) -> float:
        if self._is_as_absent:
            return self.like.cost_ns
        if self._kind is not None:
            return limits.CALL_NS + self._steps_ns(self.sets)
        extended = self._extended(self._typical)
        return extended.likelihood.cost_ns + limits.EXTENSION_NS / 10 * len(extended.source)

    @cached_property
    def by_swaps(self) -> bool:
        if self.parameters.place_of(Center) is None:
            return False
        return self.like.center_problem(self._typical, np.ones(len(self.rows))).by_swaps

    def _tied_to(self, extensions: Extensions) -> _Extended:
        rows, source = Rows.complete(extensions.orders), extensions.source
        if self.rows.attributes is None:
            rows, places = rows.distinct()
        else:
            rows = rows.with_attributes(self.rows.attributes.iloc[source])
            places = np.arange(len(source))
        return _Extended(extensions, source, places, self.inner.on(rows))

    @cached_property
    def _extended_about(self) -> Callable[[bytes], _Extended]:
        @lru_cache(limits.KEPT_EXTENSIONS)
        def about(center: bytes) -> _Extended:
            guide, m = hamming if self.by_swaps else kendall, len(self.items)
            scale = np.log(m) if self.by_swaps else guide.scale(m)
            steps, order = guide.steps(m, 1.0), np.frombuffer(center, np.int16)
            assert steps is not None
            return self._tied_to(self.plan.extensions(self.sets, steps, scale, order))

        return about

    def _extended(self, values: Values) -> _Extended:
        center = self.like.central_order(values) if self.plan.is_drawn.any() else None
        center = self._pairwise_order if center is None else center
        return self._extended_about(center.astype(np.int16).tobytes())

    @cached_property
    def _pairwise_order(self) -> Array:
        return good_linear_order(self.rows.pair_counts(np.ones(len(self.rows))), limits.GUESS_KICKS)

    def _with_noise(self, extended: _Extended, log_p: Array, error: float) -> Array:
        """Each extension's log-probability, jointly with its row's pairs."""
        log_p = log_p[extended.places]
        if not self.is_noisy:
            return log_p
        wrong = extended.extensions.n_errors
        right = self.sets.n_pairs[extended.source] - wrong
        return log_p + right * np.log1p(-error) + wrong * (np.log(error) if error else -1e30)

    def _ranks(self, values: Values) -> Array:
        place = self.parameters.place_of(Center)
        return (
            np.arange(len(self.items), dtype=np.int16) if place is None else invert(values[place])
        )

    def log_prob(self, values: Values) -> Estimate:
        own, error = self._split(values)
        if self._is_as_absent:
            return self.like.log_prob(own)
        if (steps := self.like.steps(own)) is not None:
            return Estimate(self.sets.log_probs(steps, self._ranks(own)[None], error)[:, 0])
        extended = self._extended(own)
        log_p, errors = extended.likelihood.log_prob(own)
        errors = None if errors is None else errors[extended.places]
        each = Estimate(self._with_noise(extended, log_p, error), errors)
        return extended.extensions.estimate(each, extended.source)

    def log_uniform(self, values: Values) -> Array:
        even = Steps(np.zeros((1, len(self.items), 1)), LUCE)
        sets = OpenSets.of(self.rows, False, self.is_noisy)
        return sets.log_probs(even, self._ranks(values)[None], self._split(values)[1])[:, 0]

    # Derivatives.

    def _own_scores(self, values: Values) -> tuple[Array, Array, Array]:
        """Log-probabilities, derivatives in the model's own parameters, and mean numbers of errors."""
        (own, error), parameters = self._split(values), self.like.parameters
        if (steps := self.like.steps(own)) is None:
            extended = extensions, source, places, likelihood = self._extended(own)
            log_p, scores = (
                likelihood.row_scores(own)
                if parameters.size
                else (likelihood.log_prob(own).log_p, np.zeros((len(likelihood.rows), 0)))
            )
            log_p, shares = extensions.add_up(self._with_noise(extended, log_p, error), source)
            terms = shares[:, None] * np.column_stack([scores[places], extensions.n_errors])
            means = np.add.reduceat(terms, extensions.starts)
            return log_p, means[:, :-1], means[:, -1]

        def table(vector: Array) -> Array:
            moved = self.like.steps(parameters.from_vector(vector, own))
            assert moved is not None
            return np.append(moved.log_weights, moved.log_normalizer)

        log_p, by_cell, errors = self.sets.scores(steps, self._ranks(own), error)
        if not parameters.size:
            return log_p, np.zeros((len(log_p), 0)), errors
        vector = parameters.to_vector(own)
        lengths = limits.HESSIAN_STEP / 10 * (np.abs(vector) + 0.1)
        slopes = jacobian(table, vector, lengths, parameters.range(vector))
        return log_p, by_cell @ slopes[:-1] - slopes[-1], errors

    def row_scores(self, values: Values) -> tuple[Array, Array]:
        if self._is_as_absent:
            return self.like.row_scores(values)
        if self._kind is not None and self._kind.kendall_theta is not None:
            return self.scores_by_differences(values)
        log_p, scores, wrong = self._own_scores(values)
        if self.parameters.size == scores.shape[1]:
            return log_p, scores
        error = max(self._split(values)[1], 1e-300)
        by_error = wrong / error - (self.sets.n_pairs - wrong) / (1 - error)
        return log_p, np.column_stack([scores, by_error])

    def gradient(self, values: Values) -> Pass[Array]:
        if self._is_as_absent:
            return self.like.gradient(values)
        step = super().gradient(values)
        if not self.log_prior(values):
            return step
        pull = np.zeros(self.parameters.size)
        prior = self.like.gradient(self._split(values)[0]).given(np.zeros(len(self.rows)))
        pull[: len(prior)] = prior
        return Pass(step.log_p, lambda weights: step.given(weights) + pull)

    def information(self, values: Values, weights: Array) -> Array | None:
        return self.like.information(values, weights) if self._is_as_absent else None

    def em_step(self, values: Values) -> Pass[Values]:
        return self.like.em_step(values) if self._is_as_absent else super().em_step(values)

    # The search for a maximum.

    @property
    def concave(self) -> bool:
        """A partial order confines Luce's utilities to a convex set, as ordered blocks do."""
        return self.inner.ignores_others and self.like.concave and not self.is_noisy

    @cached_property
    def n_starts(self) -> int:
        return min(self.like.n_starts, super().n_starts)

    def start(self, weights: Array) -> Values:
        values, place = self.like.seed(weights), self.parameters.place_of(Center)
        if place is None or not self.parameters.n_centers:
            return values
        center = good_linear_order(self.rows.pair_counts(weights), limits.GUESS_KICKS)
        return replaced(values, place, center)

    @cached_property
    def _as_contests(self) -> tuple[PlainLikelihood, Array]:
        rows, source = self.rows.as_contests()
        return self.inner.on(rows), source

    def require_maximum(self, weights: Array) -> None:
        _ = self.cost_ns  # refuses rows that leave too much open
        if self.parameters.free and self.rows.informative.any():
            likelihood, source = self._as_contests
            likelihood.require_maximum(weights[source])

    def cautions(self, values: Values, weights: Array) -> list[str]:
        if not self.rows.informative.any():
            return []
        likelihood, source = self._as_contests
        return likelihood.cautions(self._split(values)[0], weights[source])

    def center_problem(self, values: Values, weights: Array) -> ModelProblem:
        return _PartialProblem(self, values, weights)

    def search_problem(self, values: Values, weights: Array, search: Search) -> ModelProblem:
        if search.effort == "full":  # a refusal should not wait for the search
            self.log_prob(values).require_precision(weights, self.model.name)
        return self.center_problem(values, weights)

    def center_scorer(self, values: Values) -> tuple[Callable[[Array], Array], float]:
        """From centres to ``[row, centre]`` log-probabilities, and the time for each centre."""
        own, error = self._split(values)
        if (steps := self.like.steps(own)) is not None:
            return lambda c: self.sets.log_probs(steps, invert(c), error), self._steps_ns(self.sets)
        extended, place = self._extended(own), self.parameters.place_of(Center)
        assert place is not None
        if self.plan.is_drawn.any() and self.cost_ns > limits.DEAR_PASS_NS:
            joint = self._with_noise(extended, extended.likelihood.log_prob(own).log_p, error)
            n = max(
                self.plan.counts.max() * limits.DEAR_PASS_NS / self.cost_ns,
                limits.THINNED_EXTENSIONS,
            )
            extended = self._tied_to(extended.extensions.thinned(joint, int(n)))

        def of_center(center: Array) -> Array:
            log_p = extended.likelihood.log_prob(replaced(own, place, center)).log_p
            joint = self._with_noise(extended, log_p, error)
            return extended.extensions.add_up(joint, extended.source)[0]

        each_ns = extended.likelihood.cost_ns + limits.EXTENSION_NS / 10 * len(extended.source)
        return lambda c: np.column_stack([*map(of_center, c)]), each_ns + limits.CALL_NS

    # Draws and marginals are the hidden ranking's.

    def draw(self, values: Values, n: int, rng: np.random.Generator) -> Rows:
        return self.like.draw(self._split(values)[0], n, rng)

    def simulate(self, values: Values, rng: np.random.Generator) -> PartialRows:
        m, own = len(self.items), self._split(values)[0]
        whole = Rows.complete(np.tile(np.arange(m), (len(self.rows), 1)))
        drawn = self.inner.on(whole.with_attributes(self.rows.attributes)).simulate(own, rng)
        return self.rows.hiding(drawn.order)

    def mode(self, values: Values) -> Array:
        return self.like.mode(self._split(values)[0])

    def pair_marginals(self, values: Values) -> Marginal:
        return self.like.pair_marginals(self._split(values)[0])

    def rank_marginals(self, values: Values) -> Marginal:
        return self.like.rank_marginals(self._split(values)[0])


class _PartialProblem(ModelProblem):
    """Where extensions are drawn, those about the current centre serve for every other."""

    def __init__(self, likelihood: PartialLikelihood, values: Values, weights: Array) -> None:
        super().__init__(likelihood, values, weights)
        self._by_row, self.cost_ns = likelihood.center_scorer(values)
        self.by_swaps = self.is_rugged = likelihood.by_swaps

    @property
    def can_score_all(self) -> bool:
        return math.factorial(len(self.center)) * self.cost_ns <= limits.SWEEP_NS

    def score(self, centers: Array) -> Array:
        step = max(1, limits.RELATIVE_CELLS // len(self.weights))
        by_part = (self._by_row(centers[at : at + step]) for at in range(0, len(centers), step))
        return np.concatenate([self.weights @ np.maximum(each, -1e30) for each in by_part])
