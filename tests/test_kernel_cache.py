import os
import shutil
import subprocess
import sys
from pathlib import Path

import rankmodels

CALLEE = """
from rankmodels._kernels.jit import kernel

@kernel
def inner():
    return {}
"""
CALLER = """
from rankmodels._kernels.callee import inner
from rankmodels._kernels.jit import kernel

@kernel
def outer():
    return inner()
"""
SCRIPT = """
from rankmodels._kernels.caller import outer
print(outer(), "cached" if outer.stats.cache_hits else "compiled")
"""


def test_a_change_to_a_callee_alone_recompiles_its_callers(tmp_path):
    kernels = tmp_path / "rankmodels" / "_kernels"
    source = Path(rankmodels.__file__).with_name("_kernels")
    shutil.copytree(source, kernels, ignore=shutil.ignore_patterns("__pycache__"))
    (kernels.parent / "__init__.py").touch()
    (kernels / "caller.py").write_text(CALLER)

    def run(value):
        (kernels / "callee.py").write_text(CALLEE.format(value))
        environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
        command = [sys.executable, "-B", "-c", SCRIPT]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    assert [run(1), run(1), run(2)] == ["1 compiled", "1 cached", "2 compiled"]
