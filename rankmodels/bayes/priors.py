"""Priors, and the unbounded coordinates in which posteriors are integrated and sampled."""

import math
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
lazy from scipy import stats

from rankmodels import limits
from rankmodels._types import Array
from rankmodels.core.composite import CompositeLikelihood
from rankmodels.core.domains import Accuracy, Center, Concentration, Domain, Proportions, Real
from rankmodels.core.likelihood import Likelihood
from rankmodels.core.parameters import Parameter, Parameters, Values, full_name
from rankmodels.core.plain import PlainLikelihood
from rankmodels.errors import FitError
from rankmodels.families.logit import Coefficients

type Priors = Mapping[str, Any]


@lru_cache(256)
def _frozen(name: str, *arguments: float) -> Any:
    """Equal priors are one object, so that one call serves all their coordinates."""
    return getattr(stats, name)(*arguments)


def prior_text(prior: Any) -> str:
    if not hasattr(prior, "dist"):
        return f"dirichlet({np.round(prior.alpha, 4).tolist()})"
    stated = [*map("{:.4g}".format, prior.args), *(f"{k}={v:.4g}" for k, v in prior.kwds.items())]
    return f"{prior.dist.name}({', '.join(stated)})"


def _ends(domain: Domain) -> tuple[float, float]:
    if isinstance(domain, Accuracy):
        return 0.5, 1.0
    return (domain.lower, domain.upper) if isinstance(domain, Real) else (-np.inf, np.inf)


def default_prior(domain: Domain, scale: float) -> Any:
    """``scale`` is a moderate concentration for the model and its number of items."""
    lower, upper = _ends(domain)
    if isinstance(domain, Proportions):
        return _frozen("gamma", 1.0)
    if np.isfinite(upper - lower):
        return _frozen("uniform", lower, upper - lower)
    if np.isfinite(lower):
        return _frozen("expon", lower, scale if isinstance(domain, Concentration) else 1.0)
    return _frozen("norm", min(upper, 0.0), limits.SIGNED_PRIOR_SD)


def _scales(likelihood: Likelihood) -> Iterator[float]:
    """For each row of the table of parameters."""
    if isinstance(likelihood, PlainLikelihood):
        yield from [likelihood.concentration_scale] * len(likelihood.parameters.table)
    else:
        assert isinstance(likelihood, CompositeLikelihood)
        yield from [1.0] * len(likelihood.own_parameters())
        for part in likelihood.parts:
            yield from _scales(part)


def chosen_priors(likelihood: Likelihood, priors: Priors | None) -> dict[int, tuple[Any, bool]]:
    """For each continuous parameter's place among the values: its prior, and whether it was stated."""
    if not isinstance(priors, Mapping | None):
        raise TypeError("priors must be a dict from parameters' names to scipy.stats distributions")
    chosen, unused = {}, set(priors or {})
    for place, (each, scale) in enumerate(
        zip(likelihood.parameters.table, _scales(likelihood), strict=True)
    ):
        if each.is_free and not isinstance(each.domain, Center):
            names = [n for n in (full_name(each.path, each.name), each.name) if n in (priors or {})]
            stated = priors[names[0]] if priors and names else None
            chosen[place] = stated or default_prior(each.domain, scale), stated is not None
            unused -= set(names)
    if unused:
        names = [*dict.fromkeys(each.name for each in likelihood.parameters.continuous)]
        raise ValueError(
            f"there is a prior for {sorted(unused, key=str)}, but the parameters that take one are {names}. A "
            "centre's prior is uniform"
        )
    return chosen


class _Margin(NamedTuple):
    """One distribution, cut to the range from ``lower`` to ``upper``, and the coordinates it is for."""

    prior: Any
    lower: float
    upper: float
    entries: Array

    @property
    def reach(self) -> float:
        """How far a coordinate can go. One that is a log, or a logit, would overflow beyond."""
        is_bounded = np.isfinite([self.lower, self.upper]).any()
        return limits.WIDEST_LOG_RATIO if is_bounded else np.inf

    def natural(self, u: Array) -> tuple[Array, Array]:
        """The numbers that the prior is for, and the logs of their derivatives."""
        u = np.clip(u, -self.reach, self.reach)
        if np.isfinite(width := self.upper - self.lower):
            log_share = -np.logaddexp(0, -u)
            return self.lower + width * np.exp(log_share), math.log(width) + 2 * log_share - u
        if np.isfinite(self.lower):
            return self.lower + np.exp(u), u
        return (self.upper - np.exp(u), u) if np.isfinite(self.upper) else (u, 0 * u)

    def unbounded(self, x: Array) -> Array:
        """The inverse, which keeps away from the ends."""
        above, below = np.clip(x - self.lower, 1e-4, 1e4), np.clip(self.upper - x, 1e-4, 1e4)
        if np.isfinite(self.lower):
            return np.log(above / below if np.isfinite(self.upper) else above)
        return np.log(below) if np.isfinite(self.upper) else x


class _Block(NamedTuple):
    """One parameter. ``matrix`` takes its `_linear` numbers to the optimiser's vector, if they differ."""

    place: int
    domain: Domain
    entries: slice
    span: slice
    link: str
    matrix: Array | None


class Coordinates:
    """Each coordinate has an independent prior. Worths and shares have one for each of them, and are
    then scaled to add up to 1, so that gamma priors make a Dirichlet one.
    """

    def __init__(self, parameters: Parameters, priors: dict[int, tuple[Any, bool]]) -> None:
        self.parameters, self.blocks, self.size = parameters, list[_Block](), 0
        by_prior: dict[tuple[Any, float, float], list[int]] = {}
        n_entries = 0
        for place, (prior, is_stated) in priors.items():
            each = parameters.table[place]
            is_simplex, width = (
                isinstance(each.domain, Proportions),
                each.domain.size(len(each.items)),
            )
            if self.size + width > limits.POSTERIOR_PARAMETERS:
                raise FitError("a posterior takes at most 1,000 continuous parameters")
            cuts = [_cut(each, own) for own in _by_entry(each, prior, width + is_simplex)]
            for entry, cut in enumerate(cuts, self.size):
                by_prior.setdefault(cut, []).append(entry)
            link = "logit" if isinstance(each.domain, Accuracy) else "same"
            link = "log" if is_simplex and cuts[0][1] >= 0 else link
            matrix = _to_vector(each.domain, len(cuts), is_stated)
            entries, span = (
                slice(self.size, self.size + len(cuts)),
                slice(n_entries, n_entries + width),
            )
            self.blocks.append(_Block(place, each.domain, entries, span, link, matrix))
            self.size, n_entries = entries.stop, span.stop
        self.margins = [_Margin(*cut, np.array(entries)) for cut, entries in by_prior.items()]
        self._log_mass = sum(
            len(entries) * math.log(prior.cdf(upper) - prior.cdf(lower))
            for (prior, lower, upper), entries in by_prior.items()
        )
        within = parameters.range(np.zeros(parameters.size))
        self._ends = within.lower, within.upper
        self._true_ends = within.lower, np.where(np.isfinite(within.far), np.inf, within.upper)
        self.reach, self.spread = np.empty(self.size), np.full(self.size, 2.0)
        for margin in self.margins:
            self.reach[margin.entries] = margin.reach
            if np.isinf(margin.reach):
                self.spread[margin.entries] = np.ptp(margin.prior.ppf([0.3, 0.7]))

    def log_prior(self, u: Array) -> Array:
        """The density of each row of coordinates."""
        return self.log_densities(u).sum(axis=-1) - self._log_mass

    def log_densities(self, u: Array) -> Array:
        """Of each coordinate, but for a constant."""
        terms = np.empty(u.shape)
        for margin in self.margins:
            x, log_slope = margin.natural(u[..., margin.entries])
            with np.errstate(all="ignore"):
                terms[..., margin.entries] = margin.prior.logpdf(x) + log_slope
        # A number that has rounded onto an end, where the density is infinite, has next to no mass.
        return np.where((terms < np.inf) & (np.abs(u) < self.reach), terms, -np.inf)

    def _linear(self, u: Array) -> Array:
        y = np.empty(u.shape)
        for margin in self.margins:
            y[..., margin.entries] = margin.natural(u[..., margin.entries])[0]
        for block in self.blocks:
            if block.link != "same":
                x = y[..., block.entries]
                y[..., block.entries] = np.log(
                    x if block.link == "log" else x / np.maximum(1 - x, 1e-16)
                )
        return y

    def vectors(self, u: Array, to_show: bool = False) -> Array:
        """Each row as the optimiser's vector.

        A concentration is stopped where the likelihood has become level, but is shown as it is.
        """
        y, vectors = self._linear(u), np.empty((*u.shape[:-1], self.parameters.size))
        for _, _, entries, span, _, matrix in self.blocks:
            vectors[..., span] = y[..., entries] if matrix is None else y[..., entries] @ matrix
        return np.clip(vectors, *(self._true_ends if to_show else self._ends))

    def gradient(self, u: Array, by_vector: Array) -> Array:
        """Of the log prior, plus a function whose gradient in the vector is given."""
        nearby, pulls = u + limits.HESSIAN_STEP * np.array([[1], [-1]]), np.empty(self.size)
        for _, _, entries, span, _, matrix in self.blocks:
            pulls[entries] = by_vector[span] if matrix is None else matrix @ by_vector[span]
        ahead, behind = self.log_densities(nearby) + pulls * self._linear(nearby)
        with np.errstate(invalid="ignore"):
            return np.nan_to_num((ahead - behind) / (2 * limits.HESSIAN_STEP), posinf=0, neginf=0)

    def of(self, values: Values, like: Array | None = None) -> Array:
        """Coordinates with these values. Worths get the scale that they have in ``like``."""
        x, vector = (
            np.empty(self.size),
            np.nan_to_num(self.parameters.to_vector(values), posinf=limits.LARGE),
        )
        typical = self._linear(np.zeros(self.size) if like is None else like)
        for place, domain, entries, span, link, matrix in self.blocks:
            y = (
                vector[span]
                if matrix is None or isinstance(domain, Proportions)
                else np.linalg.solve(matrix.T, vector[span])
            )
            if isinstance(domain, Proportions):
                y = np.log(np.maximum(values[place], 1e-60))
                y += typical[entries].mean() - y.mean()
            x[entries] = (
                np.exp(y) if link == "log" else 1 / (1 + np.exp(-y)) if link == "logit" else y
            )
        u = np.empty(self.size)
        for margin in self.margins:
            u[margin.entries] = margin.unbounded(x[margin.entries])
        return u


def _by_entry(each: Parameter, prior: Any, n: int) -> list[Any]:
    name = full_name(each.path, each.name)
    if isinstance(each.domain, Proportions) and np.shape(getattr(prior, "alpha", ())) == (n,):
        return [_frozen("gamma", float(alpha)) for alpha in prior.alpha]
    is_usable = all(hasattr(prior, need) for need in ("logpdf", "cdf", "ppf", "support", "dist"))
    if not is_usable or np.ndim(prior.support()[0]):
        raise TypeError(
            f"the prior of {name} must be a frozen, continuous scipy.stats distribution of one number, "
            f"such as gamma(2)" + f", or a dirichlet of {n}" * isinstance(each.domain, Proportions)
        )
    return [prior] * n


def _cut(each: Parameter, prior: Any) -> tuple[Any, float, float]:
    (least, most), (lower, upper) = prior.support(), _ends(each.domain)
    lower, upper = max(lower, float(least)), min(upper, float(most))
    if not (lower < upper and prior.cdf(upper) > prior.cdf(lower)):
        raise ValueError(
            f"the prior of {full_name(each.path, each.name)}, {prior_text(prior)}, has no mass from "
            "{:g} to {:g}".format(*_ends(each.domain))
        )
    margin = _Margin(prior, lower, upper, np.zeros(0))
    ends = np.array([lower, upper])
    if np.isfinite(margin.reach):
        ends = np.clip(
            margin.natural(margin.reach * np.array([-1, 1]))[0], *np.nextafter(ends, ends[::-1])
        )
    if np.ptp(prior.cdf(ends)) < (1 - limits.QUADRATURE_ERROR) * np.ptp(prior.cdf([lower, upper])):
        raise ValueError(
            f"the prior of {full_name(each.path, each.name)}, {prior_text(prior)}, is not vague: it puts "
            "some of its mass at an end of the range, closer than a number can be told from it. Give it "
            "a larger shape"
        )
    return prior, lower, upper


def _to_vector(domain: Domain, n: int, is_stated: bool) -> Array | None:
    if isinstance(domain, Proportions):
        return np.array([domain.to_vector(np.exp(logs)) for logs in np.eye(n)]).reshape(n, n - 1)
    # The default is for coordinates in which every effect has the same spread, whatever its units.
    return np.linalg.inv(domain.basis).T if is_stated and isinstance(domain, Coefficients) else None
