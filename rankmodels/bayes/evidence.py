"""The evidence from a sampler's draws, by bridge sampling (Meng and Wong 1996)."""

import math

import numpy as np
lazy from arviz_stats.base import array_stats
lazy from scipy.optimize import brentq
lazy from scipy.special import expit

from rankmodels import limits
from rankmodels.bayes.chain import Chain, State
from rankmodels.bayes.labels import Labeller
from rankmodels.bayes.proposals import draw_from_any, log_density_of_any
from rankmodels.core.parameters import replaced


def bridged(
    chains: list[Chain], by_chain: list[list[State]], label: Labeller, seed: int
) -> tuple[float, float]:
    """Its log and that one's error (Frühwirth-Schnatter 2004).

    The first half of each chain fits the proposals, and the second half is bridged to them. A mixture
    is integrated over one labelling of its clusters, and multiplied by the number of labellings.
    """
    chain, half, rng = chains[0], len(by_chain[0]) // 2, np.random.default_rng(seed)
    halves = [chain.states(kept[:half]) for kept in by_chain]
    likenesses = [own.likeness.refitted(states) for own, states in zip(chains, halves, strict=True)]
    kept = [state for own in by_chain for state in own[half:]]
    inside = [state.height(1) for state in kept] - log_density_of_any(
        likenesses, chain.states(kept)
    )
    n = int(np.clip(limits.SAMPLER_NS / 10 / chain.target.cost_ns, 50, 2 * len(kept)))
    drawn, outside = draw_from_any(likenesses, n, rng), np.full(n, -np.inf)
    vectors, log_priors = chain.coordinates.vectors(drawn.u), chain.coordinates.log_prior(drawn.u)
    for at in range(n):
        values = kept[0].values
        for place, centers in zip(chain.target.center_places, drawn.centers, strict=True):
            values = replaced(values, place, centers[at])
        state = chain.state_at(drawn.u[at], values, vectors[at], log_priors[at])
        if label(state.values) is state.values:
            outside[at] = state.height(1)
    outside -= log_density_of_any(likenesses, drawn)
    with np.errstate(all="ignore"):
        n_inside = float(
            np.clip(
                np.nan_to_num(array_stats.ess(inside.reshape(len(chains), -1)), nan=len(kept)),
                1,
                len(kept),
            )
        )
    odds = math.log(n_inside / n)

    def excess(log_evidence: float) -> float:
        return float(
            expit(outside - log_evidence + odds).sum()
            - n_inside * expit(log_evidence - inside - odds).mean()
        )

    log_evidence = (
        brentq(excess, inside.min() - 100, max(inside.max(), outside.max()) + 100)
        if excess(inside.min() - 100) > 0
        else float(inside.min())
    )
    shares = expit(outside - log_evidence + odds), expit(log_evidence - inside - odds)
    variance = sum(
        x.var() / max(x.mean(), 1e-150) ** 2 / size
        for x, size in zip(shares, (n, n_inside), strict=True)
    )
    log_orders = sum(math.lgamma(centers.shape[1] + 1) for centers in drawn.centers)
    return log_evidence - log_orders + label.log_symmetries, math.sqrt(variance) if shares[
        0
    ].sum() > 1 else math.inf
