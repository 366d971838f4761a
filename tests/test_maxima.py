"""Searches end at the same maximum, and the kernels that they lean on equal naive sums."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rankmodels as rm
from benchmarks.cases import judges
from rankmodels._kernels.permutations import all_orders
from rankmodels._kernels.sparse import combine_rows, weighted_gram
from rankmodels.core.distribution import tie
from rankmodels.core.likelihood import Aim
from rankmodels.families.insertion import _top_table
from rankmodels.families.ulam_partition import annealed_together
from rankmodels.fitting.climb import short_run
from tests import naive


def summed(model, data):
    """Each tied row's log-probability, from the list of all complete ones."""
    everything = naive.everything(data.items)
    log_p, ranks = model.logpmf(everything).to_numpy(), everything.to_ranks().to_numpy()
    lowest = data.to_ranks().fillna(data.n_items).rank(axis=1, method="min").to_numpy()
    return [
        np.logaddexp.reduce(
            log_p[((ranks >= low) & (ranks < low + (low[:, None] == low).sum(1))).all(1)]
        )
        for low in lowest
    ]


def blocs(seed, n=400):
    """Three tastes with normal noise, which no model here describes."""
    rng = np.random.default_rng(seed)
    tastes = rng.normal(size=(3, 6))
    return rm.Rankings.from_scores(
        pd.DataFrame(tastes[rng.integers(3, size=n)] + rng.normal(size=(n, 6)))
    )


@pytest.mark.parametrize(("m", "k"), [(5, 1), (6, 2), (7, 4)])
@pytest.mark.parametrize("way", ["forward", "backward"])
@pytest.mark.parametrize("p", [0.7, 1 - 1e-9])
def test_the_table_of_top_lists(m, k, way, p):
    data, model = judges(m, 20, f"top-{k}"), rm.ISR(range(m), p, way)
    places = np.ravel_multi_index(tuple(data.rows.order[data.inverse].T), (m,) * k)
    table = _top_table(way, m, k, np.log(p / (1 - p)))
    assert_allclose(table[places], np.exp(summed(model, data)))


@pytest.mark.parametrize("way", ["forward", "backward"])
def test_top_lists_of_many_items_are_exact(way):
    data = rm.Rankings.from_orderings(list(map(list, permutations(range(25), 2))), missing="below")
    chances = rm.ISR(range(24, -1, -1), 0.8, way).pmf(data)
    assert chances.attrs["exact"] and chances.sum() == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("n", [30, 3000])
def test_the_sum_over_centres_drops_only_the_hopeless(n):
    result = rm.fit(rm.ISR(), data := judges(6, n, "five levels", spread=0.3))
    likelihood, data = tie(rm.ISR(), data)
    values = np.array([data.items.index(x) for x in result.distribution.center], np.int16), 0.3
    (every,) = likelihood.center_problem(values, data.counts).listed_gains()
    likelihood.center_problem(values, data.counts).best_of(all_orders(6))
    (kept,) = likelihood.center_problem(values, data.counts).listed_gains()
    assert len(every) == 720 and (n < 100 or len(kept) < 360)
    assert_allclose(kept[kept > -30], every[every > -30])


@pytest.mark.parametrize("distance", rm.distances.BY_NAME)
@pytest.mark.parametrize("theta", [0, 0.7, 25])
def test_rows_with_several_ties(distance, theta):
    data, model = judges(7, 30, "five levels"), rm.Mallows([3, 0, 6, 1, 5, 2, 4], theta, distance)
    assert_allclose(model.logpmf(data), summed(model, data), rtol=1e-10, atol=1e-10)


def test_cayley_is_exact_on_five_levels_of_thirty_items():
    data = judges(30, 10, "five levels")
    log_p = rm.Mallows(range(30), 0.0, "cayley").logpmf(data)
    assert log_p.attrs["exact"]
    assert_allclose(log_p, data.rows.log_uniform[data.inverse])


@pytest.mark.parametrize("insertion", ["forward", "backward", "binary"])
def test_one_pass_gives_the_slope_and_the_gains_of_swaps(insertion):
    data = rm.Rankings.concat([judges(9, 13), judges(9, 5, seed=1).select_items([0, 2, 3, 5, 8])])
    likelihood, t = tie(rm.ISR(insertion=insertion), data)[0], 0.6
    center = np.random.default_rng(0).permutation(9).astype(np.int16)
    survey = likelihood.family.survey(likelihood.rows, center, t)
    low, high = (likelihood.log_prob((center, t + step)).log_p for step in (-1e-4, 1e-4))
    assert_allclose(survey.expansion[:2], [(low + high) / 2, (high - low) / 2e-4], atol=1e-5)
    gains = survey.reversal_gains(data.counts, np.ones(len(data.rows)))
    for at in range(8):
        swapped = center.copy()
        swapped[[at, at + 1]] = center[[at + 1, at]]
        after, before = (likelihood.objective((c, t), data.counts) for c in (swapped, center))
        assert gains[at + 1, at] == pytest.approx(after - before, abs=1e-4)


def test_sums_over_sparse_rows():
    from scipy.sparse import csr_array

    rng = np.random.default_rng(0)
    dense = rng.normal(size=(20, 6)) * (rng.random((20, 6)) < 0.4)
    matrix, picked, factors = csr_array(dense), rng.integers(20, size=(7, 3)), rng.random((7, 3))
    parts, weights = (matrix.indptr, matrix.indices, matrix.data), rng.random(20)
    assert_allclose(
        combine_rows(*parts, picked, factors, 6), np.einsum("ij,ijc->ic", factors, dense[picked])
    )
    assert_allclose(weighted_gram(*parts, weights, 6), dense.T * weights @ dense)


@pytest.mark.parametrize(
    "model",
    [rm.Mallows(), rm.Mallows(distance="footrule"), rm.ISR(), rm.PlackettLuce()],
    ids=naive.name,
)
def test_seeds_agree(model):
    data = blocs(5)
    assert np.ptp([rm.fit(rm.Mixture(model, 3), data, rng=seed).llf for seed in range(4)]) < 1


def test_four_clusters_of_dublin_west_leave_ems_peaks_behind(shared):
    data = rm.read_preflib(shared / "preflib" / "00001-00000002.soi", missing="below")
    assert rm.fit(rm.Mixture(rm.Mallows(), 4), data).llf > -208_500.7


def test_starts_that_disagree_are_cautioned():
    model = rm.Mixture(rm.Mallows(distance="cayley"), 5)
    with pytest.warns(rm.FitWarning, match="None of 2 independent starts"):
        result = rm.fit(model, judges(12, 200, spread=0), n_starts=2)
    assert (result.n_best_starts, len(result.starts)) == (0, 2)
    assert result.llf > result.starts.max() + 0.25


def test_more_clusters_never_lose_likelihood():
    table = rm.choose_clusters(rm.Mallows(distance="hamming"), blocs(6, 100), range(1, 7))
    assert (table["llf"].diff().dropna() > -1e-6).all()


@pytest.mark.parametrize(
    ("truth", "n", "k"),
    [
        (rm.Mallows(np.random.default_rng(1).permutation(30), 0.7, "ulam"), 300, 30),
        (
            rm.GeneralizedMallows(np.random.default_rng(2).permutation(30), [1.5] * 29, "cayley"),
            500,
            5,
        ),
    ],
    ids=["ulam", "generalized cayley"],
)
def test_rugged_fits_reach_the_truth(truth, n, k):
    data = truth.sample(n, 3).truncate(k)
    assert rm.fit(naive.unfitted(truth), data).llf >= truth.logpmf(data).sum()


def test_the_order_of_items_does_not_move_a_cayley_fit():
    ranks = rm.Mallows(range(20), 0.7, "cayley").sample(60, 0).to_ranks()
    fits = [
        rm.fit(rm.Mallows(distance="cayley"), rm.Rankings.from_ranks(r))
        for r in (ranks, ranks.iloc[:, ::-1])
    ]
    assert fits[0].llf == pytest.approx(fits[1].llf)


def test_generalized_hamming_at_its_most_items():
    truth = rm.GeneralizedMallows(range(200), [0.0] * 200, "hamming")
    assert_allclose(truth.logpmf(judges(200, 2)), -np.log(np.arange(1, 201)).sum())


def test_cayley_finds_a_centre_of_thousands_of_items():
    truth = rm.Mallows(np.random.default_rng(0).permutation(2500), 8.0, "cayley")
    result = rm.fit(rm.Mallows(distance="cayley"), truth.sample(30, 0))
    assert result.distribution.center == truth.center


def test_three_benter_clusters_of_apa_leave_the_commonest_peak(shared):
    data = rm.read_preflib(shared / "preflib" / "00028-00000001.soi", missing="below")
    with pytest.warns(rm.FitWarning, match="no finite estimate"):
        result = rm.fit(rm.Mixture(rm.Benter(), 3), data, rng=0)
    assert result.llf > -68420.7  # most starts end at -68422.0


def test_weak_ulam_clusters_are_annealed_together():
    rng = np.random.default_rng(105)
    parts = [rm.Mallows(rng.permutation(30), 1.0, "ulam") for _ in range(2)]
    truth = rm.Mixture(parts, proportions=[0.5, 0.5])
    likelihood, weights = naive.likelihood(
        rm.Mixture(rm.Mallows(distance="ulam"), 2), data := truth.sample(400, rng)
    )
    start = likelihood.assembled(np.ones(2), [(rng.permutation(30), 0.7) for _ in range(2)])
    annealed = annealed_together(likelihood, start, likelihood.panel.judge_weights(weights))
    runs = (short_run(likelihood, values, weights, Aim(0.01, 5e6)) for values in annealed)
    assert any(run.objective > truth.logpmf(data).sum() for run in runs)
