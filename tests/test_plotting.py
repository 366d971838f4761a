import io

import numpy as np
import pytest
from matplotlib.figure import Figure

import rankmodels as rm
from rankmodels import plotting

NAMES = [r"$\broken{$", "A very long name that goes on and on, to the end", "c", "d"]
DATA = rm.Mallows(NAMES, 1.0).sample(60, rng=0)


def draw(plot, *arguments):
    ax = Figure().subplots()
    assert plot(*arguments, ax=ax) is ax
    ax.figure.savefig(io.BytesIO())
    return ax


def test_heatmaps():
    ax = draw(plotting.rank_heatmap, DATA)
    np.testing.assert_allclose(ax.images[0].get_array(), DATA.rank_counts() / 60)
    assert ax.get_yticklabels()[1].get_text().endswith("to the end")
    model = rm.Mallows(NAMES, 1.0)
    shown = draw(plotting.pairwise_heatmap, model).images[0].get_array()
    assert shown[0, 3] == pytest.approx(model.pairwise_probabilities().iloc[0, 3])


def test_plots_of_fits():
    result = rm.fit(rm.ISR(), DATA)
    points = draw(plotting.observed_expected, result).collections
    assert sum(len(each.get_offsets()) for each in points) == 12
    assert draw(plotting.rank_intervals, result.bootstrap(19)).lines[0].get_xdata().tolist() == [
        1,
        2,
        3,
        4,
    ]
    best = result.distribution.presentation_posterior(DATA)["probability"].iloc[0]
    assert draw(plotting.presentation_order, result).patches[0].get_width() == best
    assert list(draw(plotting.em_trace, result).lines[0].get_ydata()) == result.trace
    mixed = rm.fit(rm.Mixture([rm.ISR(), rm.Uniform()]), DATA, warn=False)
    np.testing.assert_allclose(draw(plotting.cluster_profiles, mixed).lines[1].get_xdata(), 2.5)


def test_plots_of_tables():
    table = rm.compare(DATA, [rm.Uniform(), rm.Mallows()])
    widths = [bar.get_width() for bar in draw(plotting.comparison, table).patches]
    assert widths == pytest.approx([0, -np.diff(table["bic"])[0]])
    by_k = rm.choose_clusters(rm.Mallows(), DATA, [1, 2])
    assert draw(plotting.criterion_by_k, by_k).lines[0].get_ydata().tolist() == by_k["bic"].tolist()
    with pytest.raises(ValueError, match="criterion"):
        plotting.comparison(table, "cv_llf")
