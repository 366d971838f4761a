"""Names that the docstrings' examples take for granted."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest

import rankmodels as rm


@pytest.fixture(autouse=True)
def _example_names(request: pytest.FixtureRequest, doctest_namespace: dict[str, Any]) -> None:
    if isinstance(request.node, pytest.DoctestItem):
        folder: Path = request.getfixturevalue("tmp_path")
        doctest_namespace.update(rm=rm, np=np, pd=pd, folder=folder)
