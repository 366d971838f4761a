"""The direct maximum likelihood driver."""

from typing import Any

from rankmodels._types import Array
from rankmodels.distribution import optimize
from rankmodels.distribution.base import RankDistribution


def maximum_likelihood(
    model: RankDistribution, rows: Any, weights: Array, max_iter: int
) -> optimize.Run:
    """Newton's method where the model has a Hessian, and L-BFGS-B otherwise."""
    run = optimize.newton(model, rows, weights, max_iter) if len(model.vector()) else None
    return run or optimize.quasi_newton(model, rows, weights, max_iter)
