"""PrefLib's .soc, .soi, .toc and .toi files (Mattei and Walsh 2013)."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rankmodels.data import exports
from rankmodels.data.cells import LARGEST_TOTAL_WEIGHT
from rankmodels.data.rankings import Rankings
from rankmodels.data.rows import MAX_ITEMS
from rankmodels.data.text import read_text

SUFFIXES = (".soc", ".soi", ".toc", ".toi")
_ENTRY = r"(?:\d{1,9}|\{\s*(?:\d{1,9}(?:\s*,\s*\d{1,9})*)?\s*\})"
_LINE = re.compile(rf"(\d{{1,30}})\s*:\s*({_ENTRY}(?:\s*,\s*{_ENTRY})*)?", re.ASCII)
_ENTRIES = re.compile(r"\{[^}]*\}|\d+")


def read_preflib(
    path: str | Path,
    *,
    missing: str | None = None,
    repeated: str | None = None,
    encoding: str = "utf-8",
) -> Rankings:
    """Read a PrefLib file of orders. Each line becomes one row, weighted by its count.

    Parameters
    ----------
    missing : {"below", "absent"}
        What an unlisted item means. The format does not say, so a file that has any needs it.
    repeated : {"first", "stop", "drop"}
        What to do with an order that names an item twice.

    Examples
    --------
    >>> write_preflib(rm.datasets.load("rugby"), folder / "rugby.soc")
    >>> read_preflib(folder / "rugby.soc").nobs
    20
    """
    header: dict[str, str] = {}
    orders: dict[int, list[Any]] = {}
    counts: dict[int, int] = {}
    for number, line in enumerate(map(str.strip, read_text(path, encoding).splitlines()), 1):
        if line.startswith("#"):
            key, _, value = line[1:].partition(":")
            header[" ".join(key.upper().split())] = value.strip()
        elif line:
            match = _LINE.fullmatch(line)
            if match is None:
                raise ValueError(
                    f"line {number} is not a count and an order such as '3: 1,{{2,4}}': {line[:60]!r}"
                )
            if int(match[1]) > LARGEST_TOTAL_WEIGHT:
                raise ValueError(f"line {number} has the count {match[1]}, past the limit of 2**53")
            entries = [
                _entry(text) for text in _ENTRIES.findall(match[2] or "") if text.strip("{ }")
            ]
            orders[number], counts[number] = entries, int(match[1])
    if not orders:
        raise ValueError(f"{path} holds no orders")
    names = _names(header)
    if (stated := _stated(header, "NUMBER VOTERS")) not in (None, sum(counts.values())):
        raise ValueError(
            f"the header says {stated:,} voters, but the counts add up to {sum(counts.values()):,}: the "
            "file may be cut short; if it is whole, correct NUMBER VOTERS"
        )
    lines = pd.Series(orders).rename_axis("line")
    data = Rankings.from_orderings(
        lines, items=names, missing=missing, weights=list(counts.values()), repeated=repeated
    )
    data.items = tuple(names.values())
    return data


def _entry(text: str) -> Any:
    if not text.startswith("{"):
        return int(text)
    return set(map(int, text.strip("{}").split(",")))


def _stated(header: dict[str, str], key: str) -> int | None:
    if key in header and not re.fullmatch(r"\d{1,30}", header[key], re.ASCII):
        raise ValueError(f"the header's {key} must be a whole number, not {header[key][:40]!r}")
    return int(header[key]) if key in header else None


def _names(header: dict[str, str]) -> dict[int, Any]:
    """Each alternative's label by its number. Equal names are told apart by their numbers."""
    keys = (re.fullmatch(r"ALTERNATIVE NAME (\d{1,9})", key) for key in header)
    names = {int(key[1]): header[key[0]] or key[1] for key in keys if key}
    m = _stated(header, "NUMBER ALTERNATIVES") or len(names)
    if not 0 < m <= MAX_ITEMS:
        raise ValueError(
            f"the header must give NUMBER ALTERNATIVES, from 1 to {MAX_ITEMS:,}, not {m:,}"
        )
    if not names:
        return {number: number for number in range(1, m + 1)}
    if len(names) != m:
        raise ValueError(f"the header says {m} alternatives but names {len(names)}")
    uses = Counter(names.values())
    return {n: name if uses[name] == 1 else f"{name} ({n})" for n, name in sorted(names.items())}


def write_preflib(data: Rankings, path: str | Path, *, title: str = "") -> None:
    """Write rankings as the PrefLib type that the suffix names, or refuse if it cannot hold them.

    In .soi and .toi, gaps are left out, and the file must be read with the same ``missing``. If
    there are both absent items and items below, those below are written as a tie.
    """
    kind, rows = Path(path).suffix.lower(), data.rows
    if kind not in SUFFIXES:
        raise ValueError(f"the file name must end in one of {SUFFIXES}")
    if rows.scattered.any() or (data.counts % 1).any():
        raise ValueError("PrefLib files hold neither unknown positions nor fractional weights")
    names = [str(item) for item in data.items]
    if any(name.splitlines() != [name.strip()] for name in names) or len(set(names)) < len(names):
        raise ValueError("item names must differ as text, and be single lines without outer spaces")
    has_absent = bool((rows.size < data.n_items).any())
    short = kind.endswith("i") and not has_absent and data.missing != "absent"
    lines = []
    for row in np.argsort(-data.counts, kind="stable")[: np.count_nonzero(data.counts)]:
        order, group = (rows.order, rows.group) if short and rows.length[row] else rows.filled
        ties = [
            ",".join(str(i + 1) for i in tie or ())
            for tie in exports.blocks(order[row].tolist(), group[row].tolist())
        ]
        lines.append(
            f"{data.counts[row]:.0f}: " + ",".join(f"{{{t}}}" if "," in t else t for t in ties)
        )
    has_ties = any("{" in line for line in lines)
    if (has_ties and kind[1] == "s") or (has_absent and kind[3] == "c"):
        raise ValueError(
            f"{kind} cannot hold {'absent items' if has_absent and kind[3] == 'c' else 'ties'}: use .toi"
        )
    header = {
        "FILE NAME": Path(path).name,
        "TITLE": " ".join(title.split()),
        "DATA TYPE": kind[1:],
        "NUMBER ALTERNATIVES": data.n_items,
        "NUMBER VOTERS": data.nobs,
        "NUMBER UNIQUE ORDERS": len(lines),
        **{f"ALTERNATIVE NAME {i}": name for i, name in enumerate(names, 1)},
    }
    text = [f"# {key}: {value}" for key, value in header.items()] + lines
    Path(path).write_text("\n".join(text) + "\n", encoding="utf-8")
