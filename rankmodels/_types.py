"""Type aliases shared by all layers."""

from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Labels: TypeAlias = tuple[Hashable, ...]
Seed: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None
