"""Tests that need no model."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.stats import chi2

from rankmodels._tasks import generator, run_tasks
from rankmodels._types import Array, Seed
from rankmodels.data import exports, tables
from rankmodels.data.observations import require_rankings
from rankmodels.data.preferences import PartialRows
from rankmodels.data.rankings import Rankings
from rankmodels.data.sampling import Units
from rankmodels.errors import require_count
from rankmodels.inference import resampling
from rankmodels.inference.design_effects import rao_scott_pvalue
from rankmodels.inference.outcome import TestResult, resampled_pvalue

_SHUFFLES_PER_TASK = 100


def _centered_ranks(data: Rankings) -> Array:
    """Mean positions less their row's mean; 0 for an absent item."""
    require_rankings(data)
    if not isinstance(data, Rankings):
        raise TypeError("this test takes one question: pass data[name]")
    return np.nan_to_num(exports.mean_positions(data.rows) - (data.rows.size[:, None] - 1) / 2)


def uniformity_test(data: Rankings) -> TestResult:
    """Friedman's (1937) test that all orderings are equally likely, with Kendall's W.

    The statistic is ``T' V⁻ T``, where T holds the items' centred rank sums and V their covariance
    when each judge's ranks are shuffled among the items they saw, so ties and subsets are allowed
    for. ``kendall_w`` is the statistic over its greatest value, ``Σ (items seen - 1)``. Under a
    survey's design, the p-value has the correction of Rao and Scott (1984).

    Examples
    --------
    >>> uniformity_test(rm.datasets.load("rugby"))
    Friedman: statistic = 9.18, pvalue = 0.02699, df = 3, kendall_w = 0.153
    """
    ranks, seen, size = _centered_ranks(data), data.rows.present() * 1.0, data.rows.size
    spread = data.counts * (ranks**2).sum(axis=1) / np.maximum(size - 1, 1)
    covariance = np.diag(spread @ seen) - (seen.T * (spread / size)) @ seen
    if isinstance(data.rows, PartialRows):  # a row and its reverse are equally likely, no more
        covariance = (ranks.T * data.counts) @ ranks
    variances, axes = np.linalg.eigh(covariance)
    used = variances > 1e-10 * max(variances.max(), spread.sum())
    if not used.any():
        raise ValueError("no row puts one item ahead of another, so there is nothing to test")
    statistic = float(((data.counts @ ranks @ axes[:, used]) ** 2 / variances[used]).sum())
    extras: dict[str, float] = {"df": int(used.sum())}
    if not isinstance(data.rows, PartialRows):
        extras["kendall_w"] = statistic / float(data.counts @ (size - 1))
    if data.sampling.is_simple:
        return TestResult("Friedman", statistic, float(chi2.sf(statistic, extras["df"])), extras)
    units, whitened = (
        data.units(),
        ranks[data.counts > 0] @ axes[:, used] / np.sqrt(variances[used]),
    )
    deviations = units.deviations(whitened)
    effects = deviations.T @ deviations
    pvalue = rao_scott_pvalue(statistic, effects.trace(), (effects**2).sum(), units.df)
    return TestResult(
        "Friedman", statistic, pvalue, {**extras, "design_effect": effects.trace() / used.sum()}
    )


def group_test(
    data: Rankings,
    by: Any,
    n_permutations: int = 9999,
    rng: Seed = None,
    *,
    n_jobs: int | None = None,
) -> TestResult:
    """Do these groups of judges rank differently? A permutation test on mean ranks.

    Each item has the statistic ``Σ_g n_g (mean in g - mean)² / variance``, and the test uses their
    sum. ``.table`` has each group's mean ranks and each item's p-value, also adjusted by the
    maximum statistic (Westfall and Young 1993). Under the null, whole rows are exchangeable, so
    groups that leave different gaps differ. Under a survey's design they are not, and the sampling
    units' residuals get random signs instead.

    Examples
    --------
    >>> data = rm.datasets.load("rugby")
    >>> group_test(data, data.index >= 1899).table["adjusted_pvalue"].lt(0.05).to_dict()
    {'England': True, 'Scotland': False, 'Ireland': False, 'Wales': True}
    """
    require_count("n_permutations", n_permutations)
    ranks = _centered_ranks(data)
    codes, groups = data.group_codes(by)
    cell = codes * len(ranks) + data.inverse
    members = np.bincount(cell, data.row_weights, len(groups) * len(ranks)).reshape(len(groups), -1)
    has_judges = members.any(axis=1)
    members, groups = members[has_judges], groups[has_judges]
    if len(groups) < 2:
        raise ValueError("the judges are all in one group")
    counts, sizes = members.sum(axis=0), members.sum(axis=1)
    scores = ranks - np.average(ranks, axis=0, weights=counts)
    scores /= np.maximum(np.sqrt(np.average(scores**2, axis=0, weights=counts)), 1e-9)
    observed = _by_item(members, scores)
    generators = generator(rng).spawn(-(-n_permutations // _SHUFFLES_PER_TASK))
    if data.sampling.is_simple:
        whole = resampling.whole_counts(members)
        shuffle = partial(_shuffle, whole.sum(axis=0), whole.sum(axis=1), scores)
    else:
        in_group = [np.flatnonzero(codes == number) for number in np.flatnonzero(has_judges)]
        units = Units.of(data.sampling, data.row_weights)
        shuffle = partial(_flip, units, in_group, sizes, scores[data.inverse])
    batches = run_tasks(shuffle, generators, "Shuffles", scores.size, n_jobs)
    shuffled = np.vstack(batches)[:n_permutations]

    positions = exports.mean_positions(data.rows) + 1
    with np.errstate(invalid="ignore"):
        means = (members @ np.nan_to_num(positions)) / (members @ np.isfinite(positions))
    # The groups 1 and "1" would otherwise share a column's name.
    name = str if len(set(map(str, groups))) == len(groups) else repr
    table = pd.DataFrame(
        means.T, tables.label_index(data.items, "item"), [f"mean_rank[{name(g)}]" for g in groups]
    )
    table = table.assign(
        statistic=observed,
        pvalue=resampled_pvalue(observed, shuffled),
        adjusted_pvalue=resampled_pvalue(observed, shuffled.max(axis=1, keepdims=True)),
    )
    total, totals = float(observed.sum()), shuffled.sum(axis=1)
    extras: dict[str, float] = {"n_permutations": n_permutations}
    return TestResult(
        "Groups", total, float(resampled_pvalue(total, totals)), extras, totals, table
    )


def _by_item(members: Array, scores: Array) -> Array:
    return ((members @ scores) ** 2 / members.sum(axis=1, keepdims=True)).sum(axis=0)


def _shuffle(counts: Array, sizes: Array, scores: Array, rng: np.random.Generator) -> Array:
    return np.array(
        [_by_item(resampling.deal(counts, sizes, rng), scores) for _ in range(_SHUFFLES_PER_TASK)]
    )


def _flip(
    units: Units, in_group: list[Array], sizes: Array, scores: Array, rng: np.random.Generator
) -> Array:
    flipped = units.flipped(_SHUFFLES_PER_TASK, rng)
    totals = np.array([flipped[rows].T @ scores[rows] for rows in in_group])
    return (totals**2 / sizes[:, None, None]).sum(axis=0) - totals.sum(axis=0) ** 2 / sizes.sum()
