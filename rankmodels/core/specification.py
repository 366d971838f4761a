"""A model as the user states it: named parameters, each given or left to be estimated."""

import inspect
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, ClassVar, Self

import pandas as pd

from rankmodels._types import Array
from rankmodels.core.domains import Domain
from rankmodels.data.cells import item_labels
from rankmodels.data.rows import Rows
from rankmodels.errors import FitError
from rankmodels.limits import MAX_ITEMS


class Specification:
    """It is frozen: whatever it hands out is read-only or a copy."""

    parameters: ClassVar[Mapping[str, Domain]] = {}
    max_items = MAX_ITEMS

    _items: Any
    _given: dict[str, Any]
    _options: dict[str, Any]

    def __init_subclass__(cls) -> None:
        if taken := {"items", "options"} & cls.parameters.keys():
            raise TypeError(
                f"{min(taken)!r} is an argument of every model, so it cannot be a parameter"
            )
        cls.parameters = frozendict(cls.parameters)

    def __init__(
        self,
        *values: Any,
        items: Iterable[Hashable] | None = None,
        options: Mapping[str, Any] | None = None,
        **named: Any,
    ) -> None:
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
        self.__dict__.update(_items=labels, _given=given, _options=_copies(options or {}))
        self._require_items(labels or ())

    def log_complete(self, orders: Array, **values: Any) -> Array:
        """The log-probabilities of an (n, m) array of item numbers, best first."""
        raise NotImplementedError(f"{type(self).__name__} must define log_complete")

    def initial_values(self, rows: Rows, weights: Array) -> dict[str, Any]:
        """A rough value for each parameter. A centre may be left out."""
        return {}

    @property
    def name(self) -> str:
        """A short name for tables."""
        return type(self).__name__

    @property
    def items(self) -> Any:
        """The item labels, by question if there are several, or None if the data is to say."""
        return dict(self._items) if isinstance(self._items, dict) else self._items

    @property
    def given(self) -> Mapping[str, Any]:
        """The parameters that have a value."""
        return frozendict(self._given)

    @property
    def options(self) -> Mapping[str, Any]:
        """The constructor's arguments that are not parameters."""
        return frozendict(_copies(self._options))

    def arguments(self) -> dict[str, Any]:
        """Keyword arguments from which the constructor makes an equal model."""
        shown = {name: self.parameters[name].show(value) for name, value in self._given.items()}
        return {**shown, **self.options, **({} if self._items is None else {"items": self._items})}

    def replace(self, **changes: Any) -> Self:
        """A new model with these arguments changed. None leaves a parameter to be estimated.

        Examples
        --------
        >>> rm.Mallows(["a", "b"], theta=1.0).replace(theta=3.0)
        Mallows(center=['a', 'b'], theta=3)
        """
        return type(self)(**{**self.arguments(), **changes})

    def _require_items(self, items: Any) -> None:
        """Raise an error unless the model can describe rankings of these items."""
        if isinstance(items, dict):
            raise TypeError(
                f"the data has several questions: use Independent({self!r}), or pick one of "
                f"{list(items)} with data[name]"
            )
        if len(items) > self.max_items:
            raise FitError(
                f"{self.name} takes at most {self.max_items:,} items, not {len(items):,}"
            )
        if self._items is not None:
            _require_same_items(self._items, items)

    def __getattr__(self, name: str) -> Any:
        if name in self.parameters:
            value = self._given.get(name)
            return None if value is None else self.parameters[name].show(value)
        if name in self.__dict__.get("_options", ()):
            return _copy(self._options[name])
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any = None) -> None:
        raise AttributeError("models are immutable: make a new one with replace")

    __delattr__ = __setattr__

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Specification) or type(self) is not type(other):
            return NotImplemented
        mine, theirs = ({**x.arguments(), "items": set(x._items or ())} for x in (self, other))
        return mine.keys() == theirs.keys() and all(_equal(mine[key], theirs[key]) for key in mine)

    def __hash__(self) -> int:
        return hash((type(self), tuple(self._given)))

    def __repr__(self) -> str:
        defaults = {key: p.default for key, p in inspect.signature(type(self)).parameters.items()}
        shown = {key: v for key, v in self.arguments().items() if not _equal(v, defaults.get(key))}
        if self._given:
            shown.pop("items", None)
        return f"{type(self).__name__}({', '.join(f'{k}={_brief(v)}' for k, v in shown.items())})"


def _copy(option: Any) -> Any:
    return option.copy() if isinstance(option, pd.DataFrame) else option


def _copies(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _copy(option) for name, option in options.items()}


def _require_same_items(stated: Iterable[Hashable], observed: Iterable[Hashable]) -> None:
    lacks, extra = set(observed) - set(stated), set(stated) - set(observed)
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
