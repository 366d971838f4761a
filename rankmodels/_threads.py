"""Runs slices of a kernel's work on threads, without changing its result."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import numba
import numpy as np
lazy from threadpoolctl import ThreadpoolController

from rankmodels import limits
from rankmodels._types import Array

_state, _limiting_blas = threading.local(), threading.Lock()
_spare: deque[Array] = deque(maxlen=numba.config.NUMBA_NUM_THREADS)


def in_worker() -> bool:
    return getattr(_state, "stop", None) is not None


def thread_count() -> int:
    """Threads the caller may use: ``NUMBA_NUM_THREADS``, or one inside a worker."""
    return 1 if in_worker() else int(numba.config.NUMBA_NUM_THREADS)


@contextmanager
def stop_signal() -> Iterator[threading.Event]:
    """Set on leaving, so that workers, which Ctrl-C does not reach, give up too."""
    stop = threading.Event()
    try:
        yield stop
    finally:
        stop.set()


@contextmanager
def as_worker(stop: threading.Event | None = None) -> Iterator[None]:
    """Keep the enclosed work on its own thread, because its siblings fill the other cores."""
    before = getattr(_state, "stop", None)
    _state.stop = stop or threading.Event()
    try:
        yield
    finally:
        _state.stop = before


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's own threads would fight the workers for the cores. The first caller sets the limit."""
    if not _limiting_blas.acquire(blocking=False):
        yield
        return
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _limiting_blas.release()


def checkpoint() -> None:
    """End a worker whose caller has left."""
    if in_worker() and _state.stop.is_set():
        raise CancelledError


@contextmanager
def interruptible() -> Iterator[None]:
    """numba reports a Ctrl-C that arrives as a kernel returns as a SystemError; undo that."""
    try:
        yield
    except SystemError as error:
        cause: BaseException = error
        while cause.__cause__ is not None:
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        raise


class scratch:
    """Uninitialised doubles. Large blocks are reused, since faulting them in takes as long as
    a pass over them; at most 64 MB is kept for each thread.
    """

    def __init__(self, n: int) -> None:
        self.memory = np.empty(0)
        if n > limits.REUSED_DOUBLES[0]:
            with suppress(IndexError):
                self.memory = _spare.pop()
        if len(self.memory) < n:
            self.memory = np.empty(n)

    def __enter__(self) -> Array:
        return self.memory

    def __exit__(self, *_: object) -> None:
        if limits.REUSED_DOUBLES[0] < len(self.memory) <= limits.REUSED_DOUBLES[1]:
            _spare.append(self.memory)


def map_slices[T](work: Callable[[slice], T], n: int, unit_ns: float, multiple: int = 1) -> list[T]:
    """Call ``work`` on consecutive slices of ``range(n)``.

    The slices depend on the cost alone, so sums over them are the same for any number of
    threads. A pool per call is safe to enter from several threads and after a fork.
    """
    total = n * unit_ns
    if total < limits.WORTH_THREADS_NS or n <= multiple:
        return [work(slice(0, n))]
    pieces = max(
        2 if total < 8 * limits.WORTH_THREADS_NS else 8, int(total / limits.LONGEST_SLICE_NS)
    )
    step = -(-n // (pieces * multiple)) * multiple
    slices = [slice(start, min(start + step, n)) for start in range(0, n, step)]

    def run(part: slice) -> T:
        checkpoint()
        return work(part)

    if thread_count() == 1 or len(slices) == 1:
        return [run(part) for part in slices]
    results: dict[int, T] = {}
    waiting = iter(list(enumerate(slices)))  # shared: each thread takes the next slice

    def drain(stop: threading.Event) -> None:
        with as_worker(stop):
            for number, part in waiting:
                results[number] = run(part)

    # The caller works too: starting a thread can take as long as a short slice.
    n_helpers = min(thread_count(), len(slices)) - 1
    with ThreadPoolExecutor(n_helpers) as pool, stop_signal() as stop:
        helpers = [pool.submit(drain, stop) for _ in range(n_helpers)]
        drain(stop)
        for helper in helpers:
            helper.result()
    return [results[number] for number in range(len(slices))]


def map_each[T](
    work: Callable[[Any], T], jobs: Sequence[Any], cost_ns: Callable[[], float]
) -> list[T]:
    """``work`` of each job. Many jobs share the threads; a few keep them for their own slices."""
    if (
        len(jobs) < limits.WORTH_THREADS_JOBS
        or (unit_ns := cost_ns() / len(jobs)) < limits.WORTH_THREADS_NS / 4
    ):
        return [work(job) for job in jobs]
    parts = map_slices(lambda part: [work(job) for job in jobs[part]], len(jobs), unit_ns)
    return [result for part in parts for result in part]


def map_rows(work: Callable[[slice], Array], n: int, unit_ns: float, multiple: int = 1) -> Array:
    """Like `map_slices`, joining the results along their first axis."""
    parts = map_slices(work, n, unit_ns, multiple)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
