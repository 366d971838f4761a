"""Reads each layout of rank data (ranks, scores, orderings, long) into the same slots."""

from collections.abc import Hashable, Iterable, Mapping, Set
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from rankmodels._types import Array, Labels
from rankmodels.data import cells
from rankmodels.data.assemble import Slots
from rankmodels.data.rows import ITEM
from rankmodels.errors import counted

POSITION_CODES = {"": np.nan, "undervote": np.nan, "overvote": cells.OVERVOTE}


def _by_item(rank: Array, frame: pd.DataFrame, weights: Array | None) -> Slots:
    item = np.broadcast_to(np.arange(rank.shape[1], dtype=ITEM), rank.shape)
    return Slots(item, rank, cells.item_labels(frame.columns), frame.index, weights)


def from_ranks(table: Any, weights: Any, codes: Mapping[Any, float]) -> Slots:
    frame, weights = cells.split_weights(cells.as_frame(table), weights)
    return _by_item(cells.read_ranks(frame, frame.shape[1], codes, weights), frame, weights)


def from_scores(table: Any, weights: Any, codes: Mapping[Any, float], higher: bool) -> Slots:
    frame, weights = cells.split_weights(cells.as_frame(table), weights)
    scores, coded = cells.read_numbers(frame, codes, cells.number, weights)
    rank = pd.DataFrame(np.where(coded, np.nan, scores)).rank(1, "min", ascending=not higher)
    return _by_item(np.where(coded, scores, rank.to_numpy()), frame, weights)


def _natural_order(labels: Iterable[Any]) -> list[Any]:
    found = list(dict.fromkeys(labels))
    try:
        return sorted(found)
    except TypeError:
        return found


def _name(label: Any) -> Any:
    """pandas turns whole numbers into floats beside a blank; the item keeps its name."""
    return int(label) if isinstance(label, float) and label.is_integer() else label


def number_items(
    flat: Any, items: Iterable[Hashable] | None, codes: Mapping[Any, float], locate: Any
) -> tuple[Array, Array, Labels]:
    """Each cell's item number (or -1), what it stands for if it is no item, and the items."""
    index, labels = cells.factorize(flat)
    known = () if items is None else cells.item_labels(items)
    special = {
        i: codes[cells.code_key(label)]
        for i, label in enumerate(labels)
        if cells.code_key(label) in codes and label not in known
    }
    if any(
        meaning in cells.GAPS.values() or cells.is_rank(meaning) for meaning in special.values()
    ):
        raise ValueError("a code that stands in place of an item must mean 'blank' or 'overvote'")
    names = [_name(label) for i, label in enumerate(labels) if i not in special]
    if items is None:
        known = cells.item_labels(_natural_order(names))
    number = {label: i for i, label in enumerate(known)}
    for i, label in enumerate(labels):
        if i not in special and label not in number:
            raise ValueError(
                f"{locate(int(np.argmax(index == i)))} holds {label!r}, which is not among the "
                f"items {list(known[:20])}: correct it, or add it to items"
            )
    item = [-1 if i in special else number[label] for i, label in enumerate(labels)]
    meaning = [special.get(i, np.nan) for i in range(len(labels))]
    return np.array([*item, -1], ITEM)[index], np.array([*meaning, np.nan])[index], known


def _pad(row: Array, n: int, item: Array, rank: Array) -> tuple[Array, Array]:
    """Lay out entries, sorted by row, as two (n, longest row) arrays."""
    lengths = np.bincount(row, minlength=n)
    used = np.arange(lengths.max(initial=1)) < lengths[:, None]
    items, ranks = np.full(used.shape, -1, ITEM), np.full(used.shape, np.nan)
    items[used], ranks[used] = item, rank
    return items, ranks


def _flatten(rows: list[Any], index: pd.Index) -> tuple[Array, Array, Array]:
    """The entries of ragged orderings with ties: their row, cell and rank."""
    for kind in set(map(type, rows)):
        if issubclass(kind, str | bytes | Set | Mapping) or not issubclass(kind, Iterable):
            at = next(i for i, row in enumerate(rows) if type(row) is kind)
            raise TypeError(
                f"row {cells.plain(index[at])!r} is a {kind.__name__}, but an ordering is a list "
                "of items, best first: pass a list of such lists"
            )
    row = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    flat = np.fromiter(chain.from_iterable(rows), object, len(row))
    width = np.ones(len(flat), int)
    if any(issubclass(kind, Set) for kind in set(map(type, flat))):
        ties = [(cell or (None,)) if isinstance(cell, Set) else (cell,) for cell in flat]
        width = np.array(list(map(len, ties)))
        flat = np.fromiter(chain.from_iterable(ties), object, width.sum())
    row = np.repeat(row, width)
    first = np.repeat(np.cumsum(width) - width, width)
    return row, flat, first - np.searchsorted(row, row) + 1.0


def _refuse_nesting(flat: Array, row: Array, index: pd.Index) -> None:
    if any(issubclass(kind, tuple | list) for kind in set(map(type, flat))):
        at = next(i for i, cell in enumerate(flat) if isinstance(cell, tuple | list))
        raise ValueError(
            f"row {cells.plain(index[row[at]])!r} holds {flat[at]!r} in place of an item. Write a tie "
            "as a set, and contests with Rankings.from_pairs. If items are tuples, list them in items="
        )


def from_orderings(
    table: Any, items: Iterable[Hashable] | None, weights: Any, codes: Mapping[Any, float]
) -> Slots:
    codes = {**POSITION_CODES, **codes}
    grid = None
    if isinstance(table, pd.DataFrame | np.ndarray) and table.ndim == 2:
        frame, weights = cells.split_weights(cells.as_frame(table), weights)
        index, grid = frame.index, frame.to_numpy()
        if grid.dtype == object and any(issubclass(k, Set) for k in set(map(type, grid.flat))):
            table, grid = grid, None
    else:
        if isinstance(table, str | Mapping) or not isinstance(table, Iterable):
            raise TypeError(f"expected a list of orderings, not {type(table).__name__}")
        table = table if isinstance(table, pd.Series) else list(table)
        index = table.index if isinstance(table, pd.Series) else pd.RangeIndex(len(table))
        if not len(index):
            raise ValueError("there are no orderings: give one list of items for each judge")
        weights = cells.read_weights(weights, index)

    if grid is not None:
        n, width = grid.shape
        item, meaning, items = number_items(
            grid.ravel(), items, codes, lambda at: cells.where(frame, *divmod(at, width))
        )
        item = item.reshape(n, width)
        rank = np.where(item >= 0, np.arange(1.0, width + 1), meaning.reshape(n, width))
    else:
        row, flat, position = _flatten(list(table), index)
        if items is None:
            _refuse_nesting(flat, row, index)
        item, meaning, items = number_items(
            flat,
            items,
            codes,
            lambda at: f"row {cells.plain(index[row[at]])!r}, position {position[at]:g}",
        )
        item, rank = _pad(row, len(index), item, np.where(item >= 0, position, meaning))
    return Slots(item, rank, items, index, weights, in_order=True)


def from_long(
    table: Any,
    judge: Any,
    item: Hashable,
    rank: Hashable,
    items: Iterable[Hashable] | None,
    weights: Hashable | None,
    codes: Mapping[Any, float],
) -> tuple[Slots, pd.DataFrame]:
    """The slots, and the other columns that are constant within each judge."""
    frame = cells.as_frame(table)
    keys = judge if isinstance(judge, list) else [judge]
    if pd.api.types.is_list_like(weights):
        raise TypeError("in a long table, weights is the name of a column")
    used = [*keys, item, rank, *([] if weights is None else [weights])]
    cells.require_columns(frame, used)
    if len(set(used)) < len(used):
        raise ValueError(f"judge, item, rank and weights must be different columns, not {used}")
    labels = frame[[*keys, item]]
    unnamed = (labels.isna() | labels.isin([""])).to_numpy()
    empty = unnamed.all(axis=1) & (frame[rank].isna() | frame[rank].isin([""])).to_numpy()
    frame, labels, unnamed = cells.as_frame(frame[~empty]), labels[~empty], unnamed[~empty]
    if unnamed.any():
        raise ValueError(f"{cells.where(labels, *np.argwhere(unnamed)[0])} is blank: fill it in")

    row, judges, counts, attributes = by_judge(frame, keys, weights, used)
    number, _, items = number_items(
        frame[item], items, {}, lambda at: cells.where(labels, at, len(keys))
    )
    twice = pd.Index(row * len(items) + number).duplicated()
    if twice.any():
        at = int(np.argmax(twice))
        raise ValueError(
            f"{cells.where(labels, at, len(keys))}: judge {cells.plain(judges[row[at]])!r} ranks "
            f"{items[number[at]]!r} again ({counted(twice.sum(), 'such row')}). Keep one, or add the column "
            "that tells them apart to judge=[...]"
        )
    ranks = cells.read_ranks(frame[[rank]], len(items), codes, None)[:, 0]
    in_turn = np.argsort(row, kind="stable")
    padded = _pad(row[in_turn], len(judges), number[in_turn], ranks[in_turn])
    return Slots(*padded, items, judges, counts), attributes


def by_judge(
    frame: pd.DataFrame, keys: list[Hashable], weights: Hashable | None, used: list[Hashable]
) -> tuple[Array, pd.Index, Array | None, pd.DataFrame]:
    """Each line's judge; the judges; their weights; the unused columns that are constant for each."""
    judges = (
        pd.MultiIndex.from_frame(frame[keys])
        if len(keys) > 1
        else pd.Index(frame[keys[0]].infer_objects())
    )
    row = cells.factorize(judges)[0]
    first = np.unique(row, return_index=True)[1]
    counts = None
    if weights is not None:
        per_line = cells.read_weights(frame[weights], frame.index)
        assert per_line is not None
        counts = per_line[first]
        if (counts[row] != per_line).any():
            at = int(np.argmax(counts[row] != per_line))
            raise ValueError(f"{cells.where(frame[[weights]], at, 0)}: a judge has only one weight")
    others = frame.drop(columns=used)
    spread = others.iloc[first[row]].set_axis(others.index)
    constant = [others.iloc[:, c].equals(spread.iloc[:, c]) for c in range(others.shape[1])]
    return row, judges[first], counts, others.iloc[first, np.flatnonzero(constant)]
