"""Files as text."""

from pathlib import Path

from pandas.io.common import get_handle


def read_text(path: str | Path, encoding: str) -> str:
    """A local file's text, unpacked if its name says so, without a byte-order mark."""
    try:
        with get_handle(Path(path), "r", encoding=encoding, compression="infer") as opened:
            return opened.handle.read().removeprefix("\ufeff")
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding} text ({error}): save it as UTF-8, or pass its encoding, "
            "such as encoding='cp1252' or 'utf-16'"
        ) from None
