"""Run Coterie from a clone, on a machine that has only Python.

    python run.py demo      any coterie command and its arguments
    python run.py test      the tests; further arguments go to pytest

The first use makes .venv beside this file and installs Coterie in it.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

OLDEST_PYTHON = (3, 11)
ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")


def install(extras):
    """Install Coterie, unless that was done here since pyproject.toml last changed."""
    wanted = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    receipt = VENV / f"installed{extras}.txt"
    if receipt.exists() and receipt.read_text() == wanted:
        return
    print(f"Installing Coterie into {VENV}. This takes a minute or two, once.", file=sys.stderr)
    if not any(PROGRAMS.glob("pip*")):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    # Most of what is installed is never imported, so compiling it all would only cost time.
    if subprocess.call(
        [*pip, "--no-compile", "--editable", f".{extras}"], cwd=ROOT, stdout=sys.stderr
    ):
        sys.exit("The installation failed; pip gives the cause above.")
    receipt.write_text(wanted)


def become(program, *arguments):
    """Hand over this process, so that Ctrl-C and the exit status are the program's own."""
    command = [str(program), *arguments]
    # Nothing was compiled on installing, so this would have every command compile its libraries.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(program, command)


def main(arguments):
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("Coterie needs Python {}.{} or newer.".format(*OLDEST_PYTHON))
    if arguments[:1] == ["test"]:
        install("[dev]")
        os.chdir(ROOT)
        become(PYTHON, "-m", "pytest", *arguments[1:])
    install("")
    become(PROGRAMS / "coterie", *arguments)


if __name__ == "__main__":
    main(sys.argv[1:])
