"""Every example in the README, the manual and the vignettes runs."""

import re
import runpy
import shlex
from itertools import permutations
from pathlib import Path

import pytest

import rankmodels as rm
from rankmodels.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("vignettes/*.md"))]
NEEDS = {"vignettes/talk.md": "shared", "vignettes/check_against_r.md": "r"}
render = runpy.run_path(str(ROOT / "vignettes/build.py"))["render"]


def label(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text("utf-8")], ids=label
)
def test_examples_run_and_pages_show_their_figures(page, tmp_path, request):
    if label(page) in NEEDS:
        request.getfixturevalue(NEEDS[label(page)])
    figures = r"!\[Figure\].*"
    assert re.findall(figures, render(page, tmp_path)) == re.findall(
        figures, page.read_text("utf-8")
    )


@pytest.mark.parametrize("page", PAGES, ids=label)
def test_links_and_commands(page, monkeypatch):
    text = page.read_text("utf-8")
    for target in re.findall(r"\]\(([\w./-]+\.\w+)(?:#[\w-]+)?\)", text):
        assert (page.parent / target).exists(), target
    monkeypatch.chdir(ROOT)
    for command in re.findall(r"(?m)(?:^|&& )rankmodels (compare .*)$", text):
        assert main(shlex.split(command)) == 0


def test_the_manuals_own_model(tmp_path):
    names = {}
    render(ROOT / "docs/extending.md", tmp_path, names)
    result, careful = names["result"], names["Careful"]
    # The best item left for one of the first two places is always a or b, so the rest tie.
    assert sorted(result.tied_centers) == [("a", "b", *rest) for rest in permutations("cde")]
    assert result.distribution.center in result.tied_centers
    assert abs(result.params["care"] - 0.6) < 3 * result.bse["care"]
    assert (
        rm.fit(rm.Mixture([careful(), rm.Uniform()]), result.data, n_starts=2, warn=False).llf
        >= result.llf - 1e-6
    )
    assert len(result.bootstrap(5).samples) == 5
    many = careful(range(10), 0.7).sample(200, rng=0)
    assert rm.fit(careful(), many).distribution.care == pytest.approx(0.7, abs=0.04)
    rm.save(result, tmp_path / "own.json")
    assert rm.load(tmp_path / "own.json", models=[careful]) == result.distribution


def test_the_api_reference_is_current():
    builder = runpy.run_path(str(ROOT / "docs/build_api.py"))
    assert builder["PATH"].read_text("utf-8") == builder["build"](), "run python docs/build_api.py"
