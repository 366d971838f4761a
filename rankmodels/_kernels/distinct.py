"""Finding the equal rows of a long table."""

import numpy as np

from rankmodels._kernels.jit import kernel
from rankmodels._types import Array

_DIGIT = 11


@kernel
def pack_columns(table: Array, start: int, stop: int, bits: int, keys: Array) -> None:
    """Append these columns, whose entries are at least -1, to each row's key."""
    for row in range(len(table)):
        key = keys[row]
        for column in range(start, stop):
            key = (key << bits) + table[row, np.uint64(column)] + 1
        keys[row] = key


@kernel
def number_keys(keys: Array, row_bits: int) -> Array:
    """Replace each key by its place among the distinct ones. Returns the first row of each.

    It is a radix sort of keys that carry their row in the low bits.
    """
    n, mask = len(keys), np.uint64((1 << _DIGIT) - 1)
    tagged, spare, used = np.empty(n, np.uint64), np.empty(n, np.uint64), 0
    for row in range(n):
        tagged[row], used = (keys[row] << row_bits) + row, used | keys[row]
    starts, shift = np.empty(1 << _DIGIT, np.uint64), np.uint64(row_bits)
    while used:
        starts[:], total = 0, np.uint64(0)
        for each in tagged:
            starts[each >> shift & mask] += np.uint64(1)
        for digit in range(len(starts)):
            starts[digit], total = total, total + starts[digit]
        for each in tagged:
            at = starts[each >> shift & mask]
            spare[at], starts[each >> shift & mask] = each, at + np.uint64(1)
        tagged, spare, shift, used = spare, tagged, shift + np.uint64(_DIGIT), used >> _DIGIT
    first, count, previous = np.empty(n + 1, np.int64), 0, -1
    for each in tagged:
        key, row = np.int64(each) >> row_bits, np.int64(each) & ((1 << row_bits) - 1)
        first[count] = row
        count += key != previous
        keys[np.uint64(row)], previous = count - 1, key
    return first[:count]
