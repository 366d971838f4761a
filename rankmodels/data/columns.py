"""Picks the columns of a table that hold one ranking question."""

import re
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from rankmodels.data import cells
from rankmodels.data.grid import clean
from rankmodels.data.headers import Table, without_shared_prefix

_COUNT_NAMES = {"count", "counts", "n", "freq", "frequency", "weight", "weights", "votes", "voters"}
_ID_NAME = re.compile(
    r"(?:(?:judge|respondent|response|voter|ballot|subject|participant)[ _]?(?:id)?|id|#)", re.I
)
_ORDINALS = [
    "first",
    "second",
    "third",
    "fourth",
    "fifth",
    "sixth",
    "seventh",
    "eighth",
    "ninth",
    "tenth",
]


def find(table: Table, name: Any) -> int:
    """The place of the one column with this name."""
    for field, exact in product((0, 1), (True, False)):
        texts = [column[field] if exact else column[field].casefold() for column in table.columns]
        wanted = clean(name) if exact else clean(name).casefold()
        places = [i for i, text in enumerate(texts) if text == wanted]
        if len(places) == 1:
            return places[0]
        if places:
            raise ValueError(
                f"{len(places)} columns are called {name!r}: rename one, or use question="
            )
    raise ValueError(
        f"there is no column {name!r} in the header, row {table.header_row}: "
        f"{[column.name[:40] for column in table.columns[:30]]}. If the header is elsewhere, pass header="
    )


def item_names(table: Table, places: list[int]) -> list[str]:
    columns = [table.columns[i] for i in places]
    names = [column.item for column in columns]
    if "" in names:
        raise ValueError(
            f"column {places[names.index('')] + 1} has cells but no name in the header, row "
            f"{table.header_row}: name it, pass header=, or list the others in columns="
        )
    return (
        without_shared_prefix(names)[1]
        if len(names) > 1 and all(c.question for c in columns)
        else names
    )


def of_question(
    table: Table, question: str | None, free: list[int], ranks: bool
) -> list[int] | None:
    """The columns of the question asked for, or of the file's only one. None if it has none."""
    found: dict[str, list[int]] = {}
    for i in free:
        found.setdefault(table.columns[i].question, []).append(i)
    loose = found.pop("", [])
    found = {key: places for key, places in found.items() if len(places) > 1}
    if question is None:
        # Brackets in a few item names, as in "Dune [1984]", do not make a question of them.
        if (
            ranks
            and table.header_row is not None
            and any(_could_be_ranks(table, i, {}) for i in loose)
            and all("[" in table.columns[i].name for p in found.values() for i in p)
            and found
        ):
            raise ValueError(
                f"some columns belong to {list(found)} and some do not: pass question= or columns="
            )
        matches = list(found)
    else:
        texts = {
            key: f"{key} {without_shared_prefix([table.columns[i].item for i in p])[0]}"
            for key, p in found.items()
        }
        wanted = clean(question).casefold()
        matches = [key for key in found if key.casefold() == wanted] or [
            k for k in found if wanted in texts[k].casefold()
        ]
        if not matches and loose and wanted in table.columns[loose[0]].title.casefold():
            return None
    if len(matches) == 1:
        return found[matches[0]]
    if question is None and not found:
        return None
    raise ValueError(
        f"choose one ranking with question=; the file has {[key[:60] for key in found]}"
    )


def _could_be_ranks(table: Table, place: int, codes: Mapping[Any, float]) -> bool:
    """False for a column of names, ages or serial numbers."""
    column, most = table.body.iloc[:, place], len(table.columns)
    values = [cell for cell in column.unique() if cell]
    numbers = np.array([cells.rank_number(cell) for cell in values], float)
    plausible = (numbers >= 0) & (numbers <= most)
    if len(values) > 2 * most and len(values) == (column != "").sum() and not plausible.all():
        return False
    meant = [
        cells.code_key(cell) in {**cells.GAPS, **codes} or cells.number(cell) != cells.number(cell)
        for cell in values
    ]
    return not values or bool(plausible.any()) or any(meant)


def _refuse_count_column(table: Table, places: Iterable[int]) -> None:
    for name in (table.columns[i].name for i in places):
        if name.casefold() in _COUNT_NAMES:
            raise ValueError(
                f"the column {name!r} looks like a count of judges: pass weights={name!r}, or list "
                "the ranking's columns in columns="
            )


def _is_identifier(table: Table, place: int) -> bool:
    name, column = table.columns[place].name, table.body.iloc[:, place]
    return bool(
        (name == "" and place == 0) or (_ID_NAME.fullmatch(name) and column[column != ""].is_unique)
    )


def holding_ranks(
    table: Table, free: list[int], codes: Mapping[Any, float], has_weights: bool
) -> list[int]:
    if not has_weights:
        _refuse_count_column(table, free)
    places = [i for i in free if _could_be_ranks(table, i, codes) and not _is_identifier(table, i)]
    if not places:
        raise ValueError(
            "no column holds ranks: if the cells are item names, use layout='orderings'"
        )
    for i in places:
        if not table.body.iloc[:, i].any() and table.header_row is not None:
            raise ValueError(
                f"the column {table.columns[i].name!r} is empty, so it may or may not be an item: "
                "list the items' columns in columns="
            )
    # A column of nothing but a code that ranks also hold, such as DNF, is an item's.
    seen = set().union(*(table.body.iloc[:, i].unique() for i in places)) - {""}
    return [
        i
        for i in free
        if i in places
        or (set(table.body.iloc[:, i].unique()) - {""} <= seen and not _is_identifier(table, i))
    ]


def position_of(name: str) -> tuple[str, int] | None:
    """A header such as "rank2", "2nd choice" or "Second" as its wording and its position."""
    text = name.casefold()
    for position, word in enumerate(_ORDINALS, 1):
        text = re.sub(rf"\b{word}\b", str(position), text)
    match = re.fullmatch(r"(.*?)(\d{1,5})(?:st|nd|rd|th)?(\D*)", text)
    return match and (re.sub(r"[\W_]", "", match[1] + match[3]), int(match[2]))


def holding_positions(table: Table, free: list[int], has_weights: bool) -> list[int]:
    """The numbered columns, in the order of their numbers, or else all that share their items."""
    if not has_weights:
        _refuse_count_column(table, free)
    free = [i for i in free if not _is_identifier(table, i)]
    numbered = {i: at for i in free if (at := position_of(table.columns[i].item))}
    wordings = pd.Series([wording for wording, _ in numbered.values()], dtype=object).value_counts()
    if (wordings > 1).sum() > 1:
        raise ValueError(
            f"several sets of columns are numbered, {list(wordings.index)}: pass columns="
        )
    values = {i: set(table.body.iloc[:, i].unique()) - {""} for i in free}
    places = free
    if (wordings > 1).any():
        places = sorted(
            (i for i in numbered if numbered[i][0] == wordings.index[0]),
            key=lambda i: numbered[i][1],
        )
        items = set().union(*(values[i] for i in places))
        doubtful = [i for i in free if i not in places and values[i] and values[i] <= items]
        numbers = [numbered[i][1] for i in places]
        if numbers != list(range(numbers[0], numbers[0] + len(numbers))):
            raise ValueError(
                f"the positions in the header, {numbers}, are not consecutive: pass columns="
            )
    else:
        shared = pd.Series(
            [value for i in free for value in values[i]], dtype=object
        ).value_counts()
        doubtful = [i for i in free if len(values[i]) > 1 and shared[list(values[i])].max() == 1]
    if doubtful and table.header_row is not None:
        raise ValueError(
            f"it is unclear whether {table.columns[doubtful[0]].name!r} is a position: pass columns="
        )
    return places
