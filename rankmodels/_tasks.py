"""Independent tasks (restarts, resamples, folds) through joblib, with a progress bar."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
lazy import joblib
lazy from tqdm.auto import tqdm

from rankmodels import limits
from rankmodels._threads import as_worker, in_worker, one_blas_thread, stop_signal, thread_count
from rankmodels._types import Seed


def generator(rng: Seed) -> np.random.Generator:
    """A generator for fits and tests, in which None is a fixed seed so that calls repeat."""
    return np.random.default_rng(0 if rng is None else rng)


def progress[T](steps: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield the steps. Long work shows a bar on terminals and notebooks, and else a line now and then."""
    began = noted = time.monotonic()
    remaining, is_watched = (
        iter(steps),
        sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules),
    )
    for done, step in enumerate(remaining, 1):
        yield step
        if (now := time.monotonic()) - began < limits.QUIET_SECONDS or in_worker():
            continue
        if is_watched:
            yield from tqdm(remaining, label, total, initial=done, leave=False)
        elif now - noted > limits.SECONDS_BETWEEN_LINES and done != total and sys.stderr:
            out_of, noted = f" of {total:,}" if total else "", now
            print(
                f"rankmodels: {label.lower()}, {done:,}{out_of} done in {now - began:.0f} s",
                file=sys.stderr,
                flush=True,
            )


@one_blas_thread()
def run_tasks[T](
    task: Callable[[Any], T],
    inputs: Sequence[Any],
    label: str,
    size: int,
    n_jobs: int | None = None,
) -> list[T]:
    """``task`` of each input, in order, on data of ``size`` distinct rows × items.

    A backend or a number of jobs chosen with ``joblib.parallel_config`` is used.
    """
    backend, configured = joblib.parallel.get_active_backend(prefer="threads")
    on_threads = isinstance(backend, joblib.parallel.ThreadingBackend)
    if n_jobs is None and configured in (None, 1):
        n_jobs = (
            -1 if not on_threads else thread_count() if size >= limits.WORTH_THREADS_CELLS else 1
        )
    if in_worker() or len(inputs) < 2 or n_jobs == 1:
        return [task(each) for each in progress(inputs, label, len(inputs))]
    if not on_threads:
        # The multiprocessing backend uses plain pickle, which cannot send a closure.
        task = joblib.wrap_non_picklable_objects(task, keep_wrapper=False)
    return_as = "generator" if backend.supports_return_generator else "list"
    with stop_signal() as stop:
        calls = (joblib.delayed(_work)(task, each, stop if on_threads else None) for each in inputs)
        parallel = joblib.Parallel(n_jobs, prefer="threads", return_as=return_as)
        return list(progress(parallel(calls), label, len(inputs)))


def _work[T](task: Callable[[Any], T], each: Any, stop: Any) -> T:
    with as_worker(stop):
        return task(each)
