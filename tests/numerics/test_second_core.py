"""A loop's companions are compiled by another process, and only while the loop itself is."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import coterie

KERNELS = """
from coterie.numerics.native import inner, lean

@lean
def loop(x):
    return x + 1

@inner
def companion(x):
    return 2 * x
"""
PROGRAM = """
import os, sys
import psutil
from numba import types
from coterie.pair import companion, loop
from coterie.numerics.second_core import compile_together

sys.executable += os.environ["ASTRAY"]
signature, before = types.int64(types.int64), os.times().children_user
compile_together(loop, [1], [(companion, signature)])
companion.compile(signature)
helped = os.times().children_user - before > 0.05
print(loop(1), helped, len(companion.stats.cache_hits), psutil.Process().children())
"""


def test_a_second_process_helps_once_and_is_never_needed(tmp_path):
    package, folder = tmp_path / "source" / "coterie", tmp_path / "data"
    shutil.copytree(Path(coterie.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    (package / "pair.py").write_text(KERNELS)
    folder.mkdir()
    (folder / "numba.py").write_text("raise SystemExit('A file of the user was imported.')")

    def printed(cache, astray=""):
        variables = {
            "PYTHONPATH": str(package.parent),
            "NUMBA_CACHE_DIR": str(tmp_path / cache),
            "COTERIE_THREADS": "2",
            "ASTRAY": astray,
        }
        command = [sys.executable, "-P", "-c", PROGRAM]
        return subprocess.check_output(command, cwd=folder, env=os.environ | variables, text=True)

    assert printed("cache") == "2 True 1 []\n"
    assert printed("cache") == "2 False 1 []\n"
    assert printed("another", astray="-missing") == "2 False 0 []\n"
