"""What one question and several questions have in common: judges, weights and attributes."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from rankmodels import limits
from rankmodels._types import Array
from rankmodels.data import cells, tables
from rankmodels.data.gaps import Gaps
from rankmodels.data.sampling import Sampling, Units

type Selection = slice | Iterable[Hashable]
_REPORTED = ("blank", "dropped", "repeated", "skipped", "overvote", "write_in_again")


class RowTable(Protocol):
    """What the rows of one question and of several have in common."""

    @property
    def attributes(self) -> pd.DataFrame | None: ...
    @property
    def informative(self) -> Array: ...
    def __len__(self) -> int: ...
    def take(self, index: Array) -> Self: ...
    def distinct(self) -> tuple[Self, Array]: ...
    def with_attributes(self, attributes: pd.DataFrame | None) -> Self: ...


def with_weight[R: RowTable](rows: R, weights: Array) -> tuple[R, Array]:
    used = np.flatnonzero(weights)
    return (rows, weights) if len(used) == len(rows) else (rows.take(used), weights[used])


def sample_by_weight(weights: Array, n: int) -> tuple[Array, Array]:
    """The rows of n judges who are evenly spaced in the total weight, and weights with that total."""
    ends = np.cumsum(weights)
    drawn = np.searchsorted(ends, (np.arange(n) + 0.5) * ends[-1] / n)
    chosen, counts = np.unique(drawn, return_counts=True)
    return chosen, counts * ends[-1] / n


class JudgeData[R: RowTable](ABC):
    """Input rows that point into a table of distinct rows.

    Attributes
    ----------
    rows
        The distinct rows, without labels.
    inverse : ndarray
        For each input row, its place in ``rows``.
    index : pandas.Index
        The labels of the input rows that were kept.
    credit : str
        Who collected the data, where that is known.
    """

    credit = ""
    _report: Mapping[str, float] = frozendict()
    _gaps: Gaps | None = None

    def __init__(
        self,
        rows: R,
        inverse: Array,
        index: pd.Index | None = None,
        weights: Array | None = None,
        attributes: pd.DataFrame | None = None,
        sampling: Sampling | None = None,
    ) -> None:
        self.rows, self.inverse = rows, inverse
        self.index = pd.RangeIndex(len(inverse)) if index is None else index
        self._weights = np.ones(len(inverse)) if weights is None else weights
        self._attributes, self.sampling = attributes, sampling or Sampling()
        total = self._weights.sum()
        if not 0 < total <= limits.LARGEST_TOTAL_WEIGHT:
            raise ValueError(f"the weights add up to {total:g}: the total must be in (0, 2**53]")

    def __len__(self) -> int:
        return len(self.inverse)

    @property
    def _judges(self) -> tuple[Any, ...]:
        """The constructor's last arguments."""
        return self.index, self._weights, self._attributes, self.sampling

    @property
    def weight_type(self) -> str:
        """Either "frequency" or "sampling"."""
        return self.sampling.weight_type

    @property
    def weights(self) -> pd.Series:
        """Each row's weight, as it was given."""
        return pd.Series(self._weights, self.index, name="weight", copy=True)

    @cached_property
    def row_weights(self) -> Array:
        """The weights in the likelihood. Sampling weights are scaled to a mean of 1."""
        if self.weight_type == "frequency":
            return self._weights
        return self._weights / self._weights[self._weights > 0].mean()

    @cached_property
    def counts(self) -> Array:
        """The total of `row_weights` for each distinct row."""
        return np.bincount(self.inverse, self.row_weights, len(self.rows))

    @property
    def multiplicity(self) -> Array:
        """How many rows of the sample each input row stands for."""
        return self._weights if self.weight_type == "frequency" else (self._weights > 0) * 1.0

    def count_judges(self, chosen: Array | slice = slice(None)) -> float:
        """How many judges gave any of these input rows."""
        sizes = self.multiplicity[chosen]
        if (judges := self.sampling.codes("judge")) is not None:
            sizes = sizes[np.unique(judges[chosen], return_index=True)[1]]
        total = float(sizes.sum())
        total = (
            total if total.is_integer() else float(f"{total:.12g}")
        )  # 231, not 230.99999999999994
        return int(total) if total.is_integer() else total

    @property
    def nobs(self) -> float:
        """The number of judges. Frequencies count them, and sampling weights do not."""
        return self.count_judges()

    @property
    def n_informative(self) -> float:
        """The number of judges who order something: not just one item, nor one tie of all."""
        return self.count_judges(self.rows.informative[self.inverse])

    @property
    def design_text(self) -> str:
        """The kind of weights and the design, in a few words; nothing for a plain sample."""
        return self.sampling.describe(bool((self._weights != 1).any()))

    @property
    def weighted_places(self) -> Array:
        """Each input row's place among `weighted_rows`, or -1."""
        has_weight = self.counts > 0
        return np.where(has_weight, np.cumsum(has_weight) - 1, -1)[self.inverse]

    def units(self, sampling: Sampling | None = None) -> Units:
        """The primary sampling units over `weighted_rows`, under this data's design or another."""
        units = Units.of(sampling or self.sampling, self.row_weights)
        return units.over(self.weighted_places, int(np.count_nonzero(self.counts)))

    def with_design(self, judge: Any = None, cluster: Any = None, strata: Any = None) -> Self:
        """The same rankings, with how they were sampled. Errors, tests and criteria then follow it.

        Variances are those of totals by cluster, or else by judge, within strata, as for a sample
        drawn with replacement (Binder 1983). Each argument is an attribute's name, a level of the
        index, or a value for each row.

        Parameters
        ----------
        judge
            Who gave each row. A judge's rows are not independent, and share a mixture's cluster.
        cluster
            The first-stage unit, such as a school or a village, within its stratum.
        strata
            Each stratum needs two or more clusters or judges.

        Examples
        --------
        >>> data = rm.datasets.load("rugby")
        >>> data.with_design(cluster=data.index // 3).design_text
        '10 clusters'
        """
        stated = {"judge": judge, "cluster": cluster, "strata": strata}
        labels = {name: self._labels(by, name) for name, by in stated.items() if by is not None}
        data = copy.copy(self)
        data.sampling = self.sampling._replace(labels=pd.DataFrame(labels) if labels else None)
        if labels:
            data.sampling.check(self._weights)
        return data

    def _labels(self, by: Any, what: str) -> pd.Series:
        keys = self._keys(by, what)
        return keys[0] if len(keys) == 1 else pd.Series(list(zip(*keys, strict=True)))

    def dropna(self, subset: Any = None) -> Self:
        """Leave out the judges for whom any of these attributes is blank; by default, any at all.

        `report` counts them, and so do the repr and summaries.

        Examples
        --------
        >>> data = rm.datasets.load("rugby")
        >>> data = data.with_attributes(pd.DataFrame({"x": [None, *range(19)]}, data.index))
        >>> int(data.dropna("x").report["incomplete"])
        1
        """
        table = self.attributes
        if subset is not None:
            names = list(subset) if pd.api.types.is_list_like(subset) else [subset]
            cells.require_columns(table, names)
            table = table[names]
        is_blank = table.isna().any(axis=1).to_numpy()
        if (judges := self.sampling.codes("judge")) is not None:
            is_blank = np.isin(judges, judges[is_blank])
        data, lost = self.take(np.flatnonzero(~is_blank)), self.multiplicity[is_blank].sum()
        data._report = {**self._report, "incomplete": self._report.get("incomplete", 0) + lost}
        data.credit = self.credit
        return data

    @property
    def attributes(self) -> pd.DataFrame:
        """What else is known of each judge, for grouping and as covariates."""
        if self._attributes is None:
            return pd.DataFrame(index=self.index)
        return self._attributes.set_axis(self.index)

    @property
    def report(self) -> pd.Series:
        """How many rows were kept, left out as blank or dropped, and how many had each fault.

        "uninformative" counts the kept rows that order nothing, and "incomplete" any that `dropna`
        left out.
        """
        counts = {
            "kept": self.multiplicity.sum() if self.sampling.has("judge") else self.nobs,
            "uninformative": self.multiplicity[~self.rows.informative[self.inverse]].sum(),
            **dict.fromkeys(_REPORTED, 0),
            **self._report,
        }
        return tables.whole_if_possible(pd.Series(counts, name="judges"))

    def with_attributes(self, frame: pd.DataFrame) -> Self:
        """The same rankings with these judge attributes, matched on the index."""
        data = copy.copy(self)
        data._attributes = self.match(frame, "the attributes")
        return data

    def match(self, table: Any, what: str) -> Any:
        """The rows of a Series or DataFrame for these judges, by their labels."""
        if table.index.equals(self.index):
            return table.copy()
        if not (table.index.is_unique and self.index.isin(table.index).all()):
            raise ValueError(f"{what} must have one row for each label in the rankings' index")
        return table.reindex(self.index)

    @abstractmethod
    def _like(self, rows: R, inverse: Array, *judges: Any) -> Self:
        """Data about the same items; ``judges`` are the constructor's last arguments."""

    def _same_counts(self, other: JudgeData[R], stacked: R) -> bool:
        """Whether each row weighs the same in both. ``stacked`` is these rows, then the other's."""
        if not (self.sampling.is_simple and other.sampling.is_simple):
            return self._same_sample(other, stacked.distinct()[1])
        signed = np.concatenate([self.counts, -other.counts])
        return bool(np.abs(np.bincount(stacked.distinct()[1], signed)).max() <= 1e-12 * self.nobs)

    def _same_sample(self, other: JudgeData[R], answers: Array) -> bool:
        """With a design, the rows must also be in the same order, and in the same units."""
        own, theirs = answers[self.inverse], answers[len(self.rows) + other.inverse]
        return (
            self.weight_type == other.weight_type
            and np.array_equal(own, theirs)
            and np.allclose(self.row_weights, other.row_weights, rtol=1e-12, atol=0)
            and all(
                np.array_equal(
                    np.asarray(self.sampling.codes(name)), np.asarray(other.sampling.codes(name))
                )
                for name in ("judge", "cluster", "strata")
            )
        )

    def with_rows(self, rows: R, weights: Array | None = None) -> Self:
        """New, unlabelled judges who rank the same items."""
        return self._like(rows, np.arange(len(rows)), None, weights, rows.attributes)

    def weighted_rows(self) -> tuple[R, Array]:
        """The distinct rows that have any weight, and their weights."""
        return with_weight(self.rows, self.counts)

    def unmerged(self, attributes: pd.DataFrame) -> Self:
        """The same data with a stored row for each input row, carrying these attributes."""
        rows = self.rows.take(self.inverse).with_attributes(attributes)
        data = self._like(rows, np.arange(len(self)), *self._judges)
        data._report, data._gaps = dict(self._report), self._gaps
        return data

    def take(self, positions: Array) -> Self:
        """The rows at these integer positions."""
        if not len(positions):
            raise ValueError("the selection has no rows")
        used, inverse = np.unique(self.inverse[positions], return_inverse=True)
        attributes = None if self._attributes is None else self._attributes.iloc[positions]
        judges = (
            self.index[positions],
            self._weights[positions],
            attributes,
            self.sampling.take(positions),
        )
        data = self._like(self.rows.take(used), inverse, *judges)
        data._gaps = None if self._gaps is None else self._gaps.take(positions)
        return data

    def select_rows(self, rows: Selection) -> Self:
        """The rows picked by a boolean mask, a list of index labels or a slice of positions.

        Examples
        --------
        >>> data = rm.datasets.load("rugby")
        >>> len(data.select_rows(data.index >= 1900)), len(data.select_rows([1883, 1884]))
        (9, 2)
        """
        positions = pd.Series(np.arange(len(self)), self.index)
        picked = positions.iloc[rows] if isinstance(rows, slice) else positions.loc[rows]
        return self.take(np.atleast_1d(np.asarray(picked)))

    def _keys(self, by: Any, what: str) -> list[pd.Series]:
        """The values that ``by`` names or holds, for each row. Every row must have one."""
        names = by if isinstance(by, list) and len(by) != len(self) else [by]
        if isinstance(by, list) and all(np.isscalar(name) for name in by):
            names = by if pd.Index(by).isin(self.attributes.columns).all() else names
        keys = []
        for name in names:
            if isinstance(name, pd.Series):
                keys.append(self.match(name, what).reset_index(drop=True))
            elif pd.api.types.is_list_like(name):
                if len(name) != len(self):
                    raise ValueError(f"{what} has {len(name)} values for {len(self)} rows")
                keys.append(pd.Series(name).reset_index(drop=True))
            elif name in self.index.names and name not in self.attributes:
                keys.append(pd.Series(self.index.get_level_values(name)))
            else:
                cells.require_columns(self.attributes, [name])
                keys.append(self.attributes[name].reset_index(drop=True))
        for key in keys:
            self._require_group_values(key, what)
        return keys

    def group_codes(self, by: Any) -> tuple[Array, pd.Index]:
        """Each row's group number, and the groups. Every row must have a value."""
        keys = self._keys(by, "by")
        grouped = pd.Series(self.inverse).groupby(keys, observed=True)
        groups = grouped.size().index
        return grouped.ngroup().to_numpy(), groups.set_names([n or "group" for n in groups.names])

    def _require_group_values(self, key: pd.Series, what: str) -> None:
        """Blanks are no group, and leaving their judges out is the caller's decision."""
        codes, values = cells.factorize(key)
        is_empty = [isinstance(value, str) and not value.strip() for value in values]
        blank = np.array([*is_empty, True])[codes]
        if blank.any():
            raise ValueError(
                f"{what if key.name is None else repr(key.name)} is blank in {blank.sum():,} of the "
                f"{len(self):,} rows, first in row {cells.plain(self.index[blank.argmax()])!r}. "
                "Leave those rows out with select_rows, or give them a group of their own, as in "
                f"{what}=values.fillna('no answer')"
            )

    def groupby(self, by: Any) -> dict[Hashable, Self]:
        """Split the judges by attribute names, a Series or one value per row.

        A blank value is refused, so that no judge is lost or put in a group by accident.

        Examples
        --------
        >>> data = rm.datasets.load("rugby")
        >>> {late: len(part) for late, part in data.groupby(data.index >= 1900).items()}
        {False: 11, True: 9}
        """
        codes, groups = self.group_codes(by)
        return {key: self.take(np.flatnonzero(codes == i)) for i, key in enumerate(groups.tolist())}
