"""Trees that split the judges by their attributes."""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rankmodels._tasks import generator
from rankmodels._types import Seed
from rankmodels.core.distribution import RankDistribution
from rankmodels.data.cells import plain, require_columns
from rankmodels.data.judges import JudgeData
from rankmodels.data.observations import Data, require_rankings
from rankmodels.errors import require_count
from rankmodels.families.attributes import like, standard_table
from rankmodels.results.fit import fit
from rankmodels.results.result import FitResult
from rankmodels.results.summary import Summary
from rankmodels.selection.comparison import fit_or_reason, fixed_seed
from rankmodels.selection.splits import Rule, best_split


@dataclass(frozen=True)
class Node:
    """The judges for whom all ``rules`` hold. ``llf`` is on the scale of the whole data's weights."""

    rules: tuple[Rule, ...]
    fit: FitResult
    llf: float
    pvalue: float = math.nan
    children: tuple[Node, ...] = ()

    @property
    def label(self) -> str:
        return " and ".join(map(str, self.rules)) or "all"

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(frozen=True, repr=False)
class Tree:
    """What `fit_tree` returns. A leaf is named by its rules, as in ``"age <= 40 and plan = basic"``.

    A leaf's own errors and tests take its rules for given, and so are somewhat too sure.
    """

    root: Node
    attributes: pd.DataFrame

    @property
    def _leaf_nodes(self) -> list[Node]:
        return [node for node in self.root.walk() if not node.children]

    @property
    def leaves(self) -> dict[str, FitResult]:
        """Each leaf's fit."""
        return {node.label: node.fit for node in self._leaf_nodes}

    @property
    def llf(self) -> float:
        """The log-likelihood of all judges, each under their leaf's fit."""
        return sum(node.llf for node in self._leaf_nodes)

    @cached_property
    def labels(self) -> pd.Series:
        """Each row's leaf."""
        return self.predict(self.attributes)

    def predict(self, judges: Data | pd.DataFrame) -> pd.Series:
        """The leaf of each new judge, from a table of attributes or from rankings that have them."""
        table = judges.attributes if isinstance(judges, JudgeData) else judges
        used = dict.fromkeys(rule.attribute for node in self._leaf_nodes for rule in node.rules)
        table, labels = like(self.attributes[list(used)], table), np.full(len(table), None)
        for node in self._leaf_nodes:
            labels[
                np.all(
                    [np.ones(len(table), bool), *(rule.holds(table) for rule in node.rules)], axis=0
                )
            ] = node.label
        if len(lost := np.flatnonzero(pd.isna(labels))):
            raise ValueError(
                f"row {plain(table.index[lost[0]])!r} has a level that its branch of the tree did not "
                f"see: {table.iloc[lost[0]].to_dict()}"
            )
        return pd.Series(labels, table.index, name="leaf")

    def _lines(self) -> list[str]:
        lines = []
        for node in self.root.walk():
            centers = "; ".join(text for text in node.fit.centers()["center"] if text)
            outcome = f"split, p = {node.pvalue:.2g}" if node.children else centers
            rule = node.rules[-1] if node.rules else "all"
            lines.append(
                f"{'|  ' * len(node.rules)}{rule} ({node.fit.nobs:,} judges)"
                + f": {outcome}" * bool(outcome)
            )
        return lines

    def __repr__(self) -> str:
        return "\n".join(
            [f"Tree of {self.root.fit.model.name}, llf = {self.llf:.3f}", *self._lines()]
        )

    def summary(self) -> Summary:
        """The rules, and a column of estimates for each leaf."""
        root, leaves = self.root.fit, self.leaves
        facts = [
            ["Judges", f"{root.nobs:,}", "Log-likelihood", f"{self.llf:.3f}"],
            ["Leaves", str(len(leaves)), "Without splits", f"{root.llf:.3f}"],
        ]
        table = pd.DataFrame(
            {f"leaf {i}": each.params for i, each in enumerate(leaves.values(), 1)}
        )
        notes = [f"Leaf {i}: {label}." for i, label in enumerate(leaves, 1)]
        notes.append("The p-values are adjusted for the search over attributes and cuts.")
        return Summary(f"Tree of {root.model.name}", facts, self._lines(), table, notes)


def fit_tree(
    model: RankDistribution,
    data: Data,
    by: Hashable | Iterable[Hashable],
    *,
    alpha: float = 0.05,
    min_size: int | None = None,
    max_depth: int = 5,
    rng: Seed = None,
) -> Tree:
    """Split the judges on their attributes, for as long as the model differs between the parts.

    At each node the largest score statistic, ``|Σ_left scores|² / (share (1 - share))``, over all
    attributes and cuts, is tested as one (Zeileis, Hothorn and Hornik 2008). A centre has no score,
    so the items' ranks are tested beside the scores. The split is then the best by likelihood among
    the likeliest few. The test follows the data's design, and a judge's rows stay together.

    Parameters
    ----------
    by : list
        Names of attributes. Numbers, dates and ordered categoricals are cut at a threshold; any
        other levels are parted in two.
    alpha : float
        The chance that a node which has no real split gets one. At least 0.002.
    min_size : int, optional
        The fewest judges in a leaf. By default a twentieth of them, and at least 10.

    Examples
    --------
    >>> young, old = rm.Mallows(list("abcd"), 1.0), rm.Mallows(list("dbca"), 1.0)
    >>> data = rm.Rankings.concat([young.sample(60, rng=0), old.sample(60, rng=1)])
    >>> data = data.with_attributes(pd.DataFrame({"age": np.arange(120) // 2 + 18}, data.index))
    >>> fit_tree(rm.Mallows(), data, by=["age"])
    Tree of Mallows (kendall), llf = ...
    all (120 judges): split, p = 0.001
    |  age <= 47 (60 judges): a > b > c > d
    |  age > 47 (60 judges): d > b > c > a
    """
    require_rankings(data)
    names = list(by) if isinstance(by, Iterable) and not isinstance(by, str) else [by]
    if not names or not 0.002 <= alpha < 1:
        raise ValueError("by must name at least one attribute, and alpha be from 0.002 to 1")
    require_columns(data.attributes, names)
    require_count("max_depth", max_depth, 0, 100)
    size = max(math.ceil(data.nobs / 20), 10) if min_size is None else min_size
    require_count("min_size", size, 1, 2**53)
    table = standard_table(data.attributes[list(dict.fromkeys(names))], "by")
    for name in table:
        data.sampling.require_constant(table[name], repr(name))
    seed, draws = fixed_seed(rng), generator(rng)

    def node_of(rules: tuple[Rule, ...], rows: np.ndarray) -> Node | None:
        result = fit_or_reason(model, data.take(rows), rng=seed)
        if isinstance(result, str):
            return None
        return Node(rules, result, result.llf * data.row_weights[rows].sum() / result.weights.sum())

    def grown(node: Node, rows: np.ndarray) -> Node:
        if len(node.rules) == max_depth or node.fit.nobs < 2 * size:
            return node
        pvalue, splits = best_split(node.fit, table.iloc[rows], size, draws)
        options = []
        for rules in splits if pvalue <= alpha else ():
            sides = [rows[rule.holds(table.iloc[rows])] for rule in rules]
            parts = [
                node_of((*node.rules, rule), side) for rule, side in zip(rules, sides, strict=True)
            ]
            if len(fitted := [part for part in parts if part is not None]) == 2:
                options.append((fitted, sides))
        best = max(
            options, key=lambda option: sum(part.llf for part in option[0]), default=((), ())
        )
        return Node(node.rules, node.fit, node.llf, pvalue, tuple(map(grown, *best, strict=True)))

    root = fit(model, data, rng=seed, warn=False)
    return Tree(grown(Node((), root, root.llf), np.arange(len(data))), table)
