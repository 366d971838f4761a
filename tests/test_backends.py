import joblib
import pytest

import rankmodels as rm
from rankmodels._tasks import run_tasks


@pytest.mark.parametrize("backend", ["multiprocessing", "loky", "threading", "sequential"])
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_every_joblib_backend_gives_the_same_results(backend):
    data = rm.datasets.load("rugby")
    result = rm.fit(rm.Mallows(), data)
    expected = result.bootstrap(4, rng=1).samples
    with joblib.parallel_config(backend, n_jobs=2):
        assert run_tasks(lambda x: x + 1, [1, 2, 3], "Sums", 1) == [2, 3, 4]
        assert result.bootstrap(4, rng=1).samples.equals(expected)
