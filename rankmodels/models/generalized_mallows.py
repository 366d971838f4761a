"""Generalized Mallows models."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from rankmodels._kernels.counts import weighted_sum
from rankmodels._kernels.permutations import all_orders, invert, relative_orders
from rankmodels._threads import checkpoint
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.data.rows import Rows, equal_rows
from rankmodels.distances import _cayley
from rankmodels.distribution import completions, generic, optimize
from rankmodels.distribution.base import Move, RankDistribution, Search
from rankmodels.distribution.centered import place_by_center
from rankmodels.distribution.completions import Estimate
from rankmodels.distribution.domains import LARGE, Center, Concentrations, Domain
from rankmodels.distribution.guides import REPLICATES
from rankmodels.models import stages
from rankmodels.search import local
from rankmodels.search.optimum import MAX_TIES, Optimum, tolerance
from rankmodels.search.ordering import best_by_stages, subset_members
from rankmodels.search.problem import AdditiveScore, CenterProblem

_PROVED_KENDALL_ITEMS = 14
_LISTING_NS = 2e8
# Stands for θ = ∞ in products with terms that may be 0.
_ENDLESS = 1e30


class GeneralizedMallows(RankDistribution):
    """A Mallows model with one θ per position of the centre: ``P(x) ∝ exp(-Σ_j θ_j S_j(x))``.

    For the centre's j-th item, S_j counts the later items put ahead of it (Kendall), says whether
    it shares a cycle with a later item (Cayley), or whether it is out of place (Hamming). If a
    judge saw only some items, each keeps its θ. At most 200 items.

    Parameters
    ----------
    center : list, optional
        The items, best first.
    theta : list, optional
        m - 1 numbers of at least 0, or m for Hamming.
    distance : {"kendall", "cayley", "hamming"}

    References
    ----------
    Fligner and Verducci (1986), "Distance based ranking models", JRSS B 48.

    Examples
    --------
    >>> rm.fit(GeneralizedMallows(), rm.datasets.load("rugby")).params.round(2).tolist()
    [0.0, 0.73, 1.1]
    """

    parameters: ClassVar[dict[str, Domain]] = {"center": Center(), "theta": Concentrations()}
    default_method = "em"
    max_items = 200

    def __init__(
        self,
        center: Iterable[Hashable] | None = None,
        theta: Iterable[float] | None = None,
        distance: str = "kendall",
        *,
        items: Iterable[Hashable] | None = None,
    ) -> None:
        if distance not in stages.BY_NAME:
            raise ValueError(f"distance must be one of {list(stages.BY_NAME)}, not {distance!r}")
        self.set_options(distance=distance)
        super().__init__(center, theta, items=items)
        if self.items is not None:
            self.bind(self.items)

    @property
    def name(self) -> str:
        return f"Generalized Mallows ({self.distance})"

    @property
    def _stages(self) -> stages.Stages:
        return stages.BY_NAME[self.distance]

    def _n_thetas(self) -> int:
        return self.n_items - 1 + self._stages.last_is_free

    def bind(self, items: Any) -> Self:
        model = super().bind(items)
        if "theta" in self.given and len(self.theta) != model._n_thetas():
            raise ValueError(f"theta needs {model._n_thetas()} numbers for {len(items)} items")
        return model

    def initial_values(self, rows: Rows, weights: Array) -> dict[str, Any]:
        return {"theta": np.full(self._n_thetas(), 0.7 * min(1, 8 / self.n_items))}

    def _theta(self) -> Array:
        """One θ for each position, the last being idle where it has no term."""
        return np.minimum(np.append(self.values["theta"], 0.0)[: self.n_items], _ENDLESS)

    def _joins_paths(self, group: Group) -> bool:
        finer = self._stages.refine(group)
        listable = completions.can_list(group, finer, self._stages.cost_ns(finer))
        return self.distance == "cayley" and not listable

    def _sum(self, relative: Array, group: Group, theta: Array) -> Array:
        """Per row, side by side: the replicates of ``log Σ exp(-θ · terms)``, and the terms' means."""
        finer = self._stages.refine(group)
        if finer == group:
            return np.column_stack(self._stages.log_sum(relative, group, theta))
        if self._joins_paths(group):
            return _cayley.simulate_ties(relative, group, theta, REPLICATES)
        plan = completions.plan(group, finer, self._stages.cost_ns)
        finer = plan.finer
        relative, n_listed = groups.sort_within(relative, group), len(plan.positions)

        def work(part: slice) -> Array:
            own = theta if theta.ndim == 1 else np.repeat(theta[part], n_listed, axis=0)
            logs, terms = self._stages.log_sum(completions.expand(relative[part], plan), finer, own)
            shares = completions.shares(logs, plan)
            means = np.einsum("rc,rck->rk", shares, terms.reshape(*shares.shape, -1))
            return np.hstack([completions.add_up(logs[:, None, None], plan)[:, 0], means])

        return completions.in_chunks(work, relative, plan, self._stages.cost_ns(finer))

    def _pattern(self, order: Array, group: Group, ranks: Array) -> tuple[Array, Array, Array]:
        """For each centre and row: log-probability replicates, the gradient in θ, and whose θ."""
        k, theta = len(group), self._theta()
        held = (
            np.arange(k) if k == self.n_items else np.sort(ranks[:, order], axis=2).reshape(-1, k)
        )
        log_normalizer, means = self._stages.normalizer(theta[held])
        summed = self._sum(relative_orders(order, ranks), group, theta[held])
        log_p = summed[:, :-k] - np.reshape(log_normalizer, (-1, 1))
        log_p[log_p < -_ENDLESS / 2] = -np.inf
        return log_p, means - summed[:, -k:], held

    def _evaluate(self, rows: Rows) -> tuple[Estimate, Array]:
        """The estimate, and each row's gradient in the θ of each position."""
        ranks, pieces = invert(self.values["center"])[None], []
        gradient = np.zeros((len(rows), self.n_items))
        for group, index, order in rows.patterns:
            log_p, own, held = self._pattern(order, group, ranks)
            pieces.append((index, Estimate.of_replicates(log_p)))
            gradient[index if held.ndim == 1 else (index[:, None], held)] = own
        return Estimate.gather(len(rows), pieces), gradient

    def score_centers(self, rows: Rows, weights: Array, centers: Array) -> Array:
        scores, ranks = np.zeros(len(centers)), invert(centers)
        for group, index, order in rows.patterns:
            step = max(1, 100_000 // order.size)
            for start in range(0, len(centers), step):
                checkpoint()
                log_p = completions.log_mean(
                    self._pattern(order, group, ranks[start : start + step])[0]
                )
                scores[start : start + step] += (
                    np.maximum(log_p, -_ENDLESS).reshape(-1, len(index)) @ weights[index]
                )
        return scores

    def estimate(self, rows: Rows) -> Estimate:
        return self._evaluate(rows)[0]

    def cost_ns(self, rows: Rows) -> float:
        total = 0.0
        for group, index, _ in rows.patterns:
            if self._joins_paths(group):
                each = _cayley.joining_cost_ns(group)
            else:
                plan = completions.plan(group, self._stages.refine(group), self._stages.cost_ns)
                each = len(plan.positions) * self._stages.cost_ns(plan.finer)
            total += 1e4 + len(index) * each
        return total

    def slope(self, payload: Any, weights: Array) -> Array:
        return np.einsum("r,rk->k", weights, payload[1])[: len(self.vector())]

    def e_step(self, rows: Rows) -> tuple[Array, Any]:
        estimate, gradient = self._evaluate(rows)
        return estimate.log_p, (rows, gradient)

    def m_step(self, payload: Any, weights: Array) -> Self:
        (rows, gradient), total = payload, weights.sum()
        if "theta" not in self.free or not total > 0 or self.n_items == 1:
            return self
        shares = weights / total
        normalizer = self._mean_normalizer(rows, shares)
        means = normalizer(self._theta())[1] - np.einsum("r,rk->k", shares, gradient)
        n = self._n_thetas()
        if self._stages.fit_is_exact and (rows.size == self.n_items).all():
            return self.replace(theta=self._stages.fit(means)[:n])

        def complete_data(free: Array) -> tuple[float, Array]:
            theta = np.append(free, 0.0)[: self.n_items]
            log_normalizer, fitted = normalizer(theta)
            return float(-theta @ means - log_normalizer), (fitted - means)[:n]

        return self.replace(
            theta=optimize.maximize(complete_data, self.vector(), self.ranges(), 50)[0]
        )

    def _mean_normalizer(self, rows: Rows, shares: Array) -> Callable[[Array], tuple[float, Array]]:
        """log Z and the terms' means as functions of θ, averaged over the sets of items seen."""
        m, ranks = self.n_items, np.append(invert(self.values["center"]), self.n_items)
        sets = [(np.arange(m)[None], shares[rows.size == m].sum(keepdims=True))]
        for k in np.unique(rows.size[rows.size < m]):
            sets.append(
                (np.sort(ranks[rows.order[rows.size == k]], axis=1)[:, :k], shares[rows.size == k])
            )

        def normalizer(theta: Array) -> tuple[float, Array]:
            total, means = 0.0, np.zeros(m)
            for held, own in sets:
                logs, each = self._stages.normalizer(theta[held])
                total += weighted_sum(own, logs)
                means += np.bincount(held.ravel(), (each * own[:, None]).ravel(), m)
            return total, means

        return normalizer

    def move(self, rows: Rows, weights: Array, search: Search) -> Move:
        if (
            "center" not in self.free
            or not rows.is_complete
            or search.frequent
            or not weights.sum() > 0
        ):
            return super().move(rows, weights, search)
        mean_terms, cost = self._stages.mean_terms(rows, weights)
        m, current = self.n_items, self.values["center"]

        def best_theta(means: Array) -> Array:
            return self._stages.fit(means) if "theta" in self.free else self._theta()

        def profile(centers: Array) -> Array:
            means = mean_terms(centers)
            theta = best_theta(means)
            return -weights.sum() * (
                (theta * means).sum(axis=1) + self._stages.normalizer(theta)[0]
            )

        landscape = local.Landscape(
            profile,
            generic.hints(rows, weights),
            cost,
            5e5,
            sweep_ns=2e7 * max(1, m / 10) ** 3,
            restart_ns=2e7 * max(1, m / 10),
        )
        if search.quick:
            optimum = Optimum(local.quick_search(landscape, current)[None], False)
        elif self.distance == "kendall" and m <= _PROVED_KENDALL_ITEMS:
            optimum = self._best_kendall_centers(rows, weights)
        elif m <= 8 and math.factorial(m) * cost < _LISTING_NS:
            scores = profile(all_orders(m))
            tied = all_orders(m)[scores >= scores.max() - tolerance(scores.max())][:MAX_TIES]
            optimum = Optimum(tied, self._stages.fit_is_exact or "theta" not in self.free)
        else:
            starts = generic.likely_centers(current, rows, weights)
            optimum = local.local_search(landscape, starts)
        if (optimum.centers[0] == current).all():
            return Move(self, optimum.proved, optimum.centers)
        model = self.replace(center=optimum.centers[0])
        if "theta" in self.free:
            model = model.replace(
                theta=best_theta(mean_terms(optimum.centers[:1]))[0, : self._n_thetas()]
            )
        if not self._stages.fit_is_exact:
            model = model.m_step(model.e_step(rows)[1], weights)
            if model.objective(rows, weights) < self.objective(rows, weights):
                return Move(self)
        return Move(model, optimum.proved, optimum.centers, settled=True)

    def has_one_maximum(self, rows: Rows) -> bool:
        """Complete rows make an exponential family."""
        return rows.is_complete

    def n_starts(self, rows: Rows) -> int:
        return super().n_starts(rows) if rows.scattered.any() else 1

    def center_problem(self, rows: Rows, weights: Array) -> CenterProblem:
        theta = np.minimum(self._theta(), LARGE)
        problem, by_swaps = super().center_problem(rows, weights), self.distance != "kendall"
        problem = replace(problem, by_swaps=by_swaps, is_rugged=by_swaps)
        if not rows.is_complete or self.distance == "cayley":
            return problem
        if self.distance == "kendall":
            score = AdditiveScore(pairs=-rows.pair_counts(weights).T, stages=theta)
        else:
            score = AdditiveScore(cells=rows.rank_counts(weights) * theta)
        constant = (problem.score(problem.center[None]) - score(problem.center[None]))[0]
        return replace(
            problem,
            score=lambda centers: score(centers) + constant,
            cost_ns=5.0 * self.n_items**2,
            additive=score,
        )

    def _best_kendall_centers(self, rows: Rows, weights: Array) -> Optimum:
        """A stage's likelihood, at its best θ, depends only on its item and the set after it."""
        m = self.n_items
        members = subset_members(m)
        subset, item = np.nonzero(members)
        means = (members @ rows.pair_counts(weights))[subset, item] / weights.sum()
        size = members.sum(axis=1)[subset]
        theta = (
            stages.fit_geometric(size, means) if "theta" in self.free else self._theta()[m - size]
        )
        cost = np.zeros(members.shape)
        cost[subset, item] = theta * means + stages.log_geometric_sum(size, theta)
        return best_by_stages(cost, 1e-12)

    def draw_over(self, present: Array, rng: np.random.Generator) -> Array:
        center, theta = self.values["center"], np.minimum(self._theta(), 700)
        if present.shape[1] == self.n_items:
            return center.take(self._stages.draw(theta, len(present), rng))
        relative = np.empty(present.shape, np.int16)
        for index in equal_rows(present, self.n_items):
            held = np.sort(invert(center)[present[index[0]]])
            relative[index] = self._stages.draw(theta[held], len(index), rng)
        return place_by_center(relative, present, center)

    def modal_order(self) -> Array:
        return self.values["center"]
