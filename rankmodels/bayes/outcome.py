"""What summing or sampling a posterior yields."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rankmodels._types import Array
from rankmodels.search.center_law import Tables

N_CHAINS = 4


class Marginal(NamedTuple):
    """One number's exact mean and standard deviation, and its quantiles at evenly spaced chances."""

    mean: float
    sd: float
    quantiles: Array


class Outcome(NamedTuple):
    """The dicts are by place among the values.

    Attributes
    ----------
    draws
        ``[chain, draw, ...]`` values of each free parameter.
    evidence
        Gives the log evidence and its error, which may take a while.
    marginals, tables
        What is known exactly of a number, and of a centre.
    r_hat, ess
        The worst over all parameters and ranks.
    """

    draws: dict[int, Array]
    n_draws: int
    evidence: Callable[[], tuple[float, ...]]
    marginals: dict[int, Marginal]
    tables: dict[int, Tables]
    is_summed: bool = True
    converged: bool = True
    r_hat: float = 1.0
    ess: float = math.inf
    llf_se: float = 0.0

    @classmethod
    def joined(cls, parts: list[Outcome], starts: list[int]) -> Outcome:
        """Of independent parts, whose values begin at these places."""
        n = min(part.n_draws for part in parts)
        draws, marginals, tables = (
            {
                start + at: each
                for part, start in zip(parts, starts, strict=True)
                for at, each in getattr(part, name).items()
            }
            for name in ("draws", "marginals", "tables")
        )

        return cls(
            {at: each[:, : n // N_CHAINS] for at, each in draws.items()},
            n,
            partial(_total, [part.evidence for part in parts]),
            marginals,
            tables,
            all(part.is_summed for part in parts),
            all(part.converged for part in parts),
            max(part.r_hat for part in parts),
            min(part.ess for part in parts),
            math.hypot(*(part.llf_se for part in parts)),
        )


def _total(evidences: list[Callable[[], tuple[float, ...]]]) -> tuple[float, ...]:
    logs, errors = zip(*(evidence() for evidence in evidences), strict=True)
    return sum(logs), math.hypot(*errors)
