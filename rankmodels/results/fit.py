"""`fit`: the one entry point for every model."""

import warnings

from rankmodels._tasks import generator
from rankmodels._types import Seed
from rankmodels.core.distribution import RankDistribution
from rankmodels.data.observations import Data
from rankmodels.errors import FitWarning, require_count
from rankmodels.fitting.climb import DRIVERS, Settings
from rankmodels.results.result import FitResult
from rankmodels.search.optimum import Search


def fit(
    model: RankDistribution,
    data: Data,
    *,
    method: str | None = None,
    rng: Seed = None,
    search: str = "full",
    n_candidates: int | None = None,
    n_starts: int | None = None,
    max_iter: int = 1000,
    warn: bool = True,
) -> FitResult:
    """Maximise ``Σ_i weight_i log P(row_i)`` over the parameters that ``model`` leaves out.

    Parameters
    ----------
    model : RankDistribution
    data : Rankings or MultiRankings
    method : {"em", "mle"}, optional
        Accelerated EM (Varadhan and Roland 2008) or a direct optimiser. Both reach the same
        maximum; the model names the faster one.
    rng : int or Generator, optional
        For a mixture's starts. The default is a fixed seed, so a call always repeats.
    search : {"full", "frequent"}
        "frequent" tries as centres only frequent observed rankings, as Jacques and Biernacki
        (2010) do. It may miss the maximum.
    n_candidates : int, optional
        How many rankings that search tries. By default, all that are frequent enough.
    n_starts : int, optional
        By default 1, or more where there can be several peaks, as in a mixture.
    max_iter : int
        A run that reaches it has not converged.
    warn : bool
        Whether to give the result's ``cautions`` as warnings too.

    Examples
    --------
    >>> result = fit(rm.ISR(), rm.datasets.load("rugby"))
    >>> round(result.llf, 3), result.proved_optimal
    (-58.679, True)
    """
    if not isinstance(model, RankDistribution):
        raise TypeError(f"the first argument must be a model such as ISR(), not {model!r:.60}")
    if method is not None and method not in DRIVERS:
        raise ValueError(f"method must be 'em' or 'mle', not {method!r}")
    if search not in ("full", "frequent") or (n_candidates is not None and search == "full"):
        raise ValueError("search must be 'full' or 'frequent', and n_candidates needs 'frequent'")
    counts = {"n_candidates": n_candidates, "n_starts": n_starts, "max_iter": max_iter}
    for name, count in counts.items():
        if count is not None:
            require_count(name, count)
    effort = Search("frequent" if search == "frequent" else "full", n_candidates)
    result = FitResult(
        model, data, Settings(method or "", effort, max_iter, n_starts), generator(rng)
    )
    for caution in result.cautions if warn else ():
        warnings.warn(caution, FitWarning, stacklevel=2)
    return result
