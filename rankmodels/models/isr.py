"""The insertion sorting rank model."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
lazy from scipy.special import softmax, xlogy

from rankmodels import limits
from rankmodels._kernels.permutations import all_orders
from rankmodels._types import Array
from rankmodels.core.distribution import RankDistribution, tie_alone
from rankmodels.core.domains import Accuracy, Center, Domain
from rankmodels.data.rankings import Rankings
from rankmodels.families.centered import CenteredLikelihood
from rankmodels.families.insertion import Insertion
from rankmodels.families.presentation import Arrivals


class _Likelihood(CenteredLikelihood):
    @cached_property
    def family(self) -> Insertion:
        return Insertion(self.model.insertion, self.model.max_states, self.model.n_particles)


class ISR(RankDistribution):
    """The insertion sorting rank model.

    A judge receives the items in a random order σ and sorts them by insertion. Each comparison
    agrees with the centre with probability p:

        P(x) = (1/m!) Σ_σ p^good(x, σ) (1 - p)^bad(x, σ)

    A recursion over subsets gives this exactly in m·2^m steps. Rows past ``max_states`` are
    simulated without bias, up to 200 items, and refused if the particles are too few for them.

    Parameters
    ----------
    center : list, optional
        The items, best first.
    p : float, optional
        1/2 is uniform and 1 always gives the centre.
    insertion : {"forward", "backward", "binary"}
        A new item is compared from the best item on, from the worst, or by binary search.
    max_states : int
        The largest table of the exact recursion. The default allows 20 untied items, and takes at
        most 64 MB for each thread and about 5 ms for each row.
    n_particles : int, optional
        For each simulated row. By default from 128 to 2,048, for about a second per pass.

    References
    ----------
    Biernacki and Jacques (2013), "A generative model for rank data based on insertion sort
    algorithm", Computational Statistics & Data Analysis 58, 162-176.

    Examples
    --------
    >>> rm.fit(ISR(), rm.datasets.load("rugby")).distribution
    ISR(center=['Scotland', 'Wales', 'England', 'Ireland'], p=0.6806)
    """

    parameters: ClassVar[dict[str, Domain]] = {"center": Center(), "p": Accuracy()}
    likelihood = _Likelihood
    max_items = 200

    def __init__(
        self,
        center: Iterable[Hashable] | None = None,
        p: float | None = None,
        insertion: str = "forward",
        *,
        max_states: int = limits.MAX_STATES,
        n_particles: int | None = None,
        items: Iterable[Hashable] | None = None,
    ) -> None:
        if insertion not in ("forward", "backward", "binary"):
            raise ValueError(
                f"insertion must be 'forward', 'backward' or 'binary', not {insertion!r}"
            )
        if not 1 <= max_states <= 2**24:
            raise ValueError(
                f"max_states must be from 1 to 2**24 (1 GB a thread), not {max_states!r}"
            )
        if n_particles is not None and not 16 <= n_particles <= 2**17:
            raise ValueError(f"n_particles must be from 16 to 2**17, not {n_particles!r}")
        options = {
            "insertion": insertion,
            "max_states": int(max_states),
            "n_particles": n_particles,
        }
        super().__init__(center, p, items=items, options=options)

    @property
    def name(self) -> str:
        return "ISR" if self.insertion == "forward" else f"ISR ({self.insertion})"

    def comparison_counts(self, data: Rankings, order: Iterable[Hashable]) -> pd.DataFrame:
        """The good and bad comparisons behind each complete row, had the items come in ``order``.

        Examples
        --------
        >>> data = Rankings.from_orderings([[3, 1, 2]])
        >>> ISR([1, 2, 3]).comparison_counts(data, order=[1, 3, 2])
           good  bad
        0     1    2
        """
        counts = self._arrivals(data).count(_numbered(ISR(order), data))
        return pd.DataFrame(counts.T[data.inverse], data.index, ["good", "bad"])

    def conditional_pmf(self, data: Rankings, order: Iterable[Hashable]) -> pd.Series:
        """``P(x | σ) = p^good (1-p)^bad`` for each complete row and one presentation order σ.

        Examples
        --------
        >>> data = Rankings.from_orderings([[3, 1, 2]])
        >>> ISR([1, 2, 3], 0.8).conditional_pmf(data, order=[1, 3, 2]).round(3).tolist()
        [0.032]
        """
        tie_alone(self)
        counts = self.comparison_counts(data, order)
        return (self.p ** counts["good"] * (1 - self.p) ** counts["bad"]).rename("pmf")

    def presentation_posterior(self, data: Rankings) -> pd.DataFrame:
        """The posterior of a presentation order common to all judges, ``∝ Π_i P(x_i | σ)``.

        The order of the first two items changes nothing, so each row stands for both. It is
        peaked if the judges all saw one order, as in a printed quiz. At most 9 items.

        Examples
        --------
        >>> data = rm.datasets.load("rugby")
        >>> posterior = rm.fit(ISR(), data).distribution.presentation_posterior(data)
        >>> list(posterior.columns), len(posterior)
        (['order', 'probability'], 12)
        """
        tie_alone(self)
        arrivals, m = self._arrivals(data), data.n_items
        if m > limits.PRESENTATION_ITEMS:
            raise ValueError(
                f"the posterior lists all orders, so it takes at most {limits.PRESENTATION_ITEMS} items"
            )
        orders = all_orders(m)[all_orders(m)[:, 0] <= all_orders(m)[:, min(1, m - 1)]]
        good, bad = arrivals.totals(orders, data.counts)
        log_p = xlogy(good, self.p) + xlogy(bad, 1 - self.p)
        if log_p.max() == -np.inf:
            raise ValueError(f"no presentation order can give these rankings at p = {self.p}")
        top = np.argsort(-log_p, kind="stable")
        labels = [tuple(data.items[i] for i in order) for order in orders[top].tolist()]
        index = pd.Index([", ".join(map(str, order)) for order in labels], name="presentation")
        return pd.DataFrame({"order": labels, "probability": softmax(log_p[top])}, index)

    def _arrivals(self, data: Rankings) -> Arrivals:
        if not (isinstance(data, Rankings) and data.rows.is_complete):
            raise ValueError("presentation orders are defined for complete Rankings without ties")
        return Arrivals(self.insertion, data.rows, _numbered(self, data))


def _numbered(model: ISR, data: Rankings) -> Array:
    """The centre, as the numbers of the data's items."""
    return tie_alone(model.replace(p=0.5), data.items).parameters.fixed[0]
