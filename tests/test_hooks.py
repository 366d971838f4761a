"""Each hook of docs/extending.md can be overridden alone, and changes no answer."""

import pickle
import re
from collections import Counter
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import rankmodels as rm
from rankmodels.testing import check_distribution

CALLS = Counter()
DATA = rm.Rankings.from_orderings([["a", "b"], ["b", "a"]], weights=[30, 10])
MANUAL = (Path(__file__).parents[1] / "docs/extending.md").read_text("utf-8")
Plain = rm.PlainLikelihood


class Coin(rm.RankDistribution):
    """The first of two items wins with the chance ``score``. The centre plays no part."""

    parameters: ClassVar = {"center": rm.Center(), "score": rm.Real(0, 1)}

    def initial_values(self, rows, weights):
        return {"score": 0.4}

    def log_complete(self, orders, center, score):
        return np.log(np.where(orders[:, 0] == 0, score, 1 - score))


def chances(orders, values):
    return np.where(orders[:, 0] == 0, values[1], 1 - values[1])


def scores(orders, values):
    chance = chances(orders, values)
    return np.log(chance), ((1 - 2 * orders[:, 0]) / chance)[:, None]


def em_step(self, values):
    won = self.rows.order[:, 0] == 0
    log_p = self.log_prob(values).log_p
    return rm.Pass(log_p, lambda weights: (values[0], np.average(won, weights=weights + 1e-300)))


def gradient(self, values):
    log_p, by_row = scores(self.rows.order, values)
    return rm.Pass(log_p, lambda weights: weights @ by_row)


HOOKS = {
    "formula": lambda self, orders, group, values: np.log(chances(orders, values)),
    "refine": lambda self, group: tuple(range(len(group))),
    "formula_cost_ns": lambda self, group: 10.0,
    "formula_scores": lambda self, orders, group, values: scores(orders, values),
    "log_prob": lambda self, values: rm.Estimate(np.log(chances(self.rows.order, values))),
    "row_scores": lambda self, values: scores(self.rows.order, values),
    "gradient": gradient,
    "information": lambda self, values, weights: np.array(
        [[weights @ chances(self.rows.order, values) ** -2.0]]
    ),
    "em_step": em_step,
    "initial_values": lambda self, weights: {"score": 0.6},
    "concave": lambda self: True,
    "require_maximum": lambda self, weights: None,
    "cautions": lambda self, values, weights: [],
    "center_problem": Plain.center_problem,
    "draw_over": lambda self, values, present, rng: np.where(
        rng.random((len(present), 1)) < values[1], present, present[:, ::-1]
    ),
    "mode": lambda self, values: np.array([0, 1] if values[1] > 0.5 else [1, 0]),
    "pair_marginals": lambda self, values: rm.Marginal(
        np.array([[0, values[1]], [1 - values[1], 0]])
    ),
    "rank_marginals": lambda self, values: rm.Marginal(
        np.where(np.eye(2), values[1], 1 - values[1])
    ),
}


@pytest.mark.parametrize("name", HOOKS)
@pytest.mark.filterwarnings("ignore:divide by zero")  # beside a uniform cluster, score may reach 1
def test_overriding(name):
    def hook(*arguments):
        CALLS[name] += 1
        return HOOKS[name](*arguments)

    CALLS.clear()
    likelihood = type("Hooked", (Plain,), {name: property(hook) if name == "concave" else hook})
    model = type("Hooked", (Coin,), {"likelihood": likelihood})(
        None if "center" in name else ["a", "b"]
    )
    for method in ("em", "mle"):
        result = rm.fit(model, DATA, method=method)
        assert (result.params["score"], result.bse["score"]) == pytest.approx(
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
    assert list(CALLS) == [name]


def test_the_manual_has_every_hook_and_every_public_name():
    table = MANUAL.partition("## Making it fast")[2].partition("\n## ")[0]
    cells = [row.split("|")[3] for row in table.splitlines() if row.startswith("|")]
    assert set(re.findall(r"`(\w+)", " ".join(cells))) == {*HOOKS, "takes_subsets", "special_case"}
    names = [name for name in dir(rm.Uniform()) if not name.startswith("_")]
    assert len(names) <= 20 and all(f"`{name}" in MANUAL for name in names)


def test_models_are_frozen():
    table = pd.DataFrame({"x": [1.0, 2]}, ["a", "b"])
    mallows = rm.fit(rm.Mallows(), DATA).distribution
    logit = rm.fit(rm.RankOrderedLogit("x", item_attributes=table), DATA).distribution
    both = rm.Independent({"q": mallows})
    before = pickle.loads(pickle.dumps([mallows, logit, both]))
    for mapping in (mallows.given, mallows.options, mallows.parameters):
        with pytest.raises(TypeError):
            mapping["theta"] = -5
    for change in (lambda: setattr(mallows, "theta", 2), lambda: delattr(mallows, "_given")):
        with pytest.raises(AttributeError, match="immutable"):
            change()
    for handed_out in (
        table,
        logit.item_attributes,
        logit.options["item_attributes"],
        logit.coefficients,
    ):
        handed_out.iloc[0] = 99.0
    both.items.clear()
    assert [mallows, logit, both] == before and list(both.items) == ["q"]


def test_replace_and_names_that_methods_once_had():
    model = Coin(["a", "b"], 0.2)
    assert (
        repr(model.replace(score=0.3)) == "Coin(center=['a', 'b'], score=0.3)"
        and model.score == 0.2
    )
    assert rm.fit(model.replace(score=None), DATA).distribution.score == pytest.approx(
        0.75, abs=1e-5
    )
    with pytest.raises(ValueError, match="from 0 to 1"):
        model.replace(score=3)
    named = type("Named", (rm.RankDistribution,), {"parameters": {"mode": rm.Real()}})(2.0)
    assert repr(named) == "Named(mode=2)" and named.given["mode"] == 2


def test_the_checks_cover_covariates_and_several_questions():
    rugby = rm.datasets.load("rugby")
    late = rugby.with_attributes(pd.DataFrame({"late": 1.0 * (rugby.index >= 1897)}, rugby.index))
    assert len(check_distribution(rm.RankOrderedLogit("item * late"), late)) == 8
    source = rm.Mallows(list("abcd"), 0.8).sample(60, rng=0)
    both = rm.MultiRankings(
        {"all": source, "some": source.select_items("bcd").select_rows(slice(50))}
    )
    assert (
        len(check_distribution(rm.Independent({"all": rm.ISR(), "some": rm.PlackettLuce()}), both))
        == 8
    )

    class Unnormalised(rm.RankDistribution):
        def log_complete(self, orders):
            return np.full(len(orders), -3.0)

    with pytest.raises(AssertionError, match="sums_to_one"):
        check_distribution(rm.Independent({"all": rm.ISR(), "some": Unnormalised()}), both)
