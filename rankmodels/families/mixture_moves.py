"""A mixture's starts, and the bold moves by which it leaves a local maximum."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from rankmodels._kernels.counts import weighted_sum
from rankmodels._types import Array
from rankmodels.core.likelihood import Likelihood
from rankmodels.core.parameters import Values
from rankmodels.core.plain import PlainLikelihood
from rankmodels.families.mixture import MixtureLikelihood
from rankmodels.search.centers import needs_annealing
from rankmodels.search.optimum import Search


def seeded_start(mixture: MixtureLikelihood, weights: Array, rng: np.random.Generator) -> Values:
    """Seeds that are typical judges or, as in k-means++, far apart. ``weights`` are the judges'."""
    by_part, log_p, apart = {}, np.full(len(weights), -np.inf), rng.random() < 0.5
    for turn, k in enumerate(rng.permutation(len(mixture.parts))):
        appeal = _unexplained(weights, log_p) if apart and turn else weights
        seeded = _seeded(mixture, k, weights, appeal, rng)
        by_part[k] = sharpened(mixture.parts[k], seeded, np.exp(rng.uniform(-0.5, 0.7)))
        if apart:
            own = mixture.parts[k].log_prob(by_part[k]).log_p
            log_p = np.maximum(log_p, mixture.panel.add_up(own[None])[0])
    return mixture.assembled(np.ones(len(by_part)), [by_part[k] for k in sorted(by_part)])


class Moves:
    """One move from a peak. No kind serves all data, so `any` draws one."""

    def __init__(
        self, mixture: MixtureLikelihood, values: Values, weights: Array, rng: np.random.Generator
    ) -> None:
        self.mixture, self.values, self.weights, self.rng = mixture, values, weights, rng
        self.parts, self.by_part = mixture.parts, mixture.split(values)
        self.sizes = mixture.shares.overall(values[0]) + 0.01

    def any(self) -> Values:
        odds: dict[Callable[[], Values | None], float] = {
            self.nudge: 0.12,
            self.reseat_at_unexplained: 0.28,
            self.reseat: 0.1,
            self.twin: 0.15,
            self.split: 0.1,
            self.trade_judges: 0.18,
            self.flatten: 0.07,
        }
        move = list(odds)[np.searchsorted(np.cumsum([*odds.values()])[:-1], self.rng.random())]
        return move() or self.split()

    @cached_property
    def _posterior(self) -> tuple[Array, Array]:
        return self.mixture.posterior(self.values, self.mixture.by_cluster(self.values))

    @cached_property
    def _spare(self) -> int:
        by_loss = _by_loss(self.sizes - 0.01, self._posterior[1], self.weights)
        return int(by_loss[(self.rng.geometric(0.35) - 1) % len(by_loss)])

    def _moved(self) -> Values:
        return self.mixture.assembled(self.sizes, self.by_part)

    def nudge(self) -> Values | None:
        """All centres a little, or one further."""
        k, rng = len(self.parts), self.rng
        is_all = rng.random() < 0.4
        steps = np.ones(k, int) if is_all else rng.integers(1, 4) * (rng.permutation(k) == 0)
        weights = self.mixture.panel.answer_weights(self.weights)
        nudged = [
            _nudged(part, own, weights, n_steps, rng)
            for part, own, n_steps in zip(self.parts, self.by_part, steps, strict=True)
        ]
        if not any(nudged):
            return None
        kept = [new or old for new, old in zip(nudged, self.by_part, strict=True)]
        return self.mixture.joined(self.values, kept)

    def reseat(self, appeal: Array | None = None) -> Values:
        """The spare cluster starts again, at one judge."""
        k, appeal = self._spare, self.weights if appeal is None else appeal
        seeded = _seeded(self.mixture, k, self.weights, appeal, self.rng)
        self.by_part[k] = sharpened(self.parts[k], seeded, self.rng.uniform(0.7, 2))
        self.sizes[k] = self.rng.uniform(0.1, 1) / len(self.parts)
        return self._moved()

    def reseat_at_unexplained(self) -> Values:
        return self.reseat(_unexplained(self.weights, self._posterior[0]))

    def _share_another(self) -> tuple[int, Array]:
        """Give the spare cluster half the size of another. That one, and its judges' weights."""
        k, sizes = self._spare, self.sizes
        sizes[k] = 0
        other = int(self.rng.choice(len(sizes), p=sizes / sizes.sum()))
        sizes[k] = sizes[other] = sizes[other] / 2
        return other, (self._posterior[1][other] + 1e-9) * self.weights

    def twin(self) -> Values | None:
        """The spare cluster becomes a nudged copy of another."""
        k, (other, own) = self._spare, self._share_another()
        if self.mixture.kinds[k] != self.mixture.kinds[other]:
            return None
        weights = self.mixture.panel.answer_weights(own)
        if not (twin := _nudged(self.parts[k], self.by_part[other], weights, 2, self.rng)):
            return None
        self.by_part[k] = twin
        return self._moved()

    def split(self) -> Values:
        """The spare cluster starts at one judge of another, which makes room."""
        k, (other, own), rng = self._spare, self._share_another(), self.rng
        seeded = _seeded(self.mixture, k, own, own, rng)
        self.by_part[k] = sharpened(self.parts[k], seeded, rng.uniform(1, 3))
        self.by_part[other] = sharpened(self.parts[other], self.by_part[other], rng.uniform(0.3, 1))
        return self._moved()

    def trade_judges(self) -> Values:
        """Some judges change clusters at random, and each cluster starts again from its own."""
        memberships, rng, k = self._posterior[1].copy(), self.rng, len(self.parts)
        is_traded = rng.random(len(self.weights)) < rng.uniform(0.05, 0.4)
        clusters = rng.choice(k, is_traded.sum(), p=self.sizes / self.sizes.sum())
        memberships[:, is_traded] = np.eye(k)[:, clusters]
        by_cluster = (memberships + 1e-3) * self.weights
        self.sizes, by_answer = by_cluster.sum(axis=1), self.mixture.panel.answer_weights
        self.by_part = [
            part.seed(by_answer(own)) for part, own in zip(self.parts, by_cluster, strict=True)
        ]
        return self._moved()

    def flatten(self) -> Values:
        """All clusters widen, which frees the judges that they held by fitting them too closely."""
        self.by_part = [
            sharpened(part, own, self.rng.uniform(0.2, 0.7))
            for part, own in zip(self.parts, self.by_part, strict=True)
        ]
        return self._moved()


def annealed_clusters(
    mixture: MixtureLikelihood, values: Values, weights: Array
) -> Iterator[Values]:
    """A cluster whose rugged centre is unclear, started again from a full search for one.

    The judges count as if it were uniform, which cancels what the other clusters explain.
    """
    by_cluster, sizes = mixture.by_cluster(values), mixture.shares.overall(values[0])
    memberships, by_answer = mixture.posterior(values, by_cluster)[1], mixture.panel.answer_weights
    for k in _by_loss(sizes, memberships, weights):
        part, by_part = mixture.parts[k], mixture.split(values)
        if not isinstance(part, PlainLikelihood) or not part.parameters.n_centers:
            continue
        if not needs_annealing(
            part.center_problem(by_part[k], by_answer(weights * memberships[k]))
        ):
            continue
        log_p, shares = by_cluster.copy(), sizes + 0.01
        log_p[k], shares[k] = part.log_uniform(by_part[k]), max(sizes[k], 1 / len(sizes))
        left = by_answer(
            weights * mixture.posterior(mixture.assembled(shares, by_part), log_p)[1][k]
        )
        by_part[k] = part.improve_centers(part.seed(left), left, Search()).values
        yield mixture.assembled(shares, by_part)


def _by_loss(sizes: Array, memberships: Array, weights: Array) -> Array:
    """The clusters by what is lost without each, which is least where others can take its judges."""
    losses = weights.sum() * np.log1p(-0.9999 * sizes) - np.log1p(-0.9999 * memberships) @ weights
    return np.argsort(losses)


def _seeded(
    mixture: MixtureLikelihood, k: int, weights: Array, appeal: Array, rng: np.random.Generator
) -> Values:
    """Cluster k started at one judge, who is drawn in proportion to ``appeal``."""
    return at_judge(mixture, k, weights, rng.choice(len(weights), p=appeal / appeal.sum()))


def at_judge(mixture: MixtureLikelihood, k: int, weights: Array, judge: int) -> Values:
    focus = 0.05 * weights
    focus[judge] += weights.sum()
    return mixture.parts[k].seed(mixture.panel.answer_weights(focus) / len(mixture.parts))


def _unexplained(weights: Array, log_p: Array) -> Array:
    """Large for the rows that occur more often than their probabilities suggest."""
    shares = weights / weights.sum()
    surprise = np.log(np.maximum(shares, 1e-300)) - np.maximum(log_p, -1e6)
    surprise -= min(weighted_sum(shares, surprise), surprise[shares > 0].max() - 1e-6)
    return shares * np.maximum(surprise, 0) ** 2


def _nudged(
    likelihood: Likelihood, values: Values, weights: Array, n_steps: int, rng: np.random.Generator
) -> Values | None:
    nudged = None
    for _ in range(n_steps):
        nudged = likelihood.perturb(nudged or values, weights, rng)
    return nudged


def sharpened(likelihood: Likelihood, values: Values, factor: float) -> Values:
    """Scaling the optimiser's vector makes a model more concentrated, or less."""
    vector = likelihood.parameters.to_vector(values)
    within = likelihood.parameters.range(vector)
    return likelihood.parameters.from_vector(
        np.clip(vector * factor, within.lower, within.upper), values
    )
