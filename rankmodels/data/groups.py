"""Patterns of ties: for each position, the first position of its group."""

from collections import Counter
from functools import lru_cache

import numpy as np

from rankmodels import limits
from rankmodels._types import Array

type Group = tuple[int, ...]


def untied(k: int) -> Group:
    return tuple(range(k))


@lru_cache(limits.CACHED_PATTERNS)
def as_array(group: Group) -> Array:
    return np.array(group, np.int16)


@lru_cache(limits.CACHED_PATTERNS)
def ties(group: Group) -> tuple[Array, ...]:
    """The positions of each group that has more than one."""
    firsts = np.flatnonzero(np.bincount(as_array(group)) > 1)
    return tuple(np.flatnonzero(as_array(group) == first) for first in firsts)


@lru_cache(limits.CACHED_PATTERNS)
def blocks(group: Group) -> Group:
    """The pattern with each scattered group cut into its runs of adjacent positions."""
    cut = [0]
    for position in range(1, len(group)):
        cut.append(cut[-1] if group[position] == group[position - 1] else position)
    return tuple(cut)


def block_sizes(group: Group) -> list[int]:
    """Of a pattern with no scattered group, from the first block to the last."""
    return [*Counter(group).values()]


def tail_only(group: Group) -> Group:
    """The pattern with no tie but the run of positions that ends it."""
    start = blocks(group)[-1]
    return (*range(start), *[start] * (len(group) - start))


def keeping(group: Group, kept: list[Array]) -> Group:
    """The pattern with only these ties."""
    finer = np.arange(len(group))
    for positions in kept:
        finer[positions] = positions[0]
    return tuple(finer.tolist())


@lru_cache(limits.CACHED_PATTERNS)
def largest_tie(group: Group) -> Group:
    return keeping(group, sorted(ties(group), key=len)[-1:])


def sort_within(orders: Array, group: Group) -> Array:
    orders = orders.copy()
    for positions in ties(group):
        orders[:, positions] = np.sort(orders[:, positions], axis=1)
    return orders


def sort_within_blocks(orders: Array, patterns: Array) -> Array:
    """`sort_within` for rows that each have their own pattern of blocks."""
    k = orders.shape[1]
    return (np.sort(patterns.astype(np.int32) * k + orders, axis=1) % k).astype(np.int16)


def mirrored_blocks(patterns: Array) -> Array:
    """Each row's pattern of blocks as seen from the worst end."""
    flipped, first = patterns[:, ::-1], np.zeros(patterns.shape, np.int16)
    first[:, 1:] = (flipped[:, 1:] != flipped[:, :-1]) * np.arange(1, patterns.shape[1])
    return np.maximum.accumulate(first, axis=1)
