"""An M-step depends on the weights' proportions alone, however empty its cluster is."""

import numpy as np
import pytest

import rankmodels as rm
from tests import naive

CENTER = tuple("cadeb")
MODELS = [m for m in naive.family(CENTER) if isinstance(m, rm.Mallows | rm.GeneralizedMallows)]


@pytest.mark.parametrize("model", [*MODELS, rm.ISR(), rm.NoisyQuicksort()], ids=naive.name)
@pytest.mark.parametrize("top", [2, 5])
def test_m_steps_ignore_the_scale_of_the_weights(model, top):
    data = rm.Mallows(CENTER, 0.9).sample(60, rng=0).truncate(top)
    tied, weights = naive.likelihood(naive.unfitted(model), data)
    start = tied.start(weights)
    m_step = tied.em_step(start).given
    expected = m_step(weights)[1]
    assert not np.allclose(expected, start[1])
    for scale in (1e100, 1e-170, 1e-300, 5e-324):
        assert m_step(weights * scale)[1] == pytest.approx(expected, abs=1e-5)
    assert m_step(weights * 0)[1] == pytest.approx(start[1])


def test_footrule_clusters_of_breakfast(shared):
    data = rm.read_preflib(shared / "preflib" / "00035-00000002.soc")
    one, four = rm.Mallows(distance="footrule"), rm.Mixture(rm.Mallows(distance="footrule"), 4)
    assert rm.fit(four, data, warn=False).llf > rm.fit(one, data).llf
