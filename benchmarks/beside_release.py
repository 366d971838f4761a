"""The time of the command's five models in `compare`, beside another checkout's, in one run.

git worktree add ../released <commit> && python benchmarks/beside_release.py ../released
"""

import os
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import rankmodels as rm

MODELS = [rm.ISR(), rm.Mallows(), rm.Mallows(distance="cayley"), rm.PlackettLuce(), rm.Uniform()]
# Items, judges, the spread of the items' scores (0 is pure noise), and how many places are kept.
CASES = [
    (10, 100, 1.5, 10),
    (10, 100, 0.0, 10),
    (10, 2000, 1.5, 10),
    (10, 200, 1.5, 3),
    (13, 100, 1.5, 13),
    (16, 100, 1.5, 16),
    (20, 30, 1.5, 20),
    (30, 100, 1.5, 30),
    (30, 100, 0.0, 30),
    (50, 100, 1.5, 50),
]


def seconds(m: int, n: int, spread: float, kept: int) -> float:
    """Each call has new data, so that none finds its simulations in a cache."""
    rng = np.random.default_rng(m)

    def timed(n_judges: int) -> float:
        scores = np.linspace(-spread, spread, m) + rng.gumbel(size=(n_judges, m))
        data = rm.Rankings.from_scores(pd.DataFrame(scores)).truncate(kept)
        began = time.perf_counter()
        rm.compare(data, MODELS)
        return time.perf_counter() - began

    timed(n if m < 20 else 8)  # it may compile
    return float(np.mean([timed(n) for _ in range(3 if m < 20 else 1)]))


def in_checkout(folder: Path, case: int) -> float:
    command = [sys.executable, __file__, "--case", str(case)]
    return float(subprocess.check_output(command, env={**os.environ, "PYTHONPATH": str(folder)}))


def main(other: Path) -> None:
    print("| items × judges | rows | other (s) | this (s) | ratio |\n" + "|---" * 5 + "|")
    for case, (m, n, spread, kept) in enumerate(CASES):
        before, now = (in_checkout(folder, case) for folder in (other, Path(__file__).parents[1]))
        rows = "noise" if not spread else "complete" if kept == m else f"top-{kept}"
        print(
            f"| {m} × {n:,} | {rows} | {before:.2f} | {now:.2f} | {now / before:.2f} |", flush=True
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", rm.FitWarning)
    if sys.argv[1] == "--case":
        print(seconds(*CASES[int(sys.argv[2])]))
    else:
        main(Path(sys.argv[1]).resolve())
