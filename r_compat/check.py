"""`cross_check`."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from r_compat import posteriors, session
from r_compat.adapters import ADAPTERS
from r_compat.subject import EXACT, Finding, Subject
from rankmodels import FitResult, Posterior

_COLUMNS = ["package", "version", "quantity", "ours", "theirs", "tolerance", "agrees", "note"]


def cross_check(
    result: FitResult | Posterior, *, packages: Iterable[str] | None = None, timeout: float = 120
) -> pd.DataFrame:
    """Compare a fit with each R implementation that applies to its model and data.

    Probabilities and distances must agree to 1e-10; a row shows the worst of them. Where R's
    estimator is approximate, its estimate is scored with the exact likelihood, and ours must be no
    worse. A package that is missing, crashes or passes ``timeout`` seconds gets a row in which
    ``agrees`` is False and ``note`` says why.

    The posterior of a Mallows model is compared with BayesMallows' sampler, under the same prior.

    Parameters
    ----------
    packages : list, optional
        Any of "base" (a reference in base R, to 7 items), "survival", "survey", "Rankcluster",
        "PerMallows", "rankdist", "pmr", "BayesMallows" and "PlackettLuce". By default all that apply.

    Examples
    --------
    >>> result = rm.fit(rm.ISR(), rm.datasets.load("rugby"))
    >>> bool(cross_check(result, packages=["base"])["agrees"].all())
    True
    """
    if isinstance(result, Posterior):
        if packages is not None and packages not in ("BayesMallows", ["BayesMallows"]):
            raise ValueError("a posterior can be checked only against BayesMallows")
        return pd.DataFrame(_of_posterior(result, timeout), columns=_COLUMNS)
    return check_with(
        lambda package, request: session.call(package, request, timeout), result, packages
    )


def _of_posterior(post: Posterior, timeout: float) -> list[list[Any]]:
    if (request := posteriors.request(post)) is None:
        return [_unchecked("BayesMallows", "does not apply to this model, prior and data")]
    try:
        version, numbers = session.call(
            "BayesMallows", request, timeout, session.script("BayesMallows_posterior")
        )
    except session.RError as error:
        return [_unchecked("BayesMallows", f"{error} (see `python -m r_compat`)")]
    return [_row("BayesMallows", version, found) for found in posteriors.findings(post, numbers)]


def check_with(
    call: Callable[[str, dict[str, Any]], session.Reply],
    result: FitResult,
    packages: Iterable[str] | None,
) -> pd.DataFrame:
    if not isinstance(result, FitResult):
        raise TypeError(f"cross_check takes a fit or a posterior, not {type(result).__name__}")
    named = (
        None if packages is None else [packages] if isinstance(packages, str) else list(packages)
    )
    if unknown := set(named or ()) - set(ADAPTERS):
        raise ValueError(
            f"there is no adapter for {sorted(unknown)}; the packages are {list(ADAPTERS)}"
        )
    subject, rows = Subject(result), []
    for package in named or ADAPTERS:
        adapter = ADAPTERS[package](subject)
        is_comparable = (
            subject.is_by_row
            and "partial orders" not in subject.features
            and (adapter.takes_draws or not subject.has_contests)
        )
        if not (is_comparable and adapter.applies()):
            rows += [_unchecked(package, "does not apply to this model and data")] if named else []
            continue
        try:
            version, numbers = call(package, adapter.request())
        except session.RError as error:
            rows.append(_unchecked(package, f"{error} (see `python -m r_compat`)"))
            continue
        found = [_row(package, version, finding) for finding in adapter.findings(numbers)]
        rows += found or [_unchecked(package, "gave no estimate")]
    rows = rows or [_unchecked("", "no R implementation applies to this model and data")]
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"agrees": bool})


def _unchecked(package: str, note: str) -> list[Any]:
    return [package, "", "not checked", np.nan, np.nan, np.nan, False, note]


def _row(package: str, version: str, finding: Finding) -> list[Any]:
    ours = np.ravel(finding.ours).astype(float)
    theirs = np.ravel(finding.theirs).astype(float)
    with np.errstate(invalid="ignore"):
        excess = np.where(ours == theirs, 0, theirs - ours)
    excess = np.nan_to_num(excess if finding.at_least else np.abs(excess), nan=np.inf)
    worst = np.where(np.abs(excess) < EXACT / 100, 0.0, excess).argmax()  # not picked by rounding
    note = (
        "ours must be no worse"
        if finding.at_least
        else f"the worst of {len(ours)}" * (len(ours) > 1)
    )
    agrees = excess[worst] <= finding.tolerance
    return [
        package,
        version,
        finding.quantity,
        ours[worst],
        theirs[worst],
        finding.tolerance,
        agrees,
        note,
    ]
