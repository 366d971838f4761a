"""Simulated data that the benchmarks share, and a clock that gives up."""

import multiprocessing
import resource
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

import rankmodels as rm

KINDS = ("complete", "top-3", "five levels", "subsets", "unknown")


def judges(
    m: int, n: int, kind: str = "complete", seed: int = 0, spread: float = 1.5
) -> rm.Rankings:
    """Rankings by scores that are evenly spaced from -spread to spread, plus Gumbel noise."""
    rng = np.random.default_rng(seed)
    scores = pd.DataFrame(np.linspace(-spread, spread, m) + rng.gumbel(size=(n, m)))
    if kind == "five levels":
        return rm.Rankings.from_scores(scores.round().clip(-1, 3))
    is_seen = rng.random((n, m)).argsort(axis=1) < rng.integers(2, 6, (n, 1))
    if kind == "subsets":
        return rm.Rankings.from_scores(scores.where(is_seen), missing="absent")
    if kind == "unknown":
        ranks = scores.rank(axis=1, ascending=False)
        return rm.Rankings.from_ranks(ranks.mask(is_seen), missing="unknown")
    data = rm.Rankings.from_scores(scores)
    return data if kind == "complete" else data.truncate(int(kind.removeprefix("top-")))


def contests(
    m: int, n: int, advantage: float = 0.0, seed: int = 0
) -> tuple[pd.DataFrame, np.ndarray]:
    """Random pairs under Davidson's model with δ = 0.5, and the true log-worths, whose SD is 0.5."""
    rng = np.random.default_rng(seed)
    logs, left = rng.normal(0, 0.5, m), rng.integers(m, size=n)
    right = (left + rng.integers(1, m, n)) % m
    lead = (logs[left] + advantage - logs[right]) / 2
    won = (
        np.column_stack([lead, -lead, np.full(n, np.log(0.5))]) + rng.gumbel(size=(n, 3))
    ).argmax(axis=1)
    names = np.array([f"item {number:0{len(str(m - 1))}}" for number in range(m)], object)
    winner = np.array(["left", "right", "tie"], object)[won]
    return pd.DataFrame({"left": names[left], "right": names[right], "winner": winner}), logs


type Outcome = tuple[float, Any, float]


def each_within(seconds: float, steps: Callable[[], Iterable[Any]]) -> list[Outcome]:
    """The time, value and peak megabytes of each step in a forked process, until one runs out of
    time and so has no value.
    """
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def work() -> None:
        began = time.perf_counter()
        for value in steps():
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            sender.send((time.perf_counter() - began, value, peak))
            began = time.perf_counter()
        sender.send(None)

    process, outcomes = multiprocessing.get_context("fork").Process(target=work), []
    process.start()
    sender.close()
    while (is_in_time := receiver.poll(seconds)) and (outcome := receiver.recv()):
        outcomes.append(outcome)
    process.kill()
    process.join()
    return outcomes if is_in_time else [*outcomes, (seconds, None, float("nan"))]


def within(seconds: float, call: Callable[[], Any]) -> Outcome:
    return each_within(seconds, lambda: [call()])[0]
