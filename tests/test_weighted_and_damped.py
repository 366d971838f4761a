"""WeightedKendall and Benter, which take all but their formulas from the defaults."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import shortest_path
from statsmodels.tools.numdiff import approx_fprime

import r_compat
import rankmodels as rm
from rankmodels.core.distribution import tie
from rankmodels.selection.nesting import is_nested
from rankmodels.testing import check_distribution
from tests import naive

WORTH = {"c": 6.0, "a": 3.0, "e": 2.0, "d": 1.0, "b": 0.5}
TRUTHS = [
    rm.WeightedKendall(list("caedb"), [1.2, 0.7, 0.4, 0.1]),
    rm.Benter(WORTH, [1, 0.7, 0.5, 0.3]),
]
BOTH = pytest.mark.parametrize("truth", TRUTHS, ids=naive.name)


def test_weighted_kendall_is_the_cheapest_path_of_swaps():
    model, orders = TRUTHS[0], list(permutations("caedb"))
    graph = np.zeros((120, 120))
    for i, x in enumerate(orders):
        for k, weight in enumerate(model.weights):
            graph[i, orders.index((*x[:k], x[k + 1], x[k], *x[k + 2 :]))] = weight
    chances = np.exp(-shortest_path(graph, indices=0))
    assert_allclose(model.pmf(rm.Rankings.from_orderings(orders)), chances / chances.sum())


def test_benter_is_its_formula():
    model, orders = TRUTHS[1], list(permutations("caedb"))
    expected = [
        np.prod(
            [
                WORTH[x[j]] ** a / sum(WORTH[i] ** a for i in x[j:])
                for j, a in enumerate(model.damping)
            ]
        )
        for x in orders
    ]
    assert_allclose(model.pmf(rm.Rankings.from_orderings(orders)), expected)


def every_kind(truth, n):
    data = truth.sample(n, rng=0)
    ranks = data.to_ranks()
    tied = rm.Rankings.from_scores(ranks // 2, higher_is_better=False)
    unknown = rm.Rankings.from_ranks(ranks.where(ranks.isin([2, 4])), missing="unknown")
    return [data, data.truncate(2), tied, unknown, data.select_items("abc")]


def test_special_cases():
    data = rm.Rankings.concat(every_kind(TRUTHS[0], 20))
    for wide, narrow in [
        (rm.Benter(WORTH, [1] * 4), rm.PlackettLuce(WORTH)),
        (rm.Benter(WORTH, [1] * 5), rm.PlackettLuce(WORTH)),
        (rm.WeightedKendall(list("caedb"), [0.6] * 4), rm.Mallows(list("caedb"), 0.6)),
    ]:
        assert_allclose(wide.logpmf(data), narrow.logpmf(data))


@BOTH
def test_conformance(truth):
    assert len(check_distribution(type(truth)())) == 8


@BOTH
def test_scores_by_row(truth):
    tied, weights = naive.likelihood(type(truth)(), rm.Rankings.concat(every_kind(truth, 6)[:4]))
    values = tied.start(weights)
    numeric = approx_fprime(
        tied.parameters.to_vector(values),
        lambda v: tied.log_prob(tied.parameters.from_vector(v, values)).log_p,
        centered=True,
    )
    assert_allclose(tied.row_scores(values)[1], numeric, atol=1e-6)


@BOTH
def test_the_truth_is_found_compared_resampled_and_saved(truth, tmp_path):
    data = truth.sample(3000, rng=1)
    table = rm.compare(data, [type(truth)(), rm.Mallows(), rm.PlackettLuce()])
    result = table.fits[table.best]
    assert table.best == truth.name and result.distribution.mode() == tuple("caedb")
    expected = truth.weights if "weights" in truth.given else truth.damping[1:]
    shape = slice(-len(expected), None)
    assert (abs(result.params[shape] - list(expected)) < 3 * result.bse[shape]).all()
    assert result.bootstrap(5).rank_intervals().index.tolist() == list("caedb")
    rm.save(result, tmp_path / "fit.json")
    assert rm.load(tmp_path / "fit.json") == result.distribution
    mixed = rm.fit(rm.Mixture(type(truth)(), 2), data.truncate(2), n_starts=2, warn=False)
    assert mixed.llf >= rm.fit(type(truth)(), data.truncate(2)).llf - 1e-3 and "BIC" in str(
        mixed.summary()
    )


@BOTH
def test_degenerate_data(truth):
    model = type(truth)()
    assert rm.fit(model, rm.Rankings.from_orderings([["a"]])).llf == 0
    two = rm.fit(model, rm.Rankings.from_orderings([["a", "b"], ["b", "a"]], weights=[3, 1]))
    assert two.llf == pytest.approx(3 * np.log(0.75) + np.log(0.25))
    same = rm.Rankings.from_orderings([list("bca")] * 3)
    if isinstance(model, rm.Benter):
        with pytest.raises(rm.FitError, match="no maximum"):
            rm.fit(model, same)
    else:
        assert rm.fit(model, same).llf == pytest.approx(0, abs=1e-6)
        assert "b > c > a" in str(rm.fit(model, same).summary())


def test_bad_values():
    with pytest.raises(ValueError, match="must not increase"):
        rm.WeightedKendall(weights=[0.1, 0.2])
    for model in (rm.WeightedKendall(list("abcd"), [1, 1]), rm.Benter(WORTH, [1, 1])):
        with pytest.raises(ValueError, match="needs"):
            model.mode()


def test_apa(shared):
    data = rm.datasets.load("APA")
    one, two = (rm.fit(rm.Mixture(rm.WeightedKendall(), k), data) for k in (1, 2))
    assert one.llf == pytest.approx(-27332.628, abs=1e-3) and two.llf >= -26841.05
    assert one.components[0].weights == pytest.approx([0.3122, 0.1798, 0, 0], abs=1e-3)


def test_against_rankdist(r_package):
    r_package("rankdist")
    result = rm.fit(rm.WeightedKendall(), TRUTHS[0].sample(200, rng=0))
    table = r_compat.cross_check(result, packages=["rankdist"])
    assert len(table) == 2 and table["agrees"].all(), table.to_string()


def test_dublin_west(shared):
    data = rm.read_preflib(shared / "preflib/00001-00000002.soi", missing="below")
    result = rm.fit(rm.Benter(), data)
    assert result.exact and result.llf > rm.fit(rm.PlackettLuce(), data).llf + 100


@pytest.mark.parametrize(
    "model",
    [
        rm.WeightedKendall(range(6), [1.5, 0.9, 0.8, 0.3, 0.1]),
        rm.Benter(dict(enumerate([5, 1, 3, 2, 8, 4])), [1, 0.9, 0.3, 0.6, 0.5]),
    ],
    ids=lambda model: model.name,
)
def test_scores_of_tied_subsets_are_the_derivatives(model):
    rng = np.random.default_rng(0)
    scores = pd.DataFrame(rng.integers(0, 4, (60, 6))).mask(rng.random((60, 6)) < 0.25)
    data = rm.Rankings.from_scores(scores, missing="absent")
    values = tie(model, data)[0].parameters.fixed
    likelihood = tie(type(model)(), data)[0]

    def log_p(vector):
        return likelihood.log_prob(likelihood.parameters.from_vector(vector, values)).log_p

    expected = approx_fprime(likelihood.parameters.to_vector(values), log_p, centered=True)
    np.testing.assert_allclose(likelihood.row_scores(values)[1], expected, atol=1e-6)


def test_equal_weights_are_kendall_on_long_ties():
    data = rm.Mallows(range(30), 0.2).sample(20, 0).truncate(3)
    weighted, plain = rm.WeightedKendall(range(30), [0.2] * 29), rm.Mallows(range(30), 0.2)
    np.testing.assert_allclose(weighted.logpmf(data), plain.logpmf(data), rtol=1e-10)


def test_special_cases_are_known_to_be_nested():
    data = TRUTHS[0].sample(60, 0)

    def contains(wide, narrow):
        return is_nested(rm.fit(narrow, data), rm.fit(wide, data))

    assert contains(rm.Benter(), rm.PlackettLuce())
    assert contains(rm.WeightedKendall(), rm.Mallows())
    assert not contains(rm.Benter(damping=[1, 0.5, 0.5, 0.5]), rm.PlackettLuce())
    assert not contains(rm.WeightedKendall(), rm.Mallows(distance="cayley"))


def test_weighted_kendall_draws_exactly_past_the_listed_sizes():
    drawn = rm.WeightedKendall(range(12), [0.3] * 11).sample(20_000, rng=0)
    first = (drawn.to_ranks() == 1).mean()
    assert_allclose(first, rm.Mallows(range(12), 0.3).rank_probabilities()[1], atol=0.012)
