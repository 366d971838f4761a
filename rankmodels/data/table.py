"""`read_table`: rankings from CSV files and workbooks."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rankmodels.data import cells, layouts
from rankmodels.data import columns as picking
from rankmodels.data.assemble import Policies, Slots
from rankmodels.data.grid import clean, read_grid
from rankmodels.data.headers import Table, split_header
from rankmodels.data.rankings import Rankings

LAYOUTS = ("ranks", "orderings", "delimited", "long")
_SEPARATORS = (">", ";", "|", ",", " ")
_BLANK_WORDS = {"na", "n/a", "#n/a", "nan", "<na>", "null", "none", "-", "--", "–", "—", "?", "0", "skipped"}
_WHOLE = re.compile(r"(?:0|-?[1-9]\d{0,17})(?:[.,]0+)?")


def read_table(
    path: str | Path,
    *,
    layout: str,
    missing: str | None = None,
    columns: str | Sequence[str] | None = None,
    question: str | None = None,
    weights: str | None = None,
    index: str | None = None,
    items: Iterable[Hashable] | None = None,
    judge: str | list[str] | None = None,
    item: str | None = None,
    rank: str | None = None,
    separator: str | None = None,
    codes: Mapping[Any, str] | None = None,
    na_values: Any = None,
    skipped: str | None = None,
    repeated: str | None = None,
    overvote: str | None = None,
    header: int | bool | None = None,
    sep: str | None = None,
    sheet: str | int | None = None,
    encoding: str = "utf-8",
) -> Rankings:
    """Read rankings from a CSV file or an Excel workbook, as a survey tool or a person saved it.

    Columns that are not part of the ranking become ``attributes``. Rows are indexed by their row
    number in the file. ``missing``, ``codes``, ``na_values`` and the policies are as in `Rankings`.

    Parameters
    ----------
    layout : {"ranks", "orderings", "delimited", "long"}
        A column per item; a column per position; the whole ordering in one cell; or a row per
        judge and item, named by ``judge``, ``item`` and ``rank``.
    columns : list of str, optional
        The ranking's columns. By default, all that can be.
    question : str, optional
        In a survey export, the question's identifier or a part of its text.
    weights, index : str, optional
        The columns of counts and of row labels.
    items : list, optional
        All items, where cells hold their names and some may never occur.
    separator : str, optional
        Between the items of a delimited cell: by default the first of ``> ; | ,`` or a space that
        occurs. ``=`` joins a tie.
    header : int or False, optional
        The header's row number, from 1, or False if there is none. By default it is found.
    sep, sheet, encoding : optional
        The CSV delimiter (found by default), the workbook's sheet, and the text's encoding.

    Examples
    --------
    >>> _ = (folder / "drinks.csv").write_text("name;tea;coffee;milk\\nAnn;2;3;1\\nBo;1st;;\\n")
    >>> read_table(folder / "drinks.csv", layout="ranks", missing="below", index="name").to_orderings()
    name
    Ann    [milk, tea, coffee]
    Bo                   [tea]
    Name: ordering, dtype: object
    """
    if layout not in LAYOUTS:
        raise ValueError(f"layout must be one of {LAYOUTS}, not {layout!r}")
    given = {"judge": judge, "item": item, "rank": rank, "separator": separator, "items": items}
    given |= {"columns": columns, "question": question, "index": index}
    unused = {"ranks": "judge item rank separator items", "orderings": "judge item rank separator"}
    unused |= {"delimited": "judge item rank question", "long": "separator columns question index"}
    if idle := [name for name in unused[layout].split() if given[name] is not None]:
        raise ValueError(f"{', '.join(idle)} cannot be used with layout={layout!r}")
    names = [columns] if isinstance(columns, str) else columns
    policies, meanings = Policies(missing, skipped, repeated, overvote), cells.code_table(codes, na_values)
    items = None if items is None else [clean(i) if isinstance(i, str) else i for i in items]

    single = layout == "delimited" and header is not False and (names[0] if names else True)
    if layout == "delimited" and header is False and not names:
        sep = sep or "\x1f"
    table = split_header(read_grid(path, sep, encoding, sheet, single), header)
    if not (table.body != "").any(axis=None):
        raise ValueError(f"there are no rows under the header, row {table.header_row}")
    _refuse_stray_rows(table)
    if layout == "long":
        slots, attributes = _long(table, judge, item, rank, weights, items, meanings)
        return Rankings.from_slots(slots, policies, attributes)

    reserved = {name: picking.find(table, name) for name in (weights, index) if name is not None}
    free = [i for i in range(len(table.columns)) if i not in reserved.values()]
    places = [picking.find(table, name) for name in names] if names else None
    if places is None and layout != "delimited":
        places = picking.of_question(table, question, free, layout == "ranks")
        if layout == "orderings":
            places = picking.holding_positions(table, places or free, weights is not None)
        places = places or picking.holding_ranks(table, free, meanings, weights is not None)
    places = places or free
    frame = table.body.iloc[:, places]
    counts = None if weights is None else _counts(table, reserved[weights], frame)
    if layout == "ranks":
        labels = picking.item_names(table, places)
        if header is None and all(_is_rank(table.columns[i].name, len(places)) for i in places):
            raise _headless(table)
        slots = layouts.from_ranks(frame.set_axis(labels, axis=1), counts, meanings)
    else:
        frame = frame.set_axis([table.columns[i].name for i in places], axis=1)
        slots = _named_items(table, frame, layout, separator, items, counts, meanings, header)
    attributes = _attributes(table, [i for i in free if i not in places])
    data = Rankings.from_slots(slots, policies, attributes)
    if index is not None:
        data.index = pd.Index(_typed(table.body.iloc[:, reserved[index]].loc[data.index]), name=index)
    return data


def _is_rank(text: str, m: int) -> bool:
    value = cells.rank_number(text)
    return value is not None and not value > m


def _headless(table: Table) -> ValueError:
    return ValueError(
        f"row {table.header_row} could be a header or a judge: pass header={table.header_row} if it "
        "is the header, or header=False if there is none"
    )


def _refuse_stray_rows(table: Table) -> None:
    """A second header or a total would otherwise pass for a judge."""
    body, names = table.body, [column.name for column in table.columns]
    again = body[body.iloc[:, -1] == names[-1]]
    again = again[(again == names).all(axis=1)]
    # A header that equals a row and names items is reported as such later.
    if len(again) and table.header_row is not None and not set(names) & set(body.drop(again.index).to_numpy().flat):
        raise ValueError(f"row {again.index[0]} repeats the header: delete it")
    last = body.tail(20)
    last = last[(last != "").any(axis=1)].tail(1)
    if len(last) and re.fullmatch(r"(grand )?totals?:?|sum|mean|average", last.iloc[0, 0], re.I):
        if (body.iloc[:, 0] == last.iloc[0, 0]).sum() == 1 and not (body.iloc[:, 1:] == last.iloc[0, 0]).any(axis=None):
            raise ValueError(f"row {last.index[0]} is a {last.iloc[0, 0]!r} row, not a judge: delete it")


def _counts(table: Table, place: int, ranking: pd.DataFrame) -> pd.Series:
    text = table.body.iloc[:, place].rename(table.columns[place].name)
    values = [value for value in text.unique() if value and not re.fullmatch(r"\d+", value)]
    if values and all(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", value) for value in values) and len(values) < text[text != ""].nunique():
        raise ValueError(
            f"row {text.eq(values[0]).idxmax()}, column {text.name!r} holds {values[0]}, which may be "
            "thousands or a fraction: write the counts without separators, or with four decimals"
        )
    decimal_comma = {value: value.replace(",", ".") for value in values if re.fullmatch(r"\d+,(\d{1,2}|\d{4,})", value)}
    return text.replace(decimal_comma).mask((text == "") & (ranking == "").all(axis=1), "1")


def _typed(text: pd.Series) -> pd.Series:
    """Numbers where a whole column holds them, except codes with leading zeros."""
    codes, values = pd.factorize(text.mask(text == ""))
    numbers = pd.to_numeric(values.where(~values.isin(["NA", "N/A", "#N/A"])), errors="coerce")
    if (numbers.notna() | values.isin(["NA", "N/A", "#N/A"])).all() and not any(re.match(r"0\d", v) for v in values):
        values = numbers
    return pd.Series(pd.api.extensions.take(values.to_numpy(), codes, allow_fill=True), text.index).infer_objects()


def _attributes(table: Table, places: Iterable[int]) -> pd.DataFrame:
    columns: dict[str, pd.Series] = {}
    for i in places:
        name = table.columns[i].name
        columns[name if name and name not in columns else f"{name or 'column'} {i + 1}"] = _typed(table.body.iloc[:, i])
    return pd.DataFrame(columns, table.body.index)


def _labels(texts: Iterable[str], items: list[Any] | None, meanings: Mapping[Any, float]) -> dict[str, Any]:
    """The item that each cell's text names. Text that would make a phantom item is refused."""
    special = {**layouts.POSITION_CODES, **meanings}
    texts = list(texts)
    names = [text for text in texts if cells.code_key(text) not in special]
    labels: dict[str, Any] = {text: text for text in texts}
    if items is not None:
        known = {cells.code_key(label): label for label in items}
        return {text: text if text in items else known.get(cells.code_key(text), text) for text in texts}
    if doubtful := [name for name in names if name.casefold() in _BLANK_WORDS]:
        raise ValueError(
            f"the cell {doubtful[0]!r} could be an item or a blank: pass na_values=[{doubtful[0]!r}], "
            "or list it in items="
        )
    if all(_WHOLE.fullmatch(name) for name in names):
        return labels | {name: int(re.split("[.,]", name)[0]) for name in names}
    spellings: dict[str, str] = {}
    for name in names:
        if spellings.setdefault(name.casefold(), name) != name:
            raise ValueError(
                f"{spellings[name.casefold()]!r} and {name!r} differ only in case: correct one, or "
                "list the right spellings in items="
            )
    return labels


def _named_items(
    table: Table,
    frame: pd.DataFrame,
    layout: str,
    separator: str | None,
    items: list[Any] | None,
    counts: pd.Series | None,
    meanings: Mapping[Any, float],
    header: int | bool | None,
) -> Slots:
    codes, values = pd.factorize(frame.to_numpy().ravel())
    if layout == "orderings":
        texts, in_header = list(values), set(frame.columns)
    else:
        if frame.shape[1] != 1:
            raise ValueError(
                f"say which of {list(frame.columns[:30])} holds the orderings with columns=, or pass "
                "header=False if the first row is one"
            )
        separator = separator or next((s for s in _SEPARATORS if any(s in value for value in values)), ";")
        split = [_split(value, separator) for value in values]
        texts = list(dict.fromkeys(name for ties in split for tie in ties for name in tie))
        in_header = {name for tie in _split(frame.columns[0], separator) for name in tie}
        if header is None and len(split) > 2 and len(first := next(filter(None, split))) == 1:
            if sum(first[0][0] in tie for ties in split for tie in ties) == 1 and (codes == split.index(first)).sum() == 1:
                raise ValueError(f"{first[0][0]!r} could be the header or a judge's row: pass header= with the header's row number")
    if header is None and in_header - {""} <= set(texts):
        raise _headless(table)
    label = _labels(texts, items, meanings)
    if layout == "orderings":
        grid = np.array([label[value] for value in values], object)[codes].reshape(frame.shape)
        rows = pd.DataFrame(grid, frame.index, frame.columns, dtype=object)
    else:
        lists = [[label[t[0]] if len(t) == 1 else {label[name] for name in t} for t in ties] for ties in split]
        rows = pd.Series([lists[code] for code in codes], frame.index)
    return layouts.from_orderings(rows, items, counts, meanings)


def _split(cell: str, separator: str) -> list[list[str]]:
    cell = re.sub(r"\s*=\s*", "=", cell).rstrip(separator + " ")
    return [[name.strip() for name in part.split("=")] for part in cell.split(separator)] if cell else []


def _long(
    table: Table, judge: Any, item: Any, rank: Any, weights: Any, items: list[Any] | None, meanings: Mapping[Any, float]
) -> tuple[Slots, pd.DataFrame]:
    if judge is None or item is None or rank is None:
        raise ValueError(f"layout='long' needs judge=, item= and rank=; the columns are {[c.name for c in table.columns[:30]]}")
    table = table._replace(body=table.body[(table.body != "").any(axis=1)])
    keys = judge if isinstance(judge, list) else [judge]
    place = {name: picking.find(table, name) for name in [*keys, item, rank, weights] if name is not None}
    text = {name: table.body.iloc[:, i] for name, i in place.items()}
    frame = _attributes(table, [i for i in range(len(table.columns)) if i not in place.values()])
    for name in keys:
        frame[name] = _typed(text[name])
    frame[item] = text[item].map(_labels(text[item].unique(), items, {}))
    frame[rank] = text[rank]
    if weights is not None:
        frame[weights] = _counts(table, place[weights], text[rank].to_frame())
    return layouts.from_long(frame, judge, item, rank, items, weights, meanings)
