"""A model of which only the formula is known, as the guide to its own completions."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from rankmodels import limits
from rankmodels._kernels.permutations import all_orders
from rankmodels._types import Array
from rankmodels.core.domains import Center, Domain, Real, Worths
from rankmodels.core.parameters import Values
from rankmodels.distances import kendall
from rankmodels.orders import chains
from rankmodels.orders.guides import Guide, concentrations

_LEAST_LOG = -1e4


@dataclass(frozen=True)
class ModelGuide(Guide):
    """The model on fewer items, with its parameters moved together across their ranges."""

    kind: tuple[type, str]
    domains: tuple[Domain, ...] = field(compare=False)
    log_untied: Callable[[Values, Array], Array] = field(compare=False)

    def log_density(self, orders: Array, level: int) -> Array:
        values = tuple(_value(domain, orders.shape[1], level) for domain in self.domains)
        with np.errstate(all="ignore"):
            log_p = self.log_untied(values, orders)
        return np.fmax(log_p, _LEAST_LOG)

    def draw_at(self, k: int, level: int, n: int, rng: np.random.Generator) -> Array | None:
        if k > limits.TABLE_ITEMS:
            return None
        return chains.draw_from(lambda x: self.log_density(x, level), np.arange(k), n, rng)


@lru_cache(64)
def checked(guide: ModelGuide) -> Guide:
    """Kendall's guide, unless the model is a distribution on fewer items at every level."""
    with suppress(ArithmeticError, LookupError, TypeError, ValueError):
        totals = [
            np.exp(guide.log_density(all_orders(4), at)).sum() for at in range(limits.GUIDE_LEVELS)
        ]
        if np.allclose(totals, 1):
            return guide
    return kendall


def _value(domain: Domain, k: int, level: int) -> Any:
    if isinstance(domain, Center):
        return np.arange(k)
    if isinstance(domain, Worths):
        return domain.from_vector(-concentrations(1 / k)[level] * np.arange(1, k))
    if not isinstance(domain, Real):
        raise TypeError(f"{type(domain).__name__} has no ladder of values")
    within = domain.range(np.zeros(1))
    lower, upper, far = within.least, within.most, concentrations(min(1.0, 8 / k))
    if np.isfinite(upper - lower):
        value = lower + (upper - lower) * np.sin(np.pi / 2 * level / (limits.GUIDE_LEVELS - 1)) ** 2
    elif np.isfinite(lower) or np.isfinite(upper):
        value = lower + far[level] if np.isfinite(lower) else upper - far[level]
    else:
        value = np.append(-far[::-2], far[1::2])[level]
    value = np.clip(value, within.lower, within.upper)
    return domain.from_vector(np.full(domain.size(k), value))
