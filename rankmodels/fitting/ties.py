"""Centres that are equally good: how to show them, count them and draw one."""

import math
from itertools import groupby

import numpy as np

from rankmodels._types import Array
from rankmodels.data import tables
from rankmodels.data.symmetry import interchangeable_items
from rankmodels.distribution.base import WeightedLeaf
from rankmodels.distribution.domains import Worths
from rankmodels.search import particles
from rankmodels.search.optimum import MAX_TIES
from rankmodels.search.ordering import ALL_TIES_ITEMS
from rankmodels.search.sums import additive_steps

_EQUAL_WORTH_DIGITS = 6


def _estimated_worths(leaf: WeightedLeaf) -> Array | None:
    model = leaf.model
    names = [name for name in model.free if isinstance(model.parameters[name], Worths)]
    return model.values[names[0]] if names and model.center_name is None else None


def interchangeable(leaf: WeightedLeaf) -> list[Array]:
    """The sets of items whose order within an estimated centre is arbitrary."""
    is_estimated = leaf.model.n_centers() or _estimated_worths(leaf) is not None
    return interchangeable_items(leaf.rows, leaf.weights) if is_estimated else []


def _kinds(leaf: WeightedLeaf) -> Array:
    """A number for each item, which interchangeable ones share."""
    kinds = np.arange(leaf.model.n_items)
    for members in interchangeable(leaf):
        kinds[members] = members[0]
    return kinds


def center_text(leaf: WeightedLeaf) -> str:
    """The central order, as ``a > b = c`` where the data cannot tell neighbours apart."""
    order, kinds = leaf.model.central_order(), _kinds(leaf)
    runs = groupby(() if order is None else order, key=lambda item: kinds[item])
    return tables.ordering_text(
        " = ".join(str(leaf.model.items[item]) for item in sorted(run)) for _, run in runs
    )


def _lists_all(found: Array, proved: bool) -> bool:
    return proved and len(found) < MAX_TIES and found.shape[1] <= ALL_TIES_ITEMS


def count_tied(leaf: WeightedLeaf, found: Array, proved: bool) -> tuple[int, bool]:
    """How many centres tie, given some that were found; and whether there can be no more."""
    patterns = len(np.unique(_kinds(leaf)[found], axis=0))
    shuffles = math.prod(math.factorial(len(members)) for members in interchangeable(leaf))
    return patterns * shuffles, _lists_all(found, proved)


def draw_central_order(
    leaf: WeightedLeaf, found: Array | None, proved: bool, rng: np.random.Generator
) -> Array:
    """One of the best orders at random. A search breaks ties by the items' numbers instead."""
    model = leaf.model
    if (worths := _estimated_worths(leaf)) is not None:
        strength = np.log(worths / worths.max()).round(_EQUAL_WORTH_DIGITS)
        return np.lexsort((rng.random(len(worths)), -strength))
    order = model.central_order() if found is None else found[rng.integers(len(found))]
    assert order is not None
    if not model.n_centers() or (found is not None and _lists_all(found, proved)):
        return order
    steps = additive_steps(model.center_problem(leaf.rows, leaf.weights).additive)
    if steps is not None:
        order = particles.draw_tied(steps, order, rng)
    renamed = np.arange(len(order))
    for members in interchangeable(leaf):
        renamed[members] = rng.permutation(members)
    order = renamed[order]
    unseen = np.flatnonzero(~leaf.rows.present()[leaf.weights > 0].any(axis=0))
    for item in unseen:
        order = np.insert(order[order != item], rng.integers(len(order)), item)
    return order
