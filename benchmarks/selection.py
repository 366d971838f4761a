"""How often comparison finds a known truth, in seeded simulations.

    python benchmarks/selection.py [models] [three] [clusters] [intervals]

Top-k rows keep the best third of the items, and at least two.
"""

import sys
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from joblib import Parallel, delayed

import rankmodels as rm

Rng = np.random.Generator
RIVALS = {
    "Uniform": rm.Uniform(),
    "ISR": rm.ISR(),
    "Kendall": rm.Mallows(),
    "Cayley": rm.Mallows(distance="cayley"),
    "Plackett-Luce": rm.PlackettLuce(),
}
# ISR takes seconds a fit from 15 items on.
REPEATS = {5: 60, 10: 30, 15: 5, 30: 4}


def luce(m: int, spread: float, rng: Rng) -> rm.PlackettLuce:
    return rm.PlackettLuce(dict(enumerate(np.exp(rng.normal(0, spread, m)))))


TRUTHS: dict[str, Callable[[int, Rng], Any]] = {
    "Uniform": lambda m, rng: rm.Uniform(items=range(m)),
    "ISR": lambda m, rng: rm.ISR(rng.permutation(m), 0.8),
    "Kendall": lambda m, rng: rm.Mallows(rng.permutation(m), 4 / m),
    "Cayley": lambda m, rng: rm.Mallows(rng.permutation(m), 1.5, "cayley"),
    "Plackett-Luce": lambda m, rng: luce(m, 1.0, rng),
}
CLUSTERS: dict[str, Callable[[Any], Any]] = {
    "Kendall": lambda order: rm.Mallows(order, 0.4),
    "ISR": lambda order: rm.ISR(order, 0.8),
    "Cayley": lambda order: rm.Mallows(order, 1.5, "cayley"),
    "Plackett-Luce": lambda order: rm.PlackettLuce({a: 1.5**-i for i, a in enumerate(order)}),
    "Hamming": lambda order: rm.Mallows(order, 1.2, "hamming"),
    "footrule": lambda order: rm.Mallows(order, 0.3, "footrule"),
    "Spearman": lambda order: rm.Mallows(order, 0.04, "spearman"),
    "Ulam": lambda order: rm.Mallows(order, 1.5, "ulam"),
    "NoisyQuicksort": lambda order: rm.NoisyQuicksort(order, 0.8),
    "generalized Kendall": lambda order: rm.GeneralizedMallows(order, np.linspace(0.6, 0.2, 9)),
}


def repeat(trial: Callable[..., Any], n: int, *setting: Any) -> list[Any]:
    def quietly(seed: int) -> Any:
        warnings.simplefilter("ignore", rm.FitWarning)
        return trial(np.random.default_rng([seed, *str(setting).encode()]), *setting)

    return Parallel(-1)(delayed(quietly)(seed) for seed in range(n))


def show(*cells: Any, is_header: bool = False) -> None:
    print("| " + " | ".join(map(str, cells)) + " |" + f"\n{'|---' * len(cells)}|" * is_header)
    sys.stdout.flush()


def winners(rng: Rng, truth: str, m: int, is_top: bool) -> tuple[str, str]:
    data = TRUTHS[truth](m, rng).sample(100, rng)
    table = rm.compare(data.truncate(max(m // 3, 2)) if is_top else data, RIVALS)
    return table.best, table["aic"].idxmin()


def models() -> None:
    """Each cell counts the samples in which BIC picks the truth, then AIC; and BIC's other picks."""
    show("items", "rows", "samples", *TRUTHS, is_header=True)
    for m, n in REPEATS.items():
        for is_top in (False, True):
            cells = []
            for truth in TRUTHS:
                bic, aic = map(Counter, zip(*repeat(winners, n, truth, m, is_top), strict=True))
                others = ", ".join(f"{k} {v}" for k, v in bic.most_common() if k != truth)
                cells.append(f"{bic[truth]}; {aic[truth]}" + f" ({others})" * bool(others))
            show(m, "top-k" if is_top else "complete", n, *cells)


def faint_winners(rng: Rng, truth: str) -> tuple[bool, bool]:
    faint = {"Kendall": rm.Mallows(range(10), 0.1), "Plackett-Luce": luce(10, 0.6, rng)}
    data = faint.get(truth, rm.Uniform(items=range(10))).sample(100, rng)
    table = rm.compare(data, {name: RIVALS[name] for name in ("Uniform", *faint)})
    return table.best == truth, table["aic"].idxmin() == truth


def three() -> None:
    """Faint signals at 10 items, with three rivals."""
    show("truth", "BIC", "AIC", is_header=True)
    for truth in ("Uniform", "Plackett-Luce", "Kendall"):
        show(truth, *(f"{rate:.0%}" for rate in np.mean(repeat(faint_winners, 600, truth), axis=0)))


def chosen_clusters(rng: Rng, family: str, k: int, most: int) -> int:
    # Two halves exchanged, and a reversal, are far apart under every distance.
    order = rng.permutation(10)
    parts = [CLUSTERS[family](center) for center in (order, np.roll(order, 5), order[::-1])[:k]]
    data = rm.Mixture(parts, proportions=[1 / k] * k).sample(200, rng)
    model = type(parts[0])(**parts[0].options)
    return rm.choose_clusters(model, data, range(1, most + 1)).best


def clusters() -> None:
    """10 items and 200 judges. Each cell counts the choices of 1, 2, ... clusters."""
    show("family", "true number", "samples", "chosen: 1", "2", "3", "4", is_header=True)
    for family in CLUSTERS:
        is_quick = family in ("Kendall", "Plackett-Luce")
        for k in (1, 2, 3) if family in RIVALS else (1,):
            n, most = (20, 4) if is_quick else (10, 2) if k == 1 else (4, k + 1)
            chosen = Counter(repeat(chosen_clusters, n, family, k, most))
            show(family, k, n, *(chosen[j] if j <= most else "" for j in range(1, 5)))


def covered(rng: Rng, family: str, m: int, value: float) -> float:
    if family == "ISR":
        truth: Any = rm.ISR(range(m), value)
    elif family == "generalized Kendall":
        truth = rm.GeneralizedMallows(range(m), [value] * (m - 1))
    else:
        truth = rm.Mallows(range(m), value, family.lower())
    ends = rm.fit(type(truth)(**truth.options), truth.sample(100, rng)).conf_int()
    return float(((ends["lower"] <= value) & (value <= ends["upper"])).mean())


def intervals() -> None:
    """Coverage of the default 95% interval, with 100 judges."""
    thetas, ps = (0.0, 0.03, 0.06, 0.1, 0.2, 0.5), (0.5, 0.52, 0.55, 0.58, 0.62, 0.8)
    settings = [
        *(("Kendall", m, thetas, 1000) for m in (5, 10)),
        ("ISR", 5, ps, 1000),
        ("ISR", 10, ps, 100),
        ("Cayley", 5, (0.0, 0.1, 0.2, 0.35, 0.5, 1.0), 1000),
        *(("generalized Kendall", m, thetas, 200) for m in (5, 10)),
    ]
    show("model", "items", "samples", "dispersion: coverage", is_header=True)
    for family, m, values, n in settings:
        rates = (f"{v:g}: {np.mean(repeat(covered, n, family, m, v)):.1%}" for v in values)
        show(family, m, f"{n:,}", ", ".join(rates))


if __name__ == "__main__":
    studies = {study.__name__: study for study in (models, three, clusters, intervals)}
    for name in sys.argv[1:] or studies:
        studies[name]()
        print()
