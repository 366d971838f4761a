"""The likelihood summed over centres, against sums over a list of them."""

import json
import math
from itertools import permutations
from typing import ClassVar

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

import rankmodels as rm
from rankmodels._kernels.permutations import all_orders
from rankmodels.search import sums
from rankmodels.search.problem import AdditiveScore
from tests import naive
from tests.test_real_data import load

RUGBY = rm.datasets.load("rugby")
CENTERED = [
    naive.unfitted(model) for model in naive.family(tuple("abcd")) if "center" in model.parameters
]


class Careful(rm.RankDistribution):
    parameters: ClassVar = {"center": rm.Center(), "care": rm.Real(0, 1)}

    def initial_values(self, rows, weights):
        return {"care": 0.5}

    def log_complete(self, orders, center, care):
        ranks = np.argsort(center)[orders]
        best_left = np.minimum.accumulate(ranks[:, ::-1], axis=1)[:, ::-1]
        n_left = np.arange(orders.shape[1], 0, -1)
        return np.log(care * (ranks == best_left) + (1 - care) / n_left).sum(axis=1)


def log_likelihoods(distribution, data, weights=1.0, **changes):
    """With each ordering as the centre, through the public interface alone."""
    arguments = distribution.arguments() | changes
    models = (type(distribution)(**arguments | {"center": c}) for c in permutations(data.items))
    return np.array([(model.logpmf(data) * data.weights * weights).sum() for model in models])


def cost_and_shortfall(values):
    log_mean = special.logsumexp(values) - math.log(len(values))
    return values.max() - log_mean, values.max() - special.softmax(values) @ values


def mixed_rows():
    ranks = RUGBY.to_ranks()
    unknown = rm.Rankings.from_ranks(ranks.where(ranks == 2).head(5), missing="unknown")
    tied = rm.Rankings.from_scores(ranks.tail(6) // 2, higher_is_better=False)
    return rm.Rankings.concat(
        [RUGBY.truncate(2), RUGBY.select_items(RUGBY.items[1:]), unknown, tied]
    )


@pytest.mark.parametrize("model", [*CENTERED, Careful()], ids=naive.name)
@pytest.mark.parametrize(
    "data", [RUGBY, RUGBY.truncate(2), mixed_rows()], ids=["all", "top", "mixed"]
)
def test_criteria_equal_enumeration(model, data):
    result = rm.fit(model, data)
    cost, shortfall = cost_and_shortfall(log_likelihoods(result.distribution, data))
    d = len(result.params)
    assert (result.center_sum, result.df_model, result.bic_se) == ("exact", d + 1, 0)
    assert result.effective_df == pytest.approx(d + 2 * shortfall, abs=1e-7)
    assert result.aic == pytest.approx(-2 * result.llf + 2 * result.effective_df)
    assert result.bic == pytest.approx(-2 * (result.llf - cost) + d * math.log(data.nobs), abs=1e-7)


def test_the_reference_sums(shared):
    reference = json.loads((shared.parent / "reference_sums.json").read_text())
    models = {"isr": rm.ISR(), "kendall": rm.Mallows(), "cayley": rm.Mallows(distance="cayley")}
    for name in ("rugby", "words", "sports"):
        table = rm.compare(load(shared, name), models)
        for model, right in reference[name].items():
            assert table.loc[model, ["aic", "bic", "effective_df"]].tolist() == pytest.approx(
                [right["aic"], right["bic"], right["df"]], abs=1e-3
            )


def test_a_given_centre_and_a_certain_one():
    given = rm.fit(rm.ISR(RUGBY.items), RUGBY)
    assert (given.effective_df, given.bic) == (1, pytest.approx(-2 * given.llf + math.log(20)))
    for m in (6, 15, 40):
        for model in (rm.Mallows(), rm.Mallows(distance="cayley"), rm.NoisyQuicksort()):
            certain = rm.fit(model, rm.Rankings.from_orderings([range(m)], weights=[50]))
            assert certain.effective_df == pytest.approx(1)
            assert certain.bic == pytest.approx(2 * math.lgamma(m + 1) + math.log(50))


def test_mixtures_sum_each_centre_over_its_share_of_the_judges():
    truth = rm.Mixture(
        [rm.ISR(list("abcd"), 0.8), rm.ISR(list("dcab"), 0.8)], proportions=[0.6, 0.4]
    )
    data = truth.sample(40, rng=0)
    result = rm.fit(rm.Mixture(rm.ISR(), 2), data)
    cost, shortfall = np.sum(
        [
            cost_and_shortfall(log_likelihoods(part, data, result.memberships[k]))
            for k, part in enumerate(result.components)
        ],
        axis=0,
    )
    assert result.effective_df == pytest.approx(3 + 2 * shortfall)
    assert result.bic == pytest.approx(-2 * (result.llf - cost) + 3 * math.log(40))


def test_questions_add_up():
    questions = {"all": RUGBY, "top": RUGBY.truncate(2)}
    joint = rm.fit(rm.Independent(rm.ISR()), rm.MultiRankings(questions))
    apart = [rm.fit(rm.ISR(), data) for data in questions.values()]
    assert joint.aic == pytest.approx(sum(result.aic for result in apart))
    assert joint.bic == pytest.approx(sum(result.bic for result in apart))
    assert joint.conf_int().to_numpy() == pytest.approx(
        np.vstack([result.conf_int() for result in apart]), abs=1e-5
    )


@given(st.integers(1, 6), st.integers(0, 10**6), st.sampled_from([0.01, 1, 30, 1e4]))
def test_the_recursion_equals_its_naive_twin(m, seed, scale):
    rng = np.random.default_rng(seed)
    pairs, cells, stages = *rng.normal(size=(2, m, m)) * scale, rng.random(m)
    np.fill_diagonal(pairs, 0)
    centers = np.array(list(permutations(range(m))))
    values = np.array(
        [
            sum(cells[a, p] + stages[p] * pairs[a, c[p + 1 :]].sum() for p, a in enumerate(c))
            for c in centers
        ]
    )
    score = AdditiveScore(pairs, cells, stages)
    total = sums._by_recursion(score, centers[0])
    assert total.log_ratio == pytest.approx(special.logsumexp(values) - values[0], abs=1e-8)
    assert total.shortfall == pytest.approx(cost_and_shortfall(values)[1], abs=1e-8)


def problem_of(model, data):
    result = rm.fit(model, data)
    return result.likelihood.center_problem(result.values, result.weights)


@pytest.mark.parametrize(
    ("model", "m", "cost_ns"),
    [
        (rm.Mallows(), 14, None),
        (rm.Mallows(distance="footrule"), 14, None),
        (rm.Mallows(distance="ulam"), 7, 1e3),
        (rm.ISR(), 7, 1e5),
        (rm.NoisyQuicksort(), 7, 1e6),
    ],
    ids=naive.name,
)
def test_particles_find_the_exact_sum_within_their_error(model, m, cost_ns):
    misses = []
    for seed in range(12):
        problem = problem_of(model, rm.Mallows(range(m), 0.03 * (seed % 4)).sample(60, rng=seed))
        exact = sums._summed(problem)
        problem.cost_ns = cost_ns or problem.cost_ns
        estimate = sums._by_particles(problem)
        assert (exact.method, estimate.method) == ("exact", "estimated")
        assert estimate.log_ratio == pytest.approx(exact.log_ratio, abs=0.5)
        misses.append(abs(estimate.log_ratio - exact.log_ratio) / estimate.log_ratio_se)
        misses.append(abs(estimate.shortfall - exact.shortfall) / estimate.shortfall_se)
    assert np.mean(np.array(misses) < 2.5) > 0.8


def test_inexact_sums_say_so():
    noise = rm.Uniform(items=range(24)).sample(30, rng=0)
    table = rm.compare(noise, [rm.Mallows(), rm.Mallows(distance="cayley"), rm.Uniform()])
    assert table["center_sum"].tolist() == ["estimated", "bound", "exact"]
    assert 0 < table["bic_se"].iloc[0] < 0.5 and table.best == "Uniform"
    assert "upper bound" in table.verdict and "bound" in str(
        table.fits["Mallows (cayley)"].summary()
    )


def test_a_sum_that_costs_too_much_is_bounded():
    problem = problem_of(rm.Mallows(distance="ulam"), rm.Uniform(items=range(12)).sample(20, rng=0))
    problem.cost_ns = 1e12
    total = sums.sum_over_centers(problem)
    assert total[:3] == (0, math.lgamma(13), "bound")


def test_fitting_does_not_sum(monkeypatch):
    monkeypatch.setattr("rankmodels.inference.criteria.sum_over_centers", None)
    result = rm.fit(rm.Mixture(rm.Mallows(), 2), RUGBY, warn=False)
    with pytest.raises(TypeError):
        _ = result.bic


@pytest.mark.parametrize(
    ("model", "name", "bounds"),
    [(rm.Mallows(), "theta", (0, 3)), (rm.ISR(), "p", (0.5, 0.99)), (Careful(), "care", (0, 0.9))],
    ids=naive.name,
)
def test_the_interval_inverts_the_summed_likelihood(model, name, bounds):
    result = rm.fit(model, RUGBY)

    def summed(value):
        return special.logsumexp(log_likelihoods(result.distribution, RUGBY, **{name: value}))

    peak = -optimize.minimize_scalar(lambda value: -summed(value), bounds=bounds).fun
    lower, upper = result.conf_int().loc[name]
    limit = stats.chi2.ppf(0.95, 1)
    assert 2 * (peak - summed(upper)) == pytest.approx(limit, abs=1e-3)
    if lower == bounds[0]:
        assert 2 * (peak - summed(lower)) < limit
    else:
        assert 2 * (peak - summed(lower)) == pytest.approx(limit, abs=1e-3)


@pytest.mark.parametrize(
    ("truth", "name", "repeats"),
    [
        (rm.Mallows(range(10), 0.0), "theta", 40),
        (rm.Mallows(range(10), 0.03), "theta", 40),
        (rm.ISR(range(5), 0.52), "p", 40),
        (rm.GeneralizedMallows(range(6), [0.02] * 5), "theta", 15),
    ],
    ids=naive.name,
)
def test_intervals_cover_near_uniformity(truth, name, repeats):
    covered, value = [], np.array(getattr(truth, name))
    for seed in range(repeats):
        ends = rm.fit(type(truth)(), truth.sample(100, rng=seed)).conf_int()
        covered.append((ends["lower"] <= value) & (value <= ends["upper"]))
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize("theta", [0.0, 0.5, 2.0])
def test_cayley_is_summed_exactly_at_nine_items(theta):
    data = rm.Mallows(range(9), theta, "cayley").sample(12, rng=0)
    problem = problem_of(rm.Mallows(distance="cayley"), data)
    total, values = sums._summed(problem), problem.score(all_orders(9))
    assert total.method == "exact"
    assert (math.lgamma(10) - total.log_ratio, total.shortfall) == pytest.approx(
        cost_and_shortfall(values), abs=1e-5
    )
