"""A CSV file or a sheet as a grid of trimmed text, indexed by its row numbers from 1."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rankmodels import limits
from rankmodels._types import Array
from rankmodels.io.text import read_text

DELIMITERS = ",;\t|"
NO_DELIMITER = "\x1f"
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
ERROR_CELL = "#ERROR!"
_OTHER_READERS = {
    **dict.fromkeys([".parquet", ".pq"], "pandas.read_parquet"),
    **dict.fromkeys([".feather", ".arrow"], "pandas.read_feather"),
    **dict.fromkeys([".sav", ".zsav"], "pandas.read_spss"),
    **dict.fromkeys([".sas7bdat", ".xpt"], "pandas.read_sas"),
    **dict.fromkeys([".json", ".jsonl"], "pandas.read_json"),
    ".dta": "pandas.read_stata",
    ".xlsb": "pandas.read_excel",
}
_SAMPLED_ROWS = 1000
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff"))


def clean(cell: Any) -> str:
    """The same text however it was spaced or its accents composed."""
    return " ".join(unicodedata.normalize("NFC", str(cell)).translate(_INVISIBLE).split())


def read_grid(
    path: str | Path,
    sep: str | None,
    encoding: str,
    sheet: str | int | None,
    single: Callable[[str], bool] | bool = False,
) -> pd.DataFrame:
    """``single`` knows the heading of a column of delimited cells, or is True if it may be alone."""
    name, suffix = Path(path).name, Path(path).suffix.lower()
    if suffix in _OTHER_READERS:
        raise ValueError(
            f"{name} is neither CSV nor a sheet that read_table opens: read it with "
            f"{_OTHER_READERS[suffix]}, and pass the DataFrame in place of the path"
        )
    if suffix in (".rds", ".rda", ".rdata"):
        raise ValueError(f"{name} is a file of R's: read it with r_compat.read_rds or read_rda")
    if suffix in _WORKBOOKS:
        raw = _read_sheet(path, sheet)
    elif sheet is not None:
        raise ValueError(f"sheet= is only for workbooks, and {name} is not one")
    else:
        raw = _read_delimited(read_text(path, encoding), sep, single)
    columns: dict[int, Any] = {}
    for label in raw.columns:
        if (texts := clean_column(raw[label])).any():
            columns[len(columns)] = texts
    if not columns:
        raise ValueError(f"{name} is empty")
    return pd.DataFrame(columns, pd.RangeIndex(1, len(raw) + 1, name="row"), dtype=object)


def clean_column(column: pd.Series) -> Array:
    codes, cells = pd.factorize(column)
    return np.array([*map(clean, cells), ""], object)[codes]


def _read_sheet(path: str | Path, sheet: str | int | None) -> pd.DataFrame:
    try:
        book = pd.ExcelFile(Path(path))
    except OSError, ImportError:
        raise
    except Exception as error:  # each engine has its own errors for a damaged file
        raise ValueError(
            f"{Path(path).name} is not a whole workbook: open it in a spreadsheet, and save it as "
            ".xlsx or CSV"
        ) from error
    with book:
        sheets = pd.read_excel(book, sheet, header=None, dtype=str, keep_default_na=False)
    if sheet is None:
        used = [name for name, table in sheets.items() if table.size]
        if len(used) > 1:
            raise ValueError(f"the workbook has the sheets {used}: choose one with sheet=")
        sheets = sheets[used[0]] if used else pd.DataFrame()
    # Blanks arrive as "", and errors such as #DIV/0! as NaN.
    return sheets.fillna(ERROR_CELL)


def _read_delimited(
    text: str, sep: str | None, single: Callable[[str], bool] | bool
) -> pd.DataFrame:
    if "\0" in text:
        raise ValueError(
            "the file is not text in this encoding: save it as UTF-8, or pass encoding='utf-16'"
        )
    if stated := re.match(r'"?sep=(.)"?(?=[\r\n])', text):
        sep, text = sep or stated[1], text[stated.end() :]
    text = text.rstrip("\r\n\x1a")
    try:
        sep = sep or _delimiter(text, single)
        width = max(map(len, _sample(text, sep)), default=0)
        if width > 2 * limits.MAX_ITEMS:
            raise ValueError(f"{width:,} columns is past the limit of {2 * limits.MAX_ITEMS:,}")
        options = {"header": None, "dtype": object, "na_filter": False, "skip_blank_lines": False}
        return pd.read_csv(
            io.StringIO(text), sep=sep, names=range(width + 1), skipinitialspace=True, **options
        )
    except (csv.Error, pd.errors.ParserError) as error:
        raise ValueError(
            f"the file is not a table; look for a stray quote or {sep or 'delimiter'!r}: {error}"
        ) from None


def _sample(text: str, sep: str) -> list[list[str]]:
    reader = csv.reader(
        io.StringIO(text[:2_000_000], newline=""), delimiter=sep, skipinitialspace=True
    )
    return list(islice(reader, _SAMPLED_ROWS))


def _delimiter(text: str, single: Callable[[str], bool] | bool) -> str:
    """The delimiter that splits most rows, and splits them most evenly."""
    samples = {sep: [row for row in _sample(text, sep) if row] for sep in DELIMITERS}

    def merit(sep: str) -> tuple[int, int, int]:
        widths = Counter(len(row) for row in samples[sep] if len(row) > 1)
        width, count = max(widths.items(), key=lambda pair: pair[::-1], default=(1, 0))
        return widths.total(), count, width

    if single is False:
        return max(DELIMITERS, key=merit)
    # The cells are split by a delimiter of their own, so only the header can tell.
    heads = {sep: rows[:1] if single is True else rows[:20] for sep, rows in samples.items()}
    splitting = [
        sep
        for sep, rows in heads.items()
        if any(len(row) > 1 and (single is True or any(map(single, row))) for row in rows)
    ]
    return max(splitting, key=merit, default=NO_DELIMITER)
