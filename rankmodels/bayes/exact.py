"""The posterior of a centre and one number: a sum over centres inside an integral over the number."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
lazy from scipy.integrate import cumulative_trapezoid
lazy from scipy.interpolate import Akima1DInterpolator
lazy from scipy.optimize import minimize_scalar

from rankmodels import limits
from rankmodels._threads import checkpoint
from rankmodels._types import Array
from rankmodels.bayes.outcome import N_CHAINS, Marginal, Outcome
from rankmodels.bayes.priors import Coordinates
from rankmodels.bayes.target import Target
from rankmodels.core.parameters import Values
from rankmodels.core.plain import PlainLikelihood
from rankmodels.search.center_law import AdditiveLaw, CenterLaw, ListedLaw, Recursion, Tables
from rankmodels.search.problem import AdditiveScore


def _flat(score: AdditiveScore) -> Array:
    return np.concatenate([np.ravel(t) for t in (score.pairs, score.cells) if t is not None])


def _center_laws(target: Target, peak: Values) -> Callable[[Values], CenterLaw] | None:
    """The centre's law at any values, if it can be summed. Without a free centre there is one term."""
    if not target.center_places:
        return lambda values: ListedLaw(1, np.array([target.log_likelihood(values)]))
    center = peak[target.center_places[0]]
    if len(center) <= limits.RECURSION_ITEMS and (unit := target.additive(peak)) is not None:
        recursion, flat, own = Recursion(unit, len(center)), _flat(unit), unit(center[None])[0]

        def law(values: Values) -> CenterLaw:
            score = target.additive(values)
            assert score is not None
            if score.stages is not None:  # then it is no multiple of the one at the peak
                return AdditiveLaw(
                    Recursion(score, len(center)),
                    1.0,
                    target.log_likelihood(values) - score(center[None])[0],
                )
            factor = float(_flat(score) @ flat / max(flat @ flat, 1e-300))
            return AdditiveLaw(recursion, factor, target.log_likelihood(values) - factor * own)

        return law
    if target.all_scores(peak) is None:
        return None
    return lambda values: ListedLaw(len(center), np.asarray(target.all_scores(values)))


class _Integral:
    """The trapezoid rule in v, where the coordinate is ``middle + width sinh(v)``.

    For a smooth integrand its error falls exponentially as the step is halved (Trefethen and Weideman 2014).
    """

    def __init__(
        self,
        target: Target,
        coordinates: Coordinates,
        peak: Values,
        laws: Callable[[Values], CenterLaw],
        log_orders: float,
    ) -> None:
        self.coordinates, self.peak, self.laws, self.log_orders = (
            coordinates,
            peak,
            laws,
            log_orders,
        )
        self.nodes: dict[float, tuple[float, CenterLaw]] = {}
        self.middle, self.width = self._locate(target)

    def values(self, u: float) -> Values:
        vector = self.coordinates.vectors(np.array([u]))
        return self.coordinates.parameters.from_vector(vector, self.peak)

    def _locate(self, target: Target) -> tuple[float, float]:
        """The mode and the spread, given the best centre."""

        def loss(u: float) -> Any:
            return -np.fmax(
                target.log_likelihood(self.values(u)) + self.coordinates.log_prior(np.array([u])),
                -1e300,
            )

        start = self.coordinates.of(self.peak)[0]
        rough = min(start + np.arange(-12, 13), key=loss)
        mode = minimize_scalar(loss, bounds=(rough - 1, rough + 1), options={"xatol": 1e-6}).x
        width, least = 1.0, loss(mode)
        while width > 1e-7 and loss(mode - width) + loss(mode + width) - 2 * least > 3:
            width /= 1.5
        return float(mode), width

    def coordinate(self, v: Array) -> Array:
        return self.middle + self.width * np.sinh(v)

    def _add(self, v: float) -> float:
        checkpoint()
        u = self.coordinate(np.array([v]))
        law, log_scale = (
            self.laws(self.values(u[0])),
            self.coordinates.log_prior(u) + math.log(self.width * math.cosh(v)),
        )
        top = max((log for log, _ in self.nodes.values()), default=-np.inf)
        is_negligible = law.log_top + log_scale < top - limits.NEGLIGIBLE_NODE
        log = (law.log_top if is_negligible else law.log_sum) - self.log_orders + log_scale
        self.nodes[v] = float(log), law
        return float(law.log_top + log_scale) - max(top, float(log))

    def integrate(self) -> tuple[Array, Array, float]:
        """The nodes, the integrand's logs there, and the log of the integral."""
        step = 0.5
        self._add(0.0)
        for way in (-1, 1):
            v = way * step
            while (
                self._add(v) > -limits.NEGLIGIBLE_NODE
                or abs(self.coordinate(np.array(v)) - self.middle) < 4
            ):
                v += way * step
        before = np.inf
        while True:
            vs = np.array(sorted(self.nodes))
            logs = np.array([self.nodes[v][0] for v in vs])
            total = float(np.logaddexp.reduce(logs) + math.log(step))
            if (step <= 0.125 and abs(total - before) < limits.QUADRATURE_ERROR) or step < 1e-3:
                return vs, logs, total
            before, step = total, step / 2
            matters = np.maximum(logs[:-1], logs[1:]) > logs.max() - limits.NEGLIGIBLE_NODE
            for v in vs[:-1][matters & (np.diff(vs) < 3 * step)] + step:
                self._add(float(v))


def summed(
    target: Target, coordinates: Coordinates, peak: Values, n_draws: int, rng: np.random.Generator
) -> Outcome | None:
    """None unless there is at most one centre, which can be summed, and one number."""
    is_plain = isinstance(target.likelihood, PlainLikelihood) or not target.center_places
    if not is_plain or coordinates.size > 1 or coordinates.size > coordinates.parameters.size:
        return None
    if coordinates.size:  # at an end of its range, all centres may tie
        peak = coordinates.parameters.from_vector(coordinates.vectors(coordinates.of(peak)), peak)
    if (laws := _center_laws(target, peak)) is None:
        return None
    log_orders = sum(math.lgamma(len(peak[place]) + 1) for place in target.center_places)
    draws, marginals, tables = {}, {}, {}
    if coordinates.size:
        integral = _Integral(target, coordinates, peak, laws, log_orders)
        vs, logs, log_evidence = integral.integrate()
        keep = logs > logs.max() - limits.NEGLIGIBLE_NODE
        vs, chances = vs[keep], np.exp(logs[keep] - np.logaddexp.reduce(logs[keep]))
        nodes, place = [integral.nodes[v][1] for v in vs], coordinates.blocks[0].place
        marginals[place], draws[place], node = _of_number(integral, vs, chances, n_draws, rng)
    else:
        nodes, chances, node = [laws(peak)], np.ones(1), np.zeros(n_draws, int)
        log_evidence = nodes[0].log_sum - log_orders
    for place in target.center_places:
        tables[place] = Tables(*np.tensordot(chances, [law.tables() for law in nodes], 1))
        draws[place] = np.empty((n_draws, len(peak[place])), np.int16)
        for number in np.unique(node):
            draws[place][node == number] = nodes[number].draw(int((node == number).sum()), rng)
    by_chain = {at: each.reshape(N_CHAINS, -1, *each.shape[1:]) for at, each in draws.items()}
    return Outcome(by_chain, n_draws, partial(tuple, [log_evidence, 0.0]), marginals, tables)


def _of_number(
    integral: _Integral, vs: Array, chances: Array, n_draws: int, rng: np.random.Generator
) -> tuple[Marginal, Array, Array]:
    """Its marginal; draws of it; and for each of those a node, whose mean is at the draw."""
    coordinates = integral.coordinates
    domain = coordinates.blocks[0].domain

    def values(at: Array) -> Array:
        return np.array(
            [
                *map(
                    domain.from_vector,
                    coordinates.vectors(integral.coordinate(at)[:, None], to_show=True),
                )
            ]
        )

    def reported(at: Array) -> Array:
        return np.concatenate([*map(domain.report, values(at))])

    fine = np.linspace(vs[0], vs[-1], 4001)
    density = np.exp(Akima1DInterpolator(vs, np.log(chances), method="makima")(fine))
    cdf = cumulative_trapezoid(density, initial=0)
    at_nodes, drawn = reported(vs), np.interp(rng.random(n_draws), cdf / cdf[-1], fine)
    mean = float(chances @ at_nodes)
    quantiles = np.sort(reported(np.interp(np.linspace(0, 1, 2001), cdf / cdf[-1], fine)))
    node = (np.interp(drawn, vs, np.arange(len(vs))) + rng.random(n_draws)).astype(int)
    marginal = Marginal(mean, float(np.sqrt(chances @ (at_nodes - mean) ** 2)), quantiles)
    return marginal, values(drawn), np.minimum(node, len(vs) - 1)
