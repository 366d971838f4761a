"""Mallows models."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import ClassVar

from rankmodels import distances
from rankmodels.core.distribution import RankDistribution
from rankmodels.core.domains import Center, Concentration, Domain
from rankmodels.distances.base import Distance
from rankmodels.families.centered import CenteredLikelihood


class _Likelihood(CenteredLikelihood):
    @cached_property
    def family(self) -> Distance:
        return distances.BY_NAME[self.model.distance]


class Mallows(RankDistribution):
    """The Mallows model: ``P(x) = exp(-θ d(x, center)) / Z(θ)``.

    Parameters
    ----------
    center : list, optional
        The items, best first.
    theta : float, optional
        0 is uniform, and infinity always gives the centre.
    distance : {"kendall", "cayley", "hamming", "footrule", "spearman", "ulam"}
        See ``rankmodels.distances``. Past 22 items for Spearman and 60 for Ulam, Z is
        approximate and `sample` runs a Markov chain.

    References
    ----------
    Mallows (1957), "Non-null ranking models. I", Biometrika 44. Diaconis (1988), *Group
    Representations in Probability and Statistics*.

    Examples
    --------
    >>> rm.fit(Mallows(distance="cayley"), rm.datasets.load("rugby")).distribution
    Mallows(center=['Wales', 'Scotland', 'England', 'Ireland'], theta=0.6698, distance='cayley')
    """

    parameters: ClassVar[dict[str, Domain]] = {"center": Center(), "theta": Concentration()}
    likelihood = _Likelihood

    def __init__(
        self,
        center: Iterable[Hashable] | None = None,
        theta: float | None = None,
        distance: str = "kendall",
        *,
        items: Iterable[Hashable] | None = None,
    ) -> None:
        if distance not in distances.BY_NAME:
            raise ValueError(f"distance must be one of {list(distances.BY_NAME)}, not {distance!r}")
        super().__init__(center, theta, items=items, options={"distance": distance})

    @property
    def max_items(self) -> int:  # type: ignore[override]
        return distances.BY_NAME[self.distance].max_items

    @property
    def name(self) -> str:
        return f"Mallows ({self.distance})"
