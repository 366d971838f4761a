"""Young tableaux, whose pairs of one shape are the permutations (Robinson-Schensted).

A tableau of up to 62 entries is a *word*: the row of each entry, from the largest entry down.
"""

import math

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._kernels.lanes import lowest_bit
from rankmodels._kernels.streams import bits_at, uniform_at
from rankmodels._types import Array


@kernel
def _count_partitions(m: int) -> Array:
    """``[total, largest]``: how many have no larger part."""
    ways = np.zeros((m + 1, m + 1), np.int64)
    ways[0] = 1
    for total in range(1, m + 1):
        for part in range(1, m + 1):
            ways[total, part] = ways[total, part - 1]
            if part <= total:
                ways[total, part] += ways[total - part, part]
    return ways


@kernel
def _next_partition(parts: Array, length: int) -> int:
    """Step to the next partition in decreasing order. Returns its length, or 0 after the last."""
    spare = 0
    while length and parts[length - 1] == 1:
        length, spare = length - 1, spare + 1
    if not length:
        return 0
    parts[length - 1] -= 1
    spare += 1
    while spare:
        parts[length] = min(parts[length - 1], spare)
        spare -= parts[length]
        length += 1
    return length


@kernel
def shape_counts(m: int) -> tuple[Array, Array]:
    """For each partition of m: the log number of permutations of that shape, and its first row."""
    n_shapes = _count_partitions(m)[m, m]
    log_counts, first_rows = np.empty(n_shapes), np.empty(n_shapes, np.int64)
    parts, heights, length = np.full(m, m), np.empty(m, np.int64), 1
    for shape in range(n_shapes):
        for i in range(length):
            for j in range(parts[i + 1] if i + 1 < length else 0, parts[i]):
                heights[j] = i + 1
        hooks = 1.0
        for i in range(length):
            for j in range(parts[i]):
                hooks *= parts[i] - j + heights[j] - i - 1
        log_counts[shape], first_rows[shape] = 2 * (math.lgamma(m + 1) - math.log(hooks)), parts[0]
        length = _next_partition(parts, length)
    return log_counts, first_rows


@kernel
def nth_shapes(m: int, wanted: Array) -> Array:
    """The partitions at the increasing places ``wanted`` in the order of `shape_counts`."""
    shapes = np.zeros((len(wanted), m + 1), np.int16)
    parts, length, at = np.full(m, m), 1, 0
    for row in range(len(wanted)):
        while at < wanted[row]:
            length, at = _next_partition(parts, length), at + 1
        for i in range(length):
            shapes[row, i] = parts[i]
    return shapes


@kernel
def _place_of_shape(parts: Array, size: int, ways: Array) -> int:
    """In the order of `shape_counts`."""
    place, largest, row = 0, size, 0
    while size:
        place += ways[size, largest] - ways[size, parts[row]]
        size, largest, row = size - parts[row], parts[row], row + 1
    return place


@kernel
def corner_tables(m: int) -> tuple[Array, Array, Array]:
    """The tables of `look_up_tableaux`, for shapes of m cells and then for ever smaller ones.

    A tableau's largest entry is in a corner by the share of its tableaux that the rest has.
    """
    ways, width = _count_partitions(m), int(math.sqrt(2 * m))
    first = n = ways[1:, m].sum()
    edges, n_tableaux = np.full((n, width), 1 << 53), np.zeros(n + 1)
    rows, smaller = np.zeros((n, width), np.uint8), np.zeros((n, width), np.uint32)
    totals, n_tableaux[n] = np.empty(width), 1.0
    for size in range(1, m + 1):
        below, first = first, first - ways[size, m]
        parts, length = np.full(m, size), 1
        for shape in range(first, below):
            corner = 0
            for row in range(length):
                if row + 1 == length or parts[row] > parts[row + 1]:
                    parts[row] -= 1
                    rest = below + _place_of_shape(parts, size - 1, ways)
                    parts[row] += 1
                    rows[shape, corner], smaller[shape, corner] = row, rest
                    n_tableaux[shape] += n_tableaux[rest]
                    totals[corner], corner = n_tableaux[shape], corner + 1
            for each in range(corner):
                edges[shape, each] = totals[each] / n_tableaux[shape] * 2.0**53
            length = _next_partition(parts, length)
    return edges, rows, smaller


@kernel
def _remove_corner(parts: Array, heights: Array, cells: int, seed: int, counter: int) -> int:
    """The row of the largest entry of a uniform tableau (the hook walk), removed from the shape."""
    i, j = 0, int(uniform_at(seed, counter) * cells)
    while j >= parts[i]:
        i, j = i + 1, j - parts[i]
    while True:
        arm, leg = parts[i] - j - 1, heights[j] - i - 1
        if arm + leg == 0:
            parts[i], heights[j] = j, i
            return i
        counter += 1
        step = int(uniform_at(seed, counter) * (arm + leg))
        if step < arm:
            j += step + 1
        else:
            i += step - arm + 1


@kernel
def walk_tableaux(shapes: Array, seeds: Array, which: Array) -> Array:
    """``[turn, draw]`` words of the shapes ``which``."""
    m = shapes.shape[1] - 1
    words = np.empty((m, len(seeds)), np.uint8)
    parts, heights = np.empty(m + 1, np.int64), np.empty(m, np.int64)
    for draw, seed in enumerate(seeds):
        for i in range(m + 1):
            parts[i] = shapes[which[draw], i]
            for j in range(parts[i]):
                heights[j] = i + 1
        for turn in range(m):
            words[turn, draw] = _remove_corner(parts, heights, m - turn, seed, turn * m)
    return words


@kernel
def look_up_tableaux(
    m: int, edges: Array, rows: Array, smaller: Array, used: Array, seeds: Array, which: Array
) -> Array:
    """The same for the shapes ``used[which]``, from tables by ``[shape, corner]`` and with no branch.

    A draw takes the first corner whose edge is above its 53 random bits.
    """
    words, shapes = np.empty((m, len(seeds)), np.uint8), np.empty(len(seeds), np.uint32)
    for draw in range(len(seeds)):
        shapes[draw] = used[which[draw]]
    for turn in range(m):
        n_edges = int((np.sqrt(8 * (m - turn) + 1) - 1) / 2) - 1
        for draw in range(len(seeds)):
            shape, bits, corner = shapes[draw], bits_at(seeds[draw], turn), np.uint64(0)
            for edge in range(n_edges):
                corner += np.uint64(bits >= edges[shape, edge])
            words[turn, draw], shapes[draw] = rows[shape, corner], smaller[shape, corner]
    return words


@kernel
def unbump(inserted: Array, recorded: Array) -> Array:
    """The permutations of these pairs of words. A tableau's rows are bits, by turn."""
    m, n = inserted.shape
    orders, rows = np.empty((n, m), np.int16), np.zeros(m, np.int64)
    for draw in range(n):
        for turn in range(m):
            rows[inserted[turn, draw]] |= 1 << turn
        for turn in range(m):
            own = rows[recorded[turn, draw]]
            bit = own & -own
            rows[recorded[turn, draw]] = own ^ bit
            for above in range(np.int64(recorded[turn, draw]) - 1, -1, -1):
                smaller = rows[np.uint64(above)] & -bit
                rows[np.uint64(above)] ^= bit | (smaller & -smaller)
                bit = smaller & -smaller
            orders[draw, m - 1 - turn] = m - 1 - lowest_bit(bit)
    return orders
