"""Independent tasks (restarts, resamples, folds) through joblib, with a progress bar."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from rankmodels._threads import as_worker, in_worker, stop_signal, thread_count
from rankmodels._types import Seed

T = TypeVar("T")

_QUIET_SECONDS = 2.0
# Shorter tasks spend their time holding the GIL, and threads would only slow them.
_WORTH_THREADS_SECONDS = 0.008


def generator(rng: Seed) -> np.random.Generator:
    """A generator for fits and tests, in which None is a fixed seed so that calls repeat."""
    return np.random.default_rng(0 if rng is None else rng)


def progress(steps: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield the steps. Once they have taken two seconds, show a bar on terminals and notebooks."""
    began, remaining = time.monotonic(), iter(steps)
    for done, step in enumerate(remaining, 1):
        yield step
        if time.monotonic() - began > _QUIET_SECONDS and not in_worker():
            from tqdm.auto import tqdm

            yield from tqdm(remaining, label, total, initial=done, leave=False, disable=None)


def run_tasks(
    task: Callable[[Any], T], inputs: Sequence[Any], label: str, n_jobs: int | None = None
) -> list[T]:
    """``task`` of each input, in order. A backend chosen with ``joblib.parallel_config`` is used."""
    if in_worker() or len(inputs) < 2 or n_jobs == 1:
        return [task(each) for each in progress(inputs, label, len(inputs))]
    import joblib

    backend, configured_jobs = joblib.parallel.get_active_backend(prefer="threads")
    on_threads = isinstance(backend, joblib.parallel.ThreadingBackend)
    results: list[T] = []
    if n_jobs is None and on_threads and configured_jobs in (None, 1):
        n_jobs = thread_count()
        for each in inputs[:2]:  # the first call may include compilation
            began = time.monotonic()
            results.append(task(each))
        if time.monotonic() - began < _WORTH_THREADS_SECONDS:
            n_jobs = 1
    rest = inputs[len(results) :]
    if n_jobs == 1 or len(rest) < 2:
        return results + run_tasks(task, rest, label, 1)
    with stop_signal() as stop:
        calls = (joblib.delayed(_work)(task, each, stop if on_threads else None) for each in rest)
        parallel = joblib.Parallel(n_jobs, prefer="threads", return_as="generator")
        return results + list(progress(parallel(calls), label, len(rest)))


def _work(task: Callable[[Any], T], each: Any, stop: Any) -> T:
    with as_worker(stop):
        return task(each)
