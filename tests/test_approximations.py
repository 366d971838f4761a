"""What is simulated or approximated is close, and says so."""

import math

import numpy as np
import pytest
from scipy.stats import ttest_ind

import rankmodels as rm
from benchmarks import simulated
from rankmodels.core.distribution import tie_alone
from rankmodels.distances import _spearman, _ulam
from rankmodels.orders import chains
from tests import naive


@pytest.mark.parametrize(("way", "top"), [("forward", None), ("backward", 4), ("binary", None)])
def test_simulated_isr_is_within_three_errors(way, top):
    hits = []
    for seed in range(40):
        m, p = 12 + seed % (7 if way == "forward" else 3), (0.65, 0.8, 0.93)[seed % 3]
        truth = rm.ISR(range(m), p, way)
        data = truth.sample(4, rng=seed).truncate(top or m)
        drawn = rm.ISR(range(m), p, way, max_states=1, n_particles=1024).logpmf(data)
        assert not drawn.attrs["exact"] and 0 < drawn.attrs["llf_se"] < 0.5
        hits.append(abs(drawn.sum() - truth.logpmf(data).sum()) < 3 * drawn.attrs["llf_se"])
    assert np.mean(hits) >= 0.95


@pytest.mark.parametrize("way", ["forward", "binary"])
@pytest.mark.parametrize("row", [[2, 0, 1, 5, 3, 4], [{2, 5}, 0, {1, 3, 4}], [1, {0, 2, 4, 5}, 3]])
def test_simulated_isr_is_unbiased(row, way):
    data = rm.Rankings.from_orderings([row])
    many = rm.ISR(range(6), 0.83, way, max_states=1, n_particles=2**17).pmf(data).iloc[0]
    assert many == pytest.approx(rm.ISR(range(6), 0.83, way).pmf(data).iloc[0], rel=5e-3)


def test_isr_switches_at_its_limit():
    def exact(m):
        return rm.ISR(range(m), 0.9).logpmf(rm.Rankings.from_orderings([range(m)])).attrs["exact"]

    assert exact(20) and not exact(21)


def test_a_simulated_fit_recovers_the_truth_and_compare_warns():
    truth = rm.ISR(np.random.default_rng(0).permutation(24), 0.9)
    data = truth.sample(100, rng=1)
    result = rm.fit(rm.ISR(n_particles=256), data)
    assert not result.exact and not result.proved_optimal and "approximate" in str(result.summary())
    assert result.distribution.p == pytest.approx(0.9, abs=0.01)
    assert result.llf > truth.logpmf(data).sum() - 3 * result.llf_se
    assert result.llf == pytest.approx(result.distribution.logpmf(data).sum())
    with pytest.warns(rm.FitWarning, match="less than the error"):
        assert "llf_se" in rm.compare([result, result])


@pytest.mark.parametrize("way", ["forward", "binary"])
def test_a_simulated_fit_to_tied_rows_nears_the_exact_one(way):
    ranks = rm.ISR(range(9), 0.85, way).sample(40, rng=0).to_ranks()
    data = rm.Rankings.from_scores(ranks.mask(ranks == 4, 3), higher_is_better=False)
    drawn = rm.fit(rm.ISR(insertion=way, max_states=1, n_particles=256), data).distribution
    rescored = rm.ISR(drawn.center, drawn.p, way).logpmf(data).sum()
    assert rescored > rm.fit(rm.ISR(insertion=way), data).llf - 1.5


EVERY_MODEL = pytest.mark.parametrize(
    "number", range(len(simulated.models(3, 0))), ids=[m.name for m in simulated.models(3, 0)]
)


@EVERY_MODEL
@pytest.mark.parametrize("strength", [0, 2])
def test_first_choices_add_up_and_match_the_sampler(number, strength):
    model = simulated.models(12, strength)[number]
    chances = model.pmf(simulated.first_choices(12)).to_numpy()
    assert chances.sum() == pytest.approx(1)
    n = 1000 if isinstance(model, simulated.Careful) else 20_000
    seen = model.sample(n, rng=0).rank_counts().loc[range(12)].iloc[:, 0] / n
    assert np.abs(seen - chances).max() < 2 / n**0.5


@pytest.mark.parametrize(
    "truth",
    [rm.Mallows(range(12), 3.5, "ulam"), rm.NoisyQuicksort(range(12), 0.95)],
    ids=naive.name,
)
def test_no_fit_to_first_choices_passes_the_saturated_one(truth):
    data = truth.sample(1000, rng=0).truncate(1)
    models = [
        rm.Mallows(distance="ulam"),
        rm.NoisyQuicksort(),
        rm.ISR(insertion="binary"),
        simulated.Careful(),
    ]
    llfs = [rm.fit(model, data, warn=False).llf for model in models]
    assert truth.logpmf(data).sum() <= max(llfs) <= data.counts @ np.log(data.counts / 1000)


def test_simulated_rows_are_within_two_errors_of_their_sums():
    cases = [
        (model, simulated.hide(model.sample(6, rng=seed), group))
        for strength in range(3)
        for model in simulated.models(9, strength)
        for seed, group in enumerate(simulated.patterns(9).values())
    ]
    with simulated.unlisted():
        drawn = [simulated.score(*case) for case in cases]
    with simulated.patched(ROW_NS=math.inf):
        hits = [
            abs(llf - simulated.score(*case)[0]) <= 2 * error + simulated.ROUNDING
            for case, (llf, error) in zip(cases, drawn, strict=True)
            if error
        ]
    assert len(hits) > 50 and np.mean(hits) >= 0.9
    assert max(error for _, error in drawn) < 1


@pytest.mark.parametrize("care", [0.1, 0.6, 0.97])
def test_a_users_model_against_its_closed_form(care):
    row = rm.Rankings.from_orderings([[0, 7, 1]], missing="below", items=range(12))
    expected = (care + (1 - care) / 12) * (1 - care) / 11 * (care + (1 - care) / 10)
    chance = simulated.Careful(range(12), care).pmf(row)
    assert not chance.attrs["exact"] and chance.iloc[0] == pytest.approx(expected, rel=2e-3)


def test_a_users_model_with_worths():
    class Luce(rm.RankDistribution):
        parameters = {"worth": rm.Worths()}  # noqa: RUF012

        def log_complete(self, orders, worth):
            return np.log(worth[orders] / worth[orders][:, ::-1].cumsum(axis=1)[:, ::-1]).sum(
                axis=1
            )

    truth = simulated.models(12, 1)[-2]
    data = truth.sample(20, rng=0).truncate(3)
    own = Luce(truth.worth).logpmf(data)
    assert abs(own.sum() - truth.logpmf(data).sum()) < 2 * own.attrs["llf_se"] < 3


def test_a_model_that_needs_all_its_items_is_guided_by_kendall():
    class Fixed(rm.RankDistribution):
        parameters = {"center": rm.Center()}  # noqa: RUF012

        def log_complete(self, orders, center):
            return np.full(len(orders), -math.lgamma(13))

    model = Fixed(range(12))
    assert tie_alone(model).guide is rm.distances.kendall
    row = rm.Rankings.from_orderings([[3, 1]], missing="below", items=range(12))
    assert model.pmf(row).iloc[0] == pytest.approx(1 / 132, rel=1e-3)


def test_drawn_completions_are_smooth_in_the_dispersion():
    data = rm.Mallows(range(20), 4, "ulam").sample(10, rng=0).truncate(3)
    llfs = [rm.Mallows(range(20), t, "ulam").logpmf(data).sum() for t in np.linspace(3, 5, 201)]
    curvature = np.diff(llfs, 2)
    assert np.abs(np.diff(curvature)).max() < 0.05 * np.abs(curvature).max()


def test_a_judge_who_is_mostly_wrong_is_simulated_as_well():
    data = simulated.hide(
        rm.NoisyQuicksort(range(15), 0.1).sample(5, rng=0), simulated.patterns(15)["unknown"]
    )
    wrong, right = rm.NoisyQuicksort(range(15), 0.1), rm.NoisyQuicksort(range(14, -1, -1), 0.9)
    assert wrong.logpmf(data).sum() == pytest.approx(right.logpmf(data).sum())


def test_hopeless_simulations_are_refused_with_a_reason():
    truth = rm.ISR(range(100), 0.9, "binary", n_particles=64)
    data = truth.sample(3, rng=0)
    with pytest.raises(rm.FitError, match="footrule"):
        truth.logpmf(data)
    with pytest.raises(rm.FitError, match="reliable"):
        rm.fit(truth, data)
    with pytest.raises(rm.FitError, match="over 64 items"):
        rm.Mallows(range(100), 3, "ulam").logpmf(data.truncate(3))
    data = simulated.hide(
        rm.ISR(range(24), 0.9).sample(20, rng=0), simulated.patterns(24)["unknown"]
    )
    table = rm.compare(data, [rm.ISR(), rm.Mallows(range(24), distance="footrule")])
    assert "unknown positions" in table.loc["ISR", "note"] and table["llf"].count() == 1


@pytest.mark.parametrize("theta", [0.0, 0.002, 0.02, 0.1, 0.5, 3.0])
def test_spearman_extrapolation_against_the_permanent(theta):
    exact = rm.distances.spearman.log_normalizer(21, np.array([theta]))[0]
    stated = 3 * abs(_spearman.extrapolated(21, theta) - _spearman.extrapolated(21, theta, base=14))
    assert abs(_spearman.extrapolated(21, theta) - exact) <= stated + 1e-9 < 0.02


def test_ulam_counts_against_hook_lengths():
    exact, estimated = _ulam._log_counts(40)[0], _ulam.estimated_log_counts(40)[0]
    assert np.logaddexp.reduce(exact) == pytest.approx(math.lgamma(41))
    assert np.abs(estimated - exact)[:32].max() < 0.05
    assert math.exp(exact[1]) == pytest.approx(39**2)


@pytest.mark.parametrize(
    ("name", "m", "exact"), [("spearman", 23, False), ("ulam", 60, True), ("ulam", 61, False)]
)
def test_approximate_normalizers_say_so(name, m, exact):
    result = rm.fit(
        rm.Mallows(range(m), distance=name), rm.Mallows(range(m), 0.3).sample(20, rng=0)
    )
    assert result.exact == exact and (result.llf_se == 0) == exact


@pytest.mark.parametrize(
    ("name", "theta"), [("spearman", 0.005), ("spearman", 0.3), ("ulam", 1.0), ("ulam", 3.5)]
)
def test_the_markov_chain_mixes(name, theta):
    distance, rng = rm.distances.BY_NAME[name], np.random.default_rng(0)
    chained = chains.draw_from(lambda x: -theta * distance.measure(x), np.arange(18), 3000, rng)
    exact = distance.draw_exactly(18, theta, 3000, rng)
    for statistic in (distance.measure, rm.distances.footrule.measure):
        assert ttest_ind(statistic(chained), statistic(exact)).pvalue > 1e-3
