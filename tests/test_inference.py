import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import rankmodels as rm
from rankmodels.inference import resampling
from tests import naive

RUGBY = rm.datasets.load("rugby")
ISR = rm.fit(rm.ISR(), RUGBY)


def test_compare():
    table = rm.compare(RUGBY, [ISR, rm.Mallows(), rm.Mallows(), rm.Uniform()], cv=20, n_boot=19)
    assert list(table.index) == ["ISR", "Mallows (kendall) #1", "Mallows (kendall) #2", "Uniform"]
    assert table.loc["ISR", ["center", "dispersion", "bic"]].tolist() == [
        ISR.distribution.center,
        ISR.distribution.p,
        ISR.bic,
    ]
    assert_allclose(
        table["akaike_weight"], np.exp(-table["aic"] / 2) / np.exp(-table["aic"] / 2).sum()
    )
    left_out = [
        rm.fit(rm.ISR(), RUGBY.select_rows(RUGBY.index != year)).distribution.logpmf(RUGBY)[year]
        for year in RUGBY.index
    ]
    assert table.loc["ISR", "cv_llf"] == pytest.approx(sum(left_out), abs=1e-4)
    assert table.loc["ISR", "gof_pvalue"] == ISR.goodness_of_fit(19).pvalue


def test_different_data_is_refused():
    other = rm.fit(rm.ISR(), RUGBY.truncate(2))
    for call in (lambda: rm.compare([ISR, other]), lambda: rm.vuong_test(ISR, other)):
        with pytest.raises(ValueError, match="different data"):
            call()
    shuffled = rm.Rankings.from_ranks(RUGBY.to_ranks().iloc[::-1, ::-1])
    assert len(rm.compare([ISR, rm.fit(rm.Mallows(), shuffled)])) == 2


def test_vuong():
    other = rm.fit(rm.PlackettLuce(), RUGBY)
    difference = ISR.llf_obs - other.llf_obs
    z = (difference.sum() + 3 - ISR.effective_df) / (difference.std(ddof=0) * 20**0.5)
    test = rm.vuong_test(ISR, other)
    assert (test.statistic, test.pvalue) == pytest.approx((z, 2 * stats.norm.sf(abs(z))))
    assert rm.vuong_test(ISR, ISR).pvalue == 1


def test_pearson_statistic():
    everything = naive.everything(RUGBY.items)
    counts = RUGBY.frequencies().set_index("ordering")["count"]
    observed = counts.reindex(everything.to_orderings().map(" > ".join), fill_value=0)
    test = ISR.goodness_of_fit(n_boot=49, rng=0)
    assert test.statistic == pytest.approx(
        stats.chisquare(observed, 20 * ISR.distribution.pmf(everything)).statistic
    )
    assert test.pvalue == (1 + (test.simulated >= test.statistic).sum()) / 50
    assert test.to_frame().loc[test.name, "n_boot"] == 49


@pytest.mark.parametrize("statistic", ["pearson", "pairwise", "rank"])
def test_goodness_of_fit_keeps_its_level_on_top_k_rows(statistic):
    pvalues = []
    for seed in range(30):
        whole = rm.Mallows(range(4), 0.8).sample(80, rng=seed)
        data = rm.Rankings.concat(
            [whole.select_rows(slice(40)), whole.select_rows(slice(40, None)).truncate(2)]
        )
        pvalues.append(
            rm.fit(rm.Mallows(), data).goodness_of_fit(9, seed, statistic=statistic).pvalue
        )
    assert 0.38 < np.mean(pvalues) < 0.72


def test_marginal_statistics_have_power_with_many_items():
    data = rm.PlackettLuce({i: 1.5**i for i in range(12)}).sample(150, rng=0)
    result = rm.fit(rm.Mallows(distance="hamming"), data)
    assert result.goodness_of_fit(19, statistic="pairwise").pvalue == 0.05
    assert "little power" in result.goodness_of_fit(3, statistic="pearson").note
    assert result.goodness_of_fit(19).pvalue == 0.05


def test_residuals():
    table = ISR.residuals("rank")
    assert_allclose(
        table["expected"].unstack().loc[list(RUGBY.items)],
        20 * ISR.distribution.rank_probabilities(),
    )
    top = rm.fit(ISR.distribution, RUGBY.truncate(1)).residuals("rank")
    assert not top.attrs["exact"] and top.xs(2, level="rank")["expected"].eq(0).all()
    assert_allclose(
        top.xs(1, level="rank")["expected"], table.xs(1, level="rank")["expected"], atol=0.1
    )


def test_bootstrap():
    result = rm.fit(rm.Mallows(), rm.Mallows(range(5), 0.7).sample(300, rng=0))
    for parametric in (False, True):
        boot = result.bootstrap(399, rng=0, parametric=parametric)
        assert boot.bse["theta"] == pytest.approx(result.bse["theta"], rel=0.15)
        assert (
            boot.conf_int().loc["theta"].tolist()
            == np.sort(boot.samples["theta"])[[9, 389]].tolist()
        )
        assert (boot.rank_intervals().to_numpy() == np.arange(1, 6)[:, None]).all()
    split = rm.fit(
        rm.Mallows(), rm.Rankings.from_orderings([list("abc"), list("bac")] * 2)
    ).bootstrap(999)
    assert split.pair_stability().loc["a", "b"] == pytest.approx(0.5, abs=0.06)
    assert split.pair_stability().loc["a", "c"] == 1


def test_weights_equal_repeated_rows_in_resampling():
    ranks, counts = RUGBY.to_ranks(), np.arange(20) % 3
    both = [
        rm.Rankings.from_ranks(ranks, weights=counts),
        rm.Rankings.from_ranks(ranks.loc[ranks.index.repeat(counts)]),
    ]
    figures = []
    for data in both:
        result = rm.fit(rm.ISR(), data)
        tests = [
            result.goodness_of_fit(29),
            rm.uniformity_test(data),
            rm.group_test(data, data.index > 1895, 199),
        ]
        figures.append(
            [
                *result.bootstrap(29).samples["p"],
                *(t.pvalue for t in tests),
                *rm.compare([result], cv=3)["cv_llf"],
            ]
        )
    assert figures[0] == pytest.approx(figures[1])


def test_one_thread_two_and_dask_agree(monkeypatch):
    if "rpy2.rinterface" in sys.modules:
        # rpy2 exports R's library path, on which a worker may find another Python's libraries.
        monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    expected = ISR.bootstrap(12, rng=5, n_jobs=1).samples
    pd.testing.assert_frame_equal(
        ISR.bootstrap(12, rng=5, n_jobs=2).samples, expected, check_exact=True
    )
    distributed = pytest.importorskip("distributed")
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "n_workers": 1,
        "threads_per_worker": 2,
    }
    with distributed.LocalCluster(**local) as cluster, distributed.Client(cluster) as client:
        with joblib.parallel_config("dask"):
            pd.testing.assert_frame_equal(
                ISR.bootstrap(12, rng=5).samples, expected, check_exact=True
            )
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_profile_intervals():
    for end in ISR.conf_int(method="profile").loc["p"]:
        assert 2 * (ISR.llf - rm.fit(rm.ISR(p=end), RUGBY).llf) == pytest.approx(
            stats.chi2.ppf(0.95, 1), abs=1e-4
        )
    same = rm.Rankings.from_orderings([list("abc")] * 5)
    lower, upper = rm.fit(rm.Mallows(), same).conf_int(method="profile").loc["theta"]
    assert 1 < lower < 3 and upper == np.inf
    assert (
        rm.fit(rm.ISR(), naive.everything("abc")).conf_int(method="profile").loc["p", "lower"]
        == 0.5
    )
    mixed = rm.fit(rm.Mixture([rm.Mallows(), rm.Uniform()]), RUGBY, warn=False)
    lower, upper = mixed.conf_int(method="profile").loc["0.theta"]
    assert lower < mixed.params["0.theta"] < upper


@pytest.mark.parametrize("model", [rm.ISR(), rm.Mallows(), rm.GeneralizedMallows()], ids=naive.name)
def test_resampling_a_point_mass(model):
    result = rm.fit(model, rm.Rankings.from_orderings([list("abc")] * 4))
    assert (result.bootstrap(5).samples == result.params).all(axis=None)
    assert result.goodness_of_fit(5).pvalue == 1


def test_a_stated_centre():
    result = rm.fit(rm.Mallows(), rm.Mallows(list("abcd"), 1.0).sample(100, rng=0))
    assert result.test_center(list("abcd"), 19).pvalue == 1
    assert result.test_center(list("bacd"), 19).pvalue == 0.05


def test_friedman_against_scipy():
    tied = rm.Rankings.from_scores(RUGBY.to_ranks() // 2)
    for data in (RUGBY, tied, RUGBY.truncate(2)):
        expected = stats.friedmanchisquare(*data.to_scores().to_numpy().T)
        test = rm.uniformity_test(data)
        assert (test.statistic, test.pvalue, test.kendall_w) == pytest.approx(
            (*expected, expected[0] / 60)
        )
    pairs = rm.Rankings.from_orderings(
        [["a", "b"], ["b", "a"], ["c"]], weights=[15, 5, 3], missing="absent"
    )
    assert (rm.uniformity_test(pairs).statistic, rm.uniformity_test(pairs).df) == pytest.approx(
        (5.0, 1)
    )


def test_groups():
    parts = [
        rm.Mallows(list(center), 1.0).sample(80, rng=i)
        for i, center in enumerate(["abcde", "bacde"])
    ]
    data = rm.Rankings.concat(parts)
    data = data.with_attributes(pd.DataFrame({"side": ["l"] * 80 + ["r"] * 80}, data.index))
    test = rm.group_test(data, "side", 999)
    assert test.pvalue < 0.01 and list(test.table.index[test.table["adjusted_pvalue"] < 0.05]) == [
        "a",
        "b",
    ]
    assert (test.table["adjusted_pvalue"] >= test.table["pvalue"]).all()
    assert_allclose(test.table["mean_rank[l]"], parts[0].mean_ranks()["mean_rank"])
    assert rm.group_test(data, np.arange(160) % 2, 999).pvalue > 0.05
    tidy = rm.fit_groups(rm.Mallows(), data, "side").set_index("side")
    assert tidy.loc["r", "center"] == tuple("bacde")
    assert tidy.loc["l", "estimate"] == pytest.approx(
        rm.fit(rm.Mallows(), parts[0]).params["theta"]
    )


def test_kl_divergence():
    p, q = rm.ISR([1, 2, 3], 0.8), rm.ISR([1, 2, 3], 0.6)
    assert (
        rm.kl_divergence(p, q) == pytest.approx(0.2170, abs=5e-5) and rm.kl_divergence(p, q).exact
    )
    assert rm.kl_divergence(p, rm.ISR([1, 2, 3], 1)) == np.inf
    both = [rm.Independent({"x": model, "y": model}) for model in (p, q)]
    assert rm.kl_divergence(*both) == pytest.approx(2 * rm.kl_divergence(p, q))
    wide = rm.Mallows(range(12), 0.5)
    mean = np.tril(wide.pairwise_probabilities()).sum()
    exact = -0.5 * mean - rm.distances.kendall.log_normalizer(12, np.array([0.5, 0.0])) @ [1, -1]
    simulated = rm.kl_divergence(wide, rm.Uniform())
    assert (
        not simulated.exact
        and abs(simulated - exact) < 3 * simulated.se
        and "simulated" in repr(simulated)
    )


def test_huge_counts_are_fitted_and_quickly_refused_where_judges_are_simulated():
    result = rm.fit(rm.Mallows(), rm.Rankings.from_ranks(RUGBY.to_ranks(), weights=[10**14] * 20))
    assert result.params["theta"] == pytest.approx(0.5124, abs=1e-4)
    with pytest.raises(ValueError, match="limit"):
        result.goodness_of_fit()


def test_a_theta_for_each_place_allows_for_an_uncertain_centre():
    truth, covered = rm.GeneralizedMallows(range(8), [0.2] * 7), {"summed": [], "wald": []}
    for seed in range(12):
        result = rm.fit(rm.GeneralizedMallows(), truth.sample(100, seed))
        for method, seen in covered.items():
            seen += result.conf_int(method=method).eval("lower <= 0.2 <= upper").tolist()
    assert np.mean(covered["wald"]) < 0.85 < 0.93 < np.mean(covered["summed"])


def test_pairwise_residuals_count_the_judges_who_tied_a_pair():
    data = rm.Rankings.from_orderings(
        [["a"], ["b"], ["c"]], missing="below", weights=[400, 300, 300]
    )
    cell = rm.fit(rm.Uniform(), data).residuals().loc["a", "b"]
    assert cell["residual"] == pytest.approx((400 - 1000 / 3) / (1000 * 2 / 9) ** 0.5, abs=0.2)


def test_intervals_for_each_place_allow_for_neighbours_that_could_be_swapped():
    truth = rm.GeneralizedMallows(range(5), [0.5] * 4)
    fits = (rm.fit(rm.GeneralizedMallows(), truth.sample(100, seed)) for seed in range(80))
    ends = pd.concat([fit.conf_int() for fit in fits])
    assert 0.93 <= ((ends["lower"] <= 0.5) & (ends["upper"] >= 0.5)).mean() <= 0.99


def test_many_rows_are_redrawn_as_a_multinomial():
    weights, rng = np.tile([1.0, 5.0], 2000), np.random.default_rng(0)
    draws = np.array([resampling.redraw(weights, rng) for _ in range(1000)])
    assert (draws.sum(axis=1) == 12_000).all()
    light = draws[:, ::2].sum(axis=1)
    assert light.mean() == pytest.approx(2000, abs=4)
    assert light.var() == pytest.approx(12_000 * 5 / 36, rel=0.12)
    assert draws[:, 1::2].var() == pytest.approx(5, rel=0.01)


@pytest.mark.parametrize("theta", [0.0, 0.05, 0.6])
@pytest.mark.parametrize("distance", ["cayley", "ulam"])
def test_a_raced_resample_finds_the_proved_centre(distance, theta, monkeypatch):
    blocs = [rm.Mallows(center, theta, distance) for center in (range(7), [3, 6, 0, 5, 1, 4, 2])]
    result = rm.fit(
        rm.Mallows(distance=distance), rm.Mixture(blocs, proportions=[0.5] * 2).sample(8000, 1)
    )
    monkeypatch.setattr(rm.limits, "RACED_LOOKUPS", 0)
    raced = result.bootstrap(8, rng=2)
    monkeypatch.setattr(rm.limits, "RACED_LOOKUPS", np.inf)
    assert np.allclose(raced.samples, result.bootstrap(8, rng=2).samples, rtol=1e-6)


def test_a_race_rules_out_most_centres_of_clear_data(monkeypatch):
    monkeypatch.setattr(rm.limits, "RACED_LOOKUPS", 0)
    result = rm.fit(rm.ISR(), rm.ISR(range(7), 0.8).sample(8000, 1))
    contenders = result.likelihood.center_problem(result.values, result.weights).contenders()
    assert len(contenders) < 5040 / 4 and list(range(7)) in contenders.tolist()


def test_a_dear_likelihood_has_the_same_interval_from_its_spline(monkeypatch):
    data = rm.ISR(range(10), 0.8).sample(100, 1).truncate(6)
    expected, result = rm.fit(rm.ISR(), data).conf_int(), rm.fit(rm.ISR(), data)
    result.bic  # noqa: B018
    monkeypatch.setattr(rm.limits, "DEAR_PASS_NS", 0)
    difference = np.abs(result.conf_int() - expected).to_numpy().max()
    assert 0 < difference < 2e-3 * result.bse.iloc[0]
