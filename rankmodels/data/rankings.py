"""`Rankings`: the judges' answers to one question."""

import copy
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rankmodels._types import Array, Labels
from rankmodels.data import cells, choices, exports, tables
from rankmodels.data.assemble import Policies, Slots, assemble
from rankmodels.data.choices import Choices
from rankmodels.data.constructors import Constructors
from rankmodels.data.gaps import Gaps
from rankmodels.data.judges import JudgeData
from rankmodels.data.preferences import PartialRows, stack_rows
from rankmodels.data.rows import ITEM, Rows
from rankmodels.data.sampling import Sampling, weight_type_of


class Rankings(Constructors, JudgeData[Rows]):
    """Rankings of one set of items, complete or not, with their weights and design.

    Build one with `from_ranks`, `from_orderings`, `from_long`, `from_scores`, `from_pairs`,
    `from_preferences` or `from_best_worst`, or with ``read_table`` or ``read_preflib``. They share these options.

    Parameters
    ----------
    missing : {"below", "absent", "hidden", "unknown"}
        What a gap means: worse than all ranked items; never offered to the judge; anywhere in the
        judge's ranking of all the items; or at one of the positions that the given ranks leave
        free. Required if there are gaps. It also holds for
        items that the data never names, when a model or `concat` brings them in.
    ties : {"unobserved", "outcome"}
        A tie is an order that was not observed, or else a draw that happened.
    weights : array, Series or column name
    weight_type : {"frequency", "sampling"}
        A frequency of 3 equals three rows. A sampling weight says how much of the population a row
        stands for, and only ratios of them matter. By default, weights are frequencies if all are whole.
    codes : dict
        What special cells mean, such as ``{"DNF": "below", "DNS": "absent"}``. A code may also
        mean a rank, "unknown", "blank" or, among positions, "overvote".
    na_values : list
        Cells to read as blank, such as ``[0]``.
    skipped, repeated, overvote : str
        What to do with a row that skips a rank ("close"), repeats a name ("first") or holds an
        overvote ("skip"). Each may also be "stop" (end the ranking there) or "drop" (the row).

    Attributes
    ----------
    items : tuple
        The item labels.
    """

    rows: Rows
    items: Labels

    def __init__(
        self,
        items: Labels,
        rows: Rows,
        inverse: Array,
        *judges: Any,
        missing: str | None = None,
        report: Mapping[str, float] | None = None,
        gaps: Gaps | None = None,
    ) -> None:
        if not isinstance(rows, Rows):
            raise TypeError(
                "build Rankings with from_ranks, from_orderings, from_long or from_scores"
            )
        super().__init__(rows, inverse, *judges)
        self.items, self.missing, self._report = items, missing, dict(report or {})
        self._gaps = gaps
        if isinstance(rows, PartialRows):
            _ = rows.closure  # refuses too many items

    @classmethod
    def from_rows(cls, items: Labels, rows: Rows, *judges: Any, **more: Any) -> Rankings:
        """Wrap unlabelled rows, storing equal ones once."""
        return cls(items, *rows.distinct(), *judges, **more)

    @classmethod
    def from_slots(
        cls, slots: Slots, policies: Policies, attributes: pd.DataFrame | None = None
    ) -> Rankings:
        """The last step of every constructor and reader."""
        sampling = Sampling(weight_type_of(slots.weights, policies.weight_type))
        is_counted = sampling.weight_type == "frequency"
        rows, gaps, kept, report = assemble(
            slots if is_counted else slots._replace(weights=None), policies
        )
        if policies.ties == "outcome":
            if policies.missing not in (None, "absent") or (gaps.start < rows.size).any():
                raise ValueError("where ties are outcomes, a gap can only be 'absent'")
            rows = rows.as_outcomes()
        if policies.missing == "hidden":
            if np.isin(slots.rank, [cells.ABSENT, cells.UNKNOWN]).any():
                raise ValueError("beside missing='hidden', no cell can mean 'absent' or 'unknown'")
            rows = PartialRows.of(rows) if (rows.size < rows.n_items).any() else rows
        judges = [slots.index, slots.weights, attributes]
        if not kept.all():
            judges = [None if column is None else column[kept] for column in judges]
        return cls.from_rows(
            slots.items, rows, *judges, sampling, missing=policies.missing, report=report, gaps=gaps
        )

    @classmethod
    def _from_choices(cls, read: Choices, weight_type: str | None, judge: Any) -> Rankings:
        sampling = Sampling(weight_type_of(read.weights, weight_type))
        judges = read.attributes.index, read.weights, read.attributes, sampling
        rows, inverse = read.rows.distinct()
        missing = "hidden" if isinstance(rows, PartialRows) else "absent"
        data = cls(
            read.items, rows, inverse, *judges, missing=missing, gaps=Gaps.closed(read.rows.size)
        )
        return data if judge is None else data.with_design(judge=judge)

    @classmethod
    def concat(cls, parts: Sequence[Rankings]) -> Rankings:
        """One data set after another. A part's ``missing`` says what the items it lacks are."""
        if not parts or not all(isinstance(part, Rankings) for part in parts):
            raise TypeError("concat takes a list of one or more Rankings")
        items = cells.item_labels(dict.fromkeys(item for part in parts for item in part.items))
        parts = [part if part.items == items else part.over_items(items) for part in parts]
        has_unobserved = any(p.rows.has_ties and not p.rows.has_draws for p in parts)
        if has_unobserved and any(part.rows.has_draws for part in parts):
            raise ValueError("some parts have draws, and others have unobserved orders or gaps")
        rows, inverse = stack_rows([part.rows for part in parts]).distinct()
        offsets = np.cumsum([0, *(len(part.rows) for part in parts)])
        meanings = {part.missing for part in parts} - {None}
        report: Counter[str] = Counter()
        for part in parts:
            report.update(part._report)
        return cls(
            items,
            rows.as_outcomes(False) if has_unobserved else rows,
            inverse[
                np.concatenate([p.inverse + at for p, at in zip(parts, offsets, strict=False)])
            ],
            parts[0].index.append([part.index for part in parts[1:]]),
            np.concatenate([part._weights for part in parts]),
            pd.concat([part.attributes for part in parts], ignore_index=True),
            Sampling.joined([p.sampling for p in parts], [(p._weights != 1).any() for p in parts]),
            missing=meanings.pop() if len(meanings) == 1 else None,
            report=report,
            gaps=Gaps.join([part.gaps for part in parts]),
        )

    def _like(self, rows: Rows, inverse: Array, *judges: Any) -> Rankings:
        return Rankings(self.items, rows, inverse, *judges, missing=self.missing)

    @property
    def gaps(self) -> Gaps:
        """Where each row's unranked items stand. In simulated rows, they are those not listed."""
        if self._gaps is not None:
            return self._gaps
        rows = self.rows
        has_no_tail = rows.ties_are_outcomes or isinstance(rows, PartialRows)
        return Gaps.closed((rows.size if has_no_tail else rows.length)[self.inverse])

    def _transformed(
        self, items: Labels, rows: Rows, places: Array, gaps: Gaps, missing: str | None
    ) -> Rankings:
        """The same judges with the rows at ``places``; those left with no item are blank."""
        rows, inverse = rows.as_outcomes(self.rows.has_draws).distinct()
        data = Rankings(items, rows, inverse[places], *self._judges, missing=missing, gaps=gaps)
        blank = rows.size[data.inverse] == 0
        if blank.any():
            data = data.take(np.flatnonzero(~blank))
        lost = self._report.get("blank", 0) + self.multiplicity[blank].sum()
        data._report, data.credit = {**self._report, "blank": lost}, self.credit
        return data

    def rows_over(self, items: Labels) -> Rows:
        """The distinct rows, numbered by ``items``: this data's items in another order."""
        if set(items) != set(self.items):
            raise ValueError("rows_over only reorders the items: add others with over_items")
        return exports.renumbered(self.rows, self.items, items)

    @property
    def ties(self) -> str:
        """What a tie is: "unobserved" or "outcome"."""
        return "outcome" if self.rows.ties_are_outcomes else "unobserved"

    @property
    def n_items(self) -> int:
        return len(self.items)

    def over_items(self, items: Iterable[Hashable]) -> Rankings:
        """The same rankings among more items. The new ones are what ``missing`` says a gap is.

        They are absent if it was not given, or if `select_items` has left items out.

        Examples
        --------
        >>> ballots = Rankings.from_orderings([["a"], ["b", "a"]], missing="below")
        >>> ballots.over_items("abc").to_orderings().tolist()
        [['a'], ['b', 'a', 'c']]
        """
        items, own = cells.item_labels(items), set(self.items)
        if lacking := own - set(items):
            raise ValueError(
                f"the items must include this data's, but lack {sorted(lacking, key=str)[:30]}: "
                "leave items out with select_items"
            )
        new = tuple(item for item in items if item not in own)
        rows, places = self.rows, self.inverse
        if new and (self.missing == "hidden" or isinstance(rows, PartialRows)):
            rows = self.gaps.add_hidden_items(PartialRows.of(rows).take(places), len(new))
            places = np.arange(len(self))
        elif new:
            rows, places = self.gaps.add_items(rows, places, len(new))
        rows = exports.renumbered(rows, self.items + new, items)
        return self._transformed(items, rows, places, self.gaps, self.missing)

    def select_items(self, items: Iterable[Hashable]) -> Rankings:
        """The rankings of these items among themselves, as if the others were absent.

        Examples
        --------
        >>> rm.datasets.load("rugby").select_items(["Wales", "Ireland"]).frequencies()
                  ordering  count
        0  Wales > Ireland     15
        1  Ireland > Wales      5
        """
        chosen = cells.item_labels(items)
        unknown = [item for item in chosen if item not in self.items]
        if unknown or not chosen:
            raise ValueError(f"cannot select {unknown}: the items are {list(self.items[:30])}")
        number = np.full(self.n_items + 1, -1, ITEM)
        number[[self.items.index(item) for item in chosen]] = np.arange(len(chosen))
        rows = exports.restrict(self.rows, number)
        if isinstance(rows, PartialRows):
            gaps = Gaps.closed(rows.size[self.inverse])
        else:
            gaps = self.gaps.restricted(self.rows, self.inverse, number)
        return self._transformed(chosen, rows, self.inverse, gaps, self.missing)

    def rename_items(self, names: Mapping[Any, Hashable] | Callable[[Any], Hashable]) -> Rankings:
        """The same rankings with other labels, from a dict for some of the items, or a function.

        Examples
        --------
        >>> rm.datasets.load("rugby").rename_items(lambda name: name[:3]).items
        ('Eng', 'Sco', 'Ire', 'Wal')
        """
        data = copy.copy(self)
        data.items = cells.renamed(self.items, names)
        if self._attributes is not None and choices.FIRST_SIDE in self._attributes:
            sides = self._attributes[choices.FIRST_SIDE].map(
                dict(zip(self.items, data.items, strict=True))
            )
            data._attributes = self._attributes.assign(**{choices.FIRST_SIDE: sides})
        if self.rows.attributes is not None:
            data.rows = self.rows.with_attributes(None)
        return data

    def truncate(self, k: int) -> Rankings:
        """Keep each judge's top k; the other items tie below. A tie across k is kept whole.

        Examples
        --------
        >>> rm.datasets.load("rugby").truncate(1).frequencies().head(2)
                 ordering  count
        0  Scotland > ...      7
        1     Wales > ...      6
        """
        if not isinstance(k, int | np.integer) or k < 1:
            raise ValueError(f"k must be a whole number of at least 1, not {k!r}")
        if self.rows.has_draws:
            raise ValueError("rankings with draws cannot be cut to a top k")
        rows, gaps = exports.truncate(self.rows, k), self.gaps.truncated(self.rows, self.inverse, k)
        return self._transformed(self.items, rows, self.inverse, gaps, self.missing or "below")

    @property
    def _listed(self) -> Rows:
        """The rows without their hidden items."""
        return self.rows.among_mentioned() if isinstance(self.rows, PartialRows) else self.rows

    def to_ranks(self) -> pd.DataFrame:
        """A column per item, for `from_ranks`. Ties take their lowest rank.

        Gaps are NaN if they mean what ``missing`` does. In data that mixes meanings, the others
        are written as ties for last, "absent" or "unknown", which `from_ranks` reads back.
        """
        table = exports.ranks(self._listed, self.missing)[self.inverse]
        return pd.DataFrame(table, self.index, tables.label_index(self.items))

    def to_orderings(self) -> pd.Series:
        """A list per judge, for `from_orderings`: a set is a tie, None an unknown position."""
        lists = exports.orderings(self._listed, self.items, self.missing)
        return pd.Series([lists[i].copy() for i in self.inverse], self.index, name="ordering")

    def to_long(self) -> pd.DataFrame:
        """Columns judge, item and rank (and weight, if any is not 1), for `from_long`."""
        table = exports.ranks(self._listed, self.missing)[self.inverse]
        row, item = np.nonzero(pd.notna(table))
        return self._by_judge(row, item=tables.label_index(self.items)[item], rank=table[row, item])

    def to_scores(self) -> pd.DataFrame:
        """Borda scores, for `from_scores`: the items that each is ahead of, and half those tied."""
        table = exports.scores(self._listed)[self.inverse]
        return pd.DataFrame(table, self.index, tables.label_index(self.items))

    def to_pairs(self) -> pd.DataFrame:
        """Columns first, second and winner ("first", "second" or "draw"), for `from_pairs`."""
        sides = self.attributes.get(choices.FIRST_SIDE)
        return self._labelled(choices.pairs_table(self.rows.take(self.inverse), self.items, sides))

    def to_preferences(self) -> pd.DataFrame:
        """Columns judge, better and worse, for `from_preferences`: a row for each pair in order."""
        row, better, worse = PartialRows.of(self.rows).take(self.inverse).stated()
        items = tables.label_index(self.items)
        return self._by_judge(row, better=items[better], worse=items[worse])

    def _by_judge(self, row: Array, **columns: Any) -> pd.DataFrame:
        judges = self.index.to_flat_index() if self.index.is_unique else np.arange(len(self))
        frame = pd.DataFrame({"judge": judges[row], **columns})
        return frame if (self._weights == 1).all() else frame.assign(weight=self._weights[row])

    def to_best_worst(self) -> pd.DataFrame:
        """Columns shown_1, shown_2, ..., best and worst, for `from_best_worst`."""
        return self._labelled(choices.best_worst_table(self.rows.take(self.inverse), self.items))

    def _labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        table = table.set_axis(self.index)
        return table if (self._weights == 1).all() else table.assign(weight=self._weights)

    def describe(self) -> pd.DataFrame:
        """For each item: judges who saw it, mean rank and its spread, and first places."""
        return tables.describe(self.rows, self.counts, self.items)

    def mean_ranks(self) -> pd.DataFrame:
        """Each item's mean rank among the judges who saw it; ties take their mean position."""
        return self.describe()[["mean_rank"]]

    def rank_counts(self, *, spread_ties: bool = True) -> pd.DataFrame:
        """Item × rank counts. Tied and unranked items share their positions, or are left out."""
        return tables.by_rank(self.rows.rank_counts(self.counts, spread_ties), self.items)

    def pairwise_counts(self) -> pd.DataFrame:
        """How many judges put the row's item ahead of the column's. Ties count for neither."""
        return tables.by_pair(self.rows.pair_counts(self.counts), self.items)

    def frequencies(self) -> pd.DataFrame:
        """The distinct rows with their counts, most frequent first."""
        return tables.frequencies(self.rows, self.counts, self.items)

    def same_as(self, other: object) -> bool:
        """Whether both hold the same answers equally often, in any order of rows and items."""
        if not isinstance(other, Rankings) or set(self.items) != set(other.items):
            return False
        if self.rows.has_draws != other.rows.has_draws or type(self.rows) is not type(other.rows):
            return False
        return self._same_counts(other, stack_rows([self.rows, other.rows_over(self.items)]))

    def __repr__(self) -> str:
        sizes = np.bincount(self.inverse, self.multiplicity, len(self.rows))
        remarks = [
            self.design_text and f"Design: {self.design_text}.",
            tables.left_out(self.report.to_dict()),
        ]
        return "\n".join(
            [tables.overview(self.rows, sizes, self.items, self.nobs), *filter(None, remarks)]
        )
