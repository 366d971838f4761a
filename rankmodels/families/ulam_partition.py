"""Annealing of weak Ulam clusters together with their judges.

Under memberships that are expected values, each centre fits the noise in all the judges. Drawn ones
hand it only some, and others at each sweep (the stochastic EM of Celeux and Diebolt 1985).
"""

from collections.abc import Iterator

import numpy as np

from rankmodels import limits
from rankmodels._kernels.annealing import anneal
from rankmodels._threads import checkpoint
from rankmodels._types import Array
from rankmodels.core.parameters import Values
from rankmodels.distances import ulam
from rankmodels.families.centered import CenteredLikelihood
from rankmodels.families.mixture import MixtureLikelihood
from rankmodels.search.centers import needs_annealing


def annealed_together(
    mixture: MixtureLikelihood, values: Values, weights: Array
) -> Iterator[Values]:
    """New starts, if the clusters are all Ulam's and one is not clear. ``weights`` are the judges'."""
    part, by_part = mixture.parts[0], mixture.split(values)
    if not isinstance(part, CenteredLikelihood) or part.family is not ulam:
        return
    if len(set(mixture.parts)) > 1 or part.model.given:
        return
    memberships = mixture.posterior(values, mixture.by_cluster(values))[1]
    shares = map(mixture.panel.answer_weights, memberships * weights)
    problems = map(part.center_problem, by_part, shares, strict=True)
    if not any(map(needs_annealing, problems)):
        return
    blurred = by_part[int(np.argmax(memberships @ weights))][1]
    for seed, factor in enumerate(limits.ULAM_PARTITION_FACTORS):
        theta = factor * float(np.clip(blurred, *limits.ULAM_PARTITION_THETAS))
        centers = np.array([center for center, _ in by_part], np.int16)
        yield _cooled(
            mixture, part.rows.order, centers, theta, weights, np.random.default_rng(seed)
        )


def _cooled(
    mixture: MixtureLikelihood,
    order: Array,
    centers: Array,
    theta: float,
    weights: Array,
    rng: np.random.Generator,
) -> Values:
    """With equal shares and one θ. Changes ``centers``."""
    k, m = centers.shape
    values = mixture.assembled(np.ones(k), [(center, theta) for center in centers])
    n_sweeps = int(min(limits.ANNEALING_NS / (5.0 * order.size * m), 4 * m * m, 3 * len(weights)))
    for heat in np.geomspace(*limits.ULAM_PARTITION_HEATS, n_sweeps):
        checkpoint()
        memberships = mixture.posterior(values, mixture.by_cluster(values))[1]
        labels = (rng.random(len(weights)) > memberships[:-1].cumsum(axis=0)).sum(axis=0)
        for cluster, center in enumerate(centers):
            own = mixture.panel.answer_weights(weights * (labels == cluster))
            is_own, seed = own > 0, int(rng.integers(2**62))
            anneal(order[is_own], own[is_own], center, False, np.array([heat / theta]), 1.0, seed)
        values = mixture.assembled(np.ones(k), [(center.copy(), theta) for center in centers])
    return values
