"""Writes docs/api.md from the docstrings: python docs/build_api.py"""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import r_compat
import rankmodels as rm

PATH = Path(__file__).with_name("api.md")
_INTRO = """# API reference

Built from the docstrings. Examples assume `import rankmodels as rm`, numpy as `np`, pandas as
`pd`, the name being described, and a scratch `folder`.
"""
# What a new model defines is in extending.md.
_MODEL_METHODS = {"logpmf", "pmf", "sample", "mode", "pairwise_probabilities", "rank_probabilities"}
_MODEL_METHODS |= {"comparison_counts", "conditional_pmf", "presentation_posterior"}
_MODEL_METHODS |= {"predict", "for_judge", "replace", "arguments"}
_INTERNAL = {
    "gaps",
    "center_sums",
    "of",
    "from_rows",
    "from_slots",
    "rows_over",
    "with_rows",
    "weighted_rows",
    "unmerged",
}
_INTERNAL |= {"leaves", "match", "group_codes", "counts"}


def _signature(value: Any) -> str:
    signature = inspect.signature(value)
    kept = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    return str(signature.replace(parameters=kept, return_annotation=signature.empty))


def _markdown(docstring: str) -> str:
    text, *sections = re.split(r"\n+(\w+)\n-{4,}\n", inspect.cleandoc(docstring))
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            body = f"```pycon\n{body}\n```"
        elif title != "References":
            body = re.sub(
                r"(?m)^(\w[\w, ]*?)(?: : (.*))?$",
                lambda m: f"- `{m[1]}`" + (f" ({m[2]})" if m[2] else ""),
                body,
            )
        text += f"\n\n**{title}**\n\n{body}"
    return text


def _members(cls: type) -> Iterator[tuple[str, Any]]:
    is_model = issubclass(cls, rm.RankDistribution) and cls is not rm.RankDistribution
    for owner in (
        [cls]
        if is_model
        else [base for base in cls.__mro__ if base.__module__.startswith("rankmodels")]
    ):
        for name, member in vars(owner).items():
            wanted = (
                name in _MODEL_METHODS if is_model else name[0] != "_" and name not in _INTERNAL
            )
            is_property = isinstance(member, property | cached_property)
            if wanted and (is_property or inspect.isroutine(member)) and member.__doc__:
                yield name + ("" if is_property else _signature(getattr(cls, name))), member


def _entry(name: str, value: Any) -> Iterator[str]:
    is_class = inspect.isclass(value)
    is_built_by_users = not is_class or issubclass(
        value, rm.RankDistribution | rm.MultiRankings | rm.Real
    )
    yield f"### `{name}{_signature(value) if is_built_by_users else ''}`\n\n{_markdown(value.__doc__)}"
    if is_class and not (issubclass(value, rm.Domain | rm.PlainLikelihood) or value is rm.Estimate):
        for heading, member in _members(value):
            yield f"#### `.{heading}`\n\n{_markdown(member.__doc__)}"


def build() -> str:
    parts = [_INTRO.strip()]
    for module in (rm, rm.datasets, rm.distances, rm.plotting, rm.testing, r_compat):
        parts.append(f"## {module.__name__}\n\n{_markdown(module.__doc__ or '')}")
        own = [
            n
            for n, v in vars(module).items()
            if n[0] != "_" and getattr(v, "__module__", "") == module.__name__
        ]
        for name in getattr(module, "__all__", own):
            if not inspect.ismodule(value := getattr(module, name)):
                parts += _entry(name, value)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PATH.write_text(build(), encoding="utf-8")
