"""A fit as text, HTML or LaTeX. Item names stay text in each."""

import html
import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd
lazy from statsmodels.iolib.table import SimpleTable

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


def _number(value: float) -> str:
    if np.isnan(value):
        return "-"
    return (
        f"{value:.4f}"
        if value == 0 or 1e-3 <= abs(value) < 1e6 or np.isinf(value)
        else f"{value:.3e}"
    )


@dataclass(frozen=True, repr=False)
class Summary:
    """Prints as text; ``as_text()``, ``as_html()`` and ``as_latex()`` give each form."""

    title: str
    facts: list[list[str]]
    centers: list[str]
    table: pd.DataFrame
    notes: list[str]

    @property
    def header(self) -> list[str]:
        return ["", *self.table.columns]

    @property
    def body(self) -> list[list[str]]:
        return [[str(name), *map(_number, row)] for name, row in self.table.iterrows()]

    def as_text(self) -> str:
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

        parameters = (
            laid_out([self.header, *self.body], "l" + "r" * len(self.table.columns))
            if self.body
            else []
        )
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
