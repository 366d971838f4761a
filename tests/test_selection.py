"""Comparison finds a known truth, and says how clearly."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rankmodels as rm
from rankmodels.cli import main
from tests import naive

RUGBY = rm.datasets.load("rugby")
RIVALS = [rm.Uniform(), rm.ISR(), rm.Mallows(), rm.Mallows(distance="cayley"), rm.PlackettLuce()]


def wins(truth, models, repeats, criterion="bic", top=None):
    samples = (truth.sample(100, rng=seed) for seed in range(repeats))
    tables = (rm.compare(data.truncate(top or data.n_items), models) for data in samples)
    return np.mean([table[criterion].idxmin() == truth.name for table in tables])


@pytest.mark.parametrize("top", [None, 2])
def test_bic_finds_nothing_in_noise(top):
    assert wins(rm.Uniform(items=range(5)), RIVALS, 20, top=top) >= 0.85


@pytest.mark.parametrize("criterion", ["aic", "bic"])
@pytest.mark.parametrize(
    "truth",
    [
        rm.Uniform(items=range(10)),
        rm.PlackettLuce(dict(enumerate(np.exp(np.linspace(-1, 1, 10))))),
        rm.Mallows(range(10), 0.1),
    ],
    ids=naive.name,
)
def test_the_truth_wins_at_ten_items(truth, criterion):
    assert wins(truth, [rm.Uniform(), rm.Mallows(), rm.PlackettLuce()], 30, criterion) >= 0.8


@pytest.mark.parametrize("distance", ["cayley", "hamming", "ulam"])
def test_aic_is_not_fooled_by_a_lucky_peak(distance):
    rivals = [rm.Uniform(), rm.Mallows(distance=distance)]
    assert wins(rm.Uniform(items=range(9)), rivals, 12, "aic") >= 0.8


@pytest.mark.parametrize("k", [1, 2, 3])
def test_the_number_of_clusters(k):
    rng = np.random.default_rng(k)
    parts = [rm.Mallows(rng.permutation(10), 0.5) for _ in range(k)]
    data = rm.Mixture(parts, proportions=[1 / k] * k).sample(200, rng)
    table = rm.choose_clusters(rm.Mallows(), data, range(1, k + 2))
    assert table.best == table["bic"].idxmin() == table["icl"].idxmin() == k
    assert table.fits[k].llf == table.loc[k, "llf"] and "tried" not in table.verdict
    if k == 3:
        assert "more may be better" in rm.choose_clusters(rm.Mallows(), data, [1, 2]).verdict
    if k == 1:
        assert "fewer may be better" in rm.choose_clusters(rm.Mallows(), data, [2, 3]).verdict


def test_the_verdict_is_printed(capsys):
    data = rm.Mallows(range(6), 0.8).sample(200, rng=0)
    table = rm.compare(data, {"<b>": rm.Mallows(), "noise": rm.Uniform()})
    assert "BIC prefers <b>." in str(table) and "very strong" in table.verdict
    assert "BIC prefers &lt;b&gt;" in table._repr_html_()
    assert table["bic_weight"].tolist() == pytest.approx([1, 0])
    assert type(table[["bic"]]) is pd.DataFrame
    assert pickle.loads(pickle.dumps(table)).verdict == table.verdict
    assert main(["compare", "rugby"]) == 0 and "No choice is clear" in capsys.readouterr().out


def test_a_difference_within_simulation_error_is_no_win():
    data = rm.ISR(range(7), 0.8).sample(300, rng=0)
    models = [rm.ISR(range(7), max_states=1, n_particles=n) for n in (16, 32)]
    with pytest.warns(rm.FitWarning, match="less than the error"):
        table = rm.compare(data, models)
    assert "cannot choose" in table.verdict and "prefers" not in table.verdict


def test_tables_with_fewer_than_two_fits():
    data = rm.Rankings.from_orderings([list("abc")])
    assert rm.compare(data, [rm.PlackettLuce()]).best is None
    assert rm.compare(data, [rm.PlackettLuce(), rm.Uniform()]).verdict == "Only Uniform was fitted."


@pytest.mark.parametrize(
    "model",
    [rm.Mallows(), rm.PlackettLuce(prior=0.5), rm.Mallows(distance="hamming")],
    ids=naive.name,
)
def test_candidates_on_no_ballot_share_one_answer(model):
    ballots = rm.Mallows(range(8), 0.3).sample(150, rng=0).truncate(3).to_orderings()
    result = rm.fit(model, rm.Rankings.from_orderings(ballots, items=range(30), missing="below"))
    n_boot = 2 if model.name == "Mallows (hamming)" else 39
    boot, never = result.bootstrap(n_boot), list(range(8, 30))
    assert len(boot.rank_intervals().loc[never].drop_duplicates()) == 1
    stability = boot.pair_stability()
    assert stability.loc[never, never].to_numpy() == pytest.approx((1 - np.eye(22)) / 2)
    assert stability.loc[0, never].nunique() == 1
    if model.name != "Mallows (hamming)":  # which does not prefer listed items to the rest
        assert boot.rank_intervals().loc[20].tolist() == [9, 9, 30]
        assert " > 8 = 9 = 10 " in result.centers()["center"].iloc[0]


@pytest.mark.parametrize("model", [rm.Mallows(), rm.PlackettLuce(prior=0.5)], ids=naive.name)
def test_rare_candidates_are_not_ranked_by_their_column(model):
    ballots = [[0, 1]] * 20 + [[0, rare] for rare in range(2, 16)]
    data = rm.Rankings.from_orderings(ballots, items=range(25), missing="below")
    stability = rm.fit(model, data).bootstrap(199).pair_stability()
    early_ahead = stability.loc[range(2, 9), range(9, 16)].to_numpy().mean()
    assert early_ahead == pytest.approx(0.5, abs=0.04)


def test_long_lists_of_many_items_are_neither_uniform_nor_a_few_ties():
    data = rm.Mallows(range(100), 0.12).sample(5, rng=0).truncate(20)
    result, n_unlisted = rm.fit(rm.Mallows(), data), 100 - len(set(data.to_orderings().sum()))
    text = " ".join(str(result.summary()).split())
    assert not result.weak_center and "close to uniform" not in text
    exponent = int(text.split("At least ")[1].split()[0].partition("e")[2])
    assert exponent >= int(np.log10(np.arange(1, n_unlisted + 1)).sum())
    assert result.conf_int().loc["theta", "lower"] < 0.12 < result.conf_int().loc["theta", "upper"]


def survey(seed=0, n=120, effect=1.0):
    """Judges like dear items less, and the old ones more so."""
    rng = np.random.default_rng(seed)
    goods = pd.DataFrame({"price": [1.0, 2, 3, 5]}, index=list("abcd"))
    people = pd.DataFrame({"age": rng.normal(size=n), "noise": rng.normal(size=n)})
    utility = -0.3 * np.outer(1 + effect * people["age"], goods["price"]) + rng.gumbel(size=(n, 4))
    return pd.DataFrame(utility, columns=goods.index), goods, people


def logit_fit(formula, scores, goods, people):
    data = rm.Rankings.from_scores(scores).with_attributes(people)
    return rm.fit(rm.RankOrderedLogit(formula, item_attributes=goods), data)


def test_nested_formulas_have_a_chi_squared_ratio_and_wald_tests():
    narrow, wide = (logit_fit(f, *survey()) for f in ("price", "item + price:age"))
    test, statistic = rm.likelihood_ratio_test(narrow, wide), 2 * (wide.llf - narrow.llf)
    assert (test.statistic, test.df, test.pvalue) == pytest.approx(
        (statistic, 3, stats.chi2.sf(statistic, 3))
    )
    assert rm.likelihood_ratio_test(rm.fit(rm.PlackettLuce(), wide.data), wide).df == 1
    assert rm.likelihood_ratio_test(narrow, wide, n_boot=19).pvalue == 0.05
    assert "likelihood_ratio_test" in rm.vuong_test(wide, narrow).note
    with pytest.raises(ValueError, match="narrower fit first"):
        rm.likelihood_ratio_test(wide, narrow)
    terms = wide.wald_test_terms()
    assert terms["df"].to_dict() == {"item": 3, "price:age": 1}
    assert terms.loc["price:age", "pvalue"] == pytest.approx(wide.pvalues["price:age"])
    items, cov = wide.params.iloc[:3], wide.cov_params().iloc[:3, :3]
    assert terms.loc["item", "statistic"] == pytest.approx(items @ np.linalg.solve(cov, items))
    assert rm.fit(rm.PlackettLuce(), wide.data).wald_test_terms().loc[
        "item", "statistic"
    ] == pytest.approx(logit_fit("item", *survey()).wald_test_terms().loc["item", "statistic"])


def test_nested_models_with_a_centre_are_bootstrapped_at_their_level():
    pvalues = []
    for seed in range(25):
        data = rm.Uniform(items=range(5)).sample(40, rng=seed)
        null, wider = rm.fit(rm.Uniform(), data), rm.fit(rm.Mallows(), data)
        pvalues.append(rm.likelihood_ratio_test(null, wider, 19, seed).pvalue)
    assert 0.38 < np.mean(pvalues) < 0.68


@pytest.mark.parametrize(
    ("first", "second", "is_nested"),
    [
        (rm.Uniform(), rm.ISR(), True),
        (rm.ISR(p=0.7), rm.ISR(), True),
        (rm.Mallows(), rm.GeneralizedMallows(), True),
        (rm.Mallows(), rm.Mixture(rm.Mallows(), 2), True),
        (rm.Mallows(), rm.GeneralizedMallows(distance="cayley"), False),
        (rm.ISR(), rm.ISR(insertion="binary"), False),
        (rm.Uniform(), rm.ISR(p=0.7), False),
        (rm.ISR(), rm.PlackettLuce(), False),
    ],
    ids=naive.name,
)
def test_which_fits_are_seen_to_be_nested(first, second, is_nested):
    fits = [rm.fit(model, RUGBY, warn=False) for model in (first, second)]
    assert ("likelihood_ratio_test" in rm.vuong_test(*fits).note) == is_nested
    assert ("not known" in rm.likelihood_ratio_test(*fits, n_boot=1).note) != is_nested


@pytest.mark.parametrize("keeps_labels", [True, False])
def test_covariates_stay_with_their_judges_in_any_order_of_rows(keeps_labels):
    scores, goods, people = survey()
    order = np.random.default_rng(1).permutation(len(scores))
    moved = [table.iloc[order] for table in (scores, people)]
    moved = moved if keeps_labels else [table.reset_index(drop=True) for table in moved]
    first = logit_fit("price + price:noise", scores, goods, people)
    second = logit_fit("price + price:age", scores, goods, people)
    shuffled = logit_fit("price + price:age", moved[0].iloc[:, ::-1], goods, moved[1])
    expected = rm.vuong_test(first, second).statistic
    assert expected < -2 and rm.vuong_test(first, shuffled).statistic == pytest.approx(expected)
    table = rm.compare([first, second, shuffled], cv=4)
    assert table["cv_llf"].iloc[1] == pytest.approx(table["cv_llf"].iloc[2])
    assert table["cv_llf"].iloc[1] > table["cv_llf"].iloc[0]


def test_judges_who_cannot_be_matched_are_refused():
    scores, goods, people = survey()
    first = logit_fit("price:noise", scores, goods, people[["noise"]])
    backwards = [table[::-1].reset_index(drop=True) for table in (scores, people[["age"]])]
    with pytest.raises(ValueError, match="cannot be matched"):
        rm.vuong_test(first, logit_fit("price:age", backwards[0], goods, backwards[1]))
