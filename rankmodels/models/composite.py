"""Models made of other models."""

from collections.abc import Callable, Hashable, Iterable

import pandas as pd

from rankmodels._types import Labels
from rankmodels.core.distribution import RankDistribution
from rankmodels.core.likelihood import Likelihood
from rankmodels.data.observations import Data


class Composite(RankDistribution):
    _parts: tuple[RankDistribution, ...]

    def __getitem__(self, question: Hashable) -> RankDistribution:
        raise NotImplementedError

    def _describe(self, describe: Callable[[Likelihood, Labels], object]) -> object:
        if not isinstance(self._items, dict):
            return super()._describe(describe)
        return {question: self[question]._describe(describe) for question in self._items}

    def _unset(self) -> list[str]:
        inner = [name for part in self._parts for name in part._unset()]
        return list(dict.fromkeys([*super()._unset(), *inner]))

    def _covariates(self, data: Data) -> pd.DataFrame | None:
        tables = [table for part in self._parts if (table := part._covariates(data)) is not None]
        if not tables:
            return None
        return tables[0].assign(**{name: table[name].array for table in tables for name in table})


def require_models(models: Iterable[object]) -> tuple[RankDistribution, ...]:
    given = list(models)
    parts = tuple(part for part in given if isinstance(part, RankDistribution))
    if not parts or len(parts) < len(given):
        raise TypeError(f"expected one or more models such as ISR(), not {given!r}")
    return parts
