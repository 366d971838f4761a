"""The Plackett-Luce model."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rankmodels.core.distribution import RankDistribution
from rankmodels.core.domains import Domain, Worths
from rankmodels.families.luce import LuceLikelihood


class PlackettLuce(RankDistribution):
    """Each place goes to one of the remaining items, with chance in proportion to its worth.

        P(x) = Π_j worth[x_j] / Σ_{i ≥ j} worth[x_i]

    Paired comparisons give the Bradley-Terry model. A tie is summed over its orders. Results
    report log-worths centred on 0. At most 5,000 items. With unknown positions the likelihood
    can have several peaks, so the fit tries many starts and is not proved.

    Parameters
    ----------
    worth : dict or Series, optional
        Positive numbers by item; they are scaled to add up to 1.
    prior : float
        Adds ``prior · Σ log worth`` to the objective, as if each item had been ranked first of
        all by that many more judges. Any positive value makes the maximum exist. It pulls
        with the weight of ``prior`` × items judges, so keep that below 1 to move the rest little.

    References
    ----------
    Plackett (1975), "The analysis of permutations", Applied Statistics 24. Hunter (2004), "MM
    algorithms for generalized Bradley-Terry models", Annals of Statistics 32.

    Examples
    --------
    >>> rm.fit(PlackettLuce(), rm.datasets.load("rugby")).distribution.worth.round(3).to_dict()
    {'England': 0.183, 'Scotland': 0.442, 'Ireland': 0.12, 'Wales': 0.254}
    """

    parameters: ClassVar[dict[str, Domain]] = {"worth": Worths()}
    max_items = 5000
    likelihood = LuceLikelihood

    def __init__(
        self,
        worth: Mapping[Any, float] | pd.Series | None = None,
        *,
        prior: float = 0.0,
        items: Iterable[Hashable] | None = None,
    ) -> None:
        if not 0 <= prior < np.inf:
            raise ValueError(f"prior must be a number of at least 0, not {prior!r}")
        super().__init__(worth, items=items, options={"prior": float(prior)})

    @property
    def name(self) -> str:
        return "Plackett-Luce"
