"""The sorting models on real data: fit, time, and how many comparisons their judges make.

python benchmarks/sorting.py [folder of PrefLib files]
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

import rankmodels as rm

MODELS = [
    *(rm.ISR(insertion=way) for way in ("forward", "backward", "binary")),
    rm.NoisyQuicksort(),
]
PREFLIB = {
    "breakfast": "00035-00000002.soc",
    "Formula 1": "00052-00000071.soi",
    "skating": "00006-00000001.toc",
    "cities": "00034-00000001.soi",
}


def count_comparisons(model: Any, items: list[int], rng: np.random.Generator) -> int:
    """Run one judge's sort on items that arrive in this order."""
    count, p = 0, model.p

    def ahead(a: int, b: int) -> bool:
        nonlocal count
        count += 1
        return (a < b) == (rng.random() < p)

    if isinstance(model, rm.NoisyQuicksort):
        pending = [items]
        while pending:
            pivot, *others = pending.pop()
            wins = [ahead(other, pivot) for other in others]
            sides = (
                [o for o, won in zip(others, wins, strict=True) if won == side]
                for side in (True, False)
            )
            pending += [side for side in sides if side]
        return count
    listed: list[int] = []
    for item in items:
        low, high = 0, len(listed)
        while low < high:
            probe = {"forward": low, "backward": high - 1, "binary": (low + high) // 2}[
                model.insertion
            ]
            low, high = (low, probe) if ahead(item, listed[probe]) else (probe + 1, high)
        listed.insert(low, item)
    return count


def main(preflib: Path | None) -> None:
    sets = {
        name: rm.datasets.load(name)
        for name in ("rugby", "words", "sports", "APA", "potato_visual")
    }
    if preflib is not None:
        sets |= {
            name: rm.read_preflib(preflib / file, missing="absent")
            for name, file in PREFLIB.items()
        }
    print("| data | model | p | llf | seconds | comparisons |\n" + "|---" * 6 + "|")
    rng = np.random.default_rng(0)
    for name, data in sets.items():
        for model in MODELS:
            result = min((rm.fit(model, data) for _ in range(2)), key=lambda each: each.time)
            sizes = rng.choice(data.rows.size, 2000, p=data.counts / data.nobs)
            counts = [
                count_comparisons(result.distribution, rng.permutation(k).tolist(), rng)
                for k in sizes
            ]
            error = "" if result.exact else f" ± {result.llf_se:.1f}"
            label = f"{name} ({data.n_items} items)" if model is MODELS[0] else ""
            figures = f"{result.distribution.p:.3f} | {result.llf:.1f}{error}"
            figures += f" | {result.time:.3f} | {np.mean(counts):.1f}"
            print(f"| {label} | {model.name} | {figures} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
