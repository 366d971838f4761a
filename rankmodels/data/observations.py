"""The kinds of data that a model can be given."""

import copy
from collections.abc import Hashable
from itertools import accumulate
from typing import cast

import numpy as np
import pandas as pd

from rankmodels._types import Labels
from rankmodels.data.multi import MultiRankings, MultiRows
from rankmodels.data.preferences import stack_rows
from rankmodels.data.rankings import Rankings
from rankmodels.data.rows import Rows

type Data = Rankings | MultiRankings
type Observations = Rows | MultiRows
type Items = Labels | dict[Hashable, Labels]


def require_rankings(data: object) -> Data:
    if not isinstance(data, Rankings | MultiRankings):
        raise TypeError(
            f"expected Rankings, not {type(data).__name__}: ranks and orderings look alike, so say "
            "which these are with Rankings.from_ranks (a column per item), Rankings.from_orderings "
            "(items, best first), Rankings.from_long or Rankings.from_scores"
        )
    return data


def by_question(data: Data) -> dict[Hashable, Rankings]:
    """Each question's rankings. A lone question has the key None."""
    return {None: data} if isinstance(data, Rankings) else {key: data[key] for key in data}


def one_answer(items: Items) -> Observations:
    """A complete row, for a model that is asked about its distribution and not about data."""
    if not isinstance(items, dict):
        return Rows.complete(np.arange(len(items))[None])
    parts = [Rows.complete(np.arange(len(labels))[None]) for labels in items.values()]
    return MultiRows.of_answers(parts, np.ones((len(parts), 1), bool))


def labelled(items: Items, rows: Observations) -> Data:
    if isinstance(items, dict) and isinstance(rows, MultiRows):
        return MultiRankings.from_rows(items, rows)
    assert isinstance(items, tuple) and isinstance(rows, Rows)
    return Rankings.from_rows(items, rows.with_attributes(None), None, None, rows.attributes)


def widened(data: Data, items: Items | None) -> Data:
    """The data among a model's items, if it names only some of them."""
    if isinstance(data, Rankings):
        return data.over_items(items or ()) if set(data.items) < set(items or ()) else data
    asked = items.items() if isinstance(items, dict) else ()
    wider = {
        key: own for key, own in asked if key in data.items and set(data.items[key]) < set(own)
    }
    return data.over_items(wider) if wider else data


def has_only(data: Data, items: Items) -> bool:
    """Whether the data has these questions, and no items but theirs."""
    asked: dict[Hashable, Labels] = items if isinstance(items, dict) else {None: items}
    own: dict[Hashable, Labels] = (
        data.items if isinstance(data, MultiRankings) else {None: data.items}
    )
    return own.keys() == asked.keys() and all(set(own[key]) <= set(asked[key]) for key in own)


def among(data: Data, items: Items) -> Data:
    """The data with exactly these questions and items, in this order."""
    if not has_only(data, items):
        raise ValueError("the data has items or questions that the model does not know")
    if isinstance(data, Rankings):
        return data if data.items == items else data.over_items(items)
    assert isinstance(items, dict)
    if list(data.items.items()) == list(items.items()):
        return data
    return MultiRankings({key: data[key].over_items(own) for key, own in items.items()})


def concatenated(parts: list[Data]) -> Data:
    """One set of judges after another. With several questions, they are numbered afresh."""
    if len(parts) == 1:
        return parts[0]
    if all(isinstance(part, Rankings) for part in parts):
        return Rankings.concat(cast(list[Rankings], parts))
    if not all(isinstance(part, MultiRankings) for part in parts):
        raise TypeError("some of the data has one question, and some has several")
    questions: dict[Hashable, list[Rankings]] = {}
    for part, stop in zip(parts, accumulate(map(len, parts)), strict=True):
        part = copy.copy(part)
        part.index = pd.RangeIndex(stop - len(part), stop)
        for key, answers in by_question(part).items():
            questions.setdefault(key, []).append(answers)
    return MultiRankings({key: Rankings.concat(own) for key, own in questions.items()})


def stacked(pieces: list[Observations]) -> Observations:
    """Rows of one kind, one piece after another."""
    if plain := [piece for piece in pieces if isinstance(piece, Rows)]:
        return stack_rows(plain)
    return MultiRows.stack([piece for piece in pieces if isinstance(piece, MultiRows)])
