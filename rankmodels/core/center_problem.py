"""The centre's problem for a model of which only the likelihood is known.

Names do not matter to a model, so a row's probability about a centre is that of the renamed row
about 0, 1, 2, ... Many centres are thus scored in one call, unless a parameter belongs to items.
"""

import math

import numpy as np

from rankmodels import limits
from rankmodels._kernels.permutations import add_lookups, all_orders, invert, relative_index
from rankmodels._threads import checkpoint
from rankmodels._types import Array
from rankmodels.core.domains import Center, Real
from rankmodels.core.likelihood import Likelihood, Move
from rankmodels.core.optimize import quasi_newton
from rankmodels.core.parameters import Values, replaced
from rankmodels.data import groups
from rankmodels.data.rows import Rows
from rankmodels.search import local
from rankmodels.search.optimum import Optimum, highest
from rankmodels.search.problem import CenterProblem


class ModelProblem(CenterProblem):
    """Centres are scored at the current values, and the others are refitted at the best few."""

    def __init__(self, likelihood: Likelihood, values: Values, weights: Array) -> None:
        place = likelihood.parameters.place_of(Center)
        assert place is not None and isinstance(likelihood.rows, Rows)
        super().__init__(likelihood.rows, weights, values[place], likelihood.cost_ns)
        self.likelihood, self.values, self.place = likelihood, values, place

    def at(self, center: Array) -> Values:
        return replaced(self.values, self.place, center)

    def log_uniform(self) -> Array:
        return self.likelihood.log_uniform(self.values)

    def move_to(self, optimum: Optimum) -> Move:
        """To the first of centres that beat the current one."""
        values = self.at(optimum.centers[0])
        if optimum.vector is not None:
            values = self.likelihood.parameters.from_vector(optimum.vector, values)
        return Move(values, {(): optimum}, optimum.proved)

    def score(self, centers: Array) -> Array:
        rows, weights, m = self.rows, self.weights, self.rows.n_items
        table = self.likelihood.parameters.table
        if rows.attributes is not None or not all(
            isinstance(p.domain, Center | Real) for p in table
        ):
            return np.array([self.likelihood.objective(self.at(c), weights) for c in centers])
        are_many = m <= limits.TABLE_ITEMS and len(centers) >= math.factorial(m) / 10
        if not len(used := np.flatnonzero(weights > 0)):
            return np.zeros(len(centers))
        score = self._from_tables if are_many else self._from_rows
        return score(rows.take(used), weights[used], invert(centers))

    def _about_identity(self, renamed: Rows) -> Array:
        identity = np.arange(renamed.n_items, dtype=np.int16)
        if renamed.is_complete:
            return self.likelihood.on(renamed).log_prob(self.at(identity)).log_p
        distinct, inverse = renamed.distinct()
        return self.likelihood.on(distinct).log_prob(self.at(identity)).log_p[inverse]

    def _from_tables(self, rows: Rows, weights: Array, ranks: Array) -> Array:
        """Each pattern of ties is scored once in every order, which absent items then follow."""
        m, by_item = rows.n_items, np.ascontiguousarray(ranks.T, np.int8)
        orders, total, absent = all_orders(m), np.zeros(len(ranks)), ~rows.present()
        for group, members, order in rows.patterns:
            k, n_alike = len(group), math.factorial(m - len(group))
            leading = orders[::n_alike, :k]
            pattern = np.tile(groups.as_array(group), (len(leading), 1))
            renamed = Rows.regrouped(leading, pattern, np.full(len(leading), k), m)
            table = np.repeat(self._about_identity(renamed), n_alike)
            others = np.nonzero(absent[members])[1].reshape(len(members), m - k)
            for row, weight in zip(
                np.hstack([order, others], dtype=np.int16), weights[members], strict=True
            ):
                add_lookups(relative_index(row[None], by_item)[0], weight, table, total)
        return total

    def _from_rows(self, rows: Rows, weights: Array, ranks: Array) -> Array:
        names = np.column_stack([ranks, np.full(len(ranks), -1, ranks.dtype)])
        step, scores = max(1, limits.RENAMED_CELLS // rows.order.size), []
        for start in range(0, len(names), step):
            checkpoint()
            order = names[start : start + step, rows.order].reshape(-1, rows.order.shape[1])
            copies = len(order) // len(rows)
            group, size = np.tile(rows.group, (copies, 1)), np.tile(rows.size, copies)
            rebuild = Rows if rows.is_complete else Rows.regrouped
            log_p = self._about_identity(rebuild(order, group, size, rows.n_items))
            scores.append(log_p.reshape(copies, -1) @ weights)
        return np.concatenate(scores)

    def can_list(self) -> bool:
        m = len(self.center)
        return m <= limits.REFITTED_ITEMS and math.factorial(m) * self.cost_ns <= limits.SWEEP_NS

    def best_of(self, centers: Array) -> Optimum:
        parameters = self.likelihood.parameters
        affordable = (
            limits.SWEEP_NS
            / max(self.cost_ns, self.likelihood.cost_ns)
            / 20
            / (1 + parameters.size)
        )
        n_refits = int(np.clip(affordable, 1, limits.REFITTED_CENTERS))
        # They stay in the given order, so that rounding does not break ties.
        finalists = centers[np.sort(np.argsort(-self.score(centers), kind="stable")[:n_refits])]
        runs = [quasi_newton(self.likelihood, self.at(c), self.weights, 100) for c in finalists]
        tied = highest(np.array([run.objective for run in runs]))
        proved = len(finalists) == len(centers) or not parameters.size
        return Optimum(finalists[tied], proved, parameters.to_vector(runs[tied[0]].values))

    def polish(self, optimum: Optimum, landscape: local.Landscape) -> Optimum:
        best = optimum.centers[0]
        width = max(8, min(4 * len(best), int(limits.SWEEP_NS / self.cost_ns)))
        neighbours = local.apply_moves(best, *landscape.ranked_moves(best, width)[0])
        return self.best_of(np.vstack([best, neighbours]))._replace(proved=False)
