"""Finite mixtures."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, ClassVar, cast

import numpy as np

from rankmodels import limits
from rankmodels._types import Array
from rankmodels.core.distribution import RankDistribution
from rankmodels.core.domains import Domain, Proportions
from rankmodels.data.observations import Items, Observations
from rankmodels.families.mixture import MixtureLikelihood
from rankmodels.models.composite import Composite, require_models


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
        if not isinstance(k, int | np.integer) or not 1 <= k <= limits.MAX_COMPONENTS:
            raise ValueError(
                f"n_components must be a whole number from 1 to {limits.MAX_COMPONENTS}, not {k!r}"
            )
        parts = require_models(model if isinstance(model, Sequence) else [model] * k)
        self.__dict__["_parts"] = parts
        super().__init__(proportions)
        if len(parts) != k or len(self.given.get("proportions", parts)) != k:
            raise ValueError(f"there must be {k} models, and as many proportions")
        self.__dict__["_items"] = next(
            (part.items for part in parts if part.items is not None), None
        )

    def arguments(self) -> dict[str, Any]:
        return {"model": list(self._parts), **self.given}

    @property
    def components(self) -> tuple[RankDistribution, ...]:
        return self._parts

    @property
    def n_components(self) -> int:
        return len(self._parts)

    @property
    def name(self) -> str:
        names = [part.name for part in self._parts]
        return " + ".join(f"{names.count(name)} {name}" for name in dict.fromkeys(names))

    def __getitem__(self, question: Hashable) -> Mixture:
        """For several questions, the mixture that one of them follows."""
        return self.replace(model=[cast(Composite, part)[question] for part in self._parts])

    def _likelihood(
        self, items: Items, rows: Observations, weights: Array | None
    ) -> MixtureLikelihood:
        # Equal components share one likelihood, and may trade places unless a proportion pins them.
        tied = {part: part._likelihood(items, rows, weights) for part in dict.fromkeys(self._parts)}
        keys = list(zip(self._parts, self.proportions or [None] * len(self._parts), strict=True))
        parts = tuple(tied[part] for part in self._parts)
        return MixtureLikelihood(self, items, rows, parts, tuple(map(keys.index, keys)))
