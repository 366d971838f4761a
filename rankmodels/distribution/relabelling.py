"""Scores many centres of any model in one call, by renaming the items after their ranks.

Names do not matter to a model, so a row's probability about a centre is that of the renamed row
about 0, 1, 2, ... Only a parameter that belongs to items, such as a worth, stands in the way.
"""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from rankmodels._kernels.permutations import all_orders, invert, relative_index
from rankmodels._threads import checkpoint
from rankmodels._types import Array
from rankmodels.data import groups
from rankmodels.data.rows import Rows
from rankmodels.distribution.domains import Real
from rankmodels.search.problem import CenterProblem
from rankmodels.search.sums import TABLE_ITEMS

if TYPE_CHECKING:
    from rankmodels.distribution.base import RankDistribution

_BATCH_CELLS = 4_000_000


def center_problem(model: RankDistribution, rows: Rows, weights: Array) -> CenterProblem:
    others = [domain for name, domain in model.parameters.items() if name != model.center_name]
    can_rename = all(isinstance(domain, Real) for domain in others) and rows.attributes is None
    score = partial(_score_renamed, model) if can_rename else model.score_centers
    center = model.values[str(model.center_name)].astype(np.int16)
    return CenterProblem(
        center,
        partial(score, rows, weights),
        model.cost_ns(rows),
        float(weights @ rows.log_uniform),
    )


def _score_renamed(model: RankDistribution, rows: Rows, weights: Array, centers: Array) -> Array:
    m = rows.n_items
    about_identity = model.replace(**{str(model.center_name): np.arange(m, dtype=np.int16)})
    is_tabled = (rows.size == m) & (m <= TABLE_ITEMS and len(centers) >= math.factorial(m) / 10)
    total = np.zeros(len(centers))
    for chosen, score in ((is_tabled, _from_tables), (~is_tabled, _from_rows)):
        if len(used := np.flatnonzero(chosen & (weights > 0))):
            total += score(about_identity, rows.take(used), weights[used], centers)
    return total


def _from_tables(
    about_identity: RankDistribution, rows: Rows, weights: Array, centers: Array
) -> Array:
    """For rows of all the items: each pattern of ties is scored once in every order."""
    m, by_item = rows.n_items, np.ascontiguousarray(invert(centers).T, np.int8)
    orders, total = all_orders(m), np.zeros(len(centers))
    for group, members, order in rows.patterns:
        pattern = np.tile(groups.as_array(group), (len(orders), 1))
        distinct, inverse = Rows.regrouped(orders, pattern, np.full(len(orders), m), m).distinct()
        table = about_identity.log_rows(distinct)[inverse]
        for row, weight in zip(order, weights[members], strict=True):
            total += weight * table[relative_index(row[None], by_item)[0]]
    return total


def _from_rows(
    about_identity: RankDistribution, rows: Rows, weights: Array, centers: Array
) -> Array:
    m = rows.n_items
    ranks = np.pad(invert(centers), ((0, 0), (0, 1)), constant_values=-1)
    step, scores = max(1, _BATCH_CELLS // rows.order.size), []
    for start in range(0, len(centers), step):
        checkpoint()
        order = ranks[start : start + step, rows.order].reshape(-1, rows.order.shape[1])
        n_centers = len(order) // len(rows)
        if rows.is_complete:
            renamed = Rows.complete(order)
        else:
            group, size = np.tile(rows.group, (n_centers, 1)), np.tile(rows.size, n_centers)
            renamed = Rows.regrouped(order, group, size, m)
        distinct, inverse = renamed.distinct()
        scores.append(about_identity.log_rows(distinct)[inverse].reshape(n_centers, -1) @ weights)
    return np.concatenate(scores)
