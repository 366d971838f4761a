"""``python -m r_compat``: what is installed, and how to mend what is not."""

import re
import shutil
import subprocess
from importlib import metadata
from os import environ
from pathlib import Path

from r_compat.adapters import ADAPTERS
from r_compat.session import RError, run_python

_VERSIONS = """
import sys
from rpy2 import robjects
look = robjects.r("function(p) tryCatch(as.character(packageVersion(p)), error = function(e) '')")
for package in sys.argv[1:]:
    print("version", package, look(package)[0])
"""


def matching_rpy2(r_version: tuple[int, ...]) -> str:
    return "rpy2>=3.6" if r_version >= (4, 5) else "rpy2>=3.5.17,<3.6"


def _r_version() -> tuple[int, ...] | None:
    program = shutil.which(
        "R", path=str(Path(environ["R_HOME"], "bin")) if "R_HOME" in environ else None
    )
    if program is None:
        return None
    # On Windows the banner goes to stderr.
    banner = subprocess.run(
        [program, "--version"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ).stdout
    found = re.search(r"R version (\d+)\.(\d+)\.(\d+)", banner)
    return found and tuple(map(int, found.groups()))


def main() -> int:
    r_version = _r_version()
    if r_version is None:
        print(
            "R: not found\nInstall R (on Debian: apt-get install r-base-core), and put it on the PATH or set R_HOME."
        )
        return 1
    print("R:", ".".join(map(str, r_version)))
    mend = f"Run: pip install '{matching_rpy2(r_version)}'"
    try:
        print("rpy2:", metadata.version("rpy2"))
        output = run_python(["-c", _VERSIONS, *ADAPTERS], timeout=60)
    except metadata.PackageNotFoundError:
        print(f"rpy2: not installed\n{mend}")
        return 1
    except RError as error:
        print(f"rpy2 cannot start this R: {error}\n{mend}")
        return 1
    for package, version in re.findall(r"^version (\S+) (.*)$", output, re.MULTILINE):
        print(f"{package}: {version or f'not installed. In R, run: install.packages({package!r})'}")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
