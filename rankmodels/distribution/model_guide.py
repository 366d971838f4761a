"""A model that defines only `log_complete`, as the guide to its own completions."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from rankmodels._kernels.permutations import all_orders
from rankmodels._types import Array
from rankmodels.distribution import chains
from rankmodels.distribution.domains import Center, Domain, Real, Worths
from rankmodels.distribution.guides import KENDALL, LEVELS, Guide, concentrations

if TYPE_CHECKING:
    from rankmodels.distribution.base import RankDistribution

_LEAST_LOG = -1e4


@dataclass(frozen=True)
class ModelGuide(Guide):
    """The model on fewer items, with its parameters moved together across their ranges."""

    kind: tuple[type, str]
    model: RankDistribution = field(compare=False)

    def log_density(self, orders: Array, level: int) -> Array:
        k, domains = orders.shape[1], self.model.parameters
        values = {name: _value(domain, k, level) for name, domain in domains.items()}
        with np.errstate(all="ignore"):
            log_p = self.model.log_complete(orders.astype(np.int64), **values)
        return np.fmax(log_p, _LEAST_LOG)

    def draw_at(self, k: int, level: int, n: int, rng: np.random.Generator) -> Array | None:
        if k > chains.LISTED_ITEMS:
            return None
        return chains.draw_from(lambda x: self.log_density(x, level), np.arange(k), n, rng)


def guide_for(model: RankDistribution) -> Guide:
    return _checked(ModelGuide((type(model), repr(model.options)), model))


@lru_cache(64)
def _checked(guide: ModelGuide) -> Guide:
    """Kendall's guide, unless the model is a distribution on fewer items at every level."""
    with suppress(ArithmeticError, LookupError, TypeError, ValueError):
        totals = [np.exp(guide.log_density(all_orders(4), at)).sum() for at in range(LEVELS)]
        if np.allclose(totals, 1):
            return guide
    return KENDALL


def _value(domain: Domain, k: int, level: int) -> Any:
    if isinstance(domain, Center):
        return np.arange(k)
    if isinstance(domain, Worths):
        return domain.from_vector(-concentrations(1 / k)[level] * np.arange(1, k))
    if not isinstance(domain, Real):
        raise TypeError(f"{type(domain).__name__} has no ladder of values")
    (lower, upper), far = domain.limits(), concentrations(min(1.0, 8 / k))
    if np.isfinite(upper - lower):
        value = lower + (upper - lower) * np.sin(np.pi / 2 * level / (LEVELS - 1)) ** 2
    elif np.isfinite(lower) or np.isfinite(upper):
        value = lower + far[level] if np.isfinite(lower) else upper - far[level]
    else:
        value = np.append(-far[::-2], far[1::2])[level]
    return float(np.clip(value, *domain.bounds()))


def reference_order(model: RankDistribution, values: dict[str, Any], k: int) -> Array:
    """The items in the order that the guide's 0, 1, 2, ... stand for."""
    if model.center_name is not None:
        return values[model.center_name]
    worths = [values[n] for n, domain in model.parameters.items() if isinstance(domain, Worths)]
    return np.argsort(-worths[0], kind="stable") if worths else np.arange(k)
