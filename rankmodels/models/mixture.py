"""Finite mixtures."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, cast

import numpy as np
import pandas as pd

from rankmodels import limits
from rankmodels._types import Array
from rankmodels.core.distribution import RankDistribution
from rankmodels.core.domains import Domain, Proportions
from rankmodels.data.observations import Data, Items, Observations
from rankmodels.data.panel import Panel
from rankmodels.data.sampling import JUDGE
from rankmodels.errors import counted
from rankmodels.families.attributes import checked_judge_weights, judges_of, standard_table
from rankmodels.families.design import Design
from rankmodels.families.logit import Coefficients
from rankmodels.families.mixture_search import SearchedMixture
from rankmodels.families.shares import CommonShares, LogitShares, Shares
from rankmodels.models.composite import Composite, require_models, side_by_side

_CLUSTER = "membership"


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
    membership : str, optional
        A formula, such as ``"age + region"``, by which the judges' attributes predict their cluster
        through a multinomial logit. Cluster 0 is its reference.
    coefficients, judge_attributes, judge_weights : optional
        What a fit of that formula sets, as in `RankOrderedLogit`.

    References
    ----------
    Murphy and Martin (2003), "Mixtures of distance-based models for ranking data", CSDA 41.
    Gormley and Murphy (2008), "A mixture of experts model for rank data with applications in
    election studies", Annals of Applied Statistics 2.

    Examples
    --------
    >>> truth = Mixture([rm.ISR(list("abcde"), 0.9), rm.ISR(list("ceadb"), 0.9)], proportions=[0.7, 0.3])
    >>> result = rm.fit(Mixture(rm.ISR(), n_components=2), truth.sample(500, rng=1))
    >>> ["".join(component.center) for component in result.components]
    ['abcde', 'ceadb']
    """

    parameters: ClassVar[dict[str, Domain]] = {
        "proportions": Proportions(),
        "coefficients": Coefficients(),
    }

    def __init__(
        self,
        model: RankDistribution | Sequence[RankDistribution],
        n_components: int | None = None,
        *,
        proportions: Iterable[float] | None = None,
        membership: str | None = None,
        coefficients: Mapping[str, float] | pd.Series | None = None,
        judge_attributes: pd.DataFrame | None = None,
        judge_weights: Iterable[float] | None = None,
    ) -> None:
        k = len(model) if isinstance(model, Sequence) and n_components is None else n_components
        if not isinstance(k, int | np.integer) or not 1 <= k <= limits.MAX_COMPONENTS:
            raise ValueError(
                f"n_components must be a whole number from 1 to {limits.MAX_COMPONENTS}, not {k!r}"
            )
        parts = require_models(model if isinstance(model, Sequence) else [model] * k)
        self.__dict__["_parts"] = parts
        if membership is None and any(
            x is not None for x in (coefficients, judge_attributes, judge_weights)
        ):
            raise ValueError("coefficients, judge_attributes and judge_weights need membership=")
        if membership is not None and (
            not isinstance(membership, str) or proportions is not None or k < 2
        ):
            raise ValueError(
                "membership must be a formula such as 'age + region', for two or more clusters "
                "whose proportions are not given"
            )
        options = {
            "membership": membership,
            "judge_attributes": judge_attributes,
            "judge_weights": checked_judge_weights(judge_weights, judge_attributes, coefficients),
        }
        super().__init__(proportions, coefficients, options=options)
        if len(parts) != k or len(self.given.get("proportions", parts)) != k:
            raise ValueError(f"there must be {k} models, and as many proportions")
        self.__dict__["_items"] = next(
            (part.items for part in parts if part.items is not None), None
        )

    def arguments(self) -> dict[str, Any]:
        stated = {name: each for name, each in super().arguments().items() if each is not None}
        stated.pop("items", None)
        return {"model": list(self._parts), **stated}

    def _unset(self) -> list[str]:
        idle = "coefficients" if self.membership is None else "proportions"
        inner = {name for part in self._parts for name in part._unset()}
        return [name for name in super()._unset() if name != idle or name in inner]

    @property
    def components(self) -> tuple[RankDistribution, ...]:
        return self._parts

    @property
    def n_components(self) -> int:
        return len(self._parts)

    @property
    def name(self) -> str:
        names = [part.name for part in self._parts]
        counts = {name: names.count(name) for name in names}
        if len(counts) == 1:
            return f"{names[0]} with {counted(len(names), 'cluster')}"
        return " + ".join(
            f"{name} with {n} clusters" if n > 1 else name for name, n in counts.items()
        )

    def __getitem__(self, question: Hashable) -> Mixture:
        """For several questions, the mixture that one of them follows."""
        return self.replace(model=[cast(Composite, part)[question] for part in self._parts])

    @property
    def _has_covariates(self) -> bool:
        return self.membership is not None or super()._has_covariates

    @property
    def _formula(self) -> str:
        """The clusters take the place of a logit's items."""
        return f"{_CLUSTER} * ({self.membership})"

    def _judge_columns(self, available: pd.DataFrame) -> pd.DataFrame:
        return available[Design.judge_columns(self._formula, [_CLUSTER], available)]

    def _covariates(self, data: Data) -> pd.DataFrame | None:
        tables = [super()._covariates(data)]
        if self.membership is not None:
            own = judges_of(data, self.judge_attributes, self._judge_columns, bool(self.given))
            for name in own:
                data.sampling.require_constant(own[name], repr(name))
            tables.append(own)
        if len(self._parts) > 1 and (judges := data.sampling.codes("judge")) is not None:
            tables.append(pd.DataFrame({JUDGE: judges}, data.index))
        return side_by_side(tables)

    def _shares(self, rows: Observations, weights: Array | None, panel: Panel) -> Shares:
        k = len(self._parts)
        if self.membership is None:
            return CommonShares(k, self.proportions)
        if self.given and self.judge_attributes is not None:
            judges, weights = self.judge_attributes, self.judge_weights
        elif rows.attributes is not None:
            judges = rows.attributes.iloc[panel.first_rows]
            weights = None if weights is None else panel.judge_weights(weights)
        else:
            raise ValueError("this mixture does not know its judges: pass judge_attributes=")
        judges = standard_table(self._judge_columns(judges), "judge_attributes")
        weights = np.ones(len(judges)) if weights is None else np.asarray(weights, float)
        clusters = tuple(range(k))
        design = Design(self._formula, clusters, clusters, None, judges, weights, _CLUSTER)
        basis = np.eye(len(design.names)) if self.given else design.orthonormal_basis()
        return LogitShares(design, basis, self.given.get("coefficients"), judges, weights)

    def _likelihood(
        self, items: Items, rows: Observations, weights: Array | None
    ) -> SearchedMixture:
        have_covariates = any(part._has_covariates for part in self._parts)
        panel = Panel.of(rows, have_covariates)
        by_answer = None if weights is None else np.bincount(panel.answer_of_row, weights)
        # Equal components share one likelihood, and may trade places unless a given share pins them.
        tied = {
            part: part._tied(items, panel.answers, by_answer) for part in dict.fromkeys(self._parts)
        }
        pins = range(len(self._parts)) if self.coefficients is not None else self.proportions
        keys = list(zip(self._parts, pins or [None] * len(self._parts), strict=True))
        parts, kinds = tuple(tied[part] for part in self._parts), tuple(map(keys.index, keys))
        shares = self._shares(rows, weights, panel)
        return SearchedMixture(self, items, rows, parts, kinds, shares, panel, have_covariates)
