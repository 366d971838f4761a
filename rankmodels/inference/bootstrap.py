"""Bootstrap intervals for parameters, ranks and pairs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rankmodels._kernels.permutations import invert
from rankmodels._types import Array, Labels, Seed
from rankmodels.data import tables
from rankmodels.fitting.result import FitResult
from rankmodels.inference import resampling


class BootstrapResult:
    """The estimates from each resample. Clusters are matched to the fit's by their judges.

    Attributes
    ----------
    samples : DataFrame
        A row of parameters per resample.
    n_failed : int
        Resamples that had no maximum, and were left out.
    note : str
        What limits the intervals here.
    """

    def __init__(self, result: FitResult, draws: list[Any]) -> None:
        kept = [draw for draw in draws if draw is not None]
        self.params, self.n_failed = result.params, len(draws) - len(kept)
        self.samples = pd.DataFrame([params for params, _ in kept], columns=self.params.index)
        self._ranks: dict[Labels, tuple[Labels, Array, Array]] = {
            path: (
                leaf.items,
                invert(leaf.central_order()),
                np.array([ranks[path] for _, ranks in kept]),
            )
            for path, leaf in result.fitted.leaves()
            if leaf.central_order() is not None
        }
        notes = [f"{self.n_failed} resamples had no maximum and were left out."] * bool(
            self.n_failed
        )
        notes += [
            "The data is close to uniform, so the dispersion's interval may cover too rarely."
        ] * result.weak_center
        self.note = " ".join(notes)

    def __repr__(self) -> str:
        return f"Bootstrap, {len(self.samples)} samples\n{self.to_frame()}\n{self.note}".strip()

    @property
    def bse(self) -> pd.Series:
        """The standard deviation of each estimate; NaN if any resample's is infinite."""
        return self.samples.replace(np.inf, np.nan).std(skipna=False)

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Percentile intervals."""
        return _percentiles(self.samples.to_numpy(), alpha).set_axis(self.params.index)

    def to_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """A row per parameter: estimate, standard error and interval."""
        return pd.DataFrame({"estimate": self.params, "std_err": self.bse}).join(
            self.conf_int(alpha)
        )

    def _by_part(self, table: Callable[[Labels, Array, Array], pd.DataFrame]) -> pd.DataFrame:
        if not self._ranks:
            raise ValueError("this model has no one order of the items")
        frames = {".".join(map(str, path)): table(*ranks) for path, ranks in self._ranks.items()}
        return frames[""] if "" in frames else pd.concat(frames, names=["part"])

    def rank_intervals(self, alpha: float = 0.05) -> pd.DataFrame:
        """Each item's rank in the centre, with a percentile interval."""

        def table(items: Labels, estimate: Array, ranks: Array) -> pd.DataFrame:
            frame = _percentiles(ranks.astype(int) + 1, alpha).set_axis(
                tables.label_index(items, "item")
            )
            return frame.assign(rank=estimate.astype(int) + 1)[
                ["rank", "lower", "upper"]
            ].sort_values("rank")

        return self._by_part(table)

    def pair_stability(self) -> pd.DataFrame:
        """The share of resamples whose centre has the row's item ahead of the column's."""

        def table(items: Labels, estimate: Array, ranks: Array) -> pd.DataFrame:
            order = np.argsort(estimate)
            shares = np.array([(ranks[:, [item]] < ranks[:, order]).mean(axis=0) for item in order])
            return tables.by_pair(shares, tuple(items[i] for i in order))

        return self._by_part(table)


def _percentiles(values: Array, alpha: float) -> pd.DataFrame:
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must be between 0 and 1, not {alpha!r}")
    ordered, at = np.sort(values, axis=0), max(int((len(values) + 1) * alpha / 2 + 1e-9), 1)
    return pd.DataFrame({"lower": ordered[at - 1], "upper": ordered[-at]})


def bootstrap(
    result: FitResult,
    n_boot: int = 999,
    rng: Seed = None,
    *,
    parametric: bool = False,
    n_jobs: int | None = None,
) -> BootstrapResult:
    """Refit, centre and all, to judges drawn with replacement, or drawn from the fitted model.

    Intervals run between the ``(n_boot + 1) α/2``-th smallest and largest values (Efron and
    Tibshirani 1993). The numbers do not depend on ``n_jobs`` or on joblib's backend.

    Examples
    --------
    >>> boot = bootstrap(rm.fit(rm.Mallows(), rm.datasets.load("rugby")), n_boot=199, rng=1)
    >>> boot.rank_intervals()["rank"].to_dict()
    {'Scotland': 1, 'Wales': 2, 'England': 3, 'Ireland': 4}
    """
    rows, weights = result.data.weighted_rows()
    judges = resampling.one_row_per_judge(result.fitted, rows, weights) if parametric else None
    task = partial(_draw, resampling.Refitter.of(result), rows, weights, judges)
    return BootstrapResult(result, resampling.replicate(task, result, n_boot, rng, n_jobs))


def _draw(
    refit: resampling.Refitter, rows: Any, weights: Array, judges: Any, rng: np.random.Generator
) -> Any:
    if judges is None:
        n = max(round(weights.sum()), 1)
        sample = rows, rng.multinomial(n, weights / weights.sum()) * (weights.sum() / n)
    else:
        sample = resampling.simulate(refit.fitted, judges, rng)
    summit = refit.summit_nearby(*sample, rng)
    model, ties = summit.run.model.aligned_with(refit.fitted, rows, weights), summit.move.ties
    orders = {path: leaf.central_order() for path, leaf in model.leaves()}
    # Keeping the original centre whenever it ties would overstate its stability.
    for path, tied in (
        {(key,): own for key, own in ties.items()} if isinstance(ties, dict) else {(): ties}
    ).items():
        if isinstance(tied, np.ndarray):
            orders[path] = tied[rng.integers(len(tied))]
    return model.report(), {
        path: invert(order) for path, order in orders.items() if order is not None
    }
