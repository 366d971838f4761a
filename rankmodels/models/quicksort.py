"""Noisy quicksort."""

from collections.abc import Hashable, Iterable
from typing import ClassVar

from rankmodels.core.distribution import RankDistribution
from rankmodels.core.domains import Accuracy, Center, Domain
from rankmodels.families.centered import CenteredLikelihood
from rankmodels.families.quicksort import Quicksort


class _Likelihood(CenteredLikelihood):
    family = Quicksort()


class NoisyQuicksort(RankDistribution):
    """The judge sorts by quicksort with random pivots, and each comparison is right with chance p.

    With w(a, b) = p if the centre puts a ahead of b, else 1 - p, an interval of the ordering has

        q(l..r) = (1/len) Σ_k q(l..k-1) q(k+1..r) Π_{l≤i<k} w(x_i, x_k) Π_{k<j≤r} w(x_k, x_j)

    and P(x) = q(1..m), exactly, in m³ steps, for up to 500 items. It answers a question left
    open by Jacques and Biernacki (COMPSTAT 2010).

    Parameters
    ----------
    center : list, optional
        The items, best first.
    p : float, optional

    Examples
    --------
    >>> round(rm.fit(NoisyQuicksort(), rm.datasets.load("rugby")).distribution.p, 3)
    0.678
    """

    max_items = 500
    parameters: ClassVar[dict[str, Domain]] = {"center": Center(), "p": Accuracy()}
    likelihood = _Likelihood

    def __init__(
        self,
        center: Iterable[Hashable] | None = None,
        p: float | None = None,
        *,
        items: Iterable[Hashable] | None = None,
    ) -> None:
        super().__init__(center, p, items=items)
