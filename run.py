"""Run Coterie from a clone, on a machine that has only Python.

    python run.py demo      any coterie command and its arguments
    python run.py test      the tests; further arguments go to pytest

The first use makes .venv beside this file and installs Coterie in it.
"""

import ast
import hashlib
import os
import re
import subprocess
import sys
import venv
from pathlib import Path

OLDEST_PYTHON = (3, 11)
ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")
PIP_INSTALL = ["install", "--quiet", "--disable-pip-version-check", "--no-compile"]
# uv does not read pip's settings, and must not fetch from a source that the user has replaced.
UV_VARIABLES = {
    "index-url": "UV_DEFAULT_INDEX",
    "find-links": "UV_FIND_LINKS",
    "cert": "SSL_CERT_FILE",
}
HARMLESS_SETTINGS = {
    "cache-dir",
    "no-cache-dir",
    "timeout",
    "default-timeout",
    "retries",
    "disable-pip-version-check",
    "progress-bar",
    "require-virtualenv",
    "root-user-action",
}


def install(extras):
    """Install Coterie, unless that was done here since pyproject.toml last changed."""
    wanted = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    receipt = VENV / f"installed{extras}.txt"
    if receipt.exists() and receipt.read_text() == wanted:
        return
    print(f"Installing Coterie into {VENV}, once.", file=sys.stderr)
    # Most of what is installed is never imported, so neither installer compiles it.
    project = ["--editable", f".{extras}"]
    if not (install_with_uv(project) or succeeds(*installed_pip(), *PIP_INSTALL, *project)):
        sys.exit("The installation failed; pip gives the cause above.")
    receipt.write_text(wanted)


def install_with_uv(project):
    """uv downloads and unpacks in parallel, in a fraction of pip's time. Tell whether it did."""
    pip = bundled_pip() or installed_pip()
    settings = settings_for_uv(subprocess.check_output([*pip, "config", "list"], text=True))
    uv = [PYTHON, "-m", "uv", "pip", "install", "--quiet", "--no-config", "--system-certs"]
    return (
        settings is not None
        and succeeds(*pip, *PIP_INSTALL, "--only-binary=uv", "uv>=0.13,<1")
        and succeeds(*uv, "--python", PYTHON, *project, "pip", **settings)
    )


def settings_for_uv(listing):
    """uv's variables for the settings that pip lists, or None if one of them needs pip itself."""
    settings = {}
    # The environment overrules [install], and that overrules [global].
    for section in ("global", "install", ":env:"):
        for key, value in re.findall(rf"^{section}\.([\w-]+)=(.*)", listing, re.MULTILINE):
            words = ast.literal_eval(value).split()
            if key in UV_VARIABLES and len(words) == 1:
                settings[UV_VARIABLES[key]] = words[0]
            elif key not in HARMLESS_SETTINGS:
                return None
    return settings


def bundled_pip():
    """Most Pythons carry pip as a wheel, which runs as it is. Installing it takes seconds."""
    for wheel in Path(os.__file__).parent.glob("ensurepip/_bundled/pip-*.whl"):
        if not PYTHON.exists():
            venv.create(VENV, symlinks=os.name != "nt")
        return [PYTHON, wheel / "pip"]
    return None


def installed_pip():
    if not any(PROGRAMS.glob("pip*")):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    return [PYTHON, "-m", "pip"]


def succeeds(*command, **variables):
    return not subprocess.call(command, cwd=ROOT, stdout=sys.stderr, env=os.environ | variables)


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
