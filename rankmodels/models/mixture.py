"""Finite mixtures."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from rankmodels._kernels.counts import posterior
from rankmodels._types import Array
from rankmodels.distribution.base import Move, RankDistribution, Search, WeightedLeaf
from rankmodels.distribution.completions import Estimate
from rankmodels.distribution.domains import Domain, Proportions
from rankmodels.distribution.marginals import Law
from rankmodels.errors import FitError
from rankmodels.models import mixture_search
from rankmodels.models.composite import Composite, require_models

MAX_COMPONENTS = 200


class Mixture(Composite):
    """Clusters of judges: ``P(x) = Σ_k proportions[k] P_k(x)``.

    Components may be of any families; ``Uniform()`` is a noise class. After a fit, components
    that were specified alike are in order of decreasing proportion.

    Parameters
    ----------
    model : RankDistribution or list
        One model to copy ``n_components`` times, or the components.
    n_components : int, optional
    proportions : list, optional

    References
    ----------
    Murphy and Martin (2003), "Mixtures of distance-based models for ranking data", CSDA 41.

    Examples
    --------
    >>> truth = Mixture([rm.ISR(list("abcde"), 0.9), rm.ISR(list("ceadb"), 0.9)], proportions=[0.7, 0.3])
    >>> result = rm.fit(Mixture(rm.ISR(), n_components=2), truth.sample(500, rng=1))
    >>> ["".join(component.center) for component in result.components]
    ['abcde', 'ceadb']
    """

    parameters: ClassVar[dict[str, Domain]] = {"proportions": Proportions()}

    def __init__(
        self,
        model: RankDistribution | Sequence[RankDistribution],
        n_components: int | None = None,
        *,
        proportions: Iterable[float] | None = None,
    ) -> None:
        k = len(model) if isinstance(model, Sequence) and n_components is None else n_components
        if not isinstance(k, int | np.integer) or not 1 <= k <= MAX_COMPONENTS:
            raise ValueError(
                f"n_components must be a whole number from 1 to {MAX_COMPONENTS}, not {k!r}"
            )
        parts = require_models(model if isinstance(model, Sequence) else [model] * k)
        self.__dict__["parts"] = parts
        super().__init__(proportions)
        if len(parts) != k or len(self.given.get("proportions", parts)) != k:
            raise ValueError(f"there must be {k} models, and as many proportions")
        # Components that were specified alike may trade places; a given proportion pins one.
        keys = list(zip(parts, self.given.get("proportions", [None] * k), strict=True))
        items = next((part.items for part in parts if part.items is not None), None)
        self.__dict__.update(items=items, kinds=np.array([keys.index(key) for key in keys]))

    def arguments(self) -> dict[str, Any]:
        return {"model": list(self.parts), **self.given}

    @property
    def components(self) -> tuple[RankDistribution, ...]:
        return self.parts

    @property
    def n_components(self) -> int:
        return len(self.parts)

    @property
    def n_items(self) -> int:
        return self.parts[0].n_items

    @property
    def name(self) -> str:
        names = [part.name for part in self.parts]
        return " + ".join(f"{names.count(name)} {name}" for name in dict.fromkeys(names))

    def part_keys(self) -> Iterable[Any]:
        return range(len(self.parts))

    def bind(self, items: Any) -> Self:
        values = {name: np.array(value) for name, value in self.given.items()}
        return self.copy_with(items=items, values=values).with_parts(
            p.bind(items) for p in self.parts
        )

    def meet(self, rows: Any, weights: Array) -> Self:
        return self.with_parts(part.meet(rows, weights) for part in self.parts)

    def labelled(self) -> Self:
        return type(self)([part.labelled() for part in self.parts], proportions=self.shares())

    def wrap(self, rows: Any) -> Any:
        return self.parts[0].wrap(rows)

    def shares(self) -> Array:
        return self.values["proportions"]

    def posterior(self, rows: Any) -> tuple[Array, Array]:
        return posterior(np.array([part.log_rows(rows) for part in self.parts]), self.shares())

    def cost_ns(self, rows: Any) -> float:
        return sum(part.cost_ns(rows) for part in self.parts)

    def responsibilities(self, rows: Any) -> Array:
        return self.posterior(rows)[1]

    def weighted_leaves(self, rows: Any, weights: Array) -> Iterator[WeightedLeaf]:
        split = self.responsibilities(rows) * weights
        for k, part in enumerate(self.parts):
            for leaf in part.weighted_leaves(rows, split[k]):
                yield leaf._replace(path=(k, *leaf.path), shared=leaf.shared or len(split) > 1)

    def estimate(self, rows: Any) -> Estimate:
        estimates = [part.estimate(rows) for part in self.parts]
        log_p, shares = posterior(np.array([each.log_p for each in estimates]), self.shares())
        errors = [
            r[:, None] * e.errors
            for r, e in zip(shares, estimates, strict=True)
            if e.errors is not None
        ]
        return Estimate(log_p, np.sum(errors, axis=0) if errors else None)

    def _by_component(
        self, n: int, draw: Callable[[Any, Array], Any], rng: np.random.Generator
    ) -> Any:
        labels = rng.choice(len(self.parts), n, p=self.shares())
        members = [np.flatnonzero(labels == k) for k in range(len(self.parts))]
        pieces = [
            draw(part, index) for part, index in zip(self.parts, members, strict=True) if len(index)
        ]
        return type(pieces[0]).stack(pieces).take(np.argsort(np.concatenate(members)))

    def draw_rows(self, n: int, rng: np.random.Generator) -> Any:
        return self._by_component(n, lambda part, index: part.draw_rows(len(index), rng), rng)

    def simulate(self, rows: Any, rng: np.random.Generator) -> Any:
        drawn = self._by_component(
            len(rows), lambda part, index: part.simulate(rows.take(index), rng), rng
        )
        return drawn.with_attributes(rows.attributes)

    def _average(self, laws: list[Law]) -> Law:
        table = np.tensordot(self.shares(), [law.table for law in laws], 1)
        return Law(table, min((law.n_draws for law in laws if law.n_draws), default=0))

    def pair_law(self) -> Law:
        return self._average([part.pair_law() for part in self.parts])

    def rank_law(self) -> Law:
        return self._average([part.rank_law() for part in self.parts])

    def __getitem__(self, question: Any) -> Mixture:
        """For several questions, the mixture that one of them follows."""
        return Mixture([part[question] for part in self.parts], proportions=self.proportions)  # type: ignore[index]

    def _for_each_question(self, method: str) -> Any:
        if isinstance(self.items, dict):
            return {question: getattr(self[question], method)() for question in self.items}
        return getattr(super(), method)()

    def mode(self) -> Any:
        """The most probable ordering: exact to 8 items, from a local search beyond."""
        return self._for_each_question("mode")

    def pairwise_probabilities(self) -> Any:
        return self._for_each_question("pairwise_probabilities")

    def rank_probabilities(self) -> Any:
        return self._for_each_question("rank_probabilities")

    def require_maximum(self, rows: Any, weights: Array) -> None:
        if len(self.parts) > (distinct := np.count_nonzero(weights)) and self.unset():
            raise FitError(
                f"{len(self.parts)} clusters cannot be told apart in {distinct} distinct rows"
            )
        for kind in np.unique(self.kinds):
            self.parts[kind].require_maximum(rows, weights)

    def with_shares(self, shares: Array) -> Self:
        return (
            self.replace(proportions=shares / shares.sum())
            if self.free and shares.sum() > 0
            else self
        )

    def start(self, rows: Any, weights: Array) -> Self:
        if len(self.parts) == 1:
            return self.with_shares(np.ones(1)).with_parts([self.parts[0].start(rows, weights)])
        return self.random_start(rows, weights, np.random.default_rng(0))

    def n_starts(self, rows: Any) -> int:
        return mixture_search.n_starts(self, rows)

    def random_start(self, rows: Any, weights: Array, rng: np.random.Generator) -> Any:
        return mixture_search.random_start(self, rows, weights, rng)

    def escape(self, rows: Any, weights: Array, rng: np.random.Generator) -> Any:
        return mixture_search.escape(self, rows, weights, rng)

    def e_step(self, rows: Any) -> tuple[Array, Any]:
        steps = [part.e_step(rows) for part in self.parts]
        log_p, shares = posterior(np.array([own for own, _ in steps]), self.shares())
        return log_p, (rows, shares, [payload for _, payload in steps])

    def m_step(self, payload: Any, weights: Array) -> Self:
        rows, shares, payloads = payload
        split = shares * weights
        parts = (
            part.m_step(part.payload_for("m_step", rows, own), w)
            for part, own, w in zip(self.parts, payloads, split, strict=True)
        )
        return self.with_shares(split.sum(axis=1)).with_parts(parts)

    def move(self, rows: Any, weights: Array, search: Search) -> Move:
        """An EM step in the centres: each component moves on its share of the judges."""
        if not self.n_centers():
            return Move(self, len(self.parts) == 1 or not any(part.unset() for part in self.parts))
        split = self.responsibilities(rows) * weights
        moves = [part.move(rows, w, search) for part, w in zip(self.parts, split, strict=True)]
        unchanged = all(move.model is part for move, part in zip(moves, self.parts, strict=True))
        model: Any = self if unchanged else self.with_parts(move.model for move in moves)
        if len(moves) > 1 and not (search.quick or search.frequent):
            for k, part in enumerate(self.parts):
                if part.center_name in part.free:
                    model = mixture_search.climb_center(model, k, rows, weights)
        return Move(model, len(moves) == 1 and moves[0].proved, None, moves[0].n_candidates)

    def slope(self, payload: Any, weights: Array) -> Array:
        rows, shares, payloads = payload
        split = shares * weights
        own = (split.sum(axis=1) - weights.sum() * self.shares())[1:] if self.free else []
        each = zip(self.parts, payloads, split, strict=True)
        return np.concatenate(
            [
                own,
                *(part.slope(part.payload_for("slope", rows, given), w) for part, given, w in each),
            ]
        )

    def _reordered(self, order: Array) -> Self:
        return self.replace(proportions=self.shares()[order]).with_parts(
            self.parts[k] for k in order
        )

    def arranged(self) -> Self:
        order = np.arange(len(self.parts))
        for kind in np.unique(self.kinds):
            alike = np.flatnonzero(self.kinds == kind)
            order[alike] = alike[np.argsort(-self.shares()[alike], kind="stable")]
        return self.with_parts(part.arranged() for part in self.parts)._reordered(order)

    def aligned_with(self, reference: Any, rows: Any, weights: Array) -> Self:
        from scipy.optimize import linear_sum_assignment

        overlap = (reference.responsibilities(rows) * weights) @ self.responsibilities(rows).T
        overlap[self.kinds[:, None] != self.kinds] = -np.inf
        return self._reordered(linear_sum_assignment(overlap, maximize=True)[1])

    def cautions(self, rows: Any, weights: Array) -> list[str]:
        sizes = self.responsibilities(rows) @ weights
        empty = sizes < min(0.01, 1e-3 * weights.sum())
        notes = [
            f"Component {k} is empty: fewer clusters fit as well." for k in np.flatnonzero(empty)
        ]
        log_p = [np.maximum(part.log_rows(rows), -1e6) for part in self.parts]
        for a, b in itertools.combinations(np.flatnonzero(~empty), 2):
            if np.abs(log_p[a] - log_p[b]).max() < 1e-2:
                notes.append(f"Components {a} and {b} are the same: fewer clusters fit as well.")
        return notes
