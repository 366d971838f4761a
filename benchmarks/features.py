"""Times every public feature, warm, on small and large simulated inputs, with peak memory.

    python benchmarks/features.py [--peers] [part of a case's name ...]

Memory is the peak that tracemalloc sees during the call, which includes the kernels' arrays. A case
is stopped after 8 seconds. Run it twice if the kernels have not been compiled yet.
``--peers`` runs benchmarks/peers.py afterwards.
"""

import contextlib
import importlib.util
import io
import signal
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from more_features import preference_cases

import rankmodels as rm
from rankmodels import cli
from rankmodels._threads import interruptible

type Cases = Iterator[tuple[str, Callable[[], Any]]]
PATIENCE = 8
KINDS = ("complete", "top-3", "ties", "subsets", "unknown")


def simulate(m: int, n: int, kind: str = "complete", seed: int = 0) -> rm.Rankings:
    """Rows from two Plackett-Luce populations, which none of the models fits exactly."""
    rng = np.random.default_rng(seed)
    utility = np.linspace(0, 3, m)[np.array([rng.permutation(m), rng.permutation(m)])]
    scores = utility[(rng.random(n) < 0.25) * 1] + rng.gumbel(size=(n, m))
    frame = pd.DataFrame(scores, columns=[f"item {i}" for i in range(m)])
    hidden = rng.permuted(np.tile(np.arange(m), (n, 1)), axis=1)
    if kind == "ties":
        return rm.Rankings.from_scores((frame * m / 3).round())
    if kind == "subsets":
        return rm.Rankings.from_scores(frame.mask(hidden >= 4), missing="absent")
    if kind == "unknown":
        return rm.Rankings.from_ranks(
            frame.rank(axis=1, ascending=False).mask(hidden < 3), missing="unknown"
        )
    data = rm.Rankings.from_scores(frame)
    return data.truncate(3) if kind == "top-3" else data


def fresh(data: rm.Rankings) -> rm.Rankings:
    """The same data without what earlier calls have cached on it."""
    return data.take(np.arange(len(data)))


def fit(model: rm.RankDistribution, data: rm.Rankings, **options: Any) -> rm.FitResult:
    return rm.fit(model, fresh(data), **options)


def data_cases(folder: Path) -> Cases:
    for n in (100, 100_000, 1_000_000):
        data, size = simulate(10, n), f"10 × {n:,}"
        ranks, top = data.to_ranks(), data.truncate(3)
        yield f"from_ranks, {size}", partial(rm.Rankings.from_ranks, ranks)
        yield (
            f"from_ranks top-3, {size}",
            partial(rm.Rankings.from_ranks, top.to_ranks(), missing="below"),
        )
        yield f"from_scores, {size}", partial(rm.Rankings.from_scores, ranks)
        yield f"from_orderings, {size}", partial(rm.Rankings.from_orderings, data.to_orderings())
        long = partial(rm.Rankings.from_long, judge="judge", item="item", rank="rank")
        yield f"from_long, {size}", partial(long, data.to_long())
        for method in (
            "to_ranks",
            "to_orderings",
            "to_long",
            "describe",
            "pairwise_counts",
            "frequencies",
        ):
            yield f"{method}, {size}", getattr(data, method)
        yield f"truncate, {size}", partial(data.truncate, 3)
        yield f"select_items, {size}", partial(data.select_items, data.items[:5])
        yield f"concat, {size}", partial(rm.Rankings.concat, [data, top])
        yield f"groupby, {size}", partial(data.groupby, np.arange(n) % 5)
        ranks.to_csv(folder / "ranks.csv", index=False)
        yield (
            f"read_table ranks, {size}",
            partial(rm.read_table, folder / "ranks.csv", layout="ranks"),
        )
        if n > 100_000:
            continue
        pd.DataFrame(data.to_orderings().tolist()).add_prefix("rank").to_csv(
            folder / "o.csv", index=False
        )
        yield (
            f"read_table orderings, {size}",
            partial(rm.read_table, folder / "o.csv", layout="orderings"),
        )
        data.to_orderings().map(";".join).to_csv(folder / "d.csv", index=False)
        yield (
            f"read_table delimited, {size}",
            partial(rm.read_table, folder / "d.csv", layout="delimited"),
        )
        data.to_long().to_csv(folder / "l.csv", index=False)
        long = partial(rm.read_table, layout="long", judge="judge", item="item", rank="rank")
        yield f"read_table long, {size}", partial(long, folder / "l.csv")
        ranks.head(10_000).to_excel(folder / "r.xlsx", index=False)
        yield (
            f"read_table Excel, 10 × {min(n, 10_000):,}",
            partial(rm.read_table, folder / "r.xlsx", layout="ranks"),
        )
        yield f"write_preflib, {size}", partial(rm.write_preflib, data, folder / "p.soc")
        rm.write_preflib(data, folder / "p.soc")
        yield f"read_preflib, {size}", partial(rm.read_preflib, folder / "p.soc")
        yield (
            f"command, {size}",
            partial(cli.main, ["compare", str(folder / "ranks.csv"), "--layout", "ranks"]),
        )
        yield from r_cases(data, size, folder)


def r_cases(data: rm.Rankings, size: str, folder: Path) -> Cases:
    import r_compat

    yield f"R: write_rds, {size}", partial(r_compat.write_rds, data, folder / "x.rds")
    r_compat.write_rds(data, folder / "x.rds")
    yield f"R: read_rds, {size}", partial(r_compat.read_rds, folder / "x.rds", form="data.frame")
    if importlib.util.find_spec("rpy2"):
        yield f"R: to_r, {size}", partial(r_compat.to_r, data, "Rankcluster")
        yield (
            f"R: from_r, {size}",
            partial(r_compat.from_r, r_compat.to_r(data, "Rankcluster"), "Rankcluster"),
        )


def model_cases() -> Cases:
    for m, n in ((6, 200), (11, 2000), (24, 100)):
        for kind in KINDS:
            data = simulate(m, n, kind)
            for model in cli.MODELS.values():
                case = f"{model.name}, {kind}, {m} × {n:,}"
                yield f"fit {case}", partial(fit, model, data)
                worth = np.exp(-np.arange(m) / m)
                values = {
                    "center": data.items,
                    "p": 0.75,
                    "theta": 2 / m,
                    "worth": dict(zip(data.items, worth, strict=True)),
                    "weights": 2 / m * worth[:-1],
                    "damping": worth[:-1],
                }
                if isinstance(model, rm.GeneralizedMallows):
                    values["theta"] = worth[: m - (model.distance != "hamming")]
                known = type(model)(
                    **model.arguments(),
                    items=data.items,
                    **{k: values[k] for k in model.parameters if k in values},
                )
                yield f"logpmf {case}", partial(known.logpmf, data)
                if kind == "complete":
                    yield f"sample {case}", partial(known.sample, n, 0)
                    yield f"pairwise_probabilities {case}", known.pairwise_probabilities
                    yield f"rank_probabilities {case}", known.rank_probabilities


def scale_cases() -> Cases:
    rng = np.random.default_rng(0)
    chosen = (
        rng.integers(1000, size=(100_000, 1)) + rng.integers(1, 200, (100_000, 5)).cumsum(axis=1)
    ) % 1000
    races = np.take_along_axis(
        chosen, np.argsort(-chosen / 500 - rng.gumbel(size=chosen.shape)), axis=1
    )
    for missing in ("absent", "below"):
        data = rm.Rankings.from_orderings(races, missing=missing)
        yield (
            f"scale: Plackett-Luce, 5 of 1,000 × 100,000, {missing}",
            partial(fit, rm.PlackettLuce(), data),
        )
    for truth, m in ((rm.ISR, 50), (rm.NoisyQuicksort, 100)):
        data = truth(rng.permutation(m), 0.9).sample(200, rng)
        yield f"scale: {truth.__name__}, {m} × 200", partial(fit, truth(), data)
    for m in (50, 100, 500):
        yield f"scale: Kendall, {m} × 20", partial(fit, rm.Mallows(), simulate(m, 20))
    for name, m in (
        ("footrule", 200),
        ("spearman", 22),
        ("spearman", 100),
        ("ulam", 60),
        ("ulam", 100),
    ):
        yield f"scale: {name}, {m} × 200", partial(fit, rm.Mallows(distance=name), simulate(m, 200))
    for n in (3000, 30_000):
        for model in (rm.ISR(), rm.Mallows(), rm.PlackettLuce()):
            yield f"scale: {model.name}, 12 × {n:,}", partial(fit, model, simulate(12, n))


def mixture_cases() -> Cases:
    for m, n, kind in (
        (6, 200, "complete"),
        (6, 200, "top-3"),
        (11, 2000, "complete"),
        (11, 20_000, "complete"),
    ):
        data = simulate(m, n, kind)
        for model in (rm.ISR(), rm.Mallows(), rm.PlackettLuce()):
            for k in (2, 4):
                yield (
                    f"mixture: {k} {model.name}, {kind}, {m} × {n:,}",
                    partial(fit, rm.Mixture(model, k), data),
                )


def inference_cases(folder: Path) -> Cases:
    for m, n, kind in ((6, 200, "complete"), (11, 2000, "complete"), (11, 2000, "top-3")):
        data, size = simulate(m, n, kind), f"{kind}, {m} × {n:,}"
        data = data.with_attributes(pd.DataFrame({"age": np.arange(n) % 50}))
        models = [rm.ISR(), rm.Mallows(), rm.PlackettLuce()]
        result, other = rm.fit(models[1], data), rm.fit(models[2], data)
        calls: dict[str, Callable[[], Any]] = {
            "compare": partial(rm.compare, data, models),
            "compare with 5 folds": partial(rm.compare, data, models, cv=5),
            "summary": lambda data=data: str(fit(rm.PlackettLuce(), data).summary()),
            "covariates": partial(fit, rm.RankOrderedLogit("item + item:age"), data),
            "bootstrap 199": partial(result.bootstrap, 199),
            "goodness_of_fit 199": partial(result.goodness_of_fit, 199),
            "goodness_of_fit pairwise 199": partial(
                result.goodness_of_fit, 199, statistic="pairwise"
            ),
            "test_center 199": partial(result.test_center, data.items, 199),
            "profile interval": partial(result.conf_int, method="profile"),
            "residuals": result.residuals,
            "completions": result.completions,
            "vuong_test": partial(rm.vuong_test, result, other),
            "kl_divergence": partial(rm.kl_divergence, result.distribution, other.distribution),
            "uniformity_test": partial(rm.uniformity_test, data),
            "group_test": partial(rm.group_test, data, np.arange(n) % 3),
            "fit_groups": partial(rm.fit_groups, models[1], data, np.arange(n) % 3),
            "choose_clusters 1-3": partial(rm.choose_clusters, models[1], data, range(1, 4)),
            "cluster_test 19": partial(rm.cluster_test, models[1], data, 1, 19),
            "save": partial(rm.save, result, folder / "model.json"),
            "plot rank_heatmap": partial(render, "rank_heatmap", data),
            "plot observed_expected": partial(render, "observed_expected", result),
        }
        for name, call in calls.items():
            yield f"{name}, {size}", call


def render(plot: str, subject: Any) -> None:
    from matplotlib.figure import Figure

    getattr(rm.plotting, plot)(subject, ax=Figure().subplots()).figure.savefig(io.BytesIO())


def measure(call: Callable[[], Any]) -> str:
    """Seconds and peak megabytes. A call of over a second is made only once, and is not traced."""

    def timed() -> float:
        began = time.perf_counter()
        signal.setitimer(signal.ITIMER_REAL, PATIENCE)
        try:
            with interruptible():
                call()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        return time.perf_counter() - began

    try:
        if (first := timed()) > 1:
            return f"{first:.1f} |" if first < PATIENCE else f"> {PATIENCE} |"
        tracemalloc.start()
        timed()
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        return f"{min(first, timed()):.4f} | {peak:.1f}"
    except KeyboardInterrupt:
        tracemalloc.stop()
        return f"> {PATIENCE} |"
    except rm.FitError:
        return "refused |"


def main(arguments: list[str]) -> None:
    wanted = [word for word in arguments if word != "--peers"]
    warnings.simplefilter("ignore", rm.FitWarning)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    print("| case | seconds | peak MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for cases in (
            data_cases(folder),
            model_cases(),
            scale_cases(),
            mixture_cases(),
            inference_cases(folder),
            preference_cases(folder),
        ):
            for case, call in cases:
                if not wanted or any(part in case for part in wanted):
                    with contextlib.redirect_stdout(io.StringIO()):
                        figures = measure(call)
                    print(f"| {case} | {figures} |", flush=True)
    if "--peers" in arguments:
        subprocess.run([sys.executable, Path(__file__).with_name("peers.py")], check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
