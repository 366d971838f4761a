"""Random numbers addressed by (seed, counter), so that threads and centres can share them."""

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._types import Array


@kernel
def bits_at(seed: int, counter: int) -> int:
    """53 random bits: SplitMix64 (Steele, Lea and Flood, 2014)."""
    z = np.uint64(seed) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(11))  # type: ignore[return-value]


@kernel
def uniform_at(seed: int, counter: int) -> float:
    """The digits of a double from 1 to 2. Few processors convert several integers at once."""
    return np.int64(bits_at(seed, counter) >> 1 | 1023 << 52).view(np.float64) - 1.0


@kernel
def uniforms(seeds: Array, n: int) -> Array:
    """``[seed, counter]``."""
    table = np.empty((len(seeds), n))
    for row, seed in enumerate(seeds):
        for counter in range(n):
            table[row, counter] = uniform_at(seed, counter)
    return table


@kernel
def pick(weights: Array, n: int, target: float) -> int:
    """The first index at which the running sum of ``weights[:n]`` passes ``target``."""
    chosen = 0
    for i in range(n):
        if weights[i] > 0.0:
            chosen = i
            target -= weights[i]
            if target < 0.0:
                break
    return chosen


@kernel
def row_seeds(order: Array) -> Array:
    """A seed that depends only on the row, so a simulation repeats whatever the parameters."""
    seeds = np.zeros(len(order), np.int64)
    for row in range(len(order)):
        for item in order[row]:
            seeds[row] = bits_at(seeds[row], np.int64(item))
    return seeds


def draw_seeds(rng: np.random.Generator, n: int) -> Array:
    seeds = rng.integers(2**64, size=n, dtype=np.uint64)
    seeds >>= np.uint64(1)
    return seeds.view(np.int64)
