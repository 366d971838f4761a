"""Published rank data, by name."""

import warnings
from typing import Any

lazy import rdata

from rankmodels.data.observations import Data
from rankmodels.datasets.catalog import CATALOG, QUESTIONS, Remote
from rankmodels.datasets.download import locate

__all__ = ["load", "names"]


def names() -> list[str]:
    """The names that `load` knows."""
    return sorted([*CATALOG, *QUESTIONS], key=str.casefold)


def load(name: str) -> Data:
    """A data set as ``Rankings`` or ``MultiRankings``; its ``credit`` says who collected it.

    rugby, grunfeld and elnino need no download. The others are fetched once from the R packages
    that publish them, checked against a checksum and cached. The folder named by the environment
    variable ``RANKMODELS_DATA`` is looked in first. "quiz/cinema" names one question of a set.

    Examples
    --------
    >>> load("rugby").items
    ('England', 'Scotland', 'Ireland', 'Wales')
    """
    name, _, question = QUESTIONS.get(name, name).partition("/")
    entry = {key.casefold(): entry for key, entry in CATALOG.items()}.get(name.casefold())
    if entry is None:
        raise ValueError(f"there is no data set {name!r}; the names are {', '.join(names())}")
    data = entry.build() if entry.remote is None else entry.build(_read(entry.remote))
    data.credit = entry.credit
    if question and not isinstance(data.items, dict):
        raise ValueError(f"{name} has only one question")
    return data[question] if question else data


def _read(remote: Remote) -> Any:
    parsed = rdata.parser.parse_file(locate(remote))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Missing constructor|Unknown encoding")
        return remote.extract(parsed)
