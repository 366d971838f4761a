"""Distances between orderings.

Each is a function of two orderings (item labels, best first), or of complete ``Rankings`` and
an ordering. Each also carries what a Mallows model needs: normaliser, sampler, median search.

Examples
--------
>>> x, y = [5, 1, 4, 3, 2], [3, 1, 2, 4, 5]
>>> [d(x, y) for d in (kendall, cayley, hamming, footrule, spearman, ulam)]
[7, 3, 4, 10, 30, 3]
"""

from rankmodels.distances._cayley import Cayley
from rankmodels.distances._footrule import Footrule
from rankmodels.distances._hamming import Hamming
from rankmodels.distances._kendall import Kendall
from rankmodels.distances._spearman import Spearman
from rankmodels.distances._ulam import Ulam
from rankmodels.distances.base import Distance

kendall, cayley, hamming = Kendall(), Cayley(), Hamming()
footrule, spearman, ulam = Footrule(), Spearman(), Ulam()

BY_NAME: dict[str, Distance] = {
    d.name: d for d in (kendall, cayley, hamming, footrule, spearman, ulam)
}

__all__ = ["cayley", "footrule", "hamming", "kendall", "spearman", "ulam"]
