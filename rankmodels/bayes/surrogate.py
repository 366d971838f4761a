"""An additive score that stands in for a centre's likelihood, so that most steps need no pass."""

from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array, hstack
lazy from scipy.sparse.linalg import lsqr

from rankmodels import limits
from rankmodels._kernels.permutations import invert
from rankmodels._types import Array
from rankmodels.search.problem import AdditiveScore


class Trial(NamedTuple):
    """A step that was tried, and what it gained in the log-likelihood."""

    before: Array
    after: Array
    gain: float


class Surrogate(NamedTuple):
    """``margins[a, b]`` is the gain from putting a ahead of b; ``cells[item, place]`` adds to that."""

    margins: Array
    cells: Array

    @classmethod
    def of(cls, score: AdditiveScore, m: int) -> Surrogate:
        pairs, cells = score.tables(m)
        return cls(pairs - pairs.T, cells)

    def corrected(self, trials: list[Trial]) -> Surrogate:
        """By a ridge regression of what it got wrong."""
        m = len(self.cells)
        trials = [each for each in trials if each.gain > -limits.HOPELESS_MOVE][
            -limits.SURROGATE_CELLS // m**2 :
        ]
        if len(trials) < m:
            return self
        before, after, gains = map(np.array, zip(*trials, strict=True))
        first, second = np.triu_indices(m, 1)

        def features(centers: Array) -> csr_array:
            ranks = invert(centers)
            by_place = (ranks[:, :, None] == np.arange(m)).reshape(len(ranks), -1)
            return hstack(
                [csr_array(ranks[:, first] < ranks[:, second]), csr_array(by_place)], dtype=float
            )

        design, known = (
            features(after) - features(before),
            np.append(self.margins[first, second], self.cells),
        )
        fitted = known + lsqr(design, gains - design @ known, damp=1.0, iter_lim=100)[0]
        margins = np.zeros((m, m))
        margins[first, second] = fitted[: len(first)]
        return Surrogate(margins - margins.T, fitted[len(first) :].reshape(m, m))
