"""A mixture as the search for a maximum sees it: its starts, and the moves from a peak."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import cast

import numpy as np

from rankmodels import limits
from rankmodels._kernels.counts import weighted_sum
from rankmodels._types import Array
from rankmodels.core.domains import Center
from rankmodels.core.likelihood import Move, Recombiner
from rankmodels.core.parameters import Values, replaced
from rankmodels.core.plain import PlainLikelihood
from rankmodels.families.cayley_partition import annealed_partition, can_anneal_partition
from rankmodels.families.mixture import MixtureLikelihood
from rankmodels.families.mixture_climbs import ClimbingMixture
from rankmodels.families.mixture_moves import Moves, annealed_clusters, seeded_start
from rankmodels.families.recombination import ClusterArchive
from rankmodels.families.shares import CommonShares
from rankmodels.families.ulam_partition import annealed_together
from rankmodels.search.centers import best_centers
from rankmodels.search.optimum import Search
from rankmodels.search.problem import CenterProblem


@dataclass(frozen=True, eq=False)
class SearchedMixture(ClimbingMixture):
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
        return (2 if self._repays_more else 1) * limits.mixture_starts(k, self.n_plain_models / k)

    @property
    def patience(self) -> int:
        return limits.RUGGED_PATIENCE if self._repays_more else 1

    @cached_property
    def _repays_more(self) -> bool:
        """Whether there are many peaks, and climbs to them are cheap."""
        are_rugged = any(model.has_many_peaks for model in self._stacks)
        return are_rugged and self.climb_ns < limits.CHEAP_CLIMB_NS

    def restart(self, weights: Array, number: int, rng: np.random.Generator) -> Values:
        weights = self.panel.judge_weights(weights)
        values = seeded_start(self, weights, rng)
        # Annealing is dear, so the few starts that a resample makes go without.
        if number >= limits.WARM_STARTS and can_anneal_partition(self, weights):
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

    def dear_starts(self, values: Values, weights: Array) -> Iterator[Values]:
        if len(self.parts) > 1:
            yield from annealed_together(self, values, self.panel.judge_weights(weights))

    def dear_moves(self, values: Values, weights: Array) -> Iterator[Values]:
        if len(self.parts) > 1:
            weights = self.panel.judge_weights(weights)
            yield from islice(annealed_clusters(self, values, weights), limits.DEAR_MOVES)

    def recombiner(self, weights: Array) -> Recombiner | None:
        if len(self.parts) == 1:
            return None
        return ClusterArchive(self, self.panel.judge_weights(weights))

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
