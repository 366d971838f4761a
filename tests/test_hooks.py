"""Each hook of docs/extending.md can be overridden alone, and changes no answer."""

from collections import Counter
from typing import ClassVar

import numpy as np
import pytest

import rankmodels as rm
from rankmodels.distribution.completions import Estimate
from rankmodels.distribution.marginals import Law

CALLS = Counter()
DATA = rm.Rankings.from_orderings([["a", "b"], ["b", "a"]], weights=[30, 10])


class Coin(rm.RankDistribution):
    """The first of two items wins with chance q."""

    parameters: ClassVar = {"q": rm.Real(0, 1)}

    def initial_values(self, rows, weights):
        return {"q": 0.4}

    def log_complete(self, orders, q):
        return np.log(np.where(orders[:, 0] == 0, q, 1 - q))


def chance(model, first_won):
    return np.where(first_won, model.values["q"], 1 - model.values["q"])


def e_step(self, rows):
    return self.log_rows(rows), {"won": rows.order[:, 0] == 0}


HOOKS = {
    "estimate": lambda self, rows: Estimate(np.log(chance(self, rows.order[:, 0] == 0))),
    "draw_over": lambda self, present, rng: np.where(
        rng.random((len(present), 1)) < self.values["q"], present, present[:, ::-1]
    ),
    "e_step": e_step,
    "m_step": lambda self, payload, weights: self.replace(
        q=np.average(payload["won"], weights=weights + 1e-300)
    ),
    "slope": lambda self, payload, weights: np.array(
        [weights @ ((2 * payload["won"] - 1) / chance(self, payload["won"]))]
    ),
    "information": lambda self, rows, weights: np.array(
        [[weights @ chance(self, rows.order[:, 0] == 0) ** -2.0]]
    ),
    "move": lambda self, rows, weights, search: Coin.move(self, rows, weights, search),
    "modal_order": lambda self: np.array([0, 1] if self.values["q"] > 0.5 else [1, 0]),
    "pair_law": lambda self: Law(np.array([[0, self.values["q"]], [1 - self.values["q"], 0]])),
    "rank_law": lambda self: Law(chance(self, np.eye(2, dtype=bool))),
}


def counted(name):
    def hook(*arguments):
        CALLS[name] += 1
        return HOOKS[name](*arguments)

    return hook


@pytest.mark.parametrize(
    "names",
    [
        *([n] for n in HOOKS if n not in ("m_step", "slope")),
        ["e_step", "m_step"],
        ["e_step", "slope"],
    ],
    ids="+".join,
)
def test_overriding(names):
    CALLS.clear()
    model = type("Hooked", (Coin,), {name: counted(name) for name in names})()
    for method in ("em", "mle"):
        result = rm.fit(model, DATA, method=method)
        assert (result.params["q"], result.bse["q"]) == pytest.approx(
            (0.75, (0.75 * 0.25 / 40) ** 0.5), rel=1e-4
        )
        inside = rm.Mixture([rm.Independent(model), rm.Independent(rm.Uniform())])
        both = rm.fit(inside, rm.MultiRankings({"x": DATA}), method=method, n_starts=2, warn=False)
        assert both.llf == pytest.approx(result.llf, abs=1e-5)
    fitted = result.distribution
    assert fitted.mode() == ("a", "b")
    assert fitted.pairwise_probabilities().loc["a", "b"] == pytest.approx(0.75, abs=1e-4)
    assert fitted.rank_probabilities().loc["b", 1] == pytest.approx(0.25, abs=1e-4)
    assert fitted.sample(4000, rng=0).mean_ranks().loc["a"].item() == pytest.approx(1.25, abs=0.03)
    assert set(CALLS) == set(names)
