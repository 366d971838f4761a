"""A mixture as the search for a maximum sees it, and the climb of its centres."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from rankmodels import limits
from rankmodels._kernels.counts import weighted_sum
from rankmodels._kernels.lanes import LANES
from rankmodels._types import Array
from rankmodels.core.domains import Center, Worths
from rankmodels.core.likelihood import Aim, Likelihood, Move, Recombiner, Run
from rankmodels.core.parameters import Values, replaced
from rankmodels.core.plain import PlainLikelihood
from rankmodels.data.pooling import Pooling
from rankmodels.families.ascent import Ascending, Ascent
from rankmodels.families.cayley_partition import annealed_partition, can_anneal_partition
from rankmodels.families.distance_ascent import DistanceAscent
from rankmodels.families.luce_maximum import endless_leaders
from rankmodels.families.mixture import MixtureLikelihood
from rankmodels.families.mixture_moves import Moves, annealed_clusters, seeded_start
from rankmodels.families.questions import QuestionsLikelihood
from rankmodels.families.recombination import ClusterArchive
from rankmodels.families.shares import CommonShares, LogitShares
from rankmodels.families.stacked_ascent import (
    ChoiceTerm,
    CommonTerm,
    LogitTerm,
    StackedAscent,
    Term,
)
from rankmodels.families.stacks import Stack, Stackable
from rankmodels.search.centers import best_centers
from rankmodels.search.optimum import Search
from rankmodels.search.problem import CenterProblem


class _Member(NamedTuple):
    """A cluster's model for one question, how its rows add up to judges, and where its values are."""

    cluster: int
    model: Likelihood
    pooling: Pooling | None
    span: slice


@dataclass(frozen=True, eq=False)
class SearchedMixture(MixtureLikelihood):
    def start(self, weights: Array) -> Values:
        if len(self.parts) > 1:
            return self.restart(weights, 0, np.random.default_rng(0))
        by_answer = self.panel.answer_weights(self.panel.judge_weights(weights))
        return self.assembled(np.ones(1), [self.parts[0].start(by_answer)])

    @cached_property
    def n_starts(self) -> int:
        k = len(self.parts)
        if k == 1 or not any(part.parameters.free for part in self.parts):
            return max(part.n_starts for part in self.parts)
        return limits.mixture_starts(k, self.n_plain_models / k)

    def restart(self, weights: Array, number: int, rng: np.random.Generator) -> Values:
        weights = self.panel.judge_weights(weights)
        values = seeded_start(self, weights, rng)
        # Annealing is dear: every other start has it, past the few that a resample makes.
        if number >= limits.WARM_STARTS and number % 2 == 0 and can_anneal_partition(self, weights):
            return annealed_partition(self, values, weights, rng)
        return values

    def grown(self, fewer: Values, n_fewer: int) -> Values:
        """The distribution of ``n_fewer`` clusters of one kind, with its largest ones halved."""
        width, sizes = (len(fewer) - 1) // n_fewer, list(fewer[0])
        by_part = [fewer[1 + k * width : 1 + (k + 1) * width] for k in range(n_fewer)]
        while len(sizes) < len(self.parts):
            largest = int(np.argmax(sizes))
            sizes[largest] /= 2
            sizes.append(sizes[largest])
            by_part.append(by_part[largest])
        return self.assembled(np.array(sizes), by_part)

    def perturb(self, values: Values, weights: Array, rng: np.random.Generator) -> Values | None:
        moves = Moves(self, values, self.panel.judge_weights(weights), rng)
        return moves.nudge() if len(self.parts) == 1 else moves.any()

    def dear_moves(self, values: Values, weights: Array) -> Iterator[Values]:
        if len(self.parts) > 1:
            yield from annealed_clusters(self, values, self.panel.judge_weights(weights))

    def recombiner(self, weights: Array) -> Recombiner | None:
        if len(self.parts) == 1:
            return None
        return ClusterArchive(self, self.panel.judge_weights(weights))

    @cached_property
    def _members(self) -> list[_Member]:
        members, place = [], 1
        for cluster, part in enumerate(self.parts):
            inner: Iterable[tuple[Likelihood, Pooling | None]] = [(part, None)]
            if isinstance(part, QuestionsLikelihood):
                inner = zip(part.parts, part.rows.poolings, strict=True)
            for model, pooling in inner:
                span = slice(place, place := place + len(model.parameters.table))
                members.append(_Member(cluster, model, self.panel.through(pooling), span))
        return members

    @cached_property
    def _free_members(self) -> list[_Member]:
        return [member for member in self._members if member.model.parameters.free]

    def cautions(self, values: Values, weights: Array) -> list[str]:
        endless = {m.cluster for m in self._free_members if self._is_endless(m, values, weights)}
        return super().cautions(values, weights) or [
            f"Cluster {k}'s worths have no finite estimate, since its judges all put some items "
            "ahead of others. Use fewer clusters, or Plackett-Luce with a prior."
            for k in sorted(endless)
        ]

    def _is_endless(self, member: _Member, values: Values, weights: Array) -> bool:
        model, place = member.model, member.span.start
        if not isinstance(model, Stackable) or model.prior or not model.parameters.table[0].is_free:
            return False

        def objective(logs: Array) -> float:
            worth = Worths().from_vector(logs[1:] - logs[0])
            return self.objective(replaced(values, place, worth), weights)

        logs = np.log(values[place])
        if np.ptp(logs) > 0.9 * limits.WIDEST_LOG_RATIO:
            return True
        is_suspect = np.diff(np.sort(logs)).max(initial=0) > limits.SUSPECT_GAP
        return is_suspect and endless_leaders(logs, objective, weights) is not None

    @cached_property
    def _constant(self) -> Array:
        """``[cluster, judge]`` log-probabilities of the members with no free parameter."""
        constant = np.zeros((len(self.parts), len(self.panel.first_rows)))
        for cluster, model, pooling, span in self._members:
            if not model.parameters.free:
                log_p = model.log_prob(self.parameters.fixed[span]).log_p[None]
                constant[cluster] += (log_p if pooling is None else pooling.add_up(log_p))[0]
        return constant

    @cached_property
    def _stacks(self) -> dict[Stackable, list[_Member]]:
        """The free members by model, if all of them can be stacked."""
        stacks: dict[Stackable, list[_Member]] = {}
        for member in self._free_members if len(self.parts) > 1 else ():
            if not isinstance(member.model, Stackable) or member.model.stack is None:
                return {}
            stacks.setdefault(member.model, []).append(member)
        return stacks

    @cached_property
    def _compiled(self) -> DistanceAscent | None:
        return DistanceAscent.of(self)

    @property
    def climb_ns(self) -> float:
        if not self._stacks:
            return super().climb_ns
        each_ns = sum(cast(Stack, model.stack).cost_ns for model in self._stacks)
        each_ns = -(-len(self.parts) // LANES) * (each_ns + 15 * len(self.panel.first_rows))
        return limits.STACKED_PASSES * (each_ns + limits.PASS_NS)

    def prefers_ascent(self, search: Search) -> bool:
        if len(self.parts) == 1:
            return self.parts[0].prefers_ascent(search)
        if self._stacks:
            return True
        can_ascend = all(isinstance(member.model, Ascending) for member in self._free_members)
        return can_ascend and search.effort != "frequent" and self.parameters.n_centers > 0

    @property
    def ascent_converges(self) -> bool:
        return bool(self._stacks)

    def ascend(self, values: Values, weights: Array, aim: Aim) -> Run:
        weights = self.panel.judge_weights(weights)
        if len(self.parts) == 1:
            run = self.parts[0].ascend(values[1:], self.panel.answer_weights(weights), aim)
            return run._replace(values=(values[0], *run.values))
        if self._compiled is not None:
            run = self._compiled.run(values, weights, aim)
            if aim.sweep_ns <= limits.EXPLORING_SWEEP_NS:
                return run
            values = run.values  # the last climb also tries each cluster's median
        return (self._climb_stacked if self._stacks else self._climb_centers)(values, weights, aim)

    def _climb_stacked(self, values: Values, weights: Array, aim: Aim) -> Run:
        k, shares = len(self.parts), self.judges_shares
        terms: list[Term] = [
            LogitTerm(shares, values[0], weights, k)
            if isinstance(shares, LogitShares)
            else CommonTerm(shares, values[0], weights.sum())
        ]
        for model, members in self._stacks.items():
            spans = {member.cluster: member.span for member in members}
            terms.append(ChoiceTerm(model, members[0].pooling, spans, values, k))
        ascent = StackedAscent(terms, self._constant, weights)
        trace = ascent.run(aim)
        return Run(ascent.reached(values), trace, len(trace) <= limits.SECANT_STEPS)

    def _climb_centers(self, values: Values, weights: Array, aim: Aim) -> Run:
        shares, constant, climbers = self.judges_shares, self._constant, []
        for cluster, model, pooling, span in self._free_members:
            climber = cast(Ascending, model).climber(values[span])
            climber.cluster, climber.pooling = cluster, pooling
            climbers.append(climber)
        reached, is_free = list(values), shares.parameter.is_free
        if isinstance(shares, CommonShares):
            ascent = Ascent(climbers, constant, values[0], is_free, weights)
            ascent.run(aim)
            reached[0] = ascent.proportions if is_free else values[0]
        else:

            def log_chances(memberships: Array | None) -> Array:
                if is_free and memberships is not None:
                    reached[0] = shares.improved(reached[0], memberships * weights)
                return constant + np.log(len(self.parts) * shares.chances(reached[0]))

            ascent = Ascent(climbers, log_chances(None), np.ones(len(self.parts)), False, weights)
            ascent.run(aim, log_chances)
        for climber, member in zip(climbers, self._free_members, strict=True):
            reached[member.span] = climber.values
        return Run(tuple(reached), ascent.trace, True)

    def improve_centers(self, values: Values, weights: Array, search: Search) -> Move:
        """An EM step in the centres. Its shares of judges favour staying, so each then climbs."""
        if not self.parameters.n_centers:
            are_fixed = not any(part.parameters.free for part in self.parts)
            is_concave = isinstance(self.shares, CommonShares) or not self.parameters.free
            return Move(values, {}, proved=(are_fixed and is_concave) or len(self.parts) == 1)
        move = super().improve_centers(values, weights, search)
        if len(self.parts) == 1:
            return move
        is_quick = search.effort == "quick"
        climbs = search.effort != "frequent" and (move.values is values or not is_quick)
        values = move.values
        for k, part in enumerate(self.parts if climbs else ()):
            if isinstance(part, PlainLikelihood) and part.parameters.n_centers:
                problem = _JointProblem(self, part, k, values, weights)
                best = best_centers(problem, search if is_quick else Search("climb")).centers[0]
                values = values if (best == problem.center).all() else problem.at(best)
        # Ties given the memberships are not the mixture's.
        first = {path: found for path, found in move.found.items() if path[0] == 0}
        return Move(values, first).without_ties()


class _JointProblem(CenterProblem):
    """One cluster's centre, scored by the mixture's own likelihood."""

    def __init__(
        self,
        mixture: MixtureLikelihood,
        part: PlainLikelihood,
        k: int,
        values: Values,
        weights: Array,
    ) -> None:
        self.mixture, self.k, self.values = mixture, k, values
        self.log_p, self.judge_weights = (
            mixture.by_cluster(values),
            mixture.panel.judge_weights(weights),
        )
        self.place = cast(int, mixture.parameters.place_of(Center, (k,)))
        own = mixture.posterior(values, self.log_p)[1][k] * self.judge_weights
        own_weights = mixture.panel.answer_weights(own)
        super().__init__(part.rows, own_weights, values[self.place], part.cost_ns + 3e4)

    def at(self, center: Array) -> Values:
        return replaced(self.values, self.place, center)

    def score(self, centers: Array) -> Array:
        mixture, k, scores = self.mixture, self.k, []
        for center in centers:
            self.log_p[k] = mixture.parts[k].log_prob(mixture.split(self.at(center))[k]).log_p
            scores.append(
                weighted_sum(self.judge_weights, mixture.posterior(self.values, self.log_p)[0])
            )
        return np.array(scores)
