"""Whether Plackett-Luce has a maximum, and whether a prior distorts it, in words for the user."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components
lazy from scipy.special import chdtri

from rankmodels import limits
from rankmodels._kernels.contests import reaches_all
from rankmodels._types import Array, Labels
from rankmodels.data import groups
from rankmodels.data.tables import label_index
from rankmodels.errors import FitError
from rankmodels.families.luce_rows import LuceRows
from rankmodels.limits import negligible

_MOST_NAMED = 8


def gentle_prior(n_items: int, weights: Array) -> float:
    """A power of ten that, over all items, weighs at most a tenth of a judge."""
    judge = min(1.0, float(np.median(weights)))
    return 10.0 ** math.floor(math.log10(0.1 * judge / n_items))


def require_connected(items: Labels, layout: LuceRows, weights: Array) -> None:
    """Every item must beat every other through some chain (Ford 1957).

    With unknown positions any win that a row allows counts. The condition is then necessary but
    not sufficient, and `endless_gap` examines the fit.
    """
    if len(items) > limits.LUCE_RANKED_ITEMS:
        raise FitError(f"Plackett-Luce fits rankings of at most 5,000 items, not {len(items):,}")
    beats = layout.rows.pair_counts(1.0 * (weights[layout.source] > 0)) > 0
    for group, at, order in layout.unlisted:
        first = groups.as_array(group)
        last = len(group) - 1 - np.argmax(first[:, None] == first[::-1], axis=1)
        ahead, behind = np.nonzero(first[:, None] < last)
        for row in order[weights[layout.source[at]] > 0]:
            beats[row[ahead], row[behind]] = True
    winners, losers = np.nonzero(beats)
    require_strong(items, winners, losers, weights)


def require_strong(items: Labels, winners: Array, losers: Array, weights: Array) -> None:
    """Refuse, with the reason, unless these wins lead from every item to every other."""
    m = len(items)
    if reaches_all(winners, losers, m) and reaches_all(losers, winners, m):
        return
    graph = coo_array((np.ones(len(winners)), (winners, losers)), (m, m)).tocsr()
    n_parts, part = connected_components(graph, connection="strong")
    if n_parts == 1:
        return
    main = part == np.bincount(part).argmax()
    wins, loses = graph @ main > 0, main @ graph > 0
    kinds = [
        (wins, "never loses to", "never lose to"),
        (loses, "never beats", "never beat"),
        (~wins & ~loses, "is never compared with", "are never compared with"),
    ]
    reasons = [
        f"{_named(items, apart, 'and')} {one if apart.sum() == 1 else several} "
        f"{_named(items, main, 'or')}."
        for mask, one, several in kinds
        if (apart := mask & ~main).any()
    ]
    advice = f"{_prior_advice(len(items), weights)}, or leave items out with data.select_items."
    n_leagues, league = connected_components(graph, connection="weak")
    if n_leagues > 1:
        advice += (
            f" The items form {n_leagues} leagues that never meet, so a prior alone would decide "
            "how the leagues compare."
        )
    groups = _group_table(items, part, league)
    shown = groups.to_string(max_rows=_MOST_NAMED, max_colwidth=60)
    error = FitError(
        f"Plackett-Luce has no maximum. {' '.join(reasons)} {advice} Worths can be compared "
        f"only within each of these groups, which the error also holds as `groups`:\n{shown}"
    )
    error.groups = groups
    raise error


def _group_table(items: Labels, part: Array, league: Array) -> pd.DataFrame:
    """A row for each set of items in which wins lead from every one to every other; largest first."""
    table = pd.DataFrame({"items": label_index(items), "league": league + 1}).groupby(part)
    groups = table.agg(league=("league", "first"), size=("items", "size"), items=("items", list))
    groups = groups.sort_values("size", ascending=False, kind="stable")
    return groups.set_axis(pd.RangeIndex(1, len(groups) + 1, name="group"))


def endless_leaders(
    log_worths: Array, objective: Callable[[Array], float], weights: Array
) -> Array | None:
    """The best items, if the likelihood is no lower when they move far ahead of the rest."""
    ascending = np.sort(log_worths)
    if not len(edges := ascending[:-1][np.diff(ascending) > limits.SUSPECT_GAP]):
        return None
    value = objective(log_worths)
    floor = value - 1e3 * negligible(value, weights.sum())
    for edge in edges:
        if objective(log_worths + 20 * (log_worths > edge)) >= floor:
            return log_worths > edge
    return None


def endless_gap(
    items: Labels, log_worths: Array, objective: Callable[[Array], float], weights: Array
) -> list[str]:
    if (ahead := endless_leaders(log_worths, objective, weights)) is None:
        return []
    return [
        "Plackett-Luce has no maximum. The likelihood keeps rising as "
        f"{_named(items, ~ahead, 'and')} {'falls' if (~ahead).sum() == 1 else 'fall'} "
        f"further behind {_named(items, ahead, 'and')}, so that gap has no finite "
        f"estimate. {_prior_advice(len(items), weights)}."
    ]


def strong_prior(pull: Array, information: Array, weights: Array) -> list[str]:
    """A caution if a score test at the 5% level rejects the worths that the prior led to.

    At the maximum, the likelihood's gradient balances the prior's, which is ``pull``.
    """
    information.flat[:: len(pull) + 1] += 1e-12 * information.diagonal() + 1e-300
    if not len(pull) or pull @ np.linalg.solve(information, pull) < chdtri(len(pull), 0.05):
        return []
    return [
        "The prior has flattened the worths by more than the data allows. "
        f"{_prior_advice(len(pull) + 1, weights)}."
    ]


def _prior_advice(n_items: int, weights: Array) -> str:
    prior = gentle_prior(n_items, weights)
    return f"Use PlackettLuce(prior={prior:g}), which moves well-determined worths little"


def _named(items: Labels, chosen: Array, conjunction: str) -> str:
    names = [repr(items[i]) for i in np.flatnonzero(chosen)]
    if len(names) > _MOST_NAMED + 1:
        names[_MOST_NAMED:] = [f"{len(names) - _MOST_NAMED} others"]
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}" if len(names) > 1 else names[0]
