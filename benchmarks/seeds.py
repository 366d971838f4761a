"""Whether a mixture ends at the same maximum from every seed, and above a planted truth.

    python benchmarks/seeds.py FOLDER [--beside CHECKOUT] [SET:MODEL:CLUSTERS ...]
    python benchmarks/seeds.py planted

The folder holds PrefLib's files. By default each model is fitted with 2 to 6 clusters, to three sets
in turn, and a few to Dublin West. The simulated judges are in four blocs with normal noise, which no
model here describes. A seed's shortfall is from the best of the ten, or from the other checkout's
fit if that is better.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import warnings
from itertools import cycle, product
from pathlib import Path

import numpy as np
import pandas as pd

import rankmodels as rm
from rankmodels.cli import MODELS

FILES = {
    "dublin": "00001-00000002.soi",
    "apa": "00028-00000001.soi",
    "breakfast": "00035-00000002.soc",
}
N_SEEDS = 10
NAMES = [name for name in MODELS if name not in ("uniform", "isr-backward", "isr-binary")]
# Items, clusters and judges.
PLANTED = [(10, 3, 400), (12, 2, 300), (15, 3, 500), (20, 2, 300), (20, 4, 600), (30, 2, 400)]


def blocs() -> rm.Rankings:
    rng = np.random.default_rng(2028)
    tastes = 0.8 * rng.normal(size=(4, 7)) + 0.5 * rng.normal(size=7)
    scores = tastes[rng.choice(4, 800, p=[0.4, 0.3, 0.2, 0.1])] + rng.normal(size=(800, 7))
    return rm.Rankings.from_scores(pd.DataFrame(scores))


def default_cells() -> list[str]:
    pairs = zip(product(NAMES, range(2, 7)), cycle(("apa", "blocs", "breakfast")))
    turning = [f"{source}:{name}:{k}" for (name, k), source in pairs]
    return ["dublin:kendall:4", "dublin:kendall:6", "dublin:footrule:4", *turning]


def timed_fits(folder: Path, cell: str, n_seeds: int) -> tuple[list[rm.FitResult], float]:
    """The fits, and their median time."""
    source, name, k = cell.split(":")
    data = (
        blocs() if source == "blocs" else rm.read_preflib(folder / FILES[source], missing="below")
    )
    rm.fit(rm.Mixture(MODELS[name], 2), data, n_starts=2, max_iter=2)  # compiles
    seconds, fits = [], []
    for seed in range(n_seeds):
        began = time.perf_counter()
        fits.append(rm.fit(rm.Mixture(MODELS[name], int(k)), data, rng=seed))
        seconds.append(time.perf_counter() - began)
    return fits, float(np.median(seconds))


def in_checkout(checkout: Path, folder: Path, cell: str) -> list[float] | None:
    """One seed's log-likelihood and time; None if that checkout lacks the model or fails."""
    command = [sys.executable, __file__, str(folder), "--once", cell]
    env = {**os.environ, "PYTHONPATH": str(checkout.resolve())}
    done = subprocess.run(command, env=env, capture_output=True, check=False)
    return None if done.returncode else json.loads(done.stdout)


def main(folder: Path, cells: list[str], checkout: Path | None) -> None:
    columns = ["set", "model", "clusters", "best llf", "seeds within 1", "worst"]
    columns += ["cautioned of the rest", "seconds", "other's shortfall", "time over other's"]
    print(f"| {' | '.join(columns)} |\n" + "|---" * len(columns) + "|")
    for cell in cells:
        fits, seconds = timed_fits(folder, cell, N_SEEDS)
        other = in_checkout(checkout, folder, cell) if checkout else None
        best = max([fit.llf for fit in fits] + (other or [])[:1])
        short = [fit for fit in fits if fit.llf < best - 1]
        cautioned = sum(fit.n_best_starts <= 1 for fit in short) if short else ""
        worst = best - min(fit.llf for fit in fits)
        figures = [f"{best:.1f}", N_SEEDS - len(short), f"{worst:.1f}", cautioned, f"{seconds:.1f}"]
        beside = [f"{best - other[0]:.1f}", f"{seconds / other[1]:.2f}"] if other else ["", ""]
        print("", *cell.split(":"), *figures, *beside, "", sep=" | ", flush=True)


def weak_cluster(name: str, m: int, rng: np.random.Generator) -> rm.RankDistribution:
    if name in ("isr", "quicksort"):
        return MODELS[name].replace(center=rng.permutation(m), p=0.7)
    if name == "plackett-luce":
        return rm.PlackettLuce(dict(enumerate(rng.lognormal(0, 0.6, m))))
    distance = name.removeprefix("generalized-")
    theta = {"kendall": 2 / m, "footrule": 2 / m, "spearman": 5 / m**2}.get(distance, 1.0)
    if name == distance:
        return rm.Mallows(rng.permutation(m), theta, distance)
    thetas = theta * rng.uniform(0.5, 1.5, m - (distance != "hamming"))
    return rm.GeneralizedMallows(rng.permutation(m), thetas, distance)


def planted() -> None:
    """A cell is the fit's log-likelihood less the truth's, with a * if the fit cautions."""
    sizes = [f"{m} × {n}, {k}" for m, k, n in PLANTED]
    print(f"| model | {' | '.join(sizes)} |\n" + "|---" * (1 + len(sizes)) + "|")
    for name in [*NAMES[: NAMES.index("weighted-kendall")], "plackett-luce"]:
        cells = []
        for seed, (m, k, n) in enumerate(PLANTED, 100):
            if name in ("isr", "spearman") and m > 15:  # minutes each
                cells.append("")
                continue
            rng = np.random.default_rng(seed)
            parts = [weak_cluster(name, m, rng) for _ in range(k)]
            truth = rm.Mixture(parts, proportions=rng.dirichlet([6] * k))
            result = rm.fit(rm.Mixture(MODELS[name], k), data := truth.sample(n, rng))
            gain = result.llf - truth.logpmf(data).sum()
            cells.append(f"{gain:.1f}" + "*" * (result.n_best_starts <= 1))
        print(f"| {MODELS[name].name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", rm.FitWarning)
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--beside", type=Path)
    parser.add_argument("--once")
    parser.add_argument("cells", nargs="*")
    arguments = parser.parse_intermixed_args()
    if arguments.folder.name == "planted":
        planted()
    elif arguments.once:
        (only,), took = timed_fits(arguments.folder, arguments.once, 1)
        print(json.dumps([only.llf, took]))
    else:
        main(arguments.folder, arguments.cells or default_cells(), arguments.beside)
