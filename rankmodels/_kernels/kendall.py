"""Inversions of relative orders."""

import numpy as np

from rankmodels._kernels.jit import inlined, kernel
from rankmodels._kernels.lanes import count_bits
from rankmodels._kernels.streams import uniform_at
from rankmodels._types import Array


@inlined
def _ahead_by_rank(relative: Array, groups: Array, row: int, pattern: int, stages: Array) -> None:
    k, seen, ahead = relative.shape[1], 0, 0
    for j in range(k):
        rank = relative[row, j]
        if k < 64:
            ahead = seen if groups[pattern, j] == j else ahead
            seen |= 1 << rank
            count = count_bits(ahead >> rank)
        else:
            count = 0
            for i in range(groups[pattern, j]):
                count += relative[row, i] > rank
        stages[np.uint16(rank)] = count


@kernel
def inversions_by_rank(relative: Array, group: Array) -> Array:
    """``[row, r]``: how many items that the centre puts after rank r are in blocks ahead of it."""
    stages, groups = np.empty(relative.shape, np.int16), group.reshape((1, -1))
    for row in range(len(relative)):
        _ahead_by_rank(relative, groups, row, 0, stages[row])
    return stages


@kernel
def inversion_ranges(relative: Array, groups: Array) -> tuple[Array, Array]:
    """`inversions_by_rank`, and how many more the orders within blocks can add to each.

    The rows take the patterns ``groups`` in turn.
    """
    least, spare = np.empty(relative.shape, np.int16), np.empty(relative.shape, np.int16)
    k = relative.shape[1]
    block, n_later = np.empty(k, np.uint16), np.empty(k, np.int16)
    for row in range(len(relative)):
        pattern = row % len(groups)
        _ahead_by_rank(relative, groups, row, pattern, least[row])
        for j in range(k):
            block[np.uint16(relative[row, j])], n_later[j] = groups[pattern, j], 0
        for rank in range(k - 1, -1, -1):
            spare[row, rank] = n_later[block[rank]]
            n_later[block[rank]] += 1
    return least, spare


@kernel
def inversions_between(relative: Array, groups: Array) -> Array:
    """Each row's inversions between blocks. The rows take the patterns ``groups`` in turn."""
    out, stages = np.empty(len(relative), np.int64), np.empty(relative.shape[1], np.int16)
    for row in range(len(relative)):
        _ahead_by_rank(relative, groups, row, row % len(groups), stages)
        out[row] = stages.sum()
    return out


@kernel
def pair_words(order: Array, groups: Array, m: int) -> Array:
    """``[word, row]``, in which bit ``a * m + b`` says that a is in a block ahead of b's."""
    words = np.zeros(((m * m + 63) // 64, len(order)), np.int64)
    for row in range(len(order)):
        for j in range(order.shape[1]):
            for i in range(groups[row, j]):
                bit = order[row, i] * m + order[row, j]
                words[bit >> 6, row] |= 1 << (bit & 63)
    return words


@kernel
def inversions_in_words(words: Array, center_ranks: Array) -> Array:
    """For each centre in turn, how many of each row's `pair_words` it contradicts."""
    n_centers, m = center_ranks.shape
    out, against = np.zeros((n_centers, words.shape[1]), np.int64), np.empty(len(words), np.int64)
    for center in range(n_centers):
        against[:] = 0
        for a in range(m):
            for b in range(m):
                is_behind = np.int64(center_ranks[center, a] > center_ranks[center, b])
                against[(a * m + b) >> 6] |= is_behind << ((a * m + b) & 63)
        counts = out[center]
        for word in range(len(words)):
            own, mask = words[word], against[word]
            for row in range(len(counts)):
                counts[row] += count_bits(own[row] & mask)
    return out.reshape(-1)


@kernel
def log_block_chances(inversions: Array, kinds: Array, ties: Array, thetas: Array) -> Array:
    """``[θ, row]`` log-probabilities. The rows take the ``kinds`` in turn, and ``ties[kind, j]``
    counts the blocks of over j items, less one for the whole row.
    """
    out, within = np.empty((len(thetas), len(inversions))), np.empty(len(ties))
    for level in range(len(thetas)):
        theta, beyond_one = thetas[level], 0.0
        ratio, within[:] = np.exp(-theta), 0.0
        for j in range(1, ties.shape[1]):
            beyond_one = ratio * (1 + beyond_one)
            factor = np.log1p(beyond_one)
            for kind in range(len(ties)):
                within[kind] += ties[kind, j] * factor
        for start in range(0, len(inversions), len(kinds)):
            own, counts = out[level, start:], inversions[start:]
            for row in range(len(kinds)):
                own[row] = within[kinds[row]] - theta * counts[row]
    return out


@kernel
def log_kendall_normalizer(k: int, thetas: Array) -> Array:
    """``Σ_j log(1 + e^-θ + ... + e^-jθ)`` for j below k."""
    out = np.zeros(len(thetas))
    for level in range(len(thetas)):
        ratio, beyond_one = np.exp(-thetas[level]), 0.0
        for _ in range(1, k):
            beyond_one = ratio * (1 + beyond_one)
            out[level] += np.log1p(beyond_one)
    return out


@kernel
def row_sums(table: Array) -> Array:
    """``table.sum(axis=1)``, which numpy does slowly for short rows."""
    sums = np.empty(len(table), np.int64)
    for row in range(len(table)):
        total = 0
        for i in range(table.shape[1]):
            total += table[row, i]
        sums[row] = total
    return sums


@kernel
def column_sums(table: Array, weights: Array) -> Array:
    """``weights @ table`` without converting the table."""
    sums = np.zeros(table.shape[1])
    for row in range(len(table)):
        for i in range(table.shape[1]):
            sums[i] += weights[row] * table[row, i]
    return sums


@kernel
def sample_inversions(seeds: Array, cdf: Array) -> Array:
    """Relative orders in which rank r follows v later ranks, with v drawn from ``cdf[r]``."""
    k, width = len(cdf), 256
    orders = np.empty((len(seeds), k), np.int16)
    # Samples run side by side, because a branch on each draw would be mispredicted.
    position, u = np.empty((k, width), np.int16), np.empty(width)
    for start in range(0, len(seeds), width):
        n = min(width, len(seeds) - start)
        for rank in range(k - 1, -1, -1):
            mine = position[rank]
            for s in range(n):
                u[s], mine[s] = uniform_at(seeds[start + s], rank), 0
            for v in range(k - 1 - rank):
                edge = cdf[rank, v]
                for s in range(n):
                    mine[s] += u[s] >= edge
            for later in range(rank + 1, k):
                theirs = position[later]
                for s in range(n):
                    theirs[s] += theirs[s] >= mine[s]
        for s in range(n):
            for rank in range(k):
                orders[start + s, np.uint16(position[rank, s])] = rank
    return orders
