"""Type aliases shared by all layers."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Labels = tuple[Hashable, ...]
type Seed = int | np.random.Generator | np.random.SeedSequence | None
