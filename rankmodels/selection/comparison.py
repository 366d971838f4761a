"""Models side by side."""

import math
import warnings
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from rankmodels._tasks import generator, progress
from rankmodels._types import Seed
from rankmodels.bayes.result import Posterior
from rankmodels.core.distribution import RankDistribution
from rankmodels.core.domains import Center
from rankmodels.core.parameters import full_name
from rankmodels.data.observations import Data, require_rankings
from rankmodels.errors import FitError, FitWarning
from rankmodels.inference import ties
from rankmodels.results.fit import fit
from rankmodels.results.result import FitResult
from rankmodels.selection.by_evidence import compare_posteriors
from rankmodels.selection.cross_validation import cross_validate
from rankmodels.selection.verdict import Comparison

type Rival = RankDistribution | FitResult | Posterior
type Rivals = Sequence[Rival] | Mapping[Any, Rival]

_COLUMNS = [
    "center",
    "dispersion",
    "llf",
    "df",
    "effective_df",
    "aic",
    "bic",
    "akaike_weight",
    "bic_weight",
    "exact",
    "proved_optimal",
    "time",
]


def compare(
    data: Data | Rivals,
    models: Rivals | None = None,
    *,
    cv: int | None = None,
    n_boot: int | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> Comparison:
    """Fit models to one data set, and return a row for each, with a verdict by BIC.

    The Akaike weight is ``exp(-aic/2)``, scaled to add up to 1 (Burnham and Anderson 2002).
    ``bic_weight`` is the same for BIC, and approximates each model's posterior probability. A model
    that cannot be fitted keeps its row, with the reason under ``note``. Where anything is simulated,
    further columns give its error.

    Parameters
    ----------
    data : Rankings or MultiRankings
        It may be left out if all models are fits.
    models : list, or dict by name
        Models, or results of ``fit`` on the same data. Or else all are results of ``posterior``, which
        are compared by their evidence.
    cv : int, optional
        Adds ``cv_llf``, the log-likelihood of held-out judges over this many folds.
    n_boot : int, optional
        Adds ``gof_pvalue``, from ``goodness_of_fit`` with this many samples.

    Examples
    --------
    >>> table = compare(rm.datasets.load("rugby"), [rm.ISR(), rm.Mallows(), rm.Uniform()])
    >>> table[["dispersion", "llf", "bic", "bic_weight"]].round(2)
                       dispersion    llf     bic  bic_weight
    model
    ISR                      0.68 -58.68  125.92        0.36
    Mallows (kendall)        0.51 -58.33  125.51        0.44
    Uniform                   NaN -63.56  127.12        0.20
    >>> print(table.verdict)
    No choice is clear: Mallows (kendall) has the lowest BIC, but that of ISR is only 0.4 higher.
    """
    if models is None and isinstance(data, Sequence | Mapping):
        named = _named(data)
        data = require_rankings(getattr(next(iter(named.values())), "data", None))
    else:
        named, data = _named(models), require_rankings(data)
    for name, entry in named.items():
        if not isinstance(entry, RankDistribution) and not entry.data.same_as(data):
            raise ValueError(
                f"{name} was fitted to different data, so its likelihood is not comparable"
            )
    if posteriors := {name: each for name, each in named.items() if isinstance(each, Posterior)}:
        if len(posteriors) < len(named) or cv or n_boot:
            raise ValueError(
                "posteriors are compared only with each other, and take no cv or n_boot"
            )
        return compare_posteriors(posteriors)
    seed = fixed_seed(rng)
    rows, fits = [], {}
    for name, entry in progress(named.items(), "Models", len(named)):
        result: Any = (
            fit_or_reason(entry, data, rng=seed) if isinstance(entry, RankDistribution) else entry
        )
        if isinstance(result, str):
            rows.append({"center": (), "exact": False, "proved_optimal": False, "note": result})
        else:
            fits[name] = result
            rows.append(_row(result, data, cv, n_boot, seed, n_jobs))
    extras = ["cv_llf"] * (cv is not None) + ["gof_pvalue"] * (n_boot is not None)
    columns = _COLUMNS + extras + caveat_columns(rows)
    table = pd.DataFrame(rows, pd.Index(list(named), name="model"), columns)
    if table["dispersion"].isna().all():
        del table["dispersion"]
    table["df"] = table["df"].astype("Int64")
    if "llf_se" in table:
        _warn_if_too_close(table)
    return Comparison.of(table, fits)


def fixed_seed(rng: Seed) -> int | None:
    """A seed to use again for each row of a table, so that all get the same folds."""
    return rng if rng is None or isinstance(rng, int) else int(generator(rng).integers(2**63))


def _named(models: Rivals | None) -> dict[Any, Rival]:
    listed = models.values() if isinstance(models, Mapping) else models
    entries = list(listed or ()) if isinstance(models, Mapping | Sequence) else []
    if not entries or not all(
        isinstance(entry, RankDistribution | FitResult | Posterior) for entry in entries
    ):
        raise TypeError(
            "compare takes a list or dict of models, such as [ISR(), Mallows()], or of fits"
        )
    if isinstance(models, Mapping):
        return dict(models)
    names = [
        (entry if isinstance(entry, RankDistribution) else entry.model).name for entry in entries
    ]
    return {
        name if names.count(name) == 1 else f"{name} #{names[: i + 1].count(name)}": entry
        for i, (name, entry) in enumerate(zip(names, entries, strict=True))
    }


def fit_figures(result: FitResult) -> dict[str, Any]:
    """A fit as one row of a table. A model with several parts has a centre for each."""
    orders = {}
    for leaf in result.leaves:
        order = leaf.central_order()
        orders[full_name(leaf.path)] = (
            () if order is None else Center().decode(order, leaf.likelihood.items)
        )
    is_plain = "" in orders
    center, dispersion = (
        (orders[""], ties.dispersion(result.leaves[0])) if is_plain else (orders, np.nan)
    )
    names = ("llf", "exact", "proved_optimal", "time", "llf_se")
    return {
        "center": center,
        "dispersion": dispersion,
        **{name: getattr(result, name) for name in names},
        "note": " ".join(result.cautions),
    }


def criterion_figures(result: FitResult) -> dict[str, Any]:
    """The rest of the row, which needs the sum over centres."""
    names = ("effective_df", "aic", "bic", "aic_se", "bic_se", "center_sum")
    return {"df": result.df_model, **{name: getattr(result, name) for name in names}}


def caveat_columns(rows: list[dict[str, Any]]) -> list[str]:
    """The columns to show only if some row is inexact or has a note."""
    plain = {"llf_se": 0, "aic_se": 0, "bic_se": 0, "center_sum": "exact", "note": ""}
    return [
        name for name, usual in plain.items() if any(row.get(name, usual) != usual for row in rows)
    ]


def fit_or_reason(model: RankDistribution, data: Data, **options: Any) -> FitResult | str:
    """For tables, which carry cautions and failures as notes."""
    try:
        return fit(model, data, warn=False, **options)
    except FitError as error:
        return str(error)


def _row(
    result: FitResult,
    data: Data,
    cv: int | None,
    n_boot: int | None,
    seed: int | None,
    n_jobs: int | None,
) -> dict[str, Any]:
    row = fit_figures(result) | criterion_figures(result)
    try:
        if n_boot is not None:
            row["gof_pvalue"] = result.goodness_of_fit(n_boot, seed, n_jobs=n_jobs).pvalue
        if cv is not None:
            row["cv_llf"] = cross_validate(result, data, cv, seed, n_jobs)
    except FitError as error:
        row["note"] = f"{row['note']} In a resample: {error}".strip()
    return row


def _warn_if_too_close(table: pd.DataFrame) -> None:
    for (a, one), (b, other) in combinations(table.iterrows(), 2):
        error = math.hypot(one["llf_se"], other["llf_se"])
        gap = min(
            abs(one[name] - other[name]) / scale
            for name, scale in (("llf", 1), ("aic", 2), ("bic", 2))
        )
        if gap < 2 * error:
            warnings.warn(
                f"{a} and {b} differ by less than the error of their log-likelihoods "
                f"({gap:.2g} against ±{error:.2g})",
                FitWarning,
                stacklevel=3,
            )
