"""The likelihood summed over all centres: the one place where a method for that is chosen."""

import math
from typing import Literal, NamedTuple

import numpy as np

from rankmodels import limits
from rankmodels._kernels.permutations import all_orders, invert
from rankmodels._types import Array
from rankmodels.data.rows import distinct_rows
from rankmodels.search import particles
from rankmodels.search.center_law import Recursion
from rankmodels.search.local import apply_moves, passing_gains
from rankmodels.search.problem import AdditiveScore, CenterProblem

Method = Literal["exact", "estimated", "bound"]


class CenterSum(NamedTuple):
    """The likelihood L of all centres, beside that of the model's own.

    Attributes
    ----------
    log_ratio
        ``log Σ L(μ) / L(center)``, which for the best centre is from 0 to ``log m!``.
    shortfall
        How far below its peak ``log L`` is on average, if centres are drawn in proportion to L.
    method
        A "bound" is no kinder to the centre than the truth: ``log_ratio`` is too low, by at most
        ``log m!``, and ``shortfall`` too high.
    """

    log_ratio: float
    shortfall: float
    method: Method = "exact"
    log_ratio_se: float = 0.0
    shortfall_se: float = 0.0


def sum_over_centers(problem: CenterProblem) -> CenterSum:
    """A rugged likelihood has many separate peaks, and in noise the highest stands alone by luck.

    The shortfall would take that for certainty, and particles would miss the other peaks. Those add
    up to about m! times the uniform likelihood, so unless the sum is clearly more, bounds are used.
    """
    total, m = _summed(problem), len(problem.center)
    if not problem.is_rugged or m <= limits.TABLE_ITEMS:
        return total
    log_orders = math.lgamma(m + 1)
    gain = problem.gain(problem.center[None])[0]
    if gain + total.log_ratio > log_orders + limits.CLEAR_LEAD:
        return total
    method: Method = "exact" if total.method == "exact" else "bound"
    return CenterSum(total.log_ratio, max(log_orders - total.log_ratio, 0.0), method)


def _summed(problem: CenterProblem) -> CenterSum:
    """Exactly if the centres can be listed or the score is additive, and otherwise by particles."""
    m = len(problem.center)
    if m <= limits.RECURSION_ITEMS and (additive := problem.additive()) is not None:
        return _by_recursion(additive, problem.center)
    if (gains := problem.listed_gains()) is not None:
        return _of_gains(gains)
    if m <= limits.TABLE_ITEMS and problem.can_score_all:
        centers, scores = all_orders(m), problem.score_all()
        return _of_gains(
            [scores[scores > -np.inf] - scores[(centers == problem.center).all(axis=1)]]
        )
    # The shortfall is at most the entropy of the centres' shares.
    return _by_particles(problem) or CenterSum(0.0, math.lgamma(m + 1), "bound")


def _by_recursion(score: AdditiveScore, center: Array) -> CenterSum:
    recursion, losses = Recursion(score, len(center)), np.empty(1 << len(center))
    log_sum, best = recursion.spread(1.0, losses), recursion.best[-1]
    missed = max(best - score(center[None])[0], 0.0)
    return CenterSum(
        float(log_sum + missed * (missed > 1e-12 * abs(best))), losses[0] / recursion.mass[0]
    )


def _of_gains(blocks: list[Array]) -> CenterSum:
    top, total, weighted_loss = max(gains.max() for gains in blocks), 0.0, 0.0
    for gains in blocks:
        losses = np.minimum(top - gains, 700.0)  # exp is slow where it underflows
        weights = np.exp(-losses)
        total, weighted_loss = total + weights.sum(), weighted_loss + weights @ losses
    return CenterSum(float(top + np.log(total)), float(weighted_loss / total))


def additive_steps(score: AdditiveScore | None) -> particles.Steps | None:
    """Steps that need no call of the score, if it is over pairs alone or over cells alone."""
    if score is None or score.stages is not None:
        return None
    if score.cells is None:
        return None if score.pairs is None else particles.pair_steps(score.pairs)
    return particles.cell_steps(score.cells) if score.pairs is None else None


def _by_particles(problem: CenterProblem) -> CenterSum | None:
    """None if even the fewest particles cost too much."""
    if steps := additive_steps(problem.additive()):
        return _summarize(_filter(steps, problem.center, limits.ADDITIVE_STEP_NS))
    sweep_ns = _sweep_ns(len(problem.center), problem.cost_ns)
    if problem.by_swaps:
        if sweep_ns >= limits.LONGEST_SUM_NS:
            return None
        steps = particles.scored_steps(problem.score, by_swaps=True)
        return _summarize(_filter(steps, problem.center, problem.cost_ns * limits.DISTINCT_SHARE))
    if 16 * sweep_ns < limits.SUM_NS and not problem.is_simulated:
        steps = particles.scored_steps(problem.score, by_swaps=False)
        return _summarize(_filter(steps, problem.center, problem.cost_ns))
    if (gains := _move_gains(problem)) is None:
        return None
    steps = particles.pair_steps(_pair_effects(gains, problem.center))
    return _reweighted(_filter(steps, problem.center, limits.ADDITIVE_STEP_NS), problem)


def plausible_centers(problem: CenterProblem) -> Array:
    """Some centres, drawn roughly in proportion to their likelihood; fewer if that is dear."""
    m = len(problem.center)
    if _sweep_ns(m, problem.cost_ns) * 4 < limits.SWEEP_NS:
        steps = particles.scored_steps(problem.score, problem.by_swaps)
    else:
        steps = additive_steps(additive_likeness(problem)) or particles.pair_steps(np.zeros((m, m)))
    drawn = _filter(steps, problem.center, problem.cost_ns).centers.reshape(-1, m)
    n = int(
        np.clip(
            limits.SWEEP_NS / 30 / (problem.cost_ns + limits.CALL_NS), 4, limits.PLAUSIBLE_CENTERS
        )
    )
    return drawn[np.linspace(0, len(drawn) - 1, n).astype(int)]


def _move_gains(problem: CenterProblem) -> Array | None:
    if (problem.is_simulated or problem.is_dear) and problem.can_estimate_gains(problem.rows):
        return problem.move_gains(problem.rows, problem.center)
    return _scored_move_gains(problem)


def additive_likeness(problem: CenterProblem) -> AdditiveScore:
    """A score with the problem's gains for single steps; or if those are dear, one that keeps near."""
    center, m = problem.center, len(problem.center)
    if problem.by_swaps and m * m * problem.cost_ns < limits.LONGEST_SUM_NS:
        first, last = np.triu_indices(m, 1)
        scores = problem.score(
            np.vstack([center, apply_moves(center, np.ones(len(first)), first, last)])
        )
        cells = np.zeros((m, m))
        cells[center[first], last] = cells[center[last], first] = (
            np.maximum(scores[1:] - scores[0], -1e6) / 2
        )
        return AdditiveScore(cells=cells)
    gains = _move_gains(problem)
    gains = -1.0 * np.subtract.outer(np.arange(m), np.arange(m)) if gains is None else gains
    return AdditiveScore(_pair_effects(gains, center))


def _filter(steps: particles.Steps, start: Array, step_ns: float) -> particles.Particles:
    n = int(np.clip(limits.SUM_NS / _sweep_ns(len(start), step_ns), 4, limits.SUM_PARTICLES))
    return particles.filter_centers(steps, start, limits.ISLANDS, n, np.random.default_rng(0))


def _sweep_ns(m: int, step_ns: float) -> float:
    """The time for one particle on each island."""
    return limits.ISLANDS * m * m / 2 * step_ns


def _scored_move_gains(problem: CenterProblem) -> Array | None:
    """``[a, b]`` for moves to a better rank, each item going on until its loss is hopeless."""
    m, center = len(problem.center), problem.center
    gains, own = np.zeros((m, m)), problem.score(center[None])[0]
    hopeful, n_scored = np.arange(m), 0
    for distance in range(1, m):
        movers = np.arange(distance, m)
        gains[movers, movers - distance] = (
            gains[movers, movers - distance + 1] - limits.HOPELESS_MOVE
        )
        hopeful = hopeful[hopeful >= distance]
        if not len(hopeful):
            continue
        n_scored += len(hopeful)
        if n_scored * problem.cost_ns > limits.LONGEST_SUM_NS:
            return None
        moved = apply_moves(center, np.zeros(len(hopeful)), hopeful, hopeful - distance)
        gained = np.maximum(problem.score(moved) - own, -1e6)
        gains[hopeful, hopeful - distance] = gained
        hopeful = hopeful[gained > -limits.HOPELESS_MOVE]
    return gains


def _pair_effects(move_gains: Array, center: Array) -> Array:
    """The score over pairs that has these gains for moves to a better rank."""
    ranks = invert(center)
    return passing_gains(move_gains)[np.ix_(ranks, ranks)]


def _reweighted(drawn: particles.Particles, problem: CenterProblem) -> CenterSum:
    """Importance sampling: some of the centres drawn under a likeness, given their true scores."""
    is_dear = problem.is_simulated or problem.cost_ns > 2 * limits.DEAR_PASS_NS
    if is_dear:
        drawn = particles.Particles(*(field[: limits.SIMULATED_ISLANDS] for field in drawn))
    n_islands, n_drawn, m = drawn.centers.shape
    fewest = 1 if is_dear else 4
    n = int(np.clip(limits.SUM_NS / n_islands / problem.cost_ns, fewest, n_drawn))
    chosen = np.random.default_rng(0).permutation(n_drawn)[:n]
    centers = np.vstack([problem.center, drawn.centers[:, chosen].reshape(-1, m)])
    first, inverse = distinct_rows(centers, m)
    scores = problem.score(centers[first])[inverse] if len(first) > 1 else np.zeros(len(centers))
    gains = np.maximum(scores[1:] - scores[0], -1e6).reshape(n_islands, n)
    expected = drawn.gains[:, chosen]
    luck = expected.mean(axis=1) - drawn.gains.mean(axis=1)
    return _summarize(drawn._replace(gains=gains), gains - expected, luck)


def _summarize(
    drawn: particles.Particles, corrections: Array | float = 0.0, luck: Array | float = 0.0
) -> CenterSum:
    """Pool the islands, and take errors by the jackknife over them.

    ``corrections`` are the particles' log weights. ``luck`` is a control variate: by how much each
    island's particles are known to have gained more than they do on average.
    """
    n_islands, n = drawn.gains.shape
    log_weights = drawn.log_sums[:, None] + corrections + np.zeros(n)
    losses, offsets = max(drawn.gains.max(), 0.0) - drawn.gains, luck + np.zeros(n_islands)

    def pooled(islands: Array) -> tuple[float, float]:
        top = log_weights[islands].max()
        weights = np.exp(log_weights[islands] - top)
        loss = np.average(losses[islands], weights=weights) + offsets[islands].mean()
        return top + np.log(weights.mean()), max(loss, 0.0)

    everyone = np.arange(n_islands)
    left_out = np.array([pooled(np.delete(everyone, island)) for island in everyone])
    log_ratio, shortfall = pooled(everyone)
    errors = left_out.std(axis=0) * math.sqrt(n_islands - 1)
    return CenterSum(max(float(log_ratio), 0.0), float(shortfall), "estimated", *errors.tolist())
