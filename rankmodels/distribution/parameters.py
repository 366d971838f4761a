"""The bookkeeping of a model's parameters."""

from __future__ import annotations

import inspect
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from rankmodels._types import Array
from rankmodels.data.cells import item_labels
from rankmodels.data.rows import MAX_ITEMS
from rankmodels.distribution.domains import Center, Domain, Layout
from rankmodels.errors import FitError


class Parametrized:
    """An immutable set of named parameters, each given or left to be estimated.

    Users hold labelled models. `bind` makes the working copy that drivers hold, whose ``values``
    number the items as the data does, and `labelled` turns one back.
    """

    parameters: ClassVar[Mapping[str, Domain]] = {}
    max_items = MAX_ITEMS

    items: Any
    given: Mapping[str, Any]
    options: Mapping[str, Any]
    values: Mapping[str, Any]
    free: tuple[str, ...]

    def __init__(self, *values: Any, items: Iterable[Hashable] | None = None, **named: Any) -> None:
        named = {**dict(zip(self.parameters, values, strict=False)), **named}
        if len(values) > len(self.parameters) or not named.keys() <= self.parameters.keys():
            raise TypeError(f"{type(self).__name__} has the parameters {list(self.parameters)}")
        given = {
            name: domain.check(name, named[name])
            for name, domain in self.parameters.items()
            if named.get(name) is not None
        }
        labels = None if items is None else item_labels(items)
        for name, value in given.items():
            if (own := self.parameters[name].items_of(value)) is not None:
                labels = labels or own
                _require_same_items(own, labels)
        free = tuple(name for name in self.parameters if name not in given)
        self.__dict__.update(items=labels, given=given, values={}, free=free)
        self.__dict__.setdefault("options", {})
        self.require_within_limit(labels or ())

    def set_options(self, **options: Any) -> None:
        """Record, in a constructor, the arguments that are not parameters."""
        self.__dict__["options"] = options

    def __getattr__(self, name: str) -> Any:
        if name in self.parameters:
            value = self.given.get(name)
            return None if value is None else self.parameters[name].show(value)
        if name in self.__dict__.get("options", ()):
            return self.options[name]
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"models are immutable: make a new {type(self).__name__}")

    def arguments(self) -> dict[str, Any]:
        """Keyword arguments from which the constructor makes an equal model."""
        shown = {name: getattr(self, name) for name in self.given}
        return {**shown, **self.options, **({} if self.items is None else {"items": self.items})}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Parametrized) or type(self) is not type(other):
            return NotImplemented
        mine, theirs = self._identity(), other._identity()
        return mine.keys() == theirs.keys() and all(_equal(mine[key], theirs[key]) for key in mine)

    def _identity(self) -> dict[str, Any]:
        return {**self.arguments(), "items": set(self.items or ())}

    def __hash__(self) -> int:
        return hash((type(self), tuple(self.given)))

    def __repr__(self) -> str:
        defaults = {key: p.default for key, p in inspect.signature(type(self)).parameters.items()}
        shown = {key: v for key, v in self.arguments().items() if not _equal(v, defaults.get(key))}
        if self.given or isinstance(self.items, dict):
            shown.pop("items", None)
        return f"{type(self).__name__}({', '.join(f'{k}={_brief(v)}' for k, v in shown.items())})"

    @property
    def name(self) -> str:
        """A short name for tables."""
        return type(self).__name__

    @property
    def n_items(self) -> int:
        return len(self.items)

    def require_within_limit(self, items: Any) -> None:
        if len(items) > self.max_items:
            raise FitError(
                f"{self.name} takes at most {self.max_items:,} items, not {len(items):,}"
            )

    def unset(self) -> list[str]:
        """The parameters that were left to be estimated."""
        return list(self.free)

    def copy_with(self, **attributes: Any) -> Self:
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__, **attributes)
        return copy

    def bind(self, items: Any) -> Self:
        if isinstance(items, dict):
            raise TypeError(
                f"the data has several questions: use Independent({self!r}), or pick one of "
                f"{list(items)} with data[name]"
            )
        self.require_within_limit(items)
        if self.items is not None:
            _require_same_items(self.items, items)
        values = {name: self.parameters[name].encode(v, items) for name, v in self.given.items()}
        return self.copy_with(items=items, values=values)

    def replace(self, **values: Any) -> Self:
        return self.copy_with(values={**self.values, **values})

    def labelled(self) -> Self:
        """The user's model with every parameter set to its current value."""
        estimates = {n: self.parameters[n].decode(self.values[n], self.items) for n in self.free}
        return type(self)(**{**self.arguments(), **estimates})

    @property
    def center_name(self) -> str | None:
        return next((n for n, d in self.parameters.items() if isinstance(d, Center)), None)

    def _continuous(self) -> list[tuple[str, Domain]]:
        domains = [(name, self.parameters[name]) for name in self.free]
        return [(name, domain) for name, domain in domains if not isinstance(domain, Center)]

    def n_parameters(self) -> int:
        """How many parameters are estimated. A centre counts as one."""
        return len(self.vector()) + self.n_centers()

    def n_centers(self) -> int:
        return len(self.free) - len(self._continuous())

    def vector(self) -> Array:
        """The continuous parameters that are estimated, as an optimiser sees them."""
        return np.concatenate([[], *(d.to_vector(self.values[n]) for n, d in self._continuous())])

    def with_vector(self, vector: Array) -> Self:
        values, start = {}, 0
        for name, domain in self._continuous():
            stop = start + len(domain.to_vector(self.values[name]))
            values[name], start = domain.from_vector(vector[start:stop]), stop
        return self.replace(**values)

    def ranges(self) -> Array:
        """``[entry of the vector]``: the optimiser's two bounds, then the two true limits."""
        rows = [
            [*domain.bounds(), *domain.limits()]
            for name, domain in self._continuous()
            for _ in domain.to_vector(self.values[name])
        ]
        return np.array(rows, float).reshape(-1, 4)

    def report(self) -> Array:
        """The estimates as results show them."""
        return np.concatenate([[], *(d.report(self.values[n]) for n, d in self._continuous())])

    def layout(self) -> Layout:
        return join_layouts(d.layout(n, self.values[n], self.items) for n, d in self._continuous())


def join_layouts(layouts: Iterable[Layout]) -> Layout:
    joined = Layout([], [], [])
    for layout in layouts:
        joined.names.extend(layout.names)
        joined.lower.extend(layout.lower)
        joined.upper.extend(layout.upper)
    return joined


def _require_same_items(model: Iterable[Hashable], data: Iterable[Hashable]) -> None:
    lacks, extra = set(data) - set(model), set(model) - set(data)
    if lacks or extra:
        raise ValueError(
            f"the model's items must be the data's labels: it lacks {list(lacks)[:10]} and has "
            f"in addition {list(extra)[:10]}"
        )


def _equal(a: Any, b: Any) -> bool:
    if isinstance(a, pd.Series) and isinstance(b, pd.Series):
        return bool(a.to_dict() == b.to_dict())
    if isinstance(a, pd.DataFrame) and isinstance(b, pd.DataFrame):
        return bool(a.astype(object).equals(b.astype(object)))
    return type(a) is type(b) and bool(a == b)


def _brief(value: Any) -> str:
    if isinstance(value, pd.DataFrame):
        return f"<{value.shape[0]} × {value.shape[1]} DataFrame>"
    if isinstance(value, pd.Series):
        entries = [f"{key!r}: {_brief(entry)}" for key, entry in value.head(12).items()]
        return "{" + ", ".join(entries + ["..."] * (len(value) > 12)) + "}"
    if isinstance(value, tuple):
        return "[" + ", ".join([*map(_brief, value[:30]), *["..."] * (len(value) > 30)]) + "]"
    return f"{value:.4g}" if isinstance(value, float) else repr(value)
