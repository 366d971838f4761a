"""Plackett-Luce with several peaks, with none, and with a prior."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from statsmodels.tools.numdiff import approx_fprime

import rankmodels as rm
from tests import naive

MODELS = [rm.PlackettLuce(), rm.RankOrderedLogit("item")]


def second_choices(seed, m=4, n=30):
    """A few complete rows, and many that name only a second choice."""
    rng = np.random.default_rng(seed)
    ranks = np.where(rng.choice(m, (n, 1), p=rng.dirichlet(np.ones(m))) == range(m), 2, np.nan)
    ranks[:3] = [rng.permutation(m) + 1 for _ in range(3)]
    return rm.Rankings.from_ranks(pd.DataFrame(ranks), missing="unknown")


def highest_peak(data, n_starts=12):
    """From the closed form for a second choice, without the package's likelihood or search."""
    ranks = data.to_ranks().to_numpy(float, na_value=np.nan)
    orders, seconds = np.argsort(ranks[:3], axis=1), (ranks[3:] == 2).sum(axis=0)
    others = 1 - np.eye(len(seconds))

    def loss(logs):
        worth = np.exp(logs) / np.exp(logs).sum()
        second = worth * (others @ (worth / (others @ worth)))
        left = np.cumsum(worth[orders][:, ::-1], axis=1)[:, ::-1]
        return -seconds @ np.log(second) - np.log(worth[orders] / left).sum()

    starts = np.random.default_rng(0).normal(0, 2, (n_starts, len(seconds)))
    return -min(minimize(loss, x, bounds=[(-15, 15)] * len(x)).fun for x in starts)


def ladder(n_rungs=30, extra=()):
    """Each item beats the one below it in 15 games of 20."""
    games = [[i + 1, i] for i in range(n_rungs - 1)]
    rows = [*games, *(game[::-1] for game in games), *extra]
    weights = [15] * len(games) + [5] * len(games) + [1] * len(extra)
    return rm.Rankings.from_orderings(rows, missing="absent", weights=weights)


@pytest.mark.parametrize(("m", "n", "n_sets"), [(4, 30, 60), (8, 100, 15)])
def test_the_default_fit_finds_the_highest_peak(m, n, n_sets):
    n_hard = 0
    for seed in range(n_sets):
        data = second_choices(seed, m, n)
        best = highest_peak(data)
        if rm.fit(MODELS[0], data, n_starts=1, warn=False).llf < best - 1e-3:
            n_hard += 1
            for model in MODELS:
                assert rm.fit(model, data, warn=False).llf > best - 1e-4
    assert n_hard >= 2


@pytest.mark.parametrize("model", MODELS, ids=["worths", "covariates"])
def test_only_unknown_positions_can_give_several_peaks(model):
    ranks = rm.Uniform(items=range(5)).sample(8, rng=0).to_ranks()
    tied, hidden = rm.Rankings.from_scores(ranks // 2), second_choices(0)
    for data, concave in [(tied, True), (tied.truncate(1), True), (hidden, False)]:
        own, weights = naive.likelihood(model, data)
        assert own.concave is concave and (own.n_starts == 1) is concave
        objective, bends = naive.objective_and_gradient(own, own.start(weights), weights)[0], []
        for a, b in np.random.default_rng(0).normal(0, 1.5, (200, 2, own.parameters.size)):
            bends.append(np.diff([objective(v) for v in (a, (a + b) / 2, b)], 2)[0])
        assert (max(bends) < 0) == concave


def test_unknown_positions_without_a_maximum():
    def rankings(rows):
        return rm.Rankings.from_ranks(pd.DataFrame(rows, columns=list("abcd")), missing="unknown")

    with pytest.raises(rm.FitError, match="'a' never loses"):
        rm.fit(rm.PlackettLuce(), rankings([[1, None, 3, None], [1, 3, None, None]]))
    # Any item may beat any other here, yet b is surely second only in the limit.
    for model in MODELS:
        with pytest.warns(rm.FitWarning, match="no finite estimate"):
            result = rm.fit(model, rankings([[None, 2, None, None]] * 5))
        assert result.llf == pytest.approx(0, abs=1e-5)
    # No win is certain here, yet equal worths give each second choice its observed share.
    result = rm.fit(rm.PlackettLuce(), rankings(np.where(np.eye(4), 2, np.nan)))
    assert result.llf == pytest.approx(4 * np.log(1 / 4)) and not result.cautions


def test_the_advised_prior_moves_well_determined_worths_little():
    data = ladder(extra=[[0, -1]])
    with pytest.raises(rm.FitError, match="-1 never beats") as error:
        rm.fit(rm.PlackettLuce(), data)
    prior = float(re.search(r"prior=([\d.e-]+)", str(error.value))[1])
    result = rm.fit(rm.PlackettLuce(prior=prior), data)
    assert_allclose(np.diff(result.params)[1:], np.log(3), atol=0.01)
    assert not result.cautions and np.isfinite(result.bse).all()


def test_a_prior_that_flattens_the_fit_is_cautioned():
    with pytest.warns(rm.FitWarning, match=r"flattened.*prior=0\.001"):
        rm.fit(rm.PlackettLuce(prior=0.5), ladder())
    sparse = rm.PlackettLuce(dict(enumerate(range(1, 31)))).sample(15, rng=0).truncate(3)
    assert not rm.fit(rm.PlackettLuce(prior=0.5), sparse).cautions


@pytest.mark.parametrize("method", ["em", "mle"])
@pytest.mark.parametrize("prior", [0.5, 1e-3, 1e-8])
def test_small_priors_reach_the_closed_form(prior, method):
    """With first choices only, each worth is in proportion to its count plus the prior."""
    data = rm.Rankings.from_orderings(
        [["c"], ["d"]], items="abcde", missing="below", weights=[700, 300]
    )
    result = rm.fit(rm.PlackettLuce(prior=prior), data, method=method)
    expected = np.array([0, 0, 700, 300, 0]) + prior
    assert result.converged
    assert_allclose(result.distribution.worth, expected / expected.sum(), rtol=1e-5)


@pytest.mark.parametrize("method", ["em", "mle"])
@pytest.mark.parametrize("missing", ["below", "absent"])
def test_items_that_are_never_listed_get_equal_worths(missing, method):
    orders = rm.Mallows(range(2, 8), 0.3).sample(200, rng=0).to_orderings()
    rows = [[8, *order[:3]] for order in orders]
    data = rm.Rankings.from_orderings(rows, items=range(10), missing=missing)
    result = rm.fit(rm.PlackettLuce(prior=1e-8), data, method=method)
    assert result.converged and np.ptp(result.params.iloc[[0, 1, 9]]) < 1e-12
    # Against the 200 wins of item 8, the other nine items have only their priors.
    if missing == "below":
        assert 1 - result.distribution.worth[8] == pytest.approx(9e-8 / 200, rel=1e-4)


def test_the_hessian_loses_no_digits_behind_a_dominant_item():
    data = rm.Rankings.from_orderings(
        [list("ab"), list("acd"), ["a", {"b", "e"}], list("ba")], items="abcdef", missing="below"
    )
    tied, weights = naive.likelihood(rm.PlackettLuce(), data)
    values = (np.array([1, 1e-10, 2e-10, 3e-10, 1e-11, 1e-10]) / (1 + 7.1e-10),)
    gradient = naive.objective_and_gradient(tied, values, weights)[1]
    numeric = approx_fprime(tied.parameters.to_vector(values), gradient, 1e-4, centered=True)
    assert_allclose(tied.information(values, weights), -numeric, atol=1e-7)


def test_the_widest_worths():
    assert_allclose(np.diff(rm.fit(rm.PlackettLuce(), ladder(200)).params), np.log(3))
    result = rm.fit(rm.PlackettLuce(), ladder(300), warn=False)
    assert not result.converged and "greatest ratio" in result.cautions[-1]


@pytest.mark.parametrize(
    "model", [rm.PlackettLuce(), rm.RankOrderedLogit("item")], ids=["luce", "logit"]
)
def test_rows_with_too_many_completions_to_list_still_connect_the_items(model):
    truth = rm.PlackettLuce({i: 1.3**i for i in range(9)})
    ranks = truth.sample(200, rng=0).to_ranks()
    data = rm.Rankings.from_ranks(ranks.where(ranks == 4), missing="unknown")
    assert rm.fit(model, data, n_starts=2, warn=False).llf >= truth.logpmf(data).sum()
