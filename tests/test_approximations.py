"""What is simulated or approximated is close, and says so."""

import math

import numpy as np
import pytest
from scipy.stats import ttest_ind

import rankmodels as rm
from rankmodels.distances import _spearman, _ulam
from rankmodels.distribution import completions, generic


@pytest.mark.parametrize(("way", "top"), [("forward", None), ("backward", 4), ("binary", None)])
def test_simulated_isr_is_within_three_errors(way, top):
    hits = []
    for seed in range(40):
        m, p = 12 + seed % (7 if way == "forward" else 3), (0.65, 0.8, 0.93)[seed % 3]
        truth = rm.ISR(range(m), p, way)
        data = truth.sample(4, rng=seed).truncate(top or m)
        simulated = rm.ISR(range(m), p, way, max_states=1, n_particles=1024).logpmf(data)
        assert not simulated.attrs["exact"] and 0 < simulated.attrs["llf_se"] < 0.5
        hits.append(abs(simulated.sum() - truth.logpmf(data).sum()) < 3 * simulated.attrs["llf_se"])
    assert np.mean(hits) >= 0.95


@pytest.mark.parametrize("row", [[2, 0, 1, 5, 3, 4], [{2, 5}, 0, {1, 3, 4}]])
def test_simulated_isr_is_unbiased(row):
    data = rm.Rankings.from_orderings([row])
    many = rm.ISR(range(6), 0.83, max_states=1, n_particles=2**17).pmf(data).iloc[0]
    assert many == pytest.approx(rm.ISR(range(6), 0.83).pmf(data).iloc[0], rel=5e-3)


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
    simulated = rm.fit(rm.ISR(insertion=way, max_states=1, n_particles=256), data).distribution
    rescored = rm.ISR(simulated.center, simulated.p, way).logpmf(data).sum()
    assert rescored > rm.fit(rm.ISR(insertion=way), data).llf - 1.5


def test_drawn_completions_agree_with_listed_ones(monkeypatch):
    model = rm.Mallows(range(10), 1.0, "ulam")
    data = model.sample(30, rng=0).truncate(3)
    exact = model.logpmf(data)
    monkeypatch.setattr(completions, "MAX_LISTED", 100)
    drawn = model.logpmf(data)
    assert exact.attrs["exact"] and not drawn.attrs["exact"]
    assert abs(drawn.sum() - exact.sum()) < 3 * drawn.attrs["llf_se"] < 6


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
    chained = generic.draw_from(lambda x: -theta * distance.measure(x), np.arange(18), 3000, rng)
    exact = distance.draw(18, theta, 3000, rng)
    for statistic in (distance.measure, rm.distances.footrule.measure):
        assert ttest_ind(statistic(chained), statistic(exact)).pvalue > 1e-3
