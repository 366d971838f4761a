"""Rows as a mixture needs them: answers for its clusters to score, and judges to share out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankmodels._types import Array
from rankmodels.data.observations import Observations
from rankmodels.data.pooling import Pooling
from rankmodels.data.sampling import JUDGE


@dataclass(frozen=True, eq=False)
class Panel:
    """Without a ``pooling``, each row is one answer and one judge."""

    answers: Observations
    pooling: Pooling | None = None

    @classmethod
    def of(cls, rows: Observations, keep_attributes: bool) -> Panel:
        """Equal answers merge, unless the clusters need the attributes."""
        if rows.attributes is None or (keep_attributes and JUDGE not in rows.attributes):
            return cls(rows)
        judges = in_turn = np.arange(len(rows))
        if JUDGE in rows.attributes:
            judges = np.unique(rows.attributes[JUDGE].to_numpy(), return_inverse=True)[1]
        answers, places = (
            (rows, in_turn) if keep_attributes else rows.with_attributes(None).distinct()
        )
        return cls(answers, Pooling(judges, places, int(judges.max()) + 1, len(answers)))

    @property
    def answer_of_row(self) -> Array:
        return np.arange(len(self.answers)) if self.pooling is None else self.pooling.rows

    @cached_property
    def first_rows(self) -> Array:
        """One row of each judge."""
        if self.pooling is None:
            return np.arange(len(self.answers))
        return np.unique(self.pooling.judges, return_index=True)[1]

    @cached_property
    def _n_rows(self) -> Array:
        assert self.pooling is not None
        return np.bincount(self.pooling.judges)

    @property
    def has_repeats(self) -> bool:
        return self.pooling is not None and self.pooling.n_judges < len(self.pooling.judges)

    def add_up(self, by_answer: Array) -> Array:
        """From ``[any, answer]`` to each judge's total."""
        return by_answer if self.pooling is None else self.pooling.add_up(by_answer)

    def totals(self, by_row: Array) -> Array:
        """From ``[row, any]`` to each judge's total."""
        assert self.pooling is not None
        totals = np.zeros((self.pooling.n_judges, by_row.shape[1]))
        np.add.at(totals, self.pooling.judges, by_row)
        return totals

    def answer_weights(self, by_judge: Array) -> Array:
        return by_judge if self.pooling is None else self.pooling.spread(by_judge)

    def judge_weights(self, by_row: Array) -> Array:
        return (
            by_row
            if self.pooling is None
            else np.bincount(self.pooling.judges, by_row) / self._n_rows
        )

    def on_rows(self, by_judge: Array) -> Array:
        """Each row gets its judge's entry of the last axis."""
        return by_judge if self.pooling is None else by_judge[..., self.pooling.judges]

    def shared_out(self, by_judge: Array) -> Array:
        """Each row gets an equal part of its judge's entry."""
        return by_judge if self.pooling is None else self.on_rows(by_judge / self._n_rows)

    def through(self, inner: Pooling | None) -> Pooling | None:
        """The pooling of what each answer has at most one of, such as its reply to one question."""
        if self.pooling is None or inner is None:
            return self.pooling or inner
        codes = np.full(inner.n_judges, -1)
        codes[inner.judges] = inner.rows
        rows = codes[self.pooling.rows]
        return Pooling(
            self.pooling.judges[rows >= 0], rows[rows >= 0], self.pooling.n_judges, inner.n_rows
        )
