"""Finds a published file on this machine, or downloads it once."""

import os
from pathlib import Path

lazy import pooch

from rankmodels.datasets.catalog import Remote


def locate(remote: Remote) -> Path:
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
