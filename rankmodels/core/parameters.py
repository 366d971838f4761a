"""One flat table of a model's parameters, which alone turns their values into a vector and back."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rankmodels._types import Array, Labels
from rankmodels.core.domains import Center, Domain, Range, Reported, Value

# One value for each row of a `Parameters` table.
type Values = tuple[Value, ...]


def full_name(path: Labels, *name: str) -> str:
    return ".".join(map(str, (*path, *name)))


def path_kind(items: object, n_steps: int) -> str:
    """What the steps of a path are, as the heading of a table's index."""
    n_questions = int(isinstance(items, dict))
    return ".".join(
        ["cluster"] * max(n_steps - n_questions, not n_questions) + ["question"] * n_questions
    )


def path_text(items: object, path: Labels) -> str:
    """A path in words, after "of": "cluster 0, question quality"."""
    kinds = path_kind(items, len(path)).split(".")
    return ", ".join(f"{kind} {step}" for kind, step in zip(kinds, path, strict=False))


class Parameter(NamedTuple):
    """``path`` leads through clusters and questions to its model. ``fixed`` is None if it is free."""

    name: str
    domain: Domain
    items: Labels
    fixed: Value = None
    path: Labels = ()

    @property
    def is_free(self) -> bool:
        return self.fixed is None


class Parameters:
    """The vector holds the continuous parameters that are free, as an optimiser sees them."""

    def __init__(self, table: Iterable[Parameter]) -> None:
        self.table = tuple(table)
        self.fixed: Values = tuple(parameter.fixed for parameter in self.table)
        self.free = [parameter for parameter in self.table if parameter.is_free]
        self.continuous = [each for each in self.free if not isinstance(each.domain, Center)]
        self.n_centers = len(self.free) - len(self.continuous)
        self._spans: list[tuple[int, Domain, slice]] = []
        self.size = 0
        for at, (_, domain, items, fixed, _) in enumerate(self.table):
            if fixed is None and not isinstance(domain, Center):
                span = slice(self.size, self.size + domain.size(len(items)))
                self._spans.append((at, domain, span))
                self.size = span.stop

    def place_of(self, kind: type[Domain], path: Labels = ()) -> int | None:
        """Where a plain model's first parameter of this kind is among the values."""
        matches = (isinstance(each.domain, kind) and each.path == path for each in self.table)
        return next((at for at, is_match in enumerate(matches) if is_match), None)

    def to_vector(self, values: Values) -> Array:
        parts = [domain.to_vector(values[at]) for at, domain, _ in self._spans]
        return parts[0] if len(parts) == 1 else np.concatenate([[], *parts])

    def from_vector(self, vector: Array, values: Values) -> Values:
        """``values`` with their continuous free ones replaced."""
        changed = list(values)
        for at, domain, span in self._spans:
            changed[at] = domain.from_vector(vector[span])
        return tuple(changed)

    def free_columns(self, *blocks: Array) -> Array:
        """Side by side, those of the continuous parameters' blocks of columns that are free."""
        continuous = [each for each in self.table if not isinstance(each.domain, Center)]
        return np.hstack([block for block, p in zip(blocks, continuous, strict=True) if p.is_free])

    def range(self, vector: Array) -> Range:
        """With an array in each field."""
        ends = np.empty((self.size, len(Range._fields)))
        for _, domain, span in self._spans:
            ends[span] = domain.range(vector[span])
        return Range(*ends.T)

    def report(self, values: Values) -> Array:
        """The estimates as results show them."""
        return np.concatenate([[], *(domain.report(values[at]) for at, domain, _ in self._spans)])

    def reported(self) -> list[Reported]:
        return [
            number._replace(name=full_name(path, number.name))
            for name, domain, items, _, path in self.continuous
            for number in domain.reported(name, items)
        ]


def replaced(values: Values, at: int, value: Value) -> Values:
    return (*values[:at], value, *values[at + 1 :])
