"""Parity with R: recorded values everywhere, and live calls where R and the packages are."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import r_compat
import rankmodels as rm
from r_compat import __main__ as doctor
from r_compat import session
from r_compat.check import check_with
from tests import naive
from tests.record_r_values import PATH, cases

RECORDED = json.loads(PATH.read_text())
CASES = cases(RECORDED["ranks"])
PAIRS = [(name, package) for name, replies in RECORDED["replies"].items() for package in replies]


def replay(name):
    def call(package, request):
        reply = RECORDED["replies"][name][package]
        return session.Reply(
            reply["version"], {key: np.array(v) for key, v in reply["numbers"].items()}
        )

    return call


def refit(name, folder):
    """Today's fit, scoring rows at the parameters that R was given: its last digits may differ."""
    document = {"format": "rankmodels", "version": 1, "model": RECORDED["fitted"][name]}
    (folder / "fitted.json").write_text(json.dumps(document))
    result = rm.fit(*CASES[name])
    result.distribution = rm.load(folder / "fitted.json")
    return result


@pytest.mark.parametrize("name", CASES)
def test_recorded(name, tmp_path):
    table = check_with(replay(name), refit(name, tmp_path), None)
    assert table["agrees"].all(), table.to_string()
    assert set(table["package"]) == set(RECORDED["replies"][name])


@pytest.mark.parametrize(("name", "package"), PAIRS)
def test_live(r_package, name, package):
    r_package(package)
    table = r_compat.cross_check(rm.fit(*CASES[name]), packages=[package])
    assert table["agrees"].all(), table.to_string()


def test_a_wrong_value_disagrees(tmp_path):
    result = refit("Mallows (cayley)", tmp_path)
    result.llf -= 1e-3
    result.distribution = rm.Mallows(
        result.distribution.center, result.distribution.theta + 1e-8, "cayley"
    )
    table = check_with(replay("Mallows (cayley)"), result, None)
    assert set(table["quantity"][~table["agrees"]]) == {
        "llf",
        "log-probability",
        "llf at its estimate",
    }


@pytest.mark.parametrize("model", naive.family(tuple("cadeb")), ids=naive.name)
def test_base_r_on_every_kind_of_row(r, model):
    rows = [
        [2, 1, "absent", 3, "below"],
        [1, 1, 3, 3, 5],
        ["unknown", 2, "unknown", 4, 5],
        [1, *["below"] * 4],
    ]
    data = rm.Rankings.from_ranks(pd.DataFrame(rows, columns=list("abcde")), weights=[1, 2.5, 0, 1])
    table = r_compat.cross_check(rm.fit(model, data), packages=["base"])
    assert table["agrees"].all(), table.to_string()


def test_bradley_terry(r, r_package):
    r_package("BradleyTerry2")
    pairs, wins = [("a", "b"), ("b", "c"), ("a", "c")], [7, 4, 5, 3, 6, 2]
    data = rm.Rankings.from_orderings(
        pairs + [pair[::-1] for pair in pairs], weights=wins, missing="absent"
    )
    theirs = r("""
        player <- function(x) factor(x, c("a", "b", "c"))
        coef(BradleyTerry2::BTm(cbind(c(7, 4, 5), c(3, 6, 2)), player(c("a", "b", "a")), player(c("b", "c", "c"))))
    """)
    ours = rm.fit(rm.PlackettLuce(), data).params.to_numpy()
    assert list(theirs) == pytest.approx(ours[1:] - ours[0], abs=1e-6)


@pytest.mark.parametrize(
    ("package", "body", "message"),
    [
        ("base", "tools::pskill(Sys.getpid(), tools::SIGKILL)", "crashed"),
        ("base", "Sys.sleep(600)", "no answer"),
        ("base", "quit()", "without an answer"),
        ("base", "stop('broken')", "broken"),
        ("notapackage", "1", "not installed"),
    ],
)
def test_failures_in_r_are_errors_here(r, tmp_path, package, body, message):
    (tmp_path / "script.R").write_text(f"answer <- function(request) {body}")
    with pytest.raises(session.RError, match=message):
        session.call(package, {"x": 1}, 3 if "sleep" in body else 120, tmp_path / "script.R")


def test_what_was_not_checked_never_agrees():
    def missing(package, request):
        raise session.RError("not installed")

    table = check_with(missing, rm.fit(*CASES["ISR"]), ["Rankcluster", "pmr"])
    assert not table["agrees"].any()
    assert "not installed" in table["note"][0] and "does not apply" in table["note"][1]


def test_the_report(r, capsys):
    assert doctor.main() == 0
    assert f"base: {r('as.character(getRversion())')[0]}" in capsys.readouterr().out


def test_the_report_says_how_to_mend(monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("R_HOME", str(tmp_path))
    assert doctor.main() == 1 and "Install R" in capsys.readouterr().out

    def mismatched(*arguments, **options):
        raise session.RError("R_getVar not found")

    monkeypatch.setattr(doctor, "_r_version", lambda: (4, 2, 2))
    monkeypatch.setattr(doctor, "run_python", mismatched)
    assert doctor.main() == 1 and "rpy2>=3.5.17,<3.6" in capsys.readouterr().out


def test_use_from_r(r_package):
    r_package("reticulate")

    def rscript(*arguments):
        env = {**os.environ, "RETICULATE_PYTHON": sys.executable}
        return subprocess.run(["Rscript", *arguments], capture_output=True, text=True, env=env)

    if rscript("-e", "reticulate::py_eval('1')").returncode:
        pytest.skip("reticulate cannot start this Python: it is too old, or there is no libpython")
    done = rscript(Path(__file__).parents[1] / "vignettes" / "from_r.R")
    assert done.returncode == 0, done.stderr
    ranks = [[1, 2, 3, 4], [2, 1, 3, 4], [1, 2, 4, 3], [1, 3, 2, None], [1, None, None, 2]]
    expected = rm.fit(rm.ISR(), rm.Rankings.from_ranks(ranks, missing="below")).distribution.p
    assert "data.frame" in done.stdout and f"{expected:.7f}"[:7] in done.stdout
