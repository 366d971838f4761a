"""A posterior and its data as plain values and arrays, for storage."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy import stats

from rankmodels.bayes.outcome import Marginal, Outcome
from rankmodels.bayes.result import Posterior
from rankmodels.core.distribution import RankDistribution, tie
from rankmodels.core.parameters import Parameters, full_name
from rankmodels.data.gaps import Gaps
from rankmodels.data.multi import MultiRankings
from rankmodels.data.observations import among, by_question
from rankmodels.data.preferences import PartialRows
from rankmodels.data.rankings import Rankings
from rankmodels.data.rows import Rows
from rankmodels.data.sampling import Sampling
from rankmodels.families.logit import Coefficients
from rankmodels.search.center_law import Tables

_FACTS = ("n_draws", "is_summed", "converged", "r_hat", "ess", "llf_se")


def _of_rankings(data: Rankings) -> dict[str, Any]:
    rows = data.rows
    is_partial = isinstance(rows, PartialRows)
    return {
        "items": data.items,
        "rows": {
            name: getattr(rows, name)
            for name in (
                ["pairs"] if is_partial else ["order", "group", "size", "ties_are_outcomes"]
            )
        },
        "inverse": data.inverse,
        "index": data.index.tolist(),
        "index_names": list(data.index.names),
        "weights": data.weights.to_numpy(),
        "attributes": data.attributes.reset_index(drop=True),
        "design": data.sampling.labels,
        "missing": data.missing,
        "report": dict(data._report),
        "gaps": list(data.gaps),
        "credit": data.credit,
    }


def _to_rankings(record: dict[str, Any]) -> Rankings:
    rows = (PartialRows if "pairs" in record["rows"] else Rows)(
        **record["rows"], n_items=len(record["items"])
    )
    names = record["index_names"]
    index = pd.Index(record["index"], tupleize_cols=len(names) > 1).set_names(names)
    judges = index, record["weights"], record["attributes"], Sampling("frequency", record["design"])
    stated = {
        "missing": record["missing"],
        "report": record["report"],
        "gaps": Gaps(*record["gaps"]),
    }
    data = Rankings(record["items"], rows, record["inverse"], *judges, **stated)
    data.credit = record["credit"]
    return data


def _of_prior(prior: Any) -> list[Any]:
    if not hasattr(prior, "dist"):
        return ["dirichlet", [prior.alpha.tolist()], {}]
    if type(getattr(stats, prior.dist.name, stats)) is not type(prior.dist):
        raise TypeError("cannot save a prior that is not one of scipy.stats' own")
    return [prior.dist.name, list(prior.args), dict(prior.kwds)]


def _to_prior(name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    family = getattr(stats, name)
    if not (family is stats.dirichlet or isinstance(family, stats.rv_continuous)):
        raise KeyError(name)
    return family(*arguments, **keywords)


def _bases(parameters: Parameters) -> dict[int, Any]:
    """Coefficients are stored as results show them, and not in the basis of one computation."""
    return {
        at: each.domain.basis
        for at, each in enumerate(parameters.table)
        if isinstance(each.domain, Coefficients)
    }


def of_posterior(post: Posterior) -> dict[str, Any]:
    outcome, parameters = post._outcome, post._likelihood.parameters
    names, bases = (
        [full_name(each.path, each.name) for each in parameters.table],
        _bases(parameters),
    )
    data = among(post.data, post._likelihood.items)
    return {
        "questions": {key: _of_rankings(part) for key, part in by_question(data).items()},
        "priors": {name: _of_prior(prior) for name, prior in post._stated.items()},
        "draws_wanted": post._n_wanted,
        "draws": {
            names[at]: each @ bases[at].T if at in bases else each
            for at, each in outcome.draws.items()
        },
        "marginals": {names[at]: list(each) for at, each in outcome.marginals.items()},
        "tables": {names[at]: list(each) for at, each in outcome.tables.items()},
        "evidence": list(post._evidence),
        **{name: getattr(outcome, name) for name in _FACTS},
    }


def to_posterior(model: RankDistribution, record: dict[str, Any]) -> Posterior:
    questions = {key: _to_rankings(each) for key, each in record["questions"].items()}
    data = questions[None] if None in questions else MultiRankings(questions)
    likelihood = tie(model, data)[0]
    place = {
        full_name(each.path, each.name): at for at, each in enumerate(likelihood.parameters.table)
    }
    draws, bases = (
        {place[name]: each for name, each in record["draws"].items()},
        _bases(likelihood.parameters),
    )
    outcome = Outcome(
        draws={
            at: each @ np.linalg.inv(bases[at]).T if at in bases else each
            for at, each in draws.items()
        },
        evidence=partial(tuple, record["evidence"]),
        marginals={place[name]: Marginal(*each) for name, each in record["marginals"].items()},
        tables={place[name]: Tables(*each) for name, each in record["tables"].items()},
        **{name: record[name] for name in _FACTS},
    )
    priors = {name: _to_prior(*each) for name, each in record["priors"].items()}
    return Posterior(model, [data], likelihood, outcome, priors, record["draws_wanted"])
