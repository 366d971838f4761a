"""Posteriors against enumeration, the reference values and known truths."""

import json
import pickle
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import r_compat
import rankmodels as rm
from rankmodels import limits
from rankmodels._kernels.center_walk import walk
from rankmodels.bayes import solve
from rankmodels.search.center_law import AdditiveLaw, ListedLaw, Recursion, Tables
from rankmodels.search.problem import AdditiveScore
from tests.test_partial_orders import asked

RUGBY = rm.datasets.load("rugby")
MEAN_ONE = {"theta": stats.expon()}


@pytest.fixture
def sampler(monkeypatch):
    """Forces the sampler where a sum would do."""
    return lambda: monkeypatch.setattr(solve, "summed", lambda *_: None)


def agree(sampled, exact):
    assert sampled.converged and not sampled.exact
    assert abs(sampled.log_evidence - exact.log_evidence) < 4 * sampled.log_evidence_se < 0.4
    assert ((sampled.params - exact.params).abs() < 4 * exact.bse / sampled.ess**0.5).all()
    assert (sampled.center_ranks() - exact.center_ranks()).abs().max(
        axis=None
    ) < 2 / sampled.ess**0.5


def test_the_recursion_and_the_walk_equal_enumeration():
    rng, m = np.random.default_rng(0), 5
    score = AdditiveScore(rng.normal(size=(m, m)) * (1 - np.eye(m)), rng.normal(size=(m, m)))
    listed = ListedLaw(m, 0.7 * score(np.array([*permutations(range(m))])) + 2)
    law = AdditiveLaw(Recursion(score, m), 0.7, 2.0)
    assert (law.log_sum, law.log_top) == pytest.approx((listed.log_sum, listed.log_top))
    np.testing.assert_allclose(law.tables(), listed.tables(), atol=1e-12)
    np.testing.assert_allclose(Tables.of(law.draw(20_000, rng)), listed.tables(), atol=0.015)
    start, margins = np.arange(m, dtype=np.int16), score.pairs - score.pairs.T
    ends, gains, _ = map(
        np.array,
        zip(*(walk(start, margins, score.cells, 0.7, 60, s) for s in range(20_000)), strict=True),
    )
    np.testing.assert_allclose(gains, 0.7 * (score(ends) - score(start[None])), atol=1e-9)
    np.testing.assert_allclose(Tables.of(ends), listed.tables(), atol=0.015)


@pytest.mark.parametrize(
    ("model", "name", "prior", "ends"),
    [
        (rm.ISR(), "p", stats.beta(3, 2), (0.5, 1)),
        (rm.Mallows(), "theta", stats.gamma(2.5, scale=0.4), (0, 12)),
        (rm.Mallows(distance="ulam"), "theta", stats.norm(0, 1), (0, 8)),
    ],
    ids=["isr", "kendall", "ulam"],
)
@pytest.mark.parametrize("kind", ["top-2", "partial"])
def test_the_exact_posterior_equals_enumeration(model, name, prior, ends, kind):
    truth = rm.Mallows(list("abc"), 0.8) if kind == "partial" else rm.Mallows(list("abcd"), 0.8)
    data = asked(truth, 12, 2, 0) if kind == "partial" else truth.sample(12, 0).truncate(2)
    centers, (nodes, weights) = [*permutations(data.items)], np.polynomial.legendre.leggauss(40)
    xs = ends[0] + (nodes + 1) / 2 * (ends[1] - ends[0])
    joint = np.exp(
        [[model.replace(center=c, **{name: x}).logpmf(data).sum() for x in xs] for c in centers]
    )
    joint *= weights * (ends[1] - ends[0]) / 2 * prior.pdf(xs) / prior.sf(ends[0]) / len(centers)
    post = rm.posterior(model, data, priors={name: prior})
    assert post.exact and post.log_evidence == pytest.approx(np.log(joint.sum()), abs=1e-3)
    assert post.params[name] == pytest.approx(joint.sum(axis=0) @ xs / joint.sum(), abs=1e-3)
    first = pd.Series(joint.sum(axis=1) / joint.sum()).groupby([c[0] for c in centers]).sum()
    np.testing.assert_allclose(post.top(1)[first.index], first, atol=1e-3)
    lower, upper = post.conf_int(0.2).loc[name]
    assert post.samples[name].between(lower, upper).mean() == pytest.approx(0.8, abs=0.025)


@pytest.mark.parametrize("name", ["rugby", "words", "sports", "potato_visual"])
def test_the_reference_posteriors(shared, name, sampler):
    known = json.loads((shared.parent / "reference_sums.json").read_text())[name]
    # The reference reads the sports matrix as Rankcluster does, as ranks.
    data = (
        r_compat.read_rda(shared / "r/sports.rda", "Rankcluster")
        if name == "sports"
        else rm.datasets.load(name)
    )
    jobs = {
        key: (rm.ISR(), None) if key == "isr" else (rm.Mallows(distance=key), MEAN_ONE)
        for key in known
    }
    exact = {key: rm.posterior(model, data, priors=priors) for key, (model, priors) in jobs.items()}
    sampler()
    for key, post in exact.items():
        assert post.exact and post.log_evidence == pytest.approx(
            known[key]["log_evidence"], abs=1e-3
        )
        assert (post.params.item(), post.bse.item()) == pytest.approx(
            (known[key]["mean"], known[key]["sd"]), abs=2e-4
        )
        for item, chance in known[key].get("last_item_probability", {}).items():
            assert post.center_ranks().loc[f"P{item}", 20] == pytest.approx(chance, abs=1e-4)
        if (name, key) != ("sports", "cayley"):
            agree(rm.posterior(jobs[key][0], data, priors=jobs[key][1], draws=2000), post)


def test_tempering_leaves_the_posterior_as_it_is(sampler, monkeypatch):
    model = rm.Mallows(distance="cayley")
    exact, begin = rm.posterior(model, RUGBY), rm.bayes.sampler._Run.warm_up

    def tempered(run):
        begin(run)
        run.temper(run.advance(20, False))

    sampler()
    monkeypatch.setattr(rm.bayes.sampler._Run, "warm_up", tempered)
    agree(rm.posterior(model, RUGBY, draws=1200), exact)


@pytest.mark.parametrize(
    ("prior", "law"), [(None, (1, 1)), (stats.gamma(3), (3, 3)), (stats.dirichlet([2, 5]), (2, 5))]
)
@pytest.mark.parametrize("moves", ["independent", "each", "hamiltonian"])
def test_two_worths_have_a_beta_posterior(prior, law, moves, monkeypatch):
    monkeypatch.setattr(limits, "GOOD_ACCEPTANCE", 2.0 * (moves != "independent"))
    monkeypatch.setattr(limits, "FEW_COORDINATES", 8 * (moves == "each"))
    data = rm.Rankings.from_orderings([["a", "b"], ["b", "a"]], weights=[7, 2])
    post = rm.posterior(rm.PlackettLuce(), data, priors=prior and {"worth": prior}, draws=2000)
    exact = stats.beta(law[0] + 7, law[1] + 2)
    evidence = integrate.quad(lambda w: stats.beta(*law).pdf(w) * w**7 * (1 - w) ** 2, 0, 1)[0]
    assert abs(post.log_evidence - np.log(evidence)) < 4 * post.log_evidence_se < 0.1
    assert post.top(1)["a"] == pytest.approx(exact.sf(0.5), abs=0.04)
    assert np.exp(post.logpmf(data)).iloc[0] == pytest.approx(exact.mean(), abs=0.02)


def test_a_mixtures_evidence_equals_the_mean_over_its_prior():
    data, rng = (
        rm.Rankings.from_orderings([[0, 1, 2], [2, 1, 0], [0, 2, 1]], weights=[6, 4, 1]),
        np.random.default_rng(0),
    )
    distances = np.array([rm.distances.kendall(data, center) for center in permutations(range(3))])
    q = np.exp(-rng.exponential(size=(2, 10**6, 1)))
    chances, share = (
        q ** distances[rng.integers(6, size=(2, 10**6))] / (1 + q) / (1 + q + q * q),
        rng.random((10**6, 1)),
    )
    evidence = np.prod((share * chances[0] + (1 - share) * chances[1]) ** [6, 4, 1], axis=1).mean()
    post = rm.posterior(rm.Mixture(rm.Mallows(), 2), data, draws=2000)
    assert abs(post.log_evidence - np.log(evidence)) < 4 * post.log_evidence_se < 0.3


def test_a_mixture_of_four_to_one():
    truth = rm.Mixture(
        [rm.Mallows([1, 2, 3, 4, 5], 0.8), rm.Mallows([5, 4, 3, 2, 1], 0.8)], proportions=[0.8, 0.2]
    )
    post = rm.posterior(rm.Mixture(rm.Mallows(), 2), truth.sample(2000, 1), draws=1000)
    assert post.converged and ((post.params - [0.8, 0.2, 0.8, 0.8]).abs() < 3 * post.bse).all()
    assert post.bse.iloc[0] < 0.02 and post.consensus().loc["1"].index.tolist() == [5, 4, 3, 2, 1]
    assert post.memberships[0].mean() == pytest.approx(post.params.iloc[0], abs=0.005)
    assert set(post.completions()["cluster"]) == {0, 1}


def test_a_sampler_that_runs_out_of_work_says_so(monkeypatch):
    monkeypatch.setattr(limits, "SAMPLER_NS", 1e6)
    with pytest.warns(rm.FitWarning, match="has not converged"):
        post = rm.posterior(rm.GeneralizedMallows(), RUGBY)
    assert not post.converged and "has not converged" in str(post.summary())
    assert "has not converged" in rm.compare([post, rm.posterior(rm.Uniform(), RUGBY)]).verdict


@pytest.mark.parametrize(
    "model", [rm.Mallows(), rm.ISR(), rm.PlackettLuce()], ids=lambda model: model.name
)
def test_an_update_is_the_posterior_of_all_the_data(model):
    early, late = RUGBY.select_rows(slice(12)), RUGBY.select_rows(slice(12, None)).truncate(2)
    whole = rm.posterior(model, rm.Rankings.concat([early, late]))
    first = rm.posterior(model, early)
    updated = first.update(late.select_items(RUGBY.items[::-1]))
    assert ("data" in vars(updated)) is False and updated.data.same_as(whole.data)
    np.testing.assert_allclose(updated.params, whole.params, atol=1e-6 if whole.exact else 0.03)
    assert updated.log_evidence == pytest.approx(
        whole.log_evidence, abs=1e-6 + 6 * whole.log_evidence_se
    )
    if whole.exact:
        one = late.take(np.array([0]))
        assert first.logpmf(one).item() == pytest.approx(
            first.update(one).log_evidence - first.log_evidence, abs=0.05
        )


def test_an_update_with_totals_reads_no_old_rows():
    post = rm.posterior(rm.Mallows(), RUGBY)
    post._batches, post._likelihood = [None], post._likelihood.on(RUGBY.rows.take(np.array([0])))
    twice = rm.posterior(rm.Mallows(), rm.Rankings.concat([RUGBY, RUGBY]))
    assert post.update(RUGBY).log_evidence == pytest.approx(twice.log_evidence)


def cases():
    years = RUGBY.with_attributes(pd.DataFrame({"year": RUGBY.index - 1900.0}, RUGBY.index))
    draws = rm.PlackettLuce({"a": 3, "b": 2, "c": 1}, tie={2: 0.5}).sample(40, 0)
    return {
        "exact": (rm.ISR(), RUGBY.truncate(2), {"p": stats.beta(4, 2)}),
        "given centre": (rm.Mallows(RUGBY.items), RUGBY, None),
        "logit": (rm.RankOrderedLogit("item * year"), years, {"coefficients": stats.norm(0, 2)}),
        "draws": (rm.PlackettLuce(), draws, None),
        "no maximum": (rm.PlackettLuce(), rm.Rankings.from_orderings([[*"abc"]] * 3), None),
        "noisy": (
            rm.NoisyPairs(rm.Mallows()),
            asked(rm.Mallows([*"abcd"], 1.0), 30, 5, 0, error=0.1),
            None,
        ),
        "questions": (
            rm.Independent(rm.Mallows()),
            rm.MultiRankings({"all": RUGBY, "top": RUGBY.truncate(1)}),
            None,
        ),
        "repeats": (
            rm.Mixture([rm.Mallows(), rm.Uniform()]),
            RUGBY.with_design(judge=np.arange(20) // 2),
            None,
        ),
    }


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", cases())
def test_posteriors_are_saved_and_go_to_arviz(name, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SAMPLER_NS", 5e8)
    arviz = pytest.importorskip("arviz")
    model, data, priors = cases()[name]
    post = rm.posterior(model, data, priors=priors, draws=400)
    rm.save(post, tmp_path / "post.json")
    for copy in (rm.load(tmp_path / "post.json"), pickle.loads(pickle.dumps(post))):
        assert str(copy.summary()) == str(post.summary()) and copy.data.same_as(data)
        np.testing.assert_allclose(copy.samples, post.samples, atol=1e-12)
        np.testing.assert_allclose(copy.logpmf(data.with_design()), post.logpmf(data.with_design()))
    assert rm.load(tmp_path / "post.json").update(data).data.nobs == data.nobs * (
        1 if name == "repeats" else 2
    )
    exported = post.to_arviz()
    assert exported.log_likelihood["rankings"].shape == (4, len(post.samples) / 4, data.nobs)
    assert post.log_evidence - 3 < arviz.loo(exported).elpd < 0
    assert len(arviz.plot_trace(exported).viz["plot"].data_vars) >= len(post.params)


def test_the_questions_that_a_bootstrap_shares():
    data = rm.Mallows(list("abcde"), 0.35).sample(60, 0)
    for source in (rm.posterior(rm.Mallows(), data), rm.fit(rm.Mallows(), data).bootstrap(199)):
        ranks, pairs, consensus = source.center_ranks(), source.center_pairs(), source.consensus()
        np.testing.assert_allclose([ranks.sum(axis=0), ranks.sum(axis=1)], 1)
        np.testing.assert_allclose(1 + pairs.sum(axis=0), ranks @ ranks.columns)
        assert source.top(2).sum() == pytest.approx(2) and consensus.index.tolist() == list("abcde")
        assert consensus["cumulative"].iloc[1] == pytest.approx(source.top(2)["b"])
        assert source.rank_intervals().eval("lower <= rank <= upper").all()


def test_evidence_finds_the_model():
    data = rm.Mallows(list("abcde"), 1.2, "cayley").sample(150, 0)
    table = rm.compare(
        [
            rm.posterior(model, data)
            for model in (rm.ISR(), rm.Mallows(distance="cayley"), rm.Uniform())
        ]
    )
    assert table.best == "Mallows (cayley)" and "very strong" in table.verdict
    assert table.loc["Uniform", "log_evidence"] == pytest.approx(-150 * np.log(120))
    with pytest.raises(ValueError, match="only with each other"):
        rm.compare([table.fits["ISR"], rm.fit(rm.ISR(), data)])


@pytest.mark.parametrize(
    ("data", "priors", "message"),
    [
        (
            RUGBY.with_design(cluster=np.arange(20) // 2),
            None,
            "would ignore this data's design.*bootstrap",
        ),
        (RUGBY.with_design(judge=np.arange(20) // 2), None, "would ignore"),
        (
            rm.Rankings.from_ranks(RUGBY.to_ranks(), weights=np.linspace(1, 2, 20)),
            None,
            "would ignore",
        ),
        (RUGBY, {"alpha": stats.expon()}, r"take one are \['theta'\]"),
        (RUGBY, {"theta": stats.uniform(-2, 1)}, "no mass from 0 to inf"),
        (RUGBY, {"theta": stats.gamma(0.001, scale=1000)}, "is not vague"),
        (RUGBY, {"theta": stats.poisson(2)}, "frozen, continuous"),
        (RUGBY, {"theta": stats.gamma}, "frozen, continuous"),
    ],
)
def test_refusals(data, priors, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rm.posterior(rm.Mallows(), data, priors=priors)


@pytest.mark.parametrize("name", ["potato_visual", "beach"])
def test_bayesmallows_agrees_under_its_prior(shared, r_package, name):
    r_package("BayesMallows")
    data = rm.datasets.load(name)
    post = rm.posterior(
        rm.Mallows(distance="footrule"),
        data,
        priors={"theta": stats.expon(scale=1000 / data.n_items)},
    )
    table = r_compat.cross_check(post)
    assert len(table) == 2 and table["agrees"].all(), table.to_string()


def test_a_wide_prior_is_followed_past_where_the_likelihood_is_level():
    post = rm.posterior(
        rm.Mallows(),
        rm.Rankings.from_orderings([[*"abcd"]] * 10),
        priors={"theta": stats.uniform(0, 100)},
    )
    thetas = np.linspace(1e-3, 100, 20_000)
    likelihood = (
        np.prod([np.expm1(-thetas) / np.expm1(-j * thetas) for j in (2, 3, 4)], axis=0) ** 10
    )
    assert post.params["theta"] == pytest.approx(np.average(thetas, weights=likelihood), abs=0.01)


def test_coefficients_in_any_units():
    data, means = rm.Mallows([*"abcd"], 0.7).sample(40, rng=1), []
    for unit in (1.0, 1e-3):
        model = rm.RankOrderedLogit(
            "x", item_attributes=pd.DataFrame({"x": unit * np.arange(4)}, [*"abcd"])
        )
        default = rm.posterior(model, data, draws=1000)
        assert not default.priors and "for standardised columns" in str(default.summary())
        stated = rm.posterior(
            model, data, priors={"coefficients": stats.norm(0, 3 / unit)}, draws=1000
        )
        means += [unit * post.params.item() for post in (default, stated) if post.converged]
    assert means == pytest.approx([means[0]] * 4, abs=0.02) and means[0] < -0.3


def test_draws_that_are_new_to_a_posterior():
    post, draw = rm.posterior(rm.PlackettLuce(), RUGBY, draws=400), [[{"Wales", "England"}]]
    new = rm.Rankings.from_orderings(draw, ties="outcome")
    with pytest.raises(ValueError, match="have draws"):
        post.logpmf(new)
    assert "log_tie[2]" in post.update(new).params


def test_a_posterior_saved_by_version_0_2_loads():
    post = rm.load(Path(__file__).parent / "data" / "posterior_v2.json")
    fresh = rm.posterior(post.model, post.data, priors=post.priors)
    assert post.log_evidence == pytest.approx(fresh.log_evidence) and len(post.samples) == 40
    np.testing.assert_allclose(post.center_ranks(), fresh.center_ranks(), atol=1e-6)
    assert post.data.same_as(RUGBY.truncate(2)) and post.samples["p"].between(0.5, 1).all()
