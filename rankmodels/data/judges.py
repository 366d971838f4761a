"""What one question and several questions have in common: judges, weights and attributes."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, Generic, Protocol, Self, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from rankmodels import limits
from rankmodels._types import Array
from rankmodels.data import cells, tables
from rankmodels.data.gaps import Gaps

Selection: TypeAlias = slice | Iterable[Hashable]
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


R = TypeVar("R", bound=RowTable)


def with_weight(rows: R, weights: Array) -> tuple[R, Array]:
    used = np.flatnonzero(weights)
    return (rows, weights) if len(used) == len(rows) else (rows.take(used), weights[used])


def _total(weights: Array) -> float:
    total = float(weights.sum())
    return int(total) if total.is_integer() else total


class JudgeData(ABC, Generic[R]):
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
    _report: Mapping[str, float] = MappingProxyType({})
    _gaps: Gaps | None = None

    def __init__(
        self,
        rows: R,
        inverse: Array,
        index: pd.Index | None = None,
        weights: Array | None = None,
        attributes: pd.DataFrame | None = None,
    ) -> None:
        self.rows, self.inverse = rows, inverse
        self.index = pd.RangeIndex(len(inverse)) if index is None else index
        self._weights = np.ones(len(inverse)) if weights is None else weights
        self._attributes = attributes
        total = self._weights.sum()
        if not 0 < total <= limits.LARGEST_TOTAL_WEIGHT:
            raise ValueError(f"the weights add up to {total:g}: the total must be in (0, 2**53]")

    def __len__(self) -> int:
        return len(self.inverse)

    @cached_property
    def counts(self) -> Array:
        """The total weight of each distinct row."""
        return np.bincount(self.inverse, self._weights, len(self.rows))

    @property
    def nobs(self) -> float:
        """The number of judges: the sum of the weights."""
        return _total(self._weights)

    @property
    def n_informative(self) -> float:
        """The number of judges who order something: not just one item, nor one tie of all."""
        return _total(self._weights[self.rows.informative[self.inverse]])

    @property
    def weights(self) -> pd.Series:
        """How many judges each row stands for."""
        return pd.Series(self._weights, self.index, name="weight", copy=True)

    @property
    def attributes(self) -> pd.DataFrame:
        """What else is known of each judge, for grouping and as covariates."""
        if self._attributes is None:
            return pd.DataFrame(index=self.index)
        return self._attributes.set_axis(self.index)

    @property
    def report(self) -> pd.Series:
        """How many judges were kept, left out as blank or dropped, and how many had each fault.

        "uninformative" counts the kept judges who order nothing.
        """
        counts = {
            "kept": self.nobs,
            "uninformative": self._weights[~self.rows.informative[self.inverse]].sum(),
            **{name: self._report.get(name, 0) for name in _REPORTED},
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
        """Data about the same items; ``judges`` are the constructor's last three arguments."""

    def _same_counts(self, other: JudgeData[R], stacked: R) -> bool:
        """Whether each row weighs the same in both. ``stacked`` is these rows, then the other's."""
        signed = np.concatenate([self.counts, -other.counts])
        return bool(np.abs(np.bincount(stacked.distinct()[1], signed)).max() <= 1e-12 * self.nobs)

    def with_rows(self, rows: R, weights: Array | None = None) -> Self:
        """New, unlabelled judges who rank the same items."""
        return self._like(rows, np.arange(len(rows)), None, weights, rows.attributes)

    def weighted_rows(self) -> tuple[R, Array]:
        """The distinct rows that have any weight, and their weights."""
        return with_weight(self.rows, self.counts)

    def unmerged(self, attributes: pd.DataFrame) -> Self:
        """The same data with a stored row for each input row, carrying these attributes."""
        rows = self.rows.take(self.inverse).with_attributes(attributes)
        data = self._like(rows, np.arange(len(self)), self.index, self._weights, self._attributes)
        data._report, data._gaps = dict(self._report), self._gaps
        return data

    def take(self, positions: Array) -> Self:
        """The rows at these integer positions."""
        if not len(positions):
            raise ValueError("the selection has no rows")
        used, inverse = np.unique(self.inverse[positions], return_inverse=True)
        attributes = None if self._attributes is None else self._attributes.iloc[positions]
        judges = (self.index[positions], self._weights[positions], attributes)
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

    def group_codes(self, by: Any) -> tuple[Array, pd.Index]:
        """Each row's group number, and the groups. Every row must have a value."""
        names = by if isinstance(by, list) and len(by) != len(self) else [by]
        if isinstance(by, list) and all(np.isscalar(name) for name in by):
            names = by if pd.Index(by).isin(self.attributes.columns).all() else names
        keys = []
        for name in names:
            if isinstance(name, pd.Series):
                keys.append(self.match(name, "by").reset_index(drop=True))
            elif pd.api.types.is_list_like(name):
                if len(name) != len(self):
                    raise ValueError(f"by has {len(name)} values for {len(self)} rows")
                keys.append(pd.Series(name).reset_index(drop=True))
            else:
                cells.require_columns(self.attributes, [name])
                keys.append(self.attributes[name].reset_index(drop=True))
        for key in keys:
            self._require_group_values(key)
        grouped = pd.Series(self.inverse).groupby(keys, observed=True)
        groups = grouped.size().index
        return grouped.ngroup().to_numpy(), groups.set_names([n or "group" for n in groups.names])

    def _require_group_values(self, key: pd.Series) -> None:
        """Blanks are no group, and leaving their judges out is the caller's decision."""
        codes, values = cells.factorize(key)
        is_empty = [isinstance(value, str) and not value.strip() for value in values]
        blank = np.array([*is_empty, True])[codes]
        if blank.any():
            raise ValueError(
                f"{'by' if key.name is None else repr(key.name)} is blank in {blank.sum():,} of the "
                f"{len(self):,} rows, first in row {cells.plain(self.index[blank.argmax()])!r}. "
                "Leave those rows out with select_rows, or give them a group of their own, as in "
                "by=values.fillna('no answer')"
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
