"""Clusters that share a pass have the likelihood of those that do not, and climb to its peak."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rankmodels as rm
from benchmarks.cases import KINDS, judges
from rankmodels._kernels import secants
from rankmodels._kernels.lanes import LANES
from rankmodels.core.distribution import tie
from rankmodels.core.likelihood import Aim
from rankmodels.core.optimize import quasi_newton
from tests import naive

CHOICE_MODELS = pytest.mark.parametrize(
    "model", [rm.PlackettLuce(), rm.Benter(), rm.MaxDiff()], ids=naive.name
)


@CHOICE_MODELS
@pytest.mark.parametrize("kind", ["complete", "subsets"])
def test_each_lane_has_its_own_likelihood_and_derivatives(model, kind):
    likelihood, _ = tie(model, judges(5, 30, kind))
    (kernel, rows, sums, _), rng = likelihood.stack, np.random.default_rng(0)
    assert sums is None
    starts = [
        (rng.dirichlet([3] * 5), np.append(1, rng.uniform(0.2, 0.9, 3))) for _ in range(LANES)
    ]
    point = np.column_stack([likelihood.to_column(values) for values in starts])
    weights, nothing = rng.random((len(rows[0]), LANES)), np.zeros((0, LANES))

    def log_p(at):
        kernel(*rows, at, out := np.empty(weights.shape), nothing, nothing, nothing)
        return out

    n_values = len(likelihood.parameters.table)
    one_by_one = [likelihood.log_prob(values[:n_values]).log_p for values in starts]
    assert_allclose(log_p(point).T, one_by_one, atol=1e-7)
    slopes, bends = np.zeros((2, *point.shape))
    kernel(*rows, point, nothing, weights, slopes, bends)
    for entry, step in enumerate(0.01 * np.eye(len(point))[:, :, None]):
        low, middle, high = ((weights * log_p(point + way * step)).sum(0) for way in (-1, 0, 1))
        assert_allclose(slopes[entry], (high - low) / 0.02, atol=2e-3)
        if isinstance(model, rm.PlackettLuce):  # the others' only scale the steps
            assert_allclose(bends[entry], (2 * middle - high - low) / 1e-4, atol=5e-3)


def assert_climbs_to_a_peak(model, data):
    likelihood, data = tie(model, data)
    assert likelihood.ascent_converges
    weights = data.counts
    start = likelihood.restart(weights, 0, np.random.default_rng(0))
    run = likelihood.ascend(start, weights, Aim(1e-7, 0.0))
    assert run.trace[0] == pytest.approx(likelihood.objective(start, weights), abs=1e-5)
    assert run.objective == pytest.approx(likelihood.objective(run.values, weights), abs=1e-5)
    assert quasi_newton(likelihood, run.values, weights, 20).objective < run.objective + 1e-2


@CHOICE_MODELS
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_row_is_climbed(model, kind):
    assert_climbs_to_a_peak(rm.Mixture(model, 2), judges(5, 150, kind))


@pytest.mark.parametrize(
    "model",
    [
        rm.Mixture(rm.PlackettLuce(), 9),
        rm.Mixture(rm.PlackettLuce(prior=0.5), 3),
        rm.Mixture([rm.PlackettLuce(), rm.MaxDiff(), rm.Uniform()]),
        rm.Mixture(rm.PlackettLuce(), 2, proportions=[0.7, 0.3]),
        rm.Mixture(rm.Benter(damping=[1, 0.8, 0.5, 0.5]), 2),
        rm.Mixture([rm.Benter(dict(enumerate([5, 4, 3, 2, 1]))), rm.Benter()]),
    ],
    ids=["two blocks", "prior", "three kinds", "fixed shares", "fixed damping", "fixed worths"],
)
def test_every_kind_of_mixture_is_climbed(model):
    assert_climbs_to_a_peak(model, judges(5, 150))


def test_judges_with_several_answers_and_attributes_are_climbed():
    who = np.arange(120) // 3
    data = judges(4, 120).with_attributes(pd.DataFrame({"age": who % 7})).with_design(judge=who)
    assert_climbs_to_a_peak(rm.Mixture(rm.PlackettLuce(), 2, membership="age"), data)
    questions = rm.MultiRankings({"a": judges(4, 100), "b": judges(5, 100, "top-3")})
    assert_climbs_to_a_peak(rm.Mixture(rm.Independent(rm.PlackettLuce()), 2), questions)


def test_the_two_loops_give_the_step_of_dense_updates():
    rng = np.random.default_rng(0)
    root, moves = rng.normal(size=(16, 16)), rng.normal(size=(3, 16))
    losses, gradient, bends = moves @ root @ root.T, rng.normal(size=16), rng.uniform(1, 2, 16)
    inverse = np.diag(1 / (bends + np.abs(gradient) / 2))
    inverse *= moves[-1] @ losses[-1] / (losses[-1] @ inverse @ losses[-1])
    for moved, lost in zip(moves, losses, strict=True):
        turn = np.eye(16) - np.outer(moved, lost) / (moved @ lost)
        inverse = turn @ inverse @ turn.T + np.outer(moved, moved) / (moved @ lost)
    state = np.array([np.zeros(16), gradient, bends]).reshape(3, 2, LANES)
    bounds, step = np.repeat([-1.0, 1.0], 16).reshape(2, 2, LANES), np.empty((2, LANES))
    ring = np.stack([moves, losses], axis=1).reshape(3, 2, 2, LANES)
    slope, longest = secants.secant_step(state, bounds, ring, 3, 0.0, step)
    expected = inverse @ gradient
    assert_allclose(step.ravel(), expected)
    assert_allclose([slope, longest], [gradient @ expected, np.abs(expected).max()])


@CHOICE_MODELS
def test_a_cluster_whose_judges_all_agree_is_cautioned(model):
    alike = rm.Rankings.from_orderings([[0, 1, 2, 3, 4]] * 30)
    result = rm.fit(rm.Mixture(model, 2), rm.Rankings.concat([judges(5, 100), alike]), warn=False)
    assert [text[:31] for text in result.cautions] == ["Cluster 1's worths have no fini"]


def test_clusters_that_overlap_or_have_a_prior_are_not():
    parts = [rm.PlackettLuce(dict(enumerate(np.exp(way * np.arange(5))))) for way in (-1, 1)]
    data = rm.Mixture(parts, proportions=[0.6, 0.4]).sample(300, rng=0)
    assert not rm.fit(rm.Mixture(rm.PlackettLuce(), 2), data).cautions
    data = rm.Rankings.concat([judges(5, 100), rm.Rankings.from_orderings([range(5)] * 30)])
    assert not rm.fit(rm.Mixture(rm.PlackettLuce(prior=0.1), 2), data).cautions
