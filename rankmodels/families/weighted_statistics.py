"""The statistics that formulas use most, for rows with frequency weights of any size."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rankmodels._types import Array


def _mean(weights: Array, x: Any) -> Any:
    return np.average(np.asarray(x, float), axis=0, weights=weights)


def _mean_square(weights: Array, x: Any, ddof: float) -> Any:
    total = weights.sum()
    # Weights that add up to less than one row leave no degree of freedom to take away.
    return _mean(weights, np.square(x)) * (total / (total - ddof) if total > ddof else 1.0)


def _variance(weights: Array, x: Any, *, ddof: float) -> Any:
    return _mean_square(weights, x - _mean(weights, x), ddof)


def _deviation(weights: Array, x: Any, *, ddof: float) -> Any:
    return np.sqrt(_variance(weights, x, ddof=ddof))


def summaries(ddof: int) -> dict[str, Callable[..., Any]]:
    """By name. The default ``ddof`` is 1 for pandas' methods and 0 for numpy's."""
    return {
        "mean": _mean,
        "sum": lambda weights, x: weights @ np.asarray(x, float),
        "var": partial(_variance, ddof=ddof),
        "std": partial(_deviation, ddof=ddof),
        "min": lambda weights, x: x[weights > 0].min(),
        "max": lambda weights, x: x[weights > 0].max(),
    }


def _scale_state(
    weights: Array, x: Any, center: Any = True, scale: Any = True, ddof: float = 1
) -> dict[str, Any]:
    shift = _mean(weights, x) if center is True else 0.0 if center is False else center
    spread = np.sqrt(_mean_square(weights, np.asarray(x, float) - shift, ddof))
    return {"center": shift, "scale": spread if scale is True else scale or None, "ddof": ddof}


def _standardize_state(
    weights: Array, x: Any, center: Any = True, rescale: Any = True, ddof: float = 0
) -> dict[str, Any]:
    return _scale_state(weights, x, center, rescale, ddof)


def _poly_state(weights: Array, x: Any, degree: int = 1, raw: bool = False) -> dict[str, Any]:
    """The coefficients of the three-term recurrence for orthogonal polynomials."""
    x = np.asarray(x, float)
    if not raw and len(np.unique(x[weights > 0])) <= degree:
        raise ValueError(f"a polynomial of degree {degree} needs {degree + 1} different values")
    alpha: dict[int, float] = {}
    norms2: dict[int, float] = {}
    before, current = np.zeros(len(x)), np.ones(len(x))
    for k in range(0 if raw else degree + 1):
        norms2[k] = float(weights @ current**2)
        alpha[k] = float(weights @ (x * current**2)) / norms2[k]
        beta = norms2[k] / norms2[k - 1] if k else 0.0
        before, current = current, (x - alpha[k]) * current - beta * before
    return {"alpha": alpha, "norms2": norms2}


# What each of these transforms of formulaic's would remember of the repeated rows.
TRANSFORM_STATES: dict[str, Callable[..., dict[str, Any]]] = {
    "center": lambda weights, x: _scale_state(weights, x, scale=False),
    "scale": _scale_state,
    "standardize": _standardize_state,
    "poly": _poly_state,
}
