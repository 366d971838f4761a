"""Times jobs at ordinary sizes beside another checkout, in one run.

    git worktree add ../released <commit>
    python benchmarks/beside_release.py ../released [part of a job's name ...]

"gain" is this checkout's log-likelihood less the other's. Each job first runs on a few judges, so
that compilation is not timed.
"""

import json
import os
import subprocess
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from cases import judges, within

import rankmodels as rm

PATIENCE = 180
CAYLEY = rm.Mallows(distance="cayley")
FIVE = [rm.ISR(), rm.Mallows(), CAYLEY, rm.PlackettLuce(), rm.Uniform()]


class Job(NamedTuple):
    """``timed`` takes the data, or if ``after`` is a model, its fit to the data."""

    size: tuple[int, int, str]
    timed: Callable[[Any], Any]
    after: rm.RankDistribution | None = None


def fit(model: rm.RankDistribution) -> Callable[[Any], Any]:
    return lambda data: rm.fit(model, data)


JOBS = {
    "ISR, top-3": Job((16, 2000, "top-3"), fit(rm.ISR())),
    "ISR, complete": Job((20, 500, "complete"), fit(rm.ISR())),
    "ISR, five levels": Job((30, 2000, "five levels"), fit(rm.ISR())),
    "Cayley, five levels": Job((30, 2000, "five levels"), fit(CAYLEY)),
    "NoisyQuicksort, top-3": Job((12, 2000, "top-3"), fit(rm.NoisyQuicksort())),
    "`choose_clusters(ISR())`": Job(
        (12, 500, "complete"), lambda d: rm.choose_clusters(rm.ISR(), d)
    ),
    "ISR, 99 resamples": Job((12, 500, "complete"), lambda r: r.bootstrap(99), rm.ISR()),
    "ISR, 99 samples for goodness of fit": Job(
        (12, 500, "complete"), lambda r: r.goodness_of_fit(99), rm.ISR()
    ),
    "Kendall, 19 resamples of subsets": Job(
        (100, 5000, "subsets"), lambda r: r.bootstrap(19), rm.Mallows()
    ),
    "`compare`, five models, few items": Job((10, 2000, "complete"), lambda d: rm.compare(d, FIVE)),
    "`compare`, five models, many items": Job((30, 100, "complete"), lambda d: rm.compare(d, FIVE)),
}


def measure(job: Job) -> dict[str, float | None]:
    def subject(m: int, n: int, kind: str) -> Any:
        data = judges(m, n, kind, seed=1)
        return data if job.after is None else rm.fit(job.after, data)

    def figures() -> dict[str, float]:
        value = job.timed(given)
        return {
            name: getattr(value, name)
            for name in ("llf", "llf_se")
            if isinstance(value, rm.FitResult)
        }

    m, _, kind = job.size
    for few_items in (20, 22) if m == 20 else (9 if m < 22 else 22,):
        job.timed(subject(few_items, 16, kind))
    given = subject(*job.size)
    seconds, found, _ = within(PATIENCE, figures)
    return {"seconds": None if found is None else seconds, **(found or {})}


def in_checkout(folder: Path, name: str) -> dict[str, Any]:
    command = [sys.executable, __file__, "--job", name]
    return json.loads(
        subprocess.check_output(command, env={**os.environ, "PYTHONPATH": str(folder)})
    )


def shown(figures: dict[str, Any]) -> str:
    if figures["seconds"] is None:
        return f"> {PATIENCE}"
    error = figures.get("llf_se")
    return f"{figures['seconds']:.2f}" + (f" (`llf_se` {error:.0f})" if error else "")


def main(other: Path, wanted: list[str]) -> None:
    print("| job | items × rows | other (s) | this (s) | ratio | gain |\n" + "|---" * 6 + "|")
    for name, job in JOBS.items():
        if wanted and not any(part in name for part in wanted):
            continue
        before, now = (in_checkout(folder, name) for folder in (other, Path(__file__).parents[1]))
        ratio = f"{(before['seconds'] or PATIENCE) / (now['seconds'] or PATIENCE):,.1f}"
        gain = f"{now['llf'] - before['llf']:.1f}" if "llf" in now and "llf" in before else ""
        cells = [name, "{} × {:,}".format(*job.size), shown(before), shown(now)]
        cells += ["> " * (before["seconds"] is None) + ratio, gain]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", rm.FitWarning)
    if sys.argv[1] == "--job":
        print(json.dumps(measure(JOBS[sys.argv[2]])))
    else:
        main(Path(sys.argv[1]).resolve(), sys.argv[2:])
