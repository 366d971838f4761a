"""Finds the columns of a table with a column per item."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rankmodels._types import Array
from rankmodels.data import cells
from rankmodels.io.columns import choice_of, is_identifier, listed, questions
from rankmodels.io.headers import Table

_MOST_CELLS_TESTED = 20_000_000


def _could_be_ranks(table: Table, place: int, codes: Mapping[Any, float]) -> bool:
    """False for a column of names, ages or serial numbers."""
    column, most = table.body.iloc[:, place], len(table.columns)
    values = [cell for cell in column.unique() if cell]
    numbers = np.array([cells.rank_number(cell) for cell in values], float)
    plausible = (numbers >= 0) & (numbers <= most)
    if len(values) > 2 * most and len(values) == (column != "").sum() and not plausible.all():
        return False
    meanings = {**cells.GAPS, **codes}
    meant = [
        cells.code_key(cell) in meanings or cells.number(cell) != cells.number(cell)
        for cell in values
    ]
    return not values or bool(plausible.any()) or any(meant)


def of_only_question(table: Table, free: list[int]) -> list[int] | None:
    """The columns of the header's one question. None if it has none."""
    found = questions(table, free)
    if len(found) > 1:
        raise choice_of(found)
    for key, places in found.items():
        # Brackets in a few item names, as in "Dune [1984]", do not make a question of them.
        loose = [i for i in free if not table.columns[i].question]
        if "[" in table.columns[places[0]].name and any(
            _could_be_ranks(table, i, {}) for i in loose
        ):
            raise ValueError(
                f"some columns belong to {key!r} and some do not: pass question= or columns="
            )
    return next(iter(found.values()), None)


def holding_ranks(
    table: Table, free: list[int], codes: Mapping[Any, float], missing: str | None
) -> list[int]:
    """All columns that could hold ranks, provided that together they do."""
    free = [i for i in free if not is_identifier(table, i)]
    places = [i for i in free if _could_be_ranks(table, i, codes)]
    if not places:
        raise ValueError(
            "no column holds ranks. If the cells are items' names, use layout='orderings'; if they "
            "are words for ranks, give each its number, as in codes={'Best': 1, 'Next': 2}"
        )
    for i in places:
        if not table.body.iloc[:, i].any() and table.header_row is not None:
            raise ValueError(
                f"the column {table.columns[i].name!r} is empty, so it may or may not be an item: "
                "list the items' columns in columns="
            )
    # A column of nothing but a code that ranks also hold, such as DNF, is an item's.
    seen = set().union(*(table.body.iloc[:, i].unique() for i in places))
    places = [i for i in free if i in places or set(table.body.iloc[:, i].unique()) - {""} <= seen]
    ranks = np.column_stack([_read_leniently(table, i, codes) for i in places])
    cells.refuse_marks(ranks)
    may_skip = ((ranks == cells.ABSENT) | (ranks == cells.UNKNOWN)).any(axis=1)
    ranks[~((ranks >= 1) & (ranks <= len(table.columns)))] = np.nan
    if not _is_one_ranking(ranks, may_skip | (missing != "below")):
        raise ValueError(_unsettled(table, free, places))
    return places


def _read_leniently(table: Table, place: int, codes: Mapping[Any, float]) -> Array:
    """Bad cells are blanks here; they are named once the columns are settled."""
    index, values = cells.factorize(table.body.iloc[:, place])
    meanings = {**cells.GAPS, **codes}
    numbers = [meanings.get(cells.code_key(value), cells.rank_number(value)) for value in values]
    return np.array(numbers, float)[index]


def _is_one_ranking(ranks: Array, may_skip: Array) -> bool:
    """Whether every row is a plain ranking, or else the rankings need each of the columns.

    A stray column of small numbers, or a second question, passes for ties and skipped ranks. It
    gives itself away in that as many rows are rankings without it.
    """
    n, m = ranks.shape
    ordered = np.sort(ranks, axis=1)
    is_untied = ~(ordered[:, 1:] == ordered[:, :-1]).any(axis=1)
    has_room = may_skip & ~(ordered > m).any(axis=1)
    if (is_untied & (has_room | _fills_positions(ordered))).all():
        return True
    ranks = ranks[:: 1 + n * m * m // _MOST_CELLS_TESTED]
    n_rankings = _fills_positions(np.sort(ranks, axis=1)).sum()
    without_each = (np.sort(np.delete(ranks, column, axis=1), axis=1) for column in range(m))
    return all(_fills_positions(rest).sum() < n_rankings for rest in without_each)


def _fills_positions(ordered: Array) -> Array:
    """Which sorted rows rank from 1 without a skip, each tie taking up as many positions."""
    fits = ordered == np.arange(1, ordered.shape[1] + 1)
    tied = np.zeros(ordered.shape, bool)
    tied[:, 1:] = ordered[:, 1:] == ordered[:, :-1]
    with_lowest_rank = (fits | tied | np.isnan(ordered)).all(axis=1)
    # Ties that carry their mean rank leave the sum of the ranks as it is.
    k = np.isfinite(ordered).sum(axis=1)
    with_mean_rank = tied.any(axis=1) & (np.nansum(ordered, axis=1) == k * (k + 1) / 2)
    return with_lowest_rank | with_mean_rank


def _unsettled(table: Table, free: list[int], places: list[int]) -> str:
    others = []
    for i in [i for i in free if i not in places][:10]:
        column = table.body.iloc[:, i]
        row = int((column != "").argmax())
        others.append(
            f"{table.columns[i].name!r} (row {cells.plain(column.index[row])!r} holds "
            f"{column.iloc[row][:30]!r})"
        )
    return (
        f"the columns {listed(table, places)} could hold ranks, but their rows are not plainly one "
        "ranking: a column may be a coded attribute or part of another question, or an item's may "
        "be missing. List the columns of one question's items, and no others, in columns="
        + (f". These columns do not hold ranks: {', '.join(others)}" if others else "")
    )
