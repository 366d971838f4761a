"""The items from best to worst, with how sure that order is."""

import math

import numpy as np
import pandas as pd
lazy from scipy import stats
lazy from scipy.special import expit, softmax

from rankmodels import limits
from rankmodels._tasks import generator
from rankmodels._types import Array, Seed
from rankmodels.core.domains import Center, Worths
from rankmodels.data.observations import by_question
from rankmodels.data.preferences import PartialRows
from rankmodels.data.tables import label_index, whole_if_possible
from rankmodels.inference import ties
from rankmodels.inference.bootstrap import bootstrap
from rankmodels.results.estimates import Estimates

_ELO_MEAN, _ELO_PER_LOG = 1000, 400 / math.log(10)


def leaderboard(fit: Estimates, alpha: float, scale: str, n_boot: int, rng: Seed) -> pd.DataFrame:
    if not 0 < alpha < 1 or scale not in ("share", "elo"):
        raise ValueError("alpha must be between 0 and 1, and scale 'share' or 'elo'")
    leaf, free = fit.leaves[0], [type(each.domain) for each in fit.likelihood.parameters.free]
    has_worths = any(issubclass(kind, Worths) for kind in free)
    if leaf.path or not (has_worths or Center in free):
        raise ValueError(
            "a leaderboard needs one set of estimated worths, or one estimated centre. For a mixture, "
            "use segments"
        )
    if has_worths:
        columns = _by_worths(fit, alpha, scale, generator(rng))
    elif scale == "elo":
        raise ValueError(f"an Elo scale needs worths, which {fit.model.name} does not have")
    else:
        columns = _by_center(fit, alpha, n_boot, rng)
    data = by_question(fit.data)[None]
    sizes = np.bincount(data.inverse, data.multiplicity, len(data.rows)) * data.rows.informative
    order = data.rows.closure.items if isinstance(data.rows, PartialRows) else data.rows.filled[0]
    games = np.bincount(order.ravel() + 1, np.repeat(sizes, order.shape[1]), data.n_items + 1)[1:]
    table = pd.DataFrame(
        {**columns, "games": whole_if_possible(games)}, label_index(data.items, "item")
    )
    return table.sort_values("rank", kind="stable")


def _by_worths(
    fit: Estimates, alpha: float, scale: str, rng: np.random.Generator
) -> dict[str, Array]:
    parameters = fit.likelihood.parameters
    own = next(each for each in parameters.free if isinstance(each.domain, Worths))
    names = [number.name for number in own.domain.reported(own.name, own.items)]
    logs, cov = fit.params[names].to_numpy(), fit.cov_params().loc[names, names].to_numpy()
    df = math.inf if fit.units is None else fit.units.df
    reach, worth = stats.t.ppf(1 - alpha / 2, df) * np.array([[-1], [1]]), softmax(logs)
    if scale == "elo":
        ends = _ELO_MEAN + _ELO_PER_LOG * (logs + reach * np.sqrt(cov.diagonal()))
        figures = {"elo": _ELO_MEAN + _ELO_PER_LOG * logs}
    else:
        others = worth * (
            1 - np.eye(len(worth))
        )  # the odds of a share are against the others' total
        rest = others.sum(axis=1)
        gradient = np.eye(len(worth)) - others / np.maximum(rest, 1e-300)[:, None]
        errors = np.sqrt(((gradient @ cov) * gradient).sum(axis=1))
        ends = expit(np.log(worth) - np.log(np.maximum(rest, 1e-300)) + reach * errors)
        figures = {"worth": worth}
    rounded = logs.round(limits.EQUAL_WORTH_DIGITS)
    leads = np.subtract.outer(logs, logs)
    spread = np.sqrt(np.maximum(np.add.outer(*[cov.diagonal()] * 2) - 2 * cov, 0))
    with np.errstate(invalid="ignore"):
        is_ahead = leads > _critical_value(cov, spread, alpha, df, rng) * spread
    return {
        "rank": 1 + (rounded > rounded[:, None]).sum(axis=1),
        **figures,
        "lower": ends[0],
        "upper": ends[1],
        "best_rank": 1 + is_ahead.sum(axis=0),
        "worst_rank": len(logs) - is_ahead.sum(axis=1),
    }


def _critical_value(
    cov: Array, spread: Array, alpha: float, df: float, rng: np.random.Generator
) -> float:
    """The quantile of the largest standardised error of a difference; Bonferroni's for many items."""
    m = len(cov)
    bonferroni = float(stats.t.isf(alpha / max(m * (m - 1), 2), df))
    if m > limits.SIMULTANEOUS_ITEMS or alpha < 0.005 or np.isnan(cov).any():
        return bonferroni
    n = int(np.clip(limits.SIMULTANEOUS_CELLS / m**2, *limits.SIMULTANEOUS_DRAWS))
    errors = rng.multivariate_normal(np.zeros(m), cov, n, check_valid="ignore", method="eigh")
    errors = np.ascontiguousarray(errors.T, np.float32)
    largest, precision = np.zeros(n), (1 / np.maximum(spread, 1e-30)).astype(np.float32)
    for item in range(m - 1):
        gaps = np.abs(errors[item + 1 :] - errors[item]) * precision[item, item + 1 :, None]
        largest = np.maximum(largest, gaps.max(axis=0))
    if df < math.inf:
        largest /= np.sqrt(rng.chisquare(df, n) / df)
    return min(float(np.quantile(largest, 1 - alpha)), bonferroni)


def _by_center(fit: Estimates, alpha: float, n_boot: int, rng: Seed) -> dict[str, Array]:
    """An item is clearly ahead of another if few enough resamples' centres say otherwise."""
    leaf, items = fit.leaves[0], list(by_question(fit.data)[None].items)
    order, m = leaf.central_order(), len(items)
    assert order is not None
    ranks = np.argsort(order)
    for members in ties.interchangeable(leaf):
        ranks[members] = ranks[members].min()
    is_ahead = np.zeros((m, m), bool)
    if not fit.weak_center:
        shares = bootstrap(fit, n_boot, rng).pair_stability().loc[items, items].to_numpy()
        is_ahead = shares >= 1 - alpha / max(m * (m - 1), 2)
    return {
        "rank": 1 + ranks,
        "share": fit.distribution.rank_probabilities()[1].reindex(label_index(items)).to_numpy(),
        "best_rank": 1 + is_ahead.sum(axis=0),
        "worst_rank": m - is_ahead.sum(axis=1),
    }
