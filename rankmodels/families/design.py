"""The design matrix of a rank-ordered logit: a formula over judges × items."""

import ast
import builtins
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from rankmodels import limits
from rankmodels._types import Array, Labels
from rankmodels.errors import FitError
from rankmodels.families import attributes, expression
from rankmodels.families.expression import Expression


class Design:
    """Learns a formula's levels and transforms from the judges of a fit, and keeps them.

    The formula means what it would on a table with a row for each judge and item, in which a
    judge of weight 3 appears three times.

    Attributes
    ----------
    names : list of str
        The columns of `matrix`.
    terms : dict
        From each term of the formula, such as ``"item:age"``, to its columns among ``names``.
    """

    def __init__(
        self,
        formula: str,
        items: Labels,
        levels: Labels,
        item_attributes: pd.DataFrame | None,
        judges: pd.DataFrame,
        weights: Array,
    ) -> None:
        from formulaic import Formula, ModelSpec
        from formulaic.parser.types import Factor, Term

        self.formula, self.levels = formula, levels
        terms = _terms(formula)
        trees = _trees(terms)
        self.item_table = _item_table(items, levels, item_attributes, _variables(trees.values()))
        _require_affordable(len(judges) * len(items))
        distinct, inverse = attributes.distinct_judges(judges)
        self.judge_types, weights = judges.iloc[:0], np.bincount(inverse, weights)
        pairs, m = self._pairs(distinct), len(items)
        self.expressions = {
            label: Expression(label, tree, pairs, np.repeat(weights, m), m)
            for label, tree in trees.items()
        }
        # formulaic is left to code the factors and multiply them. The intercept is kept while it
        # does, so that factors lose a level as they do in R.
        looked_up = [
            Term(Factor(f.expr, eval_method="lookup") if f.expr in trees else f for f in t.factors)
            for t in terms
            if not self._is_implied_constant(t, terms)
        ]
        self.spec = ModelSpec(Formula(looked_up, _ordering="none"), na_action="ignore")
        built = self._built(pairs)
        self.spec = built.model_spec
        values = _finite(built).reshape(len(distinct), m, -1)
        root = _within_root(values, weights)
        by_term = self._estimable(root)
        self.kept = [column for columns in by_term.values() for column in columns]
        self.terms = {t: [str(built.columns[i]) for i in each] for t, each in by_term.items()}
        self.names = [name for names in self.terms.values() for name in names]
        self._root = root[:, self.kept]
        # These judges' matrix is mostly wanted next, and then not again.
        self._just_built: tuple[pd.DataFrame, Array, Array] | None = (judges, values, inverse)

    @staticmethod
    def judge_columns(
        formula: str, item_attributes: pd.DataFrame | None, judges: pd.DataFrame
    ) -> list[str]:
        """The formula's variables that describe judges."""
        from formulaic.transforms import TRANSFORMS

        of_items = {"item", *(() if item_attributes is None else item_attributes.columns)}
        trees = list(_trees(_terms(formula)).values())
        alone = {tree.id for tree in trees if isinstance(tree, ast.Name)}
        provided = {*TRANSFORMS, *dir(builtins)} - alone - set(judges.columns)
        variables = sorted(_variables(trees) - provided)
        if both := [name for name in variables if name in of_items and name in judges.columns]:
            raise ValueError(f"{both} describe both items and judges: rename one of each")
        names = [name for name in variables if name not in of_items]
        if lacking := [name for name in names if name not in judges.columns]:
            raise ValueError(
                f"the formula uses {lacking}, but the items have {sorted(map(str, of_items))} and "
                f"the judges {list(judges.columns)[:30]}: add item_attributes or judge_attributes"
            )
        return names

    def matrix(self, judges: Any) -> Array:
        """``[judge, item, column]`` covariates."""
        judges = attributes.like(self.judge_types, judges)
        built, self._just_built = self._just_built, None
        if built and judges.equals(built[0]):
            _, values, inverse = built
        else:
            distinct, inverse = attributes.distinct_judges(judges)
            values = _finite(self._built(self._pairs(distinct)))
            values = values.reshape(len(distinct), len(self.item_table), -1)
        return values.take(self.kept, axis=2)[inverse]

    def orthonormal_basis(self) -> Array:
        """``matrix @ basis`` has uncorrelated columns of variance 1 within the judges.

        A fit in these coordinates is the same for any units and origins of the covariates.
        """
        spread = np.linalg.norm(self._root, axis=0)
        spread[spread == 0] = 1.0
        _, values, directions = np.linalg.svd(self._root / spread)
        if len(values) < len(spread) or values[-1] <= limits.COLLINEAR * values[0]:
            raise self.confounded(directions[-1] / spread)
        return np.linalg.inv(np.linalg.qr(self._root / spread, mode="r")) / spread[:, None]

    def involved_in(self, direction: Array) -> list[str]:
        """The columns that a change of the coefficients in this direction mostly moves."""
        sizes = np.abs(direction) * np.maximum(np.linalg.norm(self._root, axis=0), 1e-300)
        return [self.names[i] for i in np.flatnonzero(sizes > 0.1 * sizes.max())]

    def confounded(self, direction: Array) -> FitError:
        names = self.involved_in(direction)
        return FitError(f"the data cannot tell {names} apart: drop one from the formula")

    def _pairs(self, judges: pd.DataFrame) -> pd.DataFrame:
        n, m = len(judges), len(self.item_table)
        _require_affordable(n * m)
        left = judges.iloc[np.repeat(np.arange(n), m)]
        right = self.item_table.iloc[np.tile(np.arange(m), n)]
        return pd.concat([side.reset_index(drop=True) for side in (left, right)], axis=1)

    def _built(self, pairs: pd.DataFrame) -> Any:
        from formulaic.errors import FormulaicError

        factors = {label: evaluate(pairs) for label, evaluate in self.expressions.items()}
        try:
            return self.spec.get_model_matrix(pairs[[]], context=factors)
        except (FormulaicError, TypeError) as error:
            raise ValueError(f"the formula cannot be evaluated: {error}") from None

    def _is_implied_constant(self, term: Any, terms: Iterable[Any]) -> bool:
        """As ``gender`` is in ``item * gender``: it cancels, but its interaction does not."""
        used = [self.expressions[f.expr] for f in term.factors if f.expr in self.expressions]
        of_judges = bool(used) and all(set(e.columns) <= set(self.judge_types) for e in used)
        return of_judges and any(set(term.factors) < set(other.factors) for other in terms)

    def _estimable(self, root: Array) -> dict[str, list[int]]:
        """Each term's columns, without the baselines that differences hide."""
        spread = np.linalg.norm(root, axis=0)
        scaled = root / np.where(spread, spread, 1)
        kept: dict[str, list[int]] = {}
        for term, columns in self.spec.term_indices.items():
            label = ":".join(factor.expr for factor in term.factors)
            if label == "1" or not len(columns):
                continue
            if not spread[columns].any():
                raise FitError(
                    f"{label} is the same for all items of a judge, so it cannot change a ranking: "
                    f"use it in an interaction, such as item:{label}"
                )
            # An interaction with a factor also loses the level that the main effects cover.
            is_coded = len(term.factors) > 1 and len(columns) > 1
            basis = [column for each in kept.values() for column in each] if is_coded else []
            rank = _rank(scaled[:, basis])
            for column in columns[::-1]:
                if _rank(scaled[:, [*basis, column]]) > rank:
                    basis, rank = [*basis, column], rank + 1
            kept[label] = [column for column in columns if column in basis] or columns[-1:]
        if not kept:
            raise FitError(f"the formula {self.formula!r} has no term that differs between items")
        return kept


@lru_cache(64)
def _terms(formula: str) -> tuple[Any, ...]:
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    try:
        parsed = Formula(formula)
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(f"the formula cannot be read: {error}") from None
    if not all(hasattr(term, "factors") for term in parsed):
        raise ValueError(
            "give only one right-hand side as the formula: the rankings are the response"
        )
    return tuple(parsed)


def _trees(terms: Iterable[Any]) -> dict[str, ast.expr]:
    """The code of each factor that is not a plain number."""
    return {
        factor.expr: expression.parse(factor.expr)
        if factor.eval_method.value == "python"
        else ast.Name(factor.expr, ast.Load())
        for term in terms
        for factor in term.factors
        if factor.eval_method.value != "literal"
    }


def _variables(trees: Iterable[ast.expr]) -> set[str]:
    return {name for tree in trees for name in expression.variables(tree)}


def _item_table(
    items: Labels, levels: Labels, given: pd.DataFrame | None, variables: set[str]
) -> pd.DataFrame:
    table = pd.DataFrame(index=range(len(items)))
    if given is not None:
        lacking = [item for item in items if item not in given.index]
        if lacking or not given.index.is_unique:
            raise ValueError(
                f"item_attributes needs one row for each item, and lacks {lacking[:10]}"
            )
        used = [name for name in given.columns if name in variables]
        table = attributes.standard_table(given.loc[list(items), used], "item_attributes")
    return table.reset_index(drop=True).assign(item=pd.Categorical(items, levels))


def _require_affordable(n_pairs: int) -> None:
    if n_pairs > limits.MAX_PAIRS:
        raise FitError(
            f"covariates take at most {limits.MAX_PAIRS:,} judge-item pairs, not {n_pairs:,}"
        )


def _within_root(values: Array, weights: Array) -> Array:
    """R such that R'R is the columns' covariance within judges. Forming that would lose digits."""
    within = values - values[:, :1]  # exactly 0 for what is the same for all items
    within -= within.mean(axis=1, keepdims=True)
    within *= np.sqrt(weights / weights.sum() / values.shape[1])[:, None, None]
    within = within.reshape(-1, values.shape[2])
    step = max(2000, 8 * within.shape[1])  # runs of rows that fit in the cache
    roots = [np.linalg.qr(within[i : i + step], mode="r") for i in range(0, len(within), step)]
    return np.asarray(np.linalg.qr(np.vstack(roots), mode="r"))


def _rank(columns: Array) -> int:
    return int(np.linalg.matrix_rank(columns, rtol=limits.COLLINEAR)) if columns.size else 0


def _finite(built: Any) -> Array:
    values = np.asarray(built, float)
    if not np.isfinite(values).all():
        raise ValueError(
            f"{built.columns[np.argwhere(~np.isfinite(values))[0, 1]]} is not always finite"
        )
    return values
