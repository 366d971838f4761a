"""One factor of a formula, such as ``age - age.mean()``, as a function of each row alone."""

import ast
import copy
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
lazy from formulaic.transforms import TRANSFORMS

from rankmodels import limits
from rankmodels._types import Array
from rankmodels.families import weighted_statistics
from rankmodels.families.attributes import as_numbers

_QUOTED_NAME = re.compile(r"""`([^`]+)`|\bQ\(["']([^"']+)["']\)|("[^"]*"|'[^']*')""")


def parse(code: str) -> ast.expr:
    """The syntax tree, in which a quoted column is a name like any other."""
    columns: dict[str, str] = {}

    def alias(match: re.Match[str]) -> str:
        if match[3]:
            return match[3]
        columns[name := f"_quoted_{len(columns)}"] = match[1] or match[2]
        return name

    tree = ast.parse(_QUOTED_NAME.sub(alias, code).strip(), mode="eval").body
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = columns.get(node.id, node.id)
    return tree


def variables(tree: ast.expr) -> set[str]:
    """The names that are read as values, rather than called or bound by the code itself."""
    nodes = list(ast.walk(tree))
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    names = [node for node in nodes if isinstance(node, ast.Name) and node not in called]
    bound = {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {node.id for node in names if isinstance(node.ctx, ast.Store)}
    return {node.id for node in names} - bound


class Expression:
    """Learns its statistics, such as a mean or a spline's knots, once, and then keeps them.

    ``pairs`` has ``n_items`` rows for each judge, and ``weights`` a frequency for each row.
    """

    def __init__(
        self, label: str, tree: ast.expr, pairs: pd.DataFrame, weights: Array, n_items: int
    ) -> None:
        self.label, self.learnt = label, dict[str, Any]()
        self.columns = [name for name in pairs.columns if name in variables(tree)]
        self.levels: pd.Index | None = None
        pairs = pairs[self.columns]
        slices = [node.slice for node in ast.walk(tree) if isinstance(node, ast.Subscript)]
        self.masks = {
            n for s in slices for n in variables(s) if n in pairs and pairs[n].dtype == bool
        }
        # Arithmetic needs floats. Labels, logic and date parts need the columns as they are.
        for in_floats in (True, False):
            self.in_floats = in_floats
            try:
                self.tree = self._learn(copy.deepcopy(tree), self._typed(pairs), weights)
                values = self._values(pairs)
            except Exception as error:
                if not self.in_floats:
                    raise self._failure(error) from None
            else:
                if not _is_factor(values):
                    break
        if _is_factor(values):
            self.levels = pd.Index(as_table(values)[0].unique().tolist(), tupleize_cols=False)
        if not isinstance(tree, ast.Name):
            self._require_row_by_row(pairs, values, n_items)

    def __call__(self, pairs: pd.DataFrame) -> Any:
        try:
            values = self._values(pairs[self.columns])
        except Exception as error:
            raise self._failure(error) from None
        if self.levels is not None:
            found = as_table(values)[0].unique().tolist()
            if unseen := [level for level in found if level not in self.levels]:
                raise ValueError(f"{self.label} has levels that the fit did not see: {unseen[:10]}")
        return values

    def _failure(self, error: Exception) -> ValueError:
        return ValueError(f"{self.label} in the formula cannot be evaluated: {error}")

    def _typed(self, pairs: pd.DataFrame) -> pd.DataFrame:
        if not self.in_floats:
            return pairs
        typed = {n: each if n in self.masks else as_numbers(each) for n, each in pairs.items()}
        return pd.DataFrame(typed, pairs.index)

    def _values(self, pairs: pd.DataFrame) -> Any:
        values = self._evaluate(self.tree, self._typed(pairs))
        if type(values) is np.ndarray and values.ndim == 1:
            values = pd.Series(values)
        if type(values) is not pd.Series:
            return values
        is_text = values.dtype.kind == "O" and not isinstance(values.dtype, pd.CategoricalDtype)
        return values.astype(object) if is_text else as_numbers(values)

    def _evaluate(self, node: ast.expr, pairs: pd.DataFrame) -> Any:
        code = compile(ast.fix_missing_locations(ast.Expression(node)), "<formula>", "eval")
        with np.errstate(all="ignore"):
            return eval(code, {**TRANSFORMS, **dict(pairs.items()), **self.learnt})

    def _remember(self, value: Any) -> ast.Name:
        self.learnt[name := f"_learnt_{len(self.learnt)}"] = value
        return ast.Name(name, ast.Load())

    def _learn(self, node: Any, pairs: pd.DataFrame, weights: Array) -> Any:
        """The tree with constants for its statistics and a state for each transform."""
        if isinstance(node, list):
            return [self._learn(each, pairs, weights) for each in node]
        if not isinstance(node, ast.AST) or isinstance(node, ast.Lambda | ast.ListComp):
            return node
        for field, child in ast.iter_fields(node):
            setattr(node, field, self._learn(child, pairs, weights))
        if not isinstance(node, ast.Call) or variables(node).isdisjoint(self.columns):
            return node
        if getattr(self._evaluate(node.func, pairs), "__is_stateful_transform__", False):
            return self._with_state(node, pairs, weights)
        value = self._evaluate(node, pairs)
        is_short = isinstance(value, np.ndarray | pd.Series) and value.shape[:1] != (len(pairs),)
        if np.isscalar(value) or is_short or isinstance(value, pd.Timestamp | pd.Timedelta):
            return self._remember(self._statistic(node, pairs, weights))
        return node

    def _weighted(
        self,
        function: Callable[..., Any],
        arguments: list[ast.expr],
        keywords: list[ast.keyword],
        pairs: pd.DataFrame,
        weights: Array,
    ) -> Any:
        named = {str(keyword.arg): self._evaluate(keyword.value, pairs) for keyword in keywords}
        return function(weights, *(self._evaluate(each, pairs) for each in arguments), **named)

    def _with_state(self, call: ast.Call, pairs: pd.DataFrame, weights: Array) -> ast.Call:
        known = weighted_statistics.TRANSFORM_STATES.get(ast.unparse(call.func))
        state = self._weighted(known, call.args, call.keywords, pairs, weights) if known else {}
        call.keywords.append(ast.keyword("_state", self._remember(state)))
        if not known:
            self._evaluate(call, _repeated(pairs, weights))
        return call

    def _statistic(self, call: ast.Call, pairs: pd.DataFrame, weights: Array) -> Any:
        if isinstance(call.func, ast.Attribute):
            owner = self._evaluate(call.func.value, pairs)
            known = weighted_statistics.summaries(isinstance(owner, pd.Series)).get(call.func.attr)
            arguments = call.args if owner is np else [call.func.value, *call.args]
            if known and (owner is np or isinstance(owner, pd.Series | np.ndarray)):
                # Other options, and subsets such as age[age > 30], take the general route.
                with suppress(TypeError, ValueError, IndexError):
                    return self._weighted(known, arguments, call.keywords, pairs, weights)
        return self._evaluate(call, _repeated(pairs, weights))

    def _require_row_by_row(self, pairs: pd.DataFrame, values: Any, n_items: int) -> None:
        """A judge must get the same values alone as in any company."""
        table, by_judge = as_table(values), np.arange(len(pairs)).reshape(-1, n_items)
        for judges in (by_judge[-1:], by_judge[[0, 0]], by_judge[::-2][:500]):
            try:
                apart = as_table(self._values(pairs.iloc[judges.ravel()].reset_index(drop=True)))
                agrees = _same(apart, table.iloc[judges.ravel()])
            except Exception:
                agrees = False
            if not agrees:
                raise ValueError(
                    f"{self.label} does not follow from one judge's attributes, so it could not be "
                    "worked out for a new judge: compute it as a column of the attributes"
                )


def _repeated(pairs: pd.DataFrame, weights: Array) -> pd.DataFrame:
    if (weights % 1).any() or weights.sum() > limits.MAX_PAIRS:
        raise ValueError(
            f"it needs whole frequencies and at most {limits.MAX_PAIRS:,} judge-item pairs, so write out its "
            "numbers or compute it as a column of the attributes"
        )
    return pairs.iloc[np.repeat(np.arange(len(pairs)), weights.astype(int))].reset_index(drop=True)


def _is_factor(values: Any) -> bool:
    if metadata := getattr(values, "__formulaic_metadata__", None):
        return bool(metadata.kind.value == "categorical")
    return isinstance(values, pd.Series) and values.dtype.kind == "O"


def as_table(values: Any) -> pd.DataFrame:
    values = getattr(values, "__wrapped__", values)
    table = pd.DataFrame(values if isinstance(values, dict) or np.ndim(values) else [values])
    return table.set_axis(range(table.shape[1]), axis=1)


def _same(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    a, b = one.to_numpy(), other.to_numpy()
    if a.shape != b.shape or a.dtype.kind != "f":
        return np.array_equal(a, b)
    return np.allclose(a, b, rtol=1e-10, atol=0, equal_nan=True)
