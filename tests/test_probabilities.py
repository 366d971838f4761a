"""Each model against its literal definition, for every kind of row."""

import math
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import chisquare

import rankmodels as rm
from rankmodels._kernels.permutations import lex_index
from tests import naive

CENTER = tuple("cadeb")
MODELS = pytest.mark.parametrize("model", naive.family(CENTER), ids=naive.name)


@st.composite
def rows(draw):
    """Ranks with ties, and with items absent and either below or of unknown rank."""
    order = draw(st.permutations(CENTER))
    n_seen, gap = draw(st.integers(1, 5)), draw(st.sampled_from(["below", "unknown"]))
    cells, rank = dict.fromkeys(order, "absent"), 0
    n_ranked = draw(st.integers(1, n_seen))
    for position, item in enumerate(order[:n_seen]):
        if position >= n_ranked or (
            gap == "unknown" and position < n_ranked - 1 and draw(st.booleans())
        ):
            cells[item], rank = gap, 0
        else:
            cells[item] = rank = rank if rank and draw(st.booleans()) else position + 1
    return cells


@MODELS
def test_complete_rows(model):
    expected = [naive.pmf(model, x) for x in permutations("abcde")]
    assert_allclose(model.pmf(naive.everything("abcde")), expected, rtol=1e-11)
    assert math.fsum(expected) == pytest.approx(1)


@MODELS
@given(st.lists(rows(), min_size=1, max_size=4))
def test_mixed_incomplete_rows(model, table):
    data = rm.Rankings.from_ranks(pd.DataFrame(table))
    expected = [sum(naive.pmf(model, x) for x in naive.completions(cells)) for cells in table]
    assert_allclose(model.pmf(data), expected, rtol=1e-10)


@given(st.lists(rows(), min_size=1, max_size=5))
def test_mixed_rows_survive_export(table):
    data = rm.Rankings.from_ranks(pd.DataFrame(table))
    gaps = data.to_ranks().isna().any(axis=None)
    missing = ("absent" if (data.rows.size < 5).any() else "unknown") if gaps else None
    assert rm.Rankings.from_ranks(data.to_ranks(), missing=missing).same_as(data)
    long = {"judge": "judge", "item": "item", "rank": "rank", "items": data.items}
    assert rm.Rankings.from_long(data.to_long(), missing=missing, **long).same_as(data)


@pytest.mark.parametrize("model", naive.family(tuple("gbhadfce")), ids=naive.name)
@pytest.mark.parametrize(
    "blocks", [("ca", "h", "egb", "df"), ("h", "c", "abdefg"), ("abc", "defg", "h")]
)
def test_larger_ties_are_sums_of_complete_rows(model, blocks):
    orders = rm.Rankings.from_orderings(naive.tie_orders(blocks))
    tied = rm.Rankings.from_orderings([list(map(set, blocks))])
    assert model.pmf(tied).iloc[0] == pytest.approx(model.pmf(orders).sum(), rel=1e-10)


@pytest.mark.parametrize("way", ["forward", "backward", "binary"])
def test_isr_at_seven_items_and_its_tables(way):
    center, x = (3, 0, 6, 1, 5, 2, 4), (1, 3, 0, 4, 6, 2, 5)
    model = rm.ISR(center, 0.7, way)
    assert model.pmf(rm.Rankings.from_orderings([x])).iloc[0] == pytest.approx(
        naive.isr(x, center, 0.7, way)
    )
    direct = rm.ISR(range(7), 1 / (1 + math.exp(-1)), way).logpmf(naive.everything(range(7)))
    assert_allclose(naive.family_of(model).log_table(7, np.ones(8))[:, 3], direct, rtol=1e-12)


@MODELS
def test_sampler(model):
    expected = model.pmf(naive.everything("abcde")).to_numpy() * 200_000
    drawn = model.sample(200_000, rng=1).frequencies().set_index("ordering")["count"]
    observed = drawn.reindex(
        [" > ".join(x) for x in permutations("abcde")], fill_value=0
    ).to_numpy()
    cell = np.where(expected < 5, expected.argmax(), np.arange(120))
    used = np.unique(cell)
    assert (
        chisquare(np.bincount(cell, observed)[used], np.bincount(cell, expected)[used]).pvalue
        > 1e-4
    )


@pytest.mark.parametrize("tabled_shapes", [0, 100])
def test_ulam_draws_by_hook_walks_and_by_tables(tabled_shapes, monkeypatch):
    monkeypatch.setattr(rm.limits, "TABLED_SHAPES", tabled_shapes)
    model = rm.Mallows(range(7), 0.5, "ulam")
    drawn = model.sample(400_000, rng=1)
    expected = model.pmf(naive.everything(range(7))).to_numpy() * 400_000
    observed = np.bincount(lex_index(drawn.rows.order), drawn.counts, 5040)
    assert chisquare(observed, expected).pvalue > 1e-4


@MODELS
def test_simulated_rows_keep_their_pattern_and_follow_the_model(model):
    row = {"a": 1, "b": "absent", "c": 2, "d": "below", "e": "below"}
    data = rm.Rankings.from_ranks(pd.DataFrame([row]))
    judges = naive.likelihood(model, data)[0].on(data.rows.take(np.zeros(200_000, int)))
    drawn = rm.Rankings.from_rows(
        data.items, judges.simulate(judges.parameters.fixed, np.random.default_rng(0))
    )
    chances = np.exp(judges.on(drawn.rows).log_prob(judges.parameters.fixed).log_p)
    assert len(chances) == 12
    assert chisquare(drawn.counts, chances * 200_000).pvalue > 1e-4


@pytest.mark.parametrize("model", naive.family(tuple("gbadfce")), ids=naive.name)
def test_marginals_at_seven_items(model):
    data = naive.everything("abcdefg")
    weighted = rm.Rankings.from_ranks(
        data.to_ranks(), weights=model.pmf(data), weight_type="frequency"
    )
    items = list("abcdefg")
    assert_allclose(
        model.pairwise_probabilities().loc[items, items], weighted.pairwise_counts(), atol=1e-12
    )
    assert_allclose(model.rank_probabilities().loc[items], weighted.rank_counts(), atol=1e-12)
    assert model.rank_probabilities().attrs["exact"]


def test_simulated_marginals_say_so():
    table = rm.NoisyQuicksort(range(12), 0.8).rank_probabilities()
    assert not table.attrs["exact"] and "simulated" in table.columns.name


@pytest.mark.parametrize("m", [3, 4, 5])
def test_properties_of_isr(m):
    center, data = tuple(range(m)), naive.everything(range(m))
    leads = []
    for p in (0.55, 0.7, 0.9):
        chances = rm.ISR(center, p).pmf(data).to_numpy()
        assert (chances.argmax(), chances.argmin()) == (0, len(chances) - 1)
        assert_allclose(rm.ISR(center[::-1], 1 - p).pmf(data), chances)
        leads.append(chances[0] - chances[1:])
        fitted = rm.fit(rm.ISR(), rm.Rankings.from_ranks(data.to_ranks(), weights=1000 * chances))
        assert fitted.tied_centers == [center]
        assert fitted.distribution.p == pytest.approx(p, abs=1e-5)
    assert (np.diff(leads, axis=0) > 0).all()
    assert_allclose(rm.ISR(center, 0.5).pmf(data), 1 / math.factorial(m))
    assert rm.ISR(center, 0.2).mode() == center[::-1]


@pytest.mark.parametrize("way", ["forward", "backward", "binary"])
def test_presentation_orders(way):
    model = rm.ISR(CENTER, 0.8, way)
    data = model.sample(6, rng=2)
    xs = [tuple(x) for x in data.to_orderings()]
    for arrival in (tuple("bedac"), tuple("ebdac")):
        counts = [naive.isr_counts(x, CENTER, arrival, way) for x in xs]
        assert list(model.comparison_counts(data, arrival).itertuples(index=False)) == counts
    assert model.conditional_pmf(
        naive.everything(CENTER), ["b", "e", "d", "a", "c"]
    ).sum() == pytest.approx(1)
    posterior = model.presentation_posterior(data)
    joint = [
        math.prod(0.8**g * 0.2**b for g, b in (naive.isr_counts(x, CENTER, o, way) for x in xs))
        for o in posterior["order"]
    ]
    assert_allclose(posterior["probability"], np.array(joint) / sum(joint))
    swapped = model.comparison_counts(data, tuple("bedac")) == model.comparison_counts(
        data, tuple("ebdac")
    )
    assert swapped.all(axis=None)


@pytest.mark.parametrize("name", rm.distances.BY_NAME)
@given(st.permutations(range(7)), st.permutations(range(7)))
def test_distances(name, x, y):
    assert getattr(rm.distances, name)(x, y) == sum(naive.terms(x, y, name))


def test_distances_past_one_word_of_bits():
    x = np.random.default_rng(0).permutation(90).tolist()
    assert rm.distances.kendall(x, range(90)) == sum(naive.terms(x, list(range(90)), "kendall"))
    assert rm.distances.ulam([*range(1, 70), 0, 89, *range(70, 89)], range(90)) == 2


def test_mistakes_that_other_packages_made():
    ranks = rm.Rankings.from_ranks
    assert rm.distances.ulam([5, 1, 4, 3, 2], [3, 1, 2, 4, 5]) == 3
    for name in ("kendall", "cayley", "hamming", "footrule"):
        log_p = rm.Mallows(range(1, 201), 0.0, name).logpmf(ranks([range(1, 201)]))
        assert log_p.iloc[0] == pytest.approx(-863.232, abs=1e-3)
    halves = rm.Mixture(
        [rm.Mallows([1, 2, 3], 1), rm.Mallows([3, 2, 1], 1)], proportions=[0.5, 0.5]
    )
    assert halves.logpmf(ranks([[1, 2, 3], [2, 1, 3]])).sum() == pytest.approx(-3.466181, abs=1e-6)
    assert rm.ISR([1, 2, 3, 4], 0.8).pmf(ranks([[1, 1, 3, 4]])).iloc[0] == pytest.approx(
        0.427093, abs=1e-6
    )
    far = ranks([range(1, 51), range(50, 0, -1)])
    assert rm.Mallows(range(1, 51), 1).logpmf(far).sum() == pytest.approx(-1269.499, abs=1e-3)
    top = ranks([[1, 2, 0, 0]] * 10, na_values=[0], missing="below")
    assert rm.ISR([1, 2, 3, 4], 0.5).logpmf(top).sum() == pytest.approx(-24.849, abs=1e-3)
    fitted = rm.fit(rm.Mallows(), ranks([[1, 2, 3], [3, 1, 2]], weights=[3, 2])).distribution
    assert fitted.center == (1, 2, 3) and fitted.theta == pytest.approx(0.838, abs=1e-3)
    sharp = rm.fit(rm.Mallows(), ranks([[1, 2, 3], [2, 1, 3]], weights=[999, 1]))
    assert sharp.distribution.theta == pytest.approx(7.601, abs=1e-3)


def test_extreme_parameters_do_not_underflow():
    backwards = rm.Rankings.from_orderings([range(15, -1, -1)])
    q = 2.0**-45
    # Only the two presentation orders that end at the top need as few as 15 bad comparisons.
    expected = math.log(2) + 15 * math.log(q) - math.lgamma(17)
    assert rm.ISR(range(16), 1 - q).logpmf(backwards).iloc[0] == pytest.approx(expected, abs=1e-6)
    long = rm.Rankings.from_orderings([np.random.default_rng(0).permutation(300)])
    assert rm.NoisyQuicksort(range(300), 0.5).logpmf(long).iloc[0] == pytest.approx(
        -math.lgamma(301)
    )
    assert -1e6 < rm.NoisyQuicksort(range(300), 1 - q).logpmf(long).iloc[0] < -1e4
    tie = rm.Rankings.from_orderings([[{7, 6, 5, 4}, {0, 1, 2, 3}]])
    assert rm.Mallows(range(8), 20, "spearman").logpmf(tie).iloc[0] == pytest.approx(
        -20 * 128, abs=1e-6
    )


def test_a_long_plackett_luce_tie():
    data = rm.Rankings.from_orderings([[set(range(40)), set(range(40, 100))]])
    log_p = rm.PlackettLuce(dict.fromkeys(range(100), 1)).logpmf(data).iloc[0]
    assert log_p == pytest.approx(-math.log(math.comb(100, 40)), abs=1e-10)


@pytest.mark.parametrize(
    "make",
    [
        lambda: rm.ISR([1, 2], 1.5),
        lambda: rm.ISR([1, 1]),
        lambda: rm.ISR("abc"),
        lambda: rm.ISR(insertion="sideways"),
        lambda: rm.ISR(range(201)),
        lambda: rm.Mallows(theta=-1),
        lambda: rm.Mallows(theta=np.nan),
        lambda: rm.Mallows(distance="euclid"),
        lambda: rm.GeneralizedMallows([1, 2, 3], [1.0]),
        lambda: rm.PlackettLuce({"a": 0, "b": 1}),
        lambda: rm.Mixture(rm.ISR()),
        lambda: rm.Mixture(rm.ISR(), 2, proportions=[0.5, 0.6]),
        lambda: rm.ISR([1, 2]).sample(3),
        lambda: rm.Uniform().sample(3),
        lambda: rm.ISR([1, 2], 0.8).sample(10**18),
        lambda: rm.ISR([1, 2], 0.8).pmf(rm.Rankings.from_orderings([["a", "b"]])),
    ],
)
def test_bad_models_are_refused(make):
    with pytest.raises((ValueError, TypeError)):
        make()


def test_models_are_immutable():
    with pytest.raises(AttributeError, match="immutable"):
        rm.ISR().p = 0.7
