"""How rows add up to judges, when a judge has several or judges share one."""

from typing import NamedTuple

import numpy as np

from rankmodels._kernels.counts import add_entries
from rankmodels._types import Array


class Pooling(NamedTuple):
    """Judge ``judges[i]`` gave the row ``rows[i]``."""

    judges: Array
    rows: Array
    n_judges: int
    n_rows: int

    @classmethod
    def of_codes(cls, codes: Array, n_rows: int) -> Pooling:
        """Each judge gave the row that their code names, or none if it is -1."""
        judges = np.flatnonzero(codes >= 0)
        return cls(judges, codes[judges], len(codes), n_rows)

    def add_up(self, by_row: Array) -> Array:
        """From ``[any, row]`` to each judge's total."""
        return add_entries(np.ascontiguousarray(by_row), self.rows, self.judges, self.n_judges)

    def spread(self, by_judge: Array) -> Array:
        """For each row, the total over the judges who gave it."""
        return add_entries(by_judge[None], self.judges, self.rows, self.n_rows)[0]
