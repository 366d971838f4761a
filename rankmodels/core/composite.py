"""Likelihoods made of others, and the plain ones inside them."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import ClassVar, NamedTuple

import numpy as np

from rankmodels._types import Array, Labels
from rankmodels.core.likelihood import Likelihood, Move, Pass
from rankmodels.core.parameters import Parameter, Parameters, Values
from rankmodels.core.plain import PlainLikelihood
from rankmodels.search.optimum import Optimum, Search


@dataclass(frozen=True, eq=False)
class CompositeLikelihood(Likelihood):
    """Its values are its own, followed by each part's."""

    parts: tuple[Likelihood, ...]

    default_method = "em"
    # Whether the parts share out the judges, rather than the questions.
    has_clusters: ClassVar[bool] = False

    @abstractmethod
    def keys(self) -> Iterable[Hashable]: ...

    @abstractmethod
    def part_weights(self, values: Values, weights: Array) -> Iterable[Array]:
        """The weights of each part's rows."""

    def own_parameters(self) -> list[Parameter]:
        return []

    @cached_property
    def parameters(self) -> Parameters:
        table = self.own_parameters()
        for key, part in zip(self.keys(), self.parts, strict=True):
            table += [each._replace(path=(key, *each.path)) for each in part.parameters.table]
        return Parameters(table)

    @cached_property
    def _spans(self) -> list[slice]:
        lengths = [len(self.own_parameters()), *(len(part.parameters.table) for part in self.parts)]
        return [slice(*ends) for ends in pairwise(accumulate(lengths))]

    def split(self, values: Values) -> list[Values]:
        return [values[span] for span in self._spans]

    def joined(self, values: Values, by_part: Iterable[Values]) -> Values:
        """Its own values from ``values``, then the parts'."""
        return (*values[: self._spans[0].start], *chain.from_iterable(by_part))

    def each(self, values: Values) -> Iterator[tuple[Likelihood, Values]]:
        return zip(self.parts, self.split(values), strict=True)

    def weighted(
        self, values: Values, weights: Array
    ) -> Iterator[tuple[Hashable, Likelihood, Values, Array]]:
        by_part = self.part_weights(values, weights)
        return zip(self.keys(), self.parts, self.split(values), by_part, strict=True)

    def em_steps(self, values: Values) -> list[Pass[Values]]:
        return [
            part.em_step(own) if part.parameters.size else _constant(part, own, own)
            for part, own in self.each(values)
        ]

    def gradients(self, values: Values) -> list[Pass[Array]]:
        return [
            part.gradient(own) if part.parameters.size else _constant(part, own, np.zeros(0))
            for part, own in self.each(values)
        ]

    def scores(self, values: Values) -> list[tuple[Array, Array]]:
        return [
            part.row_scores(own)
            if part.parameters.size
            else (part.log_prob(own).log_p, np.zeros((len(part.rows), 0)))
            for part, own in self.each(values)
        ]

    def log_prior(self, values: Values) -> float:
        return sum(part.log_prior(own) for part, own in self.each(values))

    @cached_property
    def cost_ns(self) -> float:
        return sum(part.cost_ns for part in self.parts)

    @property
    def n_plain_models(self) -> int:
        return sum(part.n_plain_models for part in self.parts)

    def improve_centers(self, values: Values, weights: Array, search: Search) -> Move:
        found: dict[Labels, Optimum] = {}
        moved, proved, has_changed = [], True, False
        for key, part, own, own_weights in self.weighted(values, weights):
            move = part.improve_centers(own, own_weights, search)
            moved.append(move.values)
            found |= {(key, *path): optimum for path, optimum in move.found.items()}
            proved, has_changed = proved and move.proved, has_changed or move.values is not own
        return Move(self.joined(values, moved) if has_changed else values, found, proved)

    def arranged(self, values: Values, weights: Array, like: Values | None = None) -> Values:
        """The same distribution with interchangeable clusters by size, or matched to those of ``like``."""
        reference = values if like is None else like
        by_part = [
            arranged(part, own, own_weights, None if like is None else other)
            for (_, part, other, own_weights), own in zip(
                self.weighted(reference, weights), self.split(values), strict=True
            )
        ]
        return self.joined(values, by_part)


def _constant[T](part: Likelihood, values: Values, outcome: T) -> Pass[T]:
    return Pass(part.log_prob(values).log_p, lambda _: outcome)


def arranged(
    likelihood: Likelihood, values: Values, weights: Array, like: Values | None = None
) -> Values:
    if not isinstance(likelihood, CompositeLikelihood):
        return values
    return likelihood.arranged(values, weights, like)


class Leaf(NamedTuple):
    """A plain model inside a fit. It is ``shared`` if other clusters have a part of its judges."""

    path: Labels
    likelihood: PlainLikelihood
    values: Values
    weights: Array
    shared: bool = False

    def central_order(self) -> Array | None:
        return self.likelihood.central_order(self.values)


def leaves(likelihood: Likelihood, values: Values, weights: Array) -> Iterator[Leaf]:
    if isinstance(likelihood, PlainLikelihood):
        yield Leaf((), likelihood, values, weights)
        return
    assert isinstance(likelihood, CompositeLikelihood)
    is_shared = likelihood.has_clusters and len(likelihood.parts) > 1
    for key, part, own, own_weights in likelihood.weighted(values, weights):
        for leaf in leaves(part, own, own_weights):
            yield leaf._replace(path=(key, *leaf.path), shared=leaf.shared or is_shared)


def with_leaf(likelihood: Likelihood, path: Labels, leaf: PlainLikelihood) -> Likelihood:
    """The same likelihood with one of its plain ones replaced."""
    if not isinstance(likelihood, CompositeLikelihood):
        return leaf
    parts = [
        with_leaf(part, path[1:], leaf) if key == path[0] else part
        for key, part in zip(likelihood.keys(), likelihood.parts, strict=True)
    ]
    return replace(likelihood, parts=tuple(parts))
