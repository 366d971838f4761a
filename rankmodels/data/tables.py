"""Labelled tables and text that describe rows."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from rankmodels._types import Array, Labels
from rankmodels.data.exports import blocks
from rankmodels.data.preferences import PartialRows
from rankmodels.data.rows import Rows
from rankmodels.errors import counted

_SHOWN_ROWS = 5
_LINE_WIDTH = 88


def label_index(labels: Iterable[Hashable], name: str | None = None) -> pd.Index:
    return pd.Index(list(labels), name=name, tupleize_cols=False)


def whole_if_possible(table: Any) -> Any:
    return table.astype(np.int64) if np.all(table % 1 == 0) else table


def by_rank(values: Array, items: Labels) -> pd.DataFrame:
    ranks = pd.RangeIndex(1, len(items) + 1, name="rank")
    return pd.DataFrame(values, label_index(items, "item"), ranks)


def by_pair(values: Array, items: Labels) -> pd.DataFrame:
    return pd.DataFrame(values, label_index(items, "ahead"), label_index(items, "behind"))


def describe(rows: Rows, counts: Array, items: Labels) -> pd.DataFrame:
    table = by_rank(rows.rank_counts(counts), items)
    rank = table.columns.to_numpy(float)
    judges = table.sum(axis=1).round(6)
    mean = (table @ rank) / table.sum(axis=1)
    variance = (table @ rank**2) / table.sum(axis=1) - mean**2
    columns = {"judges": whole_if_possible(judges), "mean_rank": mean}
    return pd.DataFrame(columns).assign(sd_rank=variance.clip(lower=0) ** 0.5, first=table[1])


def ordering_text(labels: Iterable[Hashable]) -> str:
    return " > ".join(map(str, labels))


def row_texts(rows: Rows, items: Labels) -> list[str]:
    """Rows as ``a > b = c > ? > ...``, where ? is an unknown position and ... the rest."""
    names = [str(item) for item in items]
    if isinstance(rows, PartialRows):
        return [_preference_text(rows.take(np.array([at])), items) for at in range(len(rows))]
    if rows.is_complete:
        return list(map(" > ".join, np.array(names, object)[rows.order].tolist()))

    def text(order: list[int], group: list[int], has_tail: bool) -> str:
        if has_tail and order[0] < 0:
            return " = ".join(names)
        ties = blocks(order, group)
        places = ["?" if tie is None else " = ".join(names[i] for i in tie) for tie in ties]
        return ordering_text([*places, "..."] if has_tail else places)

    if rows.ties_are_outcomes:
        rows = Rows(*rows.filled, rows.size, rows.n_items)
    tails = (rows.size > rows.length).tolist()
    return list(map(text, rows.order.tolist(), rows.group.tolist(), tails, strict=True))


def _preference_text(row: PartialRows, items: Labels) -> str:
    if row.is_chain[0] and row.informative[0]:
        return row_texts(row.among_mentioned(), items)[0]
    _, better, worse = row.stated()
    return ", ".join(f"{items[a]} > {items[b]}" for a, b in zip(better, worse, strict=True))


def frequencies(rows: Rows, counts: Array, items: Labels, most: int | None = None) -> pd.DataFrame:
    top = np.argsort(-counts, kind="stable")[:most]
    texts = row_texts(rows.take(top), items)
    return pd.DataFrame({"ordering": texts, "count": whole_if_possible(counts[top])})


def _kinds(rows: Rows) -> dict[str, Array]:
    if isinstance(rows, PartialRows):
        return {"partially ordered": ~rows.closure.has_cycle, "with cycles": rows.closure.has_cycle}
    position = np.arange(rows.group.shape[1])
    tied = ((rows.group >= 0) & (rows.group != position)).any(axis=1)
    kinds = {
        "complete": (rows.length == rows.n_items) & ~tied,
        "top-k": rows.size > rows.length,
        "with ties": tied & ~rows.scattered,
        "with absent items": rows.size < rows.n_items,
        "with unknown positions": rows.scattered,
    }
    if rows.ties_are_outcomes:
        kinds["with draws"] = kinds.pop("with ties") | kinds.pop("top-k")
    return kinds


def overview(rows: Rows, counts: Array, items: Labels, n_judges: float) -> str:
    kinds = {kind: mask & rows.informative for kind, mask in _kinds(rows).items()}
    kinds["uninformative"] = ~rows.informative
    tally = ", ".join(f"{counts[m].sum():,.12g} {kind}" for kind, m in kinds.items() if m.any())
    lines = [
        f"Rankings: {counted(n_judges, 'judge')}, {counted(len(items), 'item')} "
        f"({counted(len(rows), 'distinct row')}; {tally})"
    ]
    top = frequencies(rows, counts, items, _SHOWN_ROWS)
    numbers = [f"{count:,.12g}" for count in top["count"]]
    for number, text in zip(numbers, top["ordering"], strict=True):
        line = f"  {number:>{max(map(len, numbers))}}  {text}"
        lines.append(line if len(line) <= _LINE_WIDTH else line[: _LINE_WIDTH - 4] + " [+]")
    if len(rows) > _SHOWN_ROWS:
        lines.append(f"  and {len(rows) - _SHOWN_ROWS:,} more")
    return "\n".join(lines)


def left_out(report: Mapping[str, float]) -> str:
    """What there is to say of rows that were not kept or that order nothing."""
    lost = [
        counted(report[name], f"{name} row") for name in ("blank", "dropped") if report.get(name)
    ]
    sentences = [f"Left out: {' and '.join(lost)}."] if lost else []
    if count := report.get("incomplete"):
        sentences.append(f"Left out for a blank attribute: {counted(count, 'row')}.")
    if count := report.get("uninformative"):
        sentences.append(f"Uninformative: {counted(count, 'row', 'orders', 'order')} nothing.")
    return " ".join(sentences)
