"""Davidson's model of contests, in which the first side may have an advantage."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy from scipy.sparse.linalg import LinearOperator, cg

from rankmodels import limits
from rankmodels._kernels import contests
from rankmodels._types import Array
from rankmodels.core.likelihood import Aim, Pass, Run
from rankmodels.core.optimize import halved_steps
from rankmodels.core.parameters import Values
from rankmodels.data.choices import FIRST_SIDE
from rankmodels.data.observations import Observations
from rankmodels.data.rows import Rows, distinct_by_lookup
from rankmodels.data.tables import label_index
from rankmodels.families import luce_maximum
from rankmodels.families.luce_draws import DrawsLikelihood
from rankmodels.search.optimum import Search


class _Contests(NamedTuple):
    """``first`` won or drew. ``side`` is 1 if it had the advantage, -1 if the other did, or 0."""

    first: Array
    second: Array
    side: Array
    is_draw: Array


@dataclass(frozen=True, eq=False)
class ContestsLikelihood(DrawsLikelihood):
    """Rows of two items, who win, draw and lose as ``e^x : δ : e^-x``.

    x is half the lead in log-worth of the row's first item, with any advantage. The kernels take all
    the log-worths, log δ and the advantage, whether or not the model has the last two.
    """

    def on(self, rows: Observations) -> Any:
        if isinstance(rows, Rows) and (rows.size != 2).any():
            return DrawsLikelihood(self.model, self.items, rows, self.tie_sizes, self.has_advantage)
        return super().on(rows)

    def _sides(self, first: Array, second: Array) -> Array:
        if self.rows.attributes is None or not self.has_advantage:
            return np.zeros(len(self.rows), np.int8)
        codes, labels = pd.factorize(self.rows.attributes[FIRST_SIDE])
        favoured = np.append(label_index(self.items).get_indexer(label_index(labels)), -1)[codes]
        sides = (favoured == first).astype(np.int8) - (favoured == second)
        if (is_stray := (sides == 0) & (codes >= 0)).any():
            raise ValueError(
                f"{FIRST_SIDE} is {labels[codes[is_stray.argmax()]]!r} in a contest that it is not "
                "in: it must be one of the two items, or blank for neutral ground"
            )
        return sides

    @cached_property
    def _table(self) -> tuple[_Contests, Array | slice]:
        """The contests, and each row's place among them. Rows with attributes may repeat."""
        (order, group), m = self.rows.filled, len(self.items)
        first, second = order[:, 0].astype(np.uint16), order[:, 1].astype(np.uint16)
        table = _Contests(first, second, self._sides(first, second), group[:, 1] == 0)
        if self.rows.attributes is None or 2 * m * m > len(first):
            return table, slice(None)
        examples, places = distinct_by_lookup(list(table), [m + 1, m + 1, 3, 3])
        return _Contests(*(column[examples] for column in table)), places

    def _merged(self, weights: Array) -> Array:
        places = self._table[1]
        return weights if isinstance(places, slice) else np.bincount(places, weights)

    @cached_property
    def _entries(self) -> Array:
        """The places, among the kernels' parameters, of the model's."""
        m = len(self.items)
        return np.array([*range(m), *[m] * len(self.tie_sizes), *[m + 1] * self.has_advantage])

    @cached_property
    def cost_ns(self) -> float:
        return limits.CALL_NS + 10.0 * len(self.rows)

    def _chances(self, values: Values) -> tuple[Array, Array, Array]:
        """The log-probabilities; the chance of a win less that of a loss; and that of a draw."""
        tie = np.exp(values[1][0]) if 2 in self.tie_sizes else 0.0
        edge = np.exp(np.clip(values[-1], -200, 200) / 2) if self.has_advantage else 1.0
        chance, lead, draw = contests.chances(self._table[0], np.sqrt(values[0]), tie, edge)
        with np.errstate(divide="ignore"):
            return np.log(chance, out=chance), lead, draw

    def gradient(self, values: Values) -> Pass[Array]:
        (table, places), (log_p, lead, draw) = self._table, self._chances(values)

        def given(weights: Array) -> Array:
            pulls = contests.gradient(table, lead, draw, self._merged(weights), len(self.items))
            return self._with_prior(values, pulls[self._entries])

        return Pass(log_p[places], given)

    def row_scores(self, values: Values) -> tuple[Array, Array]:
        (table, places), (log_p, lead, draw) = self._table, self._chances(values)
        scores, each = np.zeros((len(lead), len(self.items) + 2)), np.arange(len(lead))
        surprise = (~table.is_draw - lead) / 2
        scores[each, table.first], scores[each, table.second] = surprise, -surprise
        scores[:, -2], scores[:, -1] = table.is_draw - draw, surprise * table.side
        return log_p[places], scores[:, self._entries[self._free]][places]

    def information(self, values: Values, weights: Array) -> Array:
        (_, lead, draw), m, free = self._chances(values), len(self.items), self._entries[self._free]
        table = contests.information(self._table[0], lead, draw, self._merged(weights), m)
        if self.model.prior:
            table[:m, :m] += (
                self.model.prior * m * (np.diag(values[0]) - np.outer(values[0], values[0]))
            )
        return table[free][:, free]

    @property
    def prefers_newton(self) -> bool:
        return len(self.items) <= limits.NEWTON_CONTEST_ITEMS

    def prefers_ascent(self, search: Search) -> bool:
        return not self.prefers_newton and self.parameters.size > 0

    def ascend(self, values: Values, weights: Array, aim: Aim) -> Run:
        """Newton's method, with no table of items × items."""
        table, merged, m = self._table[0], self._merged(weights), len(self.items)
        # The first worth is left free in the solve: holding it would make that converge slowly.
        free = self._entries[
            np.append([0] * ("worth" not in self.model.given), self._free).astype(int)
        ]

        def step_from(at: Values, gradient: Array, _held: Array) -> Array:
            (_, lead, draw), pull = self._chances(at), self.model.prior * m * at[0]
            by_lead, cross, diagonal = contests.curvatures(table, lead, draw, merged, m)
            diagonal[:m] += pull

            def times(direction: Array) -> Array:
                full = np.zeros(m + 2)
                full[free] = direction
                product = contests.times(table, by_lead, cross, full)
                product[:m] += pull * (full[:m] - at[0] @ full[:m])
                return product[free]

            n_held = len(free) - len(gradient)
            target = np.append([-gradient[: m - 1].sum()] * n_held, gradient)
            scale = np.maximum(diagonal[free], 1e-300)
            matrix, inverse = (
                LinearOperator((len(free),) * 2, f, dtype=float)
                for f in (times, lambda v: v / scale)
            )
            step = cg(matrix, target, rtol=limits.NEWTON_SOLVE_ERROR, M=inverse)[0]
            step[: m * n_held] -= step[0]
            return step[n_held:]

        return halved_steps(self, values, weights, step_from, limits.ASCENT_ROUNDS)

    def initial_values(self, weights: Array) -> Mapping[str, Any]:
        """Worths from each item's smoothed record, and odds from the share of draws."""
        table, weights, m = self._table[0], self._merged(weights), len(self.items)
        halves, least = weights * table.is_draw / 2, weights.sum() / m / 100
        wins, losses = (
            np.bincount(own, weights - halves, m) + np.bincount(other, halves, m) + least
            for own, other in ((table.first, table.second), (table.second, table.first))
        )
        odds = (4 * halves.sum() + least) / (weights.sum() - 2 * halves.sum() + least)
        return {
            "worth": wins / losses / (wins / losses).sum(),
            "tie": np.log([odds] * len(self.tie_sizes)),
            "advantage": 0.0,
        }

    def require_maximum(self, weights: Array) -> None:
        if "worth" not in self.model.given and not self.model.prior:
            (first, second, _, is_draw), is_used = self._table[0], self._merged(weights) > 0
            is_draw = is_draw & is_used
            winners, losers = (
                np.append(a[is_used], b[is_draw]) for a, b in ((first, second), (second, first))
            )
            luce_maximum.require_strong(self.items, winners, losers, weights)

    def simulate(self, values: Values, rng: np.random.Generator) -> Rows:
        (table, places), (_, lead, draw) = self._table, self._chances(values)
        first, second, lead, draw = (
            each[places] for each in (table.first, table.second, lead, draw)
        )
        luck = rng.random(len(lead))
        is_draw = luck < draw
        is_swapped = np.where(is_draw, first > second, luck > (1 + draw + lead) / 2)
        order = np.where(is_swapped, [second, first], [first, second]).T.astype(np.int16)
        group = np.column_stack([np.zeros(len(lead), np.int16), ~is_draw])
        rows = Rows.canonical(order, group, self.rows.size, len(self.items))
        return rows.as_outcomes().with_attributes(self.rows.attributes)
