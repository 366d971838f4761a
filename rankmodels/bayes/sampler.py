"""The sampler's driver: several chains, run until they agree or the work is spent."""

import copy
import itertools
import math
from functools import partial

import numpy as np
lazy from arviz_stats.base import array_stats

from rankmodels import limits
from rankmodels._kernels.permutations import invert
from rankmodels._tasks import progress, run_tasks
from rankmodels._types import Array
from rankmodels.bayes.chain import Chain, State
from rankmodels.bayes.evidence import bridged
from rankmodels.bayes.labels import Labeller
from rankmodels.bayes.outcome import N_CHAINS, Outcome
from rankmodels.bayes.priors import Coordinates
from rankmodels.bayes.proposals import Likeness
from rankmodels.bayes.target import Target
from rankmodels.core.parameters import Values


def diagnose(series: Array) -> tuple[float, float]:
    """The worst rank-normalised R-hat and effective size, over ``[quantity, chain, draw]``."""
    varying = series[np.ptp(series, axis=(1, 2)) > 0]
    if not len(varying):
        return 1.0, float(series[0].size)
    with np.errstate(all="ignore"):
        r_hat, ess = array_stats.rhat(varying, method="z_scale"), array_stats.ess(varying)
    return float(np.nan_to_num(r_hat, nan=np.inf, posinf=np.inf).max()), float(
        np.nan_to_num(ess).min()
    )


class _Run:
    def __init__(
        self, target: Target, coordinates: Coordinates, label: Labeller, budget_ns: float
    ) -> None:
        self.target, self.coordinates, self.label = target, coordinates, label
        self.budget = budget_ns / target.cost_ns
        self.chains: list[Chain] = []
        self.sweep_work = 4.0 * N_CHAINS * (1 + len(target.center_places))

    @property
    def work_left(self) -> float:
        return self.budget - sum(chain.work for chain in self.chains)

    def begin(self, rng: np.random.Generator) -> None:
        """The first chain starts at the maximum, and the others at other peaks or from the prior."""
        first = Chain(self.target, self.coordinates, rng)
        first.begin_at(self.label.reference)
        first.survey_centers()
        self.chains = [first]
        for number, own in enumerate(rng.spawn(N_CHAINS - 1)):
            chain = copy.copy(first)
            chain.rng, chain.work, chain.surrogates = own, 0.0, dict(first.surrogates)
            chain.trials = {}
            chain.walks, chain.leapfrog = copy.deepcopy((first.walks, first.leapfrog))
            if (peak := self.target.other_peak(number, own)) is None:
                chain.anneal(int(np.clip(self.budget / 500, 3, 30)))
            else:
                chain.begin_at(self.label(peak))
                chain.survey_centers()
            self.chains.append(chain)

    def advance(self, n_sweeps: int, with_jumps: bool) -> list[list[State]]:
        others = [chain.likeness for chain in self.chains] * with_jumps
        before, task = self.work_left, partial(self._advance, n_sweeps, others)
        done = run_tasks(task, self.chains, "Chains", int(3 * self.target.cost_ns / limits.CELL_NS))
        self.chains = [chain for chain, _ in done]
        # A sweep that needs no pass still takes time.
        self.chains[0].work += N_CHAINS * n_sweeps * (1 + len(self.target.center_places)) / 2
        self.sweep_work = (before - self.work_left) / n_sweeps
        return [kept for _, kept in done]

    def _advance(
        self, n_sweeps: int, others: list[Likeness], chain: Chain
    ) -> tuple[Chain, list[State]]:
        kept = chain.run(n_sweeps, others)
        for at, state in enumerate(kept if self.label.log_symmetries else ()):
            if (values := self.label(state.values)) is not state.values:
                u = self.coordinates.of(values, state.u)
                kept[at] = State(
                    u, values, state.log_likelihood, float(self.coordinates.log_prior(u))
                )
        chain.ladder[0] = kept[-1]
        return chain, kept

    def adapt(self, by_chain: list[list[State]], is_pooled: bool) -> None:
        """Fit each likeness to its chain's draws, or if the chains agree, to all of theirs."""
        everyone = self.chains[0].states([state for kept in by_chain for state in kept])
        pooled = self.chains[0].likeness.refitted(everyone)
        can_survey = 100 * sum(len(x.reference) for x in pooled.orders) < self.budget / N_CHAINS
        for chain, kept in zip(self.chains, by_chain, strict=True):
            before, own = chain.likeness, chain.states(kept)
            chain.likeness = pooled if is_pooled else before.refitted(own)
            pairs = zip(before.orders, chain.likeness.orders, strict=True)
            if can_survey and any((old.reference != new.reference).any() for old, new in pairs):
                chain.survey_centers()
        for place in self.chains[0].surrogates:
            tried = [chain.trials.get(place, []) for chain in self.chains]
            shared = is_pooled and self.chains[0].surrogates[place].corrected(
                [*itertools.chain(*tried)]
            )
            for chain, trials in zip(self.chains, tried, strict=True):
                chain.surrogates[place] = shared or chain.surrogates[place].corrected(trials)
                chain.trials[place] = trials[len(trials) // 2 :]

    def diagnose(self, by_chain: list[list[State]]) -> tuple[float, float]:
        parameters, series = self.coordinates.parameters, []
        for chain, kept in zip(self.chains, by_chain, strict=True):
            states = chain.states(kept)
            heights = [[state.log_likelihood] for state in kept]
            reported = [parameters.report(state.values) for state in kept]
            series.append(np.hstack([np.round(heights, 6), reported, *map(invert, states.centers)]))
        return diagnose(np.array(series).transpose(2, 0, 1))

    def affordable(self, n_sweeps: float, share: float = 1.0) -> int:
        return int(
            np.clip(share * self.work_left / self.sweep_work, limits.FEWEST_SWEEPS, n_sweeps)
        )

    def warm_up(self) -> None:
        for stage, n_sweeps in enumerate(limits.WARM_UP_SWEEPS):
            by_chain = self.advance(self.affordable(n_sweeps, 0.1), with_jumps=stage > 0)
            by_chain = [kept[len(kept) // 3 :] for kept in by_chain]
            agree = self.diagnose(by_chain)[0] < limits.ROUGH_R_HAT
            self.adapt(by_chain, agree)
            if agree and stage and min(chain.acceptance for chain in self.chains) > 0.6:
                return

    def temper(self, by_chain: list[list[State]]) -> None:
        """Neighbouring heats exchange readily if they differ by about 1 / the log-likelihood's spread."""
        spread = np.mean([np.std([state.log_likelihood for state in kept]) for kept in by_chain])
        ratio = 1 / (1 + 1.2 / max(float(spread), 1.0))
        for chain in self.chains:
            chain.heat_up([ratio**rung for rung in range(limits.N_HEATS)])
        self.sweep_work *= limits.N_HEATS


def sampled(
    target: Target,
    coordinates: Coordinates,
    peak: Values,
    are_alike: bool,
    n_draws: int,
    rng: np.random.Generator,
) -> Outcome:
    run = _Run(
        target,
        coordinates,
        Labeller(target, peak, are_alike),
        limits.SAMPLER_NS * max(n_draws / 4000, 1),
    )
    run.begin(rng)
    run.warm_up()
    each, least_ess = n_draws // N_CHAINS, max(n_draws / 10, limits.LEAST_ESS)
    by_chain: list[list[State]] = [[] for _ in run.chains]
    n_sweeps, r_hat = max(each // 2, 100), math.inf
    for stage in progress(range(limits.MAX_STAGES), "Sampling"):
        is_rough = (
            max(chain.acceptance for chain in run.chains) < 0.6 or len(target.center_places) > 1
        )
        more = run.advance(
            run.affordable(n_sweeps, 0.4 if not stage else 1),
            with_jumps=is_rough or limits.R_HAT < r_hat < math.inf,
        )
        by_chain = [kept + new for kept, new in zip(by_chain, more, strict=True)]
        r_hat, ess = run.diagnose(by_chain)
        converged = r_hat < limits.R_HAT and ess >= least_ess
        if (
            converged and len(by_chain[0]) >= each
        ) or run.work_left < limits.FEWEST_SWEEPS * run.sweep_work:
            break
        run.adapt(by_chain, is_pooled=r_hat < limits.ROUGH_R_HAT)
        n_sweeps = each - len(by_chain[0]) if converged else len(by_chain[0])
        if r_hat > limits.ROUGH_R_HAT:
            if stage and len(run.chains[0].heats) == 1:
                run.temper(by_chain)
            by_chain = [
                kept[len(kept) * 3 // 4 :] for kept in by_chain
            ]  # they were still settling in
    picked = np.linspace(0, len(by_chain[0]) - 1, min(each, len(by_chain[0]))).round().astype(int)
    by_chain = [[kept[at] for at in picked] for kept in by_chain]
    free = [at for at, parameter in enumerate(coordinates.parameters.table) if parameter.is_free]
    shown = []
    for kept in by_chain:
        vectors = coordinates.vectors(np.array([state.u for state in kept]), to_show=True)
        shown.append(
            [
                *map(
                    coordinates.parameters.from_vector,
                    vectors,
                    (state.values for state in kept),
                    strict=True,
                )
            ]
        )
    draws = {at: np.array([[values[at] for values in kept] for kept in shown]) for at in free}
    evidence = partial(bridged, run.chains, by_chain, run.label, int(rng.integers(2**63)))
    return Outcome(draws, N_CHAINS * len(picked), evidence, {}, {}, False, converged, r_hat, ess)
