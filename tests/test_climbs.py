"""The steps by which searches climb equal naive sums, and mixtures reach their highest peaks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

import rankmodels as rm
from benchmarks.cases import KINDS, judges
from rankmodels._kernels import distance_climb, expansions
from rankmodels._kernels.cayley_partition import anneal_partition
from rankmodels._kernels.permutations import all_orders, invert
from rankmodels.core.distribution import tie
from rankmodels.core.likelihood import Aim
from rankmodels.core.optimize import quasi_newton
from rankmodels.core.parameters import replaced
from rankmodels.data.rows import distinct_rows
from rankmodels.families import cayley_partition, stages
from rankmodels.families.ascent import in_lanes
from rankmodels.families.center_scores import tabled_batch
from rankmodels.families.climbers import Judges
from rankmodels.families.distance_ascent import DistanceAscent
from rankmodels.orders.batches import about_centers
from rankmodels.search import local
from tests import naive

STAGED = pytest.mark.parametrize("distance", stages.BY_NAME)


def shuffled(n, m):
    return np.random.default_rng(0).random((n, m)).argsort(axis=1).astype(np.int16)


def test_gains_and_shifts_hold_where_shares_underflow():
    rng, weights = np.random.default_rng(0), np.arange(1.0, 9)
    table = np.zeros((3, 3, 1, 8))
    table[:, 0, 0] = log_p = -rng.exponential(size=(3, 8)) * [[1], [5], [2000]]
    moved, shares, at = -rng.exponential(size=8), np.empty((2, 3, 1, 8)), np.zeros(6)
    cluster, bounds = np.tile(np.arange(3), 2), np.zeros((2, 6))
    before, _ = expansions.maximize_expansions(
        table, np.zeros((3, 3)), np.zeros(3), cluster, weights[None], at, bounds, 1.0, shares
    )
    assert before == pytest.approx(weights @ logsumexp(log_p, axis=0, b=1 / 3))
    after = np.vstack([log_p[:2], moved])
    gain = expansions.cluster_gains(shares, 2, log_p[2:], moved[None], weights[None])
    assert_allclose(before + gain, weights @ logsumexp(after, axis=0, b=1 / 3))
    expansions.shift_cluster(shares, 2, moved - log_p[2:])
    assert_allclose(shares[1, :, 0], after - logsumexp(after, axis=0), atol=1e-8)
    assert_allclose(shares[0], np.exp(shares[1]), atol=1e-8)


def test_an_ascent_ends_where_it_says_beside_clusters_of_one_judge():
    likelihood, data = tie(rm.Mixture(rm.Mallows(distance="spearman"), 3), judges(15, 20))
    first, second, third = data.rows.order[:3]
    start = np.array([0.9, 0.05, 0.05]), first, 0.02, second, 6.0, third, 6.0
    run = likelihood.ascend(start, data.counts, Aim(0.01, 5e6))
    assert run.objective == pytest.approx(likelihood.objective(run.values, data.counts), abs=0.05)
    assert len(run.trace) < 30


@STAGED
@pytest.mark.parametrize("kind", KINDS)
def test_a_theta_for_each_place_has_the_right_parabola_and_bound(distance, kind):
    likelihood, data = tie(rm.GeneralizedMallows(distance=distance), judges(6, 40, kind))
    rng, size, weights = np.random.default_rng(1), likelihood.parameters.size, data.counts
    centers, theta, step = shuffled(4, 6), rng.uniform(0.3, 1, size), 0.02 * rng.normal(size=size)
    climber = likelihood.climber((centers[0], theta))
    everyone = Judges(weights, np.ones(len(weights)))
    table, _, coupling, _ = climber.expand(centers[0], theta, lambda: everyone)
    value, slope, curvature = (table @ weights).T
    coupled = 0 if coupling is None else weights.sum() * step @ coupling @ step / 2
    expected = likelihood.objective((centers[0], theta + step), weights)
    assert value.sum() + step @ slope + step**2 @ curvature / 2 + coupled == pytest.approx(
        expected, abs=1e-3
    )
    for center, bound, own in zip(
        centers, *climber.try_centers(centers, theta, everyone), strict=True
    ):
        exact = likelihood.log_prob((center, own)).log_p
        assert (bound <= exact + 1e-9).all()
        assert kind != "complete" or np.allclose(bound, exact)


@pytest.mark.parametrize("distance", ["kendall", "cayley"])
def test_decays_carry_a_parabola_far_towards_infinity(distance):
    likelihood, data = tie(rm.GeneralizedMallows(distance=distance), judges(6, 8))
    center, theta, step = shuffled(1, 6)[0], np.full(5, 3.0), np.full(5, 2.0)
    everyone = Judges(data.counts, np.ones(8))
    table, _, _, decays = likelihood.climber((center, theta)).expand(
        center, theta, lambda: everyone
    )
    exact, in_lanes = likelihood.log_prob((center, theta + step)).log_p, table[:, :, None].copy()
    bent, plain = (
        expansions.parabola_sums(in_lanes, np.zeros((5, 5)), rates, 0, step)[0]
        for rates in (decays, 0 * decays)
    )
    assert np.abs(bent - exact).max() < np.abs(plain - exact).max() / 10


@STAGED
def test_stages_are_fitted_to_their_means(distance):
    law, theta = stages.BY_NAME[distance], np.array([2.0, 0.1, 0.8, 5.0, 1.2, 0.4])
    terms = law.terms(all_orders(6))
    log_sum = logsumexp(-terms @ theta)
    means = np.exp(-terms @ theta - log_sum) @ terms
    assert_allclose(np.hstack(law.normalizer(theta)), [log_sum, *means], atol=1e-12)
    assert_allclose(law.fit(means)[:5], theta[:5], rtol=1e-6)


@pytest.mark.parametrize("model", [rm.ISR(), rm.NoisyQuicksort(), rm.Mallows()], ids=naive.name)
@pytest.mark.parametrize("t", [0.0, 0.8, 30.0])
def test_a_table_of_all_orders_gives_what_the_formulas_do(model, t):
    data = rm.Rankings.concat([judges(8, 30, kind) for kind in ("unknown", "five levels", "top-3")])
    direct, centers, ts = tie(model, data)[0].centered, shuffled(2, 8), np.array([t, t / 2])
    tabled = tabled_batch(direct.family, direct.rows, np.arange(len(direct.rows)))
    expected = direct.log_probs(centers, ts)[:, :, tabled.members]
    assert_allclose(about_centers(tabled, invert(centers), ts), expected, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize(
    ("model", "m", "n_centers"),
    [
        (rm.ISR(p=0.3), 12, 9),
        (rm.Mallows(theta=0.7, distance="cayley"), 140, 9),
        (rm.GeneralizedMallows(theta=np.linspace(2, 0, 6)), 7, 5040),
    ],
    ids=["isr", "cayley", "generalized"],
)
def test_subsets_are_looked_up_for_many_centres(model, m, n_centers):
    likelihood, data = tie(model, judges(m, 60, "subsets"))
    centers, theta = shuffled(n_centers, m), likelihood.parameters.fixed[1]
    scores = likelihood.center_problem((centers[0], theta), data.counts).score(centers)
    assert_allclose(
        scores[:9], [likelihood.objective((c, theta), data.counts) for c in centers[:9]]
    )


def test_gains_from_few_draws_of_many_rows_are_unbiased():
    likelihood, data = tie(rm.NoisyQuicksort(), judges(12, 20_000))
    center, movers = np.arange(11, -1, -1, dtype=np.int16), np.arange(1, 12)
    problem = likelihood.center_problem((center, 0.9), data.counts)
    exact = problem.score(local.apply_moves(center, 0 * movers, movers, movers - 1))
    estimated = problem.move_gains(problem.rows, center)[movers, movers - 1]
    assert abs((estimated - exact + problem.score(center[None])).mean()) < 30


def test_a_jump_reaches_the_order_that_additive_gains_favour():
    wins, center = np.triu(np.ones((9, 9)), 1), shuffled(1, 9)[0]
    assert_array_equal(
        local.jump_by_gains(center, local.insertion_gains(wins, center), 0), range(9)
    )


@pytest.mark.parametrize(("width", "largest"), [(1, 9000), (10, 9), (40, 1), (30, 200)])
def test_long_tables_merge_like_short_ones(width, largest):
    rng = np.random.default_rng(0)
    table = rng.integers(-1, largest + 1, (3000, width), np.int16)[rng.integers(3000, size=6000)]
    _, first, inverse = np.unique(table, True, True, axis=0)
    assert_array_equal(np.hstack(distinct_rows(table, largest)), np.hstack([first, inverse]))


@pytest.mark.parametrize("distance", ["kendall", "cayley"])
def test_every_seed_finds_two_judges_who_answer_alike(distance):
    ranks = judges(15, 40, spread=0.8).to_ranks()
    ranks.iloc[1] = ranks.iloc[0]
    data, model = rm.Rankings.from_ranks(ranks), rm.Mixture(rm.Mallows(distance=distance), 2)
    for seed in range(4):
        assert rm.fit(model, data, rng=seed, warn=False).proportions[1] == pytest.approx(2 / 40)


@pytest.mark.parametrize(
    ("model", "k", "best"),
    [
        (rm.Mallows(distance="cayley"), 5, -1003.8),
        (rm.GeneralizedMallows(), 3, -977.3),
    ],
    ids=["cayley", "generalized"],
)
def test_seeds_agree_on_breakfast(shared, model, k, best):
    data = rm.read_preflib(shared / "preflib" / "00035-00000002.soc")
    for seed in range(2):
        assert rm.fit(rm.Mixture(model, k), data, rng=seed, warn=False).llf > best - 1


def test_annealing_finds_two_planted_ulam_clusters():
    rng = np.random.default_rng(5)
    parts = [rm.Mallows(rng.permutation(30), 1.1, "ulam") for _ in range(2)]
    truth = rm.Mixture(parts, proportions=[0.6, 0.4])
    data = truth.sample(400, rng=5)
    result = rm.fit(rm.Mixture(rm.Mallows(distance="ulam"), 2), data, warn=False)
    assert result.llf >= truth.logpmf(data).sum()


def test_isr_has_a_likelihood_at_its_most_items(monkeypatch):
    monkeypatch.setattr(rm.limits, "PARTICLE_PASS_NS", 0)  # as if there were very many rows
    log_p = rm.ISR(range(199, -1, -1), 0.73).logpmf(judges(200, 16))
    assert log_p.attrs["llf_se"] < 10


def test_a_partition_is_scored_by_its_likelihood_at_the_best_thetas():
    data, center = judges(9, 12), shuffled(1, 9)[0]
    terms = stages.BY_NAME["cayley"].terms(invert(center)[data.rows.order])
    score = cayley_partition._scores(12, 9)[12, np.arange(9), (terms == 0).sum(axis=0)].sum()
    best = rm.fit(rm.GeneralizedMallows(center, distance="cayley"), data, warn=False)
    assert score == pytest.approx(best.llf)


def test_annealing_a_partition_finds_few_judges_in_clusters():
    rng, theta = np.random.default_rng(0), np.full(9, 3.5)
    parts = [rm.GeneralizedMallows(rng.permutation(10), theta, "cayley") for _ in range(3)]
    truth = rm.Mixture(parts, proportions=[0.4, 0.3, 0.3])
    model = rm.Mixture(rm.GeneralizedMallows(distance="cayley"), 3)
    likelihood, data = tie(model, truth.sample(30, rng))
    start = likelihood.restart(data.counts, 0, rng)
    annealed = cayley_partition.annealed_partition(likelihood, start, data.counts, rng)
    before, after = (likelihood.objective(values, data.counts) for values in (start, annealed))
    assert before < truth.logpmf(data).sum() < after


def test_a_frozen_partition_has_no_swap_that_gains():
    orders, scores = shuffled(12, 9), cayley_partition._scores(12, 9)
    ranks, labels = shuffled(2, 9).astype(np.uint8), np.arange(12) % 2
    anneal_partition(orders.astype(np.uint8), scores, ranks, labels, np.array([1, 1e-9]), 20_000, 3)

    def score(own, members):
        terms = [naive.terms(row, np.argsort(own).tolist(), "cayley") for row in members.tolist()]
        n_ends = len(members) - np.append(np.sum(terms, axis=0), 0)[:9]
        return scores[len(members), np.arange(9), n_ends].sum()

    for cluster, own in enumerate(ranks):
        members = orders[labels == cluster]
        best = max(score(swapped, members) for swapped in own[local.neighbours(9, True)])
        assert best <= score(own, members) + 1e-6


SWAPPED = pytest.mark.parametrize("name", ["kendall", "footrule", "spearman"])


@SWAPPED
def test_the_costs_of_moves_are_the_changes_in_distance(name):
    distance, orders, costs = rm.distances.BY_NAME[name], shuffled(9, 6), np.empty((6, 1, 8))
    center, places = orders[8], in_lanes(invert(orders[:8]).T)
    for source in range(6):
        distance_climb.move_costs(distance.swap_kind, places, center, source, 0, 6, costs)
        moved = [np.insert(np.delete(center, source), to, center[source]) for to in range(6)]
        direct = np.array([distance.measure(invert(each)[orders[:8]]) for each in moved])
        assert_array_equal(costs[:, 0], direct - direct[source])


@SWAPPED
@pytest.mark.parametrize(("m", "n"), [(3, 50), (6, 300), (14, 21)])
def test_the_compiled_ascent_ends_where_it_says_and_no_move_gains(name, m, n):
    likelihood, data = tie(rm.Mixture(rm.Mallows(distance=name), 3), judges(m, n))
    start = likelihood.restart(data.counts, 0, np.random.default_rng(0))
    run = DistanceAscent.of(likelihood).run(start, data.counts, Aim(1e-4, 0.0))
    assert run.objective == pytest.approx(likelihood.objective(run.values, data.counts), abs=1e-3)
    assert quasi_newton(likelihood, run.values, data.counts, 50).objective < run.objective + 0.05
    for center in run.values[1][local.neighbours(m, False)]:
        moved = replaced(run.values, 1, center)
        assert likelihood.objective(moved, data.counts) < run.objective + 1e-3
