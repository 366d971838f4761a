"""The chance of each cluster before a judge's rankings are seen: alike for all, or by attributes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rankmodels import limits
from rankmodels._types import Array
from rankmodels.core.domains import Proportions
from rankmodels.core.parameters import Parameter
from rankmodels.families.attributes import distinct_judges
from rankmodels.families.design import Design
from rankmodels.families.logit import Coefficients


class Shares(ABC):
    """A small model with one parameter. Tables are ``[cluster, judge]``, or have one column for all."""

    @cached_property
    @abstractmethod
    def parameter(self) -> Parameter: ...

    def on(self, judges: pd.DataFrame | None) -> Shares:
        """The same model for judges with these attributes."""
        return self

    @abstractmethod
    def chances(self, value: Array) -> Array: ...

    @abstractmethod
    def overall(self, value: Array) -> Array:
        """Each cluster's share of the population."""

    @abstractmethod
    def with_sizes(self, sizes: Array) -> Array:
        """The value at which all judges have chances in these proportions."""

    @abstractmethod
    def improved(self, value: Array, counts: Array) -> Array:
        """A value that is no worse for these weights of the judges in each cluster."""

    @abstractmethod
    def scores(self, value: Array, memberships: Array) -> Array:
        """``[judge, entry]`` derivatives."""

    @abstractmethod
    def reordered(self, value: Array, order: Array) -> Array: ...

    @abstractmethod
    def arguments(self, value: Array) -> dict[str, Any]:
        """For the fitted model."""

    def draw_judges(self, n: int, rng: np.random.Generator) -> pd.DataFrame | None:
        return None

    def cautions(self, value: Array, weights: Array) -> list[str]:
        return []

    def terms(self) -> dict[str, list[str]]:
        return {}


@dataclass(frozen=True, eq=False)
class CommonShares(Shares):
    n_clusters: int
    given: tuple[float, ...] | None

    @cached_property
    def parameter(self) -> Parameter:
        fixed = None if self.given is None else np.array(self.given)
        return Parameter("proportions", Proportions(self.n_clusters), (), fixed)

    def chances(self, value: Array) -> Array:
        return value[:, None]

    def overall(self, value: Array) -> Array:
        return value

    def with_sizes(self, sizes: Array) -> Array:
        return sizes / sizes.sum()

    def improved(self, value: Array, counts: Array) -> Array:
        return self.with_sizes(counts.sum(axis=1))

    def scores(self, value: Array, memberships: Array) -> Array:
        return (memberships.T - value)[:, 1:]

    def reordered(self, value: Array, order: Array) -> Array:
        return value[order]

    def arguments(self, value: Array) -> dict[str, Any]:
        return {"proportions": value}


@dataclass(frozen=True, eq=False)
class LogitShares(Shares):
    """A multinomial logit, whose ``design`` was learnt from ``population`` with its ``weights``."""

    design: Design
    basis: Array
    given: Any
    population: pd.DataFrame
    weights: Array
    judges: pd.DataFrame | None = None

    @cached_property
    def parameter(self) -> Parameter:
        domain = Coefficients(self.design.names, self.basis)
        return Parameter("coefficients", domain, (), self.given and domain.encode(self.given, ()))

    def on(self, judges: pd.DataFrame | None) -> LogitShares:
        return replace(self, judges=judges)

    @cached_property
    def _covariates(self) -> Array:
        """``[judge, cluster, coordinate]``, about each judge's mean."""
        matrix = self.design.matrix(self.judges)
        return (matrix - matrix.mean(axis=1, keepdims=True)) @ self.basis

    @cached_property
    def _by_coordinate(self) -> Array:
        """``[coordinate, cluster, judge]``: numpy is slow where the last axis is short."""
        return np.ascontiguousarray(self._covariates.T)

    def chances(self, value: Array) -> Array:
        if self.judges is None:
            return self.overall(value)[:, None]
        utility = np.tensordot(value, self._by_coordinate, 1)
        chances = np.exp(np.maximum(utility - utility.max(axis=0), -600))
        return chances / chances.sum(axis=0)

    @cached_property
    def _on_population(self) -> tuple[LogitShares, Array]:
        judges, inverse = distinct_judges(self.population)
        return self.on(judges), np.bincount(inverse, self.weights) / self.weights.sum()

    def overall(self, value: Array) -> Array:
        everyone, shares = self._on_population
        return everyone.chances(value) @ shares

    def _nearest(self, utility: Array) -> Array:
        """The value that gives the population these ``[judge, cluster]`` utilities."""
        covariates = self._on_population[0]._covariates
        targets = np.broadcast_to(utility, covariates.shape[:2]).ravel()
        return self._solver @ targets

    @cached_property
    def _solver(self) -> Array:
        return np.linalg.pinv(self._on_population[0]._covariates.reshape(-1, len(self.basis)))

    def with_sizes(self, sizes: Array) -> Array:
        return self._nearest(np.log(sizes))

    def reordered(self, value: Array, order: Array) -> Array:
        if (order == np.arange(len(order))).all():
            return value
        return self._nearest((self._on_population[0]._covariates @ value)[:, order])

    def scores(self, value: Array, memberships: Array) -> Array:
        return np.einsum("kj,jkc->jc", memberships - self.chances(value), self._covariates)

    def information(self, value: Array, weights: Array) -> Array:
        chances, covariates = self.chances(value), self._by_coordinate
        deviations = covariates - (chances * covariates).sum(axis=1, keepdims=True)
        root = (deviations * np.sqrt(chances * weights)).reshape(len(value), -1)
        return root @ root.T

    def pull(self, excess: Array) -> Array:
        """The gradient, from each cluster's weights of the judges less those expected."""
        return np.tensordot(self._by_coordinate, excess)

    def improved(self, value: Array, counts: Array) -> Array:
        """One of Newton's steps, halved until it gains."""
        weights, chances = counts.sum(axis=0), self.chances(value)
        gradient = self.pull(counts - chances * weights)
        ridge = limits.NEGLIGIBLE_INFORMATION * weights.sum() * np.eye(len(value))
        step = np.linalg.solve(self.information(value, weights) + ridge, gradient)
        step /= max(np.abs(step).max() / 2, 1.0)
        for _ in range(limits.MAX_HALVINGS // 4):
            if (counts * np.log(self.chances(value + step) / chances)).sum() >= 0:
                return value + step
            step /= 2
        return value

    def arguments(self, value: Array) -> dict[str, Any]:
        return {
            "coefficients": self.parameter.domain.decode(value, ()),
            "judge_attributes": self.population,
            "judge_weights": None if (self.weights == 1).all() else self.weights.tolist(),
        }

    def draw_judges(self, n: int, rng: np.random.Generator) -> pd.DataFrame:
        drawn = rng.choice(len(self.weights), n, p=self.weights / self.weights.sum())
        return self.population.iloc[drawn].reset_index(drop=True)

    def cautions(self, value: Array, weights: Array) -> list[str]:
        """Separation shows as a direction that has lost nearly all the curvature it had at 0."""
        sizes, axes = np.linalg.eigh(self.information(value, weights))
        flattest = axes[:, 0]
        if sizes[0] > 1e-4 * flattest @ self.information(0 * value, weights) @ flattest:
            return []
        return [
            f"The membership model is separated: {self.design.involved_in(self.basis @ flattest)} "
            "rule some judges out of a cluster, so they have no finite estimate."
        ]

    def terms(self) -> dict[str, list[str]]:
        return {term: names for term, names in self.design.terms.items() if ":" in term}
