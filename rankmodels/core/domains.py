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
from rankmodels.limits import LARGE, NEAR_INFINITY, WIDEST_LOG_RATIO

# A number or an array, as its domain says.
type Value = Any


class Range(NamedTuple):
    """Optimisers search from ``lower`` to ``upper``, and an estimate may lie at ``least`` or ``most``.

    One beyond ``far`` is taken to be on its way to ``most``.
    """

    lower: Value = -np.inf
    upper: Value = np.inf
    least: Value = -np.inf
    most: Value = np.inf
    far: Value = np.inf


class Reported(NamedTuple):
    """A number that results show. It is ``signed`` if 0 means no effect, and is not an end."""

    name: str
    least: float = -np.inf
    most: float = np.inf
    signed: bool = False


class Domain(ABC):
    """Converts one parameter between the user's value, the model's and the optimiser's."""

    @abstractmethod
    def check(self, name: str, given: Any) -> Any:
        """The user's value in a standard immutable form, or a ValueError."""

    @abstractmethod
    def reported(self, name: str, items: Labels) -> list[Reported]:
        """What each number of `report` is."""

    def size(self, n_items: int) -> int:
        """The length of `to_vector`."""
        return 1

    def require_fit(self, name: str, value: Value, n_items: int) -> None:  # noqa: B027
        """Raise ValueError if a given value does not suit this many items."""

    def items_of(self, given: Any) -> Labels | None:
        return None

    def encode(self, given: Any, items: Labels) -> Value:
        return np.array(given) if isinstance(given, tuple) else given

    def decode(self, value: Value, items: Labels) -> Any:
        return value

    def show(self, given: Any) -> Any:
        """What the model's attribute returns."""
        return given

    def restrict(self, value: Value, present: Array) -> Value:
        """The value for a judge who saw only the items ``present``, renumbered from 0."""
        return value

    def to_vector(self, value: Value) -> Array:
        return np.array(value, float, ndmin=1)

    def from_vector(self, vector: Array) -> Value:
        return vector

    def range(self, vector: Array) -> Range:
        """For every entry of the vector."""
        return Range()

    def report(self, value: Value) -> Array:
        return self.to_vector(value)


class Center(Domain):
    """An ordering of the items. The model sees item numbers, best first."""

    def check(self, name: str, given: Any) -> Labels:
        if isinstance(given, str | Set | Mapping) or not isinstance(given, Iterable):
            raise TypeError(f"{name} must be a list of the items, best first, not {given!r}")
        if not (labels := item_labels(given)):
            raise ValueError(f"{name} must have at least one item")
        return labels

    def reported(self, name: str, items: Labels) -> list[Reported]:
        return []

    def size(self, n_items: int) -> int:
        return 0

    def items_of(self, given: Labels) -> Labels:
        return given

    def encode(self, given: Labels, items: Labels) -> Array:
        number = {item: i for i, item in enumerate(items)}
        return np.array([number[item] for item in given], np.int16)

    def decode(self, value: Array, items: Labels) -> Labels:
        return tuple(items[i] for i in value)

    def restrict(self, value: Array, present: Array) -> Array:
        return np.searchsorted(present, value[np.isin(value, present)])


@dataclass(frozen=True)
class Real(Domain):
    """A number from ``lower`` to ``upper``, both included. It may be infinite if they are."""

    lower: float = -np.inf
    upper: float = np.inf

    def check(self, name: str, given: Any) -> Any:
        return checked_number(name, given, self.lower, self.upper)

    def reported(self, name: str, items: Labels) -> list[Reported]:
        return [Reported(name, self.lower, self.upper, self.lower < 0 < self.upper)]

    def from_vector(self, vector: Array) -> Value:
        return float(vector[0])

    def range(self, vector: Array) -> Range:
        far = NEAR_INFINITY if self.lower == 0 else np.inf
        # A formula is often undefined at the very end of its range.
        return Range(self.lower + 1e-9, self.upper - 1e-9, self.lower, self.upper, far)


@dataclass(frozen=True)
class Concentration(Real):
    """A θ from 0 (uniform) to infinity (all mass on the centre)."""

    lower: float = 0.0

    def range(self, vector: Array) -> Range:
        return Range(0.0, LARGE, self.lower, self.upper, NEAR_INFINITY)


class Accuracy(Concentration):
    """The chance p of a right comparison. The model sees its logit; estimates are at least 1/2."""

    def check(self, name: str, given: Any) -> float:
        return checked_number(name, given, 0.0, 1.0)

    def reported(self, name: str, items: Labels) -> list[Reported]:
        return [Reported(name, 0.5, 1.0)]

    def encode(self, given: float, items: Labels) -> float:
        with np.errstate(divide="ignore"):
            return float(np.log(given) - np.log1p(-given))

    def decode(self, value: float, items: Labels) -> float:
        return float(1 / (1 + np.exp(-value)))

    def report(self, value: float) -> Array:
        return np.array([self.decode(value, ())])


@dataclass(frozen=True)
class Concentrations(Concentration):
    """One θ for each place but the last ``n_idle``."""

    n_idle: int = 1

    def check(self, name: str, given: Any) -> tuple[float, ...]:
        if np.ndim(given) != 1:
            raise TypeError(f"{name} must be a list with one number per position")
        return tuple(checked_number(name, value, self.lower, self.upper) for value in given)

    def reported(self, name: str, items: Labels) -> list[Reported]:
        places = range(1, self.size(len(items)) + 1)
        return [Reported(f"{name}[{place}]", self.lower, self.upper) for place in places]

    def size(self, n_items: int) -> int:
        return max(n_items - self.n_idle, 0)

    def require_fit(self, name: str, value: Array, n_items: int) -> None:
        if len(self.to_vector(value)) != self.size(n_items):
            raise ValueError(f"{name} needs {self.size(n_items)} numbers for {n_items} items")

    def restrict(self, value: Array, present: Array) -> Array:
        return value[: self.size(len(present))]

    def from_vector(self, vector: Array) -> Array:
        return vector


@dataclass(frozen=True)
class Proportions(Domain):
    """Shares that add up to 1. Optimisers see their log ratios to the first."""

    n_shares: int = 0

    def check(self, name: str, given: Any) -> Any:
        shares = tuple(checked_number(name, value, 0.0, 1.0) for value in given)
        if abs(sum(shares) - 1) > 1e-9:
            raise ValueError(f"{name} must add up to 1, not {sum(shares):g}")
        return shares

    def reported(self, name: str, items: Labels) -> list[Reported]:
        return [Reported(f"{name}[{i}]", 0.0, 1.0) for i in range(self.n_shares)]

    def size(self, n_items: int) -> int:
        return self.n_shares - 1

    def to_vector(self, value: Array) -> Array:
        logs = np.log(np.maximum(value, 1e-300))
        return logs[1:] - logs[0]

    def from_vector(self, vector: Array) -> Array:
        logs = np.concatenate([[0.0], vector])
        shares = np.exp(np.maximum(logs - logs.max(), -2 * WIDEST_LOG_RATIO))
        return shares / shares.sum()

    def range(self, vector: Array) -> Range:
        return Range(-WIDEST_LOG_RATIO, WIDEST_LOG_RATIO)

    def report(self, value: Array) -> Array:
        return value


class Worths(Proportions):
    """A positive number per item, scaled to add up to 1, and reported as centred logs."""

    def check(self, name: str, given: Any) -> tuple[tuple[Any, float], ...]:
        if not isinstance(given, Mapping | pd.Series):
            raise TypeError(f"{name} must be a dict or Series from items to positive numbers")
        values = np.array([checked_number(name, each, 1e-300, 1e300) for _, each in given.items()])
        if not len(values) or np.ptp(np.log(values)) > 2.01 * WIDEST_LOG_RATIO:
            raise ValueError(f"{name} needs at least one item, and ratios of at most 1e130")
        if abs(values.sum() - 1) > 1e-12:
            values /= values.sum()
        return tuple(zip(item_labels(given.keys()), values.tolist(), strict=True))

    def reported(self, name: str, items: Labels) -> list[Reported]:
        return [Reported(f"log_{name}[{item}]", signed=True) for item in items]

    def size(self, n_items: int) -> int:
        return n_items - 1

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


def checked_number(name: str, given: Any, lower: float, upper: float) -> float:
    if isinstance(given, bool) or not isinstance(given, int | float | np.integer | np.floating):
        raise TypeError(f"{name} must be a number, not {given!r}")
    if not lower <= given <= upper:
        raise ValueError(f"{name} must be from {lower:g} to {upper:g}, not {float(given)!r}")
    return float(given)
