"""Runs the Python blocks of Markdown pages, and writes their output and figures into the pages.

python vignettes/build.py README.md docs/*.md vignettes/*.md
"""

import contextlib
import io
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import pyplot

_BLOCK = re.compile(
    r"(```python\n(.*?)```\n)(\n```text\n.*?```\n)?((?:\n!\[Figure\]\(.*?\)\n)*)", re.DOTALL
)
_DISPLAY = ("display.width", 120, "display.max_columns", 20, "display.max_colwidth", 70)


def folder_of_figures(page: Path) -> str:
    return "docs/figures" if page.name == "README.md" else "figures"


def render(page: Path, figures: Path, names: dict[str, Any] | None = None) -> str:
    """The page with fresh output. Its code runs in a scratch folder that has the sample files."""
    names, saved = {} if names is None else names, []

    def run(block: re.Match[str]) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(compile(block[2], str(page), "exec"), names)
        lines = [line.rstrip() for line in printed.getvalue().splitlines()]
        text = block[1] + ("\n```text\n" + "\n".join(lines) + "\n```\n" if lines else "")
        for number in pyplot.get_fignums():
            saved.append(f"{page.stem.lower()}_{len(saved) + 1}.png")
            pyplot.figure(number).savefig(figures / saved[-1], dpi=80)
            text += f"\n![Figure]({folder_of_figures(page)}/{saved[-1]})\n"
        pyplot.close("all")
        return text

    pyplot.close("all")
    source = page.read_text(encoding="utf-8")
    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.chdir(scratch),
        pd.option_context(*_DISPLAY),
    ):
        shutil.copy(Path(__file__).with_name("phones.csv"), scratch)
        return _BLOCK.sub(run, source)


if __name__ == "__main__":
    pyplot.switch_backend("agg")
    for name in sys.argv[1:]:
        page = Path(name).resolve()
        figures = page.parent / folder_of_figures(page)
        page.write_text(render(page, figures), encoding="utf-8")
