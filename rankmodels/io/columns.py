"""Finds a table's columns by their names or by their question."""

import re
from collections.abc import Iterable
from itertools import product
from typing import Any

from rankmodels.io.grid import clean
from rankmodels.io.headers import Table, without_shared_prefix

_COUNT_NAMES = {"count", "counts", "n", "freq", "frequency", "weight", "weights", "votes", "voters"}
_ID_NAME = re.compile(
    r"(?:(?:judge|respondent|response|voter|ballot|subject|participant)[ _]?(?:id)?|id|#)", re.I
)


def listed(table: Table, places: Iterable[int]) -> list[str]:
    """Columns' names, short enough for a message."""
    return [table.columns[i].name[:60] for i in places][:30]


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


def item_names(table: Table, places: list[int]) -> list[Any]:
    if table.frame is not None and table.frame.columns[places].inferred_type != "string":
        return list(table.frame.columns[places])
    columns = [table.columns[i] for i in places]
    names = [column.item for column in columns]
    if "" in names:
        raise ValueError(
            f"column {places[names.index('')] + 1} has cells but no name in the header, row "
            f"{table.header_row}: name it, pass header=, or list the others in columns="
        )
    is_question = len(names) > 1 and all(column.question for column in columns)
    return without_shared_prefix(names)[1] if is_question else names


def questions(table: Table, free: list[int]) -> dict[str, list[int]]:
    """The columns of each question that has several."""
    found: dict[str, list[int]] = {}
    for i in free:
        found.setdefault(table.columns[i].question, []).append(i)
    return {key: places for key, places in found.items() if key and len(places) > 1}


def mentions(text: str, question: str) -> bool:
    """Whether ``question`` is part of the text. Q1 is no part of Q10."""
    pattern = rf"{re.escape(clean(question).casefold())}(?!(?<=\d)\d)"
    return re.search(pattern, clean(text).casefold()) is not None


def of_question(table: Table, question: str, free: list[int]) -> list[int] | None:
    """The columns of this question, or None if it is the title of the whole table."""
    found = questions(table, free)
    texts = {
        key: f"{key} {without_shared_prefix([table.columns[i].item for i in places])[0]}"
        for key, places in found.items()
    }
    matches = [key for key in found if key.casefold() == clean(question).casefold()]
    matches = matches or [key for key in found if mentions(texts[key], question)]
    if len(matches) == 1:
        return found[matches[0]]
    if not matches and any(mentions(table.columns[i].title, question) for i in free):
        return None
    if not found:
        raise ValueError(
            f"the header does not group its columns, {listed(table, free)}, into questions: list "
            "the ranking's in columns="
        )
    raise choice_of(found)


def choice_of(found: Iterable[str]) -> ValueError:
    return ValueError(
        f"choose one ranking with question=; the file has {[key[:60] for key in found]}"
    )


def named_after(table: Table, question: str, free: list[int]) -> int:
    """The one column whose heading is this question."""
    exact = [i for i in free if table.columns[i].name.casefold() == clean(question).casefold()]
    matches = exact or [i for i in free if mentions(table.columns[i].name, question)]
    if len(matches) != 1:
        raise choice_of(listed(table, matches or free))
    return matches[0]


def refuse_count_column(table: Table, places: Iterable[int]) -> None:
    for name in (table.columns[i].name for i in places):
        if name.casefold() in _COUNT_NAMES:
            raise ValueError(
                f"the column {name!r} looks like a count of judges: pass weights={name!r}, or, if "
                "it is not, list the ranking's columns in columns="
            )


def is_identifier(table: Table, place: int) -> bool:
    name, column = table.columns[place].name, table.body.iloc[:, place]
    return bool(
        (name == "" and place == 0) or (_ID_NAME.fullmatch(name) and column[column != ""].is_unique)
    )
