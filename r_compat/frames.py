"""DataFrames as R matrices and data frames, and back."""

from typing import Any

import numpy as np
import pandas as pd

from r_compat.values import RValue, numbers, text

_LABEL_TYPE = "rankmodels.integer_items"


def _row_names(index: pd.Index) -> Any:
    """None for the default index. R's row names are text, and in a data frame unique."""
    return None if index.equals(pd.RangeIndex(len(index))) else text(index)


def _index(names: Any, n: int) -> pd.Index:
    if names is None or (names.dtype.kind == "f" and np.isnan(names[0])):
        return pd.RangeIndex(n)
    labels = [str(int(name) if isinstance(name, float) else name) for name in names]
    is_whole = all(name.isascii() and name.isdigit() and str(int(name)) == name for name in labels)
    return pd.Index(list(map(int, labels)) if is_whole else labels)


def _column_names(columns: Any) -> tuple[Any, dict[str, Any]]:
    whole = np.array([isinstance(label, int) and not isinstance(label, bool) for label in columns])
    return text(columns), {_LABEL_TYPE: whole} if whole.any() else {}


def _columns(names: Any, source: RValue, m: int) -> list[Any]:
    if names is None:
        return list(range(1, m + 1))
    whole = source.attr(_LABEL_TYPE)
    whole = whole if whole is not None and len(whole) == m else np.zeros(m, bool)
    return [
        int(n) if is_whole and n.lstrip("-").isdigit() else n
        for n, is_whole in zip(names, whole, strict=True)
    ]


def to_matrix(frame: pd.DataFrame, *, integer: bool = False, **attrs: Any) -> RValue:
    names, marks = _column_names(frame.columns.tolist())
    cells = frame.to_numpy(np.int32).ravel("F") if integer else numbers(frame)
    shape = {"dim": np.array(frame.shape, np.int32), "dimnames": [_row_names(frame.index), names]}
    return RValue(cells, {**shape, **marks, **attrs})


def frame_of(columns: dict[str, Any], n: int, classes: list[str], **attrs: Any) -> RValue:
    automatic = np.ma.array(
        [0, -n], np.int32, mask=[True, False], fill_value=np.iinfo(np.int32).min
    )
    attrs = {"names": text(columns), "class": text(classes), "row.names": automatic, **attrs}
    return RValue(list(columns.values()), attrs)


def to_data_frame(frame: pd.DataFrame, **attrs: Any) -> RValue:
    names, marks = _column_names(frame.columns.tolist())
    if len(set(names)) < len(names):
        raise ValueError(f"the columns {list(names)} do not all differ as text: rename one")
    row_names = _row_names(frame.index)
    if row_names is not None and len(set(row_names)) == len(frame):
        attrs["row.names"] = row_names
    columns = {name: _to_column(frame.iloc[:, i]) for i, name in enumerate(names)}
    return frame_of(columns, len(frame), ["data.frame"], **marks, **attrs)


def _masked(values: Any, mask: Any, dtype: Any) -> Any:
    fill = True if dtype is bool else np.iinfo(np.int32).min
    return (
        np.ma.array(values, dtype, mask=mask, fill_value=fill)
        if mask.any()
        else np.asarray(values, dtype)
    )


def _to_column(column: pd.Series) -> Any:
    blank = column.isna().to_numpy()
    if isinstance(column.dtype, pd.CategoricalDtype):
        attrs = {
            "levels": text(column.cat.categories),
            "class": text(["ordered"] * column.cat.ordered + ["factor"]),
        }
        return RValue(_masked(column.cat.codes.to_numpy(np.int32) + 1, blank, np.int32), attrs)
    if pd.api.types.is_bool_dtype(column):
        return _masked(column.fillna(False).to_numpy(bool), blank, bool)
    if pd.api.types.is_numeric_dtype(column) and not (
        column.dtype.kind in "iu" and (column.abs() > 2**53).any()
    ):
        return numbers(column.to_numpy(float, na_value=np.nan))
    if pd.api.types.is_datetime64_any_dtype(column):
        seconds = (pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        return RValue(numbers(seconds), {"class": text(["POSIXct", "POSIXt"]), "tzone": "UTC"})
    return np.where(blank, None, text(column))


def _from_column(column: RValue) -> Any:
    if not isinstance(column.value, np.ndarray) or "dim" in column.attrs:
        raise ValueError("a column of the data frame is itself a list or a matrix")
    if "factor" in column.classes():
        codes = np.nan_to_num(column.value).astype(int) - 1
        return pd.Categorical.from_codes(
            codes, column.attr("levels"), "ordered" in column.classes()
        )
    if unit := next(
        (u for name, u in (("Date", "D"), ("POSIXct", "s")) if name in column.classes()), None
    ):
        return pd.to_datetime(column.value, unit=unit)
    return column.value


def to_pandas(source: RValue) -> pd.DataFrame:
    """A matrix or a data frame."""
    if "data.frame" in source.classes():
        frame = pd.DataFrame(dict(enumerate(map(_from_column, source.value))))
        names = _columns(source.attr("names"), source, frame.shape[1])
        return frame.set_axis(names, axis=1).set_axis(
            _index(source.attr("row.names") if len(frame) else None, len(frame))
        )
    if (
        not isinstance(source.value, np.ndarray)
        or source.attr("dim") is None
        or len(source.attr("dim")) != 2
    ):
        raise ValueError(
            f"expected an R matrix or data frame, not {' '.join(source.classes()) or 'a list or vector'}"
        )
    n, m = map(int, source.attr("dim"))
    rows, columns = (each.value for each in source.attr("dimnames") or [RValue(None)] * 2)
    return pd.DataFrame(source.value.reshape(m, n).T, _index(rows, n), _columns(columns, source, m))
