"""Whether a fit changes along some attribute of its judges, and where."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy from scipy.sparse import csr_array

from rankmodels import limits
from rankmodels._types import Array
from rankmodels.data.cells import plain
from rankmodels.data.sampling import Units
from rankmodels.inference.covariance import whitener
from rankmodels.inference.design_effects import rank_residuals
from rankmodels.inference.outcome import resampled_pvalue
from rankmodels.results.result import FitResult


class Rule(NamedTuple):
    """That an attribute is at most ``bound`` (or above it, if ``is_above``), or among ``levels``."""

    attribute: Hashable
    bound: Any = None
    is_above: bool = False
    levels: tuple[Any, ...] | None = None

    def holds(self, table: pd.DataFrame) -> Array:
        column = table[self.attribute]
        if self.levels is not None:
            return column.isin(self.levels).to_numpy()
        return (column > self.bound if self.is_above else column <= self.bound).to_numpy(
            bool, na_value=False
        )

    def __str__(self) -> str:
        if self.levels is not None:
            names = ", ".join(map(str, self.levels))
            return (
                f"{self.attribute} = {names}"
                if len(self.levels) == 1
                else f"{self.attribute} in {{{names}}}"
            )
        bound = f"{self.bound:.7g}" if isinstance(self.bound, float) else self.bound
        return f"{self.attribute} {'>' if self.is_above else '<='} {bound}"


def _evidence(fit: FitResult) -> list[Array]:
    """``[input row, column]`` tables of mean 0 and unit variance, whose means move if the fit should.

    They are the continuous parameters' scores and, since a centre has none, the items' ranks.
    """
    likelihood, weights, tables = fit.likelihood, fit.weights, []
    if likelihood.parameters.size:
        tables.append(likelihood.row_scores(fit.values)[1])
    if likelihood.parameters.n_centers:
        tables.append(rank_residuals(likelihood.rows, weights))
    centered = [table - np.average(table, axis=0, weights=weights) for table in tables]
    units, whitened = fit.data.units(), []
    for table in centered:
        # The units' own spread gives more power, if they are enough to estimate it.
        is_estimable = units.df > 10 * table.shape[1]
        root = units.deviations(table) if is_estimable else table * np.sqrt(weights)[:, None]
        whitened.append(table @ whitener(root.T @ root, 1e-9, 1e-12).root)
    return [table[fit.data.weighted_places] for table in whitened if table.shape[1]]


class _Attribute:
    """One attribute's values in order, or its levels, and the ways to part them in two."""

    def __init__(self, fit: FitResult, column: pd.Series, min_size: float) -> None:
        self.name = column.name
        is_factor = isinstance(column.dtype, pd.CategoricalDtype)
        self.is_ordered = column.cat.ordered if is_factor else column.dtype.kind in "iufMm"
        self.is_factor = is_factor or not self.is_ordered
        self.codes, self.values = pd.factorize(column, sort=self.is_ordered or is_factor)
        judges, sizes = fit.data.sampling.codes("judge"), fit.data.multiplicity
        self.sizes = np.bincount(
            self.codes, sizes if judges is None else sizes / np.bincount(judges)[judges]
        )
        self.row_shares = fit.data.row_weights / fit.data.row_weights.sum()
        self.shares = np.bincount(self.codes, self.row_shares)
        self.min_size = min_size - 1e-9

    def _allows(self, left_sizes: Array) -> Array:
        return np.minimum(left_sizes, self.sizes.sum() - left_sizes) >= self.min_size

    def _totals(self, codes: Array, signed: Array, table: Array) -> Array:
        """``[code, draw, column]``, less each code's share of the whole."""
        rows = np.arange(len(codes))
        totals = np.stack(
            [csr_array((column, (codes, rows))) @ signed for column in table.T], axis=2
        )
        return totals - np.bincount(codes, self.row_shares)[:, None, None] * totals.sum(axis=0)

    def statistics(self, signed: Array, table: Array) -> Array | None:
        """For each column of weights: the largest score statistic of a cut, or that of all levels."""
        if not self.is_ordered:
            if self.sizes.sum() - self.sizes.max() < self.min_size:
                return None
            totals = self._totals(self.codes, signed, table)
            return ((totals**2).sum(axis=2) / np.maximum(self.shares, 1e-300)[:, None]).sum(axis=0)
        cuts = np.flatnonzero(self._allows(np.cumsum(self.sizes)))
        if not len(cuts):
            return None
        cuts = cuts[np.unique(np.linspace(0, len(cuts) - 1, limits.TESTED_CUTS).astype(int))]
        left = np.cumsum(self._totals(np.searchsorted(cuts, self.codes), signed, table), axis=0)[
            :-1
        ]
        shares = np.cumsum(self.shares)[cuts, None]
        return ((left**2).sum(axis=2) / (shares * (1 - shares))).max(axis=0)

    def likeliest_rules(self, weights: Array, table: Array) -> list[tuple[Rule, Rule]]:
        """The few splits with the largest score statistics, best first."""
        totals, n = self._totals(self.codes, weights[:, None], table)[:, 0], len(self.values)
        by_level = np.column_stack([totals, self.sizes, self.shares])
        if is_listed := not self.is_ordered and n <= limits.LISTED_LEVELS:
            sides = (np.arange(1, 2 ** (n - 1))[:, None] >> np.arange(n)) & 1
            left = sides @ by_level
        else:
            order = np.arange(n)
            if not self.is_ordered:  # along the direction in which the levels differ most
                shares = np.maximum(self.shares, 1e-300)[:, None]
                order = np.argsort(
                    totals
                    @ np.linalg.svd(totals / shares**0.5, full_matrices=False)[2][0]
                    / shares[:, 0]
                )
            left = np.cumsum(by_level[order], axis=0)[:-1]
        allowed = np.flatnonzero(self._allows(left[:, -2]))
        gains = (left[allowed, :-2] ** 2).sum(axis=1) / (
            left[allowed, -1] * (1 - left[allowed, -1])
        )
        best = allowed[np.argsort(-gains, kind="stable")[: limits.REFITTED_CUTS]]
        if not self.is_factor:
            bounds = (plain(self.values[cut]) for cut in best)
            return [(Rule(self.name, bound), Rule(self.name, bound, True)) for bound in bounds]
        masks = (
            sides[cut] > 0 if is_listed else np.isin(np.arange(n), order[: cut + 1]) for cut in best
        )
        return [(self._among(mask), self._among(~mask)) for mask in masks]

    def _among(self, chosen: Array) -> Rule:
        return Rule(self.name, levels=tuple(map(plain, self.values[chosen])))


def best_split(
    fit: FitResult, table: pd.DataFrame, min_size: float, rng: np.random.Generator
) -> tuple[float, list[tuple[Rule, Rule]]]:
    """The p-value of the most unstable attribute, adjusted for the search, and its likeliest splits.

    The statistics are those of Zeileis, Hothorn and Hornik (2008). Their joint null distribution,
    over all attributes and cuts, comes from random signs for the sampling units.
    """
    weights, tables = fit.data.row_weights, _evidence(fit)
    attributes = [_Attribute(fit, column, min_size) for _, column in table.items()]
    units, by_batch = Units.of(fit.data.sampling, weights), []
    at_once = max(1, limits.RENAMED_CELLS // len(weights))
    for done in range(-1, limits.SPLIT_DRAWS, at_once):
        signed = units.flipped(min(at_once, limits.SPLIT_DRAWS - done), rng)
        if done < 0:
            signed[:, 0] = weights
        found = [(each, each.statistics(signed, own)) for each in attributes for own in tables]
        tested = [each for each, statistics in found if statistics is not None]
        by_batch.append([statistics for _, statistics in found if statistics is not None])
    if not tested:
        return 1.0, []
    roots = np.sqrt(np.hstack(by_batch))  # nearly normal, so that their scales compare
    scaled = (roots - roots[:, 1:].mean(axis=1, keepdims=True)) / np.maximum(
        roots[:, 1:].std(axis=1, keepdims=True), 1e-9
    )
    largest, attribute = scaled.max(axis=0), tested[int(scaled[:, 0].argmax())]
    return float(resampled_pvalue(largest[0], largest[1:])), attribute.likeliest_rules(
        weights, np.hstack(tables)
    )
