"""Plackett-Luce with covariates: the rank-ordered logit."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from rankmodels._types import Array, Labels
from rankmodels.data.rankings import Rankings
from rankmodels.data.rows import Rows
from rankmodels.data.tables import label_index
from rankmodels.distribution import generic
from rankmodels.distribution.completions import Estimate
from rankmodels.distribution.domains import Domain, Layout, Real
from rankmodels.distribution.marginals import Law, simulated_law
from rankmodels.models.attributes import distinct_judges, standard_table
from rankmodels.models.design import Design
from rankmodels.models.luce_rows import LuceRows
from rankmodels.models.luce_search import Change, LuceSearch
from rankmodels.models.plackett_luce import LAW_ITEMS, PlackettLuce, mean_rank_table, race

_LAW_CELLS = 2e7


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


class RankOrderedLogit(LuceSearch):
    """Plackett-Luce in which judge i gives item j the worth ``exp(x_ij · β)``.

    Parameters
    ----------
    formula : str
        The right-hand side, in formulaic's syntax. It may use the columns of both tables and
        ``item``, the item's label. A judge attribute matters only in an interaction, such as
        ``price:income`` or ``item * age``. Statistics such as ``scale(age)`` are those of the
        fit's judges, with their weights, and stay the same for new judges.
    item_attributes : DataFrame, optional
        Indexed by item.
    judge_attributes : DataFrame, optional
        Indexed like the rankings. By default, the data's own ``attributes``. With
        ``coefficients``, these are the judges that the model describes and `sample` draws from.
    coefficients : dict or Series, optional
    judge_weights : list, optional
        With ``coefficients``, how many judges each row of ``judge_attributes`` stands for. A fit
        takes them from the data.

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
    basis: Array  # the working copy's values are coordinates in this basis
    levels: Labels | None = None

    def __init__(
        self,
        formula: str,
        *,
        item_attributes: pd.DataFrame | None = None,
        judge_attributes: pd.DataFrame | None = None,
        coefficients: Mapping[str, float] | pd.Series | None = None,
        judge_weights: Iterable[float] | None = None,
        items: Iterable[Hashable] | None = None,
    ) -> None:
        tables = {"item_attributes": item_attributes, "judge_attributes": judge_attributes}
        if not isinstance(formula, str) or not all(
            isinstance(t, pd.DataFrame | None) for t in tables.values()
        ):
            raise TypeError("the formula must be text, and the attributes DataFrames")
        if judge_weights is not None:
            judge_weights = tuple(Real(0, 1e300).check("a weight", w) for w in judge_weights)
            n_judges = 0 if judge_attributes is None else len(judge_attributes)
            if coefficients is None or len(judge_weights) != n_judges or not any(judge_weights):
                raise ValueError(
                    "judge_weights needs coefficients, and a weight for each row of "
                    "judge_attributes, not all 0. To fit weighted judges, weight the rankings"
                )
        copies = {name: None if table is None else table.copy() for name, table in tables.items()}
        self.set_options(formula=formula, **copies, judge_weights=judge_weights)
        super().__init__(coefficients, items=items)

    @property
    def name(self) -> str:
        return f"Rank-ordered logit ({self.formula})"

    def _judge_columns(self, available: pd.DataFrame) -> pd.DataFrame:
        return available[Design.judge_columns(self.formula, self.item_attributes, available)]

    def judge_attributes_for(self, data: Any) -> pd.DataFrame:
        """The given table serves a fit. With coefficients, the data's own attributes come first."""
        if self.judge_attributes is None:
            return self._judge_columns(data.attributes)
        given = self._judge_columns(self.judge_attributes)
        if not given.shape[1]:
            return data.attributes[[]]
        if not self.free:
            if set(given.columns) <= set(data.attributes.columns):
                return self._judge_columns(data.attributes)
            # The data of a result carries the attributes that it was fitted with.
            if (carried := data.rows.attributes) is not None and set(given) <= set(carried):
                return carried[given.columns].iloc[data.inverse].set_axis(data.index)
            # Numbers may only count the rows, so they do not show that the judges are the same.
            if data.index.dtype.kind in "iuf" or not data.index.isin(given.index).all():
                raise ValueError(
                    f"these judges lack {[name for name in given if name not in data.attributes]}, "
                    "which the formula uses: add them with data.with_attributes(table)"
                )
        return data.match(given, "judge_attributes")

    def meet(self, rows: Rows, weights: Array | None = None) -> Self:
        if self.free or self.judge_attributes is None:
            return self._with_design(rows.attributes, weights)
        return self._designed()

    def _designed(self) -> Self:
        """The working copy with a design, which comes from its own judges if it has met none."""
        if "design" in self.__dict__:
            return self
        anyone = pd.DataFrame(index=[0])
        judges = anyone if self.judge_attributes is None else self.judge_attributes
        return self._with_design(judges, self.judge_weights)

    def _with_design(self, judges: pd.DataFrame, weights: Any) -> Self:
        judges = standard_table(self._judge_columns(judges), "judge_attributes")
        weights = np.ones(len(judges)) if weights is None else np.asarray(weights, float)
        levels = self.levels or self.items
        design = Design(self.formula, self.items, levels, self.item_attributes, judges, weights)
        kept = None if (weights == 1).all() else tuple(weights.tolist())
        options = {**self.options, "judge_attributes": judges, "judge_weights": kept}
        model = self.copy_with(design=design, options=options)
        if self.free:
            return model.copy_with(basis=design.orthonormal_basis())
        if set(self.coefficients.index) != set(design.names):
            raise ValueError(f"coefficients must be given for exactly {design.names}")
        given = self.coefficients[design.names].to_numpy()
        return model.copy_with(basis=np.eye(len(given))).replace(coefficients=given)

    def bind(self, items: Any) -> Self:
        # The first item is the baseline of the coefficients, so its place outlives the binding.
        return super().bind(items).copy_with(levels=self.levels or self.items)

    def labelled(self) -> Self:
        named = dict(zip(self.design.names, self._coefficients().tolist(), strict=True))
        return type(self)(
            **{**self.arguments(), "coefficients": named, "items": self.design.levels}
        )

    def _coefficients(self) -> Array:
        return self.basis @ self.values["coefficients"]

    def report(self) -> Array:
        return self._coefficients() if self.free else np.zeros(0)

    def layout(self) -> Layout:
        layout = super().layout()
        return layout._replace(names=self.design.names[: len(layout.names)])

    def terms(self) -> dict[str, list[str]]:
        return self.design.terms if self.free else {}

    def predict(self, judge_attributes: pd.DataFrame | None = None) -> pd.DataFrame:
        """Each judge's worths, which are the chances of being ranked first. By default for the
        judges of the fit. `for_judge` gives one judge's whole distribution.
        """
        model = self.working_copy()._designed()
        judges = model.judge_attributes if judge_attributes is None else judge_attributes
        worth = model._worths(model._covariates(judges))
        return pd.DataFrame(
            worth / worth.sum(axis=1, keepdims=True), judges.index, label_index(self.items)
        )

    def for_judge(self, **attributes: Any) -> PlackettLuce:
        """The distribution of a judge with these attributes."""
        return PlackettLuce(self.predict(pd.DataFrame([attributes], [0])).iloc[0])

    def draw_rows(self, n: int, rng: np.random.Generator) -> Rows:
        """n of the fit's judges, drawn in proportion to their weights, and a ranking from each."""
        model = self._designed()
        judges, shares = model._population()
        drawn = rng.choice(len(judges), n, p=shares)
        present = np.tile(np.arange(self.n_items, dtype=np.int16), (n, 1))
        orders = race(model._worths(model._covariates(judges))[drawn], present, rng)
        return Rows.complete(orders).with_attributes(judges.iloc[drawn].reset_index(drop=True))

    def wrap(self, rows: Rows) -> Rankings:
        data = super().wrap(rows.with_attributes(None))
        return data if rows.attributes is None else data.with_attributes(rows.attributes)

    def _population(self) -> tuple[pd.DataFrame, Array]:
        """The different judges of the fit, and the share of each."""
        judges, inverse = distinct_judges(self.judge_attributes)
        totals = np.bincount(inverse, self.judge_weights)
        return judges, totals / totals.sum()

    def _population_worths(self) -> tuple[Array, Array]:
        model = self._designed()
        judges, shares = model._population()
        return model._worths(model._covariates(judges)), shares

    def _for_anyone(self) -> PlackettLuce:
        """The distribution that all judges share if the formula has no attribute of theirs."""
        if columns := list(self._designed().judge_attributes.columns):
            raise ValueError(
                f"each judge has a distribution of their own, which depends on {columns}: take "
                "one judge's with .for_judge(**attributes), in a mixture for each component"
            )
        worth = self._population_worths()[0][0]
        return PlackettLuce().bind(self.items).replace(worth=worth / worth.sum())

    def modal_order(self) -> Array:
        return self._for_anyone().modal_order()

    def pair_law(self) -> Law:
        """The mean over the judges of the fit."""
        worth, shares = self._population_worths()
        table = np.array([shares @ (own[:, None] / (own[:, None] + worth)) for own in worth.T])
        return Law(table * (1 - np.eye(self.n_items)))

    def rank_law(self) -> Law:
        """The mean over the judges of the fit, simulated if they and the items are many."""
        (worth, shares), m = self._population_worths(), self.n_items
        if m > LAW_ITEMS or len(worth) * m * 2**m > _LAW_CELLS:
            return simulated_law(self, Rows.rank_counts)
        return Law(mean_rank_table(worth, shares))

    def _covariates(self, judges: Any) -> Array:
        """``[judge, item, coordinate]``, relative to the first item so that no shift is left."""
        matrix = self.design.matrix(judges)
        matrix -= matrix[:, :1].copy()
        return (matrix.reshape(-1, len(self.basis)) @ self.basis).reshape(matrix.shape)

    def _worths(self, matrix: Array) -> Array:
        utility = matrix @ self.values["coefficients"]
        return np.exp(np.maximum(utility - utility.max(axis=1, keepdims=True), -300))

    def _slots(self, rows: Rows) -> tuple[LuceRows, Array]:
        """The rows with their tails written out, and the covariates of each slot."""
        if self.design not in rows.memo:
            layout = LuceRows.of(Rows(*rows.filled, rows.size, rows.n_items))
            order = layout.rows.order
            order = np.where(order < 0, order[:, :1], order)
            covariates = self._covariates(rows.attributes)
            rows.memo[self.design] = layout, covariates[layout.source[:, None], order]
        return rows.memo[self.design]

    def cost_ns(self, rows: Rows) -> float:
        return LuceRows.of(rows).cost_ns

    def estimate(self, rows: Rows) -> Estimate:
        if rows.attributes is None or "design" not in self.__dict__:
            return self._for_anyone().estimate(rows)
        layout, matrix = self._slots(rows)
        return layout.combine(layout.terms(self._worths(matrix), 0)[0])[0]

    def slope(self, rows: Rows, weights: Array) -> Array:
        layout, matrix = self._slots(rows)
        log_p, by_slot = layout.terms(self._worths(matrix), 1)
        shares = layout.combine(log_p)[1]
        gradient = np.einsum("rs,rsc->c", by_slot * layout.spread(weights, shares)[:, None], matrix)
        return gradient[: len(self.vector())]

    def _curvature(self, rows: Rows, weights: Array) -> Array:
        """Minus the Hessian; with unknown positions, its mean over the rows' completions."""
        layout, matrix = self._slots(rows)
        total, worths = np.zeros((matrix.shape[2],) * 2), self._worths(matrix)
        weights = layout.completed_weights(worths, weights)
        for part, _, hessian in layout.curvatures(worths):
            weighted = hessian @ matrix[part] * weights[part, None, None]
            total -= np.tensordot(matrix[part], weighted, ((0, 1), (0, 1)))
        return total

    def information(self, rows: Rows, weights: Array) -> Array | None:
        return self._curvature(rows, weights) if self.free and self.has_one_maximum(rows) else None

    def _at_zero(self) -> Self:
        return self.replace(coefficients=np.zeros(len(self.basis)))

    def initial_values(self, rows: Rows, weights: Array) -> dict[str, Any]:
        """A damped Newton step from 0, so that differently weighted starts differ."""
        zero = self._at_zero()
        damping = 0.02 * weights.sum() * np.eye(len(self.basis))
        curvature = zero._curvature(rows, weights) + damping
        return {"coefficients": np.linalg.solve(curvature, zero.slope(rows, weights))}

    def changed(self, change: Change, rows: Rows, rng: np.random.Generator) -> Self:
        """Change the log-worths of a few judges, and follow as nearly as the formula can."""
        assert rows.attributes is not None
        judges = rng.integers(len(rows), size=rng.integers(1, 4))
        covariates = self._covariates(rows.attributes.iloc[judges])
        covariates -= covariates.mean(axis=1, keepdims=True)
        wanted = [change(logs, rng) - logs for logs in covariates @ self.vector()]
        if rng.random() < 0.7:
            wanted = wanted[:1] * len(wanted)
        step = np.linalg.lstsq(np.concatenate(covariates), np.concatenate(wanted), rcond=0.03)[0]
        return self.with_vector(self.vector() + step)

    def require_maximum(self, rows: Rows, weights: Array) -> None:
        if self.free:
            values, vectors = np.linalg.eigh(self._at_zero()._curvature(rows, weights))
            if values[0] < 1e-11 * weights.sum():
                raise self.design.confounded(self.basis @ vectors[:, 0])

    def cautions(self, rows: Rows, weights: Array) -> list[str]:
        """Separation shows as a direction that has lost nearly all the curvature it had at 0."""
        if not self.free:
            return []
        values, vectors = np.linalg.eigh(self._curvature(rows, weights))
        if values[0] > 1e-6 * weights.sum() * self.n_items**2:  # the most that it can be at 0
            return []
        flattest = vectors[:, 0]
        if values[0] > 1e-6 * flattest @ self._at_zero()._curvature(rows, weights) @ flattest:
            return []
        names = self.design.involved_in(self.basis @ flattest)
        return [f"{names} predict some comparisons perfectly, so they have no finite estimate."]

    def simulate(self, rows: Rows, rng: np.random.Generator) -> Rows:
        worth = self._worths(self._covariates(rows.attributes))
        return generic.redraw(
            rows, lambda index, present: race(worth[index[:, None], present], present, rng)
        )
