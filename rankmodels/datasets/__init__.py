"""Published rank data, by name."""

import os
import warnings
from pathlib import Path
from typing import Any

from rankmodels.datasets.catalog import CATALOG, QUESTIONS, Remote

__all__ = ["load", "names"]


def names() -> list[str]:
    """The names that `load` knows."""
    return sorted([*CATALOG, *QUESTIONS], key=str.casefold)


def load(name: str) -> Any:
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
    import rdata

    parsed = rdata.parser.parse_file(_locate(remote))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Missing constructor|Unknown encoding")
        return remote.extract(parsed)


def _locate(remote: Remote) -> Path:
    import pooch

    folder = os.environ.get("RANKMODELS_DATA")
    places = [Path(folder, remote.file), Path(folder, "r", remote.file)] if folder else []
    for path in filter(Path.is_file, places):
        if pooch.file_hash(str(path)) != remote.sha256:
            raise ValueError(f"{path} is not the published file: replace it with {remote.url}")
        return path
    try:
        return Path(
            pooch.retrieve(remote.url, remote.sha256, remote.file, pooch.os_cache("rankmodels"))
        )
    except OSError as error:
        raise OSError(
            f"could not download {remote.url} ({type(error).__name__}). Save that file on a "
            "machine that is online, and set RANKMODELS_DATA to the folder that holds it. The "
            "sets rugby, grunfeld and elnino need no download"
        ) from error
