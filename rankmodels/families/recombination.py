"""New mixtures from the clusters of many peaks.

A peak that is too low often holds one cluster that the highest needs. Once each cluster's
probabilities of the judges are kept, a team of them is scored with no pass over the rows.
"""

from itertools import chain

import numpy as np

from rankmodels import limits
from rankmodels._types import Array
from rankmodels.core.likelihood import Recombiner
from rankmodels.core.parameters import Values
from rankmodels.families.mixture import MixtureLikelihood
from rankmodels.families.mixture_moves import at_judge, sharpened

Team = tuple[int, ...]


class ClusterArchive(Recombiner):
    def __init__(self, mixture: MixtureLikelihood, weights: Array) -> None:
        self.mixture, self.weights = mixture, weights
        self._capacity = max(limits.ARCHIVED_CELLS // len(weights), 4 * len(mixture.parts))
        self._numbers: dict[tuple[float, ...], int] = {}
        # By cluster: its values, kind, share, and the log of that share times each judge's chance.
        self._values: list[Values] = []
        self._kinds: list[int] = []
        self._sizes: list[float] = []
        self._log_joint: list[Array] = []
        self._peaks: dict[Team, float] = {}
        self._tried: set[frozenset[int]] = set()
        self._heights: set[int] = set()
        self._add_cliques()
        self._n_cliques = len(self._values)

    def _add_cliques(self) -> None:
        """Among few judges, a tight cluster about one of them may gain most, and few moves hit it."""
        mixture, weights = self.mixture, self.weights
        for kind in sorted(set(mixture.kinds)) if len(weights) <= limits.CLIQUE_JUDGES else ():
            part = mixture.parts[kind]
            for judge in range(len(weights) if part.parameters.free else 0):
                values = sharpened(
                    part, at_judge(mixture, kind, weights, judge), limits.CLIQUE_FACTOR
                )
                size = min(2 * weights[judge] / weights.sum(), 0.5)
                self._number(values, kind, size, part.log_prob(values).log_p)

    def add(self, values: Values, height: float) -> None:
        is_full = len(self._values) >= self._n_cliques + self._capacity
        if not height > (min(self._peaks.values()) if is_full else -np.inf):
            return
        if (level := round(height / limits.SLACK)) in self._heights:
            return
        self._heights.add(level)
        mixture = self.mixture
        sizes = np.maximum(mixture.shares.overall(values[0]), 1e-12)
        log_p = mixture.by_cluster(values)
        clusters = zip(mixture.split(values), mixture.kinds, sizes, log_p, strict=True)
        team = tuple(self._number(*cluster) for cluster in clusters)
        self._peaks[team] = height
        self._tried.add(frozenset(team))

    def _number(self, values: Values, kind: int, size: float, log_p: Array) -> int:
        """The cluster's place in the archive, which it shares with any that is nearly the same."""
        log_joint = np.maximum(self.mixture.panel.add_up(log_p[None])[0], -1e6) + np.log(size)
        likeliest = np.argsort(-log_joint, kind="stable")[:6]
        key = (kind, round(4 * np.log(size)), round(2 * log_joint[likeliest[0]]), *likeliest)
        if key not in self._numbers:
            self._numbers[key] = len(self._values)
            self._values.append(values)
            self._kinds.append(kind)
            self._sizes.append(size)
            self._log_joint.append(log_joint)
        return self._numbers[key]

    def proposals(self, n: int, rng: np.random.Generator) -> list[Values]:
        """Each comes from a high peak with one cluster replaced at random and the rest adapted."""
        if not self._peaks:
            return []
        peaks = sorted(self._peaks, key=self._peaks.__getitem__, reverse=True)
        by_height = chain(range(self._n_cliques), *peaks)
        kept = [*dict.fromkeys(by_height)][: self._n_cliques + self._capacity]
        place = {number: at for at, number in enumerate(kept)}
        teams = np.array([[place[n] for n in team] for team in peaks if set(team) <= place.keys()])
        kinds, sizes = np.array(self._kinds)[kept], np.array(self._sizes)[kept]
        table = _Table(np.array([self._log_joint[number] for number in kept]), sizes, self.weights)
        scores: dict[Team, float] = {}
        for _ in range(limits.TEAMS_PER_PROPOSAL * n):
            team = teams[(rng.geometric(0.2) - 1) % len(teams)].copy()
            slots = rng.permutation(len(team))
            team[slots[-1]] = rng.choice(np.flatnonzero(kinds == kinds[team[slots[-1]]]))
            for slot in [*slots[:-1], *slots]:
                by_cluster = np.where(kinds == kinds[team[slot]], table.scores(team, slot), -np.inf)
                team[slot] = best = by_cluster.argmax()
                scores[tuple(kept[at] for at in team)] = by_cluster[best]
        proposed: list[Values] = []
        for numbers in sorted(scores, key=scores.__getitem__, reverse=True):
            if len(proposed) < n and frozenset(numbers) not in self._tried:
                self._tried.add(frozenset(numbers))
                shares = np.array([self._sizes[number] for number in numbers])
                proposed.append(self.mixture.assembled(shares, [self._values[n] for n in numbers]))
        return proposed


class _Table:
    """``[cluster, judge]`` chances, in single precision and relative to each judge's highest."""

    def __init__(self, log_joint: Array, sizes: Array, weights: Array) -> None:
        self.joint = np.exp(np.maximum(log_joint - log_joint.max(axis=0), -80)).astype(np.float32)
        self.sizes, self.shares = sizes, (weights / weights.sum()).astype(np.float32)

    def scores(self, team: Array, slot: int) -> Array:
        """The mean log-likelihood, but for a constant, with each cluster in this slot of the team."""
        others = np.delete(team, slot)
        log_sums = np.log(self.joint + self.joint[others].sum(axis=0))
        return log_sums @ self.shares - np.log(self.sizes + self.sizes[others].sum())
