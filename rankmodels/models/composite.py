"""Models made of other models."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
import pandas as pd

from rankmodels._types import Array, Labels
from rankmodels.distribution.base import RankDistribution
from rankmodels.distribution.domains import Layout
from rankmodels.distribution.parameters import join_layouts


class Composite(RankDistribution, ABC):
    """Its parameters are its own, followed by each part's."""

    default_method = "em"
    parts: tuple[RankDistribution, ...]

    @abstractmethod
    def part_keys(self) -> Iterable[Any]: ...

    def with_parts(self, parts: Iterable[RankDistribution]) -> Self:
        return self.copy_with(parts=tuple(parts))

    def _keyed(self) -> Iterator[tuple[Any, RankDistribution]]:
        return zip(self.part_keys(), self.parts, strict=True)

    def leaves(self) -> Iterator[tuple[Labels, Any]]:
        for key, part in self._keyed():
            yield from (((key, *path), leaf) for path, leaf in part.leaves())

    def with_leaf(self, path: Labels, leaf: Any) -> Self:
        parts = (
            part.with_leaf(path[1:], leaf) if key == path[0] else part
            for key, part in self._keyed()
        )
        return self.with_parts(parts).copy_with(sizes=None)

    def unset(self) -> list[str]:
        return list(
            dict.fromkeys([*self.free, *(name for part in self.parts for name in part.unset())])
        )

    def judge_attributes_for(self, data: Any) -> pd.DataFrame | None:
        tables = [t for part in self.parts if (t := part.judge_attributes_for(data)) is not None]
        if not tables:
            return None
        return tables[0].assign(**{name: t[name].array for t in tables for name in t.columns})

    def log_prior(self) -> float:
        return sum(part.log_prior() for part in self.parts)

    def n_centers(self) -> int:
        return sum(part.n_centers() for part in self.parts)

    def vector(self) -> Array:
        return np.concatenate([super().vector(), *(part.vector() for part in self.parts)])

    def vector_sizes(self) -> list[int]:
        if self.__dict__.get("sizes") is None:
            self.__dict__["sizes"] = [
                len(super().vector()),
                *(len(part.vector()) for part in self.parts),
            ]
        return self.__dict__["sizes"]

    def with_vector(self, vector: Array) -> Self:
        (start, *sizes), parts = self.vector_sizes(), []
        model = super().with_vector(vector[:start])
        for part, size in zip(self.parts, sizes, strict=True):
            parts.append(part.with_vector(vector[start : start + size]))
            start += size
        return model.with_parts(parts)

    def ranges(self) -> Array:
        return np.concatenate([super().ranges(), *(part.ranges() for part in self.parts)])

    def report(self) -> Array:
        return np.concatenate([super().report(), *(part.report() for part in self.parts)])

    def layout(self) -> Layout:
        layouts = [super().layout()]
        for key, part in self._keyed():
            own = part.layout()
            layouts.append(own._replace(names=[f"{key}.{name}" for name in own.names]))
        return join_layouts(layouts)


def require_models(models: Iterable[Any]) -> tuple[RankDistribution, ...]:
    parts = tuple(models)
    if not parts or not all(isinstance(part, RankDistribution) for part in parts):
        raise TypeError(f"expected one or more models such as ISR(), not {list(parts)!r}")
    return parts
