"""The design matrix of a rank-ordered logit: a formula over judges × items."""

import re
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from rankmodels._types import Array, Labels
from rankmodels.data.cells import require_columns, where
from rankmodels.data.rows import distinct_rows
from rankmodels.errors import FitError

MAX_PAIRS = 10**7


class Design:
    """Learns a formula's levels and transforms from the judges of a fit, and keeps them."""

    def __init__(
        self,
        formula: str,
        items: Labels,
        levels: Labels,
        item_attributes: pd.DataFrame | None,
        judges: pd.DataFrame,
    ) -> None:
        from formulaic import model_matrix
        from formulaic.errors import FormulaicError

        self.formula, self.levels, self.columns = formula, levels, list(judges.columns)
        table = pd.DataFrame(index=range(len(items)))
        if item_attributes is not None:
            lacking = [item for item in items if item not in item_attributes.index]
            if lacking or not item_attributes.index.is_unique:
                raise ValueError(
                    f"item_attributes needs one row for each item, and lacks {lacking[:10]}"
                )
            used = [
                name
                for name in item_attributes.columns
                if name in _variables(formula, item_attributes.columns)
            ]
            table = _filled(item_attributes.loc[list(items), used], "item_attributes")
        self.item_table = table.reset_index(drop=True).assign(item=pd.Categorical(items, levels))
        # The intercept is kept while coding, so that factors lose a level as they do in R.
        try:
            built = model_matrix(formula, self._pairs(judges), context={}, na_action="raise")
        except FormulaicError as error:
            raise ValueError(f"the formula cannot be evaluated: {error}") from None
        self.spec = built.model_spec
        values = _finite(built).reshape(len(judges), len(items), -1)
        within = (values - values[:, :1]).reshape(-1, values.shape[2])
        self.kept = self._estimable(within)
        self.names = [str(built.columns[i]) for i in self.kept]
        self.spread = np.abs(within[:, self.kept]).max(axis=0)

    @staticmethod
    def judge_columns(
        formula: str, item_attributes: pd.DataFrame | None, judges: pd.DataFrame
    ) -> list[str]:
        """The formula's variables that describe judges."""
        of_items = {"item", *(() if item_attributes is None else item_attributes.columns)}
        variables = _variables(formula, judges.columns)
        if both := [name for name in variables if name in of_items and name in judges.columns]:
            raise ValueError(f"{both} describe both items and judges: rename one of each")
        names = [name for name in variables if name not in of_items]
        if lacking := [name for name in names if name not in judges.columns]:
            raise ValueError(
                f"the formula uses {lacking}, but the items have {sorted(map(str, of_items))} and "
                f"the judges {list(judges.columns)[:30]}: add item_attributes or judge_attributes"
            )
        return names

    def _pairs(self, judges: pd.DataFrame) -> pd.DataFrame:
        n, m = len(judges), len(self.item_table)
        if n * m > MAX_PAIRS:
            raise FitError(f"covariates take at most {MAX_PAIRS:,} judge-item pairs, not {n * m:,}")
        require_columns(judges, self.columns)
        left = _filled(judges[self.columns], "judge_attributes").iloc[np.repeat(np.arange(n), m)]
        right = self.item_table.iloc[np.tile(np.arange(m), n)]
        return pd.concat([side.reset_index(drop=True) for side in (left, right)], axis=1)

    def _estimable(self, within: Array) -> list[int]:
        """The columns left after dropping, in each term, the baselines that differences hide."""
        scale = np.abs(within).max(axis=0)
        scaled = within / np.where(scale, scale, 1)
        gram = scaled.T @ scaled
        kept: list[int] = []
        for term, columns in self.spec.term_indices.items():
            if str(term) == "1" or not len(columns):
                continue
            if not scale[columns].any():
                raise FitError(
                    f"{term} is the same for all items of a judge, so it cannot change a ranking: "
                    f"use it in an interaction, such as item:{term}"
                )
            # An interaction with a factor also loses the level that the main effects cover.
            is_coded = len(term.factors) > 1 and len(columns) > 1
            basis = list(kept) if is_coded else []
            for column in columns[::-1]:
                if _rank(gram, [*basis, column]) > _rank(gram, basis):
                    basis.append(column)
            kept += [column for column in columns if column in basis] or columns[-1:]
        if not kept:
            raise FitError(f"the formula {self.formula!r} has no term that differs between items")
        return kept

    def matrix(self, judges: Any) -> Array:
        """``[judge, item, column]`` covariates."""
        from formulaic.errors import DataMismatchWarning

        require_columns(judges, self.columns)
        codes = [pd.factorize(judges[name])[0] for name in self.columns]
        first, inverse = distinct_rows(
            np.array([np.zeros(len(judges), int), *codes]).T, len(judges)
        )
        with warnings.catch_warnings():
            warnings.simplefilter("error", DataMismatchWarning)
            try:
                built = self.spec.get_model_matrix(self._pairs(judges.iloc[first]), context={})
            except DataMismatchWarning as mismatch:
                raise ValueError(
                    f"a judge has a level that the fit did not see: {mismatch}"
                ) from None
        return _finite(built)[:, self.kept].reshape(len(first), len(self.item_table), -1)[inverse]


def _rank(gram: Array, columns: list[int]) -> int:
    return int(np.linalg.matrix_rank(gram[columns][:, columns], rtol=1e-11)) if columns else 0


def _variables(formula: str, columns: Iterable[Any]) -> list[str]:
    """The names that a formula needs. formulaic overlooks those inside ``scale`` and the like."""
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    if "~" in formula.lstrip(" ~"):
        raise ValueError(
            "give only the right-hand side of the formula: the rankings are the response"
        )
    try:
        required = set(map(str, Formula(formula).required_variables))
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(f"the formula cannot be read: {error}") from None
    mentioned = {word.strip("`") for word in re.findall(r"`[^`]+`|\w+\b(?!\s*[(=])", formula)}
    return sorted(required | (mentioned & set(columns)))


def _filled(table: pd.DataFrame, name: str) -> pd.DataFrame:
    if table.isna().any(axis=None):
        cell = where(table, *np.argwhere(table.isna().to_numpy())[0])
        raise ValueError(
            f"{name} is blank at {cell}: fill it in, or leave that row out of the data"
        )
    return table


def _finite(built: Any) -> Array:
    values = np.asarray(built, float)
    if not np.isfinite(values).all():
        raise ValueError(
            f"{built.columns[np.argwhere(~np.isfinite(values))[0, 1]]} is not always finite"
        )
    return values
