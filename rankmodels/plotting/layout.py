"""The sizes, labels and colours that all plots share."""

import textwrap
from collections.abc import Iterable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
lazy from matplotlib import pyplot

from rankmodels.errors import require_count

COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
TOP = 30
_MARKERS = "os^Dv<>P"
_LINE_LENGTH = 32


def wrapped(label: Any, length: int = _LINE_LENGTH) -> str:
    """ "$" starts no formula."""
    return textwrap.fill(" ".join(str(label).split()), length).replace("$", r"\$")


def axes(ax: Axes | None, width: float = 7.0, height: float = 4.2) -> Axes:
    if ax is not None:
        return ax
    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def axes_with_rows(
    ax: Axes | None, labels: Iterable[Any], width: float = 7.0, extra_height: float = 0.0
) -> Axes:
    """With a labelled row for each, the first on top."""
    names = list(map(wrapped, labels))
    n_lines = 1 + max((name.count("\n") for name in names), default=0)
    ax = axes(
        ax,
        width + (n_lines > 1),
        max(3.2, 1.3 + (0.07 + 0.17 * n_lines) * len(names)) + extra_height,
    )
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.5, -0.5)
    return ax


def note_top(ax: Axes, top: int, total: int, noun: str = "items") -> None:
    require_count("top", top)
    if top < total:
        ax.set_title(f"The first {top} of {total:,} {noun}", size=10)


def whole_ticks(ax: Axes, label: str) -> None:
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set_xlabel(label)


def style(series: int) -> dict[str, Any]:
    return {"color": COLORS[series % 8], "marker": _MARKERS[(series + series // 8) % 8]}
