"""Bootstrap intervals for parameters, ranks and pairs."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from rankmodels._kernels.permutations import invert
from rankmodels._types import Array, Labels, Seed
from rankmodels.core.composite import Leaf, arranged, leaves
from rankmodels.data import tables
from rankmodels.data.sampling import Units
from rankmodels.inference import resampling, ties
from rankmodels.inference.consensus import CenterQuestions
from rankmodels.inference.fitted import Fit
from rankmodels.search.center_law import Tables

# A resample's estimates, and its ranks in each centre.
type _Draw = tuple[Array, dict[Labels, Array]]


class _Ranks(NamedTuple):
    """One centre's ranks from 0, in the fit and ``[resample, item]``; interchangeable items."""

    items: Labels
    estimate: Array
    samples: Array
    alike: list[Array]

    @classmethod
    def of(cls, leaf: Leaf, order: Array, samples: Array) -> _Ranks:
        ranks = invert(order).astype(int)
        return cls(leaf.likelihood.items, ranks, samples.astype(int), ties.interchangeable(leaf))

    def intervals(self, alpha: float) -> pd.DataFrame:
        table = np.column_stack([self.estimate, _percentiles(self.samples, alpha)])
        for members in self.alike:
            pooled = _percentiles(self.samples[:, members].reshape(-1, 1), alpha)
            table[members] = self.estimate[members].min(), *pooled.iloc[0]
        index = tables.label_index(self.items, "item")
        frame = pd.DataFrame(table + 1, index, ["rank", "lower", "upper"])
        return frame.sort_values("rank", kind="stable")

    def chances(self) -> Tables:
        ranks, pairs = Tables.of(np.argsort(self.samples, axis=1))
        for members in self.alike:
            ranks[members], pairs[members] = (
                ranks[members].mean(axis=0),
                pairs[members].mean(axis=0),
            )
            pairs[:, members] = pairs[:, members].mean(axis=1, keepdims=True)
            pairs[np.ix_(members, members)] = (1 - np.eye(len(members))) / 2
        return Tables(ranks, pairs)


class BootstrapResult(CenterQuestions):
    """The estimates from each resample. Clusters are matched to the fit's by their judges.

    In tables of the centre, a chance is a share of the resamples, and items that the data cannot tell
    apart have equal ones.

    Attributes
    ----------
    samples : DataFrame
        A row of parameters per resample.
    n_failed : int
        Resamples that had no maximum, and were left out.
    note : str
        What limits the intervals here.
    """

    def __init__(self, result: Fit, draws: list[_Draw | None]) -> None:
        kept = [draw for draw in draws if draw is not None]
        self._items = result.data.items
        self.params, self.n_failed = result.params, len(draws) - len(kept)
        self.samples = pd.DataFrame([params for params, _ in kept], columns=self.params.index)
        self._parts = {
            leaf.path: _Ranks.of(leaf, order, np.array([ranks[leaf.path] for _, ranks in kept]))
            for leaf in result.leaves
            if (order := leaf.central_order()) is not None
        }
        notes = []
        if self.n_failed:
            notes.append(f"{self.n_failed} resamples had no maximum and were left out.")
        if result.weak_center:
            notes.append(
                "The data is close to uniform, where resamples share the bias of the dispersion: "
                "take its interval from the fit's conf_int()."
            )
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

    @cached_property
    def _center_tables(self) -> dict[Labels, tuple[Labels, Tables]]:
        return {path: (ranks.items, ranks.chances()) for path, ranks in self._parts.items()}

    def rank_intervals(self, alpha: float = 0.05) -> pd.DataFrame:
        """Each item's rank in the centre, with a percentile interval.

        Items that the data cannot tell apart share one interval, and the best of their ranks.
        """
        return self._stacked({path: ranks.intervals(alpha) for path, ranks in self._parts.items()})

    def pair_stability(self) -> pd.DataFrame:
        """`center_pairs`, with the items in the order of the fit's centre."""
        frames = {}
        for path, ranks in self._parts.items():
            order = np.argsort(ranks.estimate)
            pairs = self._center_tables[path][1].pairs[np.ix_(order, order)]
            frames[path] = tables.by_pair(pairs, tuple(ranks.items[i] for i in order))
        return self._stacked(frames)


def _percentiles(values: Array, alpha: float) -> pd.DataFrame:
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must be between 0 and 1, not {alpha!r}")
    ordered = np.sort(values, axis=0)
    at = max(int((len(values) + 1) * alpha / 2 + 1e-9), 1)
    return pd.DataFrame({"lower": ordered[at - 1], "upper": ordered[-at]})


def bootstrap(
    result: Fit,
    n_boot: int = 999,
    rng: Seed = None,
    *,
    parametric: bool = False,
    n_jobs: int | None = None,
) -> BootstrapResult:
    """Refit, centre and all, to judges drawn with replacement, or drawn from the fitted model.

    Intervals run between the ``(n_boot + 1) α/2``-th smallest and largest values (Efron and
    Tibshirani 1993). Under a survey's design, clusters or judges are drawn within strata (Rao and Wu
    1988). The numbers do not depend on ``n_jobs`` or on joblib's backend.

    Examples
    --------
    >>> boot = bootstrap(rm.fit(rm.Mallows(), rm.datasets.load("rugby")), n_boot=199, rng=1)
    >>> boot.rank_intervals()["rank"].to_dict()
    {'Scotland': 1, 'Wales': 2, 'England': 3, 'Ireland': 4}
    """
    data, judges = result.data, None
    if parametric:
        if data.sampling.has("cluster") or (
            data.sampling.has("judge") and result.likelihood.rows_are_independent
        ):
            raise ValueError(
                "the model draws independent rows, unlike this design: resample the judges instead, "
                "with parametric=False"
            )
        judges = resampling.Respondents.of(data, *data.weighted_rows())
    task = partial(_draw, resampling.Refitter.of(result), result.weights, judges or result.units)
    return BootstrapResult(result, resampling.replicate(task, result, n_boot, rng, n_jobs))


def _draw(
    original: resampling.Refitter,
    weights: Array,
    source: resampling.Respondents | Units | None,
    rng: np.random.Generator,
) -> _Draw:
    rows = original.likelihood.rows
    if source is None:
        counts = resampling.redraw(weights, rng)
    elif isinstance(source, Units):
        counts = source.resampled(rng)
    else:
        rows, counts = original.simulate(source, rng)
    refit = original.refit(rows, counts, rng)
    values = arranged(original.likelihood, refit.values, weights, original.values)
    move = refit.maximum.move
    ranks = {
        leaf.path: invert(ties.draw_central_order(leaf, move.ties_of(leaf.path), move.proved, rng))
        for leaf in leaves(refit.likelihood, values, refit.weights)
        if leaf.central_order() is not None
    }
    return refit.likelihood.parameters.report(values), ranks
