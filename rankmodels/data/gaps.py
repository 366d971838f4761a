"""Where each judge's unranked items stand, so that items named later can join them."""

from typing import NamedTuple

import numpy as np

from rankmodels._types import Array
from rankmodels.data.preferences import PartialRows
from rankmodels.data.rows import ITEM, Rows


class Gaps(NamedTuple):
    """What `Rows` forgets. Among a, b and c, the ballots "a, b" and "a, b, c" are one row, and so
    are "a" and "a, then b tied with c". They differ once there is an item d.

    Both arrays have the input rows on their last axis.

    Attributes
    ----------
    start : ndarray
        The first position of the unranked items' group, or the row's size if there are none.
    is_open : ndarray
        Whether an item that the data does not name belongs to that group. If not, it is absent.
    """

    start: Array
    is_open: Array

    @classmethod
    def closed(cls, start: Array) -> Gaps:
        return cls(start, np.zeros(start.shape, bool))

    @classmethod
    def join(cls, parts: list[Gaps]) -> Gaps:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, positions: Array) -> Gaps:
        return Gaps(self.start[..., positions], self.is_open[..., positions])

    def truncated(self, rows: Rows, inverse: Array, k: int) -> Gaps:
        """The gaps once the groups that begin after position k are unranked too."""
        cut = rows.filled[1] >= min(k, rows.n_items)
        first_cut = np.where(cut.any(axis=1), cut.argmax(axis=1), rows.size)
        return self._replace(start=np.minimum(self.start, first_cut[inverse]))

    def restricted(self, rows: Rows, inverse: Array, number: Array) -> Gaps:
        """The gaps among the items whose new ``number`` is not -1.

        Leaving an item out closes them: the judge may have ranked it, so it must not come back
        as unranked.
        """
        if (number[:-1] >= 0).all():
            return self
        kept_before = np.pad(np.cumsum(number[rows.filled[0]] >= 0, axis=1), ((0, 0), (1, 0)))
        return Gaps.closed(kept_before[inverse, self.start])

    def add_items(self, rows: Rows, inverse: Array, n_new: int) -> tuple[Rows, Array]:
        """Rows with ``n_new`` more items, numbered last, and each input row's place among them."""
        joined_group = np.where(self.is_open, self.start, -1)
        keys = inverse.astype(np.int64) * (rows.n_items + 2) + joined_group
        _, first, places = np.unique(keys, return_index=True, return_inverse=True)
        rows, joined_group = rows.take(inverse[first]), joined_group[first]
        order, group = (np.pad(a, ((0, 0), (0, n_new)), constant_values=-1) for a in rows.filled)
        is_open, new = joined_group >= 0, np.arange(n_new, dtype=ITEM)
        cells = np.flatnonzero(is_open)[:, None], rows.size[is_open, None] + new
        order[cells], group[cells] = rows.n_items + new, joined_group[is_open, None]
        size = rows.size + n_new * is_open
        return Rows.regrouped(order, group, size, rows.n_items + n_new), places

    def add_hidden_items(self, rows: PartialRows, n_new: int) -> PartialRows:
        """The same for a partial order of each input row. Any that was a top-k list keeps them below."""
        m = rows.n_items
        wider = rows.renumbered(np.arange(m), m + n_new)
        if not self.is_open.any():
            return wider
        row, ranked = np.nonzero(
            self.is_open[:, None] & (rows.position_range()[0] < self.start[:, None])
        )
        new = np.tile(m + np.arange(n_new), len(row))
        return wider.with_pairs(np.repeat(row, n_new), np.repeat(ranked, n_new), new)
