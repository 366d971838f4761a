"""A fit as text, HTML or LaTeX. Item names stay text in each."""

from __future__ import annotations

import html
import math
import textwrap
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rankmodels._types import Labels
from rankmodels.data import tables
from rankmodels.distribution.domains import Center
from rankmodels.fitting import ties

if TYPE_CHECKING:
    from rankmodels.fitting.result import FitResult

_WIDTH = 88
_LATEX = str.maketrans(
    {
        **{char: "\\" + char for char in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "×": r"\texttimes{}",
        "\n": " ",
        "\r": " ",
    }
)


class NamedParameters:
    """The little that statsmodels' tests ask of a model."""

    def __init__(self, names: list[str]) -> None:
        self.data = SimpleNamespace(cov_names=names, param_names=names)


def describe_leaf(model: Any) -> tuple[Labels, float]:
    """A plain working model's central order, if it has one, and its one dispersion, or NaN."""
    domains = model.parameters
    numbers = [d.report(model.values[n]) for n, d in domains.items() if not isinstance(d, Center)]
    single = len(numbers) == 1 and np.ndim(model.values[list(domains)[-1]]) == 0
    order = model.central_order()
    return () if order is None else tuple(model.items[i] for i in order), numbers[0][
        0
    ] if single else np.nan


def _number(value: float) -> str:
    if np.isnan(value):
        return "-"
    return (
        f"{value:.4f}"
        if value == 0 or 1e-3 <= abs(value) < 1e6 or np.isinf(value)
        else f"{value:.3e}"
    )


def _facts(result: FitResult) -> list[list[str]]:
    error = "" if result.exact else f" ± {result.llf_se:.2g}"
    aic_error, bic_error = (f" ± {se:.2g}" * (se >= 5e-4) for se in (result.aic_se, result.bic_se))
    facts = [
        ["Judges", f"{result.nobs:,}", "Log-likelihood", f"{result.llf:.3f}{error}"],
        ["Items", str(result.fitted.n_items), "AIC", f"{result.aic:.3f}{aic_error}"],
        ["Parameters", str(result.df_model), "BIC", f"{result.bic:.3f}{bic_error}"],
        ["Method", result.method.upper(), "Converged", "yes" if result.converged else "no"],
        [
            "Likelihood",
            "exact" if result.exact else "approximate",
            "Proved best",
            "yes" if result.proved_optimal else "no",
        ],
    ]
    if result.fitted.n_centers():
        facts.insert(
            3, ["Effective df", f"{result.effective_df:.2f}", "Sum over centres", result.center_sum]
        )
    if len(result.starts) > 1:
        facts.append(
            [
                "Starts at the best",
                f"{result.n_best_starts} of {len(result.starts)}",
                "ICL",
                f"{result.icl:.3f}",
            ]
        )
    return facts


def _count(number: int) -> str:
    """Rounded down, as it may follow "at least"."""
    exponent = int(math.log10(number))
    return f"{number:,}" if exponent < 9 else f"{number // 10 ** (exponent - 1) / 10}e{exponent}"


def _tie_notes(result: FitResult) -> list[str]:
    notes = []
    for leaf in result.fitted.weighted_leaves(*result.data.weighted_rows()):
        where = f" for {'.'.join(map(str, leaf.path))}" if leaf.path else ""
        if n_alike := sum(map(len, ties.interchangeable(leaf))):
            notes.append(
                f"The order of {n_alike} items in the centre{where} is arbitrary: every judge ties "
                "them or leaves them out together."
            )
        if leaf.model.n_centers() and (found := result.move.ties_of(leaf.path)) is not None:
            count, is_all = ties.count_tied(leaf, found, result.move.proved)
            if count > 1:
                number = _count(count) if is_all else f"At least {_count(count)}"
                notes.append(f"{number} centres tie{where}: see tied_centers.")
    return notes


def _notes(result: FitResult, table: pd.DataFrame) -> list[str]:
    notes = [*result.cautions, *_tie_notes(result)]
    if result.n_candidates is not None:
        notes.append(f"Only {result.n_candidates} frequent rankings were tried as the centre.")
    elif not result.proved_optimal:
        notes.append("This is the best maximum that was found; it is not proved to be the best.")
    if not result.exact:
        notes.append("The likelihood is simulated or approximated; llf_se is its error.")
    if table["std_err"].isna().any():
        notes.append(
            "An estimate at the end of its range, or not identified, has no standard error."
        )
    if result.fitted.n_centers() and table["std_err"].notna().any():
        notes.append("Standard errors are conditional on the centre.")
    if result.center_sum == "bound":
        notes.append("The sum over centres is a bound, so AIC and BIC may be too high.")
    if result.weak_center:
        notes.append(
            "The data is close to uniform, so the centre is poorly determined and the estimate of "
            "the dispersion is biased away from uniformity: rely on its interval."
        )
    if left_out := tables.left_out(result.data.report.to_dict()):
        notes.append(left_out)
    return notes


class Summary:
    """Prints as text; ``as_text()``, ``as_html()`` and ``as_latex()`` give each form."""

    def __init__(self, result: FitResult, alpha: float) -> None:
        table = result.to_frame(alpha)
        self.title, self.facts, self.notes = (
            result.model.name,
            _facts(result),
            _notes(result, table),
        )
        self.centers = [
            f"Centre{f' {part}' if part else ''}: {center}"
            for part, center in result.centers()["center"].items()
            if center
        ]
        if result.tvalues.notna().any():
            table.insert(2, "z", result.tvalues)
            table.insert(3, "P>|z|", result.pvalues)
        names = {"std_err": "std err", "lower": f"[{alpha / 2:g}", "upper": f"{1 - alpha / 2:g}]"}
        self.header = ["", *table.rename(columns=names).columns]
        self.body = [[str(name), *map(_number, row)] for name, row in table.iterrows()]

    def as_text(self) -> str:
        from statsmodels.iolib.table import SimpleTable

        def laid_out(rows: list[list[str]], aligns: str) -> list[str]:
            plain = {
                "table_dec_above": "",
                "table_dec_below": "",
                "colsep": "   ",
                "data_aligns": aligns,
            }
            return [
                line.rstrip() for line in SimpleTable(rows, txt_fmt=plain).as_text().splitlines()
            ]

        def wrapped(texts: list[str]) -> list[str]:
            return [
                line
                for text in texts
                for line in textwrap.wrap(text, _WIDTH, subsequent_indent="  ")
            ]

        parameters = laid_out([self.header, *self.body], "l" + "r" * 6) if self.body else []
        sections = [laid_out(self.facts, "lrlr"), wrapped(self.centers), parameters]
        width = max(len(line) for section in sections for line in section)
        body = f"\n{'-' * width}\n".join("\n".join(section) for section in sections if section)
        return "\n".join([self.title, "=" * width, body, "=" * width, *wrapped(self.notes)])

    def as_html(self) -> str:
        def cells(row: list[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(c)}</{tag}>" for c in row) + "</tr>"

        def paragraphs(texts: list[str]) -> str:
            return "".join(f"<p>{html.escape(text)}</p>" for text in texts)

        facts, body = (
            "".join(cells(row, "td") for row in rows) for rows in (self.facts, self.body)
        )
        parameters = f"<table>{cells(self.header, 'th')}{body}</table>" if body else ""
        # The classes keep MathJax from reading dollar signs in names as formulas.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><table><caption>{html.escape(self.title)}'
            f"</caption>{facts}</table>{paragraphs(self.centers)}{parameters}{paragraphs(self.notes)}</div>"
        )

    def as_latex(self) -> str:
        def tabular(rows: list[list[str]], aligns: str) -> str:
            lines = [" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in rows]
            return "\n".join(
                [rf"\begin{{tabular}}{{{aligns}}}", r"\hline", *lines, r"\hline", r"\end{tabular}"]
            )

        parts = [rf"\textbf{{{self.title.translate(_LATEX)}}}", tabular(self.facts, "lrlr")]
        parts += [text.translate(_LATEX) for text in self.centers]
        if self.body:
            parts.append(tabular([self.header, *self.body], "l" + "r" * (len(self.header) - 1)))
        return "\n\n".join(parts + [note.translate(_LATEX) for note in self.notes])

    __str__ = __repr__ = as_text
    _repr_html_ = as_html
