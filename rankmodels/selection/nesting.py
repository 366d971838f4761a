"""Whether one fitted model is a special case of another."""

from typing import cast

import numpy as np
import pandas as pd
lazy from scipy.optimize import linear_sum_assignment

from rankmodels import limits
from rankmodels._types import Array, Labels
from rankmodels.core.domains import Center, Concentration, Worths
from rankmodels.core.likelihood import Likelihood
from rankmodels.core.partial import PartialLikelihood
from rankmodels.core.plain import PlainLikelihood
from rankmodels.core.specification import Specification
from rankmodels.families.attributes import distinct_judges
from rankmodels.families.logit import Coefficients, LogitLikelihood
from rankmodels.families.luce_restarts import LuceRestarts
from rankmodels.families.mixture import MixtureLikelihood
from rankmodels.families.questions import QuestionsLikelihood
from rankmodels.inference.pairing import joint_rows
from rankmodels.models.generalized_mallows import GeneralizedMallows
from rankmodels.models.mallows import Mallows
from rankmodels.models.uniform import Uniform
from rankmodels.results.result import FitResult


def require_same_data(first: FitResult, second: FitResult) -> None:
    if not (isinstance(first, FitResult) and isinstance(second, FitResult)):
        raise TypeError("this test takes two results of fit")
    if not first.data.same_as(second.data):
        raise ValueError("the fits are of different data, so their likelihoods are not comparable")


def is_nested(narrow: FitResult, wide: FitResult) -> bool:
    """True only where that can be seen from the models' kinds, given values and formulas."""
    return _contains(wide.likelihood, narrow.likelihood, joint_rows(narrow, wide)[0].attributes)


def is_regular(fit: FitResult) -> bool:
    """Whether a likelihood ratio within this model is χ²: no centre, cluster, bound or prior."""
    parameters = fit.likelihood.parameters
    is_unbounded = all(number.signed for number in parameters.reported())
    is_shared = parameters.size and any(leaf.shared for leaf in fit.leaves)
    has_prior = parameters.size and fit.likelihood.log_prior(fit.values)
    return is_unbounded and not (parameters.n_centers or is_shared or has_prior)


def _contains(wide: Likelihood, narrow: Likelihood, judges: pd.DataFrame | None) -> bool:
    if isinstance(wide, MixtureLikelihood) or isinstance(narrow, MixtureLikelihood):
        return _contains_clusters(wide, narrow, judges)
    if isinstance(wide, PartialLikelihood) and isinstance(narrow, PartialLikelihood):
        errors = [each.model.error if each.is_noisy else 0.0 for each in (wide, narrow)]
        return errors[0] in (None, errors[1]) and _contains(wide.like, narrow.like, judges)
    if isinstance(wide, QuestionsLikelihood) and isinstance(narrow, QuestionsLikelihood):
        inner = dict(zip(narrow.items, narrow.parts, strict=True))
        return all(
            _contains(part, inner[key], judges)
            for key, part in zip(wide.items, wide.parts, strict=True)
        )
    outer, model, free = wide.model, narrow.model, wide.parameters.continuous
    if isinstance(model, Uniform):
        others = [each for each in wide.parameters.table if not isinstance(each.domain, Center)]
        flattens = all(
            isinstance(each.domain, Concentration | Worths | Coefficients) for each in free
        )
        return isinstance(outer, Uniform) or (0 < len(free) == len(others) and flattens)
    if isinstance(wide, LuceRestarts) and isinstance(narrow, LuceRestarts) and free:
        return judges is None or _contains_utilities(wide, narrow, judges)
    if isinstance(outer, GeneralizedMallows) and isinstance(model, Mallows):
        is_alike = outer.distance == model.distance and bool(free)
    else:
        if isinstance(wide, PlainLikelihood) and type(wide.special_case) is type(model):
            outer = cast(Specification, wide.special_case)
        blank = dict.fromkeys([*outer.parameters, "items"])
        is_alike = type(outer) is type(model) and outer.replace(**blank) == model.replace(**blank)
    if type(wide.model) is type(model):  # an advantage that is left out is held at 0
        names = [{each.name for each in own.parameters.table} for own in (narrow, wide)]
        is_alike = is_alike and names[0] <= names[1]
    held = wide.model.given.items()
    return is_alike and all(model.given.get(name) == value for name, value in held)


def _contains_clusters(wide: Likelihood, narrow: Likelihood, judges: pd.DataFrame | None) -> bool:
    """Each of the narrow model's clusters needs a cluster of its own in the wide one."""
    outer, inner = (x.parts if isinstance(x, MixtureLikelihood) else (x,) for x in (wide, narrow))
    fits = np.array([[_contains(one, other, judges) for one in outer] for other in inner])
    stated = [
        x.model.membership if isinstance(x, MixtureLikelihood) else None for x in (wide, narrow)
    ]
    if stated[1] not in (None, stated[0]):
        return False
    if isinstance(wide, MixtureLikelihood) and wide.model.given:
        return wide.model.given == narrow.model.given and bool(fits.diagonal().all())
    return bool(fits[linear_sum_assignment(fits, maximize=True)].sum() == len(fits))


def _contains_utilities(wide: LuceRestarts, narrow: LuceRestarts, judges: pd.DataFrame) -> bool:
    """Whether every column of the narrow design is a combination of the wide one's."""
    judges = distinct_judges(judges)[0]
    judges = judges.iloc[
        :: 1
        + len(judges) * len(wide.items) * max(wide.parameters.size, 1) // limits.DENSE_DESIGN_CELLS
    ]
    basis, columns = (_contrasts(each, wide.items, judges) for each in (wide, narrow))
    misfit = columns - basis @ np.linalg.lstsq(basis, columns)[0]
    return bool(np.abs(misfit).max() < 1e-7)


def _contrasts(likelihood: LuceRestarts, items: Labels, judges: pd.DataFrame) -> Array:
    """``[judge and item, column]``: covariates less those of the first item, scaled to at most 1."""
    matrix = np.broadcast_to(np.eye(len(items)), (len(judges), len(items), len(items)))
    if isinstance(likelihood, LogitLikelihood):
        matrix = likelihood.covariates(judges)[:, [likelihood.items.index(item) for item in items]]
        if not likelihood.parameters.free:
            matrix = matrix @ likelihood.parameters.fixed[0][:, None]
    contrasts = (matrix - matrix[:, :1]).reshape(-1, matrix.shape[2])
    return contrasts / np.maximum(np.abs(contrasts).max(axis=0), 1e-300)
