"""How the judges were sampled: what weights mean, and which rows were drawn together."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy from scipy.sparse import csr_array

from rankmodels._types import Array
from rankmodels.data.cells import plain
from rankmodels.errors import FitError

WEIGHT_TYPES = ("frequency", "sampling")
# The attribute under which rows carry their judge's number to a mixture.
JUDGE = "<judge>"
_PLURALS = {"judge": "judges", "cluster": "clusters", "strata": "strata"}


def weight_type_of(weights: Array | None, stated: str | None) -> str:
    if stated not in (None, *WEIGHT_TYPES):
        raise ValueError(f"weight_type must be 'frequency' or 'sampling', not {stated!r}")
    return stated or ("sampling" if weights is not None and (weights % 1).any() else "frequency")


class Sampling(NamedTuple):
    """``labels`` has a row for each input row, and any of the columns judge, cluster and strata."""

    weight_type: str = "frequency"
    labels: pd.DataFrame | None = None

    @property
    def is_simple(self) -> bool:
        """Whether judges are independent, and weights only count them."""
        return self.weight_type == "frequency" and self.labels is None

    def has(self, name: str) -> bool:
        return self.labels is not None and name in self.labels

    def codes(self, *names: str) -> Array | None:
        """A number for each combination of those of these labels that there are."""
        if self.labels is None or not (known := [name for name in names if self.has(name)]):
            return None
        return self.labels.groupby(known, sort=False, observed=True).ngroup().to_numpy()

    def take(self, positions: Array) -> Sampling:
        if self.labels is None:
            return self
        return self._replace(labels=self.labels.iloc[positions].reset_index(drop=True))

    def keeping(self, *names: str) -> Sampling:
        kept = [name for name in names if self.has(name)]
        return self._replace(labels=self.labels[kept] if self.labels is not None and kept else None)

    @classmethod
    def joined(cls, parts: list[Sampling], are_weighted: list[bool]) -> Sampling:
        """For one data set after another. Equal labels name the same judge or cluster."""
        kinds = {
            part.weight_type for part, weighted in zip(parts, are_weighted, strict=True) if weighted
        }
        if len(kinds) > 1:
            raise ValueError(
                "some parts have frequencies and others sampling weights: give them all the same "
                "weight_type"
            )
        tables = [part.labels for part in parts if part.labels is not None]
        if tables and (len(tables) < len(parts) or len({tuple(table) for table in tables}) > 1):
            raise ValueError("the parts have different designs: call with_design on the whole")
        is_sampled = any(part.weight_type == "sampling" for part in parts) and kinds != {
            "frequency"
        }
        labels = pd.concat(tables, ignore_index=True) if tables else None
        return cls("sampling" if is_sampled else "frequency", labels)

    def require_constant(self, values: pd.Series, what: str) -> None:
        """Refuse what differs between the rows of one judge."""
        if self.labels is None or (judge := self.codes("judge")) is None:
            return
        codes = pd.factorize(values)[0]
        first = np.unique(judge, return_index=True)[1][judge]
        if (differs := codes != codes[first]).any():
            at = int(differs.argmax())
            raise ValueError(
                f"judge {plain(self.labels['judge'].iloc[at])!r} has two values of {what}, "
                f"{plain(values.iloc[first[at]])!r} and {plain(values.iloc[at])!r}, but all the rows "
                "of a judge must have the same one"
            )

    def check(self, weights: Array) -> None:
        """Refuse a design that contradicts itself, or that leaves a variance unknown."""
        assert self.labels is not None
        self.require_constant(pd.Series(weights), "the weight")
        for name in {"cluster", "strata"} & set(self.labels):
            self.require_constant(self.labels[name], f"{name}=")
        unit, copies, stratum = primary_units(self, weights)
        sizes = np.bincount(stratum, copies)
        if (is_lone := (sizes > 0) & (sizes < 2)).any():
            noun = "cluster" if self.has("cluster") else "judge"
            if not self.has("strata"):
                raise ValueError(f"there is only one {noun}, so no variance can be estimated")
            lone = self.labels["strata"][is_lone[stratum[unit]]].unique().tolist()
            raise ValueError(
                f"the stratum {lone[0]!r} has only one {noun}, so its variance cannot be estimated"
                + (f". The same holds for {lone[1:10]}" if len(lone) > 1 else "")
                + ". Merge it with a similar stratum"
            )

    def describe(self, is_weighted: bool) -> str:
        """As in "sampling weights; 40 clusters; 4 strata", or nothing for a plain sample."""
        parts = [f"{self.weight_type} weights"] * (is_weighted or self.weight_type == "sampling")
        if self.labels is not None and self.has("judge"):
            parts.append(f"{len(self.labels):,} rows grouped by judge")
        for name, keys in (("cluster", ("strata", "cluster")), ("strata", ("strata",))):
            if self.has(name) and (codes := self.codes(*keys)) is not None:
                parts.append(f"{codes.max() + 1:,} {_PLURALS[name]}")
        return "; ".join(parts)


def primary_units(sampling: Sampling, weights: Array) -> tuple[Array, Array, Array]:
    """Each row's unit; how many alike each unit stands for; and its stratum."""
    has_clusters = sampling.has("cluster")
    unit = sampling.codes("strata", "cluster") if has_clusters else sampling.codes("judge")
    unit = np.arange(len(weights)) if unit is None else unit
    first, strata = np.unique(unit, return_index=True)[1], sampling.codes("strata")
    is_counted = sampling.weight_type == "frequency" and not has_clusters
    copies = weights[first] if is_counted else np.ones(len(first))
    return unit, copies, np.zeros(len(first), int) if strata is None else strata[first]


@dataclass(frozen=True, eq=False)
class Units:
    """The primary sampling units: clusters, or else judges, taken as drawn with replacement.

    Attributes
    ----------
    matrix : sparse array
        ``[unit, row]``: the weight that one copy of the unit gives to the row.
    copies, stratum : ndarray
        How many alike each unit stands for, and its stratum.
    """

    matrix: Any
    copies: Array
    stratum: Array

    @classmethod
    def of(cls, sampling: Sampling, weights: Array) -> Units:
        """Over the input rows. A selection of them may leave strata of one unit, which are pooled."""
        unit, copies, stratum = primary_units(sampling, weights)
        if copies.sum() < 2:
            raise FitError("these rows are all from one judge or cluster, so they give no variance")
        is_lone = np.bincount(stratum, copies)[stratum] < 2
        others = stratum[~is_lone]
        pool = stratum.max() + 1 if copies[is_lone].sum() >= 2 else others[0]
        stratum = np.unique(np.where(is_lone, pool, stratum), return_inverse=True)[1]
        each = weights / np.where(copies > 0, copies, 1)[unit]
        return cls(csr_array((each, (unit, np.arange(len(unit))))), copies, stratum)

    def over(self, places: Array, n_rows: int, factors: Array | None = None) -> Units:
        """Over other rows, to which each of these, times its factor, adds at its place or not (-1)."""
        used = np.flatnonzero(places >= 0)
        entries = np.ones(len(used)) if factors is None else factors[used]
        merging = csr_array((entries, (used, places[used])), (len(places), n_rows))
        return Units(self.matrix @ merging, self.copies, self.stratum)

    @cached_property
    def _sizes(self) -> Array:
        return np.bincount(self.stratum, self.copies)

    @cached_property
    def _inflation(self) -> Array:
        return (self._sizes / (self._sizes - 1))[self.stratum]

    @property
    def df(self) -> float:
        """The degrees of freedom of a variance: the units less the strata."""
        return float((self._sizes - 1).sum())

    def _stratum_means(self, totals: Array) -> Array:
        sums = np.zeros((len(self._sizes), totals.shape[1]))
        np.add.at(sums, self.stratum, totals)
        return (sums / self._sizes[:, None])[self.stratum]

    def deviations(self, by_row: Array) -> Array:
        """``[unit, column]``, whose cross-products are the covariance of the weighted totals."""
        totals = self.matrix @ by_row
        centered = totals - self._stratum_means(totals * self.copies[:, None])
        return centered * np.sqrt(self.copies * self._inflation)[:, None]

    def resampled(self, rng: np.random.Generator) -> Array:
        """The rows' weights if n - 1 of each stratum's n units are drawn (Rao and Wu 1988)."""
        drawn = np.empty(len(self.copies))
        for members, size in zip(self._members, self._sizes, strict=True):
            n = max(round(size) - 1, 1)
            drawn[members] = rng.multinomial(n, self.copies[members] / size) * size / n
        return drawn @ self.matrix

    @cached_property
    def _members(self) -> list[Array]:
        return np.split(
            np.argsort(self.stratum, kind="stable"), np.cumsum(np.bincount(self.stratum))[:-1]
        )

    def flipped(self, n: int, rng: np.random.Generator) -> Array:
        """``[row, draw]`` weights with a random sign for each unit, centred within strata.

        Totals under them vary about 0 as the real totals do about their mean.
        """
        signs = 2.0 * rng.integers(2, size=(len(self.copies), n)) - 1
        if (is_several := self.copies != 1).any():
            signs[is_several] = rng.normal(size=(is_several.sum(), n)) * np.sqrt(
                self.copies[is_several, None]
            )
        signs -= self._stratum_means(signs) * self.copies[:, None]
        return self.matrix.T @ (signs * np.sqrt(self._inflation)[:, None])

    def folds(self, n: int, rng: np.random.Generator) -> Array:
        """``[fold, row]`` weights, with whole units dealt out evenly within each stratum."""
        if (self.copies % 1).any():
            raise ValueError("folds hold whole judges, so frequencies must be whole numbers")
        order = np.lexsort((rng.random(len(self.copies)), self.stratum))
        ends = np.append(0, np.cumsum(self.copies[order]))
        dealt = np.empty((n, len(order)))
        dealt[:, order] = np.diff((ends + np.arange(n)[:, None]) // n, axis=1)
        return dealt @ self.matrix
