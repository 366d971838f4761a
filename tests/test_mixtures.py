import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rankmodels as rm
from rankmodels import _tasks
from tests import naive

A, B = tuple("abcdef"), tuple("dfaecb")


@pytest.mark.parametrize("pick", [0, 3, 5, 6, 11, 14])
@pytest.mark.parametrize("top", [6, 3])
def test_planted_clusters(pick, top):
    first, second = naive.family(A)[pick], naive.family(B)[pick]
    truth = rm.Mixture([first, second], proportions=[0.65, 0.35])
    data = truth.sample(4000, rng=0).truncate(top)
    result = rm.fit(rm.Mixture(naive.unfitted(first), 2), data, n_starts=8)
    assert result.llf >= truth.logpmf(data).sum() and result.converged
    assert result.proportions.is_monotonic_decreasing
    assert [part.mode()[0] for part in result.components] == ["a", "d"]
    assert abs(result.proportions[0] - 0.65) < 4 * result.bse["proportions[0]"]
    assert (np.diff(result.trace) > -1e-6).all()


def test_results_carry_the_index():
    truth = rm.Mixture([rm.ISR(A, 0.92), rm.Uniform()], proportions=[0.7, 0.3])
    ranks = truth.sample(400, rng=1).to_ranks().set_axis([f"judge {i}" for i in range(400)])
    data = rm.Rankings.from_ranks(ranks)
    result = rm.fit(rm.Mixture([rm.ISR(), rm.Uniform()]), data)
    assert result.memberships.index.equals(ranks.index) and result.labels.index.equals(ranks.index)
    joint = result.proportions[0] * result.components[0].pmf(data)
    assert_allclose(result.memberships[0], joint / result.distribution.pmf(data))
    assert_allclose(
        result.predict(data.select_rows(["judge 3"])), result.memberships.loc[["judge 3"]]
    )
    assert result.entropy == pytest.approx(
        -(result.memberships * np.log(result.memberships)).sum().sum()
    )
    assert result.icl == pytest.approx(result.bic + 2 * result.entropy)
    assert result.df_model == 3 and 1 <= result.n_best_starts <= len(result.starts)
    assert result.llf == rm.fit(result.model, data).llf


def test_several_questions_with_skips():
    def cluster(x, y):
        return rm.Independent({"one": rm.Mallows(x, 1.2), "two": rm.ISR(y, 0.9)})

    truth = rm.Mixture([cluster(A, [1, 2, 3]), cluster(B, [3, 1, 2])], proportions=[0.6, 0.4])
    model = rm.Mixture(rm.Independent({"one": rm.Mallows(), "two": rm.ISR()}), 2)

    def with_skips(whole):
        one, two = whole["one"].truncate(2), whole["two"]
        return rm.MultiRankings(
            {"one": one.select_rows(slice(250)), "two": two.select_rows(slice(30, None))}
        )

    samples = [with_skips(truth.sample(300, rng=seed)) for seed in range(3)]
    fits = [rm.fit(model, sample) for sample in samples]
    data, result = samples[0], fits[0]
    assert len(result.memberships) == 300 and result.llf >= truth.logpmf(data).sum()
    assert [part["two"].center for part in result.components] == [(1, 2, 3), (3, 1, 2)]
    assert truth.logpmf(data)[0] == pytest.approx(truth["one"].logpmf(data["one"])[0])
    assert list(result.completions()["one"].index) == list(range(250))
    for statistic in ("pairwise", "pearson"):  # one true model in ten has a p-value of 0.1
        assert np.median([fit.goodness_of_fit(9, statistic=statistic).pvalue for fit in fits]) > 0.1
    assert set(result.residuals().index.get_level_values("question")) == {"one", "two"}
    with pytest.raises(TypeError, match="Independent"):
        rm.fit(rm.ISR(), data)


def test_completions():
    model = rm.Mixture([rm.ISR(A, 0.8), rm.Mallows(B, 1.0)], proportions=[0.5, 0.5])
    data = rm.Rankings.from_orderings([["d", "a"], list(B)], missing="below")
    table = rm.fit(model, data).completions()
    orders = naive.tie_orders(["d", "a", "bcef"])
    chances = model.pmf(rm.Rankings.from_orderings(orders))
    assert table["ordering"].tolist() == [orders[chances.argmax()], B]
    assert_allclose(table["probability"], [chances.max() / chances.sum(), 1])
    long = rm.Rankings.from_orderings([[5]], items=range(12), missing="below")
    guess = rm.fit(rm.Mallows(range(11, -1, -1), 1.0), long).completions().iloc[0]
    assert guess["ordering"] == (5, 11, 10, 9, 8, 7, 6, 4, 3, 2, 1, 0) and not guess["proved"]


def test_degenerate_mixtures():
    two = rm.Rankings.from_orderings([A, B], weights=[6, 4])
    result = rm.fit(rm.Mixture(rm.ISR(), 2), two)
    assert [part.p for part in result.components] == [1, 1]
    assert result.llf == pytest.approx(6 * np.log(0.6) + 4 * np.log(0.4))
    assert result.labels.tolist() == [0, 1] and result.entropy == 0
    with pytest.raises(rm.FitError, match=r"3 clusters.*2 distinct"):
        rm.fit(rm.Mixture(rm.ISR(), 3), two)
    with pytest.warns(rm.FitWarning, match="empty"):
        empty = rm.fit(
            rm.Mixture([rm.ISR(A), rm.ISR(A[::-1], 0.99)]), rm.ISR(A, 0.9).sample(50, rng=0)
        )
    assert len(empty.components) == 2 and empty.memberships.notna().all(axis=None)
    with pytest.warns(rm.FitWarning, match="the same"):
        assert rm.fit(rm.Mixture(rm.Uniform(), 2), two).bse.isna().all()


def test_choosing_the_number_of_clusters():
    data = rm.Mixture([rm.Mallows(A, 1.0), rm.Mallows(B, 1.0)], proportions=[0.5, 0.5]).sample(
        200, rng=0
    )
    table = rm.choose_clusters(rm.Mallows(), data, [1, 2, 3], cv=2)
    assert table["bic"].idxmin() == table["icl"].idxmin() == 2
    assert table.loc[2, "cv_llf"] > table.loc[1, "cv_llf"] + 50
    assert rm.cluster_test(rm.Mallows(), data, 1, n_boot=9).pvalue == 0.1
    few = rm.choose_clusters(rm.Mallows(), rm.Rankings.from_orderings([A, B]), [1, 3])
    assert "distinct" in few.loc[3, "note"]


def test_bootstrap_aligns_labels():
    data = rm.Mixture([rm.Mallows(A, 2.0), rm.Mallows(B, 0.8)], proportions=[0.5, 0.5]).sample(
        300, rng=3
    )
    boot = rm.fit(rm.Mixture(rm.Mallows(), 2), data).bootstrap(19, rng=0)
    assert (boot.samples["0.theta"] > boot.samples["1.theta"]).nunique() == 1
    assert isinstance(boot.rank_intervals().index, pd.MultiIndex)


@pytest.mark.parametrize(
    ("quiet_seconds", "terminal", "shown"), [(0, True, True), (0, False, False), (60, True, False)]
)
def test_progress_shows_only_for_long_work_on_terminals(
    monkeypatch, capsys, quiet_seconds, terminal, shown
):
    monkeypatch.setattr("rankmodels.limits.QUIET_SECONDS", quiet_seconds)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    assert list(_tasks.progress(range(5), "Working", 5)) == list(range(5))
    assert ("Working" in capsys.readouterr().err) == shown


def test_long_work_writes_lines_to_a_log(monkeypatch, capsys):
    for name in ("QUIET_SECONDS", "SECONDS_BETWEEN_LINES"):
        monkeypatch.setattr(f"rankmodels.limits.{name}", 0)
    assert list(_tasks.progress(range(3), "Resamples", 3)) == [0, 1, 2]
    assert capsys.readouterr().err.splitlines() == [
        f"rankmodels: resamples, {n} of 3 done in 0 s" for n in (1, 2)
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_ends_a_threaded_fit():
    script = """
import signal, threading, rankmodels as rm
signal.signal(signal.SIGINT, signal.default_int_handler)
rm.fit(rm.Mixture(rm.ISR(), 2), rm.ISR(range(9), 0.8).sample(20, 0), n_starts=2, warn=False)
data = rm.ISR(range(18), 0.7).sample(20_000, 0)
threading.Timer(0.5, print, ["started"], {"flush": True}).start()
rm.fit(rm.Mixture(rm.ISR(), 9), data)
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        try:
            assert child.stdout.readline() == b"started\n"
            child.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in child.communicate(timeout=30)[1]  # the fit takes hours
        finally:
            child.kill()
