"""`MultiRankings`: the same judges' answers to several questions."""

import copy
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rankmodels._types import Array, Labels
from rankmodels.data import cells, tables
from rankmodels.data.gaps import Gaps
from rankmodels.data.judges import JudgeData
from rankmodels.data.pooling import Pooling
from rankmodels.data.preferences import stack_rows
from rankmodels.data.rankings import Rankings
from rankmodels.data.rows import ITEM, Rows, distinct_rows
from rankmodels.data.sampling import Sampling
from rankmodels.errors import counted


@dataclass(frozen=True, eq=False)
class MultiRows:
    """Judge i answered question q with ``parts[q]``'s row ``codes[q, i]``, or skipped it (-1)."""

    parts: tuple[Rows, ...]
    codes: Array
    attributes: pd.DataFrame | None = None

    @classmethod
    def of_answers(cls, answers: list[Rows], answered: Array) -> MultiRows:
        """From one row per judge who answered, for each question."""
        codes = np.where(answered, np.cumsum(answered, axis=1) - 1, -1)
        return cls(tuple(answers), codes)

    @classmethod
    def stack(cls, pieces: list[MultiRows]) -> MultiRows:
        parts = tuple(stack_rows(list(p)) for p in zip(*(x.parts for x in pieces), strict=True))
        sizes = np.array([list(map(len, piece.parts)) for piece in pieces])
        offsets = (np.cumsum(sizes, axis=0) - sizes)[:, :, None]
        codes = [
            np.where(p.codes < 0, -1, p.codes + at) for p, at in zip(pieces, offsets, strict=True)
        ]
        return cls(parts, np.hstack(codes))

    def __len__(self) -> int:
        return self.codes.shape[1]

    @property
    def n_items(self) -> int:
        return sum(part.n_items for part in self.parts)

    @property
    def n_cells(self) -> int:
        return len(self) * self.n_items

    def take(self, index: Array) -> MultiRows:
        """These judges, with only the answers that they gave (and one, if they gave none)."""
        parts, codes = [], []
        for part, own in zip(self.parts, self.codes[:, index], strict=True):
            used = np.unique(np.append(own[own >= 0], max(own.max(initial=0), 0)))
            parts.append(part.take(used) if len(part) else part)
            codes.append(np.where(own < 0, -1, np.searchsorted(used, own)))
        judges = None if self.attributes is None else self.attributes.iloc[index]
        return MultiRows(tuple(parts), np.array(codes), judges)

    def with_attributes(self, attributes: pd.DataFrame | None) -> MultiRows:
        return MultiRows(self.parts, self.codes, attributes)

    def distinct(self) -> tuple[MultiRows, Array]:
        parts, inverses = zip(*(part.distinct() for part in self.parts), strict=True)
        codes = np.array(
            [np.append(new, -1)[old] for new, old in zip(inverses, self.codes, strict=True)]
        )
        first, inverse = distinct_rows(codes.T, max(map(len, parts)))
        return MultiRows(parts, codes).take(first), inverse

    @property
    def has_draws(self) -> bool:
        return any(part.has_draws for part in self.parts)

    @cached_property
    def poolings(self) -> list[Pooling]:
        return [
            Pooling.of_codes(own, len(part))
            for own, part in zip(self.codes, self.parts, strict=True)
        ]

    def weights_of(self, question: int, weights: Array) -> Array:
        """The judges' weights, summed for each distinct answer to a question."""
        return self.poolings[question].spread(weights)

    def add_up(self, by_answer: list[Array]) -> Array:
        """Each judge's sum, over the questions answered, of a value given for each answer."""
        return np.concatenate([*by_answer, [0.0]])[self._joint_places].sum(axis=0)

    @cached_property
    def informative(self) -> Array:
        """Which judges order something in at least one question."""
        return self.add_up([part.informative for part in self.parts]) > 0

    @cached_property
    def _joint_places(self) -> Array:
        offsets = np.cumsum([0, *map(len, self.parts[:-1])])
        return np.where(self.codes < 0, -1, self.codes + offsets[:, None])


class MultiRankings(JudgeData[MultiRows]):
    """Several questions put to the same judges, who are matched on the index.

    A judge who is not in a question's index skipped it. Fit with ``Independent(model)``.

    Examples
    --------
    >>> drinks = Rankings.from_orderings(pd.Series({"ann": ["tea", "milk"], "bo": ["milk", "tea"]}))
    >>> pets = Rankings.from_orderings(pd.Series({"bo": ["cat", "dog", "fish"]}))
    >>> MultiRankings({"drinks": drinks, "pets": pets})
    MultiRankings: 2 judges, 2 questions
      drinks: 2 items, 2 answers
      pets: 3 items, 1 answer
    """

    rows: MultiRows
    items: dict[Hashable, Labels]

    def __init__(self, questions: Mapping[Any, Rankings]) -> None:
        parts = list(questions.values()) if isinstance(questions, Mapping) else []
        if not parts or not all(isinstance(part, Rankings) for part in parts):
            raise TypeError("MultiRankings takes a dict from question names to Rankings")
        index, places = _match_judges([part.index for part in parts])
        codes = np.full((len(parts), len(index)), -1)
        gaps = Gaps.closed(np.zeros(codes.shape, ITEM))
        weights = np.full(len(index), np.nan)
        attributes = pd.DataFrame(index=pd.RangeIndex(len(index)))
        for question, (part, place) in enumerate(zip(parts, places, strict=True)):
            own, known = part.weights.to_numpy(), weights[place]
            clash = (known != own) & ~np.isnan(known)
            if clash.any():
                raise ValueError(
                    f"judge {part.index[clash].tolist()[0]!r} has two different weights"
                )
            codes[question, place], weights[place] = part.inverse, own
            gaps.start[question, place], gaps.is_open[question, place] = part.gaps
            if part.attributes.shape[1]:
                attributes = attributes.combine_first(part.attributes.set_axis(place))
        rows, inverse = MultiRows(tuple(part.rows for part in parts), codes).distinct()
        super().__init__(rows, inverse, index, weights, attributes, _sampling(parts, places))
        self.items = {name: part.items for name, part in questions.items()}
        self._missing = {name: part.missing for name, part in questions.items()}
        self._gaps = gaps

    @classmethod
    def from_rows(cls, items: dict[Hashable, Labels], rows: MultiRows) -> MultiRankings:
        """Wrap unlabelled rows, storing equal ones once."""
        blank = object.__new__(cls)
        blank.items, blank._missing = items, dict.fromkeys(items)
        return blank._like(*rows.distinct(), None, None, rows.attributes)

    def _like(self, rows: MultiRows, inverse: Array, *judges: Any) -> MultiRankings:
        data = object.__new__(MultiRankings)
        JudgeData.__init__(data, rows, inverse, *judges)
        data.items, data._missing = self.items, self._missing
        return data

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.items)

    def __getitem__(self, question: Hashable) -> Rankings:
        """One question, with the judges who answered it."""
        if question not in self.items:
            raise KeyError(f"there is no question {question!r}; the questions are {list(self)}")
        codes = self.rows.codes[list(self).index(question)][self.inverse]
        data = self._everyone(question).take(np.flatnonzero(codes >= 0))
        data.credit = self.credit
        return data

    def _everyone(self, question: Hashable) -> Rankings:
        """One question for all judges. Those who skipped it hold some other judge's answer."""
        number = list(self).index(question)
        return Rankings(
            self.items[question],
            self.rows.parts[number],
            np.maximum(self.rows.codes[number], 0)[self.inverse],
            *self._judges,
            missing=self._missing[question],
            gaps=None if self._gaps is None else Gaps(*(table[number] for table in self._gaps)),
        )

    def over_items(self, items: Mapping[Hashable, Labels]) -> MultiRankings:
        """The same answers among more items, given by question, as in `Rankings.over_items`."""
        if unknown := [name for name in items if name not in self.items]:
            raise ValueError(f"there is no question {unknown[0]!r}; the questions are {list(self)}")
        parts = {
            name: self._everyone(name).over_items(items.get(name, own))
            for name, own in self.items.items()
        }
        skipped = self.rows.codes[:, self.inverse] < 0
        codes = np.where(skipped, -1, [part.inverse for part in parts.values()])
        rows = MultiRows(tuple(part.rows for part in parts.values()), codes)
        data = self._like(*rows.distinct(), *self._judges)
        data.items = {name: part.items for name, part in parts.items()}
        data._gaps, data.credit = self._gaps, self.credit
        return data

    def rename_items(
        self, names: Mapping[Any, Hashable] | Callable[[Any], Hashable]
    ) -> MultiRankings:
        """As `Rankings.rename_items`, in every question that has the item."""
        everything = tuple(dict.fromkeys(item for own in self.items.values() for item in own))
        if not callable(names) and (unknown := set(dict(names)) - set(everything)):
            raise ValueError(f"cannot rename {list(unknown)}: no question has such an item")
        rename = names if callable(names) else lambda item: names.get(item, item)
        data = copy.copy(self)
        data.items = {question: cells.renamed(own, rename) for question, own in self.items.items()}
        return data

    def same_as(self, other: object) -> bool:
        """Whether both hold the same combinations of answers equally often, in any order."""
        if not isinstance(other, MultiRankings) or set(self) != set(other):
            return False
        if any(set(items) != set(other.items[name]) for name, items in self.items.items()):
            return False
        parts = tuple(other._everyone(name).rows_over(items) for name, items in self.items.items())
        codes = other.rows.codes[[list(other).index(name) for name in self]]
        return self._same_counts(other, MultiRows.stack([self.rows, MultiRows(parts, codes)]))

    def __repr__(self) -> str:
        lines = [
            f"MultiRankings: {counted(self.nobs, 'judge')}, {counted(len(self.items), 'question')}"
        ]
        for (name, items), codes in zip(self.items.items(), self.rows.codes, strict=True):
            answers = self.multiplicity[codes[self.inverse] >= 0].sum()
            lines.append(f"  {name}: {counted(len(items), 'item')}, {counted(answers, 'answer')}")
        if self.design_text:
            lines.append(f"Design: {self.design_text}.")
        if note := tables.left_out(self.report.to_dict()):
            lines.append(note)
        return "\n".join(lines)


def _sampling(parts: list[Rankings], places: list[Array]) -> Sampling:
    """The questions' design, on which they must agree."""
    joined = Sampling.joined([p.sampling for p in parts], [(p.weights != 1).any() for p in parts])
    if joined.labels is None:
        return joined
    place = np.concatenate(places)
    merged = joined.take(np.unique(place, return_index=True)[1])
    assert merged.labels is not None
    if not merged.labels.iloc[place].reset_index(drop=True).equals(joined.labels):
        raise ValueError("the questions have different designs: call with_design on the whole")
    return merged


def _match_judges(indexes: list[pd.Index]) -> tuple[pd.Index, list[Array]]:
    """All judges, and where each question's judges are among them."""
    first = indexes[0]
    if all(index.equals(first) for index in indexes):
        return first, [np.arange(len(first))] * len(indexes)
    if not all(index.is_unique for index in indexes):
        raise ValueError("questions with different judges need indexes without repeated labels")
    judges = first.append(indexes[1:]).unique()
    if all(index.is_monotonic_increasing and index.dtype == first.dtype for index in indexes):
        judges = judges.sort_values()
    return judges, [judges.get_indexer(index) for index in indexes]
