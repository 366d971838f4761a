"""Starts for generalized Cayley clusters of few judges.

A centre with a θ for each place can fit almost any four or five judges closely. A climb then never
lets one go, and good partitions have nothing in common. So judges and centres are annealed together.
"""

import numpy as np
lazy from scipy.special import xlogy

from rankmodels import limits
from rankmodels._kernels.cayley_partition import anneal_partition
from rankmodels._kernels.permutations import invert, relative_orders
from rankmodels._threads import checkpoint
from rankmodels._types import Array
from rankmodels.core.parameters import Values
from rankmodels.families.generalized import GeneralizedLikelihood
from rankmodels.families.mixture import MixtureLikelihood
from rankmodels.families.stages import CayleyStages


def can_anneal_partition(mixture: MixtureLikelihood, weights: Array) -> bool:
    part = mixture.parts[0]
    if not isinstance(part, GeneralizedLikelihood) or not isinstance(part.stages, CayleyStages):
        return False
    is_plain = len(set(mixture.parts)) == 1 < len(mixture.parts) and not part.model.given
    is_small = (
        weights.sum() <= limits.PARTITIONED_JUDGES and len(part.items) <= limits.ANNEALED_ITEMS
    )
    are_judges = part.rows.is_complete and not mixture.panel.has_repeats and not (weights % 1).any()
    return is_plain and is_small and are_judges and len(part.items) > limits.TABLE_ITEMS


def annealed_partition(
    mixture: MixtureLikelihood, values: Values, weights: Array, rng: np.random.Generator
) -> Values:
    """From these values. ``weights`` are the judges'."""
    part, k = mixture.parts[0], len(mixture.parts)
    assert isinstance(part, GeneralizedLikelihood)
    judges = np.repeat(np.arange(len(weights)), weights.astype(int))
    order = part.rows.order[mixture.panel.answer_of_row[mixture.panel.first_rows[judges]]]
    labels = mixture.posterior(values, mixture.by_cluster(values))[1].argmax(axis=0)[judges]
    ranks = invert(np.array([center for center, _ in mixture.split(values)])).astype(np.uint8)
    arguments = order.astype(np.uint8), _scores(*order.shape), ranks, labels
    cooling = np.append(np.geomspace(*limits.PARTITION_HEATS, 38), [0.3, 0.1])
    n_steps = limits.PARTITION_STEPS * k**2 // len(cooling)
    for temperatures in np.split(cooling, 10):
        checkpoint()
        anneal_partition(*arguments, temperatures, n_steps, int(rng.integers(2**62)))
    by_part, ranks = [], ranks.astype(np.int16)
    for cluster, center in enumerate(invert(ranks)):
        terms = part.stages.terms(relative_orders(order, ranks[cluster, None]))
        means = np.average(terms, axis=0, weights=(labels == cluster) + 1e-3)
        by_part.append((center, part.stages.fit(means)[:-1]))
    return mixture.assembled(np.bincount(labels, minlength=k) + 0.01, by_part)


def _scores(n_judges: int, m: int) -> Array:
    """``[size, rank, count]`` log-likelihoods at the best θ, with a part of the cluster's share's."""
    size, rank, count = np.ogrid[: n_judges + 1, :m, : n_judges + 1]
    chance = np.clip(count / np.maximum(size, 1), 1 / (m - rank), 1.0)
    others = xlogy(np.maximum(size - count, 0), (1 - chance) / np.maximum(m - 1 - rank, 1))
    return xlogy(count, chance) + others + xlogy(size, size / n_judges) / m
