"""The recursions for incomplete rows, against sums over the rows' completions."""

import math
from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax

import rankmodels as rm
from benchmarks.simulated import first_choices
from rankmodels._kernels.insertion_ties import tied_sums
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


def rows_in_blocks(sizes, n):
    """Random rows with ties of these sizes: their orders, their pattern, and the data."""
    group = tuple(np.repeat(np.cumsum([0, *sizes[:-1]]), sizes).tolist())
    orders = shuffled(n, len(group))
    ranks = np.array(group)[orders.argsort(axis=1)] + 1
    return orders, group, rm.Rankings.from_ranks(pd.DataFrame(ranks))


def summed_by_hand(model, orders, group):
    each = (rm.Rankings.from_orderings(completed(row, group).tolist()) for row in orders)
    return [logsumexp(model.logpmf(rows)) for rows in each]


@pytest.mark.parametrize("sizes", [(2, 3, 2, 2), (1, 1, 3, 1, 3), (4, 1, 4), (1, 2, 1, 3, 2)])
def test_isr_ties_are_the_same_in_every_layout_of_the_lanes(sizes):
    orders, group, _ = rows_in_blocks(sizes, 3)
    ps, starts = np.array([0.5, 0.8, 1 - 1e-9]), np.cumsum([0, *sizes])
    expected = np.array([summed_by_hand(rm.ISR(range(9), p), orders, group) for p in ps]).T
    for n_leading in range(min(len(sizes), 4)):
        arguments = groups.as_array(group), starts, n_leading, ps, 1 - ps, np.empty(10**5)
        sums = tied_sums(orders, *arguments)[: expected.size].reshape(expected.shape)
        assert_allclose(np.log(sums / math.factorial(9)), expected, rtol=1e-7)


@pytest.mark.parametrize("spread", [1.0, 40.0])
@pytest.mark.parametrize("sizes", [(2, 3, 4), (1, 6, 1, 1), (3, 1, 2, 3)])
def test_benter_sums_its_ties(sizes, spread):
    orders, group, data = rows_in_blocks(sizes, 4)
    worth = dict(enumerate(np.exp(spread * np.sin(np.arange(9)))))
    model = rm.Benter(worth, [1, 0.2, 0.9, 0, 1, 0.5, 0.1, 1])
    assert_allclose(model.logpmf(data), summed_by_hand(model, orders, group), rtol=1e-11)


def test_benter_has_the_gradient_of_long_ties():
    data = rows_in_blocks((1, 9, 2, 5, 3), 6)[2]
    likelihood, _ = naive.likelihood(rm.Benter(), data)
    values = softmax(np.sin(np.arange(20))), 0.9 ** np.arange(19)
    assert likelihood.log_prob(values).errors is None
    expected = likelihood.scores_by_differences(values)[1]
    assert_allclose(likelihood.row_scores(values)[1], expected, atol=1e-6)


@pytest.mark.parametrize("sizes", [(1, 8), (1, 1, 7), (2, 6, 1), (5, 4), (6, 1, 2)])
def test_maxdiff_needs_no_sum_over_the_middle_of_a_tie(sizes):
    orders, group, data = rows_in_blocks(sizes, 2)
    model = rm.MaxDiff(dict(enumerate(np.exp(np.sin(np.arange(9))))))
    assert_allclose(model.logpmf(data), summed_by_hand(model, orders, group), rtol=1e-11)


def test_maxdiff_is_exact_for_first_choices():
    chances = rm.MaxDiff(dict(enumerate(range(1, 41)))).pmf(first_choices(40))
    assert chances.attrs["exact"] and chances.sum() == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize(
    "model",
    [rm.Mallows(range(10), 0.4), rm.GeneralizedMallows(range(10), np.linspace(1, 0.1, 9))],
    ids=naive.name,
)
def test_kendall_pools_rows_that_hide_different_positions(model):
    ranks = pd.DataFrame(shuffled(12, 10) + 1.0)
    is_hidden = np.random.default_rng(0).random((12, 10)).argsort(axis=1) < 4
    data = rm.Rankings.from_ranks(ranks.mask(is_hidden), missing="unknown")
    expected = []
    for order, hidden in zip(ranks.to_numpy().argsort(axis=1), is_hidden, strict=True):
        free = np.flatnonzero(hidden[order])
        group = tuple(int(free[0]) if at in free else at for at in range(10))
        expected += summed_by_hand(model, [order], group)
    assert_allclose(model.logpmf(data), expected, rtol=1e-11)


@pytest.mark.parametrize("sizes", [(4, 5), (2, 3, 2, 2), (1, 1, 3, 1, 3), (4, 1, 4), (3, 5, 1)])
def test_quicksort_sums_its_ties(sizes):
    orders, group, _ = rows_in_blocks(sizes, 3)
    family, ts = naive.family_of(rm.NoisyQuicksort()), np.array([0.0, 0.7, 3.0, 30.0])
    each = (family.log_formula(completed(row, group), groups.untied(9), ts) for row in orders)
    expected = [logsumexp(log_p, axis=0) for log_p in each]
    assert_allclose(family.log_formula(orders, group, ts), expected, rtol=1e-11)


def test_quicksort_is_exact_for_all_ways_to_rate_ten_items():
    levels = np.repeat([1, 5, 8], [4, 3, 3])
    ranks = {
        tuple(levels[np.argsort([*top, *middle, *sorted({*range(10)} - {*top, *middle})])])
        for top in combinations(range(10), 4)
        for middle in combinations(sorted({*range(10)} - {*top}), 3)
    }
    chances = rm.NoisyQuicksort(range(10), 0.8).pmf(rm.Rankings.from_ranks(pd.DataFrame([*ranks])))
    assert chances.attrs["exact"] and chances.sum() == pytest.approx(1, abs=1e-12)
