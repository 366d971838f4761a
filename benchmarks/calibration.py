"""How often intervals cover, and how often tests reject a true null, in seeded simulations.

    python benchmarks/calibration.py [repeats]

Each repeat draws 150 judges of 5 items; "top-k" cuts half of them to their top 2.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import rankmodels as rm

ITEMS, JUDGES = list("cadeb"), 150
ISR, KENDALL, WEAK = rm.ISR(ITEMS, 0.8), rm.Mallows(ITEMS, 0.7), rm.Mallows(ITEMS, 0.15)
LUCE = rm.PlackettLuce(dict(zip(ITEMS, [8, 5, 3, 2, 1], strict=True)))
NULL = rm.Uniform(items=ITEMS)
Rng = np.random.Generator


def covers(truth: Any, name: str, method: str) -> Callable[[rm.Rankings, Rng], Any]:
    logs = np.log(truth.worth) if isinstance(truth, rm.PlackettLuce) else None
    target = getattr(truth, name) if logs is None else logs["a"] - logs.mean()

    def check(data: rm.Rankings, rng: Rng) -> tuple[bool, bool]:
        result = rm.fit(type(truth)(), data)
        table = (
            result.bootstrap(199, rng).conf_int()
            if method == "bootstrap"
            else result.conf_int(method=method)
        )
        return table.loc[name, "lower"] <= target <= table.loc[name, "upper"], result.weak_center

    return check


def rejects(test: Callable[[rm.Rankings, Rng], rm.TestResult]) -> Callable[[rm.Rankings, Rng], Any]:
    return lambda data, rng: (test(data, rng).pvalue <= 0.05, False)


def fits(model: Any, statistic: str) -> Callable[[rm.Rankings, Rng], Any]:
    return rejects(
        lambda data, rng: rm.fit(model, data).goodness_of_fit(19, rng, statistic=statistic)
    )


def vuong(data: rm.Rankings, rng: Rng) -> rm.TestResult:
    """Under an even mixture of two Mallows models, each of the two centres is as good."""
    return rm.vuong_test(*(rm.fit(rm.Mallows(part.center), data) for part in HALVES.components))


HALVES = rm.Mixture([KENDALL, rm.Mallows(list("dcabe"), 0.7)], proportions=[0.5, 0.5])
# name: the truth, the event counted, and the share of the repeats that it gets
STUDIES = {
    "Wald interval, ISR p": (ISR, covers(ISR, "p", "wald"), 1),
    "Profile interval, ISR p": (ISR, covers(ISR, "p", "profile"), 1),
    "Bootstrap interval, ISR p": (ISR, covers(ISR, "p", "bootstrap"), 0.25),
    "Wald interval, Kendall θ": (KENDALL, covers(KENDALL, "theta", "wald"), 1),
    "Profile interval, Kendall θ": (KENDALL, covers(KENDALL, "theta", "profile"), 1),
    "Wald interval, log-worth": (LUCE, covers(LUCE, "log_worth[a]", "wald"), 1),
    "Wald interval, θ = 0.03": (
        rm.Mallows(ITEMS, 0.03),
        covers(rm.Mallows(ITEMS, 0.03), "theta", "wald"),
        1,
    ),
    "Goodness of fit, ISR, Pearson": (ISR, fits(rm.ISR(), "pearson"), 1),
    "Goodness of fit, Kendall, pairwise": (KENDALL, fits(rm.Mallows(), "pairwise"), 0.5),
    "Goodness of fit, Plackett-Luce, rank": (LUCE, fits(rm.PlackettLuce(), "rank"), 0.5),
    "Stated centre, θ = 0.15": (
        WEAK,
        rejects(lambda d, rng: rm.fit(rm.Mallows(), d).test_center(ITEMS, 19, rng)),
        1,
    ),
    "Stated centre, θ = 0.7": (
        KENDALL,
        rejects(lambda d, rng: rm.fit(rm.Mallows(), d).test_center(ITEMS, 19, rng)),
        0.25,
    ),
    "Vuong": (HALVES, rejects(vuong), 1),
    "Friedman": (NULL, rejects(lambda data, rng: rm.uniformity_test(data)), 1),
    "Groups": (
        ISR,
        rejects(lambda d, rng: rm.group_test(d, rng.integers(3, size=JUDGES), 99, rng)),
        1,
    ),
    "1 against 2 clusters": (
        LUCE,
        rejects(lambda d, rng: rm.cluster_test(rm.PlackettLuce(), d, 1, 19, rng, n_starts=2)),
        0.125,
    ),
}


def repeat(name: str, top: bool, seed: int) -> tuple[bool, bool]:
    truth, event, _ = STUDIES[name]
    rng = np.random.default_rng([list(STUDIES).index(name), top, seed])
    data = truth.sample(JUDGES, rng)
    if top:
        half = JUDGES // 2
        data = rm.Rankings.concat(
            [data.select_rows(slice(half)), data.select_rows(slice(half, None)).truncate(2)]
        )
    return event(data, rng)


def main(repeats: int) -> None:
    print("| study | repeats | complete | top-k | flagged as near uniform |\n" + "|---" * 5 + "|")
    for name, (_, _, share) in STUDIES.items():
        n = int(repeats * share)
        runs = [
            pd.DataFrame(Parallel(-1)(delayed(repeat)(name, top, s) for s in range(n)))
            for top in (False, True)
        ]
        flagged = pd.concat(runs)[1].mean()
        rates = " | ".join(f"{run[0].mean():.1%}" for run in runs)
        print(f"| {name} | {n:,} | {rates} | {f'{flagged:.0%}' if flagged else ''} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3200)
