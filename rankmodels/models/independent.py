"""Several questions, answered independently."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np

from rankmodels._types import Array
from rankmodels.data.multi import MultiRankings, MultiRows
from rankmodels.data.rows import Rows
from rankmodels.distribution.base import Move, RankDistribution, Search, WeightedLeaf
from rankmodels.distribution.completions import Estimate
from rankmodels.errors import FitError
from rankmodels.models.composite import Composite, require_models


class Independent(Composite):
    """A model for each question of ``MultiRankings``: ``P(x_1, ..., x_d) = Π_q P_q(x_q)``.

    Inside a `Mixture` this is the latent class model of Jacques and Biernacki (2014), "Model-based
    clustering for multivariate partial ranking data". A skipped question has probability 1.

    Parameters
    ----------
    model : RankDistribution or dict
        One model, copied for each question, or a model by question name.

    Examples
    --------
    >>> rugby = rm.datasets.load("rugby")
    >>> data = rm.MultiRankings({"all": rugby, "winner": rugby.truncate(1)})
    >>> rm.fit(Independent(rm.Mallows()), data).distribution["winner"].center[0]
    'Scotland'
    """

    def __init__(self, model: RankDistribution | Mapping[Any, RankDistribution]) -> None:
        super().__init__()
        by_name = isinstance(model, Mapping)
        parts = require_models(model.values() if isinstance(model, Mapping) else [model])
        self.__dict__.update(parts=parts, questions=tuple(model) if by_name else None)
        if by_name and all(part.items is not None for part in parts):
            self.__dict__["items"] = {key: part.items for key, part in self._keyed()}

    def arguments(self) -> dict[str, Any]:
        return {"model": self.parts[0] if self.questions is None else dict(self._keyed())}

    @property
    def name(self) -> str:
        return " × ".join(dict.fromkeys(part.name for part in self.parts))

    @property
    def n_items(self) -> int:
        return sum(map(len, self.items.values()))

    def part_keys(self) -> Iterable[Any]:
        return self.questions or ()

    def __getitem__(self, question: Hashable) -> RankDistribution:
        return self.parts[0] if self.questions is None else dict(self._keyed())[question]

    def judge_attributes_for(self, data: Any) -> None:
        if super().judge_attributes_for(data) is not None:
            raise FitError("a model with covariates takes one question: fit data[name]")

    def bind(self, items: Any) -> Self:
        if not isinstance(items, dict):
            raise TypeError(
                "Independent is for MultiRankings; for one question use the model itself"
            )
        if self.questions is not None and set(self.questions) != set(items):
            raise ValueError(
                f"the models are for {list(self.questions)}, but the questions are {list(items)}"
            )
        parts = tuple(self[question].bind(labels) for question, labels in items.items())
        return self.copy_with(parts=parts, questions=tuple(items), items=items)

    def labelled(self) -> Self:
        return type(self)({key: part.labelled() for key, part in self._keyed()})

    def wrap(self, rows: MultiRows) -> MultiRankings:
        return MultiRankings.from_rows(self.items, rows)

    def mode(self) -> dict[Hashable, Any]:
        return {key: part.mode() for key, part in self.working_copy().labelled()._keyed()}

    def pairwise_probabilities(self) -> dict[Hashable, Any]:
        return {
            key: part.pairwise_probabilities()
            for key, part in self.working_copy().labelled()._keyed()
        }

    def rank_probabilities(self) -> dict[Hashable, Any]:
        return {
            key: part.rank_probabilities() for key, part in self.working_copy().labelled()._keyed()
        }

    def _each(
        self, rows: MultiRows, weights: Array
    ) -> Iterator[tuple[RankDistribution, Rows, Array]]:
        for question, part in enumerate(self.parts):
            yield part, rows.parts[question], rows.weights_of(question, weights)

    def weighted_leaves(self, rows: MultiRows, weights: Array) -> Iterator[WeightedLeaf]:
        for question, (part, own, w) in zip(self.questions, self._each(rows, weights), strict=True):
            for leaf in part.weighted_leaves(own, w):
                yield leaf._replace(path=(question, *leaf.path))

    def estimate(self, rows: MultiRows) -> Estimate:
        estimates = [part.estimate(own) for part, own in zip(self.parts, rows.parts, strict=True)]
        errors = [(q, each.errors) for q, each in enumerate(estimates) if each.errors is not None]
        total = (
            np.sum([e[rows.codes[q]] * (rows.codes[q] >= 0)[:, None] for q, e in errors], axis=0)
            if errors
            else None
        )
        return Estimate(rows.add_up([each.log_p for each in estimates]), total)

    def cost_ns(self, rows: MultiRows) -> float:
        return sum(part.cost_ns(own) for part, own in zip(self.parts, rows.parts, strict=True))

    def draw_rows(self, n: int, rng: np.random.Generator) -> MultiRows:
        answers = [part.draw_rows(n, rng) for part in self.parts]
        return MultiRows.of_answers(answers, np.ones((len(answers), n), bool))

    def simulate(self, rows: MultiRows, rng: np.random.Generator) -> MultiRows:
        asked = [
            own.take(codes[codes >= 0]) for own, codes in zip(rows.parts, rows.codes, strict=True)
        ]
        answers = [
            part.simulate(own, rng) if len(own) else own
            for part, own in zip(self.parts, asked, strict=True)
        ]
        return MultiRows.of_answers(answers, rows.codes >= 0)

    def require_maximum(self, rows: MultiRows, weights: Array) -> None:
        for question, (part, own, w) in zip(self.questions, self._each(rows, weights), strict=True):
            try:
                part.require_maximum(own, w)
            except FitError as error:
                raise FitError(f"question {question!r}: {error}") from None

    def start(self, rows: MultiRows, weights: Array) -> Self:
        return self.with_parts(part.start(own, w) for part, own, w in self._each(rows, weights))

    def n_starts(self, rows: MultiRows) -> int:
        return max(part.n_starts(own) for part, own in zip(self.parts, rows.parts, strict=True))

    def random_start(self, rows: MultiRows, weights: Array, rng: np.random.Generator) -> Self:
        return self.with_parts(
            part.random_start(own, w, rng) for part, own, w in self._each(rows, weights)
        )

    def escape(self, rows: MultiRows, weights: Array, rng: np.random.Generator) -> Self | None:
        chosen = int(rng.integers(len(self.parts)))
        changed = self.parts[chosen].escape(
            rows.parts[chosen], rows.weights_of(chosen, weights), rng
        )
        return self.with_parts(
            changed if changed and q == chosen else p for q, p in enumerate(self.parts)
        )

    def e_step(self, rows: MultiRows) -> tuple[Array, Any]:
        steps = [part.e_step(own) for part, own in zip(self.parts, rows.parts, strict=True)]
        return rows.add_up([log_p for log_p, _ in steps]), (rows, [payload for _, payload in steps])

    def m_step(self, payload: Any, weights: Array) -> Self:
        rows, payloads = payload
        each = zip(self._each(rows, weights), payloads, strict=True)
        return self.with_parts(
            part.m_step(part.payload_for("m_step", answers, own), w)
            for (part, answers, w), own in each
        )

    def move(self, rows: MultiRows, weights: Array, search: Search) -> Move:
        moves = [part.move(own, w, search) for part, own, w in self._each(rows, weights)]
        counted = [move.n_candidates for move in moves if move.n_candidates is not None]
        unchanged = all(move.model is part for move, part in zip(moves, self.parts, strict=True))
        return Move(
            self if unchanged else self.with_parts(move.model for move in moves),
            all(move.proved for move in moves),
            {key: move.ties for key, move in zip(self.questions, moves, strict=True)},
            sum(counted) if counted else None,
        )

    def slope(self, payload: Any, weights: Array) -> Array:
        rows, payloads = payload
        each = zip(self._each(rows, weights), payloads, strict=True)
        return np.concatenate(
            [
                part.slope(part.payload_for("slope", answers, own), w)
                for (part, answers, w), own in each
            ]
        )

    def arranged(self) -> Self:
        return self.with_parts(part.arranged() for part in self.parts)

    def aligned_with(self, reference: Any, rows: MultiRows, weights: Array) -> Self:
        each = zip(self._each(rows, weights), reference.parts, strict=True)
        return self.with_parts(part.aligned_with(other, own, w) for (part, own, w), other in each)

    def cautions(self, rows: MultiRows, weights: Array) -> list[str]:
        each = zip(self.questions, self._each(rows, weights), strict=True)
        return [
            f"Question {key!r}: {text}"
            for key, (part, own, w) in each
            for text in part.cautions(own, w)
        ]
