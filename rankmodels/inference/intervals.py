"""Intervals for dispersions that invert a likelihood ratio."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
lazy from scipy.interpolate import CubicSpline
lazy from scipy.optimize import brentq, minimize_scalar
lazy from scipy.special import ndtr, softmax
lazy from scipy.stats import chi2

from rankmodels import limits
from rankmodels._types import Array
from rankmodels.core.composite import Leaf, with_leaf
from rankmodels.core.domains import Concentration, Range, Real
from rankmodels.core.likelihood import Likelihood, Run
from rankmodels.core.optimize import quasi_newton
from rankmodels.core.parameters import Values, full_name, replaced
from rankmodels.fitting.climb import climb
from rankmodels.inference.criteria import CenterSums, SummedLeaf
from rankmodels.inference.fitted import Fit
from rankmodels.limits import LARGE
from rankmodels.search.local import adjacent_swaps
from rankmodels.search.optimum import Search
from rankmodels.search.sums import plausible_centers, sum_over_centers

Curve = Callable[[float], float]


def summed(sums: CenterSums, wald: pd.DataFrame, quantile: float) -> pd.DataFrame:
    """Wald intervals, mended for the parameters of each model whose centre was estimated.

    A model with one parameter and all the judges gets the interval of its summed likelihood. In a
    cluster, or among several dispersions, the Wald interval allows for the other parameters. Its
    lower end then moves toward uniformity, in the proportion in which summing lowers the least
    factor on all the dispersions that their joint confidence region allows.
    """
    table = wald.copy()
    for fitted in sums.leaves:
        path, likelihood, values, _, shared = fitted.leaf
        z = quantile * math.sqrt(fitted.effects.continuous / fitted.effects.center)
        parameters, vector = likelihood.parameters, likelihood.parameters.to_vector(values)
        names = [full_name(path, number.name) for number in parameters.reported()]
        domains = [each.domain for each in parameters.continuous]
        if len(vector) == 1 and not shared and isinstance(domains[0], Real):
            within = domains[0].range(vector)
            ends = _scaled_interval(fitted, np.ones(1), vector[0], within, z, over_centers=True)
            table.loc[names[0]] = [_reported(fitted.leaf, np.array([end]))[0] for end in ends]
        elif len(vector) and all(isinstance(domain, Concentration) for domain in domains):
            vector = np.minimum(vector, LARGE)
            for entry in np.flatnonzero(table.loc[names, "lower"].isna()).tolist():
                table.loc[names[entry]] = _given_the_rest(fitted.leaf, vector, entry, z)
            uniform, share = _reported(fitted.leaf, 0 * vector), _share_kept(fitted, vector, z)
            table.loc[names, "lower"] = uniform + share * (table.loc[names, "lower"] - uniform)
            if len(vector) > 1 and not shared:
                below, above = _shifts_over_centers(fitted, wald.loc[names], quantile)
                table.loc[names] += np.column_stack([below, above])
    return table


def _rival_fits(fitted: SummedLeaf) -> list[Run]:
    """The fit at its own centre, and at each that might do as well with dispersions of its own."""
    _, likelihood, values, weights, _ = fitted.leaf
    problem = likelihood.search_problem(values, weights, Search())
    swapped = problem.center[adjacent_swaps(len(problem.center))]
    losses = problem.score(problem.center[None]) - problem.score(swapped)
    nearest = np.argsort(losses)[: min(limits.RIVAL_SWAPS, (losses < limits.HOPELESS_SWAP).sum())]
    centers = [problem.center[None], swapped[nearest]]
    if fitted.total.shortfall > limits.SETTLED_CENTER:
        centers.append(plausible_centers(problem))
    return [
        quasi_newton(likelihood, problem.at(center), weights, limits.M_STEP_ITERATIONS)
        for center in np.unique(np.vstack(centers), axis=0)
    ]


def _shifts_over_centers(fitted: SummedLeaf, wald: pd.DataFrame, z: float) -> tuple[Array, Array]:
    """How far each end moves outward once the estimates are averaged over plausible centres.

    The θ of one place belongs to whichever item is there, so it changes when neighbours are swapped.
    The ends are the quantiles of a mixture of normals.
    """
    (_, likelihood, values, _, _), refits = fitted.leaf, _rival_fits(fitted)
    shares = softmax([run.objective for run in refits])
    own = np.minimum(likelihood.parameters.report(values), LARGE)
    shifts = np.minimum([likelihood.parameters.report(run.values) for run in refits], LARGE) - own
    errors = np.nan_to_num((wald["upper"] - wald["lower"]).to_numpy() / (2 * z), nan=1e-3)
    ends = []
    for side in (-1, 1):
        least, most = np.zeros(len(own)), np.maximum((side * shifts).max(axis=0), 0)
        for _ in range(30):
            middle = (least + most) / 2
            is_short = shares @ ndtr(z + (middle - side * shifts) / errors) < ndtr(z)
            least, most = np.where(is_short, middle, least), np.where(is_short, most, middle)
        ends.append(side * most)
    return ends[0], ends[1]


def _at(leaf: Leaf, vector: Array) -> Values:
    return leaf.likelihood.parameters.from_vector(vector, leaf.values)


def _reported(leaf: Leaf, vector: Array) -> Array:
    return leaf.likelihood.parameters.report(_at(leaf, vector))


def _given_the_rest(leaf: Leaf, vector: Array, entry: int, z: float) -> list[float]:
    """For a dispersion with no standard error, its likelihood interval with all else held."""

    def changed(value: float) -> Array:
        return np.where(np.arange(len(vector)) == entry, value, vector)

    def curve(value: float) -> float:
        return leaf.likelihood.objective(_at(leaf, changed(value)), leaf.weights)

    within = Range(*(ends[entry] for ends in leaf.likelihood.parameters.range(vector)))
    ends = likelihood_interval(curve, vector[entry], 0.1 + vector[entry] / 2, within, z)
    return [_reported(leaf, changed(end))[entry] for end in ends]


def _share_kept(fitted: SummedLeaf, vector: Array, z: float) -> float:
    if not vector.any():
        return 0.0
    inflation = fitted.effects.continuous / fitted.effects.center
    joint_z = math.sqrt(inflation * chi2.isf(chi2.sf(z * z / inflation, 1), len(vector)))
    given, summed = (
        _scaled_interval(fitted, vector, 1, Range(0, 1, 0, 1), joint_z, over_centers)[0]
        for over_centers in (False, True)
    )
    return min(summed / given, 1.0) if given and summed else 0.0


def _scaled_interval(
    fitted: SummedLeaf,
    direction: Array,
    estimate: float,
    within: Range,
    z: float,
    over_centers: bool,
) -> list[float]:
    """The interval for x, where the model's vector is x times ``direction``."""
    (_, likelihood, _, weights, _), total, _, gain = fitted
    estimate = float(np.clip(estimate, *_finite(within)))
    distance = math.sqrt(max(2 * gain, 1.0))  # from uniformity, in standard errors
    is_clear = gain - fitted.cost > limits.RULED_OUT
    if is_clear and total.shortfall < limits.NEGLIGIBLE_SHIFT[total.method] * distance:
        over_centers = False

    def curve(x: float) -> float:
        values = _at(fitted.leaf, x * direction)
        value = likelihood.objective(values, weights)
        if not over_centers or value == -np.inf:
            return value
        own = (
            total if x == estimate else sum_over_centers(likelihood.center_problem(values, weights))
        )
        return value + own.log_ratio

    step = 1.5 * max(abs(estimate), 1e-2) / distance
    is_noisy = over_centers and total.method != "exact"
    is_dear = is_clear and likelihood.cost_ns > limits.DEAR_PASS_NS
    return likelihood_interval(curve, estimate, step, within, z, is_noisy or is_dear, not is_clear)


def _finite(within: Range) -> tuple[float, float]:
    return max(within.lower, -limits.WIDEST_INTERVAL), min(within.upper, limits.WIDEST_INTERVAL)


def likelihood_interval(
    log_likelihood: Curve,
    start: float,
    step: float,
    within: Range,
    z: float,
    by_spline: bool = False,
    scans_below: bool = False,
) -> list[float]:
    """The outermost points at which a curve is ``z²/2`` below its peak, or the ends of its range.

    A noisy or dear curve is best replaced ``by_spline`` through a few of its values. ``scans_below``
    looks all the way to the lower bound, where a summed likelihood may rise again.
    """
    curve: Curve = cache(lambda x: max(log_likelihood(x), -1e300))
    drop, nodes = z * z / 2, [start]
    for sign, bound in zip((-1, 1), _finite(within), strict=True):
        at, reach = start, step
        while at != bound and (
            curve(at) > max(map(curve, nodes)) - drop - 1 or (scans_below and sign < 0)
        ):
            at = bound if abs(bound - at) < 1.3 * reach else at + sign * reach
            nodes.append(at)
            reach *= 1.2 if by_spline else 2
    nodes.sort()
    if by_spline:
        spline = CubicSpline(nodes, list(map(curve, nodes)))
        nodes = np.linspace(nodes[0], nodes[-1], 200).tolist()
        curve = cache(lambda x: float(spline(x)))
    top = int(np.argmax(list(map(curve, nodes))))
    around = nodes[max(top - 1, 0)], nodes[min(top + 1, len(nodes) - 1)]
    peak = minimize_scalar(lambda x: -curve(x), bounds=around, options={"xatol": 1e-3 * step})
    nodes = sorted([*nodes, peak.x])
    floor = max(map(curve, nodes)) - drop
    inside = [i for i, x in enumerate(nodes) if curve(x) >= floor]

    def crossing(last: int, beyond: int, end: float) -> float:
        if not 0 <= beyond < len(nodes):
            return end
        return brentq(lambda x: curve(x) - floor, nodes[last], nodes[beyond], xtol=1e-6 * step)

    first, last = inside[0], inside[-1]
    return [crossing(first, first - 1, within.least), crossing(last, last + 1, within.most)]


def profile(fit: Fit, z: float) -> pd.DataFrame:
    """For each single dispersion, the interval of the likelihood with all else refitted."""
    paths, table = {leaf.path: leaf.likelihood for leaf in fit.leaves}, {}
    effects = dict(zip(paths, fit.effects, strict=True))
    for place, (name, domain, items, fixed, path) in enumerate(fit.likelihood.parameters.table):
        if fixed is not None or not isinstance(domain, Real) or np.ndim(fit.values[place]):
            continue
        within = domain.range(np.zeros(1))
        estimate = float(np.clip(fit.values[place], *_finite(within)))
        # Any given value takes the parameter out of the vector; the drivers are handed the real one.
        model = paths[path].model.replace(**{name: domain.decode(estimate, items)})
        held = with_leaf(fit.likelihood, path, replace(paths[path], model=model))

        def curve(value: float, held: Likelihood = held, place: int = place) -> float:
            start = replaced(fit.values, place, value)
            return climb(held, start, fit.weights, fit.settings)[0].objective

        widened = z * math.sqrt(effects[path].continuous)
        ends = likelihood_interval(curve, estimate, 0.05 * abs(estimate) + 1e-3, within, widened)
        table[full_name(path, name)] = [domain.report(end)[0] for end in ends]
    if not table:
        raise ValueError(
            "profile intervals are for a single dispersion: use conf_int() or bootstrap()"
        )
    return pd.DataFrame(table, ["lower", "upper"]).T
