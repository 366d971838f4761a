"""Looks for cliffs: every model on every kind of row, at the sizes given.

    python benchmarks/sweep.py [ITEMSxROWS ...] [model ...]
    python benchmarks/sweep.py limits [model ...]

A cell gives the seconds for three steps: the fit; its summary, which has the criteria of `compare` and
is what the command prints; and two resamples. "…" is a step that ran out of time, and ends the cell.
"limits" fits 50 complete rows of as many items as each model takes.
"""

import sys
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import islice

from cases import KINDS, each_within, judges

import rankmodels as rm
from rankmodels.cli import MODELS

PATIENCE = 10
# Where a fit takes fewer items than the model does.
FITTED_ITEMS = {"isr-binary": 50, "plackett-luce": rm.limits.LUCE_RANKED_ITEMS}


def steps(model: rm.RankDistribution, data: rm.Rankings) -> Iterator[str]:
    try:
        result = rm.fit(model, data)
    except rm.FitError:
        yield "no"
        return
    yield "done"
    result.summary()
    yield "done"
    result.bootstrap(2, rng=0)
    yield "done"


def shown(seconds: float, outcome: str | None) -> str:
    return f"{seconds:.1f}" if outcome == "done" else outcome or "…"


def cell(model: rm.RankDistribution, data: rm.Rankings) -> str:
    outcomes = each_within(PATIENCE, partial(steps, model, data))
    return " / ".join(shown(seconds, outcome) for seconds, outcome, _ in outcomes)


def compile_for(model: rm.RankDistribution) -> None:
    """Once here, since each cell's process would do it again."""
    for data in [*(judges(9, 40, kind) for kind in KINDS), judges(14, 200), judges(22, 6)]:
        list(islice(steps(model, data), 2))


def at_limits(names: list[str]) -> None:
    print("| model | items | seconds | MB |\n" + "|---" * 4 + "|")
    for name in names:
        model = MODELS[name]
        compile_for(model)
        m = FITTED_ITEMS.get(name, model.max_items)
        fit = partial(islice, steps(model, judges(m, 50)), 1)
        seconds, outcome, peak = each_within(6 * PATIENCE, fit)[0]
        print(f"| {model.name} | {m:,} | {shown(seconds, outcome)} | {peak:,.0f} |", flush=True)


def main(arguments: list[str]) -> None:
    names = [name for name in MODELS if name in arguments] or [*MODELS][:-1]
    if "limits" in arguments:
        return at_limits(names)
    sizes = [[*map(int, text.split("x"))] for text in arguments if text not in MODELS]
    print(f"| model | items × rows | {' | '.join(KINDS)} |\n" + "|---" * (2 + len(KINDS)) + "|")
    for name in names:
        compile_for(MODELS[name])
        for m, n in sizes:
            cells = [cell(MODELS[name], judges(m, n, kind)) for kind in KINDS]
            print(f"| {MODELS[name].name} | {m} × {n:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", rm.FitWarning)
    main(sys.argv[1:])
