"""The design matrix of a rank-ordered logit: a formula over judges × items."""

import ast
import builtins
from collections.abc import Hashable, Iterable
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
lazy from formulaic import Formula, ModelSpec
lazy from formulaic.errors import FormulaicError
lazy from formulaic.parser.types import Factor, Term
lazy from formulaic.transforms import TRANSFORMS
lazy from scipy.sparse import csc_array, csr_array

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
        item_name: str = "item",
    ) -> None:
        self.formula, self.levels = formula, levels
        terms = _terms(formula)
        trees = _trees(terms)
        self.item_table = _item_table(items, item_attributes, _variables(trees.values()))
        self.item_table[item_name] = pd.Categorical(items, levels)
        distinct, inverse = attributes.distinct_judges(judges)
        self.judge_types, weights = judges.iloc[:0], np.bincount(inverse, weights)
        self.expressions = {
            label: self._learnt(label, tree, distinct, weights) for label, tree in trees.items()
        }
        # formulaic is left to code the factors and multiply them. The intercept is kept while it
        # does, so that factors lose a level as they do in R.
        looked_up = [
            Term(Factor(f.expr, eval_method="lookup") if f.expr in trees else f for f in t.factors)
            for t in terms
            if not self._is_implied_constant(t, terms)
        ]
        self.spec = ModelSpec(
            Formula(looked_up, _ordering="none"), na_action="ignore", output="sparse"
        )
        spanning = self._spanning(distinct)
        built = self._built(self._pairs(distinct.iloc[spanning]))
        self.spec = built.model_spec
        self._columns = [one_style(name) for name in self.spec.column_names]
        _require_affordable(built.shape[0] * built.shape[1], "entries")
        values = self._finite(built).toarray().reshape(len(spanning), len(items), -1)
        root = _within_root(values, weights[spanning])
        by_term = self._estimable(root)
        self.kept = [column for columns in by_term.values() for column in columns]
        self.terms = {t: [self._columns[i] for i in each] for t, each in by_term.items()}
        self.names = [name for names in self.terms.values() for name in names]
        self._root = root[:, self.kept]
        self.references = self._references(item_name)

    def _learnt(
        self, label: str, tree: ast.expr, judges: pd.DataFrame, weights: Array
    ) -> Expression:
        """A factor of the judges alone, or of the items alone, needs no table of all their pairs."""
        m, used = len(self.item_table), expression.variables(tree)
        if used.isdisjoint(judges.columns):
            return Expression(label, tree, self.item_table, np.full(m, weights.sum()), m)
        if used.isdisjoint(self.item_table.columns):
            return Expression(label, tree, judges.reset_index(drop=True), m * weights, 1)
        return Expression(label, tree, self._pairs(judges), np.repeat(weights, m), m)

    def _spanning(self, judges: pd.DataFrame) -> Array:
        """The judges from whom the columns' levels and scales are learnt: all, if they are few."""
        m = len(self.item_table)
        n = max(limits.SPANNING_CELLS // (m * m * (1 + judges.shape[1])), limits.SPANNING_JUDGES)
        if len(judges) <= n:
            return np.arange(len(judges))
        of_judges = [
            e for e in self.expressions.values() if e.columns and set(e.columns) <= set(judges)
        ]
        tables = [expression.as_table(each(judges.reset_index(drop=True))) for each in of_judges]
        columns = [column for table in [*tables, judges] for _, column in table.items()]
        factors = [pd.factorize(c)[0] for c in columns if c.dtype.kind == "O" or c.nunique() <= 10]
        chosen = [np.linspace(0, len(judges) - 1, n).astype(int)]
        chosen += [np.array([c.argmin(), c.argmax()]) for c in columns if c.dtype.kind in "iuf"]
        crossed = [
            a * (b.max() + 1) + b for a, b in combinations(factors, 2) if a.max() * b.max() < n
        ]
        for codes in factors + crossed:
            by_level = np.argsort(codes, kind="stable")
            turn = np.arange(len(codes)) - np.searchsorted(codes[by_level], codes[by_level])
            chosen.append(by_level[turn < 3])
        return np.unique(np.concatenate(chosen).astype(int))

    def _references(self, item_name: str) -> list[Hashable]:
        """The items that have no column in some term that has one for each other item."""
        lacking = []
        for term, names in self.terms.items():
            if item_name in term.split(":"):
                own = [
                    level
                    for level in self.levels
                    if not any(f"{item_name}[{level}]" in name for name in names)
                ]
                lacking += own * (len(own) == 1)
        return list(dict.fromkeys(lacking))

    @staticmethod
    def judge_columns(formula: str, of_items: list[str], judges: pd.DataFrame) -> list[str]:
        """The formula's variables that describe judges."""
        trees = list(_trees(_terms(formula)).values())
        alone = {tree.id for tree in trees if isinstance(tree, ast.Name)}
        provided = {*TRANSFORMS, *dir(builtins)} - alone - set(judges.columns)
        variables = sorted(_variables(trees) - provided)
        if both := [name for name in variables if name in of_items and name in judges.columns]:
            raise ValueError(f"{both} describe both items and judges: rename one of each")
        names = [name for name in variables if name not in of_items]
        if lacking := [name for name in names if name not in judges.columns]:
            raise ValueError(
                f"the formula uses {lacking}, but the judges have {list(judges.columns)[:30]}"
                + (f" and the items {sorted(map(str, of_items))}" if "item" in of_items else "")
                + ": add the columns with data.with_attributes"
                + ", or as item_attributes" * ("item" in of_items)
            )
        return names

    def distinct(self, judges: Any) -> tuple[pd.DataFrame, Array]:
        """The judges who differ in what the formula uses, and each judge's place among them."""
        return attributes.distinct_judges(attributes.like(self.judge_types, judges))

    def of_pairs(self, judges: pd.DataFrame, pairs: Array | range) -> Any:
        """Sparse rows for the pairs ``judge * m + item``, less the judge's row for the first item."""

        def columns(judge: Array, item: Array) -> Any:
            return self._finite(self._built(self._table(judges, judge, item)))[:, self.kept].tocsr()

        firsts = columns(np.arange(len(judges)), np.zeros(len(judges), int))
        # Buffers grow in place, where stacking the parts would need the memory twice.
        entries, places, starts = bytearray(), bytearray(), np.zeros(len(pairs) + 1, np.int32)
        for start in range(0, len(pairs), limits.PAIRS_AT_ONCE):
            numbers = np.asarray(pairs[start : start + limits.PAIRS_AT_ONCE])
            judge, item = np.divmod(numbers, len(self.item_table))
            part, stop = columns(judge, item) - firsts[judge], start + len(numbers)
            entries += part.data.tobytes()
            places += part.indices.astype(np.int32).tobytes()
            starts[start + 1 : stop + 1] = starts[start] + part.indptr[1:]
            _require_affordable(int(starts[stop]) * len(pairs) // stop, "entries")
        stored = np.frombuffer(entries), np.frombuffer(places, np.int32), starts
        return csr_array(stored, (len(pairs), len(self.kept)))

    def of_all_items(self, judges: Any) -> tuple[Any, Array]:
        """`of_pairs` for every item of each distinct judge, and each judge's place among those."""
        (distinct, inverse), m = self.distinct(judges), len(self.item_table)
        _require_affordable(len(distinct) * m)
        return self.of_pairs(distinct, range(len(distinct) * m)), inverse

    def matrix(self, judges: Any) -> Array:
        """``[judge, item, column]`` covariates."""
        _require_affordable(len(judges) * len(self.item_table) * len(self.names), "entries")
        matrix, inverse = self.of_all_items(judges)
        return matrix.toarray().reshape(-1, len(self.item_table), len(self.names))[inverse]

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
        return self._table(judges, *np.divmod(np.arange(n * m), m))

    def _table(self, judges: pd.DataFrame, judge: Array, item: Array) -> pd.DataFrame:
        sides = judges.iloc[judge], self.item_table.iloc[item]
        return pd.concat([side.reset_index(drop=True) for side in sides], axis=1)

    def _finite(self, built: Any) -> Any:
        matrix = csc_array(built.__wrapped__, dtype=float)
        if not (is_finite := np.isfinite(matrix.data)).all():
            column = np.searchsorted(matrix.indptr, is_finite.argmin(), "right") - 1
            raise ValueError(f"{self._columns[column]} is not always finite")
        return matrix

    def _built(self, pairs: pd.DataFrame) -> Any:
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


def _item_table(items: Labels, given: pd.DataFrame | None, variables: set[str]) -> pd.DataFrame:
    table = pd.DataFrame(index=range(len(items)))
    if given is not None:
        lacking = [item for item in items if item not in given.index]
        if lacking or not given.index.is_unique:
            raise ValueError(
                f"item_attributes needs one row for each item, and lacks {lacking[:10]}"
            )
        used = [name for name in given.columns if name in variables]
        table = attributes.standard_table(given.loc[list(items), used], "item_attributes")
    return table.reset_index(drop=True)


def _require_affordable(count: int, what: str = "judge-item pairs") -> None:
    most = limits.MAX_DESIGN_ENTRIES if what == "entries" else limits.MAX_PAIRS
    if count > most:
        raise FitError(
            f"covariates take at most {most:,} {what}, and these need {count:,}: use fewer "
            "terms, or round the judges' attributes so that more of them are alike"
        )


def one_style(name: str) -> str:
    """formulaic marks a level with "T." only in some terms."""
    return name.replace("[T.", "[")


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
