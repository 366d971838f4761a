"""Draws centres in proportion to their likelihood, by a particle filter that also sums it.

Step j lets the item at place j of a good centre take any place up to its own, so that m steps reach
every ordering in exactly one way. All the places are weighed before one is drawn. The product of
the steps' mean weights is an unbiased estimate of the sum (Del Moral, Doucet and Jasra 2006).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rankmodels._kernels.ordering import move_each
from rankmodels._threads import checkpoint
from rankmodels._types import Array
from rankmodels.data.rows import distinct_rows


class Steps(NamedTuple):
    """``gains(centers, j)[i, p]`` is centre i's gain in score if its place j goes to place p ≤ j,
    by a swap or by a move.
    """

    gains: Callable[[Array, int], Array]
    by_swaps: bool


class Particles(NamedTuple):
    """``[island, particle]`` centres and their gains on the start; each island's log sum."""

    centers: Array
    gains: Array
    log_sums: Array


def pair_steps(pairs: Array) -> Steps:
    """For the score that adds ``pairs[a, b]`` wherever a is ahead of b."""
    margin = pairs - pairs.T

    def gains(centers: Array, j: int) -> Array:
        passed = margin[centers[0, j]].take(centers[:, j::-1])
        return np.cumsum(passed, axis=1)[:, ::-1]

    return Steps(gains, False)


def cell_steps(cells: Array) -> Steps:
    """For the score that adds ``cells[item, place]``."""

    def gains(centers: Array, j: int) -> Array:
        item, others, places = centers[0, j], centers[:, : j + 1], np.arange(j + 1)
        return cells[item, places] + cells[others, j] - cells[item, j] - cells[others, places]

    return Steps(gains, True)


def scored_steps(score: Callable[[Array], Array], by_swaps: bool) -> Steps:
    """For any score. Particles that are equal, as most are near a clear centre, are scored once."""

    def gains(centers: Array, j: int) -> Array:
        first, inverse = distinct_rows(centers[:, :j], centers.shape[1])
        places = np.tile(np.arange(j + 1), len(first))
        moved = _moved(np.repeat(centers[first], j + 1, axis=0), j, places, by_swaps)
        scores = score(moved).reshape(len(first), j + 1)
        return (scores - scores[:, j:])[inverse]

    return Steps(gains, by_swaps)


def _moved(centers: Array, j: int, places: Array, by_swaps: bool) -> Array:
    n = len(centers)
    return move_each(centers, np.full(n, by_swaps), np.full(n, j), places)


def filter_centers(
    steps: Steps, start: Array, n_islands: int, n_particles: int, rng: np.random.Generator
) -> Particles:
    """Independent islands of particles. Sums are relative to the likelihood of ``start``."""
    centers = np.tile(start.astype(np.int16), (n_islands * n_particles, 1))
    gained, log_sums = np.zeros(len(centers)), np.zeros(n_islands)
    island = np.arange(n_islands)[:, None]
    for j in range(1, len(start)):
        checkpoint()
        gains = steps.gains(centers, j).reshape(n_islands, -1)
        top = gains.max(axis=1, keepdims=True)
        running = np.cumsum(np.exp(gains - top), axis=1)
        log_sums += top[:, 0] + np.log(running[:, -1] / n_particles)
        # Stratified resampling; adding each island's number makes one search serve them all.
        points = (np.arange(n_particles) + rng.random((n_islands, n_particles))) / n_particles
        chosen = np.searchsorted(
            (running / running[:, -1:] + island).ravel(), (points + island).ravel(), "right"
        )
        parent, place = np.divmod(chosen, j + 1)
        centers = _moved(centers[parent], j, place, steps.by_swaps)
        gained = gained[parent] + gains.ravel()[chosen]
    shape = (n_islands, n_particles)
    return Particles(centers.reshape(*shape, -1), gained.reshape(shape), log_sums)


def draw_tied(steps: Steps, best: Array, rng: np.random.Generator) -> Array:
    """A centre that ties with ``best``, reached by steps that each lose nothing."""

    def free_steps(centers: Array, j: int) -> Array:
        gains = steps.gains(centers, j)
        return np.where(gains >= -1e-12 * np.abs(gains).max() - 1e-9, 0.0, -np.inf)

    return filter_centers(steps._replace(gains=free_steps), best, 1, 1, rng).centers[0, 0]
