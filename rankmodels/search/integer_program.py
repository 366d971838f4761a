"""Proves a linear ordering best by integer programming, adding constraints as needed."""

import numpy as np
lazy from scipy.optimize import linprog
lazy from scipy.sparse import csr_array

from rankmodels import limits
from rankmodels._threads import checkpoint
from rankmodels._types import Array


def prove_linear_order(margin: Array, good: Array) -> tuple[Array, bool]:
    """The best ordering found, starting from ``good``, and whether it is proved best.

    A variable per pair says whether ``good``'s order of the pair is reversed. The relaxation
    starts with no constraint against cycles of three, and takes on those that it violates.
    """
    m = len(good)
    if m > limits.PROGRAM_ITEMS:
        return good, False
    first, second = np.triu_indices(m, 1)
    pair = np.zeros((m, m), int)
    pair[first, second] = np.arange(len(first))
    i, j, k = np.nonzero(
        (np.arange(m)[:, None] < np.arange(m))[:, :, None] & np.tri(m, k=-1, dtype=bool).T
    )
    triangles = np.stack([pair[i, j], pair[j, k], pair[i, k]], axis=1)
    cost = margin[good[first], good[second]]
    # With whole counts a better ordering gains at least 1, so a bound above -1 is a proof.
    whole = bool((cost % 1 == 0).all())
    slack = 1 - 1e-4 if whole else 1e-9 * np.abs(cost).sum()
    active, sign = np.zeros(0, int), np.zeros(0)
    reversed_pairs, bound, integer = (cost < 0) * 1.0, np.minimum(cost, 0).sum(), False
    for _ in range(limits.PROGRAM_ROUNDS):
        checkpoint()
        if bound >= -slack:
            return good, True
        total = reversed_pairs[triangles] @ [1, 1, -1]
        excess = np.maximum(total - 1, -total)
        violated = np.flatnonzero(excess > 1e-6)
        if not len(violated):
            if np.abs(reversed_pairs - reversed_pairs.round()).max() < 1e-6:
                behind = np.bincount(np.where(reversed_pairs > 0.5, first, second), minlength=m)
                return good[np.argsort(behind)], True
            if m > limits.BRANCHING_ITEMS:
                break
            integer = True
        shuffled = np.random.default_rng(0).permutation(violated)
        new = shuffled[np.argsort(-excess[shuffled].round(2), kind="stable")[: 12 * m]]
        active = np.append(active, new)
        sign = np.append(sign, np.where(total[new] > 1, 1.0, -1.0))
        if len(active) > limits.PROGRAM_CONSTRAINTS:
            break
        entries = (np.outer(sign, [1, 1, -1]).ravel(), triangles[active].ravel())
        rules = csr_array((*entries, 3 * np.arange(len(active) + 1)), (len(active), len(cost)))
        options = (
            {"mip_max_nodes": limits.BRANCHING_NODES, "mip_rel_gap": 0}
            if integer
            else {"maxiter": limits.SIMPLEX_STEPS}
        )
        solution = linprog(
            cost, rules, sign > 0, bounds=(0, 1), integrality=int(integer), options=options
        )
        if solution.status != 0:
            break
        reversed_pairs, bound = solution.x, solution.fun
    return good, False
