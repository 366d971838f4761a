"""What the tests share with the docstrings' examples."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest

import rankmodels as rm


@pytest.fixture(scope="session")
def r() -> Any:
    """A live R. With RANKMODELS_REQUIRE_R set, its absence is a failure."""
    try:
        from rpy2 import robjects
    except Exception as error:
        (pytest.fail if os.environ.get("RANKMODELS_REQUIRE_R") else pytest.skip)(
            f"needs R and rpy2: {error}"
        )
    return robjects.r


@pytest.fixture(autouse=True)
def _example_names(request: pytest.FixtureRequest, doctest_namespace: dict[str, Any]) -> None:
    if isinstance(request.node, pytest.DoctestItem):
        if request.node.name.endswith((".to_r", ".cross_check")):
            request.getfixturevalue("r")
        folder: Path = request.getfixturevalue("tmp_path")
        doctest_namespace.update(rm=rm, np=np, pd=pd, folder=folder)
