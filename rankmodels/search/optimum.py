"""What a search returns."""

from typing import NamedTuple

from rankmodels._types import Array

MAX_TIES = 1000


class Optimum(NamedTuple):
    """Equally good orderings (at most `MAX_TIES`), and whether no other can be better."""

    centers: Array
    proved: bool


def tolerance(value: float) -> float:
    """How close two scores of this size must be to count as tied."""
    return 1e-11 * abs(value) + 1e-9
