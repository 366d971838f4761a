"""Reads users' cells as ranks, weights and item names, and says where a bad one is."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from rankmodels import limits
from rankmodels._types import Array, Labels

# A cell that is not a rank becomes one of these numbers; a blank becomes NaN.
BELOW, ABSENT, UNKNOWN, OVERVOTE = np.inf, -1.0, -2.0, -3.0
GAPS = {"below": BELOW, "absent": ABSENT, "unknown": UNKNOWN}
_MEANINGS = {**GAPS, "blank": np.nan, "overvote": OVERVOTE}
NOT_AVAILABLE = frozenset({"", "na", "n/a", "#n/a", "nan", "<na>", "null", "none"})
_ORDINAL_WORDS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
ORDINALS = {word: rank for rank, word in enumerate(_ORDINAL_WORDS.split(), 1)}
_RANK_TEXT = re.compile(
    rf"(?:(?:rank|choice|place)\s*)?#?\s*([-+]?\d+(?:\.\d*|,[05]0?)?|{'|'.join(ORDINALS)})"
    r"\s*(?:st|nd|rd|th)?(?:\s+(?:choice|place|preference))?",
    re.IGNORECASE,
)


def plain(value: Any) -> Any:
    """A numpy scalar as its Python equal, which prints and stores without its type."""
    return value.item() if isinstance(value, np.number | np.str_ | np.bool_) else value


def where(frame: pd.DataFrame, row: int, column: int) -> str:
    return f"row {plain(frame.index[row])!r}, column {plain(frame.columns[column])!r}"


def as_frame(table: Any) -> pd.DataFrame:
    """A DataFrame with at least one cell; the columns of a bare array are called 1..m."""
    if isinstance(table, pd.DataFrame):
        frame = table
    else:
        if isinstance(table, list | tuple) and table and np.ndim(table[0]) == 1:
            for row, cells in enumerate(table):
                if np.shape(cells) != (len(table[0]),):
                    raise ValueError(f"row {row} is not as long as row 0: write None for a gap")
        elif not isinstance(table, list | tuple | Mapping | np.ndarray):
            raise TypeError(f"expected a DataFrame or a table of rows, not {type(table).__name__}")
        elif not isinstance(table, Mapping) and len(table) and np.isscalar(table[0]):
            raise ValueError("expected a table with a row per judge: wrap one row in a list")
        frame = pd.DataFrame(table)
        if isinstance(frame.columns, pd.RangeIndex):
            frame.columns = frame.columns + 1
    if 0 in frame.shape:
        raise ValueError(
            f"the table is empty ({frame.shape[0]} rows, {frame.shape[1]} columns): "
            "it needs a row for each judge"
        )
    return frame


def require_columns(frame: pd.DataFrame, names: Iterable[Hashable]) -> None:
    columns = list(frame.columns)
    for name in names:
        if columns.count(name) != 1:
            problem = "more than one" if name in columns else "no"
            raise ValueError(f"there is {problem} column {name!r}; the columns are {columns[:30]}")


def item_labels(labels: Iterable[Hashable]) -> Labels:
    """Check that labels can name items."""
    items = tuple(plain(label) for label in islice(labels, limits.MAX_ITEMS + 1))
    if len(items) > limits.MAX_ITEMS:
        raise ValueError(f"there are more items than the limit of {limits.MAX_ITEMS:,}")
    if len(set(items)) < len(items):
        repeated = next(item for item in items if items.count(item) > 1)
        raise ValueError(f"the item {repeated!r} is named twice: give each item its own name")
    return items


def code_table(codes: Mapping[Any, str | float] | None, na_values: Any = None) -> dict[Any, float]:
    """What each special cell stands for. Text is matched without case or outer spaces."""
    listed = na_values if pd.api.types.is_list_like(na_values) else [na_values]
    given = {**dict.fromkeys((v for v in listed if v is not None), "blank"), **(codes or {})}
    return {code_key(code): _meaning(code, meaning) for code, meaning in given.items()}


def _meaning(code: Any, meaning: Any) -> float:
    value = _MEANINGS.get(meaning, number(meaning))
    if value is None or not (meaning in _MEANINGS or is_rank(value)):
        raise ValueError(
            f"the code {code!r} must mean a rank or one of {list(_MEANINGS)}, not {meaning!r}"
        )
    return value


def is_rank(value: float) -> bool:
    return 1 <= value < BELOW


def code_key(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    try:
        number = float(cell)
    except ValueError:
        number = np.nan
    return number if np.isfinite(number) else cell.strip().casefold()


def number(cell: Any) -> float | None:
    """A cell's number, NaN for a blank, None for anything else."""
    if isinstance(cell, bool | np.bool_):
        return None
    if isinstance(cell, str) and cell.strip().casefold() in NOT_AVAILABLE:
        return np.nan
    try:
        return float(cell)
    except TypeError, ValueError, OverflowError:
        return None


def rank_number(cell: Any) -> float | None:
    """Like `number`, and also reads "2nd choice", "Second" and "1,5"."""
    match = _RANK_TEXT.fullmatch(cell.strip()) if isinstance(cell, str) else None
    if match is None:
        return number(cell)
    return float(ORDINALS.get(match[1].casefold(), match[1].replace(",", ".")))


def factorize(cells: Any) -> tuple[Array, list[Any]]:
    """``pd.factorize`` with plain Python values, and a clear error for a cell that is a list."""
    try:
        codes, values = pd.factorize(cells)
    except (TypeError, NotImplementedError) as error:
        raise ValueError(f"a cell must hold one number or name ({error})") from None
    return codes, [plain(value) for value in values]


def read_numbers(
    frame: pd.DataFrame,
    codes: Mapping[Any, float],
    parse: Callable[[Any], float | None],
    weights: Array | None = None,
) -> tuple[Array, Array]:
    """The cells as floats, and a mask of the cells that were codes for no number."""
    if not codes and all(isinstance(t, np.dtype) and t.kind in "iuf" for t in frame.dtypes):
        return frame.to_numpy(float), np.zeros(frame.shape, bool)
    meanings = {**GAPS, **codes}
    values, coded = np.empty(frame.shape), np.empty(frame.shape, bool)
    strays: dict[Any, float] = {}
    first_stray = ""
    for column in range(frame.shape[1]):
        index, cells = factorize(frame.iloc[:, column])
        keys = [code_key(cell) for cell in cells]
        read = [
            meanings[k] if k in meanings else parse(c) for k, c in zip(keys, cells, strict=True)
        ]
        values[:, column] = np.array([*read, None], float)[index]
        is_gap = [key in meanings and not is_rank(meanings[key]) for key in keys]
        coded[:, column] = np.array([*is_gap, False])[index]
        for i in [i for i, value in enumerate(read) if value is None][:10]:
            rows = np.flatnonzero(index == i)
            count = len(rows) if weights is None else weights[rows].sum()
            strays[cells[i]] = strays.get(cells[i], 0) + count
            first_stray = first_stray or f"{where(frame, rows[0], column)} holds {cells[i]!r}"
    if strays:
        tally = ", ".join(f"{cell!r} ({count:,.0f})" for cell, count in list(strays.items())[:10])
        raise ValueError(
            f"{first_stray}, which is not a number. Such cells, with their counts: {tally}. "
            "Correct them, or say what each means with codes=: a rank, as in {'Best': 1}, or "
            "'below', 'absent', 'unknown' or 'blank', as in {'did not finish': 'below'}"
        )
    return values, coded


def read_ranks(
    frame: pd.DataFrame, m: int, codes: Mapping[Any, float], weights: Array | None
) -> Array:
    """Ranks from 1 to m, NaN for blanks, and the numbers that stand for codes."""
    ranks, coded = read_numbers(frame, codes, rank_number, weights)
    bad = ((ranks < 1) | (ranks > m) | (np.floor(ranks * 2) < ranks * 2)) & ~coded
    if bad.any():
        refuse_marks(ranks)
        row, column = np.argwhere(bad)[0]
        value = ranks[row, column]
        remedy = f"if it marks an unranked item, pass na_values=[{value:g}] and missing=..."
        if value == 0:
            remedy += "; if ranks start at 0, add 1"
        elif m < value <= 2 * m:
            remedy = f"look for an item that has been left out; only {remedy}"
        raise ValueError(
            f"{where(frame, row, column)} holds {value:g}, but the ranks of {m} items run from 1 "
            f"to {m}: {remedy}; if the cells are scores, use Rankings.from_scores"
        )
    return ranks


def refuse_marks(ranks: Array) -> None:
    """Marks in a grid of items and positions would read as a tie of made-up items."""
    ones = ranks == 1
    only_marks = (ones | (ranks == 0) | np.isnan(ranks)).all()
    if only_marks and (ones.sum(axis=1) > 1).any():
        raise ValueError(
            "the cells are marks (1 against 0 or a blank), not ranks. If there is a column for each "
            "item at each rank, as on a ballot's grid, combine an item's columns into one that "
            "holds its rank. If the marks are approvals, use Rankings.from_scores"
        )


def read_weights(weights: Any, index: pd.Index) -> Array | None:
    """One frequency per row. A Series is matched on its index."""
    if weights is None:
        return None
    if np.ndim(weights) != 1 or len(weights) != len(index):
        raise ValueError(f"weights must be a column's name or {len(index)} numbers, one per row")
    if not isinstance(weights, pd.Series):
        weights = pd.Series(weights, index=index)
    elif not weights.index.equals(index):
        if not (weights.index.is_unique and index.isin(weights.index).all()):
            raise ValueError("the index of weights differs from the rows': pass weights.to_numpy()")
        weights = weights.reindex(index)
    if isinstance(weights.dtype, np.dtype) and weights.dtype.kind in "iuf":
        values = weights.to_numpy(float, copy=True)
    else:
        codes, cells = factorize(weights)
        values = np.array([*map(number, cells), None], float)[codes]
    bad = np.flatnonzero(~(values >= 0) | (values > limits.LARGEST_TOTAL_WEIGHT))
    if len(bad):
        frame = weights.to_frame("weights" if weights.name is None else weights.name)
        raise ValueError(
            f"{where(frame, bad[0], 0)} holds {plain(weights.iloc[bad[0]])!r}: a weight must "
            "be a number from 0 to 2**53, with no thousands separator"
        )
    return values


def split_weights(frame: pd.DataFrame, weights: Any) -> tuple[pd.DataFrame, Array | None]:
    """Take the weights out of the frame if they name one of its columns."""
    if weights is not None and not pd.api.types.is_list_like(weights):
        require_columns(frame, [weights])
        frame, weights = as_frame(frame.drop(columns=[weights])), frame[weights]
    return frame, read_weights(weights, frame.index)


def renamed(items: Labels, names: Mapping[Any, Hashable] | Callable[[Any], Hashable]) -> Labels:
    if callable(names):
        return item_labels(map(names, items))
    if unknown := [name for name in dict(names) if name not in items]:
        raise ValueError(f"cannot rename {unknown}: the items are {list(items[:30])}")
    return item_labels(names.get(item, item) for item in items)
