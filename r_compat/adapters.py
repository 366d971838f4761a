"""For each R package: when it applies, what to ask it, and how to read its answer.

Each hides that package's notation and scale, and avoids the faults listed in docs/r.md. The R
side of each is the script of the same name. Items reach R as numbers only.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

import rankmodels as rm
from r_compat import forms
from r_compat.adapter import Adapter, Numbers
from r_compat.luce_adapters import PlackettLuce, Survey, Survival
from r_compat.subject import Finding
from rankmodels._types import Array
from rankmodels.data.multi import MultiRows


class BaseR(Adapter):
    _KINDS = (
        rm.ISR,
        rm.NoisyQuicksort,
        rm.Mallows,
        rm.GeneralizedMallows,
        rm.PlackettLuce,
        rm.Uniform,
    )

    def applies(self) -> bool:
        return self.fit.m <= 7 and all(type(leaf) in self._KINDS for leaf in self.fit.leaves)

    def _describe(self, leaf: rm.RankDistribution, items: Any) -> dict[str, Any]:
        spec = {
            "model": type(leaf).__name__,
            "variant": leaf.options.get("insertion") or leaf.options.get("distance"),
        }
        if isinstance(leaf, rm.PlackettLuce):
            return {**spec, "value": np.array([leaf.worth.to_dict()[item] for item in items])}
        if isinstance(leaf, rm.Uniform):
            return spec
        value = leaf.given.get("p", leaf.given.get("theta"))
        return {
            **spec,
            "center": self.fit.center_ranks(leaf, items),
            "value": np.array(value, float),
        }

    def request(self) -> dict[str, Any]:
        fit, rows = self.fit, self.fit.data.rows
        parts, codes = (
            (rows.parts, rows.codes)
            if isinstance(rows, MultiRows)
            else ([rows], [np.arange(len(rows))])
        )
        items = [question.items for question in fit.questions.values()]
        has_dispersion = fit.is_plain and list(fit.result.params.index) in (["p"], ["theta"])
        return {
            "questions": [
                {
                    "order": part.filled[0] + 1.0,
                    "group": part.filled[1] + 1.0,
                    "answer": answer + 1.0,
                }
                for part, answer in zip(parts, codes, strict=True)
            ],
            "components": [
                list(map(self._describe, component, items, strict=True)) for component in fit.grid
            ],
            "proportions": fit.result.proportions.to_numpy(),
            "counts": fit.data.counts,
            "refit": bool(has_dispersion and np.isfinite(fit.result.bse).all()),
        }

    def findings(self, numbers: Numbers) -> Iterator[Finding]:
        result = self.fit.result
        yield Finding(
            "log-probability",
            result.distribution.logpmf(result.data),
            numbers["log_p"][result.data.inverse],
        )
        yield self.fit.llf_against(numbers["llf"])
        if "dispersion" in numbers:
            yield Finding(
                f"{result.params.index[0]} at our centre",
                result.params,
                numbers["dispersion"],
                1e-4,
            )


class Rankcluster(Adapter):
    def applies(self) -> bool:
        fit = self.fit
        readable = fit.counts_are_small and "absent items" not in fit.features and fit.m > 1
        return (
            fit.is_all(rm.ISR, insertion=["forward"])
            and readable
            and (fit.is_unconstrained or self._sample() is not None)
        )

    def _sample(self) -> Array | None:
        return self.fit.sample_ranks() if self.fit.m <= 8 else None  # its cost grows as m!

    def request(self) -> dict[str, Any]:
        fit, sample = self.fit, self._sample()
        return {
            "ranks": forms.rankcluster_ranks(fit.data).to_numpy() if fit.is_unconstrained else None,
            "sizes": np.array([part.n_items for part in fit.questions.values()], float),
            "k": len(fit.grid),
            **(
                {}
                if sample is None
                else {"sample": sample, "center": fit.center_ranks(), "p": self.model.p}
            ),
        }

    def findings(self, numbers: Numbers) -> Iterator[Finding]:
        fit, k = self.fit, len(self.fit.grid)
        yield from fit.sample_findings(numbers)
        if "centers" in numbers:
            stops, components = np.cumsum([part.n_items for part in fit.questions.values()]), []
            for centers, ps in zip(
                numbers["centers"].reshape(k, -1), numbers["p"].reshape(k, -1), strict=True
            ):
                each = zip(fit.questions.items(), np.split(centers, stops[:-1]), ps, strict=True)
                parts = {
                    q: rm.ISR(fit.ordering(ranks, part.items), p) for (q, part), ranks, p in each
                }
                components.append(rm.Independent(parts) if fit.several else parts[None])
            yield fit.no_worse_than(self._mixture(components, numbers["proportions"]))


class PerMallows(Adapter):
    def applies(self) -> bool:
        fit, distances = self.fit, ["kendall", "cayley", "hamming", "ulam"]
        is_known = fit.is_all(rm.Mallows, distance=distances) or fit.is_all(rm.GeneralizedMallows)
        return (
            is_known
            and fit.is_plain
            and not fit.features
            and fit.counts_are_small
            and 2 < fit.m <= 50
        )

    def _is_exact(self) -> bool:
        distance = self.model.distance if isinstance(self.model, rm.Mallows) else ""
        return distance == "hamming" or (distance == "cayley" and self.fit.m <= 8)

    def request(self) -> dict[str, Any]:
        theta = np.array(self.model.theta, ndmin=1)
        general = isinstance(self.model, rm.GeneralizedMallows)
        has_pmf = (
            np.isfinite(theta).all()
            and theta.min() > 1e-3
            and not (general and self.model.distance == "hamming")
        )
        return {
            **self.fit.distinct_ranks(),
            "sample": self.fit.sample_ranks(),
            "center": self.fit.center_ranks(),
            "theta": theta if has_pmf else None,
            "distance": self.model.distance,
            "general": general,
            "estimation": ("exact" if self._is_exact() else "approx")
            if self.fit.is_unconstrained
            else None,
        }

    def findings(self, numbers: Numbers) -> Iterator[Finding]:
        model = self.model
        yield from self.fit.sample_findings(numbers)
        if "center" in numbers:
            theta = np.maximum(np.nan_to_num(numbers["theta"]), 0)
            theta = theta[0] if isinstance(model, rm.Mallows) else theta[: len(model.theta)]
            yield self.fit.no_worse_than(
                type(model)(self.fit.ordering(numbers["center"]), theta, model.distance)
            )
            if self._is_exact() and model.theta < 5:  # it caps θ at 5, and solves to three decimals
                yield Finding("theta", model.theta, theta, 1e-3)


class Rankdist(Adapter):
    def applies(self) -> bool:
        fit = self.fit
        known = ["kendall", "cayley", "hamming", *(["footrule", "spearman"] if fit.m <= 7 else [])]
        return (
            (fit.is_all(rm.Mallows, distance=known) or fit.is_all(rm.WeightedKendall))
            and not fit.several
            and not fit.features
            and fit.is_unconstrained
            and 2 < fit.m <= 30
        )

    def request(self) -> dict[str, Any]:
        return {
            **self.fit.distinct_ranks(),
            "k": len(self.fit.grid),
            "distance": self.model.options.get("distance", "").title() or "WeightedKendall",
        }

    def findings(self, numbers: Numbers) -> Iterator[Finding]:
        fit, centers = self.fit, numbers["centers"].reshape(-1, self.fit.m)
        thetas = np.maximum(numbers["theta"], 0).reshape(len(centers), -1)
        theirs = self._mixture(
            list(map(self._component, centers, thetas, strict=True)), numbers["proportions"]
        )
        yield fit.no_worse_than(theirs)
        if fit.is_plain:
            yield Finding(
                "llf that it reports", fit.llf(theirs), numbers["llf"], 1e-10 * fit.data.nobs
            )

    def _component(self, ranks: Array, theta: Array) -> rm.RankDistribution:
        center = self.fit.ordering(ranks)
        if isinstance(self.model, rm.WeightedKendall):  # it reports each weight's drop to the next
            return rm.WeightedKendall(center, np.cumsum(theta[::-1])[::-1])
        distance = self.model.distance
        return rm.Mallows(center, theta[0] / (2 if distance == "spearman" else 1), distance)


class Pmr(Adapter):
    _DISTANCES = (("kendall", "tau"), ("spearman", "rho2"), ("footrule", "foot"))

    def applies(self) -> bool:
        fit = self.fit
        is_known = fit.is_all(rm.Mallows, distance=dict(self._DISTANCES)) or fit.is_all(
            rm.PlackettLuce
        )
        return (
            is_known
            and fit.is_plain
            and fit.is_unconstrained
            and not fit.features
            and 2 < fit.m <= 5
        )

    def request(self) -> dict[str, Any]:
        return {
            **self.fit.distinct_ranks(),
            "distance": dict(self._DISTANCES).get(self.model.options.get("distance", "")),
        }

    def findings(self, numbers: Numbers) -> Iterator[Finding]:
        # Its optimiser stops at a relative change of 1e-8 a step, with numerical gradients.
        yield self.fit.llf_against(numbers["llf"], 1e-3 + 1e-6 * abs(self.fit.result.llf))
        if "theta" in numbers and np.isfinite(self.model.theta):
            yield Finding("theta", self.model.theta, numbers["theta"], 1e-3)


class BayesMallows(Adapter):
    def applies(self) -> bool:
        fit = self.fit
        if not fit.is_all(rm.Mallows) or fit.sample is None:
            return False
        return 1 < fit.m <= {"spearman": 20, "ulam": 60}.get(self.model.distance, 50)

    def request(self) -> dict[str, Any]:
        assert self.fit.sample is not None
        usable = (
            1e-3 < self.model.theta < np.inf and self.model.logpmf(self.fit.sample).min() > -700
        )
        return {
            "sample": self.fit.sample_ranks(),
            "center": self.fit.center_ranks(),
            "alpha": self.model.theta * self.fit.m if usable else None,
            "distance": self.model.distance,
        }

    def findings(self, numbers: Numbers) -> Iterator[Finding]:
        yield from self.fit.sample_findings(numbers)


ADAPTERS: dict[str, type[Adapter]] = {
    "base": BaseR,
    "survival": Survival,
    "survey": Survey,
    "Rankcluster": Rankcluster,
    "PerMallows": PerMallows,
    "rankdist": Rankdist,
    "pmr": Pmr,
    "BayesMallows": BayesMallows,
    "PlackettLuce": PlackettLuce,
}
