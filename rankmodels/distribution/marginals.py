"""Pairwise and rank probabilities."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from rankmodels._kernels.permutations import all_orders
from rankmodels._types import Array
from rankmodels.data import tables
from rankmodels.data.rows import Rows
from rankmodels.distribution.generic import LISTED_ITEMS

if TYPE_CHECKING:
    from rankmodels.distribution.base import RankDistribution


class Law(NamedTuple):
    """An (m, m) table of probabilities, and the number of draws behind it (0 if it is exact)."""

    table: Array
    n_draws: int = 0


def _by_counting(model: RankDistribution, count: Callable[[Rows, Array], Array]) -> Law:
    m = model.n_items
    if m <= LISTED_ITEMS:
        rows = Rows.complete(all_orders(m))
        return Law(count(rows, np.exp(model.log_rows(rows))))
    return simulated_law(model, count)


def simulated_law(model: RankDistribution, count: Callable[[Rows, Array], Array]) -> Law:
    n = int(np.clip(1e7 / model.n_items**2, 2000, 100_000))
    return Law(count(model.draw_rows(n, np.random.default_rng(0)), np.ones(n)) / n, n)


def generic_pair_law(model: RankDistribution) -> Law:
    return _by_counting(model, Rows.pair_counts)


def generic_rank_law(model: RankDistribution) -> Law:
    return _by_counting(model, Rows.rank_counts)


def _marked(frame: pd.DataFrame, law: Law) -> pd.DataFrame:
    frame.attrs.update(exact=law.n_draws == 0, n_draws=law.n_draws)
    if law.n_draws:
        frame.columns.name = f"{frame.columns.name} (simulated)"
    return frame


def pair_table(model: RankDistribution) -> pd.DataFrame:
    law = model.pair_law()
    return _marked(tables.by_pair(law.table, model.items), law)


def rank_table(model: RankDistribution) -> pd.DataFrame:
    law = model.rank_law()
    return _marked(tables.by_rank(law.table, model.items), law)
