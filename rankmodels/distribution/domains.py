"""The kinds of parameter: how each is checked, numbered, optimised and reported."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rankmodels._types import Array, Labels
from rankmodels.data.cells import item_labels
from rankmodels.data.tables import label_index

# Optimisers stop here on the way to infinity: e^-30 is close to the precision of a double.
LARGE = 30.0
_WIDEST_LOG_RATIO = 150.0


class Layout(NamedTuple):
    """The names of reported parameters, and the least and greatest value of each."""

    names: list[str]
    lower: list[float]
    upper: list[float]


class Domain(ABC):
    """Converts one parameter between the user's value, the model's and the optimiser's."""

    @abstractmethod
    def check(self, name: str, given: Any) -> Any:
        """The user's value in a standard immutable form, or a ValueError."""

    def items_of(self, given: Any) -> Labels | None:
        return None

    def encode(self, given: Any, items: Labels) -> Any:
        return np.array(given) if isinstance(given, tuple) else given

    def decode(self, value: Any, items: Labels) -> Any:
        return value

    def show(self, given: Any) -> Any:
        """What the model's attribute returns."""
        return given

    def restrict(self, value: Any, present: Array) -> Any:
        """The value for a judge who saw only the items ``present``, renumbered from 0."""
        return value

    def to_vector(self, value: Any) -> Array:
        return np.array(value, float, ndmin=1)

    def from_vector(self, vector: Array) -> Any:
        return vector

    def limits(self) -> tuple[float, float]:
        """The range of each entry of the vector. An estimate may lie at either end."""
        return -np.inf, np.inf

    def bounds(self) -> tuple[float, float]:
        """The part of that range in which optimisers search."""
        return self.limits()

    def report(self, value: Any) -> Array:
        return self.to_vector(value)

    @abstractmethod
    def layout(self, name: str, value: Any, items: Labels) -> Layout: ...


class Center(Domain):
    """An ordering of the items. The model sees item numbers, best first."""

    def check(self, name: str, given: Any) -> Labels:
        if isinstance(given, str | Set | Mapping) or not isinstance(given, Iterable):
            raise TypeError(f"{name} must be a list of the items, best first, not {given!r}")
        if not (labels := item_labels(given)):
            raise ValueError(f"{name} must have at least one item")
        return labels

    def items_of(self, given: Labels) -> Labels:
        return given

    def encode(self, given: Labels, items: Labels) -> Array:
        number = {item: i for i, item in enumerate(items)}
        return np.array([number[item] for item in given], np.int16)

    def decode(self, value: Array, items: Labels) -> Labels:
        return tuple(items[i] for i in value)

    def restrict(self, value: Array, present: Array) -> Array:
        return np.searchsorted(present, value[np.isin(value, present)])

    def to_vector(self, value: Array) -> Array:
        return np.zeros(0)

    def layout(self, name: str, value: Any, items: Labels) -> Layout:
        return Layout([], [], [])


@dataclass(frozen=True)
class Real(Domain):
    """A number from ``lower`` to ``upper``, both included. It may be infinite if they are."""

    lower: float = -np.inf
    upper: float = np.inf

    def check(self, name: str, given: Any) -> Any:
        return _number(name, given, self.lower, self.upper)

    def from_vector(self, vector: Array) -> Any:
        return float(vector[0])

    def limits(self) -> tuple[float, float]:
        return self.lower, self.upper

    def bounds(self) -> tuple[float, float]:
        # A formula is often undefined at the very end of its range.
        return self.lower + 1e-9, self.upper - 1e-9

    def layout(self, name: str, value: Any, items: Labels) -> Layout:
        return Layout([name], [self.lower], [self.upper])


@dataclass(frozen=True)
class Concentration(Real):
    """A θ from 0 (uniform) to infinity (all mass on the centre)."""

    lower: float = 0.0

    def bounds(self) -> tuple[float, float]:
        return 0.0, LARGE


class Accuracy(Concentration):
    """The chance p of a right comparison. The model sees its logit; estimates are at least 1/2."""

    def check(self, name: str, given: Any) -> float:
        return _number(name, given, 0.0, 1.0)

    def encode(self, given: float, items: Labels) -> float:
        with np.errstate(divide="ignore"):
            return float(np.log(given) - np.log1p(-given))

    def decode(self, value: float, items: Labels) -> float:
        return float(1 / (1 + np.exp(-value)))

    def report(self, value: float) -> Array:
        return np.array([self.decode(value, ())])

    def layout(self, name: str, value: Any, items: Labels) -> Layout:
        return Layout([name], [0.5], [1.0])


class Concentrations(Concentration):
    """One θ for each position of the centre."""

    def check(self, name: str, given: Any) -> tuple[float, ...]:
        if np.ndim(given) != 1:
            raise TypeError(f"{name} must be a list with one number per position of the centre")
        return tuple(_number(name, value, 0.0, np.inf) for value in given)

    def from_vector(self, vector: Array) -> Array:
        return vector

    def layout(self, name: str, value: Any, items: Labels) -> Layout:
        n = len(value)
        return Layout([f"{name}[{i + 1}]" for i in range(n)], [0.0] * n, [np.inf] * n)


class Proportions(Domain):
    """Shares that add up to 1. Optimisers see their log ratios to the first."""

    def check(self, name: str, given: Any) -> Any:
        shares = tuple(_number(name, value, 0.0, 1.0) for value in given)
        if abs(sum(shares) - 1) > 1e-9:
            raise ValueError(f"{name} must add up to 1, not {sum(shares):g}")
        return shares

    def to_vector(self, value: Array) -> Array:
        logs = np.log(np.maximum(value, 1e-300))
        return logs[1:] - logs[0]

    def from_vector(self, vector: Array) -> Array:
        logs = np.concatenate([[0.0], vector])
        shares = np.exp(np.maximum(logs - logs.max(), -2 * _WIDEST_LOG_RATIO))
        return shares / shares.sum()

    def bounds(self) -> tuple[float, float]:
        return -_WIDEST_LOG_RATIO, _WIDEST_LOG_RATIO

    def report(self, value: Array) -> Array:
        return value

    def layout(self, name: str, value: Any, items: Labels) -> Layout:
        n = len(value)
        return Layout([f"{name}[{i}]" for i in range(n)], [0.0] * n, [1.0] * n)


class Worths(Proportions):
    """A positive number per item, scaled to add up to 1, and reported as centred logs."""

    def check(self, name: str, given: Any) -> tuple[tuple[Any, float], ...]:
        if not isinstance(given, Mapping | pd.Series):
            raise TypeError(f"{name} must be a dict or Series from items to positive numbers")
        values = np.array([_number(name, value, 1e-300, 1e300) for _, value in given.items()])
        if not len(values) or np.ptp(np.log(values)) > 2.01 * _WIDEST_LOG_RATIO:
            raise ValueError(f"{name} needs at least one item, and ratios of at most 1e130")
        if abs(values.sum() - 1) > 1e-12:
            values /= values.sum()
        return tuple(zip(item_labels(given.keys()), values.tolist(), strict=True))

    def items_of(self, given: Any) -> Labels:
        return tuple(item for item, _ in given)

    def encode(self, given: Any, items: Labels) -> Array:
        lookup = dict(given)
        return np.array([lookup[item] for item in items])

    def decode(self, value: Array, items: Labels) -> dict[Any, float]:
        return dict(zip(items, value.tolist(), strict=True))

    def show(self, given: Any) -> pd.Series:
        return pd.Series([value for _, value in given], label_index(self.items_of(given), "item"))

    def restrict(self, value: Array, present: Array) -> Array:
        return value[present] / value[present].sum()

    def report(self, value: Array) -> Array:
        return np.log(value) - np.log(value).mean()

    def layout(self, name: str, value: Any, items: Labels) -> Layout:
        n = len(items)
        return Layout([f"log_{name}[{item}]" for item in items], [-np.inf] * n, [np.inf] * n)


def _number(name: str, given: Any, lower: float, upper: float) -> float:
    if isinstance(given, bool) or not isinstance(given, int | float | np.integer | np.floating):
        raise TypeError(f"{name} must be a number, not {given!r}")
    if not lower <= given <= upper:
        raise ValueError(f"{name} must be from {lower:g} to {upper:g}, not {float(given)!r}")
    return float(given)
