"""Independent starts, each improved by bold moves of its own.

No start borrows from another, so two that end at the same height are evidence that it is the top.
What they found is then recombined, which may reach higher but is evidence of nothing.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from rankmodels import limits
from rankmodels._tasks import progress, run_tasks
from rankmodels._types import Array
from rankmodels.core.likelihood import Aim, Likelihood, Run
from rankmodels.core.parameters import Values
from rankmodels.fitting.climb import short_run
from rankmodels.limits import SAME_MAXIMUM


class _Start(NamedTuple):
    """Where a start has got to, and how many bold moves from there have failed."""

    run: Run
    failures: int = 0
    # The peaks that it has just seen on the way.
    seen: tuple[Run, ...] = ()


@dataclass
class Exploration:
    likelihood: Likelihood
    weights: Array
    rng: np.random.Generator
    starts: list[_Start] = field(default_factory=list)
    seen: list[Run] = field(default_factory=list)
    n_climbs: int = 0
    n_to_agree: int = limits.AGREEING_STARTS

    def ranked(self) -> list[_Start]:
        return sorted(self.starts, key=lambda start: -start.run.objective)

    @property
    def best(self) -> Run:
        return max(self.seen, key=lambda run: run.objective)

    @property
    def n_agreeing(self) -> int:
        floor = self.best.objective - SAME_MAXIMUM
        return sum(not start.run.objective < floor for start in self.starts)

    @property
    def have_agreed(self) -> bool:
        return self.n_agreeing >= min(self.n_to_agree, len(self.starts))

    def search(
        self, n_starts: int, given: list[Values], most_climbs: int, may_add: bool = False
    ) -> None:
        """Until enough starts agree on a peak that has withstood bold moves, or the climbs run out."""
        self._add([*given, *[None] * n_starts])
        n_first = len(self.starts)
        for _ in progress(count(), "Starts"):
            if self.n_climbs >= most_climbs:
                return
            heights = np.array([start.run.objective for start in self.starts])
            is_best = ~(heights < heights.max() - SAME_MAXIMUM)
            factor = self.likelihood.patience if self.have_agreed else 1
            patience = limits.patience(n_first, int((~is_best).sum()), factor)
            by_height = np.argsort(-heights, kind="stable").tolist()
            failures = np.array([start.failures for start in self.starts])
            leaders = [at for at in by_height if is_best[at] and failures[is_best].sum() < patience]
            chasers = [at for at in by_height if not is_best[at] and failures[at] < patience / 2]
            if self.have_agreed:
                chasers = []
                if not leaders:
                    return
            if chosen := [*leaders[:1], *chasers, *leaders[1:]][:2]:
                self._improve(chosen)
            elif may_add:
                self._add([None] * 2)
            else:
                return

    def try_dear_moves(self) -> None:
        """The dear starts once, and the moves for as long as they gain."""
        for values in self.likelihood.dear_starts(self.best.values, self.weights):
            self.seen.append(self._climb(values, -np.inf))
        for _ in progress(range(2 * self.likelihood.n_plain_models), "Centres"):
            before = self.best
            for values in self.likelihood.dear_moves(before.values, self.weights):
                self.seen.append(self._climb(values, -np.inf))
                if self.best.objective > before.objective + SAME_MAXIMUM:
                    break
            else:
                return

    def recombine(self, most_climbs: int) -> None:
        """Climb from the best peaks' parts and, unless the starts agree on it, go on from the best."""
        if (recombiner := self.likelihood.recombiner(self.weights)) is None:
            return
        n_shown, last_gain, most_climbs = 0, self.n_climbs, self.n_climbs + most_climbs
        for _ in progress(count(), "Starts"):
            before, have_agreed = self.best, self.have_agreed
            patience = len(self.starts) * limits.RECOMBINING_PATIENCE[have_agreed]
            if self.n_climbs >= min(most_climbs, last_gain + patience):
                return
            for run in sorted(self.seen[n_shown:], key=lambda run: -run.objective):
                recombiner.add(run.values, run.objective)
            n_shown = len(self.seen)
            at_once = 2 * limits.MOVES_AT_ONCE
            proposals = recombiner.proposals(min(at_once, most_climbs - self.n_climbs), self.rng)
            self._run_each(partial(self._climb_from, before.objective), proposals)
            if not have_agreed and self.n_climbs + at_once <= most_climbs:
                self._run_each(self._perturb, [_Start(self.best)] * 2)
            elif not proposals:
                return
            if self.best.objective > before.objective + SAME_MAXIMUM:
                last_gain = self.n_climbs

    def _run_each(self, task: Callable[..., _Start], inputs: Iterable[object]) -> list[_Start]:
        inputs = list(inputs)
        jobs = list(zip(inputs, self.rng.spawn(len(inputs)), strict=True))
        ends = run_tasks(lambda job: task(*job), jobs, "Starts", self.likelihood.thread_work)
        self.seen += [run for end in ends for run in end.seen]
        self.n_climbs += sum(max(len(end.seen), 1) for end in ends)
        return ends

    def _add(self, given: list[Values | None]) -> None:
        self.starts += self._run_each(self._begin, enumerate(given, len(self.starts)))

    def _improve(self, chosen: list[int]) -> None:
        improved = self._run_each(self._perturb, (self.starts[at] for at in chosen))
        for at, start in zip(chosen, improved, strict=True):
            self.starts[at] = start

    def _climb(self, values: Values, floor: float) -> Run:
        total = self.weights.sum()
        slack, reach = limits.SLACK * min(1.0, total / 50), 3 + limits.REACH * total
        aim = Aim(slack, limits.EXPLORING_SWEEP_NS, floor, reach)
        return short_run(self.likelihood, values, self.weights, aim)

    def _begin(self, start: tuple[int, Values | None], rng: np.random.Generator) -> _Start:
        number, values = start
        values = self.likelihood.restart(self.weights, number, rng) if values is None else values
        return self._climb_from(-np.inf, values, rng)

    def _climb_from(self, floor: float, values: Values, rng: np.random.Generator) -> _Start:
        run = self._climb(values, floor)
        return _Start(run, seen=(run,))

    def _perturb(self, start: _Start, rng: np.random.Generator) -> _Start:
        best, failures = start.run, start.failures
        seen: list[Run] = []
        for _ in range(limits.MOVES_AT_ONCE):
            if self.likelihood.n_plain_models > 1 and rng.random() < limits.THINNING_CHANCE:
                changed: Values | None = self._without_some_rows(best.values, rng)
            else:
                changed = self.likelihood.perturb(best.values, self.weights, rng)
            if changed is None:
                return _Start(best, limits.MAX_PATIENCE, tuple(seen))
            seen.append(run := self._climb(changed, best.objective))
            failures = 0 if run.objective > best.objective + SAME_MAXIMUM else failures + 1
            best = max(best, run, key=lambda each: each.objective)
        return _Start(best, failures, tuple(seen))

    def _without_some_rows(self, values: Values, rng: np.random.Generator) -> Values:
        """A peak that only some rows make is gone without them (Elidan and others 2002)."""
        is_kept = rng.random(len(self.weights)) > limits.THINNED_SHARE
        aim = Aim(30 * limits.SLACK, limits.EXPLORING_SWEEP_NS / 5)
        return short_run(self.likelihood, values, self.weights * (is_kept + 1e-6), aim).values
