"""Generalized Mallows models."""

from collections.abc import Hashable, Iterable
from typing import ClassVar

from rankmodels.core.distribution import RankDistribution, tie_alone
from rankmodels.core.domains import Center, Concentrations, Domain
from rankmodels.families import stages
from rankmodels.families.generalized import GeneralizedLikelihood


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
    likelihood = GeneralizedLikelihood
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
        super().__init__(center, theta, items=items, options={"distance": distance})
        if center is not None and theta is not None:
            _ = tie_alone(self).parameters  # refuses the wrong number of θ

    @property
    def name(self) -> str:
        return f"Generalized Mallows ({self.distance})"
