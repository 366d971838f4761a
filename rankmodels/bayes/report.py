"""A posterior as a summary, and as ArviZ's data."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
lazy import arviz

from rankmodels import limits
from rankmodels._kernels.permutations import invert
from rankmodels._types import Array, Labels
from rankmodels.bayes.outcome import N_CHAINS, Outcome
from rankmodels.bayes.priors import prior_text
from rankmodels.core.likelihood import Likelihood
from rankmodels.core.parameters import Parameters, Values, full_name
from rankmodels.data import tables
from rankmodels.data.observations import Data
from rankmodels.families.mixture import MixtureLikelihood
from rankmodels.inference.resampling import whole_counts
from rankmodels.results.remarks import of_path
from rankmodels.results.summary import Summary


def summary(
    post: Any,
    parameters: Parameters,
    outcome: Outcome,
    orders: dict[Labels, list[Hashable]],
    alpha: float,
) -> Summary:
    evidence = f"{post.log_evidence:.3f}" + f" ± {post.log_evidence_se:.2g}" * (not post.exact)
    facts = [
        ["Judges", f"{post.data.nobs:,}", "Log evidence", evidence],
        [
            "Items",
            str(post.data.rows.n_items),
            "Method",
            "summed" if outcome.is_summed else "sampled",
        ],
    ]
    if not outcome.is_summed:
        facts.append(
            ["Draws", f"{outcome.n_draws:,}", "Converged", "yes" if post.converged else "no"]
        )
        facts.append(
            ["Worst R-hat", f"{post.r_hat:.3f}", "Least effective size", f"{post.ess:,.0f}"]
        )
    lines = [
        f"Consensus{of_path(post.data.items, path)}: {tables.ordering_text(order)}"
        for path, order in orders.items()
    ]
    priors: dict[str, list[str]] = {}
    standard = f"norm(0, {limits.SIGNED_PRIOR_SD}) for standardised columns"
    for name, _, _, _, path in parameters.continuous:
        prior = post.priors.get(full_name(path, name))
        priors.setdefault(name, []).append(standard if prior is None else prior_text(prior))
    stated = "; ".join(
        f"{name} {' or '.join(dict.fromkeys(texts))}" for name, texts in priors.items()
    )
    notes = [
        *post.cautions,
        f"Priors: {stated}." * bool(stated),
        f"The likelihood is simulated or approximated, with an error of {post.llf_se:.2g}, so "
        "this is the posterior of that approximation." * bool(post.llf_se),
        tables.left_out(post.data.report.to_dict()),
    ]
    names = {"lower": f"[{alpha / 2:g}", "upper": f"{1 - alpha / 2:g}]"}
    table = post.to_frame(alpha).rename(columns=names)
    return Summary(f"Posterior of {post.model.name}", facts, lines, table, [*filter(None, notes)])


def to_arviz(
    samples: pd.DataFrame,
    centers: dict[Labels, tuple[Labels, Array]],
    likelihood: Likelihood,
    data: Data,
    draws: Iterable[Values],
) -> Any:
    """``draws`` takes the chains in turn."""
    judges = np.repeat(data.inverse, whole_counts(data.row_weights))
    if len(judges) * len(samples) > limits.MAX_SIMULATED_CELLS:
        raise ValueError(
            "the judges' log-likelihoods would pass the limit of 1e8 judges × draws: use fewer draws"
        )
    by_row = np.array([likelihood.log_prob(values).log_p for values in draws])
    if isinstance(likelihood, MixtureLikelihood) and likelihood.panel.has_repeats:
        firsts = likelihood.panel.first_rows
        by_row = likelihood.panel.totals(by_row.T).T
        judges = np.repeat(np.arange(len(firsts)), whole_counts(data.counts[firsts]))
    variables = {
        str(name): column.to_numpy().reshape(N_CHAINS, -1) for name, column in samples.items()
    }
    dims, coords = {"rankings": ["judge"]}, {}
    for path, (items, drawn) in centers.items():
        name, axis = full_name(path, "rank"), full_name(path, "item")
        variables[name] = 1 + invert(drawn).reshape(N_CHAINS, -1, len(items))
        dims[name], coords[axis] = [axis], list(map(str, items))
    by_chain = by_row.reshape(-1, N_CHAINS, by_row.shape[1]).swapaxes(0, 1)
    groups = {"posterior": variables, "log_likelihood": {"rankings": by_chain[..., judges]}}
    return arviz.from_dict(groups, coords=coords, dims=dims)
