import joblib
import pytest
from threadpoolctl import threadpool_limits

import rankmodels as rm
from rankmodels import _threads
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


def test_tasks_keep_blas_to_one_thread_and_then_restore_it():
    def n_threads(_=None):
        return {library.num_threads for library in _threads._blas().lib_controllers}

    with threadpool_limits(2, "blas"):
        before = n_threads()
        assert run_tasks(n_threads, range(4), "Tasks", 10**6, n_jobs=2) == [{1}] * 4
        assert n_threads() == before
