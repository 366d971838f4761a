"""Observed against expected pairwise and item × rank counts."""

from typing import Any

import numpy as np
import pandas as pd

from rankmodels._types import Array
from rankmodels.data import tables
from rankmodels.data.multi import MultiRows
from rankmodels.data.rows import Rows
from rankmodels.distribution.base import RankDistribution
from rankmodels.fitting.result import FitResult

TABLES = ("pairwise", "rank")
_LISTED_ITEMS = 6
_DISPLAY_DRAWS = 200_000


def count_tables(rows: Any, weights: Array, table: str) -> list[Array]:
    """One table per question, counting only what the judges stated."""
    if isinstance(rows, MultiRows):
        return [
            count_tables(part, rows.weights_of(q, weights), table)[0]
            for q, part in enumerate(rows.parts)
        ]
    return [rows.pair_counts(weights) if table == "pairwise" else rows.rank_counts(weights, False)]


def has_law(model: RankDistribution, rows: Any, most_items: int) -> bool:
    return (
        isinstance(rows, Rows)
        and rows.is_complete
        and rows.attributes is None
        and model.n_items <= most_items
    )


def expected_tables(
    model: RankDistribution,
    rows: Any,
    weights: Array,
    table: str,
    draws: int,
    rng: np.random.Generator,
) -> list[Array]:
    """The means of `count_tables` for judges with these patterns, from about ``draws`` draws."""
    if has_law(model, rows, _LISTED_ITEMS):
        return [
            (model.pair_law() if table == "pairwise" else model.rank_law()).table * weights.sum()
        ]
    copies = np.ceil(
        weights * max(draws / weights.sum(), min(3, 3 * len(rows) / weights.sum()))
    ).astype(int)
    index = np.repeat(np.arange(len(rows)), copies)
    return count_tables(
        model.simulate(rows.take(index), rng), weights[index] / copies[index], table
    )


def standardize(observed: Array, expected: Array, table: str) -> Array:
    """Each cell as a binomial count; the small constant keeps rare cells from dominating."""
    trials = expected + expected.T if table == "pairwise" else expected.sum(axis=0)
    return (observed - expected) / np.sqrt(
        expected * (1 - expected / np.maximum(trials, 1e-300)) + 0.25
    )


def residuals(result: FitResult, table: str = "pairwise") -> pd.DataFrame:
    """Observed and expected counts, and ``(observed - expected) / √(variance + 1/4)``.

    ``table`` is "pairwise" (one item ahead of another) or "rank" (an item at a rank). Expected
    counts respect each judge's gaps. Where they are simulated, ``attrs["exact"]`` is False.
    See Marden (1995), *Analyzing and Modeling Rank Data*.

    Examples
    --------
    >>> table = residuals(rm.fit(rm.ISR(), rm.datasets.load("rugby")))
    >>> float(table.loc[("Wales", "Ireland"), "observed"])
    15.0
    """
    if table not in TABLES:
        raise ValueError(f"table must be one of {TABLES}, not {table!r}")
    model, (rows, weights) = result.fitted, result.data.weighted_rows()
    if exact := has_law(model, rows, 13):
        law = model.pair_law() if table == "pairwise" else model.rank_law()
        means, exact = [law.table * weights.sum()], law.n_draws == 0
    else:
        draws = min(_DISPLAY_DRAWS, 2 * 10**7 // model.n_items)
        means = expected_tables(model, rows, weights, table, draws, np.random.default_rng(0))
    questions = model.items if isinstance(model.items, dict) else {None: model.items}
    label, frames = tables.by_pair if table == "pairwise" else tables.by_rank, {}
    for (key, items), observed, expected in zip(
        questions.items(), count_tables(rows, weights, table), means, strict=True
    ):
        columns = {
            "observed": observed,
            "expected": expected,
            "residual": standardize(observed, expected, table),
        }
        cells = label(observed, items)
        frame = pd.DataFrame(
            {k: v.ravel() for k, v in columns.items()},
            pd.MultiIndex.from_product([cells.index, cells.columns]),
        )
        frames[key] = (
            frame[~np.eye(len(items), dtype=bool).ravel()] if table == "pairwise" else frame
        )
    frame = frames[None] if None in frames else pd.concat(frames, names=["question"])
    frame.attrs["exact"] = exact
    return frame
