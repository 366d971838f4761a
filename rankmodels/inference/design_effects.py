"""By how much a survey's design widens what independent judges would give."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
lazy from scipy import stats

from rankmodels._types import Array
from rankmodels.core.composite import Leaf
from rankmodels.core.likelihood import Likelihood
from rankmodels.core.parameters import Values
from rankmodels.data import exports
from rankmodels.data.multi import MultiRows
from rankmodels.data.observations import Data, Observations
from rankmodels.data.sampling import Units
from rankmodels.families.mixture import MixtureLikelihood
from rankmodels.families.questions import QuestionsLikelihood
from rankmodels.inference.covariance import Curvature, whitener


class Effects(NamedTuple):
    """For one plain model: the mean design effect of its continuous parameters, and its centre's."""

    continuous: float = 1.0
    center: float = 1.0


def rank_residuals(rows: Observations, weights: Array) -> Array:
    """``[row, item]``: how far each rank is from the item's mean; 0 for an item that was not seen.

    A centre has no score, and these stand in for one.
    """
    if isinstance(rows, MultiRows):
        by_question = [
            pooling.add_up(rank_residuals(part, pooling.spread(weights)).T).T
            for part, pooling in zip(rows.parts, rows.poolings, strict=True)
        ]
        return np.hstack(by_question)
    ranks = exports.mean_positions(rows) - (rows.size[:, None] - 1) / 2
    is_seen = np.isfinite(ranks)
    means = weights @ np.nan_to_num(ranks) / np.maximum(weights @ is_seen, 1e-300)
    return np.where(is_seen, ranks - means, 0.0)


def _spread_ratio(units: Units, by_row: Array, squared_weights: Array) -> float:
    independent = float(squared_weights @ (by_row**2).sum(axis=1))
    if not independent > 1e-12 * squared_weights.sum():
        return 1.0
    # Strata that explain everything leave no variance, which no sample can be trusted to show.
    return max(float((units.deviations(by_row) ** 2).sum()) / independent, 0.05)


def rank_effect(units: Units, rows: Observations, weights: Array) -> float:
    """The design effect of the items' mean ranks, which needs no model."""
    return _spread_ratio(units, rank_residuals(rows, weights), weights)


def _by_leaf(
    likelihood: Likelihood, values: Values, places: Array, shares: Array
) -> Iterator[tuple[Array, Array]]:
    """For each plain model: each input row's place among its rows or -1, and its share of that row."""
    if isinstance(likelihood, MixtureLikelihood):
        answers = np.append(likelihood.panel.answer_of_row, -1)[places]
        for (part, own), memberships in zip(
            likelihood.each(values), likelihood.memberships(values), strict=True
        ):
            yield from _by_leaf(part, own, answers, shares * memberships[places])
    elif isinstance(likelihood, QuestionsLikelihood):
        for (part, own), codes in zip(likelihood.each(values), likelihood.rows.codes, strict=True):
            yield from _by_leaf(part, own, np.append(codes, -1)[places], shares)
    else:
        yield places, shares


def leaf_effects(
    likelihood: Likelihood, values: Values, leaves: list[Leaf], data: Data
) -> list[Effects]:
    units, effects = Units.of(data.sampling, data.row_weights), []
    by_leaf = _by_leaf(likelihood, values, data.weighted_places, np.ones(len(data)))
    for leaf, (places, shares) in zip(leaves, by_leaf, strict=True):
        n, squares = len(leaf.weights), data.row_weights * shares**2 * (places >= 0)
        own = _effects(leaf, units.over(places, n, shares), np.bincount(places % n, squares, n))
        # A cluster may be a few heavy judges who agree, in whom nothing varies: Kish's effect is a floor.
        is_floored = leaf.shared and data.weight_type == "sampling"
        kish = float(squares @ data.row_weights / max(squares.sum(), 1e-300)) * is_floored
        effects.append(Effects(max(own.continuous, kish), max(own.center, kish)))
    return effects


def _effects(leaf: Leaf, units: Units, squared_weights: Array) -> Effects:
    """A model with all the judges has ``tr(H⁻¹V) / d`` (Lumley and Scott 2015).

    A cluster's Hessian is singular where it is not needed, so its scores' own spread stands in.
    """
    _, likelihood, values, weights, is_shared = leaf
    center = _spread_ratio(units, rank_residuals(likelihood.rows, weights), squared_weights)
    continuous = center
    if likelihood.parameters.size:
        scores = likelihood.row_scores(values)[1]
        if is_shared:
            whitened = scores @ whitener((scores.T * squared_weights) @ scores, 1e-10).root
        else:
            whitened = Curvature.of(likelihood, values, weights).whitened(scores)
        if whitened.shape[1]:
            continuous = max((units.deviations(whitened) ** 2).sum() / whitened.shape[1], 0.05)
    return Effects(float(continuous), center)


def rao_scott_pvalue(statistic: float, trace: float, trace_of_square: float, df: float) -> float:
    """For a weighted sum of χ² whose weights, a matrix's eigenvalues, are estimated on ``df``.

    This is Satterthwaite's approximation, as an F (Rao and Scott 1984).
    """
    if not trace > 0:
        return 1.0
    shape = max(trace**2 / trace_of_square, 1.0)
    return float(stats.f.sf(statistic / trace, shape, shape * df))
