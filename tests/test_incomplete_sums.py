"""The recursions for incomplete rows, against sums over the rows' completions."""

import math
from itertools import permutations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax

import rankmodels as rm
from benchmarks.simulated import first_choices
from rankmodels._kernels.luce_scattered import simulate_races, sum_over_subsets
from rankmodels.data import groups
from rankmodels.distances import _cayley
from rankmodels.families import stages
from rankmodels.orders.completions import log_mean
from tests import naive

SCATTERED = [(0, 1, 0, 0, 4, 0, 0, 7, 0), (0, 0, 2, 3, 3, 2, 2, 7, 2), (0, 1, 2, 1, 1, 1, 6, 6, 6)]


def completed(row, group):
    ties = groups.ties(group)
    orders = np.tile(row, (math.prod(math.factorial(len(tie)) for tie in ties), 1))
    orders[:, np.concatenate(ties)] = [
        sum(parts, ()) for parts in product(*(permutations(row[tie]) for tie in ties))
    ]
    return orders


def shuffled(n, k):
    return np.random.default_rng(k).permuted(np.tile(np.arange(k, dtype=np.int16), (n, 1)), axis=1)


@pytest.mark.parametrize(
    "model", [rm.NoisyQuicksort(), rm.Mallows(distance="ulam")], ids=naive.name
)
@pytest.mark.parametrize(("k", "top"), [(8, 1), (9, 2), (11, 5), (18, 13)])
def test_top_k_recursions(model, k, top):
    group, ts = tuple(min(at, top) for at in range(k)), np.array([0.0, 0.4, 3.0, 30.0])
    rows = np.vstack([shuffled(4, k), np.arange(k, dtype=np.int16)[::-1]])
    assert naive.family_of(model).refine(group) == group
    expected = [
        logsumexp(
            naive.family_of(model).log_formula(completed(row, group), groups.untied(k), ts), axis=0
        )
        for row in rows
    ]
    assert_allclose(naive.family_of(model).log_formula(rows, group, ts), expected, rtol=1e-11)


@pytest.mark.parametrize(
    "model", [rm.NoisyQuicksort(range(100), 0.9), rm.Mallows(range(18), 4, "ulam")], ids=naive.name
)
def test_long_tails_are_exact(model):
    chances = model.pmf(first_choices(len(model.center)))
    assert chances.attrs["exact"] and chances.sum() == pytest.approx(1, abs=1e-12)


def by_stages(name, rows, group, theta):
    """Side by side, each row's log sum and its terms' means."""
    for row in rows:
        terms = stages.BY_NAME[name].terms(completed(row, group))
        yield [logsumexp(-terms @ theta), *(softmax(-terms @ theta) @ terms)]


@pytest.mark.parametrize("group", SCATTERED)
def test_kendall_with_unknown_positions(group):
    rows, theta = shuffled(4, 9), np.linspace(2, 0, 9)
    summed = np.column_stack(
        stages.BY_NAME["kendall"].log_sum(rows, group, np.arange(9)[None], theta)
    )
    assert_allclose(summed, list(by_stages("kendall", rows, group, theta)), atol=1e-11)


@pytest.mark.parametrize("group", [*SCATTERED[1:], (0, 0, 0, 3, 3, 3, 6, 6, 6)])
def test_cayley_with_several_ties(group, monkeypatch):
    monkeypatch.setattr("rankmodels.limits.CAYLEY_JOININGS", 2**16)
    rows, theta = shuffled(6, 9), np.linspace(3, 0.5, 9)
    expected = list(by_stages("cayley", rows, group, theta))
    replicates, terms = _cayley.simulate_ties(rows, group, theta)
    assert_allclose(np.column_stack([log_mean(replicates), terms]), expected, atol=0.01)


@pytest.mark.parametrize("group", SCATTERED)
def test_plackett_luce_with_unknown_positions(group):
    worth, labels = np.random.default_rng(0).lognormal(size=9), groups.as_array(group)
    orders = completed(np.arange(9), group)

    def log_p(worth):
        left = worth[orders][:, ::-1].cumsum(axis=1)
        return logsumexp(np.log(worth).sum() - np.log(left).sum(axis=1))

    slopes = [(log_p(worth * s) - log_p(worth / s)) / 2e-5 for s in np.exp(1e-5 * np.eye(9))]
    chance, gradient = sum_over_subsets(worth[None], labels[None], np.array([len(labels)]), 8)
    assert_allclose([np.log(chance[0]), *gradient[0]], [log_p(worth), *slopes], atol=1e-8)
    drawn = simulate_races(worth[None], worth[None] ** 0.8, labels, 2**17, 1, np.array([0]))
    assert_allclose(np.hstack(drawn)[0], [log_p(worth), *slopes], atol=0.01)


@pytest.mark.parametrize("method", ["em", "mle"])
def test_plackett_luce_fits_rows_too_open_to_list(method):
    truth = rm.PlackettLuce({item: 0.7**item for item in range(10)})
    ranks = truth.sample(80, rng=0).to_ranks()
    data = rm.Rankings.from_ranks(ranks.where(ranks.isin([2, 4, 7])), missing="unknown")
    result = rm.fit(rm.PlackettLuce(), data, method=method)
    assert result.exact and result.llf > truth.logpmf(data).sum()
    assert np.abs(result.likelihood.gradient(result.values).given(result.weights)).max() < 0.01
