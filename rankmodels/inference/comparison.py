"""Models side by side."""

import math
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from rankmodels._tasks import generator, progress, run_tasks
from rankmodels._types import Array, Seed
from rankmodels.distribution.base import RankDistribution, require_rankings
from rankmodels.errors import FitError, FitWarning
from rankmodels.fitting.fit import fit, require_count
from rankmodels.fitting.result import FitResult
from rankmodels.fitting.summary import describe_leaf
from rankmodels.inference import resampling
from rankmodels.inference.outcome import TestResult

_COLUMNS = [
    "center",
    "dispersion",
    "llf",
    "df",
    "aic",
    "bic",
    "akaike_weight",
    "exact",
    "proved_optimal",
    "time",
]


def compare(
    data: Any,
    models: Sequence[Any] | Mapping[Any, Any] | None = None,
    *,
    cv: int | None = None,
    n_boot: int | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Fit models to one data set, and return a row for each.

    The Akaike weight is ``exp(-aic/2)``, scaled to add up to 1 (Burnham and Anderson 2002). A
    model that cannot be fitted keeps its row, with the reason under ``note``.

    Parameters
    ----------
    data : Rankings or MultiRankings
        It may be left out if all models are fits.
    models : list, or dict by name
        Models, or results of ``fit`` on the same data.
    cv : int, optional
        Adds ``cv_llf``, the log-likelihood of held-out judges over this many folds. It is the
        fair score, since AIC and BIC count a whole centre as one parameter.
    n_boot : int, optional
        Adds ``gof_pvalue``, from ``goodness_of_fit`` with this many samples.

    Examples
    --------
    >>> table = compare(rm.datasets.load("rugby"), [rm.ISR(), rm.Mallows(), rm.Uniform()])
    >>> table[["dispersion", "llf", "bic"]].round(2)
                       dispersion    llf     bic
    model
    ISR                      0.68 -58.68  123.35
    Mallows (kendall)        0.51 -58.33  122.65
    Uniform                   NaN -63.56  127.12
    """
    if models is None and isinstance(data, Sequence | Mapping):
        data, models = None, data
    named = _named(models)
    if data is None:
        data = getattr(next(iter(named.values())), "data", None)
    require_rankings(data)
    for name, entry in named.items():
        if isinstance(entry, FitResult) and not entry.data.same_as(data):
            raise ValueError(
                f"{name} was fitted to different data, so its likelihood is not comparable"
            )
    seed = fixed_seed(rng)
    rows = [
        _row(entry, data, cv, n_boot, seed, n_jobs)
        for entry in progress(named.values(), "Models", len(named))
    ]
    extras = ["cv_llf"] * (cv is not None) + ["gof_pvalue"] * (n_boot is not None)
    extras += [name for name in ("llf_se", "note") if any(row.get(name) for row in rows)]
    table = pd.DataFrame(rows, pd.Index(list(named), name="model"), _COLUMNS + extras)
    table["df"] = table["df"].astype("Int64")
    relative = np.exp((table["aic"].min() - table["aic"]) / 2)
    table["akaike_weight"] = relative / relative.sum()
    if "llf_se" in table:
        _warn_if_too_close(table)
    return table


def fixed_seed(rng: Seed) -> int | None:
    """A seed to use again for each row of a table, so that all get the same folds."""
    return rng if rng is None or isinstance(rng, int) else int(generator(rng).integers(2**63))


def _named(models: Any) -> dict[Any, Any]:
    entries = list(
        models.values()
        if isinstance(models, Mapping)
        else models
        if isinstance(models, Sequence)
        else []
    )
    if not entries or not all(isinstance(entry, RankDistribution | FitResult) for entry in entries):
        raise TypeError(
            "compare takes a list or dict of models, such as [ISR(), Mallows()], or of fits"
        )
    if isinstance(models, Mapping):
        return dict(models)
    names = [(entry.model if isinstance(entry, FitResult) else entry).name for entry in entries]
    return {
        name if names.count(name) == 1 else f"{name} #{names[: i + 1].count(name)}": entry
        for i, (name, entry) in enumerate(zip(names, entries, strict=True))
    }


def fit_figures(result: FitResult) -> dict[str, Any]:
    """A fit as one row of a table. A model with several parts has a centre for each."""
    leaves = {
        ".".join(map(str, path)): describe_leaf(leaf) for path, leaf in result.fitted.leaves()
    }
    center, dispersion = leaves.get(
        "", ({part: order for part, (order, _) in leaves.items()}, np.nan)
    )
    figures = {
        name: getattr(result, name)
        for name in ("llf", "aic", "bic", "exact", "proved_optimal", "time", "llf_se")
    }
    return {
        "center": center,
        "dispersion": dispersion,
        "df": result.df_model,
        **figures,
        "note": " ".join(result.cautions),
    }


def fit_or_reason(model: RankDistribution, data: Any, **options: Any) -> FitResult | str:
    """For tables, which carry cautions and failures as notes."""
    try:
        return fit(model, data, warn=False, **options)
    except FitError as error:
        return str(error)


def _row(
    entry: Any, data: Any, cv: int | None, n_boot: int | None, seed: int | None, n_jobs: int | None
) -> dict[str, Any]:
    result = entry if isinstance(entry, FitResult) else fit_or_reason(entry, data, rng=seed)
    if isinstance(result, str):
        return {"center": (), "exact": False, "proved_optimal": False, "note": result}
    row = fit_figures(result)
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


def cross_validate(
    result: FitResult, data: Any, folds: int, seed: Seed, n_jobs: int | None
) -> float:
    """The held-out log-likelihood. The folds depend on the data and seed alone, not the model."""
    counts, rng = resampling.whole_counts(data.counts), generator(seed)
    require_count("cv", folds, 2, min(int(counts.sum()), 10**4))
    sizes = np.diff(np.linspace(0, counts.sum(), folds + 1).round().astype(np.int64))
    held_out = resampling.deal(counts, sizes, rng)
    model, own = result.model.prepare(data)
    if own.rows.attributes is not None and data.rows.attributes is None:
        held_out = _by_judge(held_out, data, rng)
    task = partial(_score_fold, resampling.Refitter(model, result.settings), own.rows, own.counts)
    return float(
        sum(
            run_tasks(
                task,
                list(zip(held_out, rng.spawn(folds), strict=True)),
                "Folds",
                len(own.rows) * model.n_items,
                n_jobs,
            )
        )
    )


def _by_judge(held_out: Array, data: Any, rng: np.random.Generator) -> Array:
    """Spread each distinct row's folds over the input rows that share it."""
    judge = np.repeat(np.arange(len(data)), resampling.whole_counts(data.weights.to_numpy()))
    judge = rng.permutation(judge)
    judge = judge[np.argsort(data.inverse[judge], kind="stable")]
    fold = np.repeat(
        np.tile(np.arange(len(held_out)), held_out.shape[1]), held_out.T.ravel().astype(int)
    )
    return (
        np.bincount(fold * len(data) + judge, minlength=len(held_out) * len(data)).reshape(
            len(held_out), -1
        )
        * 1.0
    )


def _score_fold(
    refit: resampling.Refitter, rows: Any, counts: Array, fold: tuple[Array, np.random.Generator]
) -> float:
    held_out, rng = fold
    model, used = refit.afresh(rows, counts - held_out, rng).model, np.flatnonzero(held_out)
    return model.objective(rows.take(used), held_out[used]) - model.log_prior()


def vuong_test(first: FitResult, second: FitResult, *, penalty: str | None = "aic") -> TestResult:
    """Vuong's (1989) test that two non-nested models are equally close to the truth.

    The statistic is ``(llf₁ - llf₂ - penalty) / (√n · sd of the judges' differences)``; it is
    positive if the first is better. ``penalty`` is "aic", "bic" or None. The p-value is two-sided.

    Examples
    --------
    >>> data = rm.datasets.load("rugby")
    >>> vuong_test(rm.fit(rm.ISR(), data), rm.fit(rm.Mallows(), data)).pvalue > 0.05
    True
    """
    if not first.data.same_as(second.data):
        raise ValueError("the fits are of different data, so their likelihoods are not comparable")
    costs = {None: 0.0, "aic": 1.0, "bic": math.log(first.nobs) / 2}
    if penalty not in costs:
        raise ValueError(f"penalty must be 'aic', 'bic' or None, not {penalty!r}")
    data = second.data if second.data.rows.attributes is not None else first.data
    one, other = (
        (r.llf_obs if r.data is data else r.distribution.logpmf(data)).to_numpy()
        for r in (first, second)
    )
    weights = data.weights.to_numpy()
    difference, weights = one[weights > 0] - other[weights > 0], weights[weights > 0]
    spread = math.sqrt(weights @ (difference - np.average(difference, weights=weights)) ** 2)
    if spread < 1e-5 * math.sqrt(first.nobs):
        return TestResult(
            "Vuong",
            0.0,
            1.0,
            note="The fits differ equally on every row, so the test does not apply.",
        )
    z = float(weights @ difference - costs[penalty] * (first.df_model - second.df_model)) / spread
    note = "A fit is close to uniform, where the models overlap and the level may not hold."
    return TestResult(
        "Vuong",
        z,
        math.erfc(abs(z) / math.sqrt(2)),
        note=note * (first.weak_center or second.weak_center),
    )
