"""Finds a grid's header under any titles, and reads survey tools' questions and item names."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from rankmodels.data.cells import number
from rankmodels.io.grid import clean, clean_column

_MOST_HEADER_ROWS = 50
_BRACKETED = re.compile(r"(.*?)\s*\[([^\[\]]+)\]")
_QUALTRICS_ID = re.compile(r"(.+?)_\d+(?:_RANK)?")
_PLACEHOLDERS = ("Response", "Open-Ended Response")


class Column(NamedTuple):
    """``name`` is unique in the file, and ``item`` is what the column is about. ``title`` is a
    line above the header, which may be the file's one question.
    """

    name: str
    item: str
    question: str = ""
    title: str = ""


class Table(NamedTuple):
    """``body`` is text. ``frame`` has the same cells with their types, if a DataFrame was given."""

    columns: list[Column]
    body: pd.DataFrame
    header_row: int | None
    frame: pd.DataFrame | None = None

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> Table:
        texts = {i: clean_column(c.astype("string")) for i, (_, c) in enumerate(frame.items())}
        body = pd.DataFrame(texts, frame.index, dtype=object)
        return cls(_columns(list(map(clean, frame.columns)), []), body, 1, frame)

    def without_blank_rows(self) -> Table:
        used = (self.body != "").any(axis=1).to_numpy()
        return self._replace(
            body=self.body[used], frame=None if self.frame is None else self.frame[used]
        )


def split_header(
    grid: pd.DataFrame, header: int | bool | None, wanted: Iterable[str] = ()
) -> Table:
    """``header`` is the row's number, False if there is none, or None to find it.

    If the ``wanted`` names all stand in the row below the first full one, that is the header.
    """
    if header is False:
        names = [str(i + 1) for i in range(grid.shape[1])]
        return Table([Column(name, name) for name in names], grid, None)
    if header is not None and (header is True or header not in grid.index):
        raise ValueError(
            f"header must be a row number from 1 to {len(grid)}, or False, not {header!r}"
        )
    top = grid.loc[header:].head(_MOST_HEADER_ROWS)
    rows = [
        (int(at), list(row)) for at, row in zip(top.index, top.to_numpy(), strict=True) if any(row)
    ]
    above: list[str] = []
    while header is None and len(rows) > 1 and _is_above_header(rows[0][1], rows[1], grid):
        above = rows.pop(0)[1]
    if not rows:
        raise ValueError(
            f"the {_MOST_HEADER_ROWS} rows from row {header or 1} are empty: pass header="
        )
    at, names = rows[0]
    imports = [
        i
        for i, (_, row) in enumerate(rows[:3])
        if any(cell.startswith(('{"ImportId"', "{'ImportId'")) for cell in row)
    ]
    labelled = (
        len(rows) > 1
        and {"Start Date", "Response ID", "ResponseID"} & set(rows[1][1])
        and {"StartDate", "ResponseId", "ResponseID", "V1"} & set(names)
    )
    if imports or labelled:
        last = imports[0] if imports else 1
        labels = rows[1][1] if labelled or last == 2 else names
        columns = list(map(_qualtrics, names, labels, strict=False))
        if "ResponseID" in labels:
            columns = _with_spaced_hyphens(columns)
        return Table(columns, grid.loc[rows[last][0] + 1 :], at)
    needed = set(map(clean, wanted))
    if header is None and len(rows) > 1 and not needed <= set(names) and needed <= set(rows[1][1]):
        at, names = rows[1]
    return Table(_columns(names, above), grid.loc[at + 1 :], at)


def _is_above_header(row: list[str], following: tuple[int, list[str]], grid: pd.DataFrame) -> bool:
    """Whether a row is a title, or the row of questions above a row of item names."""
    if len(row) > 1 and sum(map(bool, row)) == 1 and (row[0] or len(row) > 2):
        return True
    at, names = following
    if not any(name and not cell for cell, name in zip(row[1:], names[1:], strict=True)):
        return False
    below = grid.loc[at + 1 :].head(1000).to_numpy()
    for i, name in enumerate(names):
        # Under SurveyMonkey's second row, which begins blank, a ticked box repeats its heading.
        is_checkbox = not names[0] and set(below[:, i]) <= {name, ""}
        if name and (number(name) is not None or (name in below[:, i] and not is_checkbox)):
            return False
    return bool(np.any(below != ""))


def _qualtrics(identifier: str, label: str) -> Column:
    match = _QUALTRICS_ID.fullmatch(identifier)
    if match is None:
        return Column(identifier, identifier)
    item = label.removesuffix(" - Rank") if identifier.endswith("_RANK") else label
    return Column(identifier, item, match[1])


def _with_spaced_hyphens(columns: list[Column]) -> list[Column]:
    """Qualtrics' legacy format writes "question-item" where the current one has "question - item"."""
    spaced = list(columns)
    for question in {column.question for column in columns} - {""}:
        places = [i for i, column in enumerate(columns) if column.question == question]
        text, items = without_shared_prefix([columns[i].item for i in places], "-")
        for i, item in zip(places, items, strict=True):
            spaced[i] = columns[i]._replace(item=f"{text.strip()} - {item.strip()}")
    return spaced


def _columns(names: list[str], above: list[str]) -> list[Column]:
    """With two rows, as SurveyMonkey writes, a question spans the blank cells to its right."""
    columns, question = [], ""
    # Two cells at the far left of a full header are a title and a date, not two questions.
    is_title = all(names) and not any(above[2:]) and not set(names) & set(_PLACEHOLDERS)
    for i, name in enumerate(names):
        question = (above[i] or question) if above else ""
        bracketed = _BRACKETED.fullmatch(name)
        if above and above[i] and name in ("", *_PLACEHOLDERS) and sum(map(bool, above)) > 1:
            columns.append(Column(above[i], above[i]))
        elif bracketed:
            columns.append(Column(name, bracketed[2], bracketed[1]))
        elif question and not is_title and sum(map(bool, above)) > 1:
            unique = f"{question} - {name}" if names.count(name) > 1 else name
            columns.append(Column(unique, name, question))
        else:
            columns.append(Column(name, name, title=question))
    return columns


def without_shared_prefix(labels: list[str], hyphen: str = " - ") -> tuple[str, list[str]]:
    """Qualtrics writes "question - item": the question's text, and the items."""
    parts = [label.split(hyphen) for label in labels]
    shared = 0
    while all(len(p) > shared + 1 and p[shared] == parts[0][shared] for p in parts):
        shared += 1
    return hyphen.join(parts[0][:shared]), [hyphen.join(p[shared:]) for p in parts]
