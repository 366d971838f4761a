"""A quick climb for models that are made of centres and their dispersions.

A pass over the rows gives each row's log-probability as a parabola in each dispersion. All the
dispersions and the clusters' shares are fitted on those parabolas at no further pass, and centres
move by what they gain in the whole likelihood. EM's shares of the judges would favour staying.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from rankmodels import limits
from rankmodels._kernels import expansions as kernels
from rankmodels._kernels.lanes import LANES
from rankmodels._threads import checkpoint
from rankmodels._types import Array
from rankmodels.core.likelihood import Aim, Run
from rankmodels.core.parameters import Values
from rankmodels.core.plain import PlainLikelihood
from rankmodels.families.climbers import Climber, Expansion, Judges
from rankmodels.limits import LARGE
from rankmodels.search import local

_IMPOSSIBLE = -1e30


@dataclass(frozen=True, eq=False)
class Ascending(PlainLikelihood):
    """A model that can take part in an `Ascent`. Its values are a centre and dispersions."""

    @abstractmethod
    def climber(self, values: Values) -> Climber: ...


def in_lanes(by_judge: Array) -> Array:
    """With the last axis as ``[block, lane]``, padded with 0."""
    *others, n = by_judge.shape
    padded = np.zeros((*others, n + -n % LANES))
    padded[..., :n] = by_judge
    return padded.reshape(*others, -1, LANES)


def climb_alone(climber: Climber, weights: Array, aim: Aim) -> Run:
    ascent = Ascent([climber], np.zeros((1, len(weights))), np.ones(1), False, weights)
    ascent.run(aim)
    return Run(climber.values, ascent.trace, True)


class Ascent:
    """``constant[cluster, judge]`` is the log-probability of what has no free parameter."""

    def __init__(
        self,
        climbers: Sequence[Climber],
        constant: Array,
        proportions: Array,
        proportions_are_free: bool,
        weights: Array,
    ) -> None:
        self.climbers, self.weights = climbers, weights
        k, sizes = len(proportions), [len(each.t) for each in climbers]
        self._spans = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
        self._fixed = fixed = np.flatnonzero(
            constant.any(axis=1) | (k > 1 and not proportions_are_free)
        )
        owners = [each for each in climbers for _ in each.t]
        self._cluster = np.array([*(each.cluster for each in owners), *fixed, *range(k)])
        self._is_free = np.array([each.t_is_free for each in owners])
        self._scales = np.array([each.scale for each in owners])
        # Where the parabolas were made, and the change over which they stop being a likeness.
        self._t, self._units = np.concatenate([each.t for each in climbers]), np.ones(len(owners))
        self._weights = in_lanes(weights)
        self._expansions = np.zeros((len(owners) + len(fixed), 3, *self._weights.shape))
        self._coupling = np.zeros((len(self._expansions),) * 2)
        self._decays = np.zeros(len(self._expansions))
        self._set_constant(constant)
        self._shares = np.ones((2, k, *self._weights.shape))
        self.memberships = self._shares[0].reshape(k, -1)[:, : len(weights)]
        self._at = np.zeros(len(self._cluster))
        self._at[-k:] = np.log(np.maximum(proportions, 1e-300))
        self._bounds = np.array([self._at, self._at])
        if proportions_are_free and k > 1:
            self._bounds[:, -k:] = [[-700.0], [700.0]]
        self._trust, self._before = 0.5, -np.inf
        self.trace: list[float] = []

    @property
    def proportions(self) -> Array:
        logits = self._at[-len(self.memberships) :]
        shares = np.exp(logits - logits.max())
        return shares / shares.sum()

    def run(self, aim: Aim, constant: Callable[[Array], Array] | None = None) -> None:
        """Climb, and leave each climber at its new centre and t.

        ``constant`` gives new constants for the memberships, if another model is fitted in turn.
        """
        for number in range(len(self.climbers)):
            self._expand_again(number)
        slack, look_far = aim.slack, partial(self._look_far, aim.sweep_ns / len(self.climbers))
        self._least_gain = max(1e-8 * self.weights.sum(), slack / 10)
        for _ in range(limits.ASCENT_ROUNDS):
            checkpoint()
            objective, has_moved = self._fit(slack), self._for_each(self._look_near)
            if not has_moved and objective < aim.floor - aim.reach:
                break
            is_stale = self._for_each(partial(self._refresh, slack))
            if constant is not None:
                self._set_constant(constant(self.memberships))
                is_stale |= self._fit(slack) > objective + slack / 4
            if not (has_moved or is_stale or self._for_each(look_far)):
                break
        else:  # the last promise is untested
            self._trust = 0.0
            self._fit(slack)
        for number, climber in enumerate(self.climbers):
            climber.t = self._current_t(number)
        # Where the parabolas promised too much, the next value shows it.
        self.trace = [*accumulate(reversed(self.trace), min)][::-1]

    def _set_constant(self, constant: Array) -> None:
        if len(self._fixed):
            bounded = np.maximum(constant[self._fixed], _IMPOSSIBLE)
            self._expansions[len(self._t) :, 0] = in_lanes(bounded)

    def _for_each(self, step: Callable[[int], bool]) -> bool:
        """Take a step with every climber. Whether any changed."""
        return sum(map(step, range(len(self.climbers)))) > 0

    def _current_t(self, number: int) -> Array:
        span = self._spans[number]
        return self._t[span] + self._at[span]

    def _fit(self, slack: float) -> float:
        """Within a trust region, which follows how well the parabolas kept their last promise."""
        t, n = self._t, len(self._t)
        self._units = np.minimum(np.abs(t) + 0.2 * self._scales, 2.0)
        reach = self._trust * self._units
        self._bounds[0, :n] = np.minimum(self._at[:n], -np.minimum(reach, t) * self._is_free)
        rise = np.minimum(1.5 * reach, LARGE - t) * self._is_free
        self._bounds[1, :n] = np.maximum(self._at[:n], rise)
        arguments = self._cluster, self._weights, self._at, self._bounds, slack / 10, self._shares
        before, after = kernels.maximize_expansions(
            self._expansions, self._coupling, self._decays, *arguments
        )
        if self.trace and (promised := self.trace[-1] - self._before) > slack:
            kept = (before - self._before) / promised
            factor = 0.4 if kept < 0.2 else 1.5 if kept > 0.8 else 1.0
            self._trust = min(factor * self._trust, 0.5)
        self._before = before
        self.trace.append(after)
        return after

    def _expand(self, number: int, center: Array, t: Array) -> Expansion:
        climber = self.climbers[number]
        shares = self.memberships[climber.cluster]
        expansion = climber.expand(center, t, partial(self._judges, climber, shares))
        table = expansion.table
        if climber.pooling is not None:
            table = climber.by_judge(table.reshape(3 * len(t), -1)).reshape(len(t), 3, -1)
        return expansion._replace(table=in_lanes(table))

    def _keep(self, number: int, center: Array, t: Array, expansion: Expansion) -> None:
        climber, span = self.climbers[number], self._spans[number]
        climber.center, climber.survey = center, expansion.survey
        self._t[span], self._at[span], self._expansions[span] = t, 0.0, expansion.table
        self._decays[span] = expansion.decays
        if expansion.coupling is not None:
            self._coupling[span, span] = expansion.coupling

    def _expand_again(self, number: int) -> None:
        center, t = self.climbers[number].center, self._current_t(number)
        self._keep(number, center, t, self._expand(number, center, t))

    def _refresh(self, slack: float, number: int) -> bool:
        """Expand again if t has gone so far that the parabolas' error may matter."""
        climber, span = self.climbers[number], self._spans[number]
        own = self._expansions[span], self._at[span], self._units[span]
        shares = self._shares[0, climber.cluster]
        bend, error, distance = kernels.parabola_bends(*own, shares, self._weights)
        error += bend * climber.curvature_error
        if (distance < 0.8 * self._trust and error < slack) or bend < slack / 20:
            return False
        self._expand_again(number)
        return True

    def _log_probs(self, number: int) -> Array:
        span = self._spans[number]
        return kernels.parabola_sums(
            self._expansions[span], self._coupling, self._decays, span.start, self._at
        )

    def _gains(self, number: int, old: Array, new: Array) -> Array:
        """Less what is not worth a step."""
        cluster, new = self.climbers[number].cluster, np.ascontiguousarray(new)
        return (
            kernels.cluster_gains(self._shares, cluster, old, new, self._weights) - self._least_gain
        )

    def _move(self, number: int, center: Array, t: Array) -> bool:
        """Go to this centre and t if that gains."""
        climber, expansion = self.climbers[number], self._expand(number, center, t)
        old, new = self._log_probs(number), expansion.table[0, 0]
        if not self._gains(number, old, new.reshape(1, -1))[0] > 0:
            climber.rejected.add(center.tobytes())
            return False
        kernels.shift_cluster(self._shares, climber.cluster, new - old)
        self._keep(number, center, t, expansion)
        climber.near_shares = climber.far_shares = None
        return True

    def _judges(self, climber: Climber, shares: Array) -> Judges:
        if climber.pooling is None:
            return Judges(self.weights, shares)
        weights = climber.by_row(self.weights)
        return Judges(weights, climber.by_row(self.weights * shares) / np.maximum(weights, 1e-300))

    def _have_shifted(self, shares: Array, before: Array | None, by: float) -> bool:
        return before is None or kernels.relative_shift(shares, before, self.weights) > by

    def _move_to_best(self, number: int, centers: Array, t: Array, judges: Judges) -> bool:
        if len(centers) < 2:
            return bool(len(centers)) and self._move(number, centers[0], t)
        climber, old = self.climbers[number], self._log_probs(number)
        gains, ts = np.empty(len(centers)), np.empty((len(centers), len(t)))
        step = max(1, limits.CACHED_CELLS // (len(self.weights) * len(t)))
        for part in (slice(at, at + step) for at in range(0, len(centers), step)):
            log_p, ts[part] = climber.try_centers(centers[part], t, judges)
            gains[part] = self._gains(number, old, climber.by_judge(log_p))
        best = gains.argmax()
        if not gains[best] > 0:
            return False
        if len(t) == 1 and np.count_nonzero(gains > 0) > 1:
            joint = local.combined(climber.center, centers, gains)
            if joint.tobytes() != centers[best].tobytes() and self._move(number, joint, t):
                return True
        return self._move(number, centers[best], ts[best])

    def _look_near(self, number: int) -> bool:
        climber = self.climbers[number]
        shares = self.memberships[climber.cluster].copy()
        if not climber.center_is_free or not self._have_shifted(shares, climber.near_shares, 0.05):
            return False
        climber.near_shares = shares
        judges, t = self._judges(climber, shares), self._current_t(number)
        centers = climber.near_centers(judges)
        if climber.survey is not None or self._have_shifted(shares, climber.guess_shares, 0.2):
            guess, climber.guess_shares = climber.guess_center(t, judges), shares
            if guess.tobytes() not in {climber.center.tobytes(), *climber.rejected}:
                centers = np.concatenate([guess[None], centers])
        return self._move_to_best(number, centers, t, judges)

    def _look_far(self, budget_ns: float, number: int) -> bool:
        climber = self.climbers[number]
        shares = self.memberships[climber.cluster].copy()
        if not climber.center_is_free or not self._have_shifted(shares, climber.far_shares, 0.01):
            return False
        climber.near_shares = None
        if climber.survey is not None and self._look_near(number):
            return True
        climber.near_shares = climber.far_shares = shares
        judges, t = self._judges(climber, shares), self._current_t(number)
        return self._move_to_best(number, climber.far_centers(t, judges, budget_ns), t, judges)
