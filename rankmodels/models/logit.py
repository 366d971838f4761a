"""Plackett-Luce with covariates: the rank-ordered logit."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from rankmodels._types import Array, Labels, Seed
from rankmodels.data.rankings import Rankings
from rankmodels.data.rows import Rows
from rankmodels.data.tables import label_index
from rankmodels.distribution import generic
from rankmodels.distribution.base import RankDistribution
from rankmodels.distribution.completions import Estimate
from rankmodels.distribution.domains import Domain, Layout, Real
from rankmodels.errors import FitError
from rankmodels.models.design import Design
from rankmodels.models.luce_rows import LuceRows
from rankmodels.models.plackett_luce import PlackettLuce, race


class Coefficients(Domain):
    """One number per column of the design, by name."""

    def check(self, name: str, given: Any) -> tuple[tuple[str, float], ...]:
        if not isinstance(given, Mapping | pd.Series):
            raise TypeError(f"{name} must be a dict or Series from column names to numbers")
        return tuple(
            (column, Real(-1e300, 1e300).check(name, value)) for column, value in given.items()
        )

    def encode(self, given: Any, items: Labels) -> Array:
        return np.array([value for _, value in given])

    def show(self, given: Any) -> pd.Series:
        return pd.Series(dict(given), dtype=float)

    def layout(self, name: str, value: Any, items: Labels) -> Layout:
        return Layout([name] * len(value), [-np.inf] * len(value), [np.inf] * len(value))


class RankOrderedLogit(RankDistribution):
    """Plackett-Luce in which judge i gives item j the worth ``exp(x_ij · β)``.

    Parameters
    ----------
    formula : str
        The right-hand side, in formulaic's syntax. It may use the columns of both tables and
        ``item``, the item's label. A judge attribute matters only in an interaction, such as
        ``price:income`` or ``item:age``.
    item_attributes : DataFrame, optional
        Indexed by item.
    judge_attributes : DataFrame, optional
        Indexed like the rankings. By default, the data's own ``attributes``.
    coefficients : dict or Series, optional

    References
    ----------
    Beggs, Cardell and Hausman (1981), "Assessing the potential demand for electric cars",
    Journal of Econometrics 17.

    Examples
    --------
    >>> data = rm.datasets.load("rugby")
    >>> teams = pd.DataFrame({"welsh": [0, 0, 0, 1]}, index=data.items)
    >>> seasons = pd.DataFrame({"late": 1 * (data.index >= 1899)}, index=data.index)
    >>> model = RankOrderedLogit("item + welsh:late", item_attributes=teams, judge_attributes=seasons)
    >>> result = rm.fit(model, data)
    >>> result.distribution.predict(pd.DataFrame({"late": [0, 1]})).idxmax(axis=1).tolist()
    ['Scotland', 'Wales']
    """

    parameters: ClassVar[dict[str, Domain]] = {"coefficients": Coefficients()}
    design: Design
    levels: Labels | None = None

    def __init__(
        self,
        formula: str,
        *,
        item_attributes: pd.DataFrame | None = None,
        judge_attributes: pd.DataFrame | None = None,
        coefficients: Mapping[str, float] | pd.Series | None = None,
        items: Iterable[Hashable] | None = None,
    ) -> None:
        tables = {"item_attributes": item_attributes, "judge_attributes": judge_attributes}
        if not isinstance(formula, str) or not all(
            isinstance(t, pd.DataFrame | None) for t in tables.values()
        ):
            raise TypeError("the formula must be text, and the attributes DataFrames")
        self.set_options(
            formula=formula, **{k: None if t is None else t.copy() for k, t in tables.items()}
        )
        super().__init__(coefficients, items=items)

    @property
    def name(self) -> str:
        return f"Rank-ordered logit ({self.formula})"

    def _judge_columns(self, available: pd.DataFrame) -> pd.DataFrame:
        return available[Design.judge_columns(self.formula, self.item_attributes, available)]

    def judge_attributes_for(self, data: Any) -> pd.DataFrame:
        """A fitted model reads new data's own attributes; the given table serves otherwise."""
        given = (
            None if self.judge_attributes is None else self._judge_columns(self.judge_attributes)
        )
        if given is None or (not self.free and set(given.columns) <= set(data.attributes.columns)):
            return self._judge_columns(data.attributes)
        return data.match(given, "judge_attributes") if given.shape[1] else data.attributes[[]]

    def meet(self, rows: Rows) -> Self:
        assert rows.attributes is not None
        fitted_to = (
            rows.attributes if self.free or self.judge_attributes is None else self.judge_attributes
        )
        return self._with_design(self._judge_columns(fitted_to))

    def _with_design(self, judges: pd.DataFrame) -> Self:
        design = Design(
            self.formula, self.items, self.levels or self.items, self.item_attributes, judges
        )
        model = self.copy_with(design=design, options={**self.options, "judge_attributes": judges})
        if self.free:
            return model
        if set(self.coefficients.index) != set(design.names):
            raise ValueError(f"coefficients must be given for exactly {design.names}")
        return model.replace(coefficients=self.coefficients[design.names].to_numpy())

    def bind(self, items: Any) -> Self:
        # The first item is the baseline of the coefficients, so its place outlives the binding.
        return super().bind(items).copy_with(levels=self.levels or self.items)

    def labelled(self) -> Self:
        named = dict(zip(self.design.names, self.values["coefficients"].tolist(), strict=True))
        return type(self)(
            **{**self.arguments(), "coefficients": named, "items": self.design.levels}
        )

    def layout(self) -> Layout:
        layout = super().layout()
        return layout._replace(names=self.design.names[: len(layout.names)])

    def predict(self, judge_attributes: pd.DataFrame | None = None) -> pd.DataFrame:
        """Each judge's worths, which are the chances of being ranked first. By default for the
        judges of the fit. `for_judge` gives one judge's whole distribution.
        """
        fitted_to = (
            pd.DataFrame(index=[0]) if self.judge_attributes is None else self.judge_attributes
        )
        model = self.working_copy()._with_design(self._judge_columns(fitted_to))
        judges = fitted_to if judge_attributes is None else judge_attributes
        worth = model._worths(model.design.matrix(judges))
        return pd.DataFrame(
            worth / worth.sum(axis=1, keepdims=True), judges.index, label_index(self.items)
        )

    def for_judge(self, **attributes: Any) -> PlackettLuce:
        """The distribution of a judge with these attributes."""
        return PlackettLuce(self.predict(pd.DataFrame([attributes], [0])).iloc[0])

    def sample(self, n: int, rng: Seed = None) -> Rankings:
        """Draw n of the fit's judges at random, and a ranking from each."""
        rng, worth = np.random.default_rng(rng), self.predict()
        judges = rng.integers(len(worth), size=n)
        present = np.tile(np.arange(self.n_items, dtype=np.int16), (n, 1))
        data = self.wrap(Rows.complete(race(worth.to_numpy()[judges], present, rng)))
        if self.judge_attributes is None:
            return data
        return data.with_attributes(self.judge_attributes.iloc[judges].reset_index(drop=True))

    def draw_over(self, present: Array, rng: np.random.Generator) -> Array:
        raise ValueError("each judge has a distribution of their own: use .for_judge(**attributes)")

    def mode(self) -> Any:
        return self.for_judge().mode()

    def pairwise_probabilities(self) -> Any:
        return self.for_judge().pairwise_probabilities()

    def rank_probabilities(self) -> Any:
        return self.for_judge().rank_probabilities()

    def _worths(self, matrix: Array) -> Array:
        utility = matrix @ self.values["coefficients"]
        return np.exp(np.maximum(utility - utility.max(axis=1, keepdims=True), -300))

    def _slots(self, rows: Rows) -> tuple[LuceRows, Array]:
        """The rows with their tails written out, and the covariates of each slot."""
        if self.design not in rows.memo:
            layout = LuceRows.of(Rows(*rows.filled, rows.size, rows.n_items))
            order = layout.rows.order
            order = np.where(order < 0, order[:, :1], order)
            rows.memo[self.design] = (
                layout,
                self.design.matrix(rows.attributes)[layout.source[:, None], order],
            )
        return rows.memo[self.design]

    def cost_ns(self, rows: Rows) -> float:
        return LuceRows.of(rows).cost_ns

    def estimate(self, rows: Rows) -> Estimate:
        layout, matrix = self._slots(rows)
        return layout.combine(layout.terms(self._worths(matrix), 0)[0])[0]

    def slope(self, rows: Rows, weights: Array) -> Array:
        layout, matrix = self._slots(rows)
        log_p, by_slot = layout.terms(self._worths(matrix), 1)
        shares = layout.combine(log_p)[1]
        gradient = np.einsum("rs,rsc->c", by_slot * layout.spread(weights, shares)[:, None], matrix)
        return gradient[: len(self.vector())]

    def _curvature(self, rows: Rows, weights: Array) -> Array:
        layout, matrix = self._slots(rows)
        total = np.zeros((matrix.shape[2],) * 2)
        for part, _, hessian in layout.curvatures(self._worths(matrix)):
            weighted = hessian @ matrix[part] * weights[layout.source[part], None, None]
            total -= np.tensordot(matrix[part], weighted, ((0, 1), (0, 1)))
        return total

    def information(self, rows: Rows, weights: Array) -> Array | None:
        return None if rows.scattered.any() or not self.free else self._curvature(rows, weights)

    def initial_values(self, rows: Rows, weights: Array) -> dict[str, Any]:
        return {"coefficients": np.zeros(len(self.design.names))}

    def _flattest(self, rows: Rows, weights: Array) -> tuple[float, list[str]]:
        """The least curvature in any direction, relative to that at 0, and the columns in it."""
        at_zero = (
            self.replace(**self.initial_values(rows, weights))._curvature(rows, weights).diagonal()
        )
        scale = np.sqrt(np.maximum(at_zero, 1e-12 * self.design.spread**2 * weights.sum()))
        curvature = self._curvature(rows, weights) / np.outer(scale, scale)
        values, vectors = np.linalg.eigh(curvature)
        direction = np.abs(vectors[:, 0])
        return values[0], [
            n
            for n, x in zip(self.design.names, direction, strict=True)
            if x > 0.1 * direction.max()
        ]

    def require_maximum(self, rows: Rows, weights: Array) -> None:
        if self.free:
            curvature, names = self.start(rows, weights)._flattest(rows, weights)
            if curvature < 1e-9:
                raise FitError(f"the data cannot tell {names} apart: drop one from the formula")

    def cautions(self, rows: Rows, weights: Array) -> list[str]:
        curvature, names = self._flattest(rows, weights) if self.free else (1.0, [])
        if curvature > 1e-7:
            return []
        return [f"{names} predict some comparisons perfectly, so they have no finite estimate."]

    def simulate(self, rows: Rows, rng: np.random.Generator) -> Rows:
        worth = self._worths(self.design.matrix(rows.attributes))
        return generic.redraw(
            rows, lambda index, present: race(worth[index[:, None], present], present, rng)
        )
