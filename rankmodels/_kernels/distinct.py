"""Finding the equal rows of a long table."""

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._kernels.lanes import count_bits
from rankmodels._types import Array

_WIDEST_DIGIT = 12


@kernel
def pack_columns(table: Array, start: int, stop: int, base: int, keys: Array) -> None:
    """Append these columns, whose entries are from -1 to base - 2, to each row's key."""
    for row in range(len(table)):
        key = keys[row]
        for column in range(start, stop):
            key = key * base + table[row, np.uint64(column)] + 1
        keys[row] = key


@kernel
def number_keys(keys: Array, key_bits: int, row_bits: int) -> Array:
    """Replace each key by its place among the distinct ones. Returns the first row of each.

    It is a radix sort of keys that carry their row in the low bits.
    """
    n, n_passes = len(keys), -(-key_bits // _WIDEST_DIGIT)
    width = np.uint64(-(-key_bits // n_passes))
    shift, mask = np.uint64(row_bits), (np.uint64(1) << width) - np.uint64(1)
    tagged, spare = np.empty(n, np.uint64), np.empty(n, np.uint64)
    starts, counts = np.empty(1 << width, np.uint32), np.zeros(1 << width, np.uint32)
    for row in range(n):
        tagged[row] = (keys[row] << row_bits) + row
        counts[np.uint64(keys[row]) & mask] += np.uint32(1)
    for _ in range(n_passes):
        total, following = 0, min(shift + width, np.uint64(63))
        for digit in range(len(starts)):
            starts[digit], total, counts[digit] = total, total + counts[digit], 0
        for each in tagged:
            at = starts[each >> shift & mask]
            spare[at], starts[each >> shift & mask] = each, at + np.uint32(1)
            counts[each >> following & mask] += np.uint32(1)
        tagged, spare, shift = spare, tagged, following
    first, count, previous = np.empty(n + 1, np.int64), 0, -1
    for each in tagged:
        key, row = np.int64(each) >> row_bits, np.int64(each) & ((1 << row_bits) - 1)
        first[count] = row
        count += key != previous
        keys[np.uint64(row)], previous = count - 1, key
    return first[:count]


@kernel
def number_dense_keys(keys: Array, n_possible: int) -> tuple[Array, Array]:
    """The first row of each distinct key, and each key's place, from a bit for each possible one."""
    is_seen, n_below = (
        np.zeros(n_possible // 64 + 1, np.int64),
        np.empty(n_possible // 64 + 1, np.int32),
    )
    for key in keys:
        is_seen[np.uint64(key >> 6)] |= 1 << (key & 63)
    count = 0
    for word in range(len(is_seen)):
        n_below[word], count = count, count + count_bits(is_seen[word])
    first, places = np.empty(count, np.int64), np.empty(len(keys), np.int64)
    for row in range(len(keys) - 1, -1, -1):
        word, below = np.uint64(keys[row] >> 6), (1 << (keys[row] & 63)) - 1
        places[row] = place = n_below[word] + count_bits(is_seen[word] & below)
        first[np.uint64(place)] = row
    return first, places
