"""What a posterior and a bootstrap both say of the centre."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
import pandas as pd

from rankmodels._types import Labels
from rankmodels.core.parameters import full_name, path_kind
from rankmodels.data import tables
from rankmodels.data.observations import Items
from rankmodels.errors import require_count
from rankmodels.search.center_law import Tables

# From the tables of ranks and of pairs.
type Tabulate = Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame]


def consensus_of(ranks: pd.DataFrame) -> pd.DataFrame:
    within, left, chosen = ranks.cumsum(axis=1).to_numpy(), np.ones(len(ranks), bool), []
    mean = ranks.to_numpy() @ np.arange(len(ranks))
    for rank in range(len(ranks)):
        chosen.append(np.lexsort((mean, -within[:, rank].round(12), ~left))[0])
        left[chosen[-1]] = False
    table = pd.DataFrame(
        {"rank": ranks.columns, "cumulative": np.minimum(within[chosen].diagonal(), 1)}
    )
    return table.set_axis(ranks.index[chosen])


class CenterQuestions(ABC):
    """For a model with worths, the centre is the items in order of worth."""

    _items: Items

    @property
    @abstractmethod
    def _center_tables(self) -> dict[Labels, tuple[Labels, Tables]]:
        """For each centre, its items and their chances."""

    def _each(self, table: Tabulate) -> pd.DataFrame:
        return self._stacked(self._by_path(table))

    def _stacked(self, frames: dict[Labels, pd.DataFrame]) -> pd.DataFrame:
        """One table, or one below another for each cluster and question."""
        if not frames:
            raise ValueError("this model has no one order of the items")
        if () in frames:
            return frames[()]
        kind = path_kind(self._items, max(map(len, frames)))
        return pd.concat({full_name(path): each for path, each in frames.items()}, names=[kind])

    def _by_path(self, table: Tabulate) -> dict[Labels, pd.DataFrame]:
        frames = {}
        for path, (items, (ranks, pairs)) in self._center_tables.items():
            order = np.argsort(ranks @ np.arange(len(items)), kind="stable")
            labels = tuple(items[i] for i in order)
            frames[path] = table(
                tables.by_rank(ranks[order], labels),
                tables.by_pair(pairs[np.ix_(order, order)], labels),
            )
        return frames

    def center_ranks(self) -> pd.DataFrame:
        """The chance that each item has each rank in the centre. The best items come first."""
        return self._each(lambda ranks, _: ranks)

    def center_pairs(self) -> pd.DataFrame:
        """The chance that the centre has the row's item ahead of the column's."""
        return self._each(lambda _, pairs: pairs)

    def top(self, k: int) -> pd.Series:
        """The chance that each item is among the centre's first k, likeliest first."""
        require_count("k", k)

        def table(ranks: pd.DataFrame, _: pd.DataFrame) -> pd.DataFrame:
            chances = ranks.iloc[:, :k].sum(axis=1).clip(upper=1)
            return chances.sort_values(ascending=False, kind="stable").to_frame()

        return self._each(table).iloc[:, 0].rename(f"top_{k}")

    def consensus(self) -> pd.DataFrame:
        """Rank r goes to the remaining item likeliest to be in the first r; ``cumulative`` is that chance.

        See Vitelli, Sørensen, Crispino, Frigessi and Arjas (2018), "Probabilistic preference learning
        with the Mallows rank model", Journal of Machine Learning Research 18.
        """
        return self._each(lambda ranks, _: consensus_of(ranks))

    def _rank_intervals(self, alpha: float) -> pd.DataFrame:
        def table(ranks: pd.DataFrame, _: pd.DataFrame) -> pd.DataFrame:
            within = ranks.cumsum(axis=1)
            lower, upper = (
                1 + (within <= alpha / 2).sum(axis=1),
                1 + (within < 1 - alpha / 2 - 1e-12).sum(axis=1),
            )
            return consensus_of(ranks)[["rank"]].assign(lower=lower, upper=upper)

        return self._each(table)
