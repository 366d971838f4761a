"""A table of rival fits that says in words which is preferred, and how clearly."""

import html
import math
import textwrap
from collections.abc import Callable, Hashable, Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rankmodels.results.result import FitResult

# Differences in BIC, after Kass and Raftery (1995).
_STRENGTHS = {10: "very strong", 6: "strong", 2: "moderate"}
_WIDTH = 88


class Comparison(pd.DataFrame):
    """What `compare` and `choose_clusters` return: a DataFrame that prints with its verdict.

    Anything derived from it, such as a selection of columns, is a plain DataFrame.

    Attributes
    ----------
    fits : dict
        The result of each row that could be fitted.
    best : str or int
        The label of the row with the least BIC, or None if nothing could be fitted.
    verdict : str
        Which row BIC prefers, and how clearly, by the thresholds of Kass and Raftery (1995).

    Examples
    --------
    >>> table = rm.compare(rm.datasets.load("grunfeld"), [rm.Mallows(), rm.Uniform()])
    >>> table.fits[table.best].model
    Mallows()
    >>> print(table.verdict)
    BIC prefers Mallows (kendall). The evidence against the next best, Uniform, is very strong: its BIC is ... higher.
    """

    _metadata: ClassVar[list[str]] = ["fits", "best", "verdict"]
    fits: dict[Any, Any]
    best: Any
    verdict: str

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        fits: Mapping[Any, FitResult],
        describe: Callable[[Hashable], str] = str,
    ) -> Comparison:
        """Fill in the weights of the criteria, and judge. ``describe`` names a row in a sentence."""
        comparison, effect = cls(table), _design_effect(fits)
        for criterion, name in (("aic", "akaike_weight"), ("bic", "bic_weight")):
            if name in table:
                relative = np.exp((table[criterion].min() - table[criterion]) / 2 / effect)
                comparison[name] = relative / relative.sum()
        comparison.fits = dict(fits)
        comparison.best = min(fits, key=lambda label: fits[label].bic, default=None)
        comparison.verdict = _verdict({describe(label): fit for label, fit in fits.items()})
        return comparison

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n\n{textwrap.fill(self.verdict, _WIDTH)}"

    def _repr_html_(self) -> str | None:
        table = super()._repr_html_()
        return (
            table
            and f'{table}<p class="tex2jax_ignore mathjax_ignore">{html.escape(self.verdict)}</p>'
        )


def strength_of(gap: float) -> str:
    """A word for this difference in BIC, or twice the log of a Bayes factor; none if it is small."""
    return next((text for least, text in _STRENGTHS.items() if gap >= least), "")


def _design_effect(fits: Mapping[Any, FitResult]) -> float:
    """A survey's design inflates every difference of likelihoods, and so of criteria, by this."""
    return next((fit.design_effect for fit in fits.values()), 1.0)


def _verdict(fits: dict[str, FitResult]) -> str:
    if len(fits) < 2:
        return f"Only {next(iter(fits))} was fitted." if fits else "Nothing could be fitted."
    best, *rivals = sorted(fits, key=lambda name: fits[name].bic)
    gaps = {name: fits[name].bic - fits[best].bic for name in rivals}
    errors = {name: math.hypot(fits[name].bic_se, fits[best].bic_se) for name in rivals}
    effect = _design_effect(fits)
    if unclear := [name for name in rivals if gaps[name] < 2 * errors[name]]:
        rival = unclear[0]
        sentences = [
            f"BIC cannot choose between {best} and {rival}: they differ by {gaps[rival]:,.1f}, which "
            f"is within the simulation error of ±{2 * errors[rival]:,.1f}."
        ]
    elif strength := strength_of(gaps[rivals[0]] / effect):
        sentences = [
            f"BIC prefers {best}. The evidence against the next best, {rivals[0]}, is {strength}: "
            f"its BIC is {gaps[rivals[0]]:,.1f} higher."
        ]
    else:
        sentences = [
            f"No choice is clear: {best} has the lowest BIC, but that of {rivals[0]} is only "
            f"{gaps[rivals[0]]:.1f} higher."
        ]
    # AIC is fooled by clusters of a few judges, and by a centre that may be mere luck.
    trusted = [
        name for name in rivals if len(fits[name].components) == 1 and not fits[name].weak_center
    ]
    by_aic = min([best, *trusted], key=lambda name: fits[name].aic)
    error = math.hypot(fits[best].aic_se, fits[by_aic].aic_se)
    if fits[best].aic - fits[by_aic].aic > 2 * max(error, effect):
        sentences.append(f"AIC, which charges less for complexity, prefers {by_aic} to {best}.")
    sentences += [
        f"The BIC of {name} is an upper bound, so it may be better than it appears."
        for name in rivals
        if fits[name].center_sum == "bound" and _with_free_centers(fits[name]) < fits[best].bic
    ]
    if fits[best].units is not None:
        sentences.append(f"This allows for a design effect of {effect:.2f}.")
    return " ".join(sentences)


def _with_free_centers(result: FitResult) -> float:
    """The BIC if centres cost nothing, which no sum over them can beat."""
    return result.bic - 2 * result.center_sums.cost
