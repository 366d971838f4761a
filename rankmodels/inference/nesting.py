"""Whether one fitted model is a special case of another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rankmodels._types import Array, Labels
from rankmodels.distribution.base import RankDistribution
from rankmodels.distribution.domains import Concentration
from rankmodels.fitting.result import FitResult
from rankmodels.inference.pairing import joint_rows
from rankmodels.models.generalized_mallows import GeneralizedMallows
from rankmodels.models.independent import Independent
from rankmodels.models.logit import RankOrderedLogit
from rankmodels.models.mallows import Mallows
from rankmodels.models.mixture import Mixture
from rankmodels.models.plackett_luce import PlackettLuce
from rankmodels.models.uniform import Uniform

_LOG_LINEAR = (PlackettLuce, RankOrderedLogit)


def require_same_data(first: FitResult, second: FitResult) -> None:
    if not (isinstance(first, FitResult) and isinstance(second, FitResult)):
        raise TypeError("this test takes two results of fit")
    if not first.data.same_as(second.data):
        raise ValueError("the fits are of different data, so their likelihoods are not comparable")


def is_nested(narrow: FitResult, wide: FitResult) -> bool:
    """True only where that can be seen from the models' kinds, given values and formulas."""
    return _contains(wide.fitted, narrow.fitted, joint_rows(narrow, wide)[0].attributes)


def is_regular(model: RankDistribution) -> bool:
    """Whether a likelihood ratio within this model is χ²: no centre, cluster, bound or prior."""
    if isinstance(model, Independent):
        return all(map(is_regular, model.parts))
    return not model.unset() or (isinstance(model, _LOG_LINEAR) and not model.log_prior())


def _contains(wide: Any, narrow: Any, judges: pd.DataFrame | None) -> bool:
    if isinstance(wide, Mixture) or isinstance(narrow, Mixture):
        return _contains_clusters(wide, narrow, judges)
    if isinstance(wide, Independent) and isinstance(narrow, Independent):
        return all(
            _contains(wide[question], narrow[question], judges) for question in wide.questions
        )
    if isinstance(narrow, Uniform):
        return isinstance(wide, Uniform) or _can_be_uniform(wide)
    if isinstance(wide, _LOG_LINEAR) and isinstance(narrow, _LOG_LINEAR) and wide.free:
        return _contains_utilities(wide, narrow, judges)
    if isinstance(wide, GeneralizedMallows) and isinstance(narrow, Mallows):
        is_alike = wide.distance == narrow.distance and "theta" in wide.free
    else:
        is_alike = type(wide) is type(narrow) and _same_options(wide, narrow)
    return is_alike and all(narrow.given.get(name) == value for name, value in wide.given.items())


def _same_options(wide: RankDistribution, narrow: RankDistribution) -> bool:
    blank = [model.copy_with(given={}, items=None) for model in (wide, narrow)]
    return blank[0] == blank[1]


def _can_be_uniform(model: RankDistribution) -> bool:
    if isinstance(model, _LOG_LINEAR):
        return bool(model.free)
    others = [name for name in model.parameters if name != model.center_name]
    return bool(others) and all(
        name in model.free and isinstance(model.parameters[name], Concentration) for name in others
    )


def _clusters(model: Any) -> Sequence[RankDistribution]:
    return model.parts if isinstance(model, Mixture) else [model]


def _contains_clusters(wide: Any, narrow: Any, judges: pd.DataFrame | None) -> bool:
    """Each of the narrow model's clusters needs a cluster of its own in the wide one."""
    from scipy.optimize import linear_sum_assignment

    fits = np.array([[_contains(w, n, judges) for w in _clusters(wide)] for n in _clusters(narrow)])
    if isinstance(wide, Mixture) and not wide.free:
        is_alike = isinstance(narrow, Mixture) and wide.given == narrow.given
        return is_alike and bool(fits.diagonal().all())
    return bool(fits[linear_sum_assignment(fits, maximize=True)].sum() == len(fits))


def _contains_utilities(wide: Any, narrow: Any, judges: pd.DataFrame | None) -> bool:
    """Whether every column of the narrow design is a combination of the wide one's."""
    if judges is None:
        return True
    basis, columns = (_contrasts(model, wide.items, judges) for model in (wide, narrow))
    if not narrow.free and isinstance(narrow, RankOrderedLogit):
        columns = _contrasts(narrow, wide.items, judges, narrow.values["coefficients"][:, None])
    misfit = columns - basis @ np.linalg.lstsq(basis, columns)[0]
    return bool(np.abs(misfit).max() < 1e-7)


def _contrasts(
    model: Any, items: Labels, judges: pd.DataFrame, combination: Array | None = None
) -> Array:
    """``[judge and item, column]``: covariates less those of the first item, scaled to at most 1."""
    m = len(items)
    if isinstance(model, PlackettLuce):
        matrix = np.broadcast_to(np.eye(m), (len(judges), m, m))
    else:
        matrix = model.design.matrix(judges)[:, [model.items.index(item) for item in items]]
    matrix = matrix if combination is None else matrix @ combination
    contrasts = (matrix - matrix[:, :1]).reshape(-1, matrix.shape[2])
    return contrasts / np.maximum(np.abs(contrasts).max(axis=0), 1e-300)
