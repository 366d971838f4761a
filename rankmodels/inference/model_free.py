"""Tests that need no model."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rankmodels._tasks import generator, run_tasks
from rankmodels._types import Array, Seed
from rankmodels.data import exports, tables
from rankmodels.data.observations import require_rankings
from rankmodels.data.rankings import Rankings
from rankmodels.errors import require_count
from rankmodels.inference import resampling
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
    for. ``kendall_w`` is the statistic over its greatest value, ``Σ (items seen - 1)``.

    Examples
    --------
    >>> uniformity_test(rm.datasets.load("rugby"))
    Friedman: statistic = 9.18, pvalue = 0.02699, df = 3, kendall_w = 0.153
    """
    from scipy.stats import chi2

    ranks, seen, size = _centered_ranks(data), data.rows.present() * 1.0, data.rows.size
    spread = data.counts * (ranks**2).sum(axis=1) / np.maximum(size - 1, 1)
    variances, axes = np.linalg.eigh(np.diag(spread @ seen) - (seen.T * (spread / size)) @ seen)
    used = variances > 1e-10 * max(variances.max(), spread.sum())
    if not used.any():
        raise ValueError("no row puts one item ahead of another, so there is nothing to test")
    statistic = float(((data.counts @ ranks @ axes[:, used]) ** 2 / variances[used]).sum())
    extras = {"df": int(used.sum()), "kendall_w": statistic / float(data.counts @ (size - 1))}
    return TestResult("Friedman", statistic, float(chi2.sf(statistic, extras["df"])), extras)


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
    groups that leave different gaps differ.

    Examples
    --------
    >>> data = rm.datasets.load("rugby")
    >>> group_test(data, data.index >= 1899).table["adjusted_pvalue"].lt(0.05).to_dict()
    {'England': True, 'Scotland': False, 'Ireland': False, 'Wales': True}
    """
    require_count("n_permutations", n_permutations)
    ranks = _centered_ranks(data)
    codes, groups = data.group_codes(by)
    cells = np.bincount(codes * len(ranks) + data.inverse, data.weights, len(groups) * len(ranks))
    members = resampling.whole_counts(cells).reshape(len(groups), -1)
    members, groups = members[members.any(axis=1)], groups[members.any(axis=1)]
    if len(groups) < 2:
        raise ValueError("the judges are all in one group")
    counts, sizes = members.sum(axis=0), members.sum(axis=1)
    scores = ranks - np.average(ranks, axis=0, weights=counts)
    scores /= np.maximum(np.sqrt(np.average(scores**2, axis=0, weights=counts)), 1e-9)
    observed = _by_item(members, scores)
    generators = generator(rng).spawn(-(-n_permutations // _SHUFFLES_PER_TASK))
    shuffle = partial(_shuffle, counts, sizes, scores)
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
