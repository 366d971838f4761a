"""How close simulated likelihoods are to the truth, and whether ``llf_se`` says so.

Run ``python benchmarks/simulated.py [items ...] [part of a model's name ...]``.

At 10 items the truth is the sum over all orderings, and listing is switched off so that rows are
simulated. Past that it is a run with 8 times as many draws, whose own error is counted too.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

import rankmodels as rm
from rankmodels import limits
from rankmodels._kernels.permutations import all_orders
from rankmodels.core.distribution import tie_alone
from rankmodels.data.rows import Rows
from rankmodels.families import quicksort
from rankmodels.orders import completions, family, guides

LISTED_ITEMS, LONGER, JUDGES = 10, 8, 12
ROUNDING = 1e-12


class Careful(rm.RankDistribution):
    """The model of docs/extending.md."""

    parameters = {"center": rm.Center(), "care": rm.Real(0, 1)}  # noqa: RUF012

    def initial_values(self, rows: Rows, weights: np.ndarray) -> dict[str, float]:
        return {"care": 0.5}

    def log_complete(self, orders: np.ndarray, center: np.ndarray, care: float) -> np.ndarray:
        ranks = np.argsort(center)[orders]
        best_left = np.minimum.accumulate(ranks[:, ::-1], axis=1)[:, ::-1]
        n_left = np.arange(orders.shape[1], 0, -1)
        return np.log(care * (ranks == best_left) + (1 - care) / n_left).sum(axis=1)


def models(m: int, strength: int) -> list[Any]:
    """Every model, at a weak (0), moderate (1) or strong (2) concentration."""
    items, p = range(m), (0.6, 0.8, 0.95)[strength]
    size = (0.3, 1.0, 3.0)[strength]
    thetas = {name: size * d.scale(m) for name, d in rm.distances.BY_NAME.items()}
    thetas |= dict.fromkeys(["ulam", "cayley", "hamming"], (1.0, 3.5, 5.5)[strength])
    stages = np.linspace(1.4, 0.6, m)
    worths = np.exp(size * np.random.default_rng(0).normal(size=m))
    return [
        *(rm.ISR(items, p, way) for way in ("forward", "backward", "binary")),
        rm.NoisyQuicksort(items, p),
        *(rm.Mallows(items, theta, name) for name, theta in thetas.items()),
        *(
            rm.GeneralizedMallows(items, thetas[name] * stages[: m - (name != "hamming")], name)
            for name in ("kendall", "cayley", "hamming")
        ),
        rm.PlackettLuce(dict(zip(items, worths, strict=True))),
        Careful(items, (0.15, 0.5, 0.9)[strength]),
    ]


def patterns(m: int) -> dict[str, np.ndarray]:
    """For each position, the first position of its group."""
    at = np.arange(m)
    return {
        **{f"top-{k}": np.minimum(at, k) for k in (1, 3, 5)},
        "tied": np.array([0, m // 3, 2 * m // 3])[(at >= m // 3) * 1 + (at >= 2 * m // 3)],
        "unknown": np.where(np.isin(at, [1, m // 3, 2 * m // 3]), at, 0),
    }


def hide(complete: rm.Rankings, group: np.ndarray) -> rm.Rankings:
    """The rankings without the order within each group of positions."""
    order, m = complete.rows.order[complete.inverse], complete.n_items
    pattern = np.tile(group.astype(np.int16), (len(order), 1))
    rows = Rows.regrouped(order, pattern, np.full(len(order), m), m)
    return rm.Rankings.from_rows(complete.items, rows)


def first_choices(m: int) -> rm.Rankings:
    return rm.Rankings.from_orderings([[i] for i in range(m)], missing="below", items=range(m))


@contextmanager
def patched(**changes: float) -> Iterator[None]:
    caches = (guides._ladder, guides.sample, completions._drawn, family._lone_table)
    caches += (quicksort._ties_ns,)
    with ExitStack() as stack:
        for name, value in changes.items():
            stack.enter_context(patch.object(limits, name, value))
        for cache in caches:
            cache.cache_clear()
            stack.callback(cache.cache_clear)
        yield


def unlisted() -> Any:
    return patched(MAX_LISTED=1, LUCE_GROUPED_ITEMS=0, CAYLEY_STEPS=0, QUICKSORT_TIE=0)


def longer() -> Any:
    names = [
        "FEWEST_COMPLETIONS",
        "MOST_COMPLETIONS",
        "RUNG_DRAWS",
        "CAYLEY_JOININGS",
        "LUCE_RACES",
    ]
    changes = {name: LONGER * getattr(limits, name) for name in names}
    return patched(**changes, RUNG_CHAINS=3 * limits.RUNG_CHAINS)


def enumerator(model: Any) -> Callable[[rm.Rankings], float]:
    """The log-likelihood of rows of one pattern, from the probabilities of all orderings."""
    alone, orders = tie_alone(model), all_orders(len(model.items))
    values = alone.parameters.fixed
    chances = np.exp(
        [alone.on(Rows.complete(part)).log_prob(values).log_p for part in np.split(orders, 72)]
    )

    def llf(data: rm.Rankings) -> float:
        ((group, index, order),) = data.rows.patterns
        digits = np.array(group, np.int64)

        def keys(rows: np.ndarray) -> np.ndarray:
            return sum(
                label * len(group) ** rows[:, at].astype(np.int64)
                for at, label in enumerate(digits)
            )

        every = keys(orders)
        sums = [chances.ravel()[every == key].sum() for key in keys(order)]
        return float(data.counts[index] @ np.log(sums))

    return llf


def score(model: Any, data: rm.Rankings) -> tuple[float, float]:
    try:
        log_p = model.logpmf(data)
    except rm.FitError:
        return np.nan, np.nan
    return log_p.sum(), log_p.attrs["llf_se"]


def study(m: int, number: int) -> dict[str, Any]:
    """One model's figures, over three concentrations, five patterns and two samples."""
    cases, totals, largest = [], [], 0.0
    with unlisted() if m <= LISTED_ITEMS else patched():
        for strength in range(3):
            model = models(m, strength)[number]
            with suppress(rm.FitError):
                first = model.pmf(first_choices(m))
                totals.append(first.sum())
                largest = max(largest, first.max())
            for seed, group in enumerate(2 * list(patterns(m).values())):
                data = hide(model.sample(JUDGES, rng=10 * strength + seed), group)
                cases.append((model, data, *score(model, data)))
    simulated = [case for case in cases if case[3] > 0]
    with longer():
        exact = {
            model: enumerator(model) for model in {c[0] for c in simulated if m <= LISTED_ITEMS}
        }
        truths = [
            (exact[model](data), 0.0) if exact else score(_with_more_particles(model), data)
            for model, data, *_ in simulated
        ]
    llf, error = np.reshape([case[2:] for case in simulated], (-1, 2)).T
    truth, truth_error = np.reshape(truths, (-1, 2)).T
    z = np.abs(llf - truth) / (np.hypot(error, truth_error) + ROUNDING)
    if "-v" in sys.argv:
        for case, value in zip(simulated, truth, strict=True):
            print(
                [c is case for c in cases].index(True),
                f"{case[2]:.3f} {case[2] - value:.3f} {case[3]:.3f}",
            )
    return {
        "items": m,
        "model": model.name,
        "first choices off by": np.abs(np.array(totals) - 1).max(),
        "first choices refused": 3 - len(totals),
        "largest pmf": largest,
        "refused": sum(np.isnan(case[3]) for case in cases),
        "simulated": len(simulated),
        "within 2 se": int((z <= 2).sum()),
        "largest z": z.max(initial=0),
        "median se": np.median(error) if len(error) else 0.0,
        "largest se": error.max(initial=0),
    }


def _with_more_particles(model: Any) -> Any:
    if not isinstance(model, rm.ISR):
        return model
    return rm.ISR(model.center, model.p, model.insertion, n_particles=2048 * LONGER)


def main(arguments: list[str]) -> None:
    sizes = [int(word) for word in arguments if word.isdigit()] or [10, 12, 30]
    names = [word for word in arguments if word[0].isalpha()] or [""]
    rows = []
    for m in sizes:
        for number, model in enumerate(models(m, 0)):
            if any(name in model.name for name in names):
                rows.append(study(m, number))
                print(
                    *(f"{v:.3g}" if isinstance(v, float) else v for v in rows[-1].values()),
                    sep=" | ",
                    flush=True,
                )
    print(pd.DataFrame(rows).groupby("items")[["refused", "simulated", "within 2 se"]].sum())


if __name__ == "__main__":
    main(sys.argv[1:])
