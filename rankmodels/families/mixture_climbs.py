"""The quick climb that suits a mixture's models, and whether their worths have run off."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from rankmodels import limits
from rankmodels._kernels.lanes import LANES
from rankmodels._types import Array
from rankmodels.core.domains import Worths
from rankmodels.core.likelihood import Aim, Likelihood, Run
from rankmodels.core.parameters import Values, replaced
from rankmodels.data.pooling import Pooling
from rankmodels.families.ascent import Ascending, Ascent
from rankmodels.families.distance_ascent import DistanceAscent
from rankmodels.families.luce_maximum import endless_leaders
from rankmodels.families.mixture import MixtureLikelihood
from rankmodels.families.questions import QuestionsLikelihood
from rankmodels.families.shares import CommonShares, LogitShares
from rankmodels.families.stacked_ascent import (
    ChoiceTerm,
    CommonTerm,
    LogitTerm,
    StackedAscent,
    Term,
)
from rankmodels.families.stacks import Stack, Stackable
from rankmodels.search.optimum import Search


class _Member(NamedTuple):
    """A cluster's model for one question, how its rows add up to judges, and where its values are."""

    cluster: int
    model: Likelihood
    pooling: Pooling | None
    span: slice


@dataclass(frozen=True, eq=False)
class ClimbingMixture(MixtureLikelihood):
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
        if notes := super().cautions(values, weights):
            return notes
        endless = {m.cluster for m in self._free_members if self._is_endless(m, values, weights)}
        return [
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
        return endless_leaders(logs, objective, weights) is not None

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
        if self._compiled is not None:
            cells = len(self.rows) * self.rows.n_items**2 * len(self.parts)
            return min(super().climb_ns, limits.COMPILED_CELL_NS * cells + 20 * limits.PASS_NS)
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
