"""A mixture's likelihood: its EM step, its derivatives and its draws."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
lazy from scipy.optimize import linear_sum_assignment

from rankmodels._kernels.counts import posterior
from rankmodels._types import Array
from rankmodels.core.composite import CompositeLikelihood
from rankmodels.core.likelihood import Likelihood, Marginal, Pass
from rankmodels.core.parameters import Parameter, Values
from rankmodels.core.plain import best_order
from rankmodels.core.specification import Specification
from rankmodels.data.observations import Observations, stacked
from rankmodels.data.panel import Panel
from rankmodels.errors import FitError
from rankmodels.families.shares import Shares
from rankmodels.orders.completions import Estimate


@dataclass(frozen=True, eq=False)
class MixtureLikelihood(CompositeLikelihood):
    """The first value is that of ``shares``. Clusters of one of the ``kinds`` may trade places.

    The parts are tied to the panel's answers. A judge with several rows belongs to one cluster, and
    each of those rows has an equal part of the judge's log-probability.
    """

    kinds: tuple[int, ...]
    shares: Shares
    panel: Panel
    parts_have_covariates: bool

    has_clusters = True

    def on(self, rows: Observations) -> Self:
        panel = Panel.of(rows, self.parts_have_covariates)
        moved = {part: part.on(panel.answers) for part in set(self.parts)}
        return replace(
            self, rows=rows, parts=tuple(map(moved.__getitem__, self.parts)), panel=panel
        )

    @property
    def rows_are_independent(self) -> bool:
        return not self.panel.has_repeats

    def keys(self) -> Iterable[int]:
        return range(len(self.parts))

    def own_parameters(self) -> list[Parameter]:
        return [self.shares.parameter]

    def assembled(self, sizes: Array, by_part: Iterable[Values]) -> Values:
        """The clusters' values, with shares like ``sizes`` unless those are given."""
        given = self.parameters.fixed[0]
        return self.joined((self.shares.with_sizes(sizes) if given is None else given,), by_part)

    def distribution(self, values: Values) -> Specification:
        clusters = [part.distribution(own) for part, own in self.each(values)]
        return self.model.replace(model=clusters, **self.shares.arguments(values[0]))

    @cached_property
    def judges_shares(self) -> Shares:
        attributes = self.rows.attributes
        return self.shares.on(
            None if attributes is None else attributes.iloc[self.panel.first_rows]
        )

    def by_cluster(self, values: Values) -> Array:
        """``[cluster, answer]`` log-probabilities."""
        return np.array([part.log_prob(own).log_p for part, own in self.each(values)])

    def posterior(self, values: Values, by_cluster: Iterable[Array]) -> tuple[Array, Array]:
        """Each judge's log-probability, and their ``[cluster, judge]`` memberships."""
        by_judge = self.panel.add_up(np.asarray(by_cluster))
        return posterior(by_judge, self.judges_shares.chances(values[0]))

    def memberships(self, values: Values) -> Array:
        """``[cluster, row]`` posterior probabilities."""
        return self.panel.on_rows(self.posterior(values, self.by_cluster(values))[1])

    def _split(self, memberships: Array, weights: Array) -> list[Array]:
        """Each cluster's weights of the answers."""
        return [*map(self.panel.answer_weights, memberships * self.panel.judge_weights(weights))]

    def part_weights(self, values: Values, weights: Array) -> list[Array]:
        return self._split(self.posterior(values, self.by_cluster(values))[1], weights)

    def log_prob(self, values: Values) -> Estimate:
        estimates = [part.log_prob(own) for part, own in self.each(values)]
        log_p, memberships = self.posterior(values, [each.log_p for each in estimates])
        errors = [
            membership * self.panel.add_up(each.errors.T)
            for membership, each in zip(memberships, estimates, strict=True)
            if each.errors is not None
        ]
        by_row = self.panel.shared_out
        return Estimate(by_row(log_p), by_row(np.sum(errors, axis=0)).T if errors else None)

    def em_step(self, values: Values) -> Pass[Values]:
        steps = self.em_steps(values)
        log_p, memberships = self.posterior(values, [step.log_p for step in steps])

        def m_step(weights: Array) -> Values:
            own, counts = values[0], memberships * self.panel.judge_weights(weights)
            if (
                self.shares.parameter.is_free
                and self.shares.parameter.domain.size(0)
                and weights.any()
            ):
                own = self.judges_shares.improved(own, counts)
            by_part = zip(steps, map(self.panel.answer_weights, counts), strict=True)
            return self.joined((own,), [step.given(split) for step, split in by_part])

        return Pass(self.panel.shared_out(log_p), m_step)

    def _own_scores(self, values: Values, memberships: Array) -> Array:
        if not self.shares.parameter.is_free:
            return memberships.T[:, :0]
        return self.judges_shares.scores(values[0], memberships)

    def gradient(self, values: Values) -> Pass[Array]:
        steps = self.gradients(values)
        log_p, memberships = self.posterior(values, [step.log_p for step in steps])

        def gradient(weights: Array) -> Array:
            by_part = zip(steps, self._split(memberships, weights), strict=True)
            own = self.panel.judge_weights(weights) @ self._own_scores(values, memberships)
            return np.concatenate([own, *(step.given(split) for step, split in by_part)])

        return Pass(self.panel.shared_out(log_p), gradient)

    def row_scores(self, values: Values) -> tuple[Array, Array]:
        by_cluster, scores = zip(*self.scores(values), strict=True)
        log_p, memberships = self.posterior(values, by_cluster)
        by_part = [
            own * self.panel.add_up(each.T) for own, each in zip(memberships, scores, strict=True)
        ]
        by_judge = np.vstack([self._own_scores(values, memberships).T, *by_part])
        return self.panel.shared_out(log_p), self.panel.shared_out(by_judge).T

    def terms(self) -> dict[str, list[str]]:
        return self.shares.terms() if self.shares.parameter.is_free else {}

    def references(self) -> list[str]:
        return ["Membership coefficients are log odds against cluster 0."] * bool(self.terms())

    def require_maximum(self, weights: Array) -> None:
        by_judge = self.panel.judge_weights(weights)
        by_answer = self.panel.answer_weights(by_judge)
        noun, used = (
            ("judges", by_judge) if self.panel.has_repeats else ("distinct rows", by_answer)
        )
        if len(self.parts) > (count := np.count_nonzero(used)) and self.parameters.free:
            raise FitError(f"{len(self.parts)} clusters cannot be told apart in {count} {noun}")
        for part in dict.fromkeys(self.parts):
            part.require_maximum(by_answer)

    def cautions(self, values: Values, weights: Array) -> list[str]:
        log_p, weights = self.by_cluster(values), self.panel.judge_weights(weights)
        empty = self.posterior(values, log_p)[1] @ weights < min(0.01, 1e-3 * weights.sum())
        notes = [
            f"Cluster {k} is empty: fewer clusters fit as well." for k in np.flatnonzero(empty)
        ]
        log_p = np.maximum(log_p, -1e6)
        for a, b in itertools.combinations(np.flatnonzero(~empty), 2):
            if np.abs(log_p[a] - log_p[b]).max() < 1e-2:
                notes.append(f"Clusters {a} and {b} are the same: fewer clusters fit as well.")
        if self.shares.parameter.is_free and not notes:
            return self.judges_shares.cautions(values[0], weights)
        return notes

    def arranged(self, values: Values, weights: Array, like: Values | None = None) -> Values:
        kinds = np.array(self.kinds)
        if like is None:
            order, sizes = np.arange(len(kinds)), self.shares.overall(values[0])
            for alike in (np.flatnonzero(kinds == kind) for kind in set(self.kinds)):
                order[alike] = alike[np.argsort(-sizes[alike], kind="stable")]
        else:
            overlap = self.memberships(like) * weights @ self.memberships(values).T
            overlap[kinds[:, None] != kinds] = -np.inf
            order = linear_sum_assignment(overlap, maximize=True)[1]
        by_part, own = self.split(values), self.shares.reordered(values[0], order)
        return super().arranged(self.joined((own,), [by_part[k] for k in order]), weights, like)

    # Draws and marginals.

    def _from_clusters(
        self,
        values: Values,
        labels: Array,
        draw: Callable[[Likelihood, Values, Array], Observations],
    ) -> Observations:
        members = [np.flatnonzero(labels == k) for k in self.keys()]
        pieces = [
            draw(part, own, index)
            for (part, own), index in zip(self.each(values), members, strict=True)
            if len(index)
        ]
        return stacked(pieces).take(np.argsort(np.concatenate(members)))

    def draw(self, values: Values, n: int, rng: np.random.Generator) -> Observations:
        judges = self.shares.draw_judges(n, rng)
        labels = _draw_labels(self.shares.on(judges).chances(values[0]), n, rng)
        drawn = self._from_clusters(
            values, labels, lambda part, own, at: part.draw(own, len(at), rng)
        )
        if judges is None:
            return drawn
        # Clusters with covariates have drawn judges of their own, and must answer for these.
        with_judges = drawn.with_attributes(judges)
        return (
            self.on(with_judges).simulate(values, rng)
            if self.parts_have_covariates
            else with_judges
        )

    def simulate(self, values: Values, rng: np.random.Generator) -> Observations:
        def draw(part: Likelihood, own: Values, index: Array) -> Observations:
            return part.on(self.rows.take(index)).simulate(own, rng)

        labels = _draw_labels(
            self.judges_shares.chances(values[0]), len(self.panel.first_rows), rng
        )
        drawn = self._from_clusters(values, self.panel.on_rows(labels), draw)
        return drawn.with_attributes(self.rows.attributes)

    def mode(self, values: Values) -> Array:
        return best_order(
            self, values, np.array([part.mode(own) for part, own in self.each(values)])
        )

    def pair_marginals(self, values: Values) -> Marginal:
        return self._mean(values, [part.pair_marginals(own) for part, own in self.each(values)])

    def rank_marginals(self, values: Values) -> Marginal:
        return self._mean(values, [part.rank_marginals(own) for part, own in self.each(values)])

    def _mean(self, values: Values, marginals: list[Marginal]) -> Marginal:
        table = np.tensordot(self.shares.overall(values[0]), [each.table for each in marginals], 1)
        return Marginal(table, min((each.n_draws for each in marginals if each.n_draws), default=0))


def _draw_labels(chances: Array, n: int, rng: np.random.Generator) -> Array:
    return (rng.random(n) >= np.cumsum(chances, axis=0)[:-1]).sum(axis=0)
