"""The likelihood of several questions that are answered independently."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, cast

import numpy as np

from rankmodels._types import Array, Labels
from rankmodels.core.composite import CompositeLikelihood
from rankmodels.core.likelihood import Pass
from rankmodels.core.parameters import Values
from rankmodels.core.specification import Specification
from rankmodels.data.multi import MultiRows
from rankmodels.data.observations import Observations
from rankmodels.data.rows import Rows
from rankmodels.errors import FitError
from rankmodels.orders.completions import Estimate


@dataclass(frozen=True, eq=False)
class QuestionsLikelihood(CompositeLikelihood):
    items: dict[Hashable, Labels]
    rows: MultiRows

    def on(self, rows: Observations) -> Self:
        assert isinstance(rows, MultiRows)
        parts = tuple(part.on(own) for part, own in zip(self.parts, rows.parts, strict=True))
        return replace(self, rows=rows, parts=parts)

    def keys(self) -> Iterable[Hashable]:
        return self.items

    def part_weights(self, values: Values, weights: Array) -> list[Array]:
        return [self.rows.weights_of(question, weights) for question in range(len(self.parts))]

    def distribution(self, values: Values) -> Specification:
        models = [part.distribution(own) for part, own in self.each(values)]
        return self.model.replace(model=dict(zip(self.items, models, strict=True)))

    def _by_judge(self, question: int, by_answer: Array) -> Array:
        """A row of numbers for each answer to a question, as one for each judge; 0 if skipped."""
        codes = self.rows.codes[question]
        return by_answer[codes] * (codes >= 0)[:, None]

    def log_prob(self, values: Values) -> Estimate:
        log_p, errors = zip(*(part.log_prob(own) for part, own in self.each(values)), strict=True)
        simulated = [self._by_judge(q, each) for q, each in enumerate(errors) if each is not None]
        return Estimate(
            self.rows.add_up(list(log_p)), np.sum(simulated, axis=0) if simulated else None
        )

    def row_scores(self, values: Values) -> tuple[Array, Array]:
        log_p, scores = zip(*self.scores(values), strict=True)
        by_judge = [self._by_judge(question, own) for question, own in enumerate(scores)]
        return self.rows.add_up(list(log_p)), np.hstack(by_judge)

    def _together[T](self, steps: list[Pass[T]], join: Callable[[list[T]], T]) -> Pass[T]:
        def given(weights: Array) -> T:
            by_part = self.part_weights((), weights)
            return join([step.given(own) for step, own in zip(steps, by_part, strict=True)])

        return Pass(self.rows.add_up([step.log_p for step in steps]), given)

    def gradient(self, values: Values) -> Pass[Array]:
        return self._together(self.gradients(values), np.concatenate)

    def em_step(self, values: Values) -> Pass[Values]:
        return self._together(self.em_steps(values), lambda by_part: self.joined((), by_part))

    def require_maximum(self, weights: Array) -> None:
        for question, part, _, own in self.weighted((), weights):
            try:
                part.require_maximum(own)
            except FitError as error:
                raise FitError(f"question {question!r}: {error}") from None

    def cautions(self, values: Values, weights: Array) -> list[str]:
        return [
            f"Question {question!r}: {text}"
            for question, part, own, own_weights in self.weighted(values, weights)
            for text in part.cautions(own, own_weights)
        ]

    def start(self, weights: Array) -> Values:
        return self.joined((), [part.start(own) for _, part, _, own in self.weighted((), weights)])

    def seed(self, weights: Array) -> Values:
        return self.joined((), [part.seed(own) for _, part, _, own in self.weighted((), weights)])

    @cached_property
    def n_starts(self) -> int:
        return max(part.n_starts for part in self.parts)

    def restart(self, weights: Array, number: int, rng: np.random.Generator) -> Values:
        weighted = self.weighted((), weights)
        return self.joined((), [part.restart(own, number, rng) for _, part, _, own in weighted])

    def perturb(self, values: Values, weights: Array, rng: np.random.Generator) -> Values:
        q, by_part = int(rng.integers(len(self.parts))), self.split(values)
        by_part[q] = (
            self.parts[q].perturb(by_part[q], self.rows.weights_of(q, weights), rng) or by_part[q]
        )
        return self.joined((), by_part)

    def draw(self, values: Values, n: int, rng: np.random.Generator) -> MultiRows:
        answers = [cast(Rows, part.draw(own, n, rng)) for part, own in self.each(values)]
        return MultiRows.of_answers(answers, np.ones((len(answers), n), bool))

    def simulate(self, values: Values, rng: np.random.Generator) -> MultiRows:
        answers = []
        for (part, own), codes in zip(self.each(values), self.rows.codes, strict=True):
            asked = part.rows.take(codes[codes >= 0])
            answers.append(cast(Rows, part.on(asked).simulate(own, rng) if len(asked) else asked))
        return MultiRows.of_answers(answers, self.rows.codes >= 0)
