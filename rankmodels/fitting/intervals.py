"""Intervals for dispersions that invert a likelihood ratio."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from rankmodels._types import Array, Labels
from rankmodels.distribution.base import RankDistribution, WeightedLeaf
from rankmodels.distribution.domains import LARGE, Concentration, Real
from rankmodels.fitting.climb import Settings, climb
from rankmodels.fitting.criteria import CenterSums, SummedLeaf
from rankmodels.search.sums import sum_over_centers

Curve = Callable[[float], float]

_WIDEST = 1e6
# Shifts of an interval, in standard errors, that are not worth further sums over centres.
_NEGLIGIBLE_SHIFT = {"exact": 1e-3, "estimated": 0.1, "bound": 0.1}
_RULED_OUT = 12.0


def summed(sums: CenterSums, wald: pd.DataFrame, z: float) -> pd.DataFrame:
    """Wald intervals, mended for the parameters of each model whose centre was estimated.

    A model with one parameter and all the judges gets the interval of its summed likelihood. In a
    cluster, or among several dispersions, the Wald interval allows for the other parameters. Its
    lower end then moves toward uniformity, in the proportion in which summing lowers the least
    factor on all the dispersions that their joint confidence region allows.
    """
    table = wald.copy()
    for fitted in sums.leaves:
        path, model, _, _, shared = fitted.leaf
        names, vector = [full_name(path, n) for n in model.layout().names], model.vector()
        domains = [model.parameters[name] for name in model.free if name != model.center_name]
        if len(vector) == 1 and not shared and isinstance(domains[0], Real):
            lowest, highest, *limits = model.ranges()[0]
            ends = _scaled_interval(fitted, np.ones(1), vector[0], (lowest, highest), z, True)
            ends = [limits[side] if end is None else end for side, end in enumerate(ends)]
            table.loc[names[0]] = [domains[0].report(end)[0] for end in ends]
        elif len(vector) and all(isinstance(domain, Concentration) for domain in domains):
            for entry in np.flatnonzero(table.loc[names, "lower"].isna()).tolist():
                table.loc[names[entry]] = _given_the_rest(fitted.leaf, entry, z)
            uniform = model.with_vector(np.zeros(len(vector))).report()
            share = _share_kept(fitted, np.minimum(vector, LARGE), z)
            table.loc[names, "lower"] = uniform + share * (table.loc[names, "lower"] - uniform)
    return table


def _given_the_rest(leaf: WeightedLeaf, entry: int, z: float) -> list[float]:
    """For a dispersion with no standard error, its likelihood interval with all else held."""
    vector = np.minimum(leaf.model.vector(), LARGE)

    def at(value: float) -> RankDistribution:
        return leaf.model.with_vector(np.where(np.arange(len(vector)) == entry, value, vector))

    def curve(value: float) -> float:
        return at(value).objective(leaf.rows, leaf.weights)

    lower, upper = likelihood_interval(curve, vector[entry], 0.1 + vector[entry] / 2, (0, LARGE), z)
    return [
        at(lower or 0.0).report()[entry],
        at(np.inf if upper is None else upper).report()[entry],
    ]


def _share_kept(fitted: SummedLeaf, vector: Array, z: float) -> float:
    from scipy.stats import chi2

    if not vector.any():
        return 0.0
    joint_z = math.sqrt(chi2.isf(chi2.sf(z * z, 1), len(vector)))
    given, summed = (
        _scaled_interval(fitted, vector, 1, (0, 1), joint_z, over_centers)[0]
        for over_centers in (False, True)
    )
    return min(summed / given, 1.0) if given and summed else 0.0


def full_name(path: Labels, name: str) -> str:
    return ".".join(map(str, (*path, name)))


def _scaled_interval(
    fitted: SummedLeaf,
    direction: Array,
    estimate: float,
    bounds: tuple[float, float],
    z: float,
    over_centers: bool,
) -> list[Any]:
    """The interval for x, where the model's vector is x times ``direction``."""
    (_, model, rows, weights, _), total = fitted
    estimate, gain = float(np.clip(estimate, *_finite(bounds))), fitted.gain()
    distance = math.sqrt(max(2 * gain, 1.0))  # from uniformity, in standard errors
    is_clear = gain - fitted.cost > _RULED_OUT
    if is_clear and total.shortfall < _NEGLIGIBLE_SHIFT[total.method] * distance:
        over_centers = False

    def curve(x: float) -> float:
        at = model.with_vector(x * direction)
        value = at.objective(rows, weights)
        if not over_centers or value == -np.inf:
            return value
        own = total if x == estimate else sum_over_centers(at.center_problem(rows, weights))
        return value + own.log_ratio

    step = 1.5 * max(abs(estimate), 1e-2) / distance
    is_noisy = over_centers and total.method != "exact"
    return likelihood_interval(curve, estimate, step, bounds, z, is_noisy, not is_clear)


def _finite(bounds: tuple[float, float]) -> tuple[float, float]:
    return max(bounds[0], -_WIDEST), min(bounds[1], _WIDEST)


def likelihood_interval(
    log_likelihood: Curve,
    start: float,
    step: float,
    bounds: tuple[float, float],
    z: float,
    is_noisy: bool = False,
    scans_below: bool = False,
) -> list[float | None]:
    """The outermost points at which a curve is ``z²/2`` below its peak; None past a bound.

    A noisy curve is replaced by a spline through a few of its values. ``scans_below`` looks all the
    way to the lower bound, where a summed likelihood may rise again.
    """
    from scipy.interpolate import CubicSpline
    from scipy.optimize import brentq, minimize_scalar

    curve: Curve = cache(lambda x: max(log_likelihood(x), -1e300))
    drop, nodes = z * z / 2, [start]
    for sign, bound in zip((-1, 1), _finite(bounds), strict=True):
        at, reach = start, step
        while at != bound and (
            curve(at) > max(map(curve, nodes)) - drop - 1 or (scans_below and sign < 0)
        ):
            at = bound if abs(bound - at) < 1.3 * reach else at + sign * reach
            nodes.append(at)
            reach *= 1.2 if is_noisy else 2
    nodes.sort()
    if is_noisy:
        spline = CubicSpline(nodes, list(map(curve, nodes)))
        nodes = np.linspace(nodes[0], nodes[-1], 200).tolist()
        curve = cache(lambda x: float(spline(x)))
    top = int(np.argmax(list(map(curve, nodes))))
    around = nodes[max(top - 1, 0)], nodes[min(top + 1, len(nodes) - 1)]
    peak = minimize_scalar(lambda x: -curve(x), bounds=around, options={"xatol": 1e-3 * step})
    nodes = sorted([*nodes, peak.x])
    floor = max(map(curve, nodes)) - drop
    inside = [i for i, x in enumerate(nodes) if curve(x) >= floor]
    return [
        brentq(lambda x: curve(x) - floor, nodes[last], nodes[beyond], xtol=1e-6 * step)
        if 0 <= beyond < len(nodes)
        else None
        for last, beyond in ((inside[0], inside[0] - 1), (inside[-1], inside[-1] + 1))
    ]


def profile(
    model: RankDistribution, rows: Any, weights: Array, settings: Settings, z: float
) -> pd.DataFrame:
    """For each single dispersion, the interval of the likelihood with all else refitted."""

    def interval(path: Labels, leaf: RankDistribution, name: str) -> list[float]:
        domain = leaf.parameters[name]
        held = leaf.copy_with(free=tuple(other for other in leaf.free if other != name))

        def curve(value: float) -> float:
            start = model.with_leaf(path, held.replace(**{name: value}))
            return climb(start, rows, weights, settings).run.value

        estimate = float(np.clip(leaf.values[name], *_finite(domain.bounds())))
        ends = likelihood_interval(curve, estimate, 0.05 * abs(estimate) + 1e-3, domain.bounds(), z)
        pairs = zip(ends, domain.limits(), strict=True)
        return [domain.report(limit if end is None else end)[0] for end, limit in pairs]

    table = {
        full_name(path, name): interval(path, leaf, name)
        for path, leaf in model.leaves()
        for name in leaf.free
        if isinstance(leaf.parameters[name], Real) and np.ndim(leaf.values[name]) == 0
    }
    if not table:
        raise ValueError(
            "profile intervals are for a single dispersion: use conf_int() or bootstrap()"
        )
    return pd.DataFrame(table, ["lower", "upper"]).T
