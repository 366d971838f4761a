"""One Markov chain and its moves. Nothing here knows any model."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rankmodels import limits
from rankmodels._kernels.center_walk import walk
from rankmodels._threads import checkpoint
from rankmodels._types import Array
from rankmodels.bayes.priors import Coordinates
from rankmodels.bayes.proposals import (
    Insertions,
    Likeness,
    States,
    Student,
    draw_from_any,
    log_density_of_any,
)
from rankmodels.bayes.surrogate import Surrogate, Trial
from rankmodels.bayes.target import Target
from rankmodels.core.domains import Range
from rankmodels.core.optimize import maximize
from rankmodels.core.parameters import Values, replaced
from rankmodels.search.sums import additive_likeness


class State(NamedTuple):
    u: Array
    values: Values
    log_likelihood: float
    log_prior: float

    def height(self, heat: float) -> float:
        """The log posterior, with the likelihood raised to this power."""
        return heat * self.log_likelihood + self.log_prior


@dataclass
class Tuning:
    """A step size, which grows while steps are accepted more often than ``aim``."""

    size: float
    aim: float
    least: float
    most: float
    n_steps: int = 0

    def note(self, is_accepted: bool) -> None:
        self.n_steps += 1
        change = math.exp((is_accepted - self.aim) * 2 / (5 + self.n_steps) ** 0.7)
        self.size = min(max(self.size * change, self.least), self.most)


@dataclass
class Chain:
    """``ladder[0]`` is the chain proper. Any other states are at the hotter ``heats``."""

    target: Target
    coordinates: Coordinates
    rng: np.random.Generator
    ladder: list[State] = field(default_factory=list)
    heats: list[float] = field(default_factory=lambda: [1.0])
    likeness: Likeness = field(init=False)
    surrogates: dict[int, Surrogate] = field(default_factory=dict)
    trials: dict[int, list[Trial]] = field(default_factory=dict)
    walks: dict[int, Tuning] = field(default_factory=dict)
    leapfrog: Tuning = field(default_factory=lambda: Tuning(0.5, 0.7, 0.01, 1.3))
    is_additive: bool = False
    # The share of independent proposals that are accepted, and the number of passes so far.
    acceptance: float = 0.0
    work: float = 0.0

    def state_at(
        self, u: Array, values: Values, vector: Array | None = None, log_prior: float | None = None
    ) -> State:
        """The continuous values from the coordinates, and the centres from ``values``."""
        vector = self.coordinates.vectors(u) if vector is None else vector
        values = self.coordinates.parameters.from_vector(vector, values)
        log_prior = float(self.coordinates.log_prior(u)) if log_prior is None else log_prior
        return State(u, values, self._log_likelihood(values), log_prior)

    def _log_likelihood(self, values: Values) -> float:
        self.work += 1
        value = self.target.log_likelihood(values)
        return value if value > -1e300 else -1e300

    def _gradient(self, u: Array, values: Values, heat: float) -> Array:
        self.work += limits.GRADIENT_PASSES
        values = self.coordinates.parameters.from_vector(self.coordinates.vectors(u), values)
        return self.coordinates.gradient(u, heat * np.nan_to_num(self.target.gradient(values)))

    def _accepts(self, log_ratio: float | Array) -> bool:
        return bool(log_ratio > -self.rng.standard_exponential())

    def states(self, kept: list[State]) -> States:
        centers = (np.array([each.values[at] for each in kept]) for at in self.target.center_places)
        return States(np.array([each.u for each in kept]), tuple(centers))

    # Settling in.

    def begin_at(self, values: Values) -> None:
        """At the nearest mode of the coordinates, with Laplace's approximation for a likeness."""
        u, covariance = self.coordinates.of(values), np.zeros((0, 0))
        if len(u):

            def objective(at: Array) -> tuple[float, Array]:
                return self.state_at(at, values).height(1), self._gradient(at, values, 1)

            reach, spread = self.coordinates.reach / 5, self.coordinates.spread
            u = maximize(objective, u, Range(-reach, reach), 30)[0]
            base, steps = self._gradient(u, values, 1), 1e-3 * np.eye(len(u))
            bends = np.array([base - self._gradient(u + step, values, 1) for step in steps]) / 1e-3
            sizes, axes = np.linalg.eigh((bends + bends.T) / 2 * np.outer(spread, spread))
            covariance = axes / np.maximum(np.abs(sizes), 1) @ axes.T * np.outer(spread, spread)
        self.ladder = [self.state_at(u, values)]
        orders = tuple(map(Insertions.of, self.states(self.ladder).centers))
        self.likeness = Likeness(Student.of(u, covariance), orders)
        for place in self.target.center_places:
            self.walks[place] = Tuning(len(values[place]), 0.55, 1, 10 * len(values[place]))

    def survey_centers(self) -> None:
        """For each centre, an additive score that is its likelihood's, or is like it near here."""
        values, places = self.ladder[0].values, self.target.center_places
        score = self.target.additive(values) if places else None
        self.is_additive = score is not None and score.stages is None
        for place, orders in zip(places, self.likeness.orders, strict=True):
            if not self.is_additive:
                problem = self.target.center_problem(
                    replaced(values, place, orders.reference), place
                )
                self.surrogates[place] = Surrogate.of(
                    additive_likeness(problem), len(values[place])
                )
                self.work += 3 * len(values[place])

    def anneal(self, n_sweeps: int) -> None:
        """Start afresh from the prior, and cool."""
        values = self.ladder[0].values
        for place in self.target.center_places:
            values = replaced(values, place, self.rng.permutation(values[place]))
        state = self.state_at(
            self.likeness.student.mean
            + 2 * (self.likeness.student.draw(1, self.rng)[0] - self.likeness.student.mean),
            values,
        )
        for heat in np.geomspace(1 / (10 + self.target.weights.sum()), 1, n_sweeps):
            for place in self.target.center_places:
                state = self._move_center(state, place, heat)
        self.ladder = [state]

    def heat_up(self, heats: list[float]) -> None:
        self.heats, self.ladder = heats, [self.ladder[0]] * len(heats)

    # The moves.

    def _move_center(self, state: State, place: int, heat: float) -> State:
        """Walk under the surrogate, and let the likelihood judge where that ends (Liu 2001)."""
        center, tuning = state.values[place], self.walks[place]
        if self.is_additive:
            score = self.target.additive(state.values)
            assert score is not None
            center, gain, _ = walk(
                center, *Surrogate.of(score, len(center)), heat, 10 * len(center), self._seed()
            )
            return state._replace(
                values=replaced(state.values, place, center),
                log_likelihood=state.log_likelihood + gain / heat,
            )
        for luck in self.rng.random(min(math.ceil(2 * len(center) / tuning.size), len(center))):
            # A few timid steps under a flattened surrogate reach what it wrongly rules out.
            strength, n_steps = (1.0, round(tuning.size)) if luck > 0.15 else (luck / 0.3, 1)
            moved, gain, is_other = walk(
                state.values[place], *self.surrogates[place], strength * heat, n_steps, self._seed()
            )
            is_accepted = True
            if is_other:
                values = replaced(state.values, place, moved)
                trial = state._replace(values=values, log_likelihood=self._log_likelihood(values))
                is_accepted = self._accepts(trial.height(heat) - state.height(heat) - gain)
                if heat == 1:
                    tried = Trial(
                        state.values[place], moved, trial.log_likelihood - state.log_likelihood
                    )
                    self.trials.setdefault(place, []).append(tried)
                state = trial if is_accepted else state
            if strength == heat == 1:
                tuning.note(is_accepted)
        return state

    def _seed(self) -> int:
        return int(self.rng.integers(2**63))

    def _move_each(self, state: State, heat: float) -> State:
        """A Metropolis step in each coordinate, of a length that suits a narrow or a wide place."""
        spread = np.linalg.norm(self.likeness.student.root, axis=1) / math.sqrt(heat)
        moved = state.u + spread * np.exp(
            self.rng.uniform(-0.7, 1.2, len(spread))
        ) * self.rng.choice([-1, 1], len(spread))
        before, after = self.coordinates.log_densities(np.array([state.u, moved]))
        for entry in np.flatnonzero(after > -np.inf):
            u = state.u.copy()
            u[entry] = moved[entry]
            trial = self.state_at(
                u, state.values, None, state.log_prior + after[entry] - before[entry]
            )
            state = trial if self._accepts(trial.height(heat) - state.height(heat)) else state
        return state

    def _hamiltonian(self, state: State, heat: float) -> State:
        """A quarter turn or so, in coordinates that the likeness makes round (Neal 2011)."""
        root, step = (
            self.likeness.student.root / math.sqrt(heat),
            self.leapfrog.size * self.rng.uniform(0.6, 1.2),
        )
        u, momentum = state.u, self.rng.standard_normal(len(state.u))
        energy, n_steps = (
            momentum @ momentum / 2,
            min(math.ceil(1.7 / self.leapfrog.size), limits.MAX_LEAPFROGS),
        )
        for turn in range(n_steps + 1):
            u = u + step * root @ momentum if turn else u
            if not (np.abs(u) < self.coordinates.reach).all():
                self.leapfrog.note(False)
                return state
            share = 0.5 if turn in (0, n_steps) else 1.0
            momentum = momentum + share * step * self._gradient(u, state.values, heat) @ root
        trial = self.state_at(u, state.values)
        is_accepted = self._accepts(
            trial.height(heat) - state.height(heat) + energy - momentum @ momentum / 2
        )
        if heat == 1:
            self.leapfrog.note(is_accepted)
        return trial if is_accepted else state

    def _jump(self, state: State, others: list[Likeness]) -> State:
        """To anywhere that any chain has been, all parameters at once."""
        drawn, values = draw_from_any(others, 1, self.rng), state.values
        for place, centers in zip(self.target.center_places, drawn.centers, strict=True):
            values = replaced(values, place, centers[0])
        trial = self.state_at(drawn.u[0], values)
        here, there = log_density_of_any(others, self.states([state, trial]))
        return trial if self._accepts(trial.height(1) - state.height(1) + here - there) else state

    def _exchange(self, sweep: int) -> None:
        """Parallel tempering, with even and odd neighbours in turn."""
        for at in range(sweep % 2, len(self.ladder) - 1, 2):
            cold, hot = self.ladder[at : at + 2]
            if self._accepts(
                (self.heats[at] - self.heats[at + 1]) * (hot.log_likelihood - cold.log_likelihood)
            ):
                self.ladder[at : at + 2] = hot, cold

    def run(self, n_sweeps: int, others: list[Likeness]) -> list[State]:
        """The state after each sweep. ``others`` are where to jump to, if the chains disagree."""
        student, kept, n_accepted = self.likeness.student, [], 0
        proposed = student.draw(n_sweeps, self.rng)
        vectors, log_priors = (
            self.coordinates.vectors(proposed),
            self.coordinates.log_prior(proposed),
        )
        bars = student.log_density(proposed) - self.rng.standard_exponential(n_sweeps)
        log_densities = student.log_density(proposed)
        known: tuple[Array | None, Any] = None, 0.0
        is_small = self.coordinates.size <= limits.FEW_COORDINATES
        is_rough = self.acceptance < limits.GOOD_ACCEPTANCE * (1 + is_small)
        move = self._move_each if is_small else self._hamiltonian
        for sweep in range(n_sweeps):
            checkpoint()
            for rung, (state, heat) in enumerate(zip(self.ladder, self.heats, strict=True)):
                for place in self.target.center_places:
                    state = self._move_center(state, place, heat)
                if len(state.u) and (is_rough or rung):
                    state = move(state, heat)
                self.ladder[rung] = state
            self._exchange(sweep)
            state = self.ladder[0]
            if len(state.u):
                here = known[1] if known[0] is state.u else student.log_density(state.u)
                trial = self.state_at(
                    proposed[sweep], state.values, vectors[sweep], log_priors[sweep]
                )
                if trial.height(1) - state.height(1) + here > bars[sweep]:
                    state, here, n_accepted = trial, log_densities[sweep], n_accepted + 1
                known = state.u, here
            self.ladder[0] = self._jump(state, others) if others and sweep % 4 == 3 else state
            kept.append(self.ladder[0])
        self.acceptance = n_accepted / n_sweeps
        return kept
